//! Bit-vector terms without order or place, in which both programs and instructions' meanings are put.
//!
//! Values have widths but no types: only an operation says how it divides them into lanes, and whether it
//! reads them as floats. Both sides are built by [`Graph::make`], so equal computations get equal shapes.
//!
//! Invariants: equal terms are one node, and a term refers only to earlier nodes.

mod bounds;
mod conditions;
mod evaluate;
mod known;
mod narrowing;
mod op;
mod simplify;

use std::ops::Index;

use fugato_machine::meaning::{mask, sign_extend};
use rustc_hash::FxHashMap;

pub use known::Known;
pub use op::{Lanes, Op, Relation, Sign};

/// The widest constant.
pub const CONSTANT_BITS: u32 = 128;
/// A vector register of at least this many bits is *long*: shorter vectors stay out of it where they can.
pub const LEAST_LONG: u32 = 512;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Id(pub u32);

impl Id {
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

/// The width of a result, and of each of its lanes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Shape {
    pub lane: u32,
    pub bits: u32,
}

impl Shape {
    pub const BIT: Self = Self::scalar(1);

    pub const fn scalar(bits: u32) -> Self {
        Self { lane: bits, bits }
    }

    pub fn vector(lane: u32, count: u32) -> Self {
        Self { lane, bits: lane * count }
    }

    pub fn count(self) -> u32 {
        self.bits / self.lane
    }

    pub fn is_vector(self) -> bool {
        self.lane < self.bits
    }

    /// As many lanes, of another width.
    pub fn with_lane(self, lane: u32) -> Self {
        Self::vector(lane, self.count())
    }

    /// Half of the lanes, or half of the only one.
    pub fn half(self) -> Self {
        Self { lane: self.lane.min(self.bits / 2), bits: self.bits / 2 }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Term {
    pub op: Op,
    pub shape: Shape,
    arity: u8,
    arguments: [Id; 3],
}

impl Term {
    pub fn new(op: Op, shape: Shape, given: &[Id]) -> Self {
        let mut arguments = [Id::default(); 3];
        arguments[..given.len()].copy_from_slice(given);
        Self { op, shape, arity: given.len() as u8, arguments }
    }

    pub fn arguments(&self) -> &[Id] {
        &self.arguments[..self.arity.into()]
    }

    /// With its first two arguments exchanged, if it can be.
    pub fn commuted(mut self) -> Option<Self> {
        self.op = match self.op {
            Op::Compare(relation) => Op::Compare(relation.swapped()),
            Op::Mask(relation) => Op::Mask(relation.swapped()),
            Op::Dot { from, signs: [first, second] } => Op::Dot { from, signs: [second, first] },
            op => op.is_commutative().then_some(op)?,
        };
        self.arguments.swap(0, 1);
        Some(self)
    }
}

impl Index<usize> for Term {
    type Output = Id;

    fn index(&self, at: usize) -> &Id {
        &self.arguments()[at]
    }
}

#[derive(Debug, Default)]
pub struct Graph {
    terms: Vec<Term>,
    known: Vec<Known>,
    ids: FxHashMap<Term, Id>,
    /// Whether a scalar sum that is clamped in a wider width stays so, because the core has nothing better.
    pub keeps_clamps: bool,
    /// The width of a long register, if the core has any.
    pub long: Option<u32>,
}

impl Index<Id> for Graph {
    type Output = Term;

    fn index(&self, id: Id) -> &Term {
        &self.terms[id.index()]
    }
}

impl Graph {
    pub fn len(&self) -> usize {
        self.terms.len()
    }

    /// A node of that value, in its simplest form.
    pub fn make(&mut self, op: Op, shape: Shape, arguments: &[Id]) -> Id {
        let term = self.ordered(Term::new(op, shape, arguments));
        self.simplify(term).unwrap_or_else(|| self.add(term))
    }

    /// A node of exactly that form.
    pub fn verbatim(&mut self, op: Op, shape: Shape, arguments: &[Id]) -> Id {
        self.add(Term::new(op, shape, arguments))
    }

    fn add(&mut self, term: Term) -> Id {
        if let Some(&id) = self.ids.get(&term) {
            return id;
        }
        let id = Id(self.terms.len() as u32);
        self.known.push(self.derive_known(&term));
        self.terms.push(term);
        self.ids.insert(term, id);
        id
    }

    /// Constants stand second.
    fn ordered(&self, term: Term) -> Term {
        let is_reversed = term.arity >= 2 && self.value(term[0]).is_some() && self.value(term[1]).is_none();
        is_reversed.then(|| term.commuted()).flatten().unwrap_or(term)
    }

    pub fn leaf(&mut self, op: Op, bits: u32) -> Id {
        self.verbatim(op, Shape::scalar(bits), &[])
    }

    pub fn constant(&mut self, value: u128, bits: u32) -> Id {
        if bits > CONSTANT_BITS {
            let halves = [self.constant(value, bits / 2), self.constant(0, bits / 2)];
            return self.verbatim(Op::Concat, Shape::scalar(bits), &halves);
        }
        self.leaf(Op::Constant(value & mask(bits)), bits)
    }

    /// That number in every lane.
    pub fn uniform(&mut self, value: i128, shape: Shape) -> Id {
        let lane = self.constant(value as u128, shape.lane);
        self.make(Op::Splat, shape, &[lane])
    }

    pub fn bits(&self, id: Id) -> u32 {
        self[id].shape.bits
    }

    pub fn value(&self, id: Id) -> Option<u128> {
        if let Op::Constant(value) = self[id].op { Some(value) } else { None }
    }

    /// The number that is in every lane of that width.
    pub fn lane_value(&self, id: Id, lane: u32) -> Option<u128> {
        let term = self[id];
        if term.op == Op::Splat && term.shape.lane == lane {
            return self.value(term[0]);
        }
        if term.op == Op::Concat && term[0] == term[1] && self.bits(term[0]) >= lane {
            return self.lane_value(term[0], lane);
        }
        let value = self.value(id)?;
        (lane >= term.shape.bits || value >> lane == value & mask(term.shape.bits - lane))
            .then_some(value & mask(lane))
    }

    pub fn signed_lane_value(&self, id: Id, lane: u32) -> Option<i128> {
        self.lane_value(id, lane).map(|value| sign_extend(value, lane))
    }

    /// The node's term, if it is that operation on such lanes.
    pub fn as_op(&self, id: Id, op: Op, lane: u32) -> Option<Term> {
        Some(self[id]).filter(|term| term.op == op && (op.ignores_lanes() || term.shape.lane == lane))
    }

    pub fn extract(&mut self, whole: Id, low: u32, bits: u32) -> Id {
        self.make(Op::Extract(low), Shape::scalar(bits), &[whole])
    }

    pub fn concat(&mut self, low: Id, high: Id) -> Id {
        self.make(Op::Concat, Shape::scalar(self.bits(low) + self.bits(high)), &[low, high])
    }

    pub fn not(&mut self, value: Id) -> Id {
        self.make(Op::Not, self[value].shape, &[value])
    }

    pub fn branch(&mut self, condition: Id) -> Id {
        self.verbatim(Op::Branch, Shape::BIT, &[condition])
    }

    /// The nodes that `root` depends on and itself, each after its arguments.
    pub fn reachable(&self, root: Id) -> Vec<Id> {
        let (mut found, mut pending) = (Vec::new(), vec![root]);
        while let Some(id) = pending.pop() {
            if !found.contains(&id) {
                found.push(id);
                pending.extend(self[id].arguments());
            }
        }
        found.sort();
        found
    }
}

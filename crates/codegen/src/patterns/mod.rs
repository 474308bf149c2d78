//! What each instruction and rule of a description computes, as a term that a program can be matched against.
//!
//! Invariant: given operands that match its leaves, a pattern's code leaves the value of its root in its place,
//! and does nothing else. A test runs every pattern against the meanings that the simulator uses.

mod banks;
pub mod cost;
mod derive;
mod lift;
mod primitives;
#[cfg(test)]
mod tests;

use fugato_machine::selection::{Candidate, Variable};
use fugato_machine::{ClassId, FileId, FormId, Machine, Reg};
use rustc_hash::FxHashMap;

use crate::graph::{Graph, Id, Lanes, Op, Shape, Sign, Term};
pub use banks::Banks;
use cost::Cost;

/// Where code leaves a value.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Place {
    /// In the low bits of a register of that file. Those above it may be anything.
    Register(FileId),
    /// A bit that is set exactly if that entry of [`Patterns::tests`] holds.
    Condition(u8),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Test {
    /// The register that it tests, unless that is an operand.
    pub fixed: Option<Reg>,
    pub class: ClassId,
    term: Id,
}

/// A form or a rule.
#[derive(Debug)]
pub struct Code<'m> {
    pub candidate: Candidate,
    pub variables: Vec<Variable<'m>>,
    /// That of a rule is left to be found from its instructions.
    pub cost: Cost,
}

#[derive(Clone, Copy, Debug)]
pub struct Pattern {
    pub code: usize,
    pub root: Id,
    /// None for a store or a branch.
    pub place: Option<Place>,
    /// The variable that it writes. If it is also a leaf, the two are tied.
    pub result: Option<u8>,
    /// The variable that names a branch's target.
    pub label: Option<u8>,
}

/// What a node must have in common with the root of a pattern.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Key(Op, Shape);

impl Key {
    pub fn new(op: Op, shape: Shape) -> Self {
        match op {
            Op::Constant(_) => Self::of_constant(shape.bits),
            Op::Shuffle(_) => Self(Op::Shuffle(Lanes([0; 16])), shape),
            Op::Compare(relation) => Self(Op::Compare(relation.min(relation.swapped())), shape),
            Op::Mask(relation) => Self(Op::Mask(relation.min(relation.swapped())), shape),
            Op::Dot { from, signs: [a, b] } => Self(Op::Dot { from, signs: [a.max(b), a.min(b)] }, shape),
            _ if op.ignores_lanes() => Self(op, Shape::scalar(shape.bits)),
            _ => Self(op, shape),
        }
    }

    pub fn of(term: &Term) -> Self {
        Self::new(term.op, term.shape)
    }

    fn of_constant(bits: u32) -> Self {
        Self(Op::Constant(0), Shape::scalar(bits))
    }
}

#[derive(Debug)]
pub struct Patterns<'m> {
    pub machine: &'m Machine,
    pub banks: Banks,
    pub graph: Graph,
    pub codes: Vec<Code<'m>>,
    pub patterns: Vec<Pattern>,
    pub tests: Vec<Test>,
    /// The patterns that only move a value from one place to another.
    pub transfers: Vec<usize>,
    /// The forms that may jump, call or return whatever the case.
    pub branches: Vec<FormId>,
    pub solutions: crate::cover::Solutions,
    /// For each node, whether it depends on immediates and constants alone.
    is_number: Vec<bool>,
    by_root: FxHashMap<Key, Vec<usize>>,
    /// The operations that one pattern does alone, by the width of their first argument. True if it takes
    /// registers for all arguments.
    direct: FxHashMap<(Key, u32), bool>,
}

impl<'m> Patterns<'m> {
    fn empty(machine: &'m Machine, banks: Banks) -> Self {
        Self {
            machine,
            banks,
            graph: Graph::default(),
            codes: Vec::new(),
            patterns: Vec::new(),
            tests: Vec::new(),
            transfers: Vec::new(),
            branches: Vec::new(),
            solutions: Default::default(),
            is_number: Vec::new(),
            by_root: FxHashMap::default(),
            direct: FxHashMap::default(),
        }
    }

    pub fn with_root(&self, key: Key) -> &[usize] {
        self.by_root.get(&key).map_or(&[], Vec::as_slice)
    }

    /// The fixed register of flags that a place is a test of, if it is such.
    pub fn flags_of(&self, place: Place) -> Option<Reg> {
        match place {
            Place::Condition(test) => self.tests[usize::from(test)].fixed,
            Place::Register(_) => None,
        }
    }

    pub fn is_number(&self, id: Id) -> bool {
        self.is_number[id.index()]
    }

    /// Whether some pattern does that to any values in registers, of which the first has `from` bits.
    pub fn does(&self, op: Op, shape: Shape, from: u32) -> bool {
        self.direct.get(&(Key::new(op, shape), from)) == Some(&true)
    }

    /// As [`Self::does`], but perhaps only if later arguments are constants or the same in all lanes.
    pub fn may_do(&self, op: Op, shape: Shape, from: u32) -> bool {
        self.direct.contains_key(&(Key::new(op, shape), from))
    }

    /// Whether some pattern loads so many bits into that file.
    pub fn loads_into(&self, file: FileId, bits: u32) -> bool {
        let loads = self.with_root(Key::new(Op::Load, Shape::scalar(bits)));
        loads.iter().any(|&number| self.patterns[number].place == Some(Place::Register(file)))
    }

    /// Whether some pattern loads so many bits and extends their sign to that width.
    pub fn loads_signed(&self, bits: u32, extended: u32) -> bool {
        let extensions = self.with_root(Key::new(Op::Extend(Sign::Signed), Shape::scalar(extended)));
        let mut sources =
            extensions.iter().map(|&number| self.graph[self.graph[self.patterns[number].root][0]]);
        sources.any(|source| source.op == Op::Load && source.shape.bits == bits)
    }

    /// Whether a load can add a scaled register to its base.
    pub fn has_indexed_loads(&self) -> bool {
        let is_indexed = |&number: &usize| {
            let address = self.graph[self.graph[self.patterns[number].root][0]];
            address.op == Op::Add && !self.is_number(address[0]) && self.graph[address[1]].op == Op::ShiftLeft
        };
        self.with_root(Key::new(Op::Load, Shape::scalar(self.banks.word))).iter().any(is_indexed)
    }

    /// Whether some pattern with that root has so many arguments, as a guarded access does.
    pub fn has_arity(&self, op: Op, bits: u32, arity: usize) -> bool {
        let has_arity = |&number: &usize| self.graph[self.patterns[number].root].arguments().len() == arity;
        self.with_root(Key::new(op, Shape::scalar(bits))).iter().any(has_arity)
    }
}

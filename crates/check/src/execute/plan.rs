//! A meaning, prepared for symbolic execution.
//!
//! Small integer expressions are kept, so that addresses and counts reach their normal form. A float or
//! vector expression becomes one uninterpreted function of the registers and bytes that it reads. Two forms
//! share that function exactly when the expression is the same.

use std::rc::Rc;

use fugato_machine::meaning::{
    Access, BranchKind, Meaning, Misalignment, Node, NodeId, Operator, PIECE_BITS,
};
use fugato_machine::{FormId, Machine};
use rustc_hash::FxHashMap;

use super::cone::Cone;
use crate::term::{Name, Terms, WIDEST_SUM};

/// The most operations in an expression that is kept, for a scalar and for a vector.
const MOST_SCALAR_OPERATIONS: usize = 32;
const MOST_VECTOR_OPERATIONS: usize = 3;

/// The number of a step, and of the value that it gives.
pub type Slot = usize;

#[derive(Debug)]
pub enum Step {
    Constant(u128),
    /// The bits from `low` up of that entry of the meaning's reads.
    Read {
        port: usize,
        low: u32,
    },
    Immediate(usize),
    NextAddress,
    Load {
        address: Slot,
        offset: u32,
        guard: Option<Slot>,
    },
    Apply(Operator, Vec<Slot>),
    Function(Name, Vec<Slot>),
}

#[derive(Clone, Copy, Debug)]
pub struct Guarded {
    pub value: Slot,
    pub guard: Option<Slot>,
}

/// Its writes, accesses and branches are in the order of the meaning's.
#[derive(Debug, Default)]
pub struct Plan {
    /// Each with its width. A step uses only earlier ones.
    pub steps: Vec<(Step, u32)>,
    pub writes: Vec<Guarded>,
    /// Each address, with the pieces that are stored there, from the lowest up.
    pub accesses: Vec<(Guarded, Vec<Slot>)>,
    pub branches: Vec<(Guarded, BranchKind)>,
    /// Whether its loads cannot fault.
    pub is_speculative: bool,
}

/// An expression with its inputs numbered in the order of their first use, the bits used of each, and the
/// pieces of its result.
type Shape = (Vec<(Node, u32)>, Vec<(u32, u32)>, Vec<NodeId>);

#[derive(Debug, Default)]
pub struct Plans {
    by_form: FxHashMap<FormId, Rc<Plan>>,
    shapes: FxHashMap<Shape, Name>,
}

impl Plans {
    pub fn get(&mut self, machine: &Machine, terms: &mut Terms, id: FormId) -> Rc<Plan> {
        let plan = self.by_form.entry(id).or_insert_with(|| {
            let form = machine.form(id);
            let mut planner = Planner {
                meaning: &form.meaning,
                syntax: &form.syntax,
                shapes: &mut self.shapes,
                terms,
                slots: vec![None; form.meaning.nodes.len()],
                plan: Plan::default(),
            };
            planner.plan_effects();
            Rc::new(planner.plan)
        });
        plan.clone()
    }
}

impl Plan {
    /// The ports that these slots depend on, each with the number of its low bits that matter.
    pub fn sources(&self, roots: impl IntoIterator<Item = Slot>) -> Vec<(usize, u32)> {
        let mut used = vec![false; self.steps.len()];
        roots.into_iter().for_each(|root| used[root] = true);
        let mut sources = Vec::new();
        for (at, (step, width)) in self.steps.iter().enumerate().rev() {
            match step {
                _ if !used[at] => {}
                Step::Read { port, low } => sources.push((*port, low + width)),
                Step::Load { address, guard, .. } => {
                    guard.iter().chain([address]).for_each(|&slot| used[slot] = true)
                }
                Step::Apply(_, slots) | Step::Function(_, slots) => {
                    slots.iter().for_each(|&slot| used[slot] = true)
                }
                Step::Constant(_) | Step::Immediate(_) | Step::NextAddress => {}
            }
        }
        sources
    }
}

impl Guarded {
    pub fn slots(self) -> impl Iterator<Item = Slot> {
        self.guard.into_iter().chain([self.value])
    }
}

struct Planner<'a> {
    meaning: &'a Meaning,
    syntax: &'a str,
    shapes: &'a mut FxHashMap<Shape, Name>,
    terms: &'a mut Terms,
    slots: Vec<Option<Slot>>,
    plan: Plan,
}

impl Planner<'_> {
    fn plan_effects(&mut self) {
        self.plan.is_speculative = self.meaning.is_speculative();
        for write in &self.meaning.writes {
            let write = match write.upper.is_empty() {
                true => self.guarded(write.value, write.guard),
                false => Guarded {
                    value: self.wide(&Vec::from_iter(write.pieces())),
                    guard: write.guard.map(|guard| self.root(guard)),
                },
            };
            self.plan.writes.push(write);
        }
        for access in &self.meaning.accesses {
            let (address, stored) = (self.address(access), access.stored.as_deref().unwrap_or_default());
            let pieces =
                match stored.iter().any(|&piece| matches!(self.meaning.node(piece), Node::Piece { .. })) {
                    true => vec![self.wide(stored)],
                    false => {
                        let pieces = stored.iter().flat_map(|&piece| registers_in(self.meaning, piece));
                        pieces.map(|piece| self.root(piece)).collect()
                    }
                };
            self.plan.accesses.push((address, pieces));
        }
        for branch in &self.meaning.branches {
            let target = self.guarded(branch.target, branch.guard);
            self.plan.branches.push((target, branch.kind));
        }
    }

    fn guarded(&mut self, value: NodeId, guard: Option<NodeId>) -> Guarded {
        Guarded { value: self.root(value), guard: guard.map(|guard| self.root(guard)) }
    }

    /// The first byte that the access touches.
    fn address(&mut self, access: &Access) -> Guarded {
        let (mut address, width) =
            (self.guarded(access.address, access.guard), self.meaning.width(access.address));
        if access.misalignment == Misalignment::RoundsDown {
            let low_bits = self
                .push(Step::Apply(Operator::Extract { low: 0 }, vec![address.value]), access.bytes.ilog2());
            let excess = self.push(Step::Apply(Operator::ZeroExtend, vec![low_bits]), width);
            address.value = self.push(Step::Apply(Operator::Subtract, vec![address.value, excess]), width);
        }
        address
    }

    /// A value in pieces, as one term: a copy of a register, a load, or else a function.
    fn wide(&mut self, pieces: &[NodeId]) -> Slot {
        let (meaning, width) = (self.meaning, pieces.iter().map(|&piece| self.meaning.width(piece)).sum());
        let is_loaded_by = |access: usize| {
            let offsets = (0..).step_by(PIECE_BITS as usize / 8);
            offsets.zip(pieces).all(|(offset, &piece)| meaning.node(piece) == Node::Loaded { access, offset })
        };
        if let Some(port) = meaning.whole_read(pieces.iter().copied()) {
            return self.push(Step::Read { port, low: 0 }, width);
        } else if let Some(access) = (0..meaning.accesses.len()).find(|&access| is_loaded_by(access)) {
            let Guarded { value: address, guard } = self.address(&meaning.accesses[access]);
            return self.push(Step::Load { address, offset: 0, guard }, width);
        }
        self.function(Cone::of(meaning, pieces), width)
    }

    fn push(&mut self, step: Step, width: u32) -> Slot {
        self.plan.steps.push((step, width));
        self.plan.steps.len() - 1
    }

    fn root(&mut self, id: NodeId) -> Slot {
        if let Some(slot) = self.slots[id.0 as usize] {
            return slot;
        }
        let width = self.meaning.width(id);
        let cone = Cone::of(self.meaning, &[id]);
        let operators = || {
            cone.nodes
                .iter()
                .filter_map(|node| if let Node::Apply(operator, _) = node.0 { Some(operator) } else { None })
        };
        let most = if width > WIDEST_SUM { MOST_VECTOR_OPERATIONS } else { MOST_SCALAR_OPERATIONS };
        if operators().count() <= most && operators().all(|operator| operator < Operator::FloatAdd) {
            return self.kept(id);
        }
        let slot = if let Node::Apply(Operator::ZeroExtend, [inner, ..]) = self.meaning.node(id) {
            let inner = self.root(inner);
            self.push(Step::Apply(Operator::ZeroExtend, vec![inner]), width)
        } else {
            self.function(cone, width)
        };
        *self.slots[id.0 as usize].insert(slot)
    }

    fn function(&mut self, cone: Cone, width: u32) -> Slot {
        let argument = |(&input, &(low, end)): (&NodeId, &(u32, u32))| match self.meaning.node(input) {
            Node::Piece { port, .. } => self.push(Step::Read { port, low }, end - low),
            _ => self.input(input, low, end - low),
        };
        let arguments = cone.inputs.iter().zip(&cone.used).map(argument).collect();
        let serial = self.shapes.len();
        let word = self.syntax.split(|c: char| !c.is_ascii_alphanumeric()).find(|word| word.len() > 2);
        let new_name = || self.terms.name(&format!("{}\n{serial}", word.unwrap_or("f")));
        let name = *self.shapes.entry((cone.nodes, cone.used, cone.roots)).or_insert_with(new_name);
        self.push(Step::Function(name, arguments), width)
    }

    fn kept(&mut self, id: NodeId) -> Slot {
        if let Some(slot) = self.slots[id.0 as usize] {
            return slot;
        }
        let width = self.meaning.width(id);
        let slot = match self.meaning.node(id) {
            Node::Constant(value) => self.push(Step::Constant(value), width),
            Node::Apply(Operator::Extract { low }, [whole, ..]) if is_input(self.meaning.node(whole)) => {
                self.input(whole, low, width)
            }
            Node::Apply(operator, arguments) => {
                let arguments =
                    arguments[..operator.arity()].iter().map(|&argument| self.kept(argument)).collect();
                self.push(Step::Apply(operator, arguments), width)
            }
            _ => self.input(id, 0, width),
        };
        *self.slots[id.0 as usize].insert(slot)
    }

    /// Some bits of an input. Only the bytes that hold them are loaded, so a pair of loads equals two single ones.
    fn input(&mut self, id: NodeId, low: u32, width: u32) -> Slot {
        let (whole, low) = match self.meaning.node(id) {
            Node::Read(port) => return self.push(Step::Read { port, low }, width),
            Node::Piece { port, number } => {
                return self.push(Step::Read { port, low: number * PIECE_BITS + low }, width);
            }
            Node::Loaded { access, offset } => {
                let access = &self.meaning.accesses[access];
                let Guarded { value: address, guard } = self.address(access);
                // One bad byte makes all of a speculative load 0, so it equals no narrower load.
                let (skipped, bits) = match access.is_speculative {
                    true => (0, self.meaning.width(id)),
                    false => (low / 8, (low % 8 + width).next_multiple_of(8)),
                };
                (self.push(Step::Load { address, offset: offset + skipped, guard }, bits), low - 8 * skipped)
            }
            Node::Immediate(operand) => (self.push(Step::Immediate(operand), self.meaning.width(id)), low),
            _ => (self.push(Step::NextAddress, self.meaning.width(id)), low),
        };
        if self.plan.steps[whole].1 == width {
            return whole;
        }
        self.push(Step::Apply(Operator::Extract { low }, vec![whole]), width)
    }
}

fn is_input(node: Node) -> bool {
    !matches!(node, Node::Constant(_) | Node::Apply(..))
}

/// A stored value that is whole registers side by side, as those registers. Any other stays whole.
fn registers_in(meaning: &Meaning, value: NodeId) -> Vec<NodeId> {
    let Node::Apply(Operator::Concat, [low, high, _]) = meaning.node(value) else { return vec![value] };
    let parts = [registers_in(meaning, low), registers_in(meaning, high)].concat();
    let is_register =
        |&part: &NodeId| matches!(meaning.node(part), Node::Read(_)) && meaning.width(part).is_multiple_of(8);
    if parts.iter().all(is_register) { parts } else { vec![value] }
}

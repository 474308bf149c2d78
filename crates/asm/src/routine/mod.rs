//! A function of machine instructions between selection and text, with virtual or physical registers.
//!
//! It is not in SSA form: a register may be written any number of times, whole or unit by unit. Its meaning is
//! sequential, one operation after another. [`Routine::verify`] lists the invariants.

mod liveness;
mod loops;
mod op;
mod parse;
mod print;
mod verify;

use fugato_machine::{ClassId, Machine, Reg};

pub use liveness::LiveUnits;
pub use loops::{LoopNest, NaturalLoop};
pub use op::{Action, Memory, Op, Opaque, OpaqueOperand, Place, SlotOperand, Span};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct BlockId(pub usize);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct SlotId(pub usize);

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Routine {
    pub name: String,
    /// The physical units that hold a value on entry, other than the reserved ones.
    pub arguments: Vec<Reg>,
    /// In the order in which they are printed. The first is the entry, and nothing branches to it.
    pub blocks: Vec<Block>,
    pub slots: Vec<Slot>,
    /// For each virtual unit, the register that it is part of.
    units: Vec<Virtual>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Block {
    pub label: String,
    /// Jumps and returns stand last.
    pub ops: Vec<Op>,
    /// Every block that may run next, the one that it falls into included.
    pub successors: Vec<BlockId>,
    /// Units whose place at the block's start is wanted, as for a loop's facts. This keeps no value alive:
    /// allocation replaces each by the physical unit that holds it there, or by `None`.
    pub watched: Vec<Option<Reg>>,
}

/// A piece of the stack frame. Its offset is chosen after allocation.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Slot {
    pub bytes: u64,
    pub alignment: u32,
}

/// A virtual register: one unit, or a tuple of consecutive ones.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Virtual {
    pub first: Reg,
    /// It is given a member of this class, and only the bits that the class sees are sure to survive a call.
    pub class: ClassId,
}

impl Routine {
    pub fn new(name: &str) -> Self {
        Self { name: name.to_owned(), ..Self::default() }
    }

    pub fn add_block(&mut self, label: String) -> BlockId {
        self.blocks.push(Block { label, ..Block::default() });
        BlockId(self.blocks.len() - 1)
    }

    pub fn add_slot(&mut self, bytes: u64, alignment: u32) -> SlotId {
        self.slots.push(Slot { bytes, alignment });
        SlotId(self.slots.len() - 1)
    }

    /// The first unit of a new register. [`fugato_machine::Registers::member`] gives the others of a tuple,
    /// and any run of them may be an operand.
    pub fn add_virtual(&mut self, machine: &Machine, class: ClassId) -> Reg {
        let described = machine.registers.class(class);
        let first = Reg::new_virtual(described.file, self.units.len() as u32);
        self.units.extend((0..described.tuple).map(|_| Virtual { first, class }));
        first
    }

    /// The virtual register that a unit is part of.
    pub fn virtual_of(&self, unit: Reg) -> Option<Virtual> {
        self.units.get(unit.virtual_number()? as usize).copied()
    }

    /// One more than the greatest [`fugato_machine::Registers::unit_number`].
    pub fn unit_count(&self, machine: &Machine) -> usize {
        machine.registers.unit_count() + self.units.len()
    }

    /// Every physical and virtual unit, in the order of their numbers.
    pub fn units(&self, machine: &Machine) -> Vec<Reg> {
        let virtuals =
            (0..).zip(&self.units).map(|(number, whole)| Reg::new_virtual(whole.first.file, number));
        machine.registers.units().chain(virtuals).collect()
    }

    pub fn ops(&self) -> impl Iterator<Item = &Op> {
        self.blocks.iter().flat_map(|block| &block.ops)
    }

    /// For each block, those that may run just before it.
    pub fn predecessors(&self) -> Vec<Vec<BlockId>> {
        let mut predecessors = vec![Vec::new(); self.blocks.len()];
        for (at, block) in self.blocks.iter().enumerate() {
            block.successors.iter().for_each(|next| predecessors[next.0].push(BlockId(at)));
        }
        predecessors.iter_mut().for_each(Vec::dedup);
        predecessors
    }

    /// Copies that act as if all read before any wrote. Each is `(to, from)`, of whole virtual registers.
    pub fn parallel_copy(&mut self, machine: &Machine, moves: &[(Reg, Reg)]) -> Vec<Op> {
        let mut written = rustc_hash::FxHashSet::default();
        let (mut rescues, mut copies) = (Vec::new(), Vec::new());
        for &(to, mut from) in moves.iter().filter(|(to, from)| to != from) {
            let class = self.virtual_of(to).expect("a parallel copy writes virtual registers").class;
            let units = machine.registers.class(class).tuple;
            if self.virtual_of(from).is_some_and(|whole| written.contains(&whole.first)) {
                let rescued = self.add_virtual(machine, class);
                rescues.push(Op::copy(rescued, std::mem::replace(&mut from, rescued), units));
            }
            written.insert(to);
            copies.push(Op::copy(to, from, units));
        }
        rescues.append(&mut copies);
        rescues
    }
}

impl Block {
    /// Where its closing jumps and returns start.
    pub fn body_end(&self, machine: &Machine) -> usize {
        self.ops.len() - self.ops.iter().rev().take_while(|op| op.ends_block(machine)).count()
    }
}

//! One step of a routine, and the registers that it touches.

use fugato_machine::meaning::{BranchKind, Node, Write};
use fugato_machine::{ClassId, Instruction, Machine, Operand, OperandKind, Reg};

use super::SlotId;

#[derive(Clone, Debug, PartialEq)]
pub struct Op {
    pub action: Action,
    /// What is known of its access to memory. By default, nothing.
    pub memory: Memory,
    /// Set when an immediate of its instruction still lacks a slot's offset.
    pub slot: Option<SlotOperand>,
    /// Where it came from, in the terms of whoever built it.
    pub origin: u32,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Action {
    /// No operand is forwarded. An operand that is both read and written is one register, so a tie is a
    /// `Copy` and then the instruction. Flags and the like are the physical units that its meaning names.
    Instruction(Instruction),
    /// So many consecutive units, all read before any is written. Allocation removes it or makes it instructions.
    Copy { to: Reg, from: Reg, units: u32 },
    /// Gives units a value that does not matter, so that guarded or partial writes may follow. It costs nothing.
    Undefined { to: Reg, units: u32 },
    /// Reads and writes those physical units, and destroys whatever else the ABI does not preserve.
    Call { instruction: Instruction, arguments: Vec<Reg>, results: Vec<Reg> },
    /// Reads those physical units. The frame's code takes its place.
    Return { results: Vec<Reg> },
    /// Text that is not understood. Nothing moves across it.
    Opaque(Box<Opaque>),
    /// The address of a place in the frame.
    Address { to: Reg, place: Place },
    /// A spill of whole units, made by allocation. The recipe `save`, or `saveBITS` for several units, takes it.
    Save { from: Reg, units: u32, place: Place },
    /// The reverse of `Save`.
    Restore { to: Reg, units: u32, place: Place },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Place {
    pub slot: SlotId,
    pub offset: i64,
}

/// The slot's offset is to be added to that operand.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct SlotOperand {
    pub slot: SlotId,
    pub operand: usize,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Opaque {
    /// It refers to the operands in whatever way its builder likes.
    pub text: String,
    pub operands: Vec<OpaqueOperand>,
    /// Physical units that it destroys. No operand is given one.
    pub clobbers: Vec<Reg>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct OpaqueOperand {
    pub reg: Reg,
    pub class: ClassId,
    pub is_read: bool,
    /// It then shares no unit with another operand, as the text may write it early.
    pub is_written: bool,
}

/// Facts about an access. The numbers are names, which mean something only within one block.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Memory {
    /// Accesses to different objects never overlap.
    pub object: Option<u32>,
    /// Nor do accesses of different type-based classes.
    pub class: Option<u32>,
    /// The address, as a value's name and a constant that is added to it.
    pub address: Option<(u32, i64)>,
    /// It keeps its order with every other access.
    pub is_volatile: bool,
    /// Nothing writes what it loads.
    pub is_constant: bool,
    /// It is a load that may go past the cache.
    pub is_streamed: bool,
}

/// The consecutive units that one operand names.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Span {
    pub first: Reg,
    pub units: u32,
    /// Bit `i` is set if it may start at physical unit `i`.
    pub allowed: u128,
    /// If one operand with this mark is written, it shares no unit with another that has it.
    pub is_distinct: bool,
}

impl Span {
    pub fn members(self, machine: &Machine) -> impl Iterator<Item = Reg> {
        (0..self.units).map(move |member| machine.registers.member(self.first, member))
    }

    fn anywhere(first: Reg, units: u32) -> Self {
        Self { first, units, allowed: u128::MAX, is_distinct: false }
    }

    fn of_class(machine: &Machine, first: Reg, class: ClassId, is_distinct: bool) -> Self {
        let class = machine.registers.class(class);
        Self { first, units: class.tuple, allowed: class.members, is_distinct }
    }
}

impl From<Action> for Op {
    fn from(action: Action) -> Self {
        Self { action, memory: Memory::default(), slot: None, origin: 0 }
    }
}

impl From<Instruction> for Op {
    fn from(instruction: Instruction) -> Self {
        Action::Instruction(instruction).into()
    }
}

impl Op {
    pub fn copy(to: Reg, from: Reg, units: u32) -> Self {
        Action::Copy { to, from, units }.into()
    }

    pub fn instruction(&self) -> Option<&Instruction> {
        match &self.action {
            Action::Instruction(instruction) | Action::Call { instruction, .. } => Some(instruction),
            _ => None,
        }
    }

    pub fn is_call(&self) -> bool {
        matches!(self.action, Action::Call { .. })
    }

    /// Whether it is a jump or a return, perhaps a conditional one.
    pub fn ends_block(&self, machine: &Machine) -> bool {
        match &self.action {
            Action::Instruction(instruction) => {
                machine.meaning(instruction).branches.iter().any(|branch| branch.kind != BranchKind::Call)
            }
            action => matches!(action, Action::Return { .. }),
        }
    }

    /// Whether all that it does is give one operand a value that is the same wherever it stands.
    pub fn is_constant(&self, machine: &Machine) -> bool {
        let Action::Instruction(instruction) = &self.action else {
            return matches!(self.action, Action::Address { .. });
        };
        let meaning = machine.meaning(instruction);
        let is_plain_result = |write: &Write| write.guard.is_none() && write.port.operand().is_some();
        let mut registers = instruction.operands.iter().filter_map(Operand::reg);
        machine.reads(instruction).next().is_none()
            && registers.next().is_some()
            && registers.next().is_none()
            && machine.writes(instruction).count() == machine.operand_units(instruction).count()
            && meaning.writes.iter().all(is_plain_result)
            && meaning.accesses.is_empty()
            && meaning.branches.is_empty()
            && !meaning.fence
            && !meaning.nodes.iter().any(|(node, _)| *node == Node::NextAddress)
    }

    /// Its register operands. Units that it touches without naming them, all physical, are not among them.
    pub fn spans(&self, machine: &Machine) -> Vec<Span> {
        match &self.action {
            Action::Instruction(instruction) | Action::Call { instruction, .. } => {
                let form = machine.form(instruction.form);
                let span = |(at, operand): (usize, &Operand)| match form.operands[at].kind {
                    OperandKind::Register(class) => {
                        Some(Span::of_class(machine, operand.reg()?, class, form.distinct.contains(&at)))
                    }
                    OperandKind::Immediate(_) => None,
                };
                instruction.operands.iter().enumerate().filter_map(span).collect()
            }
            &Action::Copy { to, from, units } => vec![Span::anywhere(to, units), Span::anywhere(from, units)],
            &(Action::Undefined { to: reg, units }
            | Action::Save { from: reg, units, .. }
            | Action::Restore { to: reg, units, .. }) => vec![Span::anywhere(reg, units)],
            &Action::Address { to, .. } => vec![Span::anywhere(to, 1)],
            Action::Opaque(opaque) => {
                let span =
                    |operand: &OpaqueOperand| Span::of_class(machine, operand.reg, operand.class, true);
                opaque.operands.iter().map(span).collect()
            }
            Action::Return { .. } => Vec::new(),
        }
    }

    /// Replaces the first unit of each of [`Self::spans`], in that order.
    pub fn rename(&mut self, mut new_name: impl FnMut(Reg) -> Reg) {
        let mut rename = |reg: &mut Reg| *reg = new_name(*reg);
        match &mut self.action {
            Action::Instruction(instruction) | Action::Call { instruction, .. } => {
                for operand in &mut instruction.operands {
                    if let Operand::Reg(reg) = operand {
                        rename(reg);
                    }
                }
            }
            Action::Copy { to, from, .. } => [to, from].into_iter().for_each(rename),
            Action::Undefined { to: reg, .. }
            | Action::Address { to: reg, .. }
            | Action::Save { from: reg, .. }
            | Action::Restore { to: reg, .. } => rename(reg),
            Action::Opaque(opaque) => opaque.operands.iter_mut().for_each(|operand| rename(&mut operand.reg)),
            Action::Return { .. } => {}
        }
    }

    /// The units whose values it needs. That includes those under a guarded write, which may stay as they were.
    pub fn reads(&self, machine: &Machine) -> Vec<Reg> {
        let mut units = Vec::new();
        if let Some(instruction) = self.instruction() {
            units.extend(machine.reads(instruction).map(|(unit, _)| unit));
            let guarded = machine.writes(instruction).filter(|(_, write)| write.guard.is_some());
            units.extend(guarded.map(|(unit, _)| unit));
        }
        match &self.action {
            &(Action::Copy { from, units: count, .. } | Action::Save { from, units: count, .. }) => {
                units.extend(Span::anywhere(from, count).members(machine));
            }
            Action::Call { arguments: hidden, .. } | Action::Return { results: hidden } => {
                units.extend(hidden)
            }
            Action::Opaque(opaque) => units.extend(opaque.units(machine, |operand| operand.is_read)),
            _ => {}
        }
        units
    }

    /// The units that it gives a value. What a call or opaque text only destroys is not among them.
    pub fn writes(&self, machine: &Machine) -> Vec<Reg> {
        let mut units = Vec::new();
        if let Some(instruction) = self.instruction() {
            units.extend(machine.writes(instruction).map(|(unit, _)| unit));
        }
        match &self.action {
            &(Action::Copy { to, units: count, .. }
            | Action::Undefined { to, units: count }
            | Action::Restore { to, units: count, .. }) => {
                units.extend(Span::anywhere(to, count).members(machine))
            }
            Action::Address { to, .. } => units.push(*to),
            Action::Call { results, .. } => units.extend(results),
            Action::Opaque(opaque) => units.extend(opaque.units(machine, |operand| operand.is_written)),
            _ => {}
        }
        units
    }
}

impl Opaque {
    fn units(&self, machine: &Machine, is_wanted: impl Fn(&OpaqueOperand) -> bool) -> Vec<Reg> {
        let wanted = self.operands.iter().filter(|operand| is_wanted(operand));
        wanted
            .flat_map(|operand| Span::of_class(machine, operand.reg, operand.class, true).members(machine))
            .collect()
    }
}

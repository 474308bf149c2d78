//! A loop body as operations on values, free of the registers that they happened to have.
//!
//! Invariants: operations are in the order of the input, and added ones follow them;
//! a use at distance `d` finds `d` initial values; the loop's own control is not part of the body.

mod addressing;
mod exits;
mod forward;
mod lift;
mod print;
mod relays;
mod simplify;
mod spill;
mod webs;

use std::collections::{BTreeMap, BTreeSet};

use fugato_machine::meaning::Write;
use fugato_machine::{Instruction, Machine, Operand, Reg};

use crate::analysis::{Evolution, Linear};
pub(crate) use addressing::Stepping;
pub(crate) use forward::Preload;
pub(crate) use relays::Relay;
pub(crate) use webs::Webs;

/// An operand's placeholder is its number times this, so that the members of tuples do not collide.
const UNITS_PER_OPERAND: u32 = 128;

#[derive(Clone, Debug)]
pub(crate) struct Body<'m> {
    pub machine: &'m Machine,
    pub operations: Vec<Operation>,
    pub values: Vec<Value>,
    /// Iterations of the input in one of the body.
    pub turns: u32,
    /// The registers that the code after the loop, or its next iteration, expects a value in. A body
    /// with exits lists them for the start of each turn instead.
    pub results: Vec<(Reg, Source)>,
    /// Results that are computed afresh after the loop, not carried through it.
    pub closed_forms: Vec<ClosedForm>,
    pub cursors: Vec<Cursor>,
    /// Whether some access could take no cursor.
    pub has_private_pointers: bool,
    /// Invariants that the body reloads. They take the first slots of the fast path's frame.
    pub spilled: Vec<Reg>,
    pub preloads: Vec<Preload>,
    /// So many iterations of the body must run, or a preload would read what the loop does not.
    pub preloaded_iterations: u32,
    /// The loads that have become copies, as they were.
    pub replaced_loads: BTreeMap<usize, Operation>,
    /// The loads that are predicated on the exit before them.
    pub predicated: Vec<usize>,
    /// Sums that must be 0 on entry for all this to hold.
    pub assumptions: BTreeSet<Linear>,
}

/// Its register operands are placeholders, one for each operand. A fixed register stands for itself.
#[derive(Clone, Debug)]
pub(crate) struct Operation {
    pub instruction: Instruction,
    /// Every unit that it reads, or writes only under a condition.
    pub inputs: Vec<(Reg, Source)>,
    pub outputs: Vec<(Reg, usize)>,
    pub place: Place,
    /// The iteration of the input that it belongs to, within the body. Only exits and stores care.
    pub turn: u32,
    /// If it addresses through a cursor: which, and how far from that cursor's start in iteration 0.
    pub cursor: Option<(usize, i64)>,
    /// For an added copy, the operation before which it would stand in the input.
    pub precedes: Option<usize>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Place {
    Loop,
    /// It runs once, before the loop.
    Hoisted,
    Dead,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Source {
    /// A register that the loop leaves alone.
    Invariant(Reg),
    /// What the value was `distance` iterations ago.
    Value { value: usize, distance: u32 },
}

#[derive(Clone, Debug)]
pub(crate) struct Value {
    /// The operation that defines it. Without one it is always its initial value.
    pub operation: Option<usize>,
    /// The register that it had in the input.
    pub home: Reg,
    /// What iterations -1, -2 and so on are taken to have left in it.
    pub initial: Vec<Linear>,
}

/// A pointer that the kernel steps once a pass, however many iterations that is.
#[derive(Clone, Debug)]
pub(crate) struct Cursor {
    pub start: Linear,
    pub stride: i64,
}

#[derive(Clone, Debug)]
pub(crate) struct ClosedForm {
    pub reg: Reg,
    pub bits: u32,
    /// Of what each iteration leaves in the register. Its stride is constant.
    pub evolution: Evolution,
}

impl Source {
    pub fn value(self) -> Option<(usize, u32)> {
        if let Self::Value { value, distance } = self { Some((value, distance)) } else { None }
    }
}

impl Operation {
    pub fn new(instruction: Instruction, inputs: Vec<(Reg, Source)>, outputs: Vec<(Reg, usize)>) -> Self {
        Self { instruction, inputs, outputs, place: Place::Loop, turn: 0, cursor: None, precedes: None }
    }

    pub fn input(&self, unit: Reg) -> Option<Source> {
        self.inputs.iter().find(|(own, _)| *own == unit).map(|&(_, source)| source)
    }

    pub fn output(&self, unit: Reg) -> Option<usize> {
        self.outputs.iter().find(|(own, _)| *own == unit).map(|&(_, value)| value)
    }

    /// The write that gives one of its outputs.
    pub fn write_of<'a>(&'a self, machine: &'a Machine, value: usize) -> &'a Write {
        let mut writes = machine.writes(&self.instruction);
        writes.find(|(unit, _)| self.output(*unit) == Some(value)).expect("every output is written").1
    }

    /// Each unit that holds a value, with that value and its distance. An output has distance 0.
    fn bindings(&self) -> impl Iterator<Item = (Reg, usize, u32)> + '_ {
        let inputs = self
            .inputs
            .iter()
            .filter_map(|&(unit, source)| source.value().map(|(value, distance)| (unit, value, distance)));
        inputs.chain(self.outputs.iter().map(|&(unit, value)| (unit, value, 0)))
    }

    /// Whether the unit must share its register with a result, or lie next to another unit.
    fn is_constrained(&self, machine: &Machine, unit: Reg) -> bool {
        let siblings =
            machine.operand_units(&self.instruction).filter(|&other| operand_of(other) == operand_of(unit));
        unit.virtual_number().is_none() || self.output(unit).is_some() || siblings.count() > 1
    }

    /// An invariant stays in its register, which the unit's operand may be unable to name.
    fn can_read(&self, machine: &Machine, unit: Reg, source: Source) -> bool {
        let Source::Invariant(reg) = source else { return true };
        let operands = machine.form(self.instruction.form).operands.iter().zip(&self.instruction.operands);
        operands
            .filter(|(_, operand)| operand.reg() == Some(unit))
            .all(|(spec, _)| machine.accepts(spec, &Operand::Reg(reg)))
    }
}

impl Body<'_> {
    /// The operations that run in the loop, with their numbers.
    pub fn in_loop(&self) -> impl Iterator<Item = (usize, &Operation)> {
        self.operations.iter().enumerate().filter(|(_, operation)| operation.place == Place::Loop)
    }

    pub fn alive(&self) -> impl Iterator<Item = &Operation> {
        self.operations.iter().filter(|operation| operation.place != Place::Dead)
    }

    /// Every source that is read, in the loop or after it.
    pub fn sources(&self) -> impl Iterator<Item = Source> {
        self.alive().flat_map(|operation| &operation.inputs).chain(&self.results).map(|&(_, source)| source)
    }

    /// The operation that defines the value anew in every iteration.
    pub fn definition(&self, value: usize) -> Option<usize> {
        self.values[value].operation.filter(|&at| self.operations[at].place == Place::Loop)
    }

    /// A new value that each iteration copies from that one.
    fn add_copy(&mut self, value: usize) -> Option<usize> {
        let (home, copy) = (self.values[value].home, self.values.len());
        let [to, from] = [0, 1].map(|operand| placeholder(home.file, operand));
        let instruction = self.machine.copy(to, from)?;
        self.values.push(Value { operation: Some(self.operations.len()), home, initial: Vec::new() });
        let source = Source::Value { value, distance: 0 };
        self.operations.push(Operation::new(instruction, vec![(from, source)], vec![(to, copy)]));
        Some(copy)
    }

    /// A value that is computed before the loop and never changes.
    fn add_constant(&mut self, home: Reg, sum: Linear) -> Source {
        let is_same =
            |value: &Value| value.operation.is_none() && value.home == home && value.initial == [sum.clone()];
        let known = self.values.iter().position(is_same).filter(|_| home.virtual_number().is_some());
        let value = known.unwrap_or(self.values.len());
        self.values.extend(known.is_none().then(|| Value { operation: None, home, initial: vec![sum] }));
        Source::Value { value, distance: 0 }
    }
}

fn placeholder(file: fugato_machine::FileId, operand: usize) -> Reg {
    Reg::new_virtual(file, operand as u32 * UNITS_PER_OPERAND)
}

/// Units with the same answer belong to one operand. A fixed register has none.
pub(crate) fn operand_of(unit: Reg) -> Option<u32> {
    Some(unit.virtual_number()? / UNITS_PER_OPERAND)
}

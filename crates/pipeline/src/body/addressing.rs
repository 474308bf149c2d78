//! Frees accesses from the arithmetic that computed their addresses.
//!
//! An access that advances by a constant gets a cursor and an offset from it, so no pointer is carried
//! from stage to stage. A form without offsets steps a pointer of its own. Inductions that nothing reads
//! any more are recomputed after the loop.

use std::collections::BTreeSet;

use fugato_machine::meaning::Location;
use fugato_machine::{Instruction, Operand, Reg};

use super::{Body, ClosedForm, Cursor, Operation, Source, Value, placeholder};
use crate::analysis::{Inductions, Linear, Trace};
use crate::emit::Builder;
use crate::memory::Accesses;

/// Operand numbers that no form has, for the placeholders of a new base and step.
const BASE_OPERAND: usize = 30;
const STEP_OPERAND: usize = 31;

/// How an access that takes no offset moves its own pointer on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Stepping {
    SideEffect,
    Addition,
}

impl Body<'_> {
    /// `trace` is of the whole body. If that has exits it is of one turn, and only registers that step
    /// themselves are closed, since they are right after any number of turns.
    pub fn close_inductions(&mut self, trace: &Trace, inductions: &Inductions) {
        let (machine, has_exits) = (self.machine, !self.exits().is_empty());
        let closed_form = |reg: Reg| {
            let result = trace.result(reg).filter(|_| reg.file == machine.abi.stack_pointer.file)?;
            let bits = result.bits.min(machine.registers.file(reg.file).bits);
            let mut evolution = inductions.evolution(&result.sum, bits)?;
            let mut stride = evolution.stride.as_constant()?;
            if has_exits && evolution.start != Linear::from(reg) + stride {
                return None;
            } else if has_exits {
                stride = stride.checked_mul(self.turns.into())?;
                (evolution.start, evolution.stride) = (Linear::from(reg) + stride, stride.into());
            }
            let is_computable = matches!(bits, 32 | 64)
                && bits <= machine.memory.address_bits
                && stride.unsigned_abs() < 1 << 24;
            // An assumption that no access needs may well be false.
            (is_computable && evolution.assumptions.is_subset(&self.assumptions)).then_some(ClosedForm {
                reg,
                bits,
                evolution,
            })
        };
        let registers: BTreeSet<Reg> = self.results.iter().map(|&(reg, _)| reg).collect();
        self.closed_forms = registers.into_iter().filter_map(closed_form).collect();
        self.results.retain(|&(reg, _)| self.closed_forms.iter().all(|closed| closed.reg != reg));
    }

    /// An access keeps its addressing if something else needs the pointer that it steps.
    pub fn fold_addresses(&mut self, accesses: &Accesses, stepping: Stepping) {
        let mut chosen: Vec<usize> = (0..self.operations.len())
            .filter(|&at| accesses.strided(at).is_some() && !self.replaced_loads.contains_key(&at))
            .collect();
        // Forms that take the fewest offsets pick their cursors first.
        chosen.sort_by_cached_key(|&at| self.with_offset(at, 1).is_some());
        loop {
            let mut folded = self.clone();
            chosen.iter().for_each(|&at| folded.fold(at, accesses, stepping));
            folded.remove_dead_code();
            let lost = |source: Source| {
                let (value, _) = source.value()?;
                let at = folded.values[value].operation?;
                folded.operations[at].outputs.iter().all(|&(_, output)| output != value).then_some(at)
            };
            let needed: Vec<usize> = folded.sources().filter_map(lost).collect();
            if needed.is_empty() {
                return *self = folded;
            }
            chosen.retain(|at| !needed.contains(at));
        }
    }

    fn fold(&mut self, at: usize, accesses: &Accesses, stepping: Stepping) {
        let Some((start, stride)) = accesses.strided(at) else { return };
        let operation = &self.operations[at];
        let is_plain = |&(_, source): &(Reg, Source)| source.value().is_none();
        if stride == 0 && address_inputs(self, operation).iter().all(is_plain) {
            return;
        }
        let reaches = |offset: i64| {
            [offset, offset + stride].iter().all(|&offset| self.with_offset(at, offset).is_some())
        };
        let offset_from = |cursor: &Cursor| {
            let offset =
                (start.clone() - cursor.start.clone()).as_constant().filter(|_| cursor.stride == stride)?;
            // The emitter can shift a cursor, so only the offset's alignment has to suit.
            (reaches(offset) || reaches(offset.saturating_abs())).then_some(offset)
        };
        let shared =
            self.cursors.iter().enumerate().find_map(|(number, cursor)| Some((number, offset_from(cursor)?)));
        let is_private = shared.is_none() && !reaches(0) && !reaches(-stride);
        let Some(instruction) = self.with_offset(at, 0).filter(|_| !is_private) else {
            self.has_private_pointers = true;
            return match stepping {
                Stepping::SideEffect if !self.is_skippable(at) => self.step_by_side_effect(at, start, stride),
                _ => self.step_by_addition(at, start, stride),
            };
        };
        self.readdress(at, instruction);
        self.operations[at].cursor = shared.or(Some((self.cursors.len(), 0)));
        self.cursors.extend(shared.is_none().then_some(Cursor { start, stride }));
    }

    fn step_by_addition(&mut self, at: usize, start: Linear, stride: i64) {
        let file = self.machine.abi.stack_pointer.file;
        let (base, sum) = (placeholder(file, BASE_OPERAND), placeholder(file, STEP_OPERAND));
        let mut builder = Builder::new(self.machine);
        let written =
            builder.binary("add", self.machine.memory.address_bits, sum, base, Operand::Imm(stride));
        let addition = written.ok().and_then(|()| <[_; 1]>::try_from(builder.take().concat()).ok());
        let Some(([addition], access)) = addition.zip(self.with_offset(at, 0)) else { return };
        self.readdress(at, access);
        let value = self.values.len();
        let pointer = (base, Source::Value { value, distance: 1 });
        self.values.push(Value { operation: Some(self.operations.len()), home: base, initial: vec![start] });
        self.operations[at].inputs.push(pointer);
        self.operations.push(Operation::new(addition, vec![pointer], vec![(sum, value)]));
    }

    fn step_by_side_effect(&mut self, at: usize, start: Linear, stride: i64) {
        let file = self.machine.abi.stack_pointer.file;
        let (base, step) = (placeholder(file, BASE_OPERAND), placeholder(file, STEP_OPERAND));
        let stepping =
            |step: Operand| self.machine.readdress(&self.operations[at].instruction, base, 0, Some(&step));
        let Some(instruction) = stepping(Operand::Imm(stride)).or_else(|| stepping(Operand::Reg(step)))
        else {
            return;
        };
        let steps_by_register = instruction.operands.contains(&Operand::Reg(step));
        self.readdress(at, instruction);
        let value = self.values.len();
        self.values.push(Value { operation: Some(at), home: base, initial: vec![start] });
        self.operations[at].inputs.push((base, Source::Value { value, distance: 1 }));
        self.operations[at].outputs.push((base, value));
        if steps_by_register {
            let source = self.add_constant(step, stride.into());
            self.operations[at].inputs.push((step, source));
        }
    }

    /// The access at that offset from a new base, if that costs no more than the access did.
    pub(super) fn with_offset(&self, at: usize, offset: i64) -> Option<Instruction> {
        let base = placeholder(self.machine.abi.stack_pointer.file, BASE_OPERAND);
        self.machine.readdress_cheaply(&self.operations[at].instruction, base, offset, None)
    }

    /// Gives the operation another addressing mode, and forgets what only the old one used.
    fn readdress(&mut self, at: usize, instruction: Instruction) {
        let units: Vec<Reg> = self.machine.operand_units(&instruction).collect();
        let stays = |unit: &Reg| unit.virtual_number().is_none() || units.contains(unit);
        let operation = &mut self.operations[at];
        operation.inputs.retain(|(unit, _)| stays(unit));
        operation.outputs.retain(|(unit, _)| stays(unit));
        operation.instruction = instruction;
    }
}

/// The inputs that make up the address.
fn address_inputs(body: &Body, operation: &Operation) -> Vec<(Reg, Source)> {
    let form = body.machine.form(operation.instruction.form);
    let is_address = |location: Location| {
        form.addressing.is_none_or(|addressing| location == Location::Operand(addressing.base))
    };
    let reads = body.machine.reads(&operation.instruction).filter(|(_, port)| is_address(port.location));
    reads.filter_map(|(unit, _)| Some((unit, operation.input(unit)?))).collect()
}

//! What a body needs so that the fast path can be left in the middle of an iteration.

use std::collections::BTreeMap;

use fugato_machine::{Operand, Reg};

use super::{Body, Source, Webs, operand_of, placeholder};
use crate::{Refusal, flow};

/// An operand number that no form has, for the placeholder of an added predicate.
const PREDICATE_OPERAND: usize = 29;

impl Body<'_> {
    /// The operations that may leave the loop.
    pub fn exits(&self) -> Vec<usize> {
        self.in_loop()
            .filter(|(_, operation)| flow::is_exit(&operation.instruction))
            .map(|(at, _)| at)
            .collect()
    }

    /// Whether the operation runs only if the one before it does not branch.
    pub fn is_skippable(&self, at: usize) -> bool {
        at > 0 && flow::is_skip(&self.operations[at - 1].instruction)
    }

    /// Whether the operation loads, under no condition, and does not store.
    pub fn is_plain_load(&self, at: usize) -> bool {
        let accesses = &self.machine.meaning(&self.operations[at].instruction).accesses;
        let is_plain = accesses.iter().all(|access| access.stored.is_none() && access.guard.is_none());
        !accesses.is_empty() && is_plain && !self.is_skippable(at)
    }

    /// The results from which the original loop can run that iteration of the input again.
    pub fn restart(&self, turn: u32) -> &[(Reg, Source)] {
        let count = self.results.len() / self.turns as usize;
        &self.results[turn as usize * count..][..count]
    }

    /// Lets each load run only if the exit before it is not to be taken, where the core can do that.
    pub fn predicate_loads(&mut self) {
        let (machine, exits) = (self.machine, self.exits());
        for at in Vec::from_iter((0..self.operations.len()).filter(|&at| self.is_plain_load(at))) {
            let Some(&exit) = exits.iter().rfind(|&&exit| exit < at) else { continue };
            let exit = &self.operations[exit];
            let (Some(mut test), &[(unit, source)]) = (machine.test_of(&exit.instruction), &exit.inputs[..])
            else {
                continue;
            };
            // Flags are named by no operand, so they stay themselves.
            let is_fixed = operand_of(unit).is_none();
            let predicate = if is_fixed { unit } else { placeholder(unit.file, PREDICATE_OPERAND) };
            for (_, operand) in test.operands.iter_mut().filter(|(_, operand)| operand.reg() == Some(unit)) {
                *operand = Operand::Reg(predicate);
            }
            if let Some(predicated) = machine.predicated(&self.operations[at].instruction, &test.negated()) {
                self.operations[at].instruction = predicated;
                self.operations[at].inputs.push((predicate, source));
                self.predicated.push(at);
            }
        }
    }

    /// Gives each load the form that cannot fault, where the core has one.
    pub fn make_loads_faultless(&mut self) {
        let machine = self.machine;
        // The proof cannot tell that such a load of a tuple gives what its parts would.
        for operation in self.operations.iter_mut().filter(|operation| operation.outputs.len() == 1) {
            if let Some(twin) = machine.speculative(&operation.instruction) {
                operation.instruction = twin;
            }
        }
    }

    /// Copies each result that is updated in place, since a later iteration does that before an exit is known.
    pub fn preserve_results(&mut self) -> Result<(), Refusal> {
        let webs = Webs::new(self);
        let mut copies = BTreeMap::new();
        for at in 0..self.results.len() {
            let (reg, source) = self.results[at];
            let is_overwritten = |&(value, _): &(usize, u32)| {
                self.definition(value).is_some() && !webs.outlives_its_uses(value)
            };
            let Some((value, distance)) = source.value().filter(is_overwritten) else { continue };
            let copy = match copies.get(&value) {
                Some(&copy) => copy,
                None => self
                    .add_copy(value)
                    .ok_or_else(|| Refusal::Clobbers(self.machine.registers.unit_name(reg)))?,
            };
            copies.insert(value, copy);
            self.values[copy].initial = self.values[value].initial.clone();
            self.results[at].1 = Source::Value { value: copy, distance };
        }
        Ok(())
    }
}

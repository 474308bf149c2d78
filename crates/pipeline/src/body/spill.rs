//! Frees the registers of invariants, by reloading them from the stack wherever they are used.

use std::collections::BTreeMap;

use fugato_machine::{Operand, Reg};

use super::{Body, Operation, Source, Value, placeholder};
use crate::emit::Frame;

impl Body<'_> {
    /// Takes up to `most` of the candidates, those with the fewest uses first.
    pub fn spill_invariants(&mut self, candidates: &[Reg], most: usize) {
        let mut uses: BTreeMap<Reg, Vec<(usize, usize)>> = BTreeMap::new();
        for (at, operation) in self.in_loop() {
            for (input, &(_, source)) in operation.inputs.iter().enumerate() {
                if let Source::Invariant(reg) = source {
                    uses.entry(reg).or_default().push((at, input));
                }
            }
        }
        let is_plain = |&(at, input): &(usize, usize)| {
            !self.operations[at].is_constrained(self.machine, self.operations[at].inputs[input].0)
        };
        let mut uses: Vec<_> = uses
            .into_iter()
            .filter(|(reg, uses)| candidates.contains(reg) && uses.iter().all(is_plain))
            .collect();
        let values_in = |reg: &Reg| self.values.iter().filter(|value| value.home.file == reg.file).count();
        uses.sort_by_key(|(reg, uses)| (std::cmp::Reverse(values_in(reg)), uses.len()));
        for (reg, uses) in uses.into_iter().take(most) {
            self.spill(reg, &uses);
        }
    }

    fn spill(&mut self, reg: Reg, uses: &[(usize, usize)]) -> Option<()> {
        let stack_pointer = self.machine.abi.stack_pointer;
        let (data, base) = (placeholder(reg.file, 0), placeholder(stack_pointer.file, 1));
        let saved: Vec<Reg> = self.spilled.iter().copied().chain([reg]).collect();
        let (_, offset) = Frame::new(self.machine, &saved).slots.pop()?;
        let bindings =
            [("d", Operand::Reg(data)), ("base", Operand::Reg(base)), ("offset", Operand::Imm(offset))];
        let reload = self.machine.one_instruction("restore", &bindings)?;
        self.spilled.push(reg);
        for &(at, input) in uses {
            let value = self.values.len();
            self.values.push(Value {
                operation: Some(self.operations.len()),
                home: reg,
                initial: Vec::new(),
            });
            self.operations[at].inputs[input].1 = Source::Value { value, distance: 0 };
            let inputs = vec![(base, Source::Invariant(stack_pointer))];
            self.operations.push(Operation::new(reload.clone(), inputs, vec![(data, value)]));
        }
        Some(())
    }
}

//! Copies that hand a value on from register to register, so that a kernel needs no unrolling to rename it.
//!
//! Each value then has one register, which the next iteration overwrites after II cycles. A copy has to wait for
//! the value, so no number of them hides a latency above II.

use std::collections::BTreeMap;

use fugato_machine::Reg;

use super::{Body, Source, Webs, operand_of};

/// An operation reads one of its units through so many copies.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Relay {
    reader: usize,
    unit: Reg,
    copies: i64,
}

impl Body<'_> {
    /// The copies with which a schedule like this one keeps no value in a register for more than `ii` cycles.
    pub fn relays_for(&self, webs: &Webs, date: impl Fn(usize) -> i64, ii: i64) -> Vec<Relay> {
        let mut order = Vec::from_iter(self.in_loop());
        order.sort_by_key(|&(at, _)| date(at));
        // When the register that holds each value was taken.
        let mut taken: BTreeMap<usize, i64> = BTreeMap::new();
        let mut relays = Vec::new();
        for (at, operation) in order {
            taken.extend(operation.outputs.iter().map(|&(_, value)| (value, date(at))));
            for operand in operation.inputs.chunk_by(|a, b| operand_of(a.0) == operand_of(b.0)) {
                let since = |&(_, source): &(Reg, Source)| match source.value() {
                    Some((value, 0)) if !webs.of(value).is_pinned => taken.get(&value).copied(),
                    _ => None,
                };
                let Some(since) = operand.iter().map(since).min().flatten() else { continue };
                let updated = Vec::from_iter(operand.iter().filter_map(|&(unit, _)| operation.output(unit)));
                let latency = self.machine.timing(&operation.instruction).completion_stage().unsigned_abs();
                let busy = if updated.is_empty() {
                    0
                } else {
                    latency.div_ceil(self.machine.issue.stages_per_cycle)
                };
                let copies = (date(at) + i64::from(busy) - since - 1).max(0) / ii;
                if copies > 0 {
                    relays.extend(operand.iter().map(|&(unit, _)| Relay { reader: at, unit, copies }));
                }
                let retaken = (since + copies * ii).min(date(at) - 1);
                taken.extend(updated.into_iter().map(|value| (value, retaken)));
            }
        }
        relays
    }

    /// Readers share the copies of a value, but for one that they overwrite or need in a tuple.
    pub fn add_relays(&mut self, relays: &[Relay]) -> Option<()> {
        let mut shared: BTreeMap<usize, usize> = BTreeMap::new();
        for &Relay { reader, unit, copies } in relays {
            let (mut value, _) = self.operations[reader].input(unit)?.value()?;
            let is_own = self.operations[reader].is_constrained(self.machine, unit);
            for _ in i64::from(is_own)..copies {
                let next = shared.get(&value).copied().or_else(|| self.add_copy(value))?;
                shared.insert(value, next);
                value = next;
            }
            if is_own {
                value = self.add_copy(value)?;
                self.operations.last_mut()?.precedes = Some(reader);
            }
            let input = self.operations[reader].inputs.iter_mut().find(|(own, _)| *own == unit)?;
            input.1 = Source::Value { value, distance: 0 };
        }
        Some(())
    }
}

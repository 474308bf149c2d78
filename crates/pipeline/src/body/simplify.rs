//! Takes out of a body what need not run in every iteration: copies, dead code and invariants.

use fugato_machine::Reg;
use fugato_machine::meaning::Node;

use super::{Body, Operation, Place, Source, Webs};
use crate::analysis::Linear;
use crate::flow;

/// A value is not kept alive for more iterations than this, just to save copying it.
const GREATEST_DISTANCE: usize = 8;

impl Body<'_> {
    /// Accesses always stay, and so do hints such as prefetches, which have no result.
    pub fn remove_dead_code(&mut self) {
        let machine = self.machine;
        let is_root = |operation: &Operation| {
            let meaning = machine.meaning(&operation.instruction);
            !meaning.accesses.is_empty()
                || (meaning.writes.is_empty() && !flow::is_skip(&operation.instruction))
        };
        let definition = |&(_, source): &(Reg, Source)| self.values[source.value()?.0].operation;
        let roots = (0..self.operations.len()).filter(|&at| is_root(&self.operations[at]));
        let mut pending: Vec<usize> = roots.chain(self.results.iter().filter_map(definition)).collect();
        let mut is_needed = vec![false; self.operations.len()];
        while let Some(at) = pending.pop() {
            if !std::mem::replace(&mut is_needed[at], true) {
                pending.extend(self.operations[at].inputs.iter().filter_map(definition));
                pending.extend(self.is_skippable(at).then(|| at - 1));
            }
        }
        for (operation, _) in self.operations.iter_mut().zip(is_needed).filter(|(_, is_needed)| !is_needed) {
            operation.place = Place::Dead;
        }
    }

    /// Lets readers of a copy read its source, from an earlier iteration if need be.
    pub fn propagate_copies(&mut self) {
        let webs = Webs::new(self);
        for _ in 0..GREATEST_DISTANCE {
            let mut changed = false;
            for at in 0..self.operations.len() {
                let inputs = self.operations[at].inputs.clone();
                for (input, (unit, source)) in inputs.into_iter().enumerate() {
                    let operation = &self.operations[at];
                    if operation.place == Place::Loop
                        && !operation.is_constrained(self.machine, unit)
                        && let Some(origin) = self.look_through_copy(source, &webs)
                        && self.operations[at].can_read(self.machine, unit, origin)
                    {
                        self.operations[at].inputs[input].1 = origin;
                        changed = true;
                    }
                }
            }
            for at in 0..self.results.len() {
                if let Some(origin) = self.look_through_copy(self.results[at].1, &webs) {
                    self.results[at].1 = origin;
                    changed = true;
                }
            }
            if !changed {
                break;
            }
        }
        self.remove_dead_code();
    }

    /// The same data before it was copied. That value takes over the copy's initial values.
    fn look_through_copy(&mut self, source: Source, webs: &Webs) -> Option<Source> {
        let (copy, distance) = source.value()?;
        let operation = &self.operations[self.definition(copy).filter(|&at| !self.is_skippable(at))?];
        let origin = self.copied_source(operation)?;
        let Some((value, lag)) = origin.value() else { return (distance == 0).then_some(origin) };
        let is_plain_copy = |at: usize| self.machine.copied(&self.operations[at].instruction).is_some();
        let may_be_circular =
            lag > 0 && self.definition(value).is_some_and(is_plain_copy) && !self.has_origin(value);
        if may_be_circular || !webs.outlives_its_uses(value) {
            return None;
        }
        let inherited = &self.values[copy].initial[..distance as usize];
        let initial: Vec<Linear> =
            self.values[value].initial[..lag as usize].iter().chain(inherited).cloned().collect();
        let own = &mut self.values[value].initial;
        if initial.len() > GREATEST_DISTANCE || own.iter().zip(&initial).any(|(own, wanted)| own != wanted) {
            return None;
        }
        if initial.len() > own.len() {
            *own = initial;
        }
        Some(Source::Value { value, distance: lag + distance })
    }

    /// What the operation copies. It may drop upper bits that are known to be 0.
    fn copied_source(&self, operation: &Operation) -> Option<Source> {
        let machine = self.machine;
        if let Some((_, from)) = machine.copied(&operation.instruction) {
            return operation.input(from);
        }
        let (meaning, &[(from, source)], &[(to, _)]) =
            (machine.meaning(&operation.instruction), &operation.inputs[..], &operation.outputs[..])
        else {
            return None;
        };
        let (&[(Node::Read(_), kept_bits)], (value, 0)) = (&meaning.nodes[..], source.value()?) else {
            return None;
        };
        let at = self.definition(value).filter(|&at| !self.is_skippable(at))?;
        let (write, written) =
            (self.operations[at].write_of(machine, value), machine.meaning(&self.operations[at].instruction));
        (from.file == to.file && write.guard.is_none() && written.width(write.value) <= kept_bits)
            .then_some(source)
    }

    /// Whether the chain of copies that defines the value starts anywhere. Registers may also just swap.
    fn has_origin(&self, value: usize) -> bool {
        let copied_from = |&value: &usize| {
            let operation = &self.operations[self.definition(value)?];
            let (_, from) = self.machine.copied(&operation.instruction)?;
            Some(operation.input(from)?.value()?.0)
        };
        std::iter::successors(Some(value), copied_from).nth(self.values.len()).is_none()
    }

    /// Moves before the loop what gives the same result in every iteration.
    pub fn hoist_invariants(&mut self) {
        let webs = Webs::new(self);
        let carried: Vec<usize> = self
            .sources()
            .filter_map(Source::value)
            .filter(|&(_, distance)| distance > 0)
            .map(|(value, _)| value)
            .collect();
        for at in 0..self.operations.len() {
            let operation = &self.operations[at];
            let meaning = self.machine.meaning(&operation.instruction);
            let is_pure = meaning.accesses.is_empty()
                && !self.is_skippable(at)
                && meaning.nodes.iter().all(|(node, _)| *node != Node::NextAddress);
            let is_constant = |&(_, source): &(Reg, Source)| match source.value() {
                Some((value, _)) => {
                    let is_alone = || webs.of(value).slots.concat() == [value];
                    self.definition(value).is_none() && (self.values[value].operation.is_some() || is_alone())
                }
                None => true,
            };
            let is_own = |&(_, value): &(Reg, usize)| {
                let web = webs.of(value);
                let mut values = web.slots.iter().flatten();
                !carried.contains(&value)
                    && web.fixed.is_none()
                    && values.all(|&other| self.values[other].operation == Some(at))
            };
            if operation.place == Place::Loop
                && is_pure
                && !operation.outputs.is_empty()
                && operation.inputs.iter().all(is_constant)
                && operation.outputs.iter().all(is_own)
            {
                self.operations[at].place = Place::Hoisted;
            }
        }
    }
}

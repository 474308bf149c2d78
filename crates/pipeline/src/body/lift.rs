//! From instructions on physical registers to operations on values.

use std::collections::{BTreeMap, BTreeSet};

use fugato_machine::{Instruction, Machine, Operand, Reg};

use super::{Body, Operation, Source, Value, operand_of, placeholder};
use crate::sequence::Step;
use crate::{Refusal, flow};

impl<'m> Body<'m> {
    /// There is one operation for each step, and the steps are `turns` iterations of the input.
    /// `is_needed` tells which registers matter after an iteration.
    pub fn lift(
        machine: &'m Machine,
        steps: &[Step],
        turns: u32,
        is_needed: impl Fn(Reg) -> bool,
    ) -> Result<Self, Refusal> {
        let mut body = Self {
            machine,
            operations: Vec::new(),
            values: Vec::new(),
            turns,
            results: Vec::new(),
            closed_forms: Vec::new(),
            cursors: Vec::new(),
            has_private_pointers: false,
            spilled: Vec::new(),
            preloads: Vec::new(),
            preloaded_iterations: 0,
            replaced_loads: BTreeMap::new(),
            predicated: Vec::new(),
            assumptions: BTreeSet::new(),
        };
        let mut latest: BTreeMap<Reg, usize> = BTreeMap::new();
        let has_exits = steps.iter().any(|step| flow::is_exit(&step.instruction));
        let mut after_turns = Vec::new();
        for (turn, steps) in (0..).zip(steps.chunks((steps.len() / turns as usize).max(1))) {
            for bundle in steps.chunk_by(|a, b| a.bundle == b.bundle) {
                let before = latest.clone();
                for step in bundle {
                    let unsupported = || Refusal::Unsupported(machine.print(&step.instruction));
                    body.add(&step.instruction, turn, &before, &mut latest).ok_or_else(unsupported)?;
                }
            }
            let needed = latest.iter().filter(|&(&reg, _)| is_needed(reg));
            after_turns.push(Vec::from_iter(
                needed.map(|(&reg, &value)| (reg, Source::Value { value, distance: 0 })),
            ));
        }
        body.results = after_turns.pop().unwrap_or_default();
        if has_exits {
            body.results.iter_mut().for_each(|(reg, source)| *source = Source::Invariant(*reg));
            body.results.extend(after_turns.concat());
        }

        // What seemed invariant at the top of the body comes from the last iteration, if the loop writes it.
        let inputs = body.operations.iter_mut().flat_map(|operation| &mut operation.inputs);
        for (_, source) in inputs.chain(&mut body.results) {
            if let Source::Invariant(reg) = *source
                && let Some(&value) = latest.get(&reg)
            {
                *source = Source::Value { value, distance: 1 };
                body.values[value].initial = vec![reg.into()];
            }
        }
        body.bind_invariant_members();
        Ok(body)
    }

    fn add(
        &mut self,
        original: &Instruction,
        turn: u32,
        before: &BTreeMap<Reg, usize>,
        latest: &mut BTreeMap<Reg, usize>,
    ) -> Option<()> {
        let machine = self.machine;
        let mut renamed = original.clone();
        for (at, operand) in renamed.operands.iter_mut().enumerate() {
            if let Operand::Reg(reg) = operand {
                *reg = placeholder(reg.file, at);
            }
        }
        let source = |state: &BTreeMap<Reg, usize>, reg| {
            state.get(&reg).map_or(Source::Invariant(reg), |&value| Source::Value { value, distance: 0 })
        };
        let mut inputs: Vec<(Reg, Source)> = Vec::new();
        for ((reg, port), (unit, _)) in machine.reads(original).zip(machine.reads(&renamed)) {
            let is_forwarded = machine.is_forwarded(original, port);
            let wraps = reg.index < port.member;
            if wraps || (is_forwarded && latest.get(&reg) == before.get(&reg)) {
                return None;
            }
            inputs.push((unit, source(if is_forwarded { latest } else { before }, reg)));
        }
        let mut outputs: Vec<(Reg, usize)> = Vec::new();
        for ((reg, write), (unit, _)) in machine.writes(original).zip(machine.writes(&renamed)) {
            if outputs.iter().any(|&(written, _)| written == unit) {
                continue;
            }
            if reg.index < write.port.member || reg == machine.abi.stack_pointer {
                return None;
            }
            // A converted load writes a temporary that matters only if the load runs.
            let is_converted_load =
                reg.virtual_number().is_some() && !machine.meaning(original).accesses.is_empty();
            if (write.guard.is_some() || self.is_skippable(self.operations.len())) && !is_converted_load {
                inputs.push((unit, source(latest, reg)));
            }
            outputs.push((unit, self.values.len()));
            latest.insert(reg, self.values.len());
            self.values.push(Value {
                operation: Some(self.operations.len()),
                home: reg,
                initial: Vec::new(),
            });
        }
        inputs.sort_by_key(|&(unit, _)| unit);
        inputs.dedup();
        // A unit that is read as it was before the bundle, yet merged with what the bundle wrote.
        if inputs.windows(2).any(|pair| pair[0].0 == pair[1].0) {
            return None;
        }
        let instruction = machine.with_forwarding(&renamed, |_| false)?;
        self.operations.push(Operation { turn, ..Operation::new(instruction, inputs, outputs) });
        Some(())
    }

    /// An invariant that shares a tuple with a changing value has to move with it, so it becomes a value.
    fn bind_invariant_members(&mut self) {
        let mut bound: BTreeMap<Reg, Source> = BTreeMap::new();
        for at in 0..self.operations.len() {
            let changing: Vec<_> =
                self.operations[at].bindings().filter_map(|(unit, ..)| operand_of(unit)).collect();
            for input in 0..self.operations[at].inputs.len() {
                if let (unit, Source::Invariant(reg)) = self.operations[at].inputs[input]
                    && operand_of(unit).is_some_and(|operand| changing.contains(&operand))
                {
                    let source = *bound.entry(reg).or_insert_with(|| self.add_constant(reg, reg.into()));
                    self.operations[at].inputs[input].1 = source;
                }
            }
        }
    }
}

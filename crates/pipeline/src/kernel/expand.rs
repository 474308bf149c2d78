//! Modulo variable expansion: each iteration in flight gets its own names for its values.
//!
//! Iteration `i` runs an operation at its date plus `i * ii`. Iterations are numbered as if the kernel
//! ran only once.

use std::collections::BTreeSet;
use std::ops::Range;

use fugato_machine::{Instruction, Operand, Reg};

use super::{Rows, Slot, Timetable};
use crate::body::{Place, Preload, Source, operand_of};
use crate::emit::Builder;
use crate::variant::Variant;
use crate::{Refusal, bundles, flow};

/// A timetable with names for a kernel of `unroll` iterations.
#[derive(Clone)]
pub(crate) struct Expansion<'a> {
    pub timetable: &'a Timetable<'a>,
    pub unroll: i64,
    /// The iterations that the prologue starts.
    pub in_flight: i64,
    /// For each web, the first unit of each of its names.
    names: Vec<Vec<Reg>>,
    pub cursors: Vec<Reg>,
}

/// A place at which the fast path hands over to the original loop, at the start of a turn.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Stop {
    /// The last cycle that has run.
    cycle: i64,
    pub iteration: i64,
    pub turn: u32,
}

/// Events of one cycle happen in this order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Event {
    Run {
        iteration: i64,
        at: usize,
    },
    /// A value from before the loop is put in place, when an earlier iteration would have computed it.
    Place {
        value: usize,
        age: u32,
    },
}

impl<'a> Expansion<'a> {
    pub fn new(timetable: &'a Timetable<'a>, unroll: i64, in_flight: i64, builder: &mut Builder) -> Self {
        let Variant { body, webs, .. } = timetable.variant;
        builder.reserve(body.preloads.len() as u32);
        let mut names = Vec::new();
        for web in &webs.all {
            let changes = web.slots.iter().flatten().any(|&value| body.definition(value).is_some());
            let count = if changes && !web.is_pinned { unroll } else { 1 };
            let name = |_| web.fixed.unwrap_or_else(|| builder.fresh_tuple(web.file, web.slots.len() as u32));
            names.push((0..count).map(name).collect());
        }
        let cursors = body.cursors.iter().map(|_| builder.fresh()).collect();
        Self { timetable, unroll, in_flight, names, cursors }
    }

    pub fn iterations(&self) -> i64 {
        self.in_flight + self.unroll
    }

    /// Where a body with exits stands when the kernel ends: at its last exit if that is what ends it,
    /// and otherwise before the exits that are next.
    pub fn last_stop(&self, ends_by_exit: bool) -> Option<Stop> {
        let iteration = self.iterations() - self.timetable.exit_stage()?;
        let (iteration, turn) = if ends_by_exit { (iteration - 1, self.turns() - 1) } else { (iteration, 0) };
        Some(Stop { cycle: self.iterations() * self.timetable.ii - 1, iteration, turn })
    }

    pub fn turns(&self) -> u32 {
        self.timetable.variant.body.turns
    }

    /// The iterations of the input that are finished at the stop.
    pub fn done_at(&self, stop: Stop) -> i64 {
        stop.iteration * i64::from(self.turns()) + i64::from(stop.turn)
    }

    /// Where iteration `iteration` finds the source.
    pub fn register(&self, source: Source, iteration: i64) -> Reg {
        let (value, distance) = match source {
            Source::Invariant(reg) => return reg,
            Source::Value { value, distance } => (value, i64::from(distance)),
        };
        let seat = self.timetable.variant.webs.seat(value);
        let names = &self.names[seat.web];
        let first = names[(iteration - distance + seat.shift).rem_euclid(names.len() as i64) as usize];
        Reg { index: first.index + seat.slot, ..first }
    }

    /// Computes what no iteration changes, and loads what the first ones need.
    pub fn set_up_constants(&self, builder: &mut Builder) -> Result<(), Refusal> {
        let Variant { body, webs, .. } = self.timetable.variant;
        for (number, Preload { instruction, data, address }) in (0..).zip(&body.preloads) {
            let mut load = instruction.clone();
            for operand in load.operands.iter_mut().filter(|operand| operand.reg() == Some(*data)) {
                *operand = Operand::Reg(Reg::new_virtual(data.file, number));
            }
            builder.access(&load, address)?;
        }
        for (web, names) in webs.all.iter().zip(&self.names) {
            for &value in web.slots.iter().flatten().filter(|&&value| body.values[value].operation.is_none())
            {
                for iteration in 0..names.len() as i64 {
                    builder.assign(
                        self.register(Source::Value { value, distance: 0 }, iteration),
                        &body.values[value].initial[0],
                    )?;
                }
            }
        }
        for (at, _) in
            body.operations.iter().enumerate().filter(|(_, operation)| operation.place == Place::Hoisted)
        {
            builder.push(self.instruction(at, 0));
        }
        Ok(())
    }

    pub fn prologue(&self, builder: &mut Builder) -> Result<Rows, Refusal> {
        self.rows(&self.events(i64::MIN..self.in_flight * self.timetable.ii), builder)
    }

    pub fn kernel(&self, builder: &mut Builder) -> Result<Rows, Refusal> {
        let ii = self.timetable.ii;
        self.rows(&self.events(self.in_flight * ii..self.iterations() * ii), builder)
    }

    /// Finishes all iterations that were started.
    pub fn epilogue(&self, builder: &mut Builder) -> Result<Rows, Refusal> {
        self.rows(&self.events(self.iterations() * self.timetable.ii..i64::MAX), builder)
    }

    /// Makes the stores of the iterations before the stop, and computes the results there.
    /// Where the kernel ends it also makes their loads, so that the proof sees them complete.
    pub fn epilogue_at(&self, stop: Stop, builder: &mut Builder) -> Result<Rows, Refusal> {
        let Variant { body, accesses, .. } = self.timetable.variant;
        let is_last = stop.cycle + 1 == self.iterations() * self.timetable.ii;
        let instances = |sources: &'a [(Reg, Source)], iteration: i64| {
            let values = sources.iter().filter_map(|(_, source)| source.value());
            values.map(move |(value, distance)| (value, iteration - i64::from(distance)))
        };
        let mut needed: BTreeSet<(usize, i64)> = instances(body.restart(stop.turn), stop.iteration).collect();
        let mut events = self.events(stop.cycle + 1..i64::MAX);
        // A value that is put in place in the cycle of an exit comes after it.
        let late = self.events(stop.cycle..stop.cycle + 1).into_iter();
        events.splice(..0, late.filter(|(_, event)| matches!(event, Event::Place { .. })));
        events.reverse();
        events.retain(|&(_, event)| match event {
            Event::Place { value, age } => needed.contains(&(value, -i64::from(age))),
            Event::Run { iteration, at } => {
                let operation = &body.operations[at];
                let meaning = body.machine.meaning(&operation.instruction);
                let is_access = meaning.stores() || (is_last && accesses.bytes(at) > 0);
                let is_due = is_access && (iteration, operation.turn) < (stop.iteration, stop.turn);
                let is_kept = is_due
                    || operation.outputs.iter().any(|&(_, value)| needed.contains(&(value, iteration)));
                let parts = &body.operations[at - usize::from(body.is_skippable(at))..=at];
                needed.extend(
                    parts.iter().filter(|_| is_kept).flat_map(|part| instances(&part.inputs, iteration)),
                );
                is_kept
            }
        });
        events.reverse();
        self.rows(&events, builder)
    }

    /// Each with its cycle, in order. A skip goes with the operation after it.
    fn events(&self, cycles: Range<i64>) -> Vec<(i64, Event)> {
        let Timetable { variant, ii, dates, exits, .. } = self.timetable;
        let body = &variant.body;
        let mut events = Vec::new();
        for (at, _) in body.in_loop().filter(|(_, operation)| !flow::is_skip(&operation.instruction)) {
            let date = self.timetable.date(at);
            events.extend(
                (0..self.iterations()).map(|iteration| (date + iteration * ii, Event::Run { iteration, at })),
            );
        }
        let restarts = body.results.iter().filter(|_| !exits.is_empty());
        let read = body.in_loop().flat_map(|(_, operation)| &operation.inputs).chain(restarts);
        for (value, distance) in read.filter_map(|(_, source)| source.value()) {
            let date = body.definition(value).and_then(|at| dates[at]);
            let timed = |age: u32| Some((date? - i64::from(age) * ii, Event::Place { value, age }));
            events.extend((1..=distance).filter_map(timed));
        }
        events.retain(|(cycle, _)| cycles.contains(cycle));
        events.sort_unstable();
        events.dedup();
        events
    }

    fn rows(&self, events: &[(i64, Event)], builder: &mut Builder) -> Result<Rows, Refusal> {
        let body = &self.timetable.variant.body;
        let mut rows = Rows::new();
        for cycle in events.chunk_by(|a, b| a.0 == b.0) {
            let mut members = Vec::new();
            for &(_, event) in cycle {
                match event {
                    Event::Run { iteration, at } => members.push(self.slot(at, iteration)),
                    Event::Place { value, age } => builder.assign(
                        self.register(Source::Value { value, distance: age }, 0),
                        &body.values[value].initial[age as usize - 1],
                    )?,
                }
            }
            // Without bundles an exit has been moved to the end of the cycle before, whose results it may read.
            let is_late = |slot: &mut Slot| slot.stop.is_some() && !bundles::has_bundles(body.machine);
            let exits = Vec::from_iter(members.extract_if(.., is_late));
            let arranged = bundles::arrange(body.machine, members, |slot: &Slot| &slot.instruction);
            rows.extend(arranged.ok_or_else(|| {
                Refusal::Unschedulable("two instructions overwrite each other's operands".into())
            })?);
            rows.extend(exits.into_iter().map(|exit| vec![exit]));
            rows.extend(
                builder.take().into_iter().map(|bundle| bundle.into_iter().map(Slot::from).collect()),
            );
        }
        Ok(rows)
    }

    fn slot(&self, at: usize, iteration: i64) -> Slot {
        let body = &self.timetable.variant.body;
        let operation = &body.operations[at];
        let cycle = self.timetable.date(at) + iteration * self.timetable.ii;
        Slot {
            access: operation
                .cursor
                .map(|(cursor, offset)| (cursor, offset + iteration * body.cursors[cursor].stride)),
            skip: body.is_skippable(at).then(|| self.instruction(at - 1, iteration)),
            stop: flow::is_exit(&operation.instruction).then_some(Stop {
                cycle,
                iteration,
                turn: operation.turn,
            }),
            operation: Some(at),
            ..self.instruction(at, iteration).into()
        }
    }

    fn instruction(&self, at: usize, iteration: i64) -> Instruction {
        let operation = &self.timetable.variant.body.operations[at];
        let outputs =
            operation.outputs.iter().map(|&(unit, value)| (unit, Source::Value { value, distance: 0 }));
        let bound: Vec<(Reg, Source)> = operation.inputs.iter().copied().chain(outputs).collect();
        let mut instruction = self.timetable.instructions[at].clone();
        for operand in &mut instruction.operands {
            let Operand::Reg(first) = *operand else { continue };
            *operand =
                Operand::Reg(match bound.iter().find(|&&(unit, _)| operand_of(unit) == operand_of(first)) {
                    Some(&(unit, source)) => {
                        let reg = self.register(source, iteration);
                        Reg { index: reg.index - (unit.index - first.index), ..reg }
                    }
                    None => {
                        self.cursors
                            [operation.cursor.expect("only a cursor's operand is bound to no value").0]
                    }
                });
        }
        instruction
    }
}

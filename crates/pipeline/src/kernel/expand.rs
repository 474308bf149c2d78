//! Modulo variable expansion: each iteration in flight gets its own names for its values.
//!
//! Iteration `i` runs an operation at its date plus `i * ii`. Iterations are numbered as if the kernel
//! ran only once.

use std::ops::Range;

use fugato_machine::{Instruction, Operand, Reg};
use fugato_sched::LoopSchedule;

use super::{Rows, Slot};
use crate::body::{Place, Source, operand_of};
use crate::emit::Builder;
use crate::memory::Dependence;
use crate::variant::Variant;
use crate::{Refusal, bundles};

/// A variant with its modulo schedule.
pub(crate) struct Timetable<'a> {
    pub variant: &'a Variant<'a>,
    pub ii: i64,
    pub stages: i64,
    /// By the body's operation.
    dates: Vec<Option<i64>>,
    /// By the body's operation, with operands forwarded as the dates demand.
    instructions: Vec<Instruction>,
}

impl<'a> Timetable<'a> {
    pub fn new(variant: &'a Variant<'a>, schedule: &LoopSchedule) -> Self {
        let body = &variant.body;
        let dates: Vec<Option<i64>> = variant
            .problem
            .numbers
            .iter()
            .map(|number| number.map(|number| schedule.dates[number]))
            .collect();
        let mut instructions: Vec<Instruction> =
            body.operations.iter().map(|operation| operation.instruction.clone()).collect();
        for &(at, operand, _) in
            variant.problem.forwardings.iter().filter(|&&(at, _, producer)| dates[at] == dates[producer])
        {
            let twin = body.machine.with_forwarding(&instructions[at], |own| own == operand);
            instructions[at] = twin.expect("only what has a forwarding form may meet its producer");
        }
        Self { variant, ii: schedule.ii.into(), stages: schedule.stages.into(), dates, instructions }
    }

    /// The fewest iterations in a pass of the kernel that let no value overwrite one that is still needed.
    pub fn least_unroll(&self) -> i64 {
        let Variant { body, webs, .. } = self.variant;
        let born =
            |value: usize| Some(self.dates[body.definition(value)?]? - webs.seat(value).shift * self.ii);
        let slot_of = |value: usize| {
            Some(webs.of(value))
                .filter(|web| !web.is_pinned)
                .map(|web| &web.slots[webs.seat(value).slot as usize])
        };
        let names_until = |value: usize, end: i64| {
            Some((end - born(slot_of(value)?[0])? + self.ii - 1).div_euclid(self.ii))
        };
        let in_loop = body.in_loop().flat_map(|(at, operation)| {
            let date = self.dates[at].unwrap_or(0);
            let reads = operation.inputs.iter().filter_map(|(_, source)| source.value());
            let reads = reads.map(move |(value, distance)| (value, date + i64::from(distance) * self.ii));
            reads.chain(operation.outputs.iter().map(move |&(_, value)| (value, date + 1)))
        });
        let for_lifetimes =
            in_loop.filter_map(|(value, end)| names_until(value, end - webs.seat(value).shift * self.ii));
        let for_results =
            body.results.iter().filter_map(|(_, source)| source.value()).filter_map(|(value, distance)| {
                Some(webs.seat(slot_of(value)?[0]).shift - webs.seat(value).shift + i64::from(distance) + 1)
            });
        for_lifetimes.chain(for_results).fold(1, i64::max)
    }

    /// The dependences that the schedule breaks, each with the greatest distance at which it does.
    pub fn broken_dependences(&self) -> Vec<(Dependence, i64)> {
        let farthest = |dependence: &Dependence| {
            let Dependence { from, to, distance, latency, .. } = *dependence;
            let farthest = (self.dates[from]? + latency - 1 - self.dates[to]?).div_euclid(self.ii);
            (farthest >= distance.into()).then_some((*dependence, farthest))
        };
        self.variant.problem.guarded.iter().filter_map(farthest).collect()
    }
}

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

impl<'a> Expansion<'a> {
    pub fn new(timetable: &'a Timetable<'a>, unroll: i64, in_flight: i64, builder: &mut Builder) -> Self {
        let Variant { body, webs, .. } = timetable.variant;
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

    /// Computes what no iteration changes.
    pub fn set_up_constants(&self, builder: &mut Builder) -> Result<(), Refusal> {
        let Variant { body, webs, .. } = self.timetable.variant;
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
            builder.push(self.slot(at, 0).instruction);
        }
        Ok(())
    }

    /// A value from before the loop is put in place when an earlier iteration would have computed it.
    pub fn prologue(&self, builder: &mut Builder) -> Result<Rows, Refusal> {
        let Timetable { variant, ii, dates, .. } = self.timetable;
        let body = &variant.body;
        let read = body
            .in_loop()
            .flat_map(|(_, operation)| &operation.inputs)
            .filter_map(|(_, source)| source.value());
        let ages = read.flat_map(|(value, distance)| (1..=distance).map(move |age| (value, age)));
        let timed = |(value, age): (usize, u32)| {
            Some((dates[body.definition(value)?]? - i64::from(age) * ii, value, age))
        };
        let mut initials: Vec<(i64, usize, u32)> = ages.filter_map(timed).collect();
        initials.sort_unstable();
        initials.dedup();

        let (mut rows, mut done) = (Rows::new(), 0);
        for (cycle, value, age) in initials {
            rows.extend(self.rows(done..cycle + 1)?);
            done = done.max(cycle + 1);
            builder.assign(
                self.register(Source::Value { value, distance: age }, 0),
                &body.values[value].initial[age as usize - 1],
            )?;
            rows.extend(
                builder.take().into_iter().map(|bundle| bundle.into_iter().map(Slot::from).collect()),
            );
        }
        rows.extend(self.rows(done..self.in_flight * ii)?);
        Ok(rows)
    }

    pub fn kernel(&self) -> Result<Rows, Refusal> {
        self.rows(self.in_flight * self.timetable.ii..self.iterations() * self.timetable.ii)
    }

    pub fn epilogue(&self) -> Result<Rows, Refusal> {
        let Timetable { ii, stages, .. } = self.timetable;
        self.rows(self.iterations() * ii..(self.iterations() + stages - 1) * ii)
    }

    fn rows(&self, cycles: Range<i64>) -> Result<Rows, Refusal> {
        let Timetable { variant, ii, dates, .. } = self.timetable;
        let machine = variant.body.machine;
        let mut instances: Vec<(i64, i64, usize)> = Vec::new();
        for (at, date) in dates.iter().enumerate().filter_map(|(at, date)| Some((at, (*date)?))) {
            let timed = (0..self.iterations()).map(|iteration| (date + iteration * ii, iteration, at));
            instances.extend(timed.filter(|(cycle, ..)| cycles.contains(cycle)));
        }
        instances.sort_unstable();
        let mut rows = Rows::new();
        for cycle in instances.chunk_by(|a, b| a.0 == b.0) {
            let members = cycle.iter().map(|&(_, iteration, at)| self.slot(at, iteration)).collect();
            let arranged = bundles::arrange(machine, members, |slot: &Slot| &slot.instruction);
            rows.extend(arranged.ok_or_else(|| {
                Refusal::Unschedulable("two instructions overwrite each other's operands".into())
            })?);
        }
        Ok(rows)
    }

    fn slot(&self, at: usize, iteration: i64) -> Slot {
        let body = &self.timetable.variant.body;
        let operation = &body.operations[at];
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
        let access = operation
            .cursor
            .map(|(cursor, offset)| (cursor, offset + iteration * body.cursors[cursor].stride));
        Slot { instruction, access, steps: None }
    }
}

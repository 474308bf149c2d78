//! A variant with its modulo schedule.
//!
//! Invariant: an exit is the last thing in its cycle, and the body's last exit is in the last cycle of a stage.

use fugato_machine::Instruction;
use fugato_sched::LoopSchedule;

use crate::memory::Dependence;
use crate::variant::Variant;
use crate::{bundles, flow};

pub(crate) struct Timetable<'a> {
    pub variant: &'a Variant<'a>,
    pub ii: i64,
    pub stages: i64,
    /// By the body's operation.
    pub(super) dates: Vec<Option<i64>>,
    /// By the body's operation, with operands forwarded as the dates demand.
    pub(super) instructions: Vec<Instruction>,
    pub(super) exits: Vec<usize>,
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
        let met = Vec::from_iter(
            variant.problem.forwardings.iter().filter(|&&(at, _, producer)| dates[at] == dates[producer]),
        );
        for own in met.chunk_by(|a, b| a.0 == b.0) {
            let at = own[0].0;
            let twin = body
                .machine
                .with_forwarding(&instructions[at], |operand| own.iter().any(|met| met.1 == operand));
            instructions[at] = twin.expect("only what has a forwarding form may meet its producer");
        }
        let (ii, stages) = (schedule.ii.into(), schedule.stages.into());
        let mut timetable = Self { variant, ii, stages, dates, instructions, exits: body.exits() };
        timetable.align_exits();
        timetable.align_lent_register();
        timetable
    }

    fn align_exits(&mut self) {
        let Some(&last) = self.exits.last() else { return };
        // To be first in a cycle, as the schedule has it, is to be last in the one before.
        for &exit in self.exits.iter().filter(|_| !bundles::has_bundles(self.variant.body.machine)) {
            self.dates[exit] = self.dates[exit].map(|date| date - 1);
        }
        self.start_stage_at(self.date(last) + 1);
    }

    /// A register that the kernel's control borrows must be dead when a pass ends, so its first value opens a stage.
    fn align_lent_register(&mut self) {
        let Variant { body, webs, problem, .. } = self.variant;
        let lent = webs.all.iter().find(|web| web.fixed.is_some_and(|reg| problem.lent.contains(&reg)));
        let first = lent.and_then(|web| body.definition(*web.slots.first()?.first()?));
        if let Some(first) = first.filter(|_| self.exits.is_empty()) {
            self.start_stage_at(self.date(first));
        }
    }

    /// Delays all operations until that date is the first of a stage.
    fn start_stage_at(&mut self, date: i64) {
        let earliest = self.dates.iter().flatten().copied().min().unwrap_or(0);
        let shift = (earliest - date).rem_euclid(self.ii) - earliest;
        self.dates.iter_mut().flatten().for_each(|date| *date += shift);
        self.stages = self.dates.iter().flatten().max().map_or(1, |latest| latest / self.ii + 1);
    }

    pub(super) fn date(&self, at: usize) -> i64 {
        self.dates[at].expect("an operation in the loop has a date")
    }

    /// The stage in which the exits of an iteration are tested.
    pub fn exit_stage(&self) -> Option<i64> {
        self.exits.last().map(|&exit| self.date(exit) / self.ii)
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
        let mut ends: Vec<(usize, i64)> = Vec::new();
        for (at, operation) in body.in_loop() {
            let is_branch = flow::is_exit(&operation.instruction) || flow::is_skip(&operation.instruction);
            let read = self.date(at) + i64::from(is_branch && !bundles::has_bundles(body.machine));
            let restart = if self.exits.contains(&at) { body.restart(operation.turn) } else { &[] };
            for (sources, end) in [(&operation.inputs[..], read), (restart, self.date(at) + 1)] {
                let values = sources.iter().filter_map(|(_, source)| source.value());
                ends.extend(values.map(|(value, distance)| (value, end + i64::from(distance) * self.ii)));
            }
            ends.extend(operation.outputs.iter().map(|&(_, value)| (value, self.date(at) + 1)));
        }
        let for_lifetimes = ends
            .into_iter()
            .filter_map(|(value, end)| names_until(value, end - webs.seat(value).shift * self.ii));
        // At an exit of the first turn, nothing of the body's iteration is finished.
        let unfinished = if self.exits.is_empty() { 0 } else { body.restart(0).len() };
        let for_results = body.results.iter().enumerate().filter_map(|(at, (_, source))| {
            let (value, distance) = source.value()?;
            let lead = webs.seat(slot_of(value)?[0]).shift - webs.seat(value).shift;
            Some(lead + i64::from(distance) + i64::from(at >= unfinished))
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
        let by_schedule = self.variant.problem.guarded.iter().filter_map(farthest);
        by_schedule.chain(self.variant.accesses.passed_by_removed.iter().copied()).collect()
    }

    /// How many of the body's loads run ahead of an exit that precedes them in the input.
    pub fn speculated_loads(&self) -> usize {
        let Variant { body, waits, .. } = self.variant;
        let faultless =
            body.in_loop().filter(|(_, own)| body.machine.meaning(&own.instruction).is_speculative());
        let faultless = faultless.filter(|&(at, _)| {
            let before = self.exits.iter().rfind(|&&exit| exit < at).map(|&exit| self.date(exit));
            let of_last_iteration = self.exits.last().map(|&exit| self.date(exit) - self.ii);
            before.or(of_last_iteration).is_some_and(|exit| self.date(at) <= exit)
        });
        faultless.count()
            + waits
                .iter()
                .filter(|wait| wait.passes.is_some_and(|exit| self.date(wait.access) <= self.date(exit)))
                .count()
    }
}

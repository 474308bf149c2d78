//! What a whole run of a loop costs, when its trip count can only be guessed.

use fugato_base::explanation::CycleFormula;

use crate::emit::{Draft, FastPath};
use crate::kernel::Timetable;
use crate::site::Site;
use crate::timer::Timer;
use crate::variant::Variant;
use crate::{Code, Refusal, bundles};

/// A typical run is taken to last about this many cycles, so small bodies are expected to run more often.
const TYPICAL_CYCLES: f64 = 4096.0;
/// A loop that is inside another is expected to be this many times shorter.
const NESTING_FACTOR: i64 = 4;
/// A loop on registers of this many bits does so much in an iteration that it is expected to be this many times shorter.
const LONG_BITS: u32 = 512;
const LONG_FACTOR: i64 = 8;
/// What each emitted instruction is charged, in cycles a run, for the cache that it takes.
const SIZE_CHARGE: f64 = 0.1;
/// About what the jumps into and out of the fast path take.
const JUMP_CYCLES: f64 = 3.0;
/// How far a loop that may end at any time is expected to get.
const TRIPS_TO_EXIT: [i64; 2] = [12, 128];
/// About what a departure holds, and what a test for alignment takes.
const DEPARTURE_INSTRUCTIONS: i64 = 4;
const ALIGNMENT_CYCLES: f64 = 4.0;

/// How fast a fast path is. Iterations are those of the input loop.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Pace {
    pub cycles_per_iteration: f64,
    /// What a run takes beyond that.
    overhead: f64,
    pub in_flight: i64,
    pub unroll: i64,
    /// Iterations that the original loop always gets.
    reserved: i64,
    /// Iterations that a lead-in runs, on average.
    lead_in: Option<f64>,
    instructions: f64,
}

impl Pace {
    /// No pipeline of the variant at that II is faster or smaller.
    pub fn ideal(variant: &Variant, ii: u32) -> Self {
        Self {
            cycles_per_iteration: f64::from(ii) / f64::from(variant.shape.copies),
            overhead: JUMP_CYCLES,
            in_flight: 0,
            unroll: 1,
            reserved: 0,
            lead_in: None,
            instructions: variant.problem.problem.operations.len() as f64,
        }
    }

    /// From the kernel alone, which takes `period` cycles a pass.
    pub fn estimated(
        site: &Site,
        timetable: &Timetable,
        (unroll, in_flight): (i64, i64),
        period: f64,
    ) -> Self {
        let copies = i64::from(timetable.variant.shape.copies);
        let size = timetable.variant.problem.problem.operations.len() as i64
            + DEPARTURE_INSTRUCTIONS * copies * site.exits as i64;
        Self {
            cycles_per_iteration: period / (unroll * copies) as f64,
            overhead: JUMP_CYCLES + ((timetable.stages - 1) * timetable.ii) as f64 / 2.0,
            in_flight: in_flight * copies,
            unroll: unroll * copies,
            reserved: site.leaves_last_iteration.into(),
            lead_in: timetable.variant.alignment.as_ref().map(|_| (copies - 1) as f64 / 2.0),
            instructions: (size * (unroll + in_flight)) as f64,
        }
    }

    pub fn measured(site: &Site, timer: &Timer, draft: &Draft, path: &FastPath) -> Result<Self, Refusal> {
        let (machine, expansion) = (site.machine, &draft.expansion);
        let period = timer.period(&timer.prepare(&path.kernel));
        let pace =
            Self::estimated(site, expansion.timetable, (expansion.unroll, expansion.in_flight), period);
        let (saves, restores) = (path.frame.saves(machine)?, path.frame.restores(machine)?);
        let time = |parts: &[&Code]| timer.run(&timer.prepare(parts.iter().copied().flatten())).now() as f64;
        let whole = time(&[
            &path.guards,
            &saves,
            &path.prologue,
            &path.kernel,
            &path.epilogue,
            &path.results,
            &restores,
        ]);
        // The block scheduler will still overlap and bundle what is around the kernel.
        let overlap = if bundles::has_bundles(machine) { 0.6 } else { 0.85 };
        let done = draft.done_after_one_pass();
        let excess = whole - pace.cycles_per_iteration * (done + i64::from(site.count.is_none())) as f64;
        Ok(Self { overhead: JUMP_CYCLES + overlap * excess.max(0.0), in_flight: done - pace.unroll, ..pace })
    }

    fn least_trip_count(&self) -> i64 {
        self.in_flight + self.unroll + self.reserved
    }
}

pub(crate) struct Costs {
    /// Cycles for an iteration of the original loop.
    pub fallback: f64,
    /// Cycles for the trip-count test, which every run pays.
    test: f64,
    /// The trip counts to be fast for.
    expected: Vec<i64>,
    /// The trip count is a multiple of this, and is the expected one if that is 0.
    multiple: i64,
    has_exits: bool,
}

impl Costs {
    pub fn new(site: &Site, fallback: f64, test: f64) -> Self {
        let long = ((TYPICAL_CYCLES / fallback) as u64).clamp(32, 512).next_power_of_two() as i64;
        let guesses = if site.exits > 0 { TRIPS_TO_EXIT } else { [long / 4, long] };
        let (fewest, multiple) = (site.facts.fewest_trips(), site.facts.multiple.unwrap_or(1));
        let machine = site.machine;
        let mut written = site.steps.iter().flat_map(|step| machine.writes(&step.instruction));
        let is_long = written.any(|(reg, _)| machine.registers.file(reg.file).bits >= LONG_BITS);
        let shortening = match (is_long, site.is_nested) {
            (true, _) => LONG_FACTOR,
            (false, true) => NESTING_FACTOR,
            (false, false) => 1,
        };
        let allowed = |guess: i64| {
            let guess = (guess / shortening).max(1);
            (guess as u64).max(fewest).next_multiple_of(multiple) as i64
        };
        let (mut expected, multiple) = match site.trip_count.map(|count| count.min(1 << 32) as i64) {
            Some(count) if site.exits == 0 => (vec![count], 0),
            most => {
                (guesses.map(|guess| allowed(guess).min(most.unwrap_or(i64::MAX))).to_vec(), multiple as i64)
            }
        };
        expected.splice(..0, (fewest > 1 && site.trip_count.is_none()).then_some(fewest as i64));
        Self { fallback, test, expected, multiple, has_exits: site.exits > 0 }
    }

    /// Whether filling a pipeline with that many iterations is a large part of some expected run.
    pub fn is_short(&self, depth: i64) -> bool {
        !self.has_exits && self.expected[0] < 2 * depth
    }

    /// The score of leaving the loop alone.
    pub fn unchanged(&self) -> f64 {
        self.fallback
    }

    /// The expected cycles an iteration, all overheads counted. Half of all runs are taken to have a round count.
    pub fn score(&self, pace: &Pace) -> f64 {
        let per_iteration = |trips: i64| {
            let cycles = match self.has_exits {
                true => self.run_to_exit(pace, trips),
                false => self.run(pace, trips).unwrap_or(f64::MAX).min(self.fallback * trips as f64),
            };
            (self.test + cycles + SIZE_CHARGE * pace.instructions) / trips as f64
        };
        let near = |trips: i64| {
            let others = (0..pace.unroll).map(|more| per_iteration(trips + more * self.multiple));
            (per_iteration(trips) + others.sum::<f64>() / pace.unroll as f64) / 2.0
        };
        self.expected.iter().map(|&trips| near(trips)).sum::<f64>() / self.expected.len() as f64
    }

    /// The trip count, no less than `least`, from which the fast path is never the slower one.
    pub fn break_even(&self, pace: &Pace, least: i64) -> i64 {
        let gains =
            |trips: i64| self.run(pace, trips).is_some_and(|cycles| cycles <= self.fallback * trips as f64);
        (least..least + 1024).find(|&trips| gains(trips)).unwrap_or(least + 1024)
    }

    pub fn formula(&self, pace: &Pace, least_trip_count: i64) -> CycleFormula {
        let fast = pace.cycles_per_iteration;
        let (fixed, period) = match self.has_exits {
            true => (self.run_to_exit(pace, 0), 1),
            false => (pace.overhead + pace.reserved as f64 * (self.fallback - fast), pace.unroll),
        };
        CycleFormula {
            overhead: self.test + fixed,
            pace: fast,
            slow_pace: self.fallback,
            phase: pace.least_trip_count().rem_euclid(period) as u64,
            period: period as u64,
            least: least_trip_count as u64,
        }
    }

    /// The iteration that leaves is run again by the original loop.
    fn run_to_exit(&self, pace: &Pace, trips: i64) -> f64 {
        let slower = self.fallback + ALIGNMENT_CYCLES - pace.cycles_per_iteration;
        let lead_in = pace.lead_in.map_or(0.0, |iterations| ALIGNMENT_CYCLES + iterations * slower);
        lead_in + pace.overhead + trips as f64 * pace.cycles_per_iteration + self.fallback
    }

    fn run(&self, pace: &Pace, trips: i64) -> Option<f64> {
        let spare = Some(trips - pace.least_trip_count()).filter(|&spare| spare >= 0)?;
        let slow = spare % pace.unroll + pace.reserved;
        Some(pace.overhead + (trips - slow) as f64 * pace.cycles_per_iteration + slow as f64 * self.fallback)
    }
}

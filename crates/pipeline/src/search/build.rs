//! Schedules one variant, and turns the schedule into a fast path that has registers.

use fugato_sched::{Effort, Error, LoopSchedule, Options, Problem, RegisterClass, schedule_loop};

use super::cost::Pace;
use super::{Pipeline, Search};
use crate::Refusal;
use crate::emit::{self, Draft, FastPath};
use crate::explain::{Outline, Trial};
use crate::kernel::Timetable;
use crate::variant::Variant;

const MOST_EXITS: usize = 8;
const GREATEST_UNROLL: i64 = 16;
/// Above this, a branch a pass costs less than the registers for the next power of two, which a hardware loop needs.
const GREATEST_ROUNDED_UNROLL: i64 = 8;
/// How often a schedule that does not colour is redone with fewer registers.
const PRESSURE_ROUNDS: usize = 3;
/// The conflicts that the exact engine gets at normal effort, for a body that is not large.
const NORMAL_CONFLICTS: u64 = 1200;

impl<'a> Search<'a> {
    pub(super) fn score_to_beat(&self) -> f64 {
        let enough = self.costs.unchanged() * (1.0 - self.limits.least_gain);
        self.best.as_ref().map_or(enough, |best| best.score.min(enough))
    }

    /// The greatest II at which the variant could win, if all else went well.
    pub(super) fn greatest_useful_ii(&self, variant: &Variant) -> Option<u32> {
        let to_beat = self.score_to_beat();
        let mut intervals = variant.bounds.min_ii()..=(to_beat * f64::from(variant.shape.copies)) as u32;
        let could_win = |&ii: &u32| self.costs.score(&Pace::ideal(variant, ii)) < to_beat;
        intervals.rfind(could_win).filter(|_| !variant.problem.problem.operations.is_empty())
    }

    /// Tells whether there was any budget left. There is more while nothing has been found.
    fn spend(&mut self, work: usize) -> bool {
        let budget = if self.best.is_some() { self.limits.work } else { 2 * self.limits.work };
        let is_first = self.work == 0;
        self.work += work;
        is_first || self.work <= budget || self.settings.effort == Effort::Max
    }

    /// Tells whether a shortage of registers kept the variant from its bound.
    pub(super) fn build(&mut self, variant: &Variant<'a>) -> bool {
        let Some(useful) = self.greatest_useful_ii(variant) else { return false };
        if variant.shape.relays.is_none() && !self.site.expands(self.settings) {
            return self
                .relayed(variant)
                .iter()
                .fold(false, |is_cramped, other| self.build(other) | is_cramped);
        }
        let mut problem = variant.problem.problem.clone();
        let mut options = self.options(variant);
        // A slower schedule may still lead to a better one, through the search for fewer registers.
        if self.settings.frugal {
            options.max_ii = Some(useful);
        }
        for round in 0..=PRESSURE_ROUNDS {
            if !self.spend(problem.operations.len().pow(2)) {
                return false;
            }
            let schedule = match schedule_loop(&problem, &options) {
                Ok(schedule) => schedule,
                Err(Error::TooManyRegisters { class, .. }) => {
                    self.fail(variant, None, Refusal::Registers(class));
                    return true;
                }
                Err(_) => {
                    let failure = Some("no schedule was found that beats the original loop".to_owned());
                    self.trials.push(Trial { shape: variant.shape.clone(), ii: None, failure });
                    return false;
                }
            };
            let is_full = |(class, &held): (&RegisterClass, &u32)| {
                class.limit.is_some_and(|limit| held > 0 && held + 1 >= limit)
            };
            let was_full = problem.register_classes.iter().zip(&schedule.registers).any(is_full);
            let is_above_bound = schedule.ii > variant.bounds.min_ii();
            match self.realize(variant, &problem, &schedule) {
                Ok(()) => {
                    self.shorten(variant, &problem, &schedule);
                    return is_above_bound && (was_full || round > 0);
                }
                Err(Refusal::Registers(file)) => {
                    let classes = problem.register_classes.iter_mut().zip(&schedule.registers);
                    for (class, &held) in classes.filter(|(class, _)| class.name == file) {
                        class.limit = Some(held.saturating_sub(1 + round as u32));
                    }
                    self.fail(variant, Some(schedule.ii), Refusal::Registers(file));
                }
                Err(refusal) => {
                    self.fail(variant, Some(schedule.ii), refusal);
                    return false;
                }
            }
        }
        true
    }

    fn fail(&mut self, variant: &Variant, ii: Option<u32>, refusal: Refusal) {
        self.trials.push(Trial { shape: variant.shape.clone(), ii, failure: Some(refusal.to_string()) });
        self.failure = Some(refusal);
    }

    /// Fewer stages make less code, so this raises the II until a pipeline fits its room.
    pub(super) fn build_shallow(&mut self, variant: &Variant<'a>) {
        let (problem, mut ii) = (&variant.problem.problem, variant.bounds.min_ii());
        let Some(useful) = self.greatest_useful_ii(variant) else { return };
        while self.best.is_none() && ii < useful {
            ii = (ii + ii.div_ceil(3)).min(useful);
            let options = Options { min_ii: Some(ii), ..self.options(variant) };
            let Ok(schedule) = schedule_loop(problem, &options) else { return };
            if let Err(refusal) = self.realize(variant, problem, &LoopSchedule { optimal: false, ..schedule })
            {
                self.fail(variant, Some(ii), refusal);
            }
        }
    }

    /// A short loop spends much of its time filling and draining, so a slower kernel with fewer stages may win.
    fn shorten(&mut self, variant: &Variant<'a>, problem: &Problem, deepest: &LoopSchedule) {
        let copies = variant.shape.copies;
        let mut stages = deepest.stages;
        for fewer in [deepest.stages / 2, 2] {
            let is_short = self.costs.is_short(i64::from(stages * copies));
            let ii = (deepest.ii * (deepest.stages - 1)).div_ceil(fewer.max(1)).max(deepest.ii + 1);
            let to_beat = self.best.as_ref().map_or(self.costs.unchanged(), |best| best.score);
            let is_promising =
                is_short && (2..stages).contains(&fewer) && f64::from(ii) < to_beat * f64::from(copies);
            if is_promising && self.spend(problem.operations.len().pow(2)) {
                let options = Options { min_ii: Some(ii), effort: Effort::Quick, ..self.options(variant) };
                let Ok(schedule) = schedule_loop(problem, &options) else { return };
                stages = schedule.stages;
                // A failure here says nothing new: the deeper schedule has been built.
                let _ = self.realize(variant, problem, &LoopSchedule { optimal: false, ..schedule });
            }
        }
    }

    pub(super) fn options(&self, variant: &Variant) -> Options {
        let max_ii = Some((self.costs.fallback * f64::from(variant.shape.copies)) as u32);
        let is_small = variant.problem.problem.operations.len() <= self.limits.largest_body;
        let max_conflicts = (self.effort == Effort::Normal && is_small).then_some(NORMAL_CONFLICTS);
        Options {
            engine: self.settings.engine,
            effort: self.effort,
            max_ii,
            max_conflicts,
            ..Options::default()
        }
    }

    /// Drafts a kernel for each unrolling, and completes the best that can be.
    fn realize(
        &mut self,
        variant: &Variant<'a>,
        problem: &Problem,
        schedule: &LoopSchedule,
    ) -> Result<(), Refusal> {
        let timetable = Timetable::new(variant, schedule);
        let first_apart = timetable.exit_stage().filter(|_| variant.needs_first_iteration_apart(self.site));
        let least_depth = first_apart.map_or(0, |stage| stage + 1).max(timetable.stages - 1);
        let mut failure = Refusal::Offsets;
        let mut drafts: Vec<(f64, Draft)> = Vec::new();
        for unroll in self.unrollings(&timetable) {
            let estimate = |in_flight: i64, period: f64| {
                self.costs.score(&Pace::estimated(self.site, &timetable, (unroll, in_flight), period))
            };
            let at_best = |&in_flight: &i64| estimate(in_flight, (unroll * timetable.ii) as f64);
            // A longer prologue can leave no remainder when the trip count is round.
            let depths = least_depth..least_depth + if self.site.exits == 0 { unroll } else { 1 };
            let in_flight = depths.min_by(|a, b| at_best(a).total_cmp(&at_best(b))).unwrap_or(least_depth);
            let in_flight = if self.room == usize::MAX { in_flight } else { least_depth };
            if drafts.len() >= 2 && drafts.iter().any(|(score, _)| *score <= at_best(&in_flight)) {
                continue;
            }
            match Draft::new((self.site, self.labels), self.timer, &timetable, (unroll, in_flight)) {
                Ok(draft) => drafts.push((estimate(in_flight, draft.period), draft)),
                Err(refusal) => failure = refusal,
            }
        }
        drafts.sort_by(|a, b| a.0.total_cmp(&b.0));
        for (_, draft) in drafts.iter().take(3) {
            match draft.complete(&self.borrowable) {
                Ok(path) if path.instruction_count() > self.room => failure = Refusal::Growth,
                Ok(path) => return self.offer(draft, path, problem, schedule),
                Err(refusal) => failure = refusal,
            }
        }
        Err(failure)
    }

    fn unrollings(&self, timetable: &Timetable) -> Vec<i64> {
        let (least, size) = (timetable.least_unroll(), timetable.variant.problem.problem.operations.len());
        if timetable.variant.shape.relays.is_some() {
            return Vec::from_iter((least == 1).then_some(1));
        }
        let is_round = |unroll: i64| unroll.count_ones() == 1;
        let must_be_round = self.site.needs_round_unroll() && least <= GREATEST_ROUNDED_UNROLL;
        let possible = (least..=GREATEST_UNROLL.max(2 * least - 1))
            .filter(|&unroll| is_round(unroll) || (unroll <= least + 1 && !must_be_round));
        let is_affordable = |&(rank, unroll): &(usize, i64)| {
            let exits = self.site.exits * timetable.variant.shape.copies as usize;
            rank == 0
                || (unroll as usize * size <= self.limits.largest_kernel.min(self.room / 2)
                    && unroll as usize * exits <= MOST_EXITS)
        };
        possible.enumerate().take_while(is_affordable).map(|(_, unroll)| unroll).collect()
    }

    fn offer(
        &mut self,
        draft: &Draft,
        path: FastPath,
        problem: &Problem,
        schedule: &LoopSchedule,
    ) -> Result<(), Refusal> {
        // A count that is known is not tested at run time.
        if self.site.trip_count.is_some_and(|trips| trips < draft.least_trip_count() as u64) {
            return Ok(());
        }
        let timetable = draft.expansion.timetable;
        let variant = timetable.variant;
        let pace = Pace::measured(self.site, self.timer, draft, &path)?;
        let score = self.costs.score(&pace);
        let is_proof_of =
            |best: &Pipeline| best.problem == *problem && best.schedule.ii == schedule.ii && schedule.optimal;
        if let Some(best) = self.best.as_mut().filter(|best| is_proof_of(best)) {
            best.schedule.optimal = true;
        }
        self.trials.push(Trial { shape: variant.shape.clone(), ii: Some(schedule.ii), failure: None });
        if self.best.as_ref().is_none_or(|best| score < best.score) {
            let least_trip_count = self.costs.break_even(&pace, draft.least_trip_count());
            self.best = Some(Pipeline {
                outline: Outline::new(variant, &draft.rows),
                formula: self.costs.formula(&pace, least_trip_count),
                path,
                schedule: schedule.clone(),
                problem: problem.clone(),
                bounds: variant.bounds.clone(),
                shape: variant.shape.clone(),
                least_trip_count,
                pace,
                alignment: variant.alignment.clone(),
                speculated_loads: timetable.speculated_loads(),
                removed_loads: variant.body.replaced_loads.len(),
                overlap_guards: emit::overlap_guards(self.site, timetable).len(),
                limit: variant.limit(),
                dumps: variant.dumps.clone(),
                score,
            });
        }
        Ok(())
    }
}

//! Chooses a loop's pipeline: variants are ranked by their bounds, and the promising ones built and timed.

use fugato_machine::Reg;
use fugato_sched::{Bounds, Effort, Error, LoopSchedule, Options, Problem, schedule_loop};

use crate::body::{Place, Stepping};
use crate::emit::{self, Draft, FastPath, Frame, Labels};
use crate::kernel::Timetable;
use crate::site::Site;
use crate::timer::Timer;
use crate::variant::{Shape, Variant};
use crate::{Dump, Pass, Refusal, Settings, sequence};

mod cost;

use cost::{Costs, Pace};

/// A gain below this share is not worth a second copy of the loop, or a larger body.
const LEAST_GAIN: f64 = 0.025;
/// Unrolling by choice stops at this many instructions, in the body and in the kernel.
const LARGEST_BODY: usize = 100;
const LARGEST_KERNEL: usize = 200;
const GREATEST_UNROLL: i64 = 16;
/// How often a schedule that does not colour is redone with fewer registers.
const PRESSURE_ROUNDS: usize = 3;
/// What the scheduler may be asked for one loop, counted in squares of the number of operations.
const WORK_BUDGET: usize = 150_000;
/// The conflicts that the exact engine gets at normal effort, for a body that is not large.
const NORMAL_CONFLICTS: u64 = 1200;

/// The chosen pipeline, with its figures in cycles and iterations of the input loop.
pub(crate) struct Pipeline {
    pub path: FastPath,
    pub schedule: LoopSchedule,
    pub problem: Problem,
    pub bounds: Bounds,
    pub shape: Shape,
    pub pace: Pace,
    pub least_trip_count: i64,
    pub overlap_guards: usize,
    pub limit: String,
    pub dumps: Vec<Dump>,
    score: f64,
}

pub(crate) struct Search<'a> {
    site: &'a Site<'a>,
    labels: &'a Labels,
    settings: &'a Settings,
    timer: &'a Timer<'a>,
    costs: Costs,
    /// Variants are compared with little effort, and only the winner gets all that the settings allow.
    effort: Effort,
    work: usize,
    borrowable: Vec<Reg>,
    best: Option<Pipeline>,
    failure: Option<Refusal>,
    /// The bounds of the best variant that is not unrolled.
    pub bounds: Option<Bounds>,
}

impl<'a> Search<'a> {
    /// `fallback` is what an iteration of the original loop takes, once that is list-scheduled.
    pub fn new(
        (site, labels): (&'a Site<'a>, &'a Labels),
        settings: &'a Settings,
        timer: &'a Timer<'a>,
        fallback: f64,
    ) -> Self {
        let may_borrow = |&reg: &Reg| settings.allows(Pass::Borrow) && Frame::can_save(site.machine, reg);
        let borrowable = site.borrowable.iter().copied().filter(may_borrow).collect();
        let test = emit::count_test(site, labels, GREATEST_UNROLL).unwrap_or_default();
        let test_cycles = timer.run(&timer.prepare(&test)).now() as f64;
        Self {
            site,
            labels,
            settings,
            timer,
            costs: Costs::new(site, fallback, test_cycles),
            effort: Effort::Quick,
            work: 0,
            borrowable,
            best: None,
            failure: None,
            bounds: None,
        }
    }

    pub fn run(&mut self) -> Result<Pipeline, Refusal> {
        let base = self.best_split()?;
        self.bounds = Some(base.bounds.clone());
        let no_gain = Refusal::NoGain { limit: base.limit(), cycles: self.costs.fallback };
        let shape = base.shape.clone();
        if 2 * base.problem.problem.operations.len().pow(2) > WORK_BUDGET {
            // The budget allows one try, so that had better be a good one.
            self.effort = self.settings.effort;
        }
        let unrolled =
            self.best_copies(&base).and_then(|copies| self.variant(Shape { copies, ..shape.clone() }).ok());
        let stepping = Shape { stepping: Stepping::SideEffect, ..shape.clone() };
        let stepping = base.body.has_private_pointers.then(|| self.variant(stepping).ok()).flatten();
        for variant in unrolled.into_iter().chain([base]).chain(stepping) {
            self.consider(variant);
        }
        if self.failure == Some(Refusal::Offsets) && self.best.is_none() && shape.folds {
            self.consider(self.variant(Shape { folds: false, ..shape.clone() })?);
        }
        let tried = std::mem::replace(&mut self.effort, self.settings.effort);
        if self.effort != tried && self.best.as_ref().is_none_or(|best| !best.schedule.optimal) {
            let winner = self.variant(self.best.as_ref().map_or(shape, |best| best.shape.clone()))?;
            self.build(&winner);
        }
        match (self.best.take(), self.site.trip_count) {
            (Some(best), _) if best.score < self.costs.unchanged() * (1.0 - LEAST_GAIN) => Ok(best),
            (Some(_), Some(count)) => Err(Refusal::FewIterations(count)),
            (Some(_), None) => Err(no_gain),
            (None, _) => Err(self.failure.take().unwrap_or(no_gain)),
        }
    }

    fn variant(&self, shape: Shape) -> Result<Variant<'a>, Refusal> {
        Variant::new(self.site, self.settings, &self.borrowable, shape)
    }

    /// Splits each form if that lowers the bounds, starting from all and from none.
    fn best_split(&self) -> Result<Variant<'a>, Refusal> {
        let mut best = self.variant(Shape::plain(self.settings))?;
        let forms = sequence::splittable_forms(self.site.machine, &self.site.steps, self.settings);
        let merit = |variant: &Variant| (variant.ideal(), variant.problem.problem.operations.len());
        let all = (forms.len() > 1).then(|| forms.clone());
        for toggled in all.into_iter().chain(forms.iter().map(|&form| vec![form])) {
            let split = forms
                .iter()
                .copied()
                .filter(|form| best.shape.split.contains(form) != toggled.contains(form))
                .collect();
            if let Some(variant) = self
                .variant(Shape { split, ..best.shape.clone() })
                .ok()
                .filter(|variant| merit(variant) < merit(&best))
            {
                best = variant;
            }
        }
        Ok(best)
    }

    /// The least unrolling that wins most of what rounding the bound up loses.
    fn best_copies(&self, base: &Variant) -> Option<u32> {
        let size = base.problem.problem.operations.len();
        let bound = |copies: u32| (base.ideal() * f64::from(copies) - 1e-9).ceil() / f64::from(copies);
        let is_possible = |&copies: &u32| {
            size * copies as usize <= LARGEST_BODY
                && (copies.is_power_of_two() || !self.site.is_hardware_loop())
        };
        let better = |best: u32, copies: u32| {
            if bound(copies) < bound(best) * (1.0 - LEAST_GAIN) { copies } else { best }
        };
        Some((2..=4).filter(is_possible).fold(1, better))
            .filter(|&copies| copies > 1 && self.settings.allows(Pass::Unroll))
    }

    fn is_promising(&self, variant: &Variant) -> bool {
        let to_beat =
            self.best.as_ref().map_or(self.costs.unchanged() * (1.0 - LEAST_GAIN), |best| best.score);
        variant.bound() < to_beat && !variant.problem.problem.operations.is_empty()
    }

    /// Tells whether there was any budget left. There is more while nothing has been found.
    fn spend(&mut self, work: usize) -> bool {
        let budget = if self.best.is_some() { WORK_BUDGET } else { 2 * WORK_BUDGET };
        let is_first = self.work == 0;
        self.work += work;
        is_first || self.work <= budget || self.settings.effort == Effort::Max
    }

    /// Builds the variant. Then tries it without guards, and with less pressure if registers were short.
    fn consider(&mut self, variant: Variant<'a>) {
        let shape = variant.shape.clone();
        let mut is_cramped = self.build(&variant);
        if self.best.as_ref().is_some_and(|best| best.overlap_guards > 0)
            && let Ok(unguarded) = self.variant(Shape { guards: false, ..shape.clone() })
        {
            self.build(&unguarded);
        }
        let rematerialized = variant.body.alive().any(|operation| operation.place == Place::Hoisted);
        let spills = [2, 6].into_iter().filter(|_| self.settings.allows(Pass::Spill));
        let reliefs = rematerialized
            .then(|| Shape { hoists: false, ..shape.clone() })
            .into_iter()
            .chain(spills.map(|spills| Shape { spills, ..shape.clone() }));
        for relief in reliefs {
            let wanted = relief.spills;
            if is_cramped
                && let Some(variant) =
                    self.variant(relief).ok().filter(|variant| 2 * variant.body.spilled.len() >= wanted)
            {
                is_cramped = self.build(&variant);
            }
        }
    }

    /// Tells whether a shortage of registers kept the variant from its bound.
    fn build(&mut self, variant: &Variant<'a>) -> bool {
        if !self.is_promising(variant) {
            return false;
        }
        let mut problem = variant.problem.problem.clone();
        let max_ii = Some((self.costs.fallback * f64::from(variant.shape.copies)) as u32);
        let is_small = problem.operations.len() <= LARGEST_BODY;
        let max_conflicts = (self.effort == Effort::Normal && is_small).then_some(NORMAL_CONFLICTS);
        let options = Options {
            engine: self.settings.engine,
            effort: self.effort,
            max_ii,
            max_conflicts,
            ..Options::default()
        };
        for round in 0..=PRESSURE_ROUNDS {
            if !self.spend(problem.operations.len().pow(2)) {
                return false;
            }
            let schedule = match schedule_loop(&problem, &options) {
                Ok(schedule) => schedule,
                Err(Error::TooManyRegisters { class, .. }) => {
                    self.failure = Some(Refusal::Registers(class));
                    return true;
                }
                Err(_) => return false,
            };
            let is_full = |(class, &held): (&fugato_sched::RegisterClass, &u32)| {
                class.limit.is_some_and(|limit| held > 0 && held + 1 >= limit)
            };
            let was_full = problem.register_classes.iter().zip(&schedule.registers).any(is_full);
            let is_above_bound = schedule.ii > variant.bounds.min_ii();
            match self.realize(variant, &problem, &schedule) {
                Ok(()) => return is_above_bound && (was_full || round > 0),
                Err(Refusal::Registers(file)) => {
                    for (class, &held) in problem
                        .register_classes
                        .iter_mut()
                        .zip(&schedule.registers)
                        .filter(|(class, _)| class.name == file)
                    {
                        class.limit = Some(held.saturating_sub(1 + round as u32));
                    }
                    self.failure = Some(Refusal::Registers(file));
                }
                Err(refusal) => {
                    self.failure = Some(refusal);
                    return false;
                }
            }
        }
        true
    }

    /// Drafts a kernel for each unrolling, and completes the best that can be.
    fn realize(
        &mut self,
        variant: &Variant<'a>,
        problem: &Problem,
        schedule: &LoopSchedule,
    ) -> Result<(), Refusal> {
        let timetable = Timetable::new(variant, schedule);
        let mut failure = Refusal::Offsets;
        let mut drafts: Vec<(f64, Draft)> = Vec::new();
        for unroll in self.unrollings(&timetable) {
            let estimate = |in_flight: i64, period: f64| {
                self.costs.score(&Pace::estimated(self.site, &timetable, (unroll, in_flight), period))
            };
            let at_best = |&in_flight: &i64| estimate(in_flight, (unroll * timetable.ii) as f64);
            // A longer prologue can leave no remainder when the trip count is round.
            let depths = timetable.stages - 1..timetable.stages - 1 + unroll;
            let in_flight =
                depths.min_by(|a, b| at_best(a).total_cmp(&at_best(b))).unwrap_or(timetable.stages - 1);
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
                Ok(path) => return self.offer(draft, path, problem, schedule),
                Err(refusal) => failure = refusal,
            }
        }
        Err(failure)
    }

    fn unrollings(&self, timetable: &Timetable) -> Vec<i64> {
        let (least, size) = (timetable.least_unroll(), timetable.variant.problem.problem.operations.len());
        let is_round = |unroll: i64| unroll.count_ones() == 1;
        let possible = (least..=GREATEST_UNROLL.max(2 * least - 1))
            .filter(|&unroll| is_round(unroll) || (unroll <= least + 1 && !self.site.is_hardware_loop()));
        let is_affordable =
            |&(rank, unroll): &(usize, i64)| rank == 0 || unroll as usize * size <= LARGEST_KERNEL;
        possible.enumerate().take_while(is_affordable).map(|(_, unroll)| unroll).collect()
    }

    fn offer(
        &mut self,
        draft: &Draft,
        path: FastPath,
        problem: &Problem,
        schedule: &LoopSchedule,
    ) -> Result<(), Refusal> {
        let timetable = draft.expansion.timetable;
        let variant = timetable.variant;
        let pace = Pace::measured(self.site, self.timer, &draft.expansion, &path)?;
        let score = self.costs.score(&pace);
        let is_proof_of =
            |best: &Pipeline| best.problem == *problem && best.schedule.ii == schedule.ii && schedule.optimal;
        if let Some(best) = self.best.as_mut().filter(|best| is_proof_of(best)) {
            best.schedule.optimal = true;
        }
        if self.best.as_ref().is_none_or(|best| score < best.score) {
            self.best = Some(Pipeline {
                path,
                schedule: schedule.clone(),
                problem: problem.clone(),
                bounds: variant.bounds.clone(),
                shape: variant.shape.clone(),
                least_trip_count: self.costs.break_even(&pace, draft.least_trip_count()),
                pace,
                overlap_guards: emit::overlap_guards(self.site, timetable).len(),
                limit: variant.limit(),
                dumps: variant.dumps.clone(),
                score,
            });
        }
        Ok(())
    }
}

//! Chooses a loop's pipeline: variants are ranked by their bounds, and the promising ones built and timed.

mod build;
mod cost;
mod limits;
mod shapes;

use fugato_base::explanation::CycleFormula;
use fugato_machine::Reg;
use fugato_sched::{Bounds, Effort, LoopSchedule, Problem};

use crate::body::Stepping;
use crate::emit::{self, FastPath, Frame, Labels};
use crate::explain::{Outline, Trial};
use crate::site::Site;
use crate::speculation::Alignment;
use crate::timer::Timer;
use crate::variant::{Shape, Variant};
use crate::{Dump, Pass, Refusal, Settings};

use cost::{Costs, Pace};
use limits::Limits;

/// A loop that is known to run more often than this is not said to be too short.
const FEW_ITERATIONS: u64 = 32;

/// The chosen pipeline, with its figures in cycles and iterations of the input loop.
pub(crate) struct Pipeline {
    pub path: FastPath,
    pub schedule: LoopSchedule,
    pub problem: Problem,
    pub bounds: Bounds,
    pub shape: Shape,
    pub pace: Pace,
    pub least_trip_count: i64,
    pub alignment: Option<Alignment>,
    pub overlap_guards: usize,
    pub speculated_loads: usize,
    pub removed_loads: usize,
    pub limit: String,
    pub dumps: Vec<Dump>,
    pub outline: Outline,
    pub formula: CycleFormula,
    score: f64,
}

pub(crate) struct Search<'a> {
    site: &'a Site<'a>,
    labels: &'a Labels,
    settings: &'a Settings,
    timer: &'a Timer<'a>,
    costs: Costs,
    limits: Limits,
    /// Variants are compared with little effort, and only the winner gets all that the settings allow.
    effort: Effort,
    work: usize,
    borrowable: Vec<Reg>,
    best: Option<Pipeline>,
    failure: Option<Refusal>,
    /// The most instructions that a fast path may have.
    pub room: usize,
    /// The best variant that is not unrolled.
    pub base: Option<(Bounds, Problem, Outline)>,
    pub trials: Vec<Trial>,
}

impl<'a> Search<'a> {
    /// `fallback` is what an iteration of the original loop takes, once that is list-scheduled.
    pub fn new(
        (site, labels): (&'a Site<'a>, &'a Labels),
        settings: &'a Settings,
        timer: &'a Timer<'a>,
        fallback: f64,
    ) -> Self {
        let borrowable = if settings.allows(Pass::Borrow) {
            Frame::savable(site.machine, &site.borrowable)
        } else {
            Vec::new()
        };
        let test = emit::count_test(site, &labels.fast, FEW_ITERATIONS as i64, 1).unwrap_or_default();
        let test_cycles = timer.run(&timer.prepare(&test)).now() as f64;
        Self {
            site,
            labels,
            settings,
            timer,
            costs: Costs::new(site, fallback, test_cycles),
            limits: Limits::new(settings.frugal, site.steps.len()),
            effort: Effort::Quick,
            work: 0,
            borrowable,
            best: None,
            failure: None,
            room: usize::MAX,
            base: None,
            trials: Vec::new(),
        }
    }

    /// The cycles for an iteration that no pipeline is likely to beat.
    pub fn least_pace(&self) -> Result<f64, Refusal> {
        let plain = self.best_split()?;
        Ok(self.forwarding(&plain).unwrap_or(plain).ideal())
    }

    pub fn run(&mut self) -> Result<Pipeline, Refusal> {
        let plain = self.best_split()?;
        let (base, plain) = match self.forwarding(&plain) {
            Some(forwarding) => (forwarding, Some(plain)),
            None => (plain, None),
        };
        self.base = Some((base.bounds.clone(), base.problem.problem.clone(), Outline::new(&base, &[])));
        let no_gain = Refusal::NoGain { limit: base.limit(), cycles: self.costs.fallback };
        let is_too_short = base.bound() < self.score_to_beat() && self.greatest_useful_ii(&base).is_none();
        let shape = base.shape.clone();
        if 2 * base.problem.problem.operations.len().pow(2) > self.limits.work {
            // The budget allows one try, so that had better be a good one.
            self.effort = self.settings.effort;
        }
        let unrolled =
            self.best_copies(&base).and_then(|copies| self.variant(Shape { copies, ..shape.clone() }).ok());
        let stepping = Shape { stepping: Stepping::SideEffect, ..shape.clone() };
        let stepping = base.body.has_private_pointers.then(|| self.variant(stepping).ok()).flatten();
        for variant in self.speculating(&base).into_iter().chain(unrolled).chain([base]).chain(stepping) {
            self.consider(variant);
        }
        // Loads may be cheaper than the registers and guards that stand in for them.
        if let Some(plain) = plain {
            let copies = self.best_copies(&plain);
            let unrolled =
                copies.and_then(|copies| self.variant(Shape { copies, ..plain.shape.clone() }).ok());
            unrolled.into_iter().chain([plain]).for_each(|variant| self.consider(variant));
        }
        if self.failure == Some(Refusal::Offsets) && self.best.is_none() && shape.folds {
            self.consider(self.variant(Shape { folds: false, ..shape.clone() })?);
        }
        if self.failure == Some(Refusal::Growth) && self.best.is_none() {
            self.build_shallow(&self.variant(shape.clone())?);
        }
        let tried = std::mem::replace(&mut self.effort, self.settings.effort);
        if self.effort != tried && self.best.as_ref().is_none_or(|best| !best.schedule.optimal) {
            let winner = self.variant(self.best.as_ref().map_or(shape, |best| best.shape.clone()))?;
            self.build(&winner);
        }
        match (self.best.take(), self.site.trip_count) {
            (Some(best), _) if best.score < self.costs.unchanged() * (1.0 - self.limits.least_gain) => {
                Ok(best)
            }
            (best, Some(count)) if count <= FEW_ITERATIONS && (best.is_some() || is_too_short) => {
                Err(Refusal::FewIterations(count))
            }
            (Some(_), _) => Err(no_gain),
            (None, _) => Err(self.failure.take().unwrap_or(no_gain)),
        }
    }

    fn variant(&self, shape: Shape) -> Result<Variant<'a>, Refusal> {
        Variant::new(self.site, self.settings, &self.borrowable, shape)
    }

    /// Builds the variant. Then tries it without guards, and with less pressure if registers were short.
    fn consider(&mut self, variant: Variant<'a>) {
        let shape = variant.shape.clone();
        let mut is_cramped = self.build(&variant);
        let may_do_without = self.best.as_ref().is_none_or(|best| best.overlap_guards > 0);
        if may_do_without
            && !variant.problem.guarded.is_empty()
            && let Ok(unguarded) = self.variant(Shape { guards: false, ..shape.clone() })
        {
            self.build(&unguarded);
        }
        for relief in self.reliefs(&variant) {
            let wanted = relief.spills;
            if is_cramped
                && let Some(variant) =
                    self.variant(relief).ok().filter(|variant| 2 * variant.body.spilled.len() >= wanted)
            {
                is_cramped = self.build(&variant);
            }
        }
    }
}

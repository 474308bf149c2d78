//! The search over IIs.
//!
//! It climbs from the lower bound until some II has a schedule, then works on the gap below it in rounds of
//! growing allowance. A schedule at one II says nothing about the next, so the lower bound rises only past
//! IIs that are each refuted.

use std::collections::{BTreeMap, BTreeSet};

use super::attempt::{Attempt, Candidate};
use super::budget::Budget;
use super::trial::Trial;
use crate::bounds::packing::fewest_rows;
use crate::model::Model;
use crate::table::Placement;
use crate::{Bounds, Engine, Options};

/// The conflicts allowed to each II on the way up. Every later round multiplies them by `GROWTH`.
const FIRST_ALLOWANCE: u64 = 50;
const GROWTH: u64 = 4;
/// The climb takes this many steps of 1 before its steps start to grow.
const PATIENCE: u32 = 4;

pub(super) struct Search<'a> {
    model: &'a Model,
    engine: Engine,
    budget: Budget,
    /// The IIs that the caller allows.
    first: u32,
    last: u32,
    /// The greatest II worth a try.
    ceiling: u32,
    /// Where the climb goes on, and how many IIs it has failed at.
    next: u32,
    failures: u32,
    open: BTreeMap<u32, Attempt<'a>>,
    refuted: BTreeSet<u32>,
    pub lower_bound: u32,
    /// The valid schedule of least II.
    pub best: Option<Candidate>,
    /// The schedule that came nearest to the register limits without meeting them.
    pub nearest: Option<Candidate>,
}

impl<'a> Search<'a> {
    pub fn new(model: &'a Model, options: &Options) -> Self {
        let packing = u32::try_from(fewest_rows(model)).unwrap_or(u32::MAX);
        let lower_bound = Bounds::of(model).min_ii().max(packing);
        let first = lower_bound.max(options.min_ii.unwrap_or(1));
        let last = options.max_ii.unwrap_or(u32::MAX).min(model.max_period());
        Self {
            model,
            engine: options.engine,
            budget: Budget::new(options, model.len()),
            first,
            last,
            ceiling: u32::try_from(model.sequential_length()).unwrap_or(u32::MAX).max(first).min(last),
            next: first,
            failures: 0,
            open: BTreeMap::new(),
            refuted: BTreeSet::new(),
            lower_bound,
            best: None,
            nearest: None,
        }
    }

    /// Tries rising IIs until one has a schedule. It pauses once `max_overfull` of them have failed for
    /// lack of registers alone, and a later call goes on from there.
    pub fn climb(&mut self, max_overfull: usize) {
        let overfull = |search: &Self| search.open.values().filter(|attempt| attempt.best.is_some()).count();
        while self.next <= self.ceiling && self.best.is_none() && overfull(self) < max_overfull {
            let ii = self.next;
            self.visit(ii, FIRST_ALLOWANCE);
            // A refutation is progress, as long as there is work left for more of them.
            self.failures += u32::from(!self.refuted.contains(&ii) || self.budget.refutations == 0);
            let step = 1 + (ii - self.first) / 2 * u32::from(self.failures > PATIENCE);
            self.next = if ii == self.ceiling { ii + 1 } else { (ii + step).min(self.ceiling) };
        }
    }

    /// Takes a schedule found elsewhere, at the first II from `ii` that the caller allows.
    pub fn adopt(&mut self, ii: u32, placement: Placement) {
        let ii = ii.max(self.first);
        if ii <= self.last
            && let Some(trial) = Trial::new(self.model, ii)
        {
            let mut attempt = Attempt::new(trial);
            attempt.offer(placement, Engine::Auto);
            self.record(ii, attempt);
        }
    }

    /// Works on the IIs below the best schedule, or up to the ceiling if there is none, while the budget lasts.
    pub fn narrow(&mut self) {
        let mut allowance = FIRST_ALLOWANCE;
        loop {
            let before = (self.budget.conflicts, self.budget.steps);
            let end = |search: &Self| search.best.as_ref().map_or(search.ceiling + 1, |best| best.ii);
            let mut visited = BTreeSet::new();
            let mut low = self.first.max(self.lower_bound);
            while low < end(self) {
                let ii = low.midpoint(end(self));
                visited.insert(ii);
                self.visit(ii, allowance);
                low = if end(self) == ii { low } else { ii + 1 };
            }
            while (self.first..end(self)).contains(&self.lower_bound) && visited.insert(self.lower_bound) {
                self.visit(self.lower_bound, allowance);
                if self.budget.refutations == 0 {
                    break;
                }
            }
            let idle = before == (self.budget.conflicts, self.budget.steps);
            if idle || self.budget.is_spent() {
                return;
            }
            allowance = allowance.saturating_mul(GROWTH);
        }
    }

    fn visit(&mut self, ii: u32, allowance: u64) {
        if ii < self.lower_bound || self.refuted.contains(&ii) {
            return;
        }
        let fresh = || Trial::new(self.model, ii).map(Attempt::new);
        let Some(mut attempt) = self.open.remove(&ii).or_else(fresh) else { return self.refute(ii) };
        // Refuted IIs come in runs, and a refutation costs less than a failing heuristic.
        if self.refuted.contains(&(ii - 1)) {
            attempt.check_windows(&mut self.budget);
            if self.nearest.is_some() {
                attempt.check_lifetimes();
            }
        }
        attempt.advance(self.engine, self.best.as_ref(), allowance, &mut self.budget);
        self.record(ii, attempt);
    }

    fn record(&mut self, ii: u32, attempt: Attempt<'a>) {
        if attempt.is_scheduled() {
            self.open.split_off(&ii);
            self.best = attempt.best;
            return;
        }
        if let Some(candidate) = &attempt.best
            && self.nearest.as_ref().is_none_or(|nearest| candidate.quality < nearest.quality)
        {
            self.nearest = Some(candidate.clone());
        }
        if attempt.refuted {
            self.refute(ii);
        } else {
            self.open.insert(ii, attempt);
        }
    }

    fn refute(&mut self, ii: u32) {
        self.budget.refutations =
            self.budget.refutations.saturating_sub(16 * self.model.len() as u64 + 16 * u64::from(ii));
        self.refuted.insert(ii);
        while self.refuted.contains(&self.lower_bound) {
            self.lower_bound += 1;
        }
    }
}

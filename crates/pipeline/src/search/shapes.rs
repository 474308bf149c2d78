//! Which variants of a loop are worth a try, judged by their bounds alone.

use fugato_sched::{Effort, Options, schedule_loop};

use super::Search;
use crate::body::Place;
use crate::speculation::Speculation;
use crate::variant::{Shape, Variant};
use crate::{Pass, Refusal, sequence};

/// How many invariants are reloaded, in one try after another.
const SPILL_COUNTS: [usize; 2] = [2, 6];

/// The most iterations of the input in a body whose loads pass exits.
const MOST_SPECULATED: u32 = 8;

impl<'a> Search<'a> {
    /// Splits each form if that lowers the bounds, starting from all and from none. Hurries if that does.
    pub(super) fn best_split(&self) -> Result<Variant<'a>, Refusal> {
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
        let is_latency_bound = best.problem.could_hurry && best.bounds.recurrence > best.bounds.resource;
        let hurried = is_latency_bound
            .then(|| self.variant(Shape { hurries: true, ..best.shape.clone() }).ok())
            .flatten();
        Ok(hurried.filter(|hurried| hurried.ideal() < best.ideal()).unwrap_or(best))
    }

    /// The variant that takes loaded values from registers, if that lowers the bound.
    pub(super) fn forwarding(&self, plain: &Variant) -> Option<Variant<'a>> {
        let has_supply = plain
            .body
            .in_loop()
            .any(|(at, _)| plain.body.is_plain_load(at) && !plain.accesses.supplies(at).is_empty());
        let shape = Shape { forwards: true, ..plain.shape.clone() };
        let variant =
            (has_supply && self.settings.allows(Pass::Forward)).then(|| self.variant(shape).ok())??;
        let needs_guards = !variant.accesses.passed_by_removed.is_empty();
        (variant.ideal() < plain.ideal() && (variant.shape.guards || !needs_guards)).then_some(variant)
    }

    /// The unrolled variants whose loads pass exits, if that lowers the bound.
    pub(super) fn speculating(&self, base: &Variant) -> Vec<Variant<'a>> {
        let (site, size) = (self.site, base.problem.problem.operations.len());
        if site.exits == 0 || !self.settings.allows(Pass::Speculate) {
            return Vec::new();
        }
        let unrolled = |speculation: Speculation, copies: u32| {
            let shape = Shape { speculation, copies, ..base.shape.clone() };
            (size * copies as usize <= self.limits.largest_body).then(|| self.variant(shape).ok())?
        };
        let counts = || [MOST_SPECULATED, MOST_SPECULATED / 2, MOST_SPECULATED / 4].into_iter();
        let has_twin = |step: &sequence::Step| site.machine.speculative(&step.instruction).is_some();
        let faultless = [1, 2].into_iter().filter(|_| site.steps.iter().any(has_twin));
        let faultless = faultless.filter_map(|copies| unrolled(Speculation::Faultless, copies));
        let predicated = counts().skip(1).find_map(|copies| unrolled(Speculation::Predicated, copies));
        // The lead-in is a copy of the loop as it is, which a hardware loop does not allow.
        let aligned = counts().filter(|_| site.conditionals == 0 && !site.is_hardware_loop());
        let aligned = aligned
            .filter_map(|copies| unrolled(Speculation::Aligned, copies))
            .filter(|variant| variant.alignment.is_some());
        let gains = |variant: &Variant| variant.bound() < base.bound() * (1.0 - self.limits.least_gain);
        faultless.chain(predicated).chain(aligned.take(2)).filter(gains).collect()
    }

    /// The least unrolling that wins most of what rounding the bound up loses.
    pub(super) fn best_copies(&self, base: &Variant) -> Option<u32> {
        let size = base.problem.problem.operations.len();
        let bound = |copies: u32| (base.ideal() * f64::from(copies) - 1e-9).ceil() / f64::from(copies);
        let is_possible = |&copies: &u32| {
            size * copies as usize <= self.limits.largest_body
                && (copies.is_power_of_two() || !self.site.needs_round_unroll())
        };
        let better = |best: u32, copies: u32| {
            if bound(copies) < bound(best) * (1.0 - self.limits.least_gain) { copies } else { best }
        };
        Some((2..=4).filter(is_possible).fold(1, better))
            .filter(|&copies| copies > 1 && self.settings.allows(Pass::Unroll))
    }

    /// The variant without expansion: with no copies, and with those that its schedules at a few IIs would need.
    pub(super) fn relayed(&self, variant: &Variant) -> Vec<Variant<'a>> {
        let problem = &variant.problem.problem;
        let latencies =
            problem.arcs.iter().filter(|arc| arc.value.is_some()).map(|arc| arc.latency.max(0) as u32);
        let least = latencies.fold(variant.bounds.min_ii(), u32::max);
        let relays_at = |ii: u32| {
            let options = Options { min_ii: Some(ii), effort: Effort::Quick, ..self.options(variant) };
            let schedule = schedule_loop(problem, &options).ok()?;
            let date = |at: usize| variant.problem.numbers[at].map_or(0, |number| schedule.dates[number]);
            Some(variant.body.relays_for(&variant.webs, date, schedule.ii.into()))
        };
        let intervals = [least, least + least.div_ceil(4), least + least.div_ceil(2)];
        let mut plans = Vec::from_iter(intervals.into_iter().filter_map(relays_at).chain([Vec::new()]));
        plans.dedup();
        let shapes = plans.into_iter().map(|relays| Shape { relays: Some(relays), ..variant.shape.clone() });
        let mut variants = Vec::from_iter(shapes.filter_map(|shape| self.variant(shape).ok()));
        variants.sort_by_key(|variant| (variant.bounds.min_ii(), variant.body.operations.len()));
        variants
    }

    /// Shapes that need fewer registers, the cheapest first.
    pub(super) fn reliefs(&self, variant: &Variant) -> Vec<Shape> {
        let has_hoisted = variant.body.alive().any(|operation| operation.place == Place::Hoisted);
        let recomputing = has_hoisted.then(|| Shape { hoists: false, ..variant.shape.clone() });
        let counts = SPILL_COUNTS.into_iter().filter(|_| self.settings.allows(Pass::Spill));
        recomputing
            .into_iter()
            .chain(counts.map(|spills| Shape { spills, ..variant.shape.clone() }))
            .collect()
    }
}

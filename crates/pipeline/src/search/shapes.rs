//! Which variants of a loop are worth a try, judged by their bounds alone.

use super::{LARGEST_BODY, LEAST_GAIN, Search};
use crate::body::Place;
use crate::variant::{Shape, Variant};
use crate::{Pass, Refusal, sequence};

/// How many invariants are reloaded, in one try after another.
const SPILL_COUNTS: [usize; 2] = [2, 6];

impl<'a> Search<'a> {
    /// Splits each form if that lowers the bounds, starting from all and from none.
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
        Ok(best)
    }

    /// The least unrolling that wins most of what rounding the bound up loses.
    pub(super) fn best_copies(&self, base: &Variant) -> Option<u32> {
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

//! The work that the search for one loop may do.

use crate::{Effort, Options};

/// The local search looks at this many dates in about the time of one SAT conflict.
const STEPS_PER_CONFLICT: u64 = 2_000;

#[derive(Clone, Copy, Debug)]
pub(super) struct Budget {
    /// For the exact engine.
    pub conflicts: u64,
    /// For the local search.
    pub steps: u64,
    /// For refuting IIs by their windows, in edges visited.
    pub refutations: u64,
}

impl Budget {
    pub fn new(options: &Options) -> Self {
        let (conflicts, refutations) = match options.effort {
            Effort::Quick => (0, 1 << 22),
            Effort::Normal => (2_500, 1 << 26),
            Effort::Max => (250_000, 1 << 30),
        };
        let conflicts = options.max_conflicts.unwrap_or(conflicts);
        Self { conflicts, steps: (conflicts / 2).max(100).saturating_mul(STEPS_PER_CONFLICT), refutations }
    }

    pub fn is_spent(&self) -> bool {
        self.conflicts == 0 && self.steps == 0
    }

    /// Takes the steps that match an allowance in conflicts, or what is left of them.
    pub fn take_steps(&mut self, allowance: u64) -> u64 {
        let steps = allowance.saturating_mul(STEPS_PER_CONFLICT).min(self.steps);
        self.steps -= steps;
        steps
    }
}

//! The work that the search for one loop may do.

use crate::{Effort, Options};

/// The local search looks at this many dates in about the time of one SAT conflict.
const STEPS_PER_CONFLICT: u64 = 2_000;
/// The steps that the local search gets for each node, even where the solver gets nothing.
const MIN_STEPS_PER_NODE: u64 = 4_000;
/// The steps for each node that match one conflict of an allowance.
const ALLOWANCE_STEPS_PER_NODE: u64 = 20;
/// Each anchor costs about as much as a heuristic schedule, and its neighbours tell little more.
const QUICK_ANCHORS: usize = 4;
/// In loops up to this size the slower heuristics cost too little to leave out.
const SMALL_LOOP: u64 = 32;
/// Beyond this size the budgets grow with the loop, since writing its formula alone would use them up.
const LARGE_LOOP: u64 = 250;

#[derive(Clone, Copy, Debug)]
pub(super) struct Budget {
    /// For the exact engine.
    pub conflicts: u64,
    /// For the local search.
    pub steps: u64,
    /// For refuting IIs by their windows, in edges visited.
    pub refutations: u64,
    /// The nodes of a recurrence around which its windows are checked.
    pub anchors: usize,
    /// Whether `auto` also runs the slower heuristics, which seldom win on a large loop.
    pub all_heuristics: bool,
    nodes: u64,
}

impl Budget {
    pub fn new(options: &Options, nodes: usize) -> Self {
        let nodes = nodes as u64;
        let (conflicts, refutations) = match options.effort {
            Effort::Quick => (0, 1 << 22),
            Effort::Normal => (2_500 * nodes.clamp(LARGE_LOOP, 4 * LARGE_LOOP) / LARGE_LOOP, 1 << 26),
            Effort::Max => (250_000, 1 << 30),
        };
        let conflicts = options.max_conflicts.unwrap_or(conflicts);
        Self {
            conflicts,
            steps: (conflicts / 2).saturating_mul(STEPS_PER_CONFLICT).max(nodes * MIN_STEPS_PER_NODE),
            refutations,
            anchors: if options.effort == Effort::Quick { QUICK_ANCHORS } else { usize::MAX },
            all_heuristics: nodes <= SMALL_LOOP || options.effort == Effort::Max,
            nodes,
        }
    }

    pub fn is_spent(&self) -> bool {
        self.conflicts == 0 && self.steps == 0
    }

    /// Takes the steps that match an allowance in conflicts, or what is left of them.
    pub fn take_steps(&mut self, allowance: u64) -> u64 {
        let steps = allowance.saturating_mul(self.nodes * ALLOWANCE_STEPS_PER_NODE).min(self.steps);
        self.steps -= steps;
        steps
    }
}

//! How the next operation is picked.

use std::cmp::{Ordering, Reverse};

use crate::Direction;

/// An operation that one end could take next, and what that would do. Pressure is counted in units, over all sets.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Candidate {
    /// Its index.
    pub operation: usize,
    /// Which end would take it.
    pub is_top: bool,
    /// The change in pressure beyond the limits.
    pub excess: i64,
    /// The rise of this end's peak, in the sets whose limit the source's order reaches.
    pub critical_rise: i64,
    /// The rise above the most that the source's order or this end has held.
    pub rise: i64,
    /// The change in pressure.
    pub growth: i64,
    /// Whether this end is at a limit already.
    pub is_tight: bool,
    /// How far this end's clock would move on. A buffered operation never moves it.
    pub stall: i64,
    /// The longest path from it to the other end.
    pub path: i64,
    /// What it holds of the busiest resources, if they and not a path bound the rest of the block.
    pub scarce_demand: i64,
    /// Whether it is in the cluster that this end last took from.
    pub continues_cluster: bool,
    /// Whether it has no predecessor and uses no value, as a constant does.
    pub is_leaf: bool,
    /// The greater, the more lately this end took an operation that a value joins it to.
    pub recency: usize,
    /// Its Sethi-Ullman number.
    pub need: u32,
}

impl Candidate {
    /// The cycles in which nothing would start.
    fn idle(&self) -> i64 {
        (self.stall - 1).max(0)
    }

    /// Least for the one that the source has nearest to this end.
    fn source_rank(&self) -> i64 {
        if self.is_top { self.operation as i64 } else { -(self.operation as i64) }
    }

    /// Least for what goes on with the latest subtree or lineage. Of siblings, the neediest is to run first.
    fn tree_rank(&self) -> (bool, Reverse<usize>, i64) {
        let need = if self.is_top { -i64::from(self.need) } else { i64::from(self.need) };
        (self.growth >= 0, Reverse(self.recency), if self.recency > 0 { need } else { 0 })
    }
}

/// The choices of a list scheduler that orders a block.
pub trait Strategy {
    /// The ends at which the order grows.
    fn direction(&self) -> Direction;

    /// Compares two candidates of one end. The least is taken.
    fn compare(&self, a: &Candidate, b: &Candidate) -> Ordering;

    /// Decides between the best of each end.
    fn prefers_top(&self, top: &Candidate, bottom: &Candidate) -> bool {
        let harm = |own: &Candidate| {
            (
                own.excess.max(0),
                own.critical_rise,
                own.is_leaf && own.is_top,
                own.idle(),
                !own.continues_cluster,
            )
        };
        harm(top) < harm(bottom)
    }
}

/// Changes nothing but what fusions ask for.
#[derive(Clone, Copy, Debug)]
pub struct SourceOrder;

impl Strategy for SourceOrder {
    fn direction(&self) -> Direction {
        Direction::TopDown
    }

    fn compare(&self, a: &Candidate, b: &Candidate) -> Ordering {
        a.source_rank().cmp(&b.source_rank())
    }
}

/// Uses few registers, whatever the time: it finishes each subtree before it opens the next, the neediest first
/// (Sethi and Ullman, 1970).
#[derive(Clone, Copy, Debug)]
pub struct Frugal;

impl Strategy for Frugal {
    fn direction(&self) -> Direction {
        Direction::BottomUp
    }

    fn compare(&self, a: &Candidate, b: &Candidate) -> Ordering {
        (a.tree_rank(), a.source_rank()).cmp(&(b.tree_rank(), b.source_rank()))
    }
}

/// Hides latency and balances resources, and backs off for pressure at three levels: it goes past no limit,
/// then does not go up in a critical set, and then, unless that stalls, stays below the source's peak.
#[derive(Clone, Copy, Debug)]
pub struct Balanced(pub Direction);

impl Strategy for Balanced {
    fn direction(&self) -> Direction {
        self.0
    }

    fn compare(&self, a: &Candidate, b: &Candidate) -> Ordering {
        let key = |own: &Candidate| {
            let pressure = (own.excess, own.critical_rise, own.is_tight.then(|| own.tree_rank()));
            // A leaf is delayed: it comes last from the top, and first from the bottom.
            let order = (own.idle(), !own.continues_cluster, own.stall, own.rise, own.is_leaf == own.is_top);
            (pressure, order, Reverse(own.scarce_demand), Reverse(own.path), own.source_rank())
        };
        key(a).cmp(&key(b))
    }
}

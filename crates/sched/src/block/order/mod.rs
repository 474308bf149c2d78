//! Ordering a block before its registers are allocated, when pressure matters as much as time.
//!
//! The result is a sequence and not a set of dates, since allocation adds code and a later pass sets the dates.
//! The list scheduler grows it from the top, the bottom or both, and a [`Strategy`] picks each next operation.

mod bind;
mod pressure;
mod region;
mod strategy;
mod zone;

use crate::{Direction, Error, Problem};
use region::Region;
pub use strategy::{Balanced, Candidate, Frugal, SourceOrder, Strategy};

/// How many times the limits are lowered for a schedule that overshoots them.
const RETREATS: i64 = 2;
/// Where operations wait in buffers, an order must be shorter by this part of the source's to be worth a change.
const BUFFERED_GAIN: i64 = 8;

/// What ordering takes into account besides the problem. Operations are given by their indices.
#[derive(Clone, Debug, Default)]
pub struct Guidance {
    /// Sets of registers. They may overlap.
    pub sets: Vec<PressureSet>,
    /// The values that operations make or use.
    pub values: Vec<Lifetime>,
    /// Pairs that run as one if the second directly follows the first. They do so unless arcs forbid it.
    pub fusions: Vec<(usize, usize)>,
    /// Operations that are best kept together, such as accesses to neighbouring addresses.
    pub clusters: Vec<Vec<usize>>,
    /// Operations that wait for their operands and resources in a buffer, without holding up later ones.
    pub buffered: Vec<usize>,
}

impl Guidance {
    /// By set, the most units that are held if so many operations run in their own order.
    ///
    /// # Panics
    /// If a value names an operation or a set that does not exist.
    pub fn source_pressure(&self, operations: usize) -> Vec<u32> {
        let flow = pressure::Flow::new(&self.values, operations);
        region::peak(self, &flow, 0..operations).into_iter().map(|held| held as u32).collect()
    }
}

/// Registers that values compete for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct PressureSet {
    /// How many units there are.
    pub limit: u32,
    /// How many of them are held throughout by values that are not listed.
    pub held: u32,
}

/// A value, from the operation that makes it to the last that uses it.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Lifetime {
    /// The sets that it counts in, each with the units that it takes.
    pub weights: Vec<(usize, u32)>,
    /// None if it is live on entry.
    pub producer: Option<usize>,
    /// Each once. Arcs must put them after the producer.
    pub consumers: Vec<usize>,
    /// Whether it is needed after the block.
    pub is_live_out: bool,
}

/// A sequence of all operations, and what it costs.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Order {
    /// From first to last.
    pub operations: Vec<usize>,
    /// By set, the most units held between two operations.
    pub pressure: Vec<u32>,
    /// By how many units that exceeds the limits, in all.
    pub excess: u32,
    /// The cycles that it takes, if only buffered operations are overtaken.
    pub length: i64,
}

/// The order that one strategy gives.
///
/// # Errors
/// If the problem is malformed, an arc points back in the order of the operations, or the guidance names
/// what does not exist.
pub fn order_with(problem: &Problem, guidance: &Guidance, strategy: &dyn Strategy) -> Result<Order, Error> {
    Ok(Region::new(problem, guidance)?.order(strategy, 0))
}

/// The best order that the built-in strategies give: of least excess, and then the shortest.
/// It is never worse than the source's order with its fusions and clusters made. Clusters are given up
/// if that lowers the excess.
///
/// # Errors
/// As for [`order_with`].
pub fn order_block(problem: &Problem, guidance: &Guidance) -> Result<Order, Error> {
    let clustered = best_order(&Region::new(problem, guidance)?);
    if clustered.excess == 0 || guidance.clusters.is_empty() {
        return Ok(clustered);
    }
    let apart = best_order(&Region::new(problem, &Guidance { clusters: Vec::new(), ..guidance.clone() })?);
    Ok(std::cmp::min_by_key(clustered, apart, |order| order.excess))
}

fn best_order(region: &Region) -> Order {
    let source = region.order(&SourceOrder, 0);
    let cost = |order: &Order| (order.excess, order.length);
    let mut best = region.order(&Balanced(Direction::Bidirectional), 0);
    let mut attempt = |strategy: &dyn Strategy, margin: i64, is_for_pressure: bool| {
        if best.excess > 0 || (!is_for_pressure && best.length > region.least_length) {
            best = std::cmp::min_by_key(best.clone(), region.order(strategy, margin), cost);
        }
    };
    attempt(&Balanced(Direction::BottomUp), 0, false);
    attempt(&Balanced(Direction::TopDown), 0, false);
    (1..=RETREATS).for_each(|retreat| attempt(&Balanced(Direction::BottomUp), 2 * retreat, true));
    attempt(&Frugal, 0, true);

    let least_gain =
        if region.guidance.buffered.is_empty() { 0 } else { (source.length / BUFFERED_GAIN).max(2) };
    if (best.excess, best.length + least_gain) <= cost(&source) { best } else { source }
}

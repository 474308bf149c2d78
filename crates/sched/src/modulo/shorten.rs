//! Shortens the lifetimes and the span of a valid modulo schedule, at the same II.
//!
//! Stage scheduling alternates with moves of single nodes into free rows. The best schedule met is kept.

use super::stages::minimize_lifetimes;
use super::trial::Trial;
use crate::table::{Placement, Table};

const ROUNDS: usize = 3;
const SWEEPS: usize = 4;
/// The cost of holding a register for a cycle, where a cycle of span costs 1.
const REGISTER_WEIGHT: i64 = 2;
/// The same, in a class that exceeds its limit.
const SCARCE_WEIGHT: i64 = 16;

/// What tells two schedules of one II apart. Less is better.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Quality {
    /// Registers above the limits.
    pub excess: u64,
    pub registers: u64,
    pub span: i64,
}

impl Quality {
    pub fn of(trial: &Trial, dates: &[i64]) -> Self {
        let lifetimes = &trial.model.lifetimes;
        let held = lifetimes.max_live(trial.ii, dates);
        let (first, last) = extent(&dates[..trial.model.operations()]);
        Self {
            excess: lifetimes.excess(&held),
            registers: held.iter().map(|&count| u64::from(count)).sum(),
            span: last - first,
        }
    }
}

/// The least and the greatest date.
pub(super) fn extent(dates: &[i64]) -> (i64, i64) {
    (dates.iter().copied().min().unwrap_or(0), dates.iter().copied().max().unwrap_or(0))
}

pub(super) fn shorten(trial: &Trial, mut current: Placement) -> (Quality, Placement) {
    let mut best = (Quality::of(trial, &current.dates), current.clone());
    for _ in 0..ROUNDS {
        let weights = class_weights(trial, &current.dates);
        let before = best.0;
        let mut offer = |placement: &Placement| {
            let quality = Quality::of(trial, &placement.dates);
            if quality < best.0 {
                best = (quality, placement.clone());
            }
        };
        minimize_lifetimes(trial, &mut current.dates, trial.ii, &weights, 1);
        offer(&current);
        current = slide(trial, current, &weights);
        offer(&current);
        if best.0 == before {
            break;
        }
    }
    best
}

fn class_weights(trial: &Trial, dates: &[i64]) -> Vec<i64> {
    let lifetimes = &trial.model.lifetimes;
    let weight = |(held, limit): (u32, &Option<u32>)| match limit {
        Some(limit) if held > *limit => SCARCE_WEIGHT,
        _ => REGISTER_WEIGHT,
    };
    lifetimes.max_live(trial.ii, dates).into_iter().zip(&lifetimes.limits).map(weight).collect()
}

/// Moves each node to the free date where its values live least; among equals, nearest the middle.
fn slide(trial: &Trial, placement: Placement, weights: &[i64]) -> Placement {
    let mut table = Table::holding(&trial.folded, &placement);
    let mut dates = placement.dates;
    let (first, last) = extent(&dates);
    let mut order: Vec<usize> = (0..trial.len()).collect();
    let middle = first.midpoint(last);
    for _ in 0..SWEEPS {
        order.sort_by_key(|&node| (dates[node] - middle).abs());
        let mut moved = false;
        for &node in &order {
            let now = dates[node];
            let (low, high) = trial.window(node, &dates);
            let ideal = convex_minimum(low.max(first), high.min(last), |date| {
                dates[node] = date;
                (held_by(trial, node, &dates, weights), (date - middle).abs())
            });
            let toward_now = (0..(ideal - now).abs()).map(|step| ideal + step * (now - ideal).signum());
            dates[node] = if ideal == now { now } else { table.shift(node, toward_now).unwrap_or(now) };
            moved |= dates[node] != now;
        }
        if !moved {
            break;
        }
    }
    table.placement()
}

/// The weighted lifetimes of the values that `node` touches.
fn held_by(trial: &Trial, node: usize, dates: &[i64], weights: &[i64]) -> i64 {
    let lifetimes = &trial.model.lifetimes;
    let cost = |&index: &usize| {
        let value = &lifetimes.values[index];
        let (start, end) = value.interval(trial.ii, dates);
        (end - start) * value.size * weights[value.class]
    };
    lifetimes.touched_by[node].iter().map(cost).sum()
}

fn convex_minimum<Cost: Ord>(mut low: i64, mut high: i64, mut cost: impl FnMut(i64) -> Cost) -> i64 {
    while low < high {
        let middle = low + (high - low) / 2;
        if cost(middle) <= cost(middle + 1) {
            high = middle;
        } else {
            low = middle + 1;
        }
    }
    low
}

//! A schedule that follows the order of the source at an even pace.
//!
//! Heights and depths start all independent work at once, which holds many registers when II is long. The order
//! of the source rarely does. Spread over one II, it also loads every row about equally.

use super::iterative;
use super::trial::Trial;
use crate::table::Placement;

/// Iterative scheduling, with the paced dates as both priorities and earliest dates.
pub(super) fn schedule(trial: &Trial) -> Option<Placement> {
    let floor = dates(trial);
    let priority: Vec<i64> = floor.iter().map(|date| -date).collect();
    iterative::schedule_from(trial, &floor, &priority)
}

/// Dates that satisfy the edges but not the resources. Each node starts once the busiest resource has had
/// the time for all before it, or earlier if its successors need that.
pub(super) fn dates(trial: &Trial) -> Vec<i64> {
    let model = trial.model;
    let mut tails = vec![0; trial.len()];
    if let Some(busiest) = model.demands.first() {
        let mut done = 0;
        for node in trial.graph.source_order() {
            tails[node] = -((done * i128::from(trial.ii) / i128::from(busiest.total)) as i64);
            done += i128::from(busiest.amount(model.class_of[node]));
        }
    }
    trial.graph.extend_tails(trial.ii, &mut tails);
    tails.into_iter().map(|tail| -tail).collect()
}

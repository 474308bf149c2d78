//! Iterative modulo scheduling (Rau, MICRO 1994).
//!
//! The highest unplaced node takes the first free row after its placed predecessors. If there is none it
//! takes one by force. Nodes that it collides with or overtakes are placed again, until the budget ends.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use super::trial::Trial;
use crate::table::{Placement, Table};

/// Placements allowed for each node.
const BUDGET_RATIO: usize = 6;

pub(super) fn schedule(trial: &Trial) -> Option<Placement> {
    schedule_from(trial, &trial.earliest, &trial.height)
}

/// The same with any priorities, and no node before its date in `floor`.
pub(super) fn schedule_from(trial: &Trial, floor: &[i64], priority: &[i64]) -> Option<Placement> {
    let entry = |node: usize| (priority[node], Reverse(trial.graph.rank[node]), node);
    let mut unplaced: BinaryHeap<_> = (0..trial.len()).map(entry).collect();
    let mut table = Table::new(&trial.folded);
    let mut previous = vec![i64::MIN; trial.len()];
    for _ in 0..=BUDGET_RATIO * trial.len() {
        let Some((.., node)) = unplaced.pop() else { return Some(table.placement()) };
        let placed = trial.graph.predecessors[node]
            .iter()
            .filter_map(|edge| Some(table.date(edge.from)? + edge.weight(trial.ii)));
        let earliest = placed.fold(floor[node], i64::max);
        let date = table.place_first(node, earliest..).unwrap_or_else(|| {
            // Never the same date twice, or two nodes would eject each other for ever.
            let date = earliest.max(previous[node] + 1);
            unplaced.extend(table.force(node, date).into_iter().map(entry));
            date
        });
        previous[node] = date;
        for edge in &trial.graph.successors[node] {
            if table.date(edge.to).is_some_and(|later| later < date + edge.weight(trial.ii)) {
                table.remove(edge.to);
                unplaced.push(entry(edge.to));
            }
        }
    }
    None
}

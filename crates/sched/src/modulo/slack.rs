//! Slack scheduling (Huff, PLDI 1993).
//!
//! The node with the least slack goes next, early or late as the lifetimes that it can stretch ask. If its
//! window has no free row it takes one by force, and ejects what it collides with or contradicts.

use std::cmp::Ordering;

use super::trial::Trial;
use super::windows::{Side, Windows, side_of_neighbours};
use crate::table::{Placement, Table};

/// Forced placements allowed: one for each node, within these limits. Each costs a pass over the graph.
const FORCED: (usize, usize) = (16, 128);

pub(super) fn schedule(trial: &Trial) -> Option<Placement> {
    let mut table = Table::new(&trial.folded);
    let mut windows = Windows::new(trial);
    let mut unplaced: Vec<usize> = (0..trial.len()).collect();
    let mut previous = vec![i64::MIN; trial.len()];
    let mut budget = trial.len().clamp(FORCED.0, FORCED.1);
    let length = trial.height.iter().copied().max().unwrap_or(0);
    while let Some(next) =
        (0..unplaced.len()).min_by_key(|&index| urgency(trial, &windows, length, unplaced[index]))
    {
        let node = unplaced.swap_remove(next);
        let side = side(trial, &table, node);
        if let Some(date) = table.place_first(node, windows.candidates(node, side)) {
            previous[node] = date;
            windows.fix(node, date);
            continue;
        }
        budget = budget.checked_sub(1)?;
        previous[node] = windows.candidates(node, Side::Early).next()?.max(previous[node] + 1);
        unplaced.extend(force(trial, &mut table, node, previous[node]));
        windows = Windows::around(trial, &table);
    }
    Some(table.placement())
}

/// Less goes first: the slack, in a schedule as long as the critical path, halved for a node that is hard to fit.
fn urgency(trial: &Trial, windows: &Windows, length: i64, node: usize) -> (i64, i64, usize) {
    let (first, last) = windows.of(node);
    let latest = last.min(length - trial.height[node]);
    let slack = (latest - first.max(trial.earliest[node])).max(0).min(last - first);
    let wide = trial.folded.ways(node)[0].1.iter().map(|usage| usage.amount).sum::<u32>() > 1;
    (if wide { slack / 2 } else { slack }, last - first, node)
}

/// Early if that shortens more lifetimes than it stretches.
fn side(trial: &Trial, table: &Table, node: usize) -> Side {
    let lifetimes = &trial.model.lifetimes;
    let placed = |other: usize| other != node && table.date(other).is_some();
    let mut pull = 0;
    for value in lifetimes.touched_by[node].iter().map(|&index| &lifetimes.values[index]) {
        if value.producers.contains(&node) {
            pull -= value.size * i64::from(value.consumers.iter().any(|&(other, _)| placed(other)));
        } else {
            pull += value.size * i64::from(value.producers.iter().any(|&other| placed(other)));
        }
    }
    match pull.cmp(&0) {
        Ordering::Greater => Side::Early,
        Ordering::Less => Side::Late,
        Ordering::Equal => side_of_neighbours(trial, table, node),
    }
}

/// Places `node` at `date`, and returns the nodes that had to go.
fn force(trial: &Trial, table: &mut Table, node: usize, date: i64) -> Vec<usize> {
    let mut implied = Windows::new(trial);
    implied.fix(node, date);
    let contradicted = |&other: &usize| {
        let (first, last) = implied.of(other);
        table.date(other).is_some_and(|date| date < first || date > last)
    };
    let mut ejected: Vec<usize> = (0..trial.len()).filter(contradicted).collect();
    ejected.iter().for_each(|&other| table.remove(other));
    if !table.place(node, date) {
        ejected.extend(table.force(node, date));
    }
    ejected
}

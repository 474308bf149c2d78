//! Backtracking over several priority lists (after Ruttenberg, Gao, Stoutchinin and Lichtenstein, PLDI 1996).
//!
//! Nodes are placed in the order of a list. When one has no free row, placements are undone up to a catch
//! point: the latest node without which it would have one. That node moves on to its next date.

use std::cmp::Reverse;

use super::swing;
use super::trial::Trial;
use super::windows::{Windows, side_of_neighbours};
use crate::table::{Placement, Table};

/// Placements allowed for each node, in each list.
const BUDGET_RATIO: usize = 6;

pub(super) fn schedule(trial: &Trial) -> Option<Placement> {
    let sorted = |key: &dyn Fn(usize) -> (i64, i64)| {
        let mut list = trial.graph.order.clone();
        list.sort_by_key(|&node| Reverse(key(node)));
        list
    };
    let recurrent = |node: usize| i64::from(trial.graph.components[trial.graph.component_of[node]].len() > 1);
    let width = |node: usize| trial.model.class(node).least_demand(|_| true) as i64;
    // The order of the source comes first: it tends to hold few registers.
    search(trial, &trial.graph.source_order())
        .or_else(|| search(trial, &swing::order(trial)))
        .or_else(|| search(trial, &sorted(&|node| (recurrent(node), trial.height[node]))))
        .or_else(|| search(trial, &sorted(&|node| (recurrent(node), trial.earliest[node]))))
        .or_else(|| search(trial, &sorted(&|node| (width(node), trial.height[node]))))
}

fn search(trial: &Trial, list: &[usize]) -> Option<Placement> {
    let mut table = Table::new(&trial.folded);
    let mut windows = Windows::new(trial);
    // For each placed node: its untried dates, and the windows before it.
    let mut choices = Vec::new();
    let mut resumed = None;
    for _ in 0..=BUDGET_RATIO * list.len() {
        let Some(&node) = list.get(choices.len()) else { return Some(table.placement()) };
        let exhausts = resumed.is_some();
        let mut dates = resumed
            .take()
            .unwrap_or_else(|| windows.candidates(node, side_of_neighbours(trial, &table, node)));
        if let Some(date) = table.place_first(node, &mut dates) {
            choices.push((dates, windows.mark()));
            windows.fix(node, date);
            continue;
        }
        while resumed.is_none() {
            let (dates, mark) = choices.pop()?;
            table.remove(list[choices.len()]);
            windows.undo(mark);
            let side = side_of_neighbours(trial, &table, node);
            if exhausts || table.place_first(node, windows.candidates(node, side)).is_some() {
                table.remove(node);
                resumed = Some(dates);
            }
        }
    }
    None
}

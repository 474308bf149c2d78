//! Swing modulo scheduling (Llosa, González, Ayguadé and Valero, PACT 1996).
//!
//! Nodes are ordered so that most have only predecessors or only successors before them, recurrences first.
//! Each is then placed once, as close to those neighbours as the table allows.

use std::collections::BinaryHeap;

use super::trial::Trial;
use super::windows::{Windows, side_of_neighbours};
use crate::graph::NO_PATH;
use crate::table::{Placement, Table};

pub(super) fn schedule(trial: &Trial) -> Option<Placement> {
    let mut table = Table::new(&trial.folded);
    let mut windows = Windows::new(trial);
    for node in order(trial) {
        let date =
            table.place_first(node, windows.candidates(node, side_of_neighbours(trial, &table, node)))?;
        windows.fix(node, date);
    }
    Some(table.placement())
}

pub(super) fn order(trial: &Trial) -> Vec<usize> {
    let mut ordering = Ordering { trial, ordered: vec![false; trial.len()], order: Vec::new() };
    for recurrence in recurrences(trial) {
        let set = ordering.with_connecting_paths(recurrence);
        ordering.extend(&set);
    }
    ordering.extend(&vec![true; trial.len()]);
    ordering.order
}

/// The components of several nodes, least slack first. The slack is that of the tightest circuit through
/// the first and the last node.
fn recurrences<'a>(trial: &Trial<'a>) -> Vec<&'a [usize]> {
    let graph = trial.graph;
    let mut recurrences: Vec<&[usize]> =
        graph.components.iter().filter(|nodes| nodes.len() > 1).map(Vec::as_slice).collect();
    recurrences.sort_by_cached_key(|nodes| {
        let slack = |node: usize| {
            let paths = graph.paths_within(node, trial.ii);
            let closing = graph.predecessors[node].iter().filter(|edge| edge.from != node);
            closing.map(|edge| -paths[edge.from] - edge.weight(trial.ii)).min()
        };
        slack(nodes[0]).min(slack(nodes[nodes.len() - 1]))
    });
    recurrences
}

struct Ordering<'a> {
    trial: &'a Trial<'a>,
    ordered: Vec<bool>,
    order: Vec<usize>,
}

impl Ordering<'_> {
    /// A recurrence, and the nodes on paths between it and what is already ordered.
    fn with_connecting_paths(&self, recurrence: &[usize]) -> Vec<bool> {
        let mut after = vec![NO_PATH; self.trial.len()];
        self.order.iter().chain(recurrence).for_each(|&node| after[node] = 0);
        let mut before = after.clone();
        self.trial.graph.push_later(self.trial.ii, &mut after);
        self.trial.graph.extend_tails(self.trial.ii, &mut before);
        after.iter().zip(before).map(|(&after, before)| after > NO_PATH && before > NO_PATH).collect()
    }

    /// Orders the nodes of `set`, sweeping up and down in turn.
    fn extend(&mut self, set: &[bool]) {
        let trial = self.trial;
        let mut deepest: Vec<usize> =
            (0..trial.len()).filter(|&node| set[node] && !self.ordered[node]).collect();
        deepest.sort_by_key(|&node| (trial.earliest[node], trial.graph.rank[node]));
        // How much of the order has offered its neighbours to the upward and to the downward sweep.
        let mut offered = [0, 0];
        let mut seed = None;
        loop {
            let before = self.order.len();
            self.sweep(set, true, &mut offered[0], seed.take());
            self.sweep(set, false, &mut offered[1], None);
            if self.order.len() == before {
                seed = std::iter::from_fn(|| deepest.pop()).find(|&node| !self.ordered[node]);
                if seed.is_none() {
                    return;
                }
            }
        }
    }

    /// Takes the deepest predecessor, or the highest successor, of the ordered nodes until none is left.
    fn sweep(&mut self, set: &[bool], upward: bool, offered: &mut usize, seed: Option<usize>) {
        let Trial { graph, earliest, height, .. } = self.trial;
        let entry = |node: usize| {
            (if upward { earliest[node] } else { height[node] }, earliest[node] + height[node], node)
        };
        let mut frontier: BinaryHeap<_> = seed.into_iter().map(entry).collect();
        loop {
            for &node in &self.order[*offered..] {
                let edges = if upward { &graph.predecessors[node] } else { &graph.successors[node] };
                let neighbours = edges
                    .iter()
                    .filter(|edge| edge.distance == 0)
                    .map(|edge| if upward { edge.from } else { edge.to });
                frontier.extend(neighbours.filter(|&next| set[next] && !self.ordered[next]).map(entry));
            }
            *offered = self.order.len();
            let Some((.., node)) = frontier.pop() else { return };
            if !std::mem::replace(&mut self.ordered[node], true) {
                self.order.push(node);
            }
        }
    }
}

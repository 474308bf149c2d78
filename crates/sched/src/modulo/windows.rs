//! The earliest and latest date that the placed nodes leave to each other node.
//!
//! These are the bounds that MinDist gives, kept by propagation, so no matrix is needed. A node placed inside
//! its window never empties another's: only resources can make a placement fail.

use std::collections::VecDeque;

use super::trial::Trial;
use crate::graph::NO_PATH;
use crate::table::Table;

/// The end of its window that a node starts from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Side {
    Early,
    Late,
    /// No placed neighbour draws it to either end.
    Free,
}

pub(super) struct Windows<'a> {
    trial: &'a Trial<'a>,
    earliest: Vec<i64>,
    /// The latest dates, negated, so that both bounds only ever rise.
    tails: Vec<i64>,
    /// Each change: the node and its former bounds.
    trail: Vec<(usize, i64, i64)>,
    queue: VecDeque<(usize, i64)>,
}

impl<'a> Windows<'a> {
    pub fn new(trial: &'a Trial<'a>) -> Self {
        let open = vec![NO_PATH; trial.len()];
        Self { trial, earliest: open.clone(), tails: open, trail: Vec::new(), queue: VecDeque::new() }
    }

    /// The windows that the nodes in `table` leave. Their dates must agree with MinDist.
    pub fn around(trial: &'a Trial<'a>, table: &Table) -> Self {
        let mut windows = Self::new(trial);
        for (node, date) in (0..trial.len()).filter_map(|node| Some((node, table.date(node)?))) {
            (windows.earliest[node], windows.tails[node]) = (date, -date);
        }
        trial.graph.push_later(trial.ii, &mut windows.earliest);
        trial.graph.extend_tails(trial.ii, &mut windows.tails);
        windows
    }

    pub fn of(&self, node: usize) -> (i64, i64) {
        (self.earliest[node], -self.tails[node])
    }

    /// The dates to try for `node`, best first; each row at most once.
    pub fn candidates(&self, node: usize, side: Side) -> impl Iterator<Item = i64> + use<> {
        let (first, last) = self.of(node);
        let start = match side {
            Side::Early if first > NO_PATH => first,
            Side::Late if last < -NO_PATH => last,
            _ => self.trial.earliest[node].clamp(first, last),
        };
        (start..=last).chain((first..start).rev()).take(self.trial.ii as usize)
    }

    /// Narrows the windows for a node placed at `date`, which is inside its own.
    pub fn fix(&mut self, node: usize, date: i64) {
        let Trial { graph, ii, .. } = *self.trial;
        self.queue.push_back((node, date));
        while let Some((node, date)) = self.queue.pop_front() {
            if date > self.earliest[node] {
                self.trail.push((node, self.earliest[node], self.tails[node]));
                self.earliest[node] = date;
                let pushed = graph.successors[node].iter().map(|edge| (edge.to, date + edge.weight(ii)));
                self.queue.extend(pushed.filter(|&(next, date)| date > self.earliest[next]));
            }
        }
        self.queue.push_back((node, -date));
        while let Some((node, tail)) = self.queue.pop_front() {
            if tail > self.tails[node] {
                self.trail.push((node, self.earliest[node], self.tails[node]));
                self.tails[node] = tail;
                let pushed = graph.predecessors[node].iter().map(|edge| (edge.from, tail + edge.weight(ii)));
                self.queue.extend(pushed.filter(|&(next, tail)| tail > self.tails[next]));
            }
        }
    }

    /// A point that `undo` can return to.
    pub fn mark(&self) -> usize {
        self.trail.len()
    }

    pub fn undo(&mut self, mark: usize) {
        for (node, earliest, tail) in self.trail.drain(mark..).rev() {
            (self.earliest[node], self.tails[node]) = (earliest, tail);
        }
    }
}

/// The side on which `node` has placed neighbours in its own iteration; early if it has both.
pub(super) fn side_of_neighbours(trial: &Trial, table: &Table, node: usize) -> Side {
    let placed = |other: usize, distance: i64| {
        distance == 0 && Some(other) != trial.model.origin && table.date(other).is_some()
    };
    if trial.graph.predecessors[node].iter().any(|edge| placed(edge.from, edge.distance)) {
        Side::Early
    } else if trial.graph.successors[node].iter().any(|edge| placed(edge.to, edge.distance)) {
        Side::Late
    } else {
        Side::Free
    }
}

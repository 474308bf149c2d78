//! The edge of a list schedule as it grows: which nodes have all their predecessors, and from when they may start.

use super::frame::Frame;
use crate::graph::Edge;

/// Its units are groups of nodes that start together, in topological order. Edges that point back are ignored.
pub(super) struct Frontier<'a> {
    frame: &'a Frame,
    groups: &'a [Vec<usize>],
    group_of: Vec<usize>,
    /// By node. It is a lower bound until the node starts.
    pub dates: Vec<i64>,
    /// By group, the edges from earlier groups that have not started.
    blockers: Vec<usize>,
    /// Groups that have lost their last blocker, each with its earliest date. The scheduler takes them from here.
    pub released: Vec<(i64, usize)>,
}

impl<'a> Frontier<'a> {
    pub fn new(frame: &'a Frame, groups: &'a [Vec<usize>], dates: Vec<i64>) -> Self {
        let mut group_of = vec![0; dates.len()];
        for (index, group) in groups.iter().enumerate() {
            group.iter().for_each(|&node| group_of[node] = index);
        }
        let blockers = vec![0; groups.len()];
        let mut frontier = Self { frame, groups, group_of, dates, blockers, released: Vec::new() };
        for edge in frame.model.graph.edges() {
            frontier.blockers[frontier.group_of[edge.to]] += usize::from(frontier.is_forward(edge));
        }
        (0..groups.len()).for_each(|group| frontier.release(group));
        frontier
    }

    pub fn start(&mut self, group: usize, date: i64) {
        for &node in &self.groups[group] {
            self.dates[node] = date;
            for edge in &self.frame.model.graph.successors[node] {
                if self.is_forward(edge) {
                    self.dates[edge.to] = self.dates[edge.to].max(date + edge.latency);
                    self.blockers[self.group_of[edge.to]] -= 1;
                    self.release(self.group_of[edge.to]);
                }
            }
        }
    }

    fn is_forward(&self, edge: &Edge) -> bool {
        self.group_of[edge.from] < self.group_of[edge.to]
    }

    fn release(&mut self, group: usize) {
        if self.blockers[group] == 0 {
            let date = self.groups[group].iter().map(|&node| self.dates[node]).max().unwrap_or(0);
            self.released.push((date, group));
        }
    }
}

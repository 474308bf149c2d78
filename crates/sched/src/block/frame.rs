//! A block as the list schedulers see it: start no node before its head, and minimize the greatest
//! `date + tail`. That form is its own mirror image, so only top-down schedulers are needed.

use std::cell::OnceCell;

use crate::bounds::demand::least_finish;
use crate::graph::NO_PATH;
use crate::model::Model;

/// Tails are modified only in blocks where that takes at most about this many steps.
const MAX_MODIFY_STEPS: usize = 1_000_000;

pub(super) struct Frame {
    pub model: Model,
    /// Both are closed under the edges. A tail may be `NO_PATH`.
    pub heads: Vec<i64>,
    pub tails: Vec<i64>,
    modified: OnceCell<Vec<i64>>,
}

impl Frame {
    pub fn new(model: Model, mut heads: Vec<i64>, mut tails: Vec<i64>) -> Self {
        model.graph.push_later(0, &mut heads);
        model.graph.extend_tails(0, &mut tails);
        Self { model, heads, tails, modified: OnceCell::new() }
    }

    /// The same block with time reversed: a date there is the negated date here, but for a common shift.
    pub fn mirrored(&self) -> Self {
        // A node without a tail is free to end after all others.
        let least = self.tails.iter().copied().filter(|&tail| tail > NO_PATH).min().unwrap_or(0);
        let free = least - self.model.sequential_length();
        let heads = self.tails.iter().map(|&tail| if tail > NO_PATH { tail } else { free }).collect();
        Self::new(self.model.mirrored(), heads, self.heads.clone())
    }

    /// A period within which nothing wraps around.
    pub fn period(&self) -> i64 {
        let spread =
            self.heads.iter().max().zip(self.heads.iter().min()).map_or(0, |(last, first)| last - first);
        spread + self.model.sequential_length() + self.model.longest_table() + 1
    }

    /// A lower bound on the greatest `date + tail`, for nodes with these heads and tails.
    pub fn least_cost(&self, heads: &[i64], tails: &[i64]) -> i64 {
        let counted = || (0..heads.len()).filter(|&node| heads[node] > NO_PATH && tails[node] > NO_PATH);
        let finishes = self.model.demands.iter().filter_map(|demand| {
            let mut work: Vec<_> = counted()
                .flat_map(|node| demand.work(self.model.class_of[node], heads[node], tails[node]))
                .collect();
            least_finish(&mut work, demand.capacity)
        });
        counted().map(|node| heads[node] + tails[node]).chain(finishes).max().unwrap_or(NO_PATH)
    }

    /// Tails that also count the resources which each node's descendants need. They are still lower bounds.
    pub fn modified_tails(&self) -> &[i64] {
        self.modified.get_or_init(|| {
            let graph = &self.model.graph;
            let mut tails = self.tails.clone();
            if graph.len() * (graph.edges().count() + graph.len() * self.model.demands.len())
                > MAX_MODIFY_STEPS
            {
                return tails;
            }
            for &node in graph.order.iter().rev() {
                let mut delays = vec![NO_PATH; graph.len()];
                delays[node] = 0;
                graph.push_later(0, &mut delays);
                tails[node] = self.least_cost(&delays, &tails);
            }
            graph.extend_tails(0, &mut tails);
            tails
        })
    }
}

//! A loop at one trial II: what every modulo engine starts from.

use std::cell::OnceCell;

use crate::graph::Graph;
use crate::min_dist::MinDist;
use crate::model::Model;
use crate::table::Folded;

/// MinDist is not computed if that would take more steps than this.
const MAX_MIN_DIST_STEPS: u64 = 4_000_000;

pub(crate) struct Trial<'a> {
    pub model: &'a Model,
    pub graph: &'a Graph,
    pub ii: i64,
    pub folded: Folded<'a>,
    /// The longest path to each node: its earliest date.
    pub earliest: Vec<i64>,
    /// The longest path from each node.
    pub height: Vec<i64>,
    min_dists: OnceCell<Option<Vec<MinDist>>>,
}

impl<'a> Trial<'a> {
    /// `ii` must be at least RecMII. There is no trial if an operation collides with itself.
    pub fn new(model: &'a Model, ii: u32) -> Option<Self> {
        let (graph, ii) = (&model.graph, i64::from(ii));
        let folded = Folded::new(model, ii);
        let mut earliest = vec![0; model.len()];
        let mut height = earliest.clone();
        graph.push_later(ii, &mut earliest);
        graph.extend_tails(ii, &mut height);
        folded.is_possible().then_some(Self {
            model,
            graph,
            ii,
            folded,
            earliest,
            height,
            min_dists: OnceCell::new(),
        })
    }

    pub fn len(&self) -> usize {
        self.model.len()
    }

    /// About how many edges `min_dists` visits.
    pub fn min_dist_steps(&self) -> u64 {
        let steps = |component: &Vec<usize>| {
            let edges: usize = component.iter().map(|&node| self.graph.predecessors[node].len()).sum();
            (edges * component.iter().filter(|&&node| self.model.holds_resources(node)).count()) as u64
        };
        self.graph.components.iter().map(steps).sum()
    }

    /// MinDist among the nodes of each component that hold resources, unless the components are too large.
    pub fn min_dists(&self) -> Option<&[MinDist]> {
        let compute = || MinDist::of_components(self.graph, self.ii, |node| self.model.holds_resources(node));
        self.min_dists.get_or_init(|| (self.min_dist_steps() <= MAX_MIN_DIST_STEPS).then(compute)).as_deref()
    }

    pub fn satisfies_edges(&self, dates: &[i64]) -> bool {
        self.graph.edges().all(|edge| dates[edge.to] - dates[edge.from] >= edge.weight(self.ii))
    }

    /// The first and last date that the other nodes' `dates` leave to `node`.
    pub fn window(&self, node: usize, dates: &[i64]) -> (i64, i64) {
        let before = self.graph.predecessors[node].iter().filter(|edge| edge.from != node);
        let after = self.graph.successors[node].iter().filter(|edge| edge.to != node);
        (
            before.map(|edge| dates[edge.from] + edge.weight(self.ii)).max().unwrap_or(i64::MIN / 4),
            after.map(|edge| dates[edge.to] - edge.weight(self.ii)).min().unwrap_or(i64::MAX / 4),
        )
    }
}

//! A loop at one trial II: what every modulo engine starts from.

use crate::graph::Graph;
use crate::model::Model;
use crate::table::Folded;

pub(crate) struct Trial<'a> {
    pub model: &'a Model,
    pub graph: &'a Graph,
    pub ii: i64,
    pub folded: Folded<'a>,
    /// The longest path to each node: its earliest date.
    pub earliest: Vec<i64>,
    /// The longest path from each node.
    pub height: Vec<i64>,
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
        folded.is_possible().then_some(Self { model, graph, ii, folded, earliest, height })
    }

    pub fn len(&self) -> usize {
        self.model.len()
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

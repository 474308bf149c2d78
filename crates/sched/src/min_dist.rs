//! MinDist: the longest paths, at one II, among chosen nodes of one strongly connected component.
//!
//! Any dates for those nodes that respect these lengths extend to the whole component.

use crate::graph::Graph;

#[derive(Clone, Debug)]
pub(crate) struct MinDist {
    pub nodes: Vec<usize>,
    lengths: Vec<i64>,
}

impl MinDist {
    /// One for each component that has a node which `keep` accepts.
    pub fn of_components(graph: &Graph, ii: i64, keep: impl Fn(usize) -> bool) -> Vec<Self> {
        let kept = graph
            .components
            .iter()
            .map(|component| component.iter().copied().filter(|&node| keep(node)).collect());
        kept.filter(|nodes: &Vec<usize>| !nodes.is_empty()).map(|nodes| Self::new(graph, ii, nodes)).collect()
    }

    fn new(graph: &Graph, ii: i64, nodes: Vec<usize>) -> Self {
        if nodes.len() == 1 {
            return Self { nodes, lengths: vec![0] };
        }
        let mut lengths = Vec::with_capacity(nodes.len() * nodes.len());
        for &source in &nodes {
            let paths = graph.paths_within(source, ii);
            lengths.extend(nodes.iter().map(|&node| paths[node]));
        }
        Self { nodes, lengths }
    }

    pub fn len(&self) -> usize {
        self.nodes.len()
    }

    /// The least that `date(to) - date(from)` can be. Both are positions in `nodes`.
    pub fn get(&self, from: usize, to: usize) -> i64 {
        self.lengths[from * self.len() + to]
    }

    /// By how much the difference of two dates can vary.
    pub fn play(&self, a: usize, b: usize) -> i64 {
        -self.get(a, b) - self.get(b, a)
    }

    /// The position around which the windows are narrowest.
    pub fn anchor(&self) -> usize {
        (0..self.len()).min_by_key(|&a| (0..self.len()).map(|b| self.play(a, b)).sum::<i64>()).unwrap_or(0)
    }

    /// Pairs of positions whose lengths imply all the others.
    pub fn essential_pairs(&self) -> Vec<(usize, usize)> {
        let all = 0..self.len();
        // Nodes without play between them imply each other's lengths, so the first stands for the rest.
        let leader = |node| all.clone().find(|&other| self.play(node, other) == 0).unwrap_or(node);
        let (leaders, followers): (Vec<usize>, Vec<usize>) =
            all.clone().partition(|&node| leader(node) == node);
        let mut pairs: Vec<_> =
            followers.into_iter().flat_map(|node| [(leader(node), node), (node, leader(node))]).collect();
        for &from in &leaders {
            for &to in leaders.iter().filter(|&&to| to != from) {
                let implies = |&via: &usize| {
                    via != from && via != to && self.get(from, via) + self.get(via, to) >= self.get(from, to)
                };
                if !leaders.iter().any(implies) {
                    pairs.push((from, to));
                }
            }
        }
        pairs
    }
}

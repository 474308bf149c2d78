//! The dominator tree of a reducible graph, after Cooper, Harvey and Kennedy, "A Simple, Fast Dominance
//! Algorithm". Back edges do not matter in such a graph, so one pass is enough.

use std::ops::Range;

use cranelift_entity::SecondaryMap;

use super::{Block, Flow, ROOT};

/// The blocks that can be reached, each before its successors unless the edge closes a cycle.
pub(super) fn reverse_postorder(flow: &Flow) -> Vec<Block> {
    let mut seen = SecondaryMap::<Block, bool>::new();
    let mut order = Vec::new();
    let mut path = vec![(ROOT, flow.successors(ROOT))];
    while let Some((block, remaining)) = path.pop() {
        // The last successor goes first, so that the result keeps the order of the source.
        let Some((&next, rest)) = remaining.split_last() else {
            order.push(block);
            continue;
        };
        path.push((block, rest));
        if !std::mem::replace(&mut seen[next], true) {
            path.push((next, flow.successors(next)));
        }
    }
    order.reverse();
    order
}

#[derive(Default)]
pub(super) struct Dominators {
    /// Reverse postorder.
    pub order: Vec<Block>,
    /// Each list follows `order`, so a header's first predecessor is its preheader.
    pub predecessors: SecondaryMap<Block, Vec<Block>>,
    pub parent: SecondaryMap<Block, Block>,
    rank: SecondaryMap<Block, usize>,
    /// The preorder numbers of the blocks that a block dominates; its own is the first.
    subtree: SecondaryMap<Block, Range<usize>>,
}

impl Dominators {
    pub fn new(flow: &Flow) -> Self {
        let mut tree = Self::default();
        let order = reverse_postorder(flow);
        for (rank, &block) in order.iter().enumerate() {
            tree.rank[block] = rank;
            flow.successors(block).iter().for_each(|&next| tree.predecessors[next].push(block));
        }
        for &block in &order[1..] {
            // From the last predecessor to the first, a long chain of them is climbed only once.
            let forward =
                tree.predecessors[block].iter().rev().filter(|&&from| tree.rank[from] < tree.rank[block]);
            let parent = forward.copied().reduce(|first, second| tree.common_dominator(first, second));
            tree.parent[block] = parent.expect("a forward edge enters each block that is reached");
        }
        tree.order = order;
        tree.number_subtrees();
        tree
    }

    fn common_dominator(&self, mut first: Block, mut second: Block) -> Block {
        while first != second {
            let later = if self.rank[first] > self.rank[second] { &mut first } else { &mut second };
            *later = self.parent[*later];
        }
        first
    }

    fn number_subtrees(&mut self) {
        let mut size = SecondaryMap::with_default(1);
        for &block in self.order[1..].iter().rev() {
            size[self.parent[block]] += size[block];
        }
        let mut next_free = SecondaryMap::with_default(1);
        self.subtree[ROOT] = 0..size[ROOT];
        for &block in &self.order[1..] {
            let start = next_free[self.parent[block]];
            next_free[self.parent[block]] += size[block];
            next_free[block] = start + 1;
            self.subtree[block] = start..start + size[block];
        }
    }

    pub fn subtree(&self, block: Block) -> Range<usize> {
        self.subtree[block].clone()
    }

    pub fn preorder(&self, block: Block) -> usize {
        self.subtree[block].start
    }

    pub fn is_reached(&self, block: Block) -> bool {
        !self.subtree[block].is_empty()
    }

    pub fn dominates(&self, above: Block, below: Block) -> bool {
        self.subtree[above].contains(&self.preorder(below))
    }

    /// The place of `from` among the predecessors of `to`.
    pub fn edge_index(&self, from: Block, to: Block) -> usize {
        self.predecessors[to].partition_point(|&other| self.rank[other] < self.rank[from])
    }

    /// For each block, where its dominance ends.
    pub fn frontiers(&self) -> SecondaryMap<Block, Vec<Block>> {
        let mut frontiers = SecondaryMap::<Block, Vec<Block>>::new();
        for &block in &self.order {
            for mut runner in self.predecessors[block].iter().copied() {
                while runner != self.parent[block] && frontiers[runner].last() != Some(&block) {
                    frontiers[runner].push(block);
                    runner = self.parent[runner];
                }
            }
        }
        frontiers
    }
}

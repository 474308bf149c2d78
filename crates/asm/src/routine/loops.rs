//! The natural loops of a routine, and how they nest.
//!
//! Headers are taken innermost first, and each loop is collapsed once found (Tarjan, 1974).
//! A cycle with several entries is no loop here.

use super::{BlockId, Routine};

#[derive(Clone, Debug)]
pub struct NaturalLoop {
    pub header: BlockId,
    /// In order, with those of its inner loops.
    pub blocks: Vec<BlockId>,
    pub parent: Option<usize>,
}

#[derive(Clone, Debug)]
pub struct LoopNest {
    /// A loop stands before those that hold it.
    pub loops: Vec<NaturalLoop>,
    /// For each block, the smallest loop that holds it.
    pub innermost: Vec<Option<usize>>,
    /// For each block, how many loops hold it.
    pub depths: Vec<u32>,
}

impl NaturalLoop {
    pub fn contains(&self, block: BlockId) -> bool {
        self.blocks.binary_search(&block).is_ok()
    }
}

impl LoopNest {
    pub fn new(routine: &Routine) -> Self {
        let count = routine.blocks.len();
        let mut nest = Self { loops: Vec::new(), innermost: vec![None; count], depths: vec![0; count] };
        let (search, predecessors) = (Search::new(routine), routine.predecessors());
        for &header in search.order.iter().rev() {
            if let Some(members) = nest.members(header, &search, &predecessors) {
                nest.add(header, members);
            }
        }
        nest
    }

    fn outermost(&self, block: BlockId) -> Option<usize> {
        std::iter::successors(self.innermost[block.0], |&inner| self.loops[inner].parent).last()
    }

    /// The loop's own blocks, and the headers of the loops directly inside it.
    fn members(
        &self,
        header: BlockId,
        search: &Search,
        predecessors: &[Vec<BlockId>],
    ) -> Option<Vec<BlockId>> {
        let is_latch = |latch: &&BlockId| search.descends_from(**latch, header);
        let mut pending: Vec<BlockId> = predecessors[header.0].iter().filter(is_latch).copied().collect();
        pending.first()?;
        let mut members = std::collections::BTreeSet::from([header]);
        while let Some(block) = pending.pop() {
            let block = self.outermost(block).map_or(block, |inner| self.loops[inner].header);
            if search.spans[block.0].is_some() && members.insert(block) {
                search.descends_from(block, header).then_some(())?;
                pending.extend(&predecessors[block.0]);
            }
        }
        Some(members.into_iter().collect())
    }

    fn add(&mut self, header: BlockId, members: Vec<BlockId>) {
        let (number, mut blocks) = (self.loops.len(), Vec::new());
        for member in members {
            if let Some(inner) = self.outermost(member) {
                self.loops[inner].parent = Some(number);
                blocks.extend(&self.loops[inner].blocks);
            } else {
                self.innermost[member.0] = Some(number);
                blocks.push(member);
            }
        }
        blocks.sort();
        blocks.iter().for_each(|block| self.depths[block.0] += 1);
        self.loops.push(NaturalLoop { header, blocks, parent: None });
    }
}

/// A depth-first search from the entry.
struct Search {
    order: Vec<BlockId>,
    /// For each block that was reached, its own and its descendants' places in the order.
    spans: Vec<Option<std::ops::Range<usize>>>,
}

impl Search {
    fn new(routine: &Routine) -> Self {
        let mut search = Self { order: Vec::new(), spans: vec![None; routine.blocks.len()] };
        let mut stack = Vec::from_iter(routine.blocks.first().map(|_| (BlockId(0), 0)));
        while let Some((block, visited)) = stack.pop() {
            let span = search.spans[block.0].get_or_insert_with(|| {
                search.order.push(block);
                search.order.len() - 1..0
            });
            span.end = search.order.len();
            if let Some(&next) = routine.blocks[block.0].successors.get(visited) {
                stack.push((block, visited + 1));
                stack.extend(search.spans[next.0].is_none().then_some((next, 0)));
            }
        }
        search
    }

    fn descends_from(&self, block: BlockId, ancestor: BlockId) -> bool {
        match (&self.spans[block.0], &self.spans[ancestor.0]) {
            (Some(own), Some(span)) => span.contains(&own.start),
            _ => false,
        }
    }
}

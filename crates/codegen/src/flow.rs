//! A program's control flow: which loop each block is in, who dominates whom, and the order of the text.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use crate::program::{Exit, Program, Step};

/// So many values of a loop's next iteration may be computed before the test that leaves it.
const MOST_SPECULATED: usize = 16;

#[derive(Debug)]
pub struct Flow {
    /// For each block, the innermost loop that it can repeat in.
    pub within: Vec<Option<usize>>,
    /// For each loop, the next one out.
    pub parents: Vec<Option<usize>>,
    pub depths: Vec<u32>,
    /// The reachable blocks. Those of a loop are adjacent, and each follows all that lead forward to it.
    pub order: Vec<usize>,
    /// For each block, the numbers of its subtree in the dominator tree, starting with its own.
    subtrees: Vec<std::ops::Range<usize>>,
}

impl Flow {
    /// Also removes the blocks that only pass control on.
    pub fn new(program: &mut Program) -> Self {
        let mut flow = Self {
            within: vec![None; program.blocks.len()],
            parents: vec![None; program.loops.len()],
            depths: vec![0; program.blocks.len()],
            order: Vec::new(),
            subtrees: Vec::new(),
        };
        flow.find_loops(program);
        flow.skip_empty_blocks(program);
        flow.lay_out(program);
        flow.find_dominators(program);
        flow
    }

    pub fn dominates(&self, block: usize, other: usize) -> bool {
        self.subtrees[block].contains(&self.subtrees[other].start)
    }

    /// The loops around a block, from the innermost out.
    pub fn loops_around(&self, block: usize) -> impl Iterator<Item = usize> + '_ {
        std::iter::successors(self.within[block], |&inner| self.parents[inner])
    }

    /// Walks back from each loop's latches, inner loops first, and over each of those in one step.
    fn find_loops(&mut self, program: &Program) {
        let predecessors = predecessors(program, 0..program.blocks.len());
        for (number, found) in program.loops.iter().enumerate().rev() {
            let mut pending = predecessors[found.header].clone();
            pending.retain(|&block| block != found.preheader);
            if !pending.is_empty() {
                self.within[found.header] = Some(number);
            }
            while let Some(block) = pending.pop() {
                match self.loops_around(block).last() {
                    Some(outermost) if outermost == number => {}
                    Some(inner) => {
                        self.parents[inner] = Some(number);
                        pending.push(program.loops[inner].preheader);
                    }
                    None => {
                        self.within[block] = Some(number);
                        pending.extend(&predecessors[block]);
                    }
                }
            }
        }
        self.depths =
            (0..program.blocks.len()).map(|block| self.loops_around(block).count() as u32).collect();
    }

    /// Turns a branch to a jump into a branch to the jump's target. That makes most loops test at the bottom.
    fn skip_empty_blocks(&self, program: &mut Program) {
        let preheaders = BTreeSet::from_iter(program.loops.iter().map(|found| found.preheader));
        for (from, side) in (0..program.blocks.len()).flat_map(|block| [(block, 0), (block, 1)]) {
            let Exit::Branch(_, edges) = &program.blocks[from].exit else { continue };
            let (skipped, other) = (edges[side].to, edges[1 - side].to);
            let block = &program.blocks[skipped];
            let Exit::Jump(onward) = &block.exit else { continue };
            let is_back_edge =
                self.within[from].is_some_and(|inner| program.loops[inner].header == onward.to);
            let most_steps =
                if is_back_edge && self.depths[other] < self.depths[from] { MOST_SPECULATED } else { 0 };
            let is_cheap = block.steps.len() <= most_steps
                && block.steps.iter().all(|(step, _)| matches!(step, Step::Compute(_)))
                && self.depths[onward.to] == self.depths[from];
            if is_cheap
                && skipped > from
                && block.parameters.is_empty()
                && onward.to != other
                && !preheaders.contains(&skipped)
            {
                let onward = onward.clone();
                let steps = std::mem::take(&mut program.blocks[skipped].steps);
                program.blocks[from].steps.extend(steps);
                program.blocks[from].exit.edges_mut()[side] = onward;
            }
        }
    }

    fn is_back_edge(&self, program: &Program, from: usize, to: usize) -> bool {
        self.within[to]
            .map(|inner| &program.loops[inner])
            .is_some_and(|found| found.header == to && found.preheader != from)
    }

    fn forward_successors(&self, program: &Program, block: usize) -> Vec<usize> {
        let successors = program.blocks[block].exit.edges().iter().map(|edge| edge.to);
        successors.filter(|&to| !self.is_back_edge(program, block, to)).collect()
    }

    /// Each block is followed by a successor if one is ready, and else by the earliest block that is.
    fn lay_out(&mut self, program: &Program) {
        let mut waiting = vec![0; program.blocks.len()];
        let mut pending = vec![0];
        while let Some(block) = pending.pop() {
            for to in self.forward_successors(program, block) {
                waiting[to] += 1;
                pending.extend((waiting[to] == 1).then_some(to));
            }
        }
        // The deepest blocks come first, so a loop is finished before anything after it is begun.
        let mut ready = BTreeSet::from([(Reverse(0), 0)]);
        let mut next = None;
        while let Some((_, block)) = next.and_then(|key| ready.take(&key)).or_else(|| ready.pop_first()) {
            self.order.push(block);
            let mut released = Vec::new();
            for to in self.forward_successors(program, block) {
                waiting[to] -= 1;
                released.extend((waiting[to] == 0).then_some((Reverse(self.depths[to]), to)));
            }
            ready.extend(&released);
            let deepest = ready.first().map(|first| first.0);
            next = released.into_iter().filter(|key| Some(key.0) == deepest).min();
        }
    }

    fn find_dominators(&mut self, program: &Program) {
        let count = program.blocks.len();
        let predecessors = predecessors(program, self.order.iter().copied());
        let (mut parents, mut levels) = (vec![0; count], vec![0; count]);
        for &block in &self.order[1..] {
            let forward =
                predecessors[block].iter().copied().filter(|&from| !self.is_back_edge(program, from, block));
            let common = forward.reduce(|mut one, mut other| {
                while one != other {
                    if levels[one] > levels[other] { one = parents[one] } else { other = parents[other] }
                }
                one
            });
            parents[block] = common.unwrap_or(0);
            levels[block] = levels[parents[block]] + 1;
        }
        let mut sizes = vec![1; count];
        self.order[1..].iter().rev().for_each(|&block| sizes[parents[block]] += sizes[block]);
        self.subtrees = vec![0..sizes[0]; count];
        let mut next_free = vec![1; count];
        for &block in &self.order[1..] {
            let start = next_free[parents[block]];
            next_free[parents[block]] += sizes[block];
            (self.subtrees[block], next_free[block]) = (start..start + sizes[block], start + 1);
        }
    }
}

fn predecessors(program: &Program, blocks: impl Iterator<Item = usize>) -> Vec<Vec<usize>> {
    let mut predecessors = vec![Vec::new(); program.blocks.len()];
    for block in blocks {
        program.blocks[block].exit.edges().iter().for_each(|edge| predecessors[edge.to].push(block));
    }
    predecessors
}

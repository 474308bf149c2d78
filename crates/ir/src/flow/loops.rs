//! Finds the loops, outermost first, as the strongly connected components that remain when a loop's
//! header is taken out, and brings each into normal form.
//!
//! Afterwards the graph is reducible, a header has exactly two predecessors (a preheader that only jumps
//! to it, and a latch), and an edge that leaves just one loop leads to a block that only that loop reaches.
//! A block that dominated another still does.

use std::collections::BTreeMap;

use cranelift_entity::{EntityRef, PrimaryMap, SecondaryMap, entity_impl};

use super::dominators::reverse_postorder;
use super::{Block, Case, Exit, Flow, FlowError, ROOT};
use crate::{MAX_NESTING, Type};

#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct Loop(u32);
entity_impl!(Loop, "loop");

/// Stands for the function itself, with [`ROOT`] as its header.
const OUTERMOST: Loop = Loop(0);

pub(super) struct LoopData {
    pub header: Block,
    pub parent: Loop,
    pub depth: usize,
}

#[derive(Default)]
pub(super) struct Forest {
    pub loops: PrimaryMap<Loop, LoopData>,
    pub innermost: SecondaryMap<Block, Loop>,
}

/// A block, and the index of one of its successors.
type Edge = (Block, usize);

pub(super) fn normalize(flow: &mut Flow) -> Result<Forest, FlowError> {
    bypass_empty_blocks(flow);
    let mut pending = vec![(OUTERMOST, reverse_postorder(flow))];
    let mut finder = Finder { flow, forest: Forest::default(), visit_number: SecondaryMap::new() };
    finder.forest.loops.push(LoopData { header: ROOT, parent: OUTERMOST, depth: 0 });
    while let Some((outer, members)) = pending.pop() {
        if finder.forest.loops[outer].depth >= MAX_NESTING {
            return Err(FlowError::TooDeep(finder.flow.blocks[members[0]].position));
        }
        pending.extend(finder.loops_within(outer, members));
    }
    Ok(finder.forest)
}

/// Lets `if (c) break;` leave for the same block as the loop's own test. A block with several
/// predecessors stays: it may be all that tells a loop from the one nested in it.
fn bypass_empty_blocks(flow: &mut Flow) {
    let order = reverse_postorder(flow);
    let mut entries = SecondaryMap::<Block, usize>::new();
    order.iter().flat_map(|&block| flow.successors(block)).for_each(|&target| entries[target] += 1);
    for &block in order[1..].iter().rev() {
        for index in 0..flow.successors(block).len() {
            let target = flow.successors(block)[index];
            let data = &flow.blocks[target];
            let is_empty = !data.uses_variables && flow.function[data.region].ops.is_empty();
            if let Exit::Jump(beyond) = data.exit
                && is_empty
                && entries[target] == 1
            {
                flow.blocks[block].exit.targets_mut()[index] = beyond;
            }
        }
        if let Exit::Branch(_, [first, second]) = flow.blocks[block].exit
            && first == second
        {
            flow.blocks[block].exit = Exit::Jump(first);
        }
    }
}

struct Finder<'f, 'a> {
    flow: &'f mut Flow<'a>,
    forest: Forest,
    /// For the search for components: 0 before a block is visited, and the maximum once it is done.
    visit_number: SecondaryMap<Block, usize>,
}

impl Finder<'_, '_> {
    /// Normalizes the loops directly inside `outer`, and returns them with their blocks.
    fn loops_within(&mut self, outer: Loop, mut members: Vec<Block>) -> Vec<(Loop, Vec<Block>)> {
        let depth = self.forest.loops[outer].depth + 1;
        let mut inner = Vec::new();
        for cycle in self.cycles(outer, &members) {
            let id = self.forest.loops.push(LoopData { header: cycle[0], parent: outer, depth });
            cycle.iter().for_each(|&block| self.forest.innermost[block] = id);
            inner.push((id, cycle));
        }
        for (id, cycle) in &inner {
            members.extend(self.dedicate_exits(*id, cycle));
        }
        let mut entries = BTreeMap::<Loop, Vec<Edge>>::new();
        for edge in self.edges_from(&members) {
            let entered = self.forest.innermost[self.target(edge)];
            if self.forest.loops[entered].depth == depth && self.forest.innermost[edge.0] == outer {
                entries.entry(entered).or_default().push(edge);
            }
        }
        for (id, cycle) in &mut inner {
            self.give_one_entry(*id, cycle, &entries[id]);
            self.give_one_latch(*id, cycle);
        }
        inner
    }

    /// The components of `outer` that hold a cycle which avoids its header (Gabow's path-based search).
    fn cycles(&mut self, outer: Loop, members: &[Block]) -> Vec<Vec<Block>> {
        let header = self.forest.loops[outer].header;
        let number = &mut self.visit_number;
        members.iter().for_each(|&block| number[block] = 0);
        number[header] = 1;
        let (mut open, mut boundaries, mut found) = (vec![header], vec![1], Vec::new());
        let mut path = vec![(header, self.flow.successors(header))];
        while let Some((block, remaining)) = path.pop() {
            let Some((&next, rest)) = remaining.split_first() else {
                if boundaries.pop_if(|boundary| *boundary == number[block]).is_some() {
                    let component = open.split_off(number[block] - 1);
                    component.iter().for_each(|&member| number[member] = usize::MAX);
                    if block != header
                        && (component.len() > 1 || self.flow.successors(block).contains(&block))
                    {
                        found.push(component);
                    }
                }
                continue;
            };
            path.push((block, rest));
            if next == header || self.forest.innermost[next] != outer {
                continue;
            }
            if number[next] == 0 {
                open.push(next);
                number[next] = open.len();
                boundaries.push(open.len());
                path.push((next, self.flow.successors(next)));
            }
            while boundaries.pop_if(|boundary| *boundary > number[next]).is_some() {}
        }
        found
    }

    /// Puts a new block before each place in the parent that the loop leaves for, and returns them.
    fn dedicate_exits(&mut self, id: Loop, cycle: &[Block]) -> Vec<Block> {
        let parent = self.forest.loops[id].parent;
        let mut exits = BTreeMap::<Block, Vec<Edge>>::new();
        for edge in self.edges_from(cycle) {
            let reached = self.forest.innermost[self.target(edge)];
            let is_sibling =
                reached != id && reached != OUTERMOST && self.forest.loops[reached].parent == parent;
            if reached == parent || is_sibling {
                exits.entry(self.target(edge)).or_default().push(edge);
            }
        }
        exits.into_iter().map(|(target, edges)| self.funnel(&edges, target, parent)).collect()
    }

    fn give_one_entry(&mut self, id: Loop, cycle: &mut Vec<Block>, entries: &[Edge]) {
        let (header, parent) = (self.forest.loops[id].header, self.forest.loops[id].parent);
        if entries.iter().all(|&edge| self.target(edge) == header) {
            self.funnel(entries, header, parent);
        } else {
            self.add_dispatch(id, cycle, entries);
        }
    }

    /// Gives a cycle with several entries a new header, which branches on a variable to one of them.
    fn add_dispatch(&mut self, id: Loop, cycle: &mut Vec<Block>, entries: &[Edge]) {
        let parent = self.forest.loops[id].parent;
        let targets = entries.iter().map(|&edge| self.target(edge));
        let mut numbers: BTreeMap<Block, u128> = targets.map(|target| (target, 0)).collect();
        numbers.values_mut().zip(0..).for_each(|(slot, number)| *slot = number);
        let mut inside = self.edges_from(cycle);
        inside.retain(|&edge| numbers.contains_key(&self.target(edge)));

        self.flow.position = self.flow.blocks[cycle[0]].position;
        let choice = self.flow.variable(Type::I32);
        let header = self.flow.create_block();
        self.flow.switch_to(header);
        let cases: Vec<Case> =
            numbers.iter().map(|(&target, &number)| Case::single(number, target)).collect();
        let selector = self.flow.get(choice);
        self.flow.switch(selector, &cases[1..], cases[0].target);
        self.forest.loops[id].header = header;
        self.adopt_dispatch(id, cycle, header);

        let preheader = self.funnel(&[], header, parent);
        for (edges, next, home) in [(entries, preheader, parent), (&inside[..], header, id)] {
            for &edge in edges {
                let number = numbers[&self.target(edge)];
                let setter = self.funnel(&[edge], next, home);
                self.flow.switch_to(setter);
                let number = self.flow.constant(Type::I32, number);
                self.flow.set(choice, number);
                cycle.extend((home == id).then_some(setter));
            }
        }
    }

    /// Makes `header`, and the blocks of its switch, which are all newer, members of the loop.
    fn adopt_dispatch(&mut self, id: Loop, cycle: &mut Vec<Block>, header: Block) {
        let mut pending = vec![header];
        while let Some(block) = pending.pop() {
            self.forest.innermost[block] = id;
            cycle.push(block);
            pending.extend(self.flow.successors(block).iter().filter(|next| next.index() > header.index()));
        }
    }

    fn give_one_latch(&mut self, id: Loop, cycle: &mut Vec<Block>) {
        let header = self.forest.loops[id].header;
        let mut back_edges = self.edges_from(cycle);
        back_edges.retain(|&edge| self.target(edge) == header);
        if back_edges.len() > 1 {
            cycle.push(self.funnel(&back_edges, header, id));
        }
    }

    /// Leads `edges` to a new block of the loop `home`, which jumps to `target`.
    fn funnel(&mut self, edges: &[Edge], target: Block, home: Loop) -> Block {
        self.flow.position = self.flow.blocks[edges.first().map_or(target, |edge| edge.0)].position;
        let block = self.flow.create_block();
        self.flow.blocks[block].exit = Exit::Jump(target);
        self.forest.innermost[block] = home;
        for &(from, index) in edges {
            self.flow.blocks[from].exit.targets_mut()[index] = block;
        }
        block
    }

    fn edges_from(&self, blocks: &[Block]) -> Vec<Edge> {
        let edges = |block: Block| (0..self.flow.successors(block).len()).map(move |index| (block, index));
        blocks.iter().copied().flat_map(edges).collect()
    }

    fn target(&self, (from, index): Edge) -> Block {
        self.flow.successors(from)[index]
    }
}

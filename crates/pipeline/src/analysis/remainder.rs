//! Guesses whether a loop only finishes what a vectorized one has left, and so runs a few times at most.
//!
//! Compilers give such a pair one shape. The vector loop is followed by a test of whether its count was
//! the whole count, and short runs go round both to the same remainder. A wrong guess only costs speed.

use fugato_asm::{FlowGraph, Module};

use super::Trace;
use crate::sequence;

/// How many blocks may lie between the test and the remainder.
const FARTHEST: usize = 4;

pub(crate) fn is_remainder(module: &Module, graph: &FlowGraph, header: usize) -> bool {
    // Each block comes with whether another way joins the one from it to the header.
    let mut level = vec![(header, false)];
    for _ in 0..=FARTHEST {
        let mut earlier = Vec::new();
        for (block, is_joined) in level {
            let entries = graph.blocks[block].predecessors.iter().filter(|&&other| !repeats(graph, other));
            let is_joined = is_joined || entries.clone().count() > 1;
            earlier.extend(entries.map(|&entry| (entry, is_joined)));
        }
        let mut joined = earlier.iter().filter(|&&(block, is_joined)| is_joined && block != header + 1);
        if joined.any(|&(block, _)| tests_whole_count(module, graph, block)) {
            return true;
        }
        earlier.sort_unstable();
        earlier.dedup();
        level = earlier;
    }
    false
}

fn repeats(graph: &FlowGraph, block: usize) -> bool {
    graph.blocks[block].jumps.contains(&block)
}

/// Whether the block follows only a loop, and branches on whether two variables are equal.
fn tests_whole_count(module: &Module, graph: &FlowGraph, block: usize) -> bool {
    if !matches!(graph.blocks[block].predecessors[..], [only] if repeats(graph, only)) {
        return false;
    }
    let bundles = graph.blocks[block].bundles(module).map(|(_, bundle)| &bundle.instructions);
    let trace = Trace::new(module.machine, &sequence::steps(module.machine, bundles));
    trace.taken.iter().flatten().filter_map(|condition| condition.relation()).any(|relation| {
        let [if_less, _, if_greater] = relation.holds;
        // The end of an outer loop looks alike, but has just stepped one side.
        if_less == if_greater
            && [relation.left, relation.right].iter().all(|side| side.as_register().is_some())
    })
}

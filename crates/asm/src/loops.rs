//! Finds the loops that hold no other loop.

use crate::FlowGraph;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Loop {
    pub header: usize,
    /// In the order of the text.
    pub blocks: Vec<usize>,
}

/// In the order of their headers in the text.
pub fn innermost_loops(graph: &FlowGraph) -> Vec<Loop> {
    let Search { entered, left, latches } = search(graph);
    let is_below =
        |block: usize, header: usize| entered[header] <= entered[block] && left[block] <= left[header];
    let body = |header: usize| {
        let mut blocks = std::collections::BTreeSet::from([header]);
        let mut pending = latches[header].clone();
        while let Some(block) = pending.pop() {
            if is_below(block, header) && blocks.insert(block) {
                if !latches[block].is_empty() {
                    return None;
                }
                pending.extend(&graph.blocks[block].predecessors);
            }
        }
        Some(Loop { header, blocks: blocks.into_iter().collect() })
    };
    (0..graph.blocks.len()).filter(|&header| !latches[header].is_empty()).filter_map(body).collect()
}

/// When a depth-first search entered and left each block, and the sources of the back edges to it.
struct Search {
    entered: Vec<usize>,
    left: Vec<usize>,
    latches: Vec<Vec<usize>>,
}

fn search(graph: &FlowGraph) -> Search {
    const NEVER: usize = usize::MAX;
    let count = graph.blocks.len();
    let mut search =
        Search { entered: vec![NEVER; count], left: vec![NEVER; count], latches: vec![Vec::new(); count] };
    let mut clock = 0;
    for root in 0..count {
        if search.entered[root] != NEVER {
            continue;
        }
        search.entered[root] = clock;
        let mut path = vec![(root, graph.successors(root))];
        while let Some((block, successors)) = path.last_mut() {
            clock += 1;
            match successors.next() {
                Some(next) if search.entered[next] == NEVER => {
                    search.entered[next] = clock;
                    path.push((next, graph.successors(next)));
                }
                Some(next) if search.left[next] == NEVER => search.latches[next].push(*block),
                Some(_) => {}
                None => {
                    search.left[*block] = clock;
                    path.pop();
                }
            }
        }
    }
    search
}

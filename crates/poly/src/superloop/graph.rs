//! The order that edges between instances impose on whole statements.

use super::sample::Edge;

/// The strongly connected parts of a group, in an order that all edges follow, and otherwise in the source's.
pub fn strong_parts(group: &[usize], edges: &[Edge]) -> Vec<Vec<usize>> {
    let count = group.iter().max().map_or(0, |last| last + 1);
    let mut reaches = vec![vec![false; count]; count];
    for edge in edges.iter().filter(|edge| edge.is_within(group)) {
        reaches[edge.statements[0]][edge.statements[1]] = true;
    }
    for &through in group {
        for &from in group {
            for &to in group {
                reaches[from][to] |= reaches[from][through] && reaches[through][to];
            }
        }
    }
    let (mut left, mut parts) = (group.to_vec(), Vec::new());
    left.sort_unstable();
    while let Some(&first) =
        left.iter().find(|&&own| left.iter().all(|&other| !reaches[other][own] || reaches[own][other]))
    {
        parts.push(left.extract_if(.., |other| *other == first || reaches[*other][first]).collect());
    }
    parts
}

pub fn within(edges: &[Edge], group: &[usize]) -> Vec<Edge> {
    edges.iter().copied().filter(|edge| edge.is_within(group)).collect()
}

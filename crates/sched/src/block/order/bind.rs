//! Arcs that leave nothing a reason to stand among the members of a fusion or a cluster.

use std::collections::BTreeMap;

use crate::{Arc, Problem};

/// Makes whatever precedes or follows one member do so for all, so that they become ready together.
/// It refuses if a path leaves the members and comes back.
pub(super) fn together(problem: &mut Problem, members: &[usize]) -> bool {
    let is_member = |operation: usize| members.contains(&operation);
    // Each other operation, with its greatest latency to or from a member.
    let (mut earlier, mut later) = (BTreeMap::new(), BTreeMap::new());
    for arc in problem.arcs.iter().filter(|arc| is_member(arc.from) != is_member(arc.to)) {
        let other = if is_member(arc.to) { earlier.entry(arc.from) } else { later.entry(arc.to) };
        let latency = other.or_insert(0);
        *latency = arc.latency.max(*latency);
    }
    let reached = reached_from(problem, later.keys().copied().collect());
    if earlier.keys().any(|&operation| reached[operation]) {
        return false;
    }
    for &member in members {
        problem.arcs.extend(earlier.iter().map(|(&from, &latency)| Arc { latency, ..order(from, member) }));
        problem.arcs.extend(later.iter().map(|(&to, &latency)| Arc { latency, ..order(member, to) }));
    }
    true
}

pub(super) fn order(from: usize, to: usize) -> Arc {
    Arc { from, to, latency: 0, distance: 0, value: None }
}

/// By operation, whether it is one of those or a path leads to it from one.
fn reached_from(problem: &Problem, mut pending: Vec<usize>) -> Vec<bool> {
    let mut successors = vec![Vec::new(); problem.operations.len()];
    problem.arcs.iter().for_each(|arc| successors[arc.from].push(arc.to));
    let mut reached = vec![false; successors.len()];
    while let Some(operation) = pending.pop() {
        if !std::mem::replace(&mut reached[operation], true) {
            pending.append(&mut successors[operation]);
        }
    }
    reached
}

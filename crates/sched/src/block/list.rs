//! List scheduling, top-down: by operation on the reservation table, or by cycle on the automaton.
//!
//! An arc that closes a circuit bounds how far apart two nodes may be. When one is broken, the node that
//! came too early is delayed and placed again.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use super::frame::Frame;
use super::frontier::Frontier;
use super::gate::Gate;
use crate::table::{Folded, Placement, Table};

/// Placements allowed for each node by `by_operation`.
const BUDGET_RATIO: usize = 64;
/// Passes allowed to `by_cycle`.
const PASSES: usize = 16;

/// Places the nodes by decreasing `priority`, which must not rise along an edge of positive latency.
pub(super) fn by_operation(frame: &Frame, folded: &Folded, priority: &[i64]) -> Option<Placement> {
    let graph = &frame.model.graph;
    let entry = |node: usize| (priority[node], Reverse(graph.rank[node]), node);
    let mut unplaced: BinaryHeap<_> = (0..graph.len()).map(entry).collect();
    let mut table = Table::new(folded);
    let mut earliest = frame.heads.clone();
    for _ in 0..=BUDGET_RATIO * graph.len() {
        let Some((.., node)) = unplaced.pop() else { return Some(table.placement()) };
        let date = table.place_first(node, earliest[node]..)?;
        for edge in &graph.successors[node] {
            earliest[edge.to] = earliest[edge.to].max(date + edge.latency);
            if table.date(edge.to).is_some_and(|date| date < earliest[edge.to]) {
                table.remove(edge.to);
                unplaced.push(entry(edge.to));
            }
        }
    }
    None
}

/// Fills one cycle after another. If `gated`, a node waits while starting it could exceed a register limit.
pub(super) fn by_cycle(frame: &Frame, folded: &Folded, priority: &[i64], gated: bool) -> Option<Placement> {
    let graph = &frame.model.graph;
    let mut groups = frame.model.rigid_groups();
    groups.sort_by_key(|group| graph.rank[group[0]]);
    let mut heads = frame.heads.clone();
    for _ in 0..PASSES {
        let dates = fill_cycles(frame, &groups, heads.clone(), priority, gated)?;
        let mut valid = true;
        for edge in graph.edges().filter(|edge| dates[edge.to] < dates[edge.from] + edge.latency) {
            heads[edge.to] = heads[edge.to].max(dates[edge.from] + edge.latency);
            valid = false;
        }
        if valid {
            // The automaton knows that alternatives exist, but the table may not find them.
            let order: Vec<i64> = dates.iter().map(|date| -date).collect();
            return Table::assign(folded, &dates).or_else(|| by_operation(frame, folded, &order));
        }
    }
    None
}

/// One pass over the cycles. Its units are the groups of nodes that must share a cycle, in topological order.
fn fill_cycles(
    frame: &Frame,
    groups: &[Vec<usize>],
    heads: Vec<i64>,
    priority: &[i64],
    gated: bool,
) -> Option<Vec<i64>> {
    let mut frontier = Frontier::new(frame, groups, heads);
    let mut gate = gated.then(|| Gate::new(&frame.model.lifetimes, groups));
    let (mut automaton, classes) = frame.model.automaton();
    let (mut state, mut now) = (automaton.start(), i64::MIN);
    let (mut waiting, mut refused) = (BinaryHeap::new(), Vec::new());
    let mut left = groups.len();
    while left > 0 {
        let (idle, before) = (state == automaton.start(), left);
        let mut ready = BinaryHeap::from(std::mem::take(&mut refused));
        loop {
            waiting.extend(frontier.released.drain(..).map(Reverse));
            while let Some(&Reverse((_, group))) = waiting.peek().filter(|next| next.0.0 <= now) {
                waiting.pop();
                ready.push((priority[groups[group][0]], Reverse(group)));
            }
            let Some(entry @ (_, Reverse(group))) = ready.pop() else { break };
            let next =
                groups[group].iter().try_fold(state, |state, &node| automaton.issue(state, classes[node]));
            match next.filter(|_| gate.as_mut().is_none_or(|gate| gate.admit(group))) {
                Some(next) => {
                    frontier.start(group, now);
                    (state, left) = (next, left - 1);
                }
                None => refused.push(entry),
            }
        }
        now = if idle && left == before { waiting.peek()?.0.0 } else { now + 1 };
        state = automaton.advance(state);
    }
    Some(frontier.dates)
}

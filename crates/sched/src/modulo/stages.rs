//! Stage scheduling (Eichenberger and Davidson, MICRO 1995): moving nodes by whole multiples of II keeps
//! every row, so the shortest lifetimes for those rows are the optimum of a difference program.

use super::trial::Trial;
use crate::difference::DifferenceProgram;
use crate::registers::Lifetime;

/// Moves nodes by multiples of `step` to minimize the lifetimes, weighted by register class, plus
/// `span_weight` times the length of the schedule. `dates` must satisfy the edges, and still do afterwards.
///
/// With a step of 1 this is the exact optimum without resources. With a greater one, the end of a value
/// with several consumers stays in its row, so a second call may gain more.
pub(super) fn minimize_lifetimes(
    trial: &Trial,
    dates: &mut [i64],
    step: i64,
    weights: &[i64],
    span_weight: i64,
) {
    let mut moves = Moves { program: DifferenceProgram::default(), dates: Vec::new(), step };
    for &date in dates.iter() {
        moves.event(date);
    }
    for edge in trial.graph.edges() {
        moves.require(edge.from, edge.to, edge.weight(trial.ii));
    }
    for value in trial.model.lifetimes.values.iter().filter(|value| weights[value.class] > 0) {
        let start = moves.first_of(&value.producers);
        let end = moves.last_of(value.consumers.iter().map(|&(node, distance)| (node, distance * trial.ii)));
        moves.program.charge(start, end, value.size * weights[value.class]);
    }
    if span_weight > 0 && !dates.is_empty() {
        let nodes: Vec<usize> = (0..dates.len()).collect();
        let (first, last) = (moves.first_of(&nodes), moves.last_of(nodes.iter().map(|&node| (node, 0))));
        moves.program.charge(first, last, span_weight);
    }
    for (date, steps) in dates.iter_mut().zip(moves.program.minimize()) {
        *date += steps * step;
    }
}

/// Whether the shortest possible lifetimes of some class need more than its limit in the average row.
pub(super) fn needs_too_many_registers(trial: &Trial) -> bool {
    let lifetimes = &trial.model.lifetimes;
    lifetimes.limits.iter().enumerate().any(|(class, limit)| {
        let Some(limit) = *limit else { return false };
        let weights: Vec<i64> = (0..lifetimes.limits.len()).map(|other| i64::from(other == class)).collect();
        let mut dates = trial.earliest.clone();
        minimize_lifetimes(trial, &mut dates, 1, &weights, 0);
        // The program lets a life end before it starts, so the sum must too, or it would be no minimum.
        let length = |value: &Lifetime| {
            let end = value.consumers.iter().map(|&(node, distance)| dates[node] + distance * trial.ii).max();
            i128::from(value.size) * i128::from(end.unwrap_or(0) - value.interval(trial.ii, &dates).0)
        };
        let total: i128 = lifetimes.values.iter().filter(|value| value.class == class).map(length).sum();
        total > i128::from(limit) * i128::from(trial.ii)
    })
}

/// A program whose variables count the steps by which events move.
struct Moves {
    program: DifferenceProgram,
    dates: Vec<i64>,
    step: i64,
}

impl Moves {
    fn event(&mut self, date: i64) -> usize {
        self.dates.push(date);
        self.program.variable(0)
    }

    fn require(&mut self, before: usize, after: usize, gap: i64) {
        let slack = self.dates[after] - self.dates[before] - gap;
        self.program.require(before, after, -(slack / self.step));
    }

    /// An event that none of `nodes` precedes.
    fn first_of(&mut self, nodes: &[usize]) -> usize {
        if let &[only] = nodes {
            return only;
        }
        let first = self.event(nodes.iter().map(|&node| self.dates[node]).min().unwrap_or(0));
        nodes.iter().for_each(|&node| self.require(first, node, 0));
        first
    }

    /// An event that moves with the last of some delayed nodes.
    fn last_of(&mut self, delayed: impl ExactSizeIterator<Item = (usize, i64)> + Clone) -> usize {
        if let (1, Some((only, _))) = (delayed.len(), delayed.clone().next()) {
            return only;
        }
        let last =
            self.event(delayed.clone().map(|(node, delay)| self.dates[node] + delay).max().unwrap_or(0));
        delayed.for_each(|(node, delay)| self.require(node, last, delay));
        last
    }
}

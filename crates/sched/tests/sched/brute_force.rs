//! Tries every date and alternative of a tiny problem. It shares nothing with the crate but the problem's types.

use std::collections::BTreeMap;

use fugato_sched::{Objective, Problem};

/// A period that no block of these tests reaches.
const NO_WRAP: i64 = 1 << 30;

/// Whether the loop has a schedule at `ii` in which no date exceeds `horizon`.
pub fn loop_fits(problem: &Problem, ii: u32, horizon: i64) -> bool {
    Enumeration { problem, ii: ii.into(), horizon, dates: Vec::new(), held: BTreeMap::new() }.extend()
}

/// Whether the block has a schedule of at most this cost in which no date exceeds `horizon`.
pub fn block_fits(problem: &Problem, objective: Objective, cost: i64, horizon: i64) -> bool {
    let mut problem = problem.clone();
    problem.arcs.retain(|arc| arc.distance == 0);
    for operation in &mut problem.operations {
        operation.deadline = match objective {
            Objective::Makespan => Some(operation.deadline.map_or(cost, |deadline| deadline.min(cost))),
            Objective::Lateness => operation.deadline.map(|deadline| deadline + cost),
        };
    }
    Enumeration { problem: &problem, ii: NO_WRAP, horizon, dates: Vec::new(), held: BTreeMap::new() }.extend()
}

struct Enumeration<'a> {
    problem: &'a Problem,
    ii: i64,
    horizon: i64,
    /// Of the first operations.
    dates: Vec<i64>,
    held: BTreeMap<(i64, usize), i64>,
}

impl Enumeration<'_> {
    fn extend(&mut self) -> bool {
        let Some(operation) = self.problem.operations.get(self.dates.len()) else { return true };
        let last =
            operation.deadline.map_or(self.horizon, |deadline| deadline - i64::from(operation.duration));
        for date in operation.release.unwrap_or(0)..=last.min(self.horizon) {
            self.dates.push(date);
            if self.arcs_hold() && self.registers_fit() {
                for alternative in 0..operation.alternatives.len().max(1) {
                    if self.book(alternative, 1) && self.extend() {
                        return true;
                    }
                    self.book(alternative, -1);
                }
            }
            self.dates.pop();
        }
        false
    }

    /// Each arc between dated operations, with the dates of its ends in one iteration's clock.
    fn dated_arcs(&self) -> impl Iterator<Item = (&fugato_sched::Arc, i64, i64)> {
        self.problem.arcs.iter().filter_map(|arc| {
            Some((
                arc,
                *self.dates.get(arc.from)?,
                self.dates.get(arc.to)? + i64::from(arc.distance) * self.ii,
            ))
        })
    }

    fn arcs_hold(&self) -> bool {
        self.dated_arcs().all(|(arc, from, to)| to - from >= arc.latency)
    }

    fn registers_fit(&self) -> bool {
        let Some(limit) = self.problem.register_classes[0].limit else { return true };
        let mut live = [0; 64];
        for (index, value) in self.problem.values.iter().enumerate() {
            let ends = || self.dated_arcs().filter(|(arc, ..)| arc.value == Some(index));
            if let Some((start, end)) = ends().map(|arc| arc.1).min().zip(ends().map(|arc| arc.2).max()) {
                (start..end).for_each(|date| live[date.rem_euclid(self.ii.min(64)) as usize] += value.size);
            }
        }
        live.iter().all(|&count| count <= limit)
    }

    /// Adds or removes the last operation's table, and tells whether it then fits.
    fn book(&mut self, alternative: usize, sign: i64) -> bool {
        let index = self.dates.len() - 1;
        let mut fits = true;
        for usage in self.problem.operations[index].alternatives.get(alternative).into_iter().flatten() {
            let row = (self.dates[index] + i64::from(usage.cycle)).rem_euclid(self.ii);
            let held = self.held.entry((row, usage.resource)).or_default();
            *held += sign * i64::from(usage.amount);
            fits &= *held <= i64::from(self.problem.resources[usage.resource].capacity);
        }
        fits
    }
}

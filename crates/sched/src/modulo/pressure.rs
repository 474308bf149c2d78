//! The registers held in each row, kept up to date while the local search moves nodes.

use super::repair::Constraints;
use super::trial::Trial;
use crate::registers::Lifetime;

pub(super) struct Pressure<'a> {
    trial: &'a Trial<'a>,
    /// By class and row: the limit less what is held.
    room: Vec<i64>,
    /// The number of the first row among the search's constraints.
    base: usize,
    /// Changes to `room` that an evaluation must take back.
    trail: Vec<(usize, i64)>,
}

impl<'a> Pressure<'a> {
    pub fn new(trial: &'a Trial<'a>, limits: &[Option<u32>], dates: &[i64], base: usize) -> Self {
        let (lifetimes, ii) = (&trial.model.lifetimes, trial.ii);
        let limits = limits.iter().map(|limit| limit.map_or(i64::MAX / 2, i64::from));
        let mut room: Vec<i64> = limits.flat_map(|limit| std::iter::repeat_n(limit, ii as usize)).collect();
        for value in &lifetimes.values {
            let (start, end) = value.interval(ii, dates);
            for date in start..end.min(start + ii) {
                room[index(trial, value, date)] -= value.size * ((end - date + ii - 1) / ii);
            }
        }
        Self { trial, room, base, trail: Vec::new() }
    }

    pub fn rows(&self) -> usize {
        self.room.len()
    }

    pub fn report(&self, constraints: &mut Constraints) {
        self.room
            .iter()
            .enumerate()
            .for_each(|(row, &room)| constraints.set_broken(self.base + row, room < 0));
    }

    /// Lists the nodes that begin or end a life in the constraint's row, and returns the work done.
    pub fn suspects(&self, constraint: usize, dates: &[i64], nodes: &mut Vec<usize>) -> u64 {
        let (values, ii) = (&self.trial.model.lifetimes.values, self.trial.ii);
        let (class, row) = ((constraint - self.base) / ii as usize, (constraint - self.base) as i64 % ii);
        for value in values.iter().filter(|value| value.class == class) {
            let (start, end) = value.interval(ii, dates);
            if (row - start).rem_euclid(ii) < end - start {
                nodes.extend(value.producers.iter().find(|&&node| dates[node] == start));
                let last =
                    value.consumers.iter().find(|&&(node, distance)| dates[node] + distance * ii == end);
                nodes.extend(last.map(|&(node, _)| node));
            }
        }
        2 * values.len() as u64
    }

    /// Adds to `costs` what moving `node` to each date from `first` would change, and returns the work done.
    pub fn add_costs(
        &mut self,
        node: usize,
        dates: &mut [i64],
        first: i64,
        costs: &mut [i64],
        prices: &[i64],
    ) -> u64 {
        let now = dates[node];
        for (step, end) in [(-1, first), (1, first + costs.len() as i64 - 1)] {
            let mut cost = 0;
            while dates[node] != end {
                let from = self.trail.len();
                self.step(node, dates, step);
                for &(row, change) in &self.trail[from..] {
                    let excess = (-self.room[row]).max(0);
                    self.room[row] += change;
                    cost += ((-self.room[row]).max(0) - excess) * prices[self.base + row];
                }
                costs[(dates[node] - first) as usize] += cost;
            }
            self.trail.drain(..).for_each(|(row, change)| self.room[row] -= change);
            dates[node] = now;
        }
        (4 * costs.len() * self.trial.model.lifetimes.touched_by[node].len()) as u64
    }

    pub fn shift(&mut self, node: usize, dates: &mut [i64], date: i64, constraints: &mut Constraints) {
        while dates[node] != date {
            self.step(node, dates, (date - dates[node]).signum());
        }
        for (row, change) in self.trail.drain(..) {
            self.room[row] += change;
            constraints.set_broken(self.base + row, self.room[row] < 0);
        }
    }

    /// Moves `node` by one cycle, and notes on the trail how the room changes.
    fn step(&mut self, node: usize, dates: &mut [i64], step: i64) {
        let (trial, lifetimes) = (self.trial, &self.trial.model.lifetimes);
        for value in lifetimes.touched_by[node].iter().map(|&index| &lifetimes.values[index]) {
            let before = value.interval(trial.ii, dates);
            dates[node] += step;
            let after = value.interval(trial.ii, dates);
            dates[node] -= step;
            if before.0 != after.0 {
                self.trail.push((index(trial, value, before.0.min(after.0)), step * value.size));
            }
            if before.1 != after.1 {
                self.trail.push((index(trial, value, before.1.min(after.1)), -step * value.size));
            }
        }
        dates[node] += step;
    }
}

fn index(trial: &Trial, value: &Lifetime, date: i64) -> usize {
    value.class * trial.ii as usize + trial.folded.row(date)
}

//! The registers held in each row, kept up to date while the local search moves nodes.

use super::constraints::Constraints;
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
    ends: Vec<Ends<'a>>,
}

impl<'a> Pressure<'a> {
    pub fn new(trial: &'a Trial<'a>, dates: &[i64], base: usize) -> Self {
        let (lifetimes, ii) = (&trial.model.lifetimes, trial.ii);
        let limits = lifetimes.limits.iter().map(|limit| limit.map_or(i64::MAX / 2, i64::from));
        let mut room: Vec<i64> = limits.flat_map(|limit| std::iter::repeat_n(limit, ii as usize)).collect();
        for value in &lifetimes.values {
            let (start, end) = value.interval(ii, dates);
            for date in start..end.min(start + ii) {
                room[value.class * ii as usize + trial.folded.row(date)] -=
                    value.size * ((end - date + ii - 1) / ii);
            }
        }
        Self { trial, room, base, trail: Vec::new(), ends: Vec::new() }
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
        dates: &[i64],
        first: i64,
        costs: &mut [i64],
        prices: &[i64],
    ) -> u64 {
        self.find_ends(node, dates);
        for (step, last) in [(-1, first), (1, first + costs.len() as i64 - 1)] {
            let (mut date, mut cost) = (dates[node], 0);
            while date != last {
                let from = self.trail.len();
                self.step(date, step);
                date += step;
                for &(row, change) in &self.trail[from..] {
                    let excess = (-self.room[row]).max(0);
                    self.room[row] += change;
                    cost += ((-self.room[row]).max(0) - excess) * prices[self.base + row];
                }
                costs[(date - first) as usize] += cost;
            }
            self.trail.drain(..).for_each(|(row, change)| self.room[row] -= change);
        }
        (costs.len() * (1 + self.ends.len())) as u64
    }

    /// Accounts for a move of `node` from its place in `dates` to `date`.
    pub fn shift(&mut self, node: usize, dates: &[i64], date: i64, constraints: &mut Constraints) {
        self.find_ends(node, dates);
        let step = (date - dates[node]).signum();
        (0..(date - dates[node]).abs()).for_each(|count| self.step(dates[node] + count * step, step));
        for (row, change) in self.trail.drain(..) {
            self.room[row] += change;
            constraints.set_broken(self.base + row, self.room[row] < 0);
        }
    }

    /// Notes what the other nodes fix of each life that `node` takes part in.
    fn find_ends(&mut self, node: usize, dates: &[i64]) {
        let (lifetimes, ii) = (&self.trial.model.lifetimes, self.trial.ii);
        let ends = lifetimes.touched_by[node].iter().map(|&index| {
            let value = &lifetimes.values[index];
            let mut ends = Ends { value, start: i64::MAX, end: i64::MIN, produces: false, delay: None };
            for &producer in &value.producers {
                match producer == node {
                    true => ends.produces = true,
                    false => ends.start = ends.start.min(dates[producer]),
                }
            }
            for &(consumer, distance) in &value.consumers {
                match consumer == node {
                    true => ends.delay = Some(distance * ii),
                    false => ends.end = ends.end.max(dates[consumer] + distance * ii),
                }
            }
            ends
        });
        self.ends.clear();
        self.ends.extend(ends);
    }

    /// Notes on the trail how the room changes when that node moves by one cycle from `date`.
    fn step(&mut self, date: i64, step: i64) {
        // An end that moves is the node's own date, but for whole IIs, so every change falls in one row.
        let row = self.trial.folded.row(date.min(date + step));
        for ends in &self.ends {
            let change = (ends.length(date) - ends.length(date + step)) * ends.value.size;
            if change != 0 {
                self.trail.push((ends.value.class * self.trial.ii as usize + row, change));
            }
        }
    }
}

/// A life as the node that moves sees it.
struct Ends<'a> {
    value: &'a Lifetime,
    /// The first of the other producers, and the last of the other consumers.
    start: i64,
    end: i64,
    produces: bool,
    /// If the node is a consumer, how long after its date it reads.
    delay: Option<i64>,
}

impl Ends<'_> {
    fn length(&self, date: i64) -> i64 {
        let start = if self.produces { self.start.min(date) } else { self.start };
        let end = self.delay.map_or(self.end, |delay| self.end.max(date + delay));
        (end - start).max(0)
    }
}

//! Keeps a list scheduler within the register limits, in the way of the banker's algorithm.
//!
//! A group may overtake others only if those can then still start in their own order within the limits. The
//! first group of that order may always start. So if the order itself fits, every schedule made here does.

use crate::registers::Lifetimes;

/// A group overtakes at most this many positions, which bounds the cost of a test.
const LOOKAHEAD: usize = 128;

pub(super) struct Gate<'a> {
    lifetimes: &'a Lifetimes,
    groups: &'a [Vec<usize>],
    started: Vec<bool>,
    /// The first group that has not started.
    first: usize,
    /// By value: how many of its producers, and of its consumers, have started.
    progress: Vec<(usize, usize)>,
    /// By class: the limit less what is held.
    room: Vec<i64>,
}

impl<'a> Gate<'a> {
    pub fn new(lifetimes: &'a Lifetimes, groups: &'a [Vec<usize>]) -> Self {
        Self {
            lifetimes,
            groups,
            started: vec![false; groups.len()],
            first: 0,
            progress: vec![(0, 0); lifetimes.values.len()],
            room: lifetimes.limits.iter().map(|limit| limit.map_or(i64::MAX / 2, i64::from)).collect(),
        }
    }

    /// Starts the group if that is safe.
    pub fn admit(&mut self, group: usize) -> bool {
        if group != self.first && (group > self.first + LOOKAHEAD || !self.can_overtake(group)) {
            return false;
        }
        self.count(group, 1);
        self.started[group] = true;
        self.first += self.started[self.first..].iter().take_while(|&&started| started).count();
        true
    }

    fn can_overtake(&mut self, group: usize) -> bool {
        let order: Vec<usize> =
            [group].into_iter().chain(self.first..group).filter(|&next| !self.started[next]).collect();
        let overflow = order.iter().position(|&next| {
            self.count(next, 1);
            self.room.iter().any(|&room| room < 0)
        });
        order[..overflow.map_or(order.len(), |last| last + 1)].iter().for_each(|&next| self.count(next, -1));
        overflow.is_none()
    }

    /// Counts the group as started, or with a `step` of -1 takes that back.
    fn count(&mut self, group: usize, step: isize) {
        for &node in &self.groups[group] {
            for &index in &self.lifetimes.touched_by[node] {
                let value = &self.lifetimes.values[index];
                let held = |(produced, consumed): (usize, usize)| {
                    value.size * i64::from(produced > 0 && consumed < value.consumers.len())
                };
                let before = self.progress[index];
                let produces = value.producers.binary_search(&node).is_ok();
                let consumes = value.consumers.binary_search(&(node, 0)).is_ok();
                let advance = |count: usize, acts: bool| count.wrapping_add_signed(step * isize::from(acts));
                self.progress[index] = (advance(before.0, produces), advance(before.1, consumes));
                self.room[value.class] += held(before) - held(self.progress[index]);
            }
        }
    }
}

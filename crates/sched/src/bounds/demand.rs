//! What operations must hold of a pool of resources, and how long that takes at the least.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use super::resource::{capacity, pools};
use crate::Ratio;
use crate::model::Model;

/// A pool of resources, seen as one.
#[derive(Clone, Debug)]
pub(crate) struct Demand {
    pub resources: Vec<usize>,
    pub capacity: i64,
    /// By class: the cycles in which a member holds the pool however it runs, and how much.
    pub profiles: Vec<Vec<(i64, u32)>>,
    /// The sum of the profiles over all nodes.
    pub total: i64,
}

impl Demand {
    /// The pools that can be oversubscribed in some cycle, busiest first.
    pub fn all(model: &Model) -> Vec<Self> {
        let demand = |resources: Vec<usize>| {
            let profiles: Vec<_> = model.classes.iter().map(|class| class.profile(&resources)).collect();
            let amounts = model.class_of.iter().flat_map(|&class| &profiles[class]);
            let total = amounts.map(|&(_, amount)| i64::from(amount)).sum();
            Self { capacity: capacity(model, &resources) as i64, resources, profiles, total }
        };
        let mut demands: Vec<Self> =
            pools(model).into_iter().map(demand).filter(|demand| demand.total > demand.capacity).collect();
        demands.sort_by_key(|demand| Reverse(Ratio::new(demand.total as u64, demand.capacity.max(1) as u64)));
        demands
    }

    /// What a node of `class` holds of the pool, over all its cycles.
    pub fn amount(&self, class: usize) -> i64 {
        self.profiles[class].iter().map(|&(_, amount)| i64::from(amount)).sum()
    }

    /// The work of a node of `class` that starts at `head` or later, and is followed by `tail`.
    pub fn work(&self, class: usize, head: i64, tail: i64) -> impl Iterator<Item = Work> {
        let piece = move |&(cycle, amount): &(i64, u32)| Work {
            head: head + cycle,
            tail: tail - cycle,
            amount: amount.into(),
        };
        self.profiles[class].iter().map(piece)
    }
}

/// An amount to be held in a cycle not before `head`.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Work {
    pub head: i64,
    pub tail: i64,
    pub amount: i64,
}

/// A lower bound on the greatest `cycle + tail` in any schedule of `work`. Jackson's rule, longest tail
/// first, is optimal once amounts may be split among cycles.
pub(crate) fn least_finish(work: &mut [Work], capacity: i64) -> Option<i64> {
    work.sort_unstable_by_key(|work| work.head);
    let mut ready = BinaryHeap::new();
    let mut arrivals = work.iter().peekable();
    let (mut now, mut finish) = (i64::MIN, None);
    loop {
        if ready.is_empty() {
            let Some(next) = arrivals.peek() else { return finish };
            now = next.head;
        }
        while let Some(work) = arrivals.next_if(|work| work.head <= now) {
            ready.push((work.tail, work.amount));
        }
        finish = finish.max(ready.peek().map(|&(tail, _)| now + tail));
        let mut room = capacity;
        while room > 0
            && let Some((tail, amount)) = ready.pop()
        {
            if amount > room {
                ready.push((tail, amount - room));
            }
            room -= amount;
        }
        now += 1;
    }
}

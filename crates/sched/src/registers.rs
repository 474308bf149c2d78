//! The lifetimes of values, and the registers that they hold in a schedule (MaxLive).

use crate::{Error, Problem};

/// A value, with the nodes that begin and end its life. Neither list is empty.
#[derive(Clone, Debug)]
pub(crate) struct Lifetime {
    pub class: usize,
    pub size: i64,
    pub producers: Vec<usize>,
    /// Each with the greatest distance at which it reads the value.
    pub consumers: Vec<(usize, i64)>,
}

impl Lifetime {
    /// The first cycle in which the value is held, and the first in which it no longer is.
    pub fn interval(&self, ii: i64, dates: &[i64]) -> (i64, i64) {
        let start = self.producers.iter().fold(i64::MAX, |start, &node| start.min(dates[node]));
        let end =
            self.consumers.iter().fold(start, |end, &(node, distance)| end.max(dates[node] + distance * ii));
        (start, end)
    }

    pub fn nodes(&self) -> impl Iterator<Item = usize> {
        self.producers.iter().copied().chain(self.consumers.iter().map(|&(node, _)| node))
    }
}

#[derive(Clone, Debug)]
pub(crate) struct Lifetimes {
    pub values: Vec<Lifetime>,
    /// For each node, the origin included, the values that it produces or consumes.
    pub touched_by: Vec<Vec<usize>>,
    pub limits: Vec<Option<u32>>,
}

impl Lifetimes {
    pub fn of_loop(problem: &Problem) -> Self {
        Self::new(problem, u32::MAX)
    }

    pub fn of_block(problem: &Problem) -> Self {
        Self::new(problem, 0)
    }

    fn new(problem: &Problem, max_distance: u32) -> Self {
        let unused = |value: &crate::Value| Lifetime {
            class: value.class,
            size: value.size.into(),
            producers: Vec::new(),
            consumers: Vec::new(),
        };
        let mut values: Vec<Lifetime> = problem.values.iter().map(unused).collect();
        for arc in problem.arcs.iter().filter(|arc| arc.distance <= max_distance) {
            if let Some(value) = arc.value {
                values[value].producers.push(arc.from);
                values[value].consumers.push((arc.to, arc.distance.into()));
            }
        }
        values.retain(|value| value.size > 0 && !value.producers.is_empty());
        let mut touched_by = vec![Vec::new(); problem.operations.len() + 1];
        for (index, value) in values.iter_mut().enumerate() {
            value.producers.sort_unstable();
            value.producers.dedup();
            value.consumers.sort_unstable_by_key(|&(node, distance)| (node, -distance));
            value.consumers.dedup_by_key(|&mut (node, _)| node);
            value.nodes().for_each(|node| touched_by[node].push(index));
        }
        touched_by.iter_mut().for_each(Vec::dedup);
        Self {
            values,
            touched_by,
            limits: problem.register_classes.iter().map(|class| class.limit).collect(),
        }
    }

    /// The values of a block with time reversed.
    pub fn mirrored(&self) -> Self {
        let mut mirror = self.clone();
        for value in &mut mirror.values {
            let consumers = value.producers.iter().map(|&node| (node, 0)).collect();
            value.producers = std::mem::replace(&mut value.consumers, consumers)
                .into_iter()
                .map(|(node, _)| node)
                .collect();
        }
        mirror
    }

    /// For each class, the most registers held in any row.
    pub fn max_live(&self, ii: i64, dates: &[i64]) -> Vec<u32> {
        let mut in_every_row = vec![0; self.limits.len()];
        let mut changes = Vec::with_capacity(2 * self.values.len());
        for value in &self.values {
            let (start, end) = value.interval(ii, dates);
            in_every_row[value.class] += value.size * (end.div_euclid(ii) - start.div_euclid(ii));
            changes.push((start.rem_euclid(ii), value.size, value.class));
            changes.push((end.rem_euclid(ii), -value.size, value.class));
        }
        changes.sort_unstable();
        let mut live = in_every_row;
        let mut most = live.clone();
        for (_, change, class) in changes {
            live[class] += change;
            most[class] = most[class].max(live[class]);
        }
        most.into_iter().map(|count| u32::try_from(count).unwrap_or(u32::MAX)).collect()
    }

    /// By how many registers, over all classes, `held` exceeds the limits.
    pub fn excess(&self, held: &[u32]) -> u64 {
        let over =
            |(held, limit): (&u32, &Option<u32>)| u64::from(held.saturating_sub(limit.unwrap_or(u32::MAX)));
        held.iter().zip(&self.limits).map(over).sum()
    }
}

/// The first class of which `held` exceeds the limit, as an error.
pub(crate) fn too_many_registers(problem: &Problem, held: &[u32]) -> Option<Error> {
    problem.register_classes.iter().zip(held).find_map(|(class, &needed)| {
        let limit = class.limit.filter(|&limit| needed > limit)?;
        Some(Error::TooManyRegisters { class: class.name.clone(), needed, limit })
    })
}

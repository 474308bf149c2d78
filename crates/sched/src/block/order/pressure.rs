//! The registers that are held at the edge of a growing order.
//!
//! From the top a value opens at its producer and closes at its last consumer. From the bottom it opens at
//! the first consumer that is placed, and closes at its producer.

use super::{Guidance, Lifetime};

/// By operation, the values that it makes and those that it uses. Values that nothing needs are left out.
pub(super) struct Flow {
    pub made: Vec<Vec<usize>>,
    pub used: Vec<Vec<usize>>,
}

impl Flow {
    pub fn new(values: &[Lifetime], operations: usize) -> Self {
        let mut flow = Self { made: vec![Vec::new(); operations], used: vec![Vec::new(); operations] };
        for (index, value) in values.iter().enumerate().filter(|(_, value)| is_needed(value)) {
            value.producer.into_iter().for_each(|producer| flow.made[producer].push(index));
            value.consumers.iter().for_each(|&consumer| flow.used[consumer].push(index));
        }
        flow
    }

    /// By operation, its Sethi-Ullman number: the units needed to compute it, were its operands trees.
    pub fn needs(&self, values: &[Lifetime]) -> Vec<u32> {
        let size = |&value: &usize| values[value].weights.iter().map(|&(_, units)| units).max().unwrap_or(0);
        let result = |operation: usize| self.made[operation].iter().map(size).sum::<u32>();
        let mut needs = vec![0; self.used.len()];
        for (operation, used) in self.used.iter().enumerate() {
            let mut operands: Vec<usize> = used.iter().filter_map(|&value| values[value].producer).collect();
            operands.sort_by_key(|&operand| {
                (std::cmp::Reverse(needs[operand] - result(operand).min(needs[operand])), operand)
            });
            operands.dedup();
            let (mut held, mut need) = (0, result(operation));
            for operand in operands {
                need = need.max(needs[operand].saturating_add(held));
                held += result(operand);
            }
            needs[operation] = need;
        }
        needs
    }
}

fn is_needed(value: &Lifetime) -> bool {
    value.is_live_out || !value.consumers.is_empty()
}

pub(super) struct Pressure<'a> {
    values: &'a [Lifetime],
    flow: &'a Flow,
    is_top: bool,
    /// By value, how many of its consumers have been placed.
    consumed: Vec<usize>,
    /// By set.
    pub held: Vec<i64>,
    pub peak: Vec<i64>,
}

impl<'a> Pressure<'a> {
    pub fn new(guidance: &'a Guidance, flow: &'a Flow, is_top: bool) -> Self {
        let mut held: Vec<i64> = guidance.sets.iter().map(|set| set.held.into()).collect();
        let is_open = |value: &&Lifetime| {
            if is_top { value.producer.is_none() && is_needed(value) } else { value.is_live_out }
        };
        for &(set, units) in guidance.values.iter().filter(is_open).flat_map(|value| &value.weights) {
            held[set] += i64::from(units);
        }
        Self {
            values: &guidance.values,
            flow,
            is_top,
            consumed: vec![0; guidance.values.len()],
            peak: held.clone(),
            held,
        }
    }

    /// Sets `after` to what would be held once the operation is placed.
    pub fn with(&self, operation: usize, after: &mut Vec<i64>) {
        after.clone_from(&self.held);
        let turns = |&&index: &&usize| {
            let value = &self.values[index];
            !value.is_live_out
                && self.consumed[index] == if self.is_top { value.consumers.len() - 1 } else { 0 }
        };
        let sign = if self.is_top { 1 } else { -1 };
        let made = self.flow.made[operation].iter().map(|value| (value, sign));
        for (&value, sign) in
            made.chain(self.flow.used[operation].iter().filter(turns).map(|value| (value, -sign)))
        {
            self.values[value].weights.iter().for_each(|&(set, units)| after[set] += sign * i64::from(units));
        }
    }

    pub fn place(&mut self, operation: usize) {
        let mut after = Vec::new();
        self.with(operation, &mut after);
        self.held = after;
        self.flow.used[operation].iter().for_each(|&value| self.consumed[value] += 1);
        self.peak.iter_mut().zip(&self.held).for_each(|(peak, &held)| *peak = held.max(*peak));
    }
}

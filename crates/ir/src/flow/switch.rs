//! A branch with many targets, as a binary search.

use super::{Block, Flow};
use crate::{BinaryOp, Flags, Predicate, Value, mask};

/// A search among this many cases or fewer tries one after the other.
const LINEAR_CASES: usize = 3;

/// The numbers from `low` up to `high`, which may wrap around, lead to `target`. Bits beyond the width
/// of the selector are ignored.
#[derive(Clone, Copy, Debug)]
pub struct Case {
    pub low: u128,
    pub high: u128,
    pub target: Block,
}

impl Case {
    pub fn single(number: u128, target: Block) -> Self {
        Self { low: number, high: number, target }
    }
}

impl Flow<'_> {
    /// Ends the block with a jump to the case that holds the integer `selector`. Cases do not overlap.
    pub fn switch(&mut self, selector: Value, cases: &[Case], default: Block) {
        let mut cases = sorted_ranges(cases, mask(self.function.lane_bits(selector)));
        cases.retain(|case| case.target != default);
        self.search(selector, &cases, default);
    }

    fn search(&mut self, selector: Value, cases: &[Case], default: Block) {
        if cases.len() > LINEAR_CASES {
            let (lower, upper) = cases.split_at(cases.len() / 2);
            let (below, above) = (self.create_block(), self.create_block());
            let is_below = self.compare_with(Predicate::ULt, selector, upper[0].low);
            self.branch(is_below, below, above);
            for (block, half) in [(below, lower), (above, upper)] {
                self.switch_to(block);
                self.search(selector, half, default);
            }
            return;
        }
        for case in cases {
            let (holds, next) = (self.case_holds(selector, case), self.create_block());
            self.branch(holds, case.target, next);
            self.switch_to(next);
        }
        self.jump(default);
    }

    fn case_holds(&mut self, selector: Value, case: &Case) -> Value {
        if case.low == case.high {
            return self.compare_with(Predicate::Eq, selector, case.low);
        }
        let ty = self.ty(selector);
        let low = self.constant(ty, case.low);
        let distance = self.binary(BinaryOp::Sub, Flags::NONE, selector, low);
        self.compare_with(Predicate::ULe, distance, case.high - case.low)
    }

    fn compare_with(&mut self, predicate: Predicate, value: Value, number: u128) -> Value {
        let ty = self.ty(value);
        let number = self.constant(ty, number);
        self.compare(predicate, value, number)
    }
}

/// The cases as ascending ranges that do not wrap, with neighbours of one target joined.
fn sorted_ranges(cases: &[Case], greatest: u128) -> Vec<Case> {
    let mut ranges = Vec::with_capacity(cases.len());
    for &Case { low, high, target } in cases {
        let (low, high) = (low & greatest, high & greatest);
        if low <= high {
            ranges.push(Case { low, high, target });
        } else {
            ranges.extend([Case { low, high: greatest, target }, Case { low: 0, high, target }]);
        }
    }
    ranges.sort_by_key(|case| case.low);
    ranges.dedup_by(|next, kept| {
        let joins = kept.target == next.target && kept.high.checked_add(1) == Some(next.low);
        if joins {
            kept.high = next.high;
        }
        joins
    });
    ranges
}

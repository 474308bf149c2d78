//! Intervals of integers, and the pair of them that bounds a value of up to 64 bits.

use fugato_ir::mask;

/// Both ends are included. Arithmetic saturates far outside the range of 64 bits.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Interval {
    pub low: i128,
    pub high: i128,
}

impl Interval {
    pub fn new(low: i128, high: i128) -> Self {
        Self { low, high }
    }

    /// The numbers that `width` bits can stand for.
    pub fn full(width: u32, signed: bool) -> Self {
        let high = mask(width - u32::from(signed)) as i128;
        Self::new(if signed { !high } else { 0 }, high)
    }

    pub fn within(self, other: Self) -> bool {
        other.low <= self.low && self.high <= other.high
    }

    pub fn contains(self, number: i128) -> bool {
        self.low <= number && number <= self.high
    }

    /// `self` unchanged if they have nothing in common, which happens only in code that never runs.
    pub fn meet(self, other: Self) -> Self {
        let common = Self::new(self.low.max(other.low), self.high.min(other.high));
        if common.low <= common.high { common } else { self }
    }

    pub fn hull(self, other: Self) -> Self {
        Self::new(self.low.min(other.low), self.high.max(other.high))
    }

    /// The image of both under a function that is monotonic in each argument.
    pub fn combine(self, other: Self, function: impl Fn(i128, i128) -> i128) -> Self {
        let along = |a: i128| {
            let (first, second) = (function(a, other.low), function(a, other.high));
            Self::new(first.min(second), first.max(second))
        };
        along(self.low).hull(along(self.high))
    }

    /// What these numbers become when they are cut to `width` bits.
    fn wrapped(self, width: u32, signed: bool) -> Self {
        let full = Self::full(width, signed);
        if !self.within(Self::new(-1 << 126, 1 << 126)) {
            return full;
        }
        let shift = (self.low - full.low) >> width << width;
        Some(Self::new(self.low - shift, self.high.saturating_sub(shift)))
            .filter(|moved| moved.within(full))
            .unwrap_or(full)
    }
}

/// Bounds on each lane of an integer, read as signed and as unsigned.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Range {
    pub signed: Interval,
    pub unsigned: Interval,
}

impl Range {
    pub fn full(width: u32) -> Self {
        Self { signed: Interval::full(width, true), unsigned: Interval::full(width, false) }
    }

    /// The low `width` bits of some number in `numbers`.
    pub fn of(numbers: Interval, width: u32) -> Self {
        Self { signed: numbers.wrapped(width, true), unsigned: numbers.wrapped(width, false) }
    }

    pub fn read(self, signed: bool) -> Interval {
        if signed { self.signed } else { self.unsigned }
    }

    pub fn meet(self, other: Self) -> Self {
        Self { signed: self.signed.meet(other.signed), unsigned: self.unsigned.meet(other.unsigned) }
    }

    pub fn hull(self, other: Self) -> Self {
        Self { signed: self.signed.hull(other.signed), unsigned: self.unsigned.hull(other.unsigned) }
    }

    pub fn single(self) -> Option<u128> {
        (self.unsigned.low == self.unsigned.high).then_some(self.unsigned.low as u128)
    }
}

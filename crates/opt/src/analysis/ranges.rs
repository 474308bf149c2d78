//! Bounds on integers of up to 64 bits, found in one walk in program order.
//!
//! Inside an arm of an `If` the condition narrows what it compares, and that is undone at the arm's end.
//! A value that is unspecified may lie outside its bounds.

use fugato_ir::{
    BinaryOp, Conversion, Function, Op, OpKind, Predicate, Region, SecondaryMap, UnaryOp, Value, mask,
};
use rustc_hash::FxHashSet;

use super::interval::{Interval, Range};
use super::nest::continued_loops;
use crate::edit::{body, terminator, yields};
use crate::shape::{Inspect, Shape, no_wrap};
use crate::structure::as_exit;

/// How far a condition is followed through `and`, `or` and `not`.
const CONDITION_DEPTH: u32 = 4;

pub struct Ranges {
    known: SecondaryMap<Value, Option<Range>>,
    /// Whether a sum, a product or an induction is known not to wrap: as unsigned, and as signed.
    exact: SecondaryMap<Value, [bool; 2]>,
    /// What assumptions have overwritten.
    trail: Vec<(Value, Option<Range>)>,
    continued: FxHashSet<Op>,
}

impl Ranges {
    /// For a pass that does the walk itself.
    pub fn unfilled(function: &Function) -> Self {
        Self {
            known: SecondaryMap::new(),
            exact: SecondaryMap::new(),
            trail: Vec::new(),
            continued: continued_loops(function),
        }
    }

    /// The bounds that hold for each value where it is defined.
    pub fn new(function: &Function) -> Self {
        let mut ranges = Self::unfilled(function);
        ranges.walk(function, body(function));
        ranges.leave(0);
        ranges
    }

    fn walk(&mut self, function: &Function, region: Region) {
        for &op in &function[region].ops {
            for (index, &inner) in function[op].regions.iter().enumerate() {
                let mark = self.enter(function, op, index);
                self.walk(function, inner);
                self.leave(mark);
            }
            self.pass(function, op);
        }
    }

    /// None unless `value` is an integer of at most 64 bits.
    pub fn of(&self, function: &Function, value: Value) -> Option<Range> {
        let width = function.lane_bits(value);
        if !function.ty(value).is_int() || width > 64 {
            return None;
        }
        let constant = || {
            function.constant(value).map(|bits| Range::of(Interval::new(bits as i128, bits as i128), width))
        };
        Some(self.known[value].or_else(constant).unwrap_or_else(|| Range::full(width)))
    }

    pub fn is_natural(&self, function: &Function, value: Value) -> bool {
        self.of(function, value).is_some_and(|range| range.signed.low >= 0)
    }

    pub fn is_exact(&self, value: Value, signed: bool) -> bool {
        self.exact[value][usize::from(signed)]
    }

    /// Starts on region `index` of `op`, and returns the mark for [`Self::leave`].
    pub fn enter(&mut self, function: &Function, op: Op, index: usize) -> usize {
        let mark = self.trail.len();
        if function[op].kind == OpKind::If {
            self.assume(function, function[op].operands[0], index == 0, CONDITION_DEPTH);
        } else if function[op].kind.is_loop() {
            self.bound_parameters(function, op);
        }
        mark
    }

    pub fn leave(&mut self, mark: usize) {
        for (value, range) in self.trail.drain(mark..).rev() {
            self.known[value] = range;
        }
    }

    /// Moves past `op`, whose regions are done.
    pub fn pass(&mut self, function: &Function, op: Op) {
        if let Some((condition, arm, taken_if)) = as_exit(function, op) {
            // The arm may still come back, by leaving the `If` itself.
            if !function.ops_within(arm).iter().any(|&inner| function[inner].kind == OpKind::Break(op)) {
                self.assume(function, condition, !taken_if, CONDITION_DEPTH);
            }
        } else if let [result] = function[op].results[..] {
            self.known[result] = self.compute(function, result);
        }
    }

    fn narrow(&mut self, function: &Function, value: Value, numbers: Interval) {
        let Some(range) = self.of(function, value).filter(|_| function.constant(value).is_none()) else {
            return;
        };
        self.trail.push((value, self.known[value]));
        self.known[value] = Some(range.meet(Range::of(numbers, function.lane_bits(value))));
    }

    fn assume(&mut self, function: &Function, condition: Value, holds: bool, depth: u32) {
        self.narrow(function, condition, Interval::new(holds.into(), holds.into()));
        match function.shape(condition) {
            _ if depth == 0 => {}
            Shape::Unary(UnaryOp::Not, inner) => self.assume(function, inner, !holds, depth - 1),
            Shape::Binary(op, a, b) if op == if holds { BinaryOp::And } else { BinaryOp::Or } => {
                self.assume(function, a, holds, depth - 1);
                self.assume(function, b, holds, depth - 1);
            }
            Shape::Compare(predicate, a, b) => {
                let predicate = if holds { predicate } else { predicate.negated() };
                self.assume_order(function, predicate, a, b);
                self.assume_order(function, predicate.swapped(), b, a);
            }
            _ => {}
        }
    }

    fn assume_order(&mut self, function: &Function, predicate: Predicate, value: Value, other: Value) {
        let (Some(own), Some(other)) = (self.of(function, value), self.of(function, other)) else { return };
        let signed = predicate.is_signed() || (predicate == Predicate::Ne && own.signed.low >= 0);
        let (own, other) = (own.read(signed), other.read(signed));
        let allowed = match predicate {
            Predicate::Eq => other,
            Predicate::Ne if other == Interval::new(own.low, own.low) => Interval::new(own.low + 1, own.high),
            Predicate::SLt | Predicate::ULt => Interval::new(own.low, other.high - 1),
            Predicate::SLe | Predicate::ULe => Interval::new(own.low, other.high),
            Predicate::SGt | Predicate::UGt => Interval::new(other.low + 1, own.high),
            Predicate::SGe | Predicate::UGe => Interval::new(other.low, own.high),
            _ => return,
        };
        self.narrow(function, value, own.meet(allowed));
    }

    /// Bounds the index of a loop, and the carried values that step by a constant.
    fn bound_parameters(&mut self, function: &Function, op: Op) {
        let region = function[op].regions[0];
        let mut pairs = function[region].parameters.iter().zip(&function[op].operands);
        let mut iterations = Interval::new(0, 1 << 64);
        if matches!(function[op].kind, OpKind::For(_))
            && let Some((&index, &trips)) = pairs.next()
            && let Some(trips) = self.of(function, trips)
        {
            iterations.high = (trips.unsigned.high - 1).max(0);
            self.known[index] = Some(Range::of(iterations, function.lane_bits(index)));
        }
        if self.continued.contains(&op) || !yields(function, region) {
            return;
        }
        for ((&parameter, &initial), &next) in pairs.zip(&function[terminator(function, region)].operands) {
            if let Shape::Binary(BinaryOp::Add, from, step) = function.shape(next)
                && let (true, Some(step), Some(initial)) =
                    (from == parameter, function.signed_constant(step), self.of(function, initial))
            {
                let travel = iterations.combine(Interval::new(step, step), i128::saturating_mul);
                let promised =
                    |signed| function.flags(next).contains(no_wrap(signed)) && (signed || step >= 0);
                let numbers = |signed| initial.read(signed).combine(travel, i128::saturating_add);
                self.known[parameter] = Some(self.settle(function, parameter, numbers, promised));
            }
        }
    }

    /// The range of `value`, given the unwrapped `numbers` and what is `promised` for each signedness.
    fn settle(
        &mut self,
        function: &Function,
        value: Value,
        numbers: impl Fn(bool) -> Interval,
        promised: impl Fn(bool) -> bool,
    ) -> Range {
        let width = function.lane_bits(value);
        let [unsigned, signed] = [false, true].map(|signed| {
            let (numbers, full) = (numbers(signed), Interval::full(width, signed));
            self.exact[value][usize::from(signed)] = numbers.within(full);
            Range::of(if promised(signed) { numbers.meet(full) } else { numbers }, width)
        });
        signed.meet(unsigned)
    }

    fn compute(&mut self, function: &Function, value: Value) -> Option<Range> {
        self.of(function, value)?;
        let width = function.lane_bits(value);
        let of = |operand| self.of(function, operand);
        let numbers = match function.shape(value) {
            Shape::Convert(Conversion::ZeroExtend, narrow) => of(narrow)?.unsigned,
            Shape::Convert(Conversion::SignExtend, narrow) => of(narrow)?.signed,
            Shape::Convert(Conversion::Truncate, wide) => {
                return Some(Range::of(of(wide)?.signed, width).meet(Range::of(of(wide)?.unsigned, width)));
            }
            Shape::Select(_, a, b) => return Some(of(a)?.hull(of(b)?)),
            Shape::Unary(op, a) => unary(op, of(a)?.signed, width)?,
            Shape::Binary(op, a, b) => {
                let (a, b) = (of(a)?, of(b)?);
                let arithmetic = |signed: bool| arithmetic(op, a.read(signed), b.read(signed), width);
                if let (Some(unsigned), Some(signed)) = (arithmetic(false), arithmetic(true)) {
                    let numbers = |is_signed| if is_signed { signed } else { unsigned };
                    return Some(self.settle(function, value, numbers, |signed| {
                        function.flags(value).contains(no_wrap(signed))
                    }));
                }
                binary(op, a, b, width)?
            }
            _ => return self.of_moved_lanes(function, function.defining_op(value)?),
        };
        Some(Range::of(numbers, width))
    }

    fn of_moved_lanes(&self, function: &Function, op: Op) -> Option<Range> {
        let data = &function[op];
        matches!(data.kind, OpKind::Splat | OpKind::BuildVector | OpKind::Shuffle(_)).then_some(())?;
        let sources = data.operands.iter().map(|&source| self.of(function, source));
        sources.reduce(|all, next| Some(all?.hull(next?)))?
    }
}

fn unary(op: UnaryOp, Interval { low, high }: Interval, width: u32) -> Option<Interval> {
    Some(match op {
        UnaryOp::Neg => Interval::new(-high, -low),
        UnaryOp::Not => Interval::new(!high, !low),
        UnaryOp::Abs => Interval::new(0, high.max(-low)),
        UnaryOp::LeadingZeros | UnaryOp::TrailingZeros | UnaryOp::CountOnes => Interval::new(0, width.into()),
        _ => return None,
    })
}

/// The unwrapped results of an operator that can wrap.
fn arithmetic(op: BinaryOp, a: Interval, b: Interval, width: u32) -> Option<Interval> {
    Some(match op {
        BinaryOp::Add => a.combine(b, i128::saturating_add),
        BinaryOp::Sub => a.combine(b, i128::saturating_sub),
        BinaryOp::Mul => a.combine(b, i128::saturating_mul),
        BinaryOp::Shl if b.within(Interval::new(0, i128::from(width) - 1)) => {
            a.combine(b, |a, b| a.saturating_mul(1 << b))
        }
        _ => return None,
    })
}

fn binary(op: BinaryOp, a: Range, b: Range, width: u32) -> Option<Interval> {
    let amounts = Interval::new(0, i128::from(width) - 1).meet(b.unsigned);
    let (high_a, high_b) = (a.unsigned.high, b.unsigned.high);
    Some(match op {
        BinaryOp::And if a.signed.low >= 0 || b.signed.low >= 0 => Interval::new(0, high_a.min(high_b)),
        BinaryOp::And | BinaryOp::Or | BinaryOp::Xor if a.signed.low < 0 || b.signed.low < 0 => {
            let both = a.signed.hull(b.signed);
            let magnitude_bits = 128 - both.high.max(!both.low).leading_zeros();
            let signed = Interval::full(magnitude_bits + 1, true);
            if op == BinaryOp::And && magnitude_bits + 1 == width {
                Interval::new(0, high_a.min(high_b))
            } else {
                signed
            }
        }
        BinaryOp::Or | BinaryOp::Xor => {
            Interval::new(0, mask(128 - (high_a | high_b).leading_zeros()) as i128)
        }
        BinaryOp::LShr => a.unsigned.combine(amounts, |a, b| a >> b),
        BinaryOp::AShr => a.signed.combine(amounts, |a, b| a >> b),
        BinaryOp::UDiv => a.unsigned.combine(b.unsigned, |a, b| a / b.max(1)),
        BinaryOp::SDiv if b.signed.low > 0 => a.signed.combine(b.signed, |a, b| a / b),
        BinaryOp::URem => Interval::new(0, high_a.min((high_b - 1).max(0))),
        BinaryOp::SRem if b.signed.low > 0 => Interval::new(1 - b.signed.high, b.signed.high - 1),
        BinaryOp::SMin => a.signed.combine(b.signed, i128::min),
        BinaryOp::SMax => a.signed.combine(b.signed, i128::max),
        BinaryOp::UMin => a.unsigned.combine(b.unsigned, i128::min),
        BinaryOp::UMax => a.unsigned.combine(b.unsigned, i128::max),
        _ => return None,
    })
}

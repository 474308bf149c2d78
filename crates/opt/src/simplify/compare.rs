//! Rules for comparisons. One with a constant ends up strict, or as a test for equality.

use fugato_ir::Predicate::{self, *};
use fugato_ir::{BinaryOp, Conversion, Definition, Flags, OpKind, Type, UnaryOp, Value};

use super::{Key, Simplifier};
use crate::analysis::interval::Interval;
use crate::shape::{Inspect, Shape, no_wrap, unsigned};

/// Integers are not compared in fewer bits than this, which would take extensions.
const NARROWEST: u32 = 32;

/// The answer, if it is the same for all numbers in the two intervals.
fn decide(predicate: Predicate, a: Interval, b: Interval) -> Option<bool> {
    match unsigned(predicate) {
        Eq if a.high < b.low || b.high < a.low => Some(false),
        ULt if a.high < b.low => Some(true),
        ULt if a.low >= b.high => Some(false),
        UGt => decide(ULt, b, a),
        Ne | ULe | UGe => decide(predicate.negated(), a, b).map(|answer| !answer),
        _ => None,
    }
}

impl Simplifier<'_> {
    pub(super) fn comparison(&mut self, predicate: Predicate, a: Value, b: Value) -> Option<Value> {
        let ty = Type::BOOL.with_lanes(self.ty(a).lanes);
        if let Some(answer) = self.known_answer(predicate, a, b, ty) {
            return Some(self.constant(ty, answer.into()));
        }
        if predicate.is_float() {
            return self.float_comparison(predicate, a, b);
        }
        if self.ty(a) == ty && matches!(predicate, Eq | Ne) && self.function.constant(b).is_none() {
            let differ = self.binary(BinaryOp::Xor, a, b);
            return Some(if predicate == Ne { differ } else { self.unary(UnaryOp::Not, differ) });
        }
        self.of_extensions(predicate, a, b).or_else(|| self.against_constant(predicate, a, b))
    }

    fn known_answer(&self, predicate: Predicate, a: Value, b: Value, ty: Type) -> Option<bool> {
        let earlier = |predicate| {
            let value = self.numbered.get(&Key(OpKind::Compare(predicate), Flags::NONE, vec![a, b], ty))?;
            Some(self.range(*value)?.single()? == 1)
        };
        if let Some(answer) = earlier(predicate.negated()) {
            return Some(!answer);
        }
        if a == b && !predicate.is_float() {
            return Some(matches!(unsigned(predicate), Eq | ULe | UGe));
        }
        if matches!(predicate, Eq | Ne)
            && [SLt, SGt, ULt, UGt].into_iter().any(|strict| earlier(strict) == Some(true))
        {
            return Some(predicate == Ne);
        }
        let signed = predicate.is_signed();
        let ((left, left_offset), (right, right_offset)) = (self.offset(a, signed), self.offset(b, signed));
        if let Some(answer) = decide(predicate, left_offset, right_offset).filter(|_| left == right && a != b)
        {
            return Some(answer);
        }
        let (a, b) = (self.range(a)?, self.range(b)?);
        let by = |signed| decide(predicate, a.read(signed), b.read(signed));
        by(predicate.is_signed()).or_else(|| by(true).filter(|_| matches!(predicate, Eq | Ne)))
    }

    /// The value as another plus a constant, in a sum that does not wrap.
    fn offset(&self, value: Value, signed: bool) -> (Value, Interval) {
        if let Shape::Binary(BinaryOp::Add, base, constant) = self.shape(value)
            && self.function.flags(value).contains(no_wrap(signed))
            && let Some(range) = self.range(constant).filter(|range| range.single().is_some())
        {
            return (base, range.read(signed));
        }
        (value, Interval { low: 0, high: 0 })
    }

    /// Compares what two values are extensions of.
    fn of_extensions(&mut self, predicate: Predicate, a: Value, b: Value) -> Option<Value> {
        let (narrow, signed) = self.function.extension(a)?;
        let width = self.width(narrow);
        let is_alike = match self.function.extension(b) {
            Some((other, other_signed)) => (self.width(other), other_signed) == (width, signed),
            None => self.function.constant(b).is_some() && self.fits(b, width, signed),
        };
        if !is_alike || (width < NARROWEST && (width > 1 || !matches!(predicate, Eq | Ne))) {
            return None;
        }
        let other = self.convert(Conversion::Truncate, b, self.ty(narrow));
        Some(self.compare(if signed { predicate } else { unsigned(predicate) }, narrow, other))
    }

    fn against_constant(&mut self, predicate: Predicate, a: Value, b: Value) -> Option<Value> {
        let signed = predicate.is_signed();
        let number = self.range(b).filter(|_| self.function.constant(b).is_some())?.read(signed).low;
        let is_equality = matches!(predicate, Eq | Ne);
        let (predicate, a, number) = match (predicate, self.shape(a)) {
            (Eq | Ne, _) if self.width(a) == 1 => {
                return Some(if (predicate == Eq) == (number == 1) {
                    a
                } else {
                    self.unary(UnaryOp::Not, a)
                });
            }
            (SLe | ULe, _) => (if signed { SLt } else { ULt }, a, number + 1),
            (SGe | UGe, _) => (if signed { SGt } else { UGt }, a, number - 1),
            (UGt, _) if number == 0 => (Ne, a, 0),
            (ULt, _) if number == 1 => (Eq, a, 0),
            (Eq | Ne, Shape::Binary(BinaryOp::Sub | BinaryOp::Xor, x, y)) if number == 0 => {
                return Some(self.compare(predicate, x, y));
            }
            (Eq | Ne, Shape::Binary(BinaryOp::SMax, x, y)) if y == b => {
                (if predicate == Ne { SGt } else { SLe }, x, number)
            }
            (_, Shape::Select(condition, x, y))
                if [x, y].iter().all(|&arm| self.function.constant(arm).is_some()) =>
            {
                let (x, y) = (self.compare(predicate, x, b), self.compare(predicate, y, b));
                return Some(self.select(condition, x, y));
            }
            (Eq | Ne, Shape::Binary(operator @ (BinaryOp::And | BinaryOp::Or), x, y))
                if number == 0 && self.are_flags([x, y]) =>
            {
                let (x, y) = (self.compare(Ne, x, b), self.compare(Ne, y, b));
                let joined = self.binary(operator, x, y);
                return Some(if predicate == Ne { joined } else { self.unary(UnaryOp::Not, joined) });
            }
            (_, Shape::Binary(BinaryOp::Add, x, y)) if !self.is_carried(x) => {
                let moved =
                    number - self.range(y).filter(|_| self.function.constant(y).is_some())?.read(signed).low;
                let is_exact =
                    self.function.flags(a).contains(no_wrap(signed)) || self.ranges.is_exact(a, signed);
                (is_equality || (is_exact && Interval::full(self.width(a), signed).contains(moved)))
                    .then_some((predicate, x, moved))?
            }
            _ => return None,
        };
        let b = self.like(a, number);
        Some(self.compare(predicate, a, b))
    }

    fn are_flags(&self, values: [Value; 2]) -> bool {
        let is_flag = |value| matches!(self.function.extension(value), Some((narrow, false)) if self.width(narrow) == 1);
        values.into_iter().all(is_flag)
    }

    /// A test on a carried value instead of its successor would keep both alive.
    pub(super) fn is_carried(&self, value: Value) -> bool {
        matches!(self.function.values[value].definition, Definition::Parameter(region) if Some(region) != self.function.body)
    }
}

//! Rules for selects, which find minima, maxima, clamps and absolute values.

use fugato_ir::BinaryOp::{self, *};
use fugato_ir::{Conversion, Flags, Predicate, UnaryOp, Value, sign_extend};

use super::Simplifier;

use crate::shape::{Inspect, Shape, unsigned};

fn extreme_operator(signed: bool, least: bool) -> BinaryOp {
    [[UMax, UMin], [SMax, SMin]][usize::from(signed)][usize::from(least)]
}

impl Simplifier<'_> {
    pub(super) fn selection(&mut self, condition: Value, a: Value, b: Value) -> Option<Value> {
        let by_lane = self.ty(condition).lanes == self.ty(a).lanes && self.ty(a).is_int();
        let is_flag = by_lane && self.width(a) == 1;
        Some(match (self.shape(condition), self.shape(a), self.shape(b)) {
            (Shape::Constant(bit), ..) => {
                if bit == 1 {
                    a
                } else {
                    b
                }
            }
            _ if a == b => a,
            (Shape::Unary(UnaryOp::Not, inner), ..) => self.select(inner, b, a),
            (_, Shape::Select(same, x, _), _) if same == condition => self.select(condition, x, b),
            (_, _, Shape::Select(same, _, y)) if same == condition => self.select(condition, a, y),
            (_, Shape::Constant(1), Shape::Constant(0)) if by_lane => {
                self.resize(condition, self.ty(a), false)
            }
            (_, Shape::Constant(1), _) if is_flag => self.binary(Or, condition, b),
            (_, _, Shape::Constant(0)) if is_flag => self.binary(And, condition, a),
            (_, Shape::Constant(0), _) | (_, _, Shape::Constant(1)) if is_flag => {
                let opposite = self.unary(UnaryOp::Not, condition);
                if self.function.constant(a) == Some(0) {
                    self.binary(And, opposite, b)
                } else {
                    self.binary(Or, opposite, a)
                }
            }
            (_, Shape::Select(inner, x, y), _) if y == b && self.ty(inner) == self.ty(condition) => {
                let both = self.binary(And, condition, inner);
                self.select(both, x, b)
            }
            _ if by_lane && let Some(sum) = self.conditional_sum(condition, [a, b]) => sum,
            (Shape::Compare(predicate, x, y), ..) if predicate.is_float() => {
                return self.float_extreme(condition, predicate, [x, y], [a, b]);
            }
            (Shape::Compare(predicate, x, y), ..) if by_lane && self.ty(x).is_int() => {
                return self.by_order(predicate, [x, y], [a, b]);
            }
            _ => return None,
        })
    }

    /// `condition ? total + term : total` for a carried total and a narrow term. Choosing the term instead takes the
    /// select off the recurrence, and lets it work in narrow lanes.
    fn conditional_sum(&mut self, condition: Value, [a, b]: [Value; 2]) -> Option<Value> {
        let added_to = |total: Value, sum: Value| {
            let Shape::Binary(Add, first, second) = self.shape(sum) else { return None };
            let (_, term) = [(first, second), (second, first)].into_iter().find(|pair| pair.0 == total)?;
            let is_narrow =
                self.function.constant(term) == Some(1) || self.function.extension(term).is_some();
            (is_narrow && self.is_carried(total) && self.width(total) > 1).then_some((total, term))
        };
        let (total, term) = added_to(b, a).or_else(|| added_to(a, b))?;
        let condition = if total == b { condition } else { self.unary(UnaryOp::Not, condition) };
        let term = match self.function.extension(term) {
            Some((narrow, signed)) => {
                let zero = self.like(narrow, 0);
                let chosen = self.select(condition, narrow, zero);
                self.resize(chosen, self.ty(total), signed)
            }
            None => self.resize(condition, self.ty(total), false),
        };
        Some(self.binary(Add, total, term))
    }

    /// `x predicate y ? a : b`
    fn by_order(&mut self, predicate: Predicate, [x, y]: [Value; 2], [a, b]: [Value; 2]) -> Option<Value> {
        let signed = predicate.is_signed();
        // `above` is chosen when x is the greater; `at_equal` says whether also when they are equal.
        let (above, below, at_equal) = match unsigned(predicate) {
            Predicate::UGt => (a, b, false),
            Predicate::UGe => (a, b, true),
            Predicate::ULt => (b, a, true),
            Predicate::ULe => (b, a, false),
            _ if [a, b] != [x, y] && [a, b] != [y, x] => return None,
            _ => return Some(if predicate == Predicate::Eq { b } else { a }),
        };
        for least in [false, true] {
            let (from_x, from_y) = if least { (below, above) } else { (above, below) };
            if self.stands_for(from_x, x, signed) && self.stands_for(from_y, y, signed) {
                let extreme = self.binary(extreme_operator(signed, least), x, y);
                return Some(self.resize(extreme, self.ty(a), signed));
            }
        }
        let is_exact_difference = |value, pair| {
            matches!(self.shape(value), Shape::Binary(Sub, p, q) if [p, q] == pair)
                && self.function.flags(value).contains(Flags::NO_SIGNED_WRAP)
        };
        if signed && is_exact_difference(above, [x, y]) && is_exact_difference(below, [y, x]) {
            return Some(self.unary(UnaryOp::Abs, above));
        }
        let threshold = self.range(y).filter(|_| self.function.constant(y).is_some())?.read(signed).low
            - i128::from(at_equal);
        if signed
            && matches!(threshold, -1 | 0)
            && self.is_negation(below, above)
            && self.stands_for(above, x, true)
        {
            let magnitude = self.unary(UnaryOp::Abs, x);
            return Some(self.resize(magnitude, self.ty(a), false));
        }
        self.clamp(x, threshold, signed, [below, above])
    }

    /// Whether `value` is `model` resized, an extension having this signedness.
    fn stands_for(&self, value: Value, model: Value, signed: bool) -> bool {
        let constants = self.function.constant(value).zip(self.function.constant(model));
        value == model
            || self.function.extension(value) == Some((model, signed))
            || (self.shape(model) == Shape::Convert(Conversion::Truncate, value)
                && self.fits(value, self.width(model), signed))
            || self.function.extension(model).is_some_and(|(narrow, _)| narrow == value)
            || self.shape(value) == Shape::Convert(Conversion::Truncate, model)
            || constants.is_some_and(|(bits, model_bits)| {
                let extended =
                    if signed { sign_extend(model_bits, self.width(model)) as u128 } else { model_bits };
                bits == extended & fugato_ir::mask(self.width(value))
            })
    }

    fn is_negation(&self, value: Value, of: Value) -> bool {
        match (self.shape(value), self.shape(of)) {
            (Shape::Unary(UnaryOp::Neg, x), _) => x == of,
            (Shape::Binary(Sub, a, b), Shape::Binary(Sub, c, d)) => (a, b) == (d, c),
            _ => false,
        }
    }

    /// `x > threshold ? above : below`, where one arm is a constant and the other rises with `x` and passes
    /// that constant at the threshold.
    fn clamp(
        &mut self,
        x: Value,
        threshold: i128,
        signed: bool,
        [below, above]: [Value; 2],
    ) -> Option<Value> {
        let least = self.function.constant(above).is_some();
        let (limit, arm) = if least { (above, below) } else { (below, above) };
        let rising = match self.shape(arm) {
            Shape::Convert(Conversion::Truncate, wide) if self.ty(wide) == self.ty(x) => wide,
            _ => arm,
        };
        let limits = self.range(limit).filter(|_| self.function.constant(limit).is_some())?;
        let (before, after) = (
            self.rising_at(rising, x, threshold, signed)?,
            self.rising_at(rising, x, threshold + 1, signed)?,
        );
        let readings = if rising == arm { [signed; 2] } else { [true, false] };
        let limit = readings
            .map(|signed| limits.read(signed).low)
            .into_iter()
            .find(|limit| (before..=after).contains(limit))?;
        let clamped = self.with_number(extreme_operator(signed, least), Flags::NONE, rising, limit);
        Some(self.resize(clamped, self.ty(arm), signed))
    }

    /// What `value` is when `x` is `number`, if it never falls as `x` rises.
    fn rising_at(&self, value: Value, x: Value, number: i128, signed: bool) -> Option<i128> {
        match self.shape(value) {
            _ if value == x || self.function.extension(value) == Some((x, signed)) => Some(number),
            Shape::Binary(Add, inner, addend) if inner == x && self.ranges.is_exact(value, signed) => {
                let addend = self.range(addend).filter(|_| self.function.constant(addend).is_some())?;
                Some(number + addend.read(signed).low)
            }
            Shape::Binary(operator @ (SMin | SMax | UMin | UMax), inner, limit) => {
                let limit =
                    self.range(limit).filter(|_| self.function.constant(limit).is_some())?.read(signed).low;
                let least =
                    [false, true].into_iter().find(|&least| operator == extreme_operator(signed, least))?;
                let number = self.rising_at(inner, x, number, signed)?;
                Some(if least { number.min(limit) } else { number.max(limit) })
            }
            _ => None,
        }
    }
}

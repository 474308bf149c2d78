//! Rules for floats. Without flags they change no result but for the sign and payload of a NaN.

use fugato_ir::BinaryOp::{self, *};
use fugato_ir::{Conversion, Flags, MathFunction, Op, OpKind, Predicate, Type, UnaryOp, Value, float, mask};

use super::Simplifier;
use crate::shape::{Inspect, Shape};

impl Simplifier<'_> {
    fn number(&self, value: Value) -> Option<f64> {
        Some(float::to_f64(self.function.constant(value)?, self.width(value)))
    }

    /// `number` in the type `ty`, if that holds it exactly.
    fn exactly(&mut self, number: f64, ty: Type) -> Option<Value> {
        let width = ty.lane_bits(self.function.pointer_bits);
        let bits = float::from_f64(number, width);
        (float::to_f64(bits, width) == number).then(|| self.constant(ty, bits))
    }

    /// The value of the narrower type `ty` that `value` equals.
    pub(super) fn narrow_float(&mut self, value: Value, ty: Type) -> Option<Value> {
        match self.shape(value) {
            _ if ty.scalar >= self.ty(value).scalar => None,
            Shape::Convert(Conversion::FloatResize, narrow) if self.ty(narrow) == ty => Some(narrow),
            _ => self.exactly(self.number(value)?, ty),
        }
    }

    pub(super) fn float_unary(&mut self, operator: UnaryOp, a: Value) -> Option<Value> {
        match (operator, self.shape(a)) {
            (UnaryOp::FNeg, Shape::Unary(UnaryOp::FNeg, x)) => Some(x),
            (UnaryOp::FNeg, Shape::Binary(FMul, x, factor)) if self.number(factor).is_some() => {
                let negated = self.unary(UnaryOp::FNeg, factor);
                Some(self.flagged(FMul, self.function.flags(a), x, negated))
            }
            (UnaryOp::FAbs, Shape::Unary(UnaryOp::FNeg | UnaryOp::FAbs, x)) => Some(self.unary(operator, x)),
            _ => None,
        }
    }

    pub(super) fn float_binary(
        &mut self,
        operator: BinaryOp,
        flags: Flags,
        a: Value,
        b: Value,
    ) -> Option<Value> {
        let any_zero = flags.contains(Flags::NO_SIGNED_ZEROS);
        Some(match (operator, self.shape(a), self.shape(b), self.number(b)) {
            (FAdd | FSub, .., Some(zero @ 0.0))
                if any_zero || zero.is_sign_negative() == (operator == FAdd) =>
            {
                a
            }
            (FMul | FDiv, .., Some(1.0)) => a,
            (FMul | FDiv, .., Some(-1.0)) => self.unary(UnaryOp::FNeg, a),
            (FMul, .., Some(0.0)) if any_zero && flags.contains(Flags::NO_NANS) => b,
            (FMul, Shape::Unary(UnaryOp::FNeg, x), _, Some(_)) => {
                let negated = self.unary(UnaryOp::FNeg, b);
                self.flagged(FMul, flags, x, negated)
            }
            (FDiv, .., Some(divisor)) => {
                let reciprocal = self.reciprocal(b, divisor, flags)?;
                self.flagged(FMul, flags, a, reciprocal)
            }
            (FAdd, _, Shape::Unary(UnaryOp::FNeg, y), _) => self.flagged(FSub, flags, a, y),
            (FAdd, Shape::Unary(UnaryOp::FNeg, x), ..) => self.flagged(FSub, flags, b, x),
            (FSub, _, Shape::Unary(UnaryOp::FNeg, y), _) => self.flagged(FAdd, flags, a, y),
            _ => return None,
        })
    }

    /// What to multiply by instead of dividing: exact for a power of two, otherwise only if allowed.
    fn reciprocal(&mut self, value: Value, divisor: f64, flags: Flags) -> Option<Value> {
        let (reciprocal, width) = (1.0 / divisor, self.width(value));
        let bits = float::from_f64(reciprocal, width);
        let rounded = float::to_f64(bits, width);
        let is_exact =
            divisor.is_normal() && u128::from(divisor.to_bits()) & mask(52) == 0 && rounded == reciprocal;
        let is_close = flags.contains(Flags::RECIPROCAL) && (rounded * divisor - 1.0).abs() < 1e-3;
        (is_exact || is_close).then(|| self.constant(self.ty(value), bits))
    }

    pub(super) fn float_comparison(&mut self, predicate: Predicate, a: Value, b: Value) -> Option<Value> {
        let Shape::Convert(Conversion::FloatResize, narrow) = self.shape(a) else { return None };
        let other = self.narrow_float(b, self.ty(narrow))?;
        Some(self.compare(predicate, narrow, other))
    }

    /// `x < y ? x : y` and its like, where neither NaNs nor the sign of zero matter.
    pub(super) fn float_extreme(
        &mut self,
        condition: Value,
        predicate: Predicate,
        [x, y]: [Value; 2],
        arms: [Value; 2],
    ) -> Option<Value> {
        use Predicate::*;
        let flags = self.function.flags(condition);
        let is_less = matches!(predicate, FOLt | FOLe | FULt | FULe);
        let is_order = is_less || matches!(predicate, FOGt | FOGe | FUGt | FUGe);
        let applies = is_order
            && flags.contains(Flags::NO_NANS | Flags::NO_SIGNED_ZEROS)
            && (arms == [x, y] || arms == [y, x]);
        applies.then(|| self.flagged(if is_less == (arms[0] == x) { FMinNum } else { FMaxNum }, flags, x, y))
    }

    /// `pow(x, 2)`
    pub(super) fn power(&mut self, op: Op) -> Option<Value> {
        let data = &self.function[op];
        let is_square =
            data.kind == OpKind::Math(MathFunction::Pow) && self.number(data.operands[1]) == Some(2.0);
        let (base, flags) = (data.operands[0], data.flags.without(Flags::CONTRACT));
        is_square.then(|| self.flagged(FMul, flags, base, base))
    }
}

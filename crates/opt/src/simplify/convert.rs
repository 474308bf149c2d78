//! Rules for conversions, and for moving work that is wider than a register into one.

use fugato_ir::BinaryOp::{self, *};
use fugato_ir::Conversion::{self, *};
use fugato_ir::{Flags, OpKind, Type, UnaryOp, Value, mask};

use super::Simplifier;
use crate::shape::{Inspect, Shape, no_wrap};

impl Simplifier<'_> {
    pub(super) fn conversion(&mut self, conversion: Conversion, a: Value, ty: Type) -> Option<Value> {
        Some(match (conversion, self.shape(a)) {
            (Bitcast, _) if self.ty(a) == ty => a,
            // An integer made from a pointer has lost track of its object.
            (Bitcast, Shape::Convert(Bitcast, x)) if !ty.is_pointer() || self.ty(a).is_pointer() => {
                self.convert(Bitcast, x, ty)
            }
            (ZeroExtend | SignExtend, Shape::Convert(ZeroExtend, x)) => self.resize(x, ty, false),
            (SignExtend, Shape::Convert(SignExtend, x)) => self.resize(x, ty, true),
            (ZeroExtend | SignExtend, Shape::Convert(Truncate, x))
                if self.fits(x, self.width(a), conversion == SignExtend) =>
            {
                self.resize(x, ty, conversion == SignExtend)
            }
            (Truncate, Shape::Splat(lane)) => {
                let narrow = self.convert(Truncate, lane, ty.lane());
                self.make(OpKind::Splat, Flags::NONE, &[narrow], ty)
            }
            (Truncate, _) => return self.truncation(a, ty),
            (FloatResize, _) => return self.float_resize(a, ty),
            (SignedToFloat | UnsignedToFloat, _) => {
                let signed = conversion == SignedToFloat;
                let narrow = self.in_register(a, signed)?;
                self.convert(conversion, narrow, ty)
            }
            _ => return None,
        })
    }

    fn truncation(&mut self, a: Value, ty: Type) -> Option<Value> {
        let width = ty.lane_bits(self.function.pointer_bits);
        let is_wide = !ty.is_vector()
            && self.width(a) > self.context.target.register_bits
            && width <= self.context.target.register_bits;
        let low_bits = |value: Value| self.function.constant(value).map(|bits| bits & mask(width));
        let is_shifted_out = |value: Value| matches!(self.shape(value), Shape::Binary(Shl, _, amount) if self.function.constant(amount) >= Some(width.into()));
        let is_cheap = |value: Value| {
            self.function.constant(value).is_some() || self.function.extension(value).is_some()
        };
        Some(match self.shape(a) {
            Shape::Convert(Truncate | ZeroExtend, x) => self.resize(x, ty, false),
            Shape::Convert(SignExtend, x) => self.resize(x, ty, true),
            Shape::Binary(And, x, y) if low_bits(y) == Some(mask(width)) => self.resize(x, ty, false),
            Shape::Binary(Or, x, y) if low_bits(y) == Some(0) || is_shifted_out(y) => {
                self.resize(x, ty, false)
            }
            Shape::Binary(Or, x, y) if is_shifted_out(x) => self.resize(y, ty, false),
            Shape::Binary(operator @ (Add | Sub | Mul | And | Or | Xor), x, y)
                if is_wide && is_cheap(x) && is_cheap(y) =>
            {
                let (x, y) = (self.resize(x, ty, false), self.resize(y, ty, false));
                self.binary(operator, x, y)
            }
            Shape::Binary(Add, x, step) if self.function.constant(step).is_some() => {
                return self.narrow_counter(a, [x, step], ty);
            }
            Shape::Binary(LShr, x, amount) => return self.field_of_pair(x, amount, ty),
            _ => return None,
        })
    }

    /// C steps a `short` counter as an `int`. Where the loop's test shows that the `sum` fits, it becomes an induction.
    fn narrow_counter(&mut self, sum: Value, [extended, step]: [Value; 2], ty: Type) -> Option<Value> {
        let (counter, signed) = self.function.extension(extended)?;
        let (width, number) = (self.width(counter), self.function.signed_constant(step)?);
        let magnitude_fits = width > 1 && width < 64 && number.unsigned_abs() < 1 << (width - 1);
        (self.is_carried(counter)
            && self.ty(counter) == ty
            && magnitude_fits
            && self.fits(sum, width, signed))
        .then(|| {
            self.with_number(
                Add,
                if signed || number > 0 { no_wrap(signed) } else { Flags::NONE },
                counter,
                number,
            )
        })
    }

    /// The upper part of `low | high << amount`, which is how a promoted aggregate holds two fields.
    fn field_of_pair(&mut self, pair: Value, amount: Value, ty: Type) -> Option<Value> {
        let Shape::Binary(Or, x, y) = self.shape(pair) else { return None };
        let shift = u32::try_from(self.function.constant(amount)?).ok().filter(|&shift| shift < 64)?;
        let high = [(x, y), (y, x)].into_iter().find_map(|(low, high)| match self.shape(high) {
            Shape::Binary(Shl, high, by) if by == amount && self.fits(low, shift, false) => Some(high),
            _ => None,
        })?;
        (shift + ty.lane_bits(self.function.pointer_bits) <= self.width(pair))
            .then(|| self.resize(high, ty, false))
    }

    /// The register-wide value that the wider `value` is an extension of, if that takes no work.
    pub(super) fn in_register(&mut self, value: Value, signed: bool) -> Option<Value> {
        let bits = self.context.target.register_bits;
        if self.ty(value).is_vector() || self.width(value) <= bits {
            return None;
        }
        let is_free = match self.function.extension(value) {
            Some((narrow, is_signed)) if self.width(narrow) <= bits => {
                is_signed == signed || self.fits(value, bits, signed)
            }
            _ => self.function.constant(value).is_some() && self.fits(value, bits, signed),
        };
        is_free.then(|| self.resize(value, Type::int(bits), signed))
    }

    /// Does in a register what is wider only in type. `result` is the operation's own.
    pub(super) fn narrow_binary(
        &mut self,
        operator: BinaryOp,
        result: Value,
        a: Value,
        b: Value,
    ) -> Option<Value> {
        let bits = self.context.target.register_bits;
        if self.width(a) <= bits {
            return None;
        }
        [false, true].into_iter().find_map(|signed| {
            let is_natural = signed || (self.is_natural(a) && self.is_natural(b));
            let narrow = match (operator, signed) {
                (Add | Sub | Mul, _) if self.fits(result, bits, signed) => operator,
                (And | Or | Xor | UMin | UMax, _) | (SMin | SMax, true) | (UDiv | URem, false) => operator,
                (SMin, false) if is_natural => UMin,
                (SMax, false) if is_natural => UMax,
                (LShr, false) | (AShr, true) if self.function.constant(b)? < bits.into() => operator,
                _ => return None,
            };
            let (a, b) = (self.in_register(a, signed)?, self.in_register(b, signed)?);
            let value = self.binary(narrow, a, b);
            Some(self.resize(value, self.ty(result), signed))
        })
    }

    /// One rounding of these operations in a format at least twice as precise, and a second one, give
    /// what the narrow operation gives.
    fn float_resize(&mut self, a: Value, ty: Type) -> Option<Value> {
        Some(match self.shape(a) {
            Shape::Convert(FloatResize, x) if self.width(x) < self.width(a) => {
                self.convert(FloatResize, x, ty)
            }
            Shape::Unary(operator, x) if operator != UnaryOp::Sqrt || self.ty(a).scalar > ty.scalar => {
                let x = self.narrow_float(x, ty)?;
                self.unary(operator, x)
            }
            Shape::Binary(operator, x, y) => {
                let (x, y) = (self.narrow_float(x, ty)?, self.narrow_float(y, ty)?);
                self.flagged(operator, self.function.flags(a), x, y)
            }
            _ => return None,
        })
    }
}

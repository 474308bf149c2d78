//! Rules for integer operators.

use fugato_ir::BinaryOp::{self, *};
use fugato_ir::{Conversion, Flags, UnaryOp, Value, mask, sign_extend};

use super::Simplifier;
use crate::shape::{Inspect, Shape};

const NO_WRAP: [Flags; 2] = [Flags::NO_SIGNED_WRAP, Flags::NO_UNSIGNED_WRAP];

impl Simplifier<'_> {
    pub(super) fn integer_unary(&mut self, operator: UnaryOp, a: Value) -> Option<Value> {
        Some(match (operator, self.shape(a)) {
            (UnaryOp::Neg | UnaryOp::Not, Shape::Unary(inner, x)) if inner == operator => x,
            (UnaryOp::Neg, Shape::Binary(Sub, x, y)) => self.binary(Sub, y, x),
            (UnaryOp::Not, Shape::Compare(predicate, x, y)) if !predicate.is_float() => {
                self.compare(predicate.negated(), x, y)
            }
            (UnaryOp::Abs, _) if self.is_natural(a) => a,
            (UnaryOp::Abs, Shape::Unary(UnaryOp::Neg, x)) => self.unary(UnaryOp::Abs, x),
            (UnaryOp::Abs, _) => {
                let narrow = self.in_register(a, true)?;
                let magnitude = self.unary(UnaryOp::Abs, narrow);
                self.resize(magnitude, self.ty(a), false)
            }
            _ => return None,
        })
    }

    pub(super) fn integer_binary(
        &mut self,
        operator: BinaryOp,
        flags: Flags,
        a: Value,
        b: Value,
    ) -> Option<Value> {
        if let Some(bits) = self.function.constant(b)
            && let Some(simpler) = self
                .with_constant(operator, flags, a, bits)
                .or_else(|| self.join_constants(operator, flags, a, bits))
        {
            return Some(simpler);
        }
        Some(match (operator, self.shape(a), self.shape(b)) {
            (Sub | Xor, ..) if a == b => self.like(a, 0),
            (And | Or | SMin | SMax | UMin | UMax, ..) if a == b => a,
            (Sub, Shape::Constant(0), _) => {
                self.make(fugato_ir::OpKind::Unary(UnaryOp::Neg), flags & NO_WRAP[0], &[b], self.ty(b))
            }
            (Add, _, Shape::Unary(UnaryOp::Neg, y)) => self.binary(Sub, a, y),
            (Add, Shape::Unary(UnaryOp::Neg, x), other) if !matches!(other, Shape::Constant(_)) => {
                self.binary(Sub, b, x)
            }
            (Sub, _, Shape::Unary(UnaryOp::Neg, y)) => self.binary(Add, a, y),
            (Add, Shape::Binary(Sub, x, y), _) if y == b => x,
            (Add, _, Shape::Binary(Sub, x, y)) if y == a => x,
            (Sub, Shape::Binary(Add, x, y), _) if x == b || y == b => {
                if x == b {
                    y
                } else {
                    x
                }
            }
            (Sub, _, Shape::Binary(Add, x, y)) if x == a || y == a => {
                self.unary(UnaryOp::Neg, if x == a { y } else { x })
            }
            (Sub, _, Shape::Binary(Sub, x, y)) if x == a => y,
            (Sub, Shape::Convert(Conversion::Bitcast, p), Shape::Convert(Conversion::Bitcast, q)) => {
                return self.pointer_difference(p, q, self.ty(a));
            }
            (SDiv | SRem, ..) if self.is_natural(a) && self.is_natural(b) => {
                self.flagged(if operator == SDiv { UDiv } else { URem }, flags, a, b)
            }
            (Or, ..) if let Some(swapped) = self.byte_swap(a, b) => swapped,
            (Or | Xor | Add, ..) => {
                return self.rotation(operator, a, b).or_else(|| self.rotation(operator, b, a));
            }
            (SMin | SMax | UMin | UMax, ..) => return self.extreme(operator, a, b),
            _ => return None,
        })
    }

    fn with_constant(&mut self, operator: BinaryOp, flags: Flags, a: Value, bits: u128) -> Option<Value> {
        let width = self.width(a);
        let (number, log) =
            (sign_extend(bits, width), bits.is_power_of_two().then(|| i128::from(bits.trailing_zeros())));
        let is_least = bits == 1 << (width - 1);
        Some(match (operator, number, log) {
            (Add | Sub | Or | Xor | Shl | LShr | AShr | RotateLeft | RotateRight, 0, _) | (And, -1, _) => a,
            (SAddSat | UAddSat | SSubSat | USubSat, 0, _) | (Mul | UDiv, _, Some(0)) | (SDiv, 1, _) => a,
            (Mul | And, 0, _) | (Or, -1, _) => self.like(a, number),
            (SRem, 1, _) => self.like(a, 0),
            (Xor, -1, _) => self.unary(UnaryOp::Not, a),
            (Mul | SDiv, -1, _) => self.unary(UnaryOp::Neg, a),
            (Sub, ..) if !is_least => self.with_number(Add, flags & NO_WRAP[0], a, -number),
            (Mul, _, Some(log)) if !is_least => self.with_number(Shl, flags, a, log),
            (UDiv, _, Some(log)) => self.with_number(LShr, flags, a, log),
            (SDiv, _, Some(log)) if flags.contains(Flags::EXACT) && !is_least => {
                self.with_number(AShr, flags, a, log)
            }
            (URem, _, Some(_)) => self.with_number(And, Flags::NONE, a, (bits - 1) as i128),
            (And, ..) if self.fits(a, bits.trailing_ones(), false) => a,
            (And, ..) if self.fits(a, bits.trailing_zeros(), false) => self.like(a, 0),
            (LShr, ..) if self.is_natural(a) && matches!(self.shape(a), Shape::Binary(AShr, ..)) => {
                self.with_number(AShr, flags, a, number)
            }
            _ => return None,
        })
    }

    /// Joins the constant operand `bits` with one of the operation that defines `a`.
    fn join_constants(&mut self, operator: BinaryOp, flags: Flags, a: Value, bits: u128) -> Option<Value> {
        let Shape::Binary(inner, x, first) = self.shape(a) else { return None };
        let (width, second) = (self.width(a), self.like(a, bits as i128));
        if (inner, operator) == (Sub, Add) && self.function.constant(x).is_some() {
            let sum = self.binary(Add, x, second);
            return Some(self.binary(Sub, sum, first));
        }
        let first_bits = self.function.constant(first)?;
        let shifts = first_bits < width.into() && bits < width.into();
        Some(match (inner, operator) {
            (Add, Add) => {
                let signed_sum = sign_extend(first_bits, width).checked_add(sign_extend(bits, width));
                let fits = signed_sum.is_some_and(|sum| sign_extend(sum as u128, width) == sum);
                let flags =
                    (flags & self.function.flags(a)).without(if fits { Flags::NONE } else { NO_WRAP[0] });
                self.with_number(Add, flags, x, first_bits.wrapping_add(bits) as i128)
            }
            (Mul | And | Or | Xor | SMin | SMax | UMin | UMax, _) if inner == operator => {
                let joined = self.binary(operator, first, second);
                self.binary(operator, x, joined)
            }
            (Shl | LShr | AShr, _) if inner == operator && shifts && first_bits + bits < width.into() => {
                self.with_number(operator, flags & self.function.flags(a), x, (first_bits + bits) as i128)
            }
            (Shl, AShr) if first == second && self.function.flags(a).contains(NO_WRAP[0]) => x,
            (Shl, LShr) if first == second && shifts => {
                self.with_number(And, Flags::NONE, x, mask(width - bits as u32) as i128)
            }
            (LShr | AShr, Shl) if first == second && self.function.flags(a).contains(Flags::EXACT) => x,
            _ => return None,
        })
    }

    /// `x << n | x >> (width - n)`
    fn rotation(&mut self, operator: BinaryOp, left: Value, right: Value) -> Option<Value> {
        let (Shape::Binary(Shl, x, up), Shape::Binary(LShr, y, down)) = (self.shape(left), self.shape(right))
        else {
            return None;
        };
        let width = u128::from(self.width(x));
        let is_rest = |amount: Value, of: Value| match (self.shape(amount), self.shape(of)) {
            (Shape::Constant(a), Shape::Constant(b)) => a > 0 && b > 0 && a.checked_add(b) == Some(width),
            (Shape::Binary(Sub, whole, part), _) => {
                part == of && self.function.constant(whole) == Some(width) && operator == Or
            }
            _ => false,
        };
        match (is_rest(down, up), is_rest(up, down)) {
            _ if x != y => None,
            (true, _) => Some(self.binary(RotateLeft, x, up)),
            (_, true) => Some(self.binary(RotateRight, x, down)),
            _ => None,
        }
    }

    /// A minimum or a maximum that the ranges decide, or that completes a saturating operation.
    fn extreme(&mut self, operator: BinaryOp, a: Value, b: Value) -> Option<Value> {
        let signed = matches!(operator, SMin | SMax);
        let (first, second) = (self.range(a)?.read(signed), self.range(b)?.read(signed));
        if first.high <= second.low || second.high <= first.low {
            return Some(if (first.high <= second.low) == matches!(operator, SMin | UMin) { a } else { b });
        }
        self.saturation(operator, a, b)
    }

    /// A sum or a difference of two registers, taken wide and clamped to what a register holds.
    fn saturation(&mut self, operator: BinaryOp, a: Value, b: Value) -> Option<Value> {
        let Shape::Binary(inner, wide, c) = self.shape(a) else { return None };
        let (low, high) = match (operator, inner) {
            (SMin, SMax) => (c, b),
            (SMax, SMin) => (b, c),
            _ => return None,
        };
        let most = mask(self.context.target.register_bits - 1) as i128;
        let Shape::Binary(arithmetic @ (Add | Sub), x, y) = self.shape(wide) else { return None };
        if (self.function.signed_constant(low)?, self.function.signed_constant(high)?) != (!most, most) {
            return None;
        }
        let (x, y) = (self.in_register(x, true)?, self.in_register(y, true)?);
        let saturated = self.binary(if arithmetic == Add { SAddSat } else { SSubSat }, x, y);
        Some(self.resize(saturated, self.ty(a), true))
    }
}

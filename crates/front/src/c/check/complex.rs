//! Complex arithmetic, part by part. Products use the textbook formula and quotients Smith's; neither
//! recovers an infinity from a NaN as Annex G would.

use fugato_ir::BinaryOp::{self, FAdd, FDiv, FMul, FSub};
use fugato_ir::{Flags, OpKind, Predicate, UnaryOp};
use lang_c::ast::BinaryOperator as Binary;

use super::Checker;
use super::operators::lane_of;
use crate::c::error::{At, Result};
use crate::c::tree::Expr;
use crate::c::types::Type;

impl Checker<'_> {
    pub(super) fn complex_part(&mut self, operand: Expr, is_imaginary: bool) -> Result<Expr> {
        let at = operand.at;
        if operand.ty.is_complex() {
            Ok(lane_of(operand, Expr::constant(is_imaginary.into(), Type::int(), at)))
        } else if !operand.ty.is_real() {
            at.mistake(format!("{} has no real or imaginary part", self.types().name(&operand.ty)))
        } else if is_imaginary {
            let value = self.decay(operand)?;
            Ok(value.clone().then(value.zero()))
        } else {
            Ok(operand)
        }
    }

    pub(super) fn conjugate(&mut self, number: Expr) -> Result<Expr> {
        self.with(number, |_, number| {
            let (ty, [real, imaginary]) = (number.ty.clone(), parts(&number));
            Ok(join(real, negated(imaginary), ty))
        })
    }

    pub(super) fn on_complex(
        &mut self,
        operator: &Binary,
        left: Expr,
        right: Expr,
        at: At,
    ) -> Result<Option<Expr>> {
        let (left, right) = (self.promote(left), self.promote(right));
        let (ty, flags) = (self.common_type(&left.ty, &right.ty), self.float_flags(at));
        // A real operand stays real, so that it adds no zero that could change a sign or make a NaN.
        let convert = |side: Expr| {
            if side.ty.is_complex() { self.convert(side, &ty) } else { self.convert(side, &ty.lane()) }
        };
        let (left, right) = (convert(left), convert(right));
        let combine = match operator {
            Binary::Plus => FAdd,
            Binary::Minus => FSub,
            Binary::Multiply => FMul,
            Binary::Divide => FDiv,
            Binary::Equals | Binary::NotEquals => {
                let (predicate, all) = match operator {
                    Binary::Equals => (Predicate::FOEq, BinaryOp::And),
                    _ => (Predicate::FUNe, BinaryOp::Or),
                };
                let each = self.convert(left, &ty).compare(predicate, self.convert(right, &ty));
                return Ok(Some(
                    self.convert(each.apply(OpKind::Reduce(all), Type::boolean()), &Type::int()),
                ));
            }
            _ => return Ok(None),
        };
        let result = self.with(left, |this, left| {
            this.with(right, |this, right| match combine {
                FDiv if right.ty.is_complex() => this.quotient(&this.convert(left, &ty), &right, flags),
                _ => {
                    let [real, imaginary] = sum_or_product(combine, &left, &right, flags);
                    Ok(join(real, imaginary, ty))
                }
            })
        });
        result.map(Some)
    }

    /// Scales by the larger part of the divisor, so that nothing overflows needlessly.
    fn quotient(&mut self, dividend: &Expr, divisor: &Expr, flags: Flags) -> Result<Expr> {
        let ([a, b], [c, d]) = (parts(dividend), parts(divisor));
        let magnitude = |part: &Expr| part.clone().apply(OpKind::Unary(UnaryOp::FAbs), part.ty.clone());
        let is_wide = magnitude(&c).compare(Predicate::FOGe, magnitude(&d));
        // Multiplying both numbers by -i exchanges the roles of the divisor's parts.
        let turned = |own: &Expr, other: Expr| is_wide.clone().select(own.clone(), other);
        let [a, b, c, d] =
            [turned(&a, b.clone()), turned(&b, negated(a)), turned(&c, d.clone()), turned(&d, negated(c))];
        self.with(d.clone().binary(FDiv, flags, c.clone()), |_, ratio| {
            let scaled = |part: &Expr| part.clone().binary(FMul, flags, ratio.clone());
            let scale = c.binary(FAdd, flags, scaled(&d));
            let real = a.clone().binary(FAdd, flags, scaled(&b)).binary(FDiv, flags, scale.clone());
            let imaginary = b.binary(FSub, flags, scaled(&a)).binary(FDiv, flags, scale);
            Ok(join(real, imaginary, divisor.ty.clone()))
        })
    }
}

/// Any operator but a division by a complex number. One operand may be real.
fn sum_or_product(operator: BinaryOp, left: &Expr, right: &Expr, flags: Flags) -> [Expr; 2] {
    let apply = |operator, a: &Expr, b: &Expr| a.clone().binary(operator, flags, b.clone());
    let is_sum = matches!(operator, FAdd | FSub);
    if !right.ty.is_complex() {
        let [a, b] = parts(left);
        return [apply(operator, &a, right), if is_sum { b } else { apply(operator, &b, right) }];
    }
    let [c, d] = parts(right);
    if !left.ty.is_complex() {
        let imaginary = match operator {
            FAdd => d,
            FSub => negated(d),
            _ => apply(operator, left, &d),
        };
        return [apply(operator, left, &c), imaginary];
    }
    let [a, b] = parts(left);
    if is_sum {
        return [apply(operator, &a, &c), apply(operator, &b, &d)];
    }
    [
        apply(FSub, &apply(FMul, &a, &c), &apply(FMul, &b, &d)),
        apply(FAdd, &apply(FMul, &a, &d), &apply(FMul, &b, &c)),
    ]
}

fn parts(number: &Expr) -> [Expr; 2] {
    [0, 1].map(|part| number.clone().extract(part))
}

fn negated(part: Expr) -> Expr {
    let ty = part.ty.clone();
    part.apply(OpKind::Unary(UnaryOp::FNeg), ty)
}

pub fn join(real: Expr, imaginary: Expr, ty: Type) -> Expr {
    let at = real.at;
    Expr::operation(OpKind::BuildVector, vec![real, imaginary], ty, at)
}

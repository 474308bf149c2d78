//! Unary and binary operators, and assignment.

use fugato_ir::{BinaryOp, Conversion, Flags, OpKind, Predicate, UnaryOp};
use lang_c::ast::{
    BinaryOperator as Binary, BinaryOperatorExpression, UnaryOperator as Unary, UnaryOperatorExpression,
};

use super::Checker;
use crate::c::error::{At, Result};
use crate::c::syntax::nodes::without_assignment;
use crate::c::tree::{Expr, ExprKind};
use crate::c::types::Type;

impl Checker<'_> {
    pub(super) fn unary(&mut self, unary: &UnaryOperatorExpression) -> Result<Expr> {
        let (at, spelling) = (self.syntax.at(&unary.operator), self.syntax.spelling(&unary.operator));
        let operand = self.expression(&unary.operand)?;
        let one = Expr::constant(1, Type::int(), at);
        match unary.operator.node {
            Unary::PreIncrement => self.update(operand, &Binary::Plus, one, false, at),
            Unary::PreDecrement => self.update(operand, &Binary::Minus, one, false, at),
            Unary::PostIncrement => self.update(operand, &Binary::Plus, one, true, at),
            Unary::PostDecrement => self.update(operand, &Binary::Minus, one, true, at),
            Unary::Address if operand.bit_field().is_some() => at.mistake("a bit-field has no address"),
            Unary::Address if operand.is_lvalue() || operand.ty.is_function() => {
                Ok(Expr { at, ..self.address_of(operand) })
            }
            Unary::Address => at.mistake("only an object or a function has an address"),
            Unary::Plus if spelling != "+" => self.complex_part(operand, spelling.contains("imag")),
            ref operator => {
                let value = self.decay(operand)?;
                self.unary_on_value(operator, value, at)
            }
        }
    }

    fn unary_on_value(&mut self, operator: &Unary, value: Expr, at: At) -> Result<Expr> {
        let value = if *operator == Unary::Negate { value } else { self.promote(value) };
        let (ty, lane) = (value.ty.clone(), value.ty.lane());
        let apply = |operator, flags, value| {
            Ok(Expr::new(ExprKind::Operation(OpKind::Unary(operator), flags, vec![value]), ty.clone(), at))
        };
        match operator {
            Unary::Indirection => self.dereference(value, at),
            Unary::Negate => {
                let truth = self.test(value)?;
                Ok(self.convert(truth.apply(OpKind::Unary(UnaryOp::Not), Type::boolean()), &Type::int()))
            }
            Unary::Plus if lane.is_real() => Ok(value),
            Unary::Minus if lane.is_float() => apply(UnaryOp::FNeg, self.float_flags(at), value),
            Unary::Minus if lane.is_integer() => Ok(Expr::constant(0, ty.clone(), at).binary(
                BinaryOp::Sub,
                self.arithmetic_flags(&ty, at),
                value,
            )),
            Unary::Complement if lane.is_integer() => apply(UnaryOp::Not, Flags::NONE, value),
            Unary::Complement if ty.is_complex() => self.conjugate(value),
            _ => at.mistake(format!(
                "`{}` does not apply to {}",
                self.syntax.tokens.get(at).text,
                self.types().name(&ty)
            )),
        }
    }

    pub(super) fn dereference(&self, pointer: Expr, at: At) -> Result<Expr> {
        match pointer.ty.pointee().cloned() {
            Some(ty) => Ok(Expr { at, ..pointer.wrapped(ExprKind::Dereference, ty) }),
            None => at.mistake(format!("{} is not a pointer", self.types().name(&pointer.ty))),
        }
    }

    pub(super) fn binary(&mut self, binary: &BinaryOperatorExpression) -> Result<Expr> {
        let (at, operator) = (self.syntax.at(&binary.operator), &binary.operator.node);
        let (left, right) = (self.expression(&binary.lhs)?, self.value(&binary.rhs)?);
        if let Some(operator) = without_assignment(operator) {
            return self.update(left, &operator, right, false, at);
        }
        match operator {
            Binary::Index => self.subscript(left, right, at),
            Binary::Assign => {
                self.require_modifiable(&left, at)?;
                let value = self.assignable(right, &left.ty)?;
                Ok(left.assign(value))
            }
            Binary::LogicalAnd | Binary::LogicalOr => {
                let left = self.decay(left)?;
                let (left, right) = (Box::new(self.test(left)?), Box::new(self.test(right)?));
                let kind = ExprKind::Logical { is_and: *operator == Binary::LogicalAnd, left, right };
                Ok(self.convert(Expr::new(kind, Type::boolean(), at), &Type::int()))
            }
            _ => {
                let left = self.decay(left)?;
                self.operate(operator, left, right, at)
            }
        }
    }

    pub(super) fn require_modifiable(&self, target: &Expr, at: At) -> Result<()> {
        let has_constant = self.types().body(&target.ty).is_some_and(|body| body.has_constant);
        if !target.is_lvalue() {
            at.mistake("only an object can be assigned to")
        } else if target.ty.is_array() {
            at.mistake("an array cannot be assigned to")
        } else if target.ty.qualifiers.constant || has_constant {
            at.mistake(
                format!("this changes a {}", self.types().name(&target.ty))
                    + if has_constant { ", which has a `const` member" } else { "" },
            )
        } else {
            self.size(&target.ty, at).map(drop)
        }
    }

    /// `target operator= right`
    fn update(
        &mut self,
        target: Expr,
        operator: &Binary,
        right: Expr,
        gives_old: bool,
        at: At,
    ) -> Result<Expr> {
        self.require_modifiable(&target, at)?;
        let ty = target.ty.unqualified();
        let (old, previous) = self.temporary(ty.clone(), at);
        let promoted = self.promote(target.clone().loaded()).ty;
        let previous = if ty.is_integer() { self.convert(previous, &promoted) } else { previous };
        let update = |this: &mut Self, right| {
            let result = this.operate(operator, previous, right, at)?;
            let value = Box::new(this.assignable(result, &ty)?);
            Ok(Expr::new(ExprKind::Update { target: Box::new(target), old, value, gives_old }, ty, at))
        };
        // A call on the right may change the target, so it must run before the target is read.
        match right.kind {
            ExprKind::Constant(_) => update(self, right),
            _ => self.with(self.promote(right), update),
        }
    }

    pub(super) fn subscript(&mut self, base: Expr, index: Expr, at: At) -> Result<Expr> {
        if base.ty.is_vector() && index.ty.is_integer() {
            return Ok(lane_of(base, self.promote(index)));
        }
        let base = self.decay(base)?;
        let (pointer, index) = if index.ty.is_pointer() { (index, base) } else { (base, index) };
        if !pointer.ty.is_pointer() {
            return at.mistake(format!("{} is not an array or a pointer", self.types().name(&pointer.ty)));
        } else if !index.ty.is_integer() {
            return index
                .at
                .mistake(format!("a subscript is an integer, not {}", self.types().name(&index.ty)));
        }
        let element = self.element(pointer, index, false, at)?;
        self.dereference(element, at)
    }

    fn element(&self, pointer: Expr, index: Expr, is_backward: bool, at: At) -> Result<Expr> {
        let (ty, stride) = (pointer.ty.clone(), Box::new(self.stride(&pointer, at)?));
        let index = self.convert(index, &self.types().ptrdiff_t());
        let index = Box::new(if is_backward {
            index.zero().binary(BinaryOp::Sub, Flags::NONE, index)
        } else {
            index
        });
        Ok(Expr::new(ExprKind::Element { pointer: Box::new(pointer), index, stride }, ty, at))
    }

    fn stride(&self, pointer: &Expr, at: At) -> Result<Expr> {
        self.size_expression(pointer.ty.pointee().unwrap_or(&Type::void()), at)
    }

    /// An operator that computes from two values.
    pub(super) fn operate(&mut self, operator: &Binary, left: Expr, right: Expr, at: At) -> Result<Expr> {
        let (left_type, right_type) = (left.ty.clone(), right.ty.clone());
        let result = if left.ty.is_pointer() || right.ty.is_pointer() {
            self.on_pointers(operator, left, right, at)?
        } else if left.ty.is_vector() || right.ty.is_vector() {
            self.vector_operands(left, right)
                .and_then(|(left, right)| self.on_lanes(operator, left, right, at))
        } else if !left.ty.is_arithmetic() || !right.ty.is_arithmetic() {
            None
        } else if left.ty.is_complex() || right.ty.is_complex() {
            self.on_complex(operator, left, right, at)?
        } else if matches!(operator, Binary::ShiftLeft | Binary::ShiftRight) && right.ty.is_integer() {
            let left = self.promote(left);
            let amount = self.convert(right, &left.ty);
            self.on_lanes(operator, left, amount, at)
        } else {
            let (left, right) = self.balance(left, right);
            self.on_lanes(operator, left, right, at)
        };
        result.map(|result| Ok(Expr { at, ..result })).unwrap_or_else(|| {
            let (left, right) = (self.types().name(&left_type), self.types().name(&right_type));
            at.mistake(format!("`{}` does not apply to {left} and {right}", self.syntax.tokens.get(at).text))
        })
    }

    fn on_pointers(&self, operator: &Binary, left: Expr, right: Expr, at: At) -> Result<Option<Expr>> {
        Ok(Some(match (operator, left.ty.pointee(), right.ty.pointee()) {
            (Binary::Plus, None, _) if left.ty.is_integer() => self.element(right, left, false, at)?,
            (Binary::Plus, _, None) if right.ty.is_integer() => self.element(left, right, false, at)?,
            (Binary::Minus, _, None) if right.ty.is_integer() => self.element(left, right, true, at)?,
            (Binary::Minus, Some(a), Some(b)) if a.resembles(b) => {
                let parts = [self.stride(&left, at)?, left, right];
                let [stride, left, right] = parts.map(|part| self.convert(part, &self.types().ptrdiff_t()));
                left.binary(BinaryOp::Sub, Flags::NONE, right).binary(BinaryOp::SDiv, Flags::EXACT, stride)
            }
            _ => {
                let comparable = |side: &Expr| side.ty.is_pointer() || self.is_null(side);
                let Some([_, predicate, _]) =
                    predicates(operator).filter(|_| comparable(&left) && comparable(&right))
                else {
                    return Ok(None);
                };
                let [left, right] = [left, right].map(|side| self.convert(side, &Type::void().pointer()));
                self.convert(left.compare(predicate, right), &Type::int())
            }
        }))
    }

    /// Two vectors of one type. A scalar stands for a vector that has it in every lane.
    pub(super) fn vector_operands(&self, left: Expr, right: Expr) -> Option<(Expr, Expr)> {
        let ty = if left.ty.is_vector() { left.ty.clone() } else { right.ty.clone() };
        let widen = |side: Expr| {
            if side.ty.is_integer() || (side.ty.is_float() && ty.lane().is_float()) {
                return Some(self.convert(side, &ty.lane()).apply(OpKind::Splat, ty.clone()));
            }
            side.ty.resembles(&ty).then(|| side.retyped(ty.clone()))
        };
        Some((widen(left)?, widen(right)?))
    }

    /// On real numbers or vectors, both of one type.
    fn on_lanes(&self, operator: &Binary, left: Expr, right: Expr, at: At) -> Option<Expr> {
        use BinaryOp::*;
        let ty = left.ty.clone();
        let (is_float, is_signed) = (ty.lane().is_float(), ty.is_signed());
        if let Some([signed, unsigned, float]) = predicates(operator) {
            let predicate = if is_float {
                float
            } else if is_signed {
                signed
            } else {
                unsigned
            };
            return Some(self.comparison(predicate, left, right, at));
        }
        let (signed, unsigned, float) = match operator {
            Binary::Plus => (Add, Add, Some(FAdd)),
            Binary::Minus => (Sub, Sub, Some(FSub)),
            Binary::Multiply => (Mul, Mul, Some(FMul)),
            Binary::Divide => (SDiv, UDiv, Some(FDiv)),
            Binary::Modulo => (SRem, URem, None),
            Binary::ShiftLeft => (Shl, Shl, None),
            Binary::ShiftRight => (AShr, LShr, None),
            Binary::BitwiseAnd => (And, And, None),
            Binary::BitwiseOr => (Or, Or, None),
            Binary::BitwiseXor => (Xor, Xor, None),
            _ => return None,
        };
        let chosen = if is_float {
            float?
        } else if is_signed {
            signed
        } else {
            unsigned
        };
        let has_flags = is_float || matches!(chosen, Add | Sub | Mul);
        Some(left.binary(chosen, if has_flags { self.arithmetic_flags(&ty, at) } else { Flags::NONE }, right))
    }

    /// An `int` of 0 or 1, or a vector of 0s and -1s.
    fn comparison(&self, predicate: Predicate, left: Expr, right: Expr, at: At) -> Expr {
        let ty = left.ty.clone();
        let flags =
            if predicate.is_float() { self.float_flags(at).without(Flags::CONTRACT) } else { Flags::NONE };
        let kind = ExprKind::Operation(OpKind::Compare(predicate), flags, vec![left, right]);
        let truth = Expr::new(kind, ty.with_lane(Type::boolean()), at);
        if !ty.is_vector() {
            return self.convert(truth, &Type::int());
        }
        let lane = self.types().integer_of(self.types().size(&ty.lane()).unwrap_or(1) as u32 * 8, true);
        truth.apply(OpKind::Convert(Conversion::SignExtend), ty.with_lane(lane))
    }

    fn arithmetic_flags(&self, ty: &Type, at: At) -> Flags {
        if ty.lane().is_float() {
            self.float_flags(at)
        } else if ty.is_integer() && ty.is_signed() && !self.options.wrapping {
            Flags::NO_SIGNED_WRAP
        } else {
            Flags::NONE
        }
    }
}

/// One lane of a vector or one part of a complex number: an lvalue if that is one.
pub fn lane_of(vector: Expr, index: Expr) -> Expr {
    let (lane, at) = (vector.ty.lane(), index.at);
    if !vector.is_place() {
        return Expr::operation(OpKind::Extract, vec![vector, index], lane, at);
    }
    let mut ty = lane.qualified(vector.ty.qualifiers);
    ty.qualifiers.packed_to = ty.qualifiers.packed_to.into_iter().chain(vector.ty.alignment).min();
    Expr::new(ExprKind::Lane { vector: Box::new(vector), index: Box::new(index) }, ty, at)
}

/// For signed, unsigned and floating operands.
fn predicates(operator: &Binary) -> Option<[Predicate; 3]> {
    use Predicate::*;
    Some(match operator {
        Binary::Less => [SLt, ULt, FOLt],
        Binary::LessOrEqual => [SLe, ULe, FOLe],
        Binary::Greater => [SGt, UGt, FOGt],
        Binary::GreaterOrEqual => [SGe, UGe, FOGe],
        Binary::Equals => [Eq, Eq, FOEq],
        Binary::NotEquals => [Ne, Ne, FUNe],
        _ => return None,
    })
}

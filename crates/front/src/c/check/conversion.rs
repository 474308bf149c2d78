//! Conversions: those that C applies by itself, and casts.

use fugato_ir::{BinaryOp, Conversion, OpKind, Predicate};

use super::Checker;
use crate::c::error::{At, Result};
use crate::c::literal;
use crate::c::tree::{Expr, ExprKind};
use crate::c::types::{Float, Kind, Rank, Type};

impl Checker<'_> {
    /// What an operand stands for in most places: arrays and functions decay, and lvalues are read.
    pub(super) fn decay(&mut self, operand: Expr) -> Result<Expr> {
        match &operand.ty.kind {
            Kind::Array(element, _) => {
                let ty = Kind::Pointer(element.clone()).into();
                Ok(Expr { ty, ..self.address_of(operand) })
            }
            Kind::Function(_) => Ok(self.address_of(operand)),
            _ if !operand.is_place() => Ok(operand),
            Kind::Void => Ok(self.address_of(operand).retyped(Type::void())),
            _ => self.size(&operand.ty, operand.at).map(|_| operand.loaded()),
        }
    }

    pub(super) fn address_of(&mut self, place: Expr) -> Expr {
        let mut root = &place;
        while let ExprKind::Member { whole: inner, .. }
        | ExprKind::Lane { vector: inner, .. }
        | ExprKind::Initialized(_, inner) = &root.kind
        {
            root = inner;
        }
        if let ExprKind::Local(id) = root.kind {
            self.unit.locals[id.0].address_is_taken = true;
        }
        let ty = place.ty.clone().pointer();
        place.wrapped(ExprKind::AddressOf, ty)
    }

    pub(super) fn promote(&self, value: Expr) -> Expr {
        let ty = match value.ty.kind {
            Kind::Float(Float::StoredHalf) => Type::float(Float::Single),
            Kind::Integer(integer) => match value.bit_field().map(|bits| bits.width) {
                Some(..32) => Type::int(),
                Some(32) => self.types().integer(Rank::Int, integer.signed),
                _ if integer.rank < Rank::Int => Type::int(),
                _ => return value,
            },
            _ => return value,
        };
        self.convert(value, &ty)
    }

    /// For an argument that no prototype describes.
    pub(super) fn promote_argument(&self, value: Expr) -> Expr {
        match value.ty.kind {
            Kind::Float(Float::StoredHalf | Float::Single) => {
                self.convert(value, &Type::float(Float::Double))
            }
            _ => self.promote(value),
        }
    }

    /// The type in which arithmetic on two promoted operands is done.
    pub(super) fn common_type(&self, left: &Type, right: &Type) -> Type {
        if let (Some(a), Some(b)) = (left.integer(), right.integer()) {
            let (lower, higher) = if a.rank < b.rank { (a, b) } else { (b, a) };
            return self
                .types()
                .integer(higher.rank, higher.signed && (lower.signed || higher.bits > lower.bits));
        }
        let float = |ty: &Type| if let Kind::Float(float) = ty.lane().kind { Some(float) } else { None };
        let widest = float(left).max(float(right)).unwrap_or(Float::Double);
        if left.is_complex() || right.is_complex() {
            Kind::Complex(widest).into()
        } else {
            Type::float(widest)
        }
    }

    /// The usual arithmetic conversions.
    pub(super) fn balance(&self, left: Expr, right: Expr) -> (Expr, Expr) {
        let (left, right) = (self.promote(left), self.promote(right));
        let ty = self.common_type(&left.ty, &right.ty);
        (self.convert(left, &ty), self.convert(right, &ty))
    }

    /// Converts a value that can be converted: between scalars, or lane by lane between vectors.
    pub(super) fn convert(&self, value: Expr, ty: &Type) -> Expr {
        let (ty, at) = (ty.unqualified(), value.at);
        let bitcast = OpKind::Convert(Conversion::Bitcast);
        match (&value.ty.kind, &ty.kind) {
            (Kind::Record(_), Kind::Record(_)) => value,
            (_, Kind::Void) | (Kind::Pointer(_), Kind::Pointer(_)) => value.retyped(ty),
            _ if ty.is_bool() => self.truth(value),
            (Kind::Pointer(_), _) => self.convert(value.apply(bitcast, self.types().size_t()), &ty),
            (_, Kind::Pointer(_)) => self.convert(value, &self.types().size_t()).apply(bitcast, ty),
            (Kind::Complex(_), Kind::Integer(_) | Kind::Float(_)) => self.convert(value.extract(0), &ty),
            (Kind::Integer(_) | Kind::Float(_), Kind::Complex(_)) => {
                let real = self.convert(value, &ty.lane());
                let zero = real.zero();
                Expr::operation(OpKind::BuildVector, vec![real, zero], ty, at)
            }
            _ => convert_lanes(value, ty),
        }
    }

    /// Whether a scalar is not zero, as a `_Bool`.
    pub(super) fn truth(&self, mut value: Expr) -> Expr {
        if let ExprKind::Operation(OpKind::Convert(Conversion::ZeroExtend), _, operands) = &mut value.kind
            && operands[0].ty.is_bool()
        {
            return operands.remove(0);
        }
        let zero = value.zero();
        match value.ty.kind {
            _ if value.ty.is_bool() => value,
            Kind::Float(_) => value.compare(Predicate::FUNe, zero),
            Kind::Complex(_) => {
                value.compare(Predicate::FUNe, zero).apply(OpKind::Reduce(BinaryOp::Or), Type::boolean())
            }
            _ => value.compare(Predicate::Ne, zero),
        }
    }

    pub(super) fn is_null(&self, value: &Expr) -> bool {
        let is_void_pointer = value.ty.pointee().is_some_and(|to| to.is_compatible(&Type::void()));
        (value.ty.is_integer() || is_void_pointer) && self.unit.integer_value(value) == Some(0)
    }

    /// Converts as an assignment, an argument or a `return` does.
    pub(super) fn assignable(&self, value: Expr, ty: &Type) -> Result<Expr> {
        let is_allowed = match (&value.ty.kind, &ty.kind) {
            (Kind::Pointer(from), Kind::Pointer(to)) => from.is_void() || to.is_void() || from.resembles(to),
            (Kind::Pointer(_), _) => ty.is_bool(),
            (Kind::Integer(_), Kind::Pointer(_)) => self.is_null(&value),
            (Kind::Record(from), Kind::Record(to)) => from == to,
            (Kind::Vector(..), Kind::Vector(..)) => return self.reinterpret(value, ty),
            _ => value.ty.is_arithmetic() && ty.is_arithmetic(),
        };
        if !is_allowed {
            let (from, to) = (self.types().name(&value.ty), self.types().name(&ty.unqualified()));
            let hint = if value.ty.is_scalar() && can_cast(&value.ty, ty) { " without a cast" } else { "" };
            return value.at.mistake(format!("{from} does not convert to {to}{hint}"));
        }
        Ok(self.convert(value, ty))
    }

    pub(super) fn cast(&self, value: Expr, ty: &Type, at: At) -> Result<Expr> {
        let is_bits = |ty: &Type| ty.is_vector() || ty.is_integer();
        let converted = if (value.ty.is_vector() || ty.is_vector()) && is_bits(&value.ty) && is_bits(ty) {
            self.reinterpret(value, ty)?
        } else if can_cast(&value.ty, ty) {
            self.convert(value, ty)
        } else if self.types().is_union(ty) {
            return at.unsupported("a cast to a union");
        } else {
            let (from, to) = (self.types().name(&value.ty), self.types().name(ty));
            return at.mistake(format!("{from} cannot be cast to {to}"));
        };
        Ok(Expr { at, ..converted })
    }

    /// The same bits under another type of the same size.
    pub(super) fn reinterpret(&self, value: Expr, ty: &Type) -> Result<Expr> {
        let bits = |ty: &Type| ty.ir().map(|ty| ty.bits(self.types().layout.pointer_bits));
        if bits(ty).is_none() || bits(ty) != bits(&value.ty) {
            let (from, to) = (self.types().name(&value.ty), self.types().name(ty));
            return value.at.mistake(format!("the bits of {from} cannot be taken as {to}"));
        }
        Ok(match value.ty.ir() == ty.ir() {
            true => value.retyped(ty.unqualified()),
            false => value.apply(OpKind::Convert(Conversion::Bitcast), ty.unqualified()),
        })
    }
}

fn can_cast(from: &Type, to: &Type) -> bool {
    let is_address = |ty: &Type| ty.is_pointer() || ty.is_integer();
    to.is_void()
        || (from.is_arithmetic() && to.is_arithmetic())
        || (is_address(from) && is_address(to))
        || (matches!(to.kind, Kind::Record(_)) && from.resembles(to))
}

fn convert_lanes(value: Expr, ty: Type) -> Expr {
    use Conversion::*;
    let conversion = match (value.ty.lane().kind, ty.lane().kind, &value.kind) {
        (Kind::Float(Float::Long(128)), Kind::Float(float), &ExprKind::Constant(bits)) => {
            return Expr::constant(literal::narrowed_quad(bits, float), ty, value.at);
        }
        (Kind::Integer(from), Kind::Integer(to), _) if from.bits > to.bits => Truncate,
        (Kind::Integer(from), Kind::Integer(to), _) if from.bits < to.bits && from.signed => SignExtend,
        (Kind::Integer(from), Kind::Integer(to), _) if from.bits < to.bits => ZeroExtend,
        (Kind::Integer(from), Kind::Float(_), _) if from.signed => SignedToFloat,
        (Kind::Integer(_), Kind::Float(_), _) => UnsignedToFloat,
        (Kind::Float(_), Kind::Integer(to), _) if to.signed => FloatToSigned,
        (Kind::Float(_), Kind::Integer(_), _) => FloatToUnsigned,
        (Kind::Float(from), Kind::Float(to), _) if from.bits() != to.bits() => FloatResize,
        _ => return value.retyped(ty),
    };
    value.apply(OpKind::Convert(conversion), ty)
}

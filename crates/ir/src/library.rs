//! The functions of C's math library that are single operations.

use crate::{BinaryOp, MathFunction, OpKind, Type, UnaryOp};

/// The operation that the C function `name` performs, the type of its operands and result, and the
/// number of operands.
pub fn math_operation(name: &str) -> Option<(OpKind, Type, usize)> {
    let (kind, ty) = match double_operation(name) {
        Some(kind) => (kind, Type::F64),
        None => (double_operation(name.strip_suffix('f')?)?, Type::F32),
    };
    let arity = match kind {
        OpKind::Math(function) => function.arity(),
        OpKind::Binary(_) => 2,
        OpKind::Fma => 3,
        _ => 1,
    };
    Some((kind, ty, arity))
}

fn double_operation(name: &str) -> Option<OpKind> {
    Some(match name {
        "fabs" => OpKind::Unary(UnaryOp::FAbs),
        "sqrt" => OpKind::Unary(UnaryOp::Sqrt),
        "floor" => OpKind::Unary(UnaryOp::Floor),
        "ceil" => OpKind::Unary(UnaryOp::Ceil),
        "trunc" => OpKind::Unary(UnaryOp::RoundToZero),
        "round" => OpKind::Unary(UnaryOp::Round),
        "rint" | "nearbyint" | "roundeven" => OpKind::Unary(UnaryOp::RoundEven),
        "fmin" => OpKind::Binary(BinaryOp::FMinNum),
        "fmax" => OpKind::Binary(BinaryOp::FMaxNum),
        "copysign" => OpKind::Binary(BinaryOp::CopySign),
        "fma" => OpKind::Fma,
        _ => OpKind::Math(MathFunction::named(name)?),
    })
}

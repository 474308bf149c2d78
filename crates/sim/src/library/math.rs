//! The functions of `math.h`, by the names that they have for doubles.

use std::cmp::Ordering;

use fugato_machine::meaning::{Operator, Rounding};

use super::Operation::{self, Apply, Binary, CopySign, Extreme, Unary};

pub(super) fn named(name: &str) -> Option<Operation> {
    let round = |rounding| Apply(Operator::FloatRound(rounding));
    Some(match name {
        "sqrt" => Apply(Operator::FloatSquareRoot),
        "fma" => Apply(Operator::FloatMultiplyAdd),
        "floor" => round(Rounding::Down),
        "ceil" => round(Rounding::Up),
        "trunc" => round(Rounding::TowardZero),
        "round" => round(Rounding::NearestAway),
        "rint" | "nearbyint" | "roundeven" => round(Rounding::NearestEven),
        "fmin" => Extreme(Ordering::Less),
        "fmax" => Extreme(Ordering::Greater),
        "copysign" => CopySign,
        "fabs" => Unary(f64::abs),
        "exp" => Unary(libm::exp),
        "exp2" => Unary(libm::exp2),
        "expm1" => Unary(libm::expm1),
        "log" => Unary(libm::log),
        "log2" => Unary(libm::log2),
        "log10" => Unary(libm::log10),
        "log1p" => Unary(libm::log1p),
        "sin" => Unary(libm::sin),
        "cos" => Unary(libm::cos),
        "tan" => Unary(libm::tan),
        "asin" => Unary(libm::asin),
        "acos" => Unary(libm::acos),
        "atan" => Unary(libm::atan),
        "sinh" => Unary(libm::sinh),
        "cosh" => Unary(libm::cosh),
        "tanh" => Unary(libm::tanh),
        "asinh" => Unary(libm::asinh),
        "acosh" => Unary(libm::acosh),
        "atanh" => Unary(libm::atanh),
        "cbrt" => Unary(libm::cbrt),
        "erf" => Unary(libm::erf),
        "erfc" => Unary(libm::erfc),
        "pow" => Binary(libm::pow),
        "atan2" => Binary(libm::atan2),
        "hypot" => Binary(libm::hypot),
        "fmod" => Binary(libm::fmod),
        _ => return None,
    })
}

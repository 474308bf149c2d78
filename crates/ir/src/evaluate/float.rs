//! Floating point on bit patterns of 16, 32 or 64 bits, rounded to nearest even.
//!
//! Operands are widened to `f64`: for the narrower formats, rounding a sum, product, quotient or root
//! twice equals rounding it once. A fused multiply-add is rounded in its own format.

use rustc_apfloat::ieee::{Double, Half};
use rustc_apfloat::{Float, FloatConvert};

use crate::{BinaryOp, MathFunction, UnaryOp};

/// The number that `bits` stands for in the format of `width` bits.
pub fn to_f64(bits: u128, width: u32) -> f64 {
    if width == 16 {
        let double: Double = Half::from_bits(bits).convert(&mut false).value;
        return f64::from_bits(double.to_bits() as u64);
    }
    if width == 32 { f32::from_bits(bits as u32).into() } else { f64::from_bits(bits as u64) }
}

/// The nearest pattern of `width` bits. Every NaN becomes the positive quiet one.
pub fn from_f64(number: f64, width: u32) -> u128 {
    let number = if number.is_nan() { f64::from_bits(0x7ff8 << 48) } else { number };
    if width == 16 {
        let half: Half = Double::from_bits(number.to_bits().into()).convert(&mut false).value;
        return half.to_bits();
    }
    if width == 32 { (number as f32).to_bits().into() } else { number.to_bits().into() }
}

pub(super) fn from_integer(negative: bool, magnitude: u128, width: u32) -> u128 {
    let rounded = if width == 32 { (magnitude as f32).into() } else { magnitude as f64 };
    from_f64(if negative { -rounded } else { rounded }, width)
}

fn sign_bit(width: u32) -> u128 {
    1 << (width - 1)
}

pub(super) fn unary(op: UnaryOp, bits: u128, width: u32) -> u128 {
    let apply = match op {
        UnaryOp::FNeg => return bits ^ sign_bit(width),
        UnaryOp::FAbs => return bits & !sign_bit(width),
        UnaryOp::Sqrt => f64::sqrt,
        UnaryOp::Floor => f64::floor,
        UnaryOp::Ceil => f64::ceil,
        UnaryOp::RoundToZero => f64::trunc,
        UnaryOp::Round => f64::round,
        UnaryOp::RoundEven => f64::round_ties_even,
        _ => unreachable!("{op:?} takes integers"),
    };
    from_f64(apply(to_f64(bits, width)), width)
}

pub(super) fn binary(op: BinaryOp, left: u128, right: u128, width: u32) -> u128 {
    let (a, b) = (to_f64(left, width), to_f64(right, width));
    let result = match op {
        BinaryOp::FAdd => a + b,
        BinaryOp::FSub => a - b,
        BinaryOp::FMul => a * b,
        BinaryOp::FDiv => a / b,
        BinaryOp::CopySign => return left & !sign_bit(width) | right & sign_bit(width),
        BinaryOp::FMinimum | BinaryOp::FMaximum if a.is_nan() || b.is_nan() => f64::NAN,
        _ if a.is_nan() => b,
        _ if b.is_nan() => a,
        BinaryOp::FMinNum | BinaryOp::FMinimum => std::cmp::min_by(a, b, f64::total_cmp),
        BinaryOp::FMaxNum | BinaryOp::FMaximum => std::cmp::max_by(a, b, f64::total_cmp),
        _ => unreachable!("{op:?} takes integers"),
    };
    from_f64(result, width)
}

pub(super) fn fma(operands: [u128; 3], width: u32) -> u128 {
    let result = if width == 16 {
        let [a, b, c] = operands.map(Half::from_bits);
        to_f64(a.mul_add(b, c).value.to_bits(), width)
    } else if width == 32 {
        let [a, b, c] = operands.map(|bits| f32::from_bits(bits as u32));
        a.mul_add(b, c).into()
    } else {
        let [a, b, c] = operands.map(|bits| to_f64(bits, width));
        a.mul_add(b, c)
    };
    from_f64(result, width)
}

/// Computed in double precision by a library that gives the same bits on every host.
pub(super) fn math(function: MathFunction, left: u128, right: u128, width: u32) -> u128 {
    let (a, b) = (to_f64(left, width), to_f64(right, width));
    let result = match function {
        MathFunction::Exp => libm::exp(a),
        MathFunction::Exp2 => libm::exp2(a),
        MathFunction::Expm1 => libm::expm1(a),
        MathFunction::Log => libm::log(a),
        MathFunction::Log2 => libm::log2(a),
        MathFunction::Log10 => libm::log10(a),
        MathFunction::Log1p => libm::log1p(a),
        MathFunction::Sin => libm::sin(a),
        MathFunction::Cos => libm::cos(a),
        MathFunction::Tan => libm::tan(a),
        MathFunction::Asin => libm::asin(a),
        MathFunction::Acos => libm::acos(a),
        MathFunction::Atan => libm::atan(a),
        MathFunction::Sinh => libm::sinh(a),
        MathFunction::Cosh => libm::cosh(a),
        MathFunction::Tanh => libm::tanh(a),
        MathFunction::Asinh => libm::asinh(a),
        MathFunction::Acosh => libm::acosh(a),
        MathFunction::Atanh => libm::atanh(a),
        MathFunction::Cbrt => libm::cbrt(a),
        MathFunction::Erf => libm::erf(a),
        MathFunction::Erfc => libm::erfc(a),
        MathFunction::Pow => libm::pow(a, b),
        MathFunction::Atan2 => libm::atan2(a, b),
        MathFunction::Hypot => libm::hypot(a, b),
        MathFunction::Fmod => libm::fmod(a, b),
    };
    from_f64(result, width)
}

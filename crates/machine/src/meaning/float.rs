//! Floating-point primitives on bit patterns.
//!
//! Operands are widened to `f64`, which holds every 16- and 32-bit value exactly and has enough
//! precision that rounding a sum, product, quotient or root twice equals rounding it once.

use rustc_apfloat::ieee::{Double, Half};
use rustc_apfloat::{Float, FloatConvert};

use super::{Operator, Rounding, mask, sign_extend};

pub fn is_supported_width(bits: u32) -> bool {
    matches!(bits, 16 | 32 | 64)
}

pub fn to_f64(pattern: u128, bits: u32) -> f64 {
    match bits {
        16 => {
            let wide: Double = Half::from_bits(pattern).convert(&mut false).value;
            f64::from_bits(wide.to_bits() as u64)
        }
        32 => f32::from_bits(pattern as u32).into(),
        _ => f64::from_bits(pattern as u64),
    }
}

/// Rounds to nearest even. Any NaN becomes the positive quiet one, whatever the host does.
pub fn from_f64(value: f64, bits: u32) -> u128 {
    match (bits, value.is_nan()) {
        (16, true) => 0x7e00,
        (32, true) => 0x7fc0_0000,
        (_, true) => 0x7ff8_0000_0000_0000,
        (16, _) => {
            let narrow: Half = Double::from_bits(value.to_bits().into()).convert(&mut false).value;
            narrow.to_bits()
        }
        (32, _) => (value as f32).to_bits().into(),
        _ => value.to_bits().into(),
    }
}

pub(super) fn apply(operator: Operator, patterns: [u128; 3], first_width: u32, width: u32) -> u128 {
    let argument = |at: usize| to_f64(patterns[at], first_width);
    let result = match operator {
        Operator::FloatAdd => argument(0) + argument(1),
        Operator::FloatSubtract => argument(0) - argument(1),
        Operator::FloatMultiply => argument(0) * argument(1),
        Operator::FloatDivide => argument(0) / argument(1),
        Operator::FloatSquareRoot => argument(0).sqrt(),
        Operator::FloatConvert => argument(0),
        Operator::FloatMultiplyAdd => multiply_add(patterns, width),
        Operator::FloatRound(rounding) => round(argument(0), rounding),
        Operator::FloatFromSigned => from_integer(sign_extend(patterns[0], first_width), width),
        Operator::FloatFromUnsigned => match i128::try_from(patterns[0]) {
            Ok(value) => from_integer(value, width),
            // The lowest bit still decides a tie.
            Err(_) => 2.0 * from_integer((patterns[0] >> 1 | patterns[0] & 1) as i128, width),
        },
        Operator::FloatEqual => return (argument(0) == argument(1)).into(),
        Operator::FloatLess => return (argument(0) < argument(1)).into(),
        Operator::FloatToUnsigned => return (argument(0) as u128).min(mask(width)),
        Operator::FloatToSigned => {
            let most = mask(width - 1) as i128;
            return (argument(0) as i128).clamp(!most, most) as u128;
        }
        _ => unreachable!("{operator:?} is not a floating-point operator"),
    };
    from_f64(result, width)
}

/// Rounded in the result's own format, since a fused operation does not survive rounding twice.
fn multiply_add([a, b, c]: [u128; 3], width: u32) -> f64 {
    let single = |pattern: u128| f32::from_bits(pattern as u32);
    match width {
        16 => to_f64(Half::from_bits(a).mul_add(Half::from_bits(b), Half::from_bits(c)).value.to_bits(), 16),
        32 => single(a).mul_add(single(b), single(c)).into(),
        _ => to_f64(a, 64).mul_add(to_f64(b, 64), to_f64(c, 64)),
    }
}

fn from_integer(value: i128, width: u32) -> f64 {
    if width == 32 { (value as f32).into() } else { value as f64 }
}

fn round(value: f64, rounding: Rounding) -> f64 {
    match rounding {
        Rounding::NearestEven => value.round_ties_even(),
        Rounding::NearestAway => value.round(),
        Rounding::Up => value.ceil(),
        Rounding::Down => value.floor(),
        Rounding::TowardZero => value.trunc(),
    }
}

//! Integer arithmetic on bit patterns of 1 to 128 bits.

use crate::{BinaryOp, Flags, UnaryOp, mask, sign_extend};

pub(super) fn unary(op: UnaryOp, bits: u128, width: u32) -> u128 {
    let unused = 128 - width;
    let result = match op {
        UnaryOp::Neg => bits.wrapping_neg(),
        UnaryOp::Not => !bits,
        UnaryOp::Abs => sign_extend(bits, width).unsigned_abs(),
        UnaryOp::LeadingZeros => (bits.leading_zeros() - unused).into(),
        UnaryOp::TrailingZeros => bits.trailing_zeros().min(width).into(),
        UnaryOp::CountOnes => bits.count_ones().into(),
        UnaryOp::SwapBytes => bits.swap_bytes() >> unused,
        UnaryOp::ReverseBits => bits.reverse_bits() >> unused,
        _ => unreachable!("{op:?} takes floats"),
    };
    result & mask(width)
}

pub(super) fn is_defined(op: BinaryOp, left: u128, right: u128, width: u32) -> bool {
    match op {
        BinaryOp::UDiv | BinaryOp::URem => right != 0,
        BinaryOp::SDiv | BinaryOp::SRem => right != 0 && (left, right) != (1 << (width - 1), mask(width)),
        _ => true,
    }
}

/// Requires [`is_defined`].
pub(super) fn binary(op: BinaryOp, left: u128, right: u128, width: u32) -> u128 {
    let (a, b) = (sign_extend(left, width), sign_extend(right, width));
    let most = mask(width - 1) as i128;
    let amount = || (right % u128::from(width)) as u32;
    let rotate_left = |amount: u32| left << amount | left.checked_shr(width - amount).unwrap_or(0);
    let result = match op {
        BinaryOp::Add => left.wrapping_add(right),
        BinaryOp::Sub => left.wrapping_sub(right),
        BinaryOp::Mul => left.wrapping_mul(right),
        BinaryOp::SDiv => (a / b) as u128,
        BinaryOp::UDiv => left / right,
        BinaryOp::SRem => (a % b) as u128,
        BinaryOp::URem => left % right,
        BinaryOp::And => left & right,
        BinaryOp::Or => left | right,
        BinaryOp::Xor => left ^ right,
        BinaryOp::Shl => left << amount(),
        BinaryOp::LShr => left >> amount(),
        BinaryOp::AShr => (a >> amount()) as u128,
        BinaryOp::RotateLeft => rotate_left(amount()),
        BinaryOp::RotateRight => rotate_left((width - amount()) % width),
        BinaryOp::SMin => a.min(b) as u128,
        BinaryOp::SMax => a.max(b) as u128,
        BinaryOp::UMin => left.min(right),
        BinaryOp::UMax => left.max(right),
        BinaryOp::SAddSat => a.saturating_add(b).clamp(!most, most) as u128,
        BinaryOp::UAddSat => left.saturating_add(right).min(mask(width)),
        BinaryOp::SSubSat => a.saturating_sub(b).clamp(!most, most) as u128,
        BinaryOp::USubSat => left.saturating_sub(right),
        BinaryOp::UMulHigh => high_half(left, right, width),
        BinaryOp::SMulHigh => high_half(left, right, width)
            .wrapping_sub(if a < 0 { right } else { 0 })
            .wrapping_sub(if b < 0 { left } else { 0 }),
        _ => unreachable!("{op:?} takes floats"),
    };
    result & mask(width)
}

fn high_half(left: u128, right: u128, width: u32) -> u128 {
    let (low, high) = left.carrying_mul(right, 0);
    if width == 128 { high } else { high << (128 - width) | low >> width }
}

/// Whether a shift goes too far, or what `flags` assume is false.
pub(super) fn is_unspecified(op: BinaryOp, flags: Flags, left: u128, right: u128, width: u32) -> bool {
    if matches!(op, BinaryOp::Shl | BinaryOp::LShr | BinaryOp::AShr) && right >= width.into() {
        return true;
    }
    let result = binary(op, left, right, width);
    let [a, b, signed] = [left, right, result].map(|bits| sign_extend(bits, width));
    let (fits_signed, fits_unsigned) = match op {
        BinaryOp::Add => (a.checked_add(b) == Some(signed), left.checked_add(right) == Some(result)),
        BinaryOp::Sub => (a.checked_sub(b) == Some(signed), left >= right),
        BinaryOp::Mul => (a.checked_mul(b) == Some(signed), left.checked_mul(right) == Some(result)),
        BinaryOp::Shl => (signed >> right == a, result >> right == left),
        _ => (true, true),
    };
    let exact = match op {
        BinaryOp::SDiv => a % b == 0,
        BinaryOp::UDiv => left.is_multiple_of(right),
        BinaryOp::LShr | BinaryOp::AShr => left & mask(right as u32) == 0,
        _ => true,
    };
    [(Flags::NO_SIGNED_WRAP, fits_signed), (Flags::NO_UNSIGNED_WRAP, fits_unsigned), (Flags::EXACT, exact)]
        .iter()
        .any(|&(flag, holds)| flags.contains(flag) && !holds)
}

//! The primitive operations, and their values.

use super::float;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Rounding {
    NearestEven,
    NearestAway,
    Up,
    Down,
    TowardZero,
}

/// Unless it says otherwise, an operator's arguments and result have one width.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Operator {
    Add,
    Subtract,
    Multiply,
    /// Division by zero gives zero.
    DivideUnsigned,
    DivideSigned,
    And,
    Or,
    Xor,
    Not,
    /// The amount is unsigned and of any width. A large one shifts everything out.
    ShiftLeft,
    ShiftRight,
    ShiftRightSigned,
    /// Comparisons give one bit.
    Equal,
    LessUnsigned,
    LessSigned,
    /// A one-bit condition, the value if it is true, and the value if it is false.
    Select,
    ZeroExtend,
    SignExtend,
    /// The bits from `low` up.
    Extract {
        low: u32,
    },
    /// The low part, then the high part.
    Concat,
    LeadingZeros,
    CountOnes,
    ReverseBits,
    /// Floats are IEEE 754 bit patterns of 16, 32 or 64 bits, rounded to nearest even.
    /// Every NaN result is the positive quiet NaN; descriptions add their core's own rules.
    FloatAdd,
    FloatSubtract,
    FloatMultiply,
    FloatDivide,
    /// The first argument times the second plus the third, rounded once.
    FloatMultiplyAdd,
    FloatSquareRoot,
    FloatEqual,
    FloatLess,
    FloatRound(Rounding),
    FloatConvert,
    FloatFromSigned,
    FloatFromUnsigned,
    /// Toward zero and saturating. NaN gives 0.
    FloatToSigned,
    FloatToUnsigned,
}

/// The low `width` bits, set.
pub fn mask(width: u32) -> u128 {
    u128::MAX.unbounded_shr(128u32.saturating_sub(width))
}

pub fn sign_extend(value: u128, width: u32) -> i128 {
    (value << (128 - width)) as i128 >> (128 - width)
}

impl Operator {
    pub fn arity(self) -> usize {
        use Operator::*;
        match self {
            Select | FloatMultiplyAdd => 3,
            Not
            | ZeroExtend
            | SignExtend
            | Extract { .. }
            | LeadingZeros
            | CountOnes
            | ReverseBits
            | FloatSquareRoot
            | FloatRound(_)
            | FloatConvert
            | FloatFromSigned
            | FloatFromUnsigned
            | FloatToSigned
            | FloatToUnsigned => 1,
            _ => 2,
        }
    }

    /// The result, of `width` bits, when the first argument has `first_width` bits.
    pub fn apply(self, [a, b, c]: [u128; 3], first_width: u32, width: u32) -> u128 {
        let signed = |value| sign_extend(value, first_width);
        let amount = || u32::try_from(b).unwrap_or(u32::MAX);
        let value = match self {
            Self::Add => a.wrapping_add(b),
            Self::Subtract => a.wrapping_sub(b),
            Self::Multiply => a.wrapping_mul(b),
            Self::DivideUnsigned => a.checked_div(b).unwrap_or(0),
            Self::DivideSigned if b == 0 => 0,
            Self::DivideSigned => signed(a).wrapping_div(signed(b)) as u128,
            Self::And => a & b,
            Self::Or => a | b,
            Self::Xor => a ^ b,
            Self::Not => !a,
            Self::ShiftLeft => a.checked_shl(amount()).unwrap_or(0),
            Self::ShiftRight => a.checked_shr(amount()).unwrap_or(0),
            Self::ShiftRightSigned => (signed(a) >> amount().min(127)) as u128,
            Self::Equal => (a == b).into(),
            Self::LessUnsigned => (a < b).into(),
            Self::LessSigned => (signed(a) < signed(b)).into(),
            Self::Select if a != 0 => b,
            Self::Select => c,
            Self::ZeroExtend => a,
            Self::SignExtend => signed(a) as u128,
            Self::Extract { low } => a.unbounded_shr(low),
            Self::Concat => a | b << first_width,
            Self::LeadingZeros => (a.leading_zeros() - (128 - first_width)).into(),
            Self::CountOnes => a.count_ones().into(),
            Self::ReverseBits => a.reverse_bits() >> (128 - first_width),
            _ => float::apply(self, [a, b, c], first_width, width),
        };
        value & mask(width)
    }
}

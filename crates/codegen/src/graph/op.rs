//! The operations that programs and patterns have in common.

use fugato_machine::meaning::{Operator, mask};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Sign {
    Unsigned,
    Signed,
}

impl Sign {
    /// The least and the greatest number of so many bits. Unsigned ones have at most 127.
    pub fn range(self, bits: u32) -> (i128, i128) {
        match self {
            Self::Signed => (!(mask(bits - 1) as i128), mask(bits - 1) as i128),
            Self::Unsigned => (0, mask(bits) as i128),
        }
    }
}

/// A comparison, as the set of outcomes for which it holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Relation {
    pub is_float: bool,
    pub outcomes: u8,
}

impl Relation {
    pub const EQUAL: u8 = 1;
    pub const LESS: u8 = 2;
    pub const GREATER: u8 = 4;
    /// Less with a sign, but greater without.
    const CROSSED_LESS: u8 = 8;
    const CROSSED_GREATER: u8 = 16;
    pub const UNORDERED: u8 = 32;

    pub const EQ: Self = Self { is_float: false, outcomes: Self::EQUAL };
    pub const NE: Self = Self::EQ.negated();

    pub const fn float(outcomes: u8) -> Self {
        Self { is_float: true, outcomes }
    }

    pub const fn less(sign: Sign) -> Self {
        let crossed = if matches!(sign, Sign::Signed) { Self::CROSSED_LESS } else { Self::CROSSED_GREATER };
        Self { is_float: false, outcomes: Self::LESS | crossed }
    }

    pub const fn negated(self) -> Self {
        let others = if self.is_float { Self::UNORDERED } else { Self::CROSSED_LESS | Self::CROSSED_GREATER };
        Self { outcomes: self.outcomes ^ (Self::EQUAL | Self::LESS | Self::GREATER | others), ..self }
    }

    /// The same test, with the operands exchanged.
    pub const fn swapped(self) -> Self {
        let less = Self::LESS | Self::CROSSED_LESS;
        let kept = self.outcomes & (Self::EQUAL | Self::UNORDERED);
        Self { outcomes: kept | (self.outcomes & less) << 1 | self.outcomes >> 1 & less, ..self }
    }

    pub const fn holds_if_equal(self) -> bool {
        self.outcomes & Self::EQUAL != 0
    }

    /// Strict if it was not, and the reverse.
    pub const fn with_other_strictness(self) -> Self {
        Self { outcomes: self.outcomes ^ Self::EQUAL, ..self }
    }

    /// For an order on integers, its sign and whether it tests for less.
    pub fn order(self) -> Option<(Sign, bool)> {
        let strict = Self { outcomes: self.outcomes & !Self::EQUAL, ..self };
        [Sign::Unsigned, Sign::Signed].into_iter().find_map(|sign| {
            let is_less = strict == Self::less(sign);
            (is_less || strict == Self::less(sign).swapped()).then_some((sign, is_less))
        })
    }

    pub fn holds(self, a: u128, b: u128, bits: u32) -> bool {
        let test = |operator: Operator, a, b| operator.apply([a, b, 0], bits, 1) == 1;
        let outcome = match self.is_float {
            true if test(Operator::FloatEqual, a, b) => Self::EQUAL,
            true if test(Operator::FloatLess, a, b) => Self::LESS,
            true if test(Operator::FloatLess, b, a) => Self::GREATER,
            true => Self::UNORDERED,
            false if a == b => Self::EQUAL,
            false => match (test(Operator::LessSigned, a, b), a < b) {
                (true, true) => Self::LESS,
                (true, false) => Self::CROSSED_LESS,
                (false, true) => Self::CROSSED_GREATER,
                (false, false) => Self::GREATER,
            },
        };
        self.outcomes & outcome != 0
    }
}

/// The lanes that a shuffle takes from its arguments, numbered through both.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Lanes(pub [u8; 16]);

impl Lanes {
    /// Stands for a lane whose value does not matter.
    pub const ANY: u8 = u8::MAX;
}

/// Arithmetic works lane by lane. Where arguments are listed, they are in brackets.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Op {
    Constant(u128),
    Undefined,
    /// In a program, a value that a parameter, a load or a call has put in a register.
    Input(u32),
    /// In a program, the address of that entry of its symbols.
    Symbol(u32),
    /// In a pattern, whatever is in the low bits of that operand.
    Register(u8),
    Immediate(u8),
    /// While a pattern is made, a whole register of flags or a predicate: that operand, or else a fixed one.
    Flags(Option<u8>),
    /// In a pattern, one bit that is known by a test of such a register.
    Condition {
        operand: Option<u8>,
        test: u8,
    },

    Add,
    Subtract,
    Multiply,
    MultiplyHigh(Sign),
    Divide(Sign),
    And,
    Or,
    Xor,
    Not,
    /// In a program, the amount of a shift is less than the width, or the result does not matter.
    ShiftLeft,
    ShiftRight(Sign),
    /// The amount is taken modulo the width.
    RotateRight,
    Minimum(Sign),
    Maximum(Sign),
    Absolute,
    AddSaturating(Sign),
    SubtractSaturating(Sign),
    LeadingZeros,
    CountOnes,
    ReverseBits,
    /// One bit for each lane.
    Compare(Relation),
    /// A comparison whose lanes are all ones or all zeros, and as wide as its arguments'.
    Mask(Relation),
    /// `[condition, if true, if false]`. In a program the condition is one bit.
    Select,
    Extend(Sign),
    /// Cuts each lane of a vector.
    Narrow,
    /// Float arithmetic or a conversion. Any NaN stands for any other.
    Float(Operator),
    /// A float to an integer, where the result does not matter if it is out of range.
    FloatTruncate(Sign),
    /// A product that may take a subnormal factor for zero.
    NormalProduct,
    FloatExtreme {
        is_greatest: bool,
        nan_wins: bool,
    },

    /// The argument, with any bits above it.
    Pad,
    /// The bits from that one up.
    Extract(u32),
    /// `[low, high]`
    Concat,
    Splat,
    /// `[vector, index]`
    Lane,
    /// `[vector, value, index]`
    Insert,
    Shuffle(Lanes),
    /// `[table, indices]`: bytes of the table, and zero beyond it.
    Lookup,
    /// Only for long vectors: the even lanes, and then the odd ones.
    Deal,
    /// The reverse of `Deal`.
    Interleave,
    /// `[low, high, count]`: the bytes of both from that one up.
    Slide,
    /// `[vector, control]`: for each power of two in turn, a byte whose control has that bit takes the byte at that
    /// distance, as an exclusive or of their places.
    Route {
        ascending: bool,
    },
    /// The sum of a vector's lanes.
    Sum,
    /// Each lane is the sum of the products of the arguments' lanes in its place, which have `from` bits.
    Dot {
        from: u32,
        signs: [Sign; 2],
    },

    /// An address that is a multiple of the size of its access.
    Aligned,
    /// `[address]`, or `[address, guard]`.
    Load,
    /// `[address, value]`, or `[address, value, guard]`. It is as wide as its value.
    Store,
    /// `[condition]`
    Branch,
}

impl Op {
    /// Whether its first two arguments may be exchanged.
    pub fn is_commutative(self) -> bool {
        use Op::*;
        use Operator::{FloatAdd, FloatMultiply, FloatMultiplyAdd};
        matches!(self, Add | Multiply | MultiplyHigh(_) | And | Or | Xor | Minimum(_) | Maximum(_))
            || matches!(self, AddSaturating(_) | NormalProduct | FloatExtreme { .. })
            || matches!(self, Float(FloatAdd | FloatMultiply | FloatMultiplyAdd))
    }

    pub fn is_shift(self) -> bool {
        matches!(self, Self::ShiftLeft | Self::ShiftRight(_) | Self::RotateRight)
    }

    /// Whether its result is the same however the bits are divided into lanes.
    pub fn ignores_lanes(self) -> bool {
        use Op::*;
        matches!(self, And | Or | Xor | Not | Select | Slide | Route { .. } | Load | Store)
            || self.only_moves_bits()
    }

    pub fn only_moves_bits(self) -> bool {
        use Op::*;
        matches!(self, Constant(_) | Undefined | Pad | Extract(_) | Concat)
    }

    /// Whether lane `i` of its result depends on lane `i` of its arguments alone.
    pub fn is_lanewise(self) -> bool {
        (Self::Add..Self::Pad).contains(&self)
    }

    pub fn is_float(self) -> bool {
        match self {
            Self::Compare(relation) | Self::Mask(relation) => relation.is_float,
            _ => matches!(
                self,
                Self::Float(_) | Self::FloatTruncate(_) | Self::NormalProduct | Self::FloatExtreme { .. }
            ),
        }
    }

    /// Whether a core that lacks it may need a call.
    pub fn may_call(self) -> bool {
        self.is_float() || matches!(self, Self::Multiply | Self::MultiplyHigh(_) | Self::Divide(_))
    }
}

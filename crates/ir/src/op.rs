//! What an operation computes. Its operands, results and regions are in [`crate::OpData`].

use std::ops::{BitAnd, BitOr};

use crate::{
    BinaryOp, Conversion, FunctionId, MathFunction, Op, Predicate, Signature, Slot, Symbol, UnaryOp,
};

/// Each member lists its operands in brackets.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum OpKind {
    /// These bits, zero above the lane's width, in every lane. Floats and pointers too.
    Constant(u128),
    /// Any value. The interpreter takes zero.
    Undefined,
    SymbolAddress(Symbol),
    SlotAddress(Slot),

    Unary(UnaryOp),
    Binary(BinaryOp),
    /// `[a, b, c]`: `a * b + c`, rounded once.
    Fma,
    Math(MathFunction),
    /// `[a, b]`: an `i1` for each lane.
    Compare(Predicate),
    Convert(Conversion),
    /// `[condition, if_true, if_false]`. The condition has one lane, or as many as the result.
    Select,

    /// `[scalar]`
    Splat,
    /// One scalar for each lane.
    BuildVector,
    /// `[vector, index]`. The index is any integer; out of range, the value is unspecified.
    Extract,
    /// `[vector, scalar, index]`
    Insert,
    /// `[a, b]`, of one type: these lanes of `a` followed by `b`.
    Shuffle(Box<[u32]>),
    /// `[vector]`: the lanes combined from first to last.
    Reduce(BinaryOp),
    /// `[a, b]`, integers of one type: fewer and wider lanes, each the sum of the products of adjacent ones. Each
    /// operand is extended with its sign or without.
    Dot {
        signed: [bool; 2],
    },

    /// `[base, index, stride, index, stride, ...]`: the scalar pointer `base + Σ index * stride +
    /// offset`, in bytes. Indices and strides are integers as wide as a pointer; outer subscripts
    /// come first. The result may be used only to reach the object that `base` points into.
    Address {
        offset: i64,
    },
    /// `[pointer]`
    Load(Access),
    /// `[pointer, value]`
    Store(Access),
    /// `[destination, source, bytes]`. Unless `may_overlap`, the ranges are equal or disjoint.
    CopyMemory {
        align: u32,
        may_overlap: bool,
        volatile: bool,
    },
    /// `[destination, i8, bytes]`
    SetMemory {
        align: u32,
        volatile: bool,
    },
    /// `[bytes]`: stack memory that lives until the function returns or the stack is restored.
    Allocate {
        align: u32,
    },
    /// A pointer for `RestoreStack`.
    SaveStack,
    /// `[saved]`: frees what was allocated since.
    RestoreStack,
    /// `[arguments...]`, followed by the function's address if the call is indirect.
    Call(Box<Call>),
    /// `[inputs...]`; the results are the outputs.
    Asm(Box<Asm>),

    /// `[i1]`, with two regions that have no parameters: then and else.
    If,
    /// One region without parameters, which a `Break` can leave early.
    Block,
    /// `[initial values...]`, with one region whose parameters are the carried values. It repeats
    /// until a `Break` gives it results, which are unrelated to the carried values.
    Loop(LoopHints),
    /// `[trips, initial values...]`, with one region whose parameters are an index and the carried
    /// values. The index has the type of `trips`, which is unsigned, and counts from 0 in steps of 1.
    /// The results are the last carried values. No `Break`, `Continue` or `Return` leaves it.
    For(LoopHints),

    /// Ends a region normally: with the results of an `If` or a `Block`, or with the values that a
    /// `Loop` or a `For` carries into its next iteration.
    Yield,
    /// Leaves this enclosing `If`, `Block` or `Loop`, with its results.
    Break(Op),
    /// Starts the next iteration of this enclosing `Loop`, with its carried values.
    Continue(Op),
    Return,
    /// Never executed. It also ends a region after an operation that control cannot pass.
    Unreachable,
    /// Stops the program.
    Trap,
}

impl OpKind {
    pub fn is_float_arithmetic(&self) -> bool {
        match self {
            Self::Unary(operator) => operator.is_float(),
            Self::Binary(operator) | Self::Reduce(operator) => operator.is_float(),
            Self::Fma | Self::Math(_) => true,
            _ => false,
        }
    }

    pub fn is_terminator(&self) -> bool {
        use OpKind::*;
        matches!(self, Yield | Break(_) | Continue(_) | Return | Unreachable | Trap)
    }

    pub fn is_loop(&self) -> bool {
        matches!(self, Self::Loop(_) | Self::For(_))
    }

    /// Whether the results depend on the operands alone and nothing else happens. A division is
    /// pure, but must not be moved to where its divisor could be zero.
    pub fn is_pure(&self) -> bool {
        use OpKind::*;
        matches!(self, Constant(_) | Undefined | SymbolAddress(_) | SlotAddress(_) | Address { .. })
            || matches!(self, Unary(_) | Binary(_) | Fma | Math(_) | Compare(_) | Convert(_) | Select)
            || matches!(self, Splat | BuildVector | Extract | Insert | Shuffle(_) | Reduce(_) | Dot { .. })
    }
}

/// What an operation may assume or change. Where an assumption fails, the result is unspecified, and
/// so is whatever depends on it; branching on it or using it as an address is undefined. A `Select`
/// does not depend on the operand that it drops, nor `And` or `Or` of `i1` on one that cannot matter.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Flags(u16);

impl Flags {
    pub const NONE: Self = Self(0);
    pub const NO_SIGNED_WRAP: Self = Self(1);
    pub const NO_UNSIGNED_WRAP: Self = Self(1 << 1);
    /// A division or a right shift that leaves no remainder.
    pub const EXACT: Self = Self(1 << 2);
    /// A product and a sum that both have this flag may be fused.
    pub const CONTRACT: Self = Self(1 << 3);
    pub const REASSOCIATE: Self = Self(1 << 4);
    pub const NO_NANS: Self = Self(1 << 5);
    pub const NO_INFINITIES: Self = Self(1 << 6);
    pub const NO_SIGNED_ZEROS: Self = Self(1 << 7);
    pub const RECIPROCAL: Self = Self(1 << 8);
    pub const APPROXIMATE: Self = Self(1 << 9);
    /// All the flags of `-ffast-math`.
    pub const FAST: Self = Self(0x7f << 3);

    /// The names in the text form, which are LLVM's. `fast` comes before its parts, so that it is printed in their place.
    pub(crate) const NAMES: [(&str, Self); 11] = [
        ("nsw", Self::NO_SIGNED_WRAP),
        ("nuw", Self::NO_UNSIGNED_WRAP),
        ("exact", Self::EXACT),
        ("fast", Self::FAST),
        ("contract", Self::CONTRACT),
        ("reassoc", Self::REASSOCIATE),
        ("nnan", Self::NO_NANS),
        ("ninf", Self::NO_INFINITIES),
        ("nsz", Self::NO_SIGNED_ZEROS),
        ("arcp", Self::RECIPROCAL),
        ("afn", Self::APPROXIMATE),
    ];

    pub fn named(name: &str) -> Option<Self> {
        Self::NAMES.iter().find(|entry| entry.0 == name).map(|entry| entry.1)
    }

    pub fn contains(self, other: Self) -> bool {
        self.0 & other.0 == other.0
    }

    pub fn without(self, other: Self) -> Self {
        Self(self.0 & !other.0)
    }
}

impl BitOr for Flags {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

impl BitAnd for Flags {
    type Output = Self;

    fn bitand(self, other: Self) -> Self {
        Self(self.0 & other.0)
    }
}

/// A class of types. Accesses of different classes never overlap, unless one is [`Self::ANY`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct AliasClass(pub u32);

impl AliasClass {
    pub const ANY: Self = Self(0);

    pub fn may_overlap(self, other: Self) -> bool {
        self == other || self == Self::ANY || other == Self::ANY
    }
}

/// How a load or a store reaches memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Access {
    /// The address is a multiple of this power of two.
    pub align: u32,
    pub volatile: bool,
    pub class: AliasClass,
}

impl Access {
    pub fn aligned(align: u32) -> Self {
        Self { align, volatile: false, class: AliasClass::ANY }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Unroll {
    #[default]
    Auto,
    Never,
    Full,
    Times(u32),
}

/// What is known of a loop, or asked of it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct LoopHints {
    /// No access overlaps a store of another iteration (`ivdep`).
    pub independent: bool,
    pub unroll: Unroll,
    /// The body runs at least this often. A `For` with 1 or more needs no test before it.
    pub least_trips: u32,
    /// Unless it is 0, the body is expected to run at least this often. Only speed depends on it.
    pub expected_trips: u32,
    /// Unless it is 0, the loop only does what a wider one leaves over, and runs at most this often.
    pub most_trips: u32,
    /// How many iterations of the source's loop each of its own does.
    pub width: u32,
    /// How many iterations of the source's outer loops it does at once.
    pub jam: u32,
    /// Unless it is 0, it names the loop to whoever is timing it.
    pub tag: u32,
}

impl Default for LoopHints {
    fn default() -> Self {
        Self {
            independent: false,
            unroll: Unroll::Auto,
            least_trips: 0,
            expected_trips: 0,
            most_trips: 0,
            width: 1,
            jam: 1,
            tag: 0,
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Call {
    /// None for a call through a pointer.
    pub callee: Option<FunctionId>,
    /// One parameter for each argument, the variadic ones included.
    pub signature: Signature,
}

/// An `asm` statement. Operands are numbered as in C: outputs, then inputs.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Asm {
    pub template: Vec<AsmPiece>,
    /// The constraint of each result, such as `r` or `w`; a leading `&` marks an early clobber.
    pub outputs: Vec<String>,
    pub inputs: Vec<AsmInput>,
    /// Register names, `cc` and `memory`.
    pub clobbers: Vec<String>,
    pub volatile: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum AsmPiece {
    Text(String),
    Operand { index: usize, modifier: Option<char> },
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum AsmInput {
    Constraint(String),
    /// In the same register as this output.
    Tied(usize),
}

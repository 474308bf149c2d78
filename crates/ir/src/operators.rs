//! The arithmetic operators, each with its name in the text form. All work lane by lane.
//!
//! The order of members matters: those on floats come last, as do the math functions of two operands.

/// Declares an enumeration whose members have names.
macro_rules! named {
    ($(#[$about:meta])* $name:ident { $($(#[$doc:meta])* $member:ident = $text:literal,)* }) => {
        $(#[$about])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub enum $name { $($(#[$doc])* $member,)* }

        impl $name {
            pub const ALL: &[Self] = &[$(Self::$member,)*];

            pub fn name(self) -> &'static str {
                match self { $(Self::$member => $text,)* }
            }

            pub fn named(name: &str) -> Option<Self> {
                match name { $($text => Some(Self::$member),)* _ => None }
            }
        }
    };
}

named! {
    /// An operator whose operand and result have one type.
    UnaryOp {
        Neg = "neg",
        Not = "not",
        /// The least number is its own absolute value.
        Abs = "abs",
        /// Of zero, the width.
        LeadingZeros = "clz",
        /// Of zero, the width.
        TrailingZeros = "ctz",
        CountOnes = "popcount",
        SwapBytes = "bswap",
        ReverseBits = "bitreverse",
        FNeg = "fneg",
        FAbs = "fabs",
        Sqrt = "sqrt",
        Floor = "floor",
        Ceil = "ceil",
        /// To the integer nearer zero.
        RoundToZero = "ftrunc",
        /// To the nearest integer, ties away from zero.
        Round = "round",
        /// To the nearest integer, ties to even.
        RoundEven = "roundeven",
    }
}

impl UnaryOp {
    pub fn is_float(self) -> bool {
        self >= Self::FNeg
    }
}

named! {
    /// An operator whose two operands and result have one type.
    BinaryOp {
        Add = "add",
        Sub = "sub",
        Mul = "mul",
        /// Like all divisions and remainders, undefined for a divisor of zero and on overflow.
        SDiv = "sdiv",
        UDiv = "udiv",
        SRem = "srem",
        URem = "urem",
        And = "and",
        Or = "or",
        Xor = "xor",
        /// Like all shifts, gives an unspecified value for an amount of the width or more.
        Shl = "shl",
        LShr = "lshr",
        AShr = "ashr",
        /// The amount is taken modulo the width.
        RotateLeft = "rotl",
        RotateRight = "rotr",
        SMin = "smin",
        SMax = "smax",
        UMin = "umin",
        UMax = "umax",
        SAddSat = "sadd_sat",
        UAddSat = "uadd_sat",
        SSubSat = "ssub_sat",
        USubSat = "usub_sat",
        /// The high half of the double-width product.
        SMulHigh = "smul_high",
        UMulHigh = "umul_high",
        FAdd = "fadd",
        FSub = "fsub",
        FMul = "fmul",
        FDiv = "fdiv",
        /// C's `fmin`: a NaN loses to a number. -0 is below +0.
        FMinNum = "fminnum",
        FMaxNum = "fmaxnum",
        /// A NaN wins. -0 is below +0.
        FMinimum = "fminimum",
        FMaximum = "fmaximum",
        CopySign = "copysign",
    }
}

impl BinaryOp {
    pub fn is_float(self) -> bool {
        self >= Self::FAdd
    }

    pub fn is_division(self) -> bool {
        matches!(self, Self::SDiv | Self::UDiv | Self::SRem | Self::URem)
    }

    pub fn is_commutative(self) -> bool {
        use BinaryOp::*;
        matches!(self, Add | Mul | And | Or | Xor | SMin | SMax | UMin | UMax | SAddSat | UAddSat)
            || matches!(self, SMulHigh | UMulHigh | FAdd | FMul | FMinNum | FMaxNum | FMinimum | FMaximum)
    }
}

named! {
    /// A comparison. The first ten take integers or pointers. Of the others, those that start with
    /// `FO` are false if an operand is a NaN, and those that start with `FU` are true.
    Predicate {
        Eq = "eq",
        Ne = "ne",
        SLt = "slt",
        SLe = "sle",
        SGt = "sgt",
        SGe = "sge",
        ULt = "ult",
        ULe = "ule",
        UGt = "ugt",
        UGe = "uge",
        FOEq = "foeq",
        FONe = "fone",
        FOLt = "folt",
        FOLe = "fole",
        FOGt = "fogt",
        FOGe = "foge",
        FOrdered = "ford",
        FUEq = "fueq",
        FUNe = "fune",
        FULt = "fult",
        FULe = "fule",
        FUGt = "fugt",
        FUGe = "fuge",
        FUnordered = "funo",
    }
}

impl Predicate {
    pub fn is_float(self) -> bool {
        self >= Self::FOEq
    }

    pub fn is_signed(self) -> bool {
        matches!(self, Self::SLt | Self::SLe | Self::SGt | Self::SGe)
    }

    /// The predicate that holds exactly when this one does not.
    pub fn negated(self) -> Self {
        use Predicate::*;
        let integer = [(Eq, Ne), (SLt, SGe), (SLe, SGt), (ULt, UGe), (ULe, UGt)];
        let float = [(FOEq, FUNe), (FONe, FUEq), (FOLt, FUGe), (FOLe, FUGt), (FOGt, FULe), (FOGe, FULt)];
        self.partner(&integer).partner(&float).partner(&[(FOrdered, FUnordered)])
    }

    /// The predicate that gives the same answer with the operands exchanged.
    pub fn swapped(self) -> Self {
        use Predicate::*;
        self.partner(&[(SLt, SGt), (SLe, SGe), (ULt, UGt), (ULe, UGe)]).partner(&[
            (FOLt, FOGt),
            (FOLe, FOGe),
            (FULt, FUGt),
            (FULe, FUGe),
        ])
    }

    fn partner(self, pairs: &[(Self, Self)]) -> Self {
        let pair = pairs.iter().find(|pair| pair.0 == self || pair.1 == self);
        pair.map_or(self, |&(first, second)| if first == self { second } else { first })
    }
}

named! {
    /// A change of type. All but `Bitcast` keep the number of lanes.
    Conversion {
        Truncate = "trunc",
        ZeroExtend = "zext",
        SignExtend = "sext",
        /// To a wider or a narrower float.
        FloatResize = "fresize",
        /// Towards zero. Out of range, the value is unspecified.
        FloatToSigned = "ftos",
        FloatToUnsigned = "ftou",
        /// Towards zero. Out of range, the nearest value; a NaN gives zero.
        FloatToSignedSat = "ftos_sat",
        FloatToUnsignedSat = "ftou_sat",
        SignedToFloat = "stof",
        UnsignedToFloat = "utof",
        /// The same bits under a type of the same size, pointers included.
        Bitcast = "bitcast",
    }
}

named! {
    /// A function of C's math library, without `errno`. Its name is that of the `double` form.
    MathFunction {
        Exp = "exp",
        Exp2 = "exp2",
        Expm1 = "expm1",
        Log = "log",
        Log2 = "log2",
        Log10 = "log10",
        Log1p = "log1p",
        Sin = "sin",
        Cos = "cos",
        Tan = "tan",
        Asin = "asin",
        Acos = "acos",
        Atan = "atan",
        Sinh = "sinh",
        Cosh = "cosh",
        Tanh = "tanh",
        Asinh = "asinh",
        Acosh = "acosh",
        Atanh = "atanh",
        Cbrt = "cbrt",
        Erf = "erf",
        Erfc = "erfc",
        Pow = "pow",
        Atan2 = "atan2",
        Hypot = "hypot",
        Fmod = "fmod",
    }
}

impl MathFunction {
    pub fn arity(self) -> usize {
        if self >= Self::Pow { 2 } else { 1 }
    }
}

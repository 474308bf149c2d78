//! The names of arithmetic operations and of the members of enumerations, which parsing and lowering share.

use fugato_ir::{self as ir, BinaryOp, Conversion, MathFunction, OpKind, UnaryOp};

const INTEGER_PREDICATES: &[&str] = &["eq", "ne", "slt", "sle", "sgt", "sge", "ult", "ule", "ugt", "uge"];
const FLOAT_PREDICATES: &[&str] = &[
    "false", "oeq", "ogt", "oge", "olt", "ole", "one", "ord", "ueq", "ugt", "uge", "ult", "ule", "une",
    "uno", "true",
];

/// The reductions of `affine.parallel`, in the order of their numbers.
pub(super) const REDUCTION_KINDS: &[&str] = &[
    "addf", "addi", "andi", "assign", "maximumf", "maxnumf", "maxs", "maxu", "minimumf", "minnumf", "mins",
    "minu", "mulf", "muli", "ori", "xori",
];

/// The comparisons of `arith.cmpf` or of `arith.cmpi`, in the order of their numbers.
pub(super) fn predicates(is_float: bool) -> &'static [&'static str] {
    if is_float { FLOAT_PREDICATES } else { INTEGER_PREDICATES }
}

pub(super) fn binary_named(name: &str) -> Option<BinaryOp> {
    use BinaryOp::*;
    Some(match name {
        "addi" => Add,
        "subi" => Sub,
        "muli" => Mul,
        "divsi" => SDiv,
        "divui" => UDiv,
        "remsi" => SRem,
        "remui" => URem,
        "andi" => And,
        "ori" => Or,
        "xori" => Xor,
        "shli" => Shl,
        "shrsi" => AShr,
        "shrui" => LShr,
        "minsi" => SMin,
        "maxsi" => SMax,
        "minui" => UMin,
        "maxui" => UMax,
        "addf" => FAdd,
        "subf" => FSub,
        "mulf" => FMul,
        "divf" => FDiv,
        "minnumf" => FMinNum,
        "maxnumf" => FMaxNum,
        "minimumf" => FMinimum,
        "maximumf" => FMaximum,
        _ => return None,
    })
}

/// The IR operation that `name` is, if it is just one.
pub(super) fn single_operation(name: &str) -> Option<OpKind> {
    Some(match name {
        "arith.negf" => OpKind::Unary(UnaryOp::FNeg),
        "arith.remf" => OpKind::Math(MathFunction::Fmod),
        "math.absf" => OpKind::Unary(UnaryOp::FAbs),
        "math.absi" => OpKind::Unary(UnaryOp::Abs),
        "math.ctlz" => OpKind::Unary(UnaryOp::LeadingZeros),
        "math.cttz" => OpKind::Unary(UnaryOp::TrailingZeros),
        "math.ctpop" => OpKind::Unary(UnaryOp::CountOnes),
        _ if let Some(name) = name.strip_prefix("math.") => ir::math_operation(name)?.0,
        _ => OpKind::Binary(binary_named(name.strip_prefix("arith.")?)?),
    })
}

/// Whether `name` is an operation whose operands and result have one type.
pub(super) fn is_elementwise(name: &str) -> bool {
    single_operation(name).is_some()
        || matches!(
            name,
            "arith.ceildivsi"
                | "arith.ceildivui"
                | "arith.floordivsi"
                | "math.rsqrt"
                | "math.ipowi"
                | "vector.fma"
        )
}

pub(super) fn conversion(name: &str) -> Option<Conversion> {
    Some(match name.strip_prefix("arith.")? {
        "trunci" => Conversion::Truncate,
        "extui" | "index_castui" => Conversion::ZeroExtend,
        "extsi" | "index_cast" => Conversion::SignExtend,
        "extf" | "truncf" => Conversion::FloatResize,
        "fptosi" => Conversion::FloatToSigned,
        "fptoui" => Conversion::FloatToUnsigned,
        "sitofp" => Conversion::SignedToFloat,
        "uitofp" => Conversion::UnsignedToFloat,
        "bitcast" => Conversion::Bitcast,
        _ => return None,
    })
}

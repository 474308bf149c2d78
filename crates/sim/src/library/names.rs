//! Reads what a function does off its name.
//!
//! libgcc names a routine by its operation, the modes of its operands and a count: `__addsf3`, `__fixdfsi`.

use fugato_machine::meaning::Operator::*;

use super::Operation::{self, Apply, IsUnordered, Order, Remainder};
use super::{LibraryFunction, math};
use crate::Kind::{self, Float, Signed, Unsigned};

const INT: Kind = Signed(32);
const MODES: [(&str, Kind); 6] = [
    ("hf", Float(16)),
    ("sf", Float(32)),
    ("df", Float(64)),
    ("si", Signed(32)),
    ("di", Signed(64)),
    ("ti", Signed(128)),
];

impl LibraryFunction {
    pub fn named(name: &str) -> Option<Self> {
        let of_math = |name, bits| Some((math::named(name)?, Float(bits), Float(bits)));
        let (operation, argument, result) = match name {
            "memcpy" | "memmove" => return Some(Self::Move),
            "memset" => return Some(Self::Set),
            "memcmp" | "bcmp" => return Some(Self::Compare),
            _ => match name.strip_prefix("__") {
                Some(routine) => conversion(routine).or_else(|| arithmetic(routine))?,
                None => of_math(name, 64).or_else(|| of_math(name.strip_suffix('f')?, 32))?,
            },
        };
        Some(Self::Numeric { operation, argument, result })
    }
}

fn split_last_mode(name: &str) -> Option<(&str, Kind)> {
    MODES.into_iter().find_map(|(mode, kind)| Some((name.strip_suffix(mode)?, kind)))
}

/// The operation, and the kinds of its argument and its result.
fn conversion(name: &str) -> Option<(Operation, Kind, Kind)> {
    let (rest, to) = split_last_mode(name.strip_suffix('2').unwrap_or(name))?;
    let (verb, from) = split_last_mode(rest)?;
    let operator = match (verb, from, to) {
        ("extend" | "trunc", Float(_), Float(_)) => FloatConvert,
        ("fix", Float(_), Signed(_)) => FloatToSigned,
        ("fixuns", Float(_), Signed(bits)) => return Some((Apply(FloatToUnsigned), from, Unsigned(bits))),
        ("float", Signed(_), Float(_)) => FloatFromSigned,
        ("floatun", Signed(_), Float(_)) => FloatFromUnsigned,
        _ => return None,
    };
    Some((Apply(operator), from, to))
}

fn arithmetic(name: &str) -> Option<(Operation, Kind, Kind)> {
    let (verb, kind) = split_last_mode(name.strip_suffix(['2', '3'])?)?;
    let (operation, result) = match (verb, kind) {
        ("add", Float(_)) => (Apply(FloatAdd), kind),
        ("sub", Float(_)) => (Apply(FloatSubtract), kind),
        ("mul", Float(_)) => (Apply(FloatMultiply), kind),
        ("div", Float(_)) => (Apply(FloatDivide), kind),
        // Each result makes its own comparison with zero false for a NaN, and true for `ne`.
        ("cmp" | "eq" | "ne" | "lt" | "le", Float(_)) => (Order(1), INT),
        ("gt" | "ge", Float(_)) => (Order(-1), INT),
        ("unord", Float(_)) => (IsUnordered, INT),
        ("mul", Signed(_)) => (Apply(Multiply), kind),
        ("div", Signed(_)) => (Apply(DivideSigned), kind),
        ("mod", Signed(_)) => (Remainder(DivideSigned), kind),
        ("udiv", Signed(bits)) => (Apply(DivideUnsigned), Unsigned(bits)),
        ("umod", Signed(bits)) => (Remainder(DivideUnsigned), Unsigned(bits)),
        ("ashl", Signed(_)) => (Apply(ShiftLeft), kind),
        ("lshr", Signed(_)) => (Apply(ShiftRight), kind),
        ("ashr", Signed(_)) => (Apply(ShiftRightSigned), kind),
        ("clz", Signed(_)) => (Apply(LeadingZeros), INT),
        ("popcount", Signed(_)) => (Apply(CountOnes), INT),
        _ => return None,
    };
    Some((operation, kind, result))
}

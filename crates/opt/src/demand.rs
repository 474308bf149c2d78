//! Drops extensions and masks whose high bits nothing looks at.
//!
//! That changes the high bits of what is computed from them, so the pass also clears every integer
//! operation's flags. Operations that differed only in those can then be shared.

use fugato_ir::{BinaryOp, Conversion, Flags, Function, Op, OpKind, SecondaryMap, UnaryOp, Value};

use crate::Context;
use crate::edit::Substitution;
use crate::shape::{Inspect, Shape};

pub fn run(function: &mut Function, _: Context) -> bool {
    let mut demanded = SecondaryMap::<Value, u32>::new();
    let mut substitution = Substitution::default();
    let mut cleared = false;
    for op in function.all_ops().into_iter().rev() {
        let flags =
            function[op].flags.without(Flags::NO_SIGNED_WRAP | Flags::NO_UNSIGNED_WRAP | Flags::EXACT);
        cleared |= std::mem::replace(&mut function[op].flags, flags) != flags;
        let result = function[op].results.first().copied();
        let wanted = result.map_or(0, |result| demanded[result]);
        if let Some((result, plain)) =
            result.and_then(|result| Some((result, same_low_bits(function, result, wanted)?)))
        {
            substitution.replace(result, plain);
            demanded[plain] = demanded[plain].max(wanted);
            continue;
        }
        for (number, &operand) in function[op].operands.iter().enumerate() {
            let bits = needed_of_operand(function, op, number, wanted).unwrap_or(u32::MAX);
            demanded[operand] = demanded[operand].max(bits.min(function.lane_bits(operand)));
        }
    }
    substitution.finish(function) || cleared
}

/// A value that is cheaper than `value`, of the same type and with the same low `bits` bits.
fn same_low_bits(function: &Function, value: Value, bits: u32) -> Option<Value> {
    if let Shape::Binary(BinaryOp::And, whole, kept) = function.shape(value) {
        return function.constant(kept).filter(|kept| kept.trailing_ones() >= bits).map(|_| whole);
    }
    let (narrow, _) = function.extension(value)?;
    let Shape::Convert(Conversion::Truncate, whole) = function.shape(narrow) else { return None };
    (function.ty(whole) == function.ty(value) && function.lane_bits(narrow) >= bits).then_some(whole)
}

/// How many low bits of operand `number` decide the low `wanted` bits of the result. None for all.
pub fn needed_of_operand(function: &Function, op: Op, number: usize, wanted: u32) -> Option<u32> {
    let second = || function.constant(function[op].operands[1]);
    match function[op].kind {
        OpKind::Binary(BinaryOp::And) => {
            Some(second().map_or(wanted, |kept| wanted.min(128 - kept.leading_zeros())))
        }
        OpKind::Binary(BinaryOp::Add | BinaryOp::Sub | BinaryOp::Mul | BinaryOp::Or | BinaryOp::Xor)
        | OpKind::Unary(UnaryOp::Neg | UnaryOp::Not)
        | OpKind::Convert(Conversion::Truncate | Conversion::ZeroExtend | Conversion::SignExtend) => {
            Some(wanted)
        }
        OpKind::Binary(BinaryOp::Shl) if number == 0 => Some(wanted),
        OpKind::Binary(BinaryOp::LShr | BinaryOp::AShr) if number == 0 => {
            Some(wanted + second()?.min(128) as u32)
        }
        OpKind::Select if number > 0 && function.ty(function[op].results[0]).is_int() => Some(wanted),
        _ => None,
    }
}

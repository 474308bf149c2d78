//! The meaning of the pure operations, which the interpreter and constant folding share.

pub mod float;
mod integer;

use crate::{
    BinaryOp, Conversion, Datum, Flags, Function, Op, OpKind, Position, Predicate, Signature, Type, UnaryOp,
    mask, sign_extend,
};

/// The result of the pure operation `op`, given the value of each operand by its number. None if the
/// result is undefined, or is the address of a symbol or a slot.
pub fn evaluate<'a>(function: &Function, op: Op, operand: impl Fn(usize) -> &'a Datum) -> Option<Datum> {
    let data = &function[op];
    let ty = function.ty(*data.results.first()?);
    let width = ty.lane_bits(function.pointer_bits);
    let source_width = || function.lane_bits(data.operands[0]);
    let at = |number: usize, lane: usize| operand(number).lanes()[lane];
    Some(match &data.kind {
        OpKind::Constant(bits) => Datum::from_fn(ty.lanes, |_| *bits),
        OpKind::Undefined => Datum::from_fn(ty.lanes, |_| 0),
        &OpKind::Unary(op) if op.is_float() => {
            Datum::from_fn(ty.lanes, |lane| float::unary(op, at(0, lane), width))
        }
        &OpKind::Unary(op) => Datum::from_fn(ty.lanes, |lane| integer::unary(op, at(0, lane), width)),
        &OpKind::Binary(op) => {
            let defined = |lane| integer::is_defined(op, at(0, lane), at(1, lane), width);
            if !(0..ty.lanes as usize).all(defined) {
                return None;
            }
            Datum::from_fn(ty.lanes, |lane| binary(op, at(0, lane), at(1, lane), width))
        }
        OpKind::Fma => Datum::from_fn(ty.lanes, |lane| float::fma([0, 1, 2].map(|n| at(n, lane)), width)),
        &OpKind::Math(math) => {
            Datum::from_fn(ty.lanes, |lane| float::math(math, at(0, lane), at(math.arity() - 1, lane), width))
        }
        &OpKind::Compare(predicate) => Datum::from_fn(ty.lanes, |lane| {
            compare(predicate, at(0, lane), at(1, lane), source_width()).into()
        }),
        OpKind::Convert(Conversion::Bitcast) => {
            let bytes = operand(0).to_bytes(function.ty(data.operands[0]), function.pointer_bits);
            Datum::from_bytes(&bytes, ty, function.pointer_bits)
        }
        &OpKind::Convert(conversion) => {
            Datum::from_fn(ty.lanes, |lane| convert(conversion, at(0, lane), source_width(), width))
        }
        OpKind::Select => Datum::from_fn(ty.lanes, |lane| {
            let condition = operand(0).lanes().get(lane).copied().unwrap_or(operand(0).bits());
            at(if condition == 1 { 1 } else { 2 }, lane)
        }),
        OpKind::Splat => Datum::from_fn(ty.lanes, |_| at(0, 0)),
        OpKind::BuildVector => Datum::from_fn(ty.lanes, |lane| at(lane, 0)),
        OpKind::Extract => {
            let lane = usize::try_from(at(1, 0)).ok().and_then(|lane| operand(0).lanes().get(lane));
            Datum::scalar(lane.copied().unwrap_or(0))
        }
        OpKind::Insert => {
            Datum::from_fn(ty.lanes, |lane| if lane as u128 == at(2, 0) { at(1, 0) } else { at(0, lane) })
        }
        OpKind::Shuffle(lanes) => {
            let count = operand(0).lanes().len();
            Datum::from_fn(ty.lanes, |lane| at(lanes[lane] as usize / count, lanes[lane] as usize % count))
        }
        &OpKind::Reduce(op) => Datum::scalar(
            operand(0).lanes().iter().copied().reduce(|sum, lane| binary(op, sum, lane, width))?,
        ),
        &OpKind::Dot { signed } => Datum::from_fn(ty.lanes, |lane| {
            let group = operand(0).lanes().len() / ty.lanes as usize;
            let factor = |number: usize, lane: usize| match signed[number] {
                true => sign_extend(at(number, lane), source_width()) as u128,
                false => at(number, lane),
            };
            let products =
                (lane * group..(lane + 1) * group).map(|lane| factor(0, lane).wrapping_mul(factor(1, lane)));
            products.fold(0, u128::wrapping_add) & mask(width)
        }),
        &OpKind::Address { offset } => {
            let terms = (1..data.operands.len()).step_by(2).map(|n| at(n, 0).wrapping_mul(at(n + 1, 0)));
            Datum::scalar(terms.fold(at(0, 0).wrapping_add(offset as u128), u128::wrapping_add) & mask(width))
        }
        _ => return None,
    })
}

/// [`evaluate`], for an operation that stands in no function.
pub fn evaluate_kind(
    kind: OpKind,
    types: &[Type],
    operands: &[Datum],
    result: Type,
    pointer_bits: u32,
) -> Option<Datum> {
    let mut scratch = Function::new("", Signature::default(), pointer_bits);
    let region = scratch.create_region(types);
    let parameters = scratch[region].parameters.clone();
    let op = scratch.create_op(kind, &parameters, &[result], Position::default());
    evaluate(&scratch, op, |number| &operands[number])
}

/// Whether the scalar result of `op` on these operands is left unspecified.
pub(crate) fn is_unspecified(function: &Function, op: Op, left: u128, right: u128) -> bool {
    let data = &function[op];
    let width = function.lane_bits(data.results[0]);
    match data.kind {
        OpKind::Binary(op) if !op.is_float() => integer::is_unspecified(op, data.flags, left, right, width),
        OpKind::Unary(UnaryOp::Neg) => {
            integer::is_unspecified(BinaryOp::Sub, data.flags & Flags::NO_SIGNED_WRAP, 0, left, width)
        }
        _ => false,
    }
}

fn binary(op: BinaryOp, left: u128, right: u128, width: u32) -> u128 {
    if op.is_float() {
        float::binary(op, left, right, width)
    } else {
        integer::binary(op, left, right, width)
    }
}

fn compare(predicate: Predicate, left: u128, right: u128, width: u32) -> bool {
    use Predicate::*;
    use std::cmp::Ordering::{Equal, Greater, Less};
    let order = if predicate.is_float() {
        float::to_f64(left, width).partial_cmp(&float::to_f64(right, width))
    } else if predicate.is_signed() {
        Some(sign_extend(left, width).cmp(&sign_extend(right, width)))
    } else {
        Some(left.cmp(&right))
    };
    match order {
        Some(Less) => matches!(
            predicate,
            Ne | SLt | SLe | ULt | ULe | FONe | FOLt | FOLe | FOrdered | FUNe | FULt | FULe
        ),
        Some(Equal) => matches!(
            predicate,
            Eq | SLe | SGe | ULe | UGe | FOEq | FOLe | FOGe | FOrdered | FUEq | FULe | FUGe
        ),
        Some(Greater) => matches!(
            predicate,
            Ne | SGt | SGe | UGt | UGe | FONe | FOGt | FOGe | FOrdered | FUNe | FUGt | FUGe
        ),
        None => matches!(predicate, FUEq | FUNe | FULt | FULe | FUGt | FUGe | FUnordered),
    }
}

fn convert(conversion: Conversion, bits: u128, from: u32, to: u32) -> u128 {
    let result = match conversion {
        Conversion::Truncate | Conversion::ZeroExtend | Conversion::Bitcast => bits,
        Conversion::SignExtend => sign_extend(bits, from) as u128,
        Conversion::FloatResize => float::from_f64(float::to_f64(bits, from), to),
        Conversion::FloatToSigned | Conversion::FloatToSignedSat => {
            let most = mask(to - 1) as i128;
            (float::to_f64(bits, from) as i128).clamp(!most, most) as u128
        }
        Conversion::FloatToUnsigned | Conversion::FloatToUnsignedSat => {
            (float::to_f64(bits, from) as u128).min(mask(to))
        }
        Conversion::SignedToFloat => {
            let number = sign_extend(bits, from);
            float::from_integer(number < 0, number.unsigned_abs(), to)
        }
        Conversion::UnsignedToFloat => float::from_integer(false, bits, to),
    };
    result & mask(to)
}

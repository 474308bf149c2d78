//! Splits the sums of a short innermost `For` in two, since it would otherwise wait for them.
//!
//! Two carried values take turns at receiving the terms, and `unroll` is asked for two iterations at once,
//! which removes the exchange. Floats need the flag that allows reassociation.

use fugato_ir::{BinaryOp, Builder, Flags, Function, Op, OpKind, SecondaryMap, Unroll, Value};

use crate::Context;
use crate::analysis::nest::Nest;
use crate::edit::{Substitution, append, carry, carry_on, rewrite, terminator, use_counts};
use crate::shape::{Inspect, Shape};

/// The most instructions in a body that waits for a float sum, and for an integer one.
const SHORT_FOR_FLOATS: usize = 7;
const SHORT_FOR_INTEGERS: usize = 3;

pub fn run(function: &mut Function, _: Context) -> bool {
    let (nest, uses) = (Nest::new(function), use_counts(function));
    let mut totals = Substitution::default();
    rewrite(function, |builder, op| {
        let sums = find_sums(builder.function, &nest, &uses, op);
        for &(number, _) in &sums {
            add_partner(builder, op, number);
        }
        append(builder, op);
        let first_partner = builder.function[op].results.len() - sums.len();
        for (partner, &(number, flags)) in (first_partner..).zip(&sums) {
            let (old, ty) = (builder.results(op)[number], builder.ty(builder.results(op)[number]));
            builder.function.add_result(op, ty);
            builder.function[op].results.swap_remove(number);
            let (halves, operator) =
                (builder.results(op), if ty.is_float() { BinaryOp::FAdd } else { BinaryOp::Add });
            totals.replace(old, builder.binary(operator, flags, halves[number], halves[partner]));
        }
    });
    totals.finish(function)
}

/// The numbers of the carried values of `op` to split, each with the flags of its addition.
fn find_sums(
    function: &Function,
    nest: &Nest,
    uses: &SecondaryMap<Value, u32>,
    op: Op,
) -> Vec<(usize, Flags)> {
    if !matches!(function[op].kind, OpKind::For(hints) if hints.unroll == Unroll::Auto && hints.most_trips == 0)
    {
        return Vec::new();
    }
    let body = &function[function[op].regions[0]];
    let Some(size) = body.ops.iter().map(|&inner| instructions(function, inner)).sum::<Option<usize>>()
    else {
        return Vec::new();
    };
    let sums = body.parameters[1..].iter().enumerate().filter_map(|(number, &sum)| {
        let next = nest.carried(sum)?.next;
        let data = &function[function.defining_op(next)?];
        let is_short = match data.kind {
            OpKind::Binary(BinaryOp::Add) if data.operands.contains(&sum) => {
                size <= SHORT_FOR_INTEGERS && data.operands.iter().all(|&term| !nest.is_invariant(term, op))
            }
            OpKind::Binary(BinaryOp::FAdd) | OpKind::Fma => {
                size <= SHORT_FOR_FLOATS
                    && data.flags.contains(Flags::REASSOCIATE | Flags::NO_SIGNED_ZEROS)
                    && data.operands[if data.kind == OpKind::Fma { 2 } else { 0 }..].contains(&sum)
            }
            _ => false,
        };
        (is_short && uses[sum] == 1 && uses[next] == 1).then_some((number, data.flags & Flags::FAST))
    });
    sums.collect()
}

/// About how many instructions `op` takes. None if it must not be copied.
fn instructions(function: &Function, op: Op) -> Option<usize> {
    let is_loaded = |value| {
        function.defining_op(value).is_some_and(|load| matches!(function[load].kind, OpKind::Load(_)))
    };
    match (&function[op].kind, function[op].results.first().map(|&result| function.shape(result))) {
        (OpKind::Yield | OpKind::Address { .. }, _) => Some(0),
        (_, Some(Shape::Convert(_, narrow))) if is_loaded(narrow) => Some(0),
        (OpKind::Load(_) | OpKind::Store(_), _) => Some(1),
        (kind, _) => (kind.is_pure() && !function.is_expensive(op)).then_some(1),
    }
}

/// Gives the carried value `number` of `op` a partner that starts at zero.
fn add_partner(builder: &mut Builder, op: Op, number: usize) {
    let end = terminator(builder.function, builder.function[op].regions[0]);
    let next = builder.function[end].operands[number];
    let zero = builder.constant(builder.ty(next), 0);
    builder.function[end].operands[number] = carry(builder.function, op, zero);
    carry_on(builder.function, op, next);
    if let Some(addition) = builder.function.defining_op(next) {
        builder.function[addition].flags = builder.function[addition].flags & Flags::FAST;
    }
    if let OpKind::For(hints) = &mut builder.function[op].kind {
        hints.unroll = Unroll::Times(2);
    }
}

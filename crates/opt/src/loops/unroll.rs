//! Unrolls in full a small innermost `For` with a constant count, and any `For` as its pragma asks.

use fugato_ir::{BinaryOp, Builder, Flags, Function, LoopHints, Op, OpKind, Unroll, Value};
use rustc_hash::FxHashSet;

use super::rows::loops_along_rows;
use crate::Context;
use crate::edit::{Copier, Substitution, append, rewrite, yields};
use crate::shape::Inspect;

/// Limits on unrolling that no pragma asked for: trips, and operations that result.
const MOST_TRIPS: u128 = 16;
const LARGEST: u128 = 320;

/// A division or a math function takes many instructions, and counts as this many operations.
const SIZE_OF_EXPENSIVE: u128 = 16;

/// How many operations unrolling may add to one function.
const MOST_GROWTH: u128 = 20_000;

pub fn run(function: &mut Function, _: Context) -> bool {
    unroll(function, &FxHashSet::default())
}

pub fn run_before_widening(function: &mut Function, context: Context) -> bool {
    let has_lanes = !context.target.vector_units.is_empty();
    unroll(function, &if has_lanes { loops_along_rows(function) } else { FxHashSet::default() })
}

/// Whether [`run`] will leave nothing of the loop, whose body then belongs to the one around it.
pub fn vanishes(function: &Function, op: Op) -> bool {
    matches!(decide(function, op, &Substitution::default(), false), Some((Copies::All(_), _)))
}

/// The `spared` loops stay, unless a pragma asks.
fn unroll(function: &mut Function, spared: &FxHashSet<Op>) -> bool {
    let (mut substitution, mut growth, mut changed) = (Substitution::default(), 0, false);
    rewrite(function, |builder, op| {
        let Some((copies, size)) = decide(builder.function, op, &substitution, spared.contains(&op))
            .filter(|plan| growth + plan.1 <= MOST_GROWTH)
        else {
            return append(builder, op);
        };
        substitution.apply_within(builder.function, builder.function[op].regions[0]);
        let results = match copies {
            Copies::All(trips) => {
                let zero = builder.int(builder.ty(builder.function[op].operands[0]), 0);
                repeat_body(builder, op, zero, trips, builder.function[op].operands[1..].to_vec())
            }
            Copies::Some(times) => unroll_partly(builder, op, times),
        };
        substitution.replace_all(&builder.results(op), &results);
        (growth, changed) = (growth + size, true);
    });
    substitution.finish(function);
    changed
}

enum Copies {
    All(u128),
    Some(u128),
}

/// How to unroll `op`, and how many operations that adds.
fn decide(
    function: &Function,
    op: Op,
    substitution: &Substitution,
    is_spared: bool,
) -> Option<(Copies, u128)> {
    let OpKind::For(hints) = function[op].kind else { return None };
    let (body, count) = (function[op].regions[0], substitution.resolve(function[op].operands[0]));
    let trips = function.constant(count).filter(|&trips| trips <= MOST_GROWTH);
    if !yields(function, body) || (trips.is_none() && !matches!(hints.unroll, Unroll::Times(_))) {
        return None;
    }
    let ops = function.ops_within(body);
    let size: u128 = ops.iter().map(|&inner| size_of(function, inner)).sum();
    let is_plain = ops.iter().all(|&inner| {
        !function[inner].kind.is_loop() && !matches!(function[inner].kind, OpKind::Call(_) | OpKind::Asm(_))
    });
    // A loop that is being timed must stay one.
    match (hints.unroll, trips.filter(|_| hints.tag == 0)) {
        (_, Some(1)) => Some((Copies::All(1), 0)),
        (Unroll::Full, Some(trips)) => Some((Copies::All(trips), trips * size)),
        (Unroll::Auto, Some(trips))
            if is_plain && !is_spared && trips <= MOST_TRIPS && trips * size <= LARGEST =>
        {
            Some((Copies::All(trips), trips * size))
        }
        (Unroll::Times(times), Some(trips)) if trips <= times.into() => {
            Some((Copies::All(trips), trips * size))
        }
        (Unroll::Times(times @ 2..), _)
            if u128::from(times) <= fugato_ir::mask(function.lane_bits(count)) =>
        {
            Some((Copies::Some(times.into()), u128::from(times) * size.max(1)))
        }
        _ => None,
    }
}

fn size_of(function: &Function, op: Op) -> u128 {
    let divides = matches!(function[op].kind, OpKind::Binary(operator) if operator.is_division());
    if divides || function.is_expensive(op) {
        SIZE_OF_EXPENSIVE
    } else {
        (!function[op].operands.is_empty()).into()
    }
}

/// Appends `count` iterations of the `For` `op` from index `first`, and returns what they carry on.
fn repeat_body(
    builder: &mut Builder,
    op: Op,
    first: Value,
    count: u128,
    mut carried: Vec<Value>,
) -> Vec<Value> {
    let body = builder.function[builder.function[op].regions[0]].clone();
    let (&end, ops) = body.ops.split_last().expect("a region ends in a terminator");
    for number in 0..count {
        let number = builder.constant(builder.ty(first), number);
        let index = builder.binary(BinaryOp::Add, Flags::NO_UNSIGNED_WRAP, first, number);
        let mut copier = Copier::default();
        copier.bind(&body.parameters, &[&[index], &carried[..]].concat());
        copier.copy_all(builder, ops);
        carried = copier.values(&builder.function[end].operands);
    }
    carried
}

/// Appends a loop that does `times` iterations at once, and one for those that are left.
fn unroll_partly(builder: &mut Builder, op: Op, times: u128) -> Vec<Value> {
    let OpKind::For(hints) = builder.function[op].kind else { unreachable!("not a counted loop") };
    let hints = LoopHints { unroll: Unroll::Never, least_trips: 0, ..hints };
    let (trips, initial) = (builder.function[op].operands[0], builder.function[op].operands[1..].to_vec());
    let factor = builder.constant(builder.ty(trips), times);
    let [groups, rest] =
        [BinaryOp::UDiv, BinaryOp::URem].map(|operator| builder.binary(operator, Flags::NONE, trips, factor));
    let done = builder.binary(BinaryOp::Mul, Flags::NO_UNSIGNED_WRAP, groups, factor);
    let main = LoopHints { width: hints.width.saturating_mul(times as u32), ..hints };
    let last = LoopHints { most_trips: times as u32 - 1, tag: 0, ..hints };
    let parts = [(main, groups, BinaryOp::Mul, factor, times), (last, rest, BinaryOp::Add, done, 1)];
    parts.into_iter().fold(initial, |initial, (hints, trips, operator, operand, count)| {
        let part = builder.counted(hints, trips, &initial);
        builder.within(part, 0, |builder| {
            let parameters = builder.parameters();
            let first = builder.binary(operator, Flags::NO_UNSIGNED_WRAP, parameters[0], operand);
            let next = repeat_body(builder, op, first, count, parameters[1..].to_vec());
            builder.end(OpKind::Yield, &next);
        });
        builder.results(part)
    })
}

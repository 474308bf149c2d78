//! Carries a narrow integer in the width in which its loop computes it, which takes an extension off the recurrence.

use fugato_ir::{Conversion, Function, Op, OpKind, Value};
use rustc_hash::FxHashMap;

use crate::Context;
use crate::analysis::interval::Interval;
use crate::analysis::ranges::Ranges;
use crate::edit::{Substitution, append, at_start, carry, carry_on, rewrite, terminator};
use crate::shape::{Inspect, Shape};

struct Narrow {
    /// Its number among the carried values.
    position: usize,
    /// The result of extending it in the body.
    extended: Value,
    signed: bool,
    /// What its next value is cut from, without loss.
    next: Value,
}

pub fn run(function: &mut Function, context: Context) -> bool {
    let loops = Vec::from_iter(
        function.all_ops().into_iter().filter(|&op| matches!(function[op].kind, OpKind::For(_))),
    );
    let mut plans: FxHashMap<Op, Vec<Narrow>> =
        loops.into_iter().map(|op| (op, candidates(function, context, op))).collect();
    if plans.values().all(Vec::is_empty) {
        return false;
    }
    let ranges = Ranges::new(function);
    for (&op, narrows) in &mut plans {
        narrows.retain(|narrow| {
            let room =
                Interval::full(function.lane_bits(function[op].results[narrow.position]), narrow.signed);
            ranges.of(function, narrow.next).is_some_and(|range| range.read(narrow.signed).within(room))
        });
    }
    let mut substitution = Substitution::default();
    rewrite(function, |builder, op| {
        let mut results = Vec::new();
        for Narrow { position, extended, signed, next } in plans.remove(&op).unwrap_or_default() {
            let (region, initial) =
                (builder.function[op].regions[0], builder.function[op].operands[1 + position]);
            let (parameter, ty) = (builder.function[region].parameters[1 + position], builder.ty(initial));
            let initial = builder.resize(initial, builder.ty(next), signed);
            let wide = carry(builder.function, op, initial);
            carry_on(builder.function, op, next);
            substitution.replace(extended, wide);
            substitution
                .replace(parameter, at_start(builder, region, |builder| builder.resize(wide, ty, signed)));
            results.push((position, builder.results(op).len() - 1));
        }
        append(builder, op);
        for (narrow, wide) in results {
            let all = builder.results(op);
            let cut = builder.resize(all[wide], builder.ty(all[narrow]), false);
            substitution.replace(all[narrow], cut);
        }
    });
    substitution.finish(function)
}

/// The values that the loop `op` extends, and cuts again for its next iteration.
fn candidates(function: &Function, context: Context, op: Op) -> Vec<Narrow> {
    let region = function[op].regions[0];
    let end = &function[terminator(function, region)];
    let narrow = |(position, (&parameter, &next)): (usize, (&Value, &Value))| {
        let Shape::Convert(Conversion::Truncate, next) = function.shape(next) else { return None };
        let ty = function.ty(next);
        (!ty.is_vector() && function.lane_bits(next) <= context.target.register_bits).then_some(())?;
        function[region].ops.iter().find_map(|&inner| {
            let extended = *function[inner].results.first().filter(|&&result| function.ty(result) == ty)?;
            let (_, signed) = function.extension(extended).filter(|&(source, _)| source == parameter)?;
            Some(Narrow { position, extended, signed, next })
        })
    };
    let carried = function[region].parameters[1..].iter().zip(&end.operands);
    carried.enumerate().filter(|_| end.kind == OpKind::Yield).filter_map(narrow).collect()
}

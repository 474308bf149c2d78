//! Computes the last value of an induction after its `For`, so that the loop need not carry it.

use fugato_ir::{BinaryOp, Flags, Function, Op, OpKind, Value};
use rustc_hash::FxHashMap;

use super::expand::{Counters, Expander};
use crate::Context;
use crate::analysis::evolution::{Evolution, View};
use crate::analysis::nest::runs_once;
use crate::analysis::polynomial::Polynomial;
use crate::edit::{Substitution, append, rewrite, terminator, use_counts, yields};

/// A result, and its value in terms of the last iteration's number: a polynomial, added to a pointer if
/// there is one.
type Final = (Value, Option<Value>, Polynomial);

pub fn run(function: &mut Function, _: Context) -> bool {
    let is_candidate = |op: &Op| {
        matches!(function[*op].kind, OpKind::For(_))
            && runs_once(function, *op)
            && yields(function, function[*op].regions[0])
    };
    let (loops, uses): (Vec<Op>, _) =
        (function.all_ops().into_iter().filter(is_candidate).collect(), use_counts(function));
    if loops.iter().all(|&op| function[op].results.iter().all(|&result| uses[result] == 0)) {
        return false;
    }
    let mut counters = Counters::add_to(function);
    let mut evolution = Evolution::new(function);
    let mut finals = FxHashMap::<Op, Vec<Final>>::default();
    for op in loops {
        let yielded = &function[terminator(function, function[op].regions[0])].operands;
        let used = function[op].results.iter().zip(yielded).filter(|pair| uses[*pair.0] > 0);
        finals.insert(
            op,
            used.filter_map(|(&result, &next)| closed_form(function, &mut evolution, op, result, next))
                .collect(),
        );
    }
    let mut substitution = Substitution::default();
    rewrite(function, |builder, op| {
        append(builder, op);
        for (result, base, polynomial) in finals.remove(&op).unwrap_or_default() {
            let trips = builder.function[op].operands[0];
            let ty = if base.is_some() { builder.function.index_type() } else { builder.ty(result) };
            let (trips, one) = (builder.resize(trips, ty, false), builder.int(ty, 1));
            let index = counters.replace(op, builder.binary(BinaryOp::Sub, Flags::NONE, trips, one));
            let expander = Expander { evolution: &evolution, counters: &counters };
            substitution.replace(
                result,
                match base {
                    Some(base) => expander.pointer(builder, base, &polynomial),
                    None => expander.integer(builder, &polynomial, ty),
                },
            );
            counters.replace(op, index);
        }
    });
    substitution.finish(function);
    true
}

fn closed_form(
    function: &Function,
    evolution: &mut Evolution,
    op: Op,
    result: Value,
    next: Value,
) -> Option<Final> {
    let ty = function.ty(result);
    if ty.is_vector() || ty.is_float() || function.lane_bits(result) > function.pointer_bits {
        return None;
    }
    if ty.is_pointer() {
        let place = evolution.place(function, next);
        return evolution.steady_course(&place, op).map(|_| (result, Some(place.base), place.offset));
    }
    let polynomial = evolution.integer(function, next, View::Wrapping);
    evolution.course(&polynomial, op).varying.is_empty().then_some((result, None, polynomial))
}

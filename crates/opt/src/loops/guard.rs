//! Puts a test before each `For` that may not run, so that what is hoisted from it stands behind the test.

use fugato_ir::{BinaryOp, Builder, Function, Op, OpKind, Predicate, Value};

use crate::Context;
use crate::analysis::evolution::{Evolution, View};
use crate::analysis::nest::runs_once;
use crate::edit::{Substitution, append, rewrite};
use crate::shape::{Inspect, Shape};

pub fn run(function: &mut Function, _: Context) -> bool {
    let needs_guard = |function: &Function, op: Op| function[op].kind.is_loop() && !runs_once(function, op);
    if !function.all_ops().into_iter().any(|op| needs_guard(function, op)) {
        return false;
    }
    let (mut evolution, mut substitution) = (Evolution::new(function), Substitution::default());
    rewrite(function, |builder, op| {
        if !needs_guard(builder.function, op) {
            return append(builder, op);
        }
        let (condition, trips) = split_trips(builder, &mut evolution, builder.function[op].operands[0]);
        let old = std::mem::take(&mut builder.function[op].results);
        let (types, data) = (builder.function.types(&old), &mut builder.function[op]);
        if let OpKind::For(hints) = &mut data.kind {
            (hints.least_trips, data.operands[0]) = (1, trips);
        }
        let initial = data.operands[1..].to_vec();
        let results: Vec<Value> = types.iter().map(|&ty| builder.function.add_result(op, ty)).collect();
        let guard = builder.if_else(condition, &types);
        builder.within(guard, 0, |builder| {
            append(builder, op);
            builder.end(OpKind::Yield, &results);
        });
        builder.within(guard, 1, |builder| builder.end(OpKind::Yield, &initial));
        substitution.replace_all(&old, &builder.results(guard));
    });
    substitution.finish(function);
    true
}

/// The condition that `trips` is not zero, and a value that then equals it.
fn split_trips(builder: &mut Builder, evolution: &mut Evolution, trips: Value) -> (Value, Value) {
    let function = &*builder.function;
    match function.shape(trips) {
        Shape::Select(condition, count, zero)
            if function.constant(zero) == Some(0)
                && is_positive_if(function, evolution, count, condition) =>
        {
            (condition, count)
        }
        Shape::Binary(BinaryOp::SMax, count, zero) if function.constant(zero) == Some(0) => {
            (builder.compare(Predicate::SGt, count, zero), count)
        }
        _ => {
            let zero = builder.int(builder.ty(trips), 0);
            (builder.compare(Predicate::Ne, trips, zero), trips)
        }
    }
}

fn is_positive_if(function: &Function, evolution: &mut Evolution, count: Value, condition: Value) -> bool {
    let (high, low) = match function.shape(condition) {
        _ if evolution.ranges.of(function, count).is_some_and(|range| range.unsigned.low > 0) => return true,
        Shape::Compare(Predicate::SGt | Predicate::UGt, high, low)
        | Shape::Compare(Predicate::SLt | Predicate::ULt, low, high) => (high, low),
        _ => return false,
    };
    if function.ty(high) != function.ty(count) || function.lane_bits(count) > 64 {
        return false;
    }
    let [count_is, high, low] =
        [count, high, low].map(|value| evolution.integer(function, value, View::Wrapping));
    count_is == high.minus(&low).reduced(function.lane_bits(count))
}

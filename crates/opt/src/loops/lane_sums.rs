//! Where each iteration adds the lanes of a vector to a sum, adds up the vectors instead, and their lanes after the loop.

use fugato_ir::{BinaryOp, Flags, Function, Op, OpKind, Value};

use crate::Context;
use crate::analysis::nest::has_loops;
use crate::edit::{
    Substitution, append, before_end, carry, carry_on, rewrite, terminator, use_counts, yields,
};
use crate::shape::{Inspect, Shape};

/// A sum takes at most this many vector registers.
const MOST_REGISTERS: u32 = 2;

pub fn run(function: &mut Function, context: Context) -> bool {
    if !has_loops(function) {
        return false;
    }
    let (uses, mut substitution) = (use_counts(function), Substitution::default());
    rewrite(function, |builder, op| {
        let mut sums = Vec::new();
        for (position, vector) in summed_vectors(builder.function, context, op, |value| uses[value] == 1) {
            let (region, zero) = (builder.function[op].regions[0], builder.int(builder.ty(vector), 0));
            let lanes = carry(builder.function, op, zero);
            let next = before_end(builder, region, |builder| {
                builder.binary(BinaryOp::Add, Flags::NONE, lanes, vector)
            });
            carry_on(builder.function, op, next);
            sums.push((position, builder.results(op).len() - 1));
        }
        append(builder, op);
        for (position, lanes) in sums {
            let (results, initial) = (builder.results(op), builder.function[op].operands[1 + position]);
            let total = builder.value(
                OpKind::Reduce(BinaryOp::Add),
                Flags::NONE,
                &[results[lanes]],
                builder.ty(initial),
            );
            substitution
                .replace(results[position], builder.binary(BinaryOp::Add, Flags::NONE, initial, total));
        }
    });
    substitution.finish(function)
}

/// The sums of the loop `op` that nothing in it reads, by their number among its carried values.
fn summed_vectors(
    function: &Function,
    context: Context,
    op: Op,
    is_used_once: impl Fn(Value) -> bool,
) -> Vec<(usize, Value)> {
    if !matches!(function[op].kind, OpKind::For(_)) || !yields(function, function[op].regions[0]) {
        return Vec::new();
    }
    let region = function[op].regions[0];
    let summed = |(position, (&parameter, &next)): (usize, (&Value, &Value))| {
        let Shape::Binary(BinaryOp::Add, a, b) = function.shape(next) else { return None };
        let term = if a == parameter { b } else { Some(a).filter(|_| b == parameter)? };
        let reduction = &function[function.defining_op(term)?];
        (reduction.kind == OpKind::Reduce(BinaryOp::Add)).then_some(())?;
        let (vector, mut units) = (reduction.operands[0], context.target.vector_units.iter());
        let bits = function.ty(vector).lanes * function.lane_bits(vector);
        let fits = units.any(|unit| (unit.least_bits..=MOST_REGISTERS * unit.bits).contains(&bits));
        (fits && [parameter, next, term].into_iter().all(&is_used_once)).then_some((position, vector))
    };
    let carried =
        function[region].parameters[1..].iter().zip(&function[terminator(function, region)].operands);
    carried.enumerate().filter_map(summed).collect()
}

//! Fuses a product into the sums that are its only uses, where both allow it and the target can.

use fugato_ir::{BinaryOp, Builder, Flags, Function, Op, OpKind, SecondaryMap, UnaryOp, Value};

use crate::Context;
use crate::analysis::nest::Nest;
use crate::edit::{append, rewrite};
use crate::shape::{Inspect, Shape};

/// A carried float counts as this many operations late, which puts recurrences first.
const CARRIED_LATENESS: u32 = 1000;

pub fn run(function: &mut Function, context: Context) -> bool {
    let (nest, lateness) = (Nest::new(function), lateness(function));
    let (is_needed, circuits) = (needed_unfused(function), Circuits::new(function, &nest));
    let mut changed = false;
    rewrite(function, |builder, op| {
        let function = &*builder.function;
        if is_fusing_sum(function, op)
            && let sum = function[op].results[0]
            && context.target.fused_multiply_add.contains(&function.ty(sum).scalar)
        {
            let is_fusible = |side: &usize| {
                let product = function[op].operands[*side];
                matches!(function.shape(product), Shape::Binary(BinaryOp::FMul, ..))
                    && function.flags(product).contains(Flags::CONTRACT)
                    && !is_needed[product]
                    && nest.depth(product) == nest.depth(sum)
            };
            // Of two products, one on the sum's own recurrence is fused. Else the later is, but a subtracted one
            // unless the other is on a recurrence.
            let urgency = |&side: &usize| {
                let product = function[op].operands[side];
                let subtracted = side == 1 && function[op].kind == OpKind::Binary(BinaryOp::FSub);
                (
                    circuits.join(product, sum),
                    lateness[product] + if subtracted { CARRIED_LATENESS / 2 } else { 0 },
                )
            };
            if let Some(side) = (0..2).filter(is_fusible).max_by_key(urgency) {
                fuse(builder, op, side, &lateness);
                changed = true;
            }
        }
        append(builder, op);
    });
    changed
}

fn is_fusing_sum(function: &Function, op: Op) -> bool {
    matches!(function[op].kind, OpKind::Binary(BinaryOp::FAdd | BinaryOp::FSub))
        && function[op].flags.contains(Flags::CONTRACT)
}

/// Whether something uses a value that could not fuse it.
fn needed_unfused(function: &Function) -> SecondaryMap<Value, bool> {
    let mut is_needed = SecondaryMap::new();
    for op in function.all_ops() {
        let operands = &function[op].operands;
        if !is_fusing_sum(function, op) || operands[0] == operands[1] {
            operands.iter().for_each(|&operand| is_needed[operand] = true);
        }
    }
    is_needed
}

/// The length of the longest chain of operations that leads to each value.
fn lateness(function: &Function) -> SecondaryMap<Value, u32> {
    let mut lateness = SecondaryMap::new();
    for op in function.all_ops() {
        let data = &function[op];
        for &parameter in data.regions.iter().flat_map(|&region| &function[region].parameters) {
            lateness[parameter] = if function.ty(parameter).is_float() { CARRIED_LATENESS } else { 0 };
        }
        let ready = data.operands.iter().map(|&operand| lateness[operand] + 1).max().unwrap_or(0);
        data.results.iter().for_each(|&result| lateness[result] = ready);
    }
    lateness
}

/// For each value, the carried floats that it comes from and those that it goes into, as sets of bits.
#[derive(Default)]
struct Circuits {
    sources: SecondaryMap<Value, u64>,
    sinks: SecondaryMap<Value, u64>,
}

impl Circuits {
    fn new(function: &Function, nest: &Nest) -> Self {
        let (mut circuits, ops) = (Self::default(), function.all_ops());
        let innermost = nest.loops.iter().filter(|&&op| nest.height(op) == 0);
        let parameters = innermost.flat_map(|&op| &function[function[op].regions[0]].parameters);
        for (number, &parameter) in (0..).zip(parameters.filter(|&&value| function.ty(value).is_float())) {
            let Some(carried) = nest.carried(parameter) else { continue };
            circuits.sources[parameter] = 1_u64.rotate_left(number);
            circuits.sinks[carried.next] |= circuits.sources[parameter];
        }
        for data in ops.iter().map(|&op| &function[op]) {
            let sources = data.operands.iter().fold(0, |all, &operand| all | circuits.sources[operand]);
            data.results.iter().for_each(|&result| circuits.sources[result] = sources);
        }
        for data in ops.iter().rev().map(|&op| &function[op]) {
            let sinks = data.results.iter().fold(0, |all, &result| all | circuits.sinks[result]);
            data.operands.iter().for_each(|&operand| circuits.sinks[operand] |= sinks);
        }
        circuits
    }

    /// Whether `late` feeds `early` in the next iteration.
    fn join(&self, early: Value, late: Value) -> bool {
        self.sources[early] & self.sinks[late] != 0
    }
}

/// Turns `op` into a multiply-add of the product that is its operand `side`.
fn fuse(builder: &mut Builder, op: Op, side: usize, lateness: &SecondaryMap<Value, u32>) {
    let (product, mut addend) =
        (builder.function[op].operands[side], builder.function[op].operands[1 - side]);
    let Shape::Binary(_, a, b) = builder.function.shape(product) else { unreachable!("not a product") };
    let (mut early, late) = if lateness[a] <= lateness[b] { (a, b) } else { (b, a) };
    if builder.function[op].kind == OpKind::Binary(BinaryOp::FSub) {
        let negated = if side == 1 { &mut early } else { &mut addend };
        *negated = builder.unary(UnaryOp::FNeg, Flags::NONE, *negated);
    }
    (builder.function[op].kind, builder.function[op].operands) = (OpKind::Fma, vec![early, late, addend]);
}

//! Fuses a product into the sum that is its only use, where both allow it and the target can.

use fugato_ir::{BinaryOp, Builder, Flags, Function, Op, OpKind, SecondaryMap, UnaryOp, Value};

use crate::Context;
use crate::analysis::nest::Nest;
use crate::edit::{append, rewrite, use_counts};
use crate::shape::{Inspect, Shape};

/// A carried float counts as this many operations late, which puts recurrences first.
const CARRIED_LATENESS: u32 = 1000;

pub fn run(function: &mut Function, context: Context) -> bool {
    let (uses, nest, lateness) = (use_counts(function), Nest::new(function), lateness(function));
    let mut changed = false;
    rewrite(function, |builder, op| {
        let function = &*builder.function;
        if matches!(function[op].kind, OpKind::Binary(BinaryOp::FAdd | BinaryOp::FSub))
            && function[op].flags.contains(Flags::CONTRACT)
            && let sum = function[op].results[0]
            && context.target.fused_multiply_add.contains(&function.ty(sum).scalar)
        {
            let is_fusible = |side: &usize| {
                let product = function[op].operands[*side];
                matches!(function.shape(product), Shape::Binary(BinaryOp::FMul, ..))
                    && function.flags(product).contains(Flags::CONTRACT)
                    && uses[product] == 1
                    && nest.depth(product) == nest.depth(sum)
            };
            if let Some(side) =
                (0..2).filter(is_fusible).max_by_key(|&side| lateness[function[op].operands[side]])
            {
                fuse(builder, op, side, &lateness);
                changed = true;
            }
        }
        append(builder, op);
    });
    changed
}

/// The length of the longest chain of operations that leads to each value.
pub fn lateness(function: &Function) -> SecondaryMap<Value, u32> {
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

//! Makes a `Loop` end in an exit, so that an iteration takes one branch less.
//!
//! If a short head leads to the first exit, a copy of both goes before the loop and they move to its end.
//! Otherwise, what only computes after the last exit moves in front of that exit.

use fugato_ir::{Builder, Function, Op, OpKind, Value};

use super::raise::is_copyable;
use crate::Context;
use crate::analysis::nest::Nest;
use crate::edit::{Copier, Substitution, append, carry, jump_target};
use crate::shape::Inspect;
use crate::structure::as_exit;

const LONGEST_HEAD: usize = 12;

pub fn run(function: &mut Function, _: Context) -> bool {
    let (nest, mut changed) = (Nest::new(function), false);
    for &op in nest.loops.iter().rev() {
        if matches!(function[op].kind, OpKind::Loop(_)) && nest.repeats_only_at_end(function, op) {
            changed |= rotate(function, op);
        }
    }
    changed
}

fn rotate(function: &mut Function, op: Op) -> bool {
    let body = function[op].regions[0];
    let (ops, end) = (&function[body].ops, function[body].ops.len() - 1);
    let is_exit = |&inner: &Op| as_exit(function, inner).is_some();
    let (Some(first), Some(last)) = (ops.iter().position(is_exit), ops.iter().rposition(is_exit)) else {
        return false;
    };
    if last + 1 == end {
        return false;
    }
    let arm = as_exit(function, ops[first]).map_or_else(Vec::new, |exit| function[exit.1].ops.clone());
    let can_copy = first + arm.len() <= LONGEST_HEAD
        && ops[..first].iter().chain(&arm).all(|&inner| {
            is_copyable(function, inner) && jump_target(&function[inner].kind) != Some(ops[first])
        });
    let can_lift = ops[last + 1..end]
        .iter()
        .all(|&inner| function.is_speculatable(inner) && !function.is_expensive(inner));
    if can_copy {
        peel_head(function, op, first);
    } else if can_lift {
        function[body].ops[last..end].rotate_left(1);
    }
    can_copy || can_lift
}

/// The loop becomes a `Block`, which its exits leave, around the first head and a new loop.
fn peel_head(function: &mut Function, op: Op, exit: usize) {
    let (body, position) = (function[op].regions[0], function[op].position);
    let (parameters, mut rest) = (function[body].parameters.clone(), std::mem::take(&mut function[body].ops));
    let head: Vec<Op> = rest.drain(..=exit).collect();
    let end = rest.pop().expect("a region ends in a terminator");
    let defined: Vec<Value> = head.iter().flat_map(|&inner| function[inner].results.clone()).collect();
    let region = function.create_region(&[]);
    let builder = &mut Builder { function, region, position };
    let copy_head = |builder: &mut Builder, carried: &[Value]| {
        let mut copier = Copier::default();
        copier.bind(&parameters, carried);
        copier.copy_all(builder, &head);
        copier.values(&defined)
    };
    let initial = std::mem::take(&mut builder.function[op].operands);
    let first_values = copy_head(builder, &initial);
    let kind = std::mem::replace(&mut builder.function[op].kind, OpKind::Block);
    let rotated = builder.op(kind, &initial, &[]);
    builder.end(OpKind::Unreachable, &[]);
    (builder.function[op].regions, builder.function[rotated].regions) = (vec![region], vec![body]);
    let mut substitution = Substitution::default();
    for (&value, first) in defined.iter().zip(first_values) {
        substitution.replace(value, carry(builder.function, rotated, first));
    }
    builder.within(rotated, 0, |builder| {
        rest.into_iter().for_each(|inner| append(builder, inner));
        substitution.apply_within(builder.function, body);
        substitution.apply_to(builder.function, end);
        let next_values = copy_head(builder, &builder.function[end].operands.clone());
        builder.function[end].operands.extend(next_values);
        append(builder, end);
    });
}

//! Moves a branch that an innermost loop always takes the same way to before it.

use fugato_ir::{Function, Op, OpKind, Type, Value};
use rustc_hash::FxHashMap;

use super::versions;
use crate::Context;
use crate::analysis::nest::{Nest, has_loops};
use crate::edit::{Substitution, append, rewrite};

/// A larger loop is not worth a second copy.
const MOST_OPS: usize = 100;

pub fn run(function: &mut Function, _: Context) -> bool {
    if !has_loops(function) {
        return false;
    }
    let nest = Nest::new(function);
    let plans: FxHashMap<Op, Value> =
        nest.loops.iter().filter_map(|&op| Some((op, fixed_condition(function, &nest, op)?))).collect();
    let mut substitution = Substitution::default();
    rewrite(function, |builder, op| {
        let Some(&condition) = plans.get(&op) else { return append(builder, op) };
        let [holds, fails] = [1, 0].map(|bit| [builder.int(Type::BOOL, bit)]);
        versions::branch(builder, &mut substitution, (op, condition), &[condition], [&holds, &fails]);
    });
    substitution.finish(function);
    !plans.is_empty()
}

/// Only a condition that every iteration tests is taken: another may be unspecified where it is not reached.
fn fixed_condition(function: &Function, nest: &Nest, op: Op) -> Option<Value> {
    let OpKind::For(hints) = function[op].kind else { return None };
    let region = function[op].regions[0];
    (hints.least_trips > 0 && nest.height(op) == 0 && function.ops_within(region).len() <= MOST_OPS)
        .then_some(())?;
    let branches = function[region].ops.iter().filter(|&&inner| function[inner].kind == OpKind::If);
    branches.map(|&branch| function[branch].operands[0]).find(|&condition| nest.is_invariant(condition, op))
}

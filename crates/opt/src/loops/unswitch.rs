//! Moves a branch that a loop always takes the same way to before it.

use fugato_ir::{Function, Op, OpKind, Type, Value};
use rustc_hash::FxHashMap;

use super::{rows, versions};
use crate::Context;
use crate::analysis::nest::{Nest, child_loops, has_loops};
use crate::edit::{Substitution, append, rewrite};

/// A larger loop is not worth a second copy.
const MOST_OPS: usize = 100;
const MOST_OPS_AROUND_ROWS: usize = 400;

pub fn run(function: &mut Function, _: Context) -> bool {
    unswitch(function, MOST_OPS, |_, nest, op| nest.height(op) == 0)
}

/// Takes the tests that widened loops over short rows have left in the loop around them.
pub fn run_around_rows(function: &mut Function, _: Context) -> bool {
    unswitch(function, MOST_OPS_AROUND_ROWS, |function, nest, op| {
        nest.height(op) == 1 && child_loops(function, op).iter().all(|&child| rows::is_short(function, child))
    })
}

fn unswitch(function: &mut Function, most_ops: usize, is_wanted: fn(&Function, &Nest, Op) -> bool) -> bool {
    if !has_loops(function) {
        return false;
    }
    let nest = Nest::new(function);
    let is_small = |op: Op| function.ops_within(function[op].regions[0]).len() <= most_ops;
    let wanted = nest.loops.iter().filter(|&&op| is_wanted(function, &nest, op) && is_small(op));
    let plans: FxHashMap<Op, Value> =
        wanted.filter_map(|&op| Some((op, fixed_condition(function, &nest, op)?))).collect();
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
    (hints.least_trips > 0).then_some(())?;
    let branches = function[region].ops.iter().filter(|&&inner| function[inner].kind == OpKind::If);
    branches.map(|&branch| function[branch].operands[0]).find(|&condition| nest.is_invariant(condition, op))
}

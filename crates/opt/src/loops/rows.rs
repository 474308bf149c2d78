//! Finds the short loops that should not be unrolled before they have had the chance to take lanes.
//!
//! A filter's taps are best unrolled, so that the loop around them takes lanes. But where that loop goes from row to
//! row, as in a sum over a block of pixels, its lanes would lie far apart.

use fugato_ir::{BinaryOp, Flags, Function, Op, OpKind, Value};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::analysis::alias::Aliases;
use crate::analysis::nest::child_loops;
use crate::shape::{Inspect, Shape};
use crate::widen::is_induction;

/// Accesses that are this many elements apart cannot be interleaved, and a row as long fills a vector.
const SHORTEST_ROW: i64 = 8;

/// The innermost loops with a constant count that add up a row.
pub fn sums_of_rows(function: &Function) -> FxHashSet<Op> {
    let is_long = |&op: &Op| {
        matches!(function[op].kind, OpKind::For(_))
            && function.constant(function[op].operands[0]) >= Some(SHORTEST_ROW as u128)
    };
    let mut loops = Vec::from_iter(function.all_ops().into_iter().filter(is_long));
    if !loops.is_empty() {
        let aliases = Aliases::new(function);
        let nest = &aliases.evolution.nest;
        let parents = nest
            .loops
            .iter()
            .flat_map(|&parent| child_loops(function, parent).into_iter().map(move |child| (child, parent)));
        let parents = FxHashMap::<Op, Op>::from_iter(parents);
        loops.retain(|&op| {
            nest.height(op) == 0
                && function[function[op].regions[0]]
                    .parameters
                    .iter()
                    .any(|&it| is_sum(function, &aliases, it))
                && walks_row(function, &aliases, op, parents.get(&op).copied()) == Some(true)
        });
    }
    loops.into_iter().collect()
}

/// Whether the parameter is a sum that may be taken in any order.
fn is_sum(function: &Function, aliases: &Aliases, parameter: Value) -> bool {
    let nest = &aliases.evolution.nest;
    let Some(carried) = nest.carried(parameter).filter(|_| !is_induction(function, nest, parameter)) else {
        return false;
    };
    match function.shape(carried.next) {
        Shape::Binary(BinaryOp::Add, a, b) => [a, b].contains(&parameter),
        Shape::Binary(BinaryOp::FAdd, a, b) => {
            [a, b].contains(&parameter) && function.flags(carried.next).contains(Flags::REASSOCIATE)
        }
        _ => false,
    }
}

/// Whether the loop only loads, along rows, of which the `parent` moves at least one by a whole row.
fn walks_row(function: &Function, aliases: &Aliases, op: Op, parent: Option<Op>) -> Option<bool> {
    let mut changes_row = false;
    for inner in function.ops_within(function[op].regions[0]) {
        if aliases.touches(inner).is_empty() {
            continue;
        }
        let (_, extent) = aliases.plain_access(function, inner).filter(|(touch, _)| !touch.writes)?;
        let place = aliases.place(extent);
        let step = aliases.evolution.steady_course(&place, op)?.step.as_constant()?;
        (step == 0 || step == extent.size).then_some(())?;
        let across = parent.filter(|&parent| aliases.evolution.nest.is_invariant(place.base, parent));
        let across =
            across.and_then(|parent| aliases.evolution.course(&place.offset, parent).step.as_constant());
        changes_row |=
            step != 0 && across.is_none_or(|across| across.unsigned_abs() >= (SHORTEST_ROW * step) as u64);
    }
    Some(changes_row)
}

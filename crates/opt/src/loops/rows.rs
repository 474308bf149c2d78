//! Finds the short loops that should not be unrolled before they have had the chance to take lanes.
//!
//! A filter's taps are best unrolled, so that the loop around them takes lanes. But where that loop goes from row to
//! row, as in a sum over a block of pixels, its lanes would lie far apart.

use fugato_ir::{BinaryOp, Flags, Function, Op, OpKind, Value};
use rustc_hash::FxHashSet;

use crate::analysis::alias::Aliases;
use crate::analysis::nest::Nest;
use crate::shape::{Inspect, Shape};
use crate::widen::is_induction;

/// Accesses that are this many elements apart cannot be interleaved, and a row as long fills a vector.
const SHORTEST_ROW: i64 = 8;

/// Over a row of at most so many elements, a test before each run of its loop is a large share of the work.
const LONGEST_ROW: u128 = 256;

/// Whether the loop `op` goes over so short a row, or over what a widened loop leaves of one.
pub fn is_short(function: &Function, op: Op) -> bool {
    let OpKind::For(hints) = function[op].kind else { return false };
    let whole = match function.shape(function[op].operands[0]) {
        Shape::Binary(BinaryOp::Sub, whole, _) | Shape::Select(_, _, whole) => whole,
        _ => function[op].operands[0],
    };
    (1..=LONGEST_ROW).contains(&function.constant(whole).unwrap_or(hints.most_trips.into()))
}

/// The innermost loops with a constant count that add up a row, or write one.
pub fn loops_along_rows(function: &Function) -> FxHashSet<Op> {
    let is_long = |&op: &Op| {
        matches!(function[op].kind, OpKind::For(_))
            && function.constant(function[op].operands[0]) >= Some(SHORTEST_ROW as u128)
    };
    let mut loops = Vec::from_iter(function.all_ops().into_iter().filter(is_long));
    if !loops.is_empty() {
        let aliases = Aliases::new(function);
        let nest = &aliases.evolution.nest;
        loops.retain(|&op| {
            let mut parameters = function[function[op].regions[0]].parameters.iter();
            nest.height(op) == 0
                && parameters.all(|&parameter| suits_lanes(function, nest, parameter))
                && walks_row(function, &aliases, op) == Some(true)
        });
    }
    loops.into_iter().collect()
}

/// Whether the parameter is an induction, or a sum that may be taken in any order.
fn suits_lanes(function: &Function, nest: &Nest, parameter: Value) -> bool {
    let Some(carried) = nest.carried(parameter).filter(|_| !is_induction(function, nest, parameter)) else {
        return true;
    };
    match function.shape(carried.next) {
        Shape::Binary(BinaryOp::Add, a, b) => [a, b].contains(&parameter),
        Shape::Binary(BinaryOp::FAdd, a, b) => {
            [a, b].contains(&parameter) && function.flags(carried.next).contains(Flags::REASSOCIATE)
        }
        _ => false,
    }
}

/// Whether all accesses go along rows, of which the loop around it moves at least one by a whole row. Unrolling puts a local
/// array in registers, and likewise a row that is stored to again and again.
fn walks_row(function: &Function, aliases: &Aliases, op: Op) -> Option<bool> {
    let (parent, mut changes_row) = (aliases.evolution.nest.parent(op), false);
    for inner in function.ops_within(function[op].regions[0]) {
        if aliases.touches(inner).is_empty() {
            continue;
        }
        let (touch, extent) = aliases.plain_access(function, inner).filter(|it| !it.0.is_local())?;
        let place = aliases.place(extent);
        let step = aliases.evolution.steady_course(&place, op)?.step.as_constant()?;
        let across = parent.filter(|&parent| aliases.evolution.nest.is_invariant(place.base, parent));
        let across =
            across.and_then(|parent| aliases.evolution.course(&place.offset, parent).step.as_constant());
        let is_new_row =
            step != 0 && across.is_none_or(|across| across.unsigned_abs() >= (SHORTEST_ROW * step) as u64);
        ((step == 0 || step == extent.size) && (is_new_row || !touch.writes)).then_some(())?;
        changes_row |= is_new_row;
    }
    Some(changes_row)
}

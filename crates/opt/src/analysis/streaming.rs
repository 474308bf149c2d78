//! The loads that may go past a write-through cache.
//!
//! Nothing is known of the order between such a load and an earlier store. So it must read memory that the function
//! has not written: an array that it never writes, or elements that it reads once before it writes them.

use fugato_ir::{Function, Op, OpKind, Value};
use rustc_hash::FxHashSet;

use super::alias::{Aliases, Extent, Touch};

/// The results of the loads that sweep through such memory in an innermost loop.
pub fn streamed_loads(function: &Function) -> FxHashSet<Value> {
    let (aliases, ops) = (Aliases::new(function), function.all_ops());
    let nest = &aliases.evolution.nest;
    let writes_of = |(at, &op): (usize, &Op)| {
        aliases.touches(op).iter().filter(|touch| touch.writes).map(move |&touch| (at, touch))
    };
    let writes: Vec<(usize, Touch)> = ops.iter().enumerate().flat_map(writes_of).collect();
    let mut streamed = FxHashSet::default();
    for (start, &owner) in ops.iter().enumerate() {
        if !function[owner].kind.is_loop() || nest.height(owner) > 0 {
            continue;
        }
        let end = start + 1 + function.ops_within(function[owner].regions[0]).len();
        for at in (start + 1..end).filter(|&at| matches!(function[ops[at]].kind, OpKind::Load(_))) {
            let Some((load, extent)) = aliases.plain_access(function, ops[at]) else { continue };
            let course = aliases.evolution.steady_course(&aliases.place(extent), owner);
            let Some(step) = course.map(|course| course.step.as_constant()).filter(|&step| step != Some(0))
            else {
                continue;
            };
            let comes_later = |&(place, write): &(usize, Touch)| {
                let is_own_element = place > at
                    && write.extent.zip(step).is_some_and(|(own, step)| stays_behind(own, extent, step));
                nest.level(owner) == 1 && (place >= end || is_own_element)
            };
            let mut rivals =
                writes.iter().filter(|(_, write)| aliases.may_overlap(load.anywhere(), write.anywhere()));
            if rivals.all(comes_later) {
                streamed.insert(function[ops[at]].results[0]);
            }
        }
    }
    streamed
}

/// Whether no later iteration's load reaches what a store writes, if both move by `step`.
fn stays_behind(store: Extent, load: Extent, step: i64) -> bool {
    let (store_start, next) = (i128::from(store.offset), i128::from(load.offset) + i128::from(step));
    let is_behind = match step > 0 {
        true => store_start + i128::from(store.size) <= next,
        false => next + i128::from(load.size) <= store_start,
    };
    store.line == load.line && is_behind
}

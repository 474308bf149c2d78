//! Scheduling before allocation: orders each region of a block for latency, within the registers that there are.
//!
//! The late passes set the final dates, but they cannot undo a spill or the sharing of a register. A region ends at
//! whatever binds a physical register or has effects that are not known. Copies take no part, since most will vanish:
//! each is put just before the first operation that needs it.

mod graph;
mod guidance;
mod lineage;
mod memory;
#[cfg(test)]
mod tests;

use std::ops::Range;

use fugato_asm::routine::{Action, LiveUnits, LoopNest, Op, Routine};
use fugato_machine::{Machine, Reg};
use fugato_sched::order::order_block;
use rustc_hash::FxHashSet;

use graph::Graph;

/// Longer regions are ordered in pieces, which keeps the time linear.
const LONGEST_REGION: usize = 320;

/// Some operations of a block, and what surrounds them.
struct Region<'a> {
    machine: &'a Machine,
    ops: &'a [Op],
    live_after: &'a FxHashSet<Reg>,
    is_in_loop: bool,
}

/// Reorders the operations within each block of a verified routine.
pub fn schedule(machine: &Machine, routine: &mut Routine) {
    let (live, nest) = (LiveUnits::new(machine, routine), LoopNest::new(routine));
    for ((block, live_at_end), depth) in routine.blocks.iter_mut().zip(live.at_end).zip(nest.depths) {
        let (mut live, mut walked) = (FxHashSet::from_iter(live_at_end), block.ops.len());
        for span in regions(machine, &block.ops).into_iter().rev() {
            block.ops[span.end..walked].iter().rev().for_each(|op| step_back(machine, op, &mut live));
            walked = span.end;
            lineage::sink_steps(machine, &mut block.ops[span.clone()], &live);
            let region =
                Region { machine, ops: &block.ops[span.clone()], live_after: &live, is_in_loop: depth > 0 };
            if let Some(order) = region.better_order() {
                let ops: Vec<Op> = order.into_iter().map(|at| region.ops[at].clone()).collect();
                block.ops.splice(span, ops);
            }
        }
    }
}

fn step_back(machine: &Machine, op: &Op, live: &mut FxHashSet<Reg>) {
    op.writes(machine).iter().for_each(|unit| _ = live.remove(unit));
    live.extend(op.reads(machine));
}

/// The first jump of a block ends a region and is part of it.
fn regions(machine: &Machine, ops: &[Op]) -> Vec<Range<usize>> {
    let (mut regions, mut start) = (Vec::new(), 0);
    for (at, op) in ops.iter().enumerate() {
        let is_inside = is_movable(machine, op);
        if !is_inside || op.ends_block(machine) || at + 1 - start == LONGEST_REGION || at + 1 == ops.len() {
            regions.push(start..at + usize::from(is_inside));
            start = at + 1;
        }
    }
    regions.retain(|region| region.len() > 2);
    regions
}

fn is_movable(machine: &Machine, op: &Op) -> bool {
    let is_free = |unit: &Reg| unit.virtual_number().is_some() || machine.abi.reserved.contains(unit);
    let is_plain = match &op.action {
        Action::Instruction(instruction) => !machine.meaning(instruction).fence,
        action => matches!(action, Action::Copy { .. } | Action::Undefined { .. } | Action::Address { .. }),
    };
    is_plain
        && op.spans(machine).iter().all(|span| is_free(&span.first))
        && !op.writes(machine).iter().any(|unit| machine.abi.reserved.contains(unit))
}

impl Region<'_> {
    /// The positions of its operations in their new order, unless the instructions keep theirs.
    fn better_order(&self) -> Option<Vec<usize>> {
        let graph = Graph::new(self);
        // Only a region too long for the engine's tables is refused, and its own order will do.
        let order = order_block(&graph.problem, &guidance::guidance(self, &graph)).ok()?;
        (!order.operations.is_sorted()).then(|| graph.with_copies(&order.operations))
    }
}

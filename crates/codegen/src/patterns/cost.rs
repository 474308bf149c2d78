//! What an instruction costs. Loops are pipelined later, so its share of the scarcest resource counts most.

use fugato_machine::{Instruction, Machine, Timing};

/// Arbitrary units, of which a plain addition takes 20 to 40.
pub type Cost = u64;

const FOR_ISSUE: Cost = 10;
const FOR_CYCLE_HELD: Cost = 40;
const FOR_CYCLE_OF_LATENCY: Cost = 2;
pub const FOR_LONG_IMMEDIATE: Cost = 14;
/// A copy that allocation cannot remove.
pub const FOR_COPY: Cost = 20;
/// Of equal covers, the one that keeps fewer registers busy wins.
pub const FOR_REGISTER: Cost = 1;

pub fn of_timing(machine: &Machine, timing: &Timing) -> Cost {
    let tables = timing.reservations();
    let mut held = vec![0; machine.resources.len()];
    tables.iter().flatten().for_each(|usage| held[usage.resource] += usage.amount);
    let share = |(amount, resource): (&u32, &fugato_sched::Resource)| {
        FOR_CYCLE_HELD * Cost::from(*amount) / (Cost::from(resource.capacity) * tables.len() as Cost).max(1)
    };
    let latency = Cost::from(timing.completion_stage().unsigned_abs() / machine.issue.stages_per_cycle);
    FOR_ISSUE
        + held.iter().zip(&machine.resources).map(share).max().unwrap_or(0)
        + FOR_CYCLE_OF_LATENCY * latency
}

pub fn of_code(machine: &Machine, code: &[Instruction]) -> Cost {
    let of_one = |instruction: &Instruction| {
        let extension = if machine.is_extended(instruction) { FOR_LONG_IMMEDIATE } else { 0 };
        of_timing(machine, machine.timing(instruction)) + extension
    };
    code.iter().map(of_one).sum()
}

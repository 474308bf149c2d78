//! Tests of both ways to allocate, and of the checker.

mod cyclic;
mod generate;
mod mutants;
mod random;
mod routines;

use std::sync::LazyLock;

use fugato_machine::{Machine, Reg};

static ARM: LazyLock<Machine> = LazyLock::new(|| Machine::builtin("cortex-a55").unwrap());
static HEXAGON: LazyLock<Machine> = LazyLock::new(|| Machine::builtin("hexagon-v67").unwrap());

/// What to reserve so that only the first `left` units of each large file, and two callee-saved ones, remain.
fn all_but(machine: &Machine, left: u32) -> Vec<Reg> {
    let is_spared = |unit: Reg| {
        let saved = machine.abi.callee_saved.iter().filter(|(saved, _)| saved.file == unit.file);
        unit.index < left || saved.take(2).any(|&(saved, _)| saved == unit)
    };
    machine.registers.units().filter(|&unit| !is_spared(unit) && unit != machine.abi.link).collect()
}

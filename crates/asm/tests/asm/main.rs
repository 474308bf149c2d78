//! Reading assembly, following its control flow, and editing it.

mod bundle_ends;
mod edits;
mod expansion;
mod flow;
mod liveness;
mod parsing;
mod unwind;

use std::sync::LazyLock;

use fugato_asm::Module;
use fugato_machine::{Machine, Reg};

static A55: LazyLock<Machine> = LazyLock::new(|| Machine::builtin("cortex-a55").unwrap());
static HEXAGON: LazyLock<Machine> = LazyLock::new(|| Machine::builtin("hexagon-v67").unwrap());

#[track_caller]
fn parse<'a>(machine: &'a Machine, text: &'a str) -> Module<'a> {
    Module::parse(text, machine).unwrap()
}

fn register(machine: &Machine, name: &str) -> Reg {
    machine.registers.find(name).unwrap().0
}

/// The number of the first statement that starts with this text.
fn statement(module: &Module, start: &str) -> usize {
    module.statements.iter().position(|statement| module.code(statement.span).starts_with(start)).unwrap()
}

//! The simulator against QEMU, on compiled programs, and on code that goes wrong.

mod bundles;
mod compiled;
mod data;
mod faults;
mod library;
mod qemu;
mod timing;

use std::sync::LazyLock;

use fugato_asm::Module;
use fugato_machine::Machine;
use fugato_sim::{Fault, Kind, Program, Simulator, Value};

static A55: LazyLock<Machine> = LazyLock::new(|| Machine::builtin("cortex-a55").unwrap());
static HEXAGON: LazyLock<Machine> = LazyLock::new(|| Machine::builtin("hexagon-v67").unwrap());

const STEP_LIMIT: u64 = 100_000;

fn single(number: f32) -> Value {
    Value { kind: Kind::Float(32), pattern: number.to_bits().into() }
}

fn double(number: f64) -> Value {
    Value { kind: Kind::Float(64), pattern: number.to_bits() }
}

fn int(number: i32) -> Value {
    Value { kind: Kind::Signed(32), pattern: number as u64 }
}

fn long(number: i64) -> Value {
    Value { kind: Kind::Signed(64), pattern: number as u64 }
}

/// Links the text and hands over a fresh simulator.
fn simulate<T>(machine: &Machine, text: &str, user: impl FnOnce(&mut Simulator) -> T) -> T {
    let module = Module::parse(text, machine).unwrap();
    user(&mut Simulator::new(&Program::link(&module).unwrap()))
}

fn call(simulator: &mut Simulator, name: &str, arguments: &[Value], result: Kind) -> Result<i128, Fault> {
    simulator.state.pass_arguments(arguments).unwrap();
    simulator.run(simulator.program.entry(name).unwrap(), STEP_LIMIT)?;
    Ok(simulator.state.result(result).unwrap().extended())
}

/// Calls `f` with a pointer to these bytes, and gives its `int` result.
fn call_on(machine: &Machine, text: &str, bytes: &[u8]) -> Result<i128, Fault> {
    simulate(machine, text, |simulator| {
        let pattern = simulator.state.memory.allocate("the buffer", bytes.to_vec()).unwrap();
        call(simulator, "f", &[Value { kind: Kind::pointer(machine), pattern }], Kind::Signed(32))
    })
}

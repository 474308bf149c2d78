//! Generated code is run on the simulator and compared with the interpreter.

mod operations;
mod programs;

use fugato_ir::{Datum, Interpreter, Module};
use fugato_machine::Machine;
use fugato_sim::{Kind, Program, Simulator, Value};

const STEP_LIMIT: u64 = 10_000_000;
const STACK_BYTES: usize = 1 << 18;

/// A built-in core, or `plain`: a small one without flags, floats or a multiplier's high half.
fn machine(name: &str) -> Machine {
    Machine::builtin(name).unwrap_or_else(|| Machine::from_description(include_str!("plain.toml")).unwrap())
}

/// The buffers after a call that takes a pointer to each. None if the call is undefined.
fn interpret(module: &Module, function: &str, buffers: &[Vec<u8>]) -> Option<Vec<Vec<u8>>> {
    let mut interpreter = Interpreter::new(module);
    let addresses = Vec::from_iter(buffers.iter().map(|bytes| interpreter.allocate(bytes, 16)));
    let arguments = Vec::from_iter(addresses.iter().map(|&address| Datum::scalar(address.into())));
    interpreter.call(module.function_named(function)?, &arguments).ok()?;
    let read =
        |(&address, bytes): (&u64, &Vec<u8>)| interpreter.read(address, bytes.len() as u64).unwrap().to_vec();
    Some(addresses.iter().zip(buffers).map(read).collect())
}

/// The same on the simulator, which also checks the registers that a callee must preserve.
fn simulate(
    program: &Program,
    machine: &Machine,
    function: &str,
    buffers: &[Vec<u8>],
) -> Result<Vec<Vec<u8>>, String> {
    let mut simulator =
        Simulator::with_stack(program, if buffers.len() == 1 { STACK_BYTES } else { 1 << 12 });
    let state = &mut simulator.state;
    for (number, reg) in
        (1u128..).zip(machine.registers.units()).filter(|(_, reg)| *reg != machine.abi.stack_pointer)
    {
        state.set(reg, number.wrapping_mul(0x9e37_79b9_7f4a_7c15_f39c_c060_5ced_c835));
    }
    let addresses =
        Vec::from_iter(buffers.iter().map(|bytes| state.memory.allocate("buffer", bytes.clone()).unwrap()));
    state
        .pass_arguments(&Vec::from_iter(
            addresses.iter().map(|&pattern| Value { kind: Kind::pointer(machine), pattern }),
        ))
        .unwrap();
    let preserved = |simulator: &Simulator| {
        let kept = machine.abi.callee_saved.iter().copied().chain([(machine.abi.stack_pointer, 64)]);
        Vec::from_iter(kept.map(|(reg, bits)| simulator.state.get(reg) & fugato_ir::mask(bits)))
    };
    let before = preserved(&simulator);
    simulator.run(program.entry(function).unwrap(), STEP_LIMIT).map_err(|fault| format!("{fault:?}"))?;
    if preserved(&simulator) != before {
        return Err("a callee-saved register changed".into());
    }
    Ok(addresses
        .iter()
        .zip(buffers)
        .map(|(&at, bytes)| simulator.state.memory.bytes(at, bytes.len()).unwrap().to_vec())
        .collect())
}

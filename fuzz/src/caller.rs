//! Calls compiled code in the simulator as its calling convention allows, and holds it to that convention.

use fastrand::Rng;
use fugato_ir::mask;
use fugato_sim::{Fault, Program, Region, Simulator, Value};

const STACK_BYTES: usize = 1 << 16;

/// A simulator that is about to make a call. Registers that hold no argument hold junk.
pub(crate) fn prepare<'p>(
    program: &'p Program,
    regions: impl IntoIterator<Item = Region>,
    arguments: &[Value],
) -> Result<Simulator<'p>, String> {
    let machine = program.module.machine;
    let mut simulator = Simulator::with_stack(program, STACK_BYTES);
    let (state, rng) = (&mut simulator.state, &mut Rng::with_seed(1));
    for reg in machine.registers.units().filter(|&reg| reg != machine.abi.stack_pointer) {
        state.set(reg, rng.u128(..));
    }
    for region in regions {
        state.memory.map(region).ok_or("a buffer overlaps the program's data")?;
    }
    state.pass_arguments(arguments).map_err(|fault| fault.to_string())?;
    Ok(simulator)
}

/// Lets `run` make the call, and checks that the registers which a callee must save are as they were.
pub(crate) fn checked<T>(
    simulator: &mut Simulator,
    run: impl FnOnce(&mut Simulator) -> Result<T, Fault>,
) -> Result<T, String> {
    let machine = simulator.state.machine;
    let saved = machine.abi.callee_saved.iter().copied().chain([(machine.abi.stack_pointer, u128::BITS)]);
    let saved = Vec::from_iter(saved.map(|(reg, bits)| (reg, mask(bits), simulator.state.get(reg))));
    let outcome = run(simulator).map_err(|fault| fault.to_string())?;
    match saved.iter().find(|&&(reg, kept, before)| (simulator.state.get(reg) ^ before) & kept != 0) {
        Some(&(reg, ..)) => Err(format!("{} is not restored", machine.registers.unit_name(reg))),
        None => Ok(outcome),
    }
}

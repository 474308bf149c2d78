//! `fugato run --interpret`: calls a function in the interpreter of the kernel IR.

use fugato::{SourceFile, error_at};
use fugato_ir::{Datum, FunctionId, Interpreter, Module, Problem};
use fugato_sim::{Kind, Value};

use super::call::Call;
use super::report::{Cost, Outcome};
use super::{Arguments, arguments};
use crate::cli::Failure;

/// As in the simulator.
const BUFFER_ALIGNMENT: u64 = 1 << 16;

pub fn interpret(
    options: &Arguments,
    call: &Call,
    file: &SourceFile,
    module: &Module,
    function: FunctionId,
) -> Result<Outcome, Failure> {
    let mut interpreter = Interpreter::new(module);
    interpreter.step_limit = options.max_steps;
    let mut buffers = options.fill(call)?;
    let addresses =
        Vec::from_iter(buffers.iter().map(|(_, array)| interpreter.allocate(&array.bytes, BUFFER_ALIGNMENT)));
    if addresses.contains(&0) {
        return Err(Failure::new("the buffers do not fit in the interpreter's memory"));
    }
    let pointer = Kind::Unsigned(module.pointer_bits);
    let values =
        arguments(call, &buffers).into_iter().filter_map(|argument| argument.value(&addresses, pointer));
    let arguments = Vec::from_iter(values.map(|value| Datum::scalar(value.pattern.into())));
    let results = interpreter.call(function, &arguments).map_err(|fault| {
        let hint = if fault.problem == Problem::StepLimit { "; --max-steps allows more" } else { "" };
        error_at(file, &module.files, fault.position, format!("{}{hint}", fault.problem))
    })?;
    for ((_, array), address) in buffers.iter_mut().zip(addresses) {
        // The function may have freed it.
        if let Ok(bytes) = interpreter.read(address, array.bytes.len() as u64) {
            array.bytes.copy_from_slice(bytes);
        }
    }
    let result =
        call.result.zip(results.first()).map(|(kind, datum)| Value { kind, pattern: datum.bits() as u64 });
    Ok(Outcome { cost: Cost::Interpreted { operations: interpreter.steps }, result, buffers })
}

//! `fugato run --interpret`: calls a function in the interpreter of the kernel IR.

use fugato::{SourceFile, error_at};
use fugato_ir::{Datum, FunctionId, Interpreter, Module, Problem};
use fugato_sim::{Kind, Value};

use super::call::Call;
use super::report::{Cost, Outcome};
use super::{Arguments, STEP_HINT, argument_values};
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
    let allocate = |_: &str, bytes: &[u8]| {
        Some(interpreter.allocate(bytes, BUFFER_ALIGNMENT)).filter(|&address| address != 0)
    };
    let mut buffers = options.place(call, allocate)?;
    let arguments = argument_values(call, &buffers, Kind::Unsigned(module.pointer_bits));
    let arguments = Vec::from_iter(arguments.iter().map(|value| Datum::scalar(value.pattern.into())));
    let results = interpreter.call(function, &arguments).map_err(|fault| {
        let hint = if fault.problem == Problem::StepLimit { STEP_HINT } else { "" };
        error_at(file, &module.files, fault.position, format!("{}{hint}", fault.problem))
    })?;
    for buffer in &mut buffers {
        // The function may have freed it.
        if let Ok(bytes) = interpreter.read(buffer.address, buffer.array.bytes.len() as u64) {
            buffer.array.bytes.copy_from_slice(bytes);
        }
    }
    let result =
        call.result.zip(results.first()).map(|(kind, datum)| Value { kind, pattern: datum.bits() as u64 });
    Ok(Outcome::new(Cost::Interpreted { operations: interpreter.steps }, result, buffers))
}

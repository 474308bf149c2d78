//! `fugato run`: calls one function in the simulator, and reports its cycles and results.

mod array;
mod call;
mod literal;
mod npy;
mod report;

use std::fs;
use std::path::{Path, PathBuf};

use clap::Args;
use fugato_asm::Module;
use fugato_base::{Diagnostic, Span};
use fugato_sim::{FaultKind, Kind, Program, Simulator, State, Value};

use super::failure::describe;
use super::{AssemblyOptions, Failure, TargetOptions, write_bytes, write_text};
use array::Array;
use call::{Argument, Buffer, Call, Contents};
use report::Outcome;

const STACK_BYTES: usize = 8 << 20;
const MOST_NAMES_LISTED: usize = 20;

#[derive(Args)]
pub struct Arguments {
    /// An assembly file, or `-` for standard input
    input: PathBuf,

    #[command(flatten)]
    target: TargetOptions,

    /// The call, such as 'dot(100, f32[100], f32[100]) -> f32'
    ///
    /// Numbers are typed as in C: 8, 8LL, 8u, 1.5f, 1.5. `TYPE[N]` is a buffer of seeded values, where TYPE is i8 to
    /// i64, u8 to u64, f16, f32 or f64; `TYPE[N]<B` keeps them from 0 to below B. `@FILE.npy` reads a buffer.
    /// `p=f32[9], p+1` passes overlapping pointers. `-> TYPE` names the type of the result.
    #[arg(long, value_name = "CALL")]
    call: String,

    /// Print cycles, stalls, the result and all buffers as JSON
    #[arg(long)]
    json: bool,

    /// Write every buffer, as the call leaves it, to a .npy file in this folder
    #[arg(long, value_name = "DIR")]
    save: Option<PathBuf>,

    /// Give up after this many instructions or bundles
    #[arg(long, value_name = "N", default_value_t = 20_000_000, value_parser = clap::value_parser!(u64).range(1..))]
    max_steps: u64,

    #[command(flatten)]
    assembly: AssemblyOptions,
}

/// A buffer of the call, once it is in the simulator's memory.
struct Placed {
    name: String,
    address: u64,
    /// Its bytes are in memory until the call has returned.
    array: Array,
}

pub fn run(options: &Arguments) -> Result<(), Failure> {
    let machine = options.target.load()?;
    let call = Call::parse(&options.call, &machine).map_err(|mistake| options.in_call(mistake))?;
    refuse_source_language(&options.input)?;
    let input = options.assembly.read(&options.input, &machine)?;
    let source = input.expand()?;
    let module = source.parse()?;
    let program = Program::link(&module).map_err(|mistake| source.locate(mistake))?;
    let entry = program.entry(call.function);
    let entry = entry.ok_or_else(|| no_such_function(input.name(), &module, call.function))?;

    let mut simulator = Simulator::with_stack(&program, STACK_BYTES);
    let place = |buffer| options.place(buffer, &mut simulator.state);
    let buffers = call.buffers.iter().map(place).collect::<Result<Vec<_>, _>>()?;
    let arguments = argument_values(&call, &buffers, Kind::pointer(&machine));
    simulator.state.pass_arguments(&arguments).map_err(|fault| Failure::new(fault.to_string()))?;
    let profile = simulator.run_timed(entry, options.max_steps).map_err(|fault| {
        let hint =
            if matches!(fault.kind, FaultKind::StepLimit(_)) { "; --max-steps allows more" } else { "" };
        source.locate(Diagnostic::at(fault.span, format!("{}{hint}", fault.kind)))
    })?;

    let state = &simulator.state;
    let read_result =
        |kind| state.result(kind).ok_or_else(|| Failure::new("the core has no register for that result"));
    let result = call.result.map(read_result).transpose()?;
    let buffers = buffers.into_iter().map(|placed| placed.read_back(state)).collect();
    let outcome = Outcome { profile, result, buffers };
    if let Some(folder) = &options.save {
        save(folder, &outcome.buffers)?;
    }
    write_text(None, &if options.json { outcome.json() } else { outcome.text(&module) })
}

impl Arguments {
    fn in_call(&self, mistake: Diagnostic) -> Failure {
        Failure::in_source("--call", &self.call, mistake)
    }

    fn place(&self, buffer: &Buffer, state: &mut State) -> Result<Placed, Failure> {
        let at = |span: Span, message: String| self.in_call(Diagnostic::at(span, message));
        let mut array = match buffer.contents {
            Contents::Seeded { kind, count, bound } => Array::seeded(kind, count, bound, buffer.position),
            Contents::File(path) => npy::read(Path::new(path))
                .map_err(|reason| at(buffer.span, format!("cannot read {path}: {reason}")))?,
        };
        let address = state.memory.allocate(&format!("`{}`", buffer.name), std::mem::take(&mut array.bytes));
        let address = address
            .ok_or_else(|| at(buffer.span, "the buffers do not fit in the simulator's memory".into()))?;
        Ok(Placed { name: buffer.name.clone(), address, array })
    }
}

impl Placed {
    fn read_back(mut self, state: &State) -> (String, Array) {
        let region = state.memory.regions().iter().find(|region| region.start == self.address);
        self.array.bytes = region.map(|region| region.bytes.clone()).unwrap_or_default();
        (self.name, self.array)
    }
}

fn refuse_source_language(path: &Path) -> Result<(), Failure> {
    if path.extension().is_some_and(|extension| ["c", "ll", "mlir"].iter().any(|source| extension == *source))
    {
        return Err(Failure::new(format!("{} is not assembly; compile it with -S first", path.display())));
    }
    Ok(())
}

fn no_such_function(file: &str, module: &Module, name: &str) -> Failure {
    let mut names: Vec<&str> = module.functions.iter().map(|function| function.name.as_str()).collect();
    if names.len() > MOST_NAMES_LISTED {
        names.splice(MOST_NAMES_LISTED.., ["..."]);
    }
    let known = if names.is_empty() { "none at all".to_owned() } else { names.join(", ") };
    Failure::new(format!("{file} has no function `{name}`; it has {known}"))
}

fn argument_values(call: &Call, buffers: &[Placed], pointer: Kind) -> Vec<Value> {
    let value = |argument: &Argument| match *argument {
        Argument::Scalar(value) => value,
        Argument::Pointer { buffer, offset } => {
            let Placed { address, array, .. } = &buffers[buffer];
            let pattern = address.wrapping_add_signed(offset.wrapping_mul(array.kind.bytes() as i64));
            Value { kind: pointer, pattern }
        }
    };
    call.arguments.iter().map(value).collect()
}

fn save(folder: &Path, buffers: &[(String, Array)]) -> Result<(), Failure> {
    fs::create_dir_all(folder)
        .map_err(|error| Failure::new(format!("cannot create {}: {}", folder.display(), describe(&error))))?;
    buffers.iter().try_for_each(|(name, array)| {
        write_bytes(Some(&folder.join(format!("{name}.npy"))), &npy::encode(array))
    })
}

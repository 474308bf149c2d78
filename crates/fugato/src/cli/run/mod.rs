//! `fugato run`: calls one function in the simulator, and reports its cycles and results.

mod array;
mod call;
mod interpret;
mod literal;
mod npy;
mod report;
mod signature;

use std::fs;
use std::path::{Path, PathBuf};

use clap::Args;
use fugato::{Language, Source, SourceFile};
use fugato_base::{Diagnostic, Span};
use fugato_ir::Linkage;
use fugato_machine::Machine;
use fugato_sim::{FaultKind, Kind, Program, Simulator, Value};

use super::compile::CompileOptions;
use super::failure::describe;
use super::{Failure, SourceArguments, TargetOptions, write_bytes, write_text};
use array::Array;
use call::{Argument, Buffer, Call, Contents};
use report::{Cost, Outcome};

const STEP_HINT: &str = "; --max-steps allows more";
const STACK_BYTES: usize = 8 << 20;
const MOST_NAMES_LISTED: usize = 20;

#[derive(Args)]
pub struct Arguments {
    /// Assembly, C, MLIR or LLVM IR, or `-` for standard input
    input: PathBuf,

    #[command(flatten)]
    target: TargetOptions,

    /// The call, such as 'dot(100, f32[100], f32[100]) -> f32'
    ///
    /// Numbers are typed as in C: 8, 8LL, 8u, 1.5f, 1.5. `TYPE[N]` is a buffer of seeded values, where TYPE is i8 to
    /// i64, u8 to u64, f16, f32 or f64; `TYPE[N]<B` keeps them from 0 to below B. `@FILE.npy` reads a buffer.
    /// `p=f32[9], p+1` passes overlapping pointers. `-> TYPE` names the type of the result.
    /// A source gives the types of the numbers and of the result itself.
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

    /// Do not compile a source: run it in the interpreter of the kernel IR, which counts no cycles
    #[arg(long)]
    interpret: bool,

    #[command(flatten)]
    passes: CompileOptions,

    #[command(flatten)]
    source: SourceArguments,
}

/// A buffer of the call, once it is in memory.
struct Placed {
    name: String,
    address: u64,
    array: Array,
}

pub fn run(options: &Arguments) -> Result<(), Failure> {
    let machine = options.target.load()?;
    let call = Call::parse(&options.call, &machine).map_err(|mistake| options.in_call(mistake))?;
    let outcome = match options.source.language_of(&options.input) {
        Some(language) => run_source(options, call, language, &machine)?,
        None if options.interpret => {
            return Err(Failure::usage("--interpret is for C, MLIR and LLVM IR; -x names the language"));
        }
        None => {
            let input = options.source.preprocessing.read(&options.input, &machine)?;
            simulate(options, &call, input.name(), &input.expand()?)?
        }
    };
    if let Some(folder) = &options.save {
        save(folder, &outcome.buffers)?;
    }
    write_text(None, &if options.json { outcome.json() } else { outcome.text() })
}

fn run_source(
    options: &Arguments,
    mut call: Call,
    language: Language,
    machine: &Machine,
) -> Result<Outcome, Failure> {
    let (file, source_options) = options.source.read(&options.input, language)?;
    let mut module = fugato::translate(&file, machine, &source_options)?;
    options.passes.dump_translation(&module);
    let defined = || module.functions.iter().filter(|(_, function)| function.body.is_some());
    let Some((id, function)) = defined().find(|(_, function)| function.name == call.function) else {
        return Err(no_such_function(
            &file.name,
            defined().map(|(_, function)| &*function.name),
            call.function,
        ));
    };
    signature::fit(&mut call, function).map_err(|mistake| options.in_call(mistake))?;
    if options.interpret {
        return interpret::interpret(options, &call, &file, &module, id);
    }
    // A static function would be dropped.
    module.functions[id].linkage = Linkage::External;
    let text = options.passes.compile(module, &file, machine)?.text;
    let assembly = SourceFile { name: format!("<{} as assembly>", file.name), text };
    let no_includes = |name: &str| Err(format!("an `asm` statement cannot include `{name}`"));
    simulate(options, &call, &file.name, &Source::expand(assembly, machine, &no_includes)?)
}

fn simulate(options: &Arguments, call: &Call, name: &str, source: &Source) -> Result<Outcome, Failure> {
    let module = source.parse()?;
    let program = Program::link(&module).map_err(|mistake| source.locate(mistake))?;
    let names = module.functions.iter().map(|function| &*function.name);
    let entry = program.entry(call.function).ok_or_else(|| no_such_function(name, names, call.function))?;

    let mut simulator = Simulator::with_stack(&program, STACK_BYTES);
    let memory = &mut simulator.state.memory;
    let mut buffers =
        options.place(call, |name, bytes| memory.allocate(&format!("`{name}`"), bytes.to_vec()))?;
    let arguments = argument_values(call, &buffers, Kind::pointer(source.machine));
    simulator.state.pass_arguments(&arguments).map_err(|fault| Failure::new(fault.to_string()))?;
    let profile = simulator.run_timed(entry, options.max_steps);
    simulator.stale_reads.iter().for_each(|read| Failure::from(source.locate(read.clone())).warn());
    let profile = profile.map_err(|fault| {
        let hint = if matches!(fault.kind, FaultKind::StepLimit(_)) { STEP_HINT } else { "" };
        source.locate(Diagnostic::at(fault.span, format!("{}{hint}", fault.kind)))
    })?;

    let state = &simulator.state;
    let read_result =
        |kind| state.result(kind).ok_or_else(|| Failure::new("the core has no register for that result"));
    let result = call.result.map(read_result).transpose()?;
    for buffer in &mut buffers {
        let region = state.memory.regions().iter().find(|region| region.start == buffer.address);
        buffer.array.bytes = region.map(|region| region.bytes.clone()).unwrap_or_default();
    }
    Ok(Outcome::new(Cost::simulated(profile, &module), result, buffers))
}

impl Arguments {
    fn in_call(&self, mistake: Diagnostic) -> Failure {
        Failure::in_source("--call", &self.call, mistake)
    }

    /// Fills the call's buffers. `allocate` takes the name and the bytes of one, and gives its address.
    fn place(
        &self,
        call: &Call,
        mut allocate: impl FnMut(&str, &[u8]) -> Option<u64>,
    ) -> Result<Vec<Placed>, Failure> {
        let at = |span: Span, message: String| self.in_call(Diagnostic::at(span, message));
        let place = |buffer: &Buffer| {
            let array = match buffer.contents {
                Contents::Seeded { kind, count, bound } => Array::seeded(kind, count, bound, buffer.position),
                Contents::File(path) => npy::read(Path::new(path))
                    .map_err(|reason| at(buffer.span, format!("cannot read {path}: {reason}")))?,
            };
            let address = allocate(&buffer.name, &array.bytes)
                .ok_or_else(|| at(buffer.span, "the buffers do not fit in the simulator's memory".into()))?;
            Ok(Placed { name: buffer.name.clone(), address, array })
        };
        call.buffers.iter().map(place).collect()
    }
}

fn no_such_function<'a>(file: &str, names: impl Iterator<Item = &'a str>, name: &str) -> Failure {
    let mut names = Vec::from_iter(names);
    if names.len() > MOST_NAMES_LISTED {
        names.splice(MOST_NAMES_LISTED.., ["..."]);
    }
    let known = if names.is_empty() { "none at all".to_owned() } else { names.join(", ") };
    Failure::new(format!("{file} has no function `{name}`; it has {known}"))
}

fn argument_values(call: &Call, buffers: &[Placed], pointer: Kind) -> Vec<Value> {
    let value = |(argument, _): &(Argument, Span)| match *argument {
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

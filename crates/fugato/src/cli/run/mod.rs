//! `fugato run`: calls one function in the simulator, and reports its cycles and results.

mod array;
mod call;
mod compare;
mod interpret;
mod literal;
mod npy;
mod report;
mod signature;
mod trace;

use std::fs;
use std::path::{Path, PathBuf};

use clap::Args;
use fugato::{Happening, Invocation, Language, Source, SourceFile};
use fugato_base::{Diagnostic, Span, no_such_name};
use fugato_ir::Linkage;
use fugato_machine::Machine;

use super::failure::describe;
use super::passes::CompileOptions;
use super::{Failure, SourceArguments, TargetOptions, write_bytes, write_text};
use array::Array;
use call::{Argument, Buffer, Call, Contents};
use report::{Cost, Outcome, json_line};
use trace::Timeline;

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

    /// Print each issue with its cycle, and each stall with its cause. With --json, on standard error
    #[arg(long, conflicts_with = "interpret")]
    trace: bool,

    /// Make the same call in this file too, and set cycles and results side by side. Exit 1 if results differ
    #[arg(long, value_name = "FILE", conflicts_with_all = ["trace", "save"])]
    compare: Option<PathBuf>,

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

pub fn run(options: &Arguments) -> Result<(), Failure> {
    let machine = options.target.load()?;
    let mut call = Call::parse(&options.call, &machine).map_err(|mistake| options.in_call(mistake))?;
    if let Some(other) = &options.compare {
        return compare::compare(options, &mut call, [&options.input, other], &machine);
    }
    let outcome = run_file(options, &mut call, &options.input, &machine)?;
    if let Some(folder) = &options.save {
        save(folder, &outcome.buffers)?;
    }
    write_text(None, &if options.json { json_line(&outcome) } else { outcome.text() })
}

/// A source gives the call its types.
fn run_file(
    options: &Arguments,
    call: &mut Call,
    path: &Path,
    machine: &Machine,
) -> Result<Outcome, Failure> {
    match options.source.language_of(path) {
        Some(language) => run_source(options, call, (path, language), machine),
        None if options.interpret && options.compare.is_none() => {
            Err(Failure::usage("--interpret is for C, MLIR and LLVM IR; -x names the language"))
        }
        None => simulate(options, call, &options.source.preprocessing.read(path, machine)?.expand()?),
    }
}

fn run_source(
    options: &Arguments,
    call: &mut Call,
    (path, language): (&Path, Language),
    machine: &Machine,
) -> Result<Outcome, Failure> {
    let (file, source_options) = options.source.read(path, language)?;
    let mut module = fugato::translate(&file, machine, &source_options)?;
    options.passes.dump_translation(&module);
    let defined = || module.functions.iter().filter(|(_, function)| function.body.is_some());
    let Some((id, function)) = defined().find(|(_, function)| function.name == call.function) else {
        let names = defined().map(|(_, function)| &*function.name);
        return Err(Failure::new(format!(
            "{} has {}",
            file.name,
            no_such_name("function", call.function, names)
        )));
    };
    signature::fit(call, function).map_err(|mistake| options.in_call(mistake))?;
    if options.interpret {
        return interpret::interpret(options, call, &file, &module, id);
    }
    // A static function would be dropped.
    module.functions[id].linkage = Linkage::External;
    let text = options.passes.compile(module, &file, machine, &options.passes.settings())?.text;
    let assembly = SourceFile { name: format!("<{} as assembly>", file.name), text };
    let no_includes = |name: &str| Err(format!("an `asm` statement cannot include `{name}`"));
    simulate(options, call, &Source::expand(assembly, machine, &no_includes)?)
}

fn simulate(options: &Arguments, call: &Call, source: &Source) -> Result<Outcome, Failure> {
    let (module, mut buffers) = (source.parse()?, options.fill(call)?);
    let invocation = Invocation {
        function: call.function,
        arguments: arguments(call, &buffers),
        buffers: buffers
            .iter_mut()
            .map(|(name, array)| (name.clone(), std::mem::take(&mut array.bytes)))
            .collect(),
        result: call.result,
        max_steps: Some(options.max_steps),
    };
    let mut timeline = options.trace.then(|| Timeline::new(source, &module, options.json));
    let ran = fugato::run(source, invocation, |happening| match happening {
        Happening::Issue(issue) => timeline.iter_mut().for_each(|timeline| timeline.add(issue)),
        Happening::StaleRead(read) => Failure::from(read).warn(),
    });
    timeline.map_or(Ok(()), Timeline::finish)?;
    let ran = ran?;
    buffers.iter_mut().zip(ran.buffers).for_each(|((_, array), bytes)| array.bytes = bytes);
    Ok(Outcome { cost: Cost::simulated(ran.profile, &module), result: ran.result, buffers })
}

impl Arguments {
    fn in_call(&self, mistake: Diagnostic) -> Failure {
        Failure::in_source("--call", &self.call, mistake)
    }

    /// The call's buffers, each with its name.
    fn fill(&self, call: &Call) -> Result<Vec<(String, Array)>, Failure> {
        let fill = |buffer: &Buffer| {
            let array = match buffer.contents {
                Contents::Seeded { kind, count, bound } => Array::seeded(kind, count, bound, buffer.position),
                Contents::File(path) => npy::read(Path::new(path)).map_err(|reason| {
                    self.in_call(Diagnostic::at(buffer.span, format!("cannot read {path}: {reason}")))
                })?,
            };
            Ok((buffer.name.clone(), array))
        };
        call.buffers.iter().map(fill).collect()
    }
}

fn arguments(call: &Call, buffers: &[(String, Array)]) -> Vec<fugato::Argument> {
    let in_bytes = |(argument, _): &(Argument, Span)| match *argument {
        Argument::Scalar(value) => fugato::Argument::Scalar(value),
        Argument::Pointer { buffer, offset } => fugato::Argument::Pointer {
            buffer,
            offset: offset.wrapping_mul(buffers[buffer].1.kind.bytes() as i64),
        },
    };
    call.arguments.iter().map(in_bytes).collect()
}

fn save(folder: &Path, buffers: &[(String, Array)]) -> Result<(), Failure> {
    fs::create_dir_all(folder)
        .map_err(|error| Failure::new(format!("cannot create {}: {}", folder.display(), describe(&error))))?;
    buffers.iter().try_for_each(|(name, array)| {
        write_bytes(Some(&folder.join(format!("{name}.npy"))), &npy::encode(array))
    })
}

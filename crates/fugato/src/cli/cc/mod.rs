//! `fugato cc`: stands in for a C compiler. It compiles to assembly, optimizes that, and assembles it.
//!
//! A call that works without fugato works with it: whatever is not understood, or goes wrong on our side,
//! ends in the compiler's own call with its own arguments.

mod call;
mod compiler;
mod core;
mod debug;
mod declarations;
mod notice;
mod response;
mod several;
mod tokens;

use std::ffi::OsString;
use std::panic::{self, AssertUnwindSafe};
use std::path::Path;
use std::process::ExitCode;

use fugato::{Machine, Optimized, Settings};
use fugato_sched::Effort;

use self::call::{Call, CommandLine};
use self::compiler::Compiler;
use self::declarations::Program;
use super::explain::account;
use super::passes::PassOptions;
use super::{Failure, Input, TargetOptions, tell, write_text};

/// How LLVM names the functions that it makes of repeated code. They follow no convention.
const OUTLINED: &str = "OUTLINED_FUNCTION";

#[derive(clap::Args)]
#[command(mut_arg("target", |target| target.required(false).default_value(core::FROM_FLAGS)))]
// Most loops of a whole build are cold.
#[command(mut_arg("effort", |effort| effort.default_value("quick")))]
pub struct Arguments {
    #[command(flatten)]
    target: TargetOptions,
    /// Write what became of each loop beside the object, in OBJECT.json
    #[arg(long)]
    remarks: bool,
    /// Print what became of each loop, and why any call is passed through
    #[arg(short, long)]
    verbose: bool,
    #[command(flatten)]
    passes: PassOptions,
    /// clang or gcc, and its arguments
    #[arg(last = true, required = true, value_name = "COMPILER")]
    command: Vec<OsString>,
}

/// Why the object is left to the compiler.
#[derive(Debug)]
enum Detour {
    /// Nobody expects this call to be optimized.
    OtherKind(&'static str),
    /// The user may expect it to be, and is told once.
    Unsupported(String),
    /// The user named a core that does not load.
    Mistake(Failure),
}

/// A call that we take on.
struct Job {
    command: Vec<OsString>,
    compiler: Compiler,
    machine: Machine,
    settings: Settings,
}

pub fn run(arguments: &Arguments) -> Result<ExitCode, Failure> {
    // The build decides how many jobs run at once. If this fails, there are only more threads.
    let _ = rayon::ThreadPoolBuilder::new().num_threads(1).use_current_thread().build_global();
    let command = &arguments.command;
    if let Ok(line) = CommandLine::parse(command)
        && let Ok(folder) = tempfile::tempdir()
        && let Some(parts) = several::take_apart(&line, folder.path())
    {
        match parts.compilations.iter().map(|part| Job::plan(part, arguments)).collect() {
            Ok(jobs) => return run_parts(jobs, parts.rest, arguments),
            Err(detour) => detour.announce(arguments.verbose)?,
        }
    } else {
        match Job::plan(command, arguments) {
            Ok(mut job) => return job.run(arguments),
            Err(detour) => detour.announce(arguments.verbose)?,
        }
    }
    compiler::hand_over(command)
}

/// Like the compilers, it compiles every file even if one fails, and then does not link.
fn run_parts(
    mut jobs: Vec<Job>,
    rest: Option<Vec<OsString>>,
    arguments: &Arguments,
) -> Result<ExitCode, Failure> {
    let statuses = jobs.iter_mut().map(|job| job.run(arguments)).collect::<Result<Vec<_>, _>>()?;
    match (statuses.into_iter().find(|&status| status != ExitCode::SUCCESS), rest) {
        (None, Some(rest)) => jobs[0].compiler.finish_call(&rest),
        (failure, _) => Ok(failure.unwrap_or(ExitCode::SUCCESS)),
    }
}

impl Detour {
    fn announce(self, is_verbose: bool) -> Result<(), Failure> {
        match self {
            Self::Mistake(failure) => return Err(failure),
            Self::OtherKind(why) if is_verbose => tell(&passing_through(why)),
            Self::Unsupported(why) if is_verbose || notice::is_news(&why) => tell(&passing_through(&why)),
            Self::OtherKind(_) | Self::Unsupported(_) => {}
        }
        Ok(())
    }
}

fn passing_through(why: &str) -> String {
    format!("fugato: note: passing through to the compiler: {why}\n")
}

impl Job {
    fn plan(command: &[OsString], arguments: &Arguments) -> Result<Self, Detour> {
        let call = Call::parse(command)?;
        let mut machine = core::choose(&arguments.target, &call)?;
        let preprocessed =
            compiler::preprocess(&call).ok_or(Detour::OtherKind("the source does not preprocess"))?;
        let program = Program::read(&preprocessed);
        core::check_fit(&machine, &program)?;
        if let Some(convention) = program.unusual_convention() {
            return Err(Detour::Unsupported(format!(
                "the source uses the calling convention `{convention}`"
            )));
        }
        core::reserve(&mut machine, call.reserved_registers().chain(program.global_registers()))?;
        let mut settings = arguments.passes.settings();
        settings.frugal = settings.effort == Effort::Quick;
        settings.strict_memory |= program.may_reach_volatile();
        let is_clang = program.macro_value("__clang__").is_some();
        machine.abi.holds_within_files =
            !(call.may_allocate_across_functions(is_clang) || program.has_inline_assembly());
        Ok(Self { command: command.to_vec(), compiler: Compiler { call, is_clang }, machine, settings })
    }

    fn run(&mut self, arguments: &Arguments) -> Result<ExitCode, Failure> {
        let source = self.compiler.call.source.clone();
        let warn = |why: &str| tell(&format!("fugato: warning: {source} is not optimized: {why}\n"));
        let Ok(folder) = tempfile::tempdir() else {
            warn("no temporary folder can be made");
            return compiler::run_whole(&self.command);
        };
        let assembly = folder.path().join("compiled.s");
        let status = self.compiler.compile(&assembly)?;
        if !status.success() {
            return Ok(compiler::exit_code(status));
        }
        match without_panic(|| self.finish(&assembly, arguments)) {
            Ok(()) => Ok(ExitCode::SUCCESS),
            Err(why) => {
                warn(why.trim_end());
                compiler::repeat_quietly(&self.command)
            }
        }
    }

    /// Makes the object from the compiler's assembly.
    fn finish(&mut self, assembly: &Path, arguments: &Arguments) -> Result<(), String> {
        let Call { source, object, .. } = &self.compiler.call;
        let name = format!("{source} (assembly)");
        let input = Input { name, ..Input::read_file(assembly)? };
        self.machine.abi.holds_within_files &= !input.text.contains(OUTLINED);
        let mut optimized = fugato::optimize(&input.text, &self.machine, &self.settings)
            .map_err(|mistake| input.failure(mistake).to_string())?;
        let text = debug::keep_true(&input.text, &optimized.text, &self.machine)?;
        write_text(Some(assembly), &text).map_err(|failure| failure.to_string())?;
        self.compiler.assemble(assembly)?;
        if arguments.remarks {
            let path = format!("{object}.json");
            if let Err(failure) = write_text(Some(Path::new(&path)), &fugato_report::json(&optimized.loops)) {
                optimized.warnings.push(failure.to_string());
            }
        }
        self.report(&input.name, optimized, arguments.verbose);
        Ok(())
    }

    fn report(&self, name: &str, mut optimized: Optimized, is_verbose: bool) {
        if !is_verbose {
            optimized.loops.clear();
        } else if self.settings.strict_memory {
            tell(&format!("fugato: note: {} is optimized with strict memory\n", self.compiler.call.source));
        }
        tell(&account(name, &optimized));
    }
}

/// A bug of ours must not break the build.
fn without_panic(work: impl FnOnce() -> Result<(), String>) -> Result<(), String> {
    let outcome = panic::catch_unwind(AssertUnwindSafe(work));
    outcome.unwrap_or_else(|_| Err("internal error; please report this as a bug".to_owned()))
}

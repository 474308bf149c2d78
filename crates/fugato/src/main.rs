//! The `fugato` command. Each subcommand has a file under `cli/`.
//!
//! Exit status: 0 done, 1 bad input or a failed check, 2 bad usage. `cc` gives the compiler's.

mod cli;

use std::process::ExitCode;

use clap::{CommandFactory, Parser, Subcommand};

use cli::{Failure, examples};

/// The passes make many small allocations, on which the system's allocator spends a sixth of a run.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// Software-pipelines hot loops for cores that do not reorder instructions.
#[derive(Parser)]
#[command(version, arg_required_else_help = true, after_help = examples::PROGRAM)]
struct Arguments {
    /// Work on so many threads; the result is the same on any number [default: one for each core]
    #[arg(long, short = 'j', global = true, value_name = "N", value_parser = clap::value_parser!(u8).range(1..))]
    #[arg(help_heading = "General")]
    threads: Option<u8>,
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Stand in for clang or gcc in a build, and optimize each object
    #[command(after_help = examples::CC)]
    Cc(cli::cc::Arguments),
    /// Prove that two assembly files do the same, or check the bundles of one
    #[command(after_help = examples::CHECK)]
    Check(cli::check::Arguments),
    /// Compile C, MLIR or LLVM IR to assembly with pipelined loops
    #[command(after_help = examples::COMPILE)]
    Compile(cli::compile::Arguments),
    /// Print a script that completes commands in a shell
    #[command(after_help = examples::COMPLETIONS)]
    Completions(cli::completions::Arguments),
    /// Pipeline the loops of an assembly file
    #[command(after_help = examples::OPTIMIZE)]
    Optimize(cli::optimize::Arguments),
    /// Call a function in the simulator, and print its cycles and results
    #[command(after_help = examples::RUN)]
    Run(cli::run::Arguments),
    /// Solve scheduling problems, one JSON object a line
    #[command(after_help = examples::SCHEDULE)]
    Schedule(cli::schedule::Arguments),
    /// Reorder the loop nests of a C file, and write OpenMP C
    #[command(after_help = examples::SUPERLOOP)]
    Superloop(cli::superloop::Arguments),
    /// List the built-in cores and the limits of their models, or check a description
    #[command(after_help = examples::TARGETS)]
    Targets(cli::targets::Arguments),
}

fn run(command: Command) -> Result<ExitCode, Failure> {
    let done = match command {
        Command::Cc(arguments) => return cli::cc::run(&arguments),
        Command::Check(arguments) => cli::check::run(&arguments),
        Command::Compile(arguments) => cli::compile::run(&arguments),
        Command::Completions(arguments) => cli::completions::run(&arguments, Arguments::command()),
        Command::Optimize(arguments) => cli::optimize::run(&arguments),
        Command::Run(arguments) => cli::run::run(&arguments),
        Command::Schedule(arguments) => cli::schedule::run(&arguments),
        Command::Superloop(arguments) => cli::superloop::run(&arguments),
        Command::Targets(arguments) => cli::targets::run(&arguments),
    };
    done.map(|()| ExitCode::SUCCESS)
}

fn main() -> ExitCode {
    let arguments = Arguments::parse_from(cli::with_long_std(std::env::args_os()));
    cli::threads::start(arguments.threads);
    match run(arguments.command) {
        Ok(status) => status,
        Err(failure) => failure.report(),
    }
}

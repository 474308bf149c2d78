//! The command line of the fuzzers and of the kernels' harness, which `cargo xtask` builds and runs.

mod cli;

use std::process::ExitCode;

use clap::Parser;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

#[derive(Parser)]
#[command(bin_name = "cargo xtask")]
enum Command {
    /// Optimize random loops, and compare them with their originals in the simulator
    Fuzz(cli::loops::Arguments),
    /// Feed damaged files to the parsers, and see that none panics or hangs
    FuzzParsers(cli::parsers::Arguments),
    /// Compile random programs, and compare them in the simulator with their meaning in the interpreter
    FuzzPrograms(cli::programs::Arguments),
    /// Compile kernels, and compare them in the simulator with their meaning in the interpreter
    Kernels(cli::kernels::Arguments),
    /// Measure what each scheduling pass is worth on the kernels
    Shares(cli::shares::Arguments),
}

fn main() -> ExitCode {
    let is_well = match Command::parse() {
        Command::Fuzz(arguments) => cli::loops::run(&arguments),
        Command::FuzzParsers(arguments) => cli::parsers::run(&arguments),
        Command::FuzzPrograms(arguments) => cli::programs::run(&arguments),
        Command::Kernels(arguments) => cli::kernels::run(&arguments),
        Command::Shares(arguments) => cli::shares::run(&arguments),
    };
    match is_well {
        Ok(true) => ExitCode::SUCCESS,
        Ok(false) => ExitCode::FAILURE,
        Err(error) => {
            eprintln!("error: {error:#}");
            ExitCode::FAILURE
        }
    }
}

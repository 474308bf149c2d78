//! Chores of the repository, run as `cargo xtask COMMAND`. Each command has a file.

mod bench;
mod corpus;
mod engines;
mod fuzz;
mod install;
mod mutate;
mod process;
mod setup;
mod test;

use std::process::ExitCode;

use clap::Parser;

/// Chores of the fugato repository.
#[derive(Parser)]
#[command(bin_name = "cargo xtask")]
enum Command {
    /// Install the tools that are missing, then run every linter and test
    Test,
    /// Measure fugato with the referee, or write the benchmark page
    Bench(bench::Arguments),
    /// Build real libraries through fugato, compare their results, and count loops, cycles and seconds
    Corpus(corpus::Arguments),
    /// Compare the modulo engines in a Markdown table
    Engines(engines::Arguments),
    /// Optimize random loops, and compare them with their originals in the simulator
    Fuzz(fuzz::Arguments),
    /// Feed damaged files to the parsers, and see that none panics or hangs
    FuzzParsers(fuzz::Arguments),
    /// Compile random programs, and compare them in the simulator with their meaning in the interpreter
    FuzzPrograms(fuzz::Arguments),
    /// Install the last commit from git and from its packages, outside the checkout, and try both
    InstallCheck,
    /// Compile the benchmark's kernels for any core, and compare them in the simulator with the interpreter
    Kernels(fuzz::Arguments),
    /// Break optimized kernels in small ways, and see that the checker accepts none that differs
    Mutate(mutate::Arguments),
    /// Measure what each scheduling pass is worth on the benchmark's kernels, for any core
    Shares(fuzz::Arguments),
}

fn run() -> anyhow::Result<()> {
    match Command::parse() {
        Command::Test => test::run(),
        Command::Bench(arguments) => bench::run(&arguments),
        Command::Corpus(arguments) => corpus::run(&arguments),
        Command::Engines(arguments) => engines::run(&arguments),
        Command::Fuzz(arguments) => fuzz::run("fuzz", &arguments),
        Command::FuzzParsers(arguments) => {
            process::release_binary().and_then(|_| fuzz::run("fuzz-parsers", &arguments))
        }
        Command::FuzzPrograms(arguments) => fuzz::run("fuzz-programs", &arguments),
        Command::InstallCheck => install::run(),
        Command::Kernels(arguments) => fuzz::run("kernels", &arguments),
        Command::Mutate(arguments) => mutate::run(&arguments),
        Command::Shares(arguments) => fuzz::run("shares", &arguments),
    }
}

fn main() -> ExitCode {
    match run() {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error:#}");
            ExitCode::FAILURE
        }
    }
}

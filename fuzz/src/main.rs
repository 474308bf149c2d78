//! The command line of the fuzzer, which `cargo xtask fuzz` builds and runs.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, Result};
use clap::Parser;
use fugato_fuzz::campaign::{self, Tally};
use fugato_fuzz::{Case, Flaw, Generator, TARGETS, judge, shrink};
use fugato_machine::Machine;

/// Progress is shown after so many seeds.
const BATCH: u64 = 2000;
/// Of the failures of one kind.
const MOST_LISTED: usize = 100;

/// Optimize random loops, and compare them with their originals in the simulator
#[derive(Parser)]
#[command(bin_name = "cargo xtask fuzz")]
struct Arguments {
    /// The cores to fuzz [default: all]
    #[arg(long, value_name = "T", value_parser = TARGETS)]
    target: Vec<String>,
    /// The seed of the first loop. The others count up from it
    #[arg(long, value_name = "S", default_value_t = 0)]
    seed: u64,
    /// Loops for each core
    #[arg(long, value_name = "N", default_value_t = 10_000)]
    count: u64,
    /// Make each loop read every integer register, so that pipelines spill
    #[arg(long)]
    starve: bool,
    /// Threads [default: one for each processor]
    #[arg(long, value_name = "J")]
    jobs: Option<usize>,
    /// How many failures of each kind to shrink and save, for each core
    #[arg(long, value_name = "N", default_value_t = 3)]
    keep: usize,
    /// Where to save them
    #[arg(long, value_name = "DIR", default_value = "target/fuzz-failures")]
    save: PathBuf,
    /// Print the case of the seed, and do not run it
    #[arg(long, requires = "target")]
    print: bool,
    /// Judge one saved case, and print what it was rewritten to
    #[arg(long, value_name = "FILE", conflicts_with_all = ["target", "seed", "count", "print"])]
    replay: Option<PathBuf>,
}

fn load(target: &str) -> Result<Machine> {
    Machine::builtin(target).with_context(|| format!("no core is named `{target}`"))
}

fn replay(path: &Path) -> Result<bool> {
    let file = fs::read_to_string(path).with_context(|| format!("cannot read {}", path.display()))?;
    let (target, case) = Case::from_file(&file).with_context(|| path.display().to_string())?;
    let verdict = judge(&load(target)?, &case);
    print!("{}", verdict.output);
    match &verdict.failure {
        Some(failure) => eprintln!("{}: {}", failure.flaw.name(), failure.message),
        None => eprintln!("proven, and equal on {} calls; {}", verdict.calls, verdict.reason),
    }
    Ok(verdict.failure.is_none())
}

fn fuzz(target: &str, arguments: &Arguments) -> Result<bool> {
    let machine = &load(target)?;
    let mut generator = Generator::new(machine).with_context(|| format!("no dialect fits {target}"))?;
    generator.starves = arguments.starve;
    if arguments.print {
        print!("{}", generator.case(arguments.seed).to_file(target));
        return Ok(true);
    }
    let mut tally = Tally::default();
    let end = arguments.seed.saturating_add(arguments.count);
    for start in (arguments.seed..end).step_by(BATCH as usize) {
        campaign::run(machine, &generator, start..end.min(start.saturating_add(BATCH)), &mut tally);
        eprintln!("{target}: {} loops, {} failures", tally.loops, tally.failures.len());
    }
    println!("{target}, seeds {}..{end}\n{tally}", arguments.seed);
    for flaw in Flaw::ALL {
        let failures = tally.failures.iter().filter(|(_, failure)| failure.flaw == flaw);
        for (rank, (seed, failure)) in failures.enumerate().take(MOST_LISTED) {
            println!("{target} seed {seed}: {}: {}", flaw.name(), failure.message);
            if rank < arguments.keep && flaw != Flaw::Unusable {
                let path = arguments.save.join(format!("{}-{target}-{seed}.s", flaw.name()));
                let file = shrink(machine, &generator.case(*seed), flaw).to_file(target);
                let saved = fs::create_dir_all(&arguments.save).and_then(|()| fs::write(&path, file));
                saved.with_context(|| format!("cannot write {}", path.display()))?;
                println!("  shrunk to {}", path.display());
            }
        }
    }
    Ok(tally.failures.len() == tally.count(Flaw::Unusable))
}

/// Tells whether all was well.
fn run(arguments: &Arguments) -> Result<bool> {
    if let Some(path) = &arguments.replay {
        return replay(path);
    }
    rayon::ThreadPoolBuilder::new().num_threads(arguments.jobs.unwrap_or(0)).build_global()?;
    fugato_fuzz::hide_compiler_panics();
    let is_wanted =
        |target: &&str| arguments.target.is_empty() || arguments.target.iter().any(|it| it == target);
    let mut is_well = true;
    for target in TARGETS.into_iter().filter(is_wanted) {
        // On a thread of the pool, the driver's parallel loops cost no handover.
        is_well &= rayon::scope(|_| fuzz(target, arguments))?;
    }
    Ok(is_well)
}

fn main() -> ExitCode {
    fugato_fuzz::exit_code(run(&Arguments::parse()))
}

//! The command line of the fuzzer of `compile`, which `cargo xtask fuzz-programs` builds and runs.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, Result};
use clap::Parser;
use fugato_fuzz::programs::{Failure, Flaw, Judge, Recipe, Stage, TARGETS, Verdict};
use fugato_ir::Module;
use fugato_machine::Machine;
use rayon::prelude::*;

/// Progress is shown after so many seeds.
const BATCH: u64 = 100;

/// Compile random programs, and compare them in the simulator with their meaning in the interpreter
#[derive(Parser)]
#[command(bin_name = "cargo xtask fuzz-programs")]
struct Arguments {
    /// The cores to compile for [default: all]
    #[arg(long, value_name = "T", value_parser = TARGETS)]
    target: Vec<String>,
    /// The seed of the first program. The others count up from it
    #[arg(long, value_name = "S", default_value_t = 0)]
    seed: u64,
    /// Programs for each core
    #[arg(long, value_name = "N", default_value_t = 20_000)]
    count: u64,
    /// How far to take each program [default: `generate` for one in four, else `compile`]
    #[arg(long)]
    stage: Option<Stage>,
    /// Threads [default: one for each processor]
    #[arg(long, value_name = "J")]
    jobs: Option<usize>,
    /// How many failures of each kind to shrink and save, for each core
    #[arg(long, value_name = "N", default_value_t = 3)]
    keep: usize,
    /// Where to save them
    #[arg(long, value_name = "DIR", default_value = "target/fuzz-failures")]
    save: PathBuf,
    /// Print the program of the seed, and do not run it
    #[arg(long, requires = "target")]
    print: bool,
    /// Judge one saved program, and print what it was compiled to
    #[arg(long, value_name = "FILE", requires = "target", conflicts_with_all = ["seed", "count", "print"])]
    replay: Option<PathBuf>,
}

impl Arguments {
    fn stage_of(&self, seed: u64) -> Stage {
        self.stage.unwrap_or(Stage::of_seed(seed))
    }
}

fn replay(judge: &Judge, path: &Path, stage: Stage) -> Result<bool> {
    let text = fs::read_to_string(path).with_context(|| format!("cannot read {}", path.display()))?;
    let module = fugato_ir::parse(&text).with_context(|| path.display().to_string())?;
    let verdict = judge.verdict(&module, stage);
    print!("{}", verdict.output);
    match &verdict.failure {
        Some(failure) => eprintln!("{}: {}", failure.flaw.name(), failure.message),
        None => eprintln!("equal on every call"),
    }
    Ok(verdict.failure.is_none())
}

/// A message without its numbers, which tells failures of one cause from others.
fn gist(failure: &Failure) -> (Flaw, String) {
    let is_specific = matches!(failure.flaw, Flaw::Panic | Flaw::Refused);
    (
        failure.flaw,
        failure.message.chars().filter(|letter| is_specific && letter.is_alphabetic()).take(24).collect(),
    )
}

fn save_shrunk(
    judge: &Judge,
    target: &str,
    (seed, failure): &(u64, Failure),
    arguments: &Arguments,
) -> Result<String> {
    let stage = arguments.stage_of(*seed);
    let failure_of = |module: &Module| {
        judge.verdict(module, if failure.flaw == Flaw::WrongIr { Stage::Optimize } else { stage }).failure
    };
    let fails_alike = |module: &Module| failure_of(module).is_some_and(|other| gist(&other) == gist(failure));
    let module = Recipe::new(*seed, judge.machine.layout.pointer_bits).shrink(fails_alike).module();
    let suffix = if stage == Stage::Generate { "-generate" } else { "" };
    let path = arguments.save.join(format!("{}-{target}-{seed}{suffix}.ir", failure.flaw.name()));
    let saved = fs::create_dir_all(&arguments.save).and_then(|()| fs::write(&path, module.to_string()));
    saved.with_context(|| format!("cannot write {}", path.display()))?;
    Ok(format!(
        "shrunk to {}: {}",
        path.display(),
        failure_of(&module).map_or(String::new(), |failure| failure.message)
    ))
}

fn fuzz(judge: &Judge, target: &str, arguments: &Arguments) -> Result<bool> {
    let module = |seed| Recipe::new(seed, judge.machine.layout.pointer_bits).module();
    if arguments.print {
        print!("{}", module(arguments.seed));
        return Ok(true);
    }
    let (mut loops, mut pipelined, mut failures) = (0, 0, Vec::new());
    let end = arguments.seed.saturating_add(arguments.count);
    for start in (arguments.seed..end).step_by(BATCH as usize) {
        let seeds = start..end.min(start.saturating_add(BATCH));
        let verdict = |seed| {
            (
                seed,
                Verdict { output: String::new(), ..judge.verdict(&module(seed), arguments.stage_of(seed)) },
            )
        };
        for (seed, verdict) in seeds.clone().into_par_iter().map(verdict).collect::<Vec<_>>() {
            (loops, pipelined) = (loops + verdict.loops, pipelined + verdict.pipelined);
            verdict.failure.iter().for_each(|failure| {
                println!("{target} seed {seed}: {}: {}", failure.flaw.name(), failure.message)
            });
            failures.extend(verdict.failure.map(|failure| (seed, failure)));
        }
        eprintln!("{target}: {} programs, {} failures", seeds.end - arguments.seed, failures.len());
    }
    let of_kind = |flaw: Flaw| failures.iter().filter(move |(_, failure)| failure.flaw == flaw);
    let counts = Flaw::ALL.map(|flaw| format!("{} {}", of_kind(flaw).count(), flaw.name())).join(", ");
    println!(
        "{target}, seeds {}..{end}: {loops} innermost loops, {pipelined} pipelined; {counts}",
        arguments.seed
    );
    for failure in Flaw::ALL.into_iter().flat_map(|flaw| of_kind(flaw).take(arguments.keep)) {
        println!("{}", save_shrunk(judge, target, failure, arguments)?);
    }
    Ok(failures.is_empty())
}

/// Tells whether all was well.
fn run(arguments: &Arguments) -> Result<bool> {
    let threads = rayon::ThreadPoolBuilder::new().num_threads(arguments.jobs.unwrap_or(0));
    threads.stack_size(fugato_ir::STACK_BYTES).build_global()?;
    if arguments.replay.is_none() && !arguments.print {
        fugato_fuzz::hide_compiler_panics();
    }
    let mut is_well = true;
    for target in TARGETS
        .into_iter()
        .filter(|target| arguments.target.is_empty() || arguments.target.iter().any(|it| it == target))
    {
        let machine = &Machine::builtin(target).with_context(|| format!("no core is named `{target}`"))?;
        let judge = &Judge::new(machine);
        is_well &= rayon::scope(|_| match &arguments.replay {
            Some(path) => replay(judge, path, arguments.stage.unwrap_or(Stage::Compile)),
            None => fuzz(judge, target, arguments),
        })?;
    }
    Ok(is_well)
}

fn main() -> ExitCode {
    fugato_fuzz::exit_code(run(&Arguments::parse()))
}

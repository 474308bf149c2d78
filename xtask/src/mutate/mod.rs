//! `cargo xtask mutate`: tests the checker on broken versions of optimized kernels.
//!
//! The simulator is the judge. A mutant that it shows to differ from the original must not be proven.

mod mutation;

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use fastrand::Rng;
use fugato_asm::Module;
use fugato_check::{Trials, prove_module};
use fugato_driver::{Settings, optimize};
use fugato_machine::Machine;
use fugato_sim::Program;
use rayon::prelude::*;

use crate::process::{command, root, stdout_of, target_folder};
use crate::setup;
use mutation::{Kind, Mutator};

/// Each core with the compiler whose output is optimized for it.
const COMPILERS: [(&str, &str); 3] = [
    ("cortex-a55", "clang-22 --target=aarch64-linux-gnu -mcpu=cortex-a55"),
    ("cortex-a53", "aarch64-linux-gnu-gcc -mcpu=cortex-a53"),
    ("hexagon-v67", "clang-22 --target=hexagon-unknown-linux-musl -mcpu=hexagonv67 -G0"),
];
const FOLDERS: [&str; 3] = ["bench/kernels", "bench/traps", "bench/more"];
/// Simulated calls for a mutant that was refused, and for one that was proven, where a miss would matter.
const TRIALS_IF_REFUSED: u64 = 30;
const TRIALS_IF_PROVEN: u64 = 150;

#[derive(clap::Args)]
pub struct Arguments {
    /// C files of one function each [default: all of bench/kernels, bench/traps and bench/more]
    kernels: Vec<PathBuf>,
    /// Mutants of each kind, for each kernel and core
    #[arg(long, value_name = "N", default_value_t = 7)]
    count: usize,
    #[arg(long, default_value_t = 1)]
    seed: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Verdict {
    DiffersAndRefused,
    /// The checker is unsound.
    DiffersButProven,
    SeemsEqualButRefused,
    SeemsEqualAndProven,
}

#[derive(Debug, Default)]
struct Tally(BTreeMap<(Kind, Verdict), usize>);

impl Tally {
    fn count(&self, kind: Option<Kind>, verdict: Verdict) -> usize {
        let is_counted = |key: &(Kind, Verdict)| key.1 == verdict && kind.is_none_or(|kind| kind == key.0);
        self.0.iter().filter(|(key, _)| is_counted(key)).map(|(_, count)| count).sum()
    }

    fn merged(mut self, other: Self) -> Self {
        other.0.into_iter().for_each(|(key, count)| *self.0.entry(key).or_default() += count);
        self
    }

    fn print(&self) {
        println!(
            "| Mutation | Differs, refused | Differs, proven | No difference found, refused | No difference found, proven |"
        );
        println!("|---|--:|--:|--:|--:|");
        for kind in Kind::ALL.map(Some).into_iter().chain([None]) {
            use Verdict::*;
            let verdicts = [DiffersAndRefused, DiffersButProven, SeemsEqualButRefused, SeemsEqualAndProven];
            let counts = verdicts.map(|verdict| self.count(kind, verdict).to_string());
            println!("| {} | {} |", kind.map_or("All", Kind::description), counts.join(" | "));
        }
    }
}

pub fn run(arguments: &Arguments) -> Result<()> {
    setup::system_packages()?;
    let kernels = if arguments.kernels.is_empty() { all_kernels()? } else { arguments.kernels.clone() };
    let tally = mutate_all(&kernels, arguments.count, arguments.seed)?;
    tally.print();
    let accepted = tally.count(None, Verdict::DiffersButProven);
    ensure!(accepted == 0, "the checker accepts {accepted} mutants that differ");
    Ok(())
}

fn all_kernels() -> Result<Vec<PathBuf>> {
    let mut kernels = Vec::new();
    for folder in FOLDERS {
        for entry in fs::read_dir(root().join(folder))? {
            kernels.extend(
                Some(entry?.path()).filter(|path| path.extension().is_some_and(|extension| extension == "c")),
            );
        }
    }
    kernels.sort();
    Ok(kernels)
}

fn mutate_all(kernels: &[PathBuf], count: usize, seed: u64) -> Result<Tally> {
    let mut total = Tally::default();
    for (core, compiler) in COMPILERS {
        let machine = Machine::builtin(core).with_context(|| format!("no core is named {core}"))?;
        let tallies = kernels.par_iter().enumerate().map(|(number, kernel)| {
            let mut rng = Rng::with_seed(seed.rotate_left(32) ^ number as u64);
            let tally = compile(compiler, kernel).and_then(|text| mutate(&machine, &text, count, &mut rng));
            tally.with_context(|| format!("{} for {core}", kernel.display()))
        });
        total = tallies.collect::<Result<Vec<_>>>()?.into_iter().fold(total, Tally::merged);
        eprintln!("{core} is done: {} mutants so far", total.0.values().sum::<usize>());
    }
    Ok(total)
}

fn compile(compiler: &str, kernel: &Path) -> Result<String> {
    let mut words = compiler.split(' ');
    let mut compile = command(words.next().unwrap_or_default());
    compile.args(words).args(["-O3", "-ffreestanding", "-S", "-o", "-"]).arg(std::path::absolute(kernel)?);
    Ok(String::from_utf8(stdout_of(&mut compile)?)?)
}

fn mutate(machine: &Machine, text: &str, count: usize, rng: &mut Rng) -> Result<Tally> {
    let parse = |text| Module::parse(text, machine);
    let optimized = optimize(text, machine, &Settings::default())?;
    ensure!(optimized.warnings.is_empty(), "{}", optimized.warnings.join("; "));
    let (before, after) = (parse(text)?, parse(&optimized.text)?);
    let (original, name) =
        (Program::link(&before)?, &before.functions.first().context("it has no function")?.name);
    let results = Vec::from_iter(machine.abi.results());
    let trials =
        [TRIALS_IF_REFUSED, TRIALS_IF_PROVEN].map(|count| Trials::new(&original, name, &results, count));
    let [Some(few), Some(many)] = trials else {
        eprintln!("{name} for {}: left out, since no call to it was found that returns", machine.name);
        return Ok(Tally::default());
    };
    if let Some(counterexample) = many.counterexample(&Program::link(&after)?) {
        anyhow::bail!("it is proven without a mutation, but {counterexample}");
    }

    let (mutator, mut tally) = (Mutator::new(&after), Tally::default());
    for kind in Kind::ALL.into_iter().flat_map(|kind| std::iter::repeat_n(kind, count)) {
        let Some(text) = mutator.mutate(kind, rng) else { continue };
        let Ok(mutant) = Module::parse(&text, machine) else { continue };
        let is_proven = prove_module(&before, &mutant).is_ok();
        let counterexample = if is_proven { &many } else { &few }.counterexample(&Program::link(&mutant)?);
        let verdict = match (counterexample, is_proven) {
            (Some(counterexample), true) => {
                let path = target_folder().join(format!("mutant-{name}-{}.s", machine.name));
                fs::write(&path, &text)?;
                eprintln!("{} is proven, but {counterexample}", path.display());
                Verdict::DiffersButProven
            }
            (Some(_), false) => Verdict::DiffersAndRefused,
            (None, false) => Verdict::SeemsEqualButRefused,
            (None, true) => Verdict::SeemsEqualAndProven,
        };
        *tally.0.entry((kind, verdict)).or_default() += 1;
    }
    Ok(tally)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_mutant_that_differs_is_proven() {
        let kernels = ["kernels/saxpy", "kernels/histogram", "kernels/lag_two", "traps/two_stores"];
        let tally =
            mutate_all(&kernels.map(|kernel| root().join(format!("bench/{kernel}.c"))), 4, 1).unwrap();
        assert_eq!(tally.count(None, Verdict::DiffersButProven), 0);
        for kind in Kind::ALL {
            assert!(tally.count(Some(kind), Verdict::DiffersAndRefused) >= 10, "{tally:?}");
        }
    }
}

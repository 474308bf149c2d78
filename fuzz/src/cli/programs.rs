//! `cargo xtask fuzz-programs`: random programs through `compile`.

use std::path::Path;

use anyhow::{Context, Result, ensure};
use fugato_fuzz::programs::{Judge, Recipe, Stage, Verdict};
use fugato_fuzz::{Failure, Flaw, summary};
use fugato_ir::Module;
use rayon::prelude::*;

use super::{Campaign, hide_compiler_panics, read, save};

const BATCH: u64 = 100;

#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    campaign: Campaign,
    /// How far to take each program [default: `generate` for one in four, else `compile`]
    #[arg(long)]
    stage: Option<Stage>,
}

impl Arguments {
    fn stage_of(&self, seed: u64) -> Stage {
        self.stage.unwrap_or(Stage::of_seed(seed))
    }
}

pub fn run(arguments: &Arguments) -> Result<bool> {
    let Campaign { cores, replay: saved, .. } = &arguments.campaign;
    ensure!(saved.is_none() || !cores.target.is_empty(), "--replay needs --target");
    if saved.is_none() {
        hide_compiler_panics();
    }
    cores.each(|_, machine| {
        let judge = &Judge::new(&machine);
        match saved {
            Some(path) => replay(judge, path, arguments.stage.unwrap_or(Stage::Compile)),
            None => fuzz(judge, arguments),
        }
    })
}

fn replay(judge: &Judge, path: &Path, stage: Stage) -> Result<bool> {
    let module = fugato_ir::parse(&read(path)?).with_context(|| path.display().to_string())?;
    let verdict = judge.verdict(&module, stage);
    print!("{}", verdict.output);
    match &verdict.failure {
        Some(failure) => eprintln!("{failure}"),
        None => eprintln!("equal on every call"),
    }
    Ok(verdict.failure.is_none())
}

fn fuzz(judge: &Judge, arguments: &Arguments) -> Result<bool> {
    let (campaign, core) = (&arguments.campaign, &judge.machine.name);
    let module = |seed| Recipe::new(seed, judge.machine.layout.pointer_bits).module();
    if campaign.print {
        print!("{}", module(campaign.seed));
        return Ok(true);
    }
    let verdict = |seed| {
        let verdict = judge.verdict(&module(seed), arguments.stage_of(seed));
        (seed, Verdict { output: String::new(), ..verdict })
    };
    let (mut loops, mut widened, mut pipelined, mut failures) = (0, 0, 0, Vec::new());
    for seeds in campaign.batches(BATCH) {
        for (seed, verdict) in seeds.clone().into_par_iter().map(verdict).collect::<Vec<_>>() {
            (loops, pipelined) = (loops + verdict.loops, pipelined + verdict.pipelined);
            widened += verdict.widened;
            if let Some(failure) = verdict.failure {
                println!("{core} seed {seed}: {failure}");
                failures.push((seed, failure));
            }
        }
        eprintln!("{core}: {} programs, {} failures", seeds.end - campaign.seed, failures.len());
    }
    let (seeds, counts) = (campaign.seeds(), summary(&failures));
    println!(
        "{core}, seeds {seeds:?}: {loops} innermost loops, {widened} widened, {pipelined} pipelined; {counts}"
    );
    let of_kind = |flaw: Flaw| failures.iter().filter(move |(_, failure)| failure.flaw == flaw);
    for failure in Flaw::ALL.into_iter().flat_map(|flaw| of_kind(flaw).take(campaign.keep)) {
        save_shrunk(judge, failure, arguments)?;
    }
    Ok(failures.is_empty())
}

/// A message without its numbers, which tells failures of one cause from others.
fn gist(failure: &Failure) -> (Flaw, String) {
    let is_specific = matches!(failure.flaw, Flaw::Panic | Flaw::Refused);
    let letters = failure.message.chars().filter(|letter| is_specific && letter.is_alphabetic());
    (failure.flaw, letters.take(24).collect())
}

fn save_shrunk(judge: &Judge, (seed, failure): &(u64, Failure), arguments: &Arguments) -> Result<()> {
    let stage = arguments.stage_of(*seed);
    let failure_of = |module: &Module| {
        judge.verdict(module, if failure.flaw == Flaw::WrongIr { Stage::Optimize } else { stage }).failure
    };
    let fails_alike = |module: &Module| failure_of(module).is_some_and(|other| gist(&other) == gist(failure));
    let module = Recipe::new(*seed, judge.machine.layout.pointer_bits).shrink(fails_alike).module();
    let suffix = if stage == Stage::Generate { "-generate" } else { "" };
    let name = format!("{}-{}-{seed}{suffix}.ir", failure.flaw.name(), judge.machine.name);
    let path = save(&arguments.campaign.save, &name, &module.to_string())?;
    let message = failure_of(&module).map_or(String::new(), |failure| failure.message);
    println!("shrunk to {}: {message}", path.display());
    Ok(())
}

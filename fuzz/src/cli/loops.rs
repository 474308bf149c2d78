//! `cargo xtask fuzz`: random loops through `optimize`.

use std::path::Path;

use anyhow::{Context, Result};
use fugato_fuzz::campaign::{self, Tally};
use fugato_fuzz::{Case, Flaw, Generator, judge, shrink};
use fugato_machine::Machine;

use super::{Campaign, hide_compiler_panics, load, read, save};

const BATCH: u64 = 2000;
/// Of the failures of one kind.
const MOST_LISTED: usize = 100;

#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    campaign: Campaign,
    /// Make each loop read every integer register, so that pipelines spill
    #[arg(long)]
    starve: bool,
}

pub fn run(arguments: &Arguments) -> Result<bool> {
    let campaign = &arguments.campaign;
    if let Some(path) = &campaign.replay {
        return replay(path, campaign.cores.target.first());
    }
    hide_compiler_panics();
    campaign.cores.each(|target, machine| fuzz(target, &machine, arguments))
}

/// A case names its core, for which `other_target` stands in.
fn replay(path: &Path, other_target: Option<&String>) -> Result<bool> {
    let file = read(path)?;
    let (target, case) = Case::from_file(&file).with_context(|| path.display().to_string())?;
    let verdict = judge(&load(other_target.map_or(target, String::as_str))?, &case);
    print!("{}", verdict.output);
    match &verdict.failure {
        Some(failure) => eprintln!("{failure}"),
        None => eprintln!("proven, and equal on {} calls; {}", verdict.calls, verdict.reason),
    }
    Ok(verdict.failure.is_none())
}

fn fuzz(target: &str, machine: &Machine, Arguments { campaign, starve }: &Arguments) -> Result<bool> {
    let mut generator = Generator::new(machine).with_context(|| format!("cannot make loops for {target}"))?;
    generator.starves = *starve;
    if campaign.print {
        print!("{}", generator.case(campaign.seed).to_file(target));
        return Ok(true);
    }
    let (core, mut tally) = (&machine.name, Tally::default());
    for seeds in campaign.batches(BATCH) {
        campaign::run(machine, &generator, seeds, &mut tally);
        eprintln!("{core}: {} loops, {} failures", tally.loops, tally.failures.len());
    }
    println!("{core}, seeds {:?}\n{tally}", campaign.seeds());
    for flaw in Flaw::ALL {
        let failures = tally.failures.iter().filter(|(_, failure)| failure.flaw == flaw);
        for (rank, (seed, failure)) in failures.enumerate().take(MOST_LISTED) {
            println!("{core} seed {seed}: {failure}");
            if rank < campaign.keep && flaw != Flaw::Unusable {
                let file = shrink(machine, &generator.case(*seed), flaw).to_file(target);
                let path = save(&campaign.save, &format!("{}-{core}-{seed}.s", flaw.name()), &file)?;
                println!("  shrunk to {}", path.display());
            }
        }
    }
    Ok(tally.failures.len() == tally.count(Flaw::Unusable))
}

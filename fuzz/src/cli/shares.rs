//! `cargo xtask shares`: what each scheduling pass is worth on the benchmark's kernels, as a Markdown table.

use std::path::PathBuf;

use anyhow::{Result, bail, ensure};
use fugato_driver::{CompileSettings, Pass};
use fugato_fuzz::kernels::{Judge, Kernel, Sizes};
use fugato_machine::Machine;

use super::Cores;

type TurnOff = fn(&mut CompileSettings);

/// Each with its names for `--disable`, and the way to turn it off.
const PASSES: [(&str, &str, TurnOff); 5] = [
    ("Pipelining", "pipeline", |settings| settings.back_end.disabled.extend([Pass::Pipeline])),
    ("Unrolling", "unroll,ir-unroll", |settings| {
        settings.back_end.disabled.insert(Pass::Unroll);
        settings.opt.disabled.extend(["unroll".to_owned()]);
    }),
    ("Slot filling", "fill", |settings| settings.back_end.disabled.extend([Pass::Fill])),
    ("Early scheduling", "early", |settings| settings.schedule_early = false),
    ("Unit moves", "move", |settings| settings.back_end.disabled.extend([Pass::Move])),
];

#[derive(clap::Args)]
pub struct Arguments {
    /// Kernel files, or folders of them
    #[arg(default_values = ["bench/kernels"])]
    kernels: Vec<PathBuf>,
    #[command(flatten)]
    cores: Cores,
}

pub fn run(arguments: &Arguments) -> Result<bool> {
    let kernels = Kernel::read_all(&arguments.kernels)?;
    ensure!(!kernels.is_empty(), "there are no kernels");
    arguments.cores.each(|_, machine| print_table(&machine, &kernels).map(|()| true))
}

fn print_table(machine: &Machine, kernels: &[Kernel]) -> Result<()> {
    let (none, all) = (mean_cycles(machine, kernels, |_| false)?, mean_cycles(machine, kernels, |_| true)?);
    println!(
        "### {}\n\nSpeed-ups in modelled cycles, as geometric means over {} kernels.\n",
        machine.name,
        kernels.len()
    );
    println!("| Pass | `--disable` | As the only one | Added to the others |\n|---|---|--:|--:|");
    for (at, (title, names, _)) in PASSES.iter().enumerate() {
        let alone = mean_cycles(machine, kernels, |pass| pass == at)?;
        let others = mean_cycles(machine, kernels, |pass| pass != at)?;
        println!("| {title} | `{names}` | {:.3} | {:.3} |", none / alone, others / all);
    }
    println!("| All five | | {:.3} | |\n", none / all);
    Ok(())
}

/// The geometric mean of the kernels' cycles, with those of [`PASSES`] that `is_on` picks.
fn mean_cycles(machine: &Machine, kernels: &[Kernel], is_on: impl Fn(usize) -> bool) -> Result<f64> {
    let mut judge = Judge::new(machine, Sizes::Own);
    for (_, (_, _, turn_off)) in PASSES.iter().enumerate().filter(|&(at, _)| !is_on(at)) {
        turn_off(&mut judge.settings);
    }
    judge.generator.schedules_early = judge.settings.schedule_early;
    let mut logarithms = 0.0;
    for (kernel, verdict) in kernels.iter().zip(judge.verdicts(kernels)) {
        match (verdict.failure, verdict.timed) {
            (Some(failure), _) => bail!("{}: {failure}", kernel.name),
            (None, None) => bail!("{} has no call to time", kernel.name),
            (None, Some((_, cycles))) => logarithms += (cycles as f64).ln(),
        }
    }
    Ok((logarithms / kernels.len() as f64).exp())
}

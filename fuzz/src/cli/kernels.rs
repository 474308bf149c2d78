//! `cargo xtask kernels`: the benchmark's kernels through `compile`, as a Markdown table for each core.

use std::path::PathBuf;

use anyhow::Result;
use fugato_base::{LoopRemark, figure};
use fugato_driver::Pass;
use fugato_fuzz::kernels::{Judge, Kernel, Sizes, Verdict};
use fugato_machine::Machine;
use fugato_sched::Effort;

use super::{Cores, save};

#[derive(clap::Args)]
pub struct Arguments {
    /// Kernel files, or folders of them
    #[arg(default_values = ["bench/kernels", "bench/traps"])]
    kernels: Vec<PathBuf>,
    #[command(flatten)]
    cores: Cores,
    /// Try up to ten small sizes, as `cargo test` does
    #[arg(long)]
    few: bool,
    /// How long to search for schedules
    #[arg(long, default_value_t)]
    effort: Effort,
    /// Passes of the back end to turn off
    #[arg(long, value_name = "PASS,...", value_delimiter = ',')]
    disable: Vec<Pass>,
    /// Write each kernel's assembly to DIR/CORE/KERNEL.s
    #[arg(long, value_name = "DIR")]
    save: Option<PathBuf>,
}

pub fn run(arguments: &Arguments) -> Result<bool> {
    let kernels = Kernel::read_all(&arguments.kernels)?;
    arguments.cores.each(|_, machine| examine(&machine, &kernels, arguments))
}

fn examine(machine: &Machine, kernels: &[Kernel], arguments: &Arguments) -> Result<bool> {
    let mut judge = Judge::new(machine, if arguments.few { Sizes::Few } else { Sizes::All });
    judge.settings.back_end.effort = arguments.effort;
    judge.settings.back_end.disabled.extend(&arguments.disable);
    let verdicts = judge.verdicts(kernels);
    println!("## {}\n", machine.name);
    println!("| Kernel | Size | Modelled cycles | II of each loop | Verdict |\n|---|--:|--:|---|---|");
    for (kernel, verdict) in kernels.iter().zip(&verdicts) {
        println!("| `{}` | {} |", kernel.name, cells(verdict).join(" | "));
        if let Some(folder) = &arguments.save {
            save(&folder.join(&machine.name), &format!("{}.s", kernel.name), &verdict.assembly)?;
        }
    }
    let failed = verdicts.iter().filter(|verdict| verdict.failure.is_some()).count();
    let loops = Vec::from_iter(verdicts.iter().flat_map(|verdict| &verdict.loops));
    let pipelined = loops.iter().filter(|remark| remark.pipeline.is_some()).count();
    let calls: usize = verdicts.iter().map(|verdict| verdict.calls).sum();
    let (kernels, loops) = (kernels.len(), loops.len());
    println!(
        "\n{kernels} kernels, {failed} failed; {loops} loops, {pipelined} pipelined; {calls} calls compared\n"
    );
    Ok(failed == 0)
}

fn cells(verdict: &Verdict) -> [String; 4] {
    let interval =
        |remark: &LoopRemark| remark.pipeline.as_ref().map_or("kept".to_owned(), |it| figure(it.ii));
    let (size, cycles) =
        verdict.timed.map(|(size, cycles)| (size.to_string(), cycles.to_string())).unwrap_or_default();
    let outcome = verdict.failure.as_ref().map_or("right, proven".to_owned(), |it| format!("FAILED, {it}"));
    [size, cycles, Vec::from_iter(verdict.loops.iter().map(interval)).join(", "), outcome]
}

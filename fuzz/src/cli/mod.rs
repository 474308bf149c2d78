//! The commands, and the options that they share. Each `run` tells whether all was well.

pub mod kernels;
pub mod loops;
pub mod parsers;
pub mod programs;
pub mod shares;

use std::fs;
use std::ops::Range;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow};
use fugato_machine::{Machine, builtin_names};

#[derive(clap::Args)]
struct Cores {
    /// A built-in core, or the path of a description; may repeat [default: every built-in in-order core]
    #[arg(long, value_name = "T")]
    target: Vec<String>,
    /// Threads [default: one for each processor]
    #[arg(long, value_name = "J")]
    jobs: Option<usize>,
}

#[derive(clap::Args)]
struct Campaign {
    #[command(flatten)]
    cores: Cores,
    /// The seed of the first case. The others count up from it
    #[arg(long, value_name = "S", default_value_t = 0)]
    seed: u64,
    /// Cases for each core
    #[arg(long, value_name = "N", default_value_t = 10_000)]
    count: u64,
    /// How many failures of each kind to shrink and save, for each core
    #[arg(long, value_name = "N", default_value_t = 3)]
    keep: usize,
    /// Where to save them
    #[arg(long, value_name = "DIR", default_value = "target/fuzz-failures")]
    save: PathBuf,
    /// Print the case of the seed, and do not run it
    #[arg(long, requires = "target")]
    print: bool,
    /// Judge one saved case, and print what it became
    #[arg(long, value_name = "FILE", conflicts_with_all = ["seed", "count", "print"])]
    replay: Option<PathBuf>,
}

impl Cores {
    /// Does the work for each core, given as the user named it, and tells whether all was well on all.
    fn each(&self, work: impl Fn(&str, Machine) -> Result<bool> + Sync) -> Result<bool> {
        let threads = rayon::ThreadPoolBuilder::new().num_threads(self.jobs.unwrap_or(0));
        let pool = threads.stack_size(fugato_ir::STACK_BYTES).build()?;
        let all = Vec::from_iter(builtin_names().map(str::to_owned));
        let targets = if self.target.is_empty() { &all } else { &self.target };
        let mut is_well = true;
        for target in targets {
            let machine = load(target)?;
            if machine.issue.buffered.is_empty() || !self.target.is_empty() {
                // On a thread of the pool, the driver's parallel loops cost no handover.
                is_well &= pool.install(|| work(target, machine))?;
            }
        }
        Ok(is_well)
    }
}

impl Campaign {
    fn seeds(&self) -> Range<u64> {
        self.seed..self.seed.saturating_add(self.count)
    }

    /// The seeds in runs of that length, after each of which progress is shown.
    fn batches(&self, length: u64) -> impl Iterator<Item = Range<u64>> {
        let end = self.seeds().end;
        self.seeds().step_by(length as usize).map(move |start| start..end.min(start.saturating_add(length)))
    }
}

fn load(target: &str) -> Result<Machine> {
    if let Some(machine) = Machine::builtin(target) {
        return Ok(machine);
    }
    let path = Path::new(target);
    let folder = path.parent().unwrap_or(Path::new(""));
    let mut read_part = |part: &Path| read(&folder.join(part)).map_err(|error| format!("{error:#}"));
    Machine::from_description_with(&read(path)?, &mut read_part)
        .map_err(|mistake| anyhow!("{target}: {mistake}"))
}

fn read(path: &Path) -> Result<String> {
    fs::read_to_string(path).with_context(|| format!("cannot read {}", path.display()))
}

fn save(folder: &Path, name: &str, text: &str) -> Result<PathBuf> {
    let path = folder.join(name);
    let saved = fs::create_dir_all(folder).and_then(|()| fs::write(&path, text));
    saved.with_context(|| format!("cannot write {}", path.display()))?;
    Ok(path)
}

/// Shrinking would repeat a panic's report hundreds of times. A replay shows it.
fn hide_compiler_panics() {
    let report = std::panic::take_hook();
    std::panic::set_hook(Box::new(move |panic| {
        if panic.location().is_none_or(|location| !location.file().starts_with("crates")) {
            report(panic);
        }
    }));
}

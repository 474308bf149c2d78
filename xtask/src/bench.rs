//! `cargo xtask bench`: builds a release binary and hands it to the scripts of `bench`.

use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::Result;

use crate::process::{execute, release_binary, root, stdout_of};
use crate::{fuzz, setup};

#[derive(clap::Args)]
pub struct Arguments {
    /// Kernel files, or folders of them [default: bench/kernels]
    kernels: Vec<PathBuf>,
    /// A target to measure; may repeat [default: all that the referee can time]
    #[arg(long)]
    target: Vec<String>,
    /// Time every kernel at this size, not at its own
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
    size: Option<u32>,
    /// Measure `compile` on the C against the best peer, and not `optimize` on clang's assembly
    #[arg(long)]
    compile: bool,
    /// Measure all that docs/performance.md reports, and write that page and its chart
    #[arg(long, conflicts_with_all = ["kernels", "target", "size", "compile"])]
    page: bool,
    /// Measure this program and build nothing
    #[arg(long, value_name = "PROGRAM")]
    fugato: Option<PathBuf>,
}

pub fn run(arguments: &Arguments) -> Result<()> {
    setup::system_packages()?;
    let fugato = arguments.fugato.clone().map_or_else(release_binary, Ok)?;
    if arguments.page {
        return write_page(&fugato);
    }
    // It stays in the user's folder, to which the paths that they gave are relative.
    let mut measure = Command::new("python3");
    measure.arg(root().join("bench/measure.py")).arg("--fugato").arg(fugato);
    measure.args(arguments.target.iter().map(|target| format!("--target={target}")));
    measure.args(arguments.size.map(|size| format!("--size={size}")));
    measure.args(arguments.compile.then_some("--compile"));
    execute(measure.args(&arguments.kernels))
}

fn write_page(fugato: &Path) -> Result<()> {
    let shares = tempfile::NamedTempFile::new()?;
    std::fs::write(
        &shares,
        stdout_of(fuzz::fuzzer("shares").args(["--target=shave", "--target=kv3-2", "--target=st231"]))?,
    )?;
    let mut page = Command::new("python3");
    execute(
        page.arg(root().join("bench/page.py")).arg("--fugato").arg(fugato).arg("--shares").arg(shares.path()),
    )
}

//! `cargo xtask corpus`: takes other people's C and assembly through fugato, and prints the tables of
//! `docs/corpus.md`. It fails on a warning, on output that differs, and on a missed limit.

mod build;
mod compiled;
mod listing;
mod mca;
mod sources;
mod trace;
mod written;

use std::fs;
use std::path::PathBuf;

use anyhow::{Result, ensure};
use clap::ValueEnum;

use crate::process::{release_binary, target_folder};
use crate::setup;
use build::Toolchain;
use sources::{Crates, Part};

#[derive(clap::Args)]
pub struct Arguments {
    /// What to build [default: all]
    parts: Vec<Part>,
    /// A compiler for the C libraries; may repeat [default: all]
    #[arg(long)]
    toolchain: Vec<Toolchain>,
    /// Measure this program and build nothing
    #[arg(long, value_name = "PROGRAM")]
    fugato: Option<PathBuf>,
}

/// What all measurements share.
struct Session {
    fugato: PathBuf,
    /// Where objects, remarks and programs are left.
    folder: PathBuf,
    /// Each requirement that was not met. They are told at the end, so that one does not hide the figures.
    faults: Vec<String>,
}

impl Session {
    fn require(&mut self, holds: bool, fault: impl FnOnce() -> String) {
        self.faults.extend((!holds).then(fault));
    }

    fn empty_folder(&self, name: &str) -> Result<PathBuf> {
        let folder = self.folder.join(name);
        if folder.exists() {
            fs::remove_dir_all(&folder)?;
        }
        fs::create_dir_all(&folder)?;
        Ok(folder)
    }
}

pub fn run(arguments: &Arguments) -> Result<()> {
    setup::system_packages()?;
    let crates = Crates::fetch()?;
    let fugato = std::path::absolute(arguments.fugato.clone().map_or_else(release_binary, Ok)?)?;
    let mut session = Session { fugato, folder: target_folder().join("corpus"), faults: Vec::new() };
    let libraries = chosen(&arguments.parts).iter().map(|&part| crates.library(part));
    let (by_hand, in_c): (Vec<_>, Vec<_>) =
        libraries.collect::<Result<Vec<_>>>()?.into_iter().partition(|library| !library.assembly.is_empty());
    if !in_c.is_empty() {
        compiled::measure(&mut session, &in_c, chosen(&arguments.toolchain))?;
    }
    if !by_hand.is_empty() {
        written::measure(&mut session, &by_hand)?;
    }
    ensure!(session.faults.is_empty(), "the corpus shows faults:\n{}", session.faults.join("\n"));
    Ok(())
}

fn chosen<T: ValueEnum>(given: &[T]) -> &[T] {
    if given.is_empty() { T::value_variants() } else { given }
}

/// Prints a Markdown table whose first column is text, and whose others are figures.
fn print_table(heading: &[&str], rows: &[Vec<String>]) {
    println!("| {} |\n|---|{}", heading.join(" | "), "--:|".repeat(heading.len() - 1));
    rows.iter().for_each(|row| println!("| {} |", row.join(" | ")));
    println!();
}

fn ratio(above: f64, below: f64) -> String {
    format!("{:.2}x", above / below)
}

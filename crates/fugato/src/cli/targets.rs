//! `fugato targets`: the built-in cores, and what a description lacks.

use std::collections::BTreeMap;
use std::fmt::Write;

use clap::Args;
use fugato_machine::{Machine, builtin_names};

use super::{Failure, load_core, write_text};

#[derive(Args)]
pub struct Arguments {
    /// Point at the mistakes of a description, and list what cannot be compiled or pipelined with it yet
    #[arg(long, value_name = "FILE")]
    check: Option<String>,
}

pub fn run(arguments: &Arguments) -> Result<(), Failure> {
    let text = match &arguments.check {
        Some(target) => account_of(&load_core(target)?),
        None => list(&Vec::from_iter(builtin_names().filter_map(Machine::builtin))),
    };
    write_text(None, &text)
}

/// Only a core's own line starts at the margin. The limits that all models share are given once.
fn list(cores: &[Machine]) -> String {
    let width = cores.iter().map(|core| core.name.len()).max().unwrap_or(0);
    let is_shared = |limit: &&String| cores.iter().all(|core| core.limits.contains(limit));
    let mut text = String::new();
    for core in cores {
        let _ = writeln!(text, "{:width$}  {}", core.name, core.summary);
        for limit in core.limits.iter().filter(|limit| !is_shared(limit)) {
            let _ = writeln!(text, "{:width$}  - {limit}", "");
        }
    }
    let _ = writeln!(text, "\n{:width$}  In every model:", "");
    for limit in cores.iter().take(1).flat_map(|core| &core.limits).filter(is_shared) {
        let _ = writeln!(text, "{:width$}  - {limit}", "");
    }
    text
}

fn account_of(machine: &Machine) -> String {
    let mut text = format!("{}: no mistakes in {} forms\n", machine.name, machine.form_ids().count());
    let mut gaps: BTreeMap<&str, Vec<String>> = BTreeMap::new();
    for gap in machine.recipe_gaps() {
        gaps.entry(gap.needed_for).or_default().push(gap.what);
    }
    // Reasons that differ only in their numbers, such as those of registers, count as one.
    let mut by_reason: BTreeMap<String, (String, Vec<String>)> = BTreeMap::new();
    for (operation, error) in fugato_driver::unselectable(machine) {
        let gist = error.message.replace(|c: char| c.is_ascii_digit(), "");
        by_reason.entry(gist).or_insert((error.message, Vec::new())).1.push(operation);
    }
    if gaps.is_empty() && by_reason.is_empty() {
        text += "It has every recipe, and every scalar operation can be compiled, if only to a call.\n";
    }
    for (purpose, missing) in gaps {
        text += &section(&format!("Recipes that are needed for {purpose}"), missing);
    }
    let reasons =
        by_reason.into_values().map(|(reason, operations)| format!("{reason}: {}", listed(operations)));
    text + &section("Operations that cannot be selected yet", reasons.collect())
}

/// One missing instruction may stop hundreds of operations.
fn listed(mut operations: Vec<String>) -> String {
    const MOST_LISTED: usize = 12;
    let others = operations.split_off(operations.len().min(MOST_LISTED)).len();
    operations.extend((others > 0).then(|| format!("and {others} more")));
    operations.join(", ")
}

fn section(title: &str, items: Vec<String>) -> String {
    match items.is_empty() {
        true => String::new(),
        false => items.iter().fold(format!("\n{title}:\n"), |text, item| format!("{text}- {item}\n")),
    }
}

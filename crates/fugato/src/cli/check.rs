//! `fugato check`: proves two assembly files equivalent, or checks the bundles of one.

use std::path::{Path, PathBuf};

use fugato::{Proof, Source};
use fugato_machine::{Machine, Reg};

use super::progress::with_progress;
use super::{AssemblyOptions, Failure, TargetOptions, write_text};

#[derive(clap::Args)]
pub struct Arguments {
    /// The original assembly, or `-` for standard input
    #[arg(value_name = "BEFORE.s")]
    before: PathBuf,
    /// The rewritten assembly. Without it, the bundles of the first file are checked
    #[arg(value_name = "AFTER.s")]
    after: Option<PathBuf>,
    /// The registers that hold results, such as `x0,v0`, or `none` [default: all that the ABI allows]
    #[arg(long, value_name = "REGISTERS", value_delimiter = ',', requires = "after")]
    results: Option<Vec<String>>,
    #[command(flatten)]
    target: TargetOptions,
    #[command(flatten)]
    assembly: AssemblyOptions,
}

pub fn run(arguments: &Arguments) -> Result<(), Failure> {
    let machine = arguments.target.load()?;
    let read = |path| arguments.assembly.read(path, &machine);
    let Some(after) = &arguments.after else {
        let input = read(&arguments.before)?;
        return check_bundles(input.name(), &input.expand()?);
    };
    if arguments.before == Path::new("-") && after == Path::new("-") {
        return Err(Failure::usage("only one of the two files can be standard input"));
    }
    let results = arguments.results.as_deref().map(|names| result_registers(names, &machine)).transpose()?;
    let (old, new) = (read(&arguments.before)?, read(after)?);
    let (old, new) = (old.expand()?, new.expand()?);
    let proofs = with_progress("proving", || fugato::check(&old, &new, results.as_deref()))?;
    write_text(None, &proofs.iter().map(summary).collect::<String>())
}

fn result_registers(names: &[String], machine: &Machine) -> Result<Vec<Reg>, Failure> {
    let mut results = Vec::new();
    for name in names.iter().map(|name| name.trim().to_ascii_lowercase()).filter(|name| name != "none") {
        let unknown = || Failure::usage(format!("{} has no register `{name}`", machine.name));
        let (first, class) = machine.registers.find(&name).ok_or_else(unknown)?;
        results.extend(
            (0..machine.registers.class(class).tuple).map(|member| machine.registers.member(first, member)),
        );
    }
    Ok(results)
}

fn summary(proof: &Proof) -> String {
    let detail = match (proof.cuts, proof.loops.as_slice()) {
        (0, _) => " (the same text)".to_owned(),
        (_, []) => String::new(),
        (_, loops) => format!(" for every trip count of {}", loops.join(", ")),
    };
    let assumed = if proof.assumptions.is_empty() { "" } else { ", assuming " };
    format!("{}: proven{detail}{assumed}{}\n", proof.function, proof.assumptions.join("; "))
}

fn check_bundles(name: &str, input: &Source) -> Result<(), Failure> {
    let (checked, unchecked) = fugato::check_bundles(input)
        .map_err(|hazards| Failure::all(hazards.into_iter().map(Failure::from)))?;
    let kind = if input.machine.syntax.has_bundles() { "bundle" } else { "instruction" };
    let plural = if checked == 1 { "" } else { "s" };
    let note = if unchecked > 0 {
        format!("; {unchecked} more not described, so not checked")
    } else {
        String::new()
    };
    write_text(None, &format!("{name}: no hazards in {checked} {kind}{plural}{note}\n"))
}

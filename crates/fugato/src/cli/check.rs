//! `fugato check`: proves two assembly files equivalent, or checks the bundles of one.

use std::path::{Path, PathBuf};

use fugato_asm::{Module, Source};
use fugato_base::Diagnostic;
use fugato_check::{Comparison, Counterexample, Proof, Sequential, Side, Trials, Unproven, hazards};
use fugato_machine::{Machine, Reg};
use fugato_sim::Program;

use super::{AssemblyOptions, Failure, TargetOptions, write_text};

/// Calls that are simulated in search of a counterexample.
const TRIALS: u64 = 240;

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
    let results = result_registers(arguments.results.as_deref(), &machine)?;
    let (old, new) = (read(&arguments.before)?, read(after)?);
    let (old, new) = (old.expand()?, new.expand()?);
    let (before, after) = (parse(&old)?, parse(&new)?);
    let sequential =
        |module, source: &Source| Sequential::new(module).map_err(|mistake| source.locate(mistake));
    let (old_meaning, new_meaning) = (sequential(&before, &old)?, sequential(&after, &new)?);
    match Comparison::of_timed(&old_meaning, &new_meaning).with_results(&results).prove_all() {
        Ok(proofs) => write_text(None, &proofs.iter().map(summary).collect::<String>()),
        Err(unproven) => {
            let input = if unproven.side == Side::Before { &old } else { &new };
            let message = verdict(&unproven, counterexample(&before, &after, &unproven, &results));
            Err(input.locate(Diagnostic { message, ..unproven.reason }).into())
        }
    }
}

fn parse<'a>(input: &'a Source) -> Result<Module<'a>, Failure> {
    let module = input.parse()?;
    if module.functions.is_empty() {
        return Err(input.locate(Diagnostic::new("this file has no code")).into());
    }
    Ok(module)
}

fn result_registers(names: Option<&[String]>, machine: &Machine) -> Result<Vec<Reg>, Failure> {
    let Some(names) = names else { return Ok(machine.abi.results().collect()) };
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

/// Tries the function that was not proven, or all of them if it is their surroundings that differ.
fn counterexample(
    before: &Module,
    after: &Module,
    unproven: &Unproven,
    results: &[Reg],
) -> Option<Counterexample> {
    let (original, rewritten) = (Program::link(before).ok()?, Program::link(after).ok()?);
    let names = before.functions.iter().map(|function| &function.name);
    let mut names = names.filter(|&name| unproven.function.as_ref().is_none_or(|failed| failed == name));
    names.find_map(|name| Trials::new(&original, name, results, TRIALS)?.counterexample(&rewritten))
}

fn verdict(unproven: &Unproven, counterexample: Option<Counterexample>) -> String {
    match counterexample {
        Some(counterexample) => {
            format!("different: {counterexample}. The proof stops because {}", unproven.reason)
        }
        None => unproven.to_string(),
    }
}

fn check_bundles(name: &str, input: &Source) -> Result<(), Failure> {
    let module = parse(input)?;
    let mut failures: Vec<Failure> =
        hazards(&module).into_iter().map(|hazard| input.locate(hazard).into()).collect();
    if let Some(last) = failures.pop() {
        failures.iter().for_each(|failure| _ = failure.report());
        return Err(last);
    }
    let bundles = || module.statements.iter().filter_map(|statement| statement.bundle());
    let unchecked = bundles().filter(|bundle| !bundle.undescribed.is_empty()).count();
    let checked = bundles().count() - unchecked;
    let kind = if module.machine.syntax.has_bundles() { "bundle" } else { "instruction" };
    let plural = if checked == 1 { "" } else { "s" };
    let note = if unchecked > 0 {
        format!("; {unchecked} more not described, so not checked")
    } else {
        String::new()
    };
    write_text(None, &format!("{name}: no hazards in {checked} {kind}{plural}{note}\n"))
}

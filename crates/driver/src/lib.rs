//! Runs the passes in order: pipeline each loop, schedule the straight code, prove the result.
//!
//! Each pass reads text and writes text, so what is proven is exactly what the user gets.

mod advice;
mod compile;
mod growth;
mod rewrite;
mod timed;
mod variants;

use fugato_asm::{Function, Module};
use fugato_base::{Diagnostic, LoopRemark, no_such_name};
use fugato_check::{Comparison, Proof};
use fugato_machine::Machine;
pub use fugato_pipeline::{Comments, Counsel, Pass, Settings};
use fugato_pipeline::{LoopOutcome, pipeline_function};
use rayon::prelude::*;

pub use compile::{
    CompileError, CompileSettings, Compiled, compile, compile_with, prepare, prepare_with, unselectable,
};
use rewrite::{Objection, Reach, Rewritten, retreat};
use timed::Timed;

/// The rewritten file, and the account of what was done.
#[derive(Clone, Debug, Default)]
pub struct Optimized {
    pub text: String,
    /// One for each innermost loop, in the order of the text.
    pub loops: Vec<LoopRemark>,
    /// Each tells of a rewrite that was given up because of a fault in fugato.
    pub warnings: Vec<String>,
    pub dumps: Vec<Dump>,
}

/// What a pass left, as text.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Dump {
    pub pass: Pass,
    /// The loop that it is about, if it is not about the whole file.
    pub subject: Option<String>,
    pub text: String,
}

/// Software-pipelines the loops of an assembly file, and schedules the rest.
///
/// A function whose proof fails is rewritten again with less: without the pipeline at fault, then without
/// any, and in the end not at all.
///
/// # Errors
/// If the text is malformed.
pub fn optimize(text: &str, machine: &Machine, settings: &Settings) -> Result<Optimized, Diagnostic> {
    match machine.exposes_timing() {
        true => timed::optimize(text, machine, settings),
        false => {
            let input = Module::parse(text, machine)?;
            check_selection(&input, settings)?;
            run_passes(&input, &growth::with_limits(settings, &input), None)
        }
    }
}

fn check_selection(input: &Module, settings: &Settings) -> Result<(), Diagnostic> {
    let names = || input.functions.iter().map(|function| &*function.name);
    match settings.functions.iter().find(|&wanted| names().all(|name| name != wanted)) {
        Some(unknown) => {
            Err(Diagnostic::new(format!("this file has {}", no_such_name("function", unknown, names()))))
        }
        None => Ok(()),
    }
}

/// As [`optimize`], for text that is to be read bundle by bundle on any core. The result is timed if the
/// core exposes its timing.
///
/// # Errors
/// If the text is malformed, or has an instruction that cannot be timed.
pub fn optimize_sequential(
    text: &str,
    machine: &Machine,
    settings: &Settings,
) -> Result<Optimized, Diagnostic> {
    match machine.exposes_timing() {
        true => timed::finish(text, machine, settings),
        false => run_passes(&Module::parse(text, machine)?, settings, None),
    }
}

fn run_passes(input: &Module, settings: &Settings, timed: Option<&Timed>) -> Result<Optimized, Diagnostic> {
    let is_open = |function: &Function| {
        settings.selects(&function.name) && timed.is_none_or(|timed| timed.obstacle(&function.name).is_none())
    };
    let pipelines =
        |function| if is_open(function) { pipeline_function(input, function, settings) } else { Vec::new() };
    let mut loops: Vec<Vec<LoopOutcome>> = input.functions.par_iter().map(pipelines).collect();
    let mut reaches = Vec::from_iter(
        input
            .functions
            .iter()
            .map(|function| if is_open(function) { Reach::Everything } else { Reach::Nothing }),
    );
    let mut warnings = Vec::new();
    loop {
        let mut rewritten = Rewritten::new(input, &loops, &reaches, settings);
        let verdicts = match (&mut rewritten, timed) {
            (Ok(rewritten), Some(timed)) => timed.expose(input, &mut rewritten.finished, settings),
            (Ok(rewritten), None) if settings.allows(Pass::Prove) => input
                .parse_rewrite(&rewritten.finished)
                .map(|output| verdicts(input, &Comparison::new(input, &output))),
            (Ok(_), None) => Ok(Vec::new()),
            (Err(unreadable), _) => Err(unreadable.clone()),
        };
        let verdicts =
            verdicts.unwrap_or_else(|unreadable| vec![Err(Objection::to_text(&unreadable)); reaches.len()]);
        if let Ok(rewritten) = rewritten
            && verdicts.iter().all(Result::is_ok)
        {
            let core = timed.map_or(input.machine, |timed| timed.core);
            if growth::shrink(input, (&rewritten.finished, core), (&mut loops, &mut reaches), settings) {
                continue;
            }
            advice::for_assembly(input, &mut loops, settings);
            let proofs: Vec<Proof> = verdicts.into_iter().flatten().collect();
            let dumps = dumps(&loops, &rewritten, &proofs, settings);
            let remarks = loops.into_iter().flatten().map(|outcome| final_remark(outcome.remark, settings));
            return Ok(Optimized { text: rewritten.finished, loops: remarks.collect(), warnings, dumps });
        }
        let mut has_retreated = false;
        for (at, objection) in
            verdicts.into_iter().enumerate().filter_map(|(at, verdict)| Some((at, verdict.err()?)))
        {
            has_retreated |= retreat(&mut loops[at], &mut reaches[at], &objection);
            let (name, why) = (&input.functions[at].name, objection.reason);
            warnings.push(format!(
                "a rewrite of `{name}` failed its proof and was undone; please report this as a bug: {why}"
            ));
        }
        if !has_retreated {
            return Err(Diagnostic::new(format!("internal error: {}", warnings.pop().unwrap_or_default())));
        }
    }
}

/// One verdict for each function of the input.
fn verdicts(input: &Module, comparison: &Comparison) -> Vec<Result<Proof, Objection>> {
    let verdict = |function: &Function| {
        comparison
            .prove(&function.name)
            .map_err(|unproven| Objection { reason: unproven.reason.to_string(), kernel: unproven.kernel })
    };
    input.functions.par_iter().map(verdict).collect()
}

fn final_remark(mut remark: LoopRemark, settings: &Settings) -> LoopRemark {
    if let Some(figures) = &mut remark.pipeline {
        figures.proven = settings.allows(Pass::Prove);
    }
    remark
}

fn dumps(
    loops: &[Vec<LoopOutcome>],
    rewritten: &Rewritten,
    proofs: &[Proof],
    settings: &Settings,
) -> Vec<Dump> {
    let of_loops = loops.iter().flatten().flat_map(|LoopOutcome { remark, dumps, .. }| {
        let subject = format!("{}:{}", remark.function, remark.line);
        dumps.iter().map(move |dump| Dump {
            pass: dump.pass,
            subject: Some(subject.clone()),
            text: dump.text.clone(),
        })
    });
    let proof = |Proof { function, cuts, loops, assumptions }: &Proof| {
        let (loops, assumptions) = (loops.join(", "), assumptions.join("; "));
        format!("{function}: {cuts} cut points, pipelined loops [{loops}], assumed [{assumptions}]\n")
    };
    let proofs: String = proofs.iter().map(proof).collect();
    let of_file = [
        (Pass::Pipeline, &rewritten.pipelined),
        (Pass::Schedule, &rewritten.scheduled),
        (Pass::Superblock, &rewritten.scheduled),
        (Pass::Move, &rewritten.finished),
        (Pass::Fill, &rewritten.finished),
        (Pass::Prove, &proofs),
    ];
    let wanted = of_file.into_iter().filter(|(pass, _)| settings.dumped.contains(pass));
    of_loops.chain(wanted.map(|(pass, text)| Dump { pass, subject: None, text: text.clone() })).collect()
}

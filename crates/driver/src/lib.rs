//! Runs the passes in order: pipeline each loop, schedule the straight code, prove the result.
//!
//! Each pass reads text and writes text, so what is proven is exactly what the user gets.

mod compile;
mod rewrite;

use fugato_asm::Module;
use fugato_base::{Diagnostic, LoopRemark, LoopStatus};
use fugato_check::{Comparison, Proof};
use fugato_machine::Machine;
use fugato_pipeline::{LoopOutcome, pipeline_function};
pub use fugato_pipeline::{Pass, Settings};
use rayon::prelude::*;

pub use compile::{CompileError, CompileSettings, Compiled, compile, prepare};
use rewrite::{Reach, Rewritten};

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
/// A function whose proof fails is rewritten again with less, and in the end not at all.
///
/// # Errors
/// If the text is malformed.
pub fn optimize(text: &str, machine: &Machine, settings: &Settings) -> Result<Optimized, Diagnostic> {
    let input = Module::parse(text, machine)?;
    let loops: Vec<Vec<LoopOutcome>> =
        input.functions.par_iter().map(|function| pipeline_function(&input, function, settings)).collect();
    let mut reaches = vec![Reach::Everything; loops.len()];
    let mut warnings = Vec::new();
    loop {
        let rewritten = Rewritten::new(&input, &loops, &reaches, settings);
        let verdicts = match &rewritten {
            Ok(rewritten) if settings.allows(Pass::Prove) => prove(&input, &rewritten.scheduled),
            Ok(_) => Vec::new(),
            Err(unreadable) => vec![Err(unreadable.to_string()); reaches.len()],
        };
        if let Ok(rewritten) = rewritten
            && verdicts.iter().all(Result::is_ok)
        {
            let proofs: Vec<Proof> = verdicts.into_iter().flatten().collect();
            let dumps = dumps(&loops, &rewritten, &proofs, settings);
            let remarks = loops.into_iter().zip(reaches).flat_map(|(own, reach)| {
                own.into_iter().map(move |outcome| final_remark(outcome.remark, reach, settings))
            });
            return Ok(Optimized { text: rewritten.scheduled, loops: remarks.collect(), warnings, dumps });
        }
        let before = reaches.clone();
        for ((function, reach), verdict) in input.functions.iter().zip(&mut reaches).zip(verdicts) {
            let Err(why) = verdict else { continue };
            *reach = reach.lowered();
            let name = &function.name;
            warnings.push(format!(
                "a rewrite of `{name}` failed its proof and was undone; please report this as a bug: {why}"
            ));
        }
        if reaches == before {
            return Err(Diagnostic::new(format!("internal error: {}", warnings.pop().unwrap_or_default())));
        }
    }
}

/// One verdict for each function of the input.
fn prove(input: &Module, output: &str) -> Vec<Result<Proof, String>> {
    let output = match input.parse_rewrite(output) {
        Ok(output) => output,
        Err(unreadable) => return vec![Err(unreadable.to_string()); input.functions.len()],
    };
    let comparison = Comparison::new(input, &output);
    let verdict = |function: &fugato_asm::Function| {
        comparison.prove(&function.name).map_err(|unproven| unproven.reason.to_string())
    };
    input.functions.par_iter().map(verdict).collect()
}

fn final_remark(mut remark: LoopRemark, reach: Reach, settings: &Settings) -> LoopRemark {
    match &mut remark.pipeline {
        Some(figures) if reach == Reach::Everything => figures.proven = settings.allows(Pass::Prove),
        Some(_) => {
            (remark.status, remark.pipeline) = (LoopStatus::Kept, None);
            remark.reason = "its pipeline failed its proof".to_owned();
        }
        None => {}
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
        (Pass::Prove, &proofs),
    ];
    let wanted = of_file.into_iter().filter(|(pass, _)| settings.dumped.contains(pass));
    of_loops.chain(wanted.map(|(pass, text)| Dump { pass, subject: None, text: text.clone() })).collect()
}

//! The way through the passes for a core that exposes its timing.
//!
//! The passes get sequential text for the core's view, and their output is then padded. The proof is of that timed
//! text: the checker gives it a sequential meaning by itself, as it does for the input.

use fugato_asm::{Edit, Module, apply_edits};
use fugato_base::{Diagnostic, LoopRemark};
use fugato_check::{Comparison, Finding, Proof, Sequential, Severity};
use fugato_machine::{Freedoms, Machine};
use fugato_pipeline::{Pass, Settings, expose_function};
use rayon::prelude::*;

use crate::rewrite::Objection;
use crate::{Optimized, check_selection, growth, run_passes, verdicts};

/// What the passes started from.
pub(crate) struct Timed<'a> {
    pub core: &'a Machine,
    input: Sequential<'a>,
}

/// Optimizes timed text. A function that has no sequential meaning stays as it is.
pub(crate) fn optimize(text: &str, core: &Machine, settings: &Settings) -> Result<Optimized, Diagnostic> {
    let written = Module::parse(text, core)?;
    check_selection(&written, settings)?;
    let settings = &growth::with_limits(settings, &written);
    let timed = Timed { core, input: Sequential::of_functions(&written, |name| settings.selects(name))? };
    if let Some(finding) =
        timed.input.findings.first().filter(|finding| finding.severity == Severity::Collision)
    {
        return Err(finding.diagnostic.clone());
    }
    let view = view_of(core, settings);
    let is_frozen = timed.input.findings.iter().any(|finding| finding.severity == Severity::Escapes);
    let sequential = if is_frozen { text.to_owned() } else { timed.input.text(&written, &view) };
    let module = Module::parse(&sequential, &view)?;
    let mut optimized = match is_frozen {
        true => Optimized { text: text.to_owned(), ..Optimized::default() },
        false => run_passes(&module, settings, Some(&timed))?,
    };
    restore_lines(&mut optimized.loops, &module, &written);
    let obstacles = written.functions.iter().filter_map(|function| timed.input.obstacle(&function.name));
    let obstacles = obstacles
        .filter(|finding| settings.selects(&finding.function) || finding.severity == Severity::Escapes);
    optimized.warnings.extend(obstacles.map(|finding| warning(finding, text)));
    Ok(optimized)
}

/// Optimizes and times text that is to be read bundle by bundle.
pub(crate) fn finish(text: &str, core: &Machine, settings: &Settings) -> Result<Optimized, Diagnostic> {
    let timed = Timed { core, input: Sequential::already(Module::parse(text, core)?) };
    run_passes(&Module::parse(text, &view_of(core, settings))?, settings, Some(&timed))
}

pub(crate) fn view_of(core: &Machine, settings: &Settings) -> Machine {
    core.sequential_view(Freedoms {
        fills_slots: settings.allows(Pass::Fill),
        moves_units: settings.allows(Pass::Move),
    })
}

fn warning(Finding { function, severity, diagnostic }: &Finding, text: &str) -> String {
    let what =
        if *severity == Severity::Escapes { "the whole file".to_owned() } else { format!("`{function}`") };
    let line = diagnostic.span.map_or(0, |span| span.line_in(text));
    format!("{what} is left as it is, because of line {line}: {diagnostic}")
}

/// The sequential text has lost lines, but it has the same labels. Within a loop, its lines say nothing.
fn restore_lines(remarks: &mut [LoopRemark], sequential: &Module, written: &Module) {
    let lines = |module: &Module| {
        Vec::from_iter(module.statements.iter().filter(|own| own.label().is_some()).map(|own| own.line))
    };
    let (ours, theirs) = (lines(sequential), lines(written));
    for remark in remarks {
        let label = ours.partition_point(|&line| line <= remark.line).checked_sub(1);
        remark.line = label.and_then(|label| theirs.get(label).copied()).unwrap_or(remark.line);
        remark.explanation.map_lines(|_| None);
    }
}

impl Timed<'_> {
    /// Why the passes must leave the function alone, if they must.
    pub fn obstacle(&self, function: &str) -> Option<&Finding> {
        self.input.obstacle(function)
    }

    /// Replaces sequential text by timed text, and gives a verdict for each function of `input`.
    pub fn expose(
        &self,
        input: &Module,
        text: &mut String,
        settings: &Settings,
    ) -> Result<Vec<Result<Proof, Objection>>, Diagnostic> {
        let module = input.parse_rewrite(text)?;
        let exposed: Vec<Result<Vec<Edit>, String>> = (module.functions.par_iter())
            .map(|function| match self.obstacle(&function.name) {
                Some(_) => Ok(Vec::new()),
                None => expose_function(&module, function, self.core, settings),
            })
            .collect();
        if exposed.iter().any(Result::is_err) {
            let verdict = |own: Result<_, String>| {
                own.map(|_| Proof::default()).map_err(|reason| Objection { reason, kernel: None })
            };
            return Ok(exposed.into_iter().map(verdict).collect());
        }
        *text = apply_edits(module.text, exposed.iter().flatten().flatten());
        let output =
            Sequential::of_functions(&self.input.module.parse_rewrite(text)?, |name| settings.selects(name))?;
        let mut all = match settings.allows(Pass::Prove) {
            true => verdicts(input, &Comparison::new(&self.input.module, &output.module)),
            false => vec![Ok(Proof::default()); input.functions.len()],
        };
        for (function, verdict) in input.functions.iter().zip(&mut all) {
            if let Some(finding) =
                output.obstacle(&function.name).filter(|_| self.obstacle(&function.name).is_none())
            {
                *verdict = Err(Objection::to_text(&finding.diagnostic));
            }
        }
        Ok(all)
    }
}

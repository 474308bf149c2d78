//! Optimizes assembly as people write it: expands it, runs the passes, and takes the result back.

use fugato_asm::{Source, SourceError, SourceFile};
use fugato_base::Diagnostic;
use fugato_driver::{Comments, Optimized, Settings};
use fugato_machine::Machine;

/// Software-pipelines the loops of an assembly file, and schedules the rest.
///
/// # Errors
/// If the text is malformed, or includes a file. [`optimize_source`] can follow includes.
pub fn optimize(text: &str, machine: &Machine, settings: &Settings) -> Result<Optimized, Diagnostic> {
    let file = SourceFile { name: "the input".to_owned(), text: text.to_owned() };
    let include = |name: &str| Err(format!("`{name}` cannot be included: only this text was given"));
    let source = Source::expand(file, machine, &include).map_err(|mistake| mistake.diagnostic)?;
    optimize_source(&source, settings).map_err(|mistake| mistake.diagnostic)
}

/// The same for a file that is already expanded. Remarks name its lines, and the result is that file with
/// only those lines expanded that a rewrite touches.
///
/// # Errors
/// If a statement is malformed.
pub fn optimize_source(source: &Source, settings: &Settings) -> Result<Optimized, SourceError> {
    // Only the source's own parser knows which lines an error should mention.
    let located = |mistake| source.parse().err().unwrap_or_else(|| source.locate(mistake));
    let mut optimized = fugato_driver::optimize(source.plain(), source.machine, settings).map_err(located)?;
    for remark in &mut optimized.loops {
        remark.line = source.user_line(remark.line);
        remark.explanation.map_lines(|operation| Some(source.user_line(operation.line?)));
    }
    if settings.comments != Comments::None {
        let told = optimized
            .loops
            .iter()
            .filter(|remark| remark.pipeline.is_some() || settings.comments == Comments::All);
        optimized.text = fugato_report::annotate(
            &optimized.text,
            &source.machine.syntax.comment,
            told.map(|remark| ("", remark)),
        );
    }
    match source.carry_back(&optimized.text) {
        Some(text) => optimized.text = text,
        None => optimized
            .warnings
            .push("the file's macros would change the new code, so all of them were expanded".to_owned()),
    }
    Ok(optimized)
}

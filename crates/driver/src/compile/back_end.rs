//! Hands generated code to the passes of `optimize`, and turns their remarks back to the source's lines.

use std::collections::BTreeMap;

use fugato_base::Widening;
use fugato_codegen::Generated;
use fugato_ir::{LoopHints, Position};
use fugato_machine::{Instruction, Machine};

use super::{CompileError, Compiled};
use crate::{Settings, optimize_sequential};

pub(super) fn finish(
    generated: &Generated,
    files: &[String],
    machine: &Machine,
    settings: &Settings,
    mut dumps: Vec<(String, String)>,
) -> Result<Compiled, CompileError> {
    let strict_functions = generated.volatile.iter().cloned().collect();
    let lines = Vec::from_iter(generated.text.lines());
    // Generated calls follow the ABI, so a function that its own file calls has its scratch registers like any other.
    let mut machine = machine.clone();
    machine.abi.holds_within_files = true;
    let optimized =
        optimize_sequential(&generated.text, &machine, &Settings { strict_functions, ..settings.clone() });
    let mut optimized = optimized.map_err(|mistake| {
        let line = mistake.span.and_then(|span| lines.get(span.line_in(&generated.text) - 1));
        let place = line.map(|line| format!(" in `{}`", line.trim())).unwrap_or_default();
        CompileError::at(Default::default(), format!("the assembly is malformed{place}: {mistake}"))
    })?;
    let mut loop_files = Vec::new();
    for remark in &mut optimized.loops {
        let label = lines.get(remark.line.wrapping_sub(1)).and_then(|line| line.strip_suffix(':'));
        let (position, hints) =
            label.and_then(|label| generated.loops.get(label)).copied().unwrap_or_default();
        let LoopHints { width, jam, most_trips, .. } = hints;
        remark.widening = (width > 1 || jam > 1).then_some(Widening { width, jam });
        if most_trips > 0 && remark.pipeline.is_none() {
            let times = if most_trips == 1 { "once".to_owned() } else { format!("{most_trips} times") };
            remark.reason = format!("it does only what a wider loop leaves over, at most {times}");
        }
        let origins = label.and_then(|label| generated.origins.get(label)).into_iter().flatten();
        let in_same_file = origins.filter(|(_, own)| own.file == position.file && own.line > 0);
        let by_text = |(instruction, own): &(Instruction, Position)| {
            (Vec::from_iter(machine.print(instruction).split_whitespace()).join(" "), own.line as usize)
        };
        let source_lines = BTreeMap::from_iter(in_same_file.rev().map(by_text));
        remark.explanation.map_lines(|operation| source_lines.get(&operation.text).copied());
        remark.line = position.line as usize;
        loop_files.push(files.get(position.file as usize).cloned().unwrap_or_default());
    }
    dumps.extend(optimized.dumps.into_iter().map(|dump| {
        (
            dump.subject.map_or_else(|| dump.pass.to_string(), |subject| format!("{} {subject}", dump.pass)),
            dump.text,
        )
    }));
    Ok(Compiled {
        text: optimized.text,
        loops: optimized.loops,
        loop_files,
        warnings: optimized.warnings,
        dumps,
    })
}

//! Keeps each function within its limit of instructions.

use std::collections::BTreeMap;

use fugato_asm::Module;
use fugato_machine::Machine;
use fugato_pipeline::{LoopOutcome, Settings};

use crate::rewrite::Reach;

pub(crate) type Sizes = BTreeMap<String, usize>;

/// The instructions of each function. It is empty for text that does not parse.
pub(crate) fn sizes_in(text: &str, core: &Machine) -> Sizes {
    Module::parse(text, core).map(|module| sizes(&module)).unwrap_or_default()
}

fn sizes(module: &Module) -> Sizes {
    module
        .functions
        .iter()
        .map(|function| (function.name.clone(), module.instruction_count(function)))
        .collect()
}

/// The limits that the settings give to functions of those sizes.
pub(crate) fn limits(settings: &Settings, sizes: Sizes) -> Sizes {
    let grown =
        |(name, size): (String, usize)| Some((name, (size as f64 * settings.max_growth?.max(1.0)) as usize));
    sizes.into_iter().filter_map(grown).chain(settings.size_limits.clone()).collect()
}

pub(crate) fn with_limits(settings: &Settings, input: &Module) -> Settings {
    Settings { size_limits: limits(settings, sizes(input)), ..settings.clone() }
}

/// Takes something back in each function of `output` that is too large. Tells whether it did.
pub(crate) fn shrink(
    input: &Module,
    (output, core): (&str, &Machine),
    (loops, reaches): (&mut [Vec<LoopOutcome>], &mut [Reach]),
    settings: &Settings,
) -> bool {
    if settings.size_limits.is_empty() {
        return false;
    }
    let (sizes, mut has_shrunk) = (sizes_in(output, core), false);
    for ((function, loops), reach) in input.functions.iter().zip(loops).zip(reaches) {
        let size_and_limit = sizes.get(&function.name).zip(settings.size_limits.get(&function.name));
        let excess = size_and_limit.map_or(0, |(size, limit)| size.saturating_sub(*limit));
        if excess > 0 {
            has_shrunk |= undo_least_useful(loops, excess)
                || std::mem::replace(reach, Reach::Nothing) != Reach::Nothing;
        }
    }
    has_shrunk
}

/// Undoes the pipelines that gain least for their size, until they make up for `excess`. Tells whether there was one.
fn undo_least_useful(loops: &mut [LoopOutcome], mut excess: usize) -> bool {
    let added = |outcome: &LoopOutcome| {
        outcome.remark.explanation.pipeline.as_ref().map_or(1, |pipeline| pipeline.instructions_added)
    };
    let worth = |outcome: &LoopOutcome| {
        let paces = outcome.remark.cycles_before.zip(outcome.remark.explanation.pace);
        paces.map_or(0.0, |(before, after)| (before - after) / added(outcome) as f64)
    };
    let mut pipelined = Vec::from_iter(loops.iter_mut().filter(|outcome| outcome.kernel_label.is_some()));
    pipelined.sort_by(|a, b| worth(a).total_cmp(&worth(b)));
    for outcome in &mut pipelined {
        if excess > 0 {
            excess = excess.saturating_sub(added(outcome));
            outcome.undo_for_size();
        }
    }
    !pipelined.is_empty()
}

//! Applies the pipelines to a file, and then schedules its straight code.

use std::collections::BTreeSet;

use fugato_asm::{Edit, Module, apply_edits};
use fugato_base::Diagnostic;
use fugato_pipeline::{LoopOutcome, Pass, Settings, schedule_function};
use rayon::prelude::*;

/// How much of a function may be rewritten.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Reach {
    Nothing,
    Everything,
}

/// Why a rewritten function was not accepted.
#[derive(Clone, Debug)]
pub(crate) struct Objection {
    pub reason: String,
    /// The label of the kernel that is to blame, if one is.
    pub kernel: Option<String>,
}

impl Objection {
    pub fn to_text(unreadable: &Diagnostic) -> Self {
        Self { reason: unreadable.to_string(), kernel: None }
    }
}

/// Gives up the least of a function's rewrite that may answer the objection. Tells whether anything was left.
pub(crate) fn retreat(loops: &mut [LoopOutcome], reach: &mut Reach, objection: &Objection) -> bool {
    let blamed = loops
        .iter()
        .position(|outcome| outcome.kernel_label.is_some() && outcome.kernel_label == objection.kernel);
    let undone = match blamed {
        Some(at) => &mut loops[at..=at],
        None => loops,
    };
    let mut was_pipelined = false;
    for outcome in undone.iter_mut().filter(|outcome| outcome.kernel_label.is_some()) {
        outcome.undo("its pipeline failed its proof");
        was_pipelined = true;
    }
    was_pipelined || std::mem::replace(reach, Reach::Nothing) != Reach::Nothing
}

/// The text after each pass.
pub(crate) struct Rewritten {
    pub pipelined: String,
    pub scheduled: String,
    /// The same, until it is timed for a core that exposes its timing.
    pub finished: String,
}

impl Rewritten {
    /// `loops` and `reaches` go by function. It fails only if the pipeliner wrote something unreadable.
    pub fn new(
        input: &Module,
        loops: &[Vec<LoopOutcome>],
        reaches: &[Reach],
        settings: &Settings,
    ) -> Result<Self, Diagnostic> {
        let outcomes = loops.iter().flatten();
        let pipelined = apply_edits(input.text, outcomes.clone().flat_map(|outcome| &outcome.edits));
        let kernels: BTreeSet<String> = outcomes.filter_map(|outcome| outcome.kernel_label.clone()).collect();

        let module = input.parse_rewrite(&pipelined)?;
        let functions = module.functions.par_iter().zip(reaches);
        let edits: Vec<Edit> = functions
            .filter(|(_, reach)| **reach != Reach::Nothing && settings.allows(Pass::Schedule))
            .flat_map_iter(|(function, _)| schedule_function(&module, function, settings, &kernels))
            .collect();
        let scheduled = apply_edits(&pipelined, &edits);
        Ok(Self { pipelined, finished: scheduled.clone(), scheduled })
    }
}

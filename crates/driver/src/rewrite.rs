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
    StraightCode,
    Everything,
}

impl Reach {
    pub fn lowered(self) -> Self {
        if self == Self::Everything { Self::StraightCode } else { Self::Nothing }
    }
}

/// The text after each pass.
pub(crate) struct Rewritten {
    pub pipelined: String,
    pub scheduled: String,
}

impl Rewritten {
    /// `loops` and `reaches` go by function. It fails only if the pipeliner wrote something unreadable.
    pub fn new(
        input: &Module,
        loops: &[Vec<LoopOutcome>],
        reaches: &[Reach],
        settings: &Settings,
    ) -> Result<Self, Diagnostic> {
        let allowed = loops.iter().zip(reaches).filter(|(_, reach)| **reach == Reach::Everything);
        let outcomes = allowed.flat_map(|(outcomes, _)| outcomes);
        let pipelined = apply_edits(input.text, outcomes.clone().flat_map(|outcome| &outcome.edits));
        let kernels: BTreeSet<String> = outcomes.filter_map(|outcome| outcome.kernel_label.clone()).collect();

        let module = input.parse_rewrite(&pipelined)?;
        let functions = module.functions.par_iter().zip(reaches);
        let edits: Vec<Edit> = functions
            .filter(|(_, reach)| **reach != Reach::Nothing && settings.allows(Pass::Schedule))
            .flat_map_iter(|(function, _)| schedule_function(&module, function, settings, &kernels))
            .collect();
        let scheduled = apply_edits(&pipelined, &edits);
        Ok(Self { pipelined, scheduled })
    }
}

//! Timings for data that lives beyond the first cache.
//!
//! A timing does not say which results come from memory; a form's meaning does. So each loading form
//! gets its own copy of its timing, made on first use.

use std::sync::OnceLock;

use super::{MOST_STAGES, Timing, TimingId, WriteTiming};
use crate::meaning::{Node, Port};
use crate::{FormId, Machine, Meaning};

type ByTiming = Vec<OnceLock<Box<Timing>>>;

#[derive(Clone, Debug)]
pub(super) struct LoadLatency {
    stage: i32,
    by_form: Vec<OnceLock<ByTiming>>,
}

impl Machine {
    /// The same core, where every value that comes from memory takes `cycles` (at most 1,000) to reach
    /// any reader. The write-back of a base register is unchanged.
    pub fn with_load_latency(mut self, cycles: u32) -> Machine {
        let stages = cycles.min(MOST_STAGES.unsigned_abs()).saturating_mul(self.issue.stages_per_cycle);
        self.timings.load_latency = Some(LoadLatency {
            stage: i32::try_from(stages).unwrap_or(i32::MAX),
            by_form: self.form_ids().map(|_| OnceLock::new()).collect(),
        });
        self
    }

    /// The timing to use in place of `id`, if the form loads and a load latency is set.
    pub(super) fn with_slow_loads(&self, form: FormId, id: TimingId) -> Option<&Timing> {
        let latency = self.timings.load_latency.as_ref()?;
        let meaning = &self.form(form).meaning;
        meaning.accesses.iter().find(|access| access.stored.is_none())?;
        let all = &self.timings.all;
        let copies =
            latency.by_form[form.0 as usize].get_or_init(|| all.iter().map(|_| OnceLock::new()).collect());
        Some(copies[id.0].get_or_init(|| Box::new(slowed(&all[id.0], meaning, latency.stage))))
    }
}

fn slowed(timing: &Timing, meaning: &Meaning, stage: i32) -> Timing {
    let from_memory = depends_on_memory(meaning);
    let key = |port: &Port| format!("{}.{}", port.name, port.member);
    let mut copy = timing.clone();
    for write in &meaning.writes {
        let when = if from_memory[write.value.0 as usize] {
            copy.default_write.stage = stage;
            WriteTiming { stage, exposed: true, ..timing.write(&write.port).clone() }
        } else {
            timing.write(&write.port).clone()
        };
        copy.writes.insert(key(&write.port), when);
    }
    copy
}

/// For each node, whether a loaded value flows into it.
fn depends_on_memory(meaning: &Meaning) -> Vec<bool> {
    let mut loaded: Vec<bool> = Vec::with_capacity(meaning.nodes.len());
    for &(node, _) in &meaning.nodes {
        loaded.push(match node {
            Node::Loaded { .. } => true,
            Node::Apply(operator, arguments) => {
                arguments[..operator.arity()].iter().any(|argument| loaded[argument.0 as usize])
            }
            _ => false,
        });
    }
    loaded
}

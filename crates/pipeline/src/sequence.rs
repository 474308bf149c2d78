//! Bundles as one list of instructions, in the order in which their effects depend on each other.

use std::borrow::Cow;

use fugato_machine::{FormId, Instruction, Machine};

use crate::{Pass, Settings, flow};

/// An instruction. It reads before any step of its bundle writes, except through a forwarded operand.
#[derive(Clone, Debug)]
pub(crate) struct Step {
    pub instruction: Instruction,
    pub bundle: usize,
}

impl Step {
    pub fn is_control(&self, machine: &Machine) -> bool {
        !machine.meaning(&self.instruction).branches.is_empty()
    }
}

/// Within a bundle, producers come before the consumers that they forward to, and accesses in the order
/// in which they take effect. Padding is dropped.
pub(crate) fn steps<'a>(
    machine: &Machine,
    bundles: impl IntoIterator<Item = &'a Vec<Instruction>>,
) -> Vec<Step> {
    let mut steps = Vec::new();
    for (bundle, members) in bundles.into_iter().flat_map(|members| separated(machine, members)).enumerate() {
        let is_ordered = members.iter().any(|member| machine.form(member.form).orders_memory);
        let rank = |instruction: &Instruction| {
            let form = machine.form(instruction.form);
            match &form.meaning {
                meaning if !meaning.branches.is_empty() => 4,
                meaning if meaning.stores() && !is_ordered => 3,
                meaning if !meaning.accesses.is_empty() => 2,
                _ => usize::from(form.operands.iter().any(|operand| operand.forwarded)),
            }
        };
        let first = steps.len();
        let kept = members.iter().filter(|member| !is_padding(machine, member));
        steps.extend(kept.map(|member| Step { instruction: member.clone(), bundle }));
        steps[first..].sort_by_key(|step| rank(&step.instruction));
    }
    steps
}

/// A member whose result the others see gets a bundle of its own before them.
fn separated<'a>(machine: &Machine, members: &'a [Instruction]) -> Vec<Cow<'a, [Instruction]>> {
    let found =
        members.iter().enumerate().find_map(|(at, member)| Some((at, machine.without_forwarding(member)?)));
    let Some((at, plain)) = found else { return vec![members.into()] };
    let mut rest = members.to_vec();
    rest.remove(at);
    // If they also read the base that it steps, the step stays with them.
    let base = machine
        .form(plain.form)
        .addressing
        .filter(|it| it.step.is_some())
        .and_then(|it| plain.operands[it.base].reg());
    let shared =
        base.filter(|&base| rest.iter().any(|other| machine.reads(other).any(|(read, _)| read == base)));
    let first = shared
        .and_then(|base| machine.readdress(&plain, base, 0, None))
        .inspect(|_| rest.push(plain.clone()));
    vec![vec![first.unwrap_or(plain)].into(), rest.into()]
}

/// Whether the instruction neither names nor does anything.
pub(crate) fn is_padding(machine: &Machine, instruction: &Instruction) -> bool {
    let meaning = machine.meaning(instruction);
    instruction.operands.is_empty() && meaning.nodes.is_empty() && !meaning.fence
}

/// Replaces the instructions of those forms by their equivalents.
pub(crate) fn split(machine: &Machine, steps: &[Step], forms: &[FormId]) -> Vec<Step> {
    let parts = |(at, step): (usize, &Step)| {
        let may_be_skipped = at > 0 && flow::is_skip(&steps[at - 1].instruction);
        let is_chosen = forms.contains(&step.instruction.form) && !may_be_skipped;
        let parts = is_chosen.then(|| machine.equivalents(&step.instruction).into_iter().next()).flatten();
        let bundle = step.bundle;
        parts
            .unwrap_or_else(|| vec![step.instruction.clone()])
            .into_iter()
            .map(move |instruction| Step { instruction, bundle })
    };
    steps.iter().enumerate().flat_map(parts).collect()
}

/// The forms among the steps that have equivalents, and may be replaced by them.
pub(crate) fn splittable_forms(machine: &Machine, steps: &[Step], settings: &Settings) -> Vec<FormId> {
    let may_split = |instruction: &&Instruction| {
        settings.allows(Pass::Split)
            && (!settings.strict_memory || machine.meaning(instruction).accesses.is_empty())
    };
    let instructions = steps.iter().map(|step| &step.instruction).filter(may_split);
    let splittable = instructions.filter(|instruction| !machine.equivalents(instruction).is_empty());
    let mut forms: Vec<FormId> = splittable.map(|instruction| instruction.form).collect();
    forms.sort();
    forms.dedup();
    forms
}

/// The steps `times` times over.
pub(crate) fn repeated(steps: &[Step], times: u32) -> Vec<Step> {
    let bundles = steps.last().map_or(0, |last| last.bundle + 1);
    let copy = |copy: usize| {
        steps.iter().map(move |step| Step { bundle: copy * bundles + step.bundle, ..step.clone() })
    };
    (0..times as usize).flat_map(copy).collect()
}

//! A core that exposes its timing, as the passes see it: with interlocks, and without delay slots.
//!
//! The view has the core's own forms and other timings, so that code which is fast in the view needs little
//! padding on the core. A branch stands in its last slot, and so needs its operands early. An instruction may
//! hold the resources of any form that does its work as quickly.

use std::sync::OnceLock;

use fugato_sched::{ReservationTable, Resource, Usage};

use super::{ReadTiming, Timing, TimingId};
use crate::{FormId, Instruction, Machine};

/// More instructions than any bundle holds.
const WIDEST_BUNDLE: u32 = 16;

/// What the pass that exposes the timing will be free to do.
#[derive(Clone, Copy, Debug)]
pub struct Freedoms {
    pub fills_slots: bool,
    pub moves_units: bool,
}

#[derive(Clone, Debug)]
pub(super) struct View {
    freedoms: Freedoms,
    /// Two made-up resources. A branch holds the second for as long as its slots last.
    predicate: usize,
    slots: usize,
    /// By form, and then by the timing that its variants chose.
    timings: Vec<OnceLock<Vec<OnceLock<Box<Timing>>>>>,
}

impl Machine {
    /// The core for which the passes schedule. Its instructions are those of this one.
    pub fn sequential_view(&self, freedoms: Freedoms) -> Machine {
        let mut view = self.clone();
        let mut add = |name: &str, capacity| {
            view.resources.push(Resource { name: name.to_owned(), capacity });
            view.resources.len() - 1
        };
        let predicate = add("predicate", 1);
        let slots = add("delay slots", if freedoms.fills_slots { 1 } else { WIDEST_BUNDLE });
        let timings = self.form_ids().map(|_| OnceLock::new()).collect();
        view.timings.view = Some(View { freedoms, predicate, slots, timings });
        view
    }

    /// The instruction on each unit that does its work at least as quickly. The quickest come first, and among
    /// equals the instruction itself.
    pub fn placements(&self, instruction: &Instruction) -> Vec<Instruction> {
        let own = self.stage_of(instruction.form);
        let mut forms =
            Vec::from_iter(self.twins(instruction.form).filter(|&twin| self.stage_of(twin) <= own));
        forms.push(instruction.form);
        forms.sort_by_key(|&form| (self.stage_of(form), form != instruction.form));
        forms.into_iter().map(|form| Instruction { form, operands: instruction.operands.clone() }).collect()
    }

    /// The instruction on a slower unit, if the view lets it move. It may still end up on any quicker one.
    pub(crate) fn on_slower_unit(&self, instruction: &Instruction) -> Option<Instruction> {
        self.timings.view.as_ref().filter(|view| view.freedoms.moves_units)?;
        let own = self.stage_of(instruction.form);
        let form = self.twins(instruction.form).find(|&twin| self.stage_of(twin) > own)?;
        Some(Instruction { form, operands: instruction.operands.clone() })
    }

    /// The other forms with the same operands and meaning. A timing with variants keeps a form apart.
    fn twins(&self, id: FormId) -> impl Iterator<Item = FormId> {
        let is_plain = |form: FormId| self.timings.described(self.form(form).timing).variants.is_empty();
        let alike = if self.issue.named_units && is_plain(id) { self.forms.with_meaning_of(id) } else { &[] };
        alike.iter().copied().filter(move |&other| {
            other != id && self.spellings(other).operands == self.spellings(id).operands && is_plain(other)
        })
    }

    fn stage_of(&self, form: FormId) -> i32 {
        self.timings.described(self.form(form).timing).completion_stage()
    }

    /// The timing to use in place of `own`, which is `id` on the core, if this is a view.
    pub(super) fn viewed(&self, instruction: &Instruction, id: TimingId, own: &Timing) -> Option<&Timing> {
        let view = self.timings.view.as_ref()?;
        let unmade = || self.timings.all.iter().map(|_| OnceLock::new()).collect();
        let by_timing = view.timings[instruction.form.0 as usize].get_or_init(unmade);
        Some(by_timing[id.0].get_or_init(|| Box::new(self.in_view(view, instruction, own.clone()))))
    }

    fn in_view(&self, view: &View, instruction: &Instruction, mut timing: Timing) -> Timing {
        let others = self.placements(instruction).into_iter().filter(|other| other.form != instruction.form);
        for other in others.filter(|_| view.freedoms.moves_units) {
            let other = self.timings.described(self.form(other.form).timing);
            add_alternatives(&mut timing.tables, &other.tables);
            add_alternatives(&mut timing.extended_tables, &other.extended_tables);
        }
        let (slots, is_branch) = (self.issue.delay_slots, !self.meaning(instruction).branches.is_empty());
        let hold = |resource, amount| move |cycle| Usage { resource, cycle, amount };
        let mut more = Vec::new();
        if !is_branch && self.predicate_of(instruction).is_some() {
            more.push(hold(view.predicate, 1)(0));
        }
        if !view.freedoms.fills_slots {
            more.push(hold(view.slots, 1)(0));
            more.extend((1..=slots).filter(|_| is_branch).map(hold(view.slots, WIDEST_BUNDLE)));
        } else if is_branch && slots > 0 {
            more.extend((0..=slots).map(hold(view.slots, 1)));
            let stage = -(slots.saturating_mul(self.issue.stages_per_cycle).cast_signed());
            timing.reads = [("*".to_owned(), ReadTiming { stage, ..ReadTiming::default() })].into();
        }
        timing.tables.iter_mut().chain(&mut timing.extended_tables).for_each(|table| table.extend(&more));
        timing
    }
}

fn add_alternatives(tables: &mut Vec<ReservationTable>, more: &[ReservationTable]) {
    tables.extend(Vec::from_iter(more.iter().filter(|table| !tables.contains(table)).cloned()));
}

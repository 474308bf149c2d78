//! What must hold when both versions reach a cut or an event.

use fugato_machine::meaning::BranchKind;

use super::cuts::{Place, jumps_to_armed_label};
use super::demand::read_by_callee;
use super::paths::Path;
use super::relation::Relation;
use super::{Outcome, Pair, Prover};
use crate::arithmetic::Facts;
use crate::execute::{Context, Event, Thread, Unit, label_term};
use crate::module::words;
use crate::observed::{Widths, counted_units};
use crate::term::Term;
use crate::{Side, Unproven};

impl<'p> Prover<'p, '_> {
    pub(super) fn arrive(&mut self, path: &mut Path, place: Place) -> Outcome {
        self.match_memory(path)?;
        self.relate(path, place)
    }

    /// Weakens the relation of the cut until the path satisfies it.
    pub(super) fn relate(&mut self, path: &mut Path, place: Place) -> Outcome {
        let demanded = self.demand.at(place.before);
        self.unify(path, demanded);
        let registers = Pair { before: &path.before.registers[..], after: &path.after.registers[..] };
        let terms = &mut self.context.terms;
        let mut known = self.relations.get(&place).cloned();
        let is_weakened = known.as_mut().is_none_or(|relation| relation.admit(terms, registers));
        let relation = known.unwrap_or_else(|| match self.rewritten_demand {
            None => Relation::new(terms, Pair { before: demanded, after: demanded }, false, registers),
            Some(rewritten) => {
                let or_whole = |(&bits, &whole): (&u16, &u16)| if bits == 0 { whole } else { bits };
                let widths = Pair { before: demanded, after: rewritten.at(place.after) };
                let widths: Pair<Widths> =
                    widths.map(|widths| widths.iter().zip(&self.observed.everything).map(or_whole).collect());
                Relation::new(terms, widths.as_ref(), true, registers)
            }
        });
        // The path may yet be shown impossible, and must then leave no trace.
        if let Some((unit, bits)) = relation.first_unmatched().filter(|_| self.rewritten_demand.is_none()) {
            return Err(self.register_mismatch(path, unit, bits));
        }
        if is_weakened {
            self.relations.insert(place, relation);
            self.pending.insert(place);
        }
        Ok(())
    }

    /// Gives equal terms to registers that are equal only by arithmetic on the facts.
    fn unify(&mut self, path: &mut Path, widths: &Widths) {
        for (unit, bits) in counted_units(widths) {
            let [old, new] = [&path.before, &path.after]
                .map(|thread| thread.low_bits(&mut self.context.terms, unit, bits));
            if old != new && self.are_equal(&path.facts, old, new) {
                path.after.registers[unit] = self.context.with_low_bits(unit, old);
            }
        }
    }

    /// What was moved up past a branch may still hold a choice on its condition, deep inside its term.
    fn are_equal(&mut self, facts: &Facts, left: Term, right: Term) -> bool {
        let Context { terms, reasoner, .. } = &mut *self.context;
        reasoner.are_equal(terms, facts, left, right)
            || facts.resolved(terms, left) == facts.resolved(terms, right)
    }

    fn register_mismatch(&mut self, path: &Path, unit: Unit, bits: u32) -> Unproven {
        let Context { terms, machine, .. } = &mut *self.context;
        let [old, new] = [&path.before, &path.after].map(|thread| thread.low_bits(terms, unit, bits));
        self.saw_renaming =
            (0..path.after.registers.len()).any(|other| path.after.low_bits(terms, other, bits) == old);
        let name = machine
            .registers
            .units()
            .nth(unit)
            .map(|reg| machine.registers.unit_name(reg))
            .unwrap_or_default();
        let span = path.after.writers[unit].unwrap_or(self.code.after.span(path.after.position));
        let (old, new, line) = (terms.show(old), terms.show(new), self.line(path.before.position));
        Unproven::at(
            Side::After,
            span,
            format!("{name} holds `{new}`, but the original has `{old}` in it at its line {line}"),
        )
    }

    pub(super) fn match_memory(&mut self, path: &Path) -> Outcome {
        self.match_touches(path)?;
        let Path { before, after, .. } = path;
        let (old, new, terms) = (&before.memory, &after.memory, &self.context.terms);
        if let Some(store) = new.first_store_not_in(old) {
            let (address, value) = (terms.show(store.extent.address), terms.show(store.value));
            let message = match old.stores.iter().find(|own| {
                own.extent == store.extent && !new.stores.iter().any(|made| made.term == own.term)
            }) {
                Some(own) if own.value == store.value && own.guard == store.guard => {
                    format!("this store to `{address}` has changed places with another that may overlap it")
                }
                Some(own) => format!(
                    "this stores `{value}` to `{address}`, but the original stores `{}`",
                    terms.show(own.value)
                ),
                None => format!("the original makes no such store to `{address}`"),
            };
            return Err(Unproven::at(Side::After, store.span, message));
        }
        if let Some(store) = old.first_store_not_in(new) {
            let address = terms.show(store.extent.address);
            return Err(Unproven::at(
                Side::Before,
                store.span,
                format!("the rewritten code makes no such store to `{address}`"),
            ));
        }
        self.match_stacks(before, after)
    }

    /// Scratch is private only if the original never has anything of its own down there.
    fn match_stacks(&mut self, before: &Thread, after: &Thread) -> Outcome {
        let below = before.memory.touched.iter().find(|touch| touch.is_below_stack).map(|touch| touch.span);
        self.below_stack = self.below_stack.or(below);
        self.uses_scratch |= after.has_used_scratch;
        if let Some(span) = self.below_stack.filter(|_| self.uses_scratch) {
            return Err(Unproven::at(
                Side::Before,
                span,
                "this lies below the stack pointer, where the rewritten code keeps values",
            ));
        }
        if after.has_used_scratch && after.private_below != Some(before.lowest_stack) {
            let span = self.code.after.span(after.position);
            return Err(Unproven::at(
                Side::After,
                span,
                "values were kept on a part of the stack that the original takes too",
            ));
        }
        Ok(())
    }

    /// Both have met an event. It must be the same one, on the same state as far as it can see that.
    pub(super) fn match_event(&mut self, path: &mut Path, event: Event) -> Outcome {
        let place = Pair { before: path.before.position, after: path.after.position };
        let Pair { before, after } = self.code;
        if path.before.control != path.after.control || (event == Event::Opaque && !self.are_same_text(place))
        {
            let message = format!(
                "the original does something else at this point, on its line {}",
                self.line(place.before)
            );
            return Err(Unproven::at(Side::After, after.span(place.after), message));
        }
        let observed = self.observed_at(place.before, event);
        self.match_memory(path)?;
        self.unify(path, observed);
        for (unit, bits) in counted_units(observed) {
            let terms = &mut self.context.terms;
            if path.before.low_bits(terms, unit, bits) != path.after.low_bits(terms, unit, bits) {
                return Err(self.register_mismatch(path, unit, bits));
            }
        }
        match event {
            Event::Opaque | Event::Branch(BranchKind::Call, _) => {
                self.resume_after(path, place.map(|position| position + 1), observed)
            }
            Event::Branch(BranchKind::Jump, _) if jumps_to_armed_label(before, place.before) => {
                self.armed_labels.iter().try_for_each(|&label| self.enter_label(label))
            }
            Event::Branch(..) | Event::End => Ok(()),
        }
    }

    /// Whether the two statements have the same words, and mean the same labels by them.
    fn are_same_text(&mut self, place: Place) -> bool {
        let [old, new] =
            [(&self.code.before, place.before), (&self.code.after, place.after)].map(|(code, position)| {
                let labels = code.module.mentioned_labels(code.function.statements[position]);
                let labels = Vec::from_iter(
                    labels.map(|label| label_term(&mut self.context.terms, code.module, label)),
                );
                (Vec::from_iter(words(code.module.code(code.span(position)))), labels)
            });
        old == new
    }

    fn observed_at(&self, position: usize, event: Event) -> &'p Widths {
        let (code, observed) = (&self.code.before, self.observed);
        let leaves_file = |target| {
            let is_foreign =
                |name: &str| !name.starts_with(|c: char| c.is_ascii_digit()) && !code.module.defines(name, 0);
            self.context.terms.symbol_name(target).is_some_and(is_foreign)
        };
        match event {
            Event::Branch(BranchKind::Return, _) => &observed.at_return,
            Event::Branch(BranchKind::Call, _) => {
                read_by_callee(code, position, observed).unwrap_or(&observed.everything)
            }
            Event::Branch(BranchKind::Jump, target) if leaves_file(target) => &observed.at_tail_call,
            _ => &observed.everything,
        }
    }

    /// What an event leaves in a register depends only on what it observes and on that register.
    fn resume_after(&mut self, path: &mut Path, place: Place, observed: &Widths) -> Outcome {
        let demanded = self.demand.at(place.before);
        self.unify(path, demanded);
        for (unit, (&demanded, &observed)) in demanded.iter().zip(observed).enumerate() {
            let (name, whole) = self.context.units[unit];
            let terms = &mut self.context.terms;
            let agrees = |&bits: &u32| {
                bits > 0 && path.before.low_bits(terms, unit, bits) == path.after.low_bits(terms, unit, bits)
            };
            let shared = [whole, demanded.into(), observed.into()]
                .into_iter()
                .find(agrees)
                .map(|bits| terms.fresh(name, bits));
            for thread in [&mut path.before, &mut path.after] {
                thread.registers[unit] = match shared {
                    Some(low) => self.context.with_low_bits(unit, low),
                    None => self.context.fresh_unit(unit),
                };
            }
        }
        self.relate(path, place)
    }
}

//! The invariants of a kernel. Each is guessed from the first passes, and kept only if a pass preserves it.

use super::hints::Hint;
use super::paths::Path;
use super::{Outcome, Prover};
use crate::arithmetic::{Extent, Fact, Facts, compared_terms};
use crate::execute::{Context, Thread, Unit, place_within};
use crate::observed::counted_units;
use crate::term::{Term, Terms, WIDEST_SUM, signed};
use crate::{Side, Unproven};

/// After `n` passes the unit holds `start + n * step`, at the width of `start`.
#[derive(Clone, Copy, Debug)]
pub struct Progression {
    unit: Unit,
    start: Term,
    /// None if it never changes.
    step: Option<Term>,
    /// Whether the bits above those of `start` are unknown. Otherwise they are 0.
    is_partial: bool,
}

/// What a register that matters at the original's header holds, whenever the kernel goes on.
#[derive(Clone, Copy, Debug)]
pub struct Counterpart {
    unit: Unit,
    bits: u32,
    progression: Option<Progression>,
    /// Failing that, the unit of the drained state whose low `bits` it has.
    partner: Option<Unit>,
}

impl Progression {
    /// From the registers before and after the first pass. A step may use only what is older than `watermark`.
    pub fn guess(
        context: &mut Context,
        first: &[Term],
        second: &[Term],
        facts: &Facts,
        watermark: Term,
    ) -> Vec<Self> {
        let terms = &mut context.terms;
        let guess = |unit: Unit| {
            let settled = facts.simplified(terms, first[unit]);
            let step = step_between(terms, settled, second[unit])?;
            let is_old = |step| terms.addends(step).iter().all(|&(atom, _)| atom < watermark);
            let start = if step.is_none() {
                first[unit]
            } else {
                step.is_none_or(is_old).then(|| terms.resize(first[unit], terms.width(second[unit])))?
            };
            // What lies above a narrower result is 0 from the first pass on, but perhaps not before.
            let whole = context.units[unit].1;
            let is_partial = terms.resize(start, whole) != terms.resize(first[unit], whole);
            Some(Self { unit, start, step, is_partial })
        };
        (0..first.len()).filter_map(guess).collect()
    }

    fn value(self, terms: &mut Terms, passes: Term) -> Term {
        let Some(step) = self.step else { return self.start };
        let passes = terms.resize(passes, terms.width(step));
        let travelled = terms.multiply(passes, step);
        terms.add_multiple(self.start, travelled, 1)
    }

    pub fn holds(self, terms: &mut Terms, (registers, facts): (&[Term], &Facts), passes: Term) -> bool {
        let [expected, found] =
            [self.value(terms, passes), registers[self.unit]].map(|term| facts.simplified(terms, term));
        let width = terms.width(expected).max(if self.is_partial { 0 } else { terms.width(found) });
        terms.resize(expected, width) == terms.resize(found, width)
    }

    /// The most general registers in which all the progressions hold.
    pub fn registers_after(context: &mut Context, progressions: &[Self], passes: Term) -> Vec<Term> {
        let mut registers: Vec<Term> =
            (0..context.units.len()).map(|unit| context.fresh_unit(unit)).collect();
        for progression in progressions {
            let (unit, value) = (progression.unit, progression.value(&mut context.terms, passes));
            registers[unit] = if progression.is_partial { context.with_low_bits(unit, value) } else { value };
        }
        registers
    }
}

/// `to - from` at the width of `to`, if that can be said. The inner none stands for no change.
fn step_between(terms: &mut Terms, from: Term, to: Term) -> Option<Option<Term>> {
    if from == to {
        return Some(None);
    }
    let width = Some(terms.width(to)).filter(|width| (2..=WIDEST_SUM).contains(width))?;
    let from = terms.resize(from, width);
    Some(Some(terms.subtract(to, from)))
}

impl Prover<'_, '_> {
    /// The original is at its header and the rewritten code is drained. `history` has the original's
    /// registers at all its earlier visits there.
    pub(super) fn counterparts(
        &mut self,
        hint: &Hint,
        path: &Path,
        history: &[Vec<Term>],
    ) -> Vec<Counterpart> {
        let terms = &mut self.context.terms;
        let counterpart = |(unit, bits): (Unit, u32)| {
            let start = path.before.registers[unit];
            let earlier =
                history.iter().rev().take(2).map(|registers| path.facts.simplified(terms, registers[unit]));
            let mut earlier = Vec::from_iter(earlier).into_iter();
            let last = earlier.next().unwrap_or(start);
            let step = step_between(terms, last, start);
            let step = step.filter(|_| {
                earlier.next().is_none_or(|before_last| step_between(terms, before_last, last) == step)
            });
            let per_pass = |step: Option<Term>| step.map(|step| terms.scale(step, hint.unroll as u64));
            let progression =
                step.map(per_pass).map(|step| Progression { unit, start, step, is_partial: false });
            let wanted = terms.resize(start, bits);
            let mut candidates = std::iter::once(unit).chain(0..path.after.registers.len());
            let partner = candidates.find(|&other| path.after.low_bits(terms, other, bits) == wanted);
            Counterpart { unit, bits, progression, partner }
        };
        counted_units(self.demand.at(hint.header)).map(counterpart).collect()
    }

    /// Bytes that may keep their value: the rewritten code has read them before its kernel, and the original
    /// in each iteration. Each comes with what it holds when the kernel is entered.
    pub(super) fn cells(&mut self, entry: &Path, path: &Path, iterations: usize) -> Vec<(Extent, Term)> {
        let old = &path.before.memory.touched[entry.before.memory.touched.len()..];
        let mut cells: Vec<(Extent, Term)> = Vec::new();
        for extent in
            entry.after.memory.touched.iter().map(|touch| touch.extent).filter(|extent| extent.bytes <= 16)
        {
            let reads =
                old.iter().filter(|other| place_within(&self.context.terms, extent, other.extent).is_some());
            if reads.count() >= iterations.max(2) && cells.iter().all(|(known, _)| *known != extent) {
                cells.push((
                    extent,
                    entry.after.memory.load(self.context, &mut entry.facts.clone(), extent, Term::TRUE),
                ));
            }
        }
        cells
    }

    /// The most general registers of the original that go with the drained state.
    pub(super) fn assumed_registers(
        &mut self,
        counterparts: &[Counterpart],
        drained: &Thread,
        passes: Term,
    ) -> Vec<Term> {
        let progressions =
            Vec::from_iter(counterparts.iter().filter_map(|counterpart| counterpart.progression));
        let mut registers = Progression::registers_after(self.context, &progressions, passes);
        for &Counterpart { unit, bits, progression, partner } in counterparts {
            if let (None, Some(partner)) = (progression, partner) {
                let low = drained.low_bits(&mut self.context.terms, partner, bits);
                registers[unit] = self.context.with_low_bits(unit, low);
            }
        }
        registers
    }

    /// Drops each progression that its partner is not known to follow, as when the kernel passes the value
    /// through memory. Tells whether there was one. Unless `moving_too`, it drops only those that stand still.
    pub(super) fn prefer_partners(
        &mut self,
        counterparts: &mut [Counterpart],
        drained: &Thread,
        passes: Term,
        moving_too: bool,
    ) -> bool {
        let terms = &mut self.context.terms;
        let mut any_dropped = false;
        for Counterpart { bits, progression, partner, .. } in counterparts {
            let differs = |progression: &mut Progression| {
                let value = progression.value(terms, passes);
                partner.filter(|_| moving_too || progression.step.is_none()).is_some_and(|partner| {
                    drained.low_bits(terms, partner, *bits) != terms.resize(value, *bits)
                })
            };
            any_dropped |= progression.take_if(differs).is_some();
        }
        any_dropped
    }

    /// Whether the progressions hold one pass later. Those that do not are dropped.
    pub(super) fn confirm_progressions(
        &mut self,
        counterparts: &mut [Counterpart],
        path: &Path,
        passes: Term,
    ) -> bool {
        let terms = &mut self.context.terms;
        let next = terms.offset(passes, 1);
        let mut all_hold = true;
        for counterpart in counterparts {
            let dropped = counterpart.progression.take_if(|progression| {
                !progression.holds(terms, (&path.before.registers, &path.facts), next)
            });
            all_hold &= dropped.is_none();
        }
        all_hold
    }

    pub(super) fn confirm_partners(
        &mut self,
        hint: &Hint,
        counterparts: &[Counterpart],
        path: &Path,
    ) -> Outcome {
        let terms = &mut self.context.terms;
        for &Counterpart { unit, bits, progression, partner } in counterparts {
            let (None, Some(partner)) = (progression, partner) else { continue };
            let (old, new) =
                (path.before.low_bits(terms, unit, bits), path.after.low_bits(terms, partner, bits));
            if old != new {
                let span = path.after.writers[partner].unwrap_or(self.code.after.span(hint.kernel));
                let (old, new) = (terms.show(old), terms.show(new));
                return Err(Unproven::at(
                    Side::After,
                    span,
                    format!("a later pass gives `{new}` where the original has `{old}`"),
                ));
            }
        }
        Ok(())
    }

    /// Adds that the counters in the kernel's branch have not wrapped, where that follows by induction.
    /// `guard` is that of the branch after `passes` earlier passes.
    pub(super) fn bound_passes(&mut self, facts: &mut Facts, guard: Term, passes: Term) {
        let Context { terms, reasoner, .. } = &mut *self.context;
        let mut counters = compared_terms(terms, guard);
        counters.retain(|&counter| terms.width(counter) <= WIDEST_SUM);
        for counter in counters {
            let width = terms.width(counter);
            let atom = terms.resize(passes, width);
            let Some(&(_, step)) = terms.addends(counter).iter().find(|addend| addend.0 == atom) else {
                continue;
            };
            let start = terms.add_multiple(counter, atom, step.wrapping_neg());
            // Only what is older than the number of passes is surely the same in every pass.
            let is_fixed = terms.addends(start).iter().all(|addend| addend.0 < passes);
            // A counter that is tested by its sign wraps in the last pass, but not before its step.
            for start in [start, terms.offset(start, step.wrapping_neg())] {
                let after = |more| Fact::NoWrap { start, step: signed(step, width) as i64, passes, more };
                let mut repeated = facts.clone();
                repeated.add(after(0));
                repeated.assume(terms, guard, true);
                if is_fixed && reasoner.proves(terms, &repeated, after(1)) {
                    facts.add(after(0));
                    break;
                }
            }
        }
    }
}

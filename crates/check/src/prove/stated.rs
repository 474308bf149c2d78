//! Assumes what the original's comments state about a loop.

use fugato_machine::meaning::Operator::{And, Equal, LessUnsigned};

use super::hints::Hint;
use super::iteration::Knowledge;
use super::paths::Path;
use super::{Outcome, Prover};
use crate::term::{Term, Terms, signed};

impl Prover<'_, '_> {
    /// The original waits at the loop's header.
    pub(super) fn assume_stated(&mut self, hint: &Hint, path: &mut Path) -> Outcome {
        let machine = self.context.machine;
        for origins in &hint.facts.origins {
            let pointer = |(&reg, &group)| {
                let unit = machine.registers.unit_number(reg);
                (path.before.low_bits(&mut self.context.terms, unit, machine.memory.address_bits), group)
            };
            let pointers = Vec::from_iter(origins.iter().map(pointer));
            path.facts.separate(&self.context.terms, &pointers);
        }
        let is_entry = !hint.shape.contains(path.origin.before);
        if is_entry && hint.facts.fewest_trips() > 1 { self.assume_trips(hint, path) } else { Ok(()) }
    }

    fn assume_trips(&mut self, hint: &Hint, path: &mut Path) -> Outcome {
        let fewest = hint.facts.fewest_trips();
        let (mut thread, mut facts) = (path.before.clone(), path.facts.clone());
        // For each iteration, the conditions on which it goes on.
        let mut rounds: Vec<Vec<Term>> = Vec::new();
        for _ in 0..(fewest - 1).min(hint.reach() as u64).max(2) {
            let mut conditions = Vec::new();
            if !self.iterate(hint, &mut thread, &mut facts, Knowledge::Granted(&mut conditions))? {
                break;
            }
            rounds.push(conditions);
        }
        let terms = &mut self.context.terms;
        let [first, second, ..] = &rounds[..] else { return Ok(()) };
        if let (&[first], &[second]) = (&first[..], &second[..])
            && let Some((length, step)) = length_of_loop(terms, first, second)
        {
            let width = terms.width(length);
            let fits =
                |trips: u64| trips.checked_mul(step).filter(|&length| u128::from(length) < 1 << (width - 1));
            if let Some(least) = fits(fewest - 1) {
                let (distance, least) =
                    (terms.offset(length, step.wrapping_neg()), terms.constant(least.into(), width));
                let is_shorter = terms.apply(LessUnsigned, &[distance, least], 1);
                path.facts.assume(terms, is_shorter, false);
            }
            if let Some(unit) = hint.facts.multiple.and_then(fits) {
                let (mask, zero) =
                    (terms.constant((1 << unit.trailing_zeros()) - 1, width), terms.constant(0, width));
                let rest = terms.apply(And, &[length, mask], width);
                let is_round = terms.apply(Equal, &[rest, zero], 1);
                path.facts.assume(terms, is_round, true);
            }
            if terms.negated(first).is_some() {
                return Ok(());
            }
        }
        rounds
            .iter()
            .take(fewest as usize - 1)
            .flatten()
            .for_each(|&goes_on| path.facts.assume(terms, goes_on, true));
        Ok(())
    }
}

/// The trip count times a step, and that step, from the conditions on which the first two iterations go on.
/// The loop must end when two values meet, or count down to 1.
fn length_of_loop(terms: &mut Terms, first: Term, second: Term) -> Option<(Term, u64)> {
    if let [Some((LessUnsigned, [one, count, _])), Some((LessUnsigned, [same, next, _]))] =
        [first, second].map(|term| terms.as_apply(term))
    {
        let counts_down =
            terms.as_constant(one) == Some(1) && same == one && terms.distance(next, count) == Some(1);
        return counts_down.then_some((count, 1));
    }
    let [Some((Equal, [gap, ..])), Some((Equal, [next, ..]))] =
        [first, second].map(|term| terms.as_apply(terms.negated(term)?))
    else {
        return None;
    };
    let step = signed(terms.distance(next, gap)? as u64, terms.width(gap));
    let distance = terms.scale(gap, step.signum() as u64);
    let step = u64::try_from(step.abs()).ok().filter(|&step| step > 0)?;
    Some((terms.offset(distance, step), step))
}

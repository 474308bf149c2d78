//! Runs the original loop by whole iterations, as far as the facts show that it goes on.

use super::hints::Hint;
use super::paths::Path;
use super::{Outcome, Prover, TOO_MUCH_WORK};
use crate::arithmetic::Facts;
use crate::execute::{Control, Joins, Memory, Thread};
use crate::observed::counted_units;
use crate::term::Term;
use crate::{Side, Unproven};

/// How to learn which way a branch out of the loop goes.
pub enum Knowledge<'k> {
    /// Only from a condition that has come up before.
    Noted,
    Derived,
    /// It is taken to stay in the loop, on conditions that are added here.
    Granted(&'k mut Vec<Term>),
}

impl<'p> Prover<'p, '_> {
    /// The hint for the loop in which the original stands.
    pub(super) fn hint_at(&self, thread: &Thread) -> Option<&'p Hint> {
        self.hints.iter().find(|hint| hint.shape.contains(thread.position))
    }

    /// The hint for the loop at whose header the original waits.
    pub(super) fn hint_awaiting(&self, thread: &Thread) -> Option<&'p Hint> {
        self.hint_at(thread).filter(|hint| hint.is_awaiting(thread))
    }

    /// Runs one iteration, or the rest of one. Tells whether it has come back to the header, where it pauses.
    /// If not, it is at a branch that may leave.
    pub(super) fn iterate(
        &mut self,
        hint: &Hint,
        thread: &mut Thread,
        facts: &mut Facts,
        mut knowledge: Knowledge,
    ) -> Outcome<bool> {
        let code = &self.code.before;
        if hint.is_awaiting(thread) {
            thread.control = Control::Resuming;
        }
        loop {
            let result = match thread.choice() {
                _ if self.context.total_work() > self.work_limit => Err(TOO_MUCH_WORK),
                None if matches!(thread.control, Control::Met(_))
                    || !hint.shape.contains(thread.position) =>
                {
                    return Ok(false);
                }
                None if thread.control == Control::Running && thread.position == hint.header => {
                    thread.control = Control::Paused;
                    return Ok(true);
                }
                None => thread.run_line(self.context, facts, code),
                Some(choice)
                    if self.context.terms.as_constant(choice.guard).is_none()
                        && hint.shape.join(thread.position).is_some() =>
                {
                    thread.run_both_ways(self.context, facts, (code, &hint.shape))
                }
                Some(choice) => {
                    let stays_if_taken =
                        code.destination(choice).is_some_and(|next| hint.shape.contains(next));
                    let is_taken = match &mut knowledge {
                        Knowledge::Noted => facts.lookup(&self.context.terms, choice.guard),
                        Knowledge::Derived => self.decide(facts, choice.guard),
                        Knowledge::Granted(conditions) => {
                            facts.lookup(&self.context.terms, choice.guard).or_else(|| {
                                conditions.push(if stays_if_taken {
                                    choice.guard
                                } else {
                                    self.context.terms.not(choice.guard)
                                });
                                Some(stays_if_taken)
                            })
                        }
                    };
                    let Some(is_taken) = is_taken else { return Ok(false) };
                    thread.choose(&self.context.terms, code, is_taken);
                    Ok(())
                }
            };
            result.map_err(|mistake| Unproven::at(Side::Before, code.span(thread.position), mistake))?;
        }
    }

    /// The rewritten code has come back to a loop with exits, perhaps after some of its iterations.
    /// Takes the original to the iteration at which they agree.
    pub(super) fn skip_finished_iterations(&mut self, hint: &Hint, path: &mut Path) -> Outcome {
        let mut visits = vec![path.before.clone()];
        for _ in 0..hint.reach() {
            let mut next = visits[visits.len() - 1].clone();
            if !self.iterate(hint, &mut next, &mut path.facts, Knowledge::Derived)? {
                break;
            }
            visits.push(next);
        }
        let (terms, demanded) = (&mut self.context.terms, self.demand.at(hint.header));
        let agrees = |visit: &Thread| {
            visit.memory.stores.len() == path.after.memory.stores.len()
                && counted_units(demanded).all(|(unit, bits)| {
                    visit.low_bits(terms, unit, bits) == path.after.low_bits(terms, unit, bits)
                })
        };
        let chosen = visits.iter().rposition(agrees).unwrap_or(visits.len() - 1);
        path.before = visits.swap_remove(chosen);
        Ok(())
    }

    /// The original's memory once it has run as far as it surely will, if the condition holds.
    pub(super) fn memory_ahead(&mut self, path: &Path, condition: Term) -> Outcome<Memory> {
        let (mut thread, mut facts) = (path.before.clone(), path.facts.clone());
        if let Some(hint) = self.hint_at(&thread) {
            if condition != Term::TRUE {
                self.assume(hint, &mut facts, &mut [&mut thread], condition, true);
            }
            for _ in 0..hint.reach() {
                if !self.iterate(hint, &mut thread, &mut facts, Knowledge::Derived)? {
                    break;
                }
            }
        }
        Ok(thread.memory)
    }

    /// Assumes the outcome of a branch.
    pub(super) fn assume(
        &mut self,
        hint: &Hint,
        facts: &mut Facts,
        threads: &mut [&mut Thread],
        condition: Term,
        holds: bool,
    ) {
        facts.assume(&mut self.context.terms, condition, holds);
        if hint.has_exits {
            self.settle(facts, threads, condition, holds);
        }
    }

    /// In a loop with exits the two versions meet a condition at different times, so it is taken out of all
    /// registers, and out of all that is computed from now on. No arithmetic is done on it.
    pub(super) fn settle(
        &mut self,
        facts: &mut Facts,
        threads: &mut [&mut Thread],
        condition: Term,
        holds: bool,
    ) {
        let terms = &mut self.context.terms;
        facts.settle(terms, condition, holds);
        for register in threads.iter_mut().flat_map(|thread| &mut thread.registers) {
            *register = terms.assuming(*register, condition, holds);
        }
    }
}

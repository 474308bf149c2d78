//! Follows every path of the rewritten code from a cut, and keeps the original in step with it.
//!
//! The original runs first, as far as it can without a decision. So both run the same code under the same
//! facts, and build the same terms for it.

use fugato_machine::meaning::Operator;

use super::cuts::Place;
use super::{Outcome, Pair, Prover, TOO_MUCH_WORK};
use crate::arithmetic::Facts;
use crate::execute::{Control, Thread};
use crate::term::{Term, WIDEST_SUM};
use crate::{Side, Unproven};

#[derive(Clone, Debug)]
pub struct Path {
    pub before: Thread,
    pub after: Thread,
    pub facts: Facts,
    /// The cut at which it started.
    pub origin: Place,
    /// The branches of the rewritten code since, by position and by number from the end of their bundle.
    /// To meet one again is to loop without a cut.
    pub branches: Vec<(usize, usize)>,
    /// The cuts that the original has run past while it catches up.
    pub passed: Vec<usize>,
    /// How many accesses the rewritten code had made when it parted from the original, at a loop with a hint.
    pub parted_at: Option<usize>,
}

/// The work of copying a path, and of a question to the solver.
const DECISION_WORK: u64 = 20;
/// The rewritten code may skip so many labels of the original on its way to a cut.
const MOST_CUTS_PASSED: usize = 6;

impl Prover<'_, '_> {
    /// Proves all continuations of the path. One that no execution takes may fail.
    pub(super) fn explore(&mut self, path: Path) -> Outcome {
        let mut paths = vec![path];
        while let Some(mut path) = paths.pop() {
            if let Err(unproven) = self.follow(&mut path, &mut paths)
                && !self.is_impossible(&path.facts)
            {
                let hint = self.hint_at(&path.before).map(|hint| hint.label.clone());
                return Err(Unproven { kernel: unproven.kernel.clone().or(hint), ..unproven });
            }
        }
        Ok(())
    }

    pub(super) fn is_impossible(&mut self, facts: &Facts) -> bool {
        self.context.reasoner.is_contradictory(&mut self.context.terms, facts)
    }

    fn follow(&mut self, path: &mut Path, forks: &mut Vec<Path>) -> Outcome {
        loop {
            self.advance_original(path)?;
            if self.hint_awaiting(&path.before).is_some() {
                self.run_fast_path(&mut path.after, &mut path.facts)?;
            }
            self.run(Side::After, &mut path.after, &mut path.facts)?;
            let position = path.after.position;
            let branch = if let Control::Choosing(left) = &path.after.control {
                Some((position, left.len()))
            } else {
                None
            };
            if branch.is_some_and(|branch| path.branches.contains(&branch)) {
                let span = self.code.after.span(position);
                return Err(Unproven::at(
                    Side::After,
                    span,
                    "this loop has neither a label of the original nor a hint",
                ));
            }
            path.branches.extend(branch);
            match path.after.control {
                Control::Choosing(_) => self.branch(path, forks)?,
                Control::Met(event) => {
                    self.catch_up(path, None, forks)?;
                    return self.match_event(path, event);
                }
                _ => {
                    let Some(&before) = self.cuts.get(&position) else {
                        return self.prove_kernel(path, forks);
                    };
                    if let Some(hint) = self
                        .hint_awaiting(&path.before)
                        .filter(|hint| hint.has_exits && hint.header == before)
                    {
                        self.skip_finished_iterations(hint, path)?;
                    }
                    self.catch_up(path, Some(before), forks)?;
                    return self.arrive(path, Pair { before, after: position });
                }
            }
        }
    }

    pub(super) fn run(&mut self, side: Side, thread: &mut Thread, facts: &mut Facts) -> Outcome {
        let code = if side == Side::Before { &self.code.before } else { &self.code.after };
        let result = match self.context.total_work() > self.work_limit {
            true => Err(TOO_MUCH_WORK),
            false => thread.run(self.context, facts, code),
        };
        result.map_err(|mistake| Unproven::at(side, code.span(thread.position), mistake))
    }

    /// Runs rewritten code that stands for conditionals of the original, so a branch that only skips is joined.
    pub(super) fn run_fast_path(&mut self, thread: &mut Thread, facts: &mut Facts) -> Outcome {
        let code = &self.code.after;
        self.run(Side::After, thread, facts)?;
        while thread.choice().is_some() && code.skips.contains_key(&thread.position) {
            let joined = thread.run_both_ways(self.context, facts, (code, code));
            joined.map_err(|mistake| Unproven::at(Side::After, code.span(thread.position), mistake))?;
            self.run(Side::After, thread, facts)?;
        }
        Ok(())
    }

    /// Runs the original up to a cut, an event, or a branch whose way is not plain.
    fn advance_original(&mut self, path: &mut Path) -> Outcome {
        loop {
            self.run(Side::Before, &mut path.before, &mut path.facts)?;
            let terms = &self.context.terms;
            match path.before.choice().and_then(|choice| path.facts.lookup(terms, choice.guard)) {
                Some(taken) => path.before.choose(terms, &self.code.before, taken),
                None => break,
            }
        }
        if path.before.control == Control::Paused {
            path.after.private_below.get_or_insert(path.before.lowest_stack);
        }
        Ok(())
    }

    /// Decides the next branch of the rewritten code, or follows one way and leaves the other for later.
    fn branch(&mut self, path: &mut Path, forks: &mut Vec<Path>) -> Outcome {
        let Some(choice) = path.after.choice() else { return Ok(()) };
        // Up to here both versions have run the same code, and must have done so under the same facts.
        let hint = self.hint_awaiting(&path.before);
        let touches = path.after.memory.touched.len();
        if let Some(hint) = hint.filter(|_| path.parted_at.is_none()) {
            path.parted_at = Some(touches);
            self.assume_stated(hint, path)?;
        }
        if let Some(taken) = path.facts.lookup(&self.context.terms, choice.guard) {
            path.after.choose(&self.context.terms, &self.code.after, taken);
            return Ok(());
        }
        self.context.work += DECISION_WORK;
        // Guards come before the fast path's first access, and exits mostly after it.
        let is_ahead = path.parted_at.is_some_and(|shared| touches > shared);
        let is_exit = is_ahead && hint.is_some_and(|hint| hint.has_exits);
        let mut other = path.clone();
        for (path, taken) in [(&mut other, true), (path, false)] {
            let Path { before, after, facts, .. } = path;
            match hint {
                Some(_) if is_exit => self.settle(facts, &mut [before, after], choice.guard, taken),
                Some(hint) => self.assume(hint, facts, &mut [before, after], choice.guard, taken),
                None => facts.assume(&mut self.context.terms, choice.guard, taken),
            }
            path.after.choose(&self.context.terms, &self.code.after, taken);
            if path.before.control == Control::Paused && !is_exit {
                self.exploit_equality(path, choice.guard, taken);
            }
        }
        forks.push(other);
        Ok(())
    }

    /// After a guard that two values are equal, rewrites the registers so that they have equal terms.
    fn exploit_equality(&mut self, path: &mut Path, condition: Term, holds: bool) {
        let terms = &mut self.context.terms;
        let condition = if holds { condition } else { terms.not(condition) };
        let Some((Operator::Equal, [zero, ..])) = terms.as_apply(condition) else { return };
        if terms.width(zero) <= WIDEST_SUM
            && let Some((atom, value)) = terms.solve(zero)
        {
            let stack_pointer = path.before.registers[self.context.stack_pointer];
            if terms.substitute(stack_pointer, atom, value) == stack_pointer {
                for register in path.before.registers.iter_mut().chain(&mut path.after.registers) {
                    *register = terms.substitute(*register, atom, value);
                }
            }
        }
    }

    /// Runs the original until it pauses at the target, or without one until it meets an event.
    pub(super) fn catch_up(
        &mut self,
        path: &mut Path,
        target: Option<usize>,
        forks: &mut Vec<Path>,
    ) -> Outcome {
        loop {
            self.run(Side::Before, &mut path.before, &mut path.facts)?;
            let (position, span) = (path.before.position, self.code.after.span(path.after.position));
            let has_progress =
                path.before.has_moved || self.rank(path.after.position) > self.rank(path.origin.after);
            match path.before.control {
                Control::Choosing(_) => self.branch_original(path, forks),
                Control::Paused if target == Some(position) && has_progress => {
                    path.passed.clear();
                    return Ok(());
                }
                Control::Met(_) if target.is_none() => return Ok(()),
                Control::Paused
                    if path.passed.len() < MOST_CUTS_PASSED && !path.passed.contains(&position) =>
                {
                    path.passed.push(position);
                    path.before.control = Control::Resuming;
                }
                _ => {
                    let line = self.line(path.passed.first().copied().unwrap_or(position));
                    return Err(Unproven::at(
                        Side::After,
                        span,
                        format!("execution may come here while the original goes to its line {line}"),
                    ));
                }
            }
        }
    }

    fn branch_original(&mut self, path: &mut Path, forks: &mut Vec<Path>) {
        let Some(choice) = path.before.choice() else { return };
        let taken = self.decide(&mut path.facts, choice.guard).unwrap_or_else(|| {
            let mut other = path.clone();
            other.facts.assume(&mut self.context.terms, choice.guard, true);
            forks.push(other);
            path.facts.assume(&mut self.context.terms, choice.guard, false);
            false
        });
        path.before.choose(&self.context.terms, &self.code.before, taken);
    }

    pub(super) fn decide(&mut self, facts: &mut Facts, condition: Term) -> Option<bool> {
        self.context.work += DECISION_WORK;
        self.context.reasoner.decide(&mut self.context.terms, facts, condition)
    }

    /// The line number of a position in the original.
    pub(super) fn line(&self, position: usize) -> usize {
        self.code.before.statement(position).line
    }
}

//! Proves a pipelined loop for every trip count, after Tristan and Leroy (POPL 2010).
//!
//! To *drain* a state of the kernel is to run the epilogue on it, as if the kernel had ended. The claim for
//! `n` passes, all of which went on, is that the original has then done `in_flight + n * unroll` iterations
//! and goes on too, that its memory is that of the drained state, that it has touched all that the drained
//! state has, and that each of its registers follows a progression or equals one of the drained state.
//!
//! A kernel may have exits. An iteration is then done only once its exits are passed, the epilogue drops the
//! later ones, and the original will touch what it has not yet. Each exit is a path of its own to a cut.
//!
//! The first passes are run as they are. The inductive step starts from any state in which the kernel's own
//! progressions hold, and first runs as many passes, so that it knows what one pass leaves to the next.
//! Wherever the kernel ends instead, the path goes on to the next cut like any other.

use super::hints::Hint;
use super::induction::{Counterpart, Progression};
use super::iteration::Knowledge;
use super::paths::Path;
use super::{Outcome, Prover};
use crate::arithmetic::{Extent, Facts};
use crate::execute::{Control, Memory, Thread};
use crate::term::Term;
use crate::{Side, Unproven};

/// The most passes that the inductive step may look back over.
const MOST_PASSES: usize = 10;
/// The most kernels between two cuts.
const MOST_KERNELS: usize = 4;

/// The next pass is then run as it is, and ends the proof.
const NO_STEP: &str = "this kernel always leaves in the same pass";

/// Both versions at the end of a pass, before either has decided whether to go on.
struct Round {
    /// The rewritten code is drained.
    path: Path,
    /// The rewritten code as it is, at the kernel's branch.
    kernel: Thread,
    /// The condition on which the kernel goes on.
    guard: Term,
    /// The registers of the original at the start of each iteration of this round.
    history: Vec<Vec<Term>>,
    /// The paths that have left during the pass.
    exits: Vec<Path>,
}

/// What is guessed to hold of the rewritten code after any number of passes.
#[derive(Default)]
struct Invariants {
    progressions: Vec<Progression>,
    /// Bytes of memory that keep their value, so that the kernel need not load them again.
    cells: Vec<(Extent, Term)>,
}

impl Prover<'_, '_> {
    /// The rewritten code has arrived at a kernel.
    pub(super) fn prove_kernel(&mut self, path: &mut Path, forks: &mut Vec<Path>) -> Outcome {
        let number = self.hints.iter().position(|hint| hint.kernel == path.after.position);
        let hint = &self.hints[number.expect("a stop is a cut or a kernel")];
        if self.kernels_passed == MOST_KERNELS {
            return Err(
                self.at_kernel(hint, "too many kernels follow each other without a label of the original")
            );
        }
        self.catch_up(path, Some(hint.header), forks)?;
        self.proven_loops.extend(number);
        self.kernels_passed += 1;
        let outcome = self.prove_every_count(hint, path);
        self.kernels_passed -= 1;
        outcome
    }

    /// Proves one more pass as it is, until the inductive step from there succeeds.
    fn prove_every_count(&mut self, hint: &Hint, entry: &Path) -> Outcome {
        let watermark = self.context.terms.watermark();
        let (mut start, mut iterations) = (entry.clone(), hint.first_round);
        let (mut invariants, mut history, mut failure) = (Invariants::default(), Vec::new(), Ok(()));
        for passes in
            1..=MOST_PASSES.min(hint.first_round.div_ceil(hint.unroll) + 2 + usize::from(hint.has_exits))
        {
            let Some(mut round) = self.round(hint, start, iterations)? else { return Ok(()) };
            self.prove_endings(hint, &round)?;
            let Some(repeated) = self.go_on(hint, &mut round)? else { return Ok(()) };
            self.match_memory(&repeated)?;
            if passes == 1 {
                invariants.progressions = Progression::guess(
                    self.context,
                    &entry.after.registers,
                    &round.kernel.registers,
                    &repeated.facts,
                    watermark,
                );
            }
            history.append(&mut round.history);
            invariants.cells = self.cells(entry, &repeated, history.len());
            let mut counterparts = self.counterparts(hint, &repeated, &history);
            failure = self.induct(hint, entry, passes, &mut invariants, &mut counterparts);
            if failure.is_ok() {
                break;
            }
            (start, iterations) = (Path { after: round.kernel, ..repeated }, hint.unroll);
        }
        failure
    }

    /// Runs one pass of the kernel and so many iterations of the original, which is at its header.
    /// If the pass surely takes an exit, that is proven and there is no round.
    fn round(&mut self, hint: &Hint, mut path: Path, iterations: usize) -> Outcome<Option<Round>> {
        let mut exits = Vec::new();
        let Some(guard) = self.pass(hint, &mut path, Some(&mut exits))? else {
            return exits.into_iter().try_for_each(|exit| self.explore(exit)).map(|()| None);
        };
        let kernel = path.after.clone();
        self.drain(&mut path.after, &mut path.facts)?;
        let mut history = Vec::new();
        for iteration in 0..iterations {
            if iteration > 0 {
                self.repeat_original(hint, &mut path)?;
            }
            history.push(path.before.registers.clone());
            // The one branch of a plain loop is left open, until it is known whether the kernel goes on.
            let knowledge = if hint.shape.is_one_block && !hint.has_exits {
                Knowledge::Noted
            } else {
                Knowledge::Derived
            };
            self.iterate(hint, &mut path.before, &mut path.facts, knowledge)?;
        }
        Ok(Some(Round { path, kernel, guard, history, exits }))
    }

    /// Proves the cases that the kernel is left during this round or ends after it.
    fn prove_endings(&mut self, hint: &Hint, round: &Round) -> Outcome {
        round.exits.iter().try_for_each(|path| self.explore(path.clone()))?;
        let mut path = round.path.clone();
        path.after.settle(&self.context.terms, round.guard, false);
        self.assume(hint, &mut path.facts, &mut [&mut path.before, &mut path.after], round.guard, false);
        // To find that out by failing would take every path through the original's conditionals.
        let cannot_end =
            round.guard == Term::TRUE || (!hint.shape.is_one_block && self.is_impossible(&path.facts));
        if cannot_end { Ok(()) } else { self.explore(path) }
    }

    /// Assumes that the kernel goes on after this round, and takes both versions back to the starts of their
    /// loops. Gives none if it cannot go on.
    fn go_on(&mut self, hint: &Hint, round: &mut Round) -> Outcome<Option<Path>> {
        let mut path = round.path.clone();
        path.after.settle(&self.context.terms, round.guard, true);
        let threads = &mut [&mut path.before, &mut path.after, &mut round.kernel];
        self.assume(hint, &mut path.facts, threads, round.guard, true);
        round.kernel.choose(&self.context.terms, &self.code.after, true);
        match self.repeat_original(hint, &mut path) {
            _ if round.guard == Term::FALSE => Ok(None),
            Err(_) if self.is_impossible(&path.facts) => Ok(None),
            outcome => outcome.map(|()| Some(path)),
        }
    }

    fn at_kernel(&self, hint: &Hint, message: impl Into<String>) -> Unproven {
        Unproven::at(Side::After, self.code.after.span(hint.kernel), message)
    }

    /// Runs the kernel from its label, past its exits, through the branch that can lead back there.
    /// Gives the condition on which it does, or none if it surely takes an exit.
    fn pass(
        &mut self,
        hint: &Hint,
        path: &mut Path,
        mut exits: Option<&mut Vec<Path>>,
    ) -> Outcome<Option<Term>> {
        let code = &self.code.after;
        path.after.control = Control::Resuming;
        loop {
            self.run_fast_path(&mut path.after, &mut path.facts)?;
            let guard = match &path.after.control {
                Control::Choosing(choices)
                    if choices.len() == 1 && code.destination(choices[0]) == Some(hint.kernel) =>
                {
                    return Ok(Some(choices[0].guard));
                }
                Control::Choosing(choices) if hint.has_exits => choices[0].guard,
                _ => {
                    let message = "a kernel must be one block that branches to its own start";
                    return Err(Unproven::at(Side::After, code.span(path.after.position), message));
                }
            };
            let known = path.facts.lookup(&self.context.terms, guard);
            let mut left = exits.as_ref().filter(|_| known != Some(false)).map(|_| path.clone());
            for (path, taken) in left.iter_mut().map(|left| (left, true)).chain([(&mut *path, false)]) {
                self.settle(&mut path.facts, &mut [&mut path.before, &mut path.after], guard, taken);
                path.after.choose(&self.context.terms, code, taken);
            }
            exits.iter_mut().for_each(|exits| exits.extend(left.take()));
            if known == Some(true) {
                return Ok(None);
            }
        }
    }

    /// Takes the rewritten code back to the start of the kernel, by the branch that has that guard.
    fn repeat_kernel(&mut self, hint: &Hint, path: &mut Path, guard: Term) {
        self.assume(hint, &mut path.facts, &mut [&mut path.before, &mut path.after], guard, true);
        path.after.choose(&self.context.terms, &self.code.after, true);
    }

    /// Runs the epilogue from the kernel's branch, whichever way that really goes, up to its own first branch.
    fn drain(&mut self, thread: &mut Thread, facts: &mut Facts) -> Outcome {
        (thread.position, thread.control) = (thread.position + 1, Control::Running);
        self.run_fast_path(thread, facts)
    }

    /// Shows that the original, which is at its header or at a branch out of its loop, goes on from the header.
    fn repeat_original(&mut self, hint: &Hint, path: &mut Path) -> Outcome {
        if hint.is_awaiting(&path.before)
            || self.iterate(hint, &mut path.before, &mut path.facts, Knowledge::Derived)?
        {
            return Ok(());
        }
        Err(self
            .at_kernel(hint, format!("this kernel may run more iterations than `{}` does", hint.original)))
    }

    /// The step from any `n >= passes` to `n + 1`. Guesses that turn out wrong are dropped.
    fn induct(
        &mut self,
        hint: &Hint,
        entry: &Path,
        passes: usize,
        invariants: &mut Invariants,
        counterparts: &mut [Counterpart],
    ) -> Outcome {
        let count = self.context.terms.fresh_passes();
        let (mut path, closing) = self.first_pass(hint, entry, count, invariants)?;
        for _ in 1..passes {
            let guard = self.pass(hint, &mut path, None)?.ok_or_else(|| self.at_kernel(hint, NO_STEP))?;
            self.repeat_kernel(hint, &mut path, guard);
        }
        let mut drained = Thread { position: closing, ..path.after.clone() };
        self.drain(&mut drained, &mut path.facts)?;
        path.before.memory = Memory { scratch: Vec::new(), ..drained.memory.clone() };
        // A write under an invariant condition stands still after one iteration. A step that relied on this
        // would not fail here, but weaken the next cut.
        self.prefer_partners(counterparts, &drained, count, false);
        self.step_or_undo(hint, &path, &drained, count, counterparts).or_else(|unproven| {
            if self.prefer_partners(counterparts, &drained, count, true) {
                self.step_or_undo(hint, &path, &drained, count, counterparts)
            } else {
                Err(unproven)
            }
        })
    }

    /// A step that fails for a poor guess must not weaken the cuts that it has reached.
    fn step_or_undo(
        &mut self,
        hint: &Hint,
        start: &Path,
        drained: &Thread,
        count: Term,
        counterparts: &mut [Counterpart],
    ) -> Outcome {
        let before = (self.relations.clone(), self.pending.clone());
        self.step(hint, start, drained, count, counterparts)
            .inspect_err(|_| (self.relations, self.pending) = before)
    }

    /// Assumes the claim for the state of `start`, and proves it one pass later.
    fn step(
        &mut self,
        hint: &Hint,
        start: &Path,
        drained: &Thread,
        count: Term,
        counterparts: &mut [Counterpart],
    ) -> Outcome {
        loop {
            let mut path = start.clone();
            path.before.registers = self.assumed_registers(counterparts, drained, count);
            let Some(mut round) = self.round(hint, path, hint.unroll)? else {
                return Err(self.at_kernel(hint, NO_STEP));
            };
            let Some(repeated) = self.go_on(hint, &mut round)? else {
                return self.prove_endings(hint, &round);
            };
            if self.confirm_progressions(counterparts, &repeated, count) {
                self.match_memory(&repeated)?;
                self.confirm_partners(hint, counterparts, &repeated)?;
                return self.prove_endings(hint, &round);
            }
        }
    }

    /// Takes the rewritten code to any state after `count` passes, and from there through one that repeats.
    /// Gives the position of the branch that does so too.
    fn first_pass(
        &mut self,
        hint: &Hint,
        entry: &Path,
        count: Term,
        invariants: &mut Invariants,
    ) -> Outcome<(Path, usize)> {
        let Invariants { progressions, cells } = invariants;
        loop {
            let mut path = entry.clone();
            path.after.registers = Progression::registers_after(self.context, progressions, count);
            path.after.memory =
                Memory { scratch: entry.after.memory.scratch.clone(), ..self.context.fresh_memory() };
            path.after.memory.cells.clone_from(cells);
            let guard = self.pass(hint, &mut path, None)?.ok_or_else(|| self.at_kernel(hint, NO_STEP))?;
            if path.after.memory.scratch != entry.after.memory.scratch {
                return Err(self.at_kernel(hint, "this kernel changes its scratch memory"));
            }
            let (closing, mut repeated) = (path.after.position, path.after.clone());
            repeated.choose(&self.context.terms, &self.code.after, true);
            let (guessed, next) = (progressions.len(), self.context.terms.offset(count, 1));
            progressions.retain(|progression| {
                progression.holds(&mut self.context.terms, (&repeated.registers, &path.facts), next)
            });
            if progressions.len() < guessed {
                continue;
            }
            self.bound_passes(&mut path.facts, guard, count);
            self.repeat_kernel(hint, &mut path, guard);
            let guessed = cells.len();
            cells.retain(|&(extent, value)| {
                path.after.memory.load(self.context, &mut path.facts, extent, Term::TRUE) == value
            });
            if cells.len() == guessed {
                return Ok((path, closing));
            }
        }
    }
}

//! Proves a pipelined loop for every trip count, after Tristan and Leroy (POPL 2010).
//!
//! To *drain* a state of the kernel is to run the epilogue on it, as if the kernel had ended. The claim for
//! `n` passes, all of which went on, is that the original has then done `in_flight + n * unroll` iterations
//! and goes on too, that its memory is that of the drained state, that it has touched all that the drained
//! state has, and that each of its registers follows a progression or equals one of the drained state.
//!
//! The first passes are run as they are. The inductive step starts from any state in which the kernel's own
//! progressions hold, and first runs as many passes, so that it knows what one pass leaves to the next.
//! Wherever the kernel ends instead, the path goes on to the next cut like any other.

use super::hints::Hint;
use super::induction::{Counterpart, Progression};
use super::paths::Path;
use super::{Outcome, Prover};
use crate::arithmetic::Facts;
use crate::execute::{Control, Memory, Thread};
use crate::term::Term;
use crate::{Side, Unproven};

/// The most passes that the inductive step may look back over.
const MOST_PASSES: usize = 10;
/// The most kernels between two cuts.
const MOST_KERNELS: usize = 4;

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
        let (mut start, mut iterations) = (entry.clone(), hint.in_flight + hint.unroll);
        let (mut progressions, mut history, mut failure) = (Vec::new(), Vec::new(), Ok(()));
        for passes in 1..=MOST_PASSES.min(hint.in_flight / hint.unroll + 3) {
            let mut round = self.round(hint, start, iterations)?;
            self.prove_ending(&round)?;
            let Some(repeated) = self.go_on(hint, &mut round)? else { return Ok(()) };
            self.match_memory(&repeated.before, &repeated.after)?;
            if passes == 1 {
                progressions = Progression::guess(
                    self.context,
                    &entry.after.registers,
                    &round.kernel.registers,
                    watermark,
                );
            }
            history.append(&mut round.history);
            let mut counterparts = self.counterparts(hint, &repeated, &history);
            failure = self.induct(hint, entry, passes, &mut progressions, &mut counterparts);
            if failure.is_ok() {
                break;
            }
            (start, iterations) = (Path { after: round.kernel, ..repeated }, hint.unroll);
        }
        failure
    }

    /// Runs one pass of the kernel and so many iterations of the original, which is at its header.
    fn round(&mut self, hint: &Hint, mut path: Path, iterations: usize) -> Outcome<Round> {
        let guard = self.pass(hint, &mut path.after, &mut path.facts)?;
        let kernel = path.after.clone();
        self.drain(&mut path.after, &mut path.facts)?;
        let mut history = Vec::new();
        for iteration in 0..iterations {
            if iteration > 0 {
                self.repeat_original(hint, &mut path)?;
            }
            history.push(path.before.registers.clone());
            path.before.control = Control::Resuming;
            self.run(Side::Before, &mut path.before, &mut path.facts)?;
            while path.before.control == Control::Paused && path.before.position != hint.header {
                path.before.control = Control::Resuming;
                self.run(Side::Before, &mut path.before, &mut path.facts)?;
            }
        }
        Ok(Round { path, kernel, guard, history })
    }

    /// Proves the case that the kernel ends after this round.
    fn prove_ending(&mut self, round: &Round) -> Outcome {
        let mut path = round.path.clone();
        path.after.settle(&self.context.terms, round.guard, false);
        path.facts.assume(&mut self.context.terms, round.guard, false);
        if round.guard == Term::TRUE { Ok(()) } else { self.explore(path) }
    }

    /// Assumes that the kernel goes on after this round, and takes both versions back to the starts of their
    /// loops. Gives none if it cannot go on.
    fn go_on(&mut self, hint: &Hint, round: &mut Round) -> Outcome<Option<Path>> {
        let mut path = round.path.clone();
        path.after.settle(&self.context.terms, round.guard, true);
        path.facts.assume(&mut self.context.terms, round.guard, true);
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

    /// Runs the kernel from its label through its one branch, which must be able to lead back there.
    /// Gives the condition on which it does.
    fn pass(&mut self, hint: &Hint, thread: &mut Thread, facts: &mut Facts) -> Outcome<Term> {
        thread.control = Control::Resuming;
        self.run(Side::After, thread, facts)?;
        let mut repeated = thread.clone();
        repeated.choose(&self.context.terms, &self.code.after, true);
        match &thread.control {
            Control::Choosing(choices)
                if choices.len() == 1
                    && repeated.control == Control::Running
                    && repeated.position == hint.kernel =>
            {
                Ok(choices[0].guard)
            }
            _ => Err(Unproven::at(
                Side::After,
                self.code.after.span(thread.position),
                "a kernel must be one block that branches to its own start",
            )),
        }
    }

    /// Runs the epilogue from the kernel's branch, whichever way that really goes, up to its own first branch.
    fn drain(&mut self, thread: &mut Thread, facts: &mut Facts) -> Outcome {
        (thread.position, thread.control) = (thread.position + 1, Control::Running);
        self.run(Side::After, thread, facts)
    }

    /// Shows that the original, which is at the branch of its loop, goes back to its header.
    fn repeat_original(&mut self, hint: &Hint, path: &mut Path) -> Outcome {
        let thread = &mut path.before;
        if let Some(choice) = thread.choice()
            && self.decide(&mut path.facts, choice.guard) == Some(true)
        {
            thread.choose(&self.context.terms, &self.code.before, true);
            if thread.control == Control::Running && thread.position == hint.header {
                return Ok(());
            }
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
        progressions: &mut Vec<Progression>,
        counterparts: &mut [Counterpart],
    ) -> Outcome {
        let count = self.context.terms.fresh_passes();
        let mut path = entry.clone();
        let guard = self.first_pass(hint, &mut path, count, progressions)?;
        self.bound_passes(&mut path.facts, guard, count);
        path.facts.assume(&mut self.context.terms, guard, true);
        for _ in 1..passes {
            let guard = self.pass(hint, &mut path.after, &mut path.facts)?;
            path.facts.assume(&mut self.context.terms, guard, true);
            path.after.choose(&self.context.terms, &self.code.after, true);
        }
        let mut drained = path.after.clone();
        drained.position = self.code.after.next_branch(hint.kernel).expect("a pass has ended in a branch");
        self.drain(&mut drained, &mut path.facts)?;
        path.before.memory = Memory { scratch: Vec::new(), ..drained.memory.clone() };
        // A write under an invariant condition stands still after one iteration. A step that relied on this
        // would not fail here, but weaken the next cut.
        self.prefer_partners(counterparts, &drained, count, false);
        self.step(hint, &path, &drained, count, counterparts).or_else(|unproven| {
            if self.prefer_partners(counterparts, &drained, count, true) {
                self.step(hint, &path, &drained, count, counterparts)
            } else {
                Err(unproven)
            }
        })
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
            let mut round = self.round(hint, path, hint.unroll)?;
            let Some(repeated) = self.go_on(hint, &mut round)? else { return self.prove_ending(&round) };
            if self.confirm_progressions(counterparts, &repeated.before, count) {
                self.match_memory(&repeated.before, &repeated.after)?;
                self.confirm_partners(hint, counterparts, &repeated)?;
                return self.prove_ending(&round);
            }
        }
    }

    /// Takes the rewritten code to any state after `count` passes, and from there through one that repeats.
    /// Gives the condition on which it did.
    fn first_pass(
        &mut self,
        hint: &Hint,
        path: &mut Path,
        count: Term,
        progressions: &mut Vec<Progression>,
    ) -> Outcome<Term> {
        let entry = path.after.clone();
        loop {
            let registers = Progression::registers_after(self.context, progressions, count);
            let memory = Memory { scratch: entry.memory.scratch.clone(), ..self.context.fresh_memory() };
            path.after = Thread { registers, memory, ..entry.clone() };
            let guard = self.pass(hint, &mut path.after, &mut path.facts)?;
            if path.after.memory.scratch != entry.memory.scratch {
                return Err(self.at_kernel(hint, "this kernel changes its scratch memory"));
            }
            path.after.choose(&self.context.terms, &self.code.after, true);
            let (guessed, next) = (progressions.len(), self.context.terms.offset(count, 1));
            progressions.retain(|progression| {
                progression.holds(&mut self.context.terms, &path.after.registers, next)
            });
            if progressions.len() == guessed {
                return Ok(guard);
            }
        }
    }
}

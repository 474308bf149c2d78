//! Judges the cases of a range of seeds, and counts what they exercised.

use std::collections::BTreeMap;
use std::fmt;
use std::ops::Range;

use fugato_machine::Machine;
use rayon::prelude::*;

use crate::{Failure, Flaw, Generator, Verdict, judge, summary};

#[derive(Clone, Debug, Default)]
pub struct Tally {
    pub loops: usize,
    pub pipelined: usize,
    /// The pipelined loops whose kernel some call ran.
    pub entered: usize,
    pub guarded: usize,
    pub borrowed: usize,
    pub spilled: usize,
    pub calls: usize,
    pub fast_calls: usize,
    /// How many loops were kept, by the reason less its names and numbers.
    pub kept: BTreeMap<String, usize>,
    /// Each with its seed, in order.
    pub failures: Vec<(u64, Failure)>,
}

/// Adds the seeds' verdicts to the tally. It uses the threads of rayon's current pool.
pub fn run(machine: &Machine, generator: &Generator, seeds: Range<u64>, tally: &mut Tally) {
    let verdict = |seed| (seed, Verdict { output: String::new(), ..judge(machine, &generator.case(seed)) });
    let verdicts: Vec<_> = seeds.into_par_iter().map(verdict).collect();
    verdicts.into_iter().for_each(|(seed, verdict)| tally.add(seed, verdict));
}

impl Tally {
    fn add(&mut self, seed: u64, verdict: Verdict) {
        self.loops += 1;
        self.calls += verdict.calls;
        self.fast_calls += verdict.fast_calls;
        if let Some(figures) = verdict.pipeline {
            self.pipelined += 1;
            self.entered += usize::from(verdict.fast_calls > 0);
            self.guarded += usize::from(figures.overlap_guards > 0);
            self.borrowed += usize::from(verdict.borrows);
            self.spilled += usize::from(verdict.spills);
        } else if !verdict.reason.is_empty() {
            let is_general = |word: &&str| !word.contains(|c: char| c.is_ascii_digit());
            let unquoted = verdict.reason.split(';').take(1).flat_map(|clause| clause.split('`').step_by(2));
            let words = Vec::from_iter(unquoted.flat_map(str::split_whitespace).filter(is_general));
            *self.kept.entry(words.join(" ")).or_default() += 1;
        }
        self.failures.extend(verdict.failure.map(|failure| (seed, failure)));
    }

    pub fn count(&self, flaw: Flaw) -> usize {
        self.failures.iter().filter(|(_, failure)| failure.flaw == flaw).count()
    }
}

impl fmt::Display for Tally {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { loops, pipelined, entered, guarded, borrowed, spilled, calls, fast_calls, .. } = self;
        writeln!(
            formatter,
            "{loops} loops, {pipelined} pipelined: {entered} entered, {guarded} guarded, \
             {borrowed} borrowing, {spilled} spilling"
        )?;
        writeln!(formatter, "{calls} calls compared, {fast_calls} of them through a kernel")?;
        for (reason, count) in &self.kept {
            writeln!(formatter, "{count} kept: {reason}")?;
        }
        writeln!(formatter, "{}", summary(&self.failures))
    }
}

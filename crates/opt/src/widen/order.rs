//! Whether lockstep keeps the order of all accesses that may meet, or which checks at run time show that it does.

use fugato_ir::{Function, LoopHints, Op, Value};
use indexmap::{IndexMap, IndexSet};

use super::body::{Body, Visit};
use super::checks::{Check, Sweep};
use super::runs::Runs;
use crate::analysis::alias::Aliases;
use crate::analysis::dependence::{Bytes, may_cross, may_meet};
use crate::analysis::evolution::{Evolution, Place};
use crate::analysis::polynomial::{Atom, Polynomial};

/// More tests than this cost more than they can gain.
const MOST_CHECKS: usize = 16;
/// How many pairs of accesses isl is asked about.
const MOST_QUESTIONS: usize = 256;

/// Pairs of bases whose accesses never meet.
pub type Apart = IndexSet<[Value; 2]>;

/// The checks, and the bases that they show to be apart. None if no check can help.
pub fn checks(
    function: &Function,
    aliases: &mut Aliases,
    body: &Body,
    runs: &Runs,
    (factor, hints): (u32, LoopHints),
    known: &Apart,
) -> Option<(Vec<Check>, Apart)> {
    let positions = Vec::from_iter(
        body.accesses.iter().map(|visit| runs.stored_by(visit.op, body).unwrap_or(visit.position)),
    );
    let mut doubts = Doubts { function, body, gaps: IndexMap::new(), sweeps: IndexSet::new() };
    let mut cleared = IndexSet::new();
    for (at, first) in body.accesses.iter().enumerate() {
        for (other, second) in body.accesses.iter().enumerate() {
            // The second follows the first by these many iterations, and yet would come before it.
            let is_overtaken = positions[other] < positions[at];
            let nearest = i64::from(other <= at || !is_overtaken);
            let farthest = if hints.independent { 0 } else { i64::from(factor) - 1 };
            let bases = [first.place.base, second.place.base];
            if !(first.touch.writes || second.touch.writes)
                || !(is_overtaken || body.has_inner_loops)
                || nearest > farthest
                || known.contains(&bases)
                || !aliases.may_overlap(first.touch.anywhere(), second.touch.anywhere())
            {
                continue;
            }
            let evolution = &mut aliases.evolution;
            let is_in_turn =
                |inner: &Op| [first, second].iter().all(|it| it.region == Some(function[*inner].regions[0]));
            let in_turns = body.in_turns.filter(is_in_turn);
            let question = (&first.place, first.size, &second.place, second.size, nearest, in_turns);
            if bases[0] == bases[1]
                && evolution.nest.is_invariant(bases[0], body.op)
                && cleared.len() < MOST_QUESTIONS
            {
                let bytes =
                    [first, second].map(|visit| Bytes { offset: &visit.place.offset, size: visit.size });
                // Turns keep their order within an iteration of the inner loop, and so from one to the next.
                let mut may_be_reversed = || match in_turns {
                    Some(inner) => may_cross(function, evolution, [body.op, inner], bytes),
                    None => may_meet(function, evolution, body.op, bytes, nearest..=farthest),
                };
                if cleared.contains(&question) || !may_be_reversed() {
                    cleared.insert(question);
                    continue;
                }
            }
            doubts.add(evolution, [first, second], [nearest, farthest])?;
        }
    }
    doubts.finish(&aliases.evolution, hints)
}

/// The pairs of accesses that only the running program can tell apart, gathered by their lines.
struct Doubts<'a> {
    function: &'a Function,
    body: &'a Body,
    /// For lines that move in step, the least and the greatest distance between them at which accesses meet.
    gaps: IndexMap<[Place; 2], [i64; 2]>,
    sweeps: IndexSet<[Place; 2]>,
}

/// A place without its constant.
fn line_of(visit: &Visit) -> Place {
    Place { base: visit.place.base, offset: Polynomial { constant: 0, ..visit.place.offset.clone() } }
}

impl Doubts<'_> {
    fn add(
        &mut self,
        evolution: &Evolution,
        [first, second]: [&Visit; 2],
        distances: [i64; 2],
    ) -> Option<()> {
        let lines = [line_of(first), line_of(second)];
        (lines[0] != lines[1]).then_some(())?;
        let step = |line: &Place| evolution.steady_course(line, self.body.op)?.step.as_constant();
        match step(&lines[0]).filter(|&own| step(&lines[1]) == Some(own) && !self.body.has_inner_loops) {
            Some(step) => {
                let level = first.place.offset.constant.checked_sub(second.place.offset.constant)?;
                for distance in distances {
                    let exact =
                        level.checked_sub(distance.checked_mul(step)?).filter(|gap| gap.abs() < 1 << 28)?;
                    let (low, high) = (exact - second.size + 1, exact + first.size - 1);
                    let hull = self.gaps.entry(lines.clone()).or_insert([low, high]);
                    *hull = [hull[0].min(low), hull[1].max(high)];
                }
            }
            // Parts of one object that isl could not tell apart most likely do meet.
            None if lines[0].base == lines[1].base => return None,
            None if self.sweeps.contains(&[lines[1].clone(), lines[0].clone()]) => {}
            None => drop(self.sweeps.insert(lines)),
        }
        (self.gaps.len() + self.sweeps.len() <= MOST_CHECKS).then_some(())
    }

    fn finish(self, evolution: &Evolution, hints: LoopHints) -> Option<(Vec<Check>, Apart)> {
        let start = |line: &Place| Place {
            base: line.base,
            offset: evolution.course(&line.offset, self.body.op).start,
        };
        let gap = |(lines, &[least, greatest]): (&[Place; 2], &[i64; 2])| Check::Gap {
            starts: lines.each_ref().map(start),
            least,
            greatest,
        };
        let mut checks = Vec::from_iter(self.gaps.iter().map(gap));
        let mut apart = Apart::new();
        for [first, second] in &self.sweeps {
            checks.push(Check::Apart([self.sweep(evolution, first)?, self.sweep(evolution, second)?]));
            // Only in an outer loop is every pair of accesses in doubt.
            if self.body.has_inner_loops && !hints.independent {
                apart.extend([[first.base, second.base], [second.base, first.base]]);
            }
        }
        Some((checks, apart))
    }

    /// A conditional access is refused: the addresses that it leaves out may wrap around.
    fn sweep(&self, evolution: &Evolution, line: &Place) -> Option<Sweep> {
        let (nest, op) = (&evolution.nest, self.body.op);
        let visits = || self.body.accesses.iter().filter(|visit| line_of(visit) == *line);
        (nest.is_invariant(line.base, op) && visits().all(|visit| !visit.is_conditional)).then_some(())?;
        let lowest = visits().map(|visit| visit.place.offset.constant).min()?;
        let end = visits().map(|visit| visit.place.offset.constant.saturating_add(visit.size)).max()?;
        let (mut start, mut travels) = (vec![(Vec::new(), lowest)], Vec::new());
        for (atoms, coefficient) in &line.offset.terms {
            let (fixed, changing): (Vec<Atom>, Vec<Atom>) =
                atoms.iter().partition(|&&atom| evolution.depth_of(atom) < nest.level(op));
            match changing[..] {
                [] => start.push((fixed, *coefficient)),
                [Atom::Iteration(owner)] => {
                    let trips = Some(self.function[owner].operands[0])
                        .filter(|&trips| nest.is_invariant(trips, op))?;
                    travels.push((Polynomial::sum([(fixed, *coefficient)]), trips));
                }
                _ => return None,
            }
        }
        let bytes = end.checked_sub(lowest).filter(|&bytes| bytes < 1 << 28)?;
        Some(Sweep { start: Place { base: line.base, offset: Polynomial::sum(start) }, bytes, travels })
    }
}

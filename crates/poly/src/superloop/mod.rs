//! Superloop scheduling: reorder the statement instances of a small case, and then recover the loops.
//!
//! | Step | Module |
//! |---|---|
//! | statements, with temporaries and flat subscripts made harmless | `nest`, `scalars`, `flat` |
//! | 1, 2: a small box, and its instances | `sample` |
//! | 3: several regular orders of those | `reorder`, `slicing` |
//! | 4, 5: loops, and affine schedules | `recognize`, `rebuild` |
//! | 6: legality at symbolic sizes | `exact` |
//! | all of those in turn | `candidates` |
//! | tiles, threads and the choice among all | `tiling`, `kernel`, `cost` |
//! | 7: C, or loops for `compile` | `code`, `orders` |
//!
//! The small case only proposes. Every order, thread, lane and register of the result rests on an answer from isl.

mod candidates;
mod code;
mod cost;
mod dump;
mod exact;
mod flat;
mod graph;
mod kernel;
mod linear;
mod nest;
mod orders;
mod rebuild;
mod recognize;
mod reorder;
mod sample;
mod scalars;
mod slicing;
#[cfg(test)]
mod tests;
mod tiling;

use candidates::{Candidate, Search};
use code::{Frame, Writer};
use exact::{Dependences, Space, Verdict};
use nest::{Nest, Schedule};
pub use orders::orders;
use sample::Sample;
use tiling::{Blocking, Plan, Role, Tiler};

use crate::isl::Set;
use crate::region::Region;
use crate::{Options, Outcome, Rewrite, Step, Trace};

const MOST_STATEMENTS: usize = 64;
/// isl's elementary steps, for all that concerns one region.
const MOST_OPERATIONS: u32 = 20_000_000;
/// A plan must gain this much over the original, and this much over a plan that comes before it.
const LEAST_GAIN: f64 = 0.12;
const LEAST_LEAD: f64 = 0.03;
/// How many plans are checked, if the better ones turn out to be illegal.
const MOST_PLANS: usize = 4;

const TOO_HARD: &str = "isl has reached its limit of work on it";

/// Finds a faster order for the region, or the reason to keep it.
pub fn reorder(region: &Region, options: &Options) -> Outcome {
    let mut outcome = Outcome::kept("");
    outcome.rewrite = rewrite(region, options, &mut outcome);
    outcome
}

fn rewrite(region: &Region, options: &Options, outcome: &mut Outcome) -> Result<Rewrite, String> {
    let mut nest = Nest::new(region);
    if nest.members.iter().all(|member| member.depth() == 0) {
        return Err("it has no statement in a loop".to_owned());
    } else if nest.members.len() > MOST_STATEMENTS {
        return Err(format!("it has more than {MOST_STATEMENTS} statements"));
    }
    let space = Space::new(&nest, MOST_OPERATIONS).ok_or(TOO_HARD)?;
    flat::split_subscripts(&mut nest, &space).map_err(|name| {
        format!("the subscripts of `{name}` are not affine, and do not split into rows and columns")
    })?;
    let sizes = space.sizes(&nest).ok_or(TOO_HARD)?;
    if sizes.is_empty().ok_or(TOO_HARD)? {
        return Err("at every size an unsigned number may wrap, or a subscript may leave its row".to_owned());
    }
    let frame = Frame::new(&nest, &space, &sizes, options.least_work).ok_or(TOO_HARD)?;
    let sample = Sample::new(&nest).ok_or("even a small case of it has too many instances")?;
    let dependences = Dependences::new(&space, &nest).ok_or(TOO_HARD)?;
    let mut search = Search { nest: &nest, sample, dependences, options, outcome };
    let candidates = search.candidates().ok_or(TOO_HARD)?;
    if frame.is_never_used() {
        return Err("it is too small to gain".to_owned());
    }
    search.best(&candidates, &frame, &sizes)
}

impl Search<'_> {
    fn best(&mut self, candidates: &[Candidate], frame: &Frame, sizes: &Set) -> Result<Rewrite, String> {
        let (nest, sample) = (self.nest, &self.sample);
        let to_beat = cost::cycles(nest, sample, &Plan::plain(&nest.source_order())) * (1.0 - LEAST_GAIN);
        let mut plans = Vec::new();
        for (blocking, candidate) in
            candidates.iter().flat_map(|it| [Blocking::Strips, Blocking::Tiles].map(|own| (own, it)))
        {
            let plan = Tiler::plan(nest, sample, &candidate.schedule, blocking, self.options.fast_math);
            plans.push((cost::cycles(nest, sample, &plan), plan, candidate, blocking));
        }
        plans.retain(|(cycles, ..)| *cycles < to_beat);
        for _ in 0..MOST_PLANS {
            let leads = |best: usize, next: usize| {
                if plans[next].0 < plans[best].0 * (1.0 - LEAST_LEAD) { next } else { best }
            };
            let Some(best) = (0..plans.len()).reduce(leads) else { break };
            let (_, plan, candidate, blocking) = plans.remove(best);
            if let Verdict::Legal(carried) = self.dependences.judge(&plan.schedule()).ok_or(TOO_HARD)? {
                self.dump(Step::Code, |search| {
                    search.plain_code(&candidate.schedule, sizes).unwrap_or_default()
                });
                return self
                    .write(candidate, (&plan, &carried, blocking), frame, sizes)
                    .ok_or(TOO_HARD.to_owned());
            }
        }
        Err(if candidates.is_empty() {
            "no regular order is legal"
        } else {
            "no legal order is modelled to be faster"
        }
        .to_owned())
    }

    fn plain_code(&self, schedule: &Schedule, sizes: &Set) -> Option<String> {
        let Verdict::Legal(carried) = self.dependences.judge(schedule)? else { return None };
        let mut plan = Plan::plain(schedule);
        for (dates, carried) in plan.dates.iter_mut().zip(&carried) {
            let mut loops = dates.iter_mut().zip(carried).filter(|(date, _)| date.role != Role::Position);
            loops
                .find(|(_, is_carried)| !**is_carried)
                .into_iter()
                .for_each(|(date, _)| date.has_threads = true);
        }
        let loops = self.dependences.space.generate(self.nest, schedule, sizes)?;
        Some(
            Writer::new((self.nest, &self.dependences), (&plan, &carried), None).lines(&loops).join("\n")
                + "\n",
        )
    }

    fn write(
        &self,
        candidate: &Candidate,
        (plan, carried, blocking): (&Plan, &[Vec<bool>], Blocking),
        frame: &Frame,
        sizes: &Set,
    ) -> Option<Rewrite> {
        let (nest, schedule) = (self.nest, plan.schedule());
        let loops = self.dependences.space.generate(nest, &schedule, sizes)?;
        let mut writer =
            Writer::new((nest, &self.dependences), (plan, carried), Some(self.options.fast_math));
        let [before, after] = writer.framed(frame, &loops);
        let is_wave = plan.dates.iter().flatten().any(|date| date.role == Role::Wave);
        let features = [
            (blocking == Blocking::Tiles, "tiled"),
            (writer.has_threads && !is_wave, "parallel"),
            (writer.has_threads && is_wave, "parallel in wavefronts"),
            (writer.has_lanes, "vectorized"),
            (writer.has_jams, "unrolled and jammed"),
            (nest.expanded().any(|(_, access)| !access.subscripts.is_empty()), "with scalars expanded"),
            (frame.tests_overlap(), "if its arrays do not overlap"),
        ];
        Some(Rewrite {
            before,
            after,
            is_from_isl: candidate.is_from_isl,
            schedule: dump::schedule(nest, &candidate.schedule),
            features: features.into_iter().filter(|feature| feature.0).map(|feature| feature.1).collect(),
            trace: self.trace(&candidate.schedule),
        })
    }

    fn trace(&self, schedule: &Schedule) -> Trace {
        let instances = &self.sample.instances;
        let mut reordered = Vec::from_iter(0..instances.len());
        reordered.sort_by_cached_key(|&number| {
            Vec::from_iter(
                schedule[instances[number].statement]
                    .iter()
                    .map(|date| date.evaluate(&instances[number].point, &[])),
            )
        });
        let counters = |it: &sample::Instance| {
            (it.statement, it.point[..self.nest.members[it.statement].depth()].to_vec())
        };
        Trace { instances: instances.iter().map(counters).collect(), reordered }
    }
}

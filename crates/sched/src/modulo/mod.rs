//! Modulo scheduling: the search for the least II, and the engines that try one II.

mod attempt;
mod backtrack;
mod budget;
mod constraints;
mod convergent;
mod exact;
mod iterative;
mod paced;
mod pressure;
mod repair;
mod search;
mod shorten;
mod slack;
mod stages;
mod swing;
mod trial;
mod windows;

use crate::model::Model;
use crate::registers::too_many_registers;
use crate::table::Placement;
use crate::{BlockOptions, Effort, Engine, Error, Objective, Options, Problem, schedule_block, verify_loop};
use attempt::Candidate;
use search::Search;

/// `auto` turns to a schedule without overlap once this many IIs have failed for lack of registers.
const OVERFULL_TRIALS: usize = 2;

/// A modulo schedule: iteration `k` starts each operation at its date plus `k * ii`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct LoopSchedule {
    /// The initiation interval.
    pub ii: u32,
    /// By operation. The least is 0, unless releases say otherwise.
    pub dates: Vec<i64>,
    /// By operation, the alternative that it takes; 0 if it has none.
    pub alternatives: Vec<usize>,
    /// Every smaller II is refuted.
    pub lower_bound: u32,
    /// Whether `ii` is `lower_bound`.
    pub optimal: bool,
    /// How many iterations are in flight: the span of the dates over `ii`, rounded down, plus 1.
    pub stages: u32,
    /// By register class, the most registers held in any cycle (MaxLive).
    pub registers: Vec<u32>,
    /// The engine that found the schedule. `Auto` stands for its own methods: pacing and local search.
    pub engine: Engine,
}

/// Finds a modulo schedule of as small an II as the options allow, and verifies it.
///
/// # Errors
/// If the problem is malformed, or no schedule is found within its deadlines, its register limits and `max_ii`.
pub fn schedule_loop(problem: &Problem, options: &Options) -> Result<LoopSchedule, Error> {
    let model = Model::of_loop(problem)?;
    let mut search = Search::new(&model, options);
    if search.lower_bound > model.max_period() {
        let (ii, limit) = (search.lower_bound, model.max_period());
        return Err(Error::Invalid(format!(
            "the loop needs an II of at least {ii}, beyond the limit of {limit}"
        )));
    }
    // When registers are scarce, the way down from a schedule without overlap is shorter than the way up.
    let pause = if options.engine == Engine::Auto { OVERFULL_TRIALS } else { usize::MAX };
    let mut failure = Error::NoSchedule { max_ii: options.max_ii };
    for (max_overfull, effort) in [(pause, Effort::Quick), (usize::MAX, options.effort)] {
        search.climb(max_overfull);
        let is_repetition = max_overfull != pause && effort == Effort::Quick;
        if search.best.is_some() || is_repetition {
            break;
        }
        match without_overlap(problem, &model, effort) {
            Ok((ii, placement)) => search.adopt(ii, placement),
            Err(error @ Error::MissedDeadline { .. }) => failure = error,
            Err(_) => {}
        }
    }
    search.narrow();
    let Some(best) = search.best else {
        let held = search
            .nearest
            .map(|nearest| model.lifetimes.max_live(nearest.ii.into(), &nearest.placement.dates));
        return Err(held.and_then(|held| too_many_registers(problem, &held)).unwrap_or(failure));
    };
    let schedule = finish(&model, best, search.lower_bound);
    verify_loop(problem, &schedule)?;
    Ok(schedule)
}

/// The body scheduled as a block, and the II from which its iterations do not meet.
fn without_overlap(problem: &Problem, model: &Model, effort: Effort) -> Result<(u32, Placement), Error> {
    let block = schedule_block(problem, Objective::Makespan, &BlockOptions { effort, strategy: None })?;
    let mut placement = Placement { dates: block.dates, alternatives: block.alternatives };
    let first = shorten::extent(&placement.dates).0;
    let tables =
        placement.dates.iter().enumerate().map(|(node, date)| date - first + model.class(node).span());
    let tables = tables.fold(1, i64::max);
    placement.dates.resize(model.len(), 0);
    placement.alternatives.resize(model.len(), 0);
    let carried = model.graph.edges().filter(|edge| edge.distance > 0).map(|edge| {
        let lack = placement.dates[edge.from] + edge.latency - placement.dates[edge.to];
        (lack + edge.distance - 1) / edge.distance
    });
    Ok((u32::try_from(carried.fold(tables, i64::max)).unwrap_or(u32::MAX), placement))
}

fn finish(
    model: &Model,
    Candidate { ii, placement, engine, .. }: Candidate,
    lower_bound: u32,
) -> LoopSchedule {
    let Placement { mut dates, mut alternatives } = placement;
    let registers = model.lifetimes.max_live(ii.into(), &dates);
    let (first, last) = shorten::extent(&dates[..model.operations()]);
    // With releases, the origin goes as late as they allow. That can only help the deadlines.
    let released = model.origin.and_then(|origin| {
        model.graph.successors[origin].iter().map(|edge| dates[edge.to] - edge.latency).min()
    });
    dates.truncate(model.operations());
    alternatives.truncate(model.operations());
    dates.iter_mut().for_each(|date| *date -= released.unwrap_or(first));
    let stages = u32::try_from((last - first) / i64::from(ii) + 1).unwrap_or(u32::MAX);
    LoopSchedule {
        ii,
        dates,
        alternatives,
        lower_bound,
        optimal: ii == lower_bound,
        stages,
        registers,
        engine,
    }
}

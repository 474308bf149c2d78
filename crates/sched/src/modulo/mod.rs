//! Modulo scheduling: the search for the least II, and the engines that try one II.

mod convergent;
mod iterative;
mod shorten;
mod stages;
mod trial;

use crate::model::Model;
use crate::table::Placement;
use crate::{Bounds, Engine, Error, MAX_NUMBER, Options, Problem, verify_loop};
use trial::Trial;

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
    /// The engine that found the schedule. `Auto` stands for its own local search.
    pub engine: Engine,
}

/// Finds a modulo schedule of as small an II as the options allow, and verifies it.
///
/// # Errors
/// If the problem is malformed, or no schedule is found within its deadlines, its register limits and `max_ii`.
pub fn schedule_loop(problem: &Problem, options: &Options) -> Result<LoopSchedule, Error> {
    let model = Model::of_loop(problem)?;
    let lower_bound = Bounds::of(&model).min_ii();
    let first = lower_bound.max(options.min_ii.unwrap_or(1));
    let last = options.max_ii.unwrap_or(first.saturating_mul(4).saturating_add(64)).min(MAX_NUMBER);
    let mut error = Error::NoSchedule { max_ii: options.max_ii };
    for trial in (first..=last).filter_map(|ii| Trial::new(&model, ii)) {
        for engine in [Engine::Iterative, Engine::Convergent] {
            let found = match engine {
                Engine::Convergent => convergent::schedule(&trial),
                _ if options.engine == Engine::Convergent && trial.ii < 2 * i64::from(first) => None,
                _ => iterative::schedule(&trial),
            };
            let Some(placement) = found else { continue };
            let schedule =
                finish(&model, trial.ii as u32, shorten::shorten(&trial, placement).1, lower_bound, engine);
            match crate::registers::too_many_registers(problem, &schedule.registers) {
                Some(excess) => error = excess,
                None => return verify_loop(problem, &schedule).map(|()| schedule),
            }
        }
    }
    Err(error)
}

fn finish(model: &Model, ii: u32, placement: Placement, lower_bound: u32, engine: Engine) -> LoopSchedule {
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

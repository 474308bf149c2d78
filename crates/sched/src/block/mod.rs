//! Acyclic scheduling: one pass through the operations, of least makespan or lateness.

mod frame;
mod frontier;
mod gate;
mod list;
pub mod order;
mod search;
mod strategy;

use crate::model::missed_deadline;
use crate::registers::too_many_registers;
use crate::table::Placement;
use crate::{Effort, Error, Objective, Problem, verify_block};
use search::Search;
pub use strategy::{Direction, Driver, Priority, Strategy};

/// How to schedule a block.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct BlockOptions {
    /// `Quick` tries the top-down strategies. The others try all, and then the exact search.
    pub effort: Effort,
    /// Runs this list scheduler alone, whatever the effort.
    pub strategy: Option<Strategy>,
}

/// The conflicts that the exact search may spend on improving a schedule, and on finding a first valid one.
fn conflicts(effort: Effort) -> (u64, u64) {
    match effort {
        Effort::Quick => (0, 0),
        Effort::Normal => (200, 5_000),
        Effort::Max => (100_000, 100_000),
    }
}

/// The schedule of a block.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct BlockSchedule {
    /// By operation.
    pub dates: Vec<i64>,
    /// By operation, the alternative that it takes; 0 if it has none.
    pub alternatives: Vec<usize>,
    /// The makespan or the greatest lateness; 0 if no operation counts toward it.
    pub cost: i64,
    /// Every smaller cost is refuted.
    pub lower_bound: i64,
    /// Whether `cost` is `lower_bound`.
    pub optimal: bool,
    /// By register class, the most registers held in any cycle.
    pub registers: Vec<u32>,
}

/// Schedules one pass through the operations, and verifies the result. Arcs of a distance above 0 are ignored.
///
/// # Errors
/// If the problem is malformed, or no schedule is found within its deadlines and register limits.
pub fn schedule_block(
    problem: &Problem,
    objective: Objective,
    options: &BlockOptions,
) -> Result<BlockSchedule, Error> {
    let mut search = Search::new(problem, objective)?;
    if let Some(strategy) = options.strategy {
        search.try_strategy(strategy);
    } else {
        for strategy in Strategy::all() {
            let enough = options.effort == Effort::Quick && strategy.direction != Direction::TopDown;
            if search.is_solved() || (enough && search.valid_cost().is_some()) {
                break;
            }
            search.try_strategy(strategy);
        }
        let (to_improve, to_find) = conflicts(options.effort);
        search.try_exact(if search.valid_cost().is_some() { to_improve } else { to_find });
    }
    let (score, Placement { dates, alternatives }) =
        search.best.take().ok_or(Error::NoSchedule { max_ii: None })?;
    let registers = search.registers(&dates);
    let late = missed_deadline(problem, &dates).filter(|_| objective == Objective::Makespan);
    if let Some(error) = late.or_else(|| too_many_registers(problem, &registers)) {
        return Err(error);
    }
    let (cost, lower_bound) = (score.cost, search.lower_bound);
    let schedule =
        BlockSchedule { dates, alternatives, cost, lower_bound, optimal: cost == lower_bound, registers };
    verify_block(problem, objective, &schedule)?;
    Ok(schedule)
}

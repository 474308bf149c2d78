//! Acyclic scheduling.

use crate::graph::NO_PATH;
use crate::model::{Model, missed_deadline};
use crate::table::{Folded, Table};
use crate::{Effort, Error, Objective, Problem, verify_block};

/// How to schedule a block.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct BlockOptions {
    /// The budgets.
    pub effort: Effort,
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
    _: &BlockOptions,
) -> Result<BlockSchedule, Error> {
    let model = Model::of_block(problem)?;
    let graph = &model.graph;
    let tail = |operation: &crate::Operation| match objective {
        Objective::Makespan => i64::from(operation.duration),
        Objective::Lateness => {
            operation.deadline.map_or(NO_PATH, |deadline| i64::from(operation.duration) - deadline)
        }
    };
    let tails: Vec<i64> = problem.operations.iter().map(tail).collect();
    let cost_of = |dates: &[i64]| {
        dates
            .iter()
            .zip(&tails)
            .filter(|pair| *pair.1 > NO_PATH)
            .map(|(date, tail)| date + tail)
            .max()
            .unwrap_or(0)
    };
    let mut height = tails.clone();
    graph.extend_tails(0, &mut height);
    let mut dates: Vec<i64> =
        problem.operations.iter().map(|operation| operation.release.unwrap_or(0)).collect();
    graph.push_later(0, &mut dates);
    let lower_bound = cost_of(&dates);
    let horizon = dates.iter().map(|date| date.abs()).max().unwrap_or(0) * 2
        + (0..model.len())
            .map(|node| {
                graph.successors[node]
                    .iter()
                    .map(|edge| edge.latency)
                    .fold(model.class(node).span() + 1, i64::max)
            })
            .sum::<i64>();
    let folded = Folded::new(&model, horizon + 1);
    let mut table = Table::new(&folded);
    let entry = |node: usize| (height[node], std::cmp::Reverse(graph.rank[node]), node);
    let mut unplaced: std::collections::BinaryHeap<_> = (0..model.len()).map(entry).collect();
    let mut budget = 64 * model.len();
    while let Some((.., node)) = unplaced.pop() {
        budget = budget.checked_sub(1).ok_or(Error::NoSchedule { max_ii: None })?;
        dates[node] = table.place_first(node, dates[node]..).ok_or(Error::NoSchedule { max_ii: None })?;
        for edge in &graph.successors[node] {
            dates[edge.to] = dates[edge.to].max(dates[node] + edge.latency);
            if table.date(edge.to).is_some_and(|date| date < dates[edge.to]) {
                table.remove(edge.to);
                unplaced.push(entry(edge.to));
            }
        }
    }
    let registers = model.lifetimes.max_live(folded.ii, &dates);
    let late = missed_deadline(problem, &dates).filter(|_| objective == Objective::Makespan);
    if let Some(error) = late.or_else(|| crate::registers::too_many_registers(problem, &registers)) {
        return Err(error);
    }
    let cost = cost_of(&dates);
    let alternatives = table.placement().alternatives;
    let schedule =
        BlockSchedule { dates, alternatives, cost, lower_bound, optimal: cost == lower_bound, registers };
    verify_block(problem, objective, &schedule).map(|()| schedule)
}

//! The search for a block's best schedule: list schedulers until one meets the lower bound, then SAT in the gap.

use std::cell::OnceCell;

use super::frame::Frame;
use super::list::{by_cycle, by_operation};
use super::{Direction, Driver, Priority, Strategy};
use crate::exact::{Answer, Encoding, Question};
use crate::graph::NO_PATH;
use crate::model::Model;
use crate::table::{Folded, Placement};
use crate::{Error, Objective, Problem};

/// Pairs of passes, up and then down, that a bidirectional strategy makes.
const ROUND_TRIPS: usize = 2;

/// Less is better. A schedule is valid when the first two are 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Score {
    overdue: i64,
    excess: u64,
    pub cost: i64,
    registers: u64,
}

pub(super) struct Search {
    frame: Frame,
    mirror: OnceCell<Frame>,
    period: i64,
    /// By node: what follows its date in the cost, or `NO_PATH` if it does not count.
    tails: Vec<i64>,
    /// By node: the latest date that the deadlines allow.
    due: Vec<i64>,
    pub lower_bound: i64,
    pub best: Option<(Score, Placement)>,
}

impl Search {
    pub fn new(problem: &Problem, objective: Objective) -> Result<Self, Error> {
        let model = Model::of_block(problem)?;
        let operations = problem.operations.iter();
        let heads: Vec<i64> = operations.clone().map(|operation| operation.release.unwrap_or(0)).collect();
        let durations = operations.clone().map(|operation| i64::from(operation.duration));
        let lateness = operations
            .zip(durations.clone())
            .map(|(operation, duration)| operation.deadline.map_or(NO_PATH, |deadline| duration - deadline));
        let (tails, mut urgent): (Vec<i64>, Vec<i64>) = match objective {
            Objective::Makespan => {
                model.check_deadlines(problem)?;
                (durations.collect(), lateness.collect())
            }
            Objective::Lateness => (lateness.collect(), vec![NO_PATH; model.len()]),
        };
        model.graph.extend_tails(0, &mut urgent);
        let frame = Frame::new(model, heads, tails.clone());
        let (period, limit) = (frame.period(), frame.model.max_period());
        if period > limit.into() {
            return Err(Error::Invalid(format!(
                "the block may take {period} cycles, beyond the limit of {limit}"
            )));
        }
        let lower_bound =
            Some(frame.least_cost(&frame.heads, &frame.tails)).filter(|&cost| cost > NO_PATH).unwrap_or(0);
        let due = urgent.iter().map(|tail| -tail).collect();
        Ok(Self { frame, mirror: OnceCell::new(), period, tails, due, lower_bound, best: None })
    }

    /// The cost of the best schedule, if it is valid.
    pub fn valid_cost(&self) -> Option<i64> {
        self.best
            .as_ref()
            .filter(|(score, _)| score.overdue == 0 && score.excess == 0)
            .map(|(score, _)| score.cost)
    }

    pub fn is_solved(&self) -> bool {
        self.valid_cost() == Some(self.lower_bound)
    }

    pub fn registers(&self, dates: &[i64]) -> Vec<u32> {
        self.frame.model.lifetimes.max_live(-NO_PATH, dates)
    }

    fn offer(&mut self, placement: Placement) {
        let (dates, held) = (&placement.dates, self.registers(&placement.dates));
        let counted = dates.iter().zip(&self.tails).filter(|&(_, &tail)| tail > NO_PATH);
        let score = Score {
            overdue: dates.iter().zip(&self.due).map(|(date, due)| date - due).fold(0, i64::max),
            excess: self.frame.model.lifetimes.excess(&held),
            cost: counted.map(|(date, tail)| date + tail).max().unwrap_or(0),
            registers: held.into_iter().map(u64::from).sum(),
        };
        if self.best.as_ref().is_none_or(|(best, _)| score < *best) {
            self.best = Some((score, placement));
        }
    }

    /// Runs a list scheduler, and again with the register gate if no schedule fits the limits yet.
    pub fn try_strategy(&mut self, strategy: Strategy) {
        if strategy.priority == Priority::ModifiedDeadline {
            self.lower_bound =
                self.lower_bound.max(self.frame.least_cost(&self.frame.heads, self.frame.modified_tails()));
        }
        let downward = strategy.direction != Direction::BottomUp;
        let priority = self.priorities(strategy.priority, downward);
        let Some(mut placement) = self.pass(strategy.driver, downward, &priority, false) else { return };
        let exceeds = self.frame.model.lifetimes.excess(&self.registers(&placement.dates)) > 0;
        let turns = match strategy.direction {
            Direction::TopDown => 0,
            Direction::BottomUp => 1,
            Direction::Bidirectional => 2 * ROUND_TRIPS,
        };
        // The last pass is always top-down, so that nothing starts later than it needs to.
        for turn in 0..turns {
            let downward = (turns - turn) % 2 == 1;
            let order: Vec<i64> =
                placement.dates.iter().map(|&date| if downward { -date } else { date }).collect();
            let Some(next) = self.pass(Driver::Operation, downward, &order, false) else { break };
            let previous = std::mem::replace(&mut placement, next);
            if exceeds || !downward {
                self.offer(previous);
            }
        }
        self.offer(placement);
        if exceeds && let Some(gated) = self.pass(Driver::Cycle, downward, &priority, true) {
            self.offer(gated);
        }
    }

    fn side(&self, downward: bool) -> &Frame {
        if downward { &self.frame } else { self.mirror.get_or_init(|| self.frame.mirrored()) }
    }

    fn priorities(&self, priority: Priority, downward: bool) -> Vec<i64> {
        let frame = self.side(downward);
        let mut tails = match priority {
            Priority::CriticalPath => frame.tails.clone(),
            Priority::ModifiedDeadline => frame.modified_tails().to_vec(),
        };
        if downward {
            // Deadlines count as in a schedule of the best cost so far.
            let cost = self.best.as_ref().map_or(self.lower_bound, |(score, _)| score.cost);
            let urgent = tails.iter_mut().zip(&self.due).filter(|&(_, &due)| due < -NO_PATH);
            urgent.for_each(|(tail, due)| *tail = (*tail).max(cost - due));
        }
        tails
    }

    fn pass(&self, driver: Driver, downward: bool, priority: &[i64], gated: bool) -> Option<Placement> {
        let frame = self.side(downward);
        let folded = Folded::new(&frame.model, frame.period());
        let mut placement = match driver {
            Driver::Cycle => by_cycle(frame, &folded, priority, gated),
            Driver::Operation => by_operation(frame, &folded, priority),
        }?;
        if !downward {
            let end = placement.dates.iter().zip(&self.frame.heads).map(|(date, head)| date + head).max()?;
            placement.dates.iter_mut().for_each(|date| *date = end - *date);
        }
        Some(placement)
    }

    /// Asks the solver for ever better schedules, until it refutes the next cost or `budget` ends.
    pub fn try_exact(&mut self, mut budget: u64) {
        while !self.is_solved() {
            let cost = self.valid_cost();
            let question = self.question(cost.map(|cost| cost - 1));
            let folded = Folded::new(&self.frame.model, self.period);
            let Some(mut encoding) = Encoding::new(&folded, &question, &mut budget) else {
                return;
            };
            match encoding.solve(&folded, u64::MAX, &mut budget) {
                Answer::Found(placement) => {
                    let order: Vec<i64> = placement.dates.iter().map(|date| -date).collect();
                    self.pass(Driver::Operation, true, &order, false)
                        .into_iter()
                        .chain([placement])
                        .for_each(|found| self.offer(found));
                }
                Answer::Impossible => {
                    self.lower_bound = cost.unwrap_or(self.lower_bound);
                    return;
                }
                Answer::Unknown => return,
            }
        }
    }

    fn question(&self, max_cost: Option<i64>) -> Question {
        let Frame { model, heads, .. } = &self.frame;
        let horizon = heads.iter().max().unwrap_or(&0) + model.sequential_length();
        let window = |(node, &tail): (usize, &i64)| {
            let by_cost = max_cost.map_or(horizon, |cost| cost - tail);
            Some((heads[node], by_cost.min(horizon).min(self.due[node])))
        };
        Question {
            windows: self.frame.modified_tails().iter().enumerate().map(window).collect(),
            gaps: model.graph.edges().map(|edge| (edge.from, edge.to, edge.latency)).collect(),
            registers: true,
        }
    }
}

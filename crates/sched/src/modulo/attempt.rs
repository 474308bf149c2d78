//! The work on one II, cheapest first. It can be resumed with a greater allowance.

use super::budget::Budget;
use super::exact::{Exact, with_lifetime_edges};
use super::repair::{Repair, Scope};
use super::shorten::{Quality, shorten};
use super::stages::needs_too_many_registers;
use super::trial::Trial;
use super::{backtrack, convergent, iterative, paced, slack, swing};
use crate::Engine;
use crate::bounds::windows::oversubscribed;
use crate::exact::Answer;
use crate::graph::Graph;
use crate::table::Placement;

/// A schedule that meets the edges and the resources, but perhaps not the register limits.
#[derive(Clone, Debug)]
pub(super) struct Candidate {
    pub ii: u32,
    pub placement: Placement,
    pub quality: Quality,
    pub engine: Engine,
}

/// A question to the solver, which is written on first use.
#[derive(Default)]
enum Solver {
    #[default]
    Unwritten,
    Ready(Box<Exact>),
    /// The formula is too large, or can tell nothing more.
    Useless,
}

pub(super) struct Attempt<'a> {
    trial: Trial<'a>,
    pub best: Option<Candidate>,
    pub refuted: bool,
    windows_checked: bool,
    visits: u64,
    without_registers: Solver,
    with_registers: Solver,
    /// The graph with what the register limits imply, once they have been exceeded.
    lifetime_graph: Option<Graph>,
}

impl<'a> Attempt<'a> {
    pub fn new(trial: Trial<'a>) -> Self {
        Self {
            trial,
            best: None,
            refuted: false,
            windows_checked: false,
            visits: 0,
            without_registers: Solver::Unwritten,
            with_registers: Solver::Unwritten,
            lifetime_graph: None,
        }
    }

    pub fn is_scheduled(&self) -> bool {
        self.best.as_ref().is_some_and(|best| best.quality.excess == 0)
    }

    pub fn is_open(&self) -> bool {
        !self.refuted && !self.is_scheduled()
    }

    /// Works on with `engine`. The local search and the solver each spend at most `allowance` conflicts.
    /// `above` is a valid schedule at a greater II.
    pub fn advance(
        &mut self,
        engine: Engine,
        above: Option<&Candidate>,
        allowance: u64,
        budget: &mut Budget,
    ) {
        self.visits += 1;
        if self.visits == 1 && self.is_open() {
            self.run_heuristics(engine, budget);
        }
        if self.is_open() && self.best.is_none() {
            self.check_windows(budget);
        }
        if self.is_open() && self.best.is_none() && engine == Engine::Auto {
            self.repair(Scope::Rows, above, allowance, budget);
        }
        let solves = matches!(engine, Engine::Auto | Engine::Exact);
        if self.is_open() && self.best.is_none() && solves {
            self.solve(false, allowance, budget);
        }
        if self.is_open() && self.best.is_some() {
            self.relieve_registers(engine, above, allowance, budget);
        }
    }

    fn run_heuristics(&mut self, engine: Engine, budget: &Budget) {
        if engine != Engine::Auto {
            return self.run(engine);
        }
        self.run(Engine::Iterative);
        // Without values one schedule is as good as another; with them, the engines differ in registers.
        if !self.trial.model.lifetimes.values.is_empty() {
            self.run(Engine::Auto);
            self.run(Engine::Swing);
            if budget.all_heuristics {
                self.run(Engine::Slack);
            }
        }
    }

    /// Runs the heuristic that is the engine's own.
    fn run(&mut self, engine: Engine) {
        let found = match engine {
            Engine::Convergent => convergent::schedule(&self.trial),
            Engine::Swing => swing::schedule(&self.trial),
            Engine::Iterative => iterative::schedule(&self.trial),
            Engine::Slack => slack::schedule(&self.trial),
            Engine::Backtrack => backtrack::schedule(&self.trial),
            Engine::Auto => paced::schedule(&self.trial),
            Engine::Exact => None,
        };
        if let Some(placement) = found {
            self.offer(placement, engine);
        }
    }

    /// Shortens a schedule, and keeps it if it is the best so far.
    pub fn offer(&mut self, placement: Placement, engine: Engine) {
        let (quality, placement) = shorten(&self.trial, placement);
        if self.best.as_ref().is_none_or(|best| quality < best.quality) {
            self.best = Some(Candidate { ii: self.trial.ii as u32, placement, quality, engine });
        }
    }

    /// Refutes the II if a recurrence oversubscribes a resource.
    pub fn check_windows(&mut self, budget: &mut Budget) {
        let trial = &self.trial;
        if std::mem::replace(&mut self.windows_checked, true) || budget.refutations == 0 {
            return;
        }
        budget.refutations = budget.refutations.saturating_sub(trial.min_dist_steps() + 1024);
        let mut recurrences = trial.min_dists().into_iter().flatten().filter(|paths| paths.len() > 1);
        self.refuted |= recurrences.any(|paths| oversubscribed(trial.model, paths, trial.ii, budget.anchors));
    }

    /// Refutes the II if even the shortest lifetimes exceed a register limit.
    pub fn check_lifetimes(&mut self) {
        if self.lifetime_graph.is_none() && !self.refuted {
            self.lifetime_graph =
                with_lifetime_edges(&self.trial).filter(|_| !needs_too_many_registers(&self.trial));
            self.refuted = self.lifetime_graph.is_none();
        }
    }

    /// Runs the local search, and hands back to `budget` the steps that it did not need.
    fn repair(&mut self, scope: Scope, above: Option<&Candidate>, allowance: u64, budget: &mut Budget) {
        let mut steps = budget.take_steps(allowance);
        if steps == 0 {
            return;
        }
        let found = Repair::new(&self.trial, scope, &self.starting_dates(above), self.visits).run(&mut steps);
        budget.steps += steps;
        if let Some(placement) = found {
            self.offer(placement, Engine::Auto);
        }
    }

    /// A valid schedule squeezed into this II breaks few constraints, so it is the best start.
    fn starting_dates(&self, above: Option<&Candidate>) -> Vec<i64> {
        match (above, &self.best) {
            (Some(above), _) => {
                let squeezed = |date: &i64| (date * self.trial.ii).div_euclid(above.ii.into());
                above.placement.dates.iter().map(squeezed).collect()
            }
            (None, Some(best)) => best.placement.dates.clone(),
            (None, None) if self.trial.model.lifetimes.values.is_empty() => self.trial.earliest.clone(),
            (None, None) => paced::dates(&self.trial),
        }
    }

    fn relieve_registers(
        &mut self,
        engine: Engine,
        above: Option<&Candidate>,
        allowance: u64,
        budget: &mut Budget,
    ) {
        self.check_lifetimes();
        for other in [Engine::Backtrack, Engine::Convergent] {
            if self.is_open() && engine == Engine::Auto && self.visits == 1 && budget.all_heuristics {
                self.run(other);
            }
        }
        if self.is_open() && engine == Engine::Auto {
            self.repair(Scope::Registers, above, allowance, budget);
        }
        if self.is_open() && (engine == Engine::Exact || (engine == Engine::Auto && self.visits > 1)) {
            self.solve(true, allowance, budget);
        }
    }

    fn solve(&mut self, registers: bool, allowance: u64, budget: &mut Budget) {
        let (trial, conflicts) = (&self.trial, &mut budget.conflicts);
        let (solver, graph) = match &self.lifetime_graph {
            Some(graph) if registers => (&mut self.with_registers, graph),
            _ => (&mut self.without_registers, trial.graph),
        };
        if *conflicts > 0 && matches!(solver, Solver::Unwritten) {
            let exact = match registers {
                true => Exact::with_registers(trial, graph, conflicts),
                false => Exact::new(trial, conflicts),
            };
            *solver = exact.map_or(Solver::Useless, |exact| Solver::Ready(Box::new(exact)));
        }
        let Solver::Ready(exact) = solver else { return };
        match exact.solve(trial, graph, allowance, conflicts) {
            Some(Answer::Unknown) => {}
            answer => {
                *solver = Solver::Useless;
                self.refuted = matches!(answer, Some(Answer::Impossible));
                if let Some(Answer::Found(placement)) = answer {
                    self.offer(placement, Engine::Exact);
                }
            }
        }
    }
}

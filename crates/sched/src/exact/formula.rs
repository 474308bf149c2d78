//! Clauses and counters over the SAT solver, and the accounting of its work.
//!
//! Work is measured in conflicts. A conflict in a large formula counts as several, and writing a formula
//! counts too, so that a budget bounds the time without reading a clock.

use batsat::{Callbacks, ClauseKind, Lit, Solver, SolverInterface, SolverOpts, lbool};

/// Writing this many clauses takes about as long as one conflict.
pub(super) const CLAUSES_PER_CONFLICT: u64 = 128;
/// So does propagating this many literals.
const PROPAGATIONS_PER_CONFLICT: u64 = 250;
/// The solver first runs for this many conflicts, to learn what one costs.
const FIRST_SLICE: u64 = 50;

#[derive(Default)]
struct ConflictLimit {
    left: u64,
}

impl Callbacks for ConflictLimit {
    fn on_new_clause(&mut self, _: &[Lit], kind: ClauseKind) {
        if matches!(kind, ClauseKind::Learnt) {
            self.left = self.left.saturating_sub(1);
        }
    }

    fn stop(&self) -> bool {
        self.left == 0
    }
}

pub(super) struct Formula {
    solver: Solver<ConflictLimit>,
    /// A literal that always holds.
    pub truth: Lit,
    clauses: u64,
    max_clauses: u64,
    scratch: Vec<Lit>,
}

/// A number in unary: entry `k` holds when the number exceeds `k`.
pub(super) type Unary = Vec<Lit>;

impl Formula {
    pub fn new(max_clauses: u64) -> Self {
        let mut solver = Solver::new(SolverOpts::default(), ConflictLimit::default());
        let truth = Lit::new(solver.new_var_default(), true);
        solver.add_clause_reuse(&mut vec![truth]);
        Self { solver, truth, clauses: 0, max_clauses, scratch: Vec::new() }
    }

    /// Whether clauses were dropped for lack of room. Such a formula must not be solved.
    pub fn is_full(&self) -> bool {
        self.clauses > self.max_clauses
    }

    pub fn work(&self) -> u64 {
        let search =
            self.solver.num_conflicts().max(self.solver.num_propagations() / PROPAGATIONS_PER_CONFLICT);
        self.clauses / CLAUSES_PER_CONFLICT + search
    }

    pub fn fresh(&mut self) -> Lit {
        if self.is_full() { self.truth } else { Lit::new(self.solver.new_var_default(), true) }
    }

    pub fn clause(&mut self, literals: &[Lit]) {
        if self.is_full() || literals.contains(&self.truth) {
            return;
        }
        self.clauses += 1;
        self.scratch.clear();
        self.scratch.extend_from_slice(literals);
        self.solver.add_clause_reuse(&mut self.scratch);
    }

    /// A literal that holds exactly when one of `literals` does.
    pub fn any(&mut self, literals: &[Lit]) -> Lit {
        let mut open: Vec<Lit> = literals.iter().copied().filter(|&literal| literal != !self.truth).collect();
        match open[..] {
            [] => !self.truth,
            [only] => only,
            _ if open.contains(&self.truth) => self.truth,
            _ => {
                let any = self.fresh();
                open.iter().for_each(|&literal| self.clause(&[!literal, any]));
                open.push(!any);
                self.clause(&open);
                any
            }
        }
    }

    pub fn both(&mut self, a: Lit, b: Lit) -> Lit {
        !self.any(&[!a, !b])
    }

    /// Demands that the amounts of the true literals sum to at most `most`.
    pub fn at_most(&mut self, terms: &[(Lit, u32)], most: usize) {
        if terms.iter().map(|&(_, amount)| amount as usize).sum::<usize>() > most {
            self.sum(terms, most, false);
        }
    }

    /// The same, and gives the sum, by a totalizer (Bailleux and Boufkhad, CP 2003). Unless `exact`, the
    /// result may overstate it.
    pub fn sum(&mut self, terms: &[(Lit, u32)], most: usize, exact: bool) -> Unary {
        match *terms {
            _ if self.is_full() => Vec::new(),
            [] => Vec::new(),
            [(literal, amount)] if amount as usize > most => {
                self.clause(&[!literal]);
                Vec::new()
            }
            [(literal, amount)] => vec![literal; amount as usize],
            _ => {
                let (left, right) = terms.split_at(terms.len() / 2);
                let (left, right) = (self.sum(left, most, exact), self.sum(right, most, exact));
                self.add(&left, &right, most, exact)
            }
        }
    }

    fn add(&mut self, left: &[Lit], right: &[Lit], most: usize, exact: bool) -> Unary {
        let total: Unary = (0..most.min(left.len() + right.len())).map(|_| self.fresh()).collect();
        let truth = self.truth;
        let at_least = |number: &[Lit], k: usize| {
            if k == 0 { truth } else { number.get(k - 1).copied().unwrap_or(!truth) }
        };
        for i in 0..=left.len() {
            if self.is_full() {
                break;
            }
            for j in 0..=right.len().min(most + 1 - i) {
                self.clause(&[!at_least(left, i), !at_least(right, j), at_least(&total, i + j)]);
                if exact {
                    self.clause(&[
                        at_least(left, i + 1),
                        at_least(right, j + 1),
                        !at_least(&total, i + j + 1),
                    ]);
                }
            }
        }
        total
    }

    /// Searches on for about `budget` more work. Tells whether the formula is satisfiable, if that is found.
    pub fn solve(&mut self, budget: u64) -> Option<bool> {
        let end = self.work().saturating_add(budget);
        while self.work() < end {
            let conflicts = self.solver.num_conflicts();
            let work_per_conflict =
                self.solver.num_propagations() as f64 / (conflicts.max(1) * PROPAGATIONS_PER_CONFLICT) as f64;
            let affordable = ((end - self.work()) as f64 / work_per_conflict.max(1.0)) as u64;
            self.solver.cb_mut().left = affordable.clamp(1, FIRST_SLICE + 4 * conflicts);
            let answer = self.solver.solve_limited(&[]);
            if answer != lbool::UNDEF {
                return Some(answer == lbool::TRUE);
            }
        }
        None
    }

    /// The literal's value in the solution.
    pub fn holds(&self, literal: Lit) -> bool {
        self.solver.value_lit(literal) == lbool::TRUE
    }
}

//! Scheduling as satisfiability, for loops and blocks alike.
//!
//! A date is a ladder of literals "at least t" (the order encoding of Tamura and others, 2009), so an edge
//! is one binary clause a rung. Each cell of the reservation table has a counter. A solver cannot count
//! across rows, so where a resource is nearly full the slots that rows leave idle are counted too.

mod formula;

use batsat::Lit;

use crate::bounds::demand::Demand;
use crate::registers::Lifetime;
use crate::table::{Folded, Placement};
use formula::{CLAUSES_PER_CONFLICT, Formula};

/// Idle slots are counted when a resource can leave at most this many.
const MAX_IDLE_SLOTS: i64 = 12;
/// No formula is larger, whatever the budget.
const MAX_CLAUSES: u64 = 8_000_000;
/// An estimate, by which a formula that would be too large is not begun.
const CLAUSES_PER_DATE: u64 = 10;

/// What the solver is asked: dates within windows that keep some gaps, and the resources.
#[derive(Default)]
pub(crate) struct Question {
    /// By node, its first and last date. A node without a window holds nothing and gets no date.
    pub windows: Vec<Option<(i64, i64)>>,
    /// `(from, to, gap)` demands `date(to) - date(from) >= gap`.
    pub gaps: Vec<(usize, usize, i64)>,
    /// Whether register limits count. The nodes of limited values then need windows.
    pub registers: bool,
}

pub(crate) enum Answer {
    /// Nodes without a window have the date `NO_PATH`.
    Found(Placement),
    Impossible,
    Unknown,
}

/// The dates that a node may take.
#[derive(Clone, Default)]
struct Ladder {
    first: i64,
    /// Entry `k` holds when the date exceeds `first + k`.
    rungs: Vec<Lit>,
    starts: Vec<Start>,
}

/// A row that a node may start in.
#[derive(Clone)]
struct Start {
    row: usize,
    /// Holds when it does.
    is_taken: Lit,
    /// One for each of the node's ways.
    ways: Vec<Lit>,
}

/// A question put to the solver. What it has learnt is kept between calls of `solve`.
pub(crate) struct Encoding {
    formula: Formula,
    ladders: Vec<Option<Ladder>>,
}

impl Encoding {
    /// Writes the formula, and takes the work from `budget`. Gives up where that would use half of it.
    pub fn new(folded: &Folded, question: &Question, budget: &mut u64) -> Option<Self> {
        let max_clauses = (*budget / 2).saturating_mul(CLAUSES_PER_CONFLICT).min(MAX_CLAUSES);
        let width = |node: usize| question.windows[node].map_or(0, |(first, last)| first.abs_diff(last));
        let dates = (0..question.windows.len()).map(width).sum::<u64>();
        let gap_clauses =
            question.gaps.iter().map(|&(from, to, _)| width(from).min(width(to)) / 2).sum::<u64>();
        if CLAUSES_PER_DATE * dates + gap_clauses > max_clauses {
            return None;
        }
        let mut encoding = Self { formula: Formula::new(max_clauses), ladders: Vec::new() };
        for &window in &question.windows {
            let ladder = window.map(|window| encoding.ladder(window));
            encoding.ladders.push(ladder);
        }
        question.gaps.iter().for_each(|&gap| encoding.keep_gap(gap));
        (0..question.windows.len()).for_each(|node| encoding.choose_row(folded, node));
        encoding.limit_resources(folded);
        if question.registers {
            encoding.limit_registers(folded);
        }
        *budget = budget.saturating_sub(encoding.formula.work());
        (!encoding.formula.is_full()).then_some(encoding)
    }

    /// Searches on for at most `allowance`, and takes the work from `budget`.
    pub fn solve(&mut self, folded: &Folded, allowance: u64, budget: &mut u64) -> Answer {
        let before = self.formula.work();
        let satisfiable = self.formula.solve(allowance.min(*budget));
        *budget = budget.saturating_sub(self.formula.work() - before);
        match satisfiable {
            Some(true) => Answer::Found(self.placement(folded)),
            Some(false) => Answer::Impossible,
            None => Answer::Unknown,
        }
    }

    fn placement(&self, folded: &Folded) -> Placement {
        let holds = |literal: &Lit| self.formula.holds(*literal);
        let entry = |(node, ladder): (usize, &Option<Ladder>)| {
            let date = ladder
                .as_ref()
                .map(|ladder| ladder.first + ladder.rungs.iter().filter(|rung| holds(rung)).count() as i64);
            let start = ladder.iter().flat_map(|ladder| &ladder.starts).find(|start| holds(&start.is_taken));
            let way = start.and_then(|start| start.ways.iter().position(holds)).unwrap_or(0);
            (date.unwrap_or(crate::graph::NO_PATH), folded.ways(node)[way].0)
        };
        let (dates, alternatives) = self.ladders.iter().enumerate().map(entry).unzip();
        Placement { dates, alternatives }
    }

    fn ladder(&mut self, (first, last): (i64, i64)) -> Ladder {
        if first > last {
            self.formula.clause(&[]);
        }
        let rungs: Vec<Lit> = (first..last).map(|_| self.formula.fresh()).collect();
        rungs.windows(2).for_each(|pair| self.formula.clause(&[!pair[1], pair[0]]));
        Ladder { first, rungs, starts: Vec::new() }
    }

    fn window(&self, node: usize) -> (i64, i64) {
        let ladder = self.ladders[node].as_ref().expect("the node has a window");
        (ladder.first, ladder.first + ladder.rungs.len() as i64)
    }

    fn at_least(&self, node: usize, date: i64) -> Lit {
        let ladder = self.ladders[node].as_ref().expect("the node has a window");
        match usize::try_from(date - ladder.first - 1) {
            Ok(rung) => ladder.rungs.get(rung).copied().unwrap_or(!self.formula.truth),
            Err(_) => self.formula.truth,
        }
    }

    fn keep_gap(&mut self, (from, to, gap): (usize, usize, i64)) {
        let (first, last) = self.window(from);
        for date in first..=last {
            let later = self.at_least(to, date + gap);
            self.formula.clause(&[!self.at_least(from, date), later]);
            if later == !self.formula.truth {
                break;
            }
        }
    }

    fn choose_row(&mut self, folded: &Folded, node: usize) {
        if self.ladders[node].is_none() || !folded.model.holds_resources(node) {
            return;
        }
        let (first, last) = self.window(node);
        let mut starts = Vec::new();
        for start in (first..=last).take(folded.ii as usize) {
            let exactly = |date| {
                let (reached, passed) = (self.at_least(node, date), self.at_least(node, date + 1));
                self.formula.both(reached, !passed)
            };
            let dates: Vec<Lit> = (start..=last).step_by(folded.ii as usize).map(exactly).collect();
            let is_taken = self.formula.any(&dates);
            let ways = self.choose_way(is_taken, folded.ways(node).len());
            starts.push(Start { row: folded.row(start), is_taken, ways });
        }
        self.formula.clause(&starts.iter().map(|start| start.is_taken).collect::<Vec<_>>());
        self.ladders[node].as_mut().expect("the node has a window").starts = starts;
    }

    fn choose_way(&mut self, starts: Lit, count: usize) -> Vec<Lit> {
        if count == 1 {
            return vec![starts];
        }
        let ways: Vec<Lit> = (0..count).map(|_| self.formula.fresh()).collect();
        ways.iter().for_each(|&way| self.formula.clause(&[!way, starts]));
        self.formula.clause(&[&ways[..], &[!starts]].concat());
        ways
    }

    /// Every row that a node may start in.
    fn starts(&self) -> impl Iterator<Item = (usize, &Start)> {
        let ladders = self.ladders.iter().enumerate();
        ladders.flat_map(|(node, ladder)| {
            ladder.iter().flat_map(|ladder| &ladder.starts).map(move |start| (node, start))
        })
    }

    fn limit_resources(&mut self, folded: &Folded) {
        let model = folded.model;
        let mut covered = vec![false; model.capacities.len()];
        for demand in
            model.demands.iter().filter(|demand| demand.capacity * folded.ii - demand.total <= MAX_IDLE_SLOTS)
        {
            self.limit_idle_slots(folded, demand);
            if let [resource] = demand.resources[..] {
                covered[resource] = model.classes.iter().all(|class| !class.varies_in(resource));
            }
        }
        let mut cells = vec![Vec::new(); folded.cells()];
        for (node, Start { row, is_taken, ways }) in self.starts() {
            let tables = folded.ways(node);
            for (index, (_, table)) in tables.iter().enumerate() {
                for usage in table.iter().filter(|usage| !covered[usage.resource]) {
                    let common = tables.iter().all(|(_, other)| other.contains(usage));
                    if !common || index == 0 {
                        cells[folded.cell(*row, usage)]
                            .push((if common { *is_taken } else { ways[index] }, usage.amount));
                    }
                }
            }
        }
        for (terms, &capacity) in cells.iter().zip(model.capacities.iter().cycle()) {
            self.formula.at_most(terms, capacity as usize);
        }
    }

    /// Limits each row to the pool's capacity, and all rows together to the slots that it can spare.
    fn limit_idle_slots(&mut self, folded: &Folded, demand: &Demand) {
        let mut rows = vec![Vec::new(); folded.ii as usize];
        for (node, &Start { row, is_taken, .. }) in self.starts() {
            for &(cycle, amount) in &demand.profiles[folded.model.class_of[node]] {
                rows[folded.row(row as i64 + cycle)].push((is_taken, amount));
            }
        }
        let (capacity, spare) =
            (demand.capacity as usize, (demand.capacity * folded.ii - demand.total).max(0) as usize);
        let mut idle = Vec::new();
        for terms in &rows {
            let mut used = self.formula.sum(terms, capacity, true);
            used.resize(capacity, !self.formula.truth);
            idle.extend(used.iter().rev().take(spare + 1).map(|&slot| (!slot, 1)));
        }
        self.formula.at_most(&idle, spare);
    }

    fn limit_registers(&mut self, folded: &Folded) {
        let lifetimes = &folded.model.lifetimes;
        for (class, limit) in lifetimes.limits.iter().enumerate() {
            let Some(limit) = *limit else { continue };
            let mut rows = vec![Vec::new(); folded.ii as usize];
            for value in lifetimes.values.iter().filter(|value| value.class == class) {
                self.count_value(folded, value, &mut rows);
            }
            rows.iter().for_each(|terms| self.formula.at_most(terms, limit as usize));
        }
    }

    fn count_value(&mut self, folded: &Folded, value: &Lifetime, rows: &mut [Vec<(Lit, u32)>]) {
        let first = value.producers.iter().map(|&node| self.window(node).0).min().unwrap_or(0);
        let last =
            value.consumers.iter().map(|&(node, distance)| self.window(node).1 + distance * folded.ii).max();
        for date in first..last.unwrap_or(0) {
            if self.formula.is_full() {
                return;
            }
            let produced: Vec<Lit> =
                value.producers.iter().map(|&node| !self.at_least(node, date + 1)).collect();
            let awaited =
                |&(node, distance): &(usize, i64)| self.at_least(node, date + 1 - distance * folded.ii);
            let awaited: Vec<Lit> = value.consumers.iter().map(awaited).collect();
            let (produced, awaited) = (self.formula.any(&produced), self.formula.any(&awaited));
            rows[folded.row(date)].push((self.formula.both(produced, awaited), value.size as u32));
        }
    }
}

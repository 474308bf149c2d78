//! Local search with constraint weighting (after Morris's breakout method, AAAI 1993).
//!
//! Every node always has a date. Edges, cells of the reservation table and rows of registers may be broken,
//! each at a price. A step picks a broken constraint and moves one of its nodes to its cheapest date; if no
//! move gains, the constraint's price rises, until one does.

use fastrand::Rng;

use super::constraints::Constraints;
use super::pressure::Pressure;
use super::trial::Trial;
use crate::table::Placement;

/// The nodes that one step looks at.
const MAX_SUSPECTS: usize = 6;
/// No move is longer.
const MAX_REACH: i64 = 64;
/// How far a move may leave the window that the node's neighbours allow.
const MARGIN: i64 = 2;

/// What is being repaired.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Scope {
    /// Resources and recurrences. Other edges are met afterwards, by moving components whole stages.
    Rows,
    /// Resources, all edges and the register limits.
    Registers,
}

/// The far end of an edge, which demands `sign * (date(node) - date(other)) >= gap`.
#[derive(Clone, Copy)]
struct Link {
    constraint: usize,
    other: usize,
    sign: i64,
    gap: i64,
}

#[derive(Clone, Copy)]
struct Move {
    node: usize,
    date: i64,
    way: usize,
    change: i64,
}

pub(super) struct Repair<'a> {
    trial: &'a Trial<'a>,
    dates: Vec<i64>,
    ways: Vec<usize>,
    /// By cell: its capacity less what is held.
    room: Vec<i64>,
    holders: Vec<Vec<usize>>,
    edges: Vec<[usize; 2]>,
    links: Vec<Vec<Link>>,
    pressure: Option<Pressure<'a>>,
    constraints: Constraints,
    rng: Rng,
    costs: Vec<i64>,
    /// Dates and constraints looked at so far.
    work: u64,
}

impl<'a> Repair<'a> {
    /// Starts from any dates.
    pub fn new(trial: &'a Trial<'a>, scope: Scope, dates: &[i64], seed: u64) -> Self {
        let (graph, cells) = (trial.graph, trial.folded.cells());
        let mut edges = Vec::new();
        let mut links = vec![Vec::new(); trial.len()];
        for edge in graph.edges().filter(|edge| edge.from != edge.to) {
            if scope != Scope::Rows || graph.component_of[edge.from] == graph.component_of[edge.to] {
                let (constraint, gap) = (cells + edges.len(), edge.weight(trial.ii));
                links[edge.to].push(Link { constraint, other: edge.from, sign: 1, gap });
                links[edge.from].push(Link { constraint, other: edge.to, sign: -1, gap });
                edges.push([edge.from, edge.to]);
            }
        }
        let pressure = match scope {
            Scope::Rows => None,
            Scope::Registers => Some(Pressure::new(trial, dates, cells + edges.len())),
        };
        let count = cells + edges.len() + pressure.as_ref().map_or(0, Pressure::rows);
        let mut repair = Self {
            trial,
            dates: dates.to_vec(),
            ways: vec![0; trial.len()],
            room: trial
                .model
                .capacities
                .iter()
                .cycle()
                .take(cells)
                .map(|&capacity| capacity.into())
                .collect(),
            holders: vec![Vec::new(); cells],
            edges,
            links,
            pressure,
            constraints: Constraints::new(count),
            rng: Rng::with_seed(seed),
            costs: Vec::new(),
            work: 0,
        };
        for (node, &date) in dates.iter().enumerate() {
            repair.ways[node] = repair.cheapest_way(node, trial.folded.row(date)).1;
            repair.enter(node);
        }
        repair.pressure.iter().for_each(|pressure| pressure.report(&mut repair.constraints));
        repair
    }

    /// Searches until nothing is broken or `steps` are used up.
    pub fn run(mut self, steps: &mut u64) -> Option<Placement> {
        let mut nodes = Vec::new();
        while let Some(&constraint) = self.rng.choice(self.constraints.broken()) {
            *steps = steps.saturating_sub(std::mem::take(&mut self.work));
            if *steps == 0 {
                return None;
            }
            self.suspects(constraint, &mut nodes);
            let best =
                nodes.iter().filter_map(|&node| self.best_move(node)).min_by_key(|choice| choice.change);
            if best.is_none_or(|best| best.change >= 0) {
                self.constraints.raise(constraint);
            }
            if let Some(best) = best.filter(|best| best.change < 0 || (best.change == 0 && self.rng.bool())) {
                self.apply(best);
            }
            self.work += 8;
        }
        let mut dates = self.dates.clone();
        self.trial.graph.separate_components(self.trial.ii, &mut dates);
        let alternatives =
            self.ways.iter().enumerate().map(|(node, &way)| self.trial.folded.ways(node)[way].0).collect();
        Some(Placement { dates, alternatives })
    }

    /// A few nodes whose move could mend `constraint`, in random order.
    fn suspects(&mut self, constraint: usize, nodes: &mut Vec<usize>) {
        nodes.clear();
        if let Some(holders) = self.holders.get(constraint) {
            nodes.extend(holders);
        } else if let Some(ends) = self.edges.get(constraint - self.holders.len()) {
            nodes.extend(ends);
        } else if let Some(pressure) = &self.pressure {
            self.work += pressure.suspects(constraint, &self.dates, nodes);
        }
        self.rng.shuffle(nodes);
        nodes.truncate(MAX_SUSPECTS);
    }

    /// The cheapest other date or way for `node`, near the window that its neighbours leave.
    fn best_move(&mut self, node: usize) -> Option<Move> {
        let (folded, now) = (&self.trial.folded, self.dates[node]);
        let (first, last) = self.range(node);
        let mut costs = std::mem::take(&mut self.costs);
        costs.clear();
        costs.resize((last - first + 1) as usize, 0);
        self.add_edge_costs(node, first, &mut costs);
        if let Some(pressure) = &mut self.pressure {
            self.work += pressure.add_costs(node, &self.dates, first, &mut costs, &self.constraints.prices);
        }
        self.book(node, 1);
        let present = costs[(now - first) as usize] + self.way_cost(node, folded.row(now), self.ways[node]);
        let (mut best, mut ties): (Option<Move>, u32) = (None, 0);
        let mut row = folded.row(first);
        for (date, &cost) in (first..).zip(&costs) {
            if best.is_none_or(|best| cost - present <= best.change) {
                let (price, way) = self.cheapest_way(node, row);
                let choice = Move { node, date, way, change: cost + price - present };
                if (date, way) != (now, self.ways[node])
                    && best.is_none_or(|best| choice.change <= best.change)
                {
                    ties = if best.is_some_and(|best| best.change == choice.change) { ties + 1 } else { 1 };
                    if ties == 1 || self.rng.u32(..ties) == 0 {
                        best = Some(choice);
                    }
                }
            }
            row = if row + 1 == folded.ii as usize { 0 } else { row + 1 };
        }
        self.book(node, -1);
        self.work += (costs.len() * folded.ways(node).len() + self.links[node].len()) as u64 + 8;
        self.costs = costs;
        best
    }

    /// The dates worth a look. They include the present one.
    fn range(&self, node: usize) -> (i64, i64) {
        let (now, reach) = (self.dates[node], (self.trial.ii / 2 + 1).min(MAX_REACH));
        let (mut low, mut high) = (now - reach, now + reach);
        for link in &self.links[node] {
            match link.sign {
                1 => low = low.max(self.dates[link.other] + link.gap),
                _ => high = high.min(self.dates[link.other] - link.gap),
            }
        }
        (
            (low.min(high).min(now) - MARGIN).max(now - reach),
            (high.max(low).max(now) + MARGIN).min(now + reach),
        )
    }

    fn add_edge_costs(&self, node: usize, first: i64, costs: &mut [i64]) {
        let count = costs.len() as i64;
        for link in &self.links[node] {
            let limit = self.dates[link.other] + link.sign * link.gap - first;
            let breaking = if link.sign == 1 { 0..limit.min(count) } else { (limit + 1).max(0)..count };
            let price = self.constraints.prices[link.constraint];
            breaking.for_each(|offset| costs[offset as usize] += price * (offset - limit).abs());
        }
    }

    /// The price of the overflow that an absent node would add.
    fn way_cost(&self, node: usize, row: usize, way: usize) -> i64 {
        let folded = &self.trial.folded;
        let overflow = |usage| {
            let cell = folded.cell(row, usage);
            (i64::from(usage.amount) - self.room[cell].max(0)).max(0) * self.constraints.prices[cell]
        };
        folded.ways(node)[way].1.iter().map(overflow).sum()
    }

    fn cheapest_way(&self, node: usize, row: usize) -> (i64, usize) {
        let ways = 0..self.trial.folded.ways(node).len();
        ways.map(|way| (self.way_cost(node, row, way), way)).min().expect("the period suits every operation")
    }

    /// Adds `sign` times what the node holds to the room of its cells.
    fn book(&mut self, node: usize, sign: i64) {
        let folded = &self.trial.folded;
        let row = folded.row(self.dates[node]);
        for usage in &folded.ways(node)[self.ways[node]].1 {
            self.room[folded.cell(row, usage)] += sign * i64::from(usage.amount);
        }
    }

    fn apply(&mut self, Move { node, date, way, .. }: Move) {
        self.leave(node);
        if let Some(pressure) = &mut self.pressure {
            pressure.shift(node, &self.dates, date, &mut self.constraints);
        }
        (self.dates[node], self.ways[node]) = (date, way);
        self.enter(node);
    }

    fn cells(&self, node: usize) -> impl Iterator<Item = usize> + use<'a> {
        let folded = &self.trial.folded;
        let row = folded.row(self.dates[node]);
        folded.ways(node)[self.ways[node]].1.iter().map(move |usage| folded.cell(row, usage))
    }

    fn leave(&mut self, node: usize) {
        self.book(node, 1);
        for cell in self.cells(node) {
            self.holders[cell].retain(|&holder| holder != node);
            self.constraints.set_broken(cell, self.room[cell] < 0);
        }
    }

    fn enter(&mut self, node: usize) {
        self.book(node, -1);
        for cell in self.cells(node) {
            self.holders[cell].push(node);
            self.constraints.set_broken(cell, self.room[cell] < 0);
        }
        for link in &self.links[node] {
            self.constraints.set_broken(
                link.constraint,
                link.sign * (self.dates[node] - self.dates[link.other]) < link.gap,
            );
        }
    }
}

//! One end of a growing order, with its own clock. The bottom is the top of the mirrored block.

use super::super::frame::Frame;
use super::super::frontier::Frontier;
use super::pressure::Pressure;
use super::region::Region;
use super::{Candidate, Strategy};
use crate::table::{Folded, Table};

pub(super) struct Zone<'a> {
    region: &'a Region<'a>,
    frame: &'a Frame,
    is_top: bool,
    frontier: Frontier<'a>,
    table: Table<'a>,
    pressure: Pressure<'a>,
    /// By set.
    limits: Vec<i64>,
    now: i64,
    ready: Vec<usize>,
    placed: Vec<usize>,
    /// By operation, whether either end has it.
    is_retired: Vec<bool>,
    /// By operation, how many were placed when the latest that shares a value with it was.
    touched: Vec<usize>,
    /// By pool of resources, what the operations that are left must hold of it.
    demand_left: Vec<i64>,
    open_cluster: Option<usize>,
}

impl<'a> Zone<'a> {
    /// `groups` has each operation by itself, in the order of the frame's graph.
    pub fn new(
        region: &'a Region,
        frame: &'a Frame,
        folded: &'a Folded,
        groups: &'a [Vec<usize>],
        is_top: bool,
        margin: i64,
    ) -> Self {
        Self {
            region,
            frame,
            is_top,
            frontier: Frontier::new(frame, groups, frame.heads.clone()),
            table: Table::new(folded),
            pressure: Pressure::new(region.guidance, &region.flow, is_top),
            limits: region.guidance.sets.iter().map(|set| i64::from(set.limit) - margin).collect(),
            now: frame.heads.iter().copied().min().unwrap_or(0),
            ready: Vec::new(),
            placed: Vec::new(),
            is_retired: vec![false; groups.len()],
            touched: vec![0; groups.len()],
            demand_left: frame.model.demands.iter().map(|demand| demand.total).collect(),
            open_cluster: None,
        }
    }

    /// What it has placed, from the top down.
    pub fn into_sequence(mut self) -> Vec<usize> {
        if !self.is_top {
            self.placed.reverse();
        }
        self.placed
    }

    pub fn best(&mut self, strategy: &dyn Strategy) -> Option<Candidate> {
        let order = &self.frame.model.graph.order;
        self.ready.extend(self.frontier.released.drain(..).map(|(_, group)| order[group]));
        self.ready.retain(|&operation| !self.is_retired[operation]);
        let scarce = self.scarce_pool();
        let (mut after, mut dates) = (Vec::new(), Vec::new());
        let candidates = (0..self.ready.len()).map(|at| {
            let operation = self.ready[at];
            let date = self.first_date(operation, &mut dates);
            self.pressure.with(operation, &mut after);
            self.candidate(operation, date, &after, scarce)
        });
        candidates.min_by(|a, b| strategy.compare(a, b))
    }

    pub fn place(&mut self, operation: usize) {
        let from = self.frontier.dates[operation].max(self.now);
        let date = self.table.place_first(operation, from..).unwrap_or(from);
        if !self.region.is_buffered[operation] {
            self.now = date;
        }
        self.frontier.start(self.frame.model.graph.rank[operation], date);
        self.pressure.place(operation);
        self.placed.push(operation);
        self.open_cluster = self.region.cluster_of[operation].or(self.open_cluster);
        let (flow, values) = (&self.region.flow, &self.region.guidance.values);
        for value in if self.is_top { &flow.made[operation] } else { &flow.used[operation] } {
            let onward =
                if self.is_top { &values[*value].consumers[..] } else { values[*value].producer.as_slice() };
            onward.iter().for_each(|&next| self.touched[next] = self.placed.len());
        }
    }

    /// Notes that either end has placed the operation.
    pub fn retire(&mut self, operation: usize) {
        self.is_retired[operation] = true;
        for pool in 0..self.demand_left.len() {
            self.demand_left[pool] -= self.demand(operation, pool);
        }
    }

    fn demand(&self, operation: usize, pool: usize) -> i64 {
        let model = &self.frame.model;
        model.demands[pool].amount(model.class_of[operation])
    }

    /// The pool that needs the most cycles for what is left, if that is more than any path does.
    fn scarce_pool(&self) -> Option<usize> {
        let cycles = |&pool: &usize| self.demand_left[pool] / self.frame.model.demands[pool].capacity.max(1);
        let path = |&operation: &usize| {
            (self.frontier.dates[operation] - self.now).max(0) + self.frame.tails[operation]
        };
        let longest = self.ready.iter().map(path).max()?;
        (0..self.demand_left.len()).max_by_key(cycles).filter(|pool| cycles(pool) > longest)
    }

    /// When it would start. `known` has the answers for other operations, by class and earliest date.
    fn first_date(&mut self, operation: usize, known: &mut Vec<((usize, i64), i64)>) -> i64 {
        let from = self.frontier.dates[operation].max(self.now);
        let question = (self.frame.model.class_of[operation], from);
        if let Some(&(_, date)) = known.iter().find(|(asked, _)| *asked == question) {
            return date;
        }
        let date = self.table.place_first(operation, from..).unwrap_or(from);
        self.table.remove(operation);
        known.push((question, date));
        date
    }

    fn candidate(&self, operation: usize, date: i64, after: &[i64], scarce: Option<usize>) -> Candidate {
        let (region, Pressure { held, peak, .. }) = (self.region, &self.pressure);
        let sets = || 0..after.len();
        let rise_above = |set: usize, level: i64| (after[set] - level).max(0) - (held[set] - level).max(0);
        let critical = sets().filter(|&set| region.old_peak[set] >= self.limits[set]);
        let graph = &self.frame.model.graph;
        let earlier = if self.is_top { &graph.predecessors } else { &graph.successors };
        Candidate {
            operation,
            is_top: self.is_top,
            excess: sets().map(|set| rise_above(set, self.limits[set])).sum(),
            critical_rise: critical.map(|set| rise_above(set, peak[set])).sum(),
            rise: sets().map(|set| rise_above(set, region.old_peak[set].max(peak[set]))).sum(),
            growth: sets().map(|set| after[set] - held[set]).sum(),
            is_tight: sets().any(|set| {
                held[set] >= self.limits[set] && peak[set] > i64::from(region.guidance.sets[set].held)
            }),
            stall: if region.is_buffered[operation] { 0 } else { date - self.now },
            path: self.frame.tails[operation],
            scarce_demand: scarce.map_or(0, |pool| self.demand(operation, pool)),
            continues_cluster: self.open_cluster.is_some()
                && self.open_cluster == region.cluster_of[operation],
            is_leaf: earlier[operation].is_empty() && region.flow.used[operation].is_empty(),
            recency: self.touched[operation],
            need: region.needs[operation],
        }
    }
}

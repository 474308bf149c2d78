//! Convergent modulo scheduling (Dupont de Dinechin and Munier-Kordon, 2014).
//!
//! The loop is unwound, with an arc of latency II between successive instances of each operation, and
//! list-scheduled cycle by cycle on the resource automaton. Those arcs leave each operation one candidate
//! instance at a time, so the unwinding is lazy. Each completed copy of the body is tested as a modulo
//! schedule. If none is one, the operations that slipped gain priority and the unwinding starts again.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use super::trial::Trial;
use crate::graph::Edge;
use crate::table::{Placement, Table};
use crate::{Automaton, ClassId, State};

const ATTEMPTS: usize = 4;
/// Copies completed in one attempt.
const COPIES: usize = 8;
/// Instances started in one attempt, for each node. It stops loops of very many stages.
const MAX_INSTANCES: usize = 256;

pub(super) fn schedule(trial: &Trial) -> Option<Placement> {
    let (mut automaton, classes) = trial.model.automaton();
    let groups = trial.model.rigid_groups();
    let mut group_of = vec![0; trial.len()];
    for (index, group) in groups.iter().enumerate() {
        group.iter().for_each(|&node| group_of[node] = index);
    }
    let mut priority: Vec<i64> = groups.iter().map(|group| trial.height[group[0]]).collect();
    for _ in 0..ATTEMPTS {
        let mut unwinding = Unwinding {
            trial,
            classes: &classes,
            groups: &groups,
            group_of: &group_of,
            priority: &priority,
            dates: vec![Vec::new(); groups.len()],
            queued: vec![false; groups.len()],
            waiting: BinaryHeap::new(),
            started: Vec::new(),
        };
        if let Some(placement) = unwinding.run(&mut automaton) {
            return Some(placement);
        }
        for (group, dates) in unwinding.dates.into_iter().enumerate() {
            let slips = dates.windows(2).filter(|pair| pair[1] - pair[0] > trial.ii).count();
            priority[group] += (slips as i64 * trial.ii + COPIES as i64 - 1) / COPIES as i64;
        }
    }
    None
}

/// One list schedule of the unwound loop. Its units are the groups of nodes that must share a cycle.
struct Unwinding<'a> {
    trial: &'a Trial<'a>,
    classes: &'a [ClassId],
    groups: &'a [Vec<usize>],
    group_of: &'a [usize],
    priority: &'a [i64],
    /// The dates of each group's instances so far.
    dates: Vec<Vec<i64>>,
    /// Whether the group's next instance is waiting or ready.
    queued: Vec<bool>,
    /// Instances whose predecessors have all started, by earliest date.
    waiting: BinaryHeap<Reverse<(i64, usize)>>,
    /// For each copy, how many of its groups have started.
    started: Vec<usize>,
}

impl Unwinding<'_> {
    fn run(&mut self, automaton: &mut Automaton) -> Option<Placement> {
        (0..self.groups.len()).for_each(|group| self.enqueue(group));
        let (mut state, mut now, mut complete) = (automaton.start(), 0, 0);
        let mut ready = BinaryHeap::new();
        while complete < COPIES && self.started.len() < MAX_INSTANCES {
            if ready.is_empty() && state == automaton.start() {
                now = now.max(self.waiting.peek()?.0.0);
            }
            let idle = state == automaton.start();
            state = self.fill_cycle(automaton, state, now, &mut ready);
            if idle && state == automaton.start() && !ready.is_empty() {
                return None;
            }
            while self.started.get(complete) == Some(&self.groups.len()) {
                if let Some(placement) = self.as_modulo_schedule(complete) {
                    return Some(placement);
                }
                complete += 1;
            }
            state = automaton.advance(state);
            now += 1;
        }
        None
    }

    /// Starts what fits at `now`, most urgent first. The rest stays in `ready`.
    fn fill_cycle(
        &mut self,
        automaton: &mut Automaton,
        mut state: State,
        now: i64,
        ready: &mut BinaryHeap<(i64, Reverse<usize>)>,
    ) -> State {
        let mut refused = Vec::new();
        loop {
            while let Some(&Reverse((_, group))) = self.waiting.peek().filter(|next| next.0.0 <= now) {
                self.waiting.pop();
                ready.push((
                    self.priority[group] - self.dates[group].len() as i64 * self.trial.ii,
                    Reverse(group),
                ));
            }
            let Some(entry @ (_, Reverse(group))) = ready.pop() else { break };
            match self.groups[group]
                .iter()
                .try_fold(state, |state, &node| automaton.issue(state, self.classes[node]))
            {
                Some(next) => {
                    state = next;
                    self.start(group, now);
                }
                None => refused.push(entry),
            }
        }
        *ready = refused.into();
        state
    }

    fn start(&mut self, group: usize, now: i64) {
        let copy = self.dates[group].len();
        self.started.resize(self.started.len().max(copy + 1), 0);
        self.started[copy] += 1;
        self.dates[group].push(now);
        self.queued[group] = false;
        self.enqueue(group);
        let graph = self.trial.graph;
        for edge in self.groups[group].iter().flat_map(|&node| &graph.successors[node]) {
            self.enqueue(self.group_of[edge.to]);
        }
    }

    fn enqueue(&mut self, group: usize) {
        if !self.queued[group]
            && let Some(date) = self.earliest(group)
        {
            self.queued[group] = true;
            self.waiting.push(Reverse((date, group)));
        }
    }

    /// The earliest date of the group's next instance, once its predecessors have started.
    fn earliest(&self, group: usize) -> Option<i64> {
        let Trial { graph, ii, earliest, .. } = self.trial;
        let copy = self.dates[group].len() as i64;
        let mut date = self.dates[group].last().map_or(earliest[self.groups[group][0]], |last| last + ii);
        for edge in self.groups[group].iter().flat_map(|&node| &graph.predecessors[node]) {
            if edge.distance <= copy && self.waits_for(edge) {
                let source = self.dates[self.group_of[edge.from]].get((copy - edge.distance) as usize)?;
                date = date.max(source + edge.latency);
            }
        }
        Some(date)
    }

    /// An edge that closes a circuit inside one copy cannot be waited for. The final test covers it.
    fn waits_for(&self, edge: &Edge) -> bool {
        let rank = &self.trial.graph.rank;
        edge.distance > 0
            || (self.group_of[edge.from] != self.group_of[edge.to] && rank[edge.from] < rank[edge.to])
    }

    fn as_modulo_schedule(&self, copy: usize) -> Option<Placement> {
        let dates: Vec<i64> = self.group_of.iter().map(|&group| self.dates[group][copy]).collect();
        self.trial.satisfies_edges(&dates).then(|| Table::assign(&self.trial.folded, &dates))?
    }
}

//! Minimizes a linear cost under difference constraints, as the dual of a minimum-cost flow.
//!
//! A variable of positive cost wants to fall, and pushes down what it is tight against. That push is a flow,
//! which ends at variables that want to rise. Successive shortest paths (Ahuja, Magnanti and Orlin, 1993)
//! route all of it; the values stay feasible throughout.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

struct Constraint {
    low: usize,
    high: usize,
    gap: i64,
    flow: i64,
}

/// Variables with feasible values, and constraints between pairs of them.
#[derive(Default)]
pub(crate) struct DifferenceProgram {
    values: Vec<i64>,
    /// The part of each variable's cost that no flow carries yet.
    excess: Vec<i64>,
    constraints: Vec<Constraint>,
    incident: Vec<Vec<usize>>,
}

/// The state of a shortest-path search, kept so that each search costs only what it visits.
struct Paths {
    distance: Vec<i64>,
    through: Vec<usize>,
    reached: Vec<usize>,
    frontier: BinaryHeap<Reverse<(i64, usize, usize)>>,
}

impl DifferenceProgram {
    pub fn variable(&mut self, value: i64) -> usize {
        self.values.push(value);
        self.excess.push(0);
        self.incident.push(Vec::new());
        self.values.len() - 1
    }

    /// Demands `high - low >= gap`, which the present values must satisfy.
    pub fn require(&mut self, low: usize, high: usize, gap: i64) {
        debug_assert!(self.values[high] - self.values[low] >= gap);
        if low != high {
            self.incident[low].push(self.constraints.len());
            self.incident[high].push(self.constraints.len());
            self.constraints.push(Constraint { low, high, gap, flow: 0 });
        }
    }

    /// Adds `weight * (high - low)` to the cost. The constraints must bound that difference from below.
    pub fn charge(&mut self, low: usize, high: usize, weight: i64) {
        self.excess[high] += weight;
        self.excess[low] -= weight;
    }

    /// Values of least cost.
    pub fn minimize(mut self) -> Vec<i64> {
        let count = self.values.len();
        let mut paths = Paths {
            distance: vec![i64::MAX; count],
            through: vec![0; count],
            reached: Vec::new(),
            frontier: BinaryHeap::new(),
        };
        for source in 0..count {
            while self.excess[source] > 0 {
                let sink = self.nearest_sink(source, &mut paths).expect("the cost is bounded");
                let farthest = paths.distance[sink];
                for variable in paths.reached.drain(..) {
                    self.values[variable] -= (farthest - paths.distance[variable]).max(0);
                    paths.distance[variable] = i64::MAX;
                }
                self.augment(source, sink, &paths.through);
            }
        }
        self.values
    }

    fn nearest_sink(&self, source: usize, paths: &mut Paths) -> Option<usize> {
        paths.frontier.clear();
        paths.frontier.push(Reverse((0, 0, source)));
        paths.distance[source] = 0;
        paths.reached.push(source);
        while let Some(Reverse((distance, _, variable))) = paths.frontier.pop() {
            if distance > paths.distance[variable] {
                continue;
            }
            if self.excess[variable] < 0 {
                return Some(variable);
            }
            for &index in &self.incident[variable] {
                let Constraint { low, high, gap, flow } = self.constraints[index];
                let (next, slack) = match high == variable {
                    true => (low, self.values[high] - self.values[low] - gap),
                    false if flow > 0 => (high, 0),
                    false => continue,
                };
                if distance + slack < paths.distance[next] {
                    if paths.distance[next] == i64::MAX {
                        paths.reached.push(next);
                    }
                    paths.distance[next] = distance + slack;
                    paths.through[next] = index;
                    // Among equally near variables: sinks first, then breadth first.
                    let turn = if self.excess[next] < 0 { 0 } else { paths.reached.len() };
                    paths.frontier.push(Reverse((distance + slack, turn, next)));
                }
            }
        }
        None
    }

    fn augment(&mut self, source: usize, sink: usize, through: &[usize]) {
        let mut amount = self.excess[source].min(-self.excess[sink]);
        let mut steps = Vec::new();
        let mut variable = sink;
        while variable != source {
            let constraint = &self.constraints[through[variable]];
            let along = constraint.low == variable;
            if !along {
                amount = amount.min(constraint.flow);
            }
            steps.push((through[variable], along));
            variable = if along { constraint.high } else { constraint.low };
        }
        for (index, along) in steps {
            self.constraints[index].flow += if along { amount } else { -amount };
        }
        self.excess[source] -= amount;
        self.excess[sink] += amount;
    }
}

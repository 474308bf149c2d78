//! A validated problem in the form that the schedulers share.
//!
//! Its nodes are the operations, in order. A loop with releases or deadlines has one more, the origin,
//! which stands for date 0: they become edges from and to it, so any schedule may be shifted as a whole.

use rustc_hash::FxHashMap;

use crate::bounds::demand::Demand;
use crate::graph::{Edge, Graph};
use crate::registers::Lifetimes;
use crate::validate::{normalized, normalized_alternatives, validate};
use crate::{Automaton, ClassId, Error, MAX_NUMBER, Problem, ReservationTable};

/// Rows times resources. It bounds the memory of a reservation table.
const MAX_CELLS: usize = 1 << 24;

/// Operations with the same alternatives.
#[derive(Clone, Debug)]
pub(crate) struct Class {
    /// Never empty, and numbered as in the problem.
    pub alternatives: Vec<ReservationTable>,
    pub members: u64,
}

impl Class {
    /// The least that a member holds, over all cycles, of the resources that `counts` accepts.
    pub fn least_demand(&self, counts: impl Fn(usize) -> bool) -> u64 {
        let demand = |table: &ReservationTable| {
            table.iter().filter(|usage| counts(usage.resource)).map(|usage| u64::from(usage.amount)).sum()
        };
        self.alternatives.iter().map(demand).min().unwrap_or(0)
    }

    /// The cycles in which a member holds some of `pool` however it runs, each with the least amount.
    pub fn profile(&self, pool: &[usize]) -> Vec<(i64, u32)> {
        let amount = |table: &ReservationTable, cycle: u32| {
            let from = table.partition_point(|usage| usage.cycle < cycle);
            let in_cycle = table[from..].iter().take_while(|usage| usage.cycle == cycle);
            in_cycle
                .filter(|usage| pool.contains(&usage.resource))
                .map(|usage| usage.amount)
                .fold(0, u32::saturating_add)
        };
        let mut cycles: Vec<u32> = self.alternatives[0].iter().map(|usage| usage.cycle).collect();
        cycles.dedup();
        let least = |cycle| self.alternatives.iter().map(|table| amount(table, cycle)).min().unwrap_or(0);
        cycles
            .into_iter()
            .map(|cycle| (cycle.into(), least(cycle)))
            .filter(|&(_, amount)| amount > 0)
            .collect()
    }

    /// Whether what a member holds of `resource` depends on its alternative.
    pub fn varies_in(&self, resource: usize) -> bool {
        let held =
            |index: usize| self.alternatives[index].iter().filter(move |usage| usage.resource == resource);
        (1..self.alternatives.len()).any(|index| !held(index).eq(held(0)))
    }

    /// The cycles that its longest table spans.
    pub fn span(&self) -> i64 {
        self.alternatives.iter().flatten().map(|usage| i64::from(usage.cycle) + 1).max().unwrap_or(0)
    }
}

#[derive(Clone, Debug)]
pub(crate) struct Model {
    pub graph: Graph,
    pub capacities: Vec<u32>,
    pub classes: Vec<Class>,
    pub class_of: Vec<usize>,
    /// The pools of resources that can be oversubscribed, busiest first.
    pub demands: Vec<Demand>,
    pub lifetimes: Lifetimes,
    pub origin: Option<usize>,
}

impl Model {
    pub fn of_loop(problem: &Problem) -> Result<Self, Error> {
        validate(problem)?;
        let mut edges = edges_of(problem);
        let operations = &problem.operations;
        if operations.iter().all(|operation| operation.release.is_none() && operation.deadline.is_none()) {
            return Self::new(problem, edges, None, Lifetimes::of_loop(problem));
        }
        // The block's model reports a circuit or a missed deadline in the problem's own terms.
        Self::of_block(problem)?.check_deadlines(problem)?;
        let origin = operations.len();
        for (node, operation) in operations.iter().enumerate() {
            edges.push(Edge { from: origin, to: node, latency: operation.release.unwrap_or(0), distance: 0 });
            if let Some(deadline) = operation.deadline {
                let latency = i64::from(operation.duration) - deadline;
                edges.push(Edge { from: node, to: origin, latency, distance: 0 });
            }
        }
        Self::new(problem, edges, Some(origin), Lifetimes::of_loop(problem))
    }

    /// One iteration alone: carried arcs are left out.
    pub fn of_block(problem: &Problem) -> Result<Self, Error> {
        validate(problem)?;
        let mut edges = edges_of(problem);
        edges.retain(|edge| edge.distance == 0);
        Self::new(problem, edges, None, Lifetimes::of_block(problem))
    }

    fn new(
        problem: &Problem,
        edges: Vec<Edge>,
        origin: Option<usize>,
        lifetimes: Lifetimes,
    ) -> Result<Self, Error> {
        let graph = Graph::new(problem.operations.len() + usize::from(origin.is_some()), edges);
        if let Some(circuit) =
            graph.positive_circuit(|edge| (edge.distance == 0).then_some(edge.latency.into()))
        {
            let names = circuit.iter().filter_map(|edge| problem.operations.get(edge.from));
            return Err(Error::PositiveCircuit {
                operations: names.map(|operation| operation.name.clone()).collect(),
                latency: circuit.iter().map(|edge| edge.latency).sum(),
            });
        }
        let capacities = problem.resources.iter().map(|resource| resource.capacity).collect();
        let (classes, class_of) = classify(problem, graph.len());
        let mut model = Self { graph, capacities, classes, class_of, demands: Vec::new(), lifetimes, origin };
        model.demands = Demand::all(&model);
        Ok(model)
    }

    /// Fails if the arcs and releases of a block alone make an operation late.
    pub fn check_deadlines(&self, problem: &Problem) -> Result<(), Error> {
        let mut earliest: Vec<i64> =
            problem.operations.iter().map(|operation| operation.release.unwrap_or(0)).collect();
        self.graph.push_later(0, &mut earliest);
        missed_deadline(problem, &earliest).map_or(Ok(()), Err)
    }

    /// The same block with time reversed. All tables end in the same cycle, so latencies stay as they are.
    pub fn mirrored(&self) -> Self {
        let edges = self.graph.edges().map(|edge| Edge { from: edge.to, to: edge.from, ..*edge }).collect();
        let last = self.longest_table() as u32;
        let mut mirror = Self {
            graph: Graph::new(self.len(), edges),
            lifetimes: self.lifetimes.mirrored(),
            ..self.clone()
        };
        for table in mirror.classes.iter_mut().flat_map(|class| &mut class.alternatives) {
            *table = normalized(
                table.iter().map(|&usage| crate::Usage { cycle: last - 1 - usage.cycle, ..usage }),
            );
        }
        mirror.demands = Demand::all(&mirror);
        mirror
    }

    pub fn len(&self) -> usize {
        self.graph.len()
    }

    /// The most cycles that any reservation table spans.
    pub fn longest_table(&self) -> i64 {
        self.classes.iter().map(Class::span).max().unwrap_or(0)
    }

    /// Cycles enough to run the nodes one after another, once all are released. A block that takes longer has an
    /// idle cycle that can be cut out, and a greater II makes nothing easier for a loop.
    pub fn sequential_length(&self) -> i64 {
        let alone = |node: usize| {
            let latencies = self.graph.successors[node].iter().map(|edge| edge.latency);
            latencies.fold(self.class(node).span().max(1), i64::max)
        };
        (0..self.len()).map(alone).sum()
    }

    /// The most rows that a reservation table may have.
    pub fn max_period(&self) -> u32 {
        MAX_NUMBER.min((MAX_CELLS / self.capacities.len().max(1)) as u32)
    }

    /// The number of nodes that are operations.
    pub fn operations(&self) -> usize {
        self.origin.unwrap_or(self.len())
    }

    pub fn class(&self, node: usize) -> &Class {
        &self.classes[self.class_of[node]]
    }

    /// Whether the node holds a resource however it runs.
    pub fn holds_resources(&self, node: usize) -> bool {
        self.class(node).alternatives.iter().all(|table| !table.is_empty())
    }

    /// An automaton for these resources, and each node's class in it.
    pub fn automaton(&self) -> (Automaton, Vec<ClassId>) {
        let mut automaton = Automaton::with_width(&self.capacities, 64);
        let ids: Vec<ClassId> =
            self.classes.iter().map(|class| automaton.add_class(&class.alternatives)).collect();
        (automaton, self.class_of.iter().map(|&class| ids[class]).collect())
    }

    /// Sets of nodes that must share a cycle, because a circuit of latency 0 joins them. Most have one node.
    pub fn rigid_groups(&self) -> Vec<Vec<usize>> {
        self.graph.components_by(|edge| edge.distance == 0 && edge.latency >= 0)
    }
}

/// The first operation that `dates` make late, as an error.
pub(crate) fn missed_deadline(problem: &Problem, dates: &[i64]) -> Option<Error> {
    problem.operations.iter().zip(dates).find_map(|(operation, date)| {
        let completion = date + i64::from(operation.duration);
        let deadline = operation.deadline.filter(|&deadline| completion > deadline)?;
        Some(Error::MissedDeadline { operation: operation.name.clone(), deadline, completion })
    })
}

fn edges_of(problem: &Problem) -> Vec<Edge> {
    let edge = |arc: &crate::Arc| Edge {
        from: arc.from,
        to: arc.to,
        latency: arc.latency,
        distance: arc.distance.into(),
    };
    problem.arcs.iter().map(edge).collect()
}

fn classify(problem: &Problem, nodes: usize) -> (Vec<Class>, Vec<usize>) {
    let mut classes: Vec<Class> = Vec::new();
    let mut known: FxHashMap<&[ReservationTable], usize> = FxHashMap::default();
    let mut class_of = Vec::with_capacity(nodes);
    for node in 0..nodes {
        let tables = problem.operations.get(node).map_or(&[][..], |operation| &operation.alternatives);
        let class = *known.entry(tables).or_insert_with(|| {
            classes.push(Class { alternatives: normalized_alternatives(tables), members: 0 });
            classes.len() - 1
        });
        classes[class].members += 1;
        class_of.push(class);
    }
    (classes, class_of)
}

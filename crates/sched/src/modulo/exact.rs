//! The exact engine: one II as a question to the SAT solver.
//!
//! Moving a strongly connected component by a multiple of II keeps its rows. So the edges between
//! components are left out, one node of each lies in the first II cycles, and MinDist gives every other
//! node a window that loses no schedule. Only such windows make "impossible" a refutation; windows that
//! had to be cut can only find a schedule.

use super::trial::Trial;
use crate::exact::{Answer, Encoding, Question};
use crate::graph::{Edge, Graph, NO_PATH};
use crate::min_dist::MinDist;

/// Windows are cut so that all together have about this many dates, but never below `MIN_REACH` IIs.
const MAX_DATES: i64 = 40_000;
const MIN_REACH: i64 = 2;

pub(super) struct Exact {
    encoding: Encoding,
    /// Whether the windows lose no schedule.
    complete: bool,
}

impl Exact {
    /// Leaves register limits out, so its refutations hold and its schedules may exceed them.
    pub fn new(trial: &Trial, budget: &mut u64) -> Option<Self> {
        let components = trial.min_dists()?;
        let (mut question, complete) = question(trial, components, &trial.earliest);
        order_interchangeable_nodes(trial, components, &mut question);
        Some(Self { encoding: Encoding::new(&trial.folded, &question, budget)?, complete })
    }

    /// Includes register limits. `graph` comes from [`with_lifetime_edges`].
    pub fn with_registers(trial: &Trial, graph: &Graph, budget: &mut u64) -> Option<Self> {
        trial.min_dists()?;
        let lifetimes = &trial.model.lifetimes;
        let components = MinDist::of_components(graph, trial.ii, |node| {
            trial.model.holds_resources(node) || !lifetimes.touched_by[node].is_empty()
        });
        let mut centre = vec![0; trial.len()];
        graph.push_later(trial.ii, &mut centre);
        let (question, complete) = question(trial, &components, &centre);
        let question = Question { registers: true, ..question };
        Some(Self { encoding: Encoding::new(&trial.folded, &question, budget)?, complete })
    }

    /// `graph` is the one that the question came from. `None` means that more work cannot help.
    pub fn solve(
        &mut self,
        trial: &Trial,
        graph: &Graph,
        allowance: u64,
        budget: &mut u64,
    ) -> Option<Answer> {
        match self.encoding.solve(&trial.folded, allowance, budget) {
            Answer::Found(mut placement) => {
                complete_dates(graph, trial.ii, &mut placement.dates);
                Some(Answer::Found(placement))
            }
            Answer::Impossible if !self.complete => None,
            answer => Some(answer),
        }
    }
}

/// The graph with edges that say what register limits imply: no value outlives as many IIs as there are
/// registers for its copies. They tie each value into one component. `None` if they refute the II.
pub(super) fn with_lifetime_edges(trial: &Trial) -> Option<Graph> {
    let lifetimes = &trial.model.lifetimes;
    let mut edges: Vec<Edge> = trial.graph.edges().copied().collect();
    for value in &lifetimes.values {
        let Some(limit) = lifetimes.limits[value.class] else { continue };
        let copies = i64::from(limit.min(crate::MAX_NUMBER)) / value.size;
        for &(from, distance) in &value.consumers {
            edges.extend(value.producers.iter().map(|&to| Edge {
                from,
                to,
                latency: 0,
                distance: copies - distance,
            }));
        }
    }
    let graph = Graph::new(trial.len(), edges);
    graph.positive_circuit(|edge| Some(edge.weight(trial.ii).into())).is_none().then_some(graph)
}

/// The windows and gaps, and whether no window was cut. Cut windows lie around `centre`, which satisfies the edges.
fn question(trial: &Trial, components: &[MinDist], centre: &[i64]) -> (Question, bool) {
    let mut question = Question { windows: vec![None; trial.len()], ..Question::default() };
    let mut complete = true;
    let nodes: usize = components.iter().map(MinDist::len).sum();
    let reach = (MAX_DATES / (2 * nodes.max(1)) as i64).max(MIN_REACH * trial.ii);
    let largest = (0..components.len()).max_by_key(|&index| components[index].len());
    for (index, paths) in components.iter().enumerate() {
        // Rows can be rotated, so one anchor needs only the first of them.
        let last_row = if Some(index) == largest { 0 } else { trial.ii - 1 };
        let anchor = paths.anchor();
        for (position, &node) in paths.nodes.iter().enumerate() {
            let (first, last) = (paths.get(anchor, position), -paths.get(position, anchor));
            let middle = centre[node] - centre[paths.nodes[anchor]];
            let cut = (first.max(middle - reach), last.min(middle + reach));
            complete &= cut == (first, last);
            question.windows[node] = Some((cut.0, cut.1 + last_row));
        }
        let gap = |(from, to)| (paths.nodes[from], paths.nodes[to], paths.get(from, to));
        question.gaps.extend(paths.essential_pairs().into_iter().map(gap));
    }
    (question, complete)
}

/// Nodes of one class that are alone in their components can trade rows, so one order of them is enough.
fn order_interchangeable_nodes(trial: &Trial, components: &[MinDist], question: &mut Question) {
    let mut previous = vec![None; trial.model.classes.len()];
    for paths in components {
        if let [node] = paths.nodes[..]
            && question.windows[node] == Some((0, trial.ii - 1))
            && let Some(earlier) = previous[trial.model.class_of[node]].replace(node)
        {
            question.gaps.push((earlier, node, 0));
        }
    }
}

/// Gives dates to the nodes that the solver left out, and stages to the components.
fn complete_dates(graph: &Graph, ii: i64, dates: &mut [i64]) {
    let mut alone = vec![NO_PATH; dates.len()];
    for component in &graph.components {
        component.iter().for_each(|&node| alone[node] = dates[node]);
        if component.iter().all(|&node| dates[node] == NO_PATH) {
            alone[component[0]] = 0;
        }
        graph.push_later_within(component, ii, &mut alone);
        component.iter().for_each(|&node| dates[node] = std::mem::replace(&mut alone[node], NO_PATH));
    }
    graph.separate_components(ii, dates);
}

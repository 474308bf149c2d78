//! Lower bounds on the initiation interval.

pub(crate) mod demand;
pub(crate) mod packing;
mod resource;
pub(crate) mod windows;

use crate::graph::{Edge, Graph};
use crate::model::Model;
use crate::{Error, Problem, Ratio};

/// The two classical lower bounds on a loop's II, and what causes each.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Bounds {
    /// ResMII: the greatest ratio of demand to capacity, over resources and sets of alternative resources.
    pub resource: Ratio,
    /// RecMII: the greatest ratio of latency to distance, over all circuits.
    pub recurrence: Ratio,
    /// The resource that gives ResMII, or the most demanded one of the set that does.
    pub critical_resource: Option<usize>,
    /// The operations of a circuit that gives RecMII, in the order of its arcs.
    pub critical_circuit: Vec<usize>,
}

impl Bounds {
    /// The least integer II that both bounds allow. It is at least 1.
    pub fn min_ii(&self) -> u32 {
        self.resource.max(self.recurrence).ceil().max(1)
    }

    pub(crate) fn of(model: &Model) -> Self {
        let (resource, critical_resource) = resource::resource_bound(model);
        let (recurrence, circuit) = recurrence_bound(&model.graph);
        let critical_circuit =
            circuit.iter().map(|edge| edge.from).filter(|&node| Some(node) != model.origin).collect();
        Self { resource, recurrence, critical_resource, critical_circuit }
    }
}

/// Computes ResMII and RecMII.
///
/// # Errors
/// If the problem is malformed, or has no schedule at any II because of its arcs and deadlines.
pub fn bounds(problem: &Problem) -> Result<Bounds, Error> {
    Ok(Bounds::of(&Model::of_loop(problem)?))
}

/// Raises the ratio to that of any circuit that exceeds it, until none does.
fn recurrence_bound(graph: &Graph) -> (Ratio, Vec<Edge>) {
    let (mut ratio, mut critical) = (Ratio::ZERO, Vec::new());
    loop {
        let (cycles, iterations) = (i128::from(ratio.numerator()), i128::from(ratio.denominator()));
        let weight =
            |edge: &Edge| Some(i128::from(edge.latency) * iterations - i128::from(edge.distance) * cycles);
        let Some(circuit) = graph.positive_circuit(weight) else { return (ratio, critical) };
        let latency: i64 = circuit.iter().map(|edge| edge.latency).sum();
        let distance: i64 = circuit.iter().map(|edge| edge.distance).sum();
        ratio = Ratio::new(latency.unsigned_abs(), distance.unsigned_abs());
        critical = circuit;
    }
}

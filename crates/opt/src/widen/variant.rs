//! A variant of a loop nest, as the steps that make it.

use std::fmt;
use std::sync::Arc;

use super::superloop::Reordering;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Action {
    /// Iterations run together in the lanes of vectors.
    Lanes,
    /// Iterations run together as copies of each operation.
    Copies,
    /// Iterations follow each other in one body.
    Unroll,
    /// The loop changes places with the one inside it.
    Interchange,
    /// The loop becomes several, each with some of its statements.
    Distribute,
    /// The nest takes an order from superloop scheduling.
    Reorder,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Step {
    /// How many levels the loop is above the innermost one.
    pub height: usize,
    pub action: Action,
    /// How many iterations become one.
    pub factor: u32,
    /// For lanes, an entry of [`crate::Costs::vector_units`].
    pub unit: usize,
    /// Whether to test for aligned addresses on a unit that only prefers them.
    pub guesses_alignment: bool,
    /// Whether one more vector, which overlaps the one before it, does the iterations that are left.
    pub overlaps_tail: bool,
    /// For copies of an outer loop, whether each runs the whole body of the inner loop before the next starts it.
    pub takes_turns: bool,
    pub companion: Option<Companion>,
}

/// More iterations in the same body, which run in the general registers while the wide unit is busy.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Companion {
    pub factor: u32,
    /// None for scalars.
    pub unit: Option<usize>,
}

/// Outer loops come first. A later widening at one height takes what the one before leaves over.
#[derive(Clone, Debug, Default)]
pub struct Variant {
    pub steps: Vec<Step>,
    /// For a first step that reorders.
    pub(super) reordering: Option<Arc<Reordering>>,
}

impl Variant {
    /// Whether it has a new order whose innermost loop goes across rows, as a wavefront does.
    pub fn crosses_rows(&self) -> bool {
        self.reordering.as_ref().is_some_and(|reordering| !reordering.order.walks_rows)
    }
}

impl Step {
    pub fn new(height: usize, action: Action, factor: u32) -> Self {
        Self {
            height,
            action,
            factor,
            unit: 0,
            guesses_alignment: false,
            overlaps_tail: false,
            takes_turns: false,
            companion: None,
        }
    }

    /// Its companion's iterations included.
    pub fn iterations(&self) -> u32 {
        self.factor + self.companion.map_or(0, |companion| companion.factor)
    }
}

impl fmt::Display for Step {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let factor = self.factor;
        match self.action {
            Action::Lanes if self.guesses_alignment => write!(formatter, "{factor} aligned lanes")?,
            Action::Lanes => write!(formatter, "{factor} lanes")?,
            Action::Copies if self.takes_turns => write!(formatter, "{factor} copies in turn")?,
            Action::Copies => write!(formatter, "{factor} copies")?,
            Action::Unroll => write!(formatter, "{factor} in a row")?,
            Action::Interchange => write!(formatter, "interchange")?,
            Action::Distribute => write!(formatter, "distribution")?,
            Action::Reorder => write!(formatter, "superloop's order")?,
        }
        if let Some(Companion { factor, unit }) = self.companion {
            write!(formatter, " with {factor} {}", if unit.is_some() { "narrow lanes" } else { "scalar" })?;
        }
        write!(formatter, " at height {}", self.height)
    }
}

impl fmt::Display for Variant {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let steps = Vec::from_iter(self.steps.iter().map(Step::to_string)).join(", ");
        formatter.write_str(if steps.is_empty() { "as it is" } else { &steps })?;
        let mut schedule = self.reordering.iter().flat_map(|reordering| &reordering.order.schedule);
        schedule.try_for_each(|statement| write!(formatter, "; {statement}"))
    }
}

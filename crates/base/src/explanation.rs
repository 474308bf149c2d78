//! Why a loop is as fast as it is. The passes record this, and `fugato-report` words and draws it.

use serde::Serialize;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Explanation {
    /// The label that the loop has in the output.
    pub label: String,
    /// Modelled cycles for an iteration of the input loop, as it is in the output.
    pub pace: Option<f64>,
    /// None if the loop was refused before its dependences were known.
    pub graph: Option<LoopGraph>,
    pub pipeline: Option<PipelineAccount>,
    /// Intervals and variants that were tried, and not taken.
    pub attempts: Vec<Attempt>,
}

impl Explanation {
    /// Gives each operation's line in terms of another text.
    pub fn map_lines(&mut self, mut line_of: impl FnMut(&LoopOperation) -> Option<usize>) {
        for operation in self.graph.iter_mut().flat_map(|graph| &mut graph.operations) {
            operation.line = line_of(operation);
        }
    }
}

/// The body that the scheduler was given. Its cycles are those of one such body.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct LoopGraph {
    /// Iterations of the input loop in the body.
    pub copies: u32,
    pub operations: Vec<LoopOperation>,
    pub dependences: Vec<LoopDependence>,
    /// The busiest first.
    pub units: Vec<UnitUse>,
    pub resource_bound: f64,
    pub recurrence_bound: f64,
    /// The operations on the recurrence that sets that bound, in order.
    pub circuit: Vec<usize>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct LoopOperation {
    /// With the registers of the input.
    pub text: String,
    /// Of the user's file, if it is known.
    pub line: Option<usize>,
    /// The scarcest that it takes.
    pub unit: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct LoopDependence {
    pub from: usize,
    pub to: usize,
    pub latency: i64,
    /// How many bodies later `to` is.
    pub distance: u32,
}

#[derive(Clone, Debug, PartialEq)]
pub struct UnitUse {
    pub name: String,
    /// What the body takes of it, over its capacity.
    pub cycles: f64,
    pub is_bottleneck: bool,
}

/// The schedule of a [`LoopGraph`], and the code that was made of it.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct PipelineAccount {
    pub ii: u32,
    /// By operation.
    pub dates: Vec<i64>,
    pub registers: Vec<RegisterUse>,
    /// Each bundle's instructions, with the operation that each comes from.
    pub kernel: Vec<Vec<(String, Option<usize>)>>,
    pub instructions_before: usize,
    pub instructions_added: usize,
    pub formula: CycleFormula,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct RegisterUse {
    pub file: String,
    /// The most that hold changing values in any cycle, and how many there are for that.
    pub held: u32,
    pub limit: u32,
    /// How many are saved on the stack to be used.
    pub borrowed: usize,
    pub lifetimes: Vec<Lifetime>,
}

/// A value is held from `start` until just before `end`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Lifetime {
    pub operation: usize,
    pub start: i64,
    pub end: i64,
}

/// An estimate of the modelled cycles for `n` iterations of the input loop.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct CycleFormula {
    pub overhead: f64,
    pub pace: f64,
    /// What an iteration of the original loop takes. It runs `(n - phase) % period` of them, and all below `least`.
    pub slow_pace: f64,
    pub phase: u64,
    pub period: u64,
    pub least: u64,
}

impl CycleFormula {
    pub fn cycles(&self, trips: u64) -> f64 {
        if trips < self.least {
            return self.slow_pace * trips as f64;
        }
        let left_over = (trips + self.period - self.phase) % self.period;
        self.overhead + self.pace * trips as f64 + (self.slow_pace - self.pace) * left_over as f64
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Attempt {
    /// Such as `II 1 to 3`.
    pub subject: String,
    pub outcome: String,
}

/// A change that the user could make, and what the loop measured with it.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Advice {
    /// `restrict`, `fast-math`, `least-trips` or `alignment`.
    pub kind: &'static str,
    pub change: String,
    /// Modelled cycles for an iteration of the user's loop: as it is, and with the change.
    pub cycles_now: f64,
    pub cycles_then: f64,
    /// The instructions of the whole function, likewise.
    pub instructions_now: usize,
    pub instructions_then: usize,
}

/// The instances of a small case of a loop nest, each as its statement and its counters.
#[derive(Clone, Debug, Default)]
pub struct Trace {
    pub instances: Vec<(usize, Vec<i64>)>,
    /// Their numbers, in the new order.
    pub reordered: Vec<usize>,
}

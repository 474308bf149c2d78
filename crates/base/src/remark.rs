//! What became of each loop. The field names are those of `--remarks`.

use serde::Serialize;

use crate::explanation::{Advice, Explanation};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum LoopStatus {
    Pipelined,
    Kept,
}

/// The outcome for one innermost loop. Cycles are modelled, and count per iteration of the input loop.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct LoopRemark {
    pub function: String,
    /// The line of the loop's label in the input.
    pub line: usize,
    pub status: LoopStatus,
    /// Why the loop was kept, or what limits the pipelined one.
    pub reason: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cycles_before: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub res_mii: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rec_mii: Option<f64>,
    #[serde(flatten)]
    pub pipeline: Option<PipelineFigures>,
    #[serde(flatten)]
    pub widening: Option<Widening>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub advice: Vec<Advice>,
    #[serde(skip)]
    pub explanation: Explanation,
}

impl LoopRemark {
    /// The iterations of the user's loop in one of the loop that the figures are about.
    pub fn source_iterations(&self) -> f64 {
        self.widening.map_or(1.0, |widening| f64::from(widening.width) * f64::from(widening.jam))
    }

    /// Modelled cycles for an iteration of the user's loop, as it is in the output.
    pub fn source_pace(&self) -> Option<f64> {
        Some(self.explanation.pace? / self.source_iterations())
    }
}

/// What a compiled loop does of its source in each iteration, where that is more than one iteration.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub struct Widening {
    /// Iterations of its own loop, as lanes or as copies.
    pub width: u32,
    /// Iterations of the loops around that.
    pub jam: u32,
}

/// The figures that only a pipelined loop has.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct PipelineFigures {
    /// The initiation interval of the modulo schedule.
    pub ii: f64,
    /// What the emitted kernel takes: `ii` plus any loop control that found no free slot.
    pub cycles_after: f64,
    pub stages: u32,
    /// Iterations of the input loop in one pass through the kernel.
    pub unroll: u32,
    /// Whether every smaller initiation interval was refuted.
    pub optimal: bool,
    /// Whether the emitted code was proven equivalent to the input.
    pub proven: bool,
    /// With fewer iterations than this, the original loop runs.
    pub least_trip_count: u64,
    /// Run-time tests that accesses do not overlap.
    pub overlap_guards: usize,
    /// The branches that may leave the loop, besides the one that counts it.
    pub exits: usize,
    /// The conditionals that became selects, predicates or skips.
    pub converted_branches: usize,
    /// The loads of the scheduled body that run ahead of an exit.
    pub speculated_loads: usize,
    /// The loads of the scheduled body that take their values from registers.
    pub removed_loads: usize,
    /// The facts that comments state about the loop.
    pub assumptions: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum RegionStatus {
    Reordered,
    Kept,
}

/// The outcome for one region of `fugato superloop`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct RegionRemark {
    pub function: String,
    /// Where the region starts, or where the expression is for which it was kept. Both count from 1.
    pub line: usize,
    pub column: usize,
    pub status: RegionStatus,
    /// Why it was kept, or what was done to it.
    pub reason: String,
    /// Who proposed the order: `superloop` or `isl`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub method: Option<&'static str>,
    /// For each statement, as `S1(i,j,k) = (i,1,k,j)`.
    pub schedule: Vec<String>,
    /// Whether the seven steps found a legal order other than the original one, be it used or not.
    pub has_new_order: bool,
}

/// A number of cycles as remarks print it: with at most two decimals, and none that are not needed.
pub fn figure(cycles: f64) -> String {
    format!("{cycles:.2}").trim_end_matches('0').trim_end_matches('.').to_owned()
}

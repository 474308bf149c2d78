//! Advice that was measured: the passes run again with one assumption changed, and only a gain is told.
//!
//! One run changes that assumption for all the loops of a file, so the work grows with the file and not faster.

mod assembly;
mod source;

use fugato_base::LoopRemark;
use fugato_base::explanation::Advice;

pub(crate) use assembly::for_assembly;
pub(crate) use source::for_source;

/// A change is told if it leaves at most this share of the cycles, or of the instructions at no cost in cycles.
const CYCLES_LEFT: f64 = 0.95;
const INSTRUCTIONS_LEFT: f64 = 0.8;
/// The least trip count that is tried.
const LONG_RUN: u32 = 4096;

fn is_faster(advice: &Advice) -> bool {
    advice.cycles_then <= CYCLES_LEFT * advice.cycles_now
}

fn is_smaller(advice: &Advice) -> bool {
    advice.cycles_then <= advice.cycles_now
        && advice.instructions_then as f64 <= INSTRUCTIONS_LEFT * advice.instructions_now as f64
}

/// Whether dependences, and not units, limit the loop. Only then can an assumption about them lift the limit.
fn waits_on_dependences(remark: &LoopRemark) -> bool {
    remark.rec_mii.zip(remark.res_mii).is_some_and(|(recurrence, resource)| recurrence > resource.max(1.0))
}

/// "`a`, `b` and `c`"
fn listed(names: &[String]) -> String {
    match names {
        [rest @ .., last] if !rest.is_empty() => format!("{} and {last}", rest.join(", ")),
        _ => names.concat(),
    }
}

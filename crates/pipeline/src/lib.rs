//! The late back end. It rewrites register-allocated code, and knows no target by name.
//!
//! [`pipeline_function`] adds a software-pipelined fast path beside each loop, and
//! [`schedule_function`] reorders and bundles straight code. Both give edits against the input's text.
//! Where a core exposes its timing, [`expose_function`] then pads that text and fills its delay slots.
//! None is trusted: the driver has their output proven.

mod analysis;
mod body;
mod bundles;
mod emit;
mod explain;
mod expose;
mod flow;
mod kernel;
mod layout;
mod loops;
mod memory;
mod problem;
mod refusal;
mod search;
mod sequence;
mod settings;
mod site;
mod speculation;
mod straight;
mod timer;
mod variant;

pub use expose::expose_function;
pub use loops::{Dump, LoopOutcome, Scrutiny, examine_loops, pipeline_function};
use refusal::Refusal;
pub use settings::{Comments, Counsel, Pass, Settings};
pub use straight::schedule_function;

/// Bundles in order. On a core without bundles each holds one instruction.
type Code = Vec<Vec<fugato_machine::Instruction>>;

//! Executes machine code from its description, and counts its cycles.
//!
//! A [`Program`] is a linked module, and a [`Simulator`] runs its functions on a [`State`] that the
//! caller sets up and reads back. Whatever the code does, a run ends in a return or a [`Fault`].
//!
//! With interlocks, timing and values are independent: a [`Clock`] needs only the order in which bundles run.
//! Without them a result reaches its register only after its latency, and a branch may have delay slots.

mod bundle;
mod clock;
mod convention;
mod fault;
mod library;
mod memory;
mod profile;
mod program;
mod simulator;
mod state;
mod timeline;

pub use clock::{Clock, Prepared, Stalls};
pub use convention::{Kind, Value};
pub use fault::{Fault, FaultKind};
pub use memory::{Memory, Region};
pub use profile::{Issue, Profile};
pub use program::Program;
pub use simulator::Simulator;
pub use state::{State, Touch};

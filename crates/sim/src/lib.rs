//! Executes machine code from its description, and counts its cycles.
//!
//! Timing and values are independent: a [`Clock`] needs only the order in which bundles run.

mod clock;

pub use clock::{Clock, Prepared, Stalls};

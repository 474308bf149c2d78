//! A differential fuzzer of `optimize`. `docs/fuzzing.md` is its manual, and that of [`programs`], which fuzzes
//! `compile`.
//!
//! The [`Generator`] turns a seed into a [`Case`]. [`judge`] optimizes it and runs both versions in the
//! simulator, so its verdict does not rest on the proof. [`shrink`] makes a failing case small.

mod call;
pub mod campaign;
mod case;
mod generate;
mod judge;
mod process;
pub mod programs;
mod shrink;

pub use case::Case;
pub use generate::Generator;
pub use judge::{Failure, Flaw, Verdict, difference, judge};
pub use process::{exit_code, hide_compiler_panics};
pub use shrink::{shrink, shrink_while};

/// The built-in cores that the generator has a dialect for.
pub const TARGETS: [&str; 3] = ["cortex-a55", "cortex-a53", "hexagon-v67"];

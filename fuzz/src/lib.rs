//! Differential tests of `optimize` and `compile` on any described core. `docs/fuzzing.md` is their manual.
//!
//! For `optimize`, the [`Generator`] turns a seed into a [`Case`]. [`judge`] optimizes it and runs both versions
//! in the simulator, so its verdict does not rest on the proof. [`shrink`] makes a failing case small.
//! For `compile` there are random [`programs`], and the benchmark's [`kernels`]. [`parsers`] get damaged input.

mod call;
mod caller;
pub mod campaign;
mod case;
mod failure;
mod generate;
mod judge;
pub mod kernels;
pub mod parsers;
pub mod programs;
mod shrink;

pub use case::Case;
pub use failure::{Failure, Flaw, summary};
pub use generate::Generator;
pub use judge::{Verdict, difference, judge};
pub use shrink::{shrink, shrink_while};

/// Runs the work in a pool whose stacks suffice for the passes over the kernel IR, unless it is in a pool already.
pub fn on_large_stacks<T: Send>(work: impl FnOnce() -> T + Send) -> T {
    if rayon::current_thread_index().is_some() {
        return work();
    }
    let pool = rayon::ThreadPoolBuilder::new().stack_size(fugato_ir::STACK_BYTES).build();
    pool.expect("threads can be started").install(work)
}

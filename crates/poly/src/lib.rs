//! Exact dependences from the system's isl, and superloop scheduling (Bastoul, Ketterlin and Loechner, IMPACT 2023).
//!
//! It knows loop nests only as [`region::Region`]s, and nothing of machine code. All work is bounded by counts.

pub mod expr;
#[cfg(feature = "isl")]
mod isl;
mod order;
mod outcome;
pub mod region;
#[cfg(feature = "isl")]
mod superloop;
mod system;

pub use order::{Ast, Order};
pub use outcome::{Method, Options, Outcome, Rewrite, Step, Trace};
#[cfg(feature = "isl")]
pub use superloop::{orders, reorder};
pub use system::{Affine, System};

/// Without isl no order can be shown to be legal.
#[cfg(not(feature = "isl"))]
pub fn reorder(_: &region::Region, _: &Options) -> Outcome {
    Outcome::kept("fugato was built without isl")
}

#[cfg(not(feature = "isl"))]
pub fn orders(_: &region::Region) -> Vec<Order> {
    Vec::new()
}

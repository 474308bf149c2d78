//! The passes over loops.

pub mod expand;
pub mod extend;
pub mod finals;
pub mod guard;
pub mod hoist;
pub mod keep;
pub mod lane_sums;
pub mod no_wrap;
pub mod raise;
pub mod reassociate;
pub mod reuse;
pub mod rotate;
pub mod rows;
pub mod shorten;
pub mod split;
pub mod steps;
pub mod streams;
pub mod stride;
mod trips;
pub mod unroll;
pub mod unswitch;
mod versions;

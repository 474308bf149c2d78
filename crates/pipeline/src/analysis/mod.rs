//! What the integers of a piece of code hold: addresses, inductions and the loop's trip count.

mod condition;
mod count;
mod evolution;
mod linear;
mod remainder;
mod trace;

pub(crate) use count::{Control, Count, hardware_loop_end};
pub(crate) use evolution::{Evolution, Inductions};
pub(crate) use linear::Linear;
pub(crate) use remainder::is_remainder;
pub(crate) use trace::Trace;

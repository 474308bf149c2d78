//! What passes find out about a function. An analysis describes the function as it was when the
//! analysis was made, and knows nothing of values that are added later.

pub mod alias;
pub mod bounds;
pub mod dependence;
pub mod evolution;
pub mod facts;
pub mod interval;
pub mod nest;
mod origin;
pub mod polynomial;
pub mod ranges;
pub mod ranks;
pub mod streaming;

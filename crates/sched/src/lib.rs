//! Scheduling problems, their bounds, the engines that solve them and a verifier.

mod problem;

pub use problem::{Arc, Operation, Problem, RegisterClass, ReservationTable, Resource, Usage, Value};

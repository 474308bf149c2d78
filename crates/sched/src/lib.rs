//! Scheduling problems, their bounds, the engines that solve them and a verifier.

mod automaton;
mod block;
mod bounds;
mod difference;
mod error;
mod exact;
mod graph;
pub mod json;
mod min_dist;
mod model;
mod modulo;
mod options;
mod problem;
mod ratio;
mod registers;
mod table;
mod validate;
mod verify;

pub use automaton::{Automaton, ClassId, State};
pub use block::{BlockOptions, BlockSchedule, Direction, Driver, Priority, Strategy, schedule_block};
pub use bounds::{Bounds, bounds};
pub use error::Error;
pub use modulo::{LoopSchedule, schedule_loop};
pub use options::{Effort, Engine, Objective, Options};
pub use problem::{Arc, Operation, Problem, RegisterClass, ReservationTable, Resource, Usage, Value};
pub use ratio::Ratio;
pub use validate::{MAX_NUMBER, MAX_TABLE_CYCLES};
pub use verify::{verify_block, verify_loop};

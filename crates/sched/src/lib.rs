//! Instruction scheduling for a compiler's back end: modulo scheduling of loops, and list scheduling of blocks.
//!
//! The crate knows no instruction set. A [`Problem`] is operations that hold resources, arcs between them, and
//! values that hold registers. Every schedule passes an independent verifier before it is returned, and comes
//! with a lower bound that is proven. Budgets count work and not time, so results are the same on every host.
//!
//! | To | Use |
//! |---|---|
//! | pipeline a loop | [`schedule_loop`], with [`Options`] |
//! | schedule straight-line code | [`schedule_block`], with [`BlockOptions`] |
//! | order a block before registers are allocated | [`order::order_block`] |
//! | learn what limits a loop | [`bounds`] |
//! | check a schedule made elsewhere | [`verify_loop`], [`verify_block`] |
//! | ask whether an operation fits in a cycle | [`Automaton`] |
//! | read and print problems | [`json`] |
//!
//! # Example
//!
//! `sum += a[i] * b[i]` on a core with one memory port and one arithmetic unit:
//!
//! ```
//! use fugato_sched::{Arc, Operation, Options, Problem, RegisterClass, Resource, Usage, Value};
//!
//! let (memory, alu) = (0, 1);
//! let operation = |name: &str, resource| Operation {
//!     name: name.into(),
//!     alternatives: vec![vec![Usage { resource, cycle: 0, amount: 1 }]],
//!     ..Operation::default()
//! };
//! // Each operation defines the value that has its index.
//! let flow = |from, to, latency, distance| Arc { from, to, latency, distance, value: Some(from) };
//! let problem = Problem {
//!     resources: ["memory", "alu"].map(|name| Resource { name: name.into(), capacity: 1 }).into(),
//!     register_classes: vec![RegisterClass { name: "x".into(), limit: Some(8) }],
//!     operations: vec![operation("a", memory), operation("b", memory), operation("mul", alu), operation("add", alu)],
//!     values: vec![Value { class: 0, size: 1 }; 4],
//!     arcs: vec![flow(0, 2, 3, 0), flow(1, 2, 3, 0), flow(2, 3, 3, 0), flow(3, 3, 1, 1)],
//! };
//!
//! let schedule = fugato_sched::schedule_loop(&problem, &Options::default())?;
//! assert_eq!((schedule.ii, schedule.optimal), (2, true));
//! assert_eq!((schedule.stages, schedule.registers[0]), (4, 6));
//! assert!(schedule.dates[2] >= schedule.dates[0] + 3);
//! # Ok::<(), fugato_sched::Error>(())
//! ```

#![warn(missing_docs)]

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
pub use block::{BlockOptions, BlockSchedule, Direction, Driver, Priority, Strategy, order, schedule_block};
pub use bounds::{Bounds, bounds};
pub use error::Error;
pub use modulo::{LoopSchedule, schedule_loop};
pub use options::{Effort, Engine, Objective, Options};
pub use problem::{Arc, Operation, Problem, RegisterClass, ReservationTable, Resource, Usage, Value};
pub use ratio::Ratio;
pub use validate::{MAX_NUMBER, MAX_TABLE_CYCLES};
pub use verify::{verify_block, verify_loop};

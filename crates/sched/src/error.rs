//! Why a problem has no answer.

use std::fmt;

/// Why a problem was not scheduled.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Error {
    /// The problem is malformed, or exceeds a limit of this crate. The text names the part at fault.
    Invalid(String),
    /// An operation needs more of a resource in one cycle than there is.
    OverCapacity {
        /// The operation's name.
        operation: String,
        /// The resource's name.
        resource: String,
        /// What the operation needs.
        demand: u64,
        /// What there is.
        capacity: u32,
    },
    /// Within one iteration, these operations must each follow the previous one, and the first the last.
    PositiveCircuit {
        /// Their names, in the order of the arcs.
        operations: Vec<String>,
        /// The sum of the latencies.
        latency: i64,
    },
    /// No schedule was found in which this operation is complete by its deadline.
    MissedDeadline {
        /// The operation's name.
        operation: String,
        /// Its deadline.
        deadline: i64,
        /// When it is complete, at the earliest or in the best schedule found.
        completion: i64,
    },
    /// Schedules were found, but each holds too many registers.
    TooManyRegisters {
        /// The name of the register class.
        class: String,
        /// What the best of those schedules holds.
        needed: u32,
        /// The limit of the class.
        limit: u32,
    },
    /// The search ended without a schedule.
    NoSchedule {
        /// The greatest II allowed, if the caller set one.
        max_ii: Option<u32>,
    },
    /// The verifier refused a schedule. From a scheduler of this crate, that is a bug.
    Violation(String),
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Invalid(message) => f.write_str(message),
            Self::OverCapacity { operation, resource, demand, capacity } => write!(
                f,
                "operation `{operation}` needs {demand} of resource `{resource}`, whose capacity is {capacity}"
            ),
            Self::PositiveCircuit { operations, latency } => {
                let closed: Vec<&str> =
                    operations.iter().chain(operations.first()).map(String::as_str).collect();
                write!(f, "a circuit of distance 0 has latency {latency}: {}", closed.join(" -> "))
            }
            Self::MissedDeadline { operation, deadline, completion } => {
                write!(
                    f,
                    "operation `{operation}` misses its deadline {deadline}: it is complete at {completion}"
                )
            }
            Self::TooManyRegisters { class, needed, limit } => {
                write!(
                    f,
                    "the best schedule found holds {needed} registers of class `{class}`, whose limit is {limit}"
                )
            }
            Self::NoSchedule { max_ii: Some(ii) } => {
                write!(f, "no schedule found with an II of at most {ii}")
            }
            Self::NoSchedule { max_ii: None } => {
                f.write_str("no schedule found that meets the arcs and the resources")
            }
            Self::Violation(message) => write!(f, "invalid schedule: {message}"),
        }
    }
}

impl std::error::Error for Error {}

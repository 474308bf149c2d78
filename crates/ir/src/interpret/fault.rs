//! Why an interpreted call did not return.

use std::fmt;

use crate::Position;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Fault {
    pub problem: Problem,
    /// The function that was running, and where.
    pub function: String,
    pub position: Position,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Problem {
    OutOfBounds {
        address: u64,
        size: u64,
    },
    WriteToConstant {
        address: u64,
    },
    OutOfMemory,
    BadDivision,
    StepLimit,
    CallsTooDeep,
    Trap,
    Unreachable,
    UndefinedFunction(String),
    /// Through a pointer that is not a function's, or with the wrong arguments.
    BadCall,
    Assembly,
    /// Found only by a strict interpreter.
    BrokenPromise(&'static str),
}

impl fmt::Display for Problem {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::OutOfBounds { address, size } => {
                write!(formatter, "an access of {size} bytes at {address:#x} is outside every object")
            }
            Self::WriteToConstant { address } => {
                write!(formatter, "a store at {address:#x} changes a constant")
            }
            Self::OutOfMemory => formatter.write_str("out of memory"),
            Self::BadDivision => formatter.write_str("a division by zero, or one that overflows"),
            Self::StepLimit => formatter.write_str("the step limit was reached"),
            Self::CallsTooDeep => formatter.write_str("calls nest too deeply"),
            Self::Trap => formatter.write_str("the program aborted"),
            Self::Unreachable => formatter.write_str("unreachable code was reached"),
            Self::UndefinedFunction(name) => write!(formatter, "`{name}` is called but not defined"),
            Self::BadCall => formatter.write_str("a call does not match any function"),
            Self::Assembly => formatter.write_str("an `asm` statement cannot be interpreted"),
            Self::BrokenPromise(what) => formatter.write_str(what),
        }
    }
}

impl fmt::Display for Fault {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{} in `{}`", self.problem, self.function)?;
        if self.position.line != 0 {
            write!(formatter, ", line {}", self.position.line)?;
        }
        Ok(())
    }
}

impl std::error::Error for Fault {}

//! Proves that rewritten machine code does what the original does, for every input.
//!
//! This is translation validation of text against text. It shares the descriptions and the parser with
//! the pipeliner, and nothing else. Comments that the pipeliner leaves are hints: a false one can make a
//! proof fail, but never pass. `docs/proof.md` says what a proof covers and what it trusts.

mod arithmetic;
mod execute;
mod hazards;
mod module;
mod observed;
mod prove;
mod term;
mod timed;
mod trials;

use std::fmt;

use fugato_base::{Diagnostic, Span};

pub use hazards::hazards;
pub use module::{Comparison, prove_module};
pub use timed::{Finding, Sequential, Severity};
pub use trials::{Counterexample, Trials};

/// That a function was proven equivalent, and what that took.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Proof {
    pub function: String,
    /// The places at which the two versions were compared. None if they have the same text.
    pub cuts: usize,
    /// The label of each loop whose pipelined version was proven for every trip count.
    pub loops: Vec<String>,
    /// The facts that the original states about those loops, and that were assumed.
    pub assumptions: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Side {
    Before,
    After,
}

/// The first thing that could not be matched. The two versions may still be equivalent.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Unproven {
    /// None if it concerns the file as a whole.
    pub function: Option<String>,
    /// The file that the span of `reason` lies in.
    pub side: Side,
    pub reason: Diagnostic,
    /// The label of the kernel whose loop was being proven, if any was.
    pub kernel: Option<String>,
}

impl Unproven {
    fn new(side: Side, reason: Diagnostic) -> Self {
        Self { function: None, side, reason, kernel: None }
    }

    fn at(side: Side, span: Span, message: impl Into<String>) -> Self {
        Self::new(side, Diagnostic::at(span, message))
    }
}

impl fmt::Display for Unproven {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.function {
            Some(name) => write!(formatter, "`{name}` is not proven: {}", self.reason),
            None => write!(formatter, "not proven: {}", self.reason),
        }
    }
}

impl std::error::Error for Unproven {}

//! Machine code and its text: statements, functions, control flow and liveness.
//!
//! A [`Source`] expands macros and the like into plain text, which a [`Module`] reads.
//!
//! A module never owns a rewritten form of the file. Passes produce [`Edit`]s against the text,
//! so all that they do not touch comes out byte for byte.
//!
//! Code has a sequential meaning, bundle by bundle. Within a bundle every member reads before any
//! writes, except through a forwarded operand.

mod code;
mod edit;
mod facts;
mod flow;
mod functions;
mod hardware_loops;
mod history;
mod lexer;
mod liveness;
mod loops;
mod malformed;
mod module;
mod origins;
pub mod routine;
mod sections;
mod source;
mod unwind;

pub use code::{Item, branch_label, print_bundle, print_items};
pub use edit::{Edit, apply_edits};
pub use facts::{Claim, Fact, GREATEST_COUNT, LoopFacts};
pub use flow::{Block, Exit, FlowGraph};
pub use functions::Function;
pub use hardware_loops::HardwareLoop;
pub use history::{History, Touches};
pub use liveness::{Liveness, UnitSet, step_back};
pub use loops::{Loop, innermost_loops};
pub use module::{Bundle, Directive, Module, OLD_VALUE_MARK, Statement, StatementKind};
pub use origins::Origins;
pub use sections::Section;
pub use source::{Include, Preprocessed, Source, SourceError, SourceFile};
pub use unwind::{UnknownDirective, UnwindState};

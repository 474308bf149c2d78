//! Machine descriptions: everything that fugato knows about a core, loaded from data.
//!
//! An instruction is described once, as a [`Form`] with a syntax, a [`Meaning`] and a [`Timing`].
//! Parsing, printing, reads and writes, simulation and proofs all derive from that.
//! `docs/descriptions.md` defines the format.

mod abi;
mod addressing;
mod branch_test;
mod builtin;
mod bundle;
mod coverage;
mod decode;
mod exposed;
mod family;
mod form;
mod inherit;
mod instruction;
mod issue;
mod load;
pub mod meaning;
mod mistake;
mod predication;
mod problem;
mod recipe;
mod registers;
mod routine;
mod sanity;
mod schema;
pub mod selection;
mod syntax;
mod timing;
mod twins;

use std::collections::BTreeMap;
use std::sync::Arc;

use rustc_hash::FxHashMap;

pub use abi::Abi;
pub use addressing::{Addressing, Step};
pub use branch_test::Test;
pub use builtin::builtin_names;
pub use coverage::Gap;
pub use exposed::{Bookings, Collision};
pub use form::{Form, FormId, OperandKind, OperandSpec};
pub use inherit::{Place, ReadPart};
pub use instruction::{Instruction, Operand, Symbol};
pub use meaning::Meaning;
pub use mistake::Mistake;
pub use predication::Predicate;
pub use problem::problem;
pub use recipe::Binding;
pub use registers::{ClassId, FileId, Reg, RegisterClass, RegisterFile, Registers};
pub use schema::{
    Fusion, ImmediateType, IssueRules, MemoryRules, Position, Predication, Shadow, SyntaxRules,
};
pub use syntax::{Mismatch, parse_value};
pub use timing::{Consumed, Freedoms, Produced, Timing};

/// The description format that this version reads and writes.
pub const FORMAT_VERSION: u32 = 1;

/// A loaded description. A clone shares its forms.
#[derive(Clone, Debug)]
pub struct Machine {
    pub name: String,
    /// One line on the core and on where its timings come from.
    pub summary: String,
    /// What the model leaves out or assumes, a sentence each.
    pub limits: Vec<String>,
    pub registers: Registers,
    pub abi: Abi,
    pub syntax: SyntaxRules,
    pub issue: IssueRules,
    pub memory: MemoryRules,
    pub layout: fugato_base::DataLayout,
    pub resources: Vec<fugato_sched::Resource>,
    immediates: BTreeMap<String, ImmediateType>,
    relocations: BTreeMap<String, meaning::Expression>,
    routines: BTreeMap<String, String>,
    routine_cycles: BTreeMap<String, u32>,
    functions: Arc<meaning::Functions>,
    timings: timing::Timings,
    forms: Arc<form::Forms>,
    recipes: Arc<FxHashMap<String, Vec<recipe::Recipe>>>,
    selection: Arc<selection::Selection>,
}

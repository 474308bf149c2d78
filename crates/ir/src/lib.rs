//! The kernel IR: SSA with structured control flow, between the front ends and code generation.
//!
//! A [`Module`] holds [`Function`]s and [`Global`]s. A function's body is a [`Region`]: parameters
//! and a list of [`Op`]s, of which the last, and only the last, is a terminator. `If`, `Block`,
//! `Loop` and `For` hold regions of their own. A value is visible after its definition, in the same
//! region and in those nested there; it leaves a region only as an operand of a terminator.
//!
//! Memory is little-endian. Nothing here knows a target beyond the width of its pointers.

mod builder;
mod datum;
mod evaluate;
pub mod flow;
mod function;
mod interpret;
mod library;
mod module;
mod op;
mod operators;
mod text;
mod types;
mod verify;

pub use builder::Builder;
pub use cranelift_entity::{EntityRef, PrimaryMap, SecondaryMap};
pub use datum::Datum;
pub use evaluate::{evaluate, evaluate_kind, float};
pub use function::{
    Definition, Function, Inlining, Op, OpData, Position, Region, RegionData, Slot, SlotData, Spelling,
    Value, ValueData,
};
pub use interpret::{Fault, Interpreter, Problem};
pub use library::math_operation;
pub use module::{
    Aggregate, FunctionId, Global, GlobalId, Linkage, Module, Parameter, Passing, Relocation, Signature,
    Symbol,
};
pub use op::{Access, AliasClass, Asm, AsmInput, AsmPiece, Call, Flags, LoopHints, OpKind, Unroll};
pub use operators::{BinaryOp, Conversion, MathFunction, Predicate, UnaryOp};
pub use text::parse;
pub use types::{Scalar, Type, mask, sign_extend};
pub use verify::{Violation, find_violation, verify, verify_function};

/// How deeply regions may nest. Whatever makes IR refuses more, so a pass may recurse over regions
/// if it runs on a stack of [`STACK_BYTES`].
pub const MAX_NESTING: usize = 2000;

/// A stack of this size is enough for any pass over regions nested [`MAX_NESTING`] deep.
pub const STACK_BYTES: usize = 256 << 20;

//! The front ends, which turn source text into kernel IR. They know a target only by its data layout.
//!
//! Each refuses bad input, and valid input that it does not support, with an error that points at the
//! place. They recurse over nesting, up to a stated limit, so call them on a stack of
//! [`fugato_ir::STACK_BYTES`].

pub mod c;
pub mod llvm;
pub mod mlir;
mod textual;

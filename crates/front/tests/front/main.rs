//! Tests of the front ends.

mod llvm;
mod mlir;
mod platform;

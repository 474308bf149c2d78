//! Tests of the front ends.

mod c;
mod llvm;
mod mlir;
mod platform;

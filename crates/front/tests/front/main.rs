//! Tests of the front ends.

mod llvm;
mod platform;

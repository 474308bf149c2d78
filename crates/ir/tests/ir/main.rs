//! Tests of the kernel IR.

mod interpret;
mod text;

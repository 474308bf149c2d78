//! Tests of the kernel IR.

mod flow;
mod interpret;
mod text;

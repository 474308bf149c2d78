//! Tests of both fuzzers, and with them of `optimize` and `compile`.

mod kernels;
mod loops;
mod programs;

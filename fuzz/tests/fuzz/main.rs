//! Tests of both fuzzers, and with them of `optimize` and `compile`.

mod loops;
mod programs;

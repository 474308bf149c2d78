//! Tests of the public interface.

mod generate;
mod properties;

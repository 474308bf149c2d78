//! Tests of the public interface.

mod automaton;
mod brute_force;
mod examples;
mod generate;
mod order;
mod properties;

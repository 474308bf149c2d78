//! Tests of the fuzzers and of the kernels' harness, and with them of `optimize` and `compile`.

mod kernels;
mod loops;
mod parsers;
mod programs;

use std::collections::BTreeMap;
use std::fs;
use std::sync::{LazyLock, OnceLock};

use fugato_machine::{Machine, builtin_names};

const RV32IM: &str = "../examples/rv32im.toml";

/// A built-in core or the tutorial's, loaded once for all tests.
fn machine(target: &str) -> &'static Machine {
    static MACHINES: LazyLock<BTreeMap<&str, OnceLock<Machine>>> =
        LazyLock::new(|| builtin_names().chain([RV32IM]).map(|name| (name, OnceLock::new())).collect());
    let described = || Machine::from_description(&fs::read_to_string(target).unwrap()).unwrap();
    MACHINES[target].get_or_init(|| Machine::builtin(target).unwrap_or_else(described))
}

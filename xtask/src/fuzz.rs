//! `cargo xtask fuzz` and its like: builds the fuzzer with optimization and overflow checks, and runs it.

use std::process::Command;

use anyhow::Result;

use crate::process::{cargo, execute};

#[derive(clap::Args)]
#[command(disable_help_flag = true)]
pub struct Arguments {
    /// The fuzzer's own options, which `--help` lists
    #[arg(trailing_var_arg = true, allow_hyphen_values = true)]
    options: Vec<String>,
}

pub fn run(command: &str, arguments: &Arguments) -> Result<()> {
    execute(fuzzer(command).args(&arguments.options))
}

pub fn fuzzer(command: &str) -> Command {
    let mut fuzzer = cargo();
    fuzzer.args(["run", "--profile", "fuzz", "--package", "fugato-fuzz", "--", command]);
    fuzzer
}

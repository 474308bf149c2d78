//! `cargo xtask fuzz`: builds the fuzzer with optimization and overflow checks, and runs it.

use anyhow::Result;

use crate::process::{cargo, execute};

#[derive(clap::Args)]
#[command(disable_help_flag = true)]
pub struct Arguments {
    /// The fuzzer's own options, which `--help` lists
    #[arg(trailing_var_arg = true, allow_hyphen_values = true)]
    options: Vec<String>,
}

pub fn run(arguments: &Arguments) -> Result<()> {
    execute(
        cargo().args(["run", "--profile", "fuzz", "--package", "fugato-fuzz", "--"]).args(&arguments.options),
    )
}

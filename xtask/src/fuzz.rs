//! `cargo xtask fuzz`, `fuzz-programs`, `kernels` and `shares`: build the fuzzer with optimization and overflow checks,
//! and run it.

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
    execute(
        cargo()
            .args(["run", "--profile", "fuzz", "--package", "fugato-fuzz", "--", command])
            .args(&arguments.options),
    )
}

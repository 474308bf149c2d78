//! `cargo xtask test`: all that CI checks, the quickest first.

use anyhow::Result;

use crate::process::{cargo, command, execute};
use crate::setup;

pub fn run() -> Result<()> {
    setup::system_packages()?;
    setup::rust_components()?;
    let python = setup::python_linters()?;

    execute(cargo().args(["fmt", "--all", "--check"]))?;
    execute(command(&python).args(["-m", "ruff", "check"]))?;
    execute(command(&python).args(["-m", "ruff", "format", "--check"]))?;
    execute(command(&python).args(["-m", "mypy", "--strict"]))?;
    execute(cargo().args(["clippy", "--workspace", "--all-targets", "--", "-D", "warnings"]))?;
    execute(command(&python).args(["-m", "unittest", "discover", "--start-directory", "bench"]))?;
    execute(cargo().args(["test", "--workspace"]))
}

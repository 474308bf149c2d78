//! `cargo xtask test`: all that CI checks.

use std::path::PathBuf;
use std::thread;
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use rayon::prelude::*;
use serde_json::Value;

use crate::process::{cargo, command, execute};
use crate::setup;

pub fn run() -> Result<()> {
    setup::rust_components()?;
    execute(cargo().args(["fmt", "--all", "--check"]))?;
    // Installing mostly waits, so compiling goes on meanwhile.
    let programs = thread::scope(|scope| {
        let scripts = scope.spawn(|| check_python().and_then(|()| check_javascript()));
        let programs =
            execute(cargo().args(["clippy", "--workspace", "--all-targets", "--", "-D", "warnings"]))
                .and_then(|()| build_tests());
        scripts.join().expect("the checks do not panic").and(programs)
    })?;
    // Side by side, so that no processor idles while a program's last test runs.
    let failed = programs.iter().par_bridge().filter(|program| !program.passes()).count();
    ensure!(failed == 0, "{failed} test programs failed");
    execute(cargo().args(["test", "--workspace", "--doc"]))
}

fn check_python() -> Result<()> {
    setup::system_packages()?;
    let python = setup::python_linters()?;
    execute(command(&python).args(["-m", "ruff", "check"]))?;
    execute(command(&python).args(["-m", "ruff", "format", "--check"]))?;
    execute(command(&python).args(["-m", "mypy", "--strict"]))?;
    execute(command(&python).args(["-m", "unittest", "discover", "--start-directory", "bench"]))
}

fn check_javascript() -> Result<()> {
    let programs = setup::script_linters()?;
    execute(command(programs.join("eslint")).args([
        "--config",
        "xtask/eslint.json",
        "--max-warnings",
        "0",
        "crates",
    ]))?;
    let options =
        "--noEmit --strict --allowJs --checkJs --target es2022 --lib es2022,dom,dom.iterable".split(' ');
    execute(command(programs.join("tsc")).args(options).arg("crates/report/src/html/page.js"))
}

struct TestProgram {
    path: PathBuf,
    package: PathBuf,
}

fn build_tests() -> Result<Vec<TestProgram>> {
    let mut build = cargo();
    build.args(["test", "--workspace", "--no-run", "--message-format=json-render-diagnostics"]);
    let output = build.stderr(std::process::Stdio::inherit()).output().context("cannot run cargo")?;
    ensure!(output.status.success(), "the tests do not build");
    let program = |line: &str| {
        let message: Value = serde_json::from_str(line).ok()?;
        let manifest = PathBuf::from(message["manifest_path"].as_str()?);
        let program =
            TestProgram { path: message["executable"].as_str()?.into(), package: manifest.parent()?.into() };
        (message["profile"]["test"] == true).then_some(program)
    };
    let programs = Vec::from_iter(String::from_utf8_lossy(&output.stdout).lines().filter_map(program));
    ensure!(!programs.is_empty(), "cargo built no tests");
    Ok(programs)
}

impl TestProgram {
    /// Runs it as cargo would, and prints its output in one piece.
    fn passes(&self) -> bool {
        let start = Instant::now();
        let output =
            command(&self.path).current_dir(&self.package).env("CARGO_MANIFEST_DIR", &self.package).output();
        let text = match &output {
            Ok(output) => {
                String::from_utf8_lossy(&[&output.stdout[..], &output.stderr].concat()).into_owned()
            }
            Err(error) => error.to_string(),
        };
        println!("     Running {} ({:.0?})\n{text}", self.path.display(), start.elapsed());
        output.is_ok_and(|output| output.status.success())
    }
}

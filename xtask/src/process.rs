//! Where the repository is, and running other programs in it.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Duration;
use std::{env, fs};

use anyhow::{Context, Result, ensure};

/// Linux reports processor time in this unit on every common architecture.
const TICK: Duration = Duration::from_millis(10);

/// The top of the repository.
pub fn root() -> PathBuf {
    // Cargo sets this again on each run, which stays right when a built checkout is moved.
    let package = env::var_os("CARGO_MANIFEST_DIR").unwrap_or_else(|| env!("CARGO_MANIFEST_DIR").into());
    Path::new(&package).parent().expect("xtask is a folder of the repository").to_owned()
}

pub fn target_folder() -> PathBuf {
    root().join(env::var_os("CARGO_TARGET_DIR").unwrap_or_else(|| "target".into()))
}

/// A command that starts at the top of the repository.
pub fn command(program: impl AsRef<OsStr>) -> Command {
    let mut command = Command::new(program);
    command.current_dir(root());
    command
}

pub fn cargo() -> Command {
    command(env::var_os("CARGO").unwrap_or_else(|| "cargo".into()))
}

/// Builds `fugato` with optimization, and gives its path.
pub fn release_binary() -> Result<PathBuf> {
    execute(cargo().args(["build", "--release", "--package", "fugato"]))?;
    Ok(target_folder().join("release/fugato"))
}

/// Shows a command, runs it, and fails if it does.
pub fn execute(command: &mut Command) -> Result<()> {
    let words = std::iter::once(command.get_program()).chain(command.get_args());
    let line = words.map(OsStr::to_string_lossy).collect::<Vec<_>>().join(" ");
    eprintln!("$ {line}");
    let status = command.status().with_context(|| format!("cannot start `{line}`"))?;
    ensure!(status.success(), "`{line}` failed ({status})");
    Ok(())
}

/// What a command prints, if it starts and succeeds.
pub fn output_of(command: &mut Command) -> Option<String> {
    let output = command.stdin(Stdio::null()).output().ok()?;
    output.status.success().then(|| String::from_utf8_lossy(&output.stdout).into_owned())
}

/// What a command prints. If it fails, the error has its messages.
pub fn stdout_of(command: &mut Command) -> Result<Vec<u8>> {
    let output =
        command.stdin(Stdio::null()).output().with_context(|| format!("cannot start {command:?}"))?;
    let messages = String::from_utf8_lossy(&output.stderr);
    ensure!(output.status.success(), "{command:?} failed ({}):\n{messages}", output.status);
    Ok(output.stdout)
}

/// The user and system time of the processes that `work` starts and waits for. Unlike the clock, it ignores other work.
pub fn processor_time(work: impl FnOnce() -> Result<()>) -> Result<Duration> {
    let start = ticks_of_children()?;
    work()?;
    Ok(TICK * (ticks_of_children()? - start))
}

fn ticks_of_children() -> Result<u32> {
    let status = fs::read_to_string("/proc/self/stat").context("cannot read the processor time")?;
    let (_, fields) = status.rsplit_once(") ").context("/proc/self/stat has an unknown form")?;
    // These are `cutime` and `cstime` of proc(5).
    fields.split(' ').skip(13).take(2).map(|field| Ok(field.parse::<u32>()?)).sum()
}

//! Runs the `fugato` program as a user does. Each subcommand has a file.

mod assembly;
mod c;
mod cc;
mod check;
mod compile;
mod cores;
mod loops;
mod ntt;
mod optimize;
mod referee;
mod run;
mod schedule;

use std::io::{Seek, Write};
use std::process::Command;

/// What one run left behind.
#[derive(Debug, PartialEq, Eq)]
struct Outcome {
    status: i32,
    stdout: String,
    stderr: String,
}

/// Runs `fugato` with `input` on its standard input.
fn fugato(arguments: &[&str], input: impl AsRef<[u8]>) -> Outcome {
    let mut stdin = tempfile::tempfile().unwrap();
    stdin.write_all(input.as_ref()).unwrap();
    stdin.rewind().unwrap();
    let output = Command::new(env!("CARGO_BIN_EXE_fugato")).args(arguments).stdin(stdin).output().unwrap();
    Outcome {
        status: output.status.code().expect("no signal ends it"),
        stdout: String::from_utf8_lossy(&output.stdout).into_owned(),
        stderr: String::from_utf8_lossy(&output.stderr).into_owned(),
    }
}

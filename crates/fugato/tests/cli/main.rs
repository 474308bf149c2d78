//! Runs the `fugato` program as a user does. Each subcommand, core and larger topic has a file.

mod assembly;
mod c;
mod cc;
mod check;
mod compile;
mod cores;
mod explain;
mod idioms;
mod kv3;
mod limits;
mod loops;
mod ntt;
mod optimize;
mod referee;
mod report;
mod run;
mod schedule;
mod scope;
mod shave;
mod shipping;
mod superloop;

use std::io::{Seek, Write};
use std::process::Command;

/// What one run left behind.
#[derive(Debug, PartialEq, Eq)]
struct Outcome {
    status: i32,
    stdout: String,
    stderr: String,
}

impl Outcome {
    fn of(command: &mut Command) -> Self {
        let output = command.output().unwrap_or_else(|error| panic!("cannot start {command:?}: {error}"));
        Self {
            status: output.status.code().unwrap_or_else(|| panic!("a signal ends {command:?}: {output:?}")),
            stdout: String::from_utf8_lossy(&output.stdout).into_owned(),
            stderr: String::from_utf8_lossy(&output.stderr).into_owned(),
        }
    }
}

/// Runs `fugato` with `input` on its standard input.
fn fugato(arguments: &[&str], input: impl AsRef<[u8]>) -> Outcome {
    let mut stdin = tempfile::tempfile().unwrap();
    stdin.write_all(input.as_ref()).unwrap();
    stdin.rewind().unwrap();
    Outcome::of(Command::new(env!("CARGO_BIN_EXE_fugato")).args(arguments).stdin(stdin))
}

/// The command must have failed with that status, printed no result, and said all of `words`.
#[track_caller]
fn assert_refused(outcome: Outcome, status: i32, words: &[&str]) {
    assert_eq!((outcome.status, outcome.stdout.as_str()), (status, ""), "{outcome:?}");
    assert!(words.iter().all(|word| outcome.stderr.contains(word)), "{}", outcome.stderr);
}

/// What a command prints. It must succeed.
fn output_of(command: &mut Command) -> String {
    let Outcome { status, stdout, stderr } = Outcome::of(command);
    assert_eq!(status, 0, "{command:?}: {stdout}{stderr}");
    stdout
}

/// The output and the remarks of a command that must succeed without a warning.
fn with_remarks(arguments: &[&str], input: &str) -> (String, Vec<serde_json::Value>) {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("remarks.json");
    let outcome = fugato(&[arguments, &["--remarks", path.to_str().unwrap()]].concat(), input);
    assert!(outcome.status == 0 && !outcome.stderr.contains("warning"), "{}", outcome.stderr);
    let remarks: serde_json::Value = serde_json::from_slice(&std::fs::read(path).unwrap()).unwrap();
    (outcome.stdout, remarks["loops"].as_array().unwrap().clone())
}

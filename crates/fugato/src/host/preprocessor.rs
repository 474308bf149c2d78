//! Runs a C preprocessor, within limits.

use std::ffi::OsString;
use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::mpsc;
use std::thread;
use std::time::Duration;

use fugato_asm::SourceFile;

use super::encoding::{decode, encode};

/// For a preprocessor that is busy without writing anything.
const MOST_SECONDS: u64 = 20;

pub struct Invocation {
    pub program: String,
    pub arguments: Vec<OsString>,
    pub most_megabytes: u64,
}

pub enum Outcome {
    Output(String),
    /// What it printed when it failed.
    Complaint(String),
}

/// The arguments that say where `#include` looks.
pub fn search_arguments(own_folder: &Path, folders: &[PathBuf]) -> Vec<OsString> {
    let own_folder = if own_folder == Path::new("") { Path::new(".") } else { own_folder };
    let others = folders.iter().flat_map(|folder| ["-I".into(), folder.into()]);
    ["-iquote".into(), own_folder.into()].into_iter().chain(others).collect()
}

impl Invocation {
    /// The text goes through a copy, since it may have come from standard input or be a rewrite.
    pub fn run(&self, file: &SourceFile) -> io::Result<Outcome> {
        let folder = tempfile::tempdir()?;
        let [input, errors] = ["input", "errors"].map(|role| folder.path().join(format!("fugato-{role}")));
        let name = file.name.replace('\\', "\\\\").replace('"', "\\\"").replace('\n', " ");
        fs::write(
            &input,
            encode(&format!("#line 1 \"{name}\"\n{}", file.text.trim_start_matches('\u{feff}'))),
        )?;
        let mut command = Command::new(&self.program);
        command.args(&self.arguments).arg(&input).env("LC_ALL", "C").stdin(Stdio::null());
        let mut child = command.stdout(Stdio::piped()).stderr(File::create(&errors)?).spawn()?;
        let bytes = collect(&mut child, self.most_megabytes);
        if bytes.is_err() {
            child.kill()?;
        }
        let (status, bytes) = (child.wait()?, bytes?);
        Ok(match status.success() {
            true => Outcome::Output(decode(&bytes)),
            false => Outcome::Complaint(decode(&fs::read(errors)?).trim_end().to_owned()),
        })
    }
}

/// All that the child writes. Past the limit the pipe is closed, which also stops the child's own children.
fn collect(child: &mut Child, most_megabytes: u64) -> io::Result<Vec<u8>> {
    let pipe = child.stdout.take().expect("its output is piped");
    let (sender, receiver) = mpsc::channel();
    thread::spawn(move || {
        let mut bytes = Vec::new();
        sender.send(pipe.take(most_megabytes << 20).read_to_end(&mut bytes).map(|_| bytes))
    });
    let too_long = |_| io::Error::other(format!("it passes the limit of {MOST_SECONDS} seconds"));
    let bytes = receiver.recv_timeout(Duration::from_secs(MOST_SECONDS)).map_err(too_long)??;
    if bytes.len() as u64 == most_megabytes << 20 {
        return Err(io::Error::other(format!("its output passes the limit of {most_megabytes} MB")));
    }
    Ok(bytes)
}

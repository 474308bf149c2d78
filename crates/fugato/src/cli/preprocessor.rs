//! Runs the C preprocessor over assembly, within limits.

use std::ffi::OsString;
use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::mpsc;
use std::thread;
use std::time::Duration;

use fugato_asm::{Preprocessed, SourceFile};
use fugato_machine::Machine;

use super::Failure;
use super::encoding::{decode, encode};
use super::failure::describe;

const MOST_MEGABYTES: u64 = 4;
/// For a preprocessor that is busy without writing anything.
const MOST_SECONDS: u64 = 20;

pub struct Preprocessor {
    program: String,
    arguments: Vec<OsString>,
}

impl Preprocessor {
    /// Without a `command`, the host's compiler serves, with the core's macros in place of its own.
    pub fn new(
        command: Option<&str>,
        machine: &Machine,
        own_folder: &Path,
        folders: &[PathBuf],
        definitions: &[String],
    ) -> Result<Self, Failure> {
        let mut words = command.unwrap_or("cc -undef -nostdinc").split_whitespace();
        let program = words.next().ok_or_else(|| Failure::usage("--cpp names no command"))?.to_owned();
        let fixed = ["-E", "-x", "assembler-with-cpp", "-w", "-Wfatal-errors"];
        let mut arguments: Vec<OsString> = words.chain(fixed).map(OsString::from).collect();
        let predefined = machine.syntax.predefined.iter().filter(|_| command.is_none());
        arguments
            .extend(predefined.chain(definitions).flat_map(|definition| ["-D".into(), definition.into()]));
        let own_folder = if own_folder == Path::new("") { Path::new(".") } else { own_folder };
        arguments.extend(["-iquote".into(), own_folder.into()]);
        arguments.extend(folders.iter().flat_map(|folder| ["-I".into(), folder.into()]));
        Ok(Self { program, arguments })
    }

    pub fn run(&self, file: SourceFile, machine: &Machine) -> Result<Preprocessed, Failure> {
        let output = self.output(&file).map_err(|error| {
            Failure::new(format!(
                "cannot preprocess {} with `{}`: {}",
                file.name,
                self.program,
                describe(&error)
            ))
        })?;
        Ok(Preprocessed::new(file, &output, &machine.syntax))
    }

    /// The text goes through a copy, since it may have come from standard input or be a rewrite.
    fn output(&self, file: &SourceFile) -> io::Result<String> {
        let folder = tempfile::tempdir()?;
        let [input, errors] = ["input", "errors"].map(|role| folder.path().join(format!("fugato-{role}")));
        let name = file.name.replace('\\', "\\\\").replace('"', "\\\"").replace('\n', " ");
        fs::write(
            &input,
            encode(&format!("#line 1 \"{name}\"\n{}", file.text.trim_start_matches('\u{feff}'))),
        )?;
        let mut command = Command::new(&self.program);
        command.args(&self.arguments).arg(&input).stdin(Stdio::null());
        let mut child = command.stdout(Stdio::piped()).stderr(File::create(&errors)?).spawn()?;
        let bytes = collect(&mut child);
        if bytes.is_err() {
            child.kill()?;
        }
        let (status, bytes) = (child.wait()?, bytes?);
        if !status.success() {
            return Err(io::Error::other(format!("it failed\n{}", decode(&fs::read(errors)?).trim_end())));
        }
        Ok(decode(&bytes))
    }
}

/// All that the child writes. Past the limit the pipe is closed, which also stops the child's own children.
fn collect(child: &mut Child) -> io::Result<Vec<u8>> {
    let pipe = child.stdout.take().expect("its output is piped");
    let (sender, receiver) = mpsc::channel();
    thread::spawn(move || {
        let mut bytes = Vec::new();
        sender.send(pipe.take(MOST_MEGABYTES << 20).read_to_end(&mut bytes).map(|_| bytes))
    });
    let too_long = |_| io::Error::other(format!("it passes the limit of {MOST_SECONDS} seconds"));
    let bytes = receiver.recv_timeout(Duration::from_secs(MOST_SECONDS)).map_err(too_long)??;
    if bytes.len() as u64 == MOST_MEGABYTES << 20 {
        return Err(io::Error::other(format!("its output passes the limit of {MOST_MEGABYTES} MB")));
    }
    Ok(bytes)
}

//! Runs the C preprocessor over assembly, within limits.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use fugato::host::preprocessor::{Invocation, Outcome, search_arguments};
use fugato_asm::{Preprocessed, SourceFile};
use fugato_machine::Machine;

use super::Failure;
use super::failure::describe;

const MOST_MEGABYTES: u64 = 4;

pub struct Preprocessor(Invocation);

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
        arguments.extend(search_arguments(own_folder, folders));
        Ok(Self(Invocation { program, arguments, most_megabytes: MOST_MEGABYTES }))
    }

    pub fn run(&self, file: SourceFile, machine: &Machine) -> Result<Preprocessed, Failure> {
        let reason = match self.0.run(&file) {
            Ok(Outcome::Output(output)) => return Ok(Preprocessed::new(file, &output, &machine.syntax)),
            Ok(Outcome::Complaint(errors)) => format!("it failed\n{errors}"),
            Err(error) => describe(&error),
        };
        Err(Failure::new(format!("cannot preprocess {} with `{}`: {reason}", file.name, self.0.program)))
    }
}

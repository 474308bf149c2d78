//! Runs the compiler: whole, or one stage at a time.
//!
//! Only the stage that compiles shows the source's diagnostics and writes its dependency file.

use std::ffi::{OsStr, OsString};
use std::fs::File;
use std::io;
use std::path::Path;
use std::process::{Command, ExitCode, ExitStatus, Stdio};

use super::call::{Call, Flag};
use crate::cli::failure::describe;
use crate::cli::{Failure, tell};

/// Options that would change the form of the preprocessor's output.
const PREPROCESSOR_OUTPUT: &str = "-C -CC -dM -dN -dI -dU -fdirectives-only -frewrite-includes";
/// Variables that make gcc write dependencies.
const DEPENDENCY_VARIABLES: [&str; 2] = ["DEPENDENCIES_OUTPUT", "SUNPRO_DEPENDENCIES"];

pub struct Compiler {
    pub call: Call,
    pub is_clang: bool,
}

/// The source after preprocessing, with the definitions of its macros. Nothing if that fails.
pub fn preprocess(call: &Call) -> Option<String> {
    let mut command = side_stage(call, |flag| !flag.is(PREPROCESSOR_OUTPUT));
    let output = command.args(["-E", "-dD", "-w", "-x", "c", &call.source]).output().ok()?;
    output.status.success().then(|| String::from_utf8_lossy(&output.stdout).into_owned())
}

impl Compiler {
    pub fn compile(&self, assembly: &Path) -> Result<ExitStatus, Failure> {
        let mut command = stage(&self.call, |_| true);
        command
            .args(self.dependency_defaults())
            .args(["-S", "-fno-verbose-asm", "-x", "c", &self.call.source, "-o"])
            .arg(assembly);
        command.status().map_err(|error| cannot_run(command.get_program(), &error))
    }

    /// Spells out what the compiler would have derived from the object's name.
    fn dependency_defaults(&self) -> Vec<OsString> {
        let has = |list| self.call.last(list).is_some();
        let object = Path::new(&self.call.object);
        let mut defaults = Vec::new();
        if has("-MD -MMD") && !has("-MF* -Wp,-MD,* -Wp,-MMD,*") {
            defaults.extend(["-MF".into(), object.with_extension("d").into()]);
        }
        // gcc's driver does not look inside `-Wp`, so there the target comes from the source's name.
        let names_object = has("-MD -MMD") || self.is_clang && has("-Wp,-MD* -Wp,-MMD*");
        if names_object && !has("-MT* -MQ*") {
            defaults.extend(["-MQ".into(), object.into()]);
        }
        defaults
    }

    /// The text goes through standard input, so that no temporary name gets into the object.
    pub fn assemble(&self, assembly: &Path) -> Result<(), String> {
        let mut command = side_stage(&self.call, |_| true);
        command.args(self.is_clang.then_some("-Qunused-arguments"));
        command.args(["-c", "-x", "assembler", "-", "-o", &self.call.object]);
        let output = File::open(assembly).and_then(|text| command.stdin(text).output());
        let output = output.map_err(|error| format!("cannot run the assembler: {}", describe(&error)))?;
        let messages = String::from_utf8_lossy(&output.stderr);
        if !output.status.success() {
            return Err(format!("the assembler failed\n{messages}"));
        }
        // clang has already assembled the source's inline assembly once, and said the same.
        if !self.is_clang {
            tell(&messages);
        }
        Ok(())
    }

    /// Runs what is left of a call once its C files are compiled. Options for those are unused in it.
    pub fn finish_call(&self, rest: &[OsString]) -> Result<ExitCode, Failure> {
        run_whole(&[rest, &Vec::from_iter(self.is_clang.then(|| "-Qunused-arguments".into()))].concat())
    }
}

fn stage(call: &Call, keeps: impl Fn(&Flag) -> bool) -> Command {
    let mut command = whole(&call.program);
    command.args(call.flags.iter().filter(|flag| keeps(flag)).flat_map(Flag::words));
    command
}

/// A stage that must leave the dependency file alone.
fn side_stage(call: &Call, keeps: impl Fn(&Flag) -> bool) -> Command {
    let mut command = stage(call, |flag| keeps(flag) && !flag.is_about_dependencies());
    for variable in DEPENDENCY_VARIABLES {
        command.env_remove(variable);
    }
    command
}

fn whole(words: &[impl AsRef<OsStr>]) -> Command {
    let mut command = Command::new(&words[0]);
    command.args(&words[1..]);
    command
}

pub fn run_whole(words: &[OsString]) -> Result<ExitCode, Failure> {
    whole(words).status().map(exit_code).map_err(|error| cannot_run(&words[0], &error))
}

/// Runs the user's own command. Where it can, it takes this process's place, so signals reach it too.
pub fn hand_over(words: &[OsString]) -> Result<ExitCode, Failure> {
    #[cfg(unix)]
    return Err(cannot_run(&words[0], &std::os::unix::process::CommandExt::exec(&mut whole(words))));
    #[cfg(not(unix))]
    run_whole(words)
}

/// Runs the user's own command after its warnings have been shown, so it speaks only if it fails.
pub fn repeat_quietly(words: &[OsString]) -> Result<ExitCode, Failure> {
    let output = whole(words).stdout(Stdio::inherit()).output();
    let output = output.map_err(|error| cannot_run(&words[0], &error))?;
    if !output.status.success() {
        tell(&String::from_utf8_lossy(&output.stderr));
    }
    Ok(exit_code(output.status))
}

/// A death by signal is reported as a shell does.
pub fn exit_code(status: ExitStatus) -> ExitCode {
    #[cfg(unix)]
    let code =
        status.code().or(std::os::unix::process::ExitStatusExt::signal(&status).map(|signal| 128 + signal));
    #[cfg(not(unix))]
    let code = status.code();
    code.and_then(|code| u8::try_from(code).ok()).map_or(ExitCode::FAILURE, ExitCode::from)
}

fn cannot_run(program: &OsStr, error: &io::Error) -> Failure {
    Failure::new(format!("cannot run `{}`: {}", program.display(), describe(error)))
}

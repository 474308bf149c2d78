//! Reading an assembly file, with the files that it includes.

use std::path::{Path, PathBuf};

use fugato_asm::{Preprocessed, Source, SourceFile};
use fugato_machine::Machine;

use super::preprocessor::Preprocessor;
use super::{Failure, Input};

#[derive(clap::Args)]
#[command(next_help_heading = "Preprocessing")]
pub struct AssemblyOptions {
    /// Look here for the files of `.include` and `#include`; may repeat
    #[arg(short = 'I', value_name = "DIR")]
    pub folders: Vec<PathBuf>,
    /// Define a macro of the C preprocessor, and run that whatever the file is called; may repeat
    #[arg(short = 'D', value_name = "NAME[=VALUE]")]
    pub definitions: Vec<String>,
    /// Preprocess with this compiler and its options, such as 'clang --target=aarch64-linux-gnu'
    /// [default: cc, for C and for a .S file]
    #[arg(long, value_name = "COMMAND")]
    pub cpp: Option<String>,
}

/// A file that has been read and, if it needs that, preprocessed.
pub struct Assembly<'a> {
    machine: &'a Machine,
    file: SourceFile,
    preprocessed: Option<(Preprocessed, Preprocessor)>,
    include: Box<Reader>,
}

type Reader = dyn Fn(&str) -> Result<SourceFile, String>;

impl AssemblyOptions {
    pub fn read<'a>(&self, path: &Path, machine: &'a Machine) -> Result<Assembly<'a>, Failure> {
        let Input { name, text } = Input::read(path)?;
        let file = SourceFile { name, text };
        let own_folder = path.parent().unwrap_or(Path::new(""));
        let mut preprocessed = None;
        if is_for_preprocessor(path) || !self.definitions.is_empty() || self.cpp.is_some() {
            let preprocessor = Preprocessor::new(
                self.cpp.as_deref(),
                machine,
                own_folder,
                &self.folders,
                &self.definitions,
            )?;
            preprocessed = Some((preprocessor.run(file.clone(), machine)?, preprocessor));
        }
        // Assemblers look in the current folder first, and never beside the file.
        let folders = [&[PathBuf::new()], &self.folders[..], &[own_folder.to_owned()]].concat();
        Ok(Assembly { machine, file, preprocessed, include: Box::new(move |name| include(name, &folders)) })
    }
}

impl Assembly<'_> {
    pub fn name(&self) -> &str {
        &self.file.name
    }

    pub fn file(&self) -> &SourceFile {
        &self.file
    }

    pub fn expand(&self) -> Result<Source<'_>, Failure> {
        Ok(match &self.preprocessed {
            Some((file, _)) => Source::expand_preprocessed(file, self.machine, &self.include)?,
            None => Source::expand(self.file.clone(), self.machine, &self.include)?,
        })
    }

    /// Restores the preprocessor's directives and macros in a rewrite of its output, if `destination` will
    /// be preprocessed in its turn. Gives false if they would change the new code.
    pub fn restore_directives(&self, rewritten: &mut String, destination: Option<&Path>) -> bool {
        let wanted = self.preprocessed.as_ref().filter(|_| destination.is_some_and(is_for_preprocessor));
        let Some((preprocessed, preprocessor)) = wanted else { return true };
        let file = SourceFile { name: self.file.name.clone(), text: preprocessed.carry_back(rewritten) };
        let again = || preprocessor.run(file.clone(), self.machine);
        let is_right = rewritten == preprocessed.text()
            || again().is_ok_and(|again| again.reads_as(rewritten, &self.machine.syntax));
        if is_right {
            *rewritten = file.text;
        }
        is_right
    }
}

/// Whether a compiler would preprocess a file of this name.
fn is_for_preprocessor(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension == "S" || extension == "sx")
}

fn include(name: &str, folders: &[PathBuf]) -> Result<SourceFile, String> {
    let path = folders.iter().map(|folder| folder.join(name)).find(|path| path.is_file());
    let path = path.ok_or_else(|| format!("cannot find `{name}`; -I names a folder to look in"))?;
    let Input { name, text } = Input::read_file(&path)?;
    Ok(SourceFile { name, text })
}

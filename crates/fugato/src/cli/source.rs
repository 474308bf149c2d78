//! The options for reading C, MLIR and LLVM IR, and reading such a file.

use std::ffi::OsString;
use std::path::Path;

use clap::ValueEnum;
use fugato::{Language, SourceFile, SourceOptions};

use super::{AssemblyOptions, Failure, Input};

const STANDARDS: [&str; 12] =
    ["c89", "c90", "c99", "c11", "c17", "c18", "gnu89", "gnu90", "gnu99", "gnu11", "gnu17", "gnu18"];

#[derive(clap::Args)]
#[command(next_help_heading = "Reading source")]
pub struct SourceArguments {
    /// The language, if the file's name does not tell
    #[arg(short = 'x', value_name = "LANGUAGE")]
    language: Option<LanguageName>,
    /// As for a C compiler: -ffast-math, -ffp-contract=fast; may repeat
    #[arg(short = 'f', value_name = "FLAG")]
    flags: Vec<Flag>,
    /// The version of C, also written -std=c11 [default: gnu17]
    #[arg(long = "std", value_name = "VERSION", value_parser = STANDARDS, hide_possible_values = true, overrides_with = "standard")]
    standard: Option<String>,
    /// Remove a macro of the C preprocessor; may repeat
    #[arg(short = 'U', value_name = "NAME")]
    undefinitions: Vec<String>,
    /// Pass MLIR's memrefs as plain pointers, not as descriptors
    #[arg(long)]
    bare_pointers: bool,
    #[command(flatten)]
    pub preprocessing: AssemblyOptions,
}

#[derive(Clone, Copy, ValueEnum)]
enum LanguageName {
    C,
    Mlir,
    #[value(alias = "ir", alias = "ll")]
    Llvm,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
enum Flag {
    FastMath,
    NoFastMath,
    #[value(name = "fp-contract=fast")]
    Contract,
    // `on` allows fusing within an expression, and so also not fusing.
    #[value(name = "fp-contract=off", alias = "fp-contract=on")]
    NoContract,
    Wrapv,
    NoStrictAliasing,
    /// Always so
    NoMathErrno,
}

impl SourceArguments {
    pub fn language_of(&self, path: &Path) -> Option<Language> {
        let named = self.language.map(|name| match name {
            LanguageName::C => Language::C,
            LanguageName::Mlir => Language::Mlir,
            LanguageName::Llvm => Language::Llvm,
        });
        named.or_else(|| Language::of_path(path))
    }

    pub fn read(&self, path: &Path, language: Language) -> Result<(SourceFile, SourceOptions), Failure> {
        if self.preprocessing.cpp.as_ref().is_some_and(|command| command.trim().is_empty()) {
            return Err(Failure::usage("--cpp names no command"));
        }
        let Input { name, text } = Input::read_source(path)?;
        let fast_math = self.last_of(Flag::FastMath, Flag::NoFastMath).unwrap_or(false);
        let options = SourceOptions {
            language,
            fast_math,
            contract: self.last_of(Flag::Contract, Flag::NoContract).unwrap_or(fast_math),
            bare_pointers: self.bare_pointers,
            wrapping: self.flags.contains(&Flag::Wrapv),
            loose_aliasing: self.flags.contains(&Flag::NoStrictAliasing),
            standard: self.standard.clone(),
            include_folders: self.preprocessing.folders.clone(),
            definitions: self.preprocessing.definitions.clone(),
            undefinitions: self.undefinitions.clone(),
            preprocessor: self.preprocessing.cpp.clone(),
        };
        Ok((SourceFile { name, text }, options))
    }

    fn last_of(&self, on: Flag, off: Flag) -> Option<bool> {
        self.flags.iter().rfind(|flag| [on, off].contains(flag)).map(|flag| *flag == on)
    }
}

/// Gives a compiler's `-std=` the second dash that the argument parser needs. All after `--` stays as it is, since
/// `cc` passes that on.
pub fn with_long_std(arguments: impl Iterator<Item = OsString>) -> Vec<OsString> {
    let mut arguments = Vec::from_iter(arguments);
    for argument in arguments.iter_mut().take_while(|argument| **argument != "--") {
        if let Some(text) = argument.to_str().filter(|text| text.starts_with("-std=")) {
            *argument = format!("-{text}").into();
        }
    }
    arguments
}

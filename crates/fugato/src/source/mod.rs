//! Reads C, MLIR or LLVM IR into the kernel IR.

pub(crate) mod c;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use fugato_asm::{SourceError, SourceFile};
use fugato_base::Diagnostic;
use fugato_front::c::Location;
use fugato_front::{llvm, mlir};
use fugato_ir::{Flags, Module, Position, STACK_BYTES};
use fugato_machine::Machine;

use crate::host::encoding::decode;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Language {
    #[default]
    C,
    Mlir,
    Llvm,
}

impl Language {
    /// By the file's extension.
    pub fn of_path(path: &Path) -> Option<Self> {
        match path.extension()?.to_str()? {
            "c" | "h" | "i" => Some(Self::C),
            "mlir" => Some(Self::Mlir),
            "ll" => Some(Self::Llvm),
            _ => None,
        }
    }
}

/// How a source is to be read. The default is strict C.
#[derive(Clone, Debug, Default)]
pub struct SourceOptions {
    pub language: Language,
    /// `-ffast-math`, but for contraction.
    pub fast_math: bool,
    /// `-ffp-contract=fast`
    pub contract: bool,
    /// MLIR: a memref is passed as a plain pointer.
    pub bare_pointers: bool,
    /// C: `-fwrapv`
    pub wrapping: bool,
    /// C: `-fno-strict-aliasing`
    pub loose_aliasing: bool,
    /// C: as for `-std=`.
    pub standard: Option<String>,
    /// C: where `#include` looks, after the folder in the file's name.
    pub include_folders: Vec<PathBuf>,
    /// C: each as `NAME` or `NAME=VALUE`.
    pub definitions: Vec<String>,
    /// C: macros to remove after all definitions.
    pub undefinitions: Vec<String>,
    /// C: a compiler and its options, whose own headers and macros then serve in place of ours.
    pub preprocessor: Option<String>,
}

/// Translates a source to the kernel IR, without optimizing it. For C this runs `cc -E`.
///
/// # Errors
/// If the source is invalid or uses what we do not support.
pub fn translate(
    file: &SourceFile,
    machine: &Machine,
    options: &SourceOptions,
) -> Result<Module, SourceError> {
    let translated = match options.language {
        Language::C => return on_large_stack(|| c::translate(file, &machine.layout, options)),
        Language::Llvm => on_large_stack(|| llvm::translate(&file.text, &file.name, &machine.layout)),
        Language::Mlir => on_large_stack(|| {
            let options = mlir::Options { bare_pointers: options.bare_pointers };
            mlir::translate(&file.text, &file.name, &machine.layout, &options)
        }),
    };
    let mut module = translated.map_err(|diagnostic| error_in(file.clone(), diagnostic))?;
    module.relax_floats(float_freedoms(options));
    Ok(module)
}

/// The front ends recurse as deeply as their limits on nesting allow.
pub(crate) fn on_large_stack<T: Send>(work: impl FnOnce() -> T + Send) -> T {
    std::thread::scope(|scope| {
        let thread = std::thread::Builder::new().stack_size(STACK_BYTES).spawn_scoped(scope, work);
        thread
            .expect("a thread can be started")
            .join()
            .unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    })
}

fn float_freedoms(options: &SourceOptions) -> Flags {
    let when = |is_set, flags| if is_set { flags } else { Flags::NONE };
    when(options.fast_math, Flags::FAST.without(Flags::CONTRACT)) | when(options.contract, Flags::CONTRACT)
}

/// An error at a position of the module that `file` was translated to. `files` are that module's.
pub fn error_at(file: &SourceFile, files: &[String], position: Position, message: String) -> SourceError {
    match files.get(position.file as usize).filter(|_| position.line > 0) {
        Some(name) => located(file, &Location::of_line(name, position.line as usize), message),
        None => error_in(file.clone(), Diagnostic::new(message)),
    }
}

fn error_in(file: SourceFile, diagnostic: Diagnostic) -> SourceError {
    let line = diagnostic.span.map_or(0, |span| span.line_in(&file.text));
    SourceError { name: file.name.clone(), line, file: Arc::new(file), diagnostic }
}

/// The place may be in a file that `main` includes, or after a `#line` in none at all.
pub(crate) fn located(main: &SourceFile, location: &Location, message: String) -> SourceError {
    let text = match Path::new(&location.file) {
        _ if location.file == main.name => main.text.clone(),
        path if path.is_file() => decode(&std::fs::read(path).unwrap_or_default()),
        _ => String::new(),
    };
    match location.span_in(&text).filter(|_| !text.is_empty()) {
        Some(span) => {
            error_in(SourceFile { name: location.file.clone(), text }, Diagnostic::at(span, message))
        }
        None => {
            let name = format!("{}:{}", location.file, location.line);
            error_in(SourceFile { name, text }, Diagnostic::new(message))
        }
    }
}

//! Compiles a source file: translates it, and runs the passes.

use fugato_asm::{SourceError, SourceFile};
use fugato_driver::{Comments, CompileSettings, Compiled};
use fugato_ir::Module;
use fugato_machine::Machine;

use crate::{SourceOptions, error_at, translate};

/// Compiles C, MLIR or LLVM IR to assembly with pipelined loops. For C this runs `cc -E`.
///
/// ```
/// use fugato::{CompileSettings, Machine, SourceFile, SourceOptions};
///
/// let text = "void scale(int n, float *x, float by) { for (int i = 0; i < n; i++) x[i] *= by; }";
/// let file = SourceFile { name: "scale.c".to_owned(), text: text.to_owned() };
/// let machine = Machine::builtin("cortex-a55").unwrap();
/// let compiled = fugato::compile(&file, &machine, &SourceOptions::default(), &CompileSettings::default()).unwrap();
/// assert!(compiled.text.contains("scale:"));
/// assert_eq!(compiled.loops[0].line, 1);
/// ```
///
/// # Errors
/// If the source is invalid, or needs something that we or the core's description cannot provide.
pub fn compile(
    file: &SourceFile,
    machine: &Machine,
    options: &SourceOptions,
    settings: &CompileSettings,
) -> Result<Compiled, SourceError> {
    compile_module(translate(file, machine, options)?, file, machine, settings)
}

/// The same for the module that `file` has already been translated to.
///
/// # Errors
/// If the module needs something that the core's description cannot provide.
pub fn compile_module(
    module: Module,
    file: &SourceFile,
    machine: &Machine,
    settings: &CompileSettings,
) -> Result<Compiled, SourceError> {
    let files = module.files.clone();
    let mut compiled = fugato_driver::compile(module, machine, settings)
        .map_err(|error| error_at(file, &files, error.position, error.message))?;
    if settings.back_end.comments != Comments::None {
        let loops = compiled.loop_files.iter().map(String::as_str).zip(&compiled.loops);
        compiled.text = fugato_report::annotate(&compiled.text, &machine.syntax.comment, loops);
    }
    Ok(compiled)
}

//! Reads MLIR, in custom and generic form: `func`, `arith`, `math`, `scf`, `affine`, `cf`, `memref` and the
//! core of `vector`.
//!
//! `syntax` turns both forms into one tree, that of the generic form, and `lower` turns the tree into
//! kernel IR. An `index` is as wide as a pointer.

mod affine;
mod literal;
mod lower;
mod names;
mod syntax;
mod tree;
mod types;

use fugato_base::{DataLayout, Diagnostic};
use fugato_ir::Module;

use crate::textual::Lines;

#[derive(Clone, Copy, Debug, Default)]
pub struct Options {
    /// Pass a memref as one pointer and not as the fields of its descriptor. Its shape must be static.
    pub bare_pointers: bool,
}

/// Translates `text`, the contents of the file `file_name`, for a target with the layout `target`.
pub fn translate(
    text: &str,
    file_name: &str,
    target: &DataLayout,
    options: &Options,
) -> Result<Module, Diagnostic> {
    let lines = Lines::new(text);
    let mut module = lower::lower(&syntax::parse(text)?, &lines, target, *options)?;
    module.file(file_name);
    lines.verified(module)
}

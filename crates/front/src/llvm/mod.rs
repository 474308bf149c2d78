//! Reads LLVM IR text, as clang and rustc write it.
//!
//! A first pass only notes where each definition stands. Types, metadata and declarations are read when
//! something uses them, so what the code does not need, such as debug information, cannot be in the way.
//! A function's blocks are read in an order in which definitions come before their uses, straight into
//! the kernel IR. An aggregate value is the list of its scalars and vectors.

mod asm;
mod attachments;
mod attributes;
mod body;
mod calls;
mod constants;
mod index;
mod instructions;
mod intrinsics;
mod layout;
mod memory;
mod metadata;
mod operands;
mod signatures;
mod symbols;
mod types;

use fugato_base::{DataLayout, Diagnostic};
use fugato_ir::{Module, Symbol};
use rustc_hash::FxHashMap;

use crate::textual::Lines;

/// Translates `text`, the contents of the file `file_name`, for a target with the layout `target`.
pub fn translate(text: &str, file_name: &str, target: &DataLayout) -> Result<Module, Diagnostic> {
    let index = index::Index::new(text)?;
    let mut unit = Unit {
        lines: Lines::new(text),
        types: types::Types::new(&index, layout::Layout::new(index.data_layout, target)?),
        metadata: metadata::Metadata::new(&index),
        index: &index,
        module: Module::new(target.pointer_bits),
        symbols: FxHashMap::default(),
        unfilled: Vec::new(),
    };
    unit.module.file(file_name);
    unit.translate_definitions()?;
    unit.lines.verified(unit.module)
}

/// The state of one translation.
struct Unit<'i, 't> {
    lines: Lines<'t>,
    index: &'i index::Index<'t>,
    types: types::Types<'i, 't>,
    metadata: metadata::Metadata<'i, 't>,
    module: Module,
    /// By their names in the text.
    symbols: FxHashMap<&'t str, Symbol>,
    /// The bodies and initializers of symbols, which are read after whatever named them.
    unfilled: Vec<symbols::Unfilled<'t>>,
}

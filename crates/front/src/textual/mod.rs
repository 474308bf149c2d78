//! What the readers of LLVM IR and MLIR share: tokens, places in the text, and the operations that
//! both languages have and the kernel IR spells out.

mod cursor;
pub(crate) mod expand;
mod lexer;

use fugato_base::{Diagnostic, Span};
use fugato_ir::flow::FlowError;
use fugato_ir::{Linkage, Module, Position, Predicate, find_violation};

pub(crate) use cursor::{Cursor, MAX_DEPTH};
pub(crate) use lexer::{Comments, Kind, Token};

pub(crate) type Result<T> = std::result::Result<T, Diagnostic>;

/// The most lanes that a vector may have.
pub(crate) const MAX_LANES: u64 = 4096;

/// The most bytes of a type or an object.
pub(crate) const MAX_SIZE: u64 = 1 << 40;

/// The most bytes of a global up to its last one that is not zero.
pub(crate) const MAX_CONTENTS: u64 = 1 << 28;

pub(crate) fn error<T>(span: Span, message: impl Into<String>) -> Result<T> {
    Err(Diagnostic::at(span, message))
}

/// For input that is valid. `what` is singular.
pub(crate) fn unsupported<T>(span: Span, what: impl std::fmt::Display) -> Result<T> {
    error(span, format!("{what} is not supported"))
}

/// The comparison that both languages call `name`.
pub(crate) fn predicate(name: &str, is_float: bool) -> Option<Predicate> {
    let found = if is_float { Predicate::named(&format!("f{name}")) } else { Predicate::named(name) };
    found.filter(|predicate| predicate.is_float() == is_float)
}

/// What the symbol `name`, which stands at `span`, is called in assembly. An internal one that would need
/// quotes there gets a name that resembles it, holds `number` and is not taken.
pub(crate) fn assembly_name(
    name: &str,
    span: Span,
    linkage: Linkage,
    number: usize,
    is_taken: impl Fn(&str) -> bool,
) -> Result<String> {
    let is_plain = name.starts_with(|first: char| first.is_ascii_alphabetic() || first == '_')
        && name.chars().all(|letter| letter.is_ascii_alphanumeric() || "_.$".contains(letter));
    if is_plain {
        return Ok(name.to_owned());
    }
    if linkage != Linkage::Internal {
        return unsupported(span, "a public symbol whose name needs quotes in assembly");
    }
    let letters: String =
        name.chars().map(|letter| if letter.is_ascii_alphanumeric() { letter } else { '_' }).collect();
    let mut symbol = format!("_{letters}.{number}");
    while is_taken(&symbol) {
        symbol.push('_');
    }
    Ok(symbol)
}

/// Converts between byte offsets and the positions that operations carry. Columns count bytes.
pub(crate) struct Lines<'t> {
    text: &'t str,
    starts: Vec<usize>,
}

impl<'t> Lines<'t> {
    pub fn new(text: &'t str) -> Self {
        let later = text.match_indices('\n').map(|(offset, _)| offset + 1);
        Self { text, starts: std::iter::once(lexer::first_offset(text)).chain(later).collect() }
    }

    pub fn position(&self, span: Span) -> Position {
        let line = self.starts.partition_point(|&start| start <= span.start).max(1);
        let column = span.start.saturating_sub(self.starts[line - 1]) + 1;
        Position { file: 0, line: line as u32, column: column as u32 }
    }

    /// The word at `position`.
    pub fn span(&self, position: Position) -> Span {
        let line = self.starts.get((position.line as usize).saturating_sub(1)).copied().unwrap_or(0);
        let start = line + (position.column as usize).saturating_sub(1);
        let rest = self.text.get(start..).unwrap_or("");
        Span::new(start, start + rest.find(char::is_whitespace).unwrap_or(rest.len()))
    }

    pub fn locate(&self, problem: FlowError) -> Diagnostic {
        Diagnostic::at(self.span(problem.position()), problem.to_string())
    }

    /// The readers leave it to the verifier to say which types an operation takes.
    pub fn verified(&self, module: Module) -> Result<Module> {
        let Err(violation) = find_violation(&module) else { return Ok(module) };
        let Some(function) = violation.function.map(|id| &module.functions[id]) else {
            return Err(Diagnostic::new(violation.message));
        };
        let Some(op) = violation.op.map(|op| &function[op]) else {
            return error(self.span(function.position), violation.message);
        };
        let list =
            |values| function.types(values).iter().map(ToString::to_string).collect::<Vec<_>>().join(", ");
        let types = format!("({}) -> ({})", list(&op.operands), list(&op.results));
        error(self.span(op.position), format!("{}: {types}", violation.message))
    }
}

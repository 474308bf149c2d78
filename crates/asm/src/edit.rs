//! Changes to a file's text.

use fugato_base::Span;
use fugato_machine::{Instruction, Machine};

use crate::{Item, Module, print_bundle, print_items};

/// Replaces a span, which may be empty.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Edit {
    pub span: Span,
    pub text: String,
}

/// The edits must not overlap. Those at one place are applied in the order given.
pub fn apply_edits<'e>(text: &str, edits: impl IntoIterator<Item = &'e Edit>) -> String {
    let mut edits: Vec<&Edit> = edits.into_iter().collect();
    edits.sort_by_key(|edit| edit.span);
    let mut result = String::with_capacity(text.len());
    let mut copied = 0;
    for edit in edits {
        result.push_str(&text[copied..edit.span.start]);
        result.push_str(&edit.text);
        copied = edit.span.end;
    }
    result + &text[copied..]
}

impl Module<'_> {
    pub fn insert_before(&self, statement: usize, items: &[Item]) -> Edit {
        let start = self.statements[statement].span.start;
        let lines = print_items(self.machine, items, self.newline());
        match self.start_of_own_line(start) {
            Some(at) => Edit { span: Span::new(at, at), text: lines },
            None => Edit { span: Span::new(start, start), text: format!("{}{lines}", self.newline()) },
        }
    }

    pub fn insert_after(&self, statement: usize, items: &[Item]) -> Edit {
        let end = self.statements[statement].span.end;
        let lines = print_items(self.machine, items, self.newline());
        match self.end_of_own_line(end) {
            Some(at) => Edit { span: Span::new(at, at), text: lines },
            None => Edit { span: Span::new(end, end), text: format!("{}{lines}", self.newline()) },
        }
    }

    /// Replaces a statement by bundles. Where it has its lines to itself, its comment goes with it.
    pub fn replace(&self, statement: usize, bundles: &[Vec<Instruction>]) -> Edit {
        let span = self.statements[statement].span;
        self.replace_through(span, self.end_of_own_line(span.end), self.machine, bundles)
    }

    /// As [`Self::replace`], in the spelling of another view of the core. A comment beside the statement stays.
    pub fn replace_code(&self, statement: usize, machine: &Machine, bundles: &[Vec<Instruction>]) -> Edit {
        let span = self.statements[statement].span;
        let end = self.end_of_own_line(span.end).filter(|&end| self.text[span.end..end].trim().is_empty());
        self.replace_through(span, end, machine, bundles)
    }

    /// `line_end` is given if the rest of the line may go too.
    fn replace_through(
        &self,
        span: Span,
        line_end: Option<usize>,
        machine: &Machine,
        bundles: &[Vec<Instruction>],
    ) -> Edit {
        let printed = bundles.iter().map(|bundle| print_bundle(machine, bundle, self.newline()));
        match (self.start_of_own_line(span.start), line_end) {
            (Some(start), Some(end)) => Edit {
                span: Span::new(start, end),
                text: printed.map(|text| format!("\t{text}{}", self.newline())).collect(),
            },
            _ => Edit { span, text: printed.collect::<Vec<_>>().join(&format!("{}\t", self.newline())) },
        }
    }

    /// Where the line starts, if only blanks precede `at` on it.
    fn start_of_own_line(&self, at: usize) -> Option<usize> {
        let before = self.text[..at].trim_end_matches([' ', '\t']);
        (before.is_empty() || before.ends_with('\n')).then_some(before.len())
    }

    /// Where the next line starts, if at most a line comment follows `at`.
    fn end_of_own_line(&self, at: usize) -> Option<usize> {
        let (rest, _) = self.text[at..].split_once('\n')?;
        (rest.trim().is_empty() || self.machine.syntax.starts_comment(rest.trim_start()))
            .then_some(at + rest.len() + 1)
    }
}

//! Assembly as people write it, and the plain statements that it stands for.
//!
//! [`Source::plain`] has no macros, repetitions, conditions, includes or aliases, and every pass works on
//! that text. A line that needs no expansion is in it byte for byte, comments included.
//!
//! [`Source::carry_back`] takes a rewrite of the plain text back into the user's file. That step is not
//! trusted: its result is expanded again, and must give exactly the statements of the rewrite.

mod arguments;
mod conditions;
mod expander;
mod expression;
mod layer;
mod macros;
mod names;
mod places;
mod plain;
mod preprocessed;

use fugato_base::{Diagnostic, LineIndex, Span};
use fugato_machine::Machine;

use crate::{Module, lexer};
use layer::Layer;
use places::{Origins, Places};
pub use places::{SourceError, SourceFile};
pub use preprocessed::Preprocessed;

/// Reads the file that an `.include` names, or says why it cannot.
pub type Include<'a> = &'a dyn Fn(&str) -> Result<SourceFile, String>;

pub struct Source<'a> {
    pub machine: &'a Machine,
    include: Include<'a>,
    places: Places,
    layer: Layer,
    origins: Origins,
    plain_lines: LineIndex,
}

impl<'a> Source<'a> {
    pub fn expand(file: SourceFile, machine: &'a Machine, include: Include<'a>) -> Result<Self, SourceError> {
        Self::new(Places::new(file, Vec::new()), machine, include)
    }

    /// Lines are reported as they were before the C preprocessor.
    pub fn expand_preprocessed(
        file: &Preprocessed,
        machine: &'a Machine,
        include: Include<'a>,
    ) -> Result<Self, SourceError> {
        let root = SourceFile { name: file.name.clone(), text: file.text().to_owned() };
        Self::new(Places::new(root, file.lines.clone()), machine, include)
    }

    fn new(mut places: Places, machine: &'a Machine, include: Include<'a>) -> Result<Self, SourceError> {
        let expansion = expander::expand(&mut places, machine, include)?;
        let (layer, origins) = plain::write(places.root_text(), &expansion, machine);
        let plain_lines = LineIndex::new(&layer.text);
        Ok(Self { machine, include, places, layer, origins, plain_lines })
    }

    pub fn plain(&self) -> &str {
        &self.layer.text
    }

    /// The plain text as a module. The line of each statement is a line of the user's file.
    pub fn parse(&self) -> Result<Module<'_>, SourceError> {
        Module::parse_with_lines(self.plain(), self.machine, &|at| self.line_at(at), Default::default())
            .map_err(|mistake| self.locate(mistake))
    }

    /// The line of the user's file that a line of the plain text comes from. For the text of a macro, that
    /// is in its definition if the file has it, and otherwise where it is used.
    pub fn user_line(&self, plain_line: usize) -> usize {
        self.line_at(self.plain_lines.start_of(plain_line).unwrap_or(self.plain().len()))
    }

    fn line_at(&self, offset: usize) -> usize {
        self.places.own_line(self.origins.place(Span::new(offset, offset)))
    }

    /// Takes an error in the plain text to the place where the user can mend it.
    pub fn locate(&self, mistake: Diagnostic) -> SourceError {
        let Some(span) = mistake.span else { return self.places.unplaced(mistake.message) };
        let place = self.origins.place(span);
        let message = match self.origins.changed_statement(span) {
            Some(statement) => {
                format!("{}\nthis expands to `{}`", mistake.message, &self.plain()[statement.range()])
            }
            None => mistake.message,
        };
        self.places.error(place, message)
    }

    /// The user's file with the changes that lead from the plain text to `rewritten`. Only the lines that
    /// they touch are expanded. There is none if the file would then mean something else.
    pub fn carry_back(&self, rewritten: &str) -> Option<String> {
        let text = self.layer.carry_back(self.places.root_text(), rewritten);
        if rewritten == self.plain() || self.layer.is_identity() {
            return Some(text);
        }
        let file = SourceFile { name: String::new(), text: text.clone() };
        let again = Source::expand(file, self.machine, self.include).ok()?;
        lexer::same_statements(again.plain(), rewritten, &self.machine.syntax).then_some(text)
    }
}

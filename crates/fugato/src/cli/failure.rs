//! Why a command stopped, and how the user is told.

use std::fmt;
use std::io::{self, IsTerminal, Write};
use std::process::ExitCode;

use annotate_snippets::{AnnotationKind, Group, Level, Renderer, Snippet};
pub use fugato::host::describe;
use fugato_asm::SourceError;
use fugato_base::Diagnostic;

use super::excerpt::{Excerpt, printable};

/// A message may quote its input, which can be of any length.
const MAX_MESSAGE_BYTES: usize = 2000;
/// Wider than any excerpt, so the renderer cuts nothing more.
const RENDER_WIDTH: usize = 1000;

#[derive(Debug)]
pub struct Failure {
    message: String,
    /// The name of the source, and the place in it.
    location: Option<Box<(String, Excerpt)>>,
    status: u8,
    /// Others that were found with it.
    more: Vec<Failure>,
}

impl Failure {
    /// Bad input or a failed check: exit status 1.
    pub fn new(message: impl Into<String>) -> Self {
        Self { message: message.into(), location: None, status: 1, more: Vec::new() }
    }

    /// Bad usage that the argument parser cannot see: exit status 2.
    pub fn usage(message: impl Into<String>) -> Self {
        Self { status: 2, ..Self::new(message) }
    }

    /// A diagnostic about `text`, which the user knows as `name`.
    pub fn in_source(name: &str, text: &str, diagnostic: Diagnostic) -> Self {
        let Some(span) = diagnostic.span else {
            return Self::new(format!("{name}: {diagnostic}"));
        };
        let location = Some(Box::new((name.to_owned(), Excerpt::new(text, span))));
        Self { location, ..Self::new(diagnostic.message) }
    }

    /// Several failures as one. There must be at least one.
    pub fn all(failures: impl IntoIterator<Item = Self>) -> Self {
        let mut failures = failures.into_iter();
        let first = failures.next().unwrap_or_else(|| Self::new("an unknown failure"));
        Self { more: failures.collect(), ..first }
    }

    /// Prints the failure on standard error and gives the exit status.
    pub fn report(&self) -> ExitCode {
        self.print(Level::ERROR);
        ExitCode::from(self.status)
    }

    /// Prints it as something that did not stop the command.
    pub fn warn(&self) {
        self.print(Level::WARNING);
    }

    fn print(&self, level: Level) {
        let mut stderr = io::stderr().lock();
        let colour = stderr.is_terminal() && std::env::var_os("NO_COLOR").is_none_or(|set| set.is_empty());
        let renderer = if colour { Renderer::styled() } else { Renderer::plain() };
        // If standard error is gone, the status is all that is left to tell.
        let _ = writeln!(stderr, "{}", self.render(renderer, level));
    }

    fn render(&self, renderer: Renderer, level: Level) -> String {
        let all = [self].into_iter().chain(&self.more);
        Vec::from_iter(all.map(|failure| failure.render_alone(renderer.clone(), level.clone()))).join("\n\n")
    }

    fn render_alone(&self, renderer: Renderer, level: Level) -> String {
        let kept = self.message.floor_char_boundary(MAX_MESSAGE_BYTES);
        let message = printable(&self.message[..kept]) + if kept < self.message.len() { "..." } else { "" };
        let title = Group::with_title(level.primary_title(message));
        let Some((name, excerpt)) = self.location.as_deref() else {
            return renderer.render(&[title]);
        };
        let carets = AnnotationKind::Primary.span(excerpt.marked.clone());
        let snippet = Snippet::source(&excerpt.text).path(name).line_start(excerpt.line).annotation(carets);
        let rendered = renderer.term_width(RENDER_WIDTH).render(&[title.element(snippet)]);
        // The renderer counts columns in the excerpt, which may have lost the start of its line.
        let place = |column: usize| format!("{name}:{}:{column}\n", excerpt.line);
        let counted = excerpt.text[..excerpt.marked.start].chars().count() + 1;
        rendered.replacen(&place(counted), &place(excerpt.column), 1)
    }
}

impl From<SourceError> for Failure {
    fn from(mistake: SourceError) -> Self {
        let mut failure = Self::in_source(&mistake.name, &mistake.file.text, mistake.diagnostic);
        if let Some((_, excerpt)) = failure.location.as_deref_mut() {
            excerpt.line = mistake.line;
        }
        failure
    }
}

impl fmt::Display for Failure {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.render(Renderer::plain(), Level::ERROR))
    }
}

impl std::error::Error for Failure {}

#[cfg(test)]
mod tests {
    use fugato_base::Span;

    use super::*;
    use crate::cli::Input;
    use crate::cli::encoding::decode;

    fn rendered(text: &str, span: Span) -> String {
        let input = Input { name: "in.s".to_owned(), text: text.to_owned() };
        input.failure(Diagnostic::at(span, "no such register")).to_string()
    }

    fn rendered_at_x99(text: &str) -> String {
        let start = text.find("x99").unwrap();
        rendered(text, Span::new(start, start + 3))
    }

    #[test]
    fn shows_file_line_and_caret() {
        let expected = "error: no such register\n --> in.s:2:9\n  |\n2 | mov x0, x99\n  |         ^^^";
        assert_eq!(rendered_at_x99("f:\nmov x0, x99\nret\n"), expected);
    }

    #[test]
    fn line_ends_and_a_byte_order_mark_change_nothing() {
        assert_eq!(rendered_at_x99("f:\r\nmov x0, x99\r\nret"), rendered_at_x99("f:\nmov x0, x99"));
        assert_eq!(rendered_at_x99("\u{feff}mov x0, x99"), rendered_at_x99("mov x0, x99\n"));
    }

    #[test]
    fn a_long_line_is_cut_and_keeps_its_column() {
        let padding = "é".repeat(100_000);
        let shown = rendered_at_x99(&format!("{padding}x99{padding}"));
        assert!(shown.contains("in.s:1:100001") && shown.contains("éx99é") && shown.len() < 600, "{shown}");
    }

    #[test]
    fn any_span_is_safe() {
        let text = decode(b"\xef\xbb\xbf\ta\xe9\x1b\xe2\x99\xaa\r\n\nb\n");
        for start in 0..text.len() + 3 {
            for end in 0..text.len() + 3 {
                let shown = rendered(&text, Span::new(start, end));
                assert!(shown.contains("in.s:") && shown.contains('^') && !shown.contains('\x1b'), "{shown}");
            }
        }
    }

    #[test]
    fn a_diagnostic_without_a_place_names_the_file() {
        let failure = Failure::in_source("in.s", "", Diagnostic::new("no function"));
        assert_eq!((failure.to_string().as_str(), failure.status), ("error: in.s: no function", 1));
        assert_eq!(Failure::usage("no such pass").status, 2);
    }
}

//! The part of a source line that an error shows: short, printable, and right for any span.

use std::ops::Range;

use fugato_base::Span;

use super::encoding::escaped_byte;

/// How many characters are shown before the marked text, of it, and after it.
const CONTEXT: usize = 60;
const ELLIPSIS: &str = "...";

#[derive(Debug)]
pub struct Excerpt {
    /// Counted from 1.
    pub line: usize,
    /// Counted from 1, in characters of the whole line.
    pub column: usize,
    pub text: String,
    /// The bytes of `text` that the carets go under.
    pub marked: Range<usize>,
}

impl Excerpt {
    /// A span that covers several lines is marked to the end of its first.
    pub fn new(source: &str, span: Span) -> Self {
        let start = source.floor_char_boundary(span.start);
        let line_start = source[..start].rfind('\n').map_or(0, |at| at + 1);
        let before = source[line_start..start].trim_start_matches('\u{feff}');
        let rest = source[start..].split(['\r', '\n']).next().unwrap_or_default();
        let (marked, after) = rest.split_at(rest.ceil_char_boundary(span.end.saturating_sub(start)));

        let (shown_before, shown_marked) = (tail(before), head(marked));
        let marked = shown_before.len()..shown_before.len() + shown_marked.len();
        let text = shown_before + &shown_marked + &head(after);
        Self { line: span.line_in(source), column: before.chars().count() + 1, text, marked }
    }
}

/// Replaces what a terminal would obey or could not show.
pub fn printable(text: &str) -> String {
    let is_unfit = |c: char| escaped_byte(c).is_some() || (c.is_control() && !matches!(c, '\t' | '\n'));
    text.replace(is_unfit, "\u{fffd}")
}

fn head(text: &str) -> String {
    match text.char_indices().nth(CONTEXT) {
        Some((cut, _)) => printable(&text[..cut]) + ELLIPSIS,
        None => printable(text),
    }
}

fn tail(text: &str) -> String {
    match text.char_indices().nth_back(CONTEXT) {
        Some((cut, _)) => ELLIPSIS.to_owned() + &printable(&text[cut..]),
        None => printable(text),
    }
}

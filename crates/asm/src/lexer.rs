//! Cuts a file into the texts of its statements.

use fugato_base::{Diagnostic, Span};
use fugato_machine::SyntaxRules;

const BYTE_ORDER_MARK: char = '\u{feff}';

/// The text with every comment replaced by as many blanks, so that spans mean the same in both.
pub(crate) fn blank_comments(text: &str, rules: &SyntaxRules) -> Result<String, Diagnostic> {
    let mut clean = String::with_capacity(text.len());
    let mut at_line_start = true;
    while let Some(first) = text[clean.len()..].chars().next() {
        let (at, rest) = (clean.len(), &text[clean.len()..]);
        let unclosed =
            |what: &str| Diagnostic::at(Span::new(at, at + 1), format!("this {what} is never closed"));
        let blank_length = if let Some(inside) = rest.strip_prefix("/*") {
            inside.find("*/").ok_or_else(|| unclosed("comment"))? + 4
        } else if rest.starts_with(&rules.comment) || (first == '#' && at_line_start) {
            rest.find(['\r', '\n']).unwrap_or(rest.len())
        } else if first == BYTE_ORDER_MARK {
            first.len_utf8()
        } else {
            let length = quoted_length(rest).ok_or_else(|| unclosed("string"))?;
            clean.push_str(&rest[..length]);
            at_line_start = first == '\n' || (at_line_start && first.is_whitespace());
            continue;
        };
        clean.extend(rest[..blank_length].bytes().map(|byte| if byte == b'\n' { '\n' } else { ' ' }));
    }
    Ok(clean)
}

/// The length of the string or character literal that starts the text, or else of its first character.
fn quoted_length(text: &str) -> Option<usize> {
    let mut characters = text.char_indices();
    match characters.next()?.1 {
        '"' => loop {
            match characters.next()? {
                (at, '"') => return Some(at + 1),
                (_, '\n') => return None,
                (_, '\\') => drop(characters.next()),
                _ => {}
            }
        },
        '\'' if matches!(text.as_bytes(), [_, b'\\', _, b'\'', ..]) => Some(4),
        '\'' if text.as_bytes().get(2) == Some(&b'\'') => Some(3),
        first => Some(first.len_utf8()),
    }
}

/// The spans between line ends and separators, trimmed. A bundle's bracket is a span of its own.
pub(crate) fn pieces(clean: &str, rules: &SyntaxRules) -> Vec<Span> {
    let mut pieces = Vec::new();
    let mut push = |start: usize, end: usize| pieces.extend(trimmed(clean, Span::new(start, end)));
    let (mut start, mut at) = (0, 0);
    while let Some(first) = clean[at..].chars().next() {
        let end = at + quoted_length(&clean[at..]).unwrap_or(1);
        let is_bracket = rules.bundle.is_some_and(|(open, close)| first == open || first == close);
        if is_bracket || first == '\n' || first == '\r' || first == rules.separator {
            push(start, at);
            start = end;
        }
        if is_bracket {
            push(at, end);
        }
        at = end;
    }
    push(start, at);
    pieces
}

/// The span without blanks at its ends, unless nothing is left.
pub(crate) fn trimmed(clean: &str, span: Span) -> Option<Span> {
    let text = clean[span.range()].trim_start();
    let start = span.end - text.len();
    Some(Span::new(start, start + text.trim_end().len())).filter(|span| span.start < span.end)
}

pub(crate) fn is_name_character(c: char) -> bool {
    c.is_alphanumeric() || matches!(c, '_' | '.' | '$')
}

/// Everything in the text that could be the name of a label.
pub(crate) fn names(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c| !is_name_character(c)).filter(|name| !name.is_empty())
}

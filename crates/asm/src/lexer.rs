//! Cuts a file into the texts of its statements.

use fugato_base::{Diagnostic, Span};
use fugato_machine::{Machine, SyntaxRules};

const BYTE_ORDER_MARK: char = '\u{feff}';

/// The text with every comment replaced by as many blanks, so that spans mean the same in both.
/// A statement goes on across a line end within a comment.
pub(crate) fn blank_comments(text: &str, rules: &SyntaxRules) -> Result<String, Diagnostic> {
    let mut clean = String::with_capacity(text.len());
    let mut at_line_start = true;
    while let Some(first) = text[clean.len()..].chars().next() {
        let (at, rest) = (clean.len(), &text[clean.len()..]);
        let unclosed =
            |what: &str| Diagnostic::at(Span::new(at, at + 1), format!("this {what} is never closed"));
        let blank_length = if let Some(inside) = rest.strip_prefix("/*") {
            inside.find("*/").ok_or_else(|| unclosed("comment"))? + 4
        } else if rules.starts_comment(rest) || (first == '#' && (at_line_start || follows_label(&clean))) {
            rest.find(['\r', '\n']).unwrap_or(rest.len())
        } else if first == BYTE_ORDER_MARK {
            first.len_utf8()
        } else {
            let length = quoted_length(rest).ok_or_else(|| unclosed("string"))?;
            clean.push_str(&rest[..length]);
            at_line_start = matches!(first, '\n' | '\r')
                || first == rules.separator
                || (at_line_start && first.is_whitespace());
            continue;
        };
        clean.extend(std::iter::repeat_n(' ', blank_length));
    }
    Ok(clean)
}

/// Whether the last line of the text holds a label and nothing else.
fn follows_label(clean: &str) -> bool {
    let Some(named) = clean.trim_end_matches([' ', '\t']).strip_suffix(':') else { return false };
    let before = named.trim_end_matches(is_name_character).trim_end_matches([' ', '\t']);
    before.is_empty() || before.ends_with('\n')
}

/// The length of the string or character literal that starts the text, or else of its first character.
pub(crate) fn quoted_length(text: &str) -> Option<usize> {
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

/// The spans between line ends and separators, trimmed. A bundle's bracket or end is a span of its own.
pub(crate) fn pieces(clean: &str, rules: &SyntaxRules) -> Vec<Span> {
    let mut pieces = Vec::new();
    let mut push = |start: usize, end: usize| pieces.extend(trimmed(clean, Span::new(start, end)));
    let (mut start, mut at) = (0, 0);
    while let Some(first) = clean[at..].chars().next() {
        let bundle_end = bundle_end_length(clean, at, rules);
        let end = at + bundle_end.or_else(|| quoted_length(&clean[at..])).unwrap_or(1);
        let is_bracket =
            bundle_end.is_some() || rules.bundle.is_some_and(|(open, close)| first == open || first == close);
        let is_gap = first == '\n' || first == '\r' || first == rules.separator;
        if is_gap && let Some(next) = continuation(clean, Span::new(start, at), rules) {
            at = next;
            continue;
        }
        if is_bracket || is_gap {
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

/// Where a statement goes on, if its line ends with the joiner of bundles or the next starts with that.
fn continuation(clean: &str, so_far: Span, rules: &SyntaxRules) -> Option<usize> {
    let joiner = rules.joiner.as_deref()?;
    let own = clean[so_far.range()].trim_end();
    let rest = (!own.is_empty()).then(|| clean[so_far.end..].trim_start())?;
    let is_joined = own.ends_with(joiner) || rest.starts_with(joiner);
    (is_joined && !rest.starts_with(rules.separator)).then_some(clean.len() - rest.len())
}

/// The length of the mark that ends a bundle, if one stands at that byte and counts there.
fn bundle_end_length(clean: &str, at: usize, rules: &SyntaxRules) -> Option<usize> {
    let mark = rules.bundle_end.as_ref()?;
    let after = clean[at..].strip_prefix(mark)?;
    let is_line_end = |c: char| c == '\n' || c == '\r';
    let is_alone = || {
        let sides = [clean[..at].rsplit(is_line_end).next(), after.split(is_line_end).next()];
        sides.into_iter().flatten().all(|side| side.trim().is_empty())
    };
    (!rules.bundle_end_stands_alone || is_alone()).then_some(mark.len())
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

/// Whether the name is one such as `1`, `1b` or `1f`, which may be defined many times.
pub(crate) fn is_numeric_label(name: &str) -> bool {
    name.starts_with(|c: char| c.is_ascii_digit())
}

/// Everything in the text that could be the name of a label.
pub(crate) fn names(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c| !is_name_character(c)).filter(|name| !name.is_empty())
}

/// The leading name, and what follows it after blanks.
pub(crate) fn first_word(text: &str) -> (&str, &str) {
    let (word, rest) = text.split_at(text.find(|c| !is_name_character(c)).unwrap_or(text.len()));
    (word, rest.trim_start())
}

/// The name of the label that starts a statement, and its length with the colon.
pub(crate) fn leading_label<'t>(text: &'t str, machine: &Machine) -> Option<(&'t str, usize)> {
    let (name, rest) = match text.strip_prefix('"') {
        Some(quoted) => quoted.split_once('"')?,
        None => first_word(text),
    };
    let after = rest.strip_prefix(':').filter(|_| !name.is_empty())?;
    // Trying the name alone first is much quicker, and rules out nearly every label.
    let may_start_instruction =
        || machine.parse(name).err().is_none_or(|closest| closest.reached == name.len());
    // Register pairs and branch hints have colons too.
    let continues_instruction = after.starts_with(|c: char| c.is_ascii_digit()) && !name.starts_with('.')
        || (after.starts_with(is_name_character) && may_start_instruction() && machine.parse(text).is_ok());
    (!continues_instruction).then_some((name, text.len() - after.len()))
}

/// `name = value` defines a symbol, unless instructions look like that too.
pub(crate) fn is_assignment(word: &str, rest: &str, rules: &SyntaxRules) -> bool {
    !word.is_empty() && rest.starts_with('=') && rules.bundle.is_none()
}

/// The line ending that a file uses.
pub(crate) fn newline(text: &str) -> &'static str {
    if text.split_once('\n').is_some_and(|(first, _)| first.ends_with('\r')) { "\r\n" } else { "\n" }
}

/// Whether two texts differ only in comments, in the width of blanks, and in how statements share lines.
pub(crate) fn same_statements(one: &str, other: &str, rules: &SyntaxRules) -> bool {
    let tokens = |text: &str| {
        let clean = blank_comments(text, rules).ok()?;
        let mut tokens = Vec::new();
        for piece in pieces(&clean, rules) {
            let statement = &clean[piece.range()];
            let is_quoted = statement.contains(['"', '\'']);
            let words = statement.split(|c: char| c.is_whitespace() && !is_quoted);
            tokens.extend(words.filter(|word| !word.is_empty()).map(str::to_owned));
            // A label may or may not have its line to itself.
            tokens.extend((!statement.ends_with(':')).then(String::new));
        }
        Some(tokens)
    };
    tokens(one).is_some_and(|own| Some(own) == tokens(other))
}

//! The tokens of LLVM IR and MLIR, which differ in little but their comments.

use fugato_base::Span;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Comments {
    /// `; ...` and `/* ... */`
    Llvm,
    /// `// ...`
    Mlir,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Kind {
    Word,
    /// Without its sign.
    Number,
    Quoted,
    /// A name after one of `% @ ! # ^`.
    Named(char),
    /// `->`, or any other single character.
    Mark,
    UnclosedQuote,
    End,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Token<'t> {
    pub kind: Kind,
    /// Without sigil and quotes, and with escapes as they were written.
    pub text: &'t str,
    pub span: Span,
    pub starts_line: bool,
}

impl Token<'_> {
    /// Whether this is the word or mark `text`.
    pub fn is(&self, text: &str) -> bool {
        matches!(self.kind, Kind::Word | Kind::Mark) && self.text == text
    }

    /// The text with its escapes decoded.
    pub fn bytes(&self) -> Vec<u8> {
        let (mut rest, mut decoded) = (self.text.as_bytes(), Vec::new());
        let digit = |byte: u8| char::from(byte).to_digit(16).map(|digit| digit as u8);
        while let Some(&first) = rest.first() {
            let (byte, length) = match *rest {
                [b'\\', high, low, ..] if let (Some(high), Some(low)) = (digit(high), digit(low)) => {
                    (high * 16 + low, 3)
                }
                [b'\\', escaped @ (b'\\' | b'"'), ..] => (escaped, 2),
                _ => (first, 1),
            };
            decoded.push(byte);
            rest = &rest[length..];
        }
        decoded
    }

    pub fn string(&self) -> String {
        String::from_utf8_lossy(&self.bytes()).into_owned()
    }
}

/// Where the text starts, after a byte order mark.
pub(super) fn first_offset(text: &str) -> usize {
    text.len() - text.strip_prefix('\u{feff}').unwrap_or(text).len()
}

/// The first token at or after `offset`.
pub(super) fn token_at(text: &str, offset: usize, comments: Comments) -> Token<'_> {
    let start = text.len() - skip_blanks(&text[offset..], comments).len();
    let rest = &text[start..];
    let (kind, name, length) = match rest.as_bytes() {
        [] => (Kind::End, "", 0),
        [b'"', ..] => quoted(Kind::Quoted, rest, 1, comments),
        [sigil @ (b'%' | b'@'), b'"', ..] => quoted(Kind::Named(char::from(*sigil)), rest, 2, comments),
        [sigil @ (b'%' | b'@' | b'!' | b'#' | b'^'), next, ..] if is_name_byte(*next) => {
            let length = 1 + name_length(&rest[1..]);
            (Kind::Named(char::from(*sigil)), &rest[1..length], length)
        }
        [b'0'..=b'9', ..] => plain(Kind::Number, rest, number_length(rest)),
        [b'-', b'>', ..] => plain(Kind::Mark, rest, 2),
        [first, ..] if is_name_byte(*first) => {
            let takes_dash = comments == Comments::Llvm;
            plain(Kind::Word, rest, run(rest, |byte| is_name_byte(byte) || (takes_dash && byte == b'-')))
        }
        _ => plain(Kind::Mark, rest, rest.chars().next().map_or(1, char::len_utf8)),
    };
    let starts_line = offset <= first_offset(text) || text[offset..start].contains('\n');
    Token { kind, text: name, span: Span::new(start, start + length), starts_line }
}

fn skip_blanks(mut rest: &str, comments: Comments) -> &str {
    let opener = if comments == Comments::Llvm { ";" } else { "//" };
    loop {
        rest = rest.trim_ascii_start();
        if rest.starts_with(opener) {
            rest = rest.trim_start_matches(|letter| letter != '\n');
        } else if comments == Comments::Llvm && rest.starts_with("/*") {
            rest = rest[2..].split_once("*/").map_or("", |(_, after)| after);
        } else {
            return rest;
        }
    }
}

fn plain(kind: Kind, rest: &str, length: usize) -> (Kind, &str, usize) {
    (kind, &rest[..length], length)
}

fn quoted(kind: Kind, rest: &str, start: usize, comments: Comments) -> (Kind, &str, usize) {
    let mut end = start;
    loop {
        match rest.as_bytes()[end..] {
            [b'"', ..] => return (kind, &rest[start..end], end + 1),
            [] | [b'\n', ..] => return (Kind::UnclosedQuote, "", start),
            [b'\\', b'"' | b'\\', ..] if comments == Comments::Mlir => end += 2,
            _ => end += 1,
        }
    }
}

fn is_name_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || b"_.$".contains(&byte)
}

fn run(text: &str, belongs: impl Fn(u8) -> bool) -> usize {
    text.bytes().take_while(|&byte| belongs(byte)).count()
}

fn name_length(text: &str) -> usize {
    if text.starts_with(|first: char| first.is_ascii_digit()) {
        return run(text, |byte| byte.is_ascii_digit());
    }
    let length = run(text, |byte| is_name_byte(byte) || byte == b'-');
    length - usize::from(text[length - 1..].starts_with("->"))
}

fn number_length(text: &str) -> usize {
    if text.starts_with("0x") {
        return run(text, |byte| byte.is_ascii_alphanumeric());
    }
    let digits_end = |start: usize| start + run(&text[start..], |byte| byte.is_ascii_digit());
    let mut end = digits_end(0);
    if text[end..].starts_with('.') {
        end = digits_end(end + 1);
    }
    match text.as_bytes()[end..] {
        [b'e' | b'E', b'0'..=b'9', ..] => digits_end(end + 1),
        [b'e' | b'E', b'+' | b'-', b'0'..=b'9', ..] => digits_end(end + 2),
        _ => end,
    }
}

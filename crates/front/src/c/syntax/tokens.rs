//! Splits the preprocessor's output into tokens, and follows its line markers.
//!
//! A token of a system header stands at the user's `#include`, so no error points into a file that the user
//! cannot edit.

use crate::c::error::{At, Location};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TokenKind {
    Word,
    Number,
    Character,
    String,
    Punctuator,
}

#[derive(Clone, Copy, Debug)]
pub struct Token<'a> {
    pub kind: TokenKind,
    pub text: &'a str,
    pub line: Line,
}

/// A line of one of [`Tokens::files`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Line {
    pub file: usize,
    pub number: u32,
}

#[derive(Clone, Copy, Debug)]
pub struct Pragma<'a> {
    /// What follows the word `pragma`.
    pub text: &'a str,
    /// The token that follows it.
    pub before: At,
    pub line: Line,
}

/// Ends with an empty token, so that the end of the file has a place.
#[derive(Clone)]
pub struct Tokens<'a> {
    pub tokens: Vec<Token<'a>>,
    pub pragmas: Vec<Pragma<'a>>,
    pub files: Vec<String>,
}

const LONG_PUNCTUATORS: [&str; 26] = [
    "<<=", ">>=", "...", "->", "++", "--", "<<", ">>", "<=", ">=", "==", "!=", "&&", "||", "+=", "-=", "*=",
    "/=", "%=", "&=", "^=", "|=", "<:", ":>", "<%", "%>",
];

impl<'a> Tokens<'a> {
    pub fn new(text: &'a str) -> Self {
        let mut list = Self { tokens: Vec::new(), pragmas: Vec::new(), files: vec![String::new()] };
        let mut cursor = Cursor { line: Line { file: 0, number: 1 }, includes: Vec::new() };
        for line in text.trim_start_matches('\u{feff}').lines().map(str::trim) {
            match line.strip_prefix('#') {
                Some(directive) => list.directive(directive.trim_start(), &mut cursor),
                None => list.tokens.extend(split(line).map(|(kind, text)| cursor.token(kind, text))),
            }
            cursor.line.number = cursor.line.number.wrapping_add(1);
        }
        let last = list.tokens.last().copied().unwrap_or(cursor.token(TokenKind::Punctuator, ""));
        list.tokens.push(Token { kind: TokenKind::Punctuator, text: "", ..last });
        list
    }

    fn directive(&mut self, text: &'a str, cursor: &mut Cursor) {
        if let Some(pragma) = text.strip_prefix("pragma") {
            let before = At::new(self.tokens.len());
            self.pragmas.push(Pragma { text: pragma.trim(), before, line: cursor.user_line() });
            return;
        }
        let words = Vec::from_iter(split(text.trim_start_matches("line")).map(|(_, word)| word));
        let [number, name, flags @ ..] = &words[..] else { return };
        let Ok(number) = number.parse::<u32>() else { return };
        if flags.contains(&"1") {
            cursor.includes.push(Include { from: cursor.line, is_system: flags.contains(&"3") });
        } else if flags.contains(&"2") {
            cursor.includes.pop();
        }
        cursor.line = Line { file: self.file_named(name), number: number.wrapping_sub(1) };
    }

    fn file_named(&mut self, quoted: &str) -> usize {
        let bytes = crate::c::literal::string_bytes(quoted).unwrap_or_default();
        let name = String::from_utf8_lossy(&bytes);
        self.files.iter().position(|file| *file == name).unwrap_or_else(|| {
            self.files.push(name.into_owned());
            self.files.len() - 1
        })
    }

    /// Keeps the tokens at some indices, and each pragma before the next one that is kept.
    pub fn retain(&mut self, is_kept: impl Fn(usize) -> bool) {
        let kept = Vec::from_iter((0..self.tokens.len()).filter(|&index| is_kept(index)));
        for pragma in &mut self.pragmas {
            pragma.before = At::new(kept.partition_point(|&index| index < pragma.before.index()));
        }
        self.tokens = kept.into_iter().map(|index| self.tokens[index]).collect();
    }

    pub fn get(&self, at: At) -> &Token<'a> {
        &self.tokens[at.index().min(self.tokens.len() - 1)]
    }

    /// The spelling of the token at that index, or nothing past either end.
    pub fn text(&self, index: usize) -> &'a str {
        self.tokens.get(index).map_or("", |token| token.text)
    }

    pub fn location(&self, at: At) -> Location {
        let index = at.index().min(self.tokens.len().saturating_sub(2));
        let token = &self.tokens[index];
        let on_line = self.tokens[..index].iter().rev().take_while(|other| other.line == token.line);
        let occurrence = on_line.filter(|other| other.text == token.text).count();
        Location { token: token.text.to_owned(), occurrence, ..self.location_of_line(token.line) }
    }

    pub fn location_of_line(&self, line: Line) -> Location {
        Location::of_line(&self.files[line.file], line.number as usize)
    }
}

struct Include {
    from: Line,
    is_system: bool,
}

struct Cursor {
    line: Line,
    includes: Vec<Include>,
}

impl Cursor {
    fn user_line(&self) -> Line {
        self.includes.iter().find(|include| include.is_system).map_or(self.line, |include| include.from)
    }

    fn token<'a>(&self, kind: TokenKind, text: &'a str) -> Token<'a> {
        Token { kind, text, line: self.user_line() }
    }
}

/// The tokens of one line.
pub fn split(mut line: &str) -> impl Iterator<Item = (TokenKind, &str)> {
    std::iter::from_fn(move || {
        line = line.trim_start();
        let (kind, length) = first_token(line)?;
        let (token, rest) = line.split_at(length);
        line = rest;
        Some((kind, token))
    })
}

fn is_word_character(character: char) -> bool {
    character.is_alphanumeric() || matches!(character, '_' | '$')
}

fn first_token(text: &str) -> Option<(TokenKind, usize)> {
    let first = text.chars().next()?;
    if text.strip_prefix('.').unwrap_or(text).starts_with(|c: char| c.is_ascii_digit()) {
        return Some((TokenKind::Number, number_length(text)));
    }
    let word = word_length(text);
    if matches!(&text[..word], "" | "L" | "u" | "U" | "u8")
        && let Some(length) = quoted_length(&text[word..])
    {
        let kind = if text[word..].starts_with('"') { TokenKind::String } else { TokenKind::Character };
        return Some((kind, word + length));
    }
    if word > 0 {
        return Some((TokenKind::Word, word));
    }
    let long = LONG_PUNCTUATORS.iter().find(|long| text.starts_with(**long));
    Some((TokenKind::Punctuator, long.map_or(first.len_utf8(), |long| long.len())))
}

/// gcc writes a letter outside ASCII as `\U000000e9`.
fn word_length(text: &str) -> usize {
    let belongs = |at: usize, character| {
        is_word_character(character) || (character == '\\' && text[at + 1..].starts_with(['u', 'U']))
    };
    text.char_indices().find(|&(at, character)| !belongs(at, character)).map_or(text.len(), |(at, _)| at)
}

fn number_length(text: &str) -> usize {
    let bytes = text.as_bytes();
    let belongs = |at: usize| match bytes[at] {
        b'+' | b'-' => b"eEpP".contains(&bytes[at - 1]),
        byte => byte.is_ascii_alphanumeric() || matches!(byte, b'.' | b'_'),
    };
    (1..bytes.len()).find(|&at| !belongs(at)).unwrap_or(bytes.len())
}

fn quoted_length(text: &str) -> Option<usize> {
    let mut bytes = text.bytes().enumerate();
    let (_, quote) = bytes.next().filter(|(_, byte)| matches!(byte, b'"' | b'\''))?;
    while let Some((at, byte)) = bytes.next() {
        if byte == quote {
            return Some(at + 1);
        } else if byte == b'\\' {
            bytes.next();
        }
    }
    None
}

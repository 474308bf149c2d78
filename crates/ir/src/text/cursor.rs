//! Reads the words, strings and punctuation of the text form. Line ends matter; `;` starts a comment.

use std::str::FromStr;

use fugato_base::{Diagnostic, Span};

use crate::Type;

pub(super) type Parsed<T> = Result<T, Diagnostic>;

/// Enough for any register, and small enough that a mistyped count cannot exhaust memory.
const MAX_LANES: u32 = 1 << 16;

#[derive(Clone, Copy)]
pub(super) struct Cursor<'t> {
    text: &'t str,
    /// Always at the start of a token.
    pub offset: usize,
}

impl<'t> Cursor<'t> {
    pub fn new(text: &'t str) -> Self {
        let mut cursor = Self { text, offset: 0 };
        cursor.advance(if text.starts_with('\u{feff}') { 3 } else { 0 });
        cursor
    }

    fn advance(&mut self, bytes: usize) {
        let mut rest = self.text[self.offset + bytes..].trim_start_matches([' ', '\t', '\r']);
        if rest.starts_with(';') {
            rest = rest.trim_start_matches(|c| c != '\n');
        }
        self.offset = self.text.len() - rest.len();
    }

    /// The next token: empty at the end of the text.
    pub fn peek(&self) -> &'t str {
        let rest = &self.text[self.offset..];
        let length = if let Some(string) = rest.strip_prefix('"') {
            string.find(['"', '\n']).map_or(rest.len(), |end| end + 2)
        } else if rest.starts_with("->") {
            2
        } else {
            let word =
                rest.find(|c: char| !c.is_ascii_alphanumeric() && !"_.-".contains(c)).unwrap_or(rest.len());
            word.max(rest.chars().next().map_or(0, char::len_utf8))
        };
        &rest[..length]
    }

    pub fn take(&mut self) -> &'t str {
        let token = self.peek();
        self.advance(token.len());
        token
    }

    pub fn error(&self, message: impl Into<String>) -> Diagnostic {
        Diagnostic::at(Span::new(self.offset, self.offset + self.peek().len()), message)
    }

    pub fn expected(&self, what: &str) -> Diagnostic {
        self.error(format!("expected {what}"))
    }

    pub fn eat(&mut self, token: &str) -> bool {
        let found = self.peek() == token;
        if found {
            self.take();
        }
        found
    }

    pub fn expect(&mut self, token: &str) -> Parsed<()> {
        if self.eat(token) { Ok(()) } else { Err(self.expected(&format!("`{token}`"))) }
    }

    pub fn eat_from<T: Clone>(&mut self, table: &[(&str, T)]) -> Option<T> {
        table.iter().find(|entry| self.eat(entry.0)).map(|entry| entry.1.clone())
    }

    pub fn skip_blank_lines(&mut self) {
        while self.eat("\n") {}
    }

    pub fn end_line(&mut self) -> Parsed<()> {
        if !matches!(self.peek(), "\n" | "") {
            return Err(self.expected("the end of the line"));
        }
        self.skip_blank_lines();
        Ok(())
    }

    /// Takes the next token if `read` makes something of it.
    pub fn read<T>(&mut self, what: &str, read: impl FnOnce(&'t str) -> Option<T>) -> Parsed<T> {
        let value = read(self.peek()).ok_or_else(|| self.expected(what))?;
        self.take();
        Ok(value)
    }

    pub fn number<T: FromStr>(&mut self) -> Parsed<T> {
        self.read("a number in range", |token| token.parse().ok())
    }

    pub fn required<T: FromStr>(&mut self, keyword: &str) -> Parsed<T> {
        self.expect(keyword)?;
        self.number()
    }

    pub fn optional<T: FromStr>(&mut self, keyword: &str, default: T) -> Parsed<T> {
        if self.eat(keyword) { self.number() } else { Ok(default) }
    }

    /// The name after `sigil`.
    pub fn name(&mut self, sigil: &str) -> Parsed<&'t str> {
        self.expect(sigil)?;
        self.read("a name", |token| {
            token.starts_with(|c: char| c.is_ascii_alphanumeric() || "_.".contains(c)).then_some(token)
        })
    }

    pub fn symbol_name(&mut self) -> Parsed<String> {
        if self.text[self.offset..].starts_with("@\"") {
            self.take();
            return self.string();
        }
        self.name("@").map(str::to_owned)
    }

    pub fn bytes(&mut self) -> Parsed<Vec<u8>> {
        self.read("a string", |token| {
            let mut pieces = token.strip_prefix('"')?.strip_suffix('"')?.split('\\');
            let mut bytes = pieces.next()?.as_bytes().to_vec();
            for piece in pieces {
                bytes.push(u8::from_str_radix(piece.get(..2)?, 16).ok()?);
                bytes.extend(&piece.as_bytes()[2..]);
            }
            Some(bytes)
        })
    }

    pub fn string(&mut self) -> Parsed<String> {
        let start = *self;
        String::from_utf8(self.bytes()?).map_err(|_| start.expected("UTF-8"))
    }

    pub fn ty(&mut self) -> Parsed<Type> {
        self.read("a type", |token| {
            let (scalar, lanes) = token.split_once('x').unwrap_or((token, "1"));
            let lane = match scalar {
                "f16" => Type::F16,
                "f32" => Type::F32,
                "f64" => Type::F64,
                "ptr" => Type::POINTER,
                _ => {
                    Type::int(scalar.strip_prefix('i')?.parse().ok().filter(|bits| (1..=128).contains(bits))?)
                }
            };
            Some(lane.with_lanes(lanes.parse().ok().filter(|lanes| (1..=MAX_LANES).contains(lanes))?))
        })
    }

    /// Items separated by commas, between `open` and `close`.
    pub fn list<T>(
        &mut self,
        [open, close]: [&str; 2],
        mut item: impl FnMut(&mut Self) -> Parsed<T>,
    ) -> Parsed<Vec<T>> {
        self.expect(open)?;
        let mut items = Vec::new();
        while !self.eat(close) {
            if !items.is_empty() {
                self.expect(",")?;
            }
            items.push(item(self)?);
        }
        Ok(items)
    }
}

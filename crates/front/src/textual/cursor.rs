//! Reads tokens on demand. A copy of a cursor is a bookmark, which is how the readers come back to a
//! definition when it is first needed.

use fugato_base::Span;
use fugato_ir::mask;

use super::lexer::{Comments, Kind, Token, first_offset, token_at};
use super::{Result, error};

/// How deeply types, constants, expressions and regions may nest in the text.
pub(crate) const MAX_DEPTH: usize = 256;

#[derive(Clone, Copy)]
pub(crate) struct Cursor<'t> {
    text: &'t str,
    comments: Comments,
    pub token: Token<'t>,
    previous_end: usize,
    depth: usize,
}

impl<'t> Cursor<'t> {
    pub fn new(text: &'t str, comments: Comments) -> Self {
        let start = first_offset(text);
        Self { text, comments, token: token_at(text, start, comments), previous_end: start, depth: 0 }
    }

    /// Takes the current token.
    pub fn advance(&mut self) -> Token<'t> {
        let token = self.token;
        self.skip_bytes(token.span.end - token.span.start);
        token
    }

    /// The text from the current token on.
    pub fn rest(&self) -> &'t str {
        &self.text[self.token.span.start..]
    }

    /// Goes on after the first `count` bytes of [`Self::rest`].
    pub fn skip_bytes(&mut self, count: usize) {
        self.previous_end = self.token.span.start + count;
        self.token = token_at(self.text, self.previous_end, self.comments);
    }

    pub fn second(&self) -> Token<'t> {
        token_at(self.text, self.token.span.end, self.comments)
    }

    pub fn span(&self) -> Span {
        self.token.span
    }

    /// From the start of `first` to the end of the last token taken.
    pub fn since(&self, first: Span) -> Span {
        Span::new(first.start, self.previous_end.max(first.start))
    }

    pub fn at(&self, text: &str) -> bool {
        self.token.is(text)
    }

    pub fn at_kind(&self, kind: Kind) -> bool {
        self.token.kind == kind
    }

    pub fn eat(&mut self, text: &str) -> bool {
        let is_there = self.at(text);
        if is_there {
            self.advance();
        }
        is_there
    }

    pub fn eat_kind(&mut self, kind: Kind) -> Option<Token<'t>> {
        self.at_kind(kind).then(|| self.advance())
    }

    pub fn expect(&mut self, text: &str) -> Result<()> {
        if self.eat(text) { Ok(()) } else { self.expected(&format!("`{text}`")) }
    }

    pub fn expect_kind(&mut self, kind: Kind, what: &str) -> Result<Token<'t>> {
        self.eat_kind(kind).map_or_else(|| self.expected(what), Ok)
    }

    pub fn expected<T>(&self, what: &str) -> Result<T> {
        let found = match self.token.kind {
            Kind::End => "the end of the file".to_owned(),
            Kind::UnclosedQuote => "a string that is not closed".to_owned(),
            _ => {
                let start: String = self.text[self.span().range()].chars().take(40).collect();
                format!("`{}`", start.replace(char::is_control, "\u{fffd}"))
            }
        };
        error(self.span(), format!("expected {what}, found {found}"))
    }

    /// An integer with an optional sign, in two's complement. It must fit in `bits`, signed or not.
    pub fn integer_of(&mut self, bits: u32) -> Result<u128> {
        let first = self.span();
        let is_negative = self.eat("-");
        let (digits, radix) =
            self.token.text.strip_prefix("0x").map_or((self.token.text, 10), |digits| (digits, 16));
        if !self.at_kind(Kind::Number)
            || digits.is_empty()
            || !digits.chars().all(|digit| digit.is_digit(radix))
        {
            return self.expected("an integer");
        }
        self.advance();
        match u128::from_str_radix(digits, radix) {
            Ok(size) if is_negative && size <= 1 << (bits - 1) => Ok(size.wrapping_neg() & mask(bits)),
            Ok(size) if !is_negative && size <= mask(bits) => Ok(size),
            _ => error(self.since(first), format!("this number does not fit in {bits} bits")),
        }
    }

    pub fn signed(&mut self) -> Result<i64> {
        Ok(self.integer_of(64)? as i64)
    }

    pub fn unsigned(&mut self) -> Result<u64> {
        if self.at("-") {
            self.expected("a number that is not negative")
        } else {
            Ok(self.integer_of(64)? as u64)
        }
    }

    /// A decimal number with an optional sign.
    pub fn decimal(&mut self) -> Result<f64> {
        let sign = if self.eat("-") { -1.0 } else { 1.0 };
        self.eat("+");
        match self.token.text.parse::<f64>() {
            Ok(number) if self.eat_kind(Kind::Number).is_some() => Ok(sign * number),
            _ => self.expected("a number"),
        }
    }

    /// The items up to and including `close`, with commas between them.
    pub fn list<T>(&mut self, close: &str, mut item: impl FnMut(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        let mut items = Vec::new();
        while !self.eat(close) {
            if !items.is_empty() && !self.eat(",") {
                return self.expected(&format!("`,` or `{close}`"));
            }
            items.push(item(self)?);
        }
        Ok(items)
    }

    /// Runs `read` one level deeper.
    pub fn nested<T>(&mut self, read: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        if self.depth >= MAX_DEPTH {
            return Self::too_deep(self.span());
        }
        self.depth += 1;
        let result = read(self);
        self.depth -= 1;
        result
    }

    pub fn too_deep<T>(span: Span) -> Result<T> {
        error(span, format!("this nests more than {MAX_DEPTH} levels deep"))
    }

    /// The bookmark `place`, nested as deeply as this cursor is, so that a cycle of definitions ends.
    pub fn visit(&self, place: Self) -> Self {
        Self { depth: self.depth, ..place }
    }

    /// Skips one token or, from an opening bracket, all up to its partner.
    pub fn skip_group(&mut self) -> Result<()> {
        let mut open: Vec<(&str, Span)> = Vec::new();
        loop {
            let token = self.token;
            let closer = open.last().map(|&(closer, _)| closer);
            match (token.kind, token.text) {
                (Kind::End, _) if let Some(&(_, span)) = open.last() => {
                    return error(span, "this bracket is not closed");
                }
                (Kind::End | Kind::UnclosedQuote, _) => return self.expected("more"),
                (Kind::Mark, "(") => open.push((")", token.span)),
                (Kind::Mark, "[") => open.push(("]", token.span)),
                (Kind::Mark, "{") => open.push(("}", token.span)),
                // In a constraint, `<=` and `>=` are no brackets.
                (Kind::Mark, "<") if !self.rest().starts_with("<=") => open.push((">", token.span)),
                (Kind::Mark, text) if Some(text) == closer => _ = open.pop(),
                (Kind::Mark, ")" | "]" | "}") => {
                    return self.expected(
                        &closer.map_or("no closing bracket".to_owned(), |closer| format!("`{closer}`")),
                    );
                }
                _ => {}
            }
            self.advance();
            if open.is_empty() {
                return Ok(());
            }
        }
    }

    /// Skips to the next comma or closing bracket of this level.
    pub fn skip_item(&mut self) -> Result<()> {
        while ![",", ")", "]", "}", ">"].iter().any(|end| self.at(end)) {
            self.skip_group()?;
        }
        Ok(())
    }
}

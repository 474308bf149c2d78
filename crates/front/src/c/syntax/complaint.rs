//! Words a syntax error. The parser knows only how far it came, and dozens of tokens that could have followed.

use std::collections::HashSet;

use super::tokens::{Token, TokenKind, Tokens};
use crate::c::error::{At, Mistake};

/// The tokens up to the one that the parser stopped at, which is number 0 counting back.
struct Stop<'a> {
    tokens: &'a Tokens<'a>,
    index: usize,
    expected: &'a HashSet<&'static str>,
}

pub fn explain(tokens: &Tokens, at: At, expected: &HashSet<&'static str>) -> Mistake {
    let stop = Stop { tokens, index: at.index(), expected };
    let (back, message) = match (stop.unknown_type(), stop.refused_construct()) {
        (Some(0), _) if tokens.text(stop.index + 1) == "(" => {
            (0, format!("`{}` needs a type before it", stop.text(0)))
        }
        (Some(back), _) => (back, format!("unknown type name `{}`", stop.text(back))),
        (_, Some(message)) => (0, message.to_owned()),
        _ => stop.missing_token(),
    };
    Mistake { at: At::new(stop.index - back), message }
}

impl Stop<'_> {
    fn text(&self, back: usize) -> &str {
        self.tokens.text(self.index.wrapping_sub(back))
    }

    fn token(&self, back: usize) -> &Token<'_> {
        self.tokens.get(At::new(self.index.saturating_sub(back)))
    }

    fn wants(&self, token: &str) -> bool {
        self.expected.contains(token)
    }

    fn could_start_declaration(&self, back: usize) -> bool {
        let starts = ["", ";", "{", "}", "(", ",", "const", "static", "extern", "inline", "typedef"];
        starts.contains(&self.text(back + 1))
    }

    /// How far back a name stands where only a type would make sense.
    fn unknown_type(&self) -> Option<usize> {
        let is_candidate = |back| {
            self.index >= back && is_identifier(self.token(back)) && self.could_start_declaration(back)
        };
        if is_candidate(1) && (is_identifier(self.token(0)) || self.text(0) == "*") {
            Some(1)
        } else {
            (is_candidate(0) && self.wants("<typedef_name>")).then_some(0)
        }
    }

    fn refused_construct(&self) -> Option<&'static str> {
        match self.text(0) {
            "asm" | "__asm" | "__asm__" if !self.wants("}") && self.could_start_declaration(0) => {
                Some("an `asm` statement outside a function is not supported")
            }
            "{" if self.text(1) == ")" && self.wants(";") && self.wants("=") && !self.wants("?") => {
                Some(match self.text(2) {
                    ")" => "an attribute between a function's parameters and its body is not supported",
                    _ => "a function within a function is not supported",
                })
            }
            "=" | "+=" | "-=" | "*=" | "/=" | "%=" | "&=" | "|=" | "^=" | "<<=" | ">>="
                if self.wants("?") =>
            {
                Some("only an object can be assigned to")
            }
            _ => None,
        }
    }

    fn missing_token(&self) -> (usize, String) {
        let found = match self.text(0) {
            "" => "the end of the file".to_owned(),
            text => format!("`{text}`"),
        };
        match [";", ")", "]", "}"].into_iter().find(|token| self.wants(token)) {
            Some(token) if !self.wants("[_a-zA-Z]") => {
                // What is missing belongs at the end of the line before.
                let starts_line = self.token(0).line != self.token(1).line;
                (starts_line.into(), format!("expected `{token}` before {found}"))
            }
            _ if self.wants("~") && !self.wants("<typedef_name>") => {
                (0, format!("expected an expression before {found}"))
            }
            _ => (0, format!("{found} was not expected here")),
        }
    }
}

fn is_identifier(token: &Token) -> bool {
    const KEYWORDS: &str = "auto break case char const continue default do double else enum extern float for \
        goto if inline int long register restrict return short signed sizeof static struct switch typedef \
        union unsigned void volatile while asm __asm __asm__ __attribute__";
    token.kind == TokenKind::Word && !KEYWORDS.split_whitespace().any(|keyword| keyword == token.text)
}

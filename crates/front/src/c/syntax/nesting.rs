//! Pairs the brackets, and refuses nesting that would overflow a recursive parser or make it backtrack for long.

use std::ops::Index;

use super::tokens::Tokens;
use crate::c::error::{At, Result};

/// Brackets of all kinds within each other.
const MOST_BRACKETS: usize = 256;
/// Operators, labels and unbraced statements that wait for the end of their expression or statement.
const MOST_OPEN_OPERATORS: usize = 4096;
/// `sizeof` and its like within each other: the parser reads each operand twice.
const MOST_TYPE_QUERIES: usize = 10;

const TYPE_QUERIES: [&str; 8] =
    ["sizeof", "_Alignof", "__alignof", "__alignof__", "_Alignas", "typeof", "__typeof", "__typeof__"];

/// What is open inside one pair of brackets. The counts may be too high, but never too low.
#[derive(Default)]
struct Level {
    opener: usize,
    /// The depth at which it opened.
    outside: usize,
    /// The `if`s, loops and labels around the current statement.
    statements: usize,
    /// The `do`s that wait for their `while`.
    open_dos: usize,
    /// The `?`s that wait for their `:`.
    open_conditionals: usize,
    /// Those of the current expression or item of a list.
    operators: usize,
    type_queries: usize,
}

/// By the index of a token: that of its partner if it is a bracket, and else 0.
#[derive(Default)]
pub struct Partners(Vec<usize>);

impl Partners {
    /// The token that follows the one at `index` or, if that opens a bracket, its partner.
    pub fn after(&self, index: usize) -> usize {
        self.0[index].max(index) + 1
    }
}

impl Index<usize> for Partners {
    type Output = usize;

    fn index(&self, index: usize) -> &usize {
        &self.0[index]
    }
}

pub fn pair_brackets(tokens: &Tokens) -> Result<Partners> {
    let mut partners = vec![0; tokens.tokens.len()];
    let (mut outer, mut level) = (Vec::new(), Level::default());
    for index in 0..tokens.tokens.len() {
        let text = without_digraph(tokens.text(index));
        match text {
            "(" | "[" | "{" => {
                level.count(text, "");
                let inner = level.open(index, TYPE_QUERIES.contains(&tokens.text(index.wrapping_sub(1))));
                outer.push(std::mem::replace(&mut level, inner));
            }
            ")" | "]" | "}" => {
                let opener = level.opener;
                let Some(around) = outer.pop() else {
                    return At::new(index).mistake(format!("`{text}` closes nothing"));
                };
                let wanted = closer_of(tokens.text(opener));
                if wanted != text {
                    return At::new(index).mistake(format!("expected `{wanted}` before `{text}`"));
                }
                (partners[opener], partners[index], level) = (index, opener, around);
                level.count(text, tokens.text(index + 1));
            }
            _ => level.count(text, tokens.text(index + 1)),
        }
        level.check(outer.len(), At::new(index))?;
    }
    match outer.is_empty() {
        true => Ok(Partners(partners)),
        false => {
            At::new(level.opener).mistake(format!("this `{}` is never closed", tokens.text(level.opener)))
        }
    }
}

impl Level {
    fn depth(&self) -> usize {
        self.outside + self.statements + self.operators
    }

    fn open(&self, opener: usize, is_type_query: bool) -> Self {
        let type_queries = self.type_queries + usize::from(is_type_query);
        Self { opener, outside: self.depth(), type_queries, ..Self::default() }
    }

    fn count(&mut self, text: &str, next: &str) {
        match text {
            // A brace that closes part of an expression is followed by no word.
            "}" if !next.starts_with(|c: char| c.is_alphabetic() || c == '_') => {}
            ";" | "}" => {
                self.operators = 0;
                if next == "while" && self.open_dos > 0 {
                    self.open_dos -= 1;
                } else if next != "else" {
                    self.statements = 0;
                }
            }
            "," if self.open_conditionals == 0 => self.operators = 0,
            ":" if self.open_conditionals > 0 => self.open_conditionals -= 1,
            "?" => {
                (self.operators, self.open_conditionals) = (self.operators + 1, self.open_conditionals + 1)
            }
            "do" => (self.statements, self.open_dos) = (self.statements + 1, self.open_dos + 1),
            "if" | "for" | "while" | "switch" | ":" => self.statements += 1,
            "(" | "[" | "sizeof" | "_Alignof" | "__extension__" => self.operators += 1,
            _ => {
                let is_part =
                    text.starts_with("__real") || text.starts_with("__imag") || text.starts_with("__alignof");
                self.operators += usize::from(is_part || text.starts_with(|c| "+-*/%&|^<>=!~.".contains(c)));
            }
        }
    }

    fn check(&self, brackets: usize, at: At) -> Result<()> {
        let limits = [
            (brackets, MOST_BRACKETS, "brackets"),
            (self.depth(), MOST_OPEN_OPERATORS, "operators or statements"),
            (self.type_queries, MOST_TYPE_QUERIES, "`sizeof`, `typeof` or `_Alignof`"),
        ];
        match limits.into_iter().find(|(depth, most, _)| depth > most) {
            Some((_, most, what)) => at.mistake(format!("the nesting of {what} passes the limit of {most}")),
            None => Ok(()),
        }
    }
}

pub fn without_digraph(text: &str) -> &str {
    match text {
        "<:" => "[",
        ":>" => "]",
        "<%" => "{",
        "%>" => "}",
        _ => text,
    }
}

fn closer_of(opener: &str) -> &'static str {
    match without_digraph(opener) {
        "(" => ")",
        "[" => "]",
        _ => "}",
    }
}

//! The text of one instruction: patterns from the description, and parsing and printing by them.

mod matcher;
mod pattern;
mod print;
mod value;

pub use matcher::Mismatch;
pub(crate) use matcher::{Filling, filling_mark};
pub(crate) use pattern::{Pattern, Placeholder, keyword, split_placeholders};
pub use value::parse_value;

/// A relocation operator that starts with this is written after its symbol.
const TRAILING_MARK: char = '@';

fn is_word_character(c: char) -> bool {
    c.is_ascii_alphanumeric() || c == '_' || c == '$'
}

/// Splits after the longest prefix whose characters all satisfy `belongs`.
fn split_while(text: &str, belongs: impl Fn(char) -> bool) -> (&str, &str) {
    text.split_at(text.find(|c| !belongs(c)).unwrap_or(text.len()))
}

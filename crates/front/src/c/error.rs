//! Errors, and their places in the user's own files.

use std::fmt;

use fugato_base::Span;

use super::syntax::split;

/// The one type that is checked, but that the IR cannot hold.
pub(crate) const QUAD: &str = "a `long double` of 128 bits";

/// The index of a token of the preprocessed text.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct At(u32);

impl At {
    pub fn new(index: usize) -> Self {
        Self(index as u32)
    }

    pub fn index(self) -> usize {
        self.0 as usize
    }

    pub fn mistake<T>(self, message: impl Into<String>) -> Result<T> {
        Err(Mistake { at: self, message: message.into() })
    }

    /// For valid C that we cannot translate.
    pub fn unsupported<T>(self, construct: impl fmt::Display) -> Result<T> {
        self.mistake(format!("{construct} is not supported"))
    }
}

/// An error whose token is not yet traced back to a file.
#[derive(Clone, Debug)]
pub(crate) struct Mistake {
    pub at: At,
    pub message: String,
}

pub(crate) type Result<T> = std::result::Result<T, Mistake>;

/// What is wrong with a C file, or with one that it includes.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Error {
    pub message: String,
    pub location: Location,
}

/// A place as the preprocessor's line markers give it. They keep no columns, so it names a token.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Location {
    pub file: String,
    /// Counted from 1.
    pub line: usize,
    pub token: String,
    /// How many equal tokens come before it on its line.
    pub occurrence: usize,
}

impl Location {
    /// A whole line.
    pub fn of_line(file: impl Into<String>, line: usize) -> Self {
        Self { file: file.into(), line, token: String::new(), occurrence: 0 }
    }

    /// The token in the text of the file, or its whole line if it came out of a macro.
    pub fn span_in(&self, text: &str) -> Option<Span> {
        let line = text.split('\n').nth(self.line.checked_sub(1)?)?.trim_start_matches('\u{feff}').trim();
        let mut equal = split(line).map(|(_, token)| token).filter(|token| *token == self.token);
        let marked = equal.nth(self.occurrence).unwrap_or(line);
        let start = marked.as_ptr().addr() - text.as_ptr().addr();
        Some(Span::new(start, start + marked.len()))
    }
}

impl fmt::Display for Error {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}:{}: {}", self.location.file, self.location.line, self.message)
    }
}

impl std::error::Error for Error {}

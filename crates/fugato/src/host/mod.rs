//! What the library and the command both need of the host: text in any encoding, and its C preprocessor.

pub mod encoding;
pub mod preprocessor;

use std::io::{self, ErrorKind};

/// An I/O error in plain words, without its number.
pub fn describe(error: &io::Error) -> String {
    match error.kind() {
        ErrorKind::NotFound => "no such file or directory".to_owned(),
        ErrorKind::IsADirectory => "it is a directory".to_owned(),
        ErrorKind::PermissionDenied => "permission denied".to_owned(),
        _ => error.to_string().split(" (os error").next().unwrap_or_default().to_owned(),
    }
}

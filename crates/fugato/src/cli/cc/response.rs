//! Expands `@FILE` arguments as gcc and clang do.

use std::fs;
use std::path::Path;

/// Ends a file that names itself.
const MOST_FILES: usize = 100;

/// Gives nothing if a file cannot be read, which the compiler will explain. A pipe is left unread, since the
/// compiler would then find it empty.
pub fn expand(mut arguments: Vec<String>) -> Option<Vec<String>> {
    for _ in 0..MOST_FILES {
        let Some(at) = arguments.iter().position(|argument| argument.starts_with('@')) else {
            return Some(arguments);
        };
        let path = Some(Path::new(&arguments[at][1..])).filter(|path| path.is_file())?;
        let text = fs::read_to_string(path).ok()?;
        arguments.splice(at..=at, split(text.trim_start_matches('\u{feff}')));
    }
    None
}

fn split(text: &str) -> Vec<String> {
    let mut words = Vec::new();
    let (mut word, mut quote) = (None::<String>, None);
    let mut characters = text.chars();
    while let Some(character) = characters.next() {
        match character {
            '\\' => word.get_or_insert_default().extend(characters.next()),
            _ if quote == Some(character) => quote = None,
            '"' | '\'' if quote.is_none() => quote = Some(character),
            _ if quote.is_none() && character.is_ascii_whitespace() => words.extend(word.take()),
            _ => word.get_or_insert_default().push(character),
        }
    }
    words.extend(word);
    words
}

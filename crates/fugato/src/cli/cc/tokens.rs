//! Splits a line of preprocessed C into words, literals and single punctuation marks.

pub fn tokens(line: &str) -> impl Iterator<Item = &str> {
    let mut rest = line;
    std::iter::from_fn(move || {
        rest = rest.trim_start();
        let (token, after) = rest.split_at(token_length(rest)?);
        rest = after;
        Some(match token {
            "<%" => "{",
            "%>" => "}",
            _ => token,
        })
    })
}

pub fn is_word(token: &str) -> bool {
    token.starts_with(is_in_word)
}

fn is_in_word(character: char) -> bool {
    character.is_ascii_alphanumeric() || matches!(character, '_' | '$') || !character.is_ascii()
}

fn token_length(text: &str) -> Option<usize> {
    let first = text.chars().next()?;
    let end = match first {
        '"' | '\'' => closing_quote(text, first).map(|at| at + 1),
        '0'..='9' => text.find(|next| !is_in_word(next) && next != '\''),
        _ if is_in_word(first) => text.find(|next| !is_in_word(next)),
        _ if text.starts_with("<%") || text.starts_with("%>") => Some(2),
        _ => Some(1),
    };
    Some(end.unwrap_or(text.len()))
}

fn closing_quote(text: &str, quote: char) -> Option<usize> {
    let mut characters = text.char_indices().skip(1);
    loop {
        match characters.next()? {
            (_, '\\') => _ = characters.next(),
            (at, character) if character == quote => return Some(at),
            _ => {}
        }
    }
}

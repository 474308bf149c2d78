//! Damages a valid input in a few small ways, mostly token by token so that the parser gets far.

use fastrand::Rng;

const MOST_CHANGES: usize = 4;
const AWKWARD_NUMBERS: [&str; 16] = [
    "0",
    "1",
    "-1",
    "3",
    "63",
    "64",
    "129",
    "65536",
    "2147483647",
    "-2147483648",
    "4294967296",
    "9223372036854775807",
    "-9223372036854775808",
    "18446744073709551616",
    "1e999",
    "0x",
];
const AWKWARD_TEXTS: [&str; 16] =
    ["(", ")", "[", "]", "{", "}", "<", ">", "\"", "\\", "\n", "\r", "é", "\u{feff}", "/*", "'"];

/// `donor` is another valid input, which lends tokens and lines.
pub fn damaged(text: &str, donor: &str, rng: &mut Rng) -> String {
    let (mut own, lent) = (tokens(text), tokens(donor));
    for _ in 0..rng.usize(1..=MOST_CHANGES) {
        let (at, other) = (rng.usize(..own.len()), own[rng.usize(..own.len())]);
        let run = at..own.len().min(at + rng.usize(1..12));
        match rng.u8(..12) {
            0 => own[at] = "",
            1 => own[run].fill(""),
            2 => own[at] = other,
            3 => own.insert(at, AWKWARD_TEXTS[rng.usize(..AWKWARD_TEXTS.len())]),
            4 => own.truncate(at + 1),
            5 => {
                let times = if rng.u8(..8) == 0 { rng.usize(..3000) } else { 1 };
                own.splice(at..at, own[run].repeat(times));
            }
            6 => {
                let start = rng.usize(..lent.len());
                own.splice(at..at, lent[start..lent.len().min(start + rng.usize(1..40))].iter().copied());
            }
            7 | 8 => {
                if let Some(number) = own[at..].iter_mut().find(|token| is_number(token)) {
                    *number = AWKWARD_NUMBERS[rng.usize(..AWKWARD_NUMBERS.len())];
                }
            }
            _ => {
                let from = if rng.bool() { &own } else { &lent };
                let name = from[rng.usize(..from.len())..].iter().copied().find(|token| is_name(token));
                if let Some((old, new)) = own[at..].iter_mut().find(|token| is_name(token)).zip(name) {
                    *old = new;
                }
            }
        }
    }
    own.concat()
}

fn is_number(token: &str) -> bool {
    token.starts_with(|first: char| first.is_ascii_digit())
}

fn is_name(token: &str) -> bool {
    token.starts_with(is_in_word) && !is_number(token)
}

fn is_in_word(character: char) -> bool {
    character.is_ascii_alphanumeric() || character == '_'
}

/// Words, and single other characters. There is at least one, which may be empty.
fn tokens(mut text: &str) -> Vec<&str> {
    let mut tokens = vec![""];
    while let Some(first) = text.chars().next() {
        let word = text.find(|character| !is_in_word(character)).unwrap_or(text.len());
        let (token, rest) = text.split_at(word.max(first.len_utf8()));
        tokens.push(token);
        text = rest;
    }
    tokens
}

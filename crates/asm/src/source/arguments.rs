//! Splits the arguments of a macro, which commas or blanks part.

use crate::lexer::quoted_length;

/// A blank beside one of these lies within an expression, and parts nothing.
const OPERATORS: &str = "+-*/~=|^&!<>";

/// Each argument, with the offset at which it starts. Two commas in a row have an empty one between them.
pub(super) fn split(text: &str) -> Vec<(usize, &str)> {
    let mut arguments = Vec::new();
    let mut rest = text.trim_start();
    while !rest.is_empty() {
        let (argument, after) = rest.split_at(length(rest));
        arguments.push((text.len() - rest.len(), argument.trim_end()));
        let after = after.trim_start();
        rest = after.strip_prefix(',').unwrap_or(after).trim_start();
    }
    arguments
}

fn length(text: &str) -> usize {
    let (mut at, mut parentheses, mut brackets) = (0, 0u32, 0u32);
    while let Some(next) = text[at..].chars().next() {
        match next {
            '(' => parentheses += 1,
            ')' => parentheses = parentheses.saturating_sub(1),
            '[' => brackets += 1,
            ']' => brackets = brackets.saturating_sub(1),
            ',' if parentheses == 0 => break,
            _ if next.is_whitespace() => {
                let after = text[at..].trim_start();
                let continues = text[..at].ends_with(|c| OPERATORS.contains(c) || c == '#')
                    || after.starts_with(|c| OPERATORS.contains(c));
                if parentheses == 0 && brackets == 0 && !continues {
                    break;
                }
                at = text.len() - after.len();
                continue;
            }
            _ => {}
        }
        at += quoted_length(&text[at..]).unwrap_or(1);
    }
    at
}

/// What an argument stands for: a string without its quotes, and an expression without its blanks.
pub(super) fn value(argument: &str) -> String {
    match argument.strip_prefix('"').and_then(|inside| inside.strip_suffix('"')) {
        Some(inside) => inside.to_owned(),
        None if argument.contains(['(', '[', '"', '\'']) => argument.to_owned(),
        None => argument.split_whitespace().collect(),
    }
}

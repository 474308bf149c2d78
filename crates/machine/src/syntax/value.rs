//! Numbers and symbolic addresses, as the GNU assembler writes them.

use std::sync::Arc;

use super::{is_word_character, split_while};
use crate::meaning::float;
use crate::{Operand, Symbol};

const MOST_NESTING: u32 = 32;

/// The assembler's binary operators, from the loosest to the tightest.
const OPERATORS: [&[&str]; 3] = [&["+", "-"], &["|", "&", "^"], &["*", "/", "%", "<<", ">>"]];

/// Reads the longest constant, or symbol plus constant, at the start of `text`. Gives it and its length.
pub fn parse_value(text: &str) -> Option<(Operand, usize)> {
    let (Value { symbol, number }, rest) = binary(text, 0, MOST_NESTING)?;
    let operand = match symbol {
        Some(name) => {
            Operand::Symbol(Arc::new(Symbol { name: name.to_owned(), addend: number, ..Symbol::default() }))
        }
        None => Operand::Imm(number),
    };
    Some((operand, text.len() - rest.len()))
}

/// Reads a decimal floating-point literal. Gives its bit pattern and its length.
pub(super) fn parse_float(text: &str, bits: u32) -> Option<(u128, usize)> {
    let literal = split_while(text, |c| c.is_ascii_digit() || "+-.e".contains(c)).0;
    Some((float::from_f64(literal.parse().ok()?, bits), literal.len()))
}

#[derive(Clone, Copy)]
struct Value<'a> {
    symbol: Option<&'a str>,
    number: i64,
}

fn binary(text: &str, level: usize, depth: u32) -> Option<(Value<'_>, &str)> {
    let Some(operators) = OPERATORS.get(level) else { return unary(text, depth) };
    let (mut value, mut rest) = binary(text, level + 1, depth)?;
    // An operator that nothing valid follows belongs to the instruction's syntax.
    while let Some((combined, after)) = operators.iter().find_map(|operator| {
        let (right, after) = binary(rest.trim_start().strip_prefix(operator)?, level + 1, depth)?;
        Some((combine(operator, value, right)?, after))
    }) {
        (value, rest) = (combined, after);
    }
    Some((value, rest))
}

fn combine<'a>(operator: &str, left: Value<'a>, right: Value<'a>) -> Option<Value<'a>> {
    let symbol = match (operator, left.symbol, right.symbol) {
        (_, None, None) => None,
        ("+" | "-", symbol, None) | ("+", None, symbol) => symbol,
        _ => return None,
    };
    let (left, right) = (left.number, right.number);
    let number = match operator {
        "+" => left.wrapping_add(right),
        "-" => left.wrapping_sub(right),
        "|" => left | right,
        "&" => left & right,
        "^" => left ^ right,
        "*" => left.wrapping_mul(right),
        "/" => left.checked_div(right)?,
        "%" => left.checked_rem(right)?,
        "<<" => left.checked_shl(right.try_into().ok()?)?,
        _ => (left as u64).checked_shr(right.try_into().ok()?)? as i64,
    };
    Some(Value { symbol, number })
}

fn unary(text: &str, depth: u32) -> Option<(Value<'_>, &str)> {
    let depth = depth.checked_sub(1)?;
    let text = text.trim_start();
    let constant = |number| Value { symbol: None, number };
    match text.chars().next()? {
        '(' => {
            let (value, rest) = binary(&text[1..], 0, depth)?;
            Some((value, rest.trim_start().strip_prefix(')')?))
        }
        sign @ ('+' | '-' | '~') => {
            let (Value { symbol: None, number }, rest) = unary(&text[1..], depth)? else { return None };
            let number = match sign {
                '-' => number.wrapping_neg(),
                '~' => !number,
                _ => number,
            };
            Some((constant(number), rest))
        }
        '\'' => character(text).map(|(code, rest)| (constant(code.into()), rest)),
        first if first.is_ascii_digit() => {
            let (word, rest) = split_while(text, is_word_character);
            let is_local_label = word
                .strip_suffix(['b', 'f'])
                .is_some_and(|digits| digits.bytes().all(|c| c.is_ascii_digit()));
            Some((
                if is_local_label {
                    Value { symbol: Some(word), number: 0 }
                } else {
                    constant(integer(word)?)
                },
                rest,
            ))
        }
        _ => {
            let (name, rest) =
                split_while(text, |c| is_word_character(c) || c == '.' || c == '@' || c.is_alphabetic());
            (!name.is_empty()).then_some((Value { symbol: Some(name), number: 0 }, rest))
        }
    }
}

/// The code of a character literal, and the text after it.
fn character(text: &str) -> Option<(u8, &str)> {
    match text.as_bytes() {
        [_, b'\\', b'n', b'\'', ..] => Some((b'\n', &text[4..])),
        [_, b'\\', b'r', b'\'', ..] => Some((b'\r', &text[4..])),
        [_, b'\\', b't', b'\'', ..] => Some((b'\t', &text[4..])),
        [_, b'\\', code @ (b'\\' | b'\'' | b'"'), b'\'', ..] => Some((*code, &text[4..])),
        [_, code, b'\'', ..] if *code != b'\\' => Some((*code, &text[3..])),
        _ => None,
    }
}

fn integer(word: &str) -> Option<i64> {
    let (digits, radix) = match word.get(..2) {
        Some("0x" | "0X") => (&word[2..], 16),
        Some("0b" | "0B") => (&word[2..], 2),
        _ if word.starts_with('0') => (word, 8),
        _ => (word, 10),
    };
    u64::from_str_radix(digits, radix).ok().map(|value| value as i64)
}

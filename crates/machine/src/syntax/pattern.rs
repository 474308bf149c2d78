//! A form's syntax string, taken apart into literal text and operands.

use super::{is_word_character, split_while};
use crate::{Machine, OperandKind, OperandSpec};

const MOST_OPTIONAL_PARTS: usize = 4;

#[derive(Debug)]
pub(super) enum Piece {
    Literal(String),
    Operand { operand: usize, member: Option<u32> },
}

/// One spelling of a form. An immediate that it leaves out is 0.
#[derive(Debug)]
pub(crate) struct Pattern {
    pub(super) pieces: Vec<Piece>,
    /// The [`word_bit`] of each word that a line must have to match.
    pub(super) words: u128,
}

/// The inside of `<name>`, `<name:kind>` or `<name.member:kind>`.
pub(crate) struct Placeholder<'a> {
    pub name: &'a str,
    pub member: Option<u32>,
    pub kind: Option<&'a str>,
}

impl<'a> Placeholder<'a> {
    pub fn parse(inside: &'a str) -> Option<Self> {
        let (name, kind) = inside.split_once(':').map_or((inside, None), |(name, kind)| (name, Some(kind)));
        let (name, member) = match name.split_once('.') {
            Some((name, member)) => (name, Some(member.parse().ok()?)),
            None => (name, None),
        };
        name.chars().all(is_word_character).then_some(Self { name, member, kind })
    }
}

/// Each stretch of literal text, with the inside of the placeholder that follows it.
pub(crate) fn split_placeholders(mut text: &str) -> impl Iterator<Item = (&str, Option<&str>)> {
    std::iter::from_fn(move || {
        if text.is_empty() {
            return None;
        }
        let opens = |&(at, _): &(usize, &str)| {
            text[at + 1..].starts_with(|c: char| c.is_ascii_alphabetic() || c == '-' || c == '(')
        };
        let start = text.match_indices('<').find(opens).map(|(at, _)| at);
        match start.and_then(|start| Some((&text[..start], text[start + 1..].split_once('>')?))) {
            Some((literal, (inside, rest))) => {
                text = rest;
                Some((literal, Some(inside)))
            }
            None => Some((std::mem::take(&mut text), None)),
        }
    })
}

/// The first literal word of a syntax, under which the form is indexed. It may be empty.
pub(crate) fn keyword(syntax: &str) -> String {
    let words = split_placeholders(syntax).flat_map(|(literal, _)| literal.split(|c| !is_word_character(c)));
    words.into_iter().find(|word| !word.is_empty()).unwrap_or_default().to_ascii_lowercase()
}

/// One bit that stands for a word, in either letter case. Other words may share it.
pub(super) fn word_bit(word: &str) -> u128 {
    let mix = |hash: u32, byte: u8| (hash ^ u32::from(byte.to_ascii_lowercase())).wrapping_mul(0x9e37_79b1);
    1 << (word.bytes().fold(0, mix) >> 25)
}

/// A word that directly follows an operand is left out, since it may be joined to it in a line.
fn required_words(pieces: &[Piece]) -> u128 {
    let words = pieces.iter().enumerate().flat_map(|(at, piece)| {
        let literal = if let Piece::Literal(literal) = piece { literal.as_str() } else { "" };
        literal.split(|c| !is_word_character(c)).skip(usize::from(at > 0))
    });
    words.filter(|word| !word.is_empty()).fold(0, |bits, word| bits | word_bit(word))
}

impl Pattern {
    /// One pattern for each choice of the `(?optional?)` parts, the fullest first. New operands are declared.
    pub fn parse(
        syntax: &str,
        machine: &Machine,
        operands: &mut Vec<OperandSpec>,
    ) -> Result<Vec<Self>, String> {
        if syntax.matches("(?").count() > MOST_OPTIONAL_PARTS {
            return Err(format!("more than {MOST_OPTIONAL_PARTS} optional parts"));
        }
        if let Some((before, rest)) = syntax.split_once("(?") {
            let (optional, after) = rest.split_once("?)").ok_or("an optional part is not closed")?;
            let mut patterns = Self::parse(&format!("{before}{optional}{after}"), machine, operands)?;
            patterns.extend(Self::parse(&format!("{before}{after}"), machine, operands)?);
            return Ok(patterns);
        }
        let mut pieces = Vec::new();
        for (literal, inside) in split_placeholders(syntax) {
            pieces.push(Piece::Literal(literal.to_owned()));
            if let Some(inside) = inside {
                let placeholder =
                    Placeholder::parse(inside).ok_or(format!("`<{inside}>` is no placeholder"))?;
                pieces.push(Piece::Operand {
                    operand: declare(&placeholder, machine, operands)?,
                    member: placeholder.member,
                });
            }
        }
        Ok(vec![Self { words: required_words(&pieces), pieces }])
    }

    pub fn check_complete(&self, operands: &[OperandSpec]) -> Result<(), String> {
        let is_missing_register = |(at, spec): &(usize, &OperandSpec)| {
            matches!(spec.kind, OperandKind::Register(_)) && !self.mentions(*at)
        };
        match operands.iter().enumerate().find(is_missing_register) {
            Some((_, spec)) => Err(format!("one of its spellings leaves out the register `{}`", spec.name)),
            None => Ok(()),
        }
    }

    pub(super) fn mentions(&self, wanted: usize) -> bool {
        self.pieces.iter().any(|piece| matches!(piece, Piece::Operand { operand, .. } if *operand == wanted))
    }
}

/// The words and single marks of literal text, without its blanks.
pub(super) fn tokens(mut literal: &str) -> impl Iterator<Item = &str> {
    std::iter::from_fn(move || {
        literal = literal.trim_start();
        let first = literal.chars().next()?;
        let (token, rest) = if is_word_character(first) {
            split_while(literal, is_word_character)
        } else {
            literal.split_at(first.len_utf8())
        };
        literal = rest;
        Some(token)
    })
}

fn declare(
    placeholder: &Placeholder,
    machine: &Machine,
    operands: &mut Vec<OperandSpec>,
) -> Result<usize, String> {
    let name = placeholder.name;
    if let Some(known) = operands.iter().position(|spec| spec.name == name) {
        return Ok(known);
    }
    let kind = placeholder.kind.ok_or(format!("the first `<{name}>` needs a class or an immediate type"))?;
    let kind = match (machine.registers.class_named(kind), machine.immediates.get(kind)) {
        (Some(class), None) => OperandKind::Register(class),
        (None, Some(immediate)) => OperandKind::Immediate(immediate.clone()),
        (None, None) => return Err(format!("`{kind}` is neither a register class nor an immediate type")),
        (Some(_), Some(_)) => return Err(format!("`{kind}` is both a register class and an immediate type")),
    };
    operands.push(OperandSpec { name: name.to_owned(), kind, forwarded: false });
    Ok(operands.len() - 1)
}

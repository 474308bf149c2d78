//! Tells a malformed line from a well-formed instruction that the description lacks.
//!
//! Refusing valid input is the worse mistake, so only what no assembler would take counts as malformed.

use fugato_base::{Diagnostic, Span};
use fugato_machine::{Machine, Mismatch};

use crate::lexer::is_name_character;

/// The error in `text`, which starts at byte `start` of its file and matched no form.
pub(crate) fn diagnose(
    text: &str,
    start: usize,
    mismatch: Mismatch,
    machine: &Machine,
) -> Option<Diagnostic> {
    let (at, length, message) = punctuation(text, machine).or_else(|| operands(text, mismatch, machine))?;
    Some(Diagnostic::at(Span::new(start + at, start + at + length), message))
}

type Finding = (usize, usize, String);

fn punctuation(text: &str, machine: &Machine) -> Option<Finding> {
    // Strings and character literals are arguments of macros, which we do not judge.
    if text.contains(['"', '\'']) {
        return None;
    }
    let mut open = Vec::new();
    let mut previous = None;
    for (at, c) in text.char_indices().filter(|(_, c)| !c.is_whitespace()) {
        let finding = |message: String| Some((at, c.len_utf8(), message));
        match (previous, c) {
            (None, _) if !is_name_character(c) => {
                return finding("expected an instruction, a label or a directive".into());
            }
            (Some(',' | '[' | '(' | '{' | '#' | '='), ',') | (Some(',' | '#' | '['), ']' | ')' | '}') => {
                return finding("an operand is missing here".into());
            }
            (_, '[') => open.push((at, ']')),
            (_, '(') => open.push((at, ')')),
            (_, '{') => open.push((at, '}')),
            (_, ']' | ')' | '}') if open.pop().map(|(_, closer)| closer) != Some(c) => {
                return finding(format!("this `{c}` closes nothing"));
            }
            // Some cores mark a register that is tested with a `?`.
            (Some('0'..='9'), '?') if machine.syntax.bundle_end.is_some() => {}
            (_, '?' | '`' | '\\') => return finding(format!("unexpected `{c}`")),
            _ if !c.is_ascii_graphic() && !c.is_alphanumeric() => {
                return finding(format!("unexpected character {c:?}"));
            }
            _ => {}
        }
        previous = Some(c);
    }
    match (open.pop(), previous) {
        (Some((at, closer)), _) => Some((at, 1, format!("this bracket has no `{closer}`"))),
        (None, Some(last @ (',' | '#' | '=' | '+' | '-'))) => {
            Some((text.len() - 1, 1, format!("an operand is missing after `{last}`")))
        }
        _ => None,
    }
}

fn operands(text: &str, mismatch: Mismatch, machine: &Machine) -> Option<Finding> {
    let rest = &text[mismatch.reached..];
    if rest.is_empty() {
        return Some((text.len() - 1, 1, "too few operands".into()));
    }
    let word = rest.split(|c: char| !c.is_ascii_alphanumeric() && c != '_' && c != '$').next()?;
    let lower = word.to_ascii_lowercase();
    let stem = lower.trim_end_matches(|c: char| c.is_ascii_digit());
    let registers = &machine.registers;
    let is_out_of_range = stem != lower
        && ["0", "1"].iter().any(|number| registers.find(&format!("{stem}{number}")).is_some())
        && registers.find(&lower).is_none();
    if mismatch.wanted_register && is_out_of_range {
        return Some((mismatch.reached, word.len(), format!("there is no register `{word}`")));
    }
    let before = text[..mismatch.reached]
        .trim_end()
        .rsplit(|c: char| !c.is_ascii_alphanumeric() && c != '$')
        .next()?;
    let names_register = |name: &str| registers.find(&name.to_ascii_lowercase()).is_some();
    (names_register(before) && names_register(word) && !machine.syntax.optional_comma)
        .then(|| (mismatch.reached, word.len(), format!("expected a `,` before `{word}`")))
}

//! Puts registers in place of their aliases, and numbers in place of constants.
//!
//! A name may also be a label, a condition or a keyword, as in `cbz count, count`. The assembler tells by the
//! position, and so do we: of a few readings, the first that the description accepts is the one.

use std::ops::Range;

use fugato_machine::{Machine, OperandKind};
use rustc_hash::FxHashMap;

use crate::lexer::{first_word, is_name_character, quoted_length};

#[derive(Default)]
pub(super) struct Names {
    /// By name in lower case.
    pub aliases: FxHashMap<String, String>,
    pub constants: FxHashMap<String, i64>,
}

#[derive(Clone)]
struct Replacement {
    range: Range<usize>,
    text: String,
    is_register: bool,
}

impl Names {
    /// The plain spelling of an instruction, if it has another.
    pub fn in_instruction(&self, text: &str, machine: &Machine) -> Option<String> {
        let all = self.replacements(text, machine);
        let (_, all_but_last) = all.split_last()?;
        let registers: Vec<Replacement> = all.iter().filter(|one| one.is_register).cloned().collect();
        let mut readings =
            [&[], &registers[..], &all[..], all_but_last].into_iter().map(|some| replace(text, some));
        let plain = readings.find(|reading| self.is_settled(reading, machine));
        Some(plain.unwrap_or_else(|| replace(text, &all))).filter(|plain| plain != text)
    }

    /// The same for a directive whose operands are all registers or numbers.
    pub fn in_directive(&self, text: &str, machine: &Machine) -> Option<String> {
        let all = self.replacements(text, machine);
        (!all.is_empty()).then(|| replace(text, &all))
    }

    /// Whether it is a described instruction, with no register where a label belongs and no constant elsewhere.
    fn is_settled(&self, text: &str, machine: &Machine) -> bool {
        let Ok(instruction) = machine.parse(text) else { return false };
        machine.form(instruction.form).operands.iter().zip(&instruction.operands).all(|(spec, operand)| {
            let (OperandKind::Immediate(kind), Some(symbol)) = (&spec.kind, operand.symbol()) else {
                return true;
            };
            let takes_label = (kind.symbol && kind.prefix.is_empty()) || symbol.relocation.is_some();
            machine.registers.find(&symbol.name).is_none()
                && (takes_label || !self.constants.contains_key(&symbol.name))
        })
    }

    fn replacements(&self, text: &str, machine: &Machine) -> Vec<Replacement> {
        let mut found = Vec::new();
        let mut at = first_word(text).0.len();
        while at < text.len() && !(self.aliases.is_empty() && self.constants.is_empty()) {
            let rest = &text[at..];
            if rest.starts_with(is_name_character) {
                let word = first_word(rest).0;
                found.extend(self.replacement(text, at, word, machine));
                at += word.len();
            } else {
                at += quoted_length(rest).unwrap_or(1);
            }
        }
        found
    }

    fn replacement(&self, text: &str, at: usize, word: &str, machine: &Machine) -> Option<Replacement> {
        let before = text[..at].trim_end();
        let wants_value = before.ends_with(|c| "#:=(*/+".contains(c));
        // An arrangement or a lane may follow the name of a register.
        let stem = word.split('.').next()?.to_ascii_lowercase();
        if let Some(register) = self.aliases.get(&stem).filter(|_| !wants_value) {
            return Some(Replacement {
                range: at..at + stem.len(),
                text: register.clone(),
                is_register: true,
            });
        }
        let value = *self.constants.get(word)?;
        let is_register = !before.ends_with('#') && machine.registers.find(&stem).is_some();
        let text = if value < 0 { format!("({value})") } else { value.to_string() };
        (!is_register).then_some(Replacement { range: at..at + word.len(), text, is_register: false })
    }
}

fn replace(text: &str, replacements: &[Replacement]) -> String {
    let (mut result, mut copied) = (String::new(), 0);
    for replacement in replacements {
        result.extend([&text[copied..replacement.range.start], &replacement.text]);
        copied = replacement.range.end;
    }
    result + &text[copied..]
}

//! Finds the form that a line of assembly spells. Blanks and letter case do not matter.

use std::sync::Arc;

use super::pattern::{Pattern, Piece, tokens, word_bit};
use super::value::{parse_float, parse_value};
use super::{TRAILING_MARK, is_word_character, split_while};
use crate::meaning::Port;
use crate::{
    ClassId, FormId, ImmediateType, Instruction, Machine, Operand, OperandKind, OperandSpec, Reg, Symbol,
};

/// Marks for fillings come from Unicode's private-use area.
const FIRST_MARK: u32 = 0xE000;

/// An operand that stands in a line as a value, not as text, so that it may be virtual.
pub(crate) struct Filling {
    pub operand: Operand,
    pub class: Option<ClassId>,
}

pub(crate) fn filling_mark(number: usize) -> char {
    char::from_u32(FIRST_MARK + number as u32).unwrap_or(char::REPLACEMENT_CHARACTER)
}

/// How close a line came to being a described instruction.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Mismatch {
    /// The furthest byte of the line that any form reached.
    pub reached: usize,
    /// Whether some form wanted a register there.
    pub wanted_register: bool,
}

impl ImmediateType {
    /// Moves an operator such as `@GOT` out of the name. One that the type does not list stays there.
    fn with_trailing_relocation(&self, mut symbol: Symbol) -> Symbol {
        if let Some(at) = symbol.name.rfind(TRAILING_MARK)
            && let Some(operator) =
                self.relocations.iter().find(|known| known.eq_ignore_ascii_case(&symbol.name[at..]))
        {
            symbol.name.truncate(at);
            symbol.relocation = Some(operator.clone());
        }
        symbol
    }

    pub(crate) fn needs_long_encoding(&self, operand: &Operand) -> bool {
        let too_long = match operand {
            Operand::Imm(value) => !self.fits(*value),
            Operand::Symbol(symbol) => symbol.long || !self.symbol,
            Operand::Reg(_) | Operand::Zero => false,
        };
        self.always_long || (too_long && self.long_prefix.is_some())
    }
}

impl Machine {
    /// Parses one instruction, without label or comment. Of several forms that fit, the first described wins.
    pub fn parse(&self, text: &str) -> Result<Instruction, Mismatch> {
        self.parse_filled(text, &[])
    }

    /// Whether the operand is a valid value for the placeholder.
    pub fn accepts(&self, spec: &OperandSpec, operand: &Operand) -> bool {
        match (&spec.kind, operand) {
            (OperandKind::Register(class), Operand::Reg(reg)) => self.registers.class(*class).contains(*reg),
            (OperandKind::Register(class), Operand::Zero) => self.registers.class(*class).zero.is_some(),
            (OperandKind::Immediate(kind), Operand::Imm(value)) => {
                let word = 1i128 << self.memory.address_bits;
                kind.fits(*value)
                    || (kind.long_prefix.is_some() && (-word / 2..word).contains(&i128::from(*value)))
            }
            (OperandKind::Immediate(kind), Operand::Symbol(symbol)) => match &symbol.relocation {
                Some(operator) => kind.relocations.contains(operator),
                None => kind.symbol || kind.long_prefix.is_some(),
            },
            _ => false,
        }
    }

    /// Whether the form accepts these operands, each by itself and all together.
    pub fn is_valid(&self, instruction: &Instruction) -> bool {
        let (form, operands) = (self.form(instruction.form), &instruction.operands);
        operands.len() == form.operands.len()
            && form.operands.iter().zip(operands).all(|(spec, operand)| self.accepts(spec, operand))
            && self.spellings(instruction.form).allows(operands)
            && self.keeps_distinct(instruction)
    }

    fn keeps_distinct(&self, instruction: &Instruction) -> bool {
        let form = self.form(instruction.form);
        let is_listed = |port: &&Port| port.operand().is_some_and(|at| form.distinct.contains(&at));
        let written = form.meaning.writes.iter().map(|write| &write.port).filter(is_listed);
        let listed = written.clone().chain(form.meaning.reads.iter().filter(is_listed));
        // The zero register, which has no unit, clashes with itself too.
        let clash = |one: &Port, other: &Port| {
            one.location != other.location && self.unit(instruction, one) == self.unit(instruction, other)
        };
        !written.clone().any(|one| listed.clone().any(|other| clash(one, other)))
    }

    pub(crate) fn parse_filled(&self, text: &str, fillings: &[Filling]) -> Result<Instruction, Mismatch> {
        let lower = text.to_ascii_lowercase();
        let words = lower.split(|c| !is_word_character(c)).filter(|word| !word.is_empty()).chain([""]);
        let present = words.clone().fold(0, |bits, word| bits | word_bit(word));
        let mut candidates: Vec<FormId> =
            words.flat_map(|word| self.forms.with_keyword(word)).copied().collect();
        // The lists are sorted already, which the stable sort makes use of.
        candidates.sort();
        candidates.dedup();

        let after_word = self.syntax.optional_word.as_deref().and_then(|word| lower.strip_prefix(word));
        let start = after_word
            .filter(|rest| rest.starts_with([' ', '\t']))
            .map_or(0, |rest| lower.len() - rest.len());
        let mut matcher = Matcher {
            machine: self,
            text,
            lower: &lower,
            fillings,
            start,
            at: 0,
            closest: Mismatch::default(),
        };
        // Patterns whose words are absent are tried only to learn how close a bad line came.
        for absent in [!present, 0] {
            for &form in &candidates {
                let spellings = self.spellings(form);
                let mut patterns = spellings.patterns.iter().filter(|pattern| pattern.words & absent == 0);
                if let Some(operands) = patterns.find_map(|pattern| matcher.run(pattern, &spellings.operands))
                    && spellings.allows(&operands)
                {
                    return Ok(Instruction { form, operands });
                }
            }
        }
        Err(matcher.closest)
    }
}

struct Matcher<'a> {
    machine: &'a Machine,
    text: &'a str,
    lower: &'a str,
    fillings: &'a [Filling],
    /// Where the instruction starts, after any word that means nothing.
    start: usize,
    at: usize,
    closest: Mismatch,
}

impl<'a> Matcher<'a> {
    fn run(&mut self, pattern: &Pattern, specs: &[OperandSpec]) -> Option<Vec<Operand>> {
        self.at = self.start;
        let mut operands: Vec<Option<Operand>> = Vec::new();
        for piece in &pattern.pieces {
            match piece {
                Piece::Literal(literal) => {
                    if !tokens(literal).all(|token| self.literal(token)) {
                        return self.fail(false);
                    }
                }
                Piece::Operand { operand, member } => {
                    self.skip_blanks();
                    if self.machine.syntax.optional_comma && self.eat(",") {
                        self.skip_blanks();
                    }
                    let start = self.at;
                    operands.resize(specs.len(), None);
                    let found = self.operand(&specs[*operand], *member);
                    if found.is_none() || (operands[*operand].is_some() && operands[*operand] != found) {
                        self.at = start;
                        return self.fail(matches!(specs[*operand].kind, OperandKind::Register(_)));
                    }
                    operands[*operand] = found;
                }
            }
        }
        self.skip_blanks();
        if !self.rest().is_empty() {
            return self.fail(false);
        }
        operands.resize(specs.len(), None);
        Some(operands.into_iter().map(|operand| operand.unwrap_or(Operand::Imm(0))).collect())
    }

    fn fail<T>(&mut self, wanted_register: bool) -> Option<T> {
        if self.at > self.closest.reached {
            self.closest = Mismatch { reached: self.at, wanted_register };
        } else if self.at == self.closest.reached {
            self.closest.wanted_register |= wanted_register;
        }
        None
    }

    fn rest(&self) -> &'a str {
        &self.lower[self.at..]
    }

    fn skip_blanks(&mut self) {
        self.at = self.lower.len() - self.rest().trim_start().len();
    }

    fn eat(&mut self, text: &str) -> bool {
        let found = self.rest().starts_with(text);
        self.at += if found { text.len() } else { 0 };
        found
    }

    fn literal(&mut self, token: &str) -> bool {
        self.skip_blanks();
        if !token.starts_with(is_word_character) {
            return self.eat(token)
                || self.machine.syntax.optional_mark.is_some_and(|mark| token.starts_with(mark));
        }
        let word = split_while(self.rest(), is_word_character).0;
        word.eq_ignore_ascii_case(token) && self.eat(word)
    }

    fn operand(&mut self, spec: &OperandSpec, member: Option<u32>) -> Option<Operand> {
        let operand = match &spec.kind {
            OperandKind::Register(class) => self.register(*class, member)?,
            OperandKind::Immediate(kind) => match self.immediate(kind)? {
                Operand::Imm(value) => Operand::Imm(kind.wrapped(value)),
                symbol => symbol,
            },
        };
        self.machine.accepts(spec, &operand).then_some(operand)
    }

    fn filling(&mut self) -> Option<&'a Filling> {
        let mark = self.rest().chars().next()?;
        let filling = self.fillings.get(u32::from(mark).checked_sub(FIRST_MARK)? as usize)?;
        self.at += mark.len_utf8();
        Some(filling)
    }

    fn register(&mut self, class: ClassId, member: Option<u32>) -> Option<Operand> {
        let registers = &self.machine.registers;
        let class = registers.class(class);
        let named = if let Some(filling) = self.filling() {
            let given = registers.class(filling.class?);
            let same_view = (given.file, given.bits) == (class.file, class.bits)
                && (member.is_some() || given.tuple == class.tuple);
            same_view.then(|| filling.operand.clone())?
        } else {
            // The name of a pair may have a colon in it, and a name with a cluster's number a dot.
            let long = split_while(self.rest(), |c| is_word_character(c) || c == ':' || c == '.').0;
            let pair = split_while(long, |c| c != '.').0;
            let short = split_while(long, is_word_character).0;
            let find = |name: &str| {
                class.find(name).map(Operand::Reg).or(class.names_zero(name).then_some(Operand::Zero))
            };
            let (name, operand) =
                [long, pair, short].into_iter().find_map(|name| Some((name, find(name)?)))?;
            self.at += name.len();
            operand
        };
        let (Operand::Reg(reg), Some(member)) = (&named, member) else { return Some(named) };
        let index = match reg.virtual_number() {
            Some(_) => reg.index - member,
            None => (i64::from(reg.index) - i64::from(member))
                .rem_euclid(registers.file(reg.file).count.into()) as u32,
        };
        Some(Operand::Reg(Reg { file: reg.file, index }))
    }

    fn immediate(&mut self, kind: &ImmediateType) -> Option<Operand> {
        let long = kind.long_prefix.as_ref().is_some_and(|prefix| self.eat(prefix));
        let prefixed = long || self.eat(&kind.prefix);
        let start = self.at;
        let before = kind.relocations.iter().find(|operator| self.eat(operator));
        if let Some(filling) = self.filling() {
            let after = kind.relocations.iter().find(|operator| self.eat(&operator.to_ascii_lowercase()));
            return filling.class.is_none().then(|| match &filling.operand {
                Operand::Symbol(symbol) => {
                    let relocation = before.or(after).or(symbol.relocation.as_ref()).cloned();
                    Operand::Symbol(Arc::new(Symbol { long, relocation, ..Symbol::clone(symbol) }))
                }
                other => other.clone(),
            });
        }
        self.at = start;
        match self.machine.syntax.optional_mark {
            None if !prefixed => return None,
            // A branch by a number may have the mark too, although a label does without.
            Some(mark) if kind.prefix.is_empty() => drop(self.eat(mark.encode_utf8(&mut [0; 4]))),
            _ => {}
        }
        self.skip_blanks();
        if let Some(bits) = kind.float {
            let (pattern, length) = parse_float(self.rest(), bits)?;
            self.at += length;
            return Some(Operand::Imm(pattern as i64));
        }
        let relocation = kind.relocations.iter().find(|operator| self.eat(operator)).cloned();
        let (value, length) = parse_value(&self.text[self.at..])?;
        self.at += length;
        match value {
            Operand::Symbol(symbol) if self.machine.registers.is_marked_like_one(&symbol.name) => None,
            // Without its prefix, a bare name is more likely a register or a keyword of another form.
            Operand::Symbol(symbol) => (prefixed || relocation.is_some()).then(|| {
                let symbol = Symbol { relocation, long, ..Symbol::clone(&symbol) };
                Operand::Symbol(Arc::new(kind.with_trailing_relocation(symbol)))
            }),
            number => {
                number.imm()?.checked_mul(kind.scale()).filter(|_| relocation.is_none()).map(Operand::Imm)
            }
        }
    }
}

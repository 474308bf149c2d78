//! The values of labels, of assigned symbols, and of the symbols that a file only uses.

use fugato_asm::{Module, Statement};
use fugato_machine::{Meaning, Symbol, parse_value};
use rustc_hash::FxHashMap;

use crate::Region;
use crate::library::LibraryFunction;

/// Symbols from outside the file get addresses from here on, at which there is no memory.
const FIRST_OUTSIDE: u64 = 0x0010_0000;
const OUTSIDE_BYTES: u64 = 16;
/// The global offset table, from which position-independent code loads addresses.
const OFFSET_TABLE: u64 = 0x0180_0000;
/// How long a chain of assignments that refer forward may be.
const MOST_ROUNDS: usize = 8;

#[derive(Debug)]
pub(crate) struct Outside {
    pub name: String,
    /// What a call of it does, if that is known.
    pub routine: Option<Routine>,
}

#[derive(Debug)]
pub(crate) enum Routine {
    Library(LibraryFunction),
    Described(Meaning),
}

#[derive(Debug)]
pub(super) struct Symbols<'m> {
    module: &'m Module<'m>,
    /// By statement.
    addresses: Vec<Option<u64>>,
    /// For each assigned name, the statements that assign it, in order, and the values that are known.
    assigned: FxHashMap<&'m str, Vec<(usize, Option<u64>)>>,
    outside: Vec<Outside>,
    outside_numbers: FxHashMap<String, usize>,
    /// For each address in the offset table, the number of its entry.
    table_entries: FxHashMap<u64, usize>,
}

impl<'m> Symbols<'m> {
    pub fn new(module: &'m Module<'m>) -> Self {
        let mut symbols = Self {
            module,
            addresses: vec![None; module.statements.len()],
            assigned: FxHashMap::default(),
            outside: Vec::new(),
            outside_numbers: FxHashMap::default(),
            table_entries: FxHashMap::default(),
        };
        for (statement, name, _) in assignments(module) {
            symbols.assigned.entry(name).or_default().push((statement, None));
        }
        symbols.evaluate_assignments();
        symbols
    }

    pub fn place(&mut self, statement: usize, address: u64) {
        self.addresses[statement] = Some(address);
    }

    pub fn assign(&mut self, name: &'m str, statement: usize, value: u64) {
        let values = self.assigned.entry(name).or_default();
        match values.binary_search_by_key(&statement, |&(at, _)| at) {
            Ok(at) => values[at].1 = Some(value),
            Err(at) => values.insert(at, (statement, Some(value))),
        }
    }

    /// Evaluates as many assignments as the addresses that are known so far allow.
    pub fn evaluate_assignments(&mut self) {
        let mut pending: Vec<_> = assignments(self.module).collect();
        for _ in 0..MOST_ROUNDS {
            pending.retain(|&(statement, name, expression)| {
                self.constant(expression, statement)
                    .map(|value| self.assign(name, statement, value))
                    .is_none()
            });
        }
    }

    /// The value of a name that the file defines, as seen from a statement.
    pub fn defined(&self, name: &str, from: usize) -> Option<u64> {
        if name == "." {
            return *self.addresses.get(from)?;
        }
        if name == "_GLOBAL_OFFSET_TABLE_" {
            return Some(OFFSET_TABLE);
        }
        if let Some(label) = self.module.resolve(name, from) {
            return self.addresses[label];
        }
        let values = self.assigned.get(name)?;
        values[values.partition_point(|&(at, _)| at < from).saturating_sub(1)].1
    }

    /// The value of an expression in names that the file defines.
    pub fn constant(&self, expression: &str, statement: usize) -> Option<u64> {
        evaluate(expression, |name| self.defined(name, statement))
    }

    /// The value of an expression that is stored at `address`. It may point outside the file.
    pub fn datum(&mut self, expression: &str, statement: usize, address: u64) -> Option<u64> {
        evaluate(expression, |name| match name {
            "." => Some(address),
            _ => self.defined(name, statement).or_else(|| self.outside(name, true)),
        })
    }

    pub fn operand(&mut self, symbol: &Symbol, statement: usize, may_be_unknown: bool) -> Option<u64> {
        let machine = self.module.machine;
        let name = symbol.name.split('@').next()?;
        let address = self.defined(name, statement).or_else(|| self.outside(name, may_be_unknown))?;
        machine.relocate(symbol, address).or_else(|| {
            let next = self.table_entries.len();
            let number = *self.table_entries.entry(address).or_insert(next);
            let entry = OFFSET_TABLE + (number * self.pointer_bytes()) as u64;
            machine.relocate_through_table(symbol, OFFSET_TABLE, entry)
        })
    }

    fn pointer_bytes(&self) -> usize {
        self.module.machine.memory.address_bits as usize / 8
    }

    pub fn offset_table(&self) -> Region {
        let width = self.pointer_bytes();
        let mut bytes = vec![0; self.table_entries.len() * width];
        for (address, number) in &self.table_entries {
            bytes[number * width..][..width].copy_from_slice(&address.to_le_bytes()[..width]);
        }
        Region { name: "the global offset table".to_owned(), start: OFFSET_TABLE, bytes, writable: false }
    }

    fn outside(&mut self, name: &str, may_be_unknown: bool) -> Option<u64> {
        if self.assigned.contains_key(name) {
            return None;
        }
        let number = *self.outside_numbers.entry(name.to_owned()).or_insert_with(|| {
            let machine = self.module.machine;
            let described = machine.routine(name).map(Routine::Described);
            let routine =
                described.or(LibraryFunction::named(machine.routine_alias(name)).map(Routine::Library));
            self.outside.push(Outside { name: name.to_owned(), routine });
            self.outside.len() - 1
        });
        let address = FIRST_OUTSIDE + number as u64 * OUTSIDE_BYTES;
        (address < OFFSET_TABLE && (may_be_unknown || self.outside[number].routine.is_some()))
            .then_some(address)
    }

    pub fn outside_at(&self, address: u64) -> Option<&Outside> {
        self.outside.get(usize::try_from(address.checked_sub(FIRST_OUTSIDE)? / OUTSIDE_BYTES).ok()?)
    }
}

/// Each statement that assigns a symbol, with the symbol and the expression.
fn assignments<'m>(module: &'m Module) -> impl Iterator<Item = (usize, &'m str, &'m str)> {
    let assignment = |(at, statement): (usize, &'m Statement)| {
        let directive = statement.directive()?;
        let (name, expression) = match &*directive.name {
            ".set" | ".equ" | ".equiv" => directive.arguments.split_once(',')?,
            _ if directive.arguments.starts_with('=') => module.code(statement.span).split_once('=')?,
            _ => return None,
        };
        Some((at, name.trim(), expression))
    };
    module.statements.iter().enumerate().filter_map(assignment)
}

/// Replaces each name by its value, and leaves the arithmetic to the parser of operands.
fn evaluate(expression: &str, mut value_of: impl FnMut(&str) -> Option<u64>) -> Option<u64> {
    let in_word = |c: char| c.is_alphanumeric() || matches!(c, '_' | '.' | '$');
    let mut numbers = String::new();
    for piece in expression.trim().split_inclusive(|c| !in_word(c)) {
        let word = piece.trim_end_matches(|c| !in_word(c));
        if word.is_empty() || parse_value(word).is_some_and(|(value, _)| value.imm().is_some()) {
            numbers += piece;
        } else {
            numbers += &format!("{}{}", value_of(word)?, &piece[word.len()..]);
        }
    }
    let (value, length) = parse_value(&numbers)?;
    value.imm().filter(|_| length == numbers.len()).map(|value| value as u64)
}

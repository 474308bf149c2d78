//! What the checker knows: which places of the allocated code hold the value of each unit of the original.
//!
//! Within a block, places hold tokens, and each unit of the original has the set of tokens that equal it.
//! A move then changes one entry, however many names a value has.

use std::collections::BTreeMap;

use fugato_asm::routine::{Action, Op, Place, Routine, SlotId, SlotOperand};
use fugato_machine::{FileId, Instruction, Machine, Reg};
use rustc_hash::FxHashMap;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
enum Location {
    Unit(Reg),
    /// A slot and an offset in it.
    Frame(SlotId, i64),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
enum Token {
    /// Whatever that place held at the block's start.
    Entry(Location),
    /// A constant's number, and which member of it.
    Constant(usize, usize),
    Computed(usize),
}

#[derive(Clone, Debug, PartialEq)]
enum Value {
    /// Any place will do for it.
    Undefined,
    /// So many low bits of it matter.
    Equal { tokens: Vec<Token>, bits: u32 },
}

/// The values of the original's live units at a block's start. No token among them is a computed one.
#[derive(Clone)]
pub(super) struct Facts(BTreeMap<Reg, Value>);

impl Facts {
    pub fn on_entry(machine: &Machine) -> Self {
        let value =
            |unit: Reg| Value::Equal { tokens: vec![Token::Entry(Location::Unit(unit))], bits: u32::MAX };
        Self(machine.registers.units().map(|unit| (unit, value(unit))).collect())
    }

    /// Keeps what also holds on another path, and tells whether anything was lost.
    pub fn meet(&mut self, other: &Self) -> bool {
        let mut has_changed = false;
        for (name, value) in &mut self.0 {
            let met = match (&*value, &other.0[name]) {
                (_, Value::Undefined) => continue,
                (Value::Undefined, known) => known.clone(),
                (Value::Equal { tokens, bits }, Value::Equal { tokens: others, bits: other_bits }) => {
                    Value::Equal {
                        tokens: tokens.iter().copied().filter(|token| others.contains(token)).collect(),
                        bits: *bits.max(other_bits),
                    }
                }
            };
            has_changed |= std::mem::replace(value, met) != *value;
        }
        has_changed
    }
}

/// Numbers the operations that make constants, whatever register they make them in.
#[derive(Default)]
pub(super) struct Constants(FxHashMap<Constant, usize>);

type Constant = (Option<Instruction>, Option<SlotOperand>, Option<Place>);

impl Constants {
    fn number(&mut self, op: &Op) -> usize {
        let mut anonymous = op.clone();
        anonymous.rename(|_| Reg { file: FileId(0), index: 0 });
        let place = if let Action::Address { place, .. } = op.action { Some(place) } else { None };
        let next = self.0.len();
        *self.0.entry((anonymous.instruction().cloned(), op.slot, place)).or_insert(next)
    }
}

/// A token, of which so many low bits are intact.
type Content = (Token, u32);

pub(super) struct State<'a> {
    machine: &'a Machine,
    original: &'a Routine,
    names: FxHashMap<Reg, Value>,
    /// The places that the block has written.
    contents: FxHashMap<Location, Content>,
    /// How many computed tokens there are.
    computed: usize,
}

impl<'a> State<'a> {
    pub fn new(machine: &'a Machine, original: &'a Routine, facts: &Facts) -> Self {
        let names = facts.0.iter().map(|(&name, value)| (name, value.clone())).collect();
        Self { machine, original, names, contents: FxHashMap::default(), computed: 0 }
    }

    /// What is known of those units, in the terms of the next block.
    pub fn facts(&self, names: impl Iterator<Item = Reg>) -> Facts {
        let mut holders: FxHashMap<Token, Vec<(Location, u32)>> = FxHashMap::default();
        for (&location, &(token, bits)) in &self.contents {
            holders.entry(token).or_default().push((location, bits));
        }
        let restated = |value: Value| {
            let Value::Equal { tokens: old, bits } = value else { return Value::Undefined };
            let lasts = |token: &Token| match token {
                Token::Entry(location) => !self.contents.contains_key(location),
                Token::Constant(..) => true,
                Token::Computed(_) => false,
            };
            let moved = old
                .iter()
                .filter_map(|token| holders.get(token))
                .flatten()
                .filter(|(_, intact)| *intact >= bits);
            let mut tokens: Vec<Token> = moved.map(|&(location, _)| Token::Entry(location)).collect();
            tokens.extend(old.iter().copied().filter(lasts));
            tokens.sort();
            Value::Equal { tokens, bits }
        };
        Facts(names.map(|name| (name, restated(self.value(name)))).collect())
    }

    /// Fails unless the unit holds the value of that name.
    pub fn expect(&self, name: Reg, unit: Reg) -> Result<(), String> {
        let (token, intact) = self.content(Location::Unit(unit));
        match self.value(name) {
            Value::Equal { tokens, bits } if intact < bits || !tokens.contains(&token) => {
                let registers = &self.machine.registers;
                Err(format!("{} does not hold {}", registers.unit_name(unit), registers.unit_name(name)))
            }
            _ => Ok(()),
        }
    }

    /// Follows a move of the original.
    pub fn move_names(&mut self, op: &Op, constants: &mut Constants) {
        let writes = op.writes(self.machine);
        let values: Vec<Value> = match op.action {
            Action::Copy { .. } => op.reads(self.machine).into_iter().map(|name| self.value(name)).collect(),
            Action::Undefined { .. } => vec![Value::Undefined; writes.len()],
            _ => {
                let number = constants.number(op);
                (0..writes.len())
                    .map(|member| Value::Equal {
                        tokens: vec![Token::Constant(number, member)],
                        bits: u32::MAX,
                    })
                    .collect()
            }
        };
        writes.into_iter().zip(values).for_each(|(name, value)| self.name(name, value));
    }

    /// Follows a move of the allocated code.
    pub fn move_contents(&mut self, op: &Op, constants: &mut Constants) {
        let machine = self.machine;
        let units = |units: Vec<Reg>| Vec::from_iter(units.into_iter().map(Location::Unit));
        let frame = |first: Reg, count: u32, place: Place| {
            let bytes = machine.registers.file(first.file).bits.div_ceil(8);
            Vec::from_iter(
                (0..count)
                    .map(|member| Location::Frame(place.slot, place.offset + i64::from(member * bytes))),
            )
        };
        let (to, from) = match op.action {
            Action::Save { from, units: count, place } => {
                (frame(from, count, place), units(op.reads(machine)))
            }
            Action::Restore { to, units: count, place } => {
                (units(op.writes(machine)), frame(to, count, place))
            }
            _ => (units(op.writes(machine)), units(op.reads(machine))),
        };
        let contents: Vec<Content> = match op.action {
            Action::Copy { .. } | Action::Save { .. } | Action::Restore { .. } => {
                from.into_iter().map(|place| self.content(place)).collect()
            }
            Action::Undefined { .. } => return,
            _ => {
                let number = constants.number(op);
                (0..to.len()).map(|member| (Token::Constant(number, member), u32::MAX)).collect()
            }
        };
        let width = op.spans(machine).iter().map(|span| machine.registers.file(span.first.file).bits).min();
        for (location, (token, bits)) in to.into_iter().zip(contents) {
            self.contents.insert(location, (token, bits.min(width.unwrap_or(bits))));
        }
    }

    /// Follows an operation that both routines have, whose reads agree.
    pub fn compute(&mut self, old: &Op, new: &Op) {
        let abi = &self.machine.abi;
        if new.is_call() {
            for unit in self.machine.registers.units().filter(|unit| !abi.reserved.contains(unit)) {
                let preserved = abi.callee_saved.iter().find(|(saved, _)| *saved == unit);
                self.damage(unit, preserved.map_or(0, |&(_, bits)| bits));
            }
        }
        if let Action::Opaque(opaque) = &new.action {
            opaque.clobbers.iter().for_each(|&unit| self.damage(unit, 0));
        }
        for (name, unit) in old.writes(self.machine).into_iter().zip(new.writes(self.machine)) {
            self.computed += 1;
            let token = Token::Computed(self.computed);
            self.contents.insert(Location::Unit(unit), (token, u32::MAX));
            self.name(name, Value::Equal { tokens: vec![token], bits: u32::MAX });
        }
    }

    /// Only so many bits of the unit stay as they were. That holds for the original's use of it too.
    fn damage(&mut self, unit: Reg, kept: u32) {
        let (token, bits) = self.content(Location::Unit(unit));
        self.contents.insert(Location::Unit(unit), (token, bits.min(kept)));
        match self.names.get_mut(&unit) {
            Some(Value::Equal { bits, .. }) if kept > 0 => *bits = kept.min(*bits),
            _ => drop(self.names.insert(unit, Value::Undefined)),
        }
    }

    fn name(&mut self, name: Reg, mut value: Value) {
        let registers = &self.machine.registers;
        if let (Value::Equal { bits, .. }, Some(whole)) = (&mut value, self.original.virtual_of(name)) {
            *bits = registers.class(whole.class).bits.min(*bits);
        }
        self.names.insert(name, value);
    }

    fn value(&self, name: Reg) -> Value {
        let width = self.machine.registers.file(name.file).bits;
        match self.names.get(&name) {
            Some(Value::Undefined) => Value::Undefined,
            Some(Value::Equal { tokens, bits }) => {
                Value::Equal { tokens: tokens.clone(), bits: width.min(*bits) }
            }
            None => Value::Equal { tokens: Vec::new(), bits: width },
        }
    }

    fn content(&self, location: Location) -> Content {
        self.contents.get(&location).copied().unwrap_or((Token::Entry(location), u32::MAX))
    }
}

//! Values that must be given registers together.
//!
//! An instruction that overwrites an operand ties two values to one register, and a tuple sets values
//! side by side. A web takes a new name in each iteration, unless it is *pinned*: a cycle of ties, as
//! an accumulator has, or a fixed register, holds it to one name.

use std::collections::BTreeMap;

use fugato_machine::{FileId, Reg};

use super::{Body, Place, operand_of};

#[derive(Clone, Debug)]
pub(crate) struct Web {
    pub file: FileId,
    /// The register that it must have.
    pub fixed: Option<Reg>,
    pub is_pinned: bool,
    /// For each of its units, the values that pass through one name of it, in that order.
    pub slots: Vec<Vec<usize>>,
}

/// Iteration `i` finds the value in unit `slot` of the web's name number `i + shift`.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Seat {
    pub web: usize,
    pub slot: u32,
    pub shift: i64,
}

#[derive(Clone, Debug)]
pub(crate) struct Webs {
    pub all: Vec<Web>,
    /// By value. A dead one has none.
    seats: Vec<Option<Seat>>,
}

/// What the operands of a body demand of its values.
#[derive(Default)]
struct Bonds {
    /// For each value, its neighbours, each with that one's shift less its own.
    neighbours: BTreeMap<usize, Vec<(usize, i64)>>,
    /// For each value, the homes of the first and last unit of the tuples that it is in.
    extents: BTreeMap<usize, (u32, u32)>,
    fixed: BTreeMap<usize, Reg>,
}

impl Webs {
    pub fn new(body: &Body) -> Self {
        let bonds = Bonds::new(body);
        let mut webs = Self { all: Vec::new(), seats: vec![None; body.values.len()] };
        for &value in bonds.extents.keys() {
            if webs.seats[value].is_none() {
                webs.add(body, &bonds, value);
            }
        }
        webs
    }

    pub fn seat(&self, value: usize) -> Seat {
        self.seats[value].expect("a value that is in use has a seat")
    }

    pub fn of(&self, value: usize) -> &Web {
        &self.all[self.seat(value).web]
    }

    /// Whether the value stays in its register for as long as anything wants to read it.
    pub fn outlives_its_uses(&self, value: usize) -> bool {
        let web = self.of(value);
        !web.is_pinned && web.slots[self.seat(value).slot as usize].last() == Some(&value)
    }

    /// Whether some value is read after a later iteration has surely begun to use its web.
    pub fn need_several_names(&self, body: &Body) -> bool {
        let lag = |value: usize| {
            let slot = &self.of(value).slots[self.seat(value).slot as usize];
            self.seat(slot[0]).shift - self.seat(value).shift
        };
        let read = body.sources().filter_map(super::Source::value);
        let written =
            body.in_loop().flat_map(|(_, operation)| &operation.outputs).map(|&(_, value)| (value, 0));
        read.chain(written).any(|(value, distance)| lag(value) + i64::from(distance) > 1)
    }

    fn add(&mut self, body: &Body, bonds: &Bonds, first: usize) {
        let mut shifts = BTreeMap::from([(first, 0)]);
        let (mut pending, mut is_pinned) = (vec![first], false);
        while let Some(value) = pending.pop() {
            for &(other, difference) in bonds.neighbours.get(&value).into_iter().flatten() {
                let wanted = shifts[&value] + difference;
                pending.extend((!shifts.contains_key(&other)).then_some(other));
                is_pinned |= *shifts.entry(other).or_insert(wanted) != wanted;
            }
        }
        let fixed = shifts.keys().find_map(|value| bonds.fixed.get(value)).copied();
        let is_pinned = is_pinned || fixed.is_some();
        let extents = || shifts.keys().map(|value| bonds.extents[value]);
        let low = extents().map(|(low, _)| low).min().unwrap_or(0);
        let high = extents().map(|(_, high)| high).max().unwrap_or(0);

        let mut slots = vec![Vec::new(); (high - low + 1) as usize];
        for (value, shift) in shifts {
            let slot = body.values[value].home.index - low;
            self.seats[value] =
                Some(Seat { web: self.all.len(), slot, shift: if is_pinned { 0 } else { shift } });
            slots[slot as usize].push(value);
        }
        let rank = |at: usize| body.operations[at].precedes.map_or((at, 1), |reader| (reader, 0));
        for slot in &mut slots {
            slot.sort_by_key(|&value| (-self.seat(value).shift, body.values[value].operation.map(rank)));
        }
        self.all.push(Web { file: body.values[first].home.file, fixed, is_pinned, slots });
    }
}

impl Bonds {
    fn new(body: &Body) -> Self {
        let mut bonds = Self::default();
        let mut first_in_fixed: BTreeMap<Reg, usize> = BTreeMap::new();
        for operation in body.operations.iter().filter(|operation| operation.place != Place::Dead) {
            let mut first_in_operand: BTreeMap<u32, (usize, u32)> = BTreeMap::new();
            for (unit, value, distance) in operation.bindings() {
                let home = body.values[value].home.index;
                let siblings = || {
                    body.machine
                        .operand_units(&operation.instruction)
                        .filter(|&other| operand_of(other) == operand_of(unit))
                };
                let below = siblings().filter(|other| other.index < unit.index).count() as u32;
                let above = siblings().filter(|other| other.index > unit.index).count() as u32;
                let extent = bonds.extents.entry(value).or_insert((home, home));
                *extent = (extent.0.min(home - below), extent.1.max(home + above));

                let (partner, partner_distance) = match operand_of(unit) {
                    Some(operand) => *first_in_operand.entry(operand).or_insert((value, distance)),
                    None => {
                        bonds.fixed.insert(value, unit);
                        (*first_in_fixed.entry(unit).or_insert(value), distance)
                    }
                };
                bonds.join(value, partner, i64::from(partner_distance) - i64::from(distance));
            }
        }
        // A constant may be needed only after the loop.
        for (value, _) in body.results.iter().filter_map(|(_, source)| source.value()) {
            let home = body.values[value].home.index;
            bonds.extents.entry(value).or_insert((home, home));
        }
        bonds
    }

    fn join(&mut self, value: usize, other: usize, difference: i64) {
        self.neighbours.entry(value).or_default().push((other, difference));
        self.neighbours.entry(other).or_default().push((value, -difference));
    }
}

//! Where the registers of one file are live and referred to, and which of them hold equal values.
//!
//! Operations are numbered through the blocks. Operation `i` reads at point `2i` and writes at point `2i + 1`.

use fugato_asm::routine::{Action, LiveUnits, LoopNest, Op, Routine};
use fugato_machine::{Machine, Reg};
use rustc_hash::FxHashMap;

use super::pool::Pool;
use super::tidy;
use crate::occupancy::{FIXED, starts_within};
use crate::timeline::{Point, Segment, Timeline};

pub(super) fn read_point(op: usize) -> Point {
    2 * op as Point
}

pub(super) fn write_point(op: usize) -> Point {
    read_point(op) + 1
}

/// A virtual register that the code refers to.
pub(super) struct Register {
    pub first: Reg,
    /// The tags name values: two units with the same tag at one point are equal there.
    pub members: Vec<Timeline>,
    pub allowed: u128,
    /// How many bits of each unit must survive a call.
    pub bits: u32,
    pub references: Vec<usize>,
    /// The operation that makes its only value, if that can be repeated anywhere.
    pub constant: Option<Op>,
}

/// What one operation does with one register. The sets have a bit for each member.
#[derive(Clone, Copy, Default)]
pub(super) struct Reference {
    pub op: usize,
    pub register: usize,
    pub reads: u128,
    pub writes: u128,
    /// Those that it reads and that must not be overwritten by its results.
    pub holds: u128,
    /// Those that it touches and whose value is read later.
    pub live_after: u128,
}

#[derive(Clone, Copy)]
pub(super) enum End {
    Fixed(u32),
    Member { reference: usize, member: u32 },
}

/// A copy within the file.
#[derive(Clone, Copy)]
pub(super) struct Link {
    pub to: End,
    pub from: End,
}

#[derive(Clone)]
pub(super) struct Site {
    pub block: usize,
    pub depth: u32,
    /// The operation before which its reloads stand: itself, or the first of a block's closing jumps.
    pub reloads_before: usize,
    pub references: std::ops::Range<usize>,
    pub link: Option<Link>,
}

#[derive(Default)]
pub(super) struct Lives {
    pub registers: Vec<Register>,
    /// By a register's first unit.
    pub numbers: FxHashMap<Reg, usize>,
    /// In the order of their operations.
    pub references: Vec<Reference>,
    /// By operation.
    pub sites: Vec<Site>,
    /// By physical unit, where the code itself needs it.
    pub fixed: Vec<Timeline>,
    /// The points at which calls write.
    calls: Vec<Point>,
}

impl Lives {
    pub fn new(machine: &Machine, routine: &Routine, nest: &LoopNest, pool: &Pool) -> Self {
        let write_counts = tidy::write_counts(machine, routine);
        let fixed = vec![Timeline::default(); machine.registers.file(pool.file).count as usize];
        let mut walk = Walk {
            machine,
            routine,
            pool,
            lives: Self { fixed, ..Self::default() },
            lasting_values: lasting_values(machine, routine, &write_counts),
            open: FxHashMap::default(),
            next_value: routine.unit_count(machine),
        };
        let live = LiveUnits::new(machine, routine);
        (0..routine.blocks.len()).for_each(|block| walk.block(block, nest.depths[block], &live));
        let (mut lives, mut constants) = (walk.lives, tidy::constants(machine, routine, &write_counts));
        lives.registers.iter_mut().for_each(|register| register.constant = constants.remove(&register.first));
        for reference in lives.references.iter_mut().filter(|reference| reference.reads != 0) {
            // A constant is made again only as a whole.
            let register = &lives.registers[reference.register];
            if register.constant.is_some() {
                reference.reads = u128::MAX >> (128 - register.members.len());
            }
        }
        lives
    }

    pub fn site_of(&self, reference: usize) -> &Site {
        &self.sites[self.references[reference].op]
    }

    pub fn has_call_in(&self, segment: &Segment) -> bool {
        let first = self.calls.partition_point(|&call| call < segment.start);
        self.calls.get(first).is_some_and(|call| segment.contains(call))
    }
}

/// For each unit by its number, a name for its value at the start of any block. Units that are written once and
/// joined by copies share one: each write dominates its reads, so none of them outlives a new value of the first.
fn lasting_values(machine: &Machine, routine: &Routine, write_counts: &[u32]) -> Vec<usize> {
    fn root(parents: &mut [usize], mut unit: usize) -> usize {
        while parents[unit] != unit {
            parents[unit] = parents[parents[unit]];
            unit = parents[unit];
        }
        unit
    }
    let mut parents: Vec<usize> = (0..write_counts.len()).collect();
    let is_copy = |op: &&Op| matches!(op.action, Action::Copy { to, from, .. } if to.file == from.file);
    let pairs =
        routine.ops().filter(is_copy).flat_map(|op| op.writes(machine).into_iter().zip(op.reads(machine)));
    for (to, from) in pairs.filter(|(to, from)| to.virtual_number().and(from.virtual_number()).is_some()) {
        let (to, from) = (machine.registers.unit_number(to), machine.registers.unit_number(from));
        if write_counts[to] == 1 && write_counts[from] == 1 {
            let joined = root(&mut parents, to);
            parents[joined] = root(&mut parents, from);
        }
    }
    (0..parents.len()).map(|unit| root(&mut parents, unit)).collect()
}

/// A segment that may still grow.
struct Open {
    segment: Segment,
    value: usize,
    /// The latest reference to the unit, and which member it is.
    latest: Option<(usize, u32)>,
}

struct Walk<'a> {
    machine: &'a Machine,
    routine: &'a Routine,
    pool: &'a Pool,
    lives: Lives,
    lasting_values: Vec<usize>,
    open: FxHashMap<Reg, Open>,
    next_value: usize,
}

impl Walk<'_> {
    fn block(&mut self, number: usize, depth: u32, live: &LiveUnits) {
        let block = &self.routine.blocks[number];
        let first = self.lives.sites.len();
        for unit in self.own(live.at_start[number].clone()) {
            let value = self.lasting_values[self.machine.registers.unit_number(unit)];
            self.open
                .insert(unit, Open { segment: read_point(first)..read_point(first), value, latest: None });
        }
        let body_end = first + block.body_end(self.machine);
        for (at, op) in (first..).zip(&block.ops) {
            let start = self.lives.references.len();
            let references = start..start;
            self.lives.sites.push(Site {
                block: number,
                depth,
                reloads_before: at.min(body_end),
                references,
                link: None,
            });
            self.op(at, op);
        }
        for unit in self.own(live.at_end[number].clone()) {
            self.extend(unit, read_point(first + block.ops.len()));
        }
        let mut left: Vec<(Reg, Open)> = std::mem::take(&mut self.open).into_iter().collect();
        left.sort_by_key(|&(unit, _)| unit);
        left.into_iter().for_each(|(unit, open)| self.close(unit, open));
    }

    /// Those of the units that are virtual or usable, in this file.
    fn own(&self, mut units: Vec<Reg>) -> Vec<Reg> {
        units.retain(|&unit| self.is_own(unit));
        units
    }

    fn is_own(&self, unit: Reg) -> bool {
        unit.file == self.pool.file
            && (unit.virtual_number().is_some() || self.pool.usable >> unit.index & 1 == 1)
    }

    fn op(&mut self, at: usize, op: &Op) {
        let machine = self.machine;
        let (spans, all_writes) = (op.spans(machine), op.writes(machine));
        for span in spans.iter().filter(|span| span.first.file == self.pool.file) {
            if let Some((reference, member)) = self.reference(span.first) {
                let register = self.lives.references[reference].register;
                self.lives.registers[register].allowed &= span.allowed >> member;
            }
        }
        let mut distinct: Vec<Reg> =
            spans.iter().filter(|span| span.is_distinct).flat_map(|span| span.members(machine)).collect();
        if !distinct.iter().any(|unit| all_writes.contains(unit)) {
            distinct.clear();
        }
        let mut reads = self.own(op.reads(machine));
        reads.sort();
        reads.dedup();
        for unit in reads {
            self.read(at, unit, distinct.contains(&unit) && !all_writes.contains(&unit));
        }
        let copied = self.copied_values(at, op);
        for (place, unit) in self.own(all_writes).into_iter().enumerate() {
            self.write(at, unit, copied.get(place).copied());
        }
        match &op.action {
            Action::Call { .. } => self.lives.calls.push(write_point(at)),
            Action::Opaque(opaque) => {
                for unit in self.own(opaque.clobbers.clone()) {
                    self.lives.fixed[unit.index as usize].insert(read_point(at)..read_point(at + 1), FIXED);
                }
            }
            _ => {}
        }
    }

    /// If the operation is a copy within the file, notes its link and gives the values that it moves.
    fn copied_values(&mut self, at: usize, op: &Op) -> Vec<usize> {
        let Action::Copy { to, from, .. } = op.action else { return Vec::new() };
        if !op.reads(self.machine).into_iter().chain(op.writes(self.machine)).all(|unit| self.is_own(unit)) {
            return Vec::new();
        }
        let mut end = |unit: Reg| match self.reference(unit) {
            Some((reference, member)) => End::Member { reference, member },
            None => End::Fixed(unit.index),
        };
        let link = Link { to: end(to), from: end(from) };
        self.lives.sites[at].link = Some(link);
        op.reads(self.machine).iter().map(|unit| self.open[unit].value).collect()
    }

    fn read(&mut self, at: usize, unit: Reg, is_held: bool) {
        self.extend(unit, write_point(at) + Point::from(is_held));
        let latest = self.reference(unit);
        if let Some((reference, member)) = latest {
            self.lives.references[reference].reads |= 1 << member;
            self.lives.references[reference].holds |= u128::from(is_held) << member;
        }
        self.open.entry(unit).and_modify(|open| open.latest = latest);
    }

    fn write(&mut self, at: usize, unit: Reg, copied: Option<usize>) {
        let latest = self.reference(unit);
        if let Some((reference, member)) = latest {
            self.lives.references[reference].writes |= 1 << member;
        }
        self.next_value += 1;
        let open = Open {
            segment: write_point(at)..read_point(at + 1),
            value: copied.unwrap_or(self.next_value),
            latest,
        };
        if let Some(old) = self.open.insert(unit, open) {
            self.close(unit, old);
        }
    }

    fn extend(&mut self, unit: Reg, end: Point) {
        let open = self.open.get_mut(&unit).expect("what is read was live on entry or has been written");
        open.segment.end = open.segment.end.max(end);
        if let Some((reference, member)) = open.latest {
            self.lives.references[reference].live_after |= 1 << member;
        }
    }

    fn close(&mut self, unit: Reg, open: Open) {
        if open.segment.is_empty() {
            return;
        }
        match self.register(unit) {
            Some((register, member)) => {
                self.lives.registers[register].members[member as usize].insert(open.segment, open.value)
            }
            None => self.lives.fixed[unit.index as usize].insert(open.segment, FIXED),
        }
    }

    /// The number of a virtual unit's register, and which member it is.
    fn register(&mut self, unit: Reg) -> Option<(usize, u32)> {
        let whole = self.routine.virtual_of(unit)?;
        let Lives { registers, numbers, .. } = &mut self.lives;
        let number = *numbers.entry(whole.first).or_insert_with(|| {
            let class = self.machine.registers.class(whole.class);
            registers.push(Register {
                first: whole.first,
                members: vec![Timeline::default(); class.tuple as usize],
                allowed: class.members & starts_within(self.pool.usable, class.tuple),
                bits: class.bits,
                references: Vec::new(),
                constant: None,
            });
            registers.len() - 1
        });
        Some((number, unit.index - whole.first.index))
    }

    /// The latest operation's reference to a virtual unit's register, and which member it is.
    fn reference(&mut self, unit: Reg) -> Option<(usize, u32)> {
        let (register, member) = self.register(unit)?;
        let Lives { registers, references, sites, .. } = &mut self.lives;
        let (op, own) = (sites.len() - 1, &mut registers[register].references);
        if own.last().is_none_or(|&latest| references[latest].op != op) {
            own.push(references.len());
            references.push(Reference { op, register, ..Reference::default() });
            sites[op].references.end = references.len();
        }
        Some((*own.last()?, member))
    }
}

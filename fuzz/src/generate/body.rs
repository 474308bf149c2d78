//! Draws a loop's body: loads, then computations, then stores, somewhat mixed, and the steps of its pointers.

use fastrand::Rng;
use fugato_machine::meaning::Location;
use fugato_machine::{FormId, Instruction, Operand, Reg};

use super::catalogue::{AccessForm, Catalogue, Mode};
use super::listing::{Group, parse};
use super::{Draft, LOCAL_BYTES};

/// A draw fails if its form needs registers that this function does not use as data.
const ATTEMPTS: usize = 24;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Walk {
    /// An addition steps it, or nothing does.
    Added,
    /// Some of its accesses step it.
    Stepped,
    /// It stands still, and the loop's index is added to it.
    Indexed,
    /// It is set from another pointer, so it may lag an iteration behind.
    Derived(Reg),
}

#[derive(Clone, Copy, Debug)]
pub struct Pointer {
    pub reg: Reg,
    pub walk: Walk,
    /// It stays a multiple of this.
    pub alignment: i64,
    /// What an iteration adds to it, if that is a constant.
    pub stride: Option<i64>,
}

#[derive(Clone, Copy)]
enum Action {
    Load,
    Compute,
    Store,
}

impl<'g> Draft<'g> {
    pub(super) fn body(&mut self, size: usize) -> Vec<Group> {
        let loads = self.rng.usize(1..=size.div_ceil(3));
        let stores = if self.rng.u32(..6) == 0 { 0 } else { self.rng.usize(1..=size.div_ceil(5)) };
        let mut actions = vec![Action::Load; loads];
        actions.extend(vec![Action::Compute; size.saturating_sub(loads + stores)]);
        actions.extend(vec![Action::Store; stores]);
        for _ in 0..self.rng.usize(..=size / 3) {
            let (from, to) = (self.rng.usize(..actions.len()), self.rng.usize(..actions.len()));
            actions.swap(from, to);
        }
        let mut body = Vec::new();
        for action in actions {
            let drawn = (0..ATTEMPTS).find_map(|_| match action {
                Action::Load => self.access(false),
                Action::Compute => self.computation(),
                Action::Store => self.access(true),
            });
            body.extend(drawn.into_iter().flatten());
        }
        if self.generator.starves {
            self.read_neglected(&mut body);
        }
        self.rotate_registers(&mut body);
        self.step_pointers(&mut body);
        body
    }

    fn catalogue(&mut self) -> &'g Catalogue {
        if self.rng.u32(..100) < self.unusual_rate { &self.generator.all } else { &self.generator.usual }
    }

    /// A register that the form reads without naming it, and that this iteration has not written.
    fn unset_flags(&self, form: FormId) -> Option<Location> {
        let mut locations = self.machine.form(form).meaning.reads.iter().map(|port| port.location);
        locations
            .find(|location| matches!(location, Location::Fixed(reg) if !self.values.written.contains(reg)))
    }

    /// One instruction. If it reads flags that nothing has set, mostly one that sets them comes first.
    pub(super) fn computation(&mut self) -> Option<Vec<Group>> {
        let (machine, usual) = (self.machine, &self.generator.usual.computations);
        let forms = &self.catalogue().computations;
        let form = *self.rng.choice(forms)?;
        let unset = self.unset_flags(form);
        let sets = |setter: &&FormId| {
            let meaning = &machine.form(**setter).meaning;
            meaning.writes.iter().any(|write| Some(write.port.location) == unset)
                && meaning.reads.iter().all(|port| Some(port.location) != unset)
        };
        let mut forms = vec![form];
        if unset.is_some() && self.rng.u32(..20) > 0 {
            forms.insert(0, *self.rng.choice(Vec::from_iter(usual.iter().filter(sets)))?);
        }
        let mut values = self.values.clone();
        let drawn: Option<_> =
            forms.into_iter().map(|form| Some(vec![values.draw(form, &[], &mut self.rng)?])).collect();
        drawn.inspect(|_| self.values = values)
    }

    fn access(&mut self, stores: bool) -> Option<Vec<Group>> {
        let roll = self.rng.u32(..100);
        if roll < if stores { 2 } else { 10 } {
            return self.table_access(stores);
        } else if roll >= 85 && self.uses_locals {
            return self.local_access(stores);
        }
        // Stores mostly go to the last pointer, and loads to the others.
        let last = self.pointers.len() - 1;
        let at = match (self.rng.u32(..4), stores) {
            (0, _) => self.rng.usize(..=last),
            (_, true) => last,
            (_, false) => self.rng.usize(..last.max(1)),
        };
        let pointer = self.pointers[at];
        let mode = match pointer.walk {
            Walk::Indexed if self.rng.u32(..8) > 0 => Mode::Indexed,
            Walk::Stepped if pointer.stride == Some(0) || self.rng.bool() => Mode::Stepping,
            _ => Mode::Offset,
        };
        if mode == Mode::Indexed && self.lacks_indices(stores) {
            return self.access_by_sum(stores, (pointer.reg, pointer.alignment), self.index);
        }
        let access = self.access_form(mode, stores, pointer.alignment)?;
        let (register, immediate) = match mode {
            Mode::Offset => (None, self.offset(access.bytes)),
            Mode::Stepping => (Some(self.step_register), self.stride(access.bytes.max(pointer.alignment))),
            Mode::Indexed => (Some(self.index), self.shift(access)),
        };
        let instruction = self.draw_access(access, pointer.reg, register, immediate)?;
        if mode == Mode::Stepping {
            let is_guarded = self.machine.meaning(&instruction).accesses[0].guard.is_some();
            let is_constant = access.immediate.is_some() && !is_guarded;
            self.pointers[at].stride = pointer.stride.filter(|_| is_constant).map(|sum| sum + immediate);
        }
        // A neighbour may load what another iteration already has.
        let near = immediate + self.rng.i64(-2..=2) * access.bytes;
        let has_neighbour = mode == Mode::Offset && !stores && self.rng.u32(..4) == 0;
        let neighbour = has_neighbour.then(|| self.draw_access(access, pointer.reg, None, near)).flatten();
        Some([instruction].into_iter().chain(neighbour).map(|access| vec![access]).collect())
    }

    /// An access whose index is a few bits of some data.
    fn table_access(&mut self, stores: bool) -> Option<Vec<Group>> {
        let access = if self.lacks_indices(stores) {
            None
        } else {
            Some(self.access_form(Mode::Indexed, stores, 8)?)
        };
        let integers = self.values.written.iter().filter(|reg| reg.file == self.table.file);
        let source = *self.rng.choice(Vec::from_iter(integers))?;
        let (scratch, dialect) = (self.scratch, self.dialect);
        let mask = dialect.mask(scratch, source, self.rng.u32(..3), self.rng.u32(1..=5));
        let mask = parse(self.machine, &mask);
        let Some(access) = access else {
            return Some([mask, self.access_by_sum(stores, (self.table, 8), scratch)?].concat());
        };
        let base = if self.rng.u32(..4) == 0 { self.rng.choice(&self.pointers)?.reg } else { self.table };
        let is_aligned = base == self.table || access.bytes == 1 || !self.machine.memory.aligned;
        let shift = self.shift(access);
        let instruction = is_aligned.then(|| self.draw_access(access, base, Some(scratch), shift))??;
        Some([mask, vec![vec![instruction]]].concat())
    }

    fn lacks_indices(&self, stores: bool) -> bool {
        self.generator.all.accesses(Mode::Indexed, stores).is_empty()
    }

    /// An access whose index is first added to its base, which has that alignment.
    fn access_by_sum(
        &mut self,
        stores: bool,
        (base, alignment): (Reg, i64),
        index: Reg,
    ) -> Option<Vec<Group>> {
        let access = self.access_form(Mode::Offset, stores, alignment)?;
        let (sum, address) = self.dialect.indexed_address(base, index, self.shift(access))?;
        let offset = self.offset(access.bytes);
        Some(
            [parse(self.machine, &sum), vec![vec![self.draw_access(access, address, None, offset)?]]]
                .concat(),
        )
    }

    fn local_access(&mut self, stores: bool) -> Option<Vec<Group>> {
        let access = self.access_form(Mode::Offset, stores, 8)?;
        let slots = (LOCAL_BYTES / access.bytes).min(3);
        let offset = self.rng.i64(0..slots) * access.bytes;
        Some(vec![vec![self.draw_access(access, self.machine.abi.stack_pointer, None, offset)?]])
    }

    fn access_form(&mut self, mode: Mode, stores: bool, alignment: i64) -> Option<&'g AccessForm> {
        let forms = self.catalogue().accesses(mode, stores);
        let access = self.rng.choice(forms).filter(|access| self.unset_flags(access.form).is_none())?;
        (access.bytes <= alignment || !self.machine.memory.aligned).then_some(access)
    }

    fn draw_access(
        &mut self,
        access: &AccessForm,
        base: Reg,
        register: Option<Reg>,
        immediate: i64,
    ) -> Option<Instruction> {
        let mut fixed = vec![(access.base, Operand::Reg(base))];
        fixed.extend(access.register.zip(register.map(Operand::Reg)));
        fixed.extend(access.immediate.map(|at| (at, Operand::Imm(immediate))));
        self.values.draw(access.form, &fixed, &mut self.rng)
    }

    fn offset(&mut self, bytes: i64) -> i64 {
        match self.rng.u32(..10) {
            ..3 => 0,
            3 if !self.machine.memory.aligned => self.rng.i64(-20..=20),
            // Near the ends of what offsets can encode.
            4 if self.rng.bool() => *self.rng.choice(&[-256, -64, 31, 62, 248]).unwrap_or(&0) / bytes * bytes,
            _ => self.rng.i64(-3..=4) * bytes,
        }
    }

    fn stride(&mut self, unit: i64) -> i64 {
        unit * [1, 1, 1, 1, 1, 2, 3, -1, -1, -2, 0][self.rng.usize(..11)]
    }

    fn shift(&mut self, access: &AccessForm) -> i64 {
        let scale = i64::from(access.bytes.ilog2());
        if self.rng.u32(..4) == 0 { self.rng.i64(scale..=scale.max(3)) } else { scale }
    }

    /// Adds each invariant that nothing has read to some value, soon after that value is written.
    fn read_neglected(&mut self, body: &mut Vec<Group>) {
        for invariant in std::mem::take(&mut self.values.neglected) {
            let is_integer_data = |reg: &Reg| reg.file == invariant.file && self.values.data.contains(reg);
            let results = body.iter().enumerate().flat_map(|(at, group)| {
                self.machine
                    .writes(&group[0])
                    .map(|(reg, _)| reg)
                    .filter(is_integer_data)
                    .map(move |reg| (at, reg))
            });
            if let Some((at, value)) = self.rng.choice(Vec::from_iter(results)) {
                body.splice(at + 1..at + 1, parse(self.machine, &self.dialect.add(value, value, invariant)));
            }
        }
    }

    /// Adds copies that pass values down a chain of registers, or round a ring, from one iteration to the next.
    fn rotate_registers(&mut self, body: &mut Vec<Group>) {
        let is_copyable = |reg: &&Reg| self.machine.registers.file(reg.file).count > 1;
        let Some(&head) = self.rng.choice(Vec::from_iter(self.values.written.iter().filter(is_copyable)))
        else {
            return;
        };
        if self.rng.u32(..4) > 0 {
            return;
        }
        let mut chain = Vec::from_iter(self.values.data.iter().copied().filter(|reg| reg.file == head.file));
        self.rng.shuffle(&mut chain);
        chain.truncate(self.rng.usize(1..=3));
        chain.push(if self.rng.u32(..4) == 0 { chain[0] } else { head });
        let copies =
            chain.windows(2).flat_map(|pair| parse(self.machine, &self.dialect.copy(pair[0], pair[1])));
        let at = if self.rng.bool() { body.len() } else { self.rng.usize(..=body.len()) };
        body.splice(at..at, copies);
    }

    fn step_pointers(&mut self, body: &mut Vec<Group>) {
        let dialect = self.dialect;
        for at in 0..self.pointers.len() {
            let Pointer { reg, walk, alignment, stride } = self.pointers[at];
            let unit = alignment << self.rng.u32(..3);
            let step = self.stride(unit);
            let (lines, stride) = match (walk, self.rng.u32(..12)) {
                (Walk::Derived(leader), _) => (vec![dialect.add_constant(reg, leader, self.offset(8))], None),
                (Walk::Added, 0) => (vec![dialect.add(reg, reg, self.stride_register)], None),
                (Walk::Added, 1) => (
                    vec![dialect.add_constant(self.spare, reg, step), dialect.copy(reg, self.spare)],
                    Some(step),
                ),
                (Walk::Added, _) | (Walk::Stepped, 0) if step != 0 => {
                    (vec![dialect.add_constant(reg, reg, step)], stride.map(|sum| sum + step))
                }
                _ => (Vec::new(), stride),
            };
            self.pointers[at].stride = stride;
            let place = self.rng.usize(..=body.len());
            body.splice(place..place, lines.iter().flat_map(|line| parse(self.machine, line)));
        }
        if self.pointers.iter().any(|pointer| pointer.walk == Walk::Indexed) {
            self.index_step = [1, 1, 1, 2, 4, -1, 16][self.rng.usize(..7)];
            let step = dialect.add_constant(self.index, self.index, self.index_step);
            insert_anywhere(body, 0, parse(self.machine, &step), &mut self.rng);
        }
    }
}

/// Inserts the code at `from` or later, and gives its place.
pub fn insert_anywhere(body: &mut Vec<Group>, from: usize, code: Vec<Group>, rng: &mut Rng) -> usize {
    let at = if rng.bool() { body.len() } else { rng.usize(from..=body.len()) };
    body.splice(at..at, code);
    at
}

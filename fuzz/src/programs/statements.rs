//! Statements. Every loop has a small bound, so every call ends soon.

use fugato_ir::flow::{Block, Case};
use fugato_ir::{BinaryOp, Flags, LoopHints, Predicate, Type, Unroll, Value};

use super::Cut;
use super::functions::{Writer, choose};

/// The greatest count that a call passes.
pub(super) const MOST_TRIPS: u32 = 24;

/// Where a loop of [`MOST_TRIPS`] would run its body more often than this in one call, it gets fewer.
const MOST_RUNS: u32 = 600;

/// How a loop counts: from `start` by `step` while `counter goes_on end`.
struct Count {
    start: Value,
    end: Value,
    step: i128,
    goes_on: Predicate,
    most: u32,
}

impl Writer<'_, '_> {
    /// A few statements, in which control flow nests at most so deep.
    pub fn statements(&mut self, nesting: u32) {
        let has_pressure = self.program.features.variables > 8 && nesting == 0;
        let most = if has_pressure { 12 } else { 3 };
        for _ in 0..self.rng.u32(1..=most) {
            self.node(|writer, cut| writer.statement(nesting, cut));
        }
    }

    fn statement(&mut self, nesting: u32, cut: Option<Cut>) {
        let (has_jumps, has_objects) = (self.program.features.has_jumps, self.program.features.has_objects);
        match self.rng.u32(..if nesting == 0 { 20 } else { 32 }) {
            _ if cut == Some(Cut::Removed) => {}
            20..26 => self.counted_loop(nesting, cut),
            26 | 27 if has_jumps => self.switch(nesting, cut),
            28 if has_jumps => self.tangle(nesting, cut),
            26.. => self.conditional(nesting, cut),
            0 | 1 if has_jumps => self.early_exit(),
            2 if has_objects => self.move_memory(),
            3 | 4 if !self.program.helpers.is_empty() && self.frequency <= 100 => self.call(),
            5 if has_jumps => self.guarded_store(),
            ..12 => self.store(),
            _ => self.assign(),
        }
    }

    fn assign(&mut self) {
        let (variable, ty) = choose(&mut self.rng, &self.variables);
        let depth = self.rng.u32(1..=3);
        let mut value = self.expression(ty, depth);
        if self.rng.bool() {
            let old = self.flow.get(variable);
            value = self.combine(old, value);
        }
        self.flow.set(variable, value);
    }

    /// Runs `then` if a random condition holds.
    fn when(&mut self, then: impl FnOnce(&mut Self)) {
        let (taken, after, condition) =
            (self.flow.create_block(), self.flow.create_block(), self.expression(Type::BOOL, 2));
        self.flow.branch(condition, taken, after);
        self.flow.switch_to(taken);
        then(self);
        self.flow.continue_in(after);
    }

    pub fn guarded_store(&mut self) {
        self.when(Self::store);
    }

    fn early_exit(&mut self) {
        self.when(|writer| match writer.rng.usize(..writer.exits.len() + 1) {
            0 if writer.exits.is_empty() || writer.rng.bool() => writer.leave(),
            level => {
                let targets = writer.exits[level.saturating_sub(1)];
                let target = writer.choose(&targets);
                writer.flow.jump(target);
            }
        });
    }

    /// Fills `blocks` with statements, and ends each by `leave`.
    fn arms(&mut self, blocks: &[Block], nesting: u32, mut leave: impl FnMut(&mut Self, usize)) {
        for (number, &block) in blocks.iter().enumerate() {
            self.flow.switch_to(block);
            self.statements(nesting - 1);
            leave(self, number);
        }
    }

    fn conditional(&mut self, nesting: u32, cut: Option<Cut>) {
        let [then, otherwise, after] = [(); 3].map(|()| self.flow.create_block());
        let (condition, has_else) = (self.expression(Type::BOOL, 2), self.rng.bool());
        let untaken = if has_else { otherwise } else { after };
        self.flow.branch(condition, then, if cut.is_some() { then } else { untaken });
        self.arms(&[then, otherwise][..1 + usize::from(has_else)], nesting, |writer, _| {
            writer.flow.jump(after)
        });
        self.flow.switch_to(after);
    }

    fn switch(&mut self, nesting: u32, cut: Option<Cut>) {
        let blocks: Vec<Block> = (0..self.rng.usize(2..6)).map(|_| self.flow.create_block()).collect();
        let (after, selector) = (self.flow.create_block(), self.expression(Type::I32, 1));
        let selector = self.with_number(BinaryOp::And, selector, 7);
        let cases: Vec<Case> =
            (0..self.rng.u128(2..8)).map(|number| Case::single(number, self.choose(&blocks))).collect();
        self.flow.switch(selector, if cut.is_some() { &[] } else { &cases }, blocks[0]);
        self.arms(&blocks, nesting, |writer, number| {
            let falls_through = writer.one_in(3);
            writer.flow.jump(blocks.get(number + 1).copied().filter(|_| falls_through).unwrap_or(after));
        });
        self.flow.switch_to(after);
    }

    /// Blocks that jump among each other until their fuel runs out. Their cycles have several entries.
    fn tangle(&mut self, nesting: u32, cut: Option<Cut>) {
        const FUEL: u32 = 5;
        let blocks: Vec<Block> = (0..self.rng.usize(2..4)).map(|_| self.flow.create_block()).collect();
        let (fuel, after, full) =
            (self.flow.variable(Type::I32), self.flow.create_block(), self.flow.int(Type::I32, FUEL.into()));
        self.flow.set(fuel, full);
        let wander = |writer: &mut Self| {
            let (condition, first, second) =
                (writer.expression(Type::BOOL, 1), writer.choose(&blocks), writer.choose(&blocks));
            writer.flow.branch(condition, first, second);
        };
        wander(self);
        self.frequency *= FUEL;
        self.arms(&blocks, nesting, |writer, _| {
            let (left, onward) = (writer.flow.get(fuel), writer.flow.create_block());
            let left = writer.with_number(BinaryOp::Sub, left, 1);
            writer.flow.set(fuel, left);
            let is_empty = writer.compare_with(Predicate::Eq, left, 0);
            writer.flow.branch(is_empty, after, if cut.is_some() { after } else { onward });
            writer.flow.switch_to(onward);
            wander(writer);
        });
        self.frequency /= FUEL;
        self.flow.switch_to(after);
    }

    /// The counter stays within 0 and [`MOST_TRIPS`] while the loop runs.
    fn count(&mut self) -> Count {
        let ty = self.choose(&[
            Type::I32,
            Type::I32,
            Type::I32,
            self.flow.function.index_type(),
            Type::I64,
            Type::I16,
            Type::I8,
        ]);
        let room = (MOST_RUNS / self.frequency).clamp(2, MOST_TRIPS);
        let (bound, most) = match self.rng.u32(..6) {
            ..4 if room == MOST_TRIPS => (self.count, room),
            4 if room == MOST_TRIPS && !self.counters.is_empty() => {
                (choose(&mut self.rng, &self.counters), room)
            }
            0 | 1 => (self.with_number(BinaryOp::SMin, self.count, room.into()), room),
            _ => {
                let trips = self.rng.u32(1..=room);
                (self.flow.int(ty, trips.into()), trips)
            }
        };
        let bound = self.flow.resize(bound, ty, self.rng.bool());
        let (low, step, goes_on, goes_up) = self.choose(&[
            (0, 1, Predicate::SLt, true),
            (0, 1, Predicate::SLt, true),
            (0, 1, Predicate::ULt, true),
            (0, 1, Predicate::Ne, true),
            (1, 1, Predicate::SLe, true),
            (2, 1, Predicate::SLt, true),
            (0, 2, Predicate::SLt, true),
            (1, 3, Predicate::ULe, true),
            (0, -1, Predicate::SGt, false),
            (0, -1, Predicate::Ne, false),
            (0, -1, Predicate::SGe, false),
            (0, -2, Predicate::SGt, false),
        ]);
        let low = self.flow.int(ty, low);
        let (start, end) = if goes_up { (low, bound) } else { (bound, low) };
        Count { start, end, step, goes_on, most }
    }

    pub fn counted_loop(&mut self, nesting: u32, cut: Option<Cut>) {
        if cut == Some(Cut::Removed) {
            return;
        }
        let count = self.count();
        let [header, body, latch, after] = [(); 4].map(|()| self.flow.create_block());
        let (counter, tests_last) = (self.flow.variable(self.flow.ty(count.start)), self.rng.bool());
        let test = |writer: &mut Self, value: Value, again: Block| {
            let goes_on = writer.flow.compare(count.goes_on, value, count.end);
            writer.flow.branch(goes_on, again, after);
        };
        self.flow.set(counter, count.start);
        let walkers = self.start_walkers();
        let unroll = if self.one_in(10) {
            self.choose(&[Unroll::Never, Unroll::Full, Unroll::Times(2), Unroll::Times(3)])
        } else {
            Unroll::Auto
        };
        self.flow.describe_loop(
            if tests_last { body } else { header },
            LoopHints { unroll, ..LoopHints::default() },
        );
        self.flow.continue_in(header);
        let first = self.flow.get(counter);
        test(self, first, body);

        self.flow.switch_to(body);
        let current = self.flow.get(counter);
        let pointers: Vec<Value> = walkers.iter().map(|&(walker, _)| self.flow.get(walker)).collect();
        let outer = (std::mem::replace(&mut self.walkers, pointers.clone()), self.frequency);
        self.frequency *= count.most;
        self.counters.push(current);
        self.exits.push([latch, after]);
        self.statements(nesting - 1);
        self.exits.pop();
        self.counters.pop();
        (self.walkers, self.frequency) = outer;

        self.flow.continue_in(latch);
        for (&(walker, step), pointer) in walkers.iter().zip(pointers) {
            let stepped = self.flow.address(pointer, &[], step);
            self.flow.set(walker, stepped);
        }
        let (step, flags) = (
            self.number_like(current, count.step),
            self.choose(&[Flags::NONE, Flags::NO_SIGNED_WRAP, Flags::NO_SIGNED_WRAP]),
        );
        let next = self.flow.binary(BinaryOp::Add, flags, current, step);
        self.flow.set(counter, next);
        match (cut, tests_last) {
            (Some(_), _) => self.flow.jump(after),
            (None, true) => test(self, next, body),
            (None, false) => self.flow.jump(header),
        }
        self.flow.switch_to(after);
    }
}

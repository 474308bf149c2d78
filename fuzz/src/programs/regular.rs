//! Loops and nests as kernels have them: with affine subscripts, sums, and few conditionals.
//!
//! Most can be vectorized or jammed, and the rest are near misses: their stores meet other accesses a few iterations
//! away, in one buffer or in buffers that overlap.

use fugato_ir::flow::Variable;
use fugato_ir::{BinaryOp, Flags, Predicate, Type, Value};

use super::functions::{Writer, choose};

/// The most iterations of a loop by itself, and of each that is two levels above the innermost.
const MOST_TRIPS: i128 = 100;
const MOST_OUTERMOST_TRIPS: i128 = 6;
/// No count is greater.
const LONGEST_ROW: i64 = 24;
/// Times the count, that fills two of the longest vectors with bytes.
const LONG_LOOP_FACTOR: i128 = 11;

impl Writer<'_, '_> {
    pub fn regular_nest(&mut self, depth: u32) {
        self.is_regular = true;
        let totals =
            Vec::from_iter((0..self.choose(&[0, 1, 1, 2])).filter(|_| depth <= 2).map(|_| self.total()));
        self.regular_loop(depth, &totals);
        self.variables.extend(totals);
        self.is_regular = false;
    }

    /// A variable that no expression reads yet.
    fn total(&mut self) -> (Variable, Type) {
        let ty = self.any_type();
        let (variable, start) = (self.flow.variable(ty), self.expression(ty, 0));
        self.flow.set(variable, start);
        (variable, ty)
    }

    fn regular_loop(&mut self, depth: u32, totals: &[(Variable, Type)]) {
        let ty = self.choose(&[Type::I32, Type::I32, self.flow.function.index_type()]);
        let end = match (depth, self.counters.last().copied()) {
            (1, None) if self.one_in(5) => self.flow.int(ty, self.rng.i128(17..MOST_TRIPS)),
            (1, None) => {
                let factor = self.choose(&[4, 4, LONG_LOOP_FACTOR]);
                self.with_number(BinaryOp::Mul, self.count, factor)
            }
            (1, Some(_)) if self.one_in(3) => {
                let row = self.choose(&[8, 8, 12, 16, 16, 24]);
                self.flow.int(ty, row)
            }
            (3, _) => self.with_number(BinaryOp::SMin, self.count, MOST_OUTERMOST_TRIPS),
            (_, Some(outer)) if self.one_in(8) => outer,
            _ => self.count,
        };
        let (end, first) = (self.flow.resize(end, ty, true), self.choose(&[0, 0, 0, 1, 3]));
        let [header, body, after] = [(); 3].map(|()| self.flow.create_block());
        let (counter, start) = (self.flow.variable(ty), self.flow.int(ty, first));
        self.flow.set(counter, start);
        self.flow.continue_in(header);
        let current = self.flow.get(counter);
        let goes_on = self.flow.compare(Predicate::SLt, current, end);
        self.flow.branch(goes_on, body, after);

        self.flow.switch_to(body);
        self.counters.push(current);
        match depth {
            1 => self.regular_body(totals),
            2 if self.rng.bool() => self.regular_loop(1, totals),
            2 => {
                let (total, ty) = self.total();
                self.regular_loop(1, &[(total, ty)]);
                let value = self.flow.get(total);
                self.store_value(value);
            }
            _ => self.regular_loop(depth - 1, &[]),
        }
        self.counters.pop();
        let one = self.number_like(current, 1);
        let next = self.flow.binary(BinaryOp::Add, Flags::NO_SIGNED_WRAP, current, one);
        self.flow.set(counter, next);
        self.flow.jump(header);
        self.flow.switch_to(after);
    }

    fn regular_body(&mut self, totals: &[(Variable, Type)]) {
        let is_alone = self.counters.len() == 1;
        let mut previous = Vec::new();
        if is_alone && self.one_in(5) {
            let (variable, ty) = choose(&mut self.rng, &self.variables);
            previous.push((variable, self.load(ty)));
            let others = self.variables.iter().filter(|other| other.1 == ty && other.0 != variable);
            let before_that = others.map(|other| other.0).next().filter(|_| self.rng.bool());
            previous.extend(before_that.map(|other| (other, self.flow.get(variable))));
        }
        if totals.first().is_some_and(|total| !total.1.is_vector()) && self.one_in(3) {
            self.optional(|writer| writer.keep_record(totals));
        } else {
            totals.iter().for_each(|&total| self.optional(|writer| writer.gather(total)));
        }
        let stores = match is_alone {
            true => self.rng.u32(u32::from(totals.is_empty())..3),
            false => (totals.is_empty() || self.one_in(5)).into(),
        };
        for _ in 0..stores {
            self.optional(|writer| match writer.rng.u32(..8) {
                0 => writer.guarded_store(),
                1 | 2 if is_alone => writer.store_record(),
                _ => writer.store(),
            });
        }
        previous.into_iter().for_each(|(variable, value)| self.flow.set(variable, value));
    }

    fn gather(&mut self, (variable, ty): (Variable, Type)) {
        let (old, is_narrow) =
            (self.flow.get(variable), ty.is_int() && ty.lane_bits(0) > 8 && self.rng.bool());
        let term = if is_narrow { self.of_narrow_values(ty) } else { self.expression(ty, 2) };
        let mut new = if ty.is_int() && ty.lane_bits(0) < 32 && self.one_in(3) {
            let operator = self.choose(&[BinaryOp::SMin, BinaryOp::SMax, BinaryOp::UMin, BinaryOp::UMax]);
            let [old, term] = self.promoted([old, term]);
            let extreme = self.flow.binary(operator, Flags::NONE, old, term);
            self.flow.resize(extreme, ty, false)
        } else if is_narrow {
            self.flow.binary(BinaryOp::Add, Flags::NONE, old, term)
        } else {
            self.combine(old, term)
        };
        if self.one_in(6) {
            let condition = self.expression(Type::BOOL, 1);
            new = self.flow.select(condition, new, old);
        }
        self.flow.set(variable, new);
    }

    /// Replaces all the variables under one condition, which mostly compares the first with its new value.
    fn keep_record(&mut self, members: &[(Variable, Type)]) {
        let ty = members[0].1;
        let (held, candidate) = (self.flow.get(members[0].0), self.expression(ty, 1));
        let condition = if self.one_in(4) {
            self.expression(Type::BOOL, 1)
        } else {
            let kinds =
                Predicate::ALL.iter().copied().filter(|predicate| predicate.is_float() == ty.is_float());
            let predicate = self.choose(&Vec::from_iter(kinds));
            let mut sides = [candidate, held];
            if ty.is_int() && ty.lane_bits(0) < 32 && self.rng.bool() {
                sides = self.promoted(sides);
            }
            self.rng.shuffle(&mut sides);
            self.flow.compare(predicate, sides[0], sides[1])
        };
        let is_inverted = self.one_in(4);
        for (number, &(variable, ty)) in members.iter().enumerate() {
            let new = match self.counters.last().copied() {
                _ if number == 0 && !self.one_in(6) => candidate,
                Some(counter) if self.rng.bool() => self.converted(counter, ty),
                _ => self.expression(ty, 1),
            };
            let old = self.flow.get(variable);
            let [if_true, if_false] = if is_inverted { [old, new] } else { [new, old] };
            let next = self.flow.select(condition, if_true, if_false);
            self.flow.set(variable, next);
        }
    }

    /// As `int`s, and seldom one with a sign and the other without.
    fn promoted(&mut self, [first, second]: [Value; 2]) -> [Value; 2] {
        let (ty, is_signed) = (Type::I32.with_lanes(self.flow.ty(first).lanes), self.rng.bool());
        let is_other_signed = is_signed != self.one_in(6);
        [self.flow.resize(first, ty, is_signed), self.flow.resize(second, ty, is_other_signed)]
    }

    /// Arithmetic on bytes or halves as C does it: in a wider type, and perhaps clamped.
    pub fn of_narrow_values(&mut self, ty: Type) -> Value {
        let width = self.choose(&[8, 16, 32]).min(ty.lane_bits(0));
        let (narrow, is_signed) = (Type::int(width).with_lanes(ty.lanes), self.rng.bool());
        let [first, second] = [is_signed, is_signed != self.one_in(6)].map(|is_signed| {
            let value = self.expression(narrow, 0);
            self.flow.resize(value, ty, is_signed)
        });
        let operator =
            self.choose(&[BinaryOp::Add, BinaryOp::Sub, BinaryOp::Sub, BinaryOp::Mul, BinaryOp::Mul]);
        let exact = self.flow.binary(operator, Flags::NONE, first, second);
        let least = if is_signed { -1 << (width - 1) } else { 0 };
        match self.rng.u32(..6) {
            0 => first,
            1 => self.flow.unary(fugato_ir::UnaryOp::Abs, Flags::NONE, exact),
            2 => {
                let floored = self.with_number(BinaryOp::SMax, exact, least);
                self.with_number(BinaryOp::SMin, floored, least + (1 << width) - 1)
            }
            _ => exact,
        }
    }

    /// An average, a high half or a fixed-point product: computed exactly, scaled, perhaps clamped, and cut to `ty`.
    pub fn of_wide_values(&mut self, ty: Type) -> Value {
        let (width, is_signed) = (i128::from(ty.lane_bits(0)), self.rng.bool());
        let wide = Type::int((2 * ty.lane_bits(0)).max(32)).with_lanes(ty.lanes);
        let [first, second] = [(); 2].map(|()| {
            let value = self.expression(ty, 0);
            self.flow.resize(value, wide, is_signed)
        });
        let (operator, shifts) = self.choose(&[
            (BinaryOp::Add, [0, 1]),
            (BinaryOp::Sub, [0, 1]),
            (BinaryOp::Mul, [width - 1, width]),
        ]);
        let (mut value, shift) =
            (self.flow.binary(operator, Flags::NONE, first, second), self.choose(&shifts));
        if shift > 0 && self.rng.bool() {
            value = self.with_number(BinaryOp::Add, value, 1 << (shift - 1));
        }
        value = self.with_number(if is_signed { BinaryOp::AShr } else { BinaryOp::LShr }, value, shift);
        let least = if is_signed { -1 << (width - 1) } else { 0 };
        let bounds = [(BinaryOp::SMin, least + (1 << width) - 1), (BinaryOp::SMax, least)];
        for (operator, bound) in bounds.into_iter().take(self.rng.usize(..3)) {
            value = self.with_number(operator, value, bound);
        }
        self.flow.resize(value, ty, false)
    }

    /// Fills all or most of the fields of one record for each iteration.
    fn store_record(&mut self) {
        let (ty, fields) = (self.any_type().lane(), self.rng.i64(2..=4));
        let (buffer, size) = (self.buffers[0], ty.bytes(0).next_power_of_two() as i64);
        let mut order = Vec::from_iter((0..fields).skip(self.one_in(6).into()));
        self.rng.shuffle(&mut order);
        for field in order.into_iter().filter(|_| size <= 8) {
            let (value, record) =
                (self.expression(ty, 1), self.flow.element(buffer, self.counters[0], fields * size));
            let address = self.flow.address(record, &[], field * size);
            self.store_at(address, value, size as u32);
        }
    }

    /// `counter + count` or the like, in arithmetic that might wrap for all that the compiler knows.
    fn unsigned_subscript(&mut self, counter: Value) -> Value {
        let count = self.flow.resize(self.count, Type::I32, true);
        let natural = self.with_number(BinaryOp::SMax, count, 0);
        let sum = self.flow.binary(BinaryOp::Add, Flags::NONE, counter, natural);
        let index = self.flow.function.index_type();
        self.flow.resize(sum, index, false)
    }

    /// Stores go to the first buffer, and loads seldom do.
    pub fn regular_address(&mut self, size: i64, writes: bool) -> Value {
        let buffer = if writes || self.one_in(5) {
            self.buffers[0]
        } else {
            choose(&mut self.rng, &self.buffers[1..])
        };
        let (mut order, mut subscripts) = (self.counters.clone(), Vec::new());
        if !writes {
            self.rng.shuffle(&mut order);
        }
        let is_alone = order.len() == 1;
        if let Some(mut column) = order.pop() {
            if self.flow.ty(column) == Type::I32 && self.one_in(8) {
                column = self.unsigned_subscript(column);
            }
            let factor =
                if is_alone && size <= 8 { self.choose(&[1, 1, 1, 1, 1, 1, 2, 3, 4, -1, 0]) } else { 1 };
            subscripts.push((column, self.flow.index(factor * size)));
        }
        if let Some(row) = order.pop().filter(|_| size <= 8) {
            let length = if self.one_in(4) { self.flow.index(LONGEST_ROW) } else { self.count_as_index() };
            subscripts.push((row, self.with_number(BinaryOp::Mul, length, size.into())));
        }
        let shift = self.choose(&[0, 0, 0, 0, 0, 1, -1, 2, 3, -4, 9]);
        self.flow.address(buffer, &subscripts, shift * size)
    }
}

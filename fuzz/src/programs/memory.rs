//! Accesses, all within their objects and aligned as they claim.
//!
//! A buffer reaches 8 KiB to each side of its pointer, which is a multiple of 8. Subscripts stay within
//! 4 KiB of it.

use fugato_ir::flow::Variable;
use fugato_ir::{Access, Aggregate, BinaryOp, Flags, OpKind, Symbol, Type, Value};

use super::functions::{OBJECT_BYTES, Writer, choose};

impl Writer<'_, '_> {
    /// A local array, of a fixed size or not, and the global that is written.
    pub fn add_objects(&mut self) {
        let size = self.flow.index(OBJECT_BYTES as i64);
        let local = if self.one_in(4) {
            let extra = self.count_as_index();
            let bytes = self.flow.binary(BinaryOp::Add, Flags::NONE, size, extra);
            self.flow.value(OpKind::Allocate { align: 8 }, Flags::NONE, &[bytes], Type::POINTER)
        } else {
            let align = self.choose(&[8, 8, 16, 64]);
            let slot = self.flow.slot(OBJECT_BYTES, align);
            self.flow.slot_address(slot)
        };
        self.flow.op(
            OpKind::CopyMemory { align: 8, may_overlap: false, volatile: false },
            &[local, self.buffers[0], size],
            &[],
        );
        let global = self.global(1);
        self.objects = vec![local, global];
    }

    pub fn count_as_index(&mut self) -> Value {
        let ty = self.flow.function.index_type();
        self.flow.resize(self.count, ty, self.rng.bool())
    }

    fn global(&mut self, number: usize) -> Value {
        let symbol = Symbol::Global(self.program.globals[number]);
        self.flow.value(OpKind::SymbolAddress(symbol), Flags::NONE, &[], Type::POINTER)
    }

    /// Variables that point into buffers, each with the bytes that a loop adds to it.
    pub fn start_walkers(&mut self) -> Vec<(Variable, i64)> {
        let count = self.choose(&[0, 0, 1, 2]);
        let mut start = |_| {
            let (walker, buffer) = (self.flow.variable(Type::POINTER), choose(&mut self.rng, &self.buffers));
            self.flow.set(walker, buffer);
            (walker, self.choose(&[8, 8, 16, -8, 24]))
        };
        (0..count).map(&mut start).collect()
    }

    /// A number below `bound`, which is a power of two.
    fn computed_index(&mut self, bound: u64) -> Value {
        let number = self.expression(Type::I32, 1);
        self.with_number(BinaryOp::And, number, i128::from(bound) - 1)
    }

    /// The address of a `ty`, and its alignment.
    fn address(&mut self, ty: Type, writes: bool) -> (Value, u32) {
        let size = ty.bytes(0).next_power_of_two();
        let align = if ty.is_vector() && self.rng.bool() { ty.lane().bytes(0) } else { size.min(8) } as u32;
        let shift = self.choose(&[0, 0, 0, 1, -1, 2, -2, 3, 7]) * size as i64;
        let address = match self.rng.u32(..12) {
            1.. if self.is_regular && size <= 32 => self.regular_address(size as i64, writes),
            ..3 if !self.objects.is_empty() => {
                let object = if writes || self.rng.bool() {
                    choose(&mut self.rng, &self.objects)
                } else {
                    self.global(0)
                };
                let fixed = self.rng.u64(..4) as i64;
                let index = if self.rng.bool() {
                    self.flow.index(fixed)
                } else {
                    self.computed_index(OBJECT_BYTES / size)
                };
                self.flow.element(object, index, size as i64)
            }
            3..7 if !self.walkers.is_empty() => {
                let walker = choose(&mut self.rng, &self.walkers);
                self.flow.address(walker, &[], shift)
            }
            _ => {
                let (buffer, subscripts) =
                    (choose(&mut self.rng, &self.buffers), self.subscripts(size as i64));
                let nudge = if u64::from(align) < size.min(8) { i64::from(align) } else { 0 };
                self.flow.address(buffer, &subscripts, shift + nudge)
            }
        };
        (address, align)
    }

    fn subscripts(&mut self, size: i64) -> Vec<(Value, Value)> {
        let mut scaled = Vec::new();
        match (self.rng.u32(..12), self.counters.last().copied()) {
            (0, _) => scaled.push((self.computed_index(16), size)),
            (1, _) | (_, None) => {}
            (2 | 3, Some(counter)) => {
                // As C computes `a[2 * i + 1]`, in the type of the counter.
                let [factor, addend] = [self.rng.i128(1..3), self.rng.i128(-2..4)]
                    .map(|number| self.number_like(counter, number));
                let flags = self.choose(&[Flags::NONE, Flags::NO_SIGNED_WRAP]);
                let product = self.flow.binary(BinaryOp::Mul, flags, counter, factor);
                scaled.push((self.flow.binary(BinaryOp::Add, flags, product, addend), size));
            }
            (_, Some(counter)) => scaled.push((counter, size * self.choose(&[1, 1, 1, 1, 1, 2, -1]))),
        }
        let mut subscripts: Vec<_> =
            scaled.into_iter().map(|(index, stride)| (index, self.flow.index(stride))).collect();
        if self.counters.len() > 1 && self.rng.bool() {
            let row = self.count_as_index();
            let stride = if size <= 4 && self.rng.bool() {
                self.with_number(BinaryOp::Mul, row, size.into())
            } else {
                self.flow.index(64)
            };
            subscripts.insert(0, (self.counters[0], stride));
        }
        subscripts
    }

    pub fn load(&mut self, ty: Type) -> Value {
        let stored = in_memory(ty);
        let (address, align) = self.address(stored, false);
        let volatile = self.program.features.has_rare_operations && self.one_in(40);
        let value = self.flow.load(stored, address, Access { volatile, ..Access::aligned(align) });
        if stored == ty { value } else { self.flow.resize(value, ty, false) }
    }

    pub fn store(&mut self) {
        let (ty, depth) = (self.any_type(), self.rng.u32(..=3));
        let value = self.expression(ty, depth);
        self.store_value(value);
    }

    pub fn store_value(&mut self, value: Value) {
        let (address, align) = self.address(in_memory(self.flow.ty(value)), true);
        self.store_at(address, value, align);
    }

    pub fn store_at(&mut self, address: Value, value: Value, align: u32) {
        let ty = self.flow.ty(value);
        let value =
            if ty.is_float() { self.settled(value) } else { self.flow.resize(value, in_memory(ty), false) };
        self.flow.store(address, value, Access::aligned(align));
    }

    /// Loads a member of an aggregate that was passed by value.
    pub fn member_of(&mut self, pointer: Value, aggregate: &Aggregate) -> Value {
        let (offset, ty) = self.choose(&aggregate.members);
        let address = self.flow.address(pointer, &[], offset as i64);
        self.flow.load(ty, address, Access::aligned(aggregate.align))
    }

    /// `memcpy`, `memmove` or `memset`, of a fixed size or not.
    pub fn move_memory(&mut self) {
        let (buffer, object) = (choose(&mut self.rng, &self.buffers), choose(&mut self.rng, &self.objects));
        let (align, fixed) = (self.choose(&[1, 2, 4, 8]), self.rng.i64(0..70));
        let bytes = if self.one_in(4) { self.count_as_index() } else { self.flow.index(fixed) };
        let inside = self.flow.address(object, &[], i64::from(align) * self.rng.i64(0..5));
        let copy = |may_overlap| OpKind::CopyMemory { align, may_overlap, volatile: false };
        let (kind, to, from) = match self.rng.u32(..5) {
            0 => (copy(false), buffer, inside),
            1 => (copy(false), inside, buffer),
            2 => (copy(true), inside, object),
            3 => (copy(true), object, inside),
            _ => (OpKind::SetMemory { align, volatile: false }, inside, self.expression(Type::I8, 0)),
        };
        self.flow.op(kind, &[to, from, bytes], &[]);
    }
}

/// An integer of an odd width is kept in whole bytes.
fn in_memory(ty: Type) -> Type {
    if ty.is_int() { Type::int(ty.lane_bits(0).next_multiple_of(8)).with_lanes(ty.lanes) } else { ty }
}

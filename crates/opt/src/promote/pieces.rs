//! Finds the slots that are reached only at constant offsets, and cuts them into independent pieces.

use fugato_ir::{Access, Builder, Flags, Function, Op, OpKind, SecondaryMap, Slot, Type, Value};
use rustc_hash::FxHashMap;

use crate::edit::{append, rewrite};
use crate::shape::align_at;

/// The longest `memcpy` or `memset` that is cut into loads and stores.
const LONGEST_COPY: u64 = 256;

/// How many copies from slot to slot the types of the fields are followed through.
const COPY_ROUNDS: usize = 3;

/// A typed part of a slot.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Field {
    pub offset: u64,
    pub size: u64,
    pub ty: Type,
}

impl Field {
    fn end(self) -> u64 {
        self.offset + self.size
    }

    /// Whether `part` is one of its lanes, or has that lane's size and place.
    pub fn has_lane(self, part: Field) -> bool {
        let lane = self.size / u64::from(self.ty.lanes);
        self.ty.is_vector()
            && lane * u64::from(self.ty.lanes) == self.size
            && part.size == lane
            && (part.offset - self.offset).is_multiple_of(lane)
    }
}

#[derive(Default)]
pub struct SlotUses {
    pub pointers: FxHashMap<Value, (Slot, u64)>,
    fields: SecondaryMap<Slot, Vec<Field>>,
    /// Whether a slot is used in some way that keeps it in memory.
    pinned: SecondaryMap<Slot, bool>,
    copies: Vec<Op>,
}

impl SlotUses {
    pub fn new(function: &Function) -> Self {
        let mut uses = Self::default();
        for op in function.all_ops() {
            if let OpKind::SlotAddress(slot) = function[op].kind {
                uses.pointers.insert(function[op].results[0], (slot, 0));
            }
            for (number, operand) in function[op].operands.iter().enumerate() {
                if let Some(&(slot, offset)) = uses.pointers.get(operand) {
                    uses.pinned[slot] |= !uses.add_use(function, op, number, slot, offset);
                }
            }
        }
        uses
    }

    /// Returns whether the slot can leave memory in spite of this use.
    fn add_use(&mut self, function: &Function, op: Op, number: usize, slot: Slot, offset: u64) -> bool {
        let data = &function[op];
        let fits = |size: u64| offset.checked_add(size).is_some_and(|end| end <= function.slots[slot].size);
        match data.kind {
            OpKind::Address { offset: added } if data.operands.len() == 1 => {
                self.pointers.insert(data.results[0], (slot, offset.wrapping_add_signed(added)));
                true
            }
            OpKind::Load(access) | OpKind::Store(access) if number == 0 && !access.volatile => {
                let field = accessed_field(function, op, offset);
                self.fields[slot].push(field);
                fits(field.size)
            }
            OpKind::CopyMemory { volatile: false, .. } | OpKind::SetMemory { volatile: false, .. } => {
                self.copies.push(op);
                copy_length(function, op).is_some_and(fits)
            }
            _ => false,
        }
    }

    /// The pieces of `slot`, in order. None if it must stay in memory.
    pub fn pieces(&self, slot: Slot, pointer_bits: u32) -> Option<Vec<Field>> {
        let mut fields = (!self.pinned[slot]).then(|| self.fields[slot].clone())?;
        fields.sort();
        fields.dedup();
        let (mut pieces, mut rest) = (Vec::new(), &fields[..]);
        while let Some(first) = rest.first() {
            let (mut count, mut end) = (1, first.end());
            while let Some(next) = rest.get(count).filter(|next| next.offset < end) {
                (count, end) = (count + 1, end.max(next.end()));
            }
            pieces.push(piece(&rest[..count], end, pointer_bits)?);
            rest = &rest[count..];
        }
        Some(pieces)
    }

    /// Where the copy `op` starts in each slot that it touches and that may leave memory.
    fn ends(&self, function: &Function, op: Op) -> Vec<(Slot, u64)> {
        let ends = function[op].operands.iter().filter_map(|operand| self.pointers.get(operand).copied());
        ends.filter(|end| !self.pinned[end.0]).collect()
    }

    /// The fields inside the `length` bytes from `start` of `slot`, with offsets from there.
    fn fields_within(&self, (slot, start): (Slot, u64), length: u64) -> Vec<Field> {
        let inside =
            self.fields[slot].iter().filter(|field| field.offset >= start && field.end() <= start + length);
        inside.map(|&field| Field { offset: field.offset - start, ..field }).collect()
    }

    /// Turns the copies and fills of slots that can leave memory into loads and stores.
    pub fn split_copies(mut self, function: &mut Function, register_bits: u32) -> bool {
        let mut layouts = FxHashMap::default();
        for _ in 0..COPY_ROUNDS {
            for fields in self.fields.values_mut() {
                fields.sort();
                fields.dedup();
            }
            let mut learnt = Vec::new();
            for &op in &self.copies {
                let (ends, Some(length)) = (self.ends(function, op), copy_length(function, op)) else {
                    continue;
                };
                let fields: Vec<Field> =
                    ends.iter().flat_map(|&end| self.fields_within(end, length)).collect();
                for &(slot, start) in &ends {
                    learnt.extend(
                        fields.iter().map(|&field| (slot, Field { offset: field.offset + start, ..field })),
                    );
                }
                if !ends.is_empty() {
                    layouts.insert(op, (fields, length));
                }
            }
            learnt.into_iter().for_each(|(slot, field)| self.fields[slot].push(field));
        }
        let changed = !layouts.is_empty();
        rewrite(function, |builder, op| match layouts.remove(&op) {
            Some((fields, length)) => {
                let chunks = tile(fields, length, register_bits, builder.function.pointer_bits);
                split_copy(builder, op, &chunks);
            }
            None => append(builder, op),
        });
        changed
    }
}

pub fn accessed_field(function: &Function, op: Op, offset: u64) -> Field {
    let value = function[op].results.first().or(function[op].operands.get(1));
    let ty = function.ty(*value.expect("an access has a value"));
    Field { offset, size: ty.bytes(function.pointer_bits), ty }
}

fn copy_length(function: &Function, op: Op) -> Option<u64> {
    function
        .constant(function[op].operands[2])
        .filter(|&length| length <= LONGEST_COPY.into())
        .map(|length| length as u64)
}

/// One field that can hold all of `fields`, which overlap.
fn piece(fields: &[Field], end: u64, pointer_bits: u32) -> Option<Field> {
    let (offset, size) = (fields[0].offset, end - fields[0].offset);
    if fields.len() > 1 && fields.iter().any(|field| !field.ty.lane_bits(pointer_bits).is_multiple_of(8)) {
        return None;
    }
    let holds_all = |whole: &&Field| {
        whole.size == size && fields.iter().all(|&part| part.size == size || whole.has_lane(part))
    };
    let as_integer = || (size <= 16).then(|| Field { offset, size, ty: Type::int(8 * size as u32) });
    fields.iter().rev().find(holds_all).copied().or_else(as_integer)
}

/// Covers `length` bytes with some of `fields`, and with integers where there is none.
fn tile(mut fields: Vec<Field>, length: u64, register_bits: u32, pointer_bits: u32) -> Vec<Field> {
    fields.retain(|field| field.ty.bits(pointer_bits) == 8 * field.size);
    fields.sort_by_key(|field| (field.offset, std::cmp::Reverse(field.size)));
    let (mut chunks, mut offset) = (Vec::new(), 0);
    while offset < length {
        let next = fields.iter().find(|field| field.offset >= offset);
        let chunk = next.filter(|field| field.offset == offset).copied().unwrap_or_else(|| {
            let room = next.map_or(length, |field| field.offset) - offset;
            let size = (1 << room.ilog2()).min(align_at(register_bits / 8, offset as i64).into());
            Field { offset, size, ty: Type::int(8 * size as u32) }
        });
        offset = chunk.end();
        chunks.push(chunk);
    }
    chunks
}

/// All the loads come before the stores, since the two ranges may overlap.
fn split_copy(builder: &mut Builder, op: Op, chunks: &[Field]) {
    let (destination, source) = (builder.function[op].operands[0], builder.function[op].operands[1]);
    let (align, is_fill) = match builder.function[op].kind {
        OpKind::SetMemory { align, .. } => (align, true),
        OpKind::CopyMemory { align, .. } => (align, false),
        _ => unreachable!("neither a copy nor a fill"),
    };
    let access = |chunk: &Field| Access::aligned(align_at(align, chunk.offset as i64));
    let mut values = Vec::new();
    for chunk in chunks {
        values.push(if is_fill {
            repeat_byte(builder, source, chunk.ty)
        } else {
            let pointer = builder.address(source, &[], chunk.offset as i64);
            builder.load(chunk.ty, pointer, access(chunk))
        });
    }
    for (chunk, value) in chunks.iter().zip(values) {
        let pointer = builder.address(destination, &[], chunk.offset as i64);
        builder.store(pointer, value, access(chunk));
    }
}

fn repeat_byte(builder: &mut Builder, byte: Value, ty: Type) -> Value {
    let width = ty.lane_bits(builder.function.pointer_bits);
    let repeated = if width.is_multiple_of(8) {
        let (wide, ones) = (
            builder.resize(byte, Type::int(width), false),
            builder.constant(Type::int(width), u128::MAX / 255),
        );
        let lane = builder.binary(fugato_ir::BinaryOp::Mul, Flags::NONE, wide, ones);
        builder.splat(lane, ty.lanes)
    } else {
        builder.splat(byte, width * ty.lanes / 8)
    };
    builder.convert(fugato_ir::Conversion::Bitcast, repeated, ty)
}

//! Moves stack slots into values, an aggregate piece by piece.
//!
//! An operation that holds regions gets a result for each piece that is stored inside it, and a loop
//! carries those pieces too. `dead` removes the ones that turn out not to be needed.

mod pieces;

use fugato_ir::{
    BinaryOp, Builder, Conversion, Flags, Function, Op, OpKind, Region, SecondaryMap, Slot, Type, Value, mask,
};
use rustc_hash::FxHashMap;

use self::pieces::{Field, SlotUses, accessed_field};
use crate::Context;
use crate::edit::{Substitution, at_start, body, carry, jump_target};

pub fn run(function: &mut Function, context: Context) -> bool {
    if function.slots.is_empty() {
        return false;
    }
    let split = SlotUses::new(function).split_copies(function, context.target.register_bits);
    let (pieces, accesses) = find_accesses(function);
    if accesses.is_empty() {
        return split;
    }
    let body = body(function);
    let mut builder = Builder::at_end(function, body);
    let current = at_start(&mut builder, body, |builder| {
        pieces.iter().map(|piece| builder.undefined(piece.ty)).collect()
    });
    let (stored, substitution) = Default::default();
    let mut promoter = Promoter { function, pieces, accesses, stored, current, substitution };
    promoter.find_stored(body);
    promoter.rename(body, None);
    promoter.substitution.finish(function);
    true
}

/// The number of a piece, and the part of it that an operation reads or writes.
type PieceAccess = (usize, Field);

fn find_accesses(function: &Function) -> (Vec<Field>, FxHashMap<Op, PieceAccess>) {
    let uses = SlotUses::new(function);
    let mut pieces = Vec::new();
    let mut numbers = SecondaryMap::<Slot, std::ops::Range<usize>>::new();
    for slot in function.slots.keys() {
        let first = pieces.len();
        pieces.extend(uses.pieces(slot, function.pointer_bits).unwrap_or_default());
        numbers[slot] = first..pieces.len();
    }
    let mut accesses = FxHashMap::default();
    for op in function.all_ops() {
        if matches!(function[op].kind, OpKind::Load(_) | OpKind::Store(_))
            && let Some(&(slot, offset)) = uses.pointers.get(&function[op].operands[0])
            && !numbers[slot].is_empty()
        {
            let after = pieces[numbers[slot].clone()].partition_point(|piece| piece.offset <= offset);
            accesses.insert(op, (numbers[slot].start + after - 1, accessed_field(function, op, offset)));
        }
    }
    (pieces, accesses)
}

struct Promoter<'a> {
    function: &'a mut Function,
    pieces: Vec<Field>,
    accesses: FxHashMap<Op, PieceAccess>,
    /// The pieces that are stored inside an operation.
    stored: SecondaryMap<Op, Vec<usize>>,
    /// What each piece holds at this point of the walk.
    current: Vec<Value>,
    substitution: Substitution,
}

impl Promoter<'_> {
    fn find_stored(&mut self, region: Region) -> Vec<usize> {
        let mut stored = Vec::new();
        for op in self.function[region].ops.clone() {
            if matches!(self.function[op].kind, OpKind::Store(_)) {
                stored.extend(self.accesses.get(&op).map(|access| access.0));
            }
            let mut inside: Vec<usize> = self.function[op]
                .regions
                .clone()
                .into_iter()
                .flat_map(|inner| self.find_stored(inner))
                .collect();
            inside.sort_unstable();
            inside.dedup();
            stored.extend(&inside);
            self.stored[op] = inside;
        }
        stored
    }

    fn rename(&mut self, region: Region, owner: Option<Op>) {
        for op in std::mem::take(&mut self.function[region].ops) {
            if let Some(&access) = self.accesses.get(&op) {
                self.replace_access(region, op, access);
                continue;
            }
            let kind = &self.function[op].kind;
            if let Some(target) = if *kind == OpKind::Yield { owner } else { jump_target(kind) } {
                self.function[op]
                    .operands
                    .extend(self.stored[target].iter().map(|&piece| self.current[piece]));
            } else if !self.function[op].regions.is_empty() {
                self.rename_inside(op);
            }
            self.function[region].ops.push(op);
        }
    }

    fn rename_inside(&mut self, op: Op) {
        let stored = self.stored[op].clone();
        let mut on_entry: Vec<Value> = stored.iter().map(|&piece| self.current[piece]).collect();
        if self.function[op].kind.is_loop() {
            on_entry.iter_mut().for_each(|value| *value = carry(self.function, op, *value));
        }
        for region in self.function[op].regions.clone() {
            stored.iter().zip(&on_entry).for_each(|(&piece, &value)| self.current[piece] = value);
            self.rename(region, Some(op));
        }
        if !matches!(self.function[op].kind, OpKind::For(_)) {
            for &piece in &stored {
                self.function.add_result(op, self.pieces[piece].ty);
            }
        }
        for (&piece, &result) in stored.iter().rev().zip(self.function[op].results.iter().rev()) {
            self.current[piece] = result;
        }
    }

    fn replace_access(&mut self, region: Region, op: Op, (number, part): PieceAccess) {
        let (piece, whole, data) = (self.pieces[number], self.current[number], self.function[op].clone());
        let mut builder = Builder { function: self.function, region, position: data.position };
        match data.results.first() {
            Some(&loaded) => self.substitution.replace(loaded, read_part(&mut builder, piece, whole, part)),
            None => self.current[number] = write_part(&mut builder, piece, whole, part, data.operands[1]),
        }
    }
}

fn lane_number(builder: &mut Builder, piece: Field, part: Field) -> Value {
    builder.constant(Type::I32, ((part.offset - piece.offset) / part.size).into())
}

fn read_part(builder: &mut Builder, piece: Field, whole: Value, part: Field) -> Value {
    let bits = if part.size == piece.size {
        whole
    } else if piece.has_lane(part) {
        let lane = lane_number(builder, piece, part);
        builder.extract(whole, lane)
    } else {
        let amount = builder.constant(piece.ty, (8 * (part.offset - piece.offset)).into());
        let shifted = builder.binary(BinaryOp::LShr, Flags::NONE, whole, amount);
        builder.resize(shifted, Type::int(8 * part.size as u32), false)
    };
    builder.convert(Conversion::Bitcast, bits, part.ty)
}

fn write_part(builder: &mut Builder, piece: Field, whole: Value, part: Field, value: Value) -> Value {
    if part.size == piece.size {
        return builder.convert(Conversion::Bitcast, value, piece.ty);
    }
    if piece.has_lane(part) {
        let (lane, value) =
            (lane_number(builder, piece, part), builder.convert(Conversion::Bitcast, value, piece.ty.lane()));
        return builder.insert(whole, value, lane);
    }
    let (width, shift) = (8 * part.size as u32, 8 * (part.offset - piece.offset));
    let bits = builder.convert(Conversion::Bitcast, value, Type::int(width));
    let (wide, amount) = (builder.resize(bits, piece.ty, false), builder.constant(piece.ty, shift.into()));
    let placed = builder.binary(BinaryOp::Shl, Flags::NONE, wide, amount);
    let others = builder.constant(piece.ty, !(mask(width) << shift));
    let kept = builder.binary(BinaryOp::And, Flags::NONE, whole, others);
    builder.binary(BinaryOp::Or, Flags::NONE, kept, placed)
}

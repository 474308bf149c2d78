//! Rules for addresses. Constants gather in an offset that is added last, where an access can absorb it.

use fugato_ir::{BinaryOp, Datum, Flags, Linkage, Op, OpKind, Symbol, Type, Value, sign_extend};

use super::Simplifier;
use crate::shape::{Inspect, Shape, no_wrap};

impl Simplifier<'_> {
    pub(super) fn address_arithmetic(&mut self, op: Op) -> Option<Value> {
        let OpKind::Address { offset: written } = self.function[op].kind else { return None };
        let original = self.function[op].operands.clone();
        let (mut operands, mut offset) = (vec![original[0]], i128::from(written));
        for pair in original[1..].chunks(2) {
            let (index, stride) = if self.function.constant(pair[0]).is_some() {
                (pair[1], pair[0])
            } else {
                (pair[0], pair[1])
            };
            let Some(size) = self.function.signed_constant(stride) else {
                operands.extend([index, stride]);
                continue;
            };
            let (index, added) = self.without_constant(index);
            offset = offset.wrapping_add(added.wrapping_mul(size));
            operands
                .extend(index.filter(|_| size != 0).into_iter().flat_map(|index| self.scaled(index, size)));
        }
        if let (Shape::Offset(base, added), 1) = (self.shape(operands[0]), operands.len()) {
            (operands[0], offset) = (base, offset.wrapping_add(added.into()));
        }
        let offset = sign_extend(offset as u128, self.function.pointer_bits) as i64;
        match (operands.len(), offset) {
            (1, 0) => Some(operands[0]),
            (1, _) | (_, 0) if (&operands, offset) == (&original, written) => None,
            (1, _) | (_, 0) => Some(self.address(&operands, offset)),
            _ => {
                let subscripted = self.address(&operands, 0);
                Some(self.address(&[subscripted], offset))
            }
        }
    }

    fn address(&mut self, operands: &[Value], offset: i64) -> Value {
        self.make(OpKind::Address { offset }, Flags::NONE, operands, Type::POINTER)
    }

    /// An index and a stride, with any shift of the index moved into the stride.
    fn scaled(&mut self, index: Value, size: i128) -> [Value; 2] {
        if let Shape::Binary(BinaryOp::Shl, inner, amount) = self.shape(index)
            && let Some(amount) = self.function.constant(amount).filter(|&amount| amount < 32)
        {
            return [inner, self.like(index, size << amount)];
        }
        [index, self.like(index, size)]
    }

    /// Splits an index into a value, if any is left, and a constant.
    fn without_constant(&mut self, index: Value) -> (Option<Value>, i128) {
        let (sum, extension) =
            self.function.extension(index).map_or((index, None), |(narrow, signed)| (narrow, Some(signed)));
        match (self.shape(sum), extension) {
            (Shape::Constant(bits), None) => (None, sign_extend(bits, self.width(sum))),
            (Shape::Binary(BinaryOp::Add, rest, added), _)
                if let Some(bits) = self.function.constant(added) =>
            {
                match extension {
                    None => (Some(rest), sign_extend(bits, self.width(sum))),
                    Some(signed)
                        if self.function.flags(sum).contains(no_wrap(signed))
                            || self.ranges.is_exact(sum, signed) =>
                    {
                        let added = if signed { sign_extend(bits, self.width(sum)) } else { bits as i128 };
                        (Some(self.resize(rest, self.ty(index), signed)), added)
                    }
                    Some(_) => (Some(index), 0),
                }
            }
            _ => (Some(index), 0),
        }
    }

    /// `p - q`, where `p` is an address built on `q`.
    pub(super) fn pointer_difference(&mut self, p: Value, q: Value, ty: Type) -> Option<Value> {
        let data = self.function[self.function.defining_op(p)?].clone();
        let OpKind::Address { offset } = data.kind else { return None };
        if data.operands[0] != q || ty != self.function.index_type() {
            return None;
        }
        let start = self.constant(ty, offset as u128);
        Some(data.operands[1..].chunks(2).fold(start, |sum, pair| {
            let product = self.binary(BinaryOp::Mul, pair[0], pair[1]);
            self.binary(BinaryOp::Add, sum, product)
        }))
    }

    /// What the load `op` reads, if that is part of a constant global.
    pub(super) fn load_of_constant(&mut self, op: Op) -> Option<Value> {
        let (pointer, ty) = (self.function[op].operands[0], self.ty(self.function[op].results[0]));
        let (base, offset) = self.function.base_and_offset(pointer);
        let OpKind::SymbolAddress(Symbol::Global(id)) = self.function[self.function.defining_op(base)?].kind
        else {
            return None;
        };
        let (global, pointer_bits) = (&self.context.globals[id], self.function.pointer_bits);
        let start = u64::try_from(offset).ok()?;
        let end = start + ty.bytes(pointer_bits);
        let is_volatile = matches!(self.function[op].kind, OpKind::Load(access) if access.volatile);
        if is_volatile
            || !global.constant
            || global.linkage == Linkage::Weak
            || end > global.size
            || ty.is_vector()
        {
            return None;
        }
        let contents = global.contents.as_ref()?;
        let before =
            global.relocations.partition_point(|entry| entry.offset + u64::from(pointer_bits / 8) <= start);
        if let Some(entry) = global.relocations.get(before).filter(|entry| entry.offset < end) {
            return (entry.offset == start && ty == Type::POINTER).then(|| {
                let symbol = self.make(OpKind::SymbolAddress(entry.symbol), Flags::NONE, &[], ty);
                self.address(&[symbol], entry.addend)
            });
        }
        let bytes: Vec<u8> = (start..end).map(|at| contents.get(at as usize).copied().unwrap_or(0)).collect();
        Some(self.of_datum(&Datum::from_bytes(&bytes, ty, pointer_bits), ty))
    }
}

//! Stack allocation, addresses, loads and stores.

use fugato_base::Span;
use fugato_ir::{Access, AliasClass, BinaryOp, Conversion, Flags, OpKind, Type, Value};

use super::Unit;
use super::attachments::{attachments, eat_operand_comma};
use super::body::Body;
use super::operands::Operand;
use super::types::{Shape, TypeId};
use crate::textual::{Cursor, MAX_SIZE, Result, error, expand};

/// What one index of a `getelementptr` does.
pub(super) struct Step {
    /// The type that it arrives at.
    pub ty: TypeId,
    stride: i64,
    offset: i64,
}

impl Step {
    pub fn offset_at(&self, index: i64) -> i64 {
        self.stride.wrapping_mul(index).wrapping_add(self.offset)
    }
}

impl Unit<'_, '_> {
    /// The first index, which is `within` nothing, steps over whole objects of type `pointee`.
    pub(super) fn step_into(
        &self,
        within: Option<TypeId>,
        pointee: TypeId,
        index: Option<i64>,
        span: Span,
    ) -> Result<Step> {
        let Some(ty) = within.map_or(Some(pointee), |outer| self.types.element(outer)) else {
            return match within.zip(index).and_then(|(outer, index)| self.types.member(outer, index as u64)) {
                Some(member) => Ok(Step { ty: member.ty, stride: 0, offset: member.offset as i64 }),
                None => error(span, "this index selects no member"),
            };
        };
        Ok(Step { ty, stride: self.types[ty].size as i64, offset: 0 })
    }
}

impl<'t> Body<'_, '_, 't> {
    pub fn allocate(&mut self, cursor: &mut Cursor<'t>) -> Result<Operand> {
        let span = cursor.span();
        let ty = self.unit.qualified_type(cursor)?.ty;
        let count = if eat_operand_comma(cursor) { self.typed_single(cursor)?.1 } else { self.flow.index(1) };
        let align = attachments(cursor)?.align.unwrap_or(self.unit.types[ty].align);
        let size = self.unit.types[ty].size;
        let pointer = match self.flow.function.constant(count).map(|count| count.saturating_mul(size.into()))
        {
            Some(bytes) if bytes > MAX_SIZE.into() => return error(span, "this allocation is too large"),
            Some(bytes) if self.is_in_entry() => {
                let slot = self.flow.slot(bytes as u64, align);
                self.flow.slot_address(slot)
            }
            _ => {
                let count = self.unsigned_index(count);
                let bytes = expand::with_number(&mut self.flow, BinaryOp::Mul, count, size.into());
                self.flow.value(OpKind::Allocate { align }, Flags::NONE, &[bytes], Type::POINTER)
            }
        };
        Ok(Operand { ty: self.unit.types.scalar(Type::POINTER), parts: vec![pointer] })
    }

    pub fn unsigned_index(&mut self, number: Value) -> Value {
        let ty = self.flow.function.index_type();
        self.flow.resize(number, ty, false)
    }

    pub fn offset_by(&mut self, pointer: Value, offset: i64) -> Value {
        if offset == 0 { pointer } else { self.flow.address(pointer, &[], offset) }
    }

    pub fn element_pointer(&mut self, cursor: &mut Cursor<'t>) -> Result<Operand> {
        let pointee = self.unit.qualified_type(cursor)?.ty;
        cursor.expect(",")?;
        let (mut ty, base) = self.typed_single(cursor)?;
        let (mut within, mut offset, mut subscripts) = (None, 0i64, Vec::new());
        while eat_operand_comma(cursor) {
            let span = cursor.span();
            let (index_type, index) = self.typed_single(cursor)?;
            if matches!(self.unit.types[index_type].shape, Shape::Vector(_)) {
                ty = self.unit.types.shaped_like(index_type, Type::POINTER);
            }
            let known = self.flow.function.signed_constant(index).map(|index| index as i64);
            let step = self.unit.step_into(within, pointee, known, span)?;
            match known {
                Some(index) => offset = offset.wrapping_add(step.offset_at(index)),
                None => subscripts.push((index, step.stride)),
            }
            within = Some(step.ty);
        }
        let offset = fugato_ir::sign_extend(offset as u128, self.flow.function.pointer_bits) as i64;
        let pointer = match self.unit.types[ty].shape {
            Shape::Vector(pointers) if pointers.is_vector() => {
                self.vector_of_addresses(pointers, base, &subscripts, offset)
            }
            _ if subscripts.is_empty() => self.offset_by(base, offset),
            _ => {
                let scaled: Vec<_> =
                    subscripts.into_iter().map(|(index, stride)| (index, self.flow.index(stride))).collect();
                self.flow.address(base, &scaled, offset)
            }
        };
        Ok(Operand { ty, parts: vec![pointer] })
    }

    /// An address is a scalar, so each lane gets its own. Most such vectors only feed a gather or a scatter.
    fn vector_of_addresses(
        &mut self,
        ty: Type,
        base: Value,
        subscripts: &[(Value, i64)],
        offset: i64,
    ) -> Value {
        let flow = &mut *self.flow;
        let mut address = |lane| {
            let mut scale =
                |&(index, stride): &(Value, i64)| (expand::lane(flow, index, lane), flow.index(stride));
            let scaled: Vec<_> = subscripts.iter().map(&mut scale).collect();
            let start = expand::lane(flow, base, lane);
            flow.address(start, &scaled, offset)
        };
        let lanes: Vec<Value> = (0..ty.lanes).map(&mut address).collect();
        flow.build_vector(&lanes)
    }

    pub fn natural_access(&self, ty: TypeId) -> Access {
        Access::aligned(self.unit.types[ty].align)
    }

    /// Reads `, ptr %address` and what follows it.
    fn accessed(&mut self, cursor: &mut Cursor<'t>, ty: TypeId, volatile: bool) -> Result<(Value, Access)> {
        cursor.expect(",")?;
        let (_, pointer) = self.typed_single(cursor)?;
        let found = attachments(cursor)?;
        self.access_groups.push(found.access_group);
        let class = found.type_tag.map_or(AliasClass::ANY, |tag| self.unit.metadata.alias_class(tag));
        Ok((pointer, Access { align: found.align.unwrap_or(self.unit.types[ty].align), volatile, class }))
    }

    pub fn load(&mut self, cursor: &mut Cursor<'t>) -> Result<Operand> {
        let loaded = self.unit.qualified_type(cursor)?;
        let (pointer, access) = self.accessed(cursor, loaded.ty, loaded.qualifiers.is_volatile)?;
        self.load_parts(loaded.ty, pointer, access, loaded.span)
    }

    pub fn store(&mut self, cursor: &mut Cursor<'t>) -> Result<()> {
        let stored = self.unit.qualified_type(cursor)?;
        let operand = self.operand(cursor, stored.ty)?;
        let (pointer, access) = self.accessed(cursor, stored.ty, stored.qualifiers.is_volatile)?;
        self.store_parts(&operand, pointer, access, stored.span)
    }

    pub fn load_parts(&mut self, ty: TypeId, pointer: Value, access: Access, span: Span) -> Result<Operand> {
        let mut parts = Vec::new();
        for (offset, part) in self.unit.types.parts(ty, span)? {
            let address = self.offset_by(pointer, offset as i64);
            parts.push(self.flow.load(
                part,
                address,
                Access { align: expand::align_at(access.align, offset), ..access },
            ));
        }
        Ok(Operand { ty, parts })
    }

    pub fn store_parts(
        &mut self,
        operand: &Operand,
        pointer: Value,
        access: Access,
        span: Span,
    ) -> Result<()> {
        for ((offset, _), &value) in self.unit.types.parts(operand.ty, span)?.into_iter().zip(&operand.parts)
        {
            let address = self.offset_by(pointer, offset as i64);
            self.flow.store(
                address,
                value,
                Access { align: expand::align_at(access.align, offset), ..access },
            );
        }
        Ok(())
    }

    /// `pointer` with only the bits of `kept`, as a step within the same object.
    pub fn mask_pointer(&mut self, pointer: Value, kept: Value) -> Value {
        let ty = self.flow.ty(kept);
        let number = self.flow.convert(Conversion::Bitcast, pointer, ty);
        let masked = expand::plain(&mut self.flow, BinaryOp::And, number, kept);
        let step = expand::plain(&mut self.flow, BinaryOp::Sub, masked, number);
        self.flow.element(pointer, step, 1)
    }
}

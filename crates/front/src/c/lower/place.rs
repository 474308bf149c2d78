//! Where objects live, and how they are read and written.

use fugato_ir::flow::Variable;
use fugato_ir::{self as ir, Access, AliasClass, BinaryOp, Conversion, Flags, OpKind, Value, mask};

use super::Lowering;
use crate::c::error::{At, Result};
use crate::c::tree::{Expr, ExprKind, LocalId};
use crate::c::types::{BitField, Kind, Type};

#[derive(Clone, Copy)]
pub enum Storage {
    Variable(Variable),
    Memory(Value),
}

#[derive(Clone)]
pub enum Place {
    Variable(Variable),
    /// One lane of a vector that is not in memory.
    Lane(Variable, Value),
    Memory(Address),
    Bits(Address, BitField),
}

/// An address that is not yet computed, so that all its subscripts go into one operation.
#[derive(Clone)]
pub struct Address {
    base: Value,
    subscripts: Vec<(Value, Value)>,
    offset: i64,
}

impl From<Value> for Address {
    fn from(base: Value) -> Self {
        Self { base, subscripts: Vec::new(), offset: 0 }
    }
}

impl Lowering<'_> {
    pub(super) fn local_place(&mut self, id: LocalId, at: At) -> Result<Place> {
        let storage = match self.storage.get(&id) {
            Some(&storage) => storage,
            None => {
                let local = self.context.unit.local(id);
                if local.address_is_taken || local.ty.is_aggregate() || local.ty.qualifiers.volatile {
                    Storage::Memory(self.slot(&local.ty, local.align))
                } else {
                    Storage::Variable(self.flow.variable(self.context.ir_type(&local.ty, at)?))
                }
            }
        };
        self.storage.insert(id, storage);
        Ok(match storage {
            Storage::Variable(variable) => Place::Variable(variable),
            Storage::Memory(address) => Place::Memory(address.into()),
        })
    }

    pub(super) fn slot(&mut self, ty: &Type, align: u32) -> Value {
        let types = &self.context.unit.types;
        let slot = self.flow.slot(types.size(ty).unwrap_or(0), align.max(types.align(ty)));
        self.flow.slot_address(slot)
    }

    pub(super) fn place(&mut self, expression: &Expr) -> Result<Place> {
        Ok(match &expression.kind {
            ExprKind::Local(id) => self.local_place(*id, expression.at)?,
            ExprKind::Global(id) => {
                let symbol = OpKind::SymbolAddress(self.context.symbols[id]);
                Place::Memory(self.flow.value(symbol, Flags::NONE, &[], ir::Type::POINTER).into())
            }
            ExprKind::Dereference(pointer) => Place::Memory(self.pointer(pointer)?),
            ExprKind::Member { whole, offset, bits } => {
                let mut address = self.address(whole)?;
                address.offset = address.offset.wrapping_add(*offset as i64);
                if let Some(bits) = bits { Place::Bits(address, *bits) } else { Place::Memory(address) }
            }
            ExprKind::Lane { vector, index } => match (self.place(vector)?, self.value(index)?) {
                (Place::Memory(mut address), index) => {
                    let stride =
                        self.flow.index(self.context.unit.types.size(&expression.ty).unwrap_or(0) as i64);
                    address.subscripts.push((index, stride));
                    Place::Memory(address)
                }
                (Place::Variable(variable), index) => Place::Lane(variable, index),
                _ => unreachable!("a vector is no lane and no bit-field"),
            },
            ExprKind::Initialized(code, place) => {
                self.statements(code)?;
                self.place(place)?
            }
            _ => Place::Memory(self.value(expression)?.into()),
        })
    }

    /// Of a place that is in memory, or of an aggregate value.
    fn address(&mut self, expression: &Expr) -> Result<Address> {
        match self.place(expression)? {
            Place::Memory(address) => Ok(address),
            _ => unreachable!("what has its address taken is in memory"),
        }
    }

    pub(super) fn pointer(&mut self, pointer: &Expr) -> Result<Address> {
        match &pointer.kind {
            ExprKind::AddressOf(place) => self.address(place),
            ExprKind::Element { pointer, index, stride } => {
                let mut address = self.pointer(pointer)?;
                address.subscripts.push((self.value(index)?, self.value(stride)?));
                Ok(address)
            }
            _ => Ok(self.value(pointer)?.into()),
        }
    }

    pub(super) fn compute(&mut self, address: &Address) -> Value {
        match (&address.subscripts[..], address.offset) {
            ([], 0) => address.base,
            (subscripts, offset) => self.flow.address(address.base, subscripts, offset),
        }
    }

    /// Computes the address now, for a place that is both read and written.
    pub(super) fn settle(&mut self, place: Place) -> Place {
        match place {
            Place::Memory(address) => Place::Memory(self.compute(&address).into()),
            Place::Bits(address, bits) => Place::Bits(self.compute(&address).into(), bits),
            other => other,
        }
    }

    /// The value of an aggregate is its address.
    pub(super) fn load(&mut self, place: &Place, ty: &Type, at: At) -> Result<Value> {
        Ok(match place {
            Place::Variable(variable) => self.flow.get(*variable),
            Place::Lane(variable, index) => {
                let vector = self.flow.get(*variable);
                self.flow.extract(vector, *index)
            }
            Place::Memory(address) if ty.is_aggregate() => self.compute(address),
            Place::Memory(address) => {
                let (pointer, own, access) =
                    (self.compute(address), self.context.ir_type(ty, at)?, self.access(ty));
                let stored = self.flow.load(if ty.is_bool() { ir::Type::I8 } else { own }, pointer, access);
                self.flow.convert(Conversion::Truncate, stored, own)
            }
            Place::Bits(address, bits) => {
                let (pointer, access) = (self.compute(address), self.window_access(ty, *bits));
                let window = self.flow.load(ir::Type::int(bits.bytes * 8), pointer, access);
                self.field_of(window, *bits, self.context.ir_type(ty, at)?, ty.is_signed())
            }
        })
    }

    /// Gives the value that the place then holds.
    pub(super) fn store(&mut self, place: &Place, ty: &Type, value: Value) -> Value {
        match place {
            Place::Variable(variable) => self.flow.set(*variable, value),
            Place::Lane(variable, index) => {
                let vector = self.flow.get(*variable);
                let changed = self.flow.insert(vector, value, *index);
                self.flow.set(*variable, changed);
            }
            Place::Memory(address) => {
                let (pointer, access) = (self.compute(address), self.access(ty));
                let stored = if ty.is_bool() { self.flow.resize(value, ir::Type::I8, false) } else { value };
                self.flow.store(pointer, stored, access);
            }
            Place::Bits(address, bits) => {
                let pointer = self.compute(address);
                return self.store_bits(pointer, *bits, ty, value);
            }
        }
        value
    }

    fn store_bits(&mut self, pointer: Value, bits: BitField, ty: &Type, value: Value) -> Value {
        let (window, access) = (ir::Type::int(bits.bytes * 8), self.window_access(ty, bits));
        let own = mask(bits.width) << bits.shift;
        let old = self.flow.load(window, pointer, access);
        let others = self.with_constant(BinaryOp::And, old, !own);
        let widened = self.flow.resize(value, window, false);
        let moved = self.with_constant(BinaryOp::Shl, widened, bits.shift.into());
        let field = self.with_constant(BinaryOp::And, moved, own);
        let new = self.flow.binary(BinaryOp::Or, Flags::NONE, others, field);
        self.flow.store(pointer, new, access);
        self.field_of(field, bits, self.flow.ty(value), ty.is_signed())
    }

    fn field_of(&mut self, window: Value, bits: BitField, ty: ir::Type, signed: bool) -> Value {
        let unused = bits.bytes * 8 - bits.width;
        let at_top = self.with_constant(BinaryOp::Shl, window, (unused - bits.shift).into());
        let field =
            self.with_constant(if signed { BinaryOp::AShr } else { BinaryOp::LShr }, at_top, unused.into());
        self.flow.resize(field, ty, signed)
    }

    fn with_constant(&mut self, operator: BinaryOp, value: Value, bits: u128) -> Value {
        let ty = self.flow.ty(value);
        let constant = self.flow.constant(ty, bits);
        self.flow.binary(operator, Flags::NONE, value, constant)
    }

    /// Copies an aggregate of type `ty` from `source`, which is the address of `value`.
    pub(super) fn copy(&mut self, destination: Value, ty: &Type, source: Value, value: &Expr) {
        let types = &self.context.unit.types;
        let from = origin(value);
        let volatile = [ty, from].iter().any(|ty| ty.innermost().qualifiers.volatile);
        let align = types.access_align(ty).min(types.access_align(from));
        let size = self.flow.index(types.size(ty).unwrap_or(0) as i64);
        self.flow.op(
            OpKind::CopyMemory { align, may_overlap: false, volatile },
            &[destination, source, size],
            &[],
        );
    }

    /// The address of an aggregate value, copied first if it lies in a packed record or is volatile.
    pub(super) fn plain_aggregate(&mut self, value: &Expr) -> Result<Value> {
        let (types, source) = (&self.context.unit.types, self.value(value)?);
        if types.access_align(origin(value)) >= types.align(&value.ty) && !origin(value).qualifiers.volatile {
            return Ok(source);
        }
        let copy = self.slot(&value.ty, 1);
        self.copy(copy, &value.ty, source, value);
        Ok(copy)
    }

    fn access(&self, ty: &Type) -> Access {
        let is_typed = self.context.options.strict_aliasing && !ty.qualifiers.may_alias;
        let class = match ty.lane().kind {
            _ if !is_typed || ty.is_vector() => AliasClass::ANY,
            Kind::Integer(integer) if integer.bits > 8 => AliasClass(integer.bits),
            Kind::Float(float) => AliasClass(float.bits() + 1),
            Kind::Pointer(_) => AliasClass(1),
            _ => AliasClass::ANY,
        };
        Access { align: self.context.unit.types.access_align(ty), volatile: ty.qualifiers.volatile, class }
    }

    fn window_access(&self, ty: &Type, bits: BitField) -> Access {
        let access = self.access(ty);
        Access { align: access.align.min(bits.bytes.next_power_of_two()), ..access }
    }
}

/// The type, with its qualifiers, of the object that holds an aggregate value.
fn origin(value: &Expr) -> &Type {
    match &value.kind {
        ExprKind::Load(place) | ExprKind::Assign { target: place, .. } => &place.ty,
        _ => &value.ty,
    }
}

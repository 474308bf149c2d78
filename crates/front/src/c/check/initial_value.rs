//! Turns an initializer's stores into the bytes of a global, or into statements for a local.

use fugato_ir::{Datum, OpKind, mask};

use super::Checker;
use super::initializer::{Source, Store};
use crate::c::constant::Constant;
use crate::c::error::{QUAD, Result};
use crate::c::tree::{Data, Definition, Expr, ExprKind, GlobalId, LocalId, Statement};
use crate::c::types::{BitField, Field, Type};

const MOST_INITIALIZED_BYTES: u64 = 1 << 28;
/// A local with more constant stores than this is copied from a global.
const MOST_SINGLE_STORES: usize = 16;

impl Checker<'_> {
    pub(super) fn initialize_global(&mut self, id: GlobalId, source: Source) -> Result<()> {
        let mut ty = self.unit.global(id).ty.clone();
        let was_static = std::mem::replace(&mut self.in_static_initializer, true);
        let stores = self.read_initializer(&mut ty, source)?.list;
        self.in_static_initializer = was_static;
        let data = self.data(&stores)?;
        // Nothing can have changed a compound literal before the initializer around it reads it.
        let known = self.known_value(&ty, &stores, was_static);
        let global = &mut self.unit.globals[id.0];
        (global.ty, global.definition, global.known) = (ty, Definition::Data(data), known);
        Ok(())
    }

    pub(super) fn initialize_local(&mut self, id: LocalId, source: Source) -> Result<Vec<Statement>> {
        let (mut ty, at) = (self.unit.local(id).ty.clone(), self.source_at(source));
        let stores = self.read_initializer(&mut ty, source)?.list;
        self.unit.locals[id.0].known = self.known_value(&ty, &stores, false);
        self.unit.locals[id.0].ty = ty.clone();
        let local = self.local(id, at);
        let mut code = Vec::new();
        if stores.len() > MOST_SINGLE_STORES
            && let Ok(data) = self.data(&stores)
        {
            let referred = data.addresses.values().map(|(global, _)| *global);
            self.references.extend(referred);
            let unqualified = Type { alignment: ty.alignment, ..ty.unqualified() };
            let table = self.constant_object(unqualified, data, at);
            return Ok(vec![Statement::Evaluate(local.assign(table.loaded()))]);
        }
        if !self.covers(&stores, &ty) {
            code.push(self.zero_fill(local.clone())?);
        }
        for Store { part: Field { ty: part_type, offset, bits, .. }, value } in stores {
            let at = value.as_ref().map_or(at, |value| value.at);
            let part = match ty.is_aggregate() {
                true => Expr::new(
                    ExprKind::Member { whole: Box::new(local.clone()), offset, bits },
                    part_type,
                    at,
                ),
                false => local.clone(),
            };
            code.push(if let Some(value) = value { part.assign(value) } else { self.zero_fill(part)? });
        }
        Ok(code.into_iter().map(Statement::Evaluate).collect())
    }

    /// The value of a `const` scalar or vector, so that other constants may be built from it.
    fn known_value(&self, ty: &Type, stores: &[Store], is_fixed: bool) -> Option<Datum> {
        let is_fixed = is_fixed || (ty.qualifiers.constant && !ty.qualifiers.volatile);
        let value = stores.last().filter(|_| is_fixed && !ty.is_aggregate())?.value.as_ref()?;
        self.unit.lanes_value(value)
    }

    /// Whether the stores, one after the other, write every byte.
    fn covers(&self, stores: &[Store], ty: &Type) -> bool {
        let follow = |end: u64, Store { part, .. }: &Store| {
            (part.offset == end && part.bits.is_none()).then_some(end + self.types().size(&part.ty)?)
        };
        stores.iter().try_fold(0, follow) == self.types().size(ty)
    }

    fn zero_fill(&mut self, place: Expr) -> Result<Expr> {
        let (at, size) = (place.at, self.size_expression(&place.ty, place.at)?);
        let volatile = place.ty.innermost().qualifiers.volatile;
        let kind = OpKind::SetMemory { align: self.types().access_align(&place.ty), volatile };
        let operands = vec![self.address_of(place), Expr::constant(0, self.types().char(), at), size];
        Ok(Expr::operation(kind, operands, Type::void(), at))
    }

    fn data(&self, stores: &[Store]) -> Result<Data> {
        let mut data = Data::default();
        for Store { part, value } in stores {
            let size = part.bits.map(|bits| bits.bytes.into()).or(self.types().size(&part.ty)).unwrap_or(0);
            if part.bits.is_none() {
                data.clear(part.offset, size);
            }
            let Some(value) = value else { continue };
            if part.offset + size > MOST_INITIALIZED_BYTES {
                return value
                    .at
                    .mistake(format!("initialized data passes the limit of {MOST_INITIALIZED_BYTES} bytes"));
            }
            self.write_constant(&mut data, part, size, value)?;
        }
        data.bytes.truncate(data.bytes.iter().rposition(|&byte| byte != 0).map_or(0, |last| last + 1));
        Ok(data)
    }

    fn write_constant(&self, data: &mut Data, part: &Field, size: u64, value: &Expr) -> Result<()> {
        match (self.unit.constant(value), part.bits, value.ty.ir()) {
            (Some(Constant::Lanes(lanes)), Some(bits), _) => data.write_bits(part.offset, bits, lanes.bits()),
            (Some(Constant::Lanes(lanes)), None, Some(ty)) => {
                data.write(part.offset, &lanes.to_bytes(ty, self.types().layout.pointer_bits));
            }
            (Some(Constant::Address(global, addend)), None, _) => {
                data.addresses.insert(part.offset, (global, addend));
            }
            (Some(Constant::Contents(source)), ..) => {
                data.write(part.offset, &source.bytes[..source.bytes.len().min(size as usize)]);
                data.addresses
                    .extend(source.addresses.iter().map(|(offset, target)| (part.offset + offset, *target)));
            }
            _ => return not_constant(value),
        }
        Ok(())
    }
}

fn not_constant(value: &Expr) -> Result<()> {
    let at = value.at;
    match value.ty.lane().is_float() && value.ty.ir().is_none() {
        true => at.unsupported(QUAD),
        false => at.mistake("the initializer of a static object must be a constant"),
    }
}

impl Data {
    fn clear(&mut self, offset: u64, size: u64) {
        let [start, end] = [offset, offset + size].map(|bound| bound.min(self.bytes.len() as u64) as usize);
        self.bytes[start..end].fill(0);
        while let Some((&inside, _)) = self.addresses.range(offset..offset + size).next() {
            self.addresses.remove(&inside);
        }
    }

    fn bytes_at(&mut self, offset: u64, size: usize) -> &mut [u8] {
        let start = offset as usize;
        self.bytes.resize(self.bytes.len().max(start + size), 0);
        &mut self.bytes[start..start + size]
    }

    fn write(&mut self, offset: u64, bytes: &[u8]) {
        self.bytes_at(offset, bytes.len()).copy_from_slice(bytes);
    }

    fn write_bits(&mut self, offset: u64, field: BitField, value: u128) {
        let own = mask(field.width) << field.shift;
        let changes = own.to_le_bytes().into_iter().zip((value << field.shift & own).to_le_bytes());
        for (byte, (own, bits)) in self.bytes_at(offset, field.bytes as usize).iter_mut().zip(changes) {
            *byte = *byte & !own | bits;
        }
    }
}

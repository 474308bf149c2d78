//! Sizes, alignments and the places of members, as the ELF platforms of Arm and Hexagon have them.

use std::ops::Range;

use super::{Kind, Length, Type, Types};

/// A complete struct or union.
pub struct Body {
    /// Without the unnamed bit-fields. An unnamed field is an anonymous struct or union.
    pub fields: Vec<Field>,
    pub size: u64,
    pub align: u32,
    /// Whether a member at any depth is `const`.
    pub has_constant: bool,
    /// How deeply records nest in it, itself included.
    pub depth: usize,
}

#[derive(Clone, Debug)]
pub struct Field {
    pub name: Option<String>,
    pub ty: Type,
    /// For a bit-field, that of the bytes through which it is accessed.
    pub offset: u64,
    pub bits: Option<BitField>,
}

/// `width` bits from bit `shift` of an integer of `bytes` bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct BitField {
    pub shift: u32,
    pub width: u32,
    pub bytes: u32,
}

/// A member as it was declared.
pub struct Member {
    pub name: Option<String>,
    pub ty: Type,
    pub width: Option<u32>,
    pub packed: bool,
    pub aligned: Option<u32>,
}

/// What attributes and pragmas ask of a whole record.
#[derive(Clone, Copy, Default)]
pub struct Packing {
    pub packed: bool,
    pub aligned: Option<u32>,
    /// From `#pragma pack`.
    pub most: Option<u32>,
}

impl Types<'_> {
    /// None if it is incomplete, of variable size, or too large for the target.
    pub fn size(&self, ty: &Type) -> Option<u64> {
        let size = match &ty.kind {
            Kind::Void | Kind::Function(_) | Kind::Array(_, Length::Unknown | Length::Variable(_)) => {
                return None;
            }
            Kind::Integer(integer) => integer.bits.div_ceil(8).into(),
            Kind::Float(float) => (float.bits() / 8).into(),
            Kind::Complex(float) => (float.bits() / 4).into(),
            Kind::Pointer(_) => (self.layout.pointer_bits / 8).into(),
            Kind::Array(element, Length::Known(length)) => self.size(element)?.checked_mul(*length)?,
            Kind::Vector(element, lanes) => (self.size(element)? * u64::from(*lanes)).next_power_of_two(),
            Kind::Record(_) => self.body(ty)?.size,
        };
        (size <= self.largest_size()).then_some(size)
    }

    /// Small enough that a size in bits does not overflow.
    pub fn largest_size(&self) -> u64 {
        (1 << (self.layout.pointer_bits - 1).min(48)) - 1
    }

    pub fn is_complete(&self, ty: &Type) -> bool {
        self.size(ty).is_some()
            || (ty.has_variable_size() && !matches!(ty.kind, Kind::Array(_, Length::Unknown)))
    }

    pub fn align(&self, ty: &Type) -> u32 {
        ty.alignment.unwrap_or_else(|| match &ty.kind {
            Kind::Array(element, _) => self.align(element),
            Kind::Complex(_) => self.align(&ty.lane()),
            Kind::Record(_) => self.body(ty).map_or(1, |body| body.align),
            Kind::Vector(..) => self.layout.vector_align(self.size(ty).unwrap_or(1)),
            _ => self.layout.scalar_align(self.size(ty).unwrap_or(1)),
        })
    }

    /// What the address of an lvalue of this type is sure to be a multiple of.
    pub fn access_align(&self, ty: &Type) -> u32 {
        self.align(ty).min(ty.innermost().qualifiers.packed_to.unwrap_or(u32::MAX))
    }

    /// None if the record is too large.
    pub fn lay_out(&self, members: Vec<Member>, is_union: bool, packing: Packing) -> Option<Body> {
        let (mut end, mut align) = (0, packing.aligned.unwrap_or(1));
        let mut places = Vec::new();
        for member in &members {
            let (bits, own_align) = self.place(member, if is_union { 0 } else { end }, packing);
            let is_padding = member.width.is_some() && member.name.is_none();
            if !is_padding || self.layout.unnamed_bit_fields_align {
                align = align.max(own_align);
            }
            end = end.max(bits.end);
            places.push(bits);
            if end / 8 > self.largest_size() {
                return None;
            }
        }
        let size = end.div_ceil(8).next_multiple_of(align.into());
        let plain = members.iter().zip(&places).filter(|(member, _)| member.width.is_none() && !is_union);
        let plain = Vec::from_iter(plain.map(|(_, bits)| bits.start / 8..bits.end / 8));
        let inner = || members.iter().filter_map(|member| self.body(member.ty.innermost()));
        let depth = 1 + inner().map(|body| body.depth).max().unwrap_or(0);
        let has_constant = inner().any(|body| body.has_constant)
            || members.iter().any(|member| member.ty.innermost().qualifiers.constant);
        let field = |(member, bits): (Member, Range<u64>)| {
            let (offset, bits) = match member.width {
                None => (bits.start / 8, None),
                Some(_) if member.name.is_none() => return None,
                Some(width) => {
                    let window = window(&bits, self.size(&member.ty)?, size, &plain);
                    let (shift, bytes) = (bits.start - window.start * 8, window.end - window.start);
                    (window.start, Some(BitField { shift: shift as u32, width, bytes: bytes as u32 }))
                }
            };
            Some(Field { name: member.name, ty: member.ty, offset, bits })
        };
        let fields = members.into_iter().zip(places).filter_map(field).collect();
        Some(Body { fields, size, align, has_constant, depth })
    }

    /// The bits that a member takes if those before `from` are in use, and the alignment that it asks of the record.
    fn place(&self, member: &Member, from: u64, packing: Packing) -> (Range<u64>, u32) {
        let (size, natural) = (self.size(&member.ty).unwrap_or(0) * 8, self.align(&member.ty));
        let packed = packing.packed || member.packed;
        let wanted = if packed { 1 } else { natural }.max(member.aligned.unwrap_or(1));
        let align = wanted.min(packing.most.unwrap_or(u32::MAX));
        let boundary = |bytes: u32| from.next_multiple_of(u64::from(bytes) * 8);
        match member.width.map(u64::from) {
            None => (boundary(align)..boundary(align) + size, align),
            Some(0) => (boundary(natural)..boundary(natural), natural),
            Some(width) => {
                let straddles = from % (u64::from(natural) * 8) + width > size;
                let start = match member.aligned {
                    _ if straddles && !packed && packing.most.is_none() => boundary(align),
                    Some(bytes) => boundary(bytes),
                    None => from,
                };
                (start..start + width, align)
            }
        }
    }
}

/// The bytes through which a bit-field is accessed: the widest aligned unit, up to its declared type, that
/// holds it and touches no plain member. Failing that, just its own bytes.
fn window(bits: &Range<u64>, declared_bytes: u64, record_size: u64, plain: &[Range<u64>]) -> Range<u64> {
    let own = bits.start / 8..bits.end.div_ceil(8);
    let units = (0..=declared_bytes.ilog2()).rev().map(|log| {
        let start = own.start >> log << log;
        start..start + (1 << log)
    });
    let is_free = |unit: &Range<u64>| {
        let after = plain.partition_point(|member| member.end <= unit.start);
        plain.get(after).is_none_or(|member| member.start >= unit.end)
    };
    units
        .into_iter()
        .find(|unit| own.end <= unit.end && unit.end <= record_size && is_free(unit))
        .unwrap_or(own)
}

//! C's types. An enumeration is its underlying integer type, and a typedef is what it names.

mod header;
mod layout;
mod names;

use std::rc::Rc;

use fugato_base::DataLayout;
use fugato_ir::{self as ir, Scalar};

use super::tree::LocalId;
pub use layout::{BitField, Body, Field, Member, Packing};

#[derive(Clone, Debug)]
pub struct Type {
    pub kind: Kind,
    /// Those of an array are on its elements.
    pub qualifiers: Qualifiers,
    /// From an `aligned` attribute on a typedef.
    pub alignment: Option<u32>,
}

#[derive(Clone, Debug)]
pub enum Kind {
    Void,
    Integer(Integer),
    Float(Float),
    Complex(Float),
    Pointer(Rc<Type>),
    Array(Rc<Type>, Length),
    Vector(Rc<Type>, u32),
    Function(Rc<Prototype>),
    Record(RecordId),
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Qualifiers {
    pub constant: bool,
    pub volatile: bool,
    pub restrict: bool,
    /// It may share memory with any type: by attribute, or as a member of a union.
    pub may_alias: bool,
    /// It lies in a packed record, so its address is a multiple of no more than this.
    pub packed_to: Option<u32>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Integer {
    pub rank: Rank,
    pub signed: bool,
    /// 1 for `_Bool`.
    pub bits: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Rank {
    Bool,
    PlainChar,
    Char,
    Short,
    Int,
    Long,
    LongLong,
    Int128,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Float {
    /// `__fp16`, whose arithmetic is done in `float`.
    StoredHalf,
    Half,
    Single,
    Double,
    /// `long double`, with its width.
    Long(u32),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Length {
    Known(u64),
    Unknown,
    /// A hidden variable holds it.
    Variable(LocalId),
}

#[derive(Debug)]
pub struct Prototype {
    pub result: Type,
    /// None for `f()`, which says nothing of them.
    pub parameters: Option<Vec<Type>>,
    pub variadic: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct RecordId(usize);

pub struct Record {
    pub tag: Option<String>,
    pub is_union: bool,
    /// None while it is incomplete.
    pub body: Option<Body>,
}

/// What gives types their sizes: the target's layout and the records of one file.
pub struct Types<'a> {
    pub layout: &'a DataLayout,
    records: Vec<Record>,
}

impl Float {
    pub fn bits(self) -> u32 {
        match self {
            Self::StoredHalf | Self::Half => 16,
            Self::Single => 32,
            Self::Double => 64,
            Self::Long(bits) => bits,
        }
    }

    fn ir(self) -> Option<ir::Type> {
        match self.bits() {
            16 => Some(ir::Type::F16),
            32 => Some(ir::Type::F32),
            64 => Some(ir::Type::F64),
            _ => None,
        }
    }
}

impl Qualifiers {
    pub fn union(self, other: Self) -> Self {
        Self {
            constant: self.constant || other.constant,
            volatile: self.volatile || other.volatile,
            restrict: self.restrict || other.restrict,
            may_alias: self.may_alias || other.may_alias,
            packed_to: self.packed_to.into_iter().chain(other.packed_to).min(),
        }
    }

    fn standard(self) -> [bool; 3] {
        [self.constant, self.volatile, self.restrict]
    }
}

impl From<Kind> for Type {
    fn from(kind: Kind) -> Self {
        Self { kind, qualifiers: Qualifiers::default(), alignment: None }
    }
}

impl Type {
    pub fn void() -> Self {
        Kind::Void.into()
    }

    pub fn boolean() -> Self {
        Kind::Integer(Integer { rank: Rank::Bool, signed: false, bits: 1 }).into()
    }

    pub fn int() -> Self {
        Kind::Integer(Integer { rank: Rank::Int, signed: true, bits: 32 }).into()
    }

    pub fn float(float: Float) -> Self {
        Kind::Float(float).into()
    }

    pub fn pointer(self) -> Self {
        Kind::Pointer(Rc::new(self)).into()
    }

    pub fn array(self, length: Length) -> Self {
        Kind::Array(Rc::new(self), length).into()
    }

    pub fn vector(self, lanes: u32) -> Self {
        Kind::Vector(Rc::new(self.unqualified()), lanes).into()
    }

    pub fn unqualified(&self) -> Self {
        self.kind.clone().into()
    }

    pub fn qualified(mut self, more: Qualifiers) -> Self {
        match &mut self.kind {
            Kind::Array(element, _) => *element = Rc::new(Self::clone(element).qualified(more)),
            _ => self.qualifiers = self.qualifiers.union(more),
        }
        self
    }

    /// The type itself, or what an array of any number of dimensions holds.
    pub fn innermost(&self) -> &Self {
        match &self.kind {
            Kind::Array(element, _) => element.innermost(),
            _ => self,
        }
    }

    /// The type itself, or that of a lane of a vector or a part of a complex number.
    pub fn lane(&self) -> Self {
        match &self.kind {
            Kind::Vector(element, _) => Self::clone(element),
            Kind::Complex(float) => Self::float(*float),
            _ => self.unqualified(),
        }
    }

    pub fn lanes(&self) -> u32 {
        match self.kind {
            Kind::Vector(_, lanes) => lanes,
            Kind::Complex(_) => 2,
            _ => 1,
        }
    }

    /// `lane`, or a vector of as many of them as this has.
    pub fn with_lane(&self, lane: Self) -> Self {
        if matches!(self.kind, Kind::Vector(..) | Kind::Complex(_)) {
            lane.vector(self.lanes())
        } else {
            lane
        }
    }

    pub fn integer(&self) -> Option<Integer> {
        if let Kind::Integer(integer) = self.kind { Some(integer) } else { None }
    }

    pub fn pointee(&self) -> Option<&Self> {
        if let Kind::Pointer(pointee) = &self.kind { Some(pointee) } else { None }
    }

    pub fn prototype(&self) -> Option<&Rc<Prototype>> {
        if let Kind::Function(prototype) = &self.kind { Some(prototype) } else { None }
    }

    pub fn is_void(&self) -> bool {
        matches!(self.kind, Kind::Void)
    }

    pub fn is_bool(&self) -> bool {
        self.integer().is_some_and(|integer| integer.rank == Rank::Bool)
    }

    pub fn is_integer(&self) -> bool {
        self.integer().is_some()
    }

    pub fn is_signed(&self) -> bool {
        self.lane().integer().is_some_and(|integer| integer.signed)
    }

    pub fn is_float(&self) -> bool {
        matches!(self.kind, Kind::Float(_))
    }

    pub fn is_complex(&self) -> bool {
        matches!(self.kind, Kind::Complex(_))
    }

    pub fn is_pointer(&self) -> bool {
        self.pointee().is_some()
    }

    pub fn is_array(&self) -> bool {
        matches!(self.kind, Kind::Array(..))
    }

    pub fn is_vector(&self) -> bool {
        matches!(self.kind, Kind::Vector(..))
    }

    pub fn is_function(&self) -> bool {
        self.prototype().is_some()
    }

    pub fn is_real(&self) -> bool {
        self.is_integer() || self.is_float()
    }

    pub fn is_arithmetic(&self) -> bool {
        self.is_real() || self.is_complex()
    }

    pub fn is_scalar(&self) -> bool {
        self.is_arithmetic() || self.is_pointer()
    }

    /// Whether its values live in memory only.
    pub fn is_aggregate(&self) -> bool {
        matches!(self.kind, Kind::Array(..) | Kind::Record(_))
    }

    pub fn has_variable_size(&self) -> bool {
        matches!(&self.kind, Kind::Array(element, length)
            if matches!(length, Length::Variable(_)) || element.has_variable_size())
    }

    pub fn is_variably_modified(&self) -> bool {
        match &self.kind {
            Kind::Array(_, Length::Variable(_)) => true,
            Kind::Array(inner, _) | Kind::Pointer(inner) => inner.is_variably_modified(),
            _ => false,
        }
    }

    /// How many pointers, arrays and functions it is derived through.
    pub fn depth(&self) -> usize {
        match &self.kind {
            Kind::Array(inner, _) | Kind::Pointer(inner) => 1 + inner.depth(),
            Kind::Function(prototype) => 1 + prototype.result.depth(),
            _ => 0,
        }
    }

    /// The type of its values in the IR, where a complex number is a vector of two.
    pub fn ir(&self) -> Option<ir::Type> {
        match &self.kind {
            Kind::Integer(integer) => Some(ir::Type::of(Scalar::Int(integer.bits as u8))),
            Kind::Float(float) => float.ir(),
            Kind::Complex(float) => Some(float.ir()?.with_lanes(2)),
            Kind::Pointer(_) => Some(ir::Type::POINTER),
            Kind::Vector(element, lanes) => Some(element.ir()?.with_lanes(*lanes)),
            _ => None,
        }
    }

    /// Whether two declarations of one thing may have these types.
    pub fn is_compatible(&self, other: &Self) -> bool {
        self.qualifiers.standard() == other.qualifiers.standard() && self.matches(other, Self::is_compatible)
    }

    /// Whether they differ in no more than qualifiers and signs, which compilers let pass between pointers.
    pub fn resembles(&self, other: &Self) -> bool {
        match (self.integer(), other.integer()) {
            (Some(ours), Some(theirs)) => ours.bits == theirs.bits,
            _ => self.matches(other, Self::resembles),
        }
    }

    fn matches(&self, other: &Self, inner: fn(&Self, &Self) -> bool) -> bool {
        match (&self.kind, &other.kind) {
            (Kind::Void, Kind::Void) => true,
            (Kind::Integer(a), Kind::Integer(b)) => a == b,
            (Kind::Float(a), Kind::Float(b)) | (Kind::Complex(a), Kind::Complex(b)) => a == b,
            (Kind::Pointer(a), Kind::Pointer(b)) => inner(a, b),
            (Kind::Array(a, Length::Known(m)), Kind::Array(b, Length::Known(n))) => m == n && inner(a, b),
            (Kind::Array(a, _), Kind::Array(b, _)) => inner(a, b),
            (Kind::Vector(a, m), Kind::Vector(b, n)) => m == n && inner(a, b),
            (Kind::Record(a), Kind::Record(b)) => a == b,
            (Kind::Function(a), Kind::Function(b)) => {
                let same = |(a, b): (&Self, &Self)| a.matches(b, inner);
                let parameters = a.parameters.as_ref().zip(b.parameters.as_ref());
                let lists_agree =
                    || parameters.is_none_or(|(a, b)| a.len() == b.len() && a.iter().zip(b).all(same));
                Rc::ptr_eq(a, b)
                    || (a.variadic == b.variadic && same((&a.result, &b.result)) && lists_agree())
            }
            _ => false,
        }
    }

    /// Of two compatible types, the one that says more.
    pub fn composite(&self, newer: &Self) -> Self {
        let says_less = match &newer.kind {
            Kind::Array(_, length) => *length == Length::Unknown,
            Kind::Function(prototype) => prototype.parameters.is_none(),
            _ => false,
        };
        if says_less { self.clone() } else { newer.clone() }
    }
}

impl<'a> Types<'a> {
    pub fn new(layout: &'a DataLayout) -> Self {
        Self { layout, records: Vec::new() }
    }

    pub fn add_record(&mut self, tag: Option<String>, is_union: bool) -> RecordId {
        self.records.push(Record { tag, is_union, body: None });
        RecordId(self.records.len() - 1)
    }

    pub fn record(&self, id: RecordId) -> &Record {
        &self.records[id.0]
    }

    pub fn complete(&mut self, id: RecordId, body: Body) {
        self.records[id.0].body = Some(body);
    }

    /// The members of a complete record.
    pub fn body(&self, ty: &Type) -> Option<&Body> {
        if let Kind::Record(id) = ty.kind { self.record(id).body.as_ref() } else { None }
    }

    pub fn is_union(&self, ty: &Type) -> bool {
        matches!(ty.kind, Kind::Record(id) if self.record(id).is_union)
    }

    pub fn integer(&self, rank: Rank, signed: bool) -> Type {
        let bits = match rank {
            Rank::Bool => 1,
            Rank::PlainChar | Rank::Char => 8,
            Rank::Short => 16,
            Rank::Int => 32,
            Rank::Long => self.layout.long_bits,
            Rank::LongLong => 64,
            Rank::Int128 => 128,
        };
        Kind::Integer(Integer { rank, signed, bits }).into()
    }

    /// The integer type of least rank that has at least so many bits, up to 128.
    pub fn integer_of(&self, bits: u32, signed: bool) -> Type {
        let ranks = [Rank::Char, Rank::Short, Rank::Int, Rank::Long, Rank::LongLong];
        let holds = |ty: &Type| ty.integer().is_some_and(|integer| integer.bits >= bits);
        let least = ranks.into_iter().map(|rank| self.integer(rank, signed)).find(holds);
        least.unwrap_or_else(|| self.integer(Rank::Int128, signed))
    }

    pub fn char(&self) -> Type {
        self.integer(Rank::PlainChar, self.layout.char_is_signed)
    }

    pub fn size_t(&self) -> Type {
        self.integer_of(self.layout.pointer_bits, false)
    }

    pub fn ptrdiff_t(&self) -> Type {
        self.integer_of(self.layout.pointer_bits, true)
    }

    pub fn wchar_t(&self) -> Type {
        self.integer(Rank::Int, !self.layout.macros.contains_key("__WCHAR_UNSIGNED__"))
    }

    pub fn long_double(&self) -> Float {
        Float::Long(self.layout.long_double_bits)
    }
}

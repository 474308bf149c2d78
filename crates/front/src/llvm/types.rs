//! LLVM's types. Each is kept once, so types of one structure have one id, whatever their names.

use std::ops::Index as IndexBy;

use fugato_base::Span;
use fugato_ir::Type;
use rustc_hash::FxHashMap;

use super::index::Index;
use super::layout::Layout;
use crate::textual::{Cursor, Kind, MAX_DEPTH, MAX_LANES, MAX_SIZE, Result, error, unsupported};

/// The most scalars and vectors that an aggregate may have if it is used as a value.
const MAX_PARTS: u64 = 1024;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct TypeId(usize);

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) enum Shape {
    Void,
    Scalar(Type),
    /// Perhaps of one lane.
    Vector(Type),
    Array(TypeId, u64),
    Struct {
        fields: Vec<TypeId>,
        packed: bool,
    },
    /// A type that may take up room in memory, but whose values are not supported.
    Foreign {
        name: String,
        bits: u64,
    },
}

pub(super) struct TypeData {
    pub shape: Shape,
    /// With padding, as in an array.
    pub size: u64,
    pub align: u32,
    /// For each field of a struct: its offset, and the number of parts before it.
    starts: Vec<(u64, u64)>,
    /// The number of scalars and vectors in it.
    pub parts: u64,
    depth: usize,
}

/// An element of an aggregate or a vector.
pub(super) struct Member {
    pub ty: TypeId,
    pub offset: u64,
    pub parts_before: u64,
}

pub(super) struct Types<'i, 't> {
    index: &'i Index<'t>,
    pub layout: Layout,
    all: Vec<TypeData>,
    ids: FxHashMap<Shape, TypeId>,
    named: FxHashMap<&'t str, TypeId>,
}

impl IndexBy<TypeId> for Types<'_, '_> {
    type Output = TypeData;

    fn index(&self, id: TypeId) -> &TypeData {
        &self.all[id.0]
    }
}

impl<'i, 't> Types<'i, 't> {
    pub fn new(index: &'i Index<'t>, layout: Layout) -> Self {
        Self { index, layout, all: Vec::new(), ids: FxHashMap::default(), named: FxHashMap::default() }
    }

    pub fn parse(&mut self, cursor: &mut Cursor<'t>) -> Result<TypeId> {
        let first = cursor.span();
        let ty = cursor.nested(|cursor| match cursor.token.kind {
            Kind::Named('%') => self.parse_named(cursor),
            _ => self.parse_shape(cursor).map(|shape| self.intern(shape)),
        })?;
        if cursor.at("*") {
            return unsupported(
                cursor.since(first),
                "a typed pointer, as LLVM wrote them before version 15,",
            );
        }
        match &self[ty] {
            data if data.depth > MAX_DEPTH => Cursor::too_deep(cursor.since(first)),
            data if data.size > MAX_SIZE => error(cursor.since(first), "this type is too large"),
            _ => Ok(ty),
        }
    }

    fn parse_named(&mut self, cursor: &mut Cursor<'t>) -> Result<TypeId> {
        let name = cursor.advance();
        if let Some(&known) = self.named.get(name.text) {
            return Ok(known);
        }
        let Some(&place) = self.index.types.get(name.text) else {
            return error(name.span, format!("there is no type `%{}`", name.text));
        };
        let ty = self.parse(&mut cursor.visit(place))?;
        self.named.insert(name.text, ty);
        Ok(ty)
    }

    fn parse_shape(&mut self, cursor: &mut Cursor<'t>) -> Result<Shape> {
        let first = cursor.span();
        if cursor.eat("[") {
            let (element, count) = self.parse_sequence(cursor, "]")?;
            return Ok(Shape::Array(element, count));
        }
        let is_angled = cursor.eat("<");
        if cursor.eat("{") {
            let fields = cursor.list("}", |cursor| self.parse(cursor))?;
            if is_angled {
                cursor.expect(">")?;
            }
            return Ok(Shape::Struct { fields, packed: is_angled });
        }
        if !is_angled {
            return parse_word(cursor);
        }
        if cursor.at("vscale") {
            return unsupported(cursor.span(), "a scalable vector");
        }
        let (lane, count) = self.parse_sequence(cursor, ">")?;
        match self[lane].shape {
            Shape::Scalar(lane) if (1..=MAX_LANES).contains(&count) => {
                Ok(Shape::Vector(lane.with_lanes(count as u32)))
            }
            _ => unsupported(cursor.since(first), format!("a vector of {count} `{}`", self.name(lane))),
        }
    }

    fn parse_sequence(&mut self, cursor: &mut Cursor<'t>, close: &str) -> Result<(TypeId, u64)> {
        let count = cursor.unsigned()?;
        cursor.expect("x")?;
        let element = self.parse(cursor)?;
        cursor.expect(close)?;
        Ok((element, count))
    }

    pub fn scalar(&mut self, ty: Type) -> TypeId {
        self.intern(Shape::Scalar(ty))
    }

    /// `lane` in as many lanes as `like` has.
    pub fn shaped_like(&mut self, like: TypeId, lane: Type) -> TypeId {
        match self[like].shape {
            Shape::Vector(vector) => self.intern(Shape::Vector(lane.with_lanes(vector.lanes))),
            _ => self.scalar(lane),
        }
    }

    pub fn intern(&mut self, shape: Shape) -> TypeId {
        if let Some(&known) = self.ids.get(&shape) {
            return known;
        }
        self.all.push(self.lay_out(shape.clone()));
        self.ids.insert(shape, TypeId(self.all.len() - 1));
        TypeId(self.all.len() - 1)
    }

    fn lay_out(&self, shape: Shape) -> TypeData {
        let (mut parts, mut depth, mut starts) = (1, 0, Vec::new());
        let pointer_bits = self.layout.pointer_bits;
        let (size, align) = match &shape {
            Shape::Void => {
                parts = 0;
                (0, 1)
            }
            Shape::Scalar(ty) => (ty.bytes(pointer_bits), self.layout.scalar_align(*ty)),
            Shape::Vector(ty) => {
                (ty.bytes(pointer_bits), self.layout.exact_align('v', ty.bits(pointer_bits)))
            }
            Shape::Foreign { name, bits } if name.starts_with('i') => {
                (bits.div_ceil(8), self.layout.integer_align(*bits))
            }
            Shape::Foreign { bits, .. } => (bits.div_ceil(8), self.layout.exact_align('f', *bits)),
            Shape::Array(element, count) => {
                let element = &self[*element];
                (parts, depth) = (element.parts.saturating_mul(*count), element.depth + 1);
                (element.size.saturating_mul(*count).min(2 * MAX_SIZE), element.align)
            }
            Shape::Struct { fields, packed } => {
                let (mut size, mut align) = (0u64, 1);
                parts = 0;
                for field in fields.iter().map(|&field| &self[field]) {
                    let field_align = if *packed { 1 } else { field.align };
                    let offset = size.next_multiple_of(field_align.into());
                    starts.push((offset, parts));
                    (size, align) = ((offset + field.size).min(2 * MAX_SIZE), align.max(field_align));
                    (parts, depth) = (parts.saturating_add(field.parts), depth.max(field.depth + 1));
                }
                (size, align)
            }
        };
        TypeData { shape, size: size.next_multiple_of(align.into()), align, starts, parts, depth }
    }

    /// How many members an aggregate or a vector has.
    pub fn length(&self, ty: TypeId) -> Option<u64> {
        match &self[ty].shape {
            Shape::Array(_, count) => Some(*count),
            Shape::Struct { fields, .. } => Some(fields.len() as u64),
            Shape::Vector(vector) => Some(vector.lanes.into()),
            _ => None,
        }
    }

    pub fn member(&self, ty: TypeId, number: u64) -> Option<Member> {
        self.length(ty).filter(|&length| number < length)?;
        let element = match &self[ty].shape {
            Shape::Struct { fields, .. } => {
                let (offset, parts_before) = self[ty].starts[number as usize];
                return Some(Member { ty: fields[number as usize], offset, parts_before });
            }
            _ => self.element(ty)?,
        };
        Some(Member {
            ty: element,
            offset: number * self[element].size,
            parts_before: number.saturating_mul(self[element].parts),
        })
    }

    /// The type of the members of an array or a vector.
    pub fn element(&self, ty: TypeId) -> Option<TypeId> {
        match self[ty].shape {
            Shape::Array(element, _) => Some(element),
            Shape::Vector(vector) => self.ids.get(&Shape::Scalar(vector.lane())).copied(),
            _ => None,
        }
    }

    /// The scalar or vector that `ty` is.
    pub fn single(&self, ty: TypeId, span: Span) -> Result<Type> {
        match &self[ty].shape {
            Shape::Scalar(ty) | Shape::Vector(ty) => Ok(*ty),
            Shape::Foreign { name, .. } => unsupported(span, format!("a value of type `{name}`")),
            _ => error(span, format!("expected a scalar or a vector, found `{}`", self.name(ty))),
        }
    }

    /// The scalars and vectors of a value of type `ty`, with their offsets.
    pub fn parts(&self, ty: TypeId, span: Span) -> Result<Vec<(u64, Type)>> {
        if self[ty].parts > MAX_PARTS {
            return unsupported(span, format!("an aggregate value of more than {MAX_PARTS} members"));
        }
        let (mut parts, mut pending) = (Vec::new(), vec![(0, ty)]);
        while let Some((offset, ty)) = pending.pop() {
            match self[ty].shape {
                _ if self[ty].parts == 0 => {}
                Shape::Array(..) | Shape::Struct { .. } => {
                    let members =
                        (0..self.length(ty).unwrap_or(0)).rev().filter_map(|number| self.member(ty, number));
                    pending.extend(members.map(|member| (offset + member.offset, member.ty)));
                }
                _ => parts.push((offset, self.single(ty, span)?)),
            }
        }
        Ok(parts)
    }

    /// For messages, so an aggregate is not spelled out.
    pub fn name(&self, ty: TypeId) -> String {
        let lane = |ty: Type| match ty.lane() {
            Type::F16 => "half".to_owned(),
            Type::F32 => "float".to_owned(),
            Type::F64 => "double".to_owned(),
            other => other.to_string(),
        };
        match &self[ty].shape {
            Shape::Void => "void".to_owned(),
            Shape::Scalar(ty) => lane(*ty),
            Shape::Vector(ty) => format!("<{} x {}>", ty.lanes, lane(*ty)),
            Shape::Array(element, count) => format!("[{count} x {}]", self.name(*element)),
            Shape::Struct { .. } => "{ ... }".to_owned(),
            Shape::Foreign { name, .. } => name.clone(),
        }
    }
}

fn parse_word(cursor: &mut Cursor) -> Result<Shape> {
    let name = if cursor.at_kind(Kind::Word) { cursor.token.text } else { "" };
    let foreign = |bits| Shape::Foreign { name: name.to_owned(), bits };
    let shape = match (name, name.strip_prefix('i').and_then(|bits| bits.parse::<u32>().ok())) {
        (_, Some(bits @ 1..=128)) => Shape::Scalar(Type::int(bits)),
        (_, Some(bits @ 129..)) => foreign(bits.into()),
        ("void", _) => Shape::Void,
        ("ptr", _) => Shape::Scalar(Type::POINTER),
        ("half", _) => Shape::Scalar(Type::F16),
        ("float", _) => Shape::Scalar(Type::F32),
        ("double", _) => Shape::Scalar(Type::F64),
        ("bfloat", _) => foreign(16),
        ("x86_fp80", _) => foreign(80),
        ("fp128" | "ppc_fp128", _) => foreign(128),
        ("opaque" | "token" | "metadata" | "label", _) => foreign(0),
        ("target", _) => return unsupported(cursor.span(), "a target extension type"),
        _ => return cursor.expected("a type"),
    };
    cursor.advance();
    if name == "ptr" && cursor.at("addrspace") {
        return unsupported(cursor.span(), "an address space");
    }
    Ok(shape)
}

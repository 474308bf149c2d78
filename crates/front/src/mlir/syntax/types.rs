//! Types. One that is not supported is kept as text, and refused only if a value has it.

use std::rc::Rc;

use fugato_ir as ir;

use super::Parser;
use crate::mlir::tree::Attribute;
use crate::mlir::types::{Element, Extent, FunctionType, MemRef, Type};
use crate::textual::{Cursor, Kind, MAX_LANES, Result, error};

const MAX_RANK: usize = 32;

fn element_named(name: &str) -> Option<Element> {
    Some(Element::Of(match name {
        "index" => return Some(Element::Index),
        "f16" => ir::Type::F16,
        "f32" => ir::Type::F32,
        "f64" => ir::Type::F64,
        _ => ir::Type::int(integer_bits(name).filter(|bits| (1..=128).contains(bits))?),
    }))
}

fn integer_bits(name: &str) -> Option<u32> {
    ["i", "si", "ui"].iter().find_map(|prefix| name.strip_prefix(prefix)?.parse().ok())
}

pub(super) fn starts_type(cursor: &Cursor) -> bool {
    let name = cursor.token.text;
    let is_float = ["f", "bf", "tf"]
        .iter()
        .filter_map(|prefix| name.strip_prefix(prefix))
        .any(|rest| rest.starts_with(char::is_numeric));
    match cursor.token.kind {
        Kind::Word => {
            is_float
                || integer_bits(name).is_some()
                || matches!(name, "index" | "vector" | "memref" | "tensor" | "complex" | "tuple" | "none")
        }
        Kind::Named('!') => true,
        _ => cursor.at("("),
    }
}

impl<'t> Parser<'t> {
    pub(super) fn ty(&self, cursor: &mut Cursor<'t>) -> Result<Type> {
        if !starts_type(cursor) {
            return cursor.expected("a type");
        }
        if cursor.at("(") {
            return Ok(Type::Function(Rc::new(self.function_type(cursor)?)));
        }
        let start = *cursor;
        let name = cursor.advance();
        let known = match name.text {
            _ if name.kind != Kind::Word => self.types.get(name.text).cloned(),
            "vector" | "tensor" | "memref" => cursor.nested(|cursor| self.shaped(name.text, cursor))?,
            _ => element_named(name.text).map(Type::Scalar),
        };
        if let Some(ty) = known {
            return Ok(ty);
        }
        *cursor = start;
        cursor.advance();
        if cursor.at("<") {
            cursor.skip_group()?;
        } else if name.kind != Kind::Word && !name.text.contains('.') {
            return error(name.span, format!("there is no type alias `!{}`", name.text));
        }
        let span = cursor.since(name.span);
        Ok(Type::Other(start.rest()[..span.end - span.start].into()))
    }

    /// None, with the cursor anywhere, if the type is not supported.
    fn shaped(&self, kind: &str, cursor: &mut Cursor<'t>) -> Result<Option<Type>> {
        cursor.expect("<")?;
        let sizes = dimensions(cursor)?;
        if cursor.at("*") || cursor.at("[") || sizes.len() > MAX_RANK {
            return Ok(None);
        }
        let element = self.ty(cursor)?;
        let fixed: Option<Vec<u64>> = sizes.iter().map(|&size| Some(size? as u64)).collect();
        let ty = match (kind, fixed, &element) {
            ("memref", _, _) if element.element().is_some() && element.shape().len() <= 1 => {
                self.layout(MemRef::dense(sizes, element), cursor)?
            }
            ("tensor", Some(shape), &Type::Scalar(element)) if !cursor.at(",") => {
                Some(Type::Tensor(shape.into(), element))
            }
            ("vector", Some(shape), &Type::Scalar(element)) => {
                let lanes = shape.iter().fold(1u64, |lanes, &size| lanes.saturating_mul(size));
                (1..=MAX_LANES)
                    .contains(&lanes)
                    .then(|| Type::Vector(shape.iter().map(|&size| size as u32).collect(), element))
            }
            _ => None,
        };
        if ty.is_some() {
            cursor.expect(">")?;
        }
        Ok(ty)
    }

    /// Applies what follows the element type: a layout, and a memory space, which must be the default.
    fn layout(&self, mut memref: MemRef, cursor: &mut Cursor<'t>) -> Result<Option<Type>> {
        while cursor.eat(",") {
            let span = cursor.span();
            let mut strides = match self.attribute(cursor)? {
                Attribute::Number(0, _) => continue,
                Attribute::Map(map) if map.selection() == Some((0..memref.rank()).collect()) => continue,
                Attribute::Map(map)
                    if map.dimensions <= MAX_RANK
                        && let Some(strides) = map.strides() =>
                {
                    strides
                }
                Attribute::Strided(strides) => strides.to_vec(),
                _ => return Ok(None),
            };
            let offset = strides.pop().flatten();
            if strides.len() != memref.rank() {
                return error(cursor.since(span), "the layout has not the rank of the memref");
            }
            memref.is_dense = offset == Some(0) && strides == memref.strides && !strides.contains(&None);
            (memref.strides, memref.offset) = (strides, offset);
        }
        Ok(Some(Type::MemRef(Rc::new(memref))))
    }

    pub(super) fn function_type(&self, cursor: &mut Cursor<'t>) -> Result<FunctionType> {
        cursor.expect("(")?;
        cursor.nested(|cursor| {
            let parameters = cursor.list(")", |cursor| self.ty(cursor))?;
            cursor.expect("->")?;
            let results = self.result_types(cursor)?;
            // Through aliases, function types that held each other could grow without a bound.
            let flat =
                |ty| if matches!(ty, Type::Function(_)) { Type::Other("(...) -> (...)".into()) } else { ty };
            Ok(FunctionType {
                parameters: parameters.into_iter().map(flat).collect(),
                results: results.into_iter().map(flat).collect(),
            })
        })
    }

    /// One type, or any number in parentheses.
    pub(super) fn result_types(&self, cursor: &mut Cursor<'t>) -> Result<Vec<Type>> {
        if cursor.eat("(") { cursor.list(")", |cursor| self.ty(cursor)) } else { Ok(vec![self.ty(cursor)?]) }
    }

    pub(super) fn types_with_commas(&self, cursor: &mut Cursor<'t>) -> Result<Vec<Type>> {
        let mut types = vec![self.ty(cursor)?];
        while cursor.eat(",") {
            types.push(self.ty(cursor)?);
        }
        Ok(types)
    }
}

/// Reads `4x?x`. This goes by the letter, because `0xf32` and `x4xf32` would each be one token.
fn dimensions(cursor: &mut Cursor) -> Result<Vec<Extent>> {
    let mut sizes = Vec::new();
    loop {
        let rest = cursor.rest();
        let length =
            if rest.starts_with('?') { 1 } else { rest.bytes().take_while(u8::is_ascii_digit).count() };
        sizes.push(match &rest[..length] {
            "" => return Ok(sizes),
            "?" => None,
            digits => Some(digits.parse().or_else(|_| error(cursor.span(), "this size is too large"))?),
        });
        cursor.skip_bytes(length);
        if !cursor.rest().starts_with('x') {
            return cursor.expected("`x`");
        }
        cursor.skip_bytes(1);
    }
}

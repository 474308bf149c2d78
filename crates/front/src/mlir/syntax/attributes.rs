//! Attributes. Those of other dialects are skipped.

use std::rc::Rc;

use fugato_ir as ir;

use super::Parser;
use super::affine;
use super::types::starts_type;
use crate::mlir::literal::number;
use crate::mlir::tree::{Attribute, Dictionary};
use crate::mlir::types::{Element, Extent, Type};
use crate::textual::{Cursor, Kind, Result, error};

impl<'t> Parser<'t> {
    pub(super) fn dictionary(&self, cursor: &mut Cursor<'t>) -> Result<Dictionary<'t>> {
        cursor.expect("{")?;
        let entries = cursor.list("}", |cursor| {
            let name = cursor
                .eat_kind(Kind::Quoted)
                .map_or_else(|| cursor.expect_kind(Kind::Word, "an attribute's name"), Ok)?;
            Ok((name.text, if cursor.eat("=") { self.attribute(cursor)? } else { Attribute::Unit }))
        });
        entries.map(Dictionary)
    }

    pub(super) fn attribute(&self, cursor: &mut Cursor<'t>) -> Result<Attribute<'t>> {
        cursor.nested(|cursor| match cursor.token.kind {
            _ if cursor.at("[") => {
                cursor.advance();
                Ok(Attribute::List(cursor.list("]", |cursor| self.attribute(cursor))?.into()))
            }
            _ if cursor.at("{") => Ok(Attribute::Dictionary(Rc::new(self.dictionary(cursor)?))),
            _ if cursor.at("-") || cursor.at_kind(Kind::Number) => self.typed_number(cursor),
            _ if starts_type(cursor) => self.ty(cursor).map(Attribute::Type),
            Kind::Quoted => Ok(Attribute::Text(cursor.advance())),
            Kind::Named('@') => {
                let name = cursor.advance();
                let mut attribute = Attribute::Text(name);
                while cursor.rest().starts_with("::") {
                    cursor.skip_bytes(2);
                    cursor.expect_kind(Kind::Named('@'), "a symbol")?;
                    attribute = Attribute::Other;
                }
                Ok(attribute)
            }
            Kind::Named('#') => self.alias_or_dialect_attribute(cursor),
            _ => self.keyword_attribute(cursor),
        })
    }

    fn typed_number(&self, cursor: &mut Cursor<'t>) -> Result<Attribute<'t>> {
        let mut literal = *cursor;
        cursor.eat("-");
        let is_float = cursor.expect_kind(Kind::Number, "a number")?.text.contains('.');
        let default = Type::Scalar(Element::Of(if is_float { ir::Type::F64 } else { ir::Type::I64 }));
        match if cursor.eat(":") { self.ty(cursor)? } else { default } {
            Type::Scalar(element) => Ok(Attribute::Number(number(&mut literal, element)?, element)),
            other => Ok(Attribute::Dense(literal, Some(other))),
        }
    }

    fn alias_or_dialect_attribute(&self, cursor: &mut Cursor<'t>) -> Result<Attribute<'t>> {
        let name = cursor.advance();
        match self.attributes.get(name.text) {
            _ if cursor.at("<") => words(cursor),
            Some(aliased) => Ok(aliased.clone()),
            None if name.text.contains('.') => Ok(Attribute::Other),
            None => error(name.span, format!("there is no attribute alias `#{}`", name.text)),
        }
    }

    fn keyword_attribute(&self, cursor: &mut Cursor<'t>) -> Result<Attribute<'t>> {
        let start = *cursor;
        let keyword = cursor.advance();
        Ok(match if keyword.kind == Kind::Word { keyword.text } else { "" } {
            "unit" => Attribute::Unit,
            "true" | "false" => Attribute::Number(keyword.is("true").into(), Element::Of(ir::Type::BOOL)),
            "affine_map" => Attribute::Map(Rc::new(affine::map(cursor)?)),
            "affine_set" => Attribute::Set(Rc::new(affine::set(cursor)?)),
            "strided" => Attribute::Strided(strides(cursor)?.into()),
            "array" => self.array(cursor)?,
            "dense" | "dense_resource" | "sparse" => {
                let mut elements = *cursor;
                elements.expect("<")?;
                cursor.skip_group()?;
                let ty = if cursor.eat(":") { Some(self.ty(cursor)?) } else { None };
                if keyword.is("dense") { Attribute::Dense(elements, ty) } else { Attribute::Other }
            }
            "loc" => cursor.skip_group().map(|()| Attribute::Other)?,
            "distinct" => {
                cursor.skip_group().and_then(|()| cursor.skip_group()).map(|()| Attribute::Other)?
            }
            _ => return start.expected("an attribute"),
        })
    }

    /// `<i64: 1, 2>`
    fn array(&self, cursor: &mut Cursor<'t>) -> Result<Attribute<'t>> {
        cursor.expect("<")?;
        let span = cursor.span();
        let Type::Scalar(element) = self.ty(cursor)? else {
            return error(span, "an array holds integers or floats");
        };
        cursor.eat(":");
        Ok(Attribute::List(
            cursor.list(">", |cursor| Ok(Attribute::Number(number(cursor, element)?, element)))?.into(),
        ))
    }
}

/// `<word, word>`. Anything else in the brackets is skipped.
pub(super) fn words<'t>(cursor: &mut Cursor<'t>) -> Result<Attribute<'t>> {
    let mut inside = *cursor;
    inside.expect("<")?;
    cursor.skip_group()?;
    let mut found = Vec::new();
    while let Some(word) = inside.eat_kind(Kind::Word) {
        found.push(word.text);
        inside.eat(",");
    }
    Ok(Attribute::Words(found.into()))
}

/// `<[4, 1], offset: ?>`
fn strides(cursor: &mut Cursor) -> Result<Vec<Extent>> {
    let extent = |cursor: &mut Cursor| if cursor.eat("?") { Ok(None) } else { cursor.signed().map(Some) };
    ["<", "["].iter().try_for_each(|mark| cursor.expect(mark))?;
    let mut found = cursor.list("]", extent)?;
    let has_offset = cursor.eat(",");
    if has_offset {
        ["offset", ":"].iter().try_for_each(|word| cursor.expect(word))?;
    }
    found.push(if has_offset { extent(cursor)? } else { Some(0) });
    cursor.expect(">").map(|()| found)
}

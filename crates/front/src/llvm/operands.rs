//! The values that instructions name, and constants as values.

use fugato_base::Span;
use fugato_ir::{Conversion, OpKind, Type, Value};

use super::body::Body;
use super::constants::Constant;
use super::types::{Shape, TypeId};
use crate::textual::{Cursor, Kind, Result, Token, error, expand, unsupported};

/// A value of any type: its scalars and vectors, in order.
#[derive(Clone)]
pub(super) struct Operand {
    pub ty: TypeId,
    pub parts: Vec<Value>,
}

impl<'t> Body<'_, '_, 't> {
    pub fn define(&mut self, name: Token<'t>, operand: Operand) -> Result<()> {
        let expected = self.unit.types.parts(operand.ty, name.span)?;
        if !expected.iter().map(|part| part.1).eq(operand.parts.iter().map(|&part| self.flow.ty(part))) {
            return error(
                name.span,
                format!("the operands do not give a result of type `{}`", self.unit.types.name(operand.ty)),
            );
        }
        match self.values.insert(name.text, operand) {
            Some(_) => error(name.span, format!("`%{}` is defined twice", name.text)),
            None => Ok(()),
        }
    }

    pub fn require_type(&self, found: TypeId, expected: TypeId, span: Span) -> Result<()> {
        if found == expected {
            return Ok(());
        }
        let types = &self.unit.types;
        error(span, format!("expected the type `{}`, found `{}`", types.name(expected), types.name(found)))
    }

    pub fn operand(&mut self, cursor: &mut Cursor<'t>, ty: TypeId) -> Result<Operand> {
        let span = cursor.span();
        if let Some(name) = cursor.eat_kind(Kind::Named('%')) {
            let Some(operand) = self.values.get(name.text) else {
                return error(span, format!("`%{}` is not defined on every path to this place", name.text));
            };
            self.require_type(operand.ty, ty, span)?;
            return Ok(operand.clone());
        }
        self.unit.types.parts(ty, span)?;
        let (constant, mut parts) = (self.unit.constant(cursor, ty)?, Vec::new());
        self.materialize(ty, &constant, span, &mut parts)?;
        Ok(Operand { ty, parts })
    }

    pub fn typed_operand(&mut self, cursor: &mut Cursor<'t>) -> Result<Operand> {
        let ty = self.unit.types.parse(cursor)?;
        self.operand(cursor, ty)
    }

    /// An operand that is a scalar or a vector.
    pub fn single(&mut self, cursor: &mut Cursor<'t>, ty: TypeId) -> Result<Value> {
        self.unit.types.single(ty, cursor.span())?;
        Ok(self.operand(cursor, ty)?.parts[0])
    }

    pub fn typed_single(&mut self, cursor: &mut Cursor<'t>) -> Result<(TypeId, Value)> {
        let ty = self.unit.types.parse(cursor)?;
        Ok((ty, self.single(cursor, ty)?))
    }

    fn materialize(
        &mut self,
        ty: TypeId,
        constant: &Constant,
        span: Span,
        parts: &mut Vec<Value>,
    ) -> Result<()> {
        match (constant, &self.unit.types[ty].shape) {
            (Constant::Bytes(bytes), _) => {
                parts.extend(bytes.iter().map(|&byte| self.flow.constant(Type::I8, byte.into())))
            }
            (Constant::List(lanes), &Shape::Vector(vector)) => {
                parts.push(self.vector_constant(vector, lanes))
            }
            (Constant::List(members), _) => {
                for (number, constant) in (0..).zip(members) {
                    let Some(member) = self.unit.types.member(ty, number) else {
                        return unsupported(span, "this constant");
                    };
                    self.materialize(member.ty, constant, span, parts)?;
                }
            }
            _ => parts.extend(
                self.unit
                    .types
                    .parts(ty, span)?
                    .into_iter()
                    .map(|(_, ty)| self.uniform_constant(ty, constant)),
            ),
        }
        Ok(())
    }

    fn vector_constant(&mut self, ty: Type, lanes: &[Constant]) -> Value {
        // An undefined lane may as well be like the others, which often makes a splat.
        let filler = lanes.iter().find(|lane| **lane != Constant::Undefined).unwrap_or(&Constant::Zero);
        let lanes = lanes.iter().map(|lane| if *lane == Constant::Undefined { filler } else { lane });
        if let Some(bits) = lanes.clone().map(Constant::bits).collect::<Option<Vec<_>>>() {
            return expand::constant_vector(&mut self.flow, ty, &bits);
        }
        let lanes: Vec<Value> = lanes.map(|lane| self.uniform_constant(ty.lane(), lane)).collect();
        expand::from_lanes(&mut self.flow, &lanes)
    }

    fn uniform_constant(&mut self, ty: Type, constant: &Constant) -> Value {
        match *constant {
            Constant::Undefined => self.flow.undefined(ty),
            Constant::Address(symbol, offset) => {
                let start =
                    self.flow.value(OpKind::SymbolAddress(symbol), Default::default(), &[], Type::POINTER);
                let address = self.offset_by(start, offset);
                self.flow.convert(Conversion::Bitcast, address, ty)
            }
            _ => self.flow.constant(ty, constant.bits().unwrap_or(0)),
        }
    }
}

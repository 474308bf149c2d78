//! Constants, and the expressions that give the address of a symbol.

use fugato_base::Span;
use fugato_ir::{Global, Relocation, Symbol, Type, float, mask, sign_extend};

use super::Unit;
use super::types::{Shape, TypeId};
use crate::textual::{Cursor, Kind, MAX_CONTENTS, Result, error, unsupported};

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Constant {
    Zero,
    Undefined,
    /// A scalar.
    Bits(u128),
    /// A pointer, or an integer as wide as one.
    Address(Symbol, i64),
    /// The members of an aggregate or a vector.
    List(Vec<Constant>),
    Bytes(Vec<u8>),
}

impl Constant {
    /// The bits of a scalar that is no address.
    pub fn bits(&self) -> Option<u128> {
        match self {
            Self::Zero | Self::Undefined => Some(0),
            Self::Bits(bits) => Some(*bits),
            _ => None,
        }
    }

    fn plus(&self, offset: i64, width: u32) -> Option<Self> {
        match *self {
            Self::Address(symbol, addend) => Some(Self::Address(symbol, addend.wrapping_add(offset))),
            _ => Some(Self::Bits(self.bits()?.wrapping_add_signed(offset.into()) & mask(width))),
        }
    }
}

impl<'t> Unit<'_, 't> {
    pub(super) fn constant(&mut self, cursor: &mut Cursor<'t>, ty: TypeId) -> Result<Constant> {
        if cursor.eat("zeroinitializer") {
            return Ok(Constant::Zero);
        }
        if cursor.eat("undef") || cursor.eat("poison") {
            return Ok(Constant::Undefined);
        }
        cursor.nested(|cursor| match self.types[ty].shape {
            Shape::Array(..) | Shape::Struct { .. } | Shape::Vector(_) => self.composite(cursor, ty),
            _ => self.scalar_constant(cursor, self.types.single(ty, cursor.span())?),
        })
    }

    fn typed_constant(&mut self, cursor: &mut Cursor<'t>) -> Result<(TypeId, Constant)> {
        let ty = self.types.parse(cursor)?;
        Ok((ty, self.constant(cursor, ty)?))
    }

    fn composite(&mut self, cursor: &mut Cursor<'t>, ty: TypeId) -> Result<Constant> {
        let (first, length) = (cursor.span(), self.types.length(ty).unwrap_or(0));
        let (members, brackets): (Vec<_>, &[&str]) = match self.types[ty].shape {
            Shape::Array(element, _) if cursor.eat("c") => {
                let bytes = cursor.expect_kind(Kind::Quoted, "a string")?.bytes();
                let fits =
                    bytes.len() as u64 == length && self.types[element].shape == Shape::Scalar(Type::I8);
                return if fits { Ok(Constant::Bytes(bytes)) } else { self.misfit(cursor.since(first), ty) };
            }
            Shape::Vector(_) if cursor.eat("splat") => {
                cursor.expect("(")?;
                (vec![self.typed_constant(cursor)?; length as usize], &[")"])
            }
            Shape::Vector(_) if cursor.at_kind(Kind::Word) => {
                return unsupported(first, "a constant expression on vectors");
            }
            Shape::Vector(_) => (self.members(cursor, &["<"], ">")?, &[]),
            Shape::Struct { packed: true, .. } => (self.members(cursor, &["<", "{"], "}")?, &[">"]),
            Shape::Struct { .. } => (self.members(cursor, &["{"], "}")?, &[]),
            _ => (self.members(cursor, &["["], "]")?, &[]),
        };
        brackets.iter().try_for_each(|close| cursor.expect(close))?;
        let expected = (0..length).map(|number| self.types.member(ty, number).map(|member| member.ty));
        if !expected.eq(members.iter().map(|member| Some(member.0))) {
            return self.misfit(cursor.since(first), ty);
        }
        Ok(Constant::List(members.into_iter().map(|member| member.1).collect()))
    }

    fn members(
        &mut self,
        cursor: &mut Cursor<'t>,
        open: &[&str],
        close: &str,
    ) -> Result<Vec<(TypeId, Constant)>> {
        open.iter().try_for_each(|open| cursor.expect(open))?;
        cursor.list(close, |cursor| self.typed_constant(cursor))
    }

    fn misfit<T>(&self, span: Span, ty: TypeId) -> Result<T> {
        error(span, format!("this constant does not have the type `{}`", self.types.name(ty)))
    }

    fn scalar_constant(&mut self, cursor: &mut Cursor<'t>, ty: Type) -> Result<Constant> {
        let width = ty.lane_bits(self.module.pointer_bits);
        match (cursor.token.kind, cursor.token.text) {
            (Kind::Named('@'), _) if ty.is_pointer() => {
                Ok(Constant::Address(self.symbol(cursor.advance())?, 0))
            }
            _ if ty.is_pointer() && cursor.eat("null") => Ok(Constant::Zero),
            _ if ty == Type::BOOL && cursor.eat("false") => Ok(Constant::Zero),
            _ if ty == Type::BOOL && cursor.eat("true") => Ok(Constant::Bits(1)),
            (Kind::Word, "getelementptr") if ty.is_pointer() => self.constant_element(cursor),
            (Kind::Word, "ptrtoint" | "ptrtoaddr" | "inttoptr" | "bitcast" | "trunc") => {
                self.constant_cast(cursor, width)
            }
            (Kind::Word, "add" | "sub") => self.constant_sum(cursor, width),
            (
                Kind::Word,
                word @ ("blockaddress"
                | "addrspacecast"
                | "xor"
                | "dso_local_equivalent"
                | "no_cfi"
                | "ptrauth"),
            ) => unsupported(cursor.span(), format!("the constant expression `{word}`")),
            _ if ty.is_float() => float_constant(cursor, width).map(Constant::Bits),
            _ if ty.is_int() => cursor.integer_of(width).map(Constant::Bits),
            _ => cursor.expected("a pointer"),
        }
    }

    /// Reads an operator, its keywords and the opening parenthesis.
    fn open_expression(&mut self, cursor: &mut Cursor<'t>) -> Result<Span> {
        let operator = cursor.advance();
        self.qualifiers(cursor)?;
        cursor.expect("(")?;
        Ok(operator.span)
    }

    fn constant_element(&mut self, cursor: &mut Cursor<'t>) -> Result<Constant> {
        let span = self.open_expression(cursor)?;
        let pointee = self.types.parse(cursor)?;
        cursor.expect(",")?;
        let (_, base) = self.typed_constant(cursor)?;
        let (mut within, mut offset) = (None, 0i64);
        while cursor.eat(",") {
            let place = cursor.span();
            let (ty, index) = self.typed_constant(cursor)?;
            let width = self.types.single(ty, place)?.lane_bits(self.module.pointer_bits);
            let Some(bits) = index.bits() else {
                return unsupported(place, "an address as a constant index");
            };
            let index = sign_extend(bits, width) as i64;
            let step = self.step_into(within, pointee, Some(index), place)?;
            offset = offset.wrapping_add(step.offset_at(index));
            within = Some(step.ty);
        }
        cursor.expect(")")?;
        base.plus(offset, self.module.pointer_bits).map_or_else(|| error(span, "the base is no pointer"), Ok)
    }

    fn constant_cast(&mut self, cursor: &mut Cursor<'t>, width: u32) -> Result<Constant> {
        let span = self.open_expression(cursor)?;
        let (_, operand) = self.typed_constant(cursor)?;
        cursor.expect("to")?;
        self.types.parse(cursor)?;
        cursor.expect(")")?;
        match (&operand, operand.bits()) {
            (_, Some(bits)) => Ok(Constant::Bits(bits & mask(width))),
            (Constant::Address(..), _) if width == self.module.pointer_bits => Ok(operand),
            _ => unsupported(span, "a constant that is a part of an address or of a vector"),
        }
    }

    fn constant_sum(&mut self, cursor: &mut Cursor<'t>, width: u32) -> Result<Constant> {
        let subtracts = cursor.at("sub");
        let span = self.open_expression(cursor)?;
        let (_, left) = self.typed_constant(cursor)?;
        cursor.expect(",")?;
        let (_, right) = self.typed_constant(cursor)?;
        cursor.expect(")")?;
        let small = |bits: u128| i64::try_from(sign_extend(bits, width)).ok();
        let sum = match (&left, &right, subtracts) {
            (&Constant::Address(first, from), &Constant::Address(second, to), true) if first == second => {
                Constant::Zero.plus(from.wrapping_sub(to), width)
            }
            (_, Constant::Address(..), false) => {
                left.bits().and_then(small).and_then(|addend| right.plus(addend, width))
            }
            _ => right
                .bits()
                .and_then(small)
                .and_then(|addend| left.plus(if subtracts { addend.wrapping_neg() } else { addend }, width)),
        };
        sum.map_or_else(|| unsupported(span, "a constant that combines two addresses"), Ok)
    }

    /// Writes `constant` into the contents of `global`, after all that is there already.
    pub(super) fn write_constant(
        &self,
        global: &mut Global,
        offset: u64,
        ty: TypeId,
        constant: &Constant,
        span: Span,
    ) -> Result<()> {
        let pointer_bits = self.module.pointer_bits;
        let bytes = match (constant, &self.types[ty].shape) {
            (Constant::Address(symbol, addend), _) => {
                global.relocations.push(Relocation { offset, symbol: *symbol, addend: *addend });
                return Ok(());
            }
            (Constant::List(lanes), Shape::Vector(vector))
                if let Some(bits) = lanes.iter().map(Constant::bits).collect::<Option<Vec<_>>>() =>
            {
                fugato_ir::Datum::vector(&bits).to_bytes(*vector, pointer_bits)
            }
            (Constant::List(members), _) => {
                let placed = (0..).map_while(|number| self.types.member(ty, number)).zip(members);
                for (member, constant) in placed {
                    self.write_constant(global, offset + member.offset, member.ty, constant, span)?;
                }
                return Ok(());
            }
            (Constant::Bits(bits @ 1..), Shape::Scalar(scalar)) => {
                bits.to_le_bytes()[..scalar.bytes(pointer_bits) as usize].to_vec()
            }
            (Constant::Bytes(bytes), _) => bytes.clone(),
            _ => return Ok(()),
        };
        if offset > MAX_CONTENTS {
            return unsupported(span, format!("an initializer of more than {MAX_CONTENTS} bytes"));
        }
        let contents = global.contents.get_or_insert_default();
        contents.resize(offset as usize, 0);
        contents.extend(bytes);
        Ok(())
    }
}

/// In hexadecimal, a `float` is written as the `double` of the same value.
fn float_constant(cursor: &mut Cursor, width: u32) -> Result<u128> {
    let Some(digits) = cursor.token.text.strip_prefix("0x").filter(|_| cursor.at_kind(Kind::Number)) else {
        return Ok(float::from_f64(cursor.decimal()?, width));
    };
    let bits = match digits.strip_prefix('H') {
        Some(digits) => u16::from_str_radix(digits, 16).ok().filter(|_| width == 16).map(u128::from),
        None => u64::from_str_radix(digits, 16).ok().map(|bits| narrow_double(bits, width)),
    };
    bits.inspect(|_| _ = cursor.advance()).map_or_else(|| cursor.expected("a floating-point number"), Ok)
}

/// Unlike a conversion, this keeps a NaN's payload and leaves it signalling.
fn narrow_double(bits: u64, width: u32) -> u128 {
    match width {
        64 => bits.into(),
        32 if f64::from_bits(bits).is_nan() => {
            (bits >> 32 & 0x8000_0000 | 0x7f80_0000 | bits >> 29 & 0x7f_ffff).into()
        }
        _ => float::from_f64(f64::from_bits(bits), width),
    }
}

//! The instructions that compute a value from their operands.

use fugato_base::Span;
use fugato_ir::{BinaryOp, Conversion, Flags, MathFunction, OpKind, Type, UnaryOp, Value};

use super::attachments::eat_operand_comma;
use super::body::Body;
use super::constants::Constant;
use super::operands::Operand;
use super::types::{Shape, TypeId};
use crate::textual::{Cursor, Kind, Result, Token, error, expand, predicate, unsupported};

const BINARY: &[&str] = &[
    "add", "sub", "mul", "sdiv", "udiv", "srem", "urem", "and", "or", "xor", "shl", "lshr", "ashr", "fadd",
    "fsub", "fmul", "fdiv",
];

fn conversion(opcode: &str) -> Option<Conversion> {
    Some(match opcode {
        "trunc" => Conversion::Truncate,
        "zext" => Conversion::ZeroExtend,
        "sext" => Conversion::SignExtend,
        "fptrunc" | "fpext" => Conversion::FloatResize,
        "fptosi" => Conversion::FloatToSigned,
        "fptoui" => Conversion::FloatToUnsigned,
        "sitofp" => Conversion::SignedToFloat,
        "uitofp" => Conversion::UnsignedToFloat,
        "bitcast" | "ptrtoint" | "ptrtoaddr" | "inttoptr" => Conversion::Bitcast,
        _ => return None,
    })
}

fn one(ty: TypeId, value: Value) -> Operand {
    Operand { ty, parts: vec![value] }
}

impl<'t> Body<'_, '_, 't> {
    /// Translates any instruction but a `phi` or a terminator, and returns its result.
    pub fn instruction(&mut self, opcode: Token<'t>, cursor: &mut Cursor<'t>) -> Result<Option<Operand>> {
        let span = opcode.span;
        let result = match opcode.text {
            name if BINARY.contains(&name) || name == "frem" => self.binary(name, cursor),
            name if let Some(conversion) = conversion(name) => self.convert(name, conversion, cursor),
            "fneg" => {
                let flags = self.unit.qualifiers(cursor)?.flags;
                let (ty, value) = self.typed_single(cursor)?;
                Ok(one(ty, self.flow.unary(UnaryOp::FNeg, flags, value)))
            }
            "icmp" | "fcmp" => self.compare(opcode.text == "fcmp", cursor),
            "select" => self.select(cursor),
            "freeze" => self.typed_operand(cursor).inspect(|operand| self.freeze(&operand.parts)),
            "extractelement" | "insertelement" => self.access_lane(opcode.text == "insertelement", cursor),
            "shufflevector" => self.shuffle(cursor),
            "extractvalue" | "insertvalue" => self.access_member(opcode.text == "insertvalue", cursor),
            "alloca" => self.allocate(cursor),
            "getelementptr" => self.element_pointer(cursor),
            "load" => self.load(cursor),
            "store" => return self.store(cursor).map(|()| None),
            "tail" | "notail" => return cursor.expect("call").and_then(|()| self.call(cursor)),
            "call" => return self.call(cursor),
            "phi" => error(span, "a `phi` stands at the start of a block that is not the first"),
            "invoke" | "landingpad" | "resume" | "cleanuppad" | "catchswitch" => {
                error(span, "unwinding is not supported; compile with `-C panic=abort` or `-fno-exceptions`")
            }
            name @ ("atomicrmw" | "cmpxchg" | "fence" | "va_arg" | "indirectbr" | "callbr"
            | "addrspacecast" | "musttail") => unsupported(span, format!("`{name}`")),
            name @ ("br" | "switch" | "ret" | "unreachable") => {
                error(span, format!("`{name}` has no result"))
            }
            name => error(span, format!("there is no instruction `{name}`")),
        };
        result.map(Some)
    }

    /// `type left, right`
    fn pair(&mut self, cursor: &mut Cursor<'t>) -> Result<(TypeId, [Value; 2])> {
        let (ty, left) = self.typed_single(cursor)?;
        cursor.expect(",")?;
        Ok((ty, [left, self.single(cursor, ty)?]))
    }

    fn binary(&mut self, name: &str, cursor: &mut Cursor<'t>) -> Result<Operand> {
        let qualifiers = self.unit.qualifiers(cursor)?;
        let (ty, operands) = self.pair(cursor)?;
        let (kind, flags) = match BinaryOp::named(name) {
            // As a sum it can become part of an address.
            Some(BinaryOp::Or) if qualifiers.is_disjoint => {
                (OpKind::Binary(BinaryOp::Add), Flags::NO_SIGNED_WRAP | Flags::NO_UNSIGNED_WRAP)
            }
            Some(op) => (OpKind::Binary(op), qualifiers.flags),
            None => (OpKind::Math(MathFunction::Fmod), qualifiers.flags),
        };
        let result = self.flow.ty(operands[0]);
        Ok(one(ty, self.flow.value(kind, flags, &operands, result)))
    }

    fn compare(&mut self, is_float: bool, cursor: &mut Cursor<'t>) -> Result<Operand> {
        self.unit.qualifiers(cursor)?;
        let name = cursor.expect_kind(Kind::Word, "a comparison")?;
        let (ty, [left, right]) = self.pair(cursor)?;
        let result = self.unit.types.shaped_like(ty, Type::BOOL);
        let value = match (name.text, predicate(name.text, is_float)) {
            (_, Some(predicate)) => self.flow.compare(predicate, left, right),
            ("true" | "false", _) if is_float => {
                let ty = self.unit.types.single(result, name.span)?;
                self.flow.constant(ty, (name.text == "true").into())
            }
            _ => return error(name.span, format!("there is no comparison `{}`", name.text)),
        };
        Ok(one(result, value))
    }

    fn convert(&mut self, name: &str, conversion: Conversion, cursor: &mut Cursor<'t>) -> Result<Operand> {
        self.unit.qualifiers(cursor)?;
        let (_, value) = self.typed_single(cursor)?;
        cursor.expect("to")?;
        let (span, ty) = (cursor.span(), self.unit.types.parse(cursor)?);
        let result = self.unit.types.single(ty, span)?;
        let address = self.flow.function.index_type().with_lanes(result.lanes);
        let converted = match name {
            "ptrtoint" | "ptrtoaddr" => {
                let number = self.flow.convert(conversion, value, address);
                self.flow.resize(number, result, false)
            }
            "inttoptr" => {
                let number = self.flow.resize(value, address, false);
                self.flow.convert(conversion, number, result)
            }
            _ => self.flow.convert(conversion, value, result),
        };
        Ok(one(ty, converted))
    }

    fn select(&mut self, cursor: &mut Cursor<'t>) -> Result<Operand> {
        self.unit.qualifiers(cursor)?;
        let (_, condition) = self.typed_single(cursor)?;
        cursor.expect(",")?;
        let if_true = self.typed_operand(cursor)?;
        let if_false = self.next_of_type(cursor, if_true.ty)?;
        let pairs = if_true.parts.into_iter().zip(if_false.parts);
        Ok(Operand {
            ty: if_true.ty,
            parts: pairs.map(|(first, second)| self.flow.select(condition, first, second)).collect(),
        })
    }

    /// `, type value`, where the type must be `ty`.
    fn next_of_type(&mut self, cursor: &mut Cursor<'t>, ty: TypeId) -> Result<Operand> {
        cursor.expect(",")?;
        let span = cursor.span();
        let operand = self.typed_operand(cursor)?;
        self.require_type(operand.ty, ty, span).map(|()| operand)
    }

    /// A frozen value may be branched on even if its computation overflowed, so that computation must not
    /// promise that it does not.
    fn freeze(&mut self, values: &[Value]) {
        let function = &mut *self.flow.function;
        let mut pending = values.to_vec();
        while let Some(value) = pending.pop() {
            if let Some(op) = function
                .defining_op(value)
                .filter(|&op| function[op].kind.is_pure() && self.frozen.insert(op))
            {
                let promises = Flags::NO_SIGNED_WRAP
                    | Flags::NO_UNSIGNED_WRAP
                    | Flags::EXACT
                    | Flags::NO_NANS
                    | Flags::NO_INFINITIES;
                function[op].flags = function[op].flags.without(promises);
                pending.extend(&function[op].operands);
            }
        }
    }

    /// A vector operand, with its type and that of its lanes.
    fn vector(&mut self, cursor: &mut Cursor<'t>) -> Result<(TypeId, TypeId, Value)> {
        let span = cursor.span();
        let (ty, value) = self.typed_single(cursor)?;
        self.unit
            .types
            .element(ty)
            .map_or_else(|| error(span, "expected a vector"), |lane| Ok((ty, lane, value)))
    }

    fn access_lane(&mut self, inserts: bool, cursor: &mut Cursor<'t>) -> Result<Operand> {
        let (ty, lane, vector) = self.vector(cursor)?;
        let scalar = if inserts { Some(self.next_of_type(cursor, lane)?.parts[0]) } else { None };
        cursor.expect(",")?;
        let (_, index) = self.typed_single(cursor)?;
        Ok(match scalar {
            Some(scalar) => one(ty, expand::insert(&mut self.flow, vector, scalar, index)),
            None => one(lane, expand::extract(&mut self.flow, vector, index)),
        })
    }

    fn shuffle(&mut self, cursor: &mut Cursor<'t>) -> Result<Operand> {
        let (ty, _, first) = self.vector(cursor)?;
        let second = self.next_of_type(cursor, ty)?.parts[0];
        cursor.expect(",")?;
        let source = self.flow.ty(first);
        let (mask_type, lanes) = self.shuffle_mask(cursor, source.lanes)?;
        let value = match self.inserted_first(first).filter(|_| lanes.iter().all(|&lane| lane == 0)) {
            Some(scalar) => expand::splat(&mut self.flow, scalar, lanes.len() as u32),
            None => expand::shuffle(&mut self.flow, first, second, &lanes),
        };
        Ok(one(self.unit.types.shaped_like(mask_type, source.lane()), value))
    }

    /// An undefined lane continues the run before it, or starts at 0.
    fn shuffle_mask(&mut self, cursor: &mut Cursor<'t>, source_lanes: u32) -> Result<(TypeId, Vec<u32>)> {
        let first = cursor.span();
        let ty = self.unit.types.parse(cursor)?;
        let Shape::Vector(mask) = self.unit.types[ty].shape else {
            return error(first, "the mask is a vector");
        };
        let Constant::List(items) = self.unit.constant(cursor, ty)? else {
            return Ok((ty, vec![0; mask.lanes as usize]));
        };
        let mut lanes: Vec<u32> = Vec::new();
        for item in items {
            lanes.push(match item.bits() {
                _ if item == Constant::Undefined => lanes.last().map_or(0, |last| (last + 1) % source_lanes),
                Some(lane) if lane < 2 * u128::from(source_lanes) => lane as u32,
                _ => return error(cursor.since(first), "the mask names a lane that does not exist"),
            });
        }
        Ok((ty, lanes))
    }

    /// The scalar that was just put into lane 0 of `vector`, which is how LLVM starts a splat.
    fn inserted_first(&self, vector: Value) -> Option<Value> {
        let function = &*self.flow.function;
        let op = &function[function.defining_op(vector)?];
        (op.kind == OpKind::Insert && function.constant(op.operands[2]) == Some(0)).then(|| op.operands[1])
    }

    fn access_member(&mut self, inserts: bool, cursor: &mut Cursor<'t>) -> Result<Operand> {
        let mut aggregate = self.typed_operand(cursor)?;
        let mut inserted: Option<(Span, Operand)> = None;
        if inserts {
            cursor.expect(",")?;
            inserted = Some((cursor.span(), self.typed_operand(cursor)?));
        }
        let (mut ty, mut start) = (aggregate.ty, 0);
        while eat_operand_comma(cursor) {
            let span = cursor.span();
            let member = self.unit.types.member(ty, cursor.unsigned()?);
            let Some(member) = member.filter(|_| !matches!(self.unit.types[ty].shape, Shape::Vector(_)))
            else {
                return error(span, format!("`{}` has no such member", self.unit.types.name(ty)));
            };
            (ty, start) = (member.ty, start + member.parts_before as usize);
        }
        let range = start..start + self.unit.types[ty].parts as usize;
        let Some((span, inserted)) = inserted else {
            return Ok(Operand { ty, parts: aggregate.parts[range].to_vec() });
        };
        self.require_type(inserted.ty, ty, span)?;
        aggregate.parts.splice(range, inserted.parts);
        Ok(aggregate)
    }
}

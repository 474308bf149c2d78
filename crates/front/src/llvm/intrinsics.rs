//! The target-independent intrinsics. Their types come from the call, so the suffixes of their names are
//! ignored.

use fugato_base::Span;
use fugato_ir::{
    Access, BinaryOp, Builder, Conversion, Flags, MathFunction, OpKind, Predicate, Type, UnaryOp, Value,
    math_operation,
};

use super::body::Body;
use super::calls::Argument;
use crate::textual::{Result, expand, unsupported};

/// A call of an intrinsic.
pub(super) struct Intrinsic<'t> {
    /// Without `llvm.`.
    pub name: &'t str,
    pub span: Span,
    pub flags: Flags,
    pub results: Vec<Type>,
    pub arguments: Vec<Argument>,
}

impl Intrinsic<'_> {
    fn align_of(&self, argument: usize) -> u32 {
        self.arguments[argument].passed.qualifiers.align.unwrap_or(1)
    }
}

/// `name` without the types at its end.
fn stem(mut name: &str) -> &str {
    let is_type = |part: &str| {
        let digits = part.trim_start_matches(['i', 'f', 'p', 'v']);
        digits.len() + 1 == part.len() && digits.starts_with(|first: char| first.is_ascii_digit())
    };
    while let Some((shorter, _)) = name.rsplit_once('.').filter(|(_, last)| is_type(last)) {
        name = shorter;
    }
    name
}

/// Whether an intrinsic only tells LLVM something, or only affects speed.
pub(super) fn is_ignored(name: &str) -> bool {
    name.starts_with("dbg.")
        || matches!(
            stem(name),
            "assume" | "lifetime.start" | "lifetime.end" | "invariant.start" | "invariant.end"
        )
        || matches!(
            stem(name),
            "experimental.noalias.scope.decl" | "prefetch" | "donothing" | "sideeffect" | "fake.use"
        )
}

fn binary(name: &str) -> Option<BinaryOp> {
    Some(match name {
        "smin" | "smax" | "umin" | "umax" => BinaryOp::named(name)?,
        "sadd.sat" => BinaryOp::SAddSat,
        "uadd.sat" => BinaryOp::UAddSat,
        "ssub.sat" => BinaryOp::SSubSat,
        "usub.sat" => BinaryOp::USubSat,
        "minnum" | "minimumnum" => BinaryOp::FMinNum,
        "maxnum" | "maximumnum" => BinaryOp::FMaxNum,
        "minimum" => BinaryOp::FMinimum,
        "maximum" => BinaryOp::FMaximum,
        _ => return None,
    })
}

/// A second operand of these only says where the result is poison.
fn unary(name: &str) -> Option<UnaryOp> {
    Some(match name {
        "abs" => UnaryOp::Abs,
        "ctlz" => UnaryOp::LeadingZeros,
        "cttz" => UnaryOp::TrailingZeros,
        "ctpop" => UnaryOp::CountOnes,
        "bswap" => UnaryOp::SwapBytes,
        "bitreverse" => UnaryOp::ReverseBits,
        _ => return None,
    })
}

fn reduction(name: &str) -> Option<BinaryOp> {
    match name.strip_prefix("vector.reduce.")? {
        "fmin" => Some(BinaryOp::FMinNum),
        "fmax" => Some(BinaryOp::FMaxNum),
        other => BinaryOp::named(other),
    }
}

impl Body<'_, '_, '_> {
    pub fn intrinsic(&mut self, call: Intrinsic) -> Result<Vec<Value>> {
        let name = stem(call.name);
        let operands: Vec<Value> =
            call.arguments.iter().flat_map(|argument| argument.operand.parts.clone()).collect();
        let has_no_aggregates = operands.len() == call.arguments.len();
        let flow = &mut *self.flow;
        let value = match call.results[..] {
            [ty] if has_no_aggregates => arithmetic(flow, name, call.flags, &operands, ty)
                .or_else(|| on_lanes(flow, name, call.flags, &operands, ty)),
            _ => None,
        };
        let mut values = value
            .map(|value| vec![value])
            .or_else(|| with_several_results(flow, name, &operands, &call.results));
        if values.is_none() && has_no_aggregates {
            values = self.with_effect(&call, &operands);
        }
        match values {
            Some(values) => Ok(values),
            None if name.starts_with("va_") => unsupported(call.span, "reading variadic arguments"),
            None => {
                unsupported(call.span, format!("the intrinsic `llvm.{}`, with these operands,", call.name))
            }
        }
    }

    fn with_effect(&mut self, call: &Intrinsic, operands: &[Value]) -> Option<Vec<Value>> {
        let is_set = |body: &Self, flag: Value| body.flow.function.constant(flag) != Some(0);
        self.access_groups.push(None);
        let (kind, operands) = match (stem(call.name), operands) {
            (name @ ("memcpy" | "memcpy.inline" | "memmove"), &[to, from, size, volatile]) => {
                let align = call.align_of(0).min(call.align_of(1));
                let kind = OpKind::CopyMemory {
                    align,
                    may_overlap: name == "memmove",
                    volatile: is_set(self, volatile),
                };
                (kind, vec![to, from, self.unsigned_index(size)])
            }
            ("memset" | "memset.inline", &[to, byte, size, volatile]) => (
                OpKind::SetMemory { align: call.align_of(0), volatile: is_set(self, volatile) },
                vec![to, byte, self.unsigned_index(size)],
            ),
            ("stacksave", []) => (OpKind::SaveStack, Vec::new()),
            ("stackrestore", &[saved]) => (OpKind::RestoreStack, vec![saved]),
            ("trap" | "ubsantrap" | "debugtrap", _) => {
                self.flow.trap();
                return Some(Vec::new());
            }
            ("ptrmask", &[pointer, kept]) => return Some(vec![self.mask_pointer(pointer, kept)]),
            (name, _) => return masked(&mut self.flow, name.strip_prefix("masked.")?, call, operands),
        };
        let op = self.flow.op(kind, &operands, &call.results);
        Some(self.flow.results(op))
    }
}

fn arithmetic(
    builder: &mut Builder,
    name: &str,
    flags: Flags,
    operands: &[Value],
    ty: Type,
) -> Option<Value> {
    Some(match (name, operands) {
        (_, &[left, right]) if let Some(op) = binary(name) => builder.binary(op, flags, left, right),
        (_, &[operand, ..]) if let Some(op) = unary(name) => builder.unary(op, Flags::NONE, operand),
        _ if let Some((kind, Type::F64, _)) = math_operation(name) => {
            builder.value(kind, flags, operands, ty)
        }
        ("fmuladd", &[left, right, addend]) => expand::multiply_add(builder, flags, [left, right, addend]),
        ("fshl" | "fshr", &[high, low, amount]) => {
            expand::funnel_shift(builder, name == "fshl", [high, low, amount])
        }
        ("fptosi.sat", &[number]) => builder.convert(Conversion::FloatToSignedSat, number, ty),
        ("fptoui.sat", &[number]) => builder.convert(Conversion::FloatToUnsignedSat, number, ty),
        ("convert.to.fp16", &[number]) => {
            let half = builder.convert(Conversion::FloatResize, number, Type::F16);
            builder.convert(Conversion::Bitcast, half, ty)
        }
        ("convert.from.fp16", &[bits]) => {
            let half = builder.convert(Conversion::Bitcast, bits, Type::F16);
            builder.convert(Conversion::FloatResize, half, ty)
        }
        ("lround" | "llround" | "lrint" | "llrint", &[number]) => {
            let rounded = builder.unary(
                if name.ends_with("rint") { UnaryOp::RoundEven } else { UnaryOp::Round },
                flags,
                number,
            );
            builder.convert(Conversion::FloatToSigned, rounded, ty)
        }
        ("scmp" | "ucmp", &[left, right]) => {
            let less = if name == "scmp" { Predicate::SLt } else { Predicate::ULt };
            let [above, below] = [less.swapped(), less].map(|predicate| {
                let holds = builder.compare(predicate, left, right);
                builder.resize(holds, ty, false)
            });
            expand::plain(builder, BinaryOp::Sub, above, below)
        }
        ("powi", &[base, exponent]) => expand::float_power(builder, flags, base, exponent),
        ("exp10", &[exponent]) if ty.is_float() => {
            let ten = builder.constant(ty, fugato_ir::float::from_f64(10.0, ty.lane_bits(0)));
            builder.value(OpKind::Math(MathFunction::Pow), flags, &[ten, exponent], ty)
        }
        ("is.fpclass", &[number, classes]) if builder.ty(number).is_float() => {
            expand::is_in_classes(builder, number, builder.function.constant(classes)?)
        }
        ("expect" | "expect.with.probability" | "launder.invariant.group", &[value, ..]) => value,
        ("is.constant", [_]) => builder.constant(ty, 0),
        ("objectsize", &[_, wants_least, ..]) => {
            builder.int(ty, if builder.function.constant(wants_least)? == 0 { -1 } else { 0 })
        }
        _ => return None,
    })
}

fn on_lanes(builder: &mut Builder, name: &str, flags: Flags, operands: &[Value], ty: Type) -> Option<Value> {
    let lanes_of = |builder: &Builder, value: Value| builder.ty(value).lanes;
    // Where a part of `some` lanes starts among `all`.
    let start_of = |builder: &Builder, index: Value, some: u32, all: u32| {
        builder
            .function
            .constant(index)
            .filter(|&start| some <= all && start <= (all - some).into())
            .map(|start| start as u32)
    };
    Some(match (name, operands) {
        (_, &[vector]) if let Some(op) = reduction(name) => expand::reduce(builder, op, flags, None, vector),
        (_, &[start, vector]) if let Some(op) = reduction(name) => {
            expand::reduce(builder, op, flags, Some(start), vector)
        }
        ("vector.partial.reduce.add" | "experimental.vector.partial.reduce.add", &[total, vector]) => {
            let groups =
                Some(lanes_of(builder, vector)).filter(|all| all.is_multiple_of(ty.lanes))? / ty.lanes;
            (0..groups).fold(total, |total, group| {
                let part = expand::pick(builder, vector, group * ty.lanes..(group + 1) * ty.lanes);
                expand::plain(builder, BinaryOp::Add, total, part)
            })
        }
        ("vector.reverse", &[vector]) => expand::pick(builder, vector, (0..ty.lanes).rev()),
        ("vector.extract", &[vector, index]) => {
            let start = start_of(builder, index, ty.lanes, lanes_of(builder, vector))?;
            expand::pick(builder, vector, start..start + ty.lanes)
        }
        ("vector.insert", &[whole, part, index]) => {
            let start = start_of(builder, index, lanes_of(builder, part), lanes_of(builder, whole))?;
            expand::replace_lanes(builder, whole, part, start)
        }
        ("vector.interleave2", &[first, second]) => {
            let lanes: Vec<u32> = (0..ty.lanes).map(|lane| lane / 2 + lane % 2 * (ty.lanes / 2)).collect();
            expand::shuffle(builder, first, second, &lanes)
        }
        ("stepvector", []) => expand::lane_numbers(builder, ty),
        ("get.active.lane.mask", &[base, end]) => {
            let remaining = expand::plain(builder, BinaryOp::USubSat, end, base);
            let remaining = expand::splat(builder, remaining, ty.lanes);
            let numbers = expand::lane_numbers(builder, builder.ty(remaining));
            builder.compare(Predicate::ULt, numbers, remaining)
        }
        _ => return None,
    })
}

fn with_several_results(
    builder: &mut Builder,
    name: &str,
    operands: &[Value],
    results: &[Type],
) -> Option<Vec<Value>> {
    match (name.strip_suffix(".with.overflow"), operands, results) {
        (Some(operation), &[left, right], [_, _]) => {
            let (sign, op) = operation.split_at_checked(1)?;
            let op = BinaryOp::named(op)
                .filter(|op| matches!(op, BinaryOp::Add | BinaryOp::Sub | BinaryOp::Mul))?;
            Some(expand::with_overflow(builder, op, sign == "s", left, right).into())
        }
        (None, &[vector], [part, _, ..]) if name.starts_with("vector.deinterleave") => {
            let ways = results.len() as u32;
            Some(
                (0..ways)
                    .map(|way| expand::pick(builder, vector, (0..part.lanes).map(|lane| lane * ways + way)))
                    .collect(),
            )
        }
        (None, &[angle], &[ty, _]) if name == "sincos" => {
            Some(expand::sine_and_cosine(builder, Flags::NONE, angle, ty))
        }
        _ => None,
    }
}

/// Before LLVM 22 the alignment was an operand, after the address.
fn masked(builder: &mut Builder, name: &str, call: &Intrinsic, operands: &[Value]) -> Option<Vec<Value>> {
    let place = usize::from(matches!(name, "store" | "scatter"));
    let mut operands = operands.to_vec();
    let align = match operands.len() {
        3 => call.align_of(place),
        4 => u32::try_from(builder.function.constant(operands.remove(place + 1))?).ok()?.max(1),
        _ => return None,
    };
    let (address, enabled) = (operands[place], operands[place + 1]);
    let data = operands[if place == 0 { 2 } else { 0 }];
    let bits = builder.function.lane_bits(data);
    let size = Some(bits / 8).filter(|_| bits.is_multiple_of(8))?;
    let is_contiguous = matches!(name, "load" | "store");
    let access = Access::aligned(expand::align_at(align, size.into()));
    let address_of = |builder: &mut Builder, lane: u32| match is_contiguous {
        true => builder.address(address, &[], (lane * size).into()),
        false => expand::lane(builder, address, lane),
    };
    match name {
        "load" | "gather" => Some(vec![expand::masked_load(builder, enabled, data, access, address_of)]),
        "store" | "scatter" => {
            expand::masked_store(builder, enabled, data, access, address_of);
            Some(Vec::new())
        }
        _ => None,
    }
}

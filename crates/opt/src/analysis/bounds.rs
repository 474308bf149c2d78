//! Which loads cannot fault, even where the program would not have run them.

use fugato_ir::{BinaryOp, Conversion, Definition, Function, Linkage, Op, OpKind, Symbol, Value};

use super::interval::Interval;
use super::ranges::Ranges;
use crate::Context;
use crate::shape::{Inspect, Shape, align_at};

/// How far a subscript is followed through its operations.
const DEEPEST: u32 = 6;

/// Whether `op` is a load that stays inside a slot or a global wherever it runs. With `ranges` its subscripts may
/// vary, and it is safe only within the loops that they vary in.
pub fn is_safe_load(function: &Function, op: Op, context: Context, ranges: Option<&Ranges>) -> bool {
    let OpKind::Load(access) = function[op].kind else { return false };
    let Some(reach) = Reach::of(function, function[op].operands[0], ranges) else { return false };
    let (size, align) = match function.defining_op(reach.base).map(|op| &function[op].kind) {
        Some(&OpKind::SlotAddress(slot)) => (function.slots[slot].size, function.slots[slot].align),
        Some(&OpKind::SymbolAddress(Symbol::Global(id))) if context.globals[id].linkage != Linkage::Weak => {
            (context.globals[id].size, context.globals[id].align)
        }
        _ => return false,
    };
    let bytes = function.ty(function[op].results[0]).bytes(function.pointer_bits);
    !access.volatile
        && reach.offsets.within(Interval::new(0, i128::from(size) - i128::from(bytes)))
        && align_at(align, reach.bits) >= access.align
}

/// Where a pointer may lie from its base.
struct Reach {
    base: Value,
    offsets: Interval,
    /// The bits of all its constants and strides together, whose lowest tells its alignment.
    bits: i64,
}

impl Reach {
    fn of(function: &Function, pointer: Value, ranges: Option<&Ranges>) -> Option<Self> {
        let mut reach = Self { base: pointer, offsets: Interval::new(0, 0), bits: 0 };
        for _ in 0..DEEPEST {
            let data = &function[function.defining_op(reach.base)?];
            let OpKind::Address { offset } = data.kind else { return Some(reach) };
            reach.add(Interval::new(1, 1), offset);
            for pair in data.operands[1..].chunks(2) {
                let stride = i64::try_from(function.signed_constant(pair[1])?).ok()?;
                reach.add(span(function, pair[0], ranges?, DEEPEST)?, stride);
            }
            reach.base = data.operands[0];
        }
        None
    }

    fn add(&mut self, indices: Interval, stride: i64) {
        let bytes = indices.combine(Interval::new(stride.into(), stride.into()), i128::saturating_mul);
        self.offsets = self.offsets.combine(bytes, i128::saturating_add);
        self.bits |= stride;
    }
}

/// Bounds on a signed subscript. The ranges of results owe something to the conditions around them and to their
/// flags, so only those of parameters are believed.
fn span(function: &Function, value: Value, ranges: &Ranges, depth: u32) -> Option<Interval> {
    let inner = |operand: Value| span(function, operand, ranges, depth.checked_sub(1)?);
    let numbers = match function.shape(value) {
        Shape::Constant(_) => function.signed_constant(value).map(|number| Interval::new(number, number))?,
        Shape::Binary(BinaryOp::Add, a, b) => inner(a)?.combine(inner(b)?, i128::saturating_add),
        Shape::Binary(BinaryOp::Sub, a, b) => inner(a)?.combine(inner(b)?, i128::saturating_sub),
        Shape::Binary(BinaryOp::Mul, a, b) => inner(a)?.combine(inner(b)?, i128::saturating_mul),
        Shape::Convert(Conversion::SignExtend | Conversion::Truncate, source) => inner(source)?,
        Shape::Convert(Conversion::ZeroExtend, source) => inner(source).filter(|numbers| numbers.low >= 0)?,
        _ if matches!(function.values[value].definition, Definition::Parameter(_)) => {
            ranges.of(function, value)?.signed
        }
        _ => return None,
    };
    Some(function.lane_bits(value))
        .filter(|&bits| bits <= 64 && numbers.within(Interval::full(bits, true)))
        .map(|_| numbers)
}

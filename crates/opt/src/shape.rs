//! A view of a value's definition that patterns can match.

use fugato_ir::{BinaryOp, Conversion, Flags, Function, Op, OpKind, Predicate, UnaryOp, Value};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shape {
    Constant(u128),
    Undefined,
    Unary(UnaryOp, Value),
    Binary(BinaryOp, Value, Value),
    Compare(Predicate, Value, Value),
    Convert(Conversion, Value),
    Select(Value, Value, Value),
    Splat(Value),
    /// A pointer plus a constant.
    Offset(Value, i64),
    Other,
}

pub trait Inspect {
    fn shape(&self, value: Value) -> Shape;

    fn flags(&self, value: Value) -> Flags;

    /// The operand of an integer extension, and whether that is signed.
    fn extension(&self, value: Value) -> Option<(Value, bool)> {
        match self.shape(value) {
            Shape::Convert(Conversion::SignExtend, narrow) => Some((narrow, true)),
            Shape::Convert(Conversion::ZeroExtend, narrow) => Some((narrow, false)),
            _ => None,
        }
    }

    /// A pointer without the constant that was last added to it, and that constant.
    fn base_and_offset(&self, pointer: Value) -> (Value, i64) {
        if let Shape::Offset(base, offset) = self.shape(pointer) { (base, offset) } else { (pointer, 0) }
    }

    /// Whether `op` is pure and cannot fault, wherever it runs.
    fn is_speculatable(&self, op: Op) -> bool;

    /// Whether `op` is pure but takes many cycles or a call.
    fn is_expensive(&self, op: Op) -> bool;
}

impl Inspect for Function {
    fn shape(&self, value: Value) -> Shape {
        let Some(op) = self.defining_op(value) else { return Shape::Other };
        match (&self[op].kind, &self[op].operands[..]) {
            (&OpKind::Constant(bits), _) => Shape::Constant(bits),
            (OpKind::Undefined, _) => Shape::Undefined,
            (&OpKind::Unary(op), &[a]) => Shape::Unary(op, a),
            (&OpKind::Binary(op), &[a, b]) => Shape::Binary(op, a, b),
            (&OpKind::Compare(predicate), &[a, b]) => Shape::Compare(predicate, a, b),
            (&OpKind::Convert(conversion), &[a]) => Shape::Convert(conversion, a),
            (OpKind::Select, &[condition, a, b]) => Shape::Select(condition, a, b),
            (OpKind::Splat, &[lane]) => Shape::Splat(lane),
            (&OpKind::Address { offset }, &[base]) => Shape::Offset(base, offset),
            _ => Shape::Other,
        }
    }

    fn flags(&self, value: Value) -> Flags {
        self.defining_op(value).map_or(Flags::NONE, |op| self[op].flags)
    }

    fn is_speculatable(&self, op: Op) -> bool {
        match self[op].kind {
            OpKind::Binary(operator) if operator.is_division() => self
                .signed_constant(self[op].operands[1])
                .is_some_and(|divisor| divisor != 0 && divisor != -1),
            ref kind => kind.is_pure(),
        }
    }

    fn is_expensive(&self, op: Op) -> bool {
        match self[op].kind {
            OpKind::Math(_) | OpKind::Unary(UnaryOp::Sqrt) | OpKind::Binary(BinaryOp::FDiv) => true,
            OpKind::Binary(operator) => operator.is_division() && !self.is_speculatable(op),
            _ => false,
        }
    }
}

/// The flag that promises no wrap of this signedness.
pub fn no_wrap(signed: bool) -> Flags {
    if signed { Flags::NO_SIGNED_WRAP } else { Flags::NO_UNSIGNED_WRAP }
}

/// The alignment that remains of `align` after adding `offset`.
pub fn align_at(align: u32, offset: i64) -> u32 {
    1 << align.trailing_zeros().min(offset.trailing_zeros())
}

/// The same order of numbers that have no sign.
pub fn unsigned(predicate: Predicate) -> Predicate {
    match predicate {
        Predicate::SLt => Predicate::ULt,
        Predicate::SLe => Predicate::ULe,
        Predicate::SGt => Predicate::UGt,
        Predicate::SGe => Predicate::UGe,
        other => other,
    }
}

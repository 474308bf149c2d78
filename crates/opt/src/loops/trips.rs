//! Counts how often a loop's exit test lets it go on.

use fugato_ir::{BinaryOp, Builder, Conversion, Flags, Function, Op, OpKind, Predicate, Type, Value};
use rustc_hash::FxHashSet;

use crate::analysis::evolution::{Evolution, View};
use crate::analysis::interval::{Interval, Range};
use crate::analysis::polynomial::Polynomial;
use crate::edit::Copier;
use crate::shape::{Inspect, Shape};

/// The most operations that may lie between the inductions and the value that is tested.
const LONGEST_SLICE: usize = 16;

/// The loop goes on while `moving predicate bound`, and each iteration adds `step` to `moving`.
pub struct Test {
    predicate: Predicate,
    moving: Value,
    bound: Value,
    step: i64,
    /// The operations in the loop that compute `moving`, in order.
    slice: Vec<Op>,
    /// Whether the number of tests, which is one more than that of the passes, fits the type too.
    pub has_room: bool,
}

impl Test {
    /// Recognizes `condition`, which every iteration of the `Loop` `op` evaluates; it goes on while
    /// that is `goes_on_if`.
    pub fn recognize(
        function: &Function,
        evolution: &mut Evolution,
        op: Op,
        condition: Value,
        goes_on_if: bool,
    ) -> Option<Self> {
        let Shape::Compare(predicate, a, b) = function.shape(condition) else { return None };
        let predicate = if goes_on_if { predicate } else { predicate.negated() };
        let is_invariant = |value| evolution.nest.is_invariant(value, op);
        let (predicate, moving, bound) =
            if is_invariant(b) { (predicate, a, b) } else { (predicate.swapped(), b, a) };
        if predicate.is_float() || !is_invariant(bound) || function.lane_bits(moving) > 64 {
            return None;
        }
        let step = constant_step(function, evolution, op, moving, View::Wrapping)?;
        let slice = slice(function, evolution, op, moving)?;
        let mut test = Self { predicate, moving, bound, step, slice, has_room: false };
        let is_finite = sweeps_memory(function, evolution, op, function.lane_bits(moving));
        test.has_room =
            is_finite || function.lane_bits(moving) == 64 || test.skips_a_value(function, evolution);
        test.ends_as_counted(function, evolution, op, is_finite).then_some(test)
    }

    /// Whether the count is right: `moving` heads for the bound, and neither jumps it nor wraps.
    fn ends_as_counted(
        &self,
        function: &Function,
        evolution: &mut Evolution,
        op: Op,
        is_finite: bool,
    ) -> bool {
        use Predicate::*;
        let (signed, stride) = (self.predicate.is_signed(), self.step.unsigned_abs());
        let mut never_wraps = |signed: bool| {
            function.ty(self.moving).is_pointer()
                || constant_step(function, evolution, op, self.moving, View::Extended(signed))
                    == Some(self.step)
        };
        match self.predicate {
            Ne => {
                stride == 1
                    || (is_finite && stride.is_power_of_two())
                    || never_wraps(true)
                    || never_wraps(false)
            }
            SLt | ULt | SLe | ULe if self.step < 0 => false,
            SGt | UGt | SGe | UGe if self.step > 0 => false,
            SLt | ULt | SGt | UGt if stride == 1 => true,
            Eq => false,
            _ => {
                (is_finite && stride == 1)
                    || never_wraps(signed)
                    || self.bound_leaves_room(function, evolution)
            }
        }
    }

    /// Whether a whole step past the bound is still in range.
    fn bound_leaves_room(&self, function: &Function, evolution: &Evolution) -> bool {
        let (signed, step) = (self.predicate.is_signed(), i128::from(self.step));
        evolution.ranges.of(function, self.bound).map(|range| range.read(signed)).is_some_and(|bound| {
            Interval::new(bound.low + step, bound.high + step)
                .within(Interval::full(function.lane_bits(self.bound), signed))
        })
    }

    /// Whether `moving` cannot take every value of its type.
    fn skips_a_value(&self, function: &Function, evolution: &Evolution) -> bool {
        let full = Range::full(function.lane_bits(self.moving));
        self.step.unsigned_abs() > 1
            || evolution.ranges.of(function, self.moving).is_some_and(|range| range != full)
    }

    /// Appends the first test, and returns it and the first value of `moving`.
    pub fn emit_first(&self, builder: &mut Builder, op: Op) -> (Value, Value) {
        let mut copier = Copier::default();
        copier.bind(
            &builder.function[builder.function[op].regions[0]].parameters,
            &builder.function[op].operands,
        );
        copier.copy_all(builder, &self.slice);
        let first = copier.value(self.moving);
        (builder.compare(self.predicate, first, self.bound), first)
    }

    /// Whether [`Self::emit_passes`] is right even if the first test fails.
    pub fn counts_from_zero(&self) -> bool {
        self.predicate == Predicate::Ne
    }

    /// Appends the number of tests that pass, given that the first does.
    pub fn emit_passes(&self, builder: &mut Builder, first: Value) -> Value {
        let ty = Type::int(builder.function.lane_bits(first));
        let [first, bound] = [first, self.bound].map(|value| builder.convert(Conversion::Bitcast, value, ty));
        let (high, low) = if self.step > 0 { (bound, first) } else { (first, bound) };
        let distance = builder.binary(BinaryOp::Sub, Flags::NONE, high, low);
        let (one, stride) = (builder.int(ty, 1), builder.int(ty, self.step.unsigned_abs().into()));
        let to_last = match self.predicate {
            Predicate::Ne => return builder.binary(BinaryOp::UDiv, Flags::NONE, distance, stride),
            Predicate::SLe | Predicate::ULe | Predicate::SGe | Predicate::UGe => distance,
            _ => builder.binary(BinaryOp::Sub, Flags::NONE, distance, one),
        };
        let steps = builder.binary(BinaryOp::UDiv, Flags::NONE, to_last, stride);
        builder.binary(BinaryOp::Add, Flags::NONE, steps, one)
    }
}

fn constant_step(
    function: &Function,
    evolution: &mut Evolution,
    op: Op,
    value: Value,
    view: View,
) -> Option<i64> {
    let step: Polynomial = if function.ty(value).is_pointer() {
        let place = evolution.place(function, value);
        evolution.steady_course(&place, op)?.step
    } else {
        let polynomial = evolution.integer(function, value, view);
        Some(evolution.course(&polynomial, op)).filter(|course| course.varying.is_empty())?.step
    };
    step.as_constant().filter(|&step| step != 0)
}

fn slice(function: &Function, evolution: &Evolution, op: Op, value: Value) -> Option<Vec<Op>> {
    let (mut found, mut pending) = (FxHashSet::default(), vec![value]);
    while let Some(value) = pending.pop() {
        if let Some(inner) = function.defining_op(value).filter(|_| !evolution.nest.is_invariant(value, op))
            && found.insert(inner)
        {
            if !function.is_speculatable(inner) || found.len() > LONGEST_SLICE {
                return None;
            }
            pending.extend(&function[inner].operands);
        }
    }
    Some(
        function[function[op].regions[0]].ops.iter().copied().filter(|inner| found.contains(inner)).collect(),
    )
}

/// Whether every iteration moves an access on by a constant, so that the loop would run out of addresses
/// before it ran 2^`width` times.
fn sweeps_memory(function: &Function, evolution: &mut Evolution, op: Op, width: u32) -> bool {
    let mut accesses = function[function[op].regions[0]]
        .ops
        .iter()
        .filter(|&&inner| matches!(function[inner].kind, OpKind::Load(_) | OpKind::Store(_)));
    width >= function.pointer_bits
        && accesses.any(|&access| {
            let step = constant_step(function, evolution, op, function[access].operands[0], View::Wrapping);
            step.is_some_and(|step| step.unsigned_abs() <= 1 << 12)
        })
}

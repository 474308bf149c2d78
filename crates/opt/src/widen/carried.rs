//! The values that a widened loop can carry: inductions, reductions, records, and values of the iteration before.

use fugato_ir::{BinaryOp, Builder, Conversion, Flags, Function, Op, OpKind, Type, Value, float};
use rustc_hash::FxHashSet;

use super::body::{Body, captured, fits_lane};
use super::dots::Dots;
use super::records::{self, Member, Record};
use super::{Action, Step};
use crate::Costs;
use crate::analysis::evolution::Evolution;
use crate::analysis::interval::Interval;
use crate::analysis::nest::Nest;
use crate::analysis::ranges::Ranges;
use crate::edit::terminator;
use crate::shape::Inspect;

/// A greater step might overflow when it is multiplied, although no sum does.
const SMALL_STEP_BITS: u32 = 16;

pub struct Carried {
    pub parameter: Value,
    pub next: Value,
    pub kind: Kind,
}

pub enum Kind {
    Induction,
    Reduction(Reduction),
    /// It does not depend on itself, and is first used after its next value is known.
    Previous,
    /// It is a member of a [`Record`].
    Recorded,
}

/// Each lane gathers its own iterations, and the lanes are combined after the loop.
pub struct Reduction {
    operator: BinaryOp,
    flags: Flags,
    /// The operations from the parameter to its next value.
    pub links: Vec<Op>,
    pub dots: Option<Dots>,
}

/// Whether one operation adds something invariant to the carried value.
pub fn is_induction(function: &Function, nest: &Nest, parameter: Value) -> bool {
    let Some(carried) = nest.carried(parameter) else { return false };
    let Some(data) = function.defining_op(carried.next).map(|op| &function[op]) else { return false };
    let is_fixed = |values: &[Value]| values.iter().all(|&value| nest.is_invariant(value, carried.owner));
    match (&data.kind, &data.operands[..]) {
        _ if function.ty(parameter).is_vector() => false,
        (OpKind::Binary(BinaryOp::Add), &[step, own]) if own == parameter => is_fixed(&[step]),
        (OpKind::Binary(BinaryOp::Add | BinaryOp::Sub) | OpKind::Address { .. }, [own, rest @ ..]) => {
            *own == parameter && is_fixed(rest)
        }
        _ => false,
    }
}

/// None if the loop carries anything else.
pub fn classify(
    function: &Function,
    evolution: &mut Evolution,
    target: &Costs,
    body: &Body,
    step: Step,
) -> Option<(Vec<Carried>, Vec<Record>)> {
    let region = function[body.op].regions[0];
    let pairs = function[region].parameters[1..].iter().zip(&function[terminator(function, region)].operands);
    let classify = |(&parameter, &next): (&Value, &Value)| {
        let kind = if is_induction(function, &evolution.nest, parameter) {
            Kind::Induction
        } else if step.action == Action::Copies || !fits_lane(function.ty(parameter)) {
            return None;
        } else if let Some(mut reduction) =
            Reduction::find(function, &evolution.ranges, region, parameter, next)
        {
            if reduction.operator == BinaryOp::Add {
                reduction.dots = Dots::find(
                    function,
                    &evolution.ranges,
                    (target, body),
                    (parameter, &reduction.links),
                    step,
                );
            }
            Kind::Reduction(reduction)
        } else if is_known_before_use(function, &evolution.nest, region, parameter) {
            Kind::Previous
        } else {
            Kind::Recorded
        };
        Some(Carried { parameter, next, kind })
    };
    let all: Vec<Carried> = pairs.map(classify).collect::<Option<_>>()?;
    let recorded = all.iter().enumerate().filter(|(_, it)| matches!(it.kind, Kind::Recorded));
    let members = recorded.map(|(position, it)| Member { position, parameter: it.parameter, next: it.next });
    let records = records::find(function, evolution, body, &Vec::from_iter(members))?;
    Some((all, records))
}

/// A parameter may take another's value, which makes it that of two iterations before, and so on.
fn is_known_before_use(
    function: &Function,
    nest: &Nest,
    region: fugato_ir::Region,
    parameter: Value,
) -> bool {
    let parameters = &function[region].parameters;
    let is_passed_on = |value: &Value| parameters.contains(value) && !is_induction(function, nest, *value);
    let next = |value: &Value| nest.carried(*value).map(|carried| carried.next);
    let mut chain = std::iter::successors(next(&parameter), next).take(parameters.len());
    let Some(source) = chain.find(|value| !is_passed_on(value) || next(value).is_none()) else {
        return false;
    };
    let ops = &function[region].ops;
    let known = ops.iter().position(|&op| function[op].results.contains(&source));
    known.is_none_or(|known| ops[..=known].iter().all(|&op| !captured(function, op).contains(&parameter)))
}

impl Reduction {
    fn find(
        function: &Function,
        ranges: &Ranges,
        region: fugato_ir::Region,
        parameter: Value,
        next: Value,
    ) -> Option<Self> {
        let mut partial = FxHashSet::from_iter([parameter]);
        let (mut operator, mut flags, mut links, mut resizes) = (None, Flags::FAST, Vec::new(), false);
        let (&end, ops) = function[region].ops.split_last()?;
        for &op in ops {
            let data = &function[op];
            if !captured(function, op).iter().any(|value| partial.contains(value)) {
                continue;
            }
            let is_partial = Vec::from_iter(data.operands.iter().map(|value| partial.contains(value)));
            match (&data.kind, &is_partial[..]) {
                (&OpKind::Binary(used), &[first, second]) if first != second => {
                    let own = associative(used, data.flags).filter(|&own| own == used || first)?;
                    (*operator.get_or_insert(own) == own).then_some(())?;
                    flags = flags & data.flags;
                }
                (OpKind::Select, [false, true, true]) => {}
                (
                    OpKind::Convert(Conversion::Truncate | Conversion::ZeroExtend | Conversion::SignExtend),
                    _,
                ) => {
                    let (ty, least) = (function.ty(data.results[0]), function.lane_bits(parameter));
                    resizes =
                        (fits_lane(ty) && function.lane_bits(data.results[0]) >= least).then_some(true)?;
                }
                _ => return None,
            }
            partial.insert(data.results[0]);
            links.push(op);
        }
        let mut reduction = Self { operator: operator?, flags, links, dots: None };
        if resizes && reduction.is_extreme() {
            reduction.operator = reduction.narrow_extreme(function, ranges, parameter, &partial)?;
        }
        let yielded =
            Vec::from_iter(function[end].operands.iter().copied().filter(|value| partial.contains(value)));
        (yielded == [next]).then_some(reduction)
    }

    /// Whether the high bits of its operands bear on the low bits of its result.
    fn is_extreme(&self) -> bool {
        use BinaryOp::*;
        !matches!(self.operator, Add | Mul | And | Or | Xor)
    }

    /// The operator for the parameter's own width, if the links only ever choose among numbers that fit it.
    fn narrow_extreme(
        &self,
        function: &Function,
        ranges: &Ranges,
        parameter: Value,
        partial: &FxHashSet<Value>,
    ) -> Option<BinaryOp> {
        let width = function.lane_bits(parameter);
        let results = || self.links.iter().map(|&link| function[link].results[0]);
        let (_, signed) = results().find_map(|result| function.extension(result))?;
        let fits = |&value: &Value| {
            let range = ranges.of(function, value);
            partial.contains(&value)
                || range.is_some_and(|range| range.read(signed).within(Interval::full(width, signed)))
        };
        let is_exact = |(&link, result): (&Op, Value)| match function[link].kind {
            OpKind::Binary(_) => {
                function.lane_bits(result) > width && function[link].operands.iter().all(fits)
            }
            _ => function.extension(result).is_none_or(|(_, own)| own == signed),
        };
        self.links.iter().zip(results()).all(is_exact).then_some(match self.operator {
            BinaryOp::SMin if !signed => BinaryOp::UMin,
            BinaryOp::SMax if !signed => BinaryOp::UMax,
            operator => operator,
        })
    }

    /// Whether combining a value with itself gives that value.
    fn is_idempotent(&self) -> bool {
        !matches!(
            self.operator,
            BinaryOp::Add | BinaryOp::Mul | BinaryOp::Xor | BinaryOp::FAdd | BinaryOp::FMul
        )
    }

    fn start(&self, builder: &mut Builder, initial: Value, factor: u32) -> Value {
        if self.is_idempotent() {
            return builder.splat(initial, factor);
        }
        let ty = self.dots.as_ref().map_or(builder.ty(initial).with_lanes(factor), |dots| dots.total);
        let identity = match self.operator {
            BinaryOp::Mul => 1,
            BinaryOp::FMul => float::from_f64(1.0, ty.lane_bits(0)),
            BinaryOp::FAdd if !self.flags.contains(Flags::NO_SIGNED_ZEROS) => {
                float::from_f64(-0.0, ty.lane_bits(0))
            }
            _ => 0,
        };
        builder.constant(ty, identity)
    }

    fn finish(&self, builder: &mut Builder, initial: Value, lanes: Value) -> Value {
        let combined =
            builder.value(OpKind::Reduce(self.operator), self.flags, &[lanes], builder.ty(lanes).lane());
        let combined = builder.convert(Conversion::Truncate, combined, builder.ty(initial));
        builder.binary(self.operator, self.flags, initial, combined)
    }
}

/// The operator that combines partial results, if `used` may be done in any order.
fn associative(used: BinaryOp, flags: Flags) -> Option<BinaryOp> {
    use BinaryOp::*;
    match used {
        Add | Mul | And | Or | Xor | SMin | SMax | UMin | UMax => Some(used),
        FMinNum | FMaxNum | FMinimum | FMaximum => Some(used),
        Sub => Some(Add),
        FAdd | FSub | FMul if flags.contains(Flags::REASSOCIATE) => {
            Some(if used == FSub { FAdd } else { used })
        }
        _ => None,
    }
}

impl Carried {
    /// What the widened loop starts from.
    pub fn start(&self, builder: &mut Builder, initial: Value, factor: u32) -> Value {
        match &self.kind {
            Kind::Induction => initial,
            Kind::Reduction(reduction) => reduction.start(builder, initial, factor),
            Kind::Previous | Kind::Recorded => builder.splat(initial, factor),
        }
    }

    /// What the original loop would carry, given what the widened one ends with. A record finishes its own members.
    pub fn finish(&self, builder: &mut Builder, initial: Value, last: Value) -> Value {
        match &self.kind {
            Kind::Induction => last,
            Kind::Recorded => initial,
            Kind::Reduction(reduction) => reduction.finish(builder, initial, last),
            Kind::Previous => {
                let lane = builder.int(Type::I32, (builder.ty(last).lanes - 1).into());
                builder.extract(last, lane)
            }
        }
    }

    /// An induction, `count` iterations after it was `from`.
    pub fn advanced(&self, builder: &mut Builder, from: Value, count: u32) -> Value {
        let count = builder.int(Type::I32, count.into());
        self.advanced_by(builder, from, count)
    }

    /// The same for a count that has no sign.
    pub fn advanced_by(&self, builder: &mut Builder, from: Value, count: Value) -> Value {
        let data =
            builder.function[builder.function.defining_op(self.next).expect("an induction steps")].clone();
        let known = builder.function.constant(count);
        let times = |builder: &mut Builder, step: Value| {
            let count = builder.resize(count, builder.ty(step), false);
            builder.binary(BinaryOp::Mul, Flags::NONE, step, count)
        };
        match data.kind {
            OpKind::Address { offset } => {
                let pairs = data.operands[1..].chunks(2).map(|pair| (pair[0], times(builder, pair[1])));
                let mut subscripts = Vec::from_iter(pairs);
                let count = builder.resize(count, builder.function.index_type(), false);
                subscripts.push((count, builder.index(offset)));
                builder.address(from, &subscripts, 0)
            }
            kind => {
                let step = data.operands[usize::from(data.operands[0] == self.parameter)];
                let is_small = builder.function.lane_bits(step) >= 2 * SMALL_STEP_BITS
                    && known.is_some_and(|count| count < 1 << (SMALL_STEP_BITS - 1))
                    && builder
                        .function
                        .signed_constant(step)
                        .is_some_and(|step| step.abs() < 1 << SMALL_STEP_BITS);
                let (distance, flags) =
                    (times(builder, step), if is_small { data.flags } else { Flags::NONE });
                builder.value(kind, flags, &[from, distance], builder.ty(from))
            }
        }
    }
}

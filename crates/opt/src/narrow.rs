//! Does integer vector arithmetic in the narrowest lanes that give the same result.
//!
//! An operation may be narrower if only its low bits are used, or if all its values fit. It then takes its operands
//! cut and gives its result extended, and `simplify` cancels what neighbours do and undo.

use fugato_ir::{BinaryOp, Builder, Flags, Function, Op, OpKind, Scalar, SecondaryMap, Type, UnaryOp, Value};

use crate::analysis::interval::Interval;
use crate::analysis::ranges::Ranges;
use crate::demand::needed_of_operand;
use crate::edit::{Substitution, append, rewrite};
use crate::shape::{Inspect, Shape, unsigned};
use crate::{Context, Costs};

const WIDTHS: [u32; 3] = [8, 16, 32];

pub fn run(function: &mut Function, context: Context) -> bool {
    if !function.values.values().any(|value| value.ty.is_vector() && value.ty.is_int()) {
        return false;
    }
    let mut narrower = Narrower {
        ranges: Ranges::new(function),
        used: used_bits(function),
        held: SecondaryMap::new(),
        target: context.target,
    };
    let mut substitution = Substitution::default();
    rewrite(function, |builder, op| match narrower.decide(builder.function, op) {
        Some(narrowed) => substitution.replace(builder.results(op)[0], narrowed.emit(builder, op)),
        None => append(builder, op),
    });
    substitution.finish(function)
}

/// How many low bits of each value matter. A mask does not count, since what it leaves is not narrower.
fn used_bits(function: &Function) -> SecondaryMap<Value, u32> {
    let mut used = SecondaryMap::<Value, u32>::new();
    for op in function.all_ops().into_iter().rev() {
        let data = &function[op];
        let wanted = data
            .results
            .first()
            .filter(|&&result| function.ty(result).is_vector())
            .map(|&result| used[result]);
        for (number, &operand) in data.operands.iter().enumerate() {
            let is_mask = data.kind == OpKind::Binary(BinaryOp::And);
            let bits = wanted.and_then(|wanted| {
                if is_mask { Some(wanted) } else { needed_of_operand(function, op, number, wanted) }
            });
            used[operand] = used[operand].max(bits.unwrap_or(u32::MAX).min(function.lane_bits(operand)));
        }
    }
    used
}

struct Narrower<'a> {
    ranges: Ranges,
    used: SecondaryMap<Value, u32>,
    /// The width in which a value is really computed, where that is not its type's. 1 if any width is free.
    held: SecondaryMap<Value, Option<u32>>,
    target: &'a Costs,
}

enum Work {
    Plain(OpKind),
    /// The greater operand less the smaller, by these two operators.
    Distance([BinaryOp; 2]),
    /// The first operand less the magnitude of the second, which is negative, and at least 0.
    Decrease,
    /// The operand, saturated to the width, within these bounds.
    Clamp(Interval),
}

/// An operation in narrower lanes.
struct Narrowed {
    work: Work,
    width: u32,
    /// How its result is extended.
    signed: bool,
    operands: Vec<Value>,
}

impl Narrower<'_> {
    fn held(&self, function: &Function, value: Value) -> u32 {
        self.held[value].unwrap_or(function.lane_bits(value))
    }

    fn fits(&self, function: &Function, value: Value, width: u32, signed: bool) -> bool {
        self.ranges
            .of(function, value)
            .is_some_and(|range| range.read(signed).within(Interval::full(width, signed)))
    }

    fn decide(&mut self, function: &mut Function, op: Op) -> Option<Narrowed> {
        let result = *function[op].results.first().filter(|&&result| function.ty(result).is_vector())?;
        if function.ty(result).is_int() && self.used[result] < function.lane_bits(result) {
            // Its operands may now have other high bits.
            function[op].flags = Flags::NONE;
        }
        let function = &*function;
        let data = &function[op];
        let operands = &data.operands[usize::from(data.kind == OpKind::Select)..];
        self.held[result] = match (&data.kind, function.shape(result)) {
            (OpKind::Constant(_) | OpKind::Splat, _) => Some(1),
            (_, Shape::Compare(_, left, _)) => Some(function.lane_bits(left)),
            (_, Shape::Convert(_, source))
                if function.ty(source).is_int() && function.ty(result).is_int() =>
            {
                Some(self.held(function, source).min(function.lane_bits(result)))
            }
            _ => None,
        };
        let own = function.lane_bits(*operands.first().filter(|&&first| function.ty(first).is_int())?);
        let mut held = Vec::from_iter(operands.iter().map(|&operand| self.held(function, operand)));
        held.sort_unstable_by(|a, b| b.cmp(a));
        // One operand may be cut in place of a result that would be cut anyway. Else it must cost nothing.
        let is_cut = |width: u32| self.used[result] <= width && !matches!(data.kind, OpKind::Compare(_));
        let is_worthwhile = |&width: &u32| {
            width < own && held.get(usize::from(is_cut(width))).is_none_or(|&held| held <= width)
        };
        let idiom = WIDTHS
            .into_iter()
            .filter(|&width| width < own)
            .find_map(|width| self.idiom(function, result, width));
        let narrowed = idiom.or_else(|| self.clamp_in_halves(function, result)).or_else(|| {
            WIDTHS.into_iter().filter(is_worthwhile).find_map(|width| self.in_width(function, op, width))
        })?;
        self.held[result] = Some(narrowed.width.min(own));
        Some(narrowed)
    }

    /// An absolute difference or a saturating sum of narrow values, whose exact result needs more bits than they do.
    fn idiom(&self, function: &Function, result: Value, width: u32) -> Option<Narrowed> {
        use BinaryOp::*;
        let is_narrow = |value: Value, signed: bool| {
            self.held(function, value) <= width && self.fits(function, value, width, signed)
        };
        let of_narrow = |exact: Value, signed: bool| {
            let Shape::Binary(operator @ (Add | Sub), a, b) = function.shape(exact) else { return None };
            (function.lane_bits(exact) > width + 1 && is_narrow(a, signed) && is_narrow(b, signed))
                .then_some((operator, vec![a, b]))
        };
        [false, true].into_iter().find_map(|signed| {
            if let Shape::Unary(UnaryOp::Abs, exact) = function.shape(result) {
                let (_, operands) = of_narrow(exact, signed).filter(|found| found.0 == Sub)?;
                let extremes = if signed { [SMax, SMin] } else { [UMax, UMin] };
                return Some(Narrowed { work: Work::Distance(extremes), width, signed: false, operands });
            }
            let (exact, bounds) = clamp(function, &self.ranges, result)?;
            let reached = self.ranges.of(function, exact)?.signed;
            let is_saturation = reached.meet(bounds) == reached.meet(Interval::full(width, signed));
            (is_saturation && reached.contains(0)).then_some(())?;
            if let Shape::Binary(Add, a, b) = function.shape(exact)
                && function.signed_constant(b).is_some_and(|number| (1 - (1 << width)..0).contains(&number))
                && (!signed && function.lane_bits(exact) > width + 1)
                && is_narrow(a, signed)
            {
                return Some(Narrowed { work: Work::Decrease, width, signed, operands: vec![a, b] });
            }
            let (operator, operands) = of_narrow(exact, signed)?;
            let saturating =
                [[UAddSat, USubSat], [SAddSat, SSubSat]][usize::from(signed)][usize::from(operator == Sub)];
            Some(Narrowed { work: Work::Plain(OpKind::Binary(saturating)), width, signed, operands })
        })
    }

    /// A clamp of words whose result is cut anyway, done after the cut, in half as many registers.
    fn clamp_in_halves(&self, function: &Function, result: Value) -> Option<Narrowed> {
        let (exact, bounds) = clamp(function, &self.ranges, result)?;
        let halves = Interval::full(16, true);
        let is_cheap = match self.fits(function, exact, 16, true) {
            true => true,
            false => self.target.saturating_narrowing && bounds.within(halves) && bounds != halves,
        };
        (is_cheap
            && function.lane_bits(result) == 32
            && self.held(function, exact) == 32
            && self.used[result] <= 16)
            .then(|| Narrowed {
                work: Work::Clamp(bounds.meet(halves)),
                width: 16,
                signed: true,
                operands: vec![exact],
            })
    }

    /// The most that a shift can be by, if lanes of that width can do it.
    fn greatest_shift(&self, function: &Function, amount: Value, width: u32) -> Option<u32> {
        let unit = self.target.vector_units.first();
        let shifts = unit.is_some_and(|unit| unit.does(BinaryOp::Shl, Scalar::Int(width as u8), unit.bits));
        let varying = || Some(self.ranges.of(function, amount).filter(|_| shifts)?.unsigned.high as u128);
        let greatest = function.constant(amount).or_else(varying)?;
        u32::try_from(greatest).ok().filter(|&greatest| greatest < width)
    }

    fn in_width(&self, function: &Function, op: Op, width: u32) -> Option<Narrowed> {
        use BinaryOp::*;
        let (data, result) = (&function[op], function[op].results[0]);
        let fits = |value: Value, signed: bool| self.fits(function, value, width, signed);
        let all_fit = |signed: &bool| data.operands.iter().all(|&operand| fits(operand, *signed));
        let plain = |kind, signed| Narrowed {
            work: Work::Plain(kind),
            width,
            signed,
            operands: data.operands.clone(),
        };
        let same = |signed| plain(data.kind.clone(), signed);
        let by_result = || {
            [false, true]
                .into_iter()
                .find(|&signed| self.used[result] <= width || fits(result, signed))
                .map(same)
        };
        let amount = || self.greatest_shift(function, data.operands[1], width);
        let binary = |operator, signed| plain(OpKind::Binary(operator), signed);
        match data.kind {
            OpKind::Binary(Add | Sub | Mul | And | Or | Xor)
            | OpKind::Unary(UnaryOp::Neg | UnaryOp::Not)
            | OpKind::Select => by_result(),
            OpKind::Binary(Shl) => amount().and_then(|_| by_result()),
            OpKind::Binary(operator @ (LShr | AShr)) => match amount()? {
                amount if fits(data.operands[0], false) || self.used[result] + amount <= width => {
                    Some(binary(LShr, false))
                }
                _ => (operator == AShr && fits(data.operands[0], true)).then(|| binary(AShr, true)),
            },
            OpKind::Binary(operator @ (UDiv | URem | SDiv | SRem)) => {
                function.signed_constant(data.operands[1]).filter(|&divisor| divisor > 0)?;
                let signed = matches!(operator, SDiv | SRem);
                (width >= 16 && all_fit(&signed)).then(|| same(signed))
            }
            OpKind::Unary(UnaryOp::Abs) => all_fit(&true).then(|| same(false)),
            OpKind::Unary(UnaryOp::CountOnes) => all_fit(&false).then(|| same(false)),
            OpKind::Binary(operator @ (SMin | SMax | UMin | UMax)) => {
                match [false, true].into_iter().find(all_fit)? {
                    false => Some(binary(if matches!(operator, SMin | UMin) { UMin } else { UMax }, false)),
                    true => Some(same(true)),
                }
            }
            OpKind::Compare(predicate) => match [true, false].into_iter().find(all_fit)? {
                true => Some(same(true)),
                false => Some(plain(OpKind::Compare(unsigned(predicate)), false)),
            },
            _ => None,
        }
    }
}

/// The value that `result` is the minimum or the maximum of with constants, and the bounds that those set.
fn clamp(function: &Function, ranges: &Ranges, result: Value) -> Option<(Value, Interval)> {
    let (mut value, mut bounds) = (result, Interval::full(function.lane_bits(result).min(64), true));
    while let Shape::Binary(operator, inner, limit) = function.shape(value)
        && let Some(limit) = function.signed_constant(limit).filter(|&limit| bounds.contains(limit))
    {
        match operator {
            BinaryOp::SMax if limit <= 0 => bounds.low = limit,
            BinaryOp::SMin if limit >= 0 => bounds.high = limit,
            BinaryOp::UMin if limit >= 0 && ranges.is_natural(function, inner) => bounds.high = limit,
            _ => break,
        }
        value = inner;
    }
    (value != result).then_some((value, bounds))
}

fn clamped(builder: &mut Builder, value: Value, bounds: Interval) -> Value {
    let [low, high] = [bounds.low, bounds.high].map(|bound| builder.int(builder.ty(value), bound));
    let capped = builder.binary(BinaryOp::SMin, Flags::NONE, value, high);
    builder.binary(BinaryOp::SMax, Flags::NONE, capped, low)
}

impl Narrowed {
    fn emit(self, builder: &mut Builder, op: Op) -> Value {
        let (mut operands, ty) = (self.operands, builder.ty(builder.results(op)[0]));
        let narrow = Type::int(self.width).with_lanes(ty.lanes);
        if let Work::Clamp(_) = self.work {
            operands[0] = clamped(builder, operands[0], Interval::full(self.width, true));
        }
        for operand in &mut operands[usize::from(matches!(self.work, Work::Plain(OpKind::Select)))..] {
            *operand = builder.resize(*operand, narrow, false);
        }
        let result = match self.work {
            Work::Plain(kind @ OpKind::Compare(_)) => return builder.value(kind, Flags::NONE, &operands, ty),
            Work::Plain(kind) => builder.value(kind, Flags::NONE, &operands, narrow),
            Work::Clamp(bounds) => clamped(builder, operands[0], bounds),
            Work::Decrease => {
                let magnitude = builder.unary(UnaryOp::Neg, Flags::NONE, operands[1]);
                builder.binary(BinaryOp::USubSat, Flags::NONE, operands[0], magnitude)
            }
            Work::Distance(extremes) => {
                let [greater, smaller] =
                    extremes.map(|extreme| builder.binary(extreme, Flags::NONE, operands[0], operands[1]));
                builder.binary(BinaryOp::Sub, Flags::NONE, greater, smaller)
            }
        };
        builder.resize(result, ty, self.signed)
    }
}

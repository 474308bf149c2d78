//! The values of terms, for folding constants, for finding immediates, and as the definition that tests use.

use fugato_machine::meaning::{Operator, mask, sign_extend};

use super::{CONSTANT_BITS, Graph, Id, Op, Sign, Term};

impl Graph {
    /// The value of a node. `given` supplies that of leaves, and may overrule any other.
    pub fn evaluate(&self, id: Id, given: &impl Fn(Id) -> Option<u128>) -> Option<u128> {
        let term = &self[id];
        if let Some(value) = given(id) {
            return Some(value & mask(term.shape.bits.min(CONSTANT_BITS)));
        }
        let mut values = [0; 3];
        for (value, &argument) in values.iter_mut().zip(term.arguments()) {
            *value = self.evaluate(argument, given)?;
        }
        self.apply(term, values)
    }

    /// The value of a term whose arguments have these.
    pub(super) fn apply(&self, term: &Term, [a, b, c]: [u128; 3]) -> Option<u128> {
        let (lane, bits, count) = (term.shape.lane, term.shape.bits, term.shape.count());
        if bits > CONSTANT_BITS
            || term.arguments().iter().any(|&argument| self.bits(argument) > CONSTANT_BITS)
        {
            return None;
        }
        let pick = |value: u128, index: u128, lane: u32| {
            let position = u32::try_from(index.saturating_mul(lane.into())).unwrap_or(u32::MAX);
            value.checked_shr(position).unwrap_or(0) & mask(lane)
        };
        let gather = |each: &dyn Fn(u32) -> u128| {
            (0..count).fold(0, |all, index| all | (each(index) & mask(lane)) << (index * lane))
        };
        let value = match term.op {
            Op::Constant(value) => value,
            Op::Pad => a,
            Op::Extract(low) => a >> low,
            Op::Concat => a | b << self.bits(term[0]),
            Op::Splat => gather(&|_| a),
            Op::Lane => pick(a, b, lane),
            Op::Insert => gather(&|index| if c == index.into() { b } else { pick(a, index.into(), lane) }),
            Op::Lookup => gather(&|index| pick(a, pick(b, index.into(), lane), lane)),
            Op::Sum => (0..self.bits(term[0]) / lane).map(|index| pick(a, index.into(), lane)).sum(),
            Op::Dot { from, signs } => gather(&|index| {
                let factor = |value: u128, sign: Sign, at: u32| {
                    apply_to_lane(Op::Extend(sign), [pick(value, at.into(), from), 0, 0], from, lane)
                };
                let group = index * lane / from..(index + 1) * lane / from;
                group.map(|at| (factor(a, signs[0], at) * factor(b, signs[1], at)) & mask(lane)).sum()
            }),
            Op::Shuffle(lanes) => gather(&|index| {
                let (wanted, each) =
                    (u128::from(lanes.0[index as usize]), u128::from(self.bits(term[0]) / lane));
                pick(if wanted < each { a } else { b }, wanted % each, lane)
            }),
            Op::Select if self.bits(term[0]) == 1 => [c, b][usize::from(a != 0)],
            op if op.is_lanewise() => {
                let widths: [u32; 3] =
                    std::array::from_fn(|at| term.arguments().get(at).map_or(1, |&id| self.bits(id) / count));
                gather(&|index| {
                    let lanes = std::array::from_fn(|at| pick([a, b, c][at], index.into(), widths[at]));
                    apply_to_lane(op, lanes, widths[0], lane)
                })
            }
            _ => return None,
        };
        Some(value & mask(bits))
    }
}

/// The result of `bits` bits, when the first argument has `from`.
pub(super) fn apply_to_lane(op: Op, [a, b, c]: [u128; 3], from: u32, bits: u32) -> u128 {
    let primitive = |operator: Operator| operator.apply([a, b, c], from, bits);
    let by_sign = |sign, unsigned, signed| primitive(if sign == Sign::Signed { signed } else { unsigned });
    let is_less = |sign| by_sign(sign, Operator::LessUnsigned, Operator::LessSigned) == 1;
    let is_negative = |value: u128| value >> (from - 1) & 1 == 1;
    let signed_limit = mask(from - 1) + u128::from(is_negative(a));
    match op {
        Op::Add => a.wrapping_add(b),
        Op::Subtract => a.wrapping_sub(b),
        Op::Multiply => a.wrapping_mul(b),
        Op::MultiplyHigh(Sign::Unsigned) => high_product(a, b, from),
        Op::MultiplyHigh(Sign::Signed) => high_product(a, b, from)
            .wrapping_sub(if is_negative(a) { b } else { 0 })
            .wrapping_sub(if is_negative(b) { a } else { 0 }),
        Op::Divide(sign) => by_sign(sign, Operator::DivideUnsigned, Operator::DivideSigned),
        Op::And => a & b,
        Op::Or => a | b,
        Op::Xor => a ^ b,
        Op::Not => !a,
        Op::ShiftLeft => primitive(Operator::ShiftLeft),
        Op::ShiftRight(sign) => by_sign(sign, Operator::ShiftRight, Operator::ShiftRightSigned),
        Op::RotateRight => {
            let amount = (b % u128::from(from)) as u32;
            a >> amount | a.checked_shl(from - amount).unwrap_or(0)
        }
        Op::Minimum(sign) => [b, a][usize::from(is_less(sign))],
        Op::Maximum(sign) => [a, b][usize::from(is_less(sign))],
        Op::Absolute => sign_extend(a, from).unsigned_abs(),
        Op::AddSaturating(Sign::Unsigned) => a.saturating_add(b).min(mask(from)),
        Op::SubtractSaturating(Sign::Unsigned) => a.saturating_sub(b),
        Op::AddSaturating(Sign::Signed) => {
            let sum = a.wrapping_add(b);
            if is_negative((a ^ sum) & (b ^ sum)) { signed_limit } else { sum }
        }
        Op::SubtractSaturating(Sign::Signed) => {
            let difference = a.wrapping_sub(b);
            if is_negative((a ^ b) & (a ^ difference)) { signed_limit } else { difference }
        }
        Op::LeadingZeros => primitive(Operator::LeadingZeros),
        Op::CountOnes => primitive(Operator::CountOnes),
        Op::ReverseBits => primitive(Operator::ReverseBits),
        Op::Compare(relation) | Op::Mask(relation) => u128::from(relation.holds(a, b, from)).wrapping_neg(),
        Op::Select => primitive(Operator::Select),
        Op::Extend(sign) => by_sign(sign, Operator::ZeroExtend, Operator::SignExtend),
        Op::Float(operator) => primitive(operator),
        Op::FloatTruncate(sign) => by_sign(sign, Operator::FloatToUnsigned, Operator::FloatToSigned),
        Op::NormalProduct => primitive(Operator::FloatMultiply),
        Op::FloatExtreme { is_greatest, nan_wins } => {
            let is_nan = |value| Operator::FloatEqual.apply([value, value, 0], from, 1) == 0;
            let precedes = primitive(Operator::FloatLess) == 1
                || (primitive(Operator::FloatEqual) == 1 && is_negative(a));
            let first_wins =
                if is_nan(a) || is_nan(b) { is_nan(a) == nan_wins } else { precedes != is_greatest };
            if first_wins { a } else { b }
        }
        _ => a,
    }
}

fn high_product(a: u128, b: u128, bits: u32) -> u128 {
    let (low, high) = a.carrying_mul(b, 0);
    low.checked_shr(bits).unwrap_or(0) | high << (128 - bits)
}

//! Canonical forms of arithmetic, and of the operations that only move bits.

use fugato_machine::meaning::{mask, sign_extend};

use super::narrowing::LEAST_WORD;
use super::{Graph, Id, Op, Shape, Sign, Term};

impl Graph {
    /// A simpler node of the same value. Of two arguments that commute, a constant is the second.
    pub(super) fn simplify(&mut self, term: Term) -> Option<Id> {
        if let Some(value) = self.fold(&term) {
            return Some(self.constant(value, term.shape.bits));
        }
        if let Some(value) = self.fold_lanes(&term) {
            return Some(self.uniform(value as i128, term.shape));
        }
        match term.op {
            Op::Add | Op::Subtract | Op::Multiply => self.simplify_arithmetic(term),
            Op::And | Op::Or | Op::Xor => self.simplify_logic(term),
            Op::Not => self.simplify_not(term[0]),
            Op::ShiftLeft | Op::ShiftRight(_) | Op::RotateRight => {
                (self.lane_value(term[1], term.shape.lane) == Some(0)).then_some(term[0])
            }
            Op::Minimum(sign) => self.order_clamp(term, sign),
            Op::Compare(relation) => self.simplify_comparison(term, relation),
            Op::Select => self.simplify_select(term),
            Op::Extend(sign) => self.simplify_extension(term, sign),
            Op::Narrow if !term.shape.is_vector() => Some(self.extract(term[0], 0, term.shape.bits)),
            Op::Narrow => self.simplify_narrowing(term[0], term.shape),
            Op::Pad => self.simplify_padding(term),
            Op::Extract(low) => self.simplify_extraction(term[0], low, term.shape.bits),
            Op::Concat => self.simplify_concat(term),
            Op::Splat => (!term.shape.is_vector()).then_some(term[0]),
            Op::Deal | Op::Interleave => {
                let (inner, inverse) =
                    (self[term[0]], if term.op == Op::Deal { Op::Interleave } else { Op::Deal });
                ((inner.op, inner.shape) == (inverse, term.shape)).then(|| inner[0])
            }
            _ => None,
        }
    }

    /// Padding is left alone: as zeros it would make a negative number long.
    fn fold(&self, term: &Term) -> Option<u128> {
        let mut values = [0; 3];
        for (value, &argument) in values.iter_mut().zip(term.arguments()) {
            *value = self.value(argument)?;
        }
        self.apply(term, values).filter(|_| term.op != Op::Pad)
    }

    /// A vector that is too long to be a constant may still have one number in all lanes.
    fn fold_lanes(&self, term: &Term) -> Option<u128> {
        let is_plain = matches!(term.op, Op::Add | Op::Subtract | Op::Multiply | Op::And | Op::Or | Op::Xor);
        (is_plain && term.shape.is_vector()).then_some(())?;
        let lane = term.shape.lane;
        let [a, b] = [self.lane_value(term[0], lane)?, self.lane_value(term[1], lane)?];
        Some(super::evaluate::apply_to_lane(term.op, [a, b, 0], lane, lane))
    }

    fn simplify_arithmetic(&mut self, term: Term) -> Option<Id> {
        let Term { op, shape, .. } = term;
        let number = self.signed_lane_value(term[1], shape.lane)?;
        let unsigned = number as u128 & mask(shape.lane);
        match op {
            Op::Multiply if number == 0 => Some(term[1]),
            Op::Multiply if unsigned.is_power_of_two() => {
                let amount = self.uniform(unsigned.ilog2().into(), shape);
                Some(self.make(Op::ShiftLeft, shape, &[term[0], amount]))
            }
            Op::Add if number == 0 => Some(term[0]),
            Op::Add => {
                let inner = self.as_op(term[0], Op::Add, shape.lane)?;
                let sum = self.signed_lane_value(inner[1], shape.lane)?.wrapping_add(number);
                let sum = self.uniform(sum, shape);
                Some(self.make(Op::Add, shape, &[inner[0], sum]))
            }
            Op::Subtract => {
                let negated = self.uniform(number.wrapping_neg(), shape);
                Some(self.make(Op::Add, shape, &[term[0], negated]))
            }
            _ => None,
        }
    }

    fn simplify_logic(&mut self, term: Term) -> Option<Id> {
        let (op, bits, [a, b]) = (term.op, term.shape.bits, [term[0], term[1]]);
        let is_covered =
            |ones: u128| ones & ones.wrapping_add(1) == 0 && self.fits(a, Sign::Unsigned, ones.count_ones());
        match (op, self.value(b)) {
            (Op::And, Some(0)) => Some(b),
            (Op::And, Some(ones)) if is_covered(ones) => Some(a),
            (Op::Or | Op::Xor, Some(0)) => Some(a),
            (Op::Or, Some(ones)) if ones == mask(bits) => Some(b),
            (Op::Xor, Some(ones)) if ones == mask(bits) => Some(self.make(Op::Not, term.shape, &[a])),
            (Op::And | Op::Or, _) if a == b => Some(a),
            _ if term.shape.lane == 1 => self.combine_conditions(term),
            (Op::Or, _) => self.find_rotation(a, b).or_else(|| self.find_rotation(b, a)),
            _ => None,
        }
    }

    fn find_rotation(&mut self, right: Id, left: Id) -> Option<Id> {
        let shape = self[right].shape;
        let right = self.as_op(right, Op::ShiftRight(Sign::Unsigned), shape.lane)?;
        let left = self.as_op(left, Op::ShiftLeft, shape.lane).filter(|left| left[0] == right[0])?;
        let width = u128::from(shape.lane);
        let completes = |amount: Id, rest: Id| match (self.value(amount), self.value(rest)) {
            (Some(amount), Some(rest)) => amount.checked_add(rest) == Some(width),
            _ => self
                .as_op(rest, Op::Subtract, shape.lane)
                .is_some_and(|rest| self.value(rest[0]) == Some(width) && rest[1] == amount),
        };
        let rotates = !shape.is_vector() && (completes(right[1], left[1]) || completes(left[1], right[1]));
        rotates.then(|| self.make(Op::RotateRight, shape, right.arguments()))
    }

    /// A clamp takes its minimum first.
    fn order_clamp(&mut self, term: Term, sign: Sign) -> Option<Id> {
        let lane = term.shape.lane;
        let inner = self.as_op(term[0], Op::Maximum(Sign::Signed), lane)?;
        let (floor, ceiling) =
            (self.signed_lane_value(inner[1], lane)?, self.signed_lane_value(term[1], lane)?);
        (floor <= ceiling && (sign == Sign::Signed || floor >= 0)).then(|| {
            let capped = self.make(Op::Minimum(Sign::Signed), term.shape, &[inner[0], term[1]]);
            self.make(Op::Maximum(Sign::Signed), term.shape, &[capped, inner[1]])
        })
    }

    fn simplify_extension(&mut self, term: Term, sign: Sign) -> Option<Id> {
        let (shape, inner) = (term.shape, self[term[0]]);
        let is_alike = inner.shape.count() == shape.count();
        match inner.op {
            _ if inner.shape.bits == shape.bits => Some(term[0]),
            Op::Extend(first) if is_alike && (first == sign || first == Sign::Unsigned) => {
                Some(self.make(inner.op, shape, inner.arguments()))
            }
            Op::Compare(relation)
                if shape.is_vector() && sign == Sign::Signed && self.bits(inner[0]) == shape.bits =>
            {
                Some(self.make(Op::Mask(relation), shape, inner.arguments()))
            }
            Op::Extract(_) if matches!(self[inner[0]].op, Op::Flags(_)) => None,
            Op::Extract(0) if !shape.is_vector() && self.fits(inner[0], sign, inner.shape.bits) => {
                Some(self.resize(inner[0], sign, shape))
            }
            Op::Extract(low) if !shape.is_vector() && low + inner.shape.bits == self.bits(inner[0]) => {
                let whole =
                    Some(Shape::scalar(self.bits(inner[0]))).filter(|whole| whole.bits <= shape.bits)?;
                let amount = self.uniform(low.into(), whole);
                let shifted = self.make(Op::ShiftRight(sign), whole, &[inner[0], amount]);
                Some(self.resize(shifted, sign, shape))
            }
            _ => None,
        }
    }

    /// Each lane extended or cut.
    pub fn resize(&mut self, value: Id, sign: Sign, shape: Shape) -> Id {
        match self.bits(value).cmp(&shape.bits) {
            std::cmp::Ordering::Less => self.make(Op::Extend(sign), shape, &[value]),
            std::cmp::Ordering::Equal => value,
            std::cmp::Ordering::Greater => self.make(Op::Narrow, shape, &[value]),
        }
    }

    fn simplify_padding(&mut self, term: Term) -> Option<Id> {
        let (bits, inner) = (term.shape.bits, self[term[0]]);
        match inner.op {
            _ if inner.shape.bits == bits => Some(term[0]),
            Op::Constant(value) if bits <= super::CONSTANT_BITS => {
                Some(self.constant(sign_extend(value, inner.shape.bits) as u128, bits))
            }
            Op::Undefined => Some(self.leaf(Op::Undefined, bits)),
            Op::Extract(0) if self.bits(inner[0]) >= bits => Some(self.extract(inner[0], 0, bits)),
            Op::Extend(_) if !inner.shape.is_vector() && bits <= LEAST_WORD => {
                Some(self.make(inner.op, term.shape, inner.arguments()))
            }
            Op::Extract(0) | Op::Pad => Some(self.make(Op::Pad, term.shape, inner.arguments())),
            _ => None,
        }
    }

    fn simplify_extraction(&mut self, whole: Id, low: u32, bits: u32) -> Option<Id> {
        let inner = self[whole];
        let first_bits = inner.arguments().first().map_or(0, |&first| self.bits(first));
        let is_scalar = !inner.shape.is_vector();
        match inner.op {
            _ if inner.shape.bits == bits => Some(whole),
            Op::Undefined => Some(self.leaf(Op::Undefined, bits)),
            Op::Extract(inner_low) => Some(self.extract(inner[0], low + inner_low, bits)),
            Op::Concat | Op::Pad if low + bits <= first_bits => Some(self.extract(inner[0], low, bits)),
            Op::Concat if low >= first_bits => Some(self.extract(inner[1], low - first_bits, bits)),
            Op::Pad if low >= first_bits => Some(self.leaf(Op::Undefined, bits)),
            Op::Extend(_) if is_scalar && low + bits <= first_bits => Some(self.extract(inner[0], low, bits)),
            Op::Extend(_) | Op::Pad if is_scalar && low == 0 => {
                Some(self.make(inner.op, Shape::scalar(bits), inner.arguments()))
            }
            Op::Extend(Sign::Unsigned) if is_scalar && low >= first_bits => Some(self.constant(0, bits)),
            Op::Splat if low.is_multiple_of(first_bits) && bits.is_multiple_of(first_bits) => {
                Some(self.make(Op::Splat, Shape { lane: first_bits, bits }, inner.arguments()))
            }
            Op::Splat if low % first_bits + bits <= first_bits => {
                Some(self.extract(inner[0], low % first_bits, bits))
            }
            Op::Interleave if self.long.is_some_and(|long| inner.shape.bits > 2 * long) => {
                self.extract_from_half(inner, low, bits)
            }
            Op::And if low == 0 && self.value(inner[1]).is_some_and(|kept| kept.trailing_ones() >= bits) => {
                Some(self.extract(inner[0], 0, bits))
            }
            Op::ShiftRight(_) if is_scalar => {
                let low = u32::try_from(self.value(inner[1])?).ok()?.checked_add(low)?;
                let is_whole_part = low.is_multiple_of(bits) && low + bits == inner.shape.bits;
                is_whole_part.then(|| self.extract(inner[0], low, bits))
            }
            Op::Multiply
                if is_scalar && bits >= LEAST_WORD && low == bits && inner.shape.bits == 2 * bits =>
            {
                [Sign::Signed, Sign::Unsigned].into_iter().find_map(|sign| {
                    let factors = self.unextended(inner, sign, Shape::scalar(bits))?;
                    Some(self.make(Op::MultiplyHigh(sign), Shape::scalar(bits), &factors))
                })
            }
            _ if low == 0 => self.simplify_narrowing(whole, Shape::scalar(bits)),
            _ => None,
        }
    }

    /// Half of an interleaving is that of the same halves of its even and of its odd lanes.
    fn extract_from_half(&mut self, interleaving: Term, low: u32, bits: u32) -> Option<Id> {
        let half = interleaving.shape.half();
        let side = Some(low / half.bits).filter(|&side| low + bits <= (side + 1) * half.bits)?;
        let [even, odd] = [side, side + 2]
            .map(|quarter| self.extract(interleaving[0], quarter * half.bits / 2, half.bits / 2));
        let both = self.concat(even, odd);
        let whole = self.make(Op::Interleave, half, &[both]);
        Some(self.extract(whole, low % half.bits, bits))
    }

    fn simplify_concat(&mut self, term: Term) -> Option<Id> {
        let (low, high) = (self[term[0]], self[term[1]]);
        match (low.op, high.op) {
            (_, Op::Undefined) => Some(self.make(Op::Pad, term.shape, &[term[0]])),
            (Op::Extract(first), Op::Extract(second))
                if low[0] == high[0]
                    && second == first + low.shape.bits
                    && first.is_multiple_of(term.shape.bits) =>
            {
                Some(self.extract(low[0], first, term.shape.bits))
            }
            _ => None,
        }
    }
}

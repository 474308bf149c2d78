//! Finds the narrow operation that was done in wider lanes: a high product, a saturating sum, an absolute difference.

use super::{Graph, Id, LEAST_LONG, Op, Shape, Sign, Term};

/// Narrower scalars are computed in a wider width, so what is done there must not be folded back.
pub(super) const LEAST_WORD: u32 = 32;

impl Graph {
    /// The two arguments of a term as `narrow` values, if they are extensions of such.
    pub(super) fn unextended(&mut self, term: Term, sign: Sign, narrow: Shape) -> Option<[Id; 2]> {
        let (least, greatest) = sign.range(narrow.lane);
        let fits = |id: Id| match narrow.is_vector() {
            true if let Some(value) = self.signed_lane_value(id, term.shape.lane) => {
                (least..=greatest).contains(&value)
            }
            true => self
                .as_op(id, Op::Extend(sign), term.shape.lane)
                .is_some_and(|it| self.bits(it[0]) == narrow.bits),
            false => self.fits(id, sign, narrow.bits),
        };
        let is_wide_enough = term.shape.count() == narrow.count() && term.shape.lane > narrow.lane;
        (is_wide_enough && fits(term[0]) && fits(term[1]))
            .then(|| [0, 1].map(|at| self.resize(term[at], sign, narrow)))
    }

    /// A simpler node for the low bits of each lane of `wide`.
    pub(super) fn simplify_narrowing(&mut self, wide: Id, shape: Shape) -> Option<Id> {
        let inner = Some(self[wide]).filter(|inner| inner.shape.count() == shape.count())?;
        match inner.op {
            Op::Extend(sign) => Some(self.resize(inner[0], sign, shape)),
            Op::ShiftRight(Sign::Signed) if shape.is_vector() => {
                let amount = self.lane_value(inner[1], inner.shape.lane)?;
                (amount <= (inner.shape.lane - shape.lane).into()).then(|| {
                    let shifted = self.make(Op::ShiftRight(Sign::Unsigned), inner.shape, inner.arguments());
                    self.make(Op::Narrow, shape, &[shifted])
                })
            }
            // Long registers have no lanes for the whole product.
            Op::ShiftRight(Sign::Unsigned) if shape.bits >= LEAST_LONG && shape.lane == LEAST_WORD => {
                (self.lane_value(inner[1], inner.shape.lane)? == shape.lane.into()).then_some(())?;
                let product = self.as_op(inner[0], Op::Multiply, inner.shape.lane)?;
                let factors = self.unextended(product, Sign::Signed, shape)?;
                Some(self.make(Op::MultiplyHigh(Sign::Signed), shape, &factors))
            }
            Op::Absolute if shape.is_vector() => self.narrow_magnitude(inner, shape),
            Op::Absolute if shape.bits >= LEAST_WORD && self.fits(inner[0], Sign::Signed, shape.bits) => {
                let narrow = self.extract(inner[0], 0, shape.bits);
                Some(self.make(Op::Absolute, shape, &[narrow]))
            }
            Op::Maximum(Sign::Signed) | Op::Minimum(Sign::Signed) => {
                let narrow = self.find_saturation(inner, shape).or_else(|| self.narrow_extreme(inner, shape));
                narrow.or_else(|| self.with_floor(wide, shape))
            }
            _ => None,
        }
    }

    /// A fixed-point product overflows only upwards, so programs drop the floor that a saturating instruction has.
    fn with_floor(&mut self, capped: Id, shape: Shape) -> Option<Id> {
        let (inner, (least, greatest)) = (self[capped], Sign::Signed.range(shape.lane));
        let is_ceiling = inner.op == Op::Minimum(Sign::Signed)
            && self.may_saturate(shape)
            && self.signed_lane_value(inner[1], inner.shape.lane) == Some(greatest);
        is_ceiling.then_some(())?;
        (least..0).contains(&self.signed_bounds(inner[0], inner.shape.lane)?.0).then_some(())?;
        let floor = self.uniform(least, inner.shape);
        let clamped = self.verbatim(Op::Maximum(Sign::Signed), inner.shape, &[capped, floor]);
        Some(self.resize(clamped, Sign::Signed, shape))
    }

    fn may_saturate(&self, shape: Shape) -> bool {
        shape.is_vector() || (shape.bits >= LEAST_WORD && !self.keeps_clamps)
    }

    /// A minimum or a maximum of extended lanes is that of the lanes themselves.
    fn narrow_extreme(&mut self, extreme: Term, shape: Shape) -> Option<Id> {
        [Sign::Signed, Sign::Unsigned].into_iter().filter(|_| shape.is_vector()).find_map(|sign| {
            let arguments = self.unextended(extreme, sign, shape)?;
            let op = if matches!(extreme.op, Op::Minimum(_)) { Op::Minimum(sign) } else { Op::Maximum(sign) };
            Some(self.make(op, shape, &arguments))
        })
    }

    /// An absolute difference is the greater less the smaller.
    fn narrow_magnitude(&mut self, magnitude: Term, shape: Shape) -> Option<Id> {
        let lane = magnitude.shape.lane;
        if let Some(extended) = self.as_op(magnitude[0], Op::Extend(Sign::Signed), lane) {
            return (self.bits(extended[0]) == shape.bits)
                .then(|| self.make(Op::Absolute, shape, extended.arguments()));
        }
        let difference = self.as_op(magnitude[0], Op::Subtract, lane)?;
        [Sign::Signed, Sign::Unsigned].into_iter().find_map(|sign| {
            let arguments = self.unextended(difference, sign, shape)?;
            let extremes =
                [Op::Maximum(sign), Op::Minimum(sign)].map(|extreme| self.make(extreme, shape, &arguments));
            Some(self.make(Op::Subtract, shape, &extremes))
        })
    }

    fn find_saturation(&mut self, clamp: Term, shape: Shape) -> Option<Id> {
        let lane = clamp.shape.lane;
        let is_clamp = clamp.op == Op::Maximum(Sign::Signed) && self.may_saturate(shape);
        let capped = self.as_op(clamp[0], Op::Minimum(Sign::Signed), lane).filter(|_| is_clamp)?;
        let bounds = (self.signed_lane_value(clamp[1], lane)?, self.signed_lane_value(capped[1], lane)?);
        let sign =
            [Sign::Signed, Sign::Unsigned].into_iter().find(|&sign| sign.range(shape.lane) == bounds)?;
        let exact = self[capped[0]];
        let op = match exact.op {
            // Only the least number has a magnitude that does not fit, and it is its own absolute value.
            Op::Absolute if sign == Sign::Signed && shape.is_vector() => {
                let magnitude =
                    self.narrow_magnitude(exact, shape).filter(|&id| self[id].op == Op::Absolute)?;
                let greatest = self.uniform(bounds.1, shape);
                return Some(self.make(Op::Minimum(Sign::Unsigned), shape, &[magnitude, greatest]));
            }
            Op::Add => Op::AddSaturating(sign),
            Op::Subtract => Op::SubtractSaturating(sign),
            _ => return None,
        };
        let arguments = self.unextended(exact, sign, shape)?;
        Some(self.make(op, shape, &arguments))
    }
}

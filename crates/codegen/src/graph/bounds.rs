//! Bounds on the lanes of a short computation from extended values. Known bits are too coarse for a product.

use super::{Graph, Id, Op, Sign};

const DEEPEST: u32 = 5;
/// Products of two such bounds fit in an `i128`.
const WIDEST_LANE: u32 = 64;

impl Graph {
    /// The least and the greatest signed value of a lane of that width.
    pub(super) fn signed_bounds(&self, id: Id, lane: u32) -> Option<(i128, i128)> {
        self.bounds_within(id, Some(lane).filter(|&lane| lane <= WIDEST_LANE)?, DEEPEST)
    }

    fn bounds_within(&self, id: Id, lane: u32, depth: u32) -> Option<(i128, i128)> {
        if let Some(value) = self.signed_lane_value(id, lane) {
            return Some((value, value));
        }
        let term = Some(self[id]).filter(|term| term.shape.lane == lane && depth > 0)?;
        let of = |at: usize| self.bounds_within(term[at], lane, depth - 1);
        let (least, greatest) = match term.op {
            Op::Extend(sign) => sign.range(self.bits(term[0]) / term.shape.count()),
            Op::Splat => of(0)?,
            Op::Add => of(0).zip(of(1)).map(|(a, b)| (a.0 + b.0, a.1 + b.1))?,
            Op::Subtract => of(0).zip(of(1)).map(|(a, b)| (a.0 - b.1, a.1 - b.0))?,
            Op::Multiply => {
                let (a, b) = (of(0)?, of(1)?);
                let corners = [a.0 * b.0, a.0 * b.1, a.1 * b.0, a.1 * b.1];
                (corners.into_iter().min()?, corners.into_iter().max()?)
            }
            Op::ShiftRight(Sign::Signed) => {
                let amount = self.lane_value(term[1], lane).filter(|&amount| amount < lane.into())?;
                of(0).map(|(least, greatest)| (least >> amount, greatest >> amount))?
            }
            _ => return None,
        };
        let room = Sign::Signed.range(lane);
        (room.0 <= least && greatest <= room.1).then_some((least, greatest))
    }
}

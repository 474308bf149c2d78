//! Finds the shifts and masks that together reverse the bytes of an integer.

use fugato_ir::{BinaryOp, UnaryOp, Value};

use super::Simplifier;
use crate::shape::Shape;

/// How many operations are looked through. A swap of eight bytes takes about half of that.
const MOST_OPS: u32 = 48;

/// For each byte of a value from the lowest, the value and the byte that it is taken from. None for a zero.
type Origins = Vec<Option<(Value, usize)>>;

impl Simplifier<'_> {
    /// For `a | b`.
    pub(super) fn byte_swap(&mut self, a: Value, b: Value) -> Option<Value> {
        let mut budget = matches!(self.width(a), 32 | 64).then_some(MOST_OPS)?;
        let origins = self.merged_origins(a, b, &mut budget)?;
        let (source, _) = origins[0]?;
        let is_reversed =
            origins.iter().rev().enumerate().all(|(byte, &origin)| origin == Some((source, byte)));
        is_reversed.then(|| self.unary(UnaryOp::SwapBytes, source))
    }

    fn merged_origins(&self, a: Value, b: Value, budget: &mut u32) -> Option<Origins> {
        let pairs = self.origins(a, budget)?.into_iter().zip(self.origins(b, budget)?);
        pairs.map(|(first, second)| first.and(second).is_none().then_some(first.or(second))).collect()
    }

    fn origins(&self, value: Value, budget: &mut u32) -> Option<Origins> {
        *budget = budget.checked_sub(1)?;
        let count = self.width(value) as usize / 8;
        let itself = || Some((0..count).map(|byte| Some((value, byte))).collect());
        let Shape::Binary(operator, a, b) = self.shape(value) else { return itself() };
        let constant = self.function.constant(b);
        let whole_bytes = constant.filter(|&bits| bits % 8 == 0 && bits < 8 * count as u128);
        match (operator, constant, whole_bytes.map(|bits| bits as usize / 8)) {
            (BinaryOp::Or, ..) => self.merged_origins(a, b, budget).or_else(itself),
            (BinaryOp::And, Some(bits), _)
                if bits.to_le_bytes().iter().all(|byte| matches!(byte, 0 | 0xff)) =>
            {
                let pairs = self.origins(a, budget)?.into_iter().zip(bits.to_le_bytes());
                Some(pairs.map(|(origin, mask)| origin.filter(|_| mask != 0)).collect())
            }
            (BinaryOp::Shl | BinaryOp::RotateLeft, _, Some(amount)) => {
                let mut origins = self.origins(a, budget)?;
                origins.rotate_right(amount);
                if operator == BinaryOp::Shl {
                    origins[..amount].fill(None);
                }
                Some(origins)
            }
            (BinaryOp::LShr, _, Some(amount)) => {
                let mut origins = self.origins(a, budget)?.split_off(amount);
                origins.resize(count, None);
                Some(origins)
            }
            _ => itself(),
        }
    }
}

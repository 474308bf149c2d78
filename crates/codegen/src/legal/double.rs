//! Lanes of two words in long registers, which have lanes of one word at most.
//!
//! Such a vector is the `Interleave` of its low words and its high words, and operations work on those two halves.
//! Only values that start from an extension are held so. What ends in a narrowing is never really interleaved.

use super::Builder;
use crate::graph::{Id, Op, Relation, Shape, Sign, Term};

/// The low words, and the high words.
type Words = [Id; 2];

impl Builder<'_> {
    /// None if the term is not for such lanes.
    pub(super) fn in_double_lanes(&mut self, term: Term) -> Option<Id> {
        let (long, word) = (self.widths.long?, self.patterns.banks.word);
        let (count, from) = (term.shape.count(), self.bits(term[0]));
        let half = Shape { lane: word, bits: long };
        (count == half.count() && term.op.is_lanewise()).then_some(())?;
        let words = match term.op {
            Op::Narrow if from == 2 * long => {
                let [low, _] = self.words_of(term[0], half)?;
                return Some(self.resize(low, Sign::Unsigned, term.shape));
            }
            _ if term.shape.bits != 2 * long => return None,
            Op::Extend(sign) if from <= long => {
                let low = self.resize(term[0], sign, half);
                [low, self.extension_of(low, sign, half)]
            }
            _ => {
                let is_extended = |&id: &Id| self.program.graph.as_op(id, Op::Interleave, word).is_some();
                (term.arguments().len() == 2 && term.arguments().iter().any(is_extended)).then_some(())?;
                let (a, b) = (self.words_of(term[0], half)?, self.words_of(term[1], half)?);
                self.on_words(term, a, b, half)?
            }
        };
        let both = self.graph().concat(words[0], words[1]);
        Some(self.graph().make(Op::Interleave, Shape { lane: word, bits: 2 * long }, &[both]))
    }

    fn words_of(&mut self, vector: Id, half: Shape) -> Option<Words> {
        let term = self.program.graph[vector];
        match term.op {
            Op::Interleave if term.shape.lane == half.lane => Some(self.halves(term[0])),
            Op::Splat if term.shape.lane == 2 * half.lane => {
                let [low, high] = self.halves(term[0]).map(|word| self.make(Op::Splat, half, &[word]));
                let is_short = self.program.graph.fits(term[0], Sign::Signed, half.lane)
                    && self.program.graph.value(term[0]).is_none();
                Some([low, if is_short { self.extension_of(low, Sign::Signed, half) } else { high }])
            }
            _ => None,
        }
    }

    fn extension_of(&mut self, low: Id, sign: Sign, half: Shape) -> Id {
        match (sign, self.program.graph.signed_lane_value(low, half.lane)) {
            (Sign::Unsigned, _) => self.number(0, half),
            (Sign::Signed, Some(number)) => self.number(-i128::from(number < 0), half),
            (Sign::Signed, None) => self.with_number(Op::ShiftRight(sign), half, low, (half.lane - 1).into()),
        }
    }

    fn on_words(&mut self, term: Term, a: Words, b: Words, half: Shape) -> Option<Words> {
        let (op, below) = (term.op, Relation::less(Sign::Unsigned));
        let each = |this: &mut Self| [0, 1].map(|at| this.make(op, half, &[a[at], b[at]]));
        Some(match op {
            Op::And | Op::Or | Op::Xor => each(self),
            // A mask is -1 where there is a carry.
            Op::Add | Op::Subtract => {
                let ([low, high], adds) = (each(self), op == Op::Add);
                let carry = self.compare(below, half, if adds { low } else { a[0] }, b[0]);
                [low, self.make(if adds { Op::Subtract } else { Op::Add }, half, &[high, carry])]
            }
            Op::Multiply => [self.make(op, half, &[a[0], b[0]]), self.high_words_of_product(a, b, half)],
            Op::ShiftLeft | Op::ShiftRight(_) => {
                let amount = self.program.graph.lane_value(term[1], term.shape.lane)?;
                self.shifted_words(op, a, (amount % u128::from(term.shape.lane)) as u32, half)
            }
            Op::Minimum(sign) | Op::Maximum(sign) => {
                let is_less = self.compare(Relation::less(sign), half, a[1], b[1]);
                let is_level = self.compare(Relation::EQ, half, a[1], b[1]);
                let is_below = self.compare(below, half, a[0], b[0]);
                let is_less = self.choose(is_level, half, is_below, is_less);
                let (if_less, otherwise) = if op == Op::Minimum(sign) { (a, b) } else { (b, a) };
                [0, 1].map(|at| self.choose(is_less, half, if_less[at], otherwise[at]))
            }
            _ => return None,
        })
    }

    fn high_words_of_product(&mut self, a: Words, b: Words, half: Shape) -> Id {
        let are_signed =
            [a, b].into_iter().all(|[low, high]| self.extension_of(low, Sign::Signed, half) == high);
        if are_signed {
            return self.make(Op::MultiplyHigh(Sign::Signed), half, &[a[0], b[0]]);
        }
        let carried = self.make(Op::MultiplyHigh(Sign::Unsigned), half, &[a[0], b[0]]);
        [[a[0], b[1]], [b[0], a[1]]].into_iter().fold(carried, |sum, factors| {
            let product = self.make(Op::Multiply, half, &factors);
            self.make(Op::Add, half, &[sum, product])
        })
    }

    fn shifted_words(&mut self, op: Op, [low, high]: Words, amount: u32, half: Shape) -> Words {
        let down = Op::ShiftRight(Sign::Unsigned);
        // Bits go from the `source` word into the `target` word, which takes them by the `opposite` shift.
        let (source, target, own, opposite, sign) = match op {
            Op::ShiftRight(sign) => (high, low, down, Op::ShiftLeft, sign),
            _ => (low, high, op, down, Sign::Unsigned),
        };
        let [source, target] = match amount.checked_sub(half.lane) {
            _ if amount == 0 => [source, target],
            Some(rest) => {
                [self.extension_of(source, sign, half), self.with_number(op, half, source, rest.into())]
            }
            None => {
                let parts = [
                    self.with_number(own, half, target, amount.into()),
                    self.with_number(opposite, half, source, (half.lane - amount).into()),
                ];
                [self.with_number(op, half, source, amount.into()), self.make(Op::Or, half, &parts)]
            }
        };
        if op == Op::ShiftLeft { [source, target] } else { [target, source] }
    }

    /// A negative factor counts as so much more, without its sign, that the high half gains the other factor.
    pub(super) fn unsigned_high_product(&mut self, term: Term) -> Id {
        let (shape, [a, b]) = (term.shape, [term[0], term[1]]);
        let signed = self.make(Op::MultiplyHigh(Sign::Signed), shape, &[a, b]);
        [(a, b), (b, a)].into_iter().fold(signed, |sum, (factor, other)| {
            let is_negative = self.extension_of(factor, Sign::Signed, shape);
            let gain = self.make(Op::And, shape, &[other, is_negative]);
            self.make(Op::Add, shape, &[sum, gain])
        })
    }
}

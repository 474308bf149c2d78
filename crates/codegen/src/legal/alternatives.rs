//! Other forms of a node, among which selection chooses by cost.

use fugato_machine::meaning::mask;

use super::{Builder, Transfer};
use crate::graph::{Id, Op, Shape, Sign, Term};
use crate::program::Symbol;

/// A product by a constant with more digits than this is left to the multiplier.
const MOST_DIGITS: u32 = 2;

impl Builder<'_> {
    /// Nodes whose low bits are the node's value. There are more if no pattern `is_covered`.
    pub fn alternatives(&mut self, id: Id, is_covered: bool) -> Vec<Id> {
        let term = self.program.graph[id];
        if let Some(found) = self.long_alternatives(id, is_covered) {
            return Vec::from_iter(found.filter(|&other| other != id));
        }
        let mut found = match term.op {
            Op::Constant(value) if term.shape.bits > 1 => self.constant_alternatives(id, value, is_covered),
            Op::Extend(sign) if !term.shape.is_vector() => {
                self.extension_alternatives(term, sign, is_covered)
            }
            Op::Extract(low) if low > 0 && (2..8).contains(&term.shape.bits) => {
                vec![self.graph().extract(term[0], low, 8)]
            }
            Op::Extract(1..) if !is_covered && term.shape.bits > self.widths.integer => {
                let halves = self.halves(id);
                vec![self.graph().verbatim(Op::Concat, term.shape, &halves)]
            }
            Op::Extract(low) => Vec::from_iter(self.extract_by_shift(term, low, is_covered)),
            Op::Add if !term.shape.is_vector() => Vec::from_iter(self.subtraction_for(term)),
            Op::Concat => self.concat_alternatives(term),
            Op::Select => self.select_alternatives(term, is_covered),
            Op::Shuffle(lanes) if !is_covered => self.shuffle_alternatives(term, lanes),
            Op::Branch if !is_covered => Vec::from_iter(self.branch_on_word(term[0])),
            _ if term.shape == Shape::BIT => self.condition_alternatives(id, is_covered),
            // The simplifier finds these in a wide product, whether or not the core has them.
            Op::MultiplyHigh(sign) if !is_covered && self.has_double_product(term.shape) => {
                vec![self.multiply_high(term, sign)]
            }
            Op::Multiply => Vec::from_iter(self.short_product(term)),
            Op::And if !term.shape.is_vector() => Vec::from_iter(self.mask_as_extension(term)),
            Op::Not if !is_covered => {
                let ones = self.number(-1, term.shape);
                vec![self.graph().verbatim(Op::Xor, term.shape, &[term[0], ones])]
            }
            _ => Vec::new(),
        };
        let may_expand = term.op.is_lanewise() || term.op == Op::Splat;
        let may_call =
            term.op.may_call() && !matches!(term.op, Op::Mask(_)) && !self.may_widen_product(&term);
        if !is_covered && may_expand && !may_call && term.shape != Shape::BIT && term.op != Op::Select {
            found.extend(self.expand(term));
        }
        found.retain(|&other| other != id);
        found
    }

    /// A product by a constant of few digits, by shifts.
    pub(super) fn short_product(&mut self, term: Term) -> Option<Id> {
        let factor = self.program.graph.lane_value(term[1], term.shape.lane)?;
        ((factor ^ factor.wrapping_mul(3)).count_ones() <= MOST_DIGITS)
            .then(|| self.multiply_by_shifts(term))?
    }

    fn constant_alternatives(&mut self, id: Id, value: u128, is_covered: bool) -> Vec<Id> {
        let bits = self.bits(id);
        if bits < self.widths.least_integer {
            return vec![self.fit(id, self.widths.least_integer)];
        }
        if is_covered || bits <= self.patterns.banks.word {
            return Vec::new();
        }
        let halves = self.halves(id);
        let mut found = vec![self.graph().verbatim(Op::Concat, Shape::scalar(bits), &halves)];
        if bits > self.widths.integer {
            found.push(self.pooled(value.to_le_bytes()[..bits as usize / 8].to_vec()));
        }
        found
    }

    /// A load of these bytes from the constants of the file.
    pub(super) fn pooled(&mut self, bytes: Vec<u8>) -> Id {
        let (digits, bits) =
            (String::from_iter(bytes.iter().rev().map(|byte| format!("{byte:02x}"))), 8 * bytes.len() as u32);
        let name = format!("{}constant_{digits}", self.machine.syntax.local_prefix);
        let symbol = self.symbol(Symbol { name, is_local: true, contents: Some(bytes) });
        let address = self.marked(Transfer::plain(symbol, u64::from(bits / 8)), bits);
        self.graph().verbatim(Op::Load, Shape::scalar(bits), &[address])
    }

    fn extension_alternatives(&mut self, term: Term, sign: Sign, is_covered: bool) -> Vec<Id> {
        let (shape, value, from) = (term.shape, term[0], self.bits(term[0]));
        let (least, word) = (self.widths.least_integer, self.patterns.banks.word);
        if shape.bits < least {
            return vec![self.graph().make(term.op, Shape::scalar(least), &[value])];
        }
        if shape.bits > word {
            let low = self.resize(value, sign, shape.half());
            let wide = match sign {
                Sign::Signed => self.graph().verbatim(term.op, shape, &[low]),
                Sign::Unsigned => self.split_integer(term),
            };
            return vec![wide];
        }
        if from == 1 {
            let [one, zero] =
                [if sign == Sign::Signed { -1 } else { 1 }, 0].map(|number| self.number(number, shape));
            let mut found = vec![self.graph().verbatim(Op::Select, shape, &[value, one, zero])];
            match sign {
                Sign::Unsigned => found.extend(self.word_by_logic(value, shape, is_covered)),
                Sign::Signed => {
                    let bit = self.resize(value, Sign::Unsigned, shape);
                    found.push(self.negate(shape, bit));
                }
            }
            return found;
        }
        let padded = self.fit(value, shape.bits);
        let mut found = Vec::new();
        if sign == Sign::Unsigned {
            let ones = self.number(mask(from) as i128, shape);
            found.push(self.graph().verbatim(Op::And, shape, &[padded, ones]));
        }
        if !is_covered {
            let spare = i128::from(shape.bits - from);
            let raised = self.with_number(Op::ShiftLeft, shape, padded, spare);
            found.push(self.with_number(Op::ShiftRight(sign), shape, raised, spare));
        }
        found
    }

    fn mask_as_extension(&mut self, term: Term) -> Option<Id> {
        let ones = self.program.graph.value(term[1])?;
        let bits = [8, 16, 32].into_iter().find(|&bits| ones == mask(bits) && bits < term.shape.bits)?;
        let low = self.fit(term[0], bits);
        Some(self.graph().verbatim(Op::Extend(Sign::Unsigned), term.shape, &[low]))
    }

    /// Some cores have only unsigned immediates.
    fn subtraction_for(&mut self, sum: Term) -> Option<Id> {
        let addend = self.program.graph.signed_lane_value(sum[1], sum.shape.lane).filter(|&it| it < 0)?;
        let magnitude = self.number(addend.wrapping_neg(), sum.shape);
        Some(self.graph().verbatim(Op::Subtract, sum.shape, &[sum[0], magnitude]))
    }

    fn extract_by_shift(&mut self, term: Term, low: u32, is_covered: bool) -> Option<Id> {
        let (from, word) = (self.bits(term[0]), self.patterns.banks.word);
        if low.is_multiple_of(word) || (from > self.widths.integer && is_covered) {
            return None;
        }
        let shape = Shape::scalar(from.clamp(self.widths.least_integer, word));
        let unit =
            if from > word { self.lane(term[0], word, low / word) } else { self.fit(term[0], shape.bits) };
        Some(self.with_number(Op::ShiftRight(Sign::Unsigned), shape, unit, (low % word).into()))
    }

    /// Puts `high` above `low`, on a core that can insert no more than an integer at once.
    fn insert_by_words(&mut self, low: Id, high: Id) -> Option<Id> {
        let word = self.widths.integer;
        let count =
            Some(self.bits(high) / word).filter(|&count| count > 1 && self.bits(low) == self.bits(high))?;
        (0..count).try_fold(low, |vector, index| {
            let value = self.lane(high, word, index);
            self.insert(vector, count + index, value)
        })
    }

    fn concat_alternatives(&mut self, term: Term) -> Vec<Id> {
        if term.shape.bits > self.widths.vector {
            return Vec::new();
        }
        let inserted = self.insert(term[0], 1, term[1]);
        let mut found = Vec::from_iter(inserted.or_else(|| self.insert_by_words(term[0], term[1])));
        if term.shape.bits <= self.patterns.banks.word {
            let shape = Shape::scalar(term.shape.bits.max(self.widths.least_integer));
            let (low, high) = (self.resize(term[0], Sign::Unsigned, shape), self.fit(term[1], shape.bits));
            let raised = self.with_number(Op::ShiftLeft, shape, high, self.bits(term[0]).into());
            found.push(self.make(Op::Or, shape, &[low, raised]));
        }
        found
    }
}

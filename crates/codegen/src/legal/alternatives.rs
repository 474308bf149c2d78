//! Other forms of a node, among which selection chooses by cost.

use fugato_machine::meaning::mask;

use super::{Builder, Transfer};
use crate::graph::{Id, Op, Relation, Shape, Sign, Term};
use crate::patterns::Key;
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
            Op::Branch if !is_covered => {
                // A test of a word is as simple as a condition gets. Making another of it would never end.
                if self.tests_word(term[0]) && self.program.graph[term[0]].op == Op::Compare(Relation::NE) {
                    return Vec::new();
                }
                let condition = self.test_word(term[0]);
                vec![self.graph().verbatim(Op::Branch, Shape::BIT, &[condition])]
            }
            _ if term.shape == Shape::BIT => self.condition_alternatives(id, is_covered),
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

    /// A condition as 0 or 1, from the same of simpler conditions.
    fn word_by_logic(&mut self, condition: Id, shape: Shape, is_covered: bool) -> Option<Id> {
        let term = self.program.graph[condition];
        let less = Relation::less(Sign::Unsigned);
        let simpler = match term.op {
            Op::And | Op::Or | Op::Xor | Op::Not => {
                let words =
                    Vec::from_iter(term.arguments().iter().map(|&id| self.resize(id, Sign::Unsigned, shape)));
                return Some(match term.op {
                    Op::Not => self.with_number(Op::Xor, shape, words[0], 1),
                    op => self.make(op, shape, &words),
                });
            }
            _ if is_covered => return None,
            Op::Compare(relation) if relation.is_float => self.float_condition(term, relation)?,
            Op::Compare(relation) if relation.order().is_none() => {
                let compared = Shape::scalar(self.bits(term[0]));
                let difference = self.make(Op::Xor, compared, term.arguments());
                match relation {
                    Relation::EQ => self.compare_with(less, compared, difference, 1),
                    _ => self.compare_with(less.swapped(), compared, difference, 0),
                }
            }
            Op::Compare(relation) if relation.holds_if_equal() => self.double_negation(condition),
            _ => return None,
        };
        match self.program.graph[simpler].op {
            Op::Compare(_) => Some(self.resize(simpler, Sign::Unsigned, shape)),
            _ => self.word_by_logic(simpler, shape, false),
        }
    }

    fn double_negation(&mut self, condition: Id) -> Id {
        let inverse = self.graph().not(condition);
        self.graph().verbatim(Op::Not, Shape::BIT, &[inverse])
    }

    /// A float comparison by logic on others, of which the simplest are `==` and `<`.
    fn float_condition(&mut self, term: Term, relation: Relation) -> Option<Id> {
        let compared = Shape::scalar(self.bits(term[0]));
        if relation.outcomes & Relation::UNORDERED != 0 {
            let inverse = self.graph().compare(relation.negated(), compared, term[0], term[1]);
            return Some(self.graph().verbatim(Op::Not, Shape::BIT, &[inverse]));
        }
        let parts = (relation.outcomes.count_ones() > 1).then(|| super::float::split_outcomes(relation))?;
        let parts = parts.map(|part| self.graph().compare(part, compared, term[0], term[1]));
        Some(self.graph().verbatim(Op::Or, Shape::BIT, &parts))
    }

    /// The condition as a comparison of its word with zero.
    fn test_word(&mut self, condition: Id) -> Id {
        let shape = Shape::scalar(self.widths.least_integer);
        let word = match self.program.graph[condition].op {
            Op::And | Op::Or | Op::Xor | Op::Not => self.word_by_logic(condition, shape, false),
            _ => None,
        };
        let arguments =
            [word.unwrap_or_else(|| self.resize(condition, Sign::Unsigned, shape)), self.number(0, shape)];
        self.graph().verbatim(Op::Compare(Relation::NE), Shape::BIT, &arguments)
    }

    fn condition_alternatives(&mut self, id: Id, is_covered: bool) -> Vec<Id> {
        let term = self.program.graph[id];
        Vec::from_iter(match term.op {
            Op::Compare(relation) if relation.is_float => {
                (!is_covered).then(|| self.float_condition(term, relation)).flatten()
            }
            Op::Compare(_) if !is_covered && self.can_split(&term) => Some(self.split_integer(term)),
            Op::Compare(relation) => self.with_next_bound(term, relation),
            _ => (!is_covered).then(|| self.test_word(id)),
        })
    }

    /// `x < c` as `x <= c - 1`, and the like.
    fn with_next_bound(&mut self, term: Term, relation: Relation) -> Option<Id> {
        let ((sign, is_less), shape) = (relation.order()?, Shape::scalar(self.bits(term[0])));
        let bound = self.program.graph.value(term[1])?;
        let step = if is_less == relation.holds_if_equal() { 1 } else { u128::MAX };
        let next = bound.wrapping_add(step) & mask(shape.bits);
        let wraps = Relation::less(sign).holds(bound, next, shape.bits) != (step == 1);
        let next = self.graph().constant(next, shape.bits);
        (!wraps).then(|| self.graph().compare(relation.with_other_strictness(), shape, term[0], next))
    }

    fn select_alternatives(&mut self, term: Term, is_covered: bool) -> Vec<Id> {
        let (shape, condition, [yes, no]) = (term.shape, self.program.graph[term[0]], [term[1], term[2]]);
        let mut found = Vec::new();
        if matches!(condition.op, Op::And | Op::Or) && shape.bits > 1 {
            let inner = self.choose(condition[1], shape, yes, no);
            let (yes, no) = if condition.op == Op::And { (inner, no) } else { (yes, inner) };
            found.push(self.choose(condition[0], shape, yes, no));
        }
        if is_covered {
            return found;
        }
        found.extend(self.select_of_words(term));
        found.extend(match shape.bits {
            1 => Some(self.choose(term[0], shape, yes, no)),
            _ if shape.is_vector() || self.is_narrow(&term) || self.can_split(&term) => self.expand(term),
            // The select that stands for an extension has no other way.
            _ if self.program.graph.value(no) == Some(0)
                && self
                    .program
                    .graph
                    .signed_lane_value(yes, shape.bits)
                    .is_some_and(|one| one.abs() == 1) =>
            {
                None
            }
            _ => {
                let mask = self.resize(term[0], Sign::Signed, shape);
                let difference = self.make(Op::Xor, shape, &[yes, no]);
                let change = self.make(Op::And, shape, &[difference, mask]);
                Some(self.make(Op::Xor, shape, &[no, change]))
            }
        });
        found
    }

    /// On a core without flags, a conditional move tests a register against zero and moves all of another.
    fn select_of_words(&mut self, term: Term) -> Option<Id> {
        let word = Shape::scalar(self.patterns.banks.word);
        let is_wanted =
            self.patterns.tests.is_empty() && !self.patterns.with_root(Key::new(Op::Select, word)).is_empty();
        if !is_wanted || self.bits(term[0]) != 1 || !(2..=word.bits).contains(&term.shape.bits) {
            return None;
        }
        let arguments = match term.shape.bits < word.bits {
            true => [term[0], self.fit(term[1], word.bits), self.fit(term[2], word.bits)],
            false => [self.testable(term[0]), term[1], term[2]],
        };
        Some(self.graph().verbatim(Op::Select, word, &arguments))
    }

    /// The condition in a form that an instruction can test: on a core without flags, a comparison with zero.
    pub fn testable(&mut self, condition: Id) -> Id {
        let is_ready = self.tests_word(condition) || !self.patterns.tests.is_empty();
        if is_ready { condition } else { self.test_word(condition) }
    }

    /// Whether it compares an integer of a register's width with zero.
    fn tests_word(&self, condition: Id) -> bool {
        let (graph, term) = (&self.program.graph, self.program.graph[condition]);
        matches!(term.op, Op::Compare(relation) if !relation.is_float)
            && graph.value(term[1]) == Some(0)
            && (self.widths.least_integer..=self.widths.integer).contains(&graph.bits(term[0]))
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

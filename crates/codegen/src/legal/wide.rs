//! Scalar integer operations, done on halves.

use super::Builder;
use crate::graph::{Id, Op, Relation, Shape, Sign, Term};

const RIGHT: Op = Op::ShiftRight(Sign::Unsigned);

impl Builder<'_> {
    /// Whether it works on scalars of several units, so that its halves cost nothing to take or join.
    pub(super) fn can_split(&self, term: &Term) -> bool {
        term.op.is_lanewise() && !term.shape.is_vector() && self.working_bits(term) > self.patterns.banks.word
    }

    pub(super) fn split_integer(&mut self, term: Term) -> Id {
        let (op, shape, half) = (term.op, term.shape, term.shape.half());
        let [low, high] = match op {
            Op::Compare(relation) => return self.compare_halves(term, relation),
            Op::Divide(sign) => return self.divide(sign, shape, term[0], term[1]),
            Op::MultiplyHigh(sign) => return self.multiply_high(term, sign),
            Op::Narrow => return self.fit(term[0], shape.bits),
            Op::Extend(sign) => {
                let low = self.resize(term[0], sign, half);
                [low, self.fill(low, sign)]
            }
            Op::Add | Op::Subtract => self.add_halves(term),
            Op::Multiply => self.multiply_halves(term),
            Op::ShiftLeft | Op::ShiftRight(_) => self.shift_halves(term),
            Op::LeadingZeros | Op::CountOnes => [self.count_halves(term), self.number(0, half)],
            Op::ReverseBits => {
                let [low, high] = self.halves(term[0]);
                [high, low].map(|part| self.make(op, half, &[part]))
            }
            _ => match self.expand_plainly(term) {
                Some(expanded) => return expanded,
                None => self.on_each_half(term),
            },
        };
        self.graph().concat(low, high)
    }

    /// The operation on each half, with the results joined.
    pub(super) fn by_halves(&mut self, term: Term) -> Id {
        let [low, high] = self.on_each_half(term);
        self.graph().concat(low, high)
    }

    /// The condition of a select serves both halves.
    pub(super) fn on_each_half(&mut self, term: Term) -> [Id; 2] {
        let split =
            |&argument: &Id| if self.bits(argument) == 1 { [argument; 2] } else { self.halves(argument) };
        let halves: Vec<[Id; 2]> = term.arguments().iter().map(split).collect();
        [0, 1].map(|side| {
            self.make(term.op, term.shape.half(), &Vec::from_iter(halves.iter().map(|pair| pair[side])))
        })
    }

    /// What an extension puts above the value.
    fn fill(&mut self, value: Id, sign: Sign) -> Id {
        let shape = Shape::scalar(self.bits(value));
        match sign {
            Sign::Signed => self.with_number(Op::ShiftRight(sign), shape, value, (shape.bits - 1).into()),
            Sign::Unsigned => self.number(0, shape),
        }
    }

    fn compare_halves(&mut self, term: Term, relation: Relation) -> Id {
        let ([a0, a1], [b0, b1]) = (self.halves(term[0]), self.halves(term[1]));
        let half = Shape::scalar(self.bits(a0));
        let Some((_, is_less)) = relation.order() else {
            let differences = [self.make(Op::Xor, half, &[a0, b0]), self.make(Op::Xor, half, &[a1, b1])];
            let any = self.make(Op::Or, half, &differences);
            return self.compare_with(relation, half, any, 0);
        };
        let strict =
            if is_less { Relation::less(Sign::Unsigned) } else { Relation::less(Sign::Unsigned).swapped() };
        let unsigned = if relation.holds_if_equal() { strict.with_other_strictness() } else { strict };
        let (by_low, by_high) = (self.compare(unsigned, half, a0, b0), self.compare(relation, half, a1, b1));
        let is_tie = self.compare(Relation::EQ, half, a1, b1);
        self.choose(is_tie, Shape::BIT, by_low, by_high)
    }

    fn add_halves(&mut self, term: Term) -> [Id; 2] {
        let half = term.shape.half();
        let ([a0, _], [b0, _], [low, high]) =
            (self.halves(term[0]), self.halves(term[1]), self.on_each_half(term));
        let (smaller, larger) = if term.op == Op::Add { (low, a0) } else { (a0, b0) };
        let carries = self.compare(Relation::less(Sign::Unsigned), half, smaller, larger);
        let carry = self.resize(carries, Sign::Unsigned, half);
        [low, self.make(term.op, half, &[high, carry])]
    }

    fn multiply_halves(&mut self, term: Term) -> [Id; 2] {
        let half = term.shape.half();
        let ([a0, a1], [b0, b1]) = (self.halves(term[0]), self.halves(term[1]));
        let low = self.make(Op::Multiply, half, &[a0, b0]);
        if a1 == self.fill(a0, Sign::Signed) && b1 == self.fill(b0, Sign::Signed) {
            return [low, self.make(Op::MultiplyHigh(Sign::Signed), half, &[a0, b0])];
        }
        let carried = self.make(Op::MultiplyHigh(Sign::Unsigned), half, &[a0, b0]);
        let high = [[a0, b1], [a1, b0]].iter().fold(carried, |sum, factors| {
            let product = self.make(Op::Multiply, half, factors);
            self.make(Op::Add, half, &[sum, product])
        });
        [low, high]
    }

    /// Bits cross from the `source` half into the `target` half.
    fn shift_halves(&mut self, term: Term) -> [Id; 2] {
        let (op, half) = (term.op, term.shape.half());
        let ([low, high], amount) = (self.halves(term[0]), self.fit(term[1], half.bits));
        let (source, target, along, against) = match op {
            Op::ShiftLeft => (low, high, op, RIGHT),
            _ => (high, low, RIGHT, Op::ShiftLeft),
        };
        let last = i128::from(half.bits - 1);
        let within = self.with_number(Op::And, half, amount, last);
        let crossing = match self.program.graph.value(within) {
            Some(0) => self.number(0, half),
            Some(within) => self.with_number(against, half, source, last + 1 - within as i128),
            None => {
                let (first, rest) = (
                    self.with_number(against, half, source, 1),
                    self.with_number(Op::Xor, half, within, last),
                );
                self.make(against, half, &[first, rest])
            }
        };
        let (shifted, kept) =
            (self.make(op, half, &[source, within]), self.make(along, half, &[target, within]));
        let merged = self.make(Op::Or, half, &[kept, crossing]);
        let emptied =
            self.fill(source, if op == Op::ShiftRight(Sign::Signed) { Sign::Signed } else { Sign::Unsigned });
        let beyond = self.with_number(Op::And, half, amount, last + 1);
        let is_far = self.compare_with(Relation::NE, half, beyond, 0);
        let (source, target) =
            (self.choose(is_far, half, emptied, shifted), self.choose(is_far, half, shifted, merged));
        if op == Op::ShiftLeft { [source, target] } else { [target, source] }
    }

    fn count_halves(&mut self, term: Term) -> Id {
        let (half, [_, upper], [low, high]) =
            (term.shape.half(), self.halves(term[0]), self.on_each_half(term));
        let sum = self.make(Op::Add, half, &[low, high]);
        if term.op == Op::CountOnes {
            return sum;
        }
        let is_empty = self.compare_with(Relation::EQ, half, upper, 0);
        self.choose(is_empty, half, sum, high)
    }
}

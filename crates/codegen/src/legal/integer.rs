//! Integer operations in terms of simpler ones. Unless it says otherwise, an expansion suits vectors too.

use fugato_ir::Type;
use fugato_machine::meaning::mask;

use super::Builder;
use crate::graph::{Id, Op, Relation, Shape, Sign, Term};

impl Builder<'_> {
    /// Does a narrow scalar operation in the narrowest width that the core has.
    pub(super) fn promote(&mut self, term: Term) -> Id {
        let (op, bits) = (term.op, self.bits(term[term.arguments().len() - 1]));
        let wide = Shape::scalar(self.widths.least_integer);
        let spare = i128::from(wide.bits - bits);
        let sign = match op {
            Op::Compare(relation) => {
                Some(relation.order().map_or_else(|| self.cheaper_sign(term[0]), |order| order.0))
            }
            Op::MultiplyHigh(sign)
            | Op::Divide(sign)
            | Op::ShiftRight(sign)
            | Op::Minimum(sign)
            | Op::Maximum(sign) => Some(sign),
            Op::AddSaturating(sign) | Op::SubtractSaturating(sign) => Some(sign),
            Op::Absolute => Some(Sign::Signed),
            Op::LeadingZeros | Op::CountOnes => Some(Sign::Unsigned),
            Op::RotateRight => return self.rotate_by_shifts(term),
            _ => None,
        };
        let widen = |(at, &value): (usize, &Id)| match sign {
            _ if op == Op::Select && at == 0 => value,
            _ if op.is_shift() && at == 1 => self.resize(value, Sign::Unsigned, wide),
            Some(sign) => self.resize(value, sign, wide),
            None => self.fit(value, wide.bits),
        };
        let arguments: Vec<Id> = term.arguments().iter().enumerate().map(widen).collect();
        let result = match op {
            Op::Compare(_) => return self.make(op, Shape::BIT, &arguments),
            Op::MultiplyHigh(sign) => {
                let product = self.make(Op::Multiply, wide, &arguments);
                self.with_number(Op::ShiftRight(sign), wide, product, bits.into())
            }
            Op::AddSaturating(sign) | Op::SubtractSaturating(sign) => {
                let exact = self.make(
                    if op == Op::AddSaturating(sign) { Op::Add } else { Op::Subtract },
                    wide,
                    &arguments,
                );
                self.clamp(exact, wide, sign.range(bits))
            }
            Op::LeadingZeros | Op::ReverseBits => {
                let result = self.make(op, wide, &arguments);
                self.with_number(
                    if op == Op::LeadingZeros { Op::Subtract } else { Op::ShiftRight(Sign::Unsigned) },
                    wide,
                    result,
                    spare,
                )
            }
            _ => self.make(op, wide, &arguments),
        };
        self.fit(result, bits)
    }

    fn cheaper_sign(&mut self, narrow: Id) -> Sign {
        let (bits, whole) = (self.bits(narrow), self.fit(narrow, self.widths.least_integer));
        if self.program.graph.fits(whole, Sign::Signed, bits) { Sign::Signed } else { Sign::Unsigned }
    }

    pub fn clamp(&mut self, value: Id, shape: Shape, (least, most): (i128, i128)) -> Id {
        let capped = self.with_number(Op::Minimum(Sign::Signed), shape, value, most);
        self.with_number(Op::Maximum(Sign::Signed), shape, capped, least)
    }

    /// For scalars.
    pub(super) fn expand_integer(&mut self, term: Term) -> Option<Id> {
        let (op, shape) = (term.op, term.shape);
        match op {
            Op::Divide(sign) => Some(self.divide(sign, shape, term[0], term[1])),
            Op::MultiplyHigh(sign) => Some(self.multiply_high(term, sign)),
            Op::Multiply if shape.bits <= self.patterns.banks.word => Some(
                self.multiply_by_shifts(term)
                    .unwrap_or_else(|| self.integer_helper("mul", shape, term.arguments())),
            ),
            _ => {
                self.expand_plainly(term).or_else(|| self.can_split(&term).then(|| self.split_integer(term)))
            }
        }
    }

    /// The expansions that need no more than additions, logic, shifts and comparisons.
    pub(super) fn expand_plainly(&mut self, term: Term) -> Option<Id> {
        let (op, shape, a) = (term.op, term.shape, *term.arguments().first()?);
        let is_halved = self.can_split(&term) && self.patterns.does(op, shape.half(), shape.bits / 2);
        Some(match op {
            Op::Minimum(sign) => self.choose_winner(term, Relation::less(sign)),
            Op::Maximum(sign) => self.choose_winner(term, Relation::less(sign).swapped()),
            Op::Absolute => {
                let is_negative = self.compare_with(Relation::less(Sign::Signed), shape, a, 0);
                let negated = self.negate(shape, a);
                self.choose(is_negative, shape, negated, a)
            }
            Op::AddSaturating(sign) | Op::SubtractSaturating(sign) => self.saturate(term, sign),
            Op::RotateRight => self.rotate_by_shifts(term),
            Op::LeadingZeros if !is_halved => {
                let smeared = doublings(shape.lane).fold(a, |value, distance| {
                    let shifted =
                        self.with_number(Op::ShiftRight(Sign::Unsigned), shape, value, distance.into());
                    self.make(Op::Or, shape, &[value, shifted])
                });
                let zeros = self.make(Op::Not, shape, &[smeared]);
                self.make(Op::CountOnes, shape, &[zeros])
            }
            Op::CountOnes if !is_halved => doublings(shape.lane).fold(a, |value, group| {
                let parts = self.alternate_groups(value, shape, group);
                self.make(Op::Add, shape, &parts)
            }),
            Op::ReverseBits if !is_halved => {
                doublings(shape.lane).fold(a, |value, group| self.swap_groups(value, shape, group))
            }
            _ => return None,
        })
    }

    /// The argument that `beats` the other. A comparison that the program makes anyway is shared.
    fn choose_winner(&mut self, term: Term, beats: Relation) -> Id {
        let (shape, graph) = (term.shape, &self.program.graph);
        let loses = beats.swapped();
        let tests = [(beats, true), (loses, false), (loses.negated(), true), (beats.negated(), false)];
        let mut ways = [[term[0], term[1]], [term[1], term[0]]]
            .into_iter()
            .flat_map(|pair| tests.map(|test| (pair, test)));
        let shared = ways.find(|&([a, b], (relation, _))| graph.has_comparison(relation, shape, a, b));
        let ([a, b], (relation, first_wins)) = shared.unwrap_or(([term[0], term[1]], tests[0]));
        let holds = self.compare(relation, shape, a, b);
        if first_wins { self.choose(holds, shape, a, b) } else { self.choose(holds, shape, b, a) }
    }

    /// The even and the odd groups of so many bits, both in the places of the even ones.
    fn alternate_groups(&mut self, value: Id, shape: Shape, group: u32) -> [Id; 2] {
        let even = (u128::MAX / ((1 << group) + 1)) as i128;
        let shifted = self.with_number(Op::ShiftRight(Sign::Unsigned), shape, value, group.into());
        [value, shifted].map(|part| self.with_number(Op::And, shape, part, even))
    }

    fn swap_groups(&mut self, value: Id, shape: Shape, group: u32) -> Id {
        let [even, odd] = self.alternate_groups(value, shape, group);
        let raised = self.with_number(Op::ShiftLeft, shape, even, group.into());
        self.make(Op::Or, shape, &[raised, odd])
    }

    /// The halves are joined by `Xor` where they cannot overlap, lest the rotation be recognized again.
    fn rotate_by_shifts(&mut self, term: Term) -> Id {
        let (shape, last) = (term.shape, i128::from(term.shape.lane - 1));
        let back = self.negate(shape, term[1]);
        let [right, left] = [term[1], back].map(|amount| self.with_number(Op::And, shape, amount, last));
        let parts = [
            self.make(Op::ShiftRight(Sign::Unsigned), shape, &[term[0], right]),
            self.make(Op::ShiftLeft, shape, &[term[0], left]),
        ];
        let is_apart = self.program.graph.lane_value(right, shape.lane).is_some_and(|amount| amount != 0);
        self.make(if is_apart { Op::Xor } else { Op::Or }, shape, &parts)
    }

    fn saturate(&mut self, term: Term, sign: Sign) -> Id {
        let (shape, a, b, adds) = (term.shape, term[0], term[1], term.op == Op::AddSaturating(sign));
        if sign == Sign::Unsigned {
            let room = if adds { self.make(Op::Not, shape, &[a]) } else { a };
            let step = self.make(Op::Minimum(sign), shape, &[b, room]);
            return self.make(if adds { Op::Add } else { Op::Subtract }, shape, &[a, step]);
        }
        let wrapped = self.make(if adds { Op::Add } else { Op::Subtract }, shape, &[a, b]);
        let changes =
            [[a, wrapped], [b, if adds { wrapped } else { a }]].map(|pair| self.make(Op::Xor, shape, &pair));
        let both = self.make(Op::And, shape, &changes);
        let overflows = self.compare_with(Relation::less(sign), shape, both, 0);
        let signs = self.with_number(Op::ShiftRight(sign), shape, a, (shape.lane - 1).into());
        let limit = self.with_number(Op::Xor, shape, signs, sign.range(shape.lane).1);
        self.choose(overflows, shape, limit, wrapped)
    }

    /// A product by a constant, from its non-adjacent form: one shift and one addition for each digit.
    pub(super) fn multiply_by_shifts(&mut self, term: Term) -> Option<Id> {
        let shape = term.shape;
        let mut rest = self.program.graph.lane_value(term[1], shape.lane)?;
        let (mut added, mut subtracted) = (Vec::new(), Vec::new());
        while rest != 0 {
            let position = rest.trailing_zeros();
            let shifted = self.with_number(Op::ShiftLeft, shape, term[0], position.into());
            let starts_run = rest >> position & 2 != 0;
            if starts_run {
                subtracted.push(shifted)
            } else {
                added.push(shifted)
            }
            rest = if starts_run {
                rest.wrapping_add(1 << position) & mask(shape.lane)
            } else {
                rest - (1 << position)
            };
        }
        let sum = added.into_iter().reduce(|sum, part| self.make(Op::Add, shape, &[sum, part]));
        let sum = sum.unwrap_or_else(|| self.number(0, shape));
        Some(subtracted.into_iter().fold(sum, |sum, part| self.make(Op::Subtract, shape, &[sum, part])))
    }

    pub(super) fn has_double_product(&self, shape: Shape) -> bool {
        let double = Shape::scalar(2 * shape.bits);
        !shape.is_vector()
            && double.bits <= self.widths.integer
            && self.patterns.does(Op::Multiply, double, double.bits)
    }

    /// For scalars: from the other signedness, a product of twice the width, or four products of halves.
    pub(super) fn multiply_high(&mut self, term: Term, sign: Sign) -> Id {
        let (shape, double) = (term.shape, Shape::scalar(2 * term.shape.bits));
        if self.has_double_product(shape) {
            let factors = [0, 1].map(|at| self.resize(term[at], sign, double));
            let product = self.make(Op::Multiply, double, &factors);
            return self.graph().verbatim(Op::Extract(shape.bits), shape, &[product]);
        }
        if sign == Sign::Signed {
            let unsigned = self.make(Op::MultiplyHigh(Sign::Unsigned), shape, term.arguments());
            return [0, 1].into_iter().fold(unsigned, |high, at| {
                let signs = self.with_number(Op::ShiftRight(sign), shape, term[at], (shape.bits - 1).into());
                let excess = self.make(Op::And, shape, &[signs, term[1 - at]]);
                self.make(Op::Subtract, shape, &[high, excess])
            });
        }
        let half = shape.bits / 2;
        let ([a0, a1], [b0, b1]) =
            (self.alternate_groups(term[0], shape, half), self.alternate_groups(term[1], shape, half));
        let mut product_plus = |x: Id, y: Id, addends: &[Id]| {
            let product = self.make(Op::Multiply, shape, &[x, y]);
            let sum = addends.iter().fold(product, |sum, &addend| self.make(Op::Add, shape, &[sum, addend]));
            (sum, self.alternate_groups(sum, shape, half))
        };
        let (_, [_, carry]) = product_plus(a0, b0, &[]);
        let (_, [middle, first_carry]) = product_plus(a1, b0, &[carry]);
        let (_, [_, second_carry]) = product_plus(a0, b1, &[middle]);
        product_plus(a1, b1, &[first_carry, second_carry]).0
    }

    /// Calls the run-time library's routine for a scalar operation, such as `__udivsi3`.
    pub(super) fn integer_helper(&mut self, operation: &str, shape: Shape, arguments: &[Id]) -> Id {
        let ty = Type::int(shape.bits);
        let typed = Vec::from_iter(arguments.iter().map(|&argument| (argument, ty)));
        self.call_helper(&format!("__{operation}{}3", super::calls::mode(ty)), &typed, ty)
    }
}

/// 1, 2, 4 and so on, below `bits`.
fn doublings(bits: u32) -> impl Iterator<Item = u32> {
    (0..bits.ilog2()).map(|power| 1 << power)
}

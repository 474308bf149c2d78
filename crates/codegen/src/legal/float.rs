//! Scalar float operations that a core lacks: through another width, inline, or by a call.

use fugato_ir::Type;
use fugato_machine::meaning::{Operator, Rounding, float, mask};

use super::Builder;
use super::calls::{float_type, mode};
use crate::graph::{Id, Op, Relation, Shape, Sign, Term};

const SINGLE: Shape = Shape::scalar(32);

impl Builder<'_> {
    pub(super) fn expand_float(&mut self, term: Term) -> Option<Id> {
        use Operator::*;
        let (shape, from) = (term.shape, self.bits(term[0]));
        Some(match term.op {
            Op::Float(FloatConvert) => self.convert_float(term[0], shape),
            Op::Float(FloatFromSigned) => self.integer_to_float(term, Sign::Signed),
            Op::Float(FloatFromUnsigned) => self.integer_to_float(term, Sign::Unsigned),
            _ if from == 16 => self.through_wider_float(term),
            Op::Float(FloatToSigned) => self.convert_saturating(term[0], Sign::Signed, shape, shape.bits),
            Op::Float(FloatToUnsigned) => self.convert_saturating(term[0], Sign::Unsigned, shape, shape.bits),
            Op::FloatTruncate(sign) => self.float_to_integer(term, sign),
            Op::FloatExtreme { is_greatest, nan_wins } => self.extreme(term, is_greatest, nan_wins),
            Op::Compare(relation) => self.compare_by_helper(term, relation),
            Op::Float(operator) => {
                let ty = float_type(from);
                let arguments = Vec::from_iter(term.arguments().iter().map(|&argument| (argument, ty)));
                self.call_helper(&helper_name(operator, ty)?, &arguments, ty)
            }
            _ => return None,
        })
    }

    fn resize_float(&mut self, value: Id, shape: Shape) -> Id {
        self.make(Op::Float(Operator::FloatConvert), shape, &[value])
    }

    /// Calls a function of C's math library, by the name of its `double` form.
    pub fn call_math(&mut self, name: &str, arguments: &[Id]) -> Id {
        let bits = self.bits(arguments[0]);
        if bits == 16 {
            let singles =
                Vec::from_iter(arguments.iter().map(|&argument| self.resize_float(argument, SINGLE)));
            let result = self.call_math(name, &singles);
            return self.resize_float(result, Shape::scalar(bits));
        }
        let ty = float_type(bits);
        let arguments = Vec::from_iter(arguments.iter().map(|&argument| (argument, ty)));
        self.call_helper(&math_name(name, ty), &arguments, ty)
    }

    /// The wider float has enough bits that rounding twice does no harm.
    fn through_wider_float(&mut self, term: Term) -> Id {
        let wide = if term.op == Op::Float(Operator::FloatMultiplyAdd) { Shape::scalar(64) } else { SINGLE };
        let arguments =
            Vec::from_iter(term.arguments().iter().map(|&argument| self.resize_float(argument, wide)));
        let gives_integer = matches!(term.op, Op::Float(Operator::FloatToSigned | Operator::FloatToUnsigned));
        if gives_integer || matches!(term.op, Op::Compare(_) | Op::FloatTruncate(_)) {
            return self.make(term.op, term.shape, &arguments);
        }
        let result = self.make(term.op, wide, &arguments);
        self.resize_float(result, term.shape)
    }

    fn convert_float(&mut self, value: Id, shape: Shape) -> Id {
        let (from, to) = (float_type(self.bits(value)), float_type(shape.bits));
        if (from, to) == (Type::F16, Type::F64) {
            let single = self.resize_float(value, SINGLE);
            return self.resize_float(single, shape);
        }
        let way = if self.bits(value) < shape.bits { "extend" } else { "trunc" };
        self.call_helper(&format!("__{way}{}{}2", mode(from), mode(to)), &[(value, from)], to)
    }

    fn integer_to_float(&mut self, term: Term, sign: Sign) -> Id {
        let (from, to) = (self.bits(term[0]), float_type(term.shape.bits));
        if from < self.widths.least_integer {
            let wide = self.resize(term[0], sign, Shape::scalar(self.widths.least_integer));
            return self.make(term.op, term.shape, &[wide]);
        }
        if to == Type::F16 {
            let single = self.make(term.op, SINGLE, term.arguments());
            return self.resize_float(single, term.shape);
        }
        let (unsigned, from) = (if sign == Sign::Signed { "" } else { "un" }, Type::int(from));
        self.call_helper(&format!("__float{unsigned}{}{}", mode(from), mode(to)), &[(term[0], from)], to)
    }

    fn float_to_integer(&mut self, term: Term, sign: Sign) -> Id {
        let (from, to) = (float_type(self.bits(term[0])), Type::int(term.shape.bits));
        if term.shape.bits < self.widths.least_integer {
            let wide = self.make(
                Op::FloatTruncate(Sign::Signed),
                Shape::scalar(self.widths.least_integer),
                &[term[0]],
            );
            return self.fit(wide, term.shape.bits);
        }
        let unsigned = if sign == Sign::Signed { "" } else { "uns" };
        self.call_helper(&format!("__fix{unsigned}{}{}", mode(from), mode(to)), &[(term[0], from)], to)
    }

    /// A scalar float as the nearest integer of `bits` bits toward zero, in a result that may be wider.
    pub fn convert_saturating(&mut self, value: Id, sign: Sign, shape: Shape, bits: u32) -> Id {
        let from = Shape::scalar(self.bits(value));
        let magnitude = if sign == Sign::Signed { bits - 1 } else { bits };
        let limit = 2f64.powi(magnitude as i32);
        let (floor, least) = if sign == Sign::Signed { (-limit, !mask(magnitude)) } else { (0.0, 0) };
        let [floor, limit] =
            [floor, limit].map(|bound| self.graph().constant(float::from_f64(bound, from.bits), from.bits));
        let cases = [
            (Relation::LESS | Relation::EQUAL, floor, least),
            (Relation::GREATER | Relation::EQUAL, limit, mask(magnitude)),
            (Relation::UNORDERED, value, 0),
        ];
        let in_range = self.make(Op::FloatTruncate(sign), shape, &[value]);
        cases.into_iter().fold(in_range, |otherwise, (outcomes, bound, result)| {
            let (holds, result) = (
                self.compare(Relation::float(outcomes), from, value, bound),
                self.number(result as i128, shape),
            );
            self.choose(holds, shape, result, otherwise)
        })
    }

    /// Equal numbers differ at most in the sign of a zero, which logic on their bits settles.
    fn extreme(&mut self, term: Term, is_greatest: bool, nan_wins: bool) -> Id {
        let (shape, a, b) = (term.shape, term[0], term[1]);
        let merged = self.make(if is_greatest { Op::And } else { Op::Or }, shape, &[a, b]);
        let tested = if nan_wins { a } else { b };
        let order = if is_greatest { Relation::GREATER } else { Relation::LESS };
        let cases =
            [(order, [a, b], a), (Relation::EQUAL, [a, b], merged), (Relation::UNORDERED, [tested; 2], a)];
        cases.into_iter().fold(b, |otherwise, (outcomes, [x, y], result)| {
            let holds = self.compare(Relation::float(outcomes), shape, x, y);
            self.choose(holds, shape, result, otherwise)
        })
    }

    fn compare_by_helper(&mut self, term: Term, relation: Relation) -> Id {
        const LESS: Relation = Relation::less(Sign::Signed);
        let ty = float_type(self.bits(term[0]));
        let tests = [
            (Relation::EQUAL, "eq", Relation::EQ),
            (Relation::LESS, "lt", LESS),
            (Relation::LESS | Relation::EQUAL, "le", LESS.with_other_strictness()),
            (Relation::GREATER, "gt", LESS.swapped()),
            (Relation::GREATER | Relation::EQUAL, "ge", LESS.negated()),
            (Relation::UNORDERED, "unord", Relation::NE),
        ];
        for (outcomes, name, test) in tests {
            if [relation, relation.negated()].contains(&Relation::float(outcomes)) {
                let verdict = self.call_helper(
                    &format!("__{name}{}2", mode(ty)),
                    &[(term[0], ty), (term[1], ty)],
                    Type::I32,
                );
                return self.compare_with(
                    if relation.outcomes == outcomes { test } else { test.negated() },
                    SINGLE,
                    verdict,
                    0,
                );
            }
        }
        let parts =
            split_outcomes(relation).map(|part| self.make(Op::Compare(part), Shape::BIT, term.arguments()));
        self.make(Op::Or, Shape::BIT, &parts)
    }
}

/// A relation's first outcome, and its others.
pub(super) fn split_outcomes(relation: Relation) -> [Relation; 2] {
    let first = 1 << relation.outcomes.trailing_zeros();
    [first, relation.outcomes ^ first].map(Relation::float)
}

fn math_name(name: &str, ty: Type) -> String {
    format!("{name}{}", if ty == Type::F32 { "f" } else { "" })
}

fn helper_name(operator: Operator, ty: Type) -> Option<String> {
    let arithmetic = |name: &str| format!("__{name}{}3", mode(ty));
    Some(match operator {
        Operator::FloatAdd => arithmetic("add"),
        Operator::FloatSubtract => arithmetic("sub"),
        Operator::FloatMultiply => arithmetic("mul"),
        Operator::FloatDivide => arithmetic("div"),
        Operator::FloatMultiplyAdd => math_name("fma", ty),
        Operator::FloatSquareRoot => math_name("sqrt", ty),
        Operator::FloatRound(Rounding::NearestEven) => math_name("rint", ty),
        Operator::FloatRound(Rounding::NearestAway) => math_name("round", ty),
        Operator::FloatRound(Rounding::Up) => math_name("ceil", ty),
        Operator::FloatRound(Rounding::Down) => math_name("floor", ty),
        Operator::FloatRound(Rounding::TowardZero) => math_name("trunc", ty),
        _ => return None,
    })
}

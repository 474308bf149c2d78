//! Computes the expressions of `fugato-poly`, in the type of indices.

use fugato_ir::{BinaryOp, Builder, Flags, Predicate, Type, Value};
use fugato_poly::expr::{Atom, Expr, Operator};
use rustc_hash::FxHashMap;

/// The value of each parameter, variable and counter.
#[derive(Default)]
pub struct Scope(pub FxHashMap<Atom, Value>);

impl Scope {
    pub fn number(&self, builder: &mut Builder, expr: &Expr) -> Value {
        let mut sum = builder.index(expr.constant);
        for (atom, &factor) in &expr.terms {
            let (value, factor) = (self.atom(builder, atom), builder.index(factor));
            let term = builder.binary(BinaryOp::Mul, Flags::NONE, value, factor);
            sum = builder.binary(BinaryOp::Add, Flags::NONE, sum, term);
        }
        sum
    }

    pub fn condition(&self, builder: &mut Builder, expr: &Expr) -> Value {
        let (predicate, tested) = match expr.as_applied().filter(|_| expr.constant == 0) {
            Some((operator @ (Operator::And | Operator::Or), parts)) => {
                let is_all = operator == Operator::And;
                let mut all = builder.int(Type::BOOL, is_all.into());
                for part in parts {
                    let holds = self.condition(builder, part);
                    all = builder.binary(
                        if is_all { BinaryOp::And } else { BinaryOp::Or },
                        Flags::NONE,
                        all,
                        holds,
                    );
                }
                return all;
            }
            Some((Operator::IsNatural, [value])) => (Predicate::SGe, value),
            Some((Operator::IsZero, [value])) => (Predicate::Eq, value),
            _ => (Predicate::Ne, expr),
        };
        let (number, zero) = (self.number(builder, tested), builder.index(0));
        builder.compare(predicate, number, zero)
    }

    fn atom(&self, builder: &mut Builder, atom: &Atom) -> Value {
        let Atom::Apply(operator, operands) = atom else { return self.0[atom] };
        match *operator {
            Operator::Product => self.fold(builder, BinaryOp::Mul, operands),
            Operator::Min => self.fold(builder, BinaryOp::SMin, operands),
            Operator::Max => self.fold(builder, BinaryOp::SMax, operands),
            Operator::Quotient(divisor) => {
                self.fold(builder, BinaryOp::SDiv, &[operands[0].clone(), divisor.into()])
            }
            Operator::Remainder(divisor) => {
                self.fold(builder, BinaryOp::SRem, &[operands[0].clone(), divisor.into()])
            }
            Operator::Floor(divisor) if divisor.count_ones() == 1 => {
                self.fold(builder, BinaryOp::AShr, &[operands[0].clone(), i64::from(divisor.ilog2()).into()])
            }
            Operator::Floor(divisor) => {
                let dividend = &operands[0];
                let choice =
                    vec![dividend.clone().at_most(-1), dividend.clone() - (divisor - 1), dividend.clone()];
                self.fold(builder, BinaryOp::SDiv, &[Expr::apply(Operator::Select, choice), divisor.into()])
            }
            Operator::Select => {
                let holds = self.condition(builder, &operands[0]);
                let [then, otherwise] = [1, 2].map(|at| self.number(builder, &operands[at]));
                builder.select(holds, then, otherwise)
            }
            Operator::And | Operator::Or | Operator::IsNatural | Operator::IsZero => {
                let holds = self.condition(builder, &atom.clone().into());
                builder.resize(holds, builder.function.index_type(), false)
            }
        }
    }

    fn fold(&self, builder: &mut Builder, operator: BinaryOp, operands: &[Expr]) -> Value {
        let first = self.number(builder, &operands[0]);
        operands[1..].iter().fold(first, |all, operand| {
            let next = self.number(builder, operand);
            builder.binary(operator, Flags::NONE, all, next)
        })
    }
}

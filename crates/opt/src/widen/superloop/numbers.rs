//! Reads the integers of a nest as exact affine expressions.
//!
//! A polynomial equals its value only modulo the value's width. The two are one number if the polynomial is small,
//! and it is small once a test at run time has bounded the parameters.

use fugato_ir::{BinaryOp, Function, Op, OpKind, Predicate, UnaryOp, Value};
use fugato_poly::expr::{Atom as Leaf, Expr, Operator};
use indexmap::IndexSet;

use crate::analysis::evolution::{Evolution, View};
use crate::analysis::polynomial::{Atom, Polynomial};
use crate::shape::{Inspect, Shape};

/// With a parameter that is further from zero, the original nest runs.
pub const GREATEST_PARAMETER: i64 = 1 << 20;
/// The difference of two such numbers fits 32 bits.
pub const GREATEST_NUMBER: i64 = 1 << 29;
/// How many extensions or connectives a value is followed through.
const DEEPEST: u32 = 4;

/// A bound on the distance of the expression and all its parts from zero, given those of its counters or variables.
pub fn magnitude(expr: &Expr, counters: &[i64]) -> i64 {
    let of_leaf = |leaf: &Leaf| match leaf {
        Leaf::Parameter(_) => GREATEST_PARAMETER,
        Leaf::Counter(at) | Leaf::Variable(at) => counters[*at],
        Leaf::Apply(operator, operands) => {
            let parts = operands.iter().map(|operand| magnitude(operand, counters));
            match *operator {
                Operator::Product => parts.fold(1, i64::saturating_mul),
                Operator::Floor(divisor) | Operator::Quotient(divisor) | Operator::Remainder(divisor) => {
                    parts.fold(divisor, i64::saturating_add)
                }
                _ => parts.fold(1, i64::max),
            }
        }
    };
    let terms = expr.terms.iter().map(|(leaf, factor)| of_leaf(leaf).saturating_mul(factor.saturating_abs()));
    terms.fold(expr.constant.saturating_abs(), i64::saturating_add)
}

pub struct Numbers<'a> {
    function: &'a Function,
    root: Op,
    /// The loops around what is being read, from the root, with the first values and the magnitudes of their counters.
    loops: Vec<(Op, Expr)>,
    counters: Vec<i64>,
    /// They are read with their signs.
    pub parameters: IndexSet<Value>,
    /// What has been read is right only where these hold.
    pub requirements: Vec<Expr>,
}

impl<'a> Numbers<'a> {
    pub fn new(function: &'a Function, root: Op) -> Self {
        let (loops, counters, parameters, requirements) = Default::default();
        Self { function, root, loops, counters, parameters, requirements }
    }

    /// Goes into the `For` `op`, and gives the first and the last value of its counter. A loop that gets shorter as
    /// an outer one goes on is taken to start later, as its source mostly does. So its rows stay rows.
    pub fn enter(&mut self, evolution: &mut Evolution, op: Op) -> Option<[Expr; 2]> {
        let trips = self.integer(evolution, self.function[op].operands[0], false, DEEPEST)?;
        let losses = Vec::from_iter(trips.row(self.depth()).into_iter().map(|factor| (-factor).max(0)));
        let first = Expr::linear(&losses, 0);
        self.counters
            .push(magnitude(&first, &self.counters).saturating_add(magnitude(&trips, &self.counters)));
        self.loops.push((op, first.clone()));
        Some([first.clone(), first + trips - 1])
    }

    pub fn leave(&mut self) {
        self.counters.pop();
        self.loops.pop();
    }

    pub fn depth(&self) -> usize {
        self.loops.len()
    }

    /// The number of the element at a byte offset. It may multiply counters by parameters.
    pub fn subscript(&mut self, evolution: &mut Evolution, offset: &Polynomial, size: i64) -> Option<Expr> {
        let exact = |bytes: i64| (bytes % size == 0).then(|| bytes / size);
        let terms = offset.terms.iter().map(|(atoms, bytes)| Some((atoms.clone(), exact(*bytes)?)));
        let elements = Polynomial { terms: terms.collect::<Option<_>>()?, constant: exact(offset.constant)? };
        self.polynomial(evolution, &elements, DEEPEST)
    }

    pub fn condition(&mut self, evolution: &mut Evolution, value: Value) -> Option<Expr> {
        self.connective(evolution, value, DEEPEST)
    }

    fn connective(&mut self, evolution: &mut Evolution, value: Value, depth: u32) -> Option<Expr> {
        let shape = self.function.shape(value);
        let mut operand = |operand| self.connective(evolution, operand, depth.checked_sub(1)?);
        match shape {
            Shape::Unary(UnaryOp::Not, inner) => Some(operand(inner)?.negated()),
            Shape::Binary(BinaryOp::And, a, b) => Some(Expr::all([operand(a)?, operand(b)?])),
            Shape::Binary(BinaryOp::Or, a, b) => Some(Expr::any([operand(a)?, operand(b)?])),
            Shape::Compare(predicate, a, b) => self.comparison(evolution, predicate, [a, b]),
            _ => None,
        }
    }

    fn comparison(
        &mut self,
        evolution: &mut Evolution,
        predicate: Predicate,
        sides: [Value; 2],
    ) -> Option<Expr> {
        use Predicate::*;
        let signed = predicate.is_signed() || matches!(predicate, Eq | Ne);
        let [a, b] = sides.map(|side| self.integer(evolution, side, signed, DEEPEST));
        let (a, b) = (a?, b?);
        Some(match predicate {
            Eq => a.equals(b),
            Ne => a.equals(b).negated(),
            SLt | ULt => a.at_most(b - 1),
            SLe | ULe => a.at_most(b),
            SGt | UGt => b.at_most(a - 1),
            SGe | UGe => b.at_most(a),
            _ => return None,
        })
    }

    fn integer(&mut self, evolution: &mut Evolution, value: Value, signed: bool, depth: u32) -> Option<Expr> {
        let ty = self.function.ty(value);
        if !ty.is_int() || ty.is_vector() {
            return None;
        }
        let number = self.expansion(evolution, value, depth).or_else(|| self.parameter(evolution, value))?;
        if !signed {
            self.requirements.push(Expr::from(0).at_most(number.clone()));
        }
        Some(number)
    }

    /// The value in terms of others.
    fn expansion(&mut self, evolution: &mut Evolution, value: Value, depth: u32) -> Option<Expr> {
        let polynomial = evolution.integer(self.function, value, View::Wrapping);
        if polynomial == Polynomial::atom(Atom::Signed(value)) || self.function.lane_bits(value) < 32 {
            return None;
        }
        let number = self.polynomial(evolution, &polynomial, depth.checked_sub(1)?)?;
        (!number.has_products() && magnitude(&number, &self.counters) <= GREATEST_NUMBER).then_some(number)
    }

    fn parameter(&mut self, evolution: &Evolution, value: Value) -> Option<Expr> {
        let is_fixed = evolution.nest.is_invariant(value, self.root);
        is_fixed.then(|| Leaf::Parameter(self.parameters.insert_full(value).0).into())
    }

    fn polynomial(&mut self, evolution: &mut Evolution, polynomial: &Polynomial, depth: u32) -> Option<Expr> {
        // Arithmetic on expressions saturates, so it must stay far from the ends of its range.
        let small = |expr: Expr| {
            let is_small = |factor: &i64| factor.saturating_abs() <= GREATEST_NUMBER;
            (is_small(&expr.constant) && expr.terms.values().all(is_small)).then_some(expr)
        };
        let mut sum = small(polynomial.constant.into())?;
        for (atoms, coefficient) in &polynomial.terms {
            let mut product = small((*coefficient).into())?;
            for &atom in atoms {
                product = small(product.times(&self.atom(evolution, atom, depth)?))?;
            }
            sum = small(sum + product)?;
        }
        Some(sum)
    }

    fn atom(&mut self, evolution: &mut Evolution, atom: Atom, depth: u32) -> Option<Expr> {
        let function = self.function;
        match atom {
            Atom::Signed(value) => self.integer(evolution, value, true, depth),
            Atom::Unsigned(value) => self.integer(evolution, value, false, depth),
            Atom::Iteration(op) => match self.loops.iter().position(|own| own.0 == op) {
                Some(level) => Some(Expr::counter(level) - self.loops[level].1.clone()),
                None if matches!(function[op].kind, OpKind::For(_)) => {
                    let index = self.parameter(evolution, function[function[op].regions[0]].parameters[0])?;
                    self.requirements.push(Expr::from(0).at_most(index.clone()));
                    Some(index)
                }
                None => None,
            },
        }
    }
}

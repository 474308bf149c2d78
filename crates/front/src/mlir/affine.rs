//! Affine expressions, maps and sets. An expression is kept in postfix order, so a long one needs no
//! recursion.

use super::types::Extent;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Operator {
    Add,
    Subtract,
    Multiply,
    FloorDivide,
    CeilDivide,
    Modulo,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Term {
    /// Dimensions are numbered first, then symbols.
    Input(usize),
    Number(i64),
    Apply(Operator),
}

pub(super) type Expression = Vec<Term>;

#[derive(Clone, Debug, Default)]
pub(super) struct Map {
    pub dimensions: usize,
    /// Dimensions and symbols.
    pub inputs: usize,
    pub results: Vec<Expression>,
}

/// The points at which each result of `map` is zero or, unless it is an equality, more.
#[derive(Clone, Debug)]
pub(super) struct Set {
    pub map: Map,
    pub is_equality: Vec<bool>,
}

/// Folds `expression` with one function that gives the value of a term from those of its operands.
pub(super) fn evaluate<T>(expression: &[Term], mut value_of: impl FnMut(Term, Option<[T; 2]>) -> T) -> T {
    const BALANCED: &str = "an expression has an operator for each two operands";
    let mut stack = Vec::new();
    for &term in expression {
        let operands = matches!(term, Term::Apply(_)).then(|| {
            let right = stack.pop().expect(BALANCED);
            [stack.pop().expect(BALANCED), right]
        });
        stack.push(value_of(term, operands));
    }
    stack.pop().expect(BALANCED)
}

impl Map {
    /// The input that each result is, or none for a result of 0.
    pub fn projection(&self) -> Option<Vec<Option<usize>>> {
        let projected = |result: &Expression| match result[..] {
            [Term::Input(input)] => Some(Some(input)),
            [Term::Number(0)] => Some(None),
            _ => None,
        };
        self.results.iter().map(projected).collect()
    }

    /// The inputs, if each result is one.
    pub fn selection(&self) -> Option<Vec<usize>> {
        self.projection()?.into_iter().collect()
    }

    /// For a layout that is a sum of multiples of its dimensions: each factor, and then the offset.
    pub fn strides(&self) -> Option<Vec<Extent>> {
        let [expression] = &self.results[..] else { return None };
        let offset = self.dimensions;
        let only = |place: usize, factor: Extent| {
            (0..=offset).map(|at| if at == place { factor } else { Some(0) }).collect::<Vec<_>>()
        };
        let is_scalar = |sum: &[Extent]| sum[..offset].iter().all(|&factor| factor == Some(0));
        evaluate(expression, |term, operands: Option<[Option<Vec<Extent>>; 2]>| {
            let (operator, mut left, mut right) = match (term, operands) {
                (Term::Input(input), _) => {
                    return Some(if input < offset { only(input, Some(1)) } else { only(offset, None) });
                }
                (Term::Number(number), _) => return Some(only(offset, Some(number))),
                (Term::Apply(operator), operands) => {
                    let [left, right] = operands?;
                    (operator, left?, right?)
                }
            };
            if operator == Operator::Multiply && is_scalar(&left) {
                std::mem::swap(&mut left, &mut right);
            }
            let combined = |(&first, &second): (&Extent, &Extent)| match operator {
                Operator::Add => {
                    Some(first.zip(second).and_then(|(first, second)| first.checked_add(second)))
                }
                Operator::Multiply if is_scalar(&right) && first == Some(0) => Some(first),
                Operator::Multiply if is_scalar(&right) => {
                    Some(first.zip(right[offset]).and_then(|(first, by)| first.checked_mul(by)))
                }
                Operator::Subtract => {
                    Some(first.zip(second).and_then(|(first, second)| first.checked_sub(second)))
                }
                _ => None,
            };
            left.iter().zip(&right).map(combined).collect()
        })
    }
}

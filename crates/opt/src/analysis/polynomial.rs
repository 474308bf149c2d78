//! Polynomials over values and iteration numbers, with coefficients modulo 2^64.

use fugato_ir::{Op, Value, sign_extend};

const MOST_TERMS: usize = 12;
const HIGHEST_DEGREE: usize = 4;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Atom {
    Signed(Value),
    Unsigned(Value),
    /// How many iterations of this enclosing loop came before the present one.
    Iteration(Op),
}

/// A product of atoms, in order, and its coefficient.
pub type Term = (Vec<Atom>, i64);

/// The terms are in order, and none is zero, so equal polynomials compare equal.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Polynomial {
    pub terms: Vec<Term>,
    pub constant: i64,
}

impl Polynomial {
    pub fn constant(constant: i64) -> Self {
        Self { terms: Vec::new(), constant }
    }

    pub fn atom(atom: Atom) -> Self {
        Self { terms: vec![(vec![atom], 1)], constant: 0 }
    }

    /// The sum of `terms`, which may come in any order. One without atoms is a constant.
    pub fn sum(terms: impl IntoIterator<Item = Term>) -> Self {
        let mut sorted: Vec<Term> = terms.into_iter().collect();
        sorted.sort();
        let mut sum = Self::default();
        for (atoms, coefficient) in sorted {
            match sum.terms.last_mut() {
                _ if atoms.is_empty() => sum.constant = sum.constant.wrapping_add(coefficient),
                Some(last) if last.0 == atoms => last.1 = last.1.wrapping_add(coefficient),
                _ => sum.terms.push((atoms, coefficient)),
            }
        }
        sum.terms.retain(|term| term.1 != 0);
        sum
    }

    fn all_terms(&self) -> impl Iterator<Item = Term> + '_ {
        self.terms.iter().cloned().chain([(Vec::new(), self.constant)])
    }

    pub fn as_constant(&self) -> Option<i64> {
        self.terms.is_empty().then_some(self.constant)
    }

    pub fn plus(&self, other: &Self) -> Self {
        Self::sum(self.all_terms().chain(other.all_terms()))
    }

    pub fn minus(&self, other: &Self) -> Self {
        self.plus(&other.scaled(-1))
    }

    pub fn scaled(&self, factor: i64) -> Self {
        self.times(&Self::constant(factor))
    }

    pub fn times(&self, other: &Self) -> Self {
        Self::sum(self.all_terms().flat_map(|(atoms, coefficient)| {
            other.all_terms().map(move |(mut product, factor)| {
                product.extend(&atoms);
                product.sort();
                (product, coefficient.wrapping_mul(factor))
            })
        }))
    }

    /// The same modulo 2^`width`, with the coefficients nearest zero.
    pub fn reduced(mut self, width: u32) -> Self {
        let reduce = |number: i64| sign_extend(number as u128, width) as i64;
        self.terms.iter_mut().for_each(|term| term.1 = reduce(term.1));
        self.terms.retain(|term| term.1 != 0);
        Self { constant: reduce(self.constant), ..self }
    }

    /// Whether it is small enough to build on.
    pub fn is_small(&self) -> bool {
        self.terms.len() <= MOST_TERMS && self.terms.iter().all(|term| term.0.len() <= HIGHEST_DEGREE)
    }
}

//! The normal form of integer arithmetic: polynomials modulo 2^width.

use fugato_machine::meaning::{Operator, mask, sign_extend};

use super::{Node, Term, Terms};

/// Wider arithmetic is left as it is written.
pub const WIDEST_SUM: u32 = 64;
/// Beyond these sizes an operation becomes an atom, so that hashing code cannot blow terms up.
const MOST_ADDENDS: usize = 24;
const MOST_PRODUCTS: usize = 12;
const MOST_FACTORS: usize = 3;

/// A coefficient as the integer of least magnitude that it is congruent to.
pub fn signed(coefficient: u64, width: u32) -> i128 {
    sign_extend(coefficient.into(), width)
}

impl Terms {
    /// The term without its constant, if anything is left, and the constant.
    pub fn split_offset(&self, term: Term) -> (Option<Term>, u64) {
        match *self.node(term) {
            Node::Constant(value) => (None, value as u64),
            Node::Offset(base, offset) => (Some(base), offset),
            _ => (Some(term), 0),
        }
    }

    /// The atoms of the term with their coefficients. The constant is left out.
    pub fn addends(&self, term: Term) -> Vec<(Term, u64)> {
        self.split_offset(term).0.map_or_else(Vec::new, |base| match self.node(base) {
            Node::Sum(addends) => addends.to_vec(),
            _ => vec![(base, 1)],
        })
    }

    /// `to - from`, if that is a constant.
    pub fn distance(&self, from: Term, to: Term) -> Option<i128> {
        let ((from_base, start), (to_base, end)) = (self.split_offset(from), self.split_offset(to));
        (from_base == to_base).then(|| signed(end.wrapping_sub(start), self.width(from)))
    }

    pub fn offset(&mut self, term: Term, added: u64) -> Term {
        if added == 0 {
            return term;
        }
        let (base, offset) = self.split_offset(term);
        self.join_offset(base, offset.wrapping_add(added), self.width(term))
    }

    fn join_offset(&mut self, base: Option<Term>, offset: u64, width: u32) -> Term {
        match (base, offset & mask(width) as u64) {
            (None, offset) => self.constant(offset.into(), width),
            (Some(base), 0) => base,
            (Some(base), offset) => self.intern(Node::Offset(base, offset), width),
        }
    }

    /// The sum of a constant and of multiples of atoms, which may repeat and come in any order.
    pub fn sum(&mut self, mut addends: Vec<(Term, u64)>, constant: u64, width: u32) -> Term {
        addends.sort_unstable();
        addends.dedup_by(|next, kept| {
            let repeats = next.0 == kept.0;
            if repeats {
                kept.1 = kept.1.wrapping_add(next.1);
            }
            repeats
        });
        addends.retain_mut(|(_, coefficient)| {
            *coefficient &= mask(width) as u64;
            *coefficient != 0
        });
        let base = match addends[..] {
            [] => None,
            [(atom, 1)] => Some(atom),
            _ => Some(self.intern(Node::Sum(addends.into()), width)),
        };
        self.join_offset(base, constant, width)
    }

    /// `left + times * right`.
    pub fn add_multiple(&mut self, left: Term, right: Term, times: u64) -> Term {
        let ((_, left_offset), (right_base, right_offset)) =
            (self.split_offset(left), self.split_offset(right));
        if right_base.is_none() {
            return self.offset(left, right_offset.wrapping_mul(times));
        }
        let (mut addends, width) = (self.addends(left), self.width(left));
        addends.extend(self.addends(right).into_iter().map(|(atom, own)| (atom, own.wrapping_mul(times))));
        let total = self.sum(addends, left_offset.wrapping_add(right_offset.wrapping_mul(times)), width);
        match self.split_offset(total) {
            (Some(base), offset) if matches!(self.node(base), Node::Sum(all) if all.len() > MOST_ADDENDS) => {
                let zero = self.constant(0, width);
                let atom = self.intern(Node::Apply(Operator::Add, [base, zero, base]), width);
                self.offset(atom, offset)
            }
            _ => total,
        }
    }

    pub fn subtract(&mut self, left: Term, right: Term) -> Term {
        self.add_multiple(left, right, u64::MAX)
    }

    pub fn scale(&mut self, term: Term, times: u64) -> Term {
        let zero = self.constant(0, self.width(term));
        self.add_multiple(zero, term, times)
    }

    pub fn multiply(&mut self, left: Term, right: Term) -> Term {
        let (lefts, rights, width) = (self.addends(left), self.addends(right), self.width(left));
        let (left_offset, right_offset) = (self.split_offset(left).1, self.split_offset(right).1);
        let degree = |addends: &[(Term, u64)]| {
            addends.iter().map(|&(atom, _)| self.factors(atom).len()).max().unwrap_or(0)
        };
        if lefts.len() * rights.len() > MOST_PRODUCTS || degree(&lefts) + degree(&rights) > MOST_FACTORS {
            let (first, second) = (left.min(right), left.max(right));
            return self.intern(Node::Apply(Operator::Multiply, [first, second, first]), width);
        }
        let mut addends = Vec::new();
        for &(left_atom, times) in &lefts {
            addends.push((left_atom, times.wrapping_mul(right_offset)));
            for &(right_atom, coefficient) in &rights {
                let mut factors = [self.factors(left_atom), self.factors(right_atom)].concat();
                factors.sort_unstable();
                addends.push((
                    self.intern(Node::Product(factors.into()), width),
                    times.wrapping_mul(coefficient),
                ));
            }
        }
        addends.extend(rights.iter().map(|&(atom, times)| (atom, times.wrapping_mul(left_offset))));
        self.sum(addends, left_offset.wrapping_mul(right_offset), width)
    }

    pub fn factors(&self, atom: Term) -> Vec<Term> {
        if let Node::Product(factors) = self.node(atom) { factors.to_vec() } else { vec![atom] }
    }

    /// The polynomial, at the given width, with every variable of it mapped. None if the term is an atom.
    pub fn map_polynomial(
        &mut self,
        term: Term,
        width: u32,
        map: &mut dyn FnMut(&mut Self, Term) -> Term,
    ) -> Option<Term> {
        if !matches!(self.node(term), Node::Offset(..) | Node::Sum(_) | Node::Product(_)) {
            return None;
        }
        let mut total = self.constant(self.split_offset(term).1.into(), width);
        for (atom, coefficient) in self.addends(term) {
            let factors: Vec<Term> = self.factors(atom).into_iter().map(|factor| map(self, factor)).collect();
            let product = factors.into_iter().reduce(|product, factor| self.multiply(product, factor))?;
            total = self.add_multiple(total, product, coefficient);
        }
        Some(total)
    }

    /// Puts `value` for `atom` in the term's polynomial, also under an extension. Other uses stay.
    pub fn substitute(&mut self, term: Term, atom: Term, value: Term) -> Term {
        let width = self.width(term);
        match self.as_apply(term) {
            _ if term == atom => value,
            _ if term < atom => term,
            Some((extension @ (Operator::ZeroExtend | Operator::SignExtend), [inner, ..])) => {
                let inner = self.substitute(inner, atom, value);
                self.apply(extension, &[inner], width)
            }
            _ => self
                .map_polynomial(term, width, &mut |terms, part| terms.substitute(part, atom, value))
                .unwrap_or(term),
        }
    }

    /// An atom of a term that is 0, and what it then equals. The newest atom that can be solved for is chosen.
    pub fn solve(&mut self, zero: Term) -> Option<(Term, Term)> {
        let width = self.width(zero);
        let is_solvable = |&(atom, coefficient): &(Term, u64)| {
            signed(coefficient, width).abs() == 1
                && !matches!(self.node(atom), Node::Passes(_) | Node::Product(_))
        };
        let (atom, coefficient) = self.addends(zero).into_iter().rfind(is_solvable)?;
        Some((atom, self.add_multiple(atom, zero, coefficient.wrapping_neg())))
    }
}

//! Reads wrapping arithmetic as arithmetic on integers.
//!
//! A compared term is known only modulo 2^width. If it has an atom that nothing constrains, its value
//! becomes a new variable and that atom is eliminated from later terms. Otherwise it is a combination of
//! variables, and the state splits into one case for each number of times that it may have wrapped.
//!
//! Invariant: every real state that satisfies what was assumed lies in one of the cases.

use fugato_machine::meaning::Operator::*;
use fugato_machine::meaning::sign_extend;
use rustc_hash::FxHashMap;

use super::polyhedron::{Interval, Linear, Polyhedron, Variable};
use super::{Fact, atom_bounds};
use crate::term::{Node, Term, Terms, WIDEST_SUM, signed};

const MOST_WRAPS: i128 = 4;
const MOST_CASES: usize = 24;
/// How far into a condition, and into the operations that made its values, we look.
const CONDITION_DEPTH: u32 = 6;
const VALUE_DEPTH: u32 = 4;

#[derive(Clone, Debug)]
pub struct Solver {
    cases: Vec<Polyhedron>,
    /// For each variable, whether it is an atom that no case mentions.
    is_free: Vec<bool>,
    congruences: Vec<Congruence>,
    /// For each atom, an integer that is congruent to it.
    atoms: FxHashMap<Term, Linear>,
    passes: FxHashMap<u32, Variable>,
    /// For each term and offset, the unsigned value of their sum.
    values: FxHashMap<(Term, i128), Linear>,
    /// By the value of the dividend, which terms of several widths may share.
    quotients: FxHashMap<(Linear, u32), Linear>,
}

/// An expression that is a multiple of 2^width, by which `pivot` is eliminated.
#[derive(Clone, Debug)]
struct Congruence {
    zero: Linear,
    pivot: Variable,
    width: u32,
}

enum Formula {
    NotNegative(Linear),
    All(Vec<Formula>),
    Any(Vec<Formula>),
}

impl Solver {
    pub fn new() -> Self {
        Self {
            cases: vec![Polyhedron::default()],
            is_free: Vec::new(),
            congruences: Vec::new(),
            atoms: FxHashMap::default(),
            passes: FxHashMap::default(),
            values: FxHashMap::default(),
            quotients: FxHashMap::default(),
        }
    }

    pub fn cost(&self) -> u64 {
        self.cases.iter().map(Polyhedron::cost).sum()
    }

    pub fn is_contradictory(&self) -> bool {
        self.cases.iter().all(Polyhedron::is_empty)
    }

    pub fn assume(&mut self, terms: &Terms, fact: Fact, holds: bool) {
        // All values are lifted before any case is narrowed, since they are shared by the alternatives.
        let formula = match fact {
            Fact::Holds(condition) => self.formula(terms, condition, holds, CONDITION_DEPTH),
            Fact::NoWrap { start, step, passes, more } => {
                let passes = self.atom(terms, passes, VALUE_DEPTH).offset(more.into());
                let value = self.value(terms, start, 0, VALUE_DEPTH).combine(1, &passes, step.into());
                let room = Linear::constant((1 << terms.width(start)) - 1).minus(&value);
                junction(holds, vec![not_negative(value, holds), not_negative(room, holds)])
            }
        };
        self.cases = formula.narrow(std::mem::take(&mut self.cases));
    }

    /// Intervals of integers, one of which holds a number that is congruent to the term.
    pub fn residues(&mut self, terms: &Terms, term: Term) -> Vec<Interval> {
        let residue = self.residue(terms, term, 0, VALUE_DEPTH);
        if self.free_pivot(&residue).is_some() {
            return vec![Interval::ANY];
        }
        self.cases.iter().filter_map(|case| case.range(&residue)).collect()
    }

    fn formula(&mut self, terms: &Terms, condition: Term, holds: bool, depth: u32) -> Formula {
        let Some((operator, [a, b, c])) = terms.as_apply(condition).filter(|_| depth > 0) else {
            return self.bit_formula(terms, condition, holds);
        };
        let width = terms.width(a);
        let half = 1 << (width.min(WIDEST_SUM) - 1);
        let mut part = |term, holds| self.formula(terms, term, holds, depth - 1);
        match operator {
            Not => self.formula(terms, a, !holds, depth),
            And | Or => junction((operator == And) == holds, vec![part(a, holds), part(b, holds)]),
            Xor | Select => {
                let (then, otherwise) = match operator {
                    Xor => (part(b, !holds), part(b, holds)),
                    _ => (part(b, holds), part(c, holds)),
                };
                Formula::Any(vec![
                    Formula::All(vec![part(a, true), then]),
                    Formula::All(vec![part(a, false), otherwise]),
                ])
            }
            _ if width > WIDEST_SUM => self.bit_formula(terms, condition, holds),
            Equal if terms.as_constant(b) == Some(0) => {
                not_negative(self.value(terms, a, 0, VALUE_DEPTH).offset(-1), !holds)
            }
            LessUnsigned | LessSigned => {
                let bias = if operator == LessSigned { half } else { 0 };
                let [less, more] = [a, b].map(|side| self.value(terms, side, bias, VALUE_DEPTH));
                not_negative(more.minus(&less).offset(-1), holds)
            }
            Extract { low } if low + 1 == width => {
                not_negative(self.value(terms, a, 0, VALUE_DEPTH).offset(-half), holds)
            }
            _ => self.bit_formula(terms, condition, holds),
        }
    }

    fn bit_formula(&mut self, terms: &Terms, bit: Term, holds: bool) -> Formula {
        not_negative(self.value(terms, bit, 0, VALUE_DEPTH).offset(-1), holds)
    }

    /// The unsigned value of `term + offset`.
    fn value(&mut self, terms: &Terms, term: Term, offset: i128, depth: u32) -> Linear {
        if let Some(known) = self.values.get(&(term, offset)) {
            return known.clone();
        }
        let (residue, width) = (self.residue(terms, term, offset, depth), terms.width(term));
        let value = if residue.addends.is_empty() {
            Linear::constant(residue.constant.rem_euclid(1 << width))
        } else if let Some(pivot) = self.free_pivot(&residue) {
            self.name(&residue, Some(pivot), width)
        } else {
            self.unwrap(&residue, width).unwrap_or_else(|| {
                let mut variables = residue.addends.iter().map(|addend| addend.0);
                let pivot = variables.rfind(|variable| self.passes.values().all(|passes| passes != variable));
                self.name(&residue, pivot, width)
            })
        };
        self.values.insert((term, offset), value.clone());
        value
    }

    /// An expression that is congruent to `term + offset`, without the variables that were eliminated.
    fn residue(&mut self, terms: &Terms, term: Term, offset: i128, depth: u32) -> Linear {
        let width = terms.width(term);
        let mut residue = Linear::constant(i128::from(terms.split_offset(term).1) + offset);
        for (atom, coefficient) in terms.addends(term) {
            residue = residue.combine(1, &self.atom(terms, atom, depth), signed(coefficient, width));
        }
        residue = reduced(residue, width);
        for Congruence { zero, pivot, .. } in self.congruences.iter().filter(|known| known.width == width) {
            let (own, unit) = (residue.coefficient(*pivot), zero.coefficient(*pivot));
            if own != 0 && own % unit == 0 {
                residue = reduced(residue.combine(1, zero, -own / unit), width);
            }
        }
        residue
    }

    fn free_pivot(&self, residue: &Linear) -> Option<Variable> {
        let free = residue.addends.iter().filter(|addend| self.is_free[addend.0 as usize]);
        free.min_by_key(|addend| addend.1.abs()).map(|addend| addend.0)
    }

    /// A new variable for the unsigned value of the residue.
    fn name(&mut self, residue: &Linear, pivot: Option<Variable>, width: u32) -> Linear {
        let value = self.bounded_variable(Interval { least: 0, most: (1 << width) - 1 });
        self.congruences.extend(pivot.map(|pivot| Congruence { zero: residue.minus(&value), pivot, width }));
        value
    }

    /// The unsigned value of the residue, if it can wrap in only a few ways.
    fn unwrap(&mut self, residue: &Linear, width: u32) -> Option<Linear> {
        let mut pieces: Vec<(usize, i128)> = Vec::new();
        for (at, case) in self.cases.iter().enumerate() {
            let Some(range) = case.range(residue) else { continue };
            let (first, last) = (range.least >> width, range.most >> width);
            if !range.is_bounded() || last - first >= MOST_WRAPS {
                return None;
            }
            pieces.extend((first..=last).map(|wraps| (at, wraps << width)));
        }
        let shared = pieces.first().map_or(0, |piece| piece.1);
        if pieces.iter().all(|piece| piece.1 == shared) {
            return Some(residue.clone().offset(-shared));
        }
        if pieces.len() > MOST_CASES {
            return None;
        }
        let value = self.name(residue, None, width);
        let split = |(at, excess): (usize, i128)| {
            let mut case = self.cases[at].clone();
            case.require_within(&residue.minus(&value), excess, excess);
            case
        };
        self.cases = pieces.into_iter().map(split).collect();
        Some(value)
    }

    fn atom(&mut self, terms: &Terms, atom: Term, depth: u32) -> Linear {
        if let Some(known) = self.atoms.get(&atom) {
            return known.clone();
        }
        let defined = if depth > 0 { self.definition(terms, atom, depth - 1) } else { None };
        let integer = defined.filter(Linear::is_small).unwrap_or_else(|| {
            match (terms.node(atom), atom_bounds(terms, atom)) {
                (&Node::Passes(serial), _) => self.passes_variable(serial),
                (_, Some(bounds)) => self.bounded_variable(bounds),
                (_, None) => Linear::variable(self.variable(true)),
            }
        });
        self.atoms.insert(atom, integer.clone());
        integer
    }

    /// The atom in terms of its argument: an extension, or a division or remainder by a power of two.
    fn definition(&mut self, terms: &Terms, atom: Term, depth: u32) -> Option<Linear> {
        let (operator, [argument, second, _]) = terms.as_apply(atom)?;
        let width = terms.width(argument);
        if width > WIDEST_SUM {
            return None;
        }
        match (operator, terms.as_constant(second)) {
            (ZeroExtend, _) => Some(self.value(terms, argument, 0, depth)),
            (SignExtend, _) => {
                Some(self.value(terms, argument, 1 << (width - 1), depth).offset(-1 << (width - 1)))
            }
            (ShiftRight, Some(bits)) if bits < width.into() => {
                Some(self.quotient(terms, argument, bits as u32, depth))
            }
            (And, Some(kept)) if (kept + 1).is_power_of_two() => {
                let quotient = self.quotient(terms, argument, kept.count_ones(), depth);
                Some(self.value(terms, argument, 0, depth).combine(1, &quotient, -(kept as i128) - 1))
            }
            _ => None,
        }
    }

    fn quotient(&mut self, terms: &Terms, dividend: Term, bits: u32, depth: u32) -> Linear {
        let value = self.value(terms, dividend, 0, depth);
        if let Some(known) = self.quotients.get(&(value.clone(), bits)) {
            return known.clone();
        }
        let quotient =
            self.bounded_variable(Interval { least: 0, most: (1 << (terms.width(dividend) - bits)) - 1 });
        let remainder = value.combine(1, &quotient, -1 << bits);
        self.cases.iter_mut().for_each(|case| case.require_within(&remainder, 0, (1 << bits) - 1));
        self.quotients.insert((value, bits), quotient.clone());
        quotient
    }

    fn passes_variable(&mut self, serial: u32) -> Linear {
        let variable = self.passes.get(&serial).copied().unwrap_or_else(|| self.variable(false));
        self.passes.insert(serial, variable);
        self.cases.iter_mut().for_each(|case| case.require(Linear::variable(variable)));
        Linear::variable(variable)
    }

    fn bounded_variable(&mut self, bounds: Interval) -> Linear {
        let variable = Linear::variable(self.variable(false));
        self.cases.iter_mut().for_each(|case| case.require_within(&variable, bounds.least, bounds.most));
        variable
    }

    fn variable(&mut self, is_free: bool) -> Variable {
        self.is_free.push(is_free);
        self.is_free.len() as Variable - 1
    }
}

/// A congruent expression with the smallest numbers.
fn reduced(mut expression: Linear, width: u32) -> Linear {
    expression.constant = sign_extend(expression.constant as u128, width);
    expression.addends.retain_mut(|(_, coefficient)| {
        // One bit has no room for a positive coefficient.
        *coefficient = if width == 1 { *coefficient & 1 } else { sign_extend(*coefficient as u128, width) };
        *coefficient != 0
    });
    expression
}

fn not_negative(expression: Linear, holds: bool) -> Formula {
    Formula::NotNegative(if holds { expression } else { Linear::constant(-1).minus(&expression) })
}

fn junction(all: bool, parts: Vec<Formula>) -> Formula {
    if all { Formula::All(parts) } else { Formula::Any(parts) }
}

impl Formula {
    fn narrow(&self, mut cases: Vec<Polyhedron>) -> Vec<Polyhedron> {
        match self {
            Self::NotNegative(expression) => {
                cases.iter_mut().for_each(|case| case.require(expression.clone()));
                cases
            }
            Self::All(parts) => parts.iter().fold(cases, |cases, part| part.narrow(cases)),
            Self::Any(parts) => {
                let split = parts.iter().flat_map(|part| part.narrow(cases.clone()));
                let split: Vec<Polyhedron> = split.filter(|case| !case.is_empty()).collect();
                if split.len() <= MOST_CASES { split } else { cases }
            }
        }
    }
}

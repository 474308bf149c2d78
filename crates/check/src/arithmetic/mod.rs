//! What follows from the branches that a path has taken: later branches, equalities, disjoint accesses.
//!
//! Each question goes to a [`Solver`] that holds only the facts about the values in it, so that the guards
//! of one pair of pointers do not multiply the cases of another. Leaving a fact out is always sound.

mod disjoint;
mod facts;
mod pointers;
mod polyhedron;
mod solver;

use std::rc::Rc;

use fugato_machine::meaning::Operator::*;
use rustc_hash::FxHashMap;

use crate::term::{Node, Term, Terms, WIDEST_SUM};
pub use disjoint::Extent;
pub use facts::{Fact, Facts};
use polyhedron::Interval;
use solver::Solver;

/// How far into a term its roots are sought.
const ROOT_DEPTH: u32 = 16;
/// The most facts that one question considers, the latest first.
const MOST_FACTS: usize = 48;
/// A path that cannot be taken fails soon after the branch that made it so, which may be the first of a loop's guards.
const RECENT_FACTS: usize = 16;

/// Holds what does not depend on the path.
#[derive(Debug, Default)]
pub struct Reasoner {
    /// All that its solvers have done so far.
    pub work: u64,
    roots: FxHashMap<Term, Rc<[Term]>>,
    solvers: FxHashMap<Vec<Fact>, Solver>,
    residues: FxHashMap<(Vec<Fact>, Term), Rc<[Interval]>>,
}

impl Reasoner {
    pub fn decide(&mut self, terms: &mut Terms, facts: &mut Facts, condition: Term) -> Option<bool> {
        if let Some(holds) = facts.lookup(terms, condition) {
            return Some(holds);
        }
        let fact = Fact::Holds(condition);
        let holds = [true, false].into_iter().find(|&holds| self.refutes(terms, facts, fact, !holds))?;
        facts.note(terms, condition, holds);
        Some(holds)
    }

    pub fn proves(&mut self, terms: &mut Terms, facts: &Facts, fact: Fact) -> bool {
        self.refutes(terms, facts, fact, false)
    }

    /// Whether no execution takes the path.
    pub fn is_contradictory(&mut self, terms: &mut Terms, facts: &Facts) -> bool {
        facts.assumed.iter().rev().take(RECENT_FACTS).any(|&fact| self.refutes(terms, facts, fact, true))
    }

    /// Whether two terms of one width have one value.
    pub fn are_equal(&mut self, terms: &mut Terms, facts: &Facts, left: Term, right: Term) -> bool {
        let is_zero = |this: &mut Self, terms: &mut Terms, term: Term| {
            let width = terms.width(term);
            let scope = this.roots(terms, term).to_vec();
            let relevant = this.relevant(terms, facts, scope);
            let residues = this.residues(terms, relevant, term);
            residues.iter().all(|range| range.least == range.most && range.least.trailing_zeros() >= width)
        };
        if left == right {
            return true;
        }
        // A branch settles the choices on its own condition, which the other version may still hold.
        let settled = [(left, right), (right, left)]
            .into_iter()
            .find_map(|(one, other)| Some((self.chosen(terms, facts, one)?, other)));
        if settled.is_some_and(|(chosen, other)| self.are_equal(terms, facts, chosen, other)) {
            return true;
        }
        if let (Some((operator, [a, ..])), Some((same, [b, ..]))) =
            (terms.as_apply(left), terms.as_apply(right))
            && operator == same
            && operator.arity() == 1
            && terms.width(a) == terms.width(b)
        {
            return self.are_equal(terms, facts, a, b);
        }
        if terms.width(left) > WIDEST_SUM {
            return false;
        }
        let difference = terms.subtract(left, right);
        is_zero(self, terms, difference)
            || by_strides(terms, difference)
                .is_some_and(|parts| parts.into_iter().all(|part| is_zero(self, terms, part)))
    }

    /// The side that a choice takes, if the facts decide its condition.
    fn chosen(&mut self, terms: &mut Terms, facts: &Facts, term: Term) -> Option<Term> {
        let (Select, [condition, then, otherwise]) = terms.as_apply(term)? else { return None };
        let mut sides = [(false, then), (true, otherwise)].into_iter();
        sides
            .find(|&(refuted, _)| self.refutes(terms, facts, Fact::Holds(condition), refuted))
            .map(|side| side.1)
    }

    fn residues(&mut self, terms: &Terms, facts: Vec<Fact>, term: Term) -> Rc<[Interval]> {
        let key = (facts, term);
        if let Some(known) = self.residues.get(&key) {
            return known.clone();
        }
        let mut solver = self.solver(terms, &key.0);
        let residues: Rc<[Interval]> = solver.residues(terms, term).into();
        self.work += solver.cost();
        self.residues.insert(key, residues.clone());
        residues
    }

    /// Whether it is impossible that the fact has that truth.
    fn refutes(&mut self, terms: &mut Terms, facts: &Facts, fact: Fact, holds: bool) -> bool {
        let scope = self.fact_roots(terms, fact).to_vec();
        let relevant = self.relevant(terms, facts, scope);
        let mut solver = self.solver(terms, &relevant);
        solver.assume(terms, fact, holds);
        self.work += solver.cost();
        solver.is_contradictory()
    }

    /// The facts about nothing but these roots, and the counts that bound the passes among them.
    fn relevant(&mut self, terms: &mut Terms, facts: &Facts, mut scope: Vec<Term>) -> Vec<Fact> {
        for &fact in &facts.assumed {
            if matches!(fact, Fact::NoWrap { passes, .. } if scope.contains(&passes)) {
                scope.extend(self.fact_roots(terms, fact).iter());
            }
        }
        let mut relevant = facts.assumed.clone();
        relevant.retain(|&fact| self.fact_roots(terms, fact).iter().all(|root| scope.contains(root)));
        relevant.split_off(relevant.len().saturating_sub(MOST_FACTS))
    }

    fn solver(&mut self, terms: &Terms, facts: &[Fact]) -> Solver {
        let Some((&last, earlier)) = facts.split_last() else { return Solver::new() };
        if let Some(known) = self.solvers.get(facts) {
            return known.clone();
        }
        let mut solver = self.solver(terms, earlier);
        solver.assume(terms, last, true);
        self.work += solver.cost();
        self.solvers.insert(facts.to_vec(), solver.clone());
        solver
    }

    fn fact_roots(&mut self, terms: &mut Terms, fact: Fact) -> Rc<[Term]> {
        match fact {
            Fact::Holds(condition) => self.roots(terms, condition),
            Fact::NoWrap { start, passes, .. } => {
                self.roots(terms, start).iter().copied().chain([passes]).collect()
            }
        }
    }

    fn roots(&mut self, terms: &mut Terms, term: Term) -> Rc<[Term]> {
        self.roots_within(terms, term, ROOT_DEPTH)
    }

    /// The atoms at which the solver stops looking into the term.
    fn roots_within(&mut self, terms: &mut Terms, term: Term, depth: u32) -> Rc<[Term]> {
        if let Some(known) = self.roots.get(&term) {
            return known.clone();
        }
        let parts = match *terms.node(term) {
            Node::Passes(serial) => return Rc::new([terms.intern(Node::Passes(serial), WIDEST_SUM)]),
            Node::Constant(_) => Vec::new(),
            _ if depth == 0 => return Rc::new([term]),
            Node::Offset(..) | Node::Sum(_) => {
                terms.addends(term).into_iter().map(|addend| addend.0).collect()
            }
            Node::Apply(operator, arguments) if terms.width(term) == 1 => {
                arguments[..operator.arity()].to_vec()
            }
            Node::Apply(ZeroExtend | SignExtend, [inner, ..]) => vec![inner],
            Node::Apply(ShiftRight | And, [inner, second, _]) if terms.as_constant(second).is_some() => {
                vec![inner]
            }
            _ => return Rc::new([term]),
        };
        let mut roots = Vec::new();
        parts.into_iter().for_each(|part| roots.extend(self.roots_within(terms, part, depth - 1).iter()));
        roots.sort_unstable();
        roots.dedup();
        self.roots.entry(term).insert_entry(roots.into()).get().clone()
    }
}

/// The integers that a condition compares, from right to left.
pub fn compared_terms(terms: &Terms, condition: Term) -> Vec<Term> {
    const MOST_VISITS: usize = 32;
    let (mut pending, mut compared) = (vec![condition], Vec::new());
    for _ in 0..MOST_VISITS {
        let Some(term) = pending.pop() else { break };
        match terms.as_apply(term) {
            _ if terms.width(term) > 1 => compared.push(term),
            Some((operator, arguments)) => pending.extend(&arguments[..operator.arity()]),
            None => {}
        }
    }
    compared
}

/// Writes a polynomial as a sum of `stride * part`, and gives the parts. The stride of a product is what
/// multiplies a number of passes in it.
fn by_strides(terms: &mut Terms, polynomial: Term) -> Option<Vec<Term>> {
    let is_passes = |terms: &Terms, factor: Term| matches!(terms.node(factor), Node::Passes(_));
    let (mut addends, width) = (terms.addends(polynomial), terms.width(polynomial));
    let counted = addends.iter().map(|addend| terms.factors(addend.0));
    let counted = counted.filter(|factors| factors.iter().any(|&factor| is_passes(terms, factor)));
    let strides: Vec<Term> = counted.flatten().filter(|&factor| !is_passes(terms, factor)).collect();
    let mut parts = Vec::new();
    for &stride in &strides {
        let mut part = terms.constant(0, width);
        for (atom, coefficient) in
            Vec::from_iter(addends.extract_if(.., |addend| terms.factors(addend.0).contains(&stride)))
        {
            let mut factors = terms.factors(atom);
            factors.remove(factors.iter().position(|&factor| factor == stride)?);
            let one = terms.constant(1, width);
            let cofactor = factors.into_iter().fold(one, |product, factor| terms.multiply(product, factor));
            part = terms.add_multiple(part, cofactor, coefficient);
        }
        parts.push(part);
    }
    parts.push(terms.sum(addends, terms.split_offset(polynomial).1, width));
    (!strides.is_empty()).then_some(parts)
}

/// An interval that holds an integer congruent to the atom, if its last operation narrows it.
fn atom_bounds(terms: &Terms, atom: Term) -> Option<Interval> {
    let (operator, [first, second, _]) = terms.as_apply(atom)?;
    let width = terms.width(first);
    let unsigned = |most: i128| Some(Interval { least: 0, most });
    match (operator, terms.as_constant(second)) {
        _ if width > WIDEST_SUM => None,
        (ZeroExtend, _) => {
            atom_bounds(terms, first).filter(|inner| inner.least >= 0).or(unsigned((1 << width) - 1))
        }
        (SignExtend, _) => Some(Interval { least: -1 << (width - 1), most: (1 << (width - 1)) - 1 }),
        (And, Some(kept)) => unsigned(kept as i128),
        (ShiftRight, Some(bits)) if bits < width.into() => unsigned(((1 << width) - 1) >> bits),
        _ => None,
    }
}

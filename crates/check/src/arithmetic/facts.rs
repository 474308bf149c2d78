//! What is known on one path.

use std::rc::Rc;

use indexmap::IndexMap;
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::pointers::Separation;
use super::polyhedron::Interval;
use crate::term::{Term, Terms};

/// An address without its constant offset.
pub(super) type Base = Option<Term>;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Fact {
    /// The one-bit term is 1.
    Holds(Term),
    /// As an integer, `start + step * (passes + more)` fits the unsigned range of `start`.
    NoWrap { start: Term, step: i64, passes: Term, more: u32 },
}

#[derive(Clone, Debug, Default)]
pub struct Facts {
    pub(super) assumed: Vec<Fact>,
    /// Conditions that were assumed or have been shown.
    truths: Vec<(Term, bool)>,
    /// The conditions that are replaced by their truth wherever they come up.
    settled: IndexMap<Term, bool, FxBuildHasher>,
    pub(super) separations: Vec<Separation>,
    /// The values of the difference of two addresses, without their offsets.
    pub(super) gaps: FxHashMap<(Base, Base), Rc<[Interval]>>,
}

impl Facts {
    pub fn assume(&mut self, terms: &mut Terms, condition: Term, holds: bool) {
        self.note(terms, condition, holds);
        self.add(Fact::Holds(if holds { condition } else { terms.not(condition) }));
    }

    pub fn add(&mut self, fact: Fact) {
        self.assumed.push(fact);
        self.gaps.clear();
    }

    pub fn settle(&mut self, terms: &Terms, condition: Term, holds: bool) {
        self.note(terms, condition, holds);
        let (condition, holds) = terms.negated(condition).map_or((condition, holds), |inner| (inner, !holds));
        self.settled.extend(terms.as_constant(condition).is_none().then_some((condition, holds)));
    }

    /// The term, or its truth if it is a condition that has been settled.
    pub fn settled(&self, term: Term) -> Term {
        self.settled.get(&term).map_or(term, |&holds| if holds { Term::TRUE } else { Term::FALSE })
    }

    /// The term without any condition that has been settled.
    pub fn simplified(&self, terms: &mut Terms, term: Term) -> Term {
        self.settled.iter().fold(term, |term, (&condition, &holds)| terms.assuming(term, condition, holds))
    }

    /// A term that equals this one on the path, and mentions no condition that was assumed.
    pub fn resolved(&self, terms: &mut Terms, term: Term) -> Term {
        self.assumed.iter().fold(term, |term, fact| match *fact {
            Fact::Holds(condition) => terms.assuming(term, condition, true),
            Fact::NoWrap { .. } => term,
        })
    }

    pub(super) fn note(&mut self, terms: &Terms, condition: Term, holds: bool) {
        match terms.negated(condition) {
            Some(inner) => self.truths.push((inner, !holds)),
            None => self.truths.push((condition, holds)),
        }
    }

    /// The truth of a condition, if that needs no arithmetic.
    pub fn lookup(&self, terms: &Terms, condition: Term) -> Option<bool> {
        if let Some(inner) = terms.negated(condition) {
            return self.lookup(terms, inner).map(|holds| !holds);
        }
        let noted = || self.truths.iter().rfind(|truth| truth.0 == condition).map(|truth| truth.1);
        terms.as_constant(condition).map(|value| value == 1).or_else(noted)
    }
}

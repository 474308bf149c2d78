//! Integers and addresses as polynomials, in which an induction is its start plus a multiple of its
//! loop's iteration number.
//!
//! A polynomial holds wherever its value is visible and specified. Its atoms are visible there too.

use fugato_ir::{BinaryOp, Conversion, Function, Op, OpKind, UnaryOp, Value, mask};
use rustc_hash::FxHashMap;

use super::nest::{Carried, Nest};
use super::polynomial::{Atom, Polynomial, Term};
use super::ranges::Ranges;
use crate::shape::{Inspect, Shape, no_wrap};

/// How many definitions deep one query looks. Beyond that a value is an atom.
const DEEPEST: u32 = 32;

/// The sense in which a polynomial equals a value.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum View {
    /// Modulo 2 to the value's width.
    Wrapping,
    /// The polynomial is the value extended to 64 bits: with its sign if this is true.
    Extended(bool),
}

/// A pointer, as bytes from one that is not computed from another.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Place {
    pub base: Value,
    pub offset: Polynomial,
}

/// A polynomial as a loop sees it: `start + step * iteration + varying`.
pub struct Course {
    pub start: Polynomial,
    pub step: Polynomial,
    /// The terms that change in some other way.
    pub varying: Vec<Term>,
}

pub struct Evolution {
    pub nest: Nest,
    pub ranges: Ranges,
    integers: FxHashMap<(Value, View), Polynomial>,
    places: FxHashMap<Value, Place>,
    depth: u32,
}

impl Evolution {
    pub fn new(function: &Function) -> Self {
        let (integers, places) = Default::default();
        Self { nest: Nest::new(function), ranges: Ranges::new(function), integers, places, depth: 0 }
    }

    /// `value` must be a scalar integer. One of over 64 bits is an atom that stands for its low bits.
    pub fn integer(&mut self, function: &Function, value: Value, view: View) -> Polynomial {
        if let Some(known) = self.integers.get(&(value, view)) {
            return known.clone();
        }
        let is_natural = self.ranges.is_natural(function, value);
        self.depth += 1;
        let mut found = self.derive(function, value, view);
        if let (None, View::Extended(signed), true) = (&found, view, is_natural) {
            found = self.derive(function, value, View::Extended(!signed));
        }
        if found.is_none() && view == View::Extended(false) {
            found = self.iterations_left(function, value);
        }
        self.depth -= 1;
        let unsigned = view == View::Extended(false) && !is_natural && function.lane_bits(value) < 64;
        let atom = if unsigned { Atom::Unsigned(value) } else { Atom::Signed(value) };
        let found = found.filter(Polynomial::is_small).unwrap_or_else(|| Polynomial::atom(atom));
        let found = if view == View::Wrapping { found.reduced(function.lane_bits(value)) } else { found };
        self.integers.insert((value, view), found.clone());
        found
    }

    /// Whether the operation that defines `value` can be read in `view` by reading its operands so.
    fn distributes(&self, function: &Function, value: Value, view: View) -> bool {
        let View::Extended(signed) = view else { return true };
        function.flags(value).contains(no_wrap(signed)) || self.ranges.is_exact(value, signed)
    }

    fn derive(&mut self, function: &Function, value: Value, view: View) -> Option<Polynomial> {
        let width = function.lane_bits(value);
        if self.depth > DEEPEST || width > 64 {
            return None;
        }
        let distributes = self.distributes(function, value, view);
        let mut operand = |value| self.integer(function, value, view);
        Some(match function.shape(value) {
            Shape::Constant(bits) if view == View::Extended(false) => Polynomial::constant(bits as i64),
            Shape::Constant(_) => Polynomial::constant(function.signed_constant(value)? as i64),
            Shape::Binary(BinaryOp::Add, a, b) if distributes => operand(a).plus(&operand(b)),
            Shape::Binary(BinaryOp::Sub, a, b) if distributes => operand(a).minus(&operand(b)),
            Shape::Binary(BinaryOp::Mul, a, b) if distributes => operand(a).times(&operand(b)),
            Shape::Binary(BinaryOp::Shl, a, b) if distributes => {
                operand(a).scaled(1 << function.constant(b).filter(|&amount| amount < width.into())?)
            }
            Shape::Unary(UnaryOp::Neg, a) if distributes => operand(a).scaled(-1),
            Shape::Unary(UnaryOp::Not, a) if view != View::Extended(false) => {
                Polynomial::constant(-1).minus(&operand(a))
            }
            Shape::Convert(Conversion::ZeroExtend, a) => self.integer(function, a, View::Extended(false)),
            Shape::Convert(Conversion::SignExtend, a) if view != View::Extended(false) => {
                self.integer(function, a, View::Extended(true))
            }
            Shape::Convert(Conversion::Truncate, a)
                if view == View::Wrapping && function.lane_bits(a) <= 64 =>
            {
                operand(a)
            }
            Shape::Other => return self.parameter(function, value, view),
            _ => return None,
        })
    }

    /// An unsigned `n - i` or `n - 1 - i` in a loop of `n` iterations, which cannot wrap whatever `n` is.
    fn iterations_left(&mut self, function: &Function, value: Value) -> Option<Polynomial> {
        let width = Some(function.lane_bits(value)).filter(|&width| width < 64 && self.depth <= DEEPEST)?;
        let wrapping = self.integer(function, value, View::Wrapping);
        wrapping.terms.iter().find_map(|(atoms, coefficient)| {
            let (&[Atom::Iteration(owner)], -1) = (&atoms[..], *coefficient) else { return None };
            matches!(function[owner].kind, OpKind::For(_)).then_some(())?;
            let trips =
                Some(function[owner].operands[0]).filter(|&trips| function.lane_bits(trips) == width)?;
            let iteration = Polynomial::atom(Atom::Iteration(owner));
            let rest = wrapping.plus(&iteration).minus(&self.integer(function, trips, View::Wrapping));
            let rest = Some(rest.reduced(width)).filter(|rest| matches!(rest.as_constant(), Some(-1 | 0)))?;
            Some(self.integer(function, trips, View::Extended(false)).minus(&iteration).plus(&rest))
        })
    }

    fn parameter(&mut self, function: &Function, value: Value, view: View) -> Option<Polynomial> {
        if let Some(owner) = self.nest.counted_by(function, value) {
            return (view != View::Extended(true)).then(|| Polynomial::atom(Atom::Iteration(owner)));
        }
        let carried = self.nest.carried(value)?;
        let is_bounded = matches!(view, View::Extended(signed) if self.ranges.is_exact(value, signed));
        let step = if is_bounded {
            self.step(function, value, carried, View::Wrapping)
        } else {
            self.step(function, value, carried, view)
        };
        let travelled = step?.times(&Polynomial::atom(Atom::Iteration(carried.owner)));
        Some(self.integer(function, carried.initial, view).plus(&travelled))
    }

    /// What each iteration adds to the carried integer or pointer `parameter`, if that is invariant.
    fn step(
        &mut self,
        function: &Function,
        parameter: Value,
        carried: Carried,
        view: View,
    ) -> Option<Polynomial> {
        let (mut link, mut step) = (carried.next, Polynomial::default());
        for _ in 0..DEEPEST {
            if link == parameter {
                return Some(step);
            }
            let op = function.defining_op(link).filter(|_| self.distributes(function, link, view))?;
            let is_invariant = |value: &Value| self.nest.is_invariant(*value, carried.owner);
            let (previous, added) = match (&function[op].kind, &function[op].operands[..]) {
                (OpKind::Binary(BinaryOp::Add), &[a, b]) if is_invariant(&a) => {
                    (b, self.integer(function, a, view))
                }
                (OpKind::Binary(BinaryOp::Add), &[a, b]) if is_invariant(&b) => {
                    (a, self.integer(function, b, view))
                }
                (OpKind::Binary(BinaryOp::Sub), &[a, b]) if is_invariant(&b) => {
                    (a, self.integer(function, b, view).scaled(-1))
                }
                (OpKind::Address { .. }, [base, rest @ ..]) if rest.iter().all(is_invariant) => {
                    (*base, self.displacement(function, op))
                }
                _ => return None,
            };
            (link, step) = (previous, step.plus(&added));
        }
        None
    }

    /// What the `Address` operation `op` adds to its base.
    fn displacement(&mut self, function: &Function, op: Op) -> Polynomial {
        let OpKind::Address { offset } = function[op].kind else { unreachable!("not an address") };
        function[op].operands[1..].chunks(2).fold(Polynomial::constant(offset), |sum, pair| {
            let [index, stride] =
                [pair[0], pair[1]].map(|value| self.integer(function, value, View::Wrapping));
            sum.plus(&index.times(&stride))
        })
    }

    pub fn place(&mut self, function: &Function, pointer: Value) -> Place {
        if let Some(known) = self.places.get(&pointer) {
            return known.clone();
        }
        self.depth += 1;
        let found = self.derive_place(function, pointer).filter(|place| place.offset.is_small());
        self.depth -= 1;
        let found = found.unwrap_or(Place { base: pointer, offset: Polynomial::default() });
        self.places.insert(pointer, found.clone());
        found
    }

    fn derive_place(&mut self, function: &Function, pointer: Value) -> Option<Place> {
        let (from, added) = match function.defining_op(pointer) {
            _ if self.depth > DEEPEST => return None,
            Some(op) if matches!(function[op].kind, OpKind::Address { .. }) => {
                (function[op].operands[0], self.displacement(function, op))
            }
            _ => {
                let carried = self.nest.carried(pointer)?;
                let step = self.step(function, pointer, carried, View::Wrapping)?;
                (carried.initial, step.times(&Polynomial::atom(Atom::Iteration(carried.owner))))
            }
        };
        let Place { base, offset } = self.place(function, from);
        Some(Place { base, offset: offset.plus(&added).reduced(function.pointer_bits) })
    }

    /// Whether the trip count of the `For` `op` is the same with a sign as without.
    pub fn counts_in_naturals(&self, function: &Function, op: Op) -> bool {
        let index = function[function[op].regions[0]].parameters[0];
        let most = mask(function.lane_bits(index) - 1) as i128;
        self.ranges.of(function, index).is_some_and(|range| range.unsigned.high < most)
    }

    /// The trip count of the `For` `op`, in the arithmetic of addresses.
    pub fn trips(&mut self, function: &Function, op: Op) -> Polynomial {
        let trips = function[op].operands[0];
        let is_wide = function.lane_bits(trips) >= function.pointer_bits;
        let view =
            if is_wide { View::Wrapping } else { View::Extended(self.counts_in_naturals(function, op)) };
        self.integer(function, trips, view)
    }

    /// The number of loops in which `atom` can change.
    pub fn depth_of(&self, atom: Atom) -> u32 {
        match atom {
            Atom::Signed(value) | Atom::Unsigned(value) => self.nest.depth(value),
            Atom::Iteration(op) => self.nest.level(op),
        }
    }

    /// Splits a polynomial that holds somewhere in the loop `op`.
    pub fn course(&self, polynomial: &Polynomial, op: Op) -> Course {
        let (mut start, mut step, mut varying) =
            (vec![(Vec::new(), polynomial.constant)], Vec::new(), Vec::new());
        for (atoms, coefficient) in &polynomial.terms {
            let (outer, inner): (Vec<Atom>, Vec<Atom>) =
                atoms.iter().partition(|&&atom| self.depth_of(atom) < self.nest.level(op));
            match inner[..] {
                [] => start.push((outer, *coefficient)),
                [Atom::Iteration(owner)] if owner == op => step.push((outer, *coefficient)),
                _ => varying.push((atoms.clone(), *coefficient)),
            }
        }
        Course { start: Polynomial::sum(start), step: Polynomial::sum(step), varying }
    }

    /// The course of a pointer whose base is fixed in the loop `op` and whose offset only steps.
    pub fn steady_course(&self, place: &Place, op: Op) -> Option<Course> {
        let course = self.course(&place.offset, op);
        (self.nest.is_invariant(place.base, op) && course.varying.is_empty()).then_some(course)
    }
}

//! Turns polynomials back into operations, those that change least often first.

use fugato_ir::{BinaryOp, Builder, Flags, Function, Op, OpKind, Type, Value};
use rustc_hash::FxHashMap;

use crate::analysis::evolution::Evolution;
use crate::analysis::nest::Nest;
use crate::analysis::polynomial::{Atom, Polynomial, Term};
use crate::edit::{append, before_end, carry, carry_on, rewrite};

/// A value for the iteration number of each loop. That of a `Loop` is as wide as a pointer.
pub struct Counters(FxHashMap<Op, Value>);

impl Counters {
    /// Makes each `Loop` carry a counter, which `dead` removes unless an expansion uses it.
    pub fn add_to(function: &mut Function) -> Self {
        let (nest, mut counters) = (Nest::new(function), FxHashMap::default());
        rewrite(function, |builder, op| {
            if matches!(builder.function[op].kind, OpKind::For(_)) {
                counters.insert(op, builder.function[builder.function[op].regions[0]].parameters[0]);
            } else if builder.function[op].kind.is_loop() && nest.repeats_only_at_end(builder.function, op) {
                let (zero, one) = (builder.index(0), builder.index(1));
                let counter = carry(builder.function, op, zero);
                let next = before_end(builder, builder.function[op].regions[0], |builder| {
                    builder.binary(BinaryOp::Add, Flags::NONE, counter, one)
                });
                carry_on(builder.function, op, next);
                counters.insert(op, counter);
            }
            append(builder, op);
        });
        Self(counters)
    }

    /// Makes `value` stand for the iteration number of `op`, and returns what did.
    pub fn replace(&mut self, op: Op, value: Value) -> Value {
        self.0.insert(op, value).expect("the loop has a counter")
    }
}

pub struct Expander<'a> {
    pub evolution: &'a Evolution,
    pub counters: &'a Counters,
}

impl Expander<'_> {
    pub fn integer(&self, builder: &mut Builder, polynomial: &Polynomial, ty: Type) -> Value {
        let mut sum = builder.int(ty, 0);
        for (atoms, coefficient) in self.outermost_first(&polynomial.terms) {
            let coefficient = builder.int(ty, (*coefficient).into());
            let product = self.product(builder, coefficient, &self.sorted(atoms));
            sum = builder.binary(BinaryOp::Add, Flags::NONE, sum, product);
        }
        let constant = builder.int(ty, polynomial.constant.into());
        builder.binary(BinaryOp::Add, Flags::NONE, sum, constant)
    }

    /// `base` plus `offset` bytes. Each term gets an `Address` of its own, so that each can be hoisted.
    pub fn pointer(&self, builder: &mut Builder, base: Value, offset: &Polynomial) -> Value {
        let mut pointer = base;
        for (atoms, coefficient) in self.outermost_first(&offset.terms) {
            let atoms = self.sorted(atoms);
            let (&last, rest) = atoms.split_last().expect("a term has an atom");
            let (coefficient, index) =
                (builder.index(*coefficient), self.atom(builder, last, builder.function.index_type()));
            let stride = self.product(builder, coefficient, rest);
            pointer = builder.address(pointer, &[(index, stride)], 0);
        }
        builder.address(pointer, &[], offset.constant)
    }

    fn outermost_first<'t>(&self, terms: &'t [Term]) -> Vec<&'t Term> {
        let mut terms: Vec<&Term> = terms.iter().collect();
        terms.sort_by_key(|term| term.0.iter().map(|&atom| self.evolution.depth_of(atom)).max());
        terms
    }

    fn sorted(&self, atoms: &[Atom]) -> Vec<Atom> {
        let mut atoms = atoms.to_vec();
        atoms.sort_by_key(|&atom| self.evolution.depth_of(atom));
        atoms
    }

    fn product(&self, builder: &mut Builder, first: Value, atoms: &[Atom]) -> Value {
        atoms.iter().fold(first, |product, &atom| {
            let factor = self.atom(builder, atom, builder.ty(first));
            builder.binary(BinaryOp::Mul, Flags::NONE, product, factor)
        })
    }

    fn atom(&self, builder: &mut Builder, atom: Atom, ty: Type) -> Value {
        match atom {
            Atom::Signed(value) => builder.resize(value, ty, true),
            Atom::Unsigned(value) => builder.resize(value, ty, false),
            Atom::Iteration(op) => builder.resize(self.counters.0[&op], ty, false),
        }
    }
}

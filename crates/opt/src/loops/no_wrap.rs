//! Gives a nest whose subscripts may wrap a second version, for sizes at which they cannot.
//!
//! With `uint32_t` variables and 64-bit pointers, `a[i * n + j]` is not affine. The second version masks the sizes,
//! which changes nothing behind its test, and shows their ranges to the analyses.

use fugato_ir::{BinaryOp, Flags, Function, Op, OpKind, Predicate, Type, Value, mask};
use indexmap::IndexSet;
use rustc_hash::FxHashMap;

use super::versions;
use crate::Context;
use crate::analysis::alias::Aliases;
use crate::analysis::evolution::{Evolution, View};
use crate::analysis::nest::has_loops;
use crate::analysis::polynomial::{Atom, Polynomial};
use crate::edit::{Substitution, append, rewrite};

/// A larger nest is not worth a second copy.
const MOST_OPS: usize = 200;
/// The factors of a term share so many bits. The rest are left for its coefficient and for sums.
const TERM_BITS: u32 = 28;

/// The values from outside a nest that its wrapping subscripts are made of.
#[derive(Default)]
struct Sizes {
    values: IndexSet<Value>,
    /// The loops whose counts are among them.
    loops: IndexSet<Op>,
    /// The most factors in one term.
    degree: u32,
}

pub fn run(function: &mut Function, _: Context) -> bool {
    if function.pointer_bits <= 32 || !has_loops(function) {
        return false;
    }
    let mut aliases = Aliases::new(function);
    let mut nests = aliases.evolution.nest.loops.clone();
    nests.retain(|&op| aliases.evolution.nest.level(op) == 1);
    let plans: FxHashMap<Op, Sizes> =
        nests.into_iter().filter_map(|op| Some((op, sizes(function, &mut aliases, op)?))).collect();
    let mut substitution = Substitution::default();
    rewrite(function, |builder, op| {
        let Some(Sizes { values, degree, .. }) = plans.get(&op) else { return append(builder, op) };
        let values = Vec::from_iter(values.iter().copied());
        let most = builder.constant(Type::I32, mask(TERM_BITS / degree));
        // From a test of one value by itself, `simplify` would learn that its mask is idle.
        let all =
            values.iter().fold(most, |all, &value| builder.binary(BinaryOp::Or, Flags::NONE, all, value));
        let are_small = builder.compare(Predicate::Eq, all, most);
        let masked = Vec::from_iter(
            values.iter().map(|&value| builder.binary(BinaryOp::And, Flags::NONE, value, most)),
        );
        versions::branch(builder, &mut substitution, (op, are_small), &values, [&masked, &values]);
    });
    substitution.finish(function);
    !plans.is_empty()
}

/// None if no subscript in the nest `op` would become affine.
fn sizes(function: &Function, aliases: &mut Aliases, op: Op) -> Option<Sizes> {
    let OpKind::For(hints) = function[op].kind else { return None };
    let ops = function.ops_within(function[op].regions[0]);
    (hints.least_trips > 0 && ops.len() <= MOST_OPS).then_some(())?;
    let extents = ops.iter().filter_map(|&inner| aliases.plain_access(function, inner));
    let atoms = extents.flat_map(|(_, extent)| aliases.place(extent).offset.terms).flat_map(|term| term.0);
    let subscripts = IndexSet::<Value>::from_iter(atoms.filter_map(|atom| match atom {
        Atom::Unsigned(value) if !aliases.evolution.nest.is_invariant(value, op) => Some(value),
        _ => None,
    }));
    let mut all = Sizes::default();
    for subscript in subscripts.into_iter().filter(|&subscript| function.ty(subscript) == Type::I32) {
        let (polynomial, mut own) =
            (aliases.evolution.integer(function, subscript, View::Wrapping), Sizes::default());
        if own.add(function, &mut aliases.evolution, op, &polynomial).is_some() {
            all.values.extend(own.values);
            all.degree = all.degree.max(own.degree);
        }
    }
    (!all.values.is_empty()).then_some(all)
}

impl Sizes {
    /// None unless the polynomial is made of words from outside the nest `op`, and of iterations that such words bound.
    fn add(
        &mut self,
        function: &Function,
        evolution: &mut Evolution,
        op: Op,
        polynomial: &Polynomial,
    ) -> Option<()> {
        for (atoms, _) in &polynomial.terms {
            self.degree = self.degree.max(atoms.len() as u32);
            for &atom in atoms {
                match atom {
                    Atom::Iteration(owner) if !self.loops.insert(owner) => {}
                    Atom::Iteration(owner) => {
                        matches!(function[owner].kind, OpKind::For(_)).then_some(())?;
                        let trips = evolution.integer(function, function[owner].operands[0], View::Wrapping);
                        self.add(function, evolution, op, &trips)?;
                    }
                    Atom::Signed(value) | Atom::Unsigned(value) => {
                        (function.ty(value) == Type::I32 && evolution.nest.is_invariant(value, op))
                            .then_some(())?;
                        self.values.insert(value);
                    }
                }
            }
        }
        Some(())
    }
}

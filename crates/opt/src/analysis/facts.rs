//! What the back end may assume about the accesses of a loop, in terms of the pointers they go through.

use std::cell::RefCell;

use fugato_ir::{Function, Op, OpKind, Value};
use indexmap::IndexMap;
use rustc_hash::FxHashSet;

use super::alias::{Aliases, Touch};

/// A loop with more pairs of accesses than this gets no facts.
const MOST_PAIRS: usize = 1 << 16;

/// A pointer here is a parameter of the loop's body, or is defined outside the loop. An access goes
/// through it if its address is that pointer, or an `Address` in the loop that is built on it.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct LoopFacts {
    /// Each entry lists groups of pointers. In one run of the loop, no access through a pointer of one
    /// group overlaps an access through a pointer of another.
    pub disjoint: Vec<Vec<Vec<Value>>>,
}

pub struct MemoryFacts<'a> {
    function: &'a Function,
    aliases: RefCell<Aliases>,
}

/// An access, and whether every iteration of a counted loop makes it.
type Use = (Touch, bool);

impl<'a> MemoryFacts<'a> {
    pub fn new(function: &'a Function) -> Self {
        Self { function, aliases: RefCell::new(Aliases::new(function)) }
    }

    /// For each pointer that the loop `op` writes through, the others that stay clear of it.
    pub fn of_loop(&self, op: Op) -> LoopFacts {
        let pointers = self.uses_by_pointer(op);
        let count: usize = pointers.values().map(Vec::len).sum();
        let is_written = |uses: &[Use]| uses.iter().any(|(touch, _)| touch.writes);
        let written: usize = pointers.values().filter(|uses| is_written(uses)).map(Vec::len).sum();
        let mut facts = LoopFacts::default();
        if count * written > MOST_PAIRS {
            return facts;
        }
        for (index, (&pointer, uses)) in pointers.iter().enumerate().filter(|(_, (_, uses))| is_written(uses))
        {
            let is_new = |other: usize| other > index || (other < index && !is_written(&pointers[other]));
            let clear = pointers.iter().enumerate().filter(|&(other, (_, others))| {
                is_new(other) && uses.iter().all(|&a| others.iter().all(|&b| self.are_apart(op, a, b)))
            });
            let clear: Vec<Value> = clear.map(|(_, (&other, _))| other).collect();
            if !clear.is_empty() {
                facts.disjoint.push(vec![vec![pointer], clear]);
            }
        }
        facts
    }

    fn uses_by_pointer(&self, op: Op) -> IndexMap<Value, Vec<Use>> {
        let (function, aliases) = (self.function, self.aliases.borrow());
        let (region, nest) = (function[op].regions[0], &aliases.evolution.nest);
        let is_counted = matches!(function[op].kind, OpKind::For(_));
        let unconditional: FxHashSet<Op> =
            function[region].ops.iter().copied().filter(|_| is_counted).collect();
        let mut pointers = IndexMap::<Value, Vec<Use>>::new();
        for access in function.ops_within(region) {
            if !matches!(function[access].kind, OpKind::Load(_) | OpKind::Store(_)) {
                continue;
            }
            let mut pointer = function[access].operands[0];
            while let Some(address) =
                function.defining_op(pointer).filter(|_| !nest.is_invariant(pointer, op))
                && matches!(function[address].kind, OpKind::Address { .. })
            {
                pointer = function[address].operands[0];
            }
            let steps =
                || nest.carried(pointer).is_some_and(|carried| self.is_built_on(carried.next, pointer));
            if nest.is_invariant(pointer, op) || (function[region].parameters.contains(&pointer) && steps()) {
                pointers
                    .entry(pointer)
                    .or_default()
                    .push((aliases.touches(access)[0], unconditional.contains(&access)));
            }
        }
        pointers
    }

    fn is_built_on(&self, pointer: Value, base: Value) -> bool {
        let address = self.function.defining_op(pointer).map(|op| &self.function[op]);
        address.is_some_and(|address| {
            matches!(address.kind, OpKind::Address { .. }) && address.operands[0] == base
        })
    }

    fn are_apart(&self, op: Op, (a, a_always): Use, (b, b_always): Use) -> bool {
        let mut aliases = self.aliases.borrow_mut();
        let extents = a.extent.zip(b.extent).filter(|_| a_always && b_always);
        !aliases.may_overlap(a.anywhere(), b.anywhere())
            || extents.is_some_and(|(a, b)| aliases.never_meet(self.function, op, a, b))
    }
}

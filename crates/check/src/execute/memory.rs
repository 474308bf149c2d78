//! Symbolic memory: the stores since the last cut, and every byte that was touched.
//!
//! A store or load names all earlier stores that may overlap it. So two orders of the same accesses give
//! the same terms exactly when only accesses that are known to be disjoint have changed places.

use fugato_base::Span;

use super::Context;
use crate::arithmetic::{Extent, Facts};
use crate::term::{Node, Term, Terms};

#[derive(Clone, Debug)]
pub struct Memory {
    /// The contents at the last cut.
    pub initial: Term,
    /// What some bytes of those contents are known to be.
    pub cells: Vec<(Extent, Term)>,
    /// Oldest first.
    pub stores: Vec<Store>,
    pub touched: Vec<Touch>,
    /// What the rewritten code keeps below the original's stack. It is no part of the memory proper.
    pub scratch: Vec<(Extent, Term)>,
}

#[derive(Clone, Copy, Debug)]
pub struct Store {
    pub term: Term,
    pub extent: Extent,
    pub value: Term,
    pub guard: Term,
    pub span: Span,
}

#[derive(Clone, Copy, Debug)]
pub struct Touch {
    pub extent: Extent,
    pub guard: Term,
    pub must_be_aligned: bool,
    /// Whether it lies below the stack pointer, where an interrupt may write at any time.
    pub is_below_stack: bool,
    pub span: Span,
}

/// Where `part` starts in `whole`, if all of it lies there.
pub fn place_within(terms: &Terms, part: Extent, whole: Extent) -> Option<u32> {
    let start = u32::try_from(terms.distance(whole.address, part.address)?).ok()?;
    (start.checked_add(part.bytes)? <= whole.bytes).then_some(start)
}

impl Memory {
    pub fn new(initial: Term) -> Self {
        Self { initial, cells: Vec::new(), stores: Vec::new(), touched: Vec::new(), scratch: Vec::new() }
    }

    pub fn load(&self, context: &mut Context, facts: &mut Facts, extent: Extent, guard: Term) -> Term {
        let overlapping = self.overlapping(context, facts, extent, guard);
        let terms = &mut context.terms;
        if let Some(last) = overlapping.last().filter(|last| last.guard == Term::TRUE || last.guard == guard)
            && let Some(start) = place_within(terms, extent, last.extent)
        {
            return terms.extract(last.value, start * 8, extent.bytes * 8);
        }
        let cell = self.cells.iter().find(|(known, _)| *known == extent);
        if let Some(&(_, value)) = cell.filter(|_| overlapping.is_empty()) {
            return value;
        }
        terms.intern(
            Node::Load { address: extent.address, initial: self.initial, stores: sorted_terms(&overlapping) },
            extent.bytes * 8,
        )
    }

    pub fn store(
        &mut self,
        context: &mut Context,
        facts: &mut Facts,
        address: Term,
        value: Term,
        guard: Term,
        span: Span,
    ) {
        let extent = Extent { address, bytes: context.terms.width(value) / 8 };
        let follows = sorted_terms(&self.overlapping(context, facts, extent, guard));
        let value = context.terms.assuming(value, guard, true);
        let term = context.terms.intern(Node::Store { address, value, guard, follows }, 0);
        self.stores.push(Store { term, extent, value, guard, span });
    }

    /// A store on the other way of a branch does not count.
    fn overlapping(
        &self,
        context: &mut Context,
        facts: &mut Facts,
        extent: Extent,
        guard: Term,
    ) -> Vec<&Store> {
        let Context { terms, reasoner, .. } = context;
        context.work += self.stores.len() as u64 / 8;
        let opposite = terms.not(guard);
        self.stores
            .iter()
            .filter(|store| {
                store.guard != opposite && !reasoner.are_disjoint(terms, facts, extent, store.extent)
            })
            .collect()
    }

    pub fn load_scratch(&self, terms: &mut Terms, extent: Extent) -> Option<Term> {
        let (start, value) = self
            .scratch
            .iter()
            .find_map(|&(slot, value)| Some((place_within(terms, extent, slot)?, value)))?;
        Some(terms.extract(value, start * 8, extent.bytes * 8))
    }

    pub fn store_scratch(&mut self, terms: &Terms, address: Term, value: Term) {
        let extent = Extent { address, bytes: terms.width(value) / 8 };
        let is_apart = |slot: Extent| {
            terms
                .distance(slot.address, address)
                .is_some_and(|gap| gap >= slot.bytes.into() || -gap >= extent.bytes.into())
        };
        self.scratch.retain(|&(slot, _)| is_apart(slot));
        self.scratch.push((extent, value));
    }

    /// The first of its stores that `other` has not made in the same way.
    pub fn first_store_not_in(&self, other: &Self) -> Option<&Store> {
        let theirs = sorted_terms(&Vec::from_iter(&other.stores));
        self.stores.iter().find(|store| theirs.binary_search(&store.term).is_err())
    }

    /// Its accesses to bytes that `other` may not have touched.
    pub fn touches_not_in(&self, other: &Self, terms: &Terms) -> Vec<Touch> {
        let exact: rustc_hash::FxHashSet<_> = other.touched.iter().map(Touch::key).collect();
        let is_new = |touch: &&Touch| !exact.contains(&touch.key()) && !other.covers(terms, touch);
        self.touched.iter().filter(is_new).copied().collect()
    }

    /// Whether the touch cannot fault unless one of its own does.
    pub fn covers(&self, terms: &Terms, touch: &Touch) -> bool {
        let candidates = self.touched.iter().filter(|own| {
            (own.guard == Term::TRUE || own.guard == touch.guard)
                && (own.is_below_stack || !touch.is_below_stack)
        });
        let bytes = touch.extent.bytes;
        if touch.must_be_aligned {
            let is_aligned_part = |own: &Touch| {
                let start = place_within(terms, touch.extent, own.extent);
                start.is_some_and(|start| {
                    own.must_be_aligned
                        && start.is_multiple_of(bytes)
                        && own.extent.bytes.is_multiple_of(bytes)
                })
            };
            return candidates.into_iter().any(is_aligned_part);
        }
        let span_of = |own: &Touch| {
            let start = terms.distance(touch.extent.address, own.extent.address)?;
            Some(start..start + i128::from(own.extent.bytes))
        };
        let spans: Vec<_> = candidates.filter_map(span_of).collect();
        (0..bytes.into()).all(|byte| spans.iter().any(|span| span.contains(&byte)))
    }
}

impl Touch {
    fn key(&self) -> (Extent, Term, bool, bool) {
        (self.extent, self.guard, self.must_be_aligned, self.is_below_stack)
    }
}

fn sorted_terms(stores: &[&Store]) -> Box<[Term]> {
    let mut terms: Box<[Term]> = stores.iter().map(|store| store.term).collect();
    terms.sort_unstable();
    terms
}

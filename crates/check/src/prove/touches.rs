//! The rewritten code may touch memory only where that cannot fault unless the original does.
//!
//! That holds for bytes that the original has touched or surely will, and for the rest of their granules.

use std::collections::hash_map::Entry;

use rustc_hash::FxHashMap;

use super::paths::Path;
use super::{Outcome, Prover};
use crate::execute::{Memory, Touch};
use crate::term::Term;
use crate::{Side, Unproven};

impl Prover<'_, '_> {
    pub(super) fn match_touches(&mut self, path: &Path) -> Outcome {
        let mut ahead: FxHashMap<Term, Memory> = FxHashMap::default();
        for touch in path.after.memory.touches_not_in(&path.before.memory, &self.context.terms) {
            let mut is_safe = path.facts.lookup(&self.context.terms, touch.guard) == Some(false);
            for condition in [Term::TRUE, touch.guard] {
                if is_safe {
                    break;
                }
                let safe = match ahead.entry(condition) {
                    Entry::Occupied(known) => known.into_mut(),
                    Entry::Vacant(new) => new.insert(self.memory_ahead(path, condition)?),
                };
                is_safe = safe.covers(&self.context.terms, &touch) || self.shares_granule(path, &touch, safe);
            }
            if !is_safe {
                let (bytes, address) = (touch.extent.bytes, self.context.terms.show(touch.extent.address));
                let place = if touch.is_below_stack { " while they lie below the stack pointer" } else { "" };
                let message = format!("the original does not touch the {bytes} bytes at `{address}`{place}");
                return Err(Unproven::at(Side::After, touch.span, message));
            }
        }
        Ok(())
    }

    /// Whether the touch is aligned, within a block that holds a byte that is surely touched.
    fn shares_granule(&mut self, path: &Path, touch: &Touch, safe: &Memory) -> bool {
        let (terms, address) = (&mut self.context.terms, touch.extent.address);
        let granule = u64::from(self.context.machine.memory.granule);
        let Some((place, block)) = path.facts.alignment(terms, address, granule) else { return false };
        let bytes = u64::from(touch.extent.bytes);
        let is_in_block = |other: &Touch| {
            let start = terms.distance(address, other.extent.address).map(|gap| gap + i128::from(place));
            other.guard == Term::TRUE && start.is_some_and(|start| (0..i128::from(block)).contains(&start))
        };
        block.is_multiple_of(bytes)
            && place.is_multiple_of(bytes)
            && !touch.is_below_stack
            && safe.touched.iter().any(is_in_block)
    }
}

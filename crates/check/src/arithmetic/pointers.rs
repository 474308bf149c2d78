//! What the facts of a path say about addresses: their alignment, and the groups that a `noalias` names.

use fugato_machine::meaning::Operator::{And, Equal};

use super::{Fact, Facts};
use crate::term::{Term, Terms};

/// An atom and its factor.
type Addend = (Term, u64);

/// The addends of each pointer that one `noalias` names, with its group.
pub(super) type Separation = Vec<(Vec<Addend>, usize)>;

impl Facts {
    /// Assumes that addresses made from pointers of different groups never overlap.
    pub fn separate(&mut self, terms: &Terms, pointers: &[(Term, usize)]) {
        self.separations
            .push(pointers.iter().map(|&(pointer, group)| (terms.addends(pointer), group)).collect());
    }

    pub(super) fn are_separated(&self, terms: &Terms, one: Term, other: Term) -> bool {
        self.separations.iter().any(|pointers| {
            let [one, other] = [one, other].map(|address| group_of(&terms.addends(address), pointers));
            one.is_some() && other.is_some() && one != other
        })
    }

    /// The largest block, up to `most` bytes, in which the address has a known place. Gives that place and the size.
    pub fn alignment(&self, terms: &mut Terms, address: Term, most: u64) -> Option<(u64, u64)> {
        let mut known = |fact: &Fact| {
            let &Fact::Holds(condition) = fact else { return None };
            let (Equal, [low_bits, zero, _]) = terms.as_apply(condition)? else { return None };
            let (And, [aligned, mask, _]) = terms.as_apply(low_bits)? else { return None };
            let block = 1 << terms.as_constant(mask)?.trailing_ones().min(most.trailing_zeros()).min(32);
            if terms.as_constant(zero) != Some(0) || terms.width(aligned) != terms.width(address) {
                return None;
            }
            let offset = terms.subtract(address, aligned);
            let keeps_place = terms.addends(offset).iter().all(|(_, factor)| factor % block == 0);
            keeps_place.then(|| (terms.split_offset(offset).1 % block, block))
        };
        self.assumed.iter().filter_map(&mut known).max_by_key(|&(_, block)| block)
    }
}

/// An address is made from the longest pointer whose atoms it has, if no pointer of another group suits it as well. The rows
/// of one array differ only in their factors, so those decide between pointers that are equally long.
fn group_of(address: &[Addend], pointers: &Separation) -> Option<usize> {
    let has_atom = |&(atom, _): &Addend| address.iter().any(|own| own.0 == atom);
    let within = || pointers.iter().filter(|(own, _)| !own.is_empty() && own.iter().all(has_atom));
    let rank = |own: &[Addend]| (own.len(), own.iter().all(|addend| address.contains(addend)));
    let (best, group) = within().max_by_key(|(own, _)| rank(own))?;
    within().all(|(own, other)| other == group || rank(own) < rank(best)).then_some(*group)
}

//! What the facts of a path say about addresses: their alignment, and the groups that a `noalias` names.

use fugato_machine::meaning::Operator::{And, Equal};

use super::{Fact, Facts};
use crate::term::{Term, Terms};

/// The atoms of each pointer that one `noalias` names, with its group.
pub(super) type Separation = Vec<(Vec<Term>, usize)>;

impl Facts {
    /// Assumes that addresses made from pointers of different groups never overlap.
    pub fn separate(&mut self, terms: &Terms, pointers: &[(Term, usize)]) {
        self.separations
            .push(pointers.iter().map(|&(pointer, group)| (atoms(terms, pointer), group)).collect());
    }

    pub(super) fn are_separated(&self, terms: &Terms, one: Term, other: Term) -> bool {
        self.separations.iter().any(|pointers| {
            let [one, other] = [one, other].map(|address| group_of(&atoms(terms, address), pointers));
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

fn atoms(terms: &Terms, sum: Term) -> Vec<Term> {
    terms.addends(sum).into_iter().map(|(atom, _)| atom).collect()
}

/// An address is made from the longest pointer whose atoms it has, if no pointer of another group is as long.
fn group_of(address: &[Term], pointers: &Separation) -> Option<usize> {
    let within = || {
        pointers.iter().filter(|(own, _)| !own.is_empty() && own.iter().all(|atom| address.contains(atom)))
    };
    let (longest, group) = within().max_by_key(|(own, _)| own.len())?;
    within().all(|(own, other)| other == group || own.len() < longest.len()).then_some(*group)
}

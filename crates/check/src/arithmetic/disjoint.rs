//! Whether two accesses cannot overlap, from the values that the distance between them may take.

use std::rc::Rc;

use super::polyhedron::Interval;
use super::{Fact, Facts, Reasoner, atom_bounds, compared_terms};
use crate::term::{Node, Term, Terms, signed};

/// An atom that varies by no more than this is an index into a table.
const WIDEST_INDEX: i128 = 1 << 24;

/// Some bytes of memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Extent {
    pub address: Term,
    pub bytes: u32,
}

impl Reasoner {
    pub fn are_disjoint(
        &mut self,
        terms: &mut Terms,
        facts: &mut Facts,
        first: Extent,
        second: Extent,
    ) -> bool {
        let width = terms.width(first.address);
        let ((first_base, first_offset), (second_base, second_offset)) =
            (terms.split_offset(first.address), terms.split_offset(second.address));
        let offset = signed(first_offset.wrapping_sub(second_offset), width);
        // From the end of the second to the start of the first, going up and perhaps around.
        let clears = |gap: &Interval| {
            gap.is_bounded() && {
                let least = (gap.least + offset - i128::from(second.bytes)).rem_euclid(1 << width);
                least + (gap.most - gap.least) + i128::from(first.bytes + second.bytes) <= 1 << width
            }
        };
        if first_base == second_base {
            return clears(&Interval { least: 0, most: 0 });
        }
        if facts.are_separated(terms, first.address, second.address) {
            return true;
        }
        if let Some(gaps) = facts.gaps.get(&(first_base, second_base)) {
            return gaps.iter().all(clears);
        }
        let zero = terms.constant(0, width);
        let difference = terms.subtract(first_base.unwrap_or(zero), second_base.unwrap_or(zero));
        let gaps = self.gaps(terms, facts, difference);
        facts.gaps.insert((first_base, second_base), gaps.clone());
        gaps.iter().all(clears)
    }

    /// Table indices that no fact mentions only widen the result, so all loaded indices share one question.
    fn gaps(&mut self, terms: &mut Terms, facts: &Facts, difference: Term) -> Rc<[Interval]> {
        let width = terms.width(difference);
        let (mut rest, mut spread) = (Vec::new(), Interval { least: 0, most: 0 });
        for (atom, coefficient) in terms.addends(difference) {
            match atom_bounds(terms, atom)
                .filter(|bounds| bounds.most.abs().max(bounds.least.abs()) <= WIDEST_INDEX)
            {
                Some(bounds) if !self.is_mentioned(terms, facts, atom, difference) => {
                    let ends = [bounds.least, bounds.most].map(|end| end * signed(coefficient, width));
                    spread.least += ends[0].min(ends[1]);
                    spread.most += ends[0].max(ends[1]);
                }
                _ => rest.push((atom, coefficient)),
            }
        }
        let rest = terms.sum(rest, 0, width);
        let widen = |&range: &Interval| match range.is_bounded() {
            true => Interval { least: range.least + spread.least, most: range.most + spread.most },
            false => range,
        };
        let guards = self.guards(terms, facts, rest);
        self.residues(terms, guards, rest).iter().map(widen).collect()
    }

    /// Whether some fact relates the atom to the rest of the sum.
    fn is_mentioned(&mut self, terms: &mut Terms, facts: &Facts, atom: Term, sum: Term) -> bool {
        let (own, all) = (self.roots(terms, atom), self.roots(terms, sum));
        facts.assumed.iter().any(|&fact| {
            let roots = self.fact_roots(terms, fact);
            roots.iter().any(|root| own.contains(root))
                && (own == all || roots.iter().any(|root| all.contains(root) && !own.contains(root)))
        })
    }

    /// The facts that may bound the distance between two addresses.
    fn guards(&mut self, terms: &mut Terms, facts: &Facts, distance: Term) -> Vec<Fact> {
        let mut scope = self.roots(terms, distance).to_vec();
        let own = Vec::from_iter(
            scope.iter().copied().filter(|&root| !matches!(terms.node(root), Node::Passes(_))),
        );
        let opposite = terms.scale(distance, u64::MAX);
        let (mut direct, mut depends_on_count) = (Vec::new(), own.len() < scope.len());
        for &fact in &facts.assumed {
            let Fact::Holds(condition) = fact else { continue };
            let sides = Vec::from_iter(
                compared_terms(terms, condition).into_iter().filter_map(|side| terms.split_offset(side).0),
            );
            let roots = self.roots(terms, condition);
            match sides[..] {
                [side] if side == distance || side == opposite => direct.push(fact),
                // Streams of two strides: their distance is compared with what the count lets it become.
                [_, _, ..] if own.iter().all(|root| roots.contains(root)) => {
                    scope.extend(roots.iter());
                    depends_on_count = true;
                }
                _ => {}
            }
        }
        if !direct.is_empty() && !depends_on_count {
            return direct;
        }
        let relevant = self.relevant(terms, facts, scope);
        match self.sweep_guards(terms, facts, &relevant, [distance, opposite]) {
            Some(own) => facts
                .assumed
                .iter()
                .copied()
                .filter(|fact| own.contains(fact) || direct.contains(fact))
                .collect(),
            None => relevant,
        }
    }

    /// The guards that compare just this distance with a count, and the facts about that count. Guards of other
    /// streams over the same registers would only use up the solver's cases.
    fn sweep_guards(
        &mut self,
        terms: &mut Terms,
        facts: &Facts,
        relevant: &[Fact],
        distances: [Term; 2],
    ) -> Option<Vec<Fact>> {
        let mut passes = self.roots(terms, distances[0]).to_vec();
        passes.retain(|&root| matches!(terms.node(root), Node::Passes(_)));
        let (mut guards, mut scope) = (Vec::new(), passes.clone());
        for &fact in relevant {
            let Fact::Holds(condition) = fact else { continue };
            let [limit, gap] = compared_terms(terms, condition)[..] else { continue };
            if terms.width(gap) != terms.width(distances[0]) || terms.as_constant(limit).is_some() {
                continue;
            }
            let count = self.roots(terms, limit);
            let is_about_distance = distances.into_iter().any(|distance| {
                let rest = terms.subtract(gap, distance);
                self.roots(terms, rest).iter().all(|root| count.contains(root) || passes.contains(root))
            });
            if is_about_distance {
                guards.push(fact);
                scope.extend(count.iter());
            }
        }
        guards.first()?;
        guards.extend(self.relevant(terms, facts, scope));
        Some(guards)
    }
}

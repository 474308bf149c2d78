//! Which accesses of a region must keep their order, and which are neighbours.

use fugato_asm::routine::Memory;
use fugato_machine::Machine;

use super::graph::Graph;

/// More accesses than this in a row would hold too many registers at once.
const LARGEST_CLUSTER: usize = 4;

pub(super) struct Access {
    pub node: usize,
    pub is_store: bool,
    bytes: i64,
    facts: Memory,
}

pub(super) fn accesses(machine: &Machine, graph: &Graph) -> Vec<Access> {
    let access = |node: usize| {
        let meaning = machine.meaning(graph.nodes[node].1);
        let bytes = meaning.accesses.iter().map(|access| i64::from(access.bytes)).sum();
        (bytes > 0).then(|| Access { node, is_store: meaning.stores(), bytes, facts: graph.op(node).memory })
    };
    (0..graph.nodes.len()).filter_map(access).collect()
}

impl Access {
    pub fn conflicts_with(&self, other: &Self) -> bool {
        let (own, theirs) = (&self.facts, &other.facts);
        let differ = |a: Option<u32>, b: Option<u32>| a.zip(b).is_some_and(|(a, b)| a != b);
        let may_overlap = match self.distance_to(other) {
            Some(distance) => -other.bytes < distance && distance < self.bytes,
            None => !differ(own.object, theirs.object) && !differ(own.class, theirs.class),
        };
        let may_change = (self.is_store || other.is_store) && !own.is_constant && !theirs.is_constant;
        own.is_volatile || theirs.is_volatile || (may_change && may_overlap)
    }

    fn distance_to(&self, other: &Self) -> Option<i64> {
        let ((base, offset), (other_base, other_offset)) = self.facts.address.zip(other.facts.address)?;
        (base == other_base).then(|| other_offset.wrapping_sub(offset))
    }
}

/// Runs of loads, or of stores, of one size and at consecutive addresses.
pub(super) fn clusters(mut accesses: Vec<Access>) -> Vec<Vec<usize>> {
    accesses.retain(|access| access.facts.address.is_some() && !access.facts.is_volatile);
    accesses.sort_by_key(|access| (access.is_store, access.bytes, access.facts.address));
    let is_next = |a: &Access, b: &Access| {
        (a.is_store, a.bytes) == (b.is_store, b.bytes) && a.distance_to(b) == Some(a.bytes)
    };
    let runs =
        accesses.chunk_by(is_next).flat_map(|run| run.chunks(LARGEST_CLUSTER)).filter(|run| run.len() > 1);
    runs.map(|run| run.iter().map(|access| access.node).collect()).collect()
}

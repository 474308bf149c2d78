//! Builds a meaning's graph: shares equal nodes, folds constants and bit plumbing, drops what is unused.

use rustc_hash::FxHashMap;

use super::{Meaning, Node, NodeId, Operator, mask};

#[derive(Default)]
pub(super) struct Builder {
    pub meaning: Meaning,
    known: FxHashMap<(Node, u32), NodeId>,
}

impl Builder {
    pub fn add(&mut self, node: Node, width: u32) -> NodeId {
        *self.known.entry((node, width)).or_insert_with(|| {
            self.meaning.nodes.push((node, width));
            NodeId(self.meaning.nodes.len() as u32 - 1)
        })
    }

    pub fn width(&self, id: NodeId) -> u32 {
        self.meaning.width(id)
    }

    pub fn total_width(&self, pieces: &[NodeId]) -> u32 {
        pieces.iter().map(|&piece| self.width(piece)).sum()
    }

    pub fn constant(&mut self, value: u128, width: u32) -> NodeId {
        self.add(Node::Constant(value & mask(width)), width)
    }

    pub fn constant_value(&self, id: NodeId) -> Option<u128> {
        if let Node::Constant(value) = self.meaning.node(id) { Some(value) } else { None }
    }

    pub fn apply(&mut self, operator: Operator, given: &[NodeId], width: u32) -> NodeId {
        // Unused arguments repeat the first, so that evaluation need not look at the arity.
        let arguments: [NodeId; 3] = std::array::from_fn(|at| *given.get(at).unwrap_or(&given[0]));
        let constants = arguments.map(|argument| self.constant_value(argument));
        if let [Some(a), Some(b), Some(c)] = constants {
            return self.constant(operator.apply([a, b, c], self.width(arguments[0]), width), width);
        }
        use Operator::*;
        let [first, second, third] = arguments;
        match (operator, self.meaning.node(first), constants) {
            (ZeroExtend | SignExtend | Extract { low: 0 }, _, _) if self.width(first) == width => first,
            (Add | Subtract | Or | Xor | ShiftLeft | ShiftRight | ShiftRightSigned, _, [_, Some(0), _]) => {
                first
            }
            (Not, Node::Apply(Not, [inner, ..]), _) => inner,
            (Select, _, [Some(condition), ..]) => {
                if condition == 1 {
                    second
                } else {
                    third
                }
            }
            (Extract { low }, Node::Apply(inner_operator, [inner, high, _]), _) => {
                let split = self.width(inner);
                match inner_operator {
                    Extract { low: inner_low } => self.extract(inner, low + inner_low, width),
                    Concat | ZeroExtend | SignExtend if low + width <= split => {
                        self.extract(inner, low, width)
                    }
                    Concat if low >= split => self.extract(high, low - split, width),
                    _ => self.add(Node::Apply(operator, arguments), width),
                }
            }
            _ => self.add(Node::Apply(operator, arguments), width),
        }
    }

    pub fn extract(&mut self, whole: NodeId, low: u32, width: u32) -> NodeId {
        self.apply(Operator::Extract { low }, &[whole], width)
    }

    /// The pieces that make up `width` bits from bit `low` of a value that is given low piece first.
    pub fn slice(&mut self, pieces: &[NodeId], low: u32, width: u32) -> Vec<NodeId> {
        let mut slice = Vec::new();
        let mut start = 0;
        for &piece in pieces {
            let end = start + self.width(piece);
            let (from, to) = (low.max(start), (low + width).min(end));
            if from < to {
                slice.push(self.extract(piece, from - start, to - from));
            }
            start = end;
        }
        slice
    }

    /// One node for pieces that are no wider than [`super::PIECE_BITS`] together.
    pub fn join(&mut self, pieces: &[NodeId]) -> NodeId {
        pieces[1..].iter().fold(pieces[0], |low, &high| {
            let width = self.width(low) + self.width(high);
            self.apply(Operator::Concat, &[low, high], width)
        })
    }

    /// The same bits, regrouped into nodes of `width` bits; the last may be narrower.
    pub fn regroup(&mut self, pieces: &[NodeId], width: u32) -> Vec<NodeId> {
        let starts = (0..self.total_width(pieces)).step_by(width as usize);
        starts
            .map(|low| {
                let slice = self.slice(pieces, low, width);
                self.join(&slice)
            })
            .collect()
    }

    /// Drops the nodes and reads that no effect depends on.
    pub fn finish(self) -> Meaning {
        let mut meaning = self.meaning;
        let mut used = vec![false; meaning.nodes.len()];
        for_each_root(&mut meaning, |root| used[root.0 as usize] = true);
        for at in (0..used.len()).rev() {
            if let (true, Node::Apply(_, arguments)) = (used[at], meaning.nodes[at].0) {
                arguments.iter().for_each(|argument| used[argument.0 as usize] = true);
            }
        }

        let (nodes, reads) = (std::mem::take(&mut meaning.nodes), std::mem::take(&mut meaning.reads));
        let mut renumbered = vec![NodeId::default(); nodes.len()];
        for (at, (node, width)) in nodes.into_iter().enumerate().filter(|(at, _)| used[*at]) {
            let mut kept_read = |port: usize| {
                meaning.reads.iter().position(|kept| *kept == reads[port]).unwrap_or_else(|| {
                    meaning.reads.push(reads[port].clone());
                    meaning.reads.len() - 1
                })
            };
            let node = match node {
                Node::Apply(operator, arguments) => {
                    Node::Apply(operator, arguments.map(|id| renumbered[id.0 as usize]))
                }
                Node::Read(port) => Node::Read(kept_read(port)),
                Node::Piece { port, number } => Node::Piece { port: kept_read(port), number },
                other => other,
            };
            renumbered[at] = NodeId(meaning.nodes.len() as u32);
            meaning.nodes.push((node, width));
        }
        for_each_root(&mut meaning, |root| *root = renumbered[root.0 as usize]);
        meaning
    }
}

fn for_each_root(meaning: &mut Meaning, mut visit: impl FnMut(&mut NodeId)) {
    for write in &mut meaning.writes {
        write.guard.iter_mut().chain([&mut write.value]).chain(&mut write.upper).for_each(&mut visit);
    }
    for access in &mut meaning.accesses {
        access
            .guard
            .iter_mut()
            .chain([&mut access.address])
            .chain(access.stored.iter_mut().flatten())
            .for_each(&mut visit);
    }
    meaning.prefetches.iter_mut().for_each(&mut visit);
    for branch in &mut meaning.branches {
        branch.guard.iter_mut().chain([&mut branch.target]).for_each(&mut visit);
    }
}

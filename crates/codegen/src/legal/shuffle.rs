//! Shuffles of vectors in ordinary registers: as one instruction, by a table, or lane by lane.

use super::Builder;
use crate::graph::{Id, Lanes, Op, Shape, Term};

impl Builder<'_> {
    /// Lanes of `source`, as many as a power of two. Where an index is missing, any value will do.
    pub fn shuffle(&mut self, source: Id, lane: u32, indices: &[Option<u32>]) -> Id {
        let shape = Shape::vector(lane, indices.len() as u32);
        let wanted = || (0..).zip(indices).filter_map(|(at, index): (u32, _)| Some((at, (*index)?)));
        let Some((first_at, first)) = wanted().next() else {
            return self.graph().leaf(Op::Undefined, shape.bits);
        };
        if first % shape.count() == first_at && wanted().all(|(at, index)| index + first_at == first + at) {
            return self.graph().extract(source, (first - first_at) * lane, shape.bits);
        }
        if wanted().all(|(_, index)| index == first) {
            let value = self.lane(source, lane, first);
            return self.make(Op::Splat, shape, &[value]);
        }
        if let Some(long) = self.widths.long.filter(|&long| shape.bits >= long && self.is_long_lane(lane)) {
            return self.shuffle_long(source, lane, indices, long);
        }
        let piece_bits = (self.bits(source) / 2).max(shape.bits).min(self.widths.vector).max(lane);
        let each = piece_bits / lane;
        let mut pieces = Vec::from_iter(wanted().map(|(_, index)| index / each));
        pieces.sort();
        pieces.dedup();
        if shape.bits == piece_bits
            && pieces.len() == 3
            && piece_bits == self.widths.vector
            && self.has_table_of(3 * piece_bits)
        {
            return self.by_table(source, shape, indices, &pieces);
        }
        if shape.bits > piece_bits || pieces.len() > 2 || each > 16 {
            let (low, high) = indices.split_at(indices.len() / 2);
            let halves = [self.shuffle(source, lane, low), self.shuffle(source, lane, high)];
            return self.join(&halves);
        }
        let mut lanes = Lanes([Lanes::ANY; 16]);
        wanted().for_each(|(at, index)| {
            lanes.0[at as usize] = (index % each + each * u32::from(index / each != pieces[0])) as u8
        });
        let source = self.fit(source, self.bits(source).max(piece_bits));
        let sources = Vec::from_iter(pieces.iter().map(|&piece| self.lane(source, piece_bits, piece)));
        let shuffled = self.graph().make(Op::Shuffle(lanes), Shape { lane, bits: piece_bits }, &sources);
        self.fit(shuffled, shape.bits)
    }

    /// Whether one instruction looks bytes up in a table of so many bits.
    pub fn has_table_of(&self, bits: u32) -> bool {
        self.patterns.does(Op::Lookup, Shape { lane: 8, bits: self.widths.vector }, bits)
    }

    /// The table is made of those `pieces` of the source, which are registers.
    fn by_table(&mut self, source: Id, shape: Shape, indices: &[Option<u32>], pieces: &[u32]) -> Id {
        let (size, each) = (shape.lane / 8, shape.count());
        let from = |byte: u32| {
            let index = indices[(byte / size) as usize]?;
            let piece = pieces.iter().position(|&piece| piece == index / each)? as u32;
            Some((piece * each + index % each) * size + byte % size)
        };
        let bytes = Shape { lane: 8, ..shape };
        let control =
            (0..bytes.count()).fold(0, |all, byte| all | u128::from(from(byte).unwrap_or(0)) << (8 * byte));
        let registers = Vec::from_iter(pieces.iter().map(|&piece| self.lane(source, shape.bits, piece)));
        let table =
            self.graph().verbatim(Op::Concat, Shape::scalar(shape.bits * pieces.len() as u32), &registers);
        let control = self.graph().constant(control, shape.bits);
        self.graph().make(Op::Lookup, bytes, &[table, control])
    }

    /// Ways to do a shuffle that no one instruction does.
    pub(super) fn shuffle_alternatives(&mut self, term: Term, lanes: Lanes) -> Vec<Id> {
        let (shape, count) = (term.shape, term.shape.count());
        let index =
            |at: u32| Some(u32::from(lanes.0[at as usize])).filter(|&index| index != u32::from(Lanes::ANY));
        let parts = Vec::from_iter((0..count).map(|at| match index(at) {
            Some(index) => self.lane(term[(index / count) as usize], shape.lane, index % count),
            None => self.graph().leaf(Op::Undefined, shape.lane),
        }));
        let mut found = vec![self.join(&parts)];
        let (table_bits, is_half) = (self.widths.vector, (count / 2..count).all(|at| index(at).is_none()));
        let shape = Some(shape.half())
            .filter(|&half| is_half && self.patterns.does(Op::Lookup, Shape { lane: 8, ..half }, table_bits))
            .unwrap_or(shape);
        let bytes = Shape { lane: 8, ..shape };
        if self.patterns.does(Op::Lookup, bytes, table_bits) {
            let size = shape.lane / 8;
            let look_up = |(side, &table): (u32, &Id)| {
                let from = |byte: u32| {
                    index(byte / size)
                        .filter(|index| index / count == side)
                        .map(|index| index % count * size + byte % size)
                };
                let indices = (0..bytes.count())
                    .fold(0, |all, byte| all | u128::from(from(byte).unwrap_or(0xff)) << (8 * byte));
                let arguments = [self.fit(table, table_bits), self.graph().constant(indices, shape.bits)];
                self.graph().make(Op::Lookup, bytes, &arguments)
            };
            let sides: Vec<Id> = (0..).zip(term.arguments()).map(look_up).collect();
            found
                .extend(sides.into_iter().reduce(|first, second| self.make(Op::Or, shape, &[first, second])));
        }
        found
    }
}

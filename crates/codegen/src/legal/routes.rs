//! Moves bytes within and between long registers: by whole slides and deals where that is enough, and else
//! through a butterfly network.

use fugato_machine::meaning::mask;

use super::Builder;
use crate::graph::{Id, Op, Relation, Shape};

/// One pass through the network, after the bytes of several registers have been blended.
#[derive(Clone)]
struct Pass {
    /// For each place, the register whose byte enters there.
    sources: Vec<Option<u32>>,
    /// For each place, the bits of its control that are decided, and their values.
    decided: Vec<u8>,
    control: Vec<u8>,
    /// For each place, whether this pass delivers it.
    delivers: Vec<bool>,
}

impl Pass {
    fn new(places: usize) -> Self {
        Self {
            sources: vec![None; places],
            decided: vec![0; places],
            control: vec![0; places],
            delivers: vec![false; places],
        }
    }

    /// Adds the way from that byte of all the registers to the place `to`, unless it crosses another.
    fn add(&mut self, from: u32, to: usize, ascending: bool) -> bool {
        let (places, mut place) = (self.sources.len(), to);
        let (register, start, stages) = (from / places as u32, from as usize % places, places.ilog2());
        let backwards = (0..stages).map(|stage| 1 << if ascending { stages - 1 - stage } else { stage });
        let way = Vec::from_iter(backwards.map(|distance: usize| {
            let turn = (place ^ start) & distance;
            place ^= turn;
            (place ^ turn, distance as u8, turn as u8)
        }));
        let is_free = |&(place, bit, turn): &(usize, u8, u8)| {
            self.decided[place] & bit == 0 || self.control[place] & bit == turn
        };
        if self.sources[start].is_some_and(|other| other != register) || !way.iter().all(is_free) {
            return false;
        }
        for (place, bit, turn) in way {
            self.decided[place] |= bit;
            self.control[place] |= turn;
        }
        (self.sources[start], self.delivers[to]) = (Some(register), true);
        true
    }
}

/// Each byte takes the first pass that has room for it.
fn passes(bytes: &[Option<u32>], ascending: bool) -> Vec<Pass> {
    let mut passes: Vec<Pass> = Vec::new();
    for (to, from) in bytes.iter().enumerate().filter_map(|(to, from)| Some((to, (*from)?))) {
        if !passes.iter_mut().any(|pass| pass.add(from, to, ascending)) {
            let mut pass = Pass::new(bytes.len());
            pass.add(from, to, ascending);
            passes.push(pass);
        }
    }
    passes
}

/// The start for which every index is `start + offset(place)`, if there is one.
fn start_of(indices: &[Option<u32>], offset: impl Fn(u32) -> u32) -> Option<u32> {
    let mut starts = (0..).zip(indices).filter_map(|(at, index)| Some((*index)?.checked_sub(offset(at))));
    let first = starts.next()??;
    starts.all(|start| start == Some(first)).then_some(first)
}

impl Builder<'_> {
    /// As [`Self::shuffle`], for a result of one or more long registers.
    pub(super) fn shuffle_long(&mut self, source: Id, lane: u32, indices: &[Option<u32>], long: u32) -> Id {
        let shape = Shape::vector(lane, indices.len() as u32);
        let (count, pair) = (shape.count(), Shape { lane, bits: 2 * long });
        let source = self.fit(source, self.bits(source).max(pair.bits));
        let interleaved =
            start_of(indices, |at| at / 2 + at % 2 * count / 2).filter(|start| start % count == 0);
        if let Some(start) = interleaved.filter(|_| shape.bits > long) {
            let both = self.lane(source, shape.bits, start / count);
            return self.graph().make(Op::Interleave, shape, &[both]);
        }
        if shape.bits > long {
            let (low, high) = indices.split_at(indices.len() / 2);
            let halves = [self.shuffle(source, lane, low), self.shuffle(source, lane, high)];
            return self.join(&halves);
        }
        if let Some(start) = start_of(indices, |at| 2 * at).filter(|start| start % pair.count() < 2) {
            let both = self.lane(source, pair.bits, start / pair.count());
            let dealt = self.graph().make(Op::Deal, pair, &[both]);
            return self.lane(dealt, long, start % 2);
        }
        if let Some(start) = start_of(indices, |at| at) {
            let last = self.bits(source) / long - 1;
            let neighbours = [start / count, last.min(start / count + 1)]
                .map(|register| self.lane(source, long, register));
            return self.slide(neighbours, start % count * lane / 8, long);
        }
        let size = lane / 8;
        let bytes =
            Vec::from_iter((0..long / 8).map(|at| Some(indices[(at / size) as usize]? * size + at % size)));
        self.route(source, &bytes, long)
    }

    pub(super) fn slide(&mut self, [low, high]: [Id; 2], bytes: u32, long: u32) -> Id {
        let count = self.number(bytes.into(), Shape::scalar(self.patterns.banks.word));
        if bytes == 0 { low } else { self.graph().make(Op::Slide, Shape::scalar(long), &[low, high, count]) }
    }

    fn route(&mut self, source: Id, bytes: &[Option<u32>], long: u32) -> Id {
        let (up, down) = (passes(bytes, true), passes(bytes, false));
        let (ascending, passes) = if up.len() < down.len() { (true, up) } else { (false, down) };
        let mut result = None;
        for pass in passes {
            let mut blend = None;
            for register in std::collections::BTreeSet::from_iter(pass.sources.iter().flatten().copied()) {
                let own = self.lane(source, long, register);
                blend =
                    Some(self.blend(blend, own, pass.sources.iter().map(|source| *source == Some(register))));
            }
            let arguments = [blend.expect("a pass has a source"), self.pooled(pass.control)];
            let routed = self.graph().make(Op::Route { ascending }, Shape::scalar(long), &arguments);
            result = Some(self.blend(result, routed, pass.delivers.into_iter()));
        }
        result.unwrap_or_else(|| self.graph().leaf(Op::Undefined, long))
    }

    /// The bytes of `new` that are `chosen`, and the others of `old`.
    fn blend(&mut self, old: Option<Id>, new: Id, chosen: impl Iterator<Item = bool>) -> Id {
        let Some(old) = old else { return new };
        let shape = Shape { lane: 8, bits: self.bits(new) };
        let marks = self.pooled(chosen.map(|is_chosen| u8::from(!is_chosen)).collect());
        let mask = self.compare_with(Relation::EQ, shape, marks, 0);
        self.choose(mask, shape, new, old)
    }

    /// A long register whose low bits are the value, which was put together from parts.
    pub(super) fn in_long_register(&mut self, id: Id, long: u32) -> Id {
        let (term, word) = (self.program.graph[id], Shape::scalar(self.patterns.banks.word));
        let bits = term.shape.bits;
        if let Some(mut bytes) = self.constant_bytes(id).filter(|_| bits > word.bits) {
            bytes.resize(long as usize / 8, 0);
            return self.pooled(bytes);
        }
        match term.op {
            Op::Undefined => self.graph().leaf(Op::Undefined, long),
            Op::Pad if bits > word.bits => self.in_long_register(term[0], long),
            Op::Extract(low) if self.bits(term[0]) >= long && low.is_multiple_of(8) => {
                let register = self.lane(term[0], long, low / long);
                self.slide([register; 2], low % long / 8, long)
            }
            Op::Splat if term.shape.lane <= word.bits => {
                self.make(Op::Splat, Shape { bits: long, ..term.shape }, term.arguments())
            }
            _ if bits <= word.bits => {
                let value = self.fit(id, word.bits);
                self.make(Op::Splat, Shape { bits: long, ..word }, &[value])
            }
            _ => {
                let halves = self.halves(id);
                let [low, high] = halves.map(|half| self.in_long_register(half, long));
                let at_the_top = self.slide([low; 2], bits / 16, long);
                self.slide([at_the_top, high], (long - bits / 2) / 8, long)
            }
        }
    }

    fn constant_bytes(&self, id: Id) -> Option<Vec<u8>> {
        let term = self.program.graph[id];
        let size = term.shape.bits as usize / 8;
        let mut bytes = match term.op {
            Op::Constant(value) => (value & mask(term.shape.bits)).to_le_bytes()[..size].to_vec(),
            Op::Undefined => Vec::new(),
            Op::Pad => self.constant_bytes(term[0])?,
            Op::Concat => [self.constant_bytes(term[0])?, self.constant_bytes(term[1])?].concat(),
            Op::Splat => self.constant_bytes(term[0])?.repeat(term.shape.count() as usize),
            _ => return None,
        };
        bytes.resize(size, 0);
        Some(bytes)
    }
}

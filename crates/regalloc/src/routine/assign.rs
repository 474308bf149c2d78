//! Finds every piece a place: a free one, one taken from lighter pieces, or places for its parts.
//!
//! It ends because a piece evicts only strictly lighter ones, and can be divided only so often.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use super::coalesce::coalesce;
use super::lives::{End, Lives};
use super::piece::{Kind, Maker, Piece, Weight};
use super::pool::Pool;
use crate::occupancy::{FIXED, Occupancy, ones};
use crate::timeline::{Point, Segment, Timeline};

/// A register that is reused at least this many points after its last holder hardly binds the late scheduler.
const AMPLE_CLEARANCE: Point = 64;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Spilling {
    Allowed,
    Refused,
}

/// Registers that were coalesced at first. They never hold different values at once, so they can share a home.
pub(super) struct Family {
    pub size: u32,
    pub hull: Segment,
}

/// The greatest goes first: what a copy binds to a physical register, wide pieces, deep ones, those that cross
/// blocks, and then from the top down, which is optimal within a block.
type Turn = (bool, u32, u32, bool, Reverse<Point>, Reverse<usize>);

pub(super) struct Assignment<'a> {
    pub lives: &'a Lives,
    pub pool: &'a Pool,
    pub pieces: Vec<Piece>,
    /// By piece, its first physical unit. One that was divided has none.
    pub firsts: Vec<Option<u32>>,
    /// By reference, its latest piece and the member of it at which the register starts.
    pub holders: Vec<(usize, u32)>,
    pub families: Vec<Family>,
    /// By register, its family and the member at which it starts.
    pub kin: Vec<(usize, u32)>,
    /// By register.
    pub is_spilled: Vec<bool>,
    occupancy: Occupancy,
    queue: BinaryHeap<Turn>,
    /// The callee-saved units that nothing has taken yet.
    costly: u128,
}

impl<'a> Assignment<'a> {
    /// On failure, gives an operation that found no register.
    pub fn new(lives: &'a Lives, pool: &'a Pool, spilling: Spilling) -> Result<Self, usize> {
        let count = lives.registers.len();
        let mut assignment = Self {
            lives,
            pool,
            pieces: Vec::new(),
            firsts: Vec::new(),
            holders: vec![(0, 0); lives.references.len()],
            families: Vec::new(),
            kin: vec![(0, 0); count],
            is_spilled: vec![false; count],
            occupancy: Occupancy::new(lives.fixed.iter().map(Timeline::segments).collect()),
            queue: BinaryHeap::new(),
            costly: pool.preserving(0),
        };
        let maker = assignment.start();
        let can_spill = spilling == Spilling::Allowed && (pool.has_store || pool.carrier.is_some());
        while let Some((.., Reverse(piece))) = assignment.queue.pop() {
            assignment.settle(piece, &maker, can_spill)?;
        }
        assignment.polish();
        Ok(assignment)
    }

    /// The physical unit at which a reference finds its register, if it has one.
    pub fn place_of(&self, reference: usize) -> Option<u32> {
        let (piece, offset) = self.holders[reference];
        Some(self.firsts[piece]? + offset)
    }

    fn start(&mut self) -> Maker<'a> {
        let lives = self.lives;
        let copies = (0..lives.sites.len()).filter(|&op| lives.sites[op].link.is_some()).collect();
        let mut maker = Maker { lives, pool: self.pool, bits: vec![0; lives.registers.len()] };
        for group in coalesce(lives, 0..lives.registers.len(), copies) {
            // Any of them may be saved over another's home, so all keep the bits that one needs.
            let bits = group.parts.iter().map(|&(register, _)| lives.registers[register].bits).max();
            for &(register, offset) in &group.parts {
                self.kin[register] = (self.families.len(), offset);
                maker.bits[register] = bits.unwrap_or(0);
            }
            let piece = maker.whole(group);
            self.families.push(Family { size: piece.shape.size(), hull: piece.shape.hull() });
            self.add(piece);
        }
        maker
    }

    fn add(&mut self, piece: Piece) {
        let number = self.pieces.len();
        piece.references.iter().for_each(|&(reference, offset)| self.holders[reference] = (number, offset));
        self.pieces.push(piece);
        self.firsts.push(None);
        self.enqueue(number);
    }

    fn enqueue(&mut self, number: usize) {
        let (lives, piece) = (self.lives, &self.pieces[number]);
        let sites = || piece.references.iter().map(|&(reference, _)| lives.site_of(reference));
        let mut ends = sites().filter_map(|site| site.link).flat_map(|link| [link.to, link.from]);
        let is_bound = ends.any(|end| matches!(end, End::Fixed(_)));
        let depth = sites().map(|site| site.depth).max().unwrap_or(0);
        let crosses_blocks = sites().map(|site| site.block).min() != sites().map(|site| site.block).max();
        let start = piece.shape.hull().start;
        self.queue.push((
            is_bound,
            piece.shape.size(),
            depth,
            crosses_blocks,
            Reverse(start),
            Reverse(number),
        ));
    }

    fn settle(&mut self, number: usize, maker: &Maker, can_spill: bool) -> Result<(), usize> {
        if let Some(first) = self.free_place(number).or_else(|| self.evict_for(number)) {
            self.place(number, first);
            return Ok(());
        }
        let piece = &self.pieces[number];
        let reference = &self.lives.references[piece.references[0].0];
        if matches!(&piece.kind, Kind::Whole { parts, .. } if parts.len() == 1) {
            if !can_spill {
                return Err(reference.op);
            }
            self.is_spilled[reference.register] = true;
        }
        maker.divide(piece).ok_or(reference.op)?.into_iter().for_each(|part| self.add(part));
        Ok(())
    }

    fn place(&mut self, number: usize, first: u32) {
        let shape = &self.pieces[number].shape;
        self.occupancy.occupy(shape, first, number);
        self.costly &= !shape.units_from(first);
        self.firsts[number] = Some(first);
    }

    fn displace(&mut self, number: usize) -> Option<u32> {
        let first = self.firsts[number].take()?;
        self.occupancy.release(&self.pieces[number].shape, first);
        Some(first)
    }

    /// How many callee-saved units it would be the first to take.
    fn cost(&self, number: usize, first: u32) -> u32 {
        (self.pieces[number].shape.units_from(first) & self.costly).count_ones()
    }

    /// Outside loops, making a constant again is cheaper than saving a register for it.
    fn candidates(&self, number: usize) -> impl Iterator<Item = u32> {
        let piece = &self.pieces[number];
        let is_thrifty = piece.is_constant && matches!(piece.weight, Weight::Divisible { depth: 0, .. });
        ones(piece.shape.allowed).filter(move |&first| !is_thrifty || self.cost(number, first) == 0)
    }

    /// A place at which a copy vanishes, or else the fullest of those that cost least.
    fn free_place(&self, number: usize) -> Option<u32> {
        let Piece { shape, weight, .. } = &self.pieces[number];
        let mut wished = self.wishes(number).into_iter().map(|(first, _)| first);
        if let Some(first) = wished.find(|&first| self.occupancy.fits(shape, first)) {
            return Some(first);
        }
        let of_cost = |cost| self.candidates(number).filter(move |&first| self.cost(number, first) == cost);
        // The back end takes every result register to be live on return, and so has a loop keep its last value.
        let is_in_loop = matches!(weight, Weight::Divisible { depth: 1.., .. });
        let without_results =
            of_cost(0).filter(|&first| is_in_loop && shape.units_from(first) & self.pool.results == 0);
        let cheapest = || (0..=shape.size()).find_map(|cost| self.occupancy.best_fit(shape, of_cost(cost)));
        self.occupancy.best_fit(shape, without_results).or_else(cheapest)
    }

    /// The places at which copies would vanish, each with how often those run. The best comes first.
    fn wishes(&self, number: usize) -> Vec<(u32, u64)> {
        let mut wishes: Vec<(u32, u64)> = Vec::new();
        for &(reference, offset) in &self.pieces[number].references {
            let site = self.lives.site_of(reference);
            for (own, other) in
                site.link.into_iter().flat_map(|link| [(link.to, link.from), (link.from, link.to)])
            {
                let unit = match other {
                    End::Fixed(unit) => Some(unit),
                    End::Member { reference, member } => self.place_of(reference).map(|first| first + member),
                };
                let End::Member { reference: at, member } = own else { continue };
                let Some(first) =
                    unit.filter(|_| at == reference).and_then(|unit| unit.checked_sub(offset + member))
                else {
                    continue;
                };
                let frequency = 1 << (3 * site.depth.min(10));
                match wishes.iter_mut().find(|(known, _)| *known == first) {
                    Some((_, gain)) => *gain += frequency,
                    None => wishes.push((first, frequency)),
                }
            }
        }
        wishes.sort_by_key(|&(_, gain)| Reverse(gain));
        wishes
    }

    /// Clears the place whose heaviest holder is lightest.
    fn evict_for(&mut self, number: usize) -> Option<u32> {
        let piece = &self.pieces[number];
        let mut best: Option<(Weight, u32)> = None;
        for first in self.candidates(number) {
            let limit = best.map_or(piece.weight, |(weight, _)| weight);
            if let Some(heaviest) = self.heaviest_obstacle(piece, first, limit) {
                best = Some((heaviest, first));
            }
        }
        let (_, first) = best?;
        for owner in Vec::from_iter(self.occupancy.obstacles(&piece.shape, first)) {
            if self.displace(owner).is_some() {
                self.enqueue(owner);
            }
        }
        Some(first)
    }

    /// None if nothing is in the way, or if something is that is fixed or no lighter than `limit`.
    fn heaviest_obstacle(&self, piece: &Piece, first: u32, limit: Weight) -> Option<Weight> {
        let mut heaviest = None;
        for owner in self.occupancy.obstacles(&piece.shape, first) {
            if owner == FIXED || self.pieces[owner].weight >= limit {
                return None;
            }
            heaviest = heaviest.max(Some(self.pieces[owner].weight));
        }
        heaviest
    }

    /// Moves pieces among the units that cost nothing more: first to where copies vanish, then away from the
    /// previous holder of their units, since the late scheduler cannot undo a false dependence. That may free
    /// a place at which a copy vanishes.
    fn polish(&mut self) {
        let mut order: Vec<usize> =
            (0..self.pieces.len()).filter(|&number| self.firsts[number].is_some()).collect();
        order.sort_by_cached_key(|&number| self.pieces[number].shape.hull().start);
        for spreads in [false, true, false] {
            for &number in &order {
                let Some(old) = self.displace(number) else { continue };
                let (shape, wishes) = (&self.pieces[number].shape, self.wishes(number));
                let merit = |&first: &u32| {
                    let gain = wishes.iter().find(|(wished, _)| *wished == first).map(|&(_, gain)| gain);
                    let clearance = spreads.then(|| self.occupancy.clearance(shape, first, AMPLE_CLEARANCE));
                    (gain, clearance, first == old, Reverse(first))
                };
                let considered = if spreads {
                    shape.allowed
                } else {
                    wishes.iter().fold(1 << old, |set, (first, _)| set | 1 << first)
                };
                let open = ones(considered)
                    .filter(|&first| self.cost(number, first) == 0 && self.occupancy.fits(shape, first));
                self.place(number, open.max_by_key(merit).unwrap_or(old));
            }
        }
    }
}

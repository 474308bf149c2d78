//! What is given registers as one, and what it becomes when there are none for it.

use super::coalesce::{Group, coalesce};
use super::lives::{Lives, read_point, write_point};
use super::pool::Pool;
use crate::occupancy::{Shape, ones, starts_within};
use crate::timeline::{Segment, Timeline};

/// Added to every length, so that the density of a short range does not hang on one point more or less.
const LENGTH_BIAS: u64 = 8;
/// A constant needs no store and no load, so it is evicted sooner by this factor.
const CONSTANT_DISCOUNT: u64 = 4;

/// A piece may evict only lighter ones. Depth comes first, so inner loops are served first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Weight {
    /// The loop depth at which losing its place would cost something, and its references for its length.
    Divisible { depth: u32, density: u64 },
    /// It serves one operation. The fewer places suit it, the heavier it is.
    Least { excluded: u32 },
}

pub(super) enum Kind {
    /// Registers for their whole lives, and the copies that join them.
    Whole { parts: Vec<usize>, joints: Vec<usize> },
    /// Successive references to a spilled register within a block.
    Run,
}

pub(super) struct Piece {
    pub kind: Kind,
    pub shape: Shape,
    /// Each with the member at which its register starts. In a run they are in order.
    pub references: Vec<(usize, u32)>,
    pub weight: Weight,
    pub is_constant: bool,
}

/// What the pieces of one file are made from.
pub(super) struct Maker<'a> {
    pub lives: &'a Lives,
    pub pool: &'a Pool,
    /// For each register, the bits that must survive a call.
    pub bits: Vec<u32>,
}

impl Maker<'_> {
    pub fn whole(&self, group: Group) -> Piece {
        let lives = self.lives;
        let parts: Vec<usize> = group.parts.iter().map(|&(register, _)| register).collect();
        let own = |&(register, offset): &(usize, u32)| {
            lives.registers[register].references.iter().map(move |&at| (at, offset))
        };
        let references: Vec<(usize, u32)> = group.parts.iter().flat_map(own).collect();
        let deepest =
            |&part: &usize| lives.registers[part].references.iter().map(|&at| lives.site_of(at).depth).max();
        let depth = parts.iter().filter_map(deepest).min().unwrap_or(0);
        let shape =
            self.shape(group.members.iter().map(Timeline::segments).collect(), group.allowed, parts[0]);
        let is_constant = matches!(parts[..], [only] if lives.registers[only].constant.is_some());
        let weight = weight(depth, references.len(), &shape, is_constant);
        Piece { kind: Kind::Whole { parts, joints: group.joints }, shape, references, weight, is_constant }
    }

    /// Smaller pieces that do the same, or none if it serves a single operation.
    pub fn divide(&self, piece: &Piece) -> Option<Vec<Piece>> {
        let lives = self.lives;
        Some(match &piece.kind {
            Kind::Whole { parts, joints } if parts.len() > 1 => {
                let depth = |op: usize| lives.sites[op].depth;
                let coldest = joints.iter().map(|&op| depth(op)).min();
                let kept = joints.iter().copied().filter(|&op| Some(depth(op)) > coldest).collect();
                coalesce(lives, parts.iter().copied(), kept)
                    .into_iter()
                    .map(|group| self.whole(group))
                    .collect()
            }
            Kind::Whole { .. } => {
                let is_needed =
                    |&&(at, _): &&(usize, u32)| !piece.is_constant || lives.references[at].writes == 0;
                let needed: Vec<_> = piece.references.iter().filter(is_needed).copied().collect();
                let blocks = needed.chunk_by(|a, b| lives.site_of(a.0).block == lives.site_of(b.0).block);
                blocks.map(|references| self.run(references)).collect()
            }
            Kind::Run => {
                let (before, after) = piece.references.split_at(self.widest_gap(&piece.references)?);
                vec![self.run(before), self.run(after)]
            }
        })
    }

    /// The position after the gap that is best spent in memory. A long run is cut near its middle, to bound the work.
    fn widest_gap(&self, references: &[(usize, u32)]) -> Option<usize> {
        let margin = if references.len() > 16 { references.len() / 4 } else { 0 };
        let op = |position: usize| self.lives.references[references[position].0].op;
        (1 + margin..references.len() - margin).max_by_key(|&position| {
            let gap = write_point(op(position - 1))..read_point(op(position));
            (self.lives.has_call_in(&gap), gap.len())
        })
    }

    fn run(&self, references: &[(usize, u32)]) -> Piece {
        let lives = self.lives;
        let number = lives.references[references[0].0].register;
        let register = &lives.registers[number];
        let mut members: Vec<Vec<Segment>> = vec![Vec::new(); register.members.len()];
        for reference in references.iter().map(|&(at, _)| &lives.references[at]) {
            for member in ones(reference.reads) {
                let end = write_point(reference.op) + (reference.holds >> member & 1) as u32;
                match members[member as usize].last_mut() {
                    Some(latest) => latest.end = end,
                    None => members[member as usize]
                        .push(read_point(lives.sites[reference.op].reloads_before)..end),
                }
            }
            for member in ones(reference.writes) {
                members[member as usize].push(write_point(reference.op)..read_point(reference.op + 1));
            }
        }
        let (shape, is_constant) =
            (self.shape(members, register.allowed, number), register.constant.is_some());
        let weight = match references {
            [_] => Weight::Least { excluded: shape.allowed.count_zeros() },
            _ => weight(lives.site_of(references[0].0).depth, references.len(), &shape, is_constant),
        };
        Piece { kind: Kind::Run, shape, references: references.to_vec(), weight, is_constant }
    }

    /// Members that are live across a call are confined to the units that it preserves.
    fn shape(&self, members: Vec<Vec<Segment>>, mut allowed: u128, register: usize) -> Shape {
        for (member, segments) in members.iter().enumerate() {
            if segments.iter().any(|segment| self.lives.has_call_in(segment)) {
                allowed &= self.pool.preserving(self.bits[register]) >> member;
            }
        }
        Shape { allowed: allowed & starts_within(self.pool.usable, members.len() as u32), members }
    }
}

fn weight(depth: u32, references: usize, shape: &Shape, is_constant: bool) -> Weight {
    let longest = shape.members.iter().map(|segments| segments.iter().map(Segment::len).sum::<usize>()).max();
    let length =
        (longest.unwrap_or(0) as u64 + LENGTH_BIAS) * if is_constant { CONSTANT_DISCOUNT } else { 1 };
    Weight::Divisible { depth, density: ((references as u64) << 32) / length }
}

//! Who holds each unit of one register file at each point. All colouring is done on this table.

use crate::timeline::{Point, Segment, Timeline};

/// The owner of the points at which the code names a physical unit itself.
pub(crate) const FIXED: usize = usize::MAX;

/// What is coloured as one: consecutive units, each with the points at which it holds a value.
#[derive(Clone, Debug, Default)]
pub(crate) struct Shape {
    pub members: Vec<Vec<Segment>>,
    /// Bit `i` is set if it may start at physical unit `i`.
    pub allowed: u128,
}

impl Shape {
    pub fn size(&self) -> u32 {
        self.members.len() as u32
    }

    /// The units that it takes if it starts at `first`, a bit for each.
    pub fn units_from(&self, first: u32) -> u128 {
        u128::MAX >> (128 - self.size()) << first
    }

    /// From its first point to its last.
    pub fn hull(&self) -> Segment {
        let start = self.members.iter().filter_map(|own| own.first()).map(|segment| segment.start).min();
        let end = self.members.iter().filter_map(|own| own.last()).map(|segment| segment.end).max();
        start.unwrap_or(0)..end.unwrap_or(0)
    }

    fn placed(&self, first: u32) -> impl Iterator<Item = (usize, &Segment)> {
        let members = (first as usize..).zip(&self.members);
        members.flat_map(|(unit, segments)| segments.iter().map(move |segment| (unit, segment)))
    }
}

/// Where so many consecutive units can start among those given, a bit for each.
pub(crate) fn starts_within(units: u128, size: u32) -> u128 {
    (0..size).fold(u128::MAX, |starts, member| starts & units >> member)
}

/// The numbers of the bits that are set, lowest first.
pub(crate) fn ones(mask: u128) -> impl Iterator<Item = u32> {
    let without_lowest = |rest: &u128| Some(rest & rest.wrapping_sub(1));
    std::iter::successors(Some(mask), without_lowest).take_while(|&rest| rest != 0).map(u128::trailing_zeros)
}

/// The runs of set bits, each as its first bit and its length.
pub(crate) fn runs(mask: u128) -> Vec<(u32, u32)> {
    let starts = mask & !(mask << 1);
    ones(starts).map(|first| (first, (mask >> first).trailing_ones())).collect()
}

#[derive(Clone)]
pub(crate) struct Occupancy {
    /// By index in the file. The tags are owners.
    units: Vec<Timeline>,
    /// By index, how many points are taken.
    taken: Vec<Point>,
}

impl Occupancy {
    /// `fixed` has, for each unit of the file, the points at which it is not to be had.
    pub fn new(fixed: Vec<Vec<Segment>>) -> Self {
        let count = fixed.len();
        let mut occupancy = Self { units: vec![Timeline::default(); count], taken: vec![0; count] };
        occupancy.occupy(&Shape { members: fixed, allowed: 1 }, 0, FIXED);
        occupancy
    }

    /// The owners that are in the way, some perhaps several times.
    pub fn obstacles(&self, shape: &Shape, first: u32) -> impl Iterator<Item = usize> {
        let overlapping =
            shape.placed(first).flat_map(|(unit, segment)| self.units[unit].overlapping(segment));
        overlapping.map(|&(_, owner)| owner)
    }

    pub fn fits(&self, shape: &Shape, first: u32) -> bool {
        shape.allowed.checked_shr(first).is_some_and(|rest| rest & 1 == 1)
            && self.obstacles(shape, first).next().is_none()
    }

    pub fn occupy(&mut self, shape: &Shape, first: u32, owner: usize) {
        for (unit, segment) in shape.placed(first) {
            self.units[unit].insert(segment.clone(), owner);
            self.taken[unit] += segment.end - segment.start;
        }
    }

    pub fn release(&mut self, shape: &Shape, first: u32) {
        for (unit, segment) in shape.placed(first) {
            self.units[unit].remove(segment);
            self.taken[unit] -= segment.end - segment.start;
        }
    }

    /// Of the candidates that have room, the first of the fullest, so that long gaps are left for long ranges.
    pub fn best_fit(&self, shape: &Shape, candidates: impl Iterator<Item = u32>) -> Option<u32> {
        let fullness =
            |first: u32| -> Point { self.taken[first as usize..][..shape.members.len()].iter().sum() };
        candidates
            .filter(|&first| self.fits(shape, first))
            .min_by_key(|&first| std::cmp::Reverse(fullness(first)))
    }

    /// The least distance to an earlier and to a later holder of its units, if it fits there. At most `limit`.
    pub fn clearance(&self, shape: &Shape, first: u32, limit: Point) -> (Point, Point) {
        let rooms = shape.placed(first).map(|(unit, segment)| self.units[unit].room_around(segment));
        rooms.fold((limit, limit), |(least_before, least_after), (before, after)| {
            (least_before.min(before.unwrap_or(limit)), least_after.min(after.unwrap_or(limit)))
        })
    }
}

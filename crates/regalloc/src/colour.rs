//! Best-fit colouring. A group that finds no room goes to the front, and all are placed again.

use std::cmp::Reverse;

use fixedbitset::FixedBitSet;
use fugato_machine::{FileId, Machine, Reg};

use crate::groups::{Group, Groups};
use crate::ranges::LiveRanges;
use crate::{Request, Shortage};

const MOST_ROUNDS: usize = 24;
/// After this many rounds, fitting at all matters more than saving copies.
const ROUNDS_WITH_HINTS: usize = 12;

/// The first physical unit of each group.
pub(crate) fn colour(
    machine: &Machine,
    groups: &Groups,
    ranges: &LiveRanges,
    request: &Request,
) -> Result<Vec<Reg>, Shortage> {
    let mut firsts = vec![None; groups.0.len()];
    for file in (0..machine.registers.files.len()).map(FileId) {
        let of_file = |regs: &[Reg]| Vec::from_iter(regs.iter().copied().filter(|reg| reg.file == file));
        let (pool, free) = (of_file(request.pool), of_file(&request.pool[..request.free]).len());
        let order = first_order(groups, ranges, request, file);
        let least = most_held(&order, groups, ranges, &pool[..free]).clamp(free, pool.len());
        let mut sizes = (least..=pool.len()).filter(|&size| size <= least + 2 || size == pool.len());
        if !sizes.any(|size| colour_file(groups, ranges, &pool[..size], order.clone(), &mut firsts)) {
            return Err(Shortage(file));
        }
    }
    Ok(firsts.into_iter().flatten().collect())
}

/// Tuples first, then what crosses the back edge, then from the top down as a linear scan goes.
fn first_order(groups: &Groups, ranges: &LiveRanges, request: &Request, file: FileId) -> Vec<usize> {
    let mut order: Vec<usize> = (0..groups.0.len()).filter(|&at| groups.0[at].first.file == file).collect();
    order.sort_by_cached_key(|&at| {
        let group = &groups.0[at];
        let start_in_loop = |reg| ranges.of(reg).ones().find(|point| request.cyclic.contains(point));
        let start = group.members().filter_map(start_in_loop).min().unwrap_or(usize::MAX);
        let first_point = group.members().filter_map(|reg| ranges.of(reg).minimum()).min();
        (Reverse(group.size), start, group.copies.is_empty(), first_point)
    });
    order
}

/// The most units that hold a value at any one point, among the groups and those physical registers.
fn most_held(order: &[usize], groups: &Groups, ranges: &LiveRanges, physical: &[Reg]) -> usize {
    let units = order.iter().flat_map(|&at| groups.0[at].members()).chain(physical.iter().copied());
    let mut held = Vec::new();
    for points in units.map(|reg| ranges.of(reg)) {
        held.resize(points.len(), 0);
        points.ones().for_each(|point| held[point] += 1);
    }
    held.into_iter().max().unwrap_or(0)
}

fn colour_file(
    groups: &Groups,
    ranges: &LiveRanges,
    pool: &[Reg],
    mut order: Vec<usize>,
    firsts: &mut [Option<Reg>],
) -> bool {
    if most_held(&order, groups, ranges, pool) > pool.len() {
        return false;
    }
    for round in 0..MOST_ROUNDS {
        order.iter().for_each(|&at| firsts[at] = None);
        let mut file = File::new(ranges, pool);
        let unplaced = order.iter().position(|&at| {
            let group = &groups.0[at];
            let is_welcome = |first: &Reg| round < ROUNDS_WITH_HINTS && file.fits(group, *first);
            let hinted = hints(group, groups, firsts).find(is_welcome);
            firsts[at] = hinted.or_else(|| file.best_fit(group));
            firsts[at].map(|first| file.occupy(group, first)).is_none()
        });
        match unplaced {
            Some(position) => order[..=position].rotate_right(1),
            None => return true,
        }
    }
    false
}

/// The places at which the group would make one of its copies needless.
fn hints(group: &Group, groups: &Groups, firsts: &[Option<Reg>]) -> impl Iterator<Item = Reg> {
    group.copies.iter().filter_map(|&(member, other)| {
        let unit = match groups.find(other) {
            Some((partner, offset)) => firsts[partner]?.index + offset,
            None => other.index,
        };
        Some(Reg { file: other.file, index: unit.checked_sub(member)? })
    })
}

/// The points at which each unit of the pool is taken.
struct File<'a> {
    ranges: &'a LiveRanges<'a>,
    pool: &'a [Reg],
    /// By index in the file.
    taken: Vec<Option<FixedBitSet>>,
}

impl<'a> File<'a> {
    fn new(ranges: &'a LiveRanges, pool: &'a [Reg]) -> Self {
        let mut taken = vec![None; pool.iter().map(|reg| reg.index as usize + 1).max().unwrap_or(0)];
        pool.iter().for_each(|&reg| taken[reg.index as usize] = Some(ranges.of(reg).clone()));
        Self { ranges, pool, taken }
    }

    fn fits(&self, group: &Group, first: Reg) -> bool {
        let is_free = |(unit, member): (usize, Reg)| matches!(self.taken.get(unit), Some(Some(taken)) if taken.is_disjoint(self.ranges.of(member)));
        group.allowed >> first.index & 1 == 1 && (first.index as usize..).zip(group.members()).all(is_free)
    }

    /// The fullest units that have room, so that long gaps are left for long ranges.
    fn best_fit(&self, group: &Group) -> Option<Reg> {
        let fullness = |first: &Reg| -> usize {
            let units = &self.taken[first.index as usize..][..group.size as usize];
            units.iter().flatten().map(|taken| taken.count_ones(..)).sum()
        };
        self.pool
            .iter()
            .copied()
            .filter(|&first| self.fits(group, first))
            .min_by_key(|first| Reverse(fullness(first)))
    }

    fn occupy(&mut self, group: &Group, first: Reg) {
        for (taken, member) in self.taken[first.index as usize..].iter_mut().flatten().zip(group.members()) {
            taken.union_with(self.ranges.of(member));
        }
    }
}

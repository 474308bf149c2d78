//! Best-fit colouring. A group that finds no room goes to the front, and all are placed again.

use std::cmp::Reverse;

use fugato_machine::{FileId, Machine, Reg};

use crate::groups::{Group, Groups};
use crate::occupancy::{Occupancy, Shape, starts_within};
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
    let (empty, shapes) = (fixed_occupancy(ranges, pool), shapes(&order, groups, ranges, pool));
    for round in 0..MOST_ROUNDS {
        order.iter().for_each(|&at| firsts[at] = None);
        let mut occupancy = empty.clone();
        let unplaced = order.iter().position(|&at| {
            let (group, shape) = (&groups.0[at], &shapes[at]);
            let is_welcome = |first: &u32| round < ROUNDS_WITH_HINTS && occupancy.fits(shape, *first);
            let hinted = hints(group, groups, firsts).map(|first| first.index).find(is_welcome);
            let first = hinted.or_else(|| occupancy.best_fit(shape, pool.iter().map(|reg| reg.index)));
            firsts[at] = first.map(|index| Reg { index, ..group.first });
            first.map(|first| occupancy.occupy(shape, first, at)).is_none()
        });
        match unplaced {
            Some(position) => order[..=position].rotate_right(1),
            None => return true,
        }
    }
    false
}

fn fixed_occupancy(ranges: &LiveRanges, pool: &[Reg]) -> Occupancy {
    let mut fixed = vec![Vec::new(); pool.iter().map(|reg| reg.index as usize + 1).max().unwrap_or(0)];
    pool.iter().for_each(|&reg| fixed[reg.index as usize] = ranges.segments(reg));
    Occupancy::new(fixed)
}

/// By group. Those that are not in `order` are empty.
fn shapes(order: &[usize], groups: &Groups, ranges: &LiveRanges, pool: &[Reg]) -> Vec<Shape> {
    let units = pool.iter().fold(0, |units, reg| units | 1 << reg.index);
    let mut shapes = vec![Shape::default(); groups.0.len()];
    for &at in order {
        let group = &groups.0[at];
        let members = group.members().map(|member| ranges.segments(member)).collect();
        shapes[at] = Shape { members, allowed: group.allowed & starts_within(units, group.size) };
    }
    shapes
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

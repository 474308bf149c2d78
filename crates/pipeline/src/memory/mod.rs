//! Which accesses of a loop may touch the same bytes, and in which iterations.
//!
//! Accesses whose addresses differ by a constant form a *stream*, and within one the answer is exact.
//! Between streams the input's order is kept, with one exception: a load may pass a store if a run-time
//! guard shows that they do not meet. So a call that works in place still takes the fast path.

mod guards;
mod supply;

use std::collections::BTreeSet;

use fugato_asm::Origins;
use fugato_machine::Machine;
use fugato_machine::meaning::Misalignment;

use crate::analysis::{Inductions, Linear, Trace};
use crate::sequence::Step;
use crate::{Settings, bundles};
pub(crate) use guards::{Guard, guards};
pub(crate) use supply::Supply;

/// A farther dependence is taken to be this far.
const GREATEST_DISTANCE: i64 = 64;
/// Greater offsets and strides could overflow the constants that are derived from them.
const GREATEST_OFFSET: u64 = 1 << 22;

#[derive(Clone, Debug, PartialEq, Eq)]
struct Stream {
    base: Linear,
    stride: i64,
    /// The stream may start so many bytes below its base, if its accesses round their addresses down.
    slack: i64,
}

/// In iteration `i` an access stays within `length` bytes from `base + i * stride + offset`.
#[derive(Clone, Copy, Debug)]
struct Extent {
    stream: usize,
    offset: i64,
    length: i64,
}

#[derive(Clone, Debug)]
struct Access {
    loads: bool,
    stores: bool,
    bytes: i64,
    /// It may start so many bytes below its address.
    slack: i64,
    /// Over the registers at the top of its own iteration.
    address: Option<Linear>,
    extent: Option<Extent>,
    /// For each `noalias` fact, the group that it goes through.
    groups: Vec<Option<usize>>,
}

/// `to` must follow `from`, `distance` iterations on.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Dependence {
    pub from: usize,
    pub to: usize,
    pub distance: u32,
    pub latency: i64,
    /// Whether a guard can stand in for it.
    pub is_guardable: bool,
}

#[derive(Clone, Debug)]
pub(crate) struct Accesses {
    streams: Vec<Stream>,
    has_bundles: bool,
    /// Whether every access must keep its place among the others.
    is_strict: bool,
    /// By step.
    all: Vec<Option<Access>>,
    /// The loads whose values come from elsewhere.
    removed: Vec<usize>,
    /// The dependences that those break, each with the greatest distance at which it does.
    pub passed_by_removed: Vec<(Dependence, i64)>,
    /// Sums that must be 0 on entry for the streams to be right.
    pub assumptions: BTreeSet<Linear>,
}

impl Accesses {
    /// Without inductions, only accesses of the same iteration are told apart.
    pub fn new(
        machine: &Machine,
        steps: &[Step],
        trace: &Trace,
        inductions: Option<&Inductions>,
        settings: &Settings,
    ) -> Self {
        let mut accesses = Self {
            has_bundles: bundles::has_bundles(machine),
            is_strict: settings.strict_memory,
            streams: Vec::new(),
            all: Vec::new(),
            removed: Vec::new(),
            passed_by_removed: Vec::new(),
            assumptions: BTreeSet::new(),
        };
        for (step, address) in steps.iter().zip(&trace.addresses) {
            let meaning = machine.meaning(&step.instruction);
            let access = meaning.accesses.iter().map(|access| i64::from(access.bytes)).max().map(|bytes| {
                let rounds =
                    meaning.accesses.iter().any(|access| access.misalignment == Misalignment::RoundsDown);
                let (known, slack) = (address.as_ref().zip(inductions), if rounds { bytes - 1 } else { 0 });
                let extent = known.and_then(|(address, inductions)| {
                    accesses.extent(machine, address, (bytes, slack), trace, inductions)
                });
                Access {
                    loads: meaning.accesses.iter().any(|access| access.stored.is_none()),
                    stores: meaning.stores(),
                    bytes,
                    slack,
                    address: address.clone(),
                    extent,
                    groups: Vec::new(),
                }
            });
            accesses.all.push(access);
        }
        accesses
    }

    fn extent(
        &mut self,
        machine: &Machine,
        address: &Linear,
        (bytes, slack): (i64, i64),
        trace: &Trace,
        inductions: &Inductions,
    ) -> Option<Extent> {
        // A small index, as into a table of bytes, only makes the access longer.
        let (mut regular, mut length) = (address.clone(), bytes);
        for (&index, &factor) in address.terms.iter().filter(|(reg, _)| reg.virtual_number().is_some()) {
            length += trace.greatest(index).filter(|_| (1..=64).contains(&factor))? * factor;
            regular.terms.remove(&index);
        }
        let evolution = inductions.evolution(&regular, machine.memory.address_bits)?;
        let is_small = |number: &i64| number.unsigned_abs() <= GREATEST_OFFSET;
        let offset = Some(evolution.start.constant).filter(is_small).unwrap_or(0);
        let stride = evolution.stride.as_constant().filter(is_small)?;
        // Blocks that lie whole blocks apart are all rounded alike. Any other may be anywhere in twice its size.
        let is_regular = length == bytes && [offset, stride].iter().all(|distance| distance % bytes == 0);
        let margin = if is_regular { 0 } else { slack };
        let stream = Stream { base: evolution.start - offset, stride, slack: slack - margin };
        let known = self.streams.iter().position(|known| *known == stream);
        let number = known.unwrap_or(self.streams.len());
        self.streams.extend(known.is_none().then_some(stream));
        self.assumptions.extend(evolution.assumptions);
        Some(Extent { stream: number, offset: offset - margin, length: length + margin })
    }

    /// Finds the group of each access whose address adds just one of the pointers that a fact names.
    pub fn learn(&mut self, facts: &[Origins], inductions: &Inductions, address_bits: u32) {
        for access in self.all.iter_mut().flatten() {
            let group = |origins: &Origins| {
                let terms = access.address.as_ref()?.terms.iter();
                let [(&pointer, 1)] = Vec::from_iter(terms.filter(|(reg, _)| origins.contains_key(reg)))[..]
                else {
                    return None;
                };
                inductions.evolution(&pointer.into(), address_bits).map(|_| origins[&pointer])
            };
            access.groups = facts.iter().map(group).collect();
        }
    }

    fn iter(&self) -> impl DoubleEndedIterator<Item = (usize, &Access)> {
        self.all.iter().enumerate().filter_map(|(at, access)| Some((at, access.as_ref()?)))
    }

    /// Whether a fact says that the two never overlap.
    fn are_unrelated(&self, one: usize, other: usize) -> bool {
        let groups = |at: usize| self.all[at].iter().flat_map(|access| &access.groups);
        groups(one).zip(groups(other)).any(|(one, other)| one.is_some() && other.is_some() && one != other)
    }

    /// The size of the step's access, or 0 if it has none.
    pub fn bytes(&self, step: usize) -> i64 {
        let access = self.all.get(step).and_then(Option::as_ref).filter(|_| !self.removed.contains(&step));
        access.map_or(0, |access| access.bytes)
    }

    /// The first address and the stride of the step's access, if it has just those.
    pub fn strided(&self, step: usize) -> Option<(Linear, i64)> {
        let access = self.all.get(step)?.as_ref()?;
        let extent = access.extent.filter(|extent| extent.length == access.bytes)?;
        let stream = &self.streams[extent.stream];
        Some((stream.base.clone() + extent.offset, stream.stride))
    }

    /// Every pair that must keep its order, at the least distance at which it may meet.
    pub fn dependences(&self) -> Vec<Dependence> {
        let accesses = || self.iter().filter(|(at, _)| !self.removed.contains(at));
        if self.is_strict {
            let order = || accesses().map(|(at, _)| at);
            let in_turn = |(from, to): (usize, usize)| Dependence {
                from,
                to,
                distance: (to <= from).into(),
                latency: self.has_bundles.into(),
                is_guardable: false,
            };
            return order().zip(order().skip(1).chain(order().take(1))).map(in_turn).collect();
        }
        let mut dependences = Vec::new();
        for (from, first) in accesses() {
            for (to, second) in accesses().filter(|(to, second)| {
                *to != from && (first.stores || second.stores) && !self.are_unrelated(from, *to)
            }) {
                let nearest = i64::from(to < from || are_apart(first, second));
                let streams = first.extent.zip(second.extent);
                let distance = match streams.filter(|(first, second)| first.stream == second.stream) {
                    Some((first, second)) => self.first_meeting(first, second, nearest),
                    None => Some(nearest),
                };
                let is_guardable =
                    !second.stores && streams.is_some_and(|(first, second)| first.stream != second.stream);
                dependences.extend(distance.map(|distance| Dependence {
                    from,
                    to,
                    distance: distance as u32,
                    // Within a bundle, loads see memory as it was before.
                    latency: (self.has_bundles && first.stores && second.loads).into(),
                    is_guardable,
                }));
            }
        }
        dependences
    }

    fn first_meeting(&self, first: Extent, second: Extent, nearest: i64) -> Option<i64> {
        let stride = self.streams[first.stream].stride;
        let start = |distance: i64| second.offset + distance * stride;
        let is_below = |distance| start(distance) + second.length <= first.offset;
        let is_above = |distance| first.offset + first.length <= start(distance);
        let is_approaching =
            (stride > 0 && is_below(GREATEST_DISTANCE)) || (stride < 0 && is_above(GREATEST_DISTANCE));
        let meeting =
            (nearest..=GREATEST_DISTANCE).find(|&distance| !is_below(distance) && !is_above(distance));
        meeting.or(is_approaching.then_some(GREATEST_DISTANCE))
    }
}

/// Whether the two surely miss each other within one iteration.
fn are_apart(first: &Access, second: &Access) -> bool {
    let addresses = first.address.as_ref().zip(second.address.as_ref());
    let gap = addresses
        .filter(|(first, second)| first.terms == second.terms)
        .map(|(first, second)| second.constant.wrapping_sub(first.constant));
    gap.is_some_and(|gap| {
        let [first_slack, second_slack] =
            if first.slack == second.slack { [0; 2] } else { [first.slack, second.slack] };
        gap.unsigned_abs() <= GREATEST_OFFSET
            && (gap >= first.bytes + second_slack || gap <= -second.bytes - first_slack)
    })
}

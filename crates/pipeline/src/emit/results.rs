//! Leaves every register that matters as the original loop would have, after as many iterations.

use fugato_machine::Reg;

use super::Builder;
use crate::Refusal;
use crate::analysis::Linear;
use crate::body::{ClosedForm, Cursor};
use crate::kernel::{Cursors, Expansion, Stop};
use crate::site::Site;
use crate::variant::Variant;

/// Something from which the progress of the fast path can be read.
pub(super) struct Track {
    /// What an iteration of the body adds to it.
    stride: i64,
    bits: u32,
    /// The stride times the iterations that are done.
    travelled: Linear,
}

fn stride_of(closed: &ClosedForm) -> i64 {
    closed.evolution.stride.constant
}

fn serves(closed: &ClosedForm, stride: i64, bits: u32) -> bool {
    bits >= closed.bits && stride_of(closed).checked_rem(stride) == Some(0)
}

/// The stride and width of the kernel's counter. It is of no use at an exit.
fn counter_track(site: &Site, variant: &Variant) -> Option<(i64, u32)> {
    let count = site.count.as_ref().filter(|_| site.exits == 0)?;
    Some((count.step * i64::from(variant.shape.copies), count.bits))
}

/// The body's cursors, and one more for each induction that no other lets us recompute.
pub(super) fn tracked_cursors(site: &Site, variant: &Variant) -> Vec<Cursor> {
    let mut cursors = variant.body.cursors.clone();
    for closed in variant.body.closed_forms.iter().filter(|closed| stride_of(closed) != 0) {
        let by_cursor =
            cursors.iter().any(|cursor| serves(closed, cursor.stride, site.machine.memory.address_bits));
        if !by_cursor
            && !counter_track(site, variant).is_some_and(|(stride, bits)| serves(closed, stride, bits))
        {
            cursors.push(Cursor { start: closed.evolution.start.clone(), stride: stride_of(closed) });
        }
    }
    cursors
}

/// `counted` is how far the loop's counter has travelled.
pub(super) fn tracks(
    site: &Site,
    expansion: &Expansion,
    (tracked, cursors): (&[Cursor], &Cursors),
    counted: Option<Linear>,
) -> Vec<Track> {
    let of_cursor = |(number, cursor): (usize, &Cursor)| {
        let beyond_first_pass =
            Linear::from(cursors.registers[number]) - cursor.start.clone() - cursors.positions[number];
        let travelled = beyond_first_pass + expansion.iterations() * cursor.stride;
        Track { stride: cursor.stride, bits: site.machine.memory.address_bits, travelled }
    };
    let of_counter = counter_track(site, expansion.timetable.variant).zip(counted);
    let of_counter = of_counter.map(|((stride, bits), travelled)| Track { stride, bits, travelled });
    tracked.iter().enumerate().map(of_cursor).chain(of_counter).collect()
}

/// Computes every result before it overwrites any register, since they may read each other's first values.
/// Without a stop, all iterations that were started are done.
pub(super) fn restore(
    site: &Site,
    expansion: &Expansion,
    stop: Option<Stop>,
    tracks: &[Track],
    builder: &mut Builder,
) -> Result<(), Refusal> {
    let body = &expansion.timetable.variant.body;
    let (results, iteration) = match stop {
        Some(stop) => (body.restart(stop.turn), stop.iteration),
        None => (&body.results[..], expansion.iterations() - 1),
    };
    let turns = i64::from(body.turns);
    let undone = stop.map_or(0, |stop| expansion.iterations() * turns - expansion.done_at(stop));
    let mut copies: Vec<(Reg, Reg)> =
        results.iter().map(|&(reg, source)| (reg, expansion.register(source, iteration))).collect();
    for closed in &body.closed_forms {
        let before_first =
            closed.evolution.start.clone() - stride_of(closed) - undone * (stride_of(closed) / turns);
        let through = |track: &Track| {
            (before_first.clone() + track.travelled.clone() * (stride_of(closed) / track.stride))
                .wrapped(closed.bits)
        };
        let sums = tracks.iter().filter(|track| serves(closed, track.stride, track.bits)).map(through);
        let work =
            |sum: &Linear| sum.terms.values().map(|&factor| if factor == 1 { 2 } else { 3 }).sum::<u32>();
        let sum = sums.min_by_key(work).unwrap_or(before_first);
        let reg = builder.fresh();
        builder.assign_low(reg, &sum, closed.bits)?;
        copies.push((closed.reg, reg));
    }
    debug_assert!(copies.iter().all(|&(reg, _)| site.is_in(&site.live_after, reg)));
    copies.into_iter().try_for_each(|(reg, source)| builder.assign(reg, &source.into()))
}

//! Leaves every register that matters as the original loop would have, after as many iterations.

use fugato_machine::Reg;

use super::Builder;
use crate::Refusal;
use crate::analysis::Linear;
use crate::body::{ClosedForm, Cursor};
use crate::kernel::{Cursors, Expansion};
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

fn counter_stride(site: &Site, variant: &Variant) -> i64 {
    site.count.step * i64::from(variant.shape.copies)
}

/// The body's cursors, and one more for each induction that no other lets us recompute.
pub(super) fn tracked_cursors(site: &Site, variant: &Variant) -> Vec<Cursor> {
    let mut cursors = variant.body.cursors.clone();
    for closed in variant.body.closed_forms.iter().filter(|closed| stride_of(closed) != 0) {
        let by_cursor =
            cursors.iter().any(|cursor| serves(closed, cursor.stride, site.machine.memory.address_bits));
        if !by_cursor && !serves(closed, counter_stride(site, variant), site.count.bits) {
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
    counted: Linear,
) -> Vec<Track> {
    let of_cursor = |(number, cursor): (usize, &Cursor)| {
        let beyond_first_pass =
            Linear::from(cursors.registers[number]) - cursor.start.clone() - cursors.positions[number];
        let travelled = beyond_first_pass + expansion.iterations() * cursor.stride;
        Track { stride: cursor.stride, bits: site.machine.memory.address_bits, travelled }
    };
    let of_counter = Track {
        stride: counter_stride(site, expansion.timetable.variant),
        bits: site.count.bits,
        travelled: counted,
    };
    tracked.iter().enumerate().map(of_cursor).chain([of_counter]).collect()
}

/// Computes every result before it overwrites any register, since they may read each other's first values.
pub(super) fn restore(
    site: &Site,
    expansion: &Expansion,
    tracks: &[Track],
    builder: &mut Builder,
) -> Result<(), Refusal> {
    let body = &expansion.timetable.variant.body;
    let last = expansion.iterations() - 1;
    let mut copies: Vec<(Reg, Reg)> =
        body.results.iter().map(|&(reg, source)| (reg, expansion.register(source, last))).collect();
    for closed in &body.closed_forms {
        let before_first = closed.evolution.start.clone() - stride_of(closed);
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

//! The run-time tests that let loads pass stores.

use std::collections::BTreeMap;

use super::{Accesses, Dependence, Extent, Stream};
use crate::analysis::Linear;

/// The fast path may be taken if `gap + lead * distance >= least + spread * distance` in unsigned
/// arithmetic, where `distance` is that of the loop's count.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Guard {
    pub gap: Linear,
    pub lead: i64,
    pub least: i64,
    pub spread: i64,
}

/// One guard for each two streams. `passed` holds the dependences that the schedule breaks, each with the
/// greatest distance at which it does. An iteration of the body takes `step` off the count's distance.
pub(crate) fn guards(accesses: &Accesses, passed: &[(Dependence, i64)], step: i64) -> Vec<Guard> {
    let extent = |at: usize| accesses.all[at].as_ref().and_then(|access| access.extent);
    // For each two streams, the differences of their bases at which they would meet, if both stood still.
    let mut unsafe_gaps: BTreeMap<(usize, usize), (i64, i64)> = BTreeMap::new();
    for &(dependence, farthest) in passed {
        let Some((store, load)) = extent(dependence.from).zip(extent(dependence.to)) else { continue };
        let stride = accesses.streams[load.stream].stride;
        let in_step = stride == accesses.streams[store.stream].stride;
        for distance in [i64::from(dependence.distance), farthest] {
            let (low, high) = meeting_gaps(store, load, if in_step { distance * stride } else { 0 });
            let hull = unsafe_gaps.entry((store.stream, load.stream)).or_insert((low, high));
            *hull = (hull.0.min(low), hull.1.max(high));
        }
    }
    let guard = |((stores, loads), (low, high)): ((usize, usize), (i64, i64))| {
        let (stores, loads) = (&accesses.streams[stores], &accesses.streams[loads]);
        let (low, high) = (low - loads.slack, high + stores.slack);
        let gap = stores.base.clone() - loads.base.clone() - low;
        let (below, above) = if stores.stride == loads.stride { (0, 0) } else { sweep(stores, loads, step) };
        Guard { gap, lead: below, least: high - low + 1, spread: below + above }
    };
    unsafe_gaps.into_iter().map(guard).collect()
}

/// The least and greatest difference of the bases at which the two overlap, with the load `ahead` bytes on.
fn meeting_gaps(store: Extent, load: Extent, ahead: i64) -> (i64, i64) {
    let aligned = load.offset + ahead - store.offset;
    (aligned - store.length + 1, aligned + load.length - 1)
}

/// How far the unsafe differences widen downwards and upwards, for each unit of the count's distance.
fn sweep(stores: &Stream, loads: &Stream, step: i64) -> (i64, i64) {
    let rate = |stride: i64| (stride.max(0) + step - 1) / step;
    (rate(stores.stride) + rate(-loads.stride), rate(-stores.stride) + rate(loads.stride))
}

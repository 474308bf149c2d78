//! Which earlier access has the bytes that a load reads.

use super::{Access, Accesses, Dependence, Extent};

/// A value is not kept in registers for more iterations than this.
const GREATEST_DISTANCE: u32 = 4;

#[derive(Clone, Copy, Debug)]
pub(crate) enum Supply {
    /// The load reads the same bytes every time, and its stream has no store to them.
    Invariant,
    Access {
        from: usize,
        distance: u32,
    },
}

impl Supply {
    /// How many iterations need a load ahead of the loop.
    pub fn distance(self) -> u32 {
        if let Self::Access { distance, .. } = self { distance } else { 1 }
    }
}

impl Accesses {
    /// The nearest first. Guards can keep any stores of other streams away from each.
    pub fn supplies(&self, load: usize) -> Vec<Supply> {
        let is_exact = self.strided(load).is_some() && !self.is_strict;
        let Some(own) = self.all[load].as_ref().and_then(|access| access.extent).filter(|_| is_exact) else {
            return Vec::new();
        };
        let stride = self.streams[own.stream].stride;
        let mut supplies = Vec::new();
        let mut is_overwritten = false;
        'search: for distance in 0..=GREATEST_DISTANCE {
            let offset = own.offset + i64::from(distance) * stride;
            for (from, access) in self.iter().rev().filter(|&(from, _)| distance > 0 || from < load) {
                let overlaps = |other: Extent| {
                    other.stream == own.stream
                        && other.offset < offset + own.length
                        && offset < other.offset + other.length
                };
                let is_same =
                    |other: Extent| overlaps(other) && (other.offset, other.length) == (offset, own.length);
                if access.extent.is_some_and(is_same) && self.strided(from).is_some() && from != load {
                    supplies.push(Supply::Access { from, distance });
                }
                is_overwritten =
                    access.stores && !self.are_unrelated(from, load) && access.extent.is_none_or(overlaps);
                if is_overwritten {
                    break 'search;
                }
            }
        }
        if stride == 0 && !is_overwritten {
            supplies = vec![Supply::Invariant];
        }
        supplies
    }

    /// Notes that the load is gone, and that it has thereby passed the stores since its supply.
    pub fn remove(&mut self, load: usize, supply: Supply) {
        let stream = |access: &Access| access.extent.map(|extent| extent.stream);
        let own = self.all[load].as_ref().and_then(stream);
        let is_between = |store: usize| match supply {
            Supply::Access { from, distance: 0 } => (from..load).contains(&store),
            _ => true,
        };
        let stores = self.iter().filter(|&(store, access)| {
            access.stores && stream(access) != own && is_between(store) && !self.are_unrelated(store, load)
        });
        // The guard covers the supplying load too, so that its value is known to owe nothing to those stores.
        let source = match supply {
            Supply::Access { from, distance: 1.. }
                if self.all[from].as_ref().is_some_and(|access| !access.stores) =>
            {
                from
            }
            _ => load,
        };
        let passed = stores.flat_map(|(from, _)| {
            let dependence =
                |to| Dependence { from, to, distance: (from > to).into(), latency: 0, is_guardable: true };
            [load, source].map(|to| (dependence(to), supply.distance().into()))
        });
        self.passed_by_removed.extend(Vec::from_iter(passed));
        self.removed.push(load);
    }
}

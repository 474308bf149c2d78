//! A bound from what cannot share a row. Two loads that each fit beside an addition, but not beside each
//! other nor beside a wide operation, need more rows than any one resource counts.
//!
//! Each cycle of each operation is an item, and a row is a bin. Rows that hold an exclusive item are all
//! distinct; what cannot join any of them must fit into the remaining rows.

use crate::model::Model;
use crate::{ReservationTable, Usage};

/// With more kinds of items than this, the rarest are left out.
const MAX_KINDS: usize = 48;

/// Items that hold the same in their cycle.
struct Kind {
    alternatives: Vec<ReservationTable>,
    count: i64,
}

impl Kind {
    fn least(&self, pool: &[usize]) -> i64 {
        let amount = |table: &ReservationTable| {
            table
                .iter()
                .filter(|usage| pool.contains(&usage.resource))
                .map(|usage| i64::from(usage.amount))
                .sum()
        };
        self.alternatives.iter().map(amount).min().unwrap_or(0)
    }
}

/// The fewest rows in which one iteration's items can fit, as far as exclusive items show.
pub(crate) fn fewest_rows(model: &Model) -> i64 {
    let kinds = kinds(model);
    let excludes: Vec<Vec<bool>> =
        kinds.iter().map(|a| kinds.iter().map(|b| !can_share(model, a, b)).collect()).collect();
    let mut best = 0;
    for demand in &model.demands {
        let amounts: Vec<i64> = kinds.iter().map(|kind| kind.least(&demand.resources)).collect();
        let rows = |clique: &[usize]| {
            let outside = (0..kinds.len()).filter(|kind| !clique.contains(kind));
            let outside: Vec<usize> = outside.filter(|&kind| amounts[kind] > 0).collect();
            let room_beside = |member: usize| match outside.iter().all(|&kind| excludes[member][kind]) {
                true => 0,
                false => kinds[member].count * (demand.capacity - amounts[member]),
            };
            let rest = outside.iter().map(|&kind| kinds[kind].count * amounts[kind]).sum::<i64>()
                - clique.iter().map(|&member| room_beside(member)).sum::<i64>();
            clique.iter().map(|&member| kinds[member].count).sum::<i64>()
                + (rest.max(0) + demand.capacity - 1) / demand.capacity
        };
        best = best.max(grow_clique(&excludes, rows));
    }
    best
}

/// Greedily adds mutually exclusive kinds while `rows` does not fall, and returns the most that it reached.
fn grow_clique(excludes: &[Vec<bool>], rows: impl Fn(&[usize]) -> i64) -> i64 {
    let mut clique = Vec::new();
    let mut best = rows(&clique);
    loop {
        let joins = |&kind: &usize| {
            excludes[kind][kind]
                && clique.iter().all(|&member: &usize| member != kind && excludes[member][kind])
        };
        let grown = (0..excludes.len())
            .filter(joins)
            .map(|kind| (rows(&[&clique[..], &[kind]].concat()), kind))
            .max();
        match grown {
            Some((count, kind)) if count >= best => {
                best = count;
                clique.push(kind);
            }
            _ => return best,
        }
    }
}

fn kinds(model: &Model) -> Vec<Kind> {
    let mut kinds: std::collections::BTreeMap<Vec<ReservationTable>, i64> = Default::default();
    for class in &model.classes {
        for held in class.alternatives[0].chunk_by(|a, b| a.cycle == b.cycle) {
            let slice = |table: &ReservationTable| {
                let in_cycle = table.iter().filter(|usage| usage.cycle == held[0].cycle);
                in_cycle.map(|&usage| Usage { cycle: 0, ..usage }).collect()
            };
            *kinds.entry(class.alternatives.iter().map(slice).collect()).or_default() += class.members as i64;
        }
    }
    let mut kinds: Vec<Kind> =
        kinds.into_iter().map(|(alternatives, count)| Kind { alternatives, count }).collect();
    kinds.sort_by_key(|kind| -kind.count);
    kinds.truncate(MAX_KINDS);
    kinds
}

fn can_share(model: &Model, a: &Kind, b: &Kind) -> bool {
    let clash =
        |x: &Usage, y: &Usage| x.resource == y.resource && x.amount + y.amount > model.capacities[x.resource];
    let fit = |x: &ReservationTable, y: &ReservationTable| !x.iter().any(|x| y.iter().any(|y| clash(x, y)));
    a.alternatives.iter().any(|x| b.alternatives.iter().any(|y| fit(x, y)))
}

//! ResMII with alternatives, by Hall's condition: whatever alternative each operation takes, a set of
//! resources must supply the least that the operation can hold of that set.

use crate::Ratio;
use crate::model::{Class, Model};

/// More unions than this are not formed. The bound stays valid, but may be weaker.
const MAX_POOLS: usize = 96;

/// Resources counted as one, in increasing order.
pub(super) type Pool = Vec<usize>;

/// Each resource alone, then the sets among which operations choose, and their overlapping unions.
pub(super) fn pools(model: &Model) -> Vec<Pool> {
    let mut unions: Vec<Pool> = model.classes.iter().flat_map(|class| choices(model, class)).collect();
    unions.retain(|pool| pool.len() > 1);
    unions.sort_unstable();
    unions.dedup();
    let choices = unions.len();
    let mut next = 0;
    while next < unions.len() && unions.len() < MAX_POOLS {
        for choice in 0..choices {
            let mut union = [unions[next].as_slice(), &unions[choice]].concat();
            let separate = union.len();
            union.sort_unstable();
            union.dedup();
            if union.len() < separate && !unions.contains(&union) {
                unions.push(union);
            }
        }
        next += 1;
    }
    (0..model.capacities.len()).map(|resource| vec![resource]).chain(unions).collect()
}

/// The resources whose demand depends on the alternative: all of them, and then the first, second and
/// later ones of each alternative, which parts a choice of slot from a choice of unit.
fn choices(model: &Model, class: &Class) -> Vec<Pool> {
    if class.alternatives.len() < 2 {
        return Vec::new();
    }
    let varying = |table: &crate::ReservationTable| -> Pool {
        let demand = |resource| {
            table
                .iter()
                .filter(|usage| usage.resource == resource)
                .map(|usage| u64::from(usage.amount))
                .sum::<u64>()
        };
        (0..model.capacities.len())
            .filter(|&resource| demand(resource) > class.least_demand(|other| other == resource))
            .collect()
    };
    let by_alternative: Vec<Pool> = class.alternatives.iter().map(varying).collect();
    let widest = by_alternative.iter().map(Vec::len).max().unwrap_or(0);
    let column = |index: usize| by_alternative.iter().filter_map(|pool| pool.get(index).copied()).collect();
    let mut pools: Vec<Pool> = (0..widest).map(column).chain([by_alternative.concat()]).collect();
    for pool in &mut pools {
        pool.sort_unstable();
        pool.dedup();
    }
    pools
}

pub(super) fn capacity(model: &Model, pool: &[usize]) -> u64 {
    pool.iter().map(|&resource| u64::from(model.capacities[resource])).sum()
}

/// The least that one iteration holds of `pool`.
fn demand(model: &Model, pool: &[usize]) -> u64 {
    model
        .classes
        .iter()
        .map(|class| class.members * class.least_demand(|resource| pool.contains(&resource)))
        .sum()
}

pub(super) fn resource_bound(model: &Model) -> (Ratio, Option<usize>) {
    let (mut bound, mut critical) = (Ratio::ZERO, Vec::new());
    for pool in pools(model) {
        let ratio = Ratio::new(demand(model, &pool), capacity(model, &pool).max(1));
        if ratio > bound {
            (bound, critical) = (ratio, pool);
        }
    }
    (bound, critical.into_iter().rev().max_by_key(|&resource| demand(model, &[resource])))
}

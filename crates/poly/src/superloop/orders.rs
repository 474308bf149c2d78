//! The candidates for a core that runs one thread: those whose innermost loop is free to take lanes or to overlap.

use super::candidates::Search;
use super::exact::{Dependences, Space, Verdict};
use super::nest::{Nest, Schedule};
use super::sample::Sample;
use super::tiling::Plan;
use super::{dump, flat, kernel};
use crate::region::Region;
use crate::{Method, Options, Order, Outcome};

/// isl's elementary steps. A kernel is to compile in a fraction of a second.
const MOST_OPERATIONS: u32 = 1_000_000;
const MOST_ORDERS: usize = 2;

/// The orders that are better for the innermost loop than the region's own, the best first.
pub fn orders(region: &Region) -> Vec<Order> {
    find(region).unwrap_or_default()
}

/// What a legal schedule makes of the innermost loop of the deepest statement, the best first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Innermost {
    WalksRows,
    Free,
    Carries,
}

struct Judged {
    schedule: Schedule,
    carried: Vec<Vec<bool>>,
    innermost: Innermost,
}

fn find(region: &Region) -> Option<Vec<Order>> {
    let mut nest = Nest::as_written(region);
    let space = Space::new(&nest, MOST_OPERATIONS)?;
    flat::split_subscripts(&mut nest, &space).ok()?;
    let (nest, dependences) = (&nest, Dependences::new(&space, &nest)?);
    let deepest = (0..nest.members.len()).max_by_key(|&statement| nest.members[statement].depth())?;
    let to_beat = judge(nest, &dependences, deepest, nest.source_order())?.innermost;
    if to_beat == Innermost::WalksRows {
        return None;
    }

    let options = &Options { method: Method::Superloop, ..Options::default() };
    let outcome = &mut Outcome::kept("");
    let mut search = Search { nest, sample: Sample::new(nest)?, dependences, options, outcome };
    let candidates = Vec::from_iter(search.candidates()?.into_iter().map(|candidate| candidate.schedule));
    let better = |schedule| {
        judge(nest, &search.dependences, deepest, schedule).filter(|judged| judged.innermost < to_beat)
    };
    let mut found = Vec::from_iter(candidates.iter().cloned().filter_map(better));
    if found.is_empty() {
        found.extend(candidates.iter().find_map(|schedule| better(wavefronts(schedule, deepest)?)));
    }
    found.sort_by_key(|judged| judged.innermost);

    let sizes = space.sizes(nest).filter(|sizes| sizes.is_empty() == Some(false))?;
    let condition = sizes.condition(&space.parameters(&1.into())?)?;
    let order = |Judged { schedule, carried, innermost }| {
        Some(Order {
            sizes: condition.clone(),
            loops: space.generate(nest, &schedule, &sizes)?,
            carried,
            walks_rows: innermost == Innermost::WalksRows,
            schedule: dump::schedule(nest, &schedule),
        })
    };
    Some(found.into_iter().filter_map(order).take(MOST_ORDERS).collect())
}

/// The levels at which the statement has loops, from the innermost.
fn loop_levels(schedule: &Schedule, statement: usize) -> impl Iterator<Item = usize> {
    (0..schedule[statement].len()).rev().filter(move |&level| schedule[statement][level].has_counters())
}

/// None if the schedule is illegal.
fn judge(nest: &Nest, dependences: &Dependences, deepest: usize, schedule: Schedule) -> Option<Judged> {
    let Verdict::Legal(carried) = dependences.judge(&schedule)? else { return None };
    let directions = Plan::plain(&schedule).directions(nest, deepest);
    let (level, direction) =
        loop_levels(&schedule, deepest).find_map(|level| Some((level, directions[level].as_ref()?)))?;
    let walks_row = |access| {
        let strides = kernel::strides(access, direction);
        kernel::is_still(&strides) || kernel::is_adjacent(&strides)
    };
    let innermost = if carried[deepest][level] {
        Innermost::Carries
    } else if nest.members[deepest].accesses().all(walks_row) {
        Innermost::WalksRows
    } else {
        Innermost::Free
    };
    Some(Judged { schedule, carried, innermost })
}

/// Runs the diagonals of the two innermost loops one after another. If both go forward, a diagonal has no dependence.
fn wavefronts(schedule: &Schedule, deepest: usize) -> Option<Schedule> {
    let mut levels = loop_levels(schedule, deepest);
    let (inner, outer) = (levels.next()?, levels.next()?);
    let mut skewed = schedule.clone();
    for dates in &mut skewed {
        (dates[outer], dates[inner]) = (dates[outer].clone() + dates[inner].clone(), dates[outer].clone());
    }
    Some(skewed)
}

//! Models the cycles of a plan at the usual sizes: each statement's arithmetic, its misses, and the threads that share both.

use std::collections::BTreeMap;

use super::kernel;
use super::linear::Equations;
use super::nest::Nest;
use super::sample::{Edge, Sample};
use super::tiling::{Date, Plan, Role};
use crate::region::Access;

const CACHE_BYTES: f64 = 160_000.0;
const LINE_BYTES: f64 = 64.0;
const CYCLES_PER_LINE: f64 = 6.0;
/// What threads gain on arithmetic and on misses, and what is left of that in a wavefront.
const THREADS: [f64; 2] = [3.0, 2.0];
const WAVE_EFFICIENCY: f64 = 0.8;
const FORK_CYCLES: f64 = 5000.0;
/// Starting an innermost loop takes so many cycles.
const ENTRY_CYCLES: f64 = 12.0;
/// Threads start only for so many instances.
pub const LEAST_THREADED_WORK: f64 = 65_536.0;

/// One loop around a statement.
struct Level {
    /// The date of its point loop.
    point: usize,
    /// How many values of that date one run of this loop covers, and how many iterations that takes.
    span: f64,
    trips: f64,
    date: usize,
}

pub fn cycles(nest: &Nest, sample: &Sample, plan: &Plan) -> f64 {
    // Statements in one loop find each other's data in the cache.
    let mut fetched = BTreeMap::new();
    (0..nest.members.len()).map(|statement| of_statement(nest, sample, plan, statement, &mut fetched)).sum()
}

fn of_statement(
    nest: &Nest,
    sample: &Sample,
    plan: &Plan,
    statement: usize,
    fetched: &mut BTreeMap<(usize, Vec<i64>), f64>,
) -> f64 {
    let (member, dates) = (&nest.members[statement], &plan.dates[statement]);
    let directions = plan.directions(nest, statement);
    let levels = levels(nest, plan, statement, &directions);
    let instances: f64 = nest.usual_extents(member).iter().product();
    let Some(innermost) = levels.last() else { return instances };
    let kernel = plan.kernels[statement].clone().unwrap_or_else(|| {
        let schedule = plan.schedule();
        let is_carried = |edge: &Edge| {
            edge.statements.contains(&statement)
                && (0..=innermost.date)
                    .all(|at| (edge.distance(|of| &schedule[of][at]) == 0) != (at == innermost.date))
        };
        let direction = Vec::from_iter(directions[innermost.point].clone());
        kernel::choose(nest, member, &direction, |_| !sample.dependences.iter().any(is_carried))
    });
    let copies = kernel.factors.iter().product::<usize>() as f64;
    let arithmetic = instances * (kernel.cycles + ENTRY_CYCLES / innermost.trips / copies);
    let mut misses = 0.0;
    for access in member.accesses() {
        let moves = |level: &Level| {
            directions[level.point].as_ref().map(|it| kernel::strides(access, it)).unwrap_or_default()
        };
        let moves = Vec::from_iter(levels.iter().map(moves));
        let own = instances * lines_per_instance(nest, access, &levels, &moves) * CYCLES_PER_LINE;
        let shared_until = levels.iter().zip(&moves).find(|(_, strides)| !kernel::is_still(strides));
        let positions = dates[..shared_until.map_or(0, |(level, _)| level.date)]
            .iter()
            .filter(|date| date.role == Role::Position);
        let known =
            fetched.entry((access.array, positions.map(|date| date.value.constant).collect())).or_insert(0.0);
        misses += (own - *known).max(0.0);
        *known = own.max(*known);
    }
    let threaded = levels.iter().position(|level| dates[level.date].has_threads);
    let Some(outside) = threaded else { return arithmetic + misses };
    let is_wave = dates.iter().any(|date| date.role == Role::Wave);
    let forks = levels[..outside].iter().map(|level| level.trips).product::<f64>();
    let gain =
        |most: f64| (most.min(levels[outside].trips) * if is_wave { WAVE_EFFICIENCY } else { 1.0 }).max(1.0);
    if instances / forks < LEAST_THREADED_WORK {
        return arithmetic + misses;
    }
    arithmetic / gain(THREADS[0]) + misses / gain(THREADS[1]) + forks * FORK_CYCLES
}

fn levels(nest: &Nest, plan: &Plan, statement: usize, directions: &[Option<Vec<i64>>]) -> Vec<Level> {
    let (member, dates) = (&nest.members[statement], &plan.dates[statement]);
    let extents = nest.usual_extents(member);
    let side_of = |wanted: usize| {
        dates.iter().find_map(|date| match date.role {
            Role::Tile { level, side } if level == wanted => Some(side as f64),
            _ => None,
        })
    };
    let level = |(date, own): (usize, &Date)| {
        let (Role::Tile { level, .. } | Role::Point { level }) = own.role else { return None };
        let point = dates.iter().position(|date| date.role == Role::Point { level })?;
        let extent = extents[directions[point].as_ref()?.iter().position(|&step| step != 0)?];
        let side = side_of(level).map_or(extent, |side| side.min(extent));
        let (span, trips) = if point == date { (side, side) } else { (extent, (extent / side).ceil()) };
        Some(Level { point, span, trips, date })
    };
    dates.iter().enumerate().filter_map(level).collect()
}

/// An access misses once for each line that it touches in the outermost loop whose iterations each fit the cache.
fn lines_per_instance(nest: &Nest, access: &Access, levels: &[Level], moves: &[Vec<i64>]) -> f64 {
    let per_line = (LINE_BYTES / nest.arrays[access.array].element_bytes as f64).max(1.0);
    let (mut spans, mut independent) = (BTreeMap::new(), Equations::new(access.subscripts.len()));
    let (mut lines, mut instances) = (1.0, 1.0);
    for (level, strides) in levels.iter().zip(moves).rev() {
        if lines * LINE_BYTES > CACHE_BYTES {
            break;
        }
        if spans.contains_key(&level.point) || independent.add(strides) {
            spans.insert(
                level.point,
                if kernel::is_adjacent(strides) { (level.span / per_line).max(1.0) } else { level.span },
            );
        }
        lines = spans.values().product();
        instances *= level.trips;
    }
    lines / instances
}

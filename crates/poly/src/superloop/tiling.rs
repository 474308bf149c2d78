//! Tiles the permutable bands of a schedule, picks the loops for threads, and orders the loops within a tile.
//!
//! A band's tile loops come at once. Its point loops stay pending, and sink into the parts below where no edge leads back
//! between those. It judges by the small case, so its result is checked again at symbolic sizes.

use super::graph::{strong_parts, within};
use super::kernel::{self, Kernel, LONGEST_CHAIN};
use super::linear::directions;
use super::nest::{Nest, Schedule, padded};
use super::sample::{Edge, Sample};
use crate::expr::Expr;

/// Tiles have sides that every factor of jamming divides. They are longest along the loop that walks through memory.
const SIDE: i64 = 48;
const LONG_SIDE: i64 = 240;
const STRIP: i64 = 12;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Blocking {
    /// Only one loop of a band is cut into strips, for threads or for the statements that it fuses.
    Strips,
    Tiles,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    Position,
    /// Each with the level of the untiled schedule.
    Tile {
        level: usize,
        side: i64,
    },
    Point {
        level: usize,
    },
    /// The sum of two tiles' numbers. The first of them follows, and the threads share that.
    Wave,
}

#[derive(Clone, Debug)]
pub struct Date {
    pub value: Expr,
    pub role: Role,
    pub has_threads: bool,
}

/// For each statement, its dates.
#[derive(Clone, Debug)]
pub struct Plan {
    pub dates: Vec<Vec<Date>>,
    /// What each statement's innermost loops are expected to become.
    pub kernels: Vec<Option<Kernel>>,
}

impl Plan {
    /// The loops of the schedule and no others.
    pub fn plain(schedule: &Schedule) -> Self {
        let date = |(level, value): (usize, &Expr)| {
            let role = if value.as_constant().is_some() { Role::Position } else { Role::Point { level } };
            Date { value: value.clone(), role, has_threads: false }
        };
        let dates = schedule.iter().map(|dates| dates.iter().enumerate().map(date).collect());
        Self { dates: dates.collect(), kernels: vec![None; schedule.len()] }
    }

    pub fn schedule(&self) -> Schedule {
        padded(self.dates.iter().map(|dates| dates.iter().map(|date| date.value.clone()).collect()).collect())
    }

    /// For each date of a statement, the step of its counters that the loop takes. Only point loops have one.
    pub fn directions(&self, nest: &Nest, statement: usize) -> Vec<Option<Vec<i64>>> {
        let depth = nest.members[statement].depth();
        let row = |date: &Date| {
            if matches!(date.role, Role::Point { .. }) { date.value.row(depth) } else { vec![0; depth] }
        };
        directions(&Vec::from_iter(self.dates[statement].iter().map(row)), depth)
    }
}

pub struct Tiler<'a> {
    nest: &'a Nest<'a>,
    schedule: &'a Schedule,
    blocking: Blocking,
    fast_math: bool,
    plan: Plan,
}

/// Where a group stands.
#[derive(Clone)]
struct Place {
    level: usize,
    /// The levels whose point loops are still to come. No edge goes back along any of them.
    pending: Vec<usize>,
    /// Those that no point loop has served.
    edges: Vec<Edge>,
    has_threads: bool,
}

impl<'a> Tiler<'a> {
    pub fn plan(
        nest: &'a Nest,
        sample: &Sample,
        schedule: &'a Schedule,
        blocking: Blocking,
        fast_math: bool,
    ) -> Plan {
        let count = schedule.len();
        let plan = Plan { dates: vec![Vec::new(); count], kernels: vec![None; count] };
        let mut tiler = Self { nest, schedule, blocking, fast_math, plan };
        let place =
            Place { level: 0, pending: Vec::new(), edges: sample.dependences.clone(), has_threads: false };
        tiler.visit(&Vec::from_iter(0..count), place);
        tiler.plan
    }

    fn distance(&self, edge: &Edge, level: usize) -> i64 {
        edge.distance(|statement| &self.schedule[statement][level])
    }

    fn push(&mut self, group: &[usize], role: Role, has_threads: bool, value: impl Fn(&[Expr]) -> Expr) {
        for &statement in group {
            self.plan.dates[statement].push(Date {
                value: value(&self.schedule[statement]),
                role,
                has_threads,
            });
        }
    }

    fn visit(&mut self, group: &[usize], mut place: Place) {
        let levels = self.schedule[group[0]].len();
        loop {
            let band = self.next_band(group, &mut place);
            if !band.is_empty() {
                self.tile(group, &band, &mut place);
                continue;
            }
            let is_loop = place.level < levels && self.is_loop(group, place.level);
            let parts = if is_loop { Vec::new() } else { strong_parts(group, &place.edges) };
            match (group, place.pending.is_empty()) {
                _ if parts.len() > 1 => return self.distribute(parts, &place),
                (&[only], _) if !is_loop => return self.finish(only, &place),
                (_, false) => {
                    let level = place.pending.remove(0);
                    self.descend(group, level, &mut place);
                }
                _ if place.level == levels => return,
                // The small case has misled us, and the exact check will tell.
                _ => {
                    place.level += 1;
                    self.descend(group, place.level - 1, &mut place);
                }
            }
        }
    }

    fn is_loop(&self, group: &[usize], level: usize) -> bool {
        group.iter().any(|&statement| self.schedule[statement][level].as_constant().is_none())
    }

    /// Takes the levels that can change places with each other and with those that are pending.
    fn next_band(&self, group: &[usize], place: &mut Place) -> Vec<usize> {
        let mut band = Vec::new();
        while let Some(first) = self.schedule[group[0]].get(place.level) {
            let level = place.level;
            if self.is_loop(group, level) && place.edges.iter().all(|edge| self.distance(edge, level) >= 0) {
                band.push(level);
            } else if self.is_loop(group, level)
                || group.iter().any(|&other| self.schedule[other][level] != *first)
            {
                break;
            }
            place.level += 1;
        }
        band
    }

    fn descend(&mut self, group: &[usize], level: usize, place: &mut Place) {
        for &statement in group {
            // A strip of a loop that at once runs through it gains nothing.
            let dates = &mut self.plan.dates[statement];
            dates.pop_if(|last| {
                matches!(last.role, Role::Tile { level: own, .. } if own == level) && !last.has_threads
            });
        }
        self.push(group, Role::Point { level }, false, |dates| dates[level].clone());
        place.edges.retain(|edge| self.distance(edge, level) == 0);
    }

    fn distribute(&mut self, parts: Vec<Vec<usize>>, place: &Place) {
        for (position, part) in (0..).zip(parts) {
            self.push(&part, Role::Position, false, |_| Expr::from(position));
            self.visit(&part, Place { edges: within(&place.edges, &part), ..place.clone() });
        }
    }

    fn tile(&mut self, group: &[usize], band: &[usize], place: &mut Place) {
        let leader =
            *group.iter().max_by_key(|&&it| self.nest.members[it].depth()).expect("a group has statements");
        let is_parallel = |level: &usize| place.edges.iter().all(|edge| self.distance(edge, *level) == 0);
        let threads = band.iter().copied().find(is_parallel).filter(|_| !place.has_threads);
        let walking = self.walking_level(leader, band);
        let side = |level: usize| match self.blocking {
            _ if Some(level) == walking => LONG_SIDE,
            Blocking::Strips => STRIP,
            Blocking::Tiles => SIDE,
        };
        let mut tiled = Vec::from_iter(
            threads.into_iter().chain(band.iter().copied().filter(|&level| Some(level) != threads)),
        );
        let is_wave =
            self.blocking == Blocking::Tiles && threads.is_none() && !place.has_threads && band.len() > 1;
        if is_wave {
            // Time steps and reductions keep their data, so they had better stay within one thread.
            tiled.sort_by_key(|&level| !self.moves_target(leader, level));
        } else if self.blocking == Blocking::Strips {
            tiled.truncate(usize::from(threads.is_some() || group.len() > 1));
        }
        let tiles = Vec::from_iter(tiled.into_iter().map(|level| (level, side(level))));
        let number = |dates: &[Expr], (level, side): (usize, i64)| dates[level].clone().floor(side);
        if is_wave {
            self.push(group, Role::Wave, false, |dates| number(dates, tiles[0]) + number(dates, tiles[1]));
        }
        for (at, &(level, side)) in tiles.iter().enumerate() {
            let has_threads = at == 0 && (is_wave || threads.is_some());
            self.push(group, Role::Tile { level, side }, has_threads, |dates| number(dates, (level, side)));
        }
        place.has_threads |= is_wave || threads.is_some();
        place.pending.extend(band);
    }

    fn level_directions(&self, statement: usize) -> Vec<Option<Vec<i64>>> {
        let depth = self.nest.members[statement].depth();
        directions(&Vec::from_iter(self.schedule[statement].iter().map(|date| date.row(depth))), depth)
    }

    /// The level along which most of the statement's accesses are adjacent.
    fn walking_level(&self, statement: usize, band: &[usize]) -> Option<usize> {
        let directions = self.level_directions(statement);
        let adjacent = |level: usize| {
            let walks = |access: &&_| {
                directions[level].as_ref().is_some_and(|it| kernel::is_adjacent(&kernel::strides(access, it)))
            };
            self.nest.members[statement].distinct_accesses().iter().filter(walks).count()
        };
        band.iter().copied().filter(|&level| adjacent(level) > 0).max_by_key(|&level| adjacent(level))
    }

    /// Whether the level's innermost counter stands in a subscript that is written.
    fn moves_target(&self, statement: usize, level: usize) -> bool {
        let member = &self.nest.members[statement];
        let counter =
            self.schedule[statement][level].row(member.depth()).iter().rposition(|&factor| factor != 0);
        let mut written =
            member.accesses().filter(|access| access.writes).flat_map(|access| &access.subscripts);
        counter.is_some_and(|counter| written.any(|subscript| subscript.row(member.depth())[counter] != 0))
    }

    /// Writes the point loops of one statement, with the best of them innermost.
    fn finish(&mut self, statement: usize, place: &Place) {
        let directions = self.level_directions(statement);
        let (free, fixed): (Vec<usize>, Vec<usize>) =
            place.pending.iter().partition(|&&level| directions[level].is_some());
        let with_innermost = |&innermost: &usize| {
            let order =
                Vec::from_iter(free.iter().copied().filter(|&level| level != innermost).chain([innermost]));
            let chain = &order[order.len().saturating_sub(LONGEST_CHAIN)..];
            let steps = Vec::from_iter(chain.iter().filter_map(|&level| directions[level].clone()));
            let is_parallel = |factors: &[usize]| {
                let factor = |level: usize| {
                    chain.iter().position(|&own| own == level).map_or(1, |at| factors[at] as i64)
                };
                let meets = |edge: &Edge| {
                    free.iter().all(|&level| level == innermost || self.distance(edge, level) < factor(level))
                };
                may_split_sum(self.nest, statement, &steps, self.fast_math)
                    || !place.edges.iter().any(|edge| self.distance(edge, innermost) > 0 && meets(edge))
            };
            (kernel::choose(self.nest, &self.nest.members[statement], &steps, is_parallel), order)
        };
        let best = free
            .iter()
            .rev()
            .map(with_innermost)
            .min_by(|one, other| one.0.cycles.total_cmp(&other.0.cycles));
        let (kernel, order) = best.unzip();
        for level in order.unwrap_or_default().into_iter().chain(fixed) {
            self.descend(&[statement], level, &mut place.clone());
        }
        self.plan.kernels[statement] = kernel;
    }
}

/// Whether the innermost of those loops only adds to one element, and may do so in any order.
pub fn may_split_sum(nest: &Nest, statement: usize, directions: &[Vec<i64>], fast_math: bool) -> bool {
    let statement = &nest.members[statement].statement;
    let stays = |direction: &Vec<i64>| kernel::is_still(&kernel::strides(&statement.accesses[0], direction));
    fast_math && statement.is_sum && directions.last().is_some_and(stays)
}

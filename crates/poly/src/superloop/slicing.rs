//! One move of step 3: cuts the instances of a group into slices that run one after another.
//!
//! The move is regular: all instances of a statement are cut across one direction. If no edge joins two slices, they are
//! independent components, and can be threads. If edges only go forward, they are wavefronts.

use std::collections::BTreeMap;

use super::linear::Equations;
use super::nest::Nest;
use super::sample::{Edge, Sample};
use crate::expr::Expr;

/// A statement that must start more slices later than this is waiting for a whole loop.
const MOST_SHIFT: i64 = 2;
/// How many directions are tried for one statement, after those before it have theirs, and how many in all.
const MOST_ALTERNATIVES: usize = 3;
const MOST_TRIALS: usize = 400;

#[derive(Clone, Debug)]
pub struct Slicing {
    /// For each statement, the number of an instance's slice.
    pub dates: BTreeMap<usize, Expr>,
    pub is_threads: bool,
    /// Whether it parts instances that could be packed, before it must.
    pub breaks_packs: bool,
}

pub struct Slicer<'a> {
    pub nest: &'a Nest<'a>,
    pub sample: &'a Sample,
    /// For each statement, the counter along which its instances are packed, and the directions that it has been cut across.
    pub packs: &'a [Option<usize>],
    pub cuts: &'a [Equations],
    pub skews: bool,
    pub edges: &'a [Edge],
}

type Rows = Vec<(usize, Vec<i64>)>;

impl Slicer<'_> {
    pub fn uncut(&self, statement: usize) -> usize {
        self.nest.members[statement].depth() - self.cuts[statement].rank()
    }

    /// The best way to cut the group that is new to its deepest statements.
    pub fn best(&self, group: &[usize]) -> Option<Slicing> {
        let mut order = group.to_vec();
        order.sort_by_key(|&statement| {
            std::cmp::Reverse((self.uncut(statement), self.nest.members[statement].depth()))
        });
        let deepest = Some(self.uncut(order[0])).filter(|&uncut| uncut > 0)?;
        // Each later statement follows one that it shares data with, if it can.
        for at in 1..order.len() {
            let is_tied = |other: &usize| {
                order[..at].iter().any(|&known| self.reuses([known, *other]).next().is_some())
            };
            let next = order[at..].iter().position(is_tied).unwrap_or(0);
            order[at..=at + next].rotate_right(1);
        }
        let complete = |row: Vec<i64>| {
            let (mut rows, mut trials) = (vec![(order[0], row)], 0);
            self.extend(&mut rows, &order, deepest, &mut trials).then(|| self.finish(rows))
        };
        let found = self.directions(order[0], deepest).into_iter().filter_map(complete);
        found.min_by_key(|(_, rank)| *rank).map(|(slicing, _)| slicing)
    }

    fn reuses(&self, [one, other]: [usize; 2]) -> impl Iterator<Item = &(Edge, usize)> {
        self.sample
            .reuses
            .iter()
            .filter(move |(edge, _)| [[one, other], [other, one]].contains(&edge.statements))
    }

    fn directions(&self, statement: usize, deepest: usize) -> Vec<Vec<i64>> {
        let depth = self.nest.members[statement].depth();
        let mut rows = Vec::new();
        for chosen in
            (0..1u32 << depth).filter(|chosen| chosen.count_ones() <= if self.skews { 3 } else { 1 })
        {
            let row = Vec::from_iter((0..depth).map(|at| i64::from(chosen >> at & 1)));
            let mut steep = row.clone();
            rows.push(row);
            if chosen.count_ones() > 1 {
                steep[chosen.trailing_zeros() as usize] = 2;
                rows.push(steep);
            }
        }
        rows.retain(|row| self.uncut(statement) < deepest || self.cuts[statement].is_independent(row));
        rows
    }

    fn breaks_pack(&self, statement: usize, row: &[i64]) -> bool {
        self.uncut(statement) > 1 && self.packs[statement].is_some_and(|counter| row[counter] != 0)
    }

    /// Gives rows to the rest of the statements, by backtracking.
    fn extend(&self, rows: &mut Rows, order: &[usize], deepest: usize, trials: &mut usize) -> bool {
        *trials += 1;
        if *trials > MOST_TRIALS || self.shifts(rows, false).is_none() {
            return false;
        }
        let Some(&statement) = order.get(rows.len()) else { return true };
        let mut candidates = self.directions(statement, deepest);
        candidates.sort_by_cached_key(|row| {
            (
                self.scatter(rows, statement, row),
                !self.cuts[statement].is_independent(row),
                row.iter().sum::<i64>(),
            )
        });
        let mut alternatives = 0;
        for row in candidates {
            rows.push((statement, row));
            if self.shifts(rows, false).is_some() {
                alternatives += 1;
                if self.extend(rows, order, deepest, trials) {
                    return true;
                }
            }
            rows.pop();
            if alternatives == MOST_ALTERNATIVES {
                break;
            }
        }
        false
    }

    /// How far apart the row puts instances from those of other statements that touch the same data.
    fn scatter(&self, rows: &Rows, statement: usize, row: &[i64]) -> i64 {
        let distance = |edge: &Edge, other: &[i64]| {
            edge.along(if edge.statements[0] == statement { [row, other] } else { [other, row] }).abs()
        };
        let from = |(other, its_row): &(usize, Vec<i64>)| {
            let reuses = self.reuses([statement, *other]);
            reuses.map(|(edge, rank)| distance(edge, its_row) << (2 * rank)).max().unwrap_or(0)
        };
        rows.iter().map(from).sum()
    }

    /// The least delays of the statements with which no edge goes back, or with which none leaves its slice.
    fn shifts(&self, rows: &Rows, stays: bool) -> Option<Vec<i64>> {
        let mut numbers = vec![None; self.nest.members.len()];
        rows.iter().enumerate().for_each(|(at, (statement, _))| numbers[*statement] = Some(at));
        let mut needs = BTreeMap::new();
        for edge in self.edges {
            let [Some(from), Some(to)] = edge.statements.map(|statement| numbers[statement]) else {
                continue;
            };
            let distance = edge.along([&rows[from].1, &rows[to].1]);
            for (pair, delay) in
                [([from, to], -distance), ([to, from], distance)].into_iter().take(1 + usize::from(stays))
            {
                if delay > if from == to { 0 } else { MOST_SHIFT } {
                    return None;
                }
                needs.entry(pair).and_modify(|most: &mut i64| *most = delay.max(*most)).or_insert(delay);
            }
        }
        let mut shifts = vec![0; rows.len()];
        while let Some((&[from, to], delay)) =
            needs.iter().find(|(pair, delay)| shifts[pair[1]] < shifts[pair[0]] + **delay)
        {
            shifts[to] = Some(shifts[from] + delay).filter(|&shift| shift <= MOST_SHIFT)?;
        }
        Some(shifts)
    }

    /// Also gives its rank among others, the best lowest.
    fn finish(&self, rows: Rows) -> (Slicing, (bool, bool, i64)) {
        let threads = self.shifts(&rows, true);
        let is_threads = threads.is_some();
        let shifts = threads.or_else(|| self.shifts(&rows, false)).unwrap_or_default();
        let breaks_packs = self.breaks_pack(rows[0].0, &rows[0].1);
        let skew = rows[0].1.iter().sum();
        let dates =
            rows.iter().zip(shifts).map(|((statement, row), shift)| (*statement, Expr::linear(row, shift)));
        (Slicing { dates: dates.collect(), is_threads, breaks_packs }, (breaks_packs, !is_threads, skew))
    }
}

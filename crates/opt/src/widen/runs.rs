//! Finds the accesses whose addresses in successive iterations are close enough to be one vector access.
//!
//! A load reads whole *blocks*, and so perhaps more than the loop asked for. Every byte of them lies between two that
//! the loop touches: it runs its first iterations apart, or leaves its last ones over, until that is so.
//!
//! On a core that needs aligned accesses, the part of an address that is not constant is guessed to be aligned, and a
//! check confirms that. Stores are then aligned by running iterations apart, and loads by shuffling their blocks.
//! Where alignment is only quicker, the same guess serves the accesses that need neither.

use fugato_ir::{Function, Op, Region, Type, Value};
use indexmap::IndexMap;
use rustc_hash::FxHashMap;

use super::Step;
use super::body::{Body, Visit, fits_lane};
use super::checks::Check;
use crate::analysis::evolution::{Course, Evolution, Place};
use crate::analysis::polynomial::{Polynomial, Term};
use crate::loops::rows;
use crate::shape::align_at;
use crate::{Alignment, VectorUnit};

/// The most elements from one lane to the next.
const WIDEST_STRIDE: i64 = 4;
/// Arithmetic on greater offsets could overflow.
const GREATEST_OFFSET: u64 = 1 << 30;

#[derive(Default)]
pub struct Runs {
    pub by_op: FxHashMap<Op, Run>,
    /// How many iterations must run before the widened loop, and how many after it.
    pub peeled: u32,
    pub spare: u32,
    pub checks: Vec<Check>,
}

/// Lane `l` is element `skipped + slot + l * stride` of the blocks.
#[derive(Clone, Debug)]
pub struct Run {
    /// Bytes from the address of lane 0 to the first block.
    pub start: i64,
    pub align: u32,
    pub blocks: u32,
    pub block_lanes: u32,
    pub skipped: u32,
    pub slot: u32,
    pub stride: i64,
    /// For a store, those that fill each slot. The one that comes last stores for all.
    pub group: Vec<Op>,
}

/// Accesses of one type and one region whose addresses differ by constants.
struct Line<'a> {
    visits: Vec<&'a Visit>,
    /// Bytes from one iteration to the next, and in one element.
    step: i64,
    size: i64,
    /// The bytes in a block, which is aligned to them. None if it need not be.
    aligned_block: Option<i64>,
    /// If it need not be, what an access is aligned to when its constant is.
    guessed: i64,
    checks: Vec<Check>,
}

impl Runs {
    pub fn new(
        function: &Function,
        evolution: &Evolution,
        unit: &VectorUnit,
        body: &Body,
        step: Step,
    ) -> Self {
        let factor = step.factor;
        let mut grouped = IndexMap::<(Value, &[Term], Type, Region), Vec<&Visit>>::new();
        for visit in &body.accesses {
            let Polynomial { terms, constant } = &visit.place.offset;
            if let Some(region) = visit.region.filter(|_| constant.unsigned_abs() < GREATEST_OFFSET) {
                grouped.entry((visit.place.base, terms, visit.ty, region)).or_default().push(visit);
            }
        }
        let line = |visits| Line::new(function, evolution, unit, body, visits, step);
        let lines = Vec::from_iter(grouped.into_values().filter_map(line));
        let mut runs = Self::default();
        if !body.has_inner_loops {
            runs.peeled = iterations_to_peel(&lines, factor.into()) as u32;
        }
        for line in &lines {
            let before = runs.by_op.len();
            for visit in &line.visits {
                let found = line.run(visit, factor.into(), runs.peeled.into());
                if let Some((run, spare)) = found.filter(|(run, _)| {
                    line.reads_below(visit, run) <= i64::from(runs.peeled) * line.step.max(0)
                }) {
                    runs.spare = runs.spare.max(spare);
                    runs.by_op.insert(visit.op, run);
                }
            }
            runs.checks.extend(line.checks.iter().filter(|_| runs.by_op.len() > before).cloned());
        }
        runs
    }

    /// For a store that becomes a vector, the position of the one that does its work.
    pub fn stored_by(&self, op: Op, body: &Body) -> Option<usize> {
        let group = &self.by_op.get(&op)?.group;
        body.accesses.iter().filter(|visit| group.contains(&visit.op)).map(|visit| visit.position).max()
    }
}

/// Enough to align the first store, and to have touched what lies below each load's first block.
fn iterations_to_peel(lines: &[Line], factor: i64) -> i64 {
    let stores = lines.iter().flat_map(|line| {
        line.visits.iter().filter(|visit| visit.touch.writes).map(move |&visit| (line, visit))
    });
    let aligns =
        |(line, visit): (&Line, &Visit)| (0..factor).find(|&count| line.run(visit, factor, count).is_some());
    let count = stores.into_iter().find_map(aligns).unwrap_or(0);
    let reaches_too_low = |line: &Line| {
        let below = |visit: &&Visit| Some(line.reads_below(visit, &line.run(visit, factor, count)?.0));
        line.step > 0 && line.visits.iter().filter_map(below).any(|bytes| bytes > count * line.step)
    };
    if lines.iter().any(reaches_too_low) { count + factor } else { count }
}

/// What shows that an address on that course, less its constant, is always a multiple of `bytes`.
fn alignment_checks(
    function: &Function,
    evolution: &Evolution,
    op: Op,
    base: Value,
    course: &Course,
    bytes: i64,
) -> Option<Vec<Check>> {
    evolution.nest.is_invariant(base, op).then_some(())?;
    let aligned = |base, offset| Check::Aligned { base, offset, bytes };
    let start = Place { base, offset: Polynomial { constant: 0, ..course.start.clone() } };
    // Short rows are tested all at once, by the first one and the step to the next.
    let parent = evolution.nest.parent(op).filter(|_| rows::is_short(function, op));
    let across = parent.and_then(|parent| evolution.steady_course(&start, parent));
    let mut checks = match across.filter(|across| across.step.constant % bytes == 0) {
        Some(across) => vec![aligned(Some(base), across.start), aligned(None, across.step)],
        None => vec![aligned(Some(base), start.offset)],
    };
    for (atoms, coefficient) in course.varying.iter().filter(|term| term.1 % bytes != 0) {
        let is_fixed = |&atom: &_| evolution.depth_of(atom) < evolution.nest.level(op);
        let fixed =
            Some(Vec::from_iter(atoms.iter().copied().filter(is_fixed))).filter(|it| !it.is_empty())?;
        checks.push(aligned(None, Polynomial::sum([(fixed, *coefficient)])));
    }
    Some(checks)
}

impl<'a> Line<'a> {
    fn new(
        function: &Function,
        evolution: &Evolution,
        unit: &VectorUnit,
        body: &Body,
        visits: Vec<&'a Visit>,
        Step { factor, guesses_alignment, .. }: Step,
    ) -> Option<Self> {
        let Visit { place, ty, size, .. } = visits[0];
        let course = evolution.course(&place.offset, body.op);
        let step = course.step.as_constant()?;
        let is_near = step % size == 0 && (step == -size || (1..=WIDEST_STRIDE).contains(&(step / size)));
        let moves_together = !body.varies(place.base)
            && course.varying.iter().flat_map(|term| &term.0).all(|&atom| body.is_shared(atom));
        (is_near && moves_together && fits_lane(*ty) && ty.lane_bits(function.pointer_bits) > 1)
            .then_some(())?;
        let line = Self { visits, step, size: *size, aligned_block: None, guessed: 1, checks: Vec::new() };
        let block = (i64::from(factor) * size).min(i64::from(unit.bits / 8));
        let checks = || alignment_checks(function, evolution, body.op, place.base, &course, block);
        let could_gain = || step > 0 && line.offsets().any(|offset| offset % block == 0);
        Some(match unit.alignment {
            Alignment::Required if block > *size => {
                Self { aligned_block: Some(block), checks: checks()?, ..line }
            }
            Alignment::Required => return None,
            Alignment::Preferred if guesses_alignment && could_gain() => match checks() {
                Some(checks) => Self { guessed: block, checks, ..line },
                None => line,
            },
            _ => line,
        })
    }

    fn offsets(&self) -> impl Iterator<Item = i64> + Clone {
        self.visits.iter().map(|visit| visit.place.offset.constant)
    }

    /// How many bytes a run that goes upwards reads below all that its first iteration touches.
    fn reads_below(&self, visit: &Visit, run: &Run) -> i64 {
        let lowest = self.offsets().min().unwrap_or(0);
        if self.step < 0 { 0 } else { lowest - (visit.place.offset.constant + run.start) }
    }

    /// Also gives how many iterations must follow, to touch what lies above its last block.
    fn run(&self, visit: &Visit, factor: i64, peeled: i64) -> Option<(Run, u32)> {
        let (own, step, size) = (visit.place.offset.constant, self.step, self.size);
        let is_alike = |other: &&&Visit| {
            other.touch.writes == visit.touch.writes && (own - other.place.offset.constant) % size == 0
        };
        let alike = || self.visits.iter().filter(is_alike);
        let lowest = alike().map(|other| other.place.offset.constant).min()?;
        // The start of the first iteration's record, or of the last iteration's element if they go down.
        let record = if step < 0 { own + (factor - 1) * step } else { own - (own - lowest) % step };
        let block = self.aligned_block.unwrap_or(factor * size);
        let skipped = self.aligned_block.map_or(0, |block| (record + peeled * step).rem_euclid(block));
        if skipped % size != 0 || (skipped > 0 && (visit.touch.writes || step < 0)) {
            return None;
        }
        let start = record - skipped;
        let last = own + size + (factor - 1) * step.max(0);
        let blocks = (last - start + block - 1) / block;
        let touched = self.offsets().max()? + size + (factor - 1) * step.max(0);
        let spare = ((start + blocks * block - touched).max(0) + step.abs() - 1) / step.abs();
        let in_slot = |slot: i64| {
            let mut filling = alike().filter(|other| other.place.offset.constant == record + slot * size);
            filling.next().filter(|_| filling.next().is_none()).map(|other| other.op)
        };
        let group = match visit.touch.writes {
            true if step > size => (0..step / size).map(in_slot).collect::<Option<_>>()?,
            true => vec![visit.op],
            false => Vec::new(),
        };
        let known = align_at(visit.access.align, start - own).max(align_at(self.guessed as u32, start));
        let run = Run {
            start: start - own,
            align: self.aligned_block.map_or(known, |block| block as u32),
            blocks: blocks as u32,
            block_lanes: (block / size) as u32,
            skipped: (skipped / size) as u32,
            slot: ((own - record) / size) as u32,
            stride: step / size,
            group,
        };
        Some((run, if visit.touch.writes { 0 } else { spare as u32 }))
    }
}

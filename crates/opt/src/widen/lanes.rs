//! Chooses the units and the numbers of lanes that are worth trying for one loop.

use fugato_ir::{Function, Op, OpKind, Scalar};

use super::checks::Check;
use super::order::Apart;
use super::plan::{Gang, Plan};
use super::sites::LARGEST_BODY;
use super::{Action, Companion, Step};
use crate::analysis::alias::Aliases;
use crate::shape::Inspect;
use crate::{Alignment, Costs};

/// A loop of this many lanes leaves enough iterations over for one of a quarter of them.
const LANES_WITH_SECOND_LOOP: u32 = 16;
/// With this many lanes, a loop that takes them apart has no chance.
const TOO_MANY_TO_TAKE_APART: u32 = 32;
/// A body with this many operations for each access keeps a unit busier than memory, so a second one may help.
const BUSY: usize = 4;

pub struct Lanes<'a> {
    pub function: &'a Function,
    pub aliases: &'a mut Aliases,
    pub target: &'a Costs,
    pub op: Op,
    pub height: usize,
}

/// What the choice depends on.
struct Outline {
    /// Of the lanes that it loads and stores, in bits.
    narrowest: u32,
    widest: u32,
    operations: u32,
    /// Whether it adds up what it loads, so that more registers hide more latency.
    gathers: bool,
    is_busy: bool,
}

impl Lanes<'_> {
    /// Each is a step and those for the iterations that it leaves.
    pub fn variants(&mut self) -> Vec<Vec<Step>> {
        let Some(outline) = self.outline() else { return Vec::new() };
        let mut all = Vec::new();
        for unit in 0..self.target.vector_units.len() {
            let factors = self.factors(unit, &outline);
            let mut own =
                Vec::from_iter(factors.into_iter().filter_map(|factor| self.variant(unit, factor, &outline)));
            if !all.is_empty() {
                own.truncate(1);
            } else if outline.is_busy && self.height == 0 && self.target.only_width.is_none() {
                let mixed = own.first().and_then(|steps| self.with_companion(steps, &outline));
                own.extend(mixed);
            }
            all.append(&mut own);
        }
        all
    }

    fn step(&self, unit: usize, factor: u32) -> Step {
        Step { unit, ..Step::new(self.height, Action::Lanes, factor) }
    }

    fn plan(&mut self, step: Step) -> Option<Plan> {
        Plan::new(self.function, self.aliases, self.target, self.op, step, &Apart::new())
    }

    fn outline(&mut self) -> Option<Outline> {
        let least = self.plan(self.step(self.target.vector_units.len().checked_sub(1)?, 2))?;
        let widths = || least.body.accesses.iter().map(|visit| 8 * visit.size as u32);
        let computes = |op: &&Op| matches!(self.function[**op].kind, OpKind::Binary(_) | OpKind::Unary(_));
        Some(Outline {
            narrowest: widths().min()?,
            widest: widths().max()?,
            operations: least.body.ops.len() as u32,
            gathers: self.height > 0 || least.carried.iter().any(|it| least.body.is_data(it.parameter)),
            is_busy: least.body.ops.iter().filter(computes).count() >= BUSY * least.body.accesses.len()
                && least.body.accesses.iter().all(|visit| visit.ty.is_int()),
        })
    }

    /// From one register of the widest lanes to two of the narrowest, or four where they gather sums.
    fn factors(&self, unit: usize, outline: &Outline) -> Vec<u32> {
        let (unit, &Outline { narrowest, widest, gathers, .. }) = (&self.target.vector_units[unit], outline);
        let (fewest, most) = match self.target.only_width {
            Some(only) if !(unit.least_bits..=unit.bits).contains(&only) => return Vec::new(),
            Some(only) if only < unit.bits => (only / widest, only / widest),
            _ => {
                let most = unit.bits / narrowest * if gathers && unit.least_bits < unit.bits { 4 } else { 2 };
                (
                    (unit.bits / widest).max(most / 8).max(2)
                        / if narrowest < 16 && !gathers { 2 } else { 1 },
                    most,
                )
            }
        };
        // A row that is shorter than a register takes part of one.
        let trips = self.function.constant(self.function[self.op].operands[0]);
        let filled = trips.and_then(u128::checked_ilog2).filter(|_| self.target.only_width.is_none());
        let fewest = filled.map_or(fewest, |power| fewest.min(1 << power.min(8)));
        let is_sensible = |&factor: &u32| {
            (fewest..=most).contains(&factor)
                && factor * narrowest >= unit.least_bits
                && outline.operations * (factor * narrowest).div_ceil(unit.bits) <= LARGEST_BODY
        };
        (1..=8).map(|power| 1 << power).filter(is_sensible).collect()
    }

    fn variant(&mut self, unit: usize, factor: u32, outline: &Outline) -> Option<Vec<Step>> {
        let (described, mut step) = (&self.target.vector_units[unit], self.step(unit, factor));
        let plan = self.useful_plan(step)?;
        step.overlaps_tail = self.height == 0
            && factor >= LANES_WITH_SECOND_LOOP
            && described.alignment != Alignment::Required
            && plan.may_repeat(self.aliases);
        let mut steps = vec![step];
        let guess = Step { guesses_alignment: true, ..step };
        let is_alignment = |check: &Check| matches!(check, Check::Aligned { .. });
        if described.alignment == Alignment::Preferred
            && self.plan(guess).is_some_and(|plan| plan.checks.iter().any(is_alignment))
        {
            steps = vec![guess, Step { factor: described.bits / outline.narrowest, ..step }];
        }
        let narrower = match self.target.vector_units.get(unit + 1) {
            _ if self.target.only_width.is_some() => None,
            Some(next) if described.least_bits == described.bits => {
                Some(self.step(unit + 1, next.bits / outline.narrowest)).filter(|step| step.factor > 1)
            }
            _ => {
                let is_long =
                    factor >= LANES_WITH_SECOND_LOOP && factor / 4 * outline.widest >= described.bits / 2;
                (is_long && plan.checks.is_empty() && !step.overlaps_tail)
                    .then(|| self.step(unit, factor / 4))
            }
        };
        steps.extend(narrower.filter(|&step| self.useful_plan(step).is_some()));
        Some(steps)
    }

    fn useful_plan(&mut self, step: Step) -> Option<Plan> {
        let plan = self.plan(step).filter(|plan| !plan.runs.by_op.is_empty())?;
        let (function, unit) = (self.function, &self.target.vector_units[step.unit]);
        let takes_apart = |&op: &Op| {
            let (data, work) = (&function[op], plan.forms.work(op));
            let is_lacking = |&value: &_| {
                let lane = function.ty(value).scalar;
                // Wide integers are mostly narrowed again before they are stored.
                let stays = !matches!(lane, Scalar::Int(_)) || !data.kind.is_pure();
                stays && !unit.has_lanes_of(lane)
            };
            let value = if data.results.is_empty() { data.operands.get(1) } else { data.results.first() };
            work.scalars > 1 || (work.vector && (function.is_expensive(op) || value.is_some_and(is_lacking)))
        };
        let is_hopeless = (step.factor >= TOO_MANY_TO_TAKE_APART
            || unit.least_bits == unit.bits && !unit.is_general)
            && (plan.body.ops.iter().any(takes_apart)
                || plan.carried.iter().any(|carried| {
                    let lane = function.ty(carried.next).scalar;
                    plan.forms.need(carried.next).vector && lane != Scalar::Int(1) && !unit.has_lanes_of(lane)
                }));
        (!is_hopeless).then_some(plan)
    }

    /// The first of the steps with a register's worth of iterations in the general registers beside it.
    fn with_companion(&mut self, steps: &[Step], outline: &Outline) -> Option<Vec<Step>> {
        let units = &self.target.vector_units;
        (!units[steps[0].unit].is_general).then_some(())?;
        let narrow = units.iter().position(|unit| unit.is_general && unit.bits > outline.widest);
        let companion =
            Companion { factor: narrow.map_or(1, |unit| units[unit].bits / outline.widest), unit: narrow };
        let step =
            Step { companion: Some(companion), guesses_alignment: false, overlaps_tail: false, ..steps[0] };
        Gang::new(self.function, self.aliases, self.target, self.op, step, &Apart::new())?;
        Some([step].into_iter().chain(steps.iter().copied().filter(|step| !step.guesses_alignment)).collect())
    }
}

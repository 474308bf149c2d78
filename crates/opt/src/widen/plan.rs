//! All that is decided about one step, before anything is changed.

use fugato_ir::{Function, Op, OpKind, mask};

use super::body::Body;
use super::carried::{self, Carried, Kind};
use super::checks::Check;
use super::forms::Forms;
use super::order::{self, Apart};
use super::records::Record;
use super::runs::Runs;
use super::{Action, Step};
use crate::analysis::alias::Aliases;
use crate::{Alignment, Costs};

/// The plans whose iterations make up one of the widened loop, in their order.
pub struct Gang {
    pub parts: Vec<Plan>,
    /// For the vector that ends with the last iteration.
    pub tail: Option<Plan>,
}

/// For iterations that run in lockstep.
pub struct Plan {
    pub op: Op,
    pub factor: u32,
    pub body: Body,
    /// One for each value that the loop carries.
    pub carried: Vec<Carried>,
    pub records: Vec<Record>,
    pub runs: Runs,
    pub forms: Forms,
    pub checks: Vec<Check>,
    /// The objects that those checks show to be apart all through the loop.
    pub apart: Apart,
}

impl Plan {
    /// None if the loop `op` cannot take the step. The objects in `apart` are known not to meet in it.
    pub fn new(
        function: &Function,
        aliases: &mut Aliases,
        target: &Costs,
        op: Op,
        step: Step,
        apart: &Apart,
    ) -> Option<Self> {
        let OpKind::For(hints) = function[op].kind else { return None };
        let body = Body::for_step(function, aliases, op, step)?;
        let (carried, records) = carried::classify(function, &mut aliases.evolution, target, &body, step)?;
        let runs = match step.action {
            Action::Lanes => {
                Runs::new(function, &aliases.evolution, &target.vector_units[step.unit], &body, step)
            }
            _ => Runs::default(),
        };
        let least = u128::from(runs.peeled + step.factor + runs.spare);
        let trips = function[op].operands[0];
        let most = aliases.evolution.ranges.of(function, trips)?.unsigned.high as u128;
        if least > most.min(mask(function.lane_bits(trips) - 1)) {
            return None;
        }
        let (mut checks, apart) =
            order::checks(function, aliases, &body, &runs, (step.factor, hints), apart)?;
        checks.extend(runs.checks.iter().cloned());
        let forms = Forms::new(function, &mut aliases.evolution, &body, (&carried, &runs), step);
        Some(Self { op, factor: step.factor, body, carried, records, runs, forms, checks, apart })
    }

    /// Whether iterations that are done may be done again, which then store what they stored before.
    pub fn may_repeat(&self, aliases: &Aliases) -> bool {
        let touches = |writes: bool| {
            self.body
                .accesses
                .iter()
                .map(|visit| visit.touch.anywhere())
                .filter(move |it| it.writes == writes)
        };
        self.runs.peeled + self.runs.spare == 0
            && self.carried.iter().all(|carried| matches!(carried.kind, Kind::Induction))
            && touches(true).all(|store| touches(false).all(|load| !aliases.may_overlap(store, load)))
    }
}

impl Gang {
    pub fn new(
        function: &Function,
        aliases: &mut Aliases,
        target: &Costs,
        op: Op,
        step: Step,
        apart: &Apart,
    ) -> Option<Self> {
        let mut plan = |step| Plan::new(function, aliases, target, op, step, apart);
        let mut parts = vec![plan(step)?];
        if let Some(companion) = step.companion {
            let action = if companion.unit.is_some() { Action::Lanes } else { Action::Copies };
            let unit = companion.unit.unwrap_or(0);
            parts.push(plan(Step { unit, ..Step::new(step.height, action, companion.factor) })?);
            // The companion moves the wide accesses off their alignment, and comes between a value and its successor.
            let is_plain = |part: &Plan| {
                let needs_order = |it: &Carried| matches!(it.kind, Kind::Previous | Kind::Recorded);
                part.runs.peeled == 0 && !part.carried.iter().any(needs_order)
            };
            let is_free = target.vector_units[step.unit].alignment != Alignment::Required;
            let fits = function.lane_bits(function[op].operands[0]) >= 16;
            (is_free && fits && !step.guesses_alignment && parts.iter().all(is_plain)).then_some(())?;
        }
        let tail = step.overlaps_tail.then(|| plan(Step { guesses_alignment: false, ..step })).flatten();
        let is_possible = |tail: &Plan| {
            tail.may_repeat(aliases) && tail.checks.iter().all(|check| parts[0].checks.contains(check))
        };
        Some(Self { tail: tail.filter(is_possible), parts })
    }

    pub fn main(&self) -> &Plan {
        &self.parts[0]
    }

    pub fn iterations(&self) -> u32 {
        self.parts.iter().map(|part| part.factor).sum()
    }

    /// How many iterations must run apart from the widened loop.
    pub fn reserved(&self) -> u32 {
        self.main().runs.peeled + self.parts.iter().map(|part| part.runs.spare).max().unwrap_or(0)
    }
}

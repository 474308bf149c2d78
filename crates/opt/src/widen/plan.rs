//! All that is decided about one step, before anything is changed.

use fugato_ir::{Function, Op, OpKind, mask};

use super::body::Body;
use super::carried::{self, Carried};
use super::checks::Check;
use super::forms::Forms;
use super::order::{self, Apart};
use super::runs::Runs;
use super::{Packing, Step};
use crate::Costs;
use crate::analysis::alias::Aliases;

pub struct Plan {
    pub op: Op,
    pub factor: u32,
    pub body: Body,
    /// One for each value that the loop carries.
    pub carried: Vec<Carried>,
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
        let body = Body::read(function, aliases, op, step.packing)?;
        let carried = carried::classify(function, &aliases.evolution, target, &body, step)?;
        let runs = match step.packing {
            Packing::Lanes => Runs::new(function, &aliases.evolution, target, &body, step.factor),
            Packing::Copies => Runs::default(),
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
        Some(Self { op, factor: step.factor, body, carried, runs, forms, checks, apart })
    }
}

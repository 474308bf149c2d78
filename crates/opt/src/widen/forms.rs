//! Decides for each varying value whether it is computed as a vector, as one scalar for each iteration, or as both.
//!
//! Needs flow backwards from the stores and the carried values. An address needs scalars, and so does all that only
//! feeds one. Scalars of data are taken out of its vector, but those of inductions are computed again.

use fugato_ir::{Function, Op, OpKind, Value};
use indexmap::IndexMap;
use rustc_hash::FxHashMap;

use super::body::{Body, captured, fits_lane};
use super::carried::{Carried, Kind};
use super::runs::Runs;
use super::{Action, Step};
use crate::analysis::evolution::{Course, Evolution, View};
use crate::edit::terminator;

#[derive(Clone, Copy, Default)]
pub struct Form {
    pub vector: bool,
    /// The scalars of this many iterations, from the first.
    pub scalars: u32,
}

pub struct Forms {
    /// What the users of each value need.
    needs: FxHashMap<Value, Form>,
    /// What each operation computes itself.
    work: FxHashMap<Op, Form>,
    /// The integers that are needed as vectors and only step. The loop carries those vectors.
    pub stepping: IndexMap<Value, Course>,
    step: Step,
}

impl Forms {
    pub fn new(
        function: &Function,
        evolution: &mut Evolution,
        body: &Body,
        (carried, runs): (&[Carried], &Runs),
        step: Step,
    ) -> Self {
        let forms =
            Self { needs: FxHashMap::default(), work: FxHashMap::default(), stepping: IndexMap::new(), step };
        let mut planner = Planner { forms, function, evolution, body, runs };
        let mut dotted = Vec::new();
        for carried in carried {
            match &carried.kind {
                Kind::Induction => {}
                Kind::Reduction(super::carried::Reduction { dots: Some(dots), .. }) => {
                    dotted.extend(dots.terms.iter().map(|term| term.link));
                    let factors = dots.terms.iter().flat_map(|term| [Some(term.first), term.second]);
                    factors.flatten().for_each(|factor| planner.need_vector(factor));
                }
                _ => planner.need_vector(carried.next),
            }
        }
        body.ops.iter().filter(|&&op| body.is_nested(function, op)).for_each(|&op| planner.plan_passing(op));
        body.ops.iter().rev().filter(|op| !dotted.contains(op)).for_each(|&op| planner.plan(op));
        for &parameter in &function[function[body.op].regions[0]].parameters {
            planner.try_stepping(parameter);
        }
        planner.forms
    }

    pub fn need(&self, value: Value) -> Form {
        self.needs.get(&value).copied().unwrap_or_default()
    }

    pub fn work(&self, op: Op) -> Form {
        self.work.get(&op).copied().unwrap_or_default()
    }

    /// Whether a varying value enters or leaves a nested region as a vector, and not as scalars.
    pub fn passes_whole(&self, function: &Function, body: &Body, value: Value) -> bool {
        self.step.action == Action::Lanes && body.is_data(value) && fits_lane(function.ty(value))
    }
}

struct Planner<'a> {
    forms: Forms,
    function: &'a Function,
    evolution: &'a mut Evolution,
    body: &'a Body,
    runs: &'a Runs,
}

impl Planner<'_> {
    fn need_vector(&mut self, value: Value) {
        self.forms.needs.entry(value).or_default().vector = true;
    }

    fn need_scalars(&mut self, value: Value, count: u32) {
        let need = self.forms.needs.entry(value).or_default();
        need.scalars = need.scalars.max(count);
    }

    /// Data that is computed, and not just loaded, is computed in lanes even if each is then taken out.
    fn need_each(&mut self, value: Value) {
        let is_computed = self.function.defining_op(value).is_some_and(|op| self.function[op].kind.is_pure());
        if is_computed && self.forms.passes_whole(self.function, self.body, value) {
            self.need_vector(value);
        }
        self.need_scalars(value, self.forms.step.factor);
    }

    fn plan(&mut self, op: Op) {
        let (function, factor) = (self.function, self.forms.step.factor);
        let data = &function[op];
        let work = match data.kind {
            OpKind::Yield => return,
            _ if self.body.is_nested(function, op) => return,
            OpKind::Store(_) if self.runs.by_op.contains_key(&op) => {
                self.need_scalars(data.operands[0], 1);
                self.need_vector(data.operands[1]);
                Form { vector: true, scalars: 0 }
            }
            OpKind::Store(_) => {
                self.need_scalars(data.operands[0], factor);
                self.need_each(data.operands[1]);
                Form { vector: false, scalars: factor }
            }
            OpKind::If => {
                self.need_each(data.operands[0]);
                captured(function, op).into_iter().for_each(|value| self.need_scalars(value, factor));
                Form { vector: false, scalars: factor }
            }
            _ if self.body.varies(data.results[0]) => self.plan_value(op),
            _ => return,
        };
        self.forms.work.insert(op, work);
    }

    fn plan_value(&mut self, op: Op) -> Form {
        let data = &self.function[op];
        let (result, is_load) = (data.results[0], matches!(data.kind, OpKind::Load(_)));
        let need = self.forms.need(result);
        let needs_vector = need.vector && !self.try_stepping(result);
        let vector =
            needs_vector && if is_load { self.runs.by_op.contains_key(&op) } else { self.works_on_lanes(op) };
        let scalars = match vector {
            true if self.body.is_data(result) => 0,
            false if needs_vector => self.forms.step.factor,
            _ => need.scalars,
        };
        for &operand in &data.operands {
            self.need_scalars(operand, scalars.max((vector && is_load).into()));
            if vector && !is_load {
                self.need_vector(operand);
            }
        }
        Form { vector, scalars }
    }

    fn works_on_lanes(&self, op: Op) -> bool {
        use OpKind::*;
        let data = &self.function[op];
        matches!(data.kind, Unary(_) | Binary(_) | Fma | Math(_) | Compare(_) | Convert(_) | Select)
            && data.operands.iter().chain(&data.results).all(|&value| fits_lane(self.function.ty(value)))
    }

    /// Tells whether the loop now carries the vector of `value`.
    fn try_stepping(&mut self, value: Value) -> bool {
        let ty = self.function.ty(value);
        if !self.forms.need(value).vector
            || !ty.is_int()
            || ty == fugato_ir::Type::BOOL
            || self.body.is_data(value)
        {
            return false;
        }
        let polynomial = self.evolution.integer(self.function, value, View::Wrapping);
        let course = self.evolution.course(&polynomial, self.body.op);
        course.varying.is_empty() && self.forms.stepping.insert(value, course).is_none()
    }

    /// What enters and leaves the regions of `op` is needed in the form in which it passes.
    fn plan_passing(&mut self, op: Op) {
        let (function, body) = (self.function, self.body);
        let data = &function[op];
        let yielded = data.regions.iter().map(|&region| &function[terminator(function, region)].operands[..]);
        for sources in yielded.chain([&data.operands[1..]]) {
            for (&source, &result) in sources.iter().zip(&data.results).filter(|pair| body.varies(*pair.1)) {
                match self.forms.passes_whole(function, self.body, result) {
                    true => self.need_vector(source),
                    false => self.need_scalars(source, self.forms.step.factor),
                }
            }
        }
    }
}

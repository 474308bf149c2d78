//! Puts the widened loop in the place of the original one.
//!
//! ```text
//! if there are enough iterations { if the checks hold { peeled iterations; the widened loop } }
//! the original loop, for the iterations that are left
//! ```

use fugato_ir::{BinaryOp, Builder, Flags, LoopHints, Op, OpKind, Predicate, Type, Value};

use super::checks;
use super::lockstep;
use super::plan::Plan;
use crate::analysis::evolution::Course;
use crate::edit::Copier;
use crate::loops::expand::Expander;

pub struct Made {
    pub main: Op,
    pub rest: Option<Op>,
    /// What stands for the results of the original.
    pub results: Vec<Value>,
}

pub fn emit(builder: &mut Builder, plan: &Plan, expander: &Expander, is_trial: bool) -> Made {
    let data = builder.function[plan.op].clone();
    let OpKind::For(hints) = data.kind else { unreachable!("only a counted loop is planned") };
    let (trips, ty) = (data.operands[0], builder.ty(data.operands[0]));
    let is_natural = expander.evolution.counts_in_naturals(builder.function, plan.op);
    let flags = Flags::NO_UNSIGNED_WRAP | if is_natural { Flags::NO_SIGNED_WRAP } else { Flags::NONE };
    let frame = Frame { plan, expander, hints, flags };

    let least = builder.int(ty, (plan.runs.peeled + plan.factor + plan.runs.spare).into());
    let is_long = builder.compare(Predicate::UGe, trips, least);
    // The number of iterations that are done, and the carried values.
    let unstarted = [&[builder.int(ty, 0)], &data.operands[1..]].concat();
    let (state, main) = only_if(builder, is_long, &unstarted, |builder| {
        let is_safe = checks::emit(builder, expander, &plan.checks);
        only_if(builder, is_safe, &unstarted, |builder| frame.widened(builder, trips, &data.operands[1..]))
    });
    if is_trial {
        return Made { main, rest: None, results: state[1..].to_vec() };
    }
    let most_left = plan.runs.peeled + plan.factor + plan.runs.spare - 1;
    let most_trips = match hints.most_trips {
        _ if plan.checks.is_empty() => most_left,
        known => known,
    };
    let left = builder.binary(BinaryOp::Sub, flags, trips, state[0]);
    let rest = frame.original(builder, LoopHints { most_trips, ..hints }, [state[0], left], &state[1..]);
    Made { main, rest: Some(rest), results: builder.results(rest) }
}

/// The values that `then` gives if the condition holds, and else `otherwise`.
fn only_if(
    builder: &mut Builder,
    condition: Value,
    otherwise: &[Value],
    then: impl FnOnce(&mut Builder) -> (Vec<Value>, Op),
) -> (Vec<Value>, Op) {
    let choice = builder.if_else(condition, &builder.function.types(otherwise));
    let main = builder.within(choice, 0, |builder| {
        let (values, main) = then(builder);
        builder.end(OpKind::Yield, &values);
        main
    });
    builder.within(choice, 1, |builder| builder.end(OpKind::Yield, otherwise));
    (builder.results(choice), main)
}

struct Frame<'a> {
    plan: &'a Plan,
    expander: &'a Expander<'a>,
    hints: LoopHints,
    /// What holds for arithmetic on iteration numbers.
    flags: Flags,
}

impl Frame<'_> {
    /// Appends a copy of the original loop for so many iterations from that one.
    fn original(
        &self,
        builder: &mut Builder,
        hints: LoopHints,
        [first, count]: [Value; 2],
        initial: &[Value],
    ) -> Op {
        let region = builder.function[self.plan.op].regions[0];
        let old = builder.function[region].clone();
        let copy = builder.counted(LoopHints { least_trips: 0, tag: 0, ..hints }, count, initial);
        builder.within(copy, 0, |builder| {
            let mut parameters = builder.parameters();
            parameters[0] = builder.binary(BinaryOp::Add, self.flags, first, parameters[0]);
            let mut copier = Copier::default();
            copier.bind(&old.parameters, &parameters);
            copier.copy_all(builder, &old.ops);
        });
        copy
    }

    /// Appends the peeled iterations and the widened loop. Gives how many iterations they do, and what they carry on.
    fn widened(&self, builder: &mut Builder, trips: Value, initial: &[Value]) -> (Vec<Value>, Op) {
        let (plan, ty) = (self.plan, builder.ty(trips));
        let [zero, peeled, reserved, factor] =
            [0, plan.runs.peeled, plan.runs.peeled + plan.runs.spare, plan.factor]
                .map(|count| builder.int(ty, count.into()));
        let mut initial = initial.to_vec();
        if plan.runs.peeled > 0 {
            let hints = LoopHints { most_trips: plan.runs.peeled, ..self.hints };
            let first = self.original(builder, hints, [zero, peeled], &initial);
            initial = builder.results(first);
        }
        let usable = builder.binary(BinaryOp::Sub, self.flags, trips, reserved);
        let groups = builder.binary(BinaryOp::UDiv, Flags::NONE, usable, factor);
        let number_of = |builder: &mut Builder, group: Value| {
            let before = builder.binary(BinaryOp::Mul, self.flags, group, factor);
            builder.binary(BinaryOp::Add, self.flags, before, peeled)
        };

        let starts = plan
            .carried
            .iter()
            .zip(&initial)
            .map(|(carried, &initial)| carried.start(builder, initial, plan.factor));
        let mut starts = Vec::from_iter(starts);
        let mut strides = Vec::new();
        for (&value, course) in &plan.forms.stepping {
            let [start, stride] = self.stepping_vector(builder, course, builder.ty(value));
            starts.push(start);
            strides.push(stride);
        }
        let hints = LoopHints {
            least_trips: 1,
            most_trips: self.hints.most_trips / plan.factor,
            width: self.hints.width * plan.factor,
            ..self.hints
        };
        let main = builder.counted(hints, groups, &starts);
        builder.within(main, 0, |builder| {
            let parameters = builder.parameters();
            let first = number_of(builder, parameters[0]);
            let (carried, stepping) = parameters[1..].split_at(plan.carried.len());
            let mut next = lockstep::emit(builder, plan, (first, self.flags), carried, stepping);
            for (&vector, &stride) in stepping.iter().zip(&strides) {
                next.push(builder.binary(BinaryOp::Add, Flags::NONE, vector, stride));
            }
            builder.end(OpKind::Yield, &next);
        });

        let mut state = vec![number_of(builder, groups)];
        for ((carried, &initial), last) in plan.carried.iter().zip(&initial).zip(builder.results(main)) {
            state.push(carried.finish(builder, initial, last));
        }
        (state, main)
    }

    /// The first lanes of an integer that only steps, and what each widened iteration adds to them.
    fn stepping_vector(&self, builder: &mut Builder, course: &Course, ty: Type) -> [Value; 2] {
        let (first, factor) = (self.plan.runs.peeled, self.plan.factor);
        let [start, step] = [&course.start, &course.step].map(|polynomial| {
            let scalar = self.expander.integer(builder, polynomial, ty);
            builder.splat(scalar, factor)
        });
        let numbers = Vec::from_iter((first..first + factor).map(|number| builder.int(ty, number.into())));
        let counts = [builder.build_vector(&numbers), builder.int(ty.with_lanes(factor), factor.into())];
        let [travelled, stride] = counts.map(|count| builder.binary(BinaryOp::Mul, Flags::NONE, step, count));
        [builder.binary(BinaryOp::Add, Flags::NONE, start, travelled), stride]
    }
}

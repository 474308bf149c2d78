//! Puts the widened loop in the place of the original one.
//!
//! ```text
//! if there are enough iterations { if the checks hold { peeled iterations; the widened loop; its tail } }
//! the original loop, for the iterations that are left
//! ```

use fugato_ir::{BinaryOp, Builder, Flags, LoopHints, Op, OpKind, Predicate, Type, Value};

use super::carried::Kind;
use super::checks;
use super::lockstep;
use super::plan::{Gang, Plan};
use crate::analysis::evolution::Course;
use crate::edit::Copier;
use crate::loops::expand::Expander;

pub struct Made {
    pub main: Op,
    pub rest: Option<Op>,
    /// What stands for the results of the original.
    pub results: Vec<Value>,
}

pub fn emit(builder: &mut Builder, gang: &Gang, expander: &Expander, is_trial: bool) -> Made {
    let plan = gang.main();
    let all_checks = Vec::from_iter(gang.parts.iter().flat_map(|part| part.checks.iter().cloned()));
    let data = builder.function[plan.op].clone();
    let OpKind::For(hints) = data.kind else { unreachable!("only a counted loop is planned") };
    let (trips, ty) = (data.operands[0], builder.ty(data.operands[0]));
    let is_natural = expander.evolution.counts_in_naturals(builder.function, plan.op);
    let flags = Flags::NO_UNSIGNED_WRAP | if is_natural { Flags::NO_SIGNED_WRAP } else { Flags::NONE };
    let frame = Frame { gang, expander, hints, flags };

    let fewest = gang.reserved() + gang.iterations();
    let least = builder.int(ty, fewest.into());
    let is_long = builder.compare(Predicate::UGe, trips, least);
    // The number of iterations that are done, and the carried values.
    let unstarted = [&[builder.int(ty, 0)], &data.operands[1..]].concat();
    let (state, main) = only_if(builder, is_long, &unstarted, |builder| {
        let is_safe = checks::emit(builder, expander, if is_trial { &[] } else { &all_checks });
        only_if(builder, is_safe, &unstarted, |builder| {
            let (state, main) = frame.widened(builder, trips, &data.operands[1..]);
            match gang.tail.as_ref().filter(|_| !is_trial) {
                Some(tail) => (frame.tail(builder, tail, [state[0], trips], &data.operands[1..]), main),
                None => (state, main),
            }
        })
    });
    if is_trial {
        return Made { main, rest: None, results: state[1..].to_vec() };
    }
    let most_trips = match hints.most_trips {
        _ if all_checks.is_empty() => fewest - 1,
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
    gang: &'a Gang,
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
        let region = builder.function[self.gang.main().op].regions[0];
        let old = builder.function[region].clone();
        builder.position = builder.function[self.gang.main().op].position;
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
        let (gang, ty, skipped) = (self.gang, builder.ty(trips), self.gang.main().runs.peeled);
        let [zero, peeled, reserved, factor] =
            [0, skipped, gang.reserved(), gang.iterations()].map(|count| builder.int(ty, count.into()));
        let mut initial = initial.to_vec();
        if skipped > 0 {
            let hints = LoopHints { most_trips: skipped, ..self.hints };
            let first = self.original(builder, hints, [zero, peeled], &initial);
            initial = builder.results(first);
        }
        let usable = builder.binary(BinaryOp::Sub, self.flags, trips, reserved);
        let groups = builder.binary(BinaryOp::UDiv, Flags::NONE, usable, factor);
        let number_of = |builder: &mut Builder, group: Value, first: Value| {
            let before = builder.binary(BinaryOp::Mul, self.flags, group, factor);
            builder.binary(BinaryOp::Add, self.flags, before, first)
        };

        let (mut starts, mut seats, mut offset) = (Vec::new(), Vec::new(), 0);
        for plan in &gang.parts {
            seats.push(self.seat(builder, plan, (ty, offset), &initial, &mut starts));
            offset += plan.factor;
        }
        let hints = LoopHints {
            least_trips: 1,
            most_trips: self.hints.most_trips / gang.iterations(),
            width: self.hints.width * gang.iterations(),
            ..self.hints
        };
        let main = builder.counted(hints, groups, &starts);
        builder.within(main, 0, |builder| {
            let (parameters, mut next) = (builder.parameters(), Vec::new());
            for Seat { plan, first, at, strides } in &seats {
                let first = number_of(builder, parameters[0], *first);
                let (carried, stepping) =
                    parameters[1 + at..].split_at(plan.carried.len() + plan.records.len());
                next.extend(lockstep::emit(builder, plan, (first, self.flags), (carried, stepping), offset));
                for (&vector, &stride) in stepping.iter().zip(strides) {
                    next.push(builder.binary(BinaryOp::Add, Flags::NONE, vector, stride));
                }
            }
            builder.end(OpKind::Yield, &next);
        });

        // The first part's inductions are right for the next iteration, and each part adds to the reductions.
        for seat in seats.iter().rev() {
            let last = builder.results(main).split_off(seat.at);
            for ((carried, value), &last) in seat.plan.carried.iter().zip(&mut initial).zip(&last) {
                *value = carried.finish(builder, *value, last);
            }
            for (record, &ages) in seat.plan.records.iter().zip(&last[seat.plan.carried.len()..]) {
                record.finish(builder, &mut initial, &last, ages);
            }
        }
        ([&[number_of(builder, groups, peeled)], &initial[..]].concat(), main)
    }

    /// Adds what the part carries to `starts`. It comes `offset` iterations after the first part.
    fn seat<'p>(
        &self,
        builder: &mut Builder,
        plan: &'p Plan,
        (ty, offset): (Type, u32),
        initial: &[Value],
        starts: &mut Vec<Value>,
    ) -> Seat<'p> {
        let first = builder.int(ty, (plan.runs.peeled + offset).into());
        let mut seat = Seat { plan, first, at: starts.len(), strides: Vec::new() };
        for (carried, &initial) in plan.carried.iter().zip(initial) {
            starts.push(match carried.kind {
                Kind::Induction if offset > 0 => carried.advanced(builder, initial, offset),
                _ => carried.start(builder, initial, plan.factor),
            });
        }
        plan.records
            .iter()
            .for_each(|record| record.start(builder, starts, seat.at, ty.with_lanes(plan.factor)));
        for (&value, course) in &plan.forms.stepping {
            let lanes = builder.ty(value).with_lanes(plan.factor);
            let [start, step] = self.stepping_vector(builder, course, lanes, first);
            let count = builder.int(lanes, self.gang.iterations().into());
            starts.push(start);
            seat.strides.push(builder.binary(BinaryOp::Mul, Flags::NONE, step, count));
        }
        seat
    }

    /// Unless all iterations are `done`, does the last ones in one vector. Gives what [`Self::widened`] does.
    fn tail(
        &self,
        builder: &mut Builder,
        plan: &Plan,
        [done, trips]: [Value; 2],
        initial: &[Value],
    ) -> Vec<Value> {
        let after = |builder: &mut Builder, count: Value| {
            let pairs = plan.carried.iter().zip(initial);
            Vec::from_iter(pairs.map(|(carried, &initial)| carried.advanced_by(builder, initial, count)))
        };
        let is_unfinished = builder.compare(Predicate::Ne, done, trips);
        let choice = builder.if_else(is_unfinished, &[]);
        builder.within(choice, 0, |builder| {
            let factor = builder.int(builder.ty(trips), plan.factor.into());
            let first = builder.binary(BinaryOp::Sub, self.flags, trips, factor);
            let carried = after(builder, first);
            let stepping = Vec::from_iter(plan.forms.stepping.iter().map(|(&value, course)| {
                self.stepping_vector(builder, course, builder.ty(value).with_lanes(plan.factor), first)[0]
            }));
            lockstep::emit(builder, plan, (first, self.flags), (&carried, &stepping), plan.factor);
            builder.end(OpKind::Yield, &[]);
        });
        builder.within(choice, 1, |builder| builder.end(OpKind::Yield, &[]));
        [vec![trips], after(builder, trips)].concat()
    }

    /// The lanes of an integer that only steps, from the iteration `first`, and its step in each lane.
    fn stepping_vector(&self, builder: &mut Builder, course: &Course, ty: Type, first: Value) -> [Value; 2] {
        let [start, step] =
            [&course.start, &course.step].map(|it| self.expander.integer(builder, it, ty.lane()));
        let first = builder.resize(first, ty.lane(), false);
        let before = builder.binary(BinaryOp::Mul, Flags::NONE, step, first);
        let start = builder.binary(BinaryOp::Add, Flags::NONE, start, before);
        let [start, step] = [start, step].map(|scalar| builder.splat(scalar, ty.lanes));
        let numbers = Vec::from_iter((0..ty.lanes).map(|number| builder.int(ty.lane(), number.into())));
        let numbers = builder.build_vector(&numbers);
        let travelled = builder.binary(BinaryOp::Mul, Flags::NONE, step, numbers);
        [builder.binary(BinaryOp::Add, Flags::NONE, start, travelled), step]
    }
}

/// The place of one part in the widened loop.
struct Seat<'a> {
    plan: &'a Plan,
    /// The number of its first iteration.
    first: Value,
    /// Where its carried values start among the loop's.
    at: usize,
    /// What each widened iteration adds to its stepping vectors.
    strides: Vec<Value>,
}

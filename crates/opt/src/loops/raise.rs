//! Raises a `Loop` with one exit, whose test counts, to a `For`.
//!
//! The body is a head, the exit and a tail. If the tail only computes, the `For` runs the whole body once
//! for each test. Otherwise it runs once for each test that passes, and a copy of the head follows it. The
//! `Loop` itself becomes a `Block` around all that and the exit's arm, so the arm's jump stays valid.

use fugato_ir::{BinaryOp, Builder, Flags, Function, LoopHints, Op, OpKind, Region, Value};
use indexmap::IndexSet;

use super::trips::Test;
use crate::Context;
use crate::analysis::evolution::Evolution;
use crate::edit::{Copier, Substitution, append, carry, carry_on, jump_target, jumps_out, terminator};
use crate::shape::Inspect;
use crate::structure::as_exit;

/// The longest head that is copied.
const LONGEST_HEAD: usize = 40;

pub fn run(function: &mut Function, _: Context) -> bool {
    if !function.all_ops().iter().any(|&op| matches!(function[op].kind, OpKind::Loop(_))) {
        return false;
    }
    let mut evolution = Evolution::new(function);
    let loops = evolution.nest.loops.clone();
    let plans: Vec<Plan> =
        loops.into_iter().rev().filter_map(|op| Plan::new(function, &mut evolution, op)).collect();
    plans.iter().for_each(|plan| plan.apply(function));
    !plans.is_empty()
}

struct Plan {
    op: Op,
    hints: LoopHints,
    /// The exit's index in the body, and its arm.
    exit: usize,
    arm: Region,
    test: Test,
    runs_tail_last: bool,
}

impl Plan {
    fn new(function: &Function, evolution: &mut Evolution, op: Op) -> Option<Self> {
        let OpKind::Loop(hints) = function[op].kind else { return None };
        let ops = &function[function[op].regions[0]].ops;
        let mut exits = (0..ops.len())
            .filter(|&index| !function[ops[index]].regions.is_empty() && jumps_out(function, ops[index]));
        let exit = exits
            .next()
            .filter(|_| exits.next().is_none() && evolution.nest.repeats_only_at_end(function, op))?;
        let (condition, arm, taken_if) = as_exit(function, ops[exit])?;
        if function.ops_within(arm).iter().any(|&inner| jump_target(&function[inner].kind) == Some(ops[exit]))
        {
            return None;
        }
        let test = Test::recognize(function, evolution, op, condition, !taken_if)?;
        let (head, tail) = (&ops[..exit], &ops[exit + 1..ops.len() - 1]);
        let can_copy_head =
            head.len() <= LONGEST_HEAD && head.iter().all(|&inner| is_copyable(function, inner));
        let head_only_computes = can_copy_head && head.iter().all(|&inner| function[inner].kind.is_pure());
        let runs_tail_last =
            test.has_room && !head_only_computes && tail.iter().all(|&inner| function.is_speculatable(inner));
        (runs_tail_last || can_copy_head).then_some(Self { op, hints, exit, arm, test, runs_tail_last })
    }

    fn apply(&self, function: &mut Function) {
        let (body, position) = (function[self.op].regions[0], function[self.op].position);
        let region = function.create_region(&[]);
        let builder = &mut Builder { function, region, position };
        let (enters, first) = self.test.emit_first(builder, self.op);
        let initial = std::mem::take(&mut builder.function[self.op].operands);
        builder.function[body].ops.remove(self.exit);
        let substitution = if self.runs_tail_last {
            self.run_whole_body(builder, enters, first, &initial)
        } else {
            self.run_then_head(builder, enters, first, &initial)
        };
        substitution.apply_within(function, self.arm);
        let leaving = std::mem::take(&mut function[self.arm].ops);
        function[region].ops.extend(leaving);
        (function[self.op].kind, function[self.op].regions) = (OpKind::Block, vec![region]);
    }

    /// Makes the `For`, not yet appended, of the loop's own body.
    fn counted(&self, builder: &mut Builder, trips: Value, initial: &[Value]) -> Op {
        let (function, hints) = (&mut *builder.function, LoopHints { least_trips: 1, ..self.hints });
        let body = function[self.op].regions[0];
        let counted = function.create_op(
            OpKind::For(hints),
            &[&[trips], initial].concat(),
            &function.types(initial),
            builder.position,
        );
        function.add_parameter(body, function.ty(trips));
        function[body].parameters.rotate_right(1);
        function[counted].regions.push(body);
        counted
    }

    /// Returns what the values of the body become in the exit's arm.
    fn run_then_head(
        &self,
        builder: &mut Builder,
        enters: Value,
        first: Value,
        initial: &[Value],
    ) -> Substitution {
        let body = builder.function[builder.function[self.op].regions[0]].clone();
        let guard = builder.if_else(enters, &builder.function.types(initial));
        builder.within(guard, 0, |builder| {
            let trips = self.test.emit_passes(builder, first);
            let counted = self.counted(builder, trips, initial);
            append(builder, counted);
            builder.end(OpKind::Yield, &builder.results(counted));
        });
        builder.within(guard, 1, |builder| builder.end(OpKind::Yield, initial));
        let mut copier = Copier::default();
        copier.bind(&body.parameters, &builder.results(guard));
        copier.copy_all(builder, &body.ops[..self.exit]);
        let mut substitution = Substitution::default();
        let defined = body.ops[..self.exit].iter().flat_map(|&op| &builder.function[op].results);
        defined.chain(&body.parameters).for_each(|&value| substitution.replace(value, copier.value(value)));
        substitution
    }

    /// Returns what the values of the body become in the exit's arm, which gets them as results.
    fn run_whole_body(
        &self,
        builder: &mut Builder,
        enters: Value,
        first: Value,
        initial: &[Value],
    ) -> Substitution {
        let body = builder.function[self.op].regions[0];
        let mut passes = self.test.emit_passes(builder, first);
        let (zero, one) = (builder.int(builder.ty(passes), 0), builder.int(builder.ty(passes), 1));
        if !self.test.counts_from_zero() {
            passes = builder.select(enters, passes, zero);
        }
        let trips = builder.binary(BinaryOp::Add, Flags::NONE, passes, one);
        let counted = self.counted(builder, trips, initial);
        let mut substitution = Substitution::default();
        for value in self.used_on_leaving(builder.function, body) {
            let yielded = builder.function[terminator(builder.function, body)].operands.clone();
            let number = yielded.iter().position(|&next| next == value).unwrap_or_else(|| {
                let unused = builder.undefined(builder.ty(value));
                carry(builder.function, counted, unused);
                carry_on(builder.function, counted, value);
                yielded.len()
            });
            substitution.replace(value, builder.function[counted].results[number]);
        }
        append(builder, counted);
        substitution
    }

    fn used_on_leaving(&self, function: &Function, body: Region) -> Vec<Value> {
        let defined =
            function[body].ops.iter().flat_map(|&op| &function[op].results).chain(&function[body].parameters);
        let used: IndexSet<Value> =
            function.ops_within(self.arm).iter().flat_map(|&op| function[op].operands.clone()).collect();
        defined.copied().filter(|value| used.contains(value)).collect()
    }
}

/// An `asm` statement may define a label, so it must not appear twice.
pub fn is_copyable(function: &Function, op: Op) -> bool {
    function[op].regions.is_empty() && !matches!(function[op].kind, OpKind::Asm(_))
}

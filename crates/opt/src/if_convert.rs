//! Turns an `If` with short arms into selects, and joins the conditions of an `If` that only holds another.
//!
//! In an innermost loop, safe loads leave an `If` that stays, so that they need not wait for its condition.

use fugato_ir::{Access, AliasClass, BinaryOp, Builder, Flags, Function, Op, OpKind, Region, UnaryOp, Value};
use rustc_hash::FxHashSet;

use crate::Context;
use crate::analysis::bounds::is_safe_load;
use crate::analysis::nest::Nest;
use crate::analysis::ranges::Ranges;
use crate::edit::{Substitution, append, jump_targets, rewrite, terminator, yields};
use crate::shape::Inspect;

/// How many operations and selects may replace an `If`. In an innermost loop a branch also stands in the
/// way of pipelining.
const BUDGET: usize = 8;
const BUDGET_IN_LOOP: usize = 32;

pub fn run(function: &mut Function, context: Context) -> bool {
    if !function.all_ops().iter().any(|&op| function[op].kind == OpKind::If) {
        return false;
    }
    let nest = Nest::new(function);
    let innermost = nest.loops.iter().filter(|&&op| nest.height(op) == 0);
    let hot = innermost.flat_map(|&op| function.ops_within(function[op].regions[0])).collect();
    let mut converter = Converter {
        context,
        targets: jump_targets(function),
        hot,
        ranges: Ranges::new(function),
        substitution: Substitution::default(),
        changed: false,
    };
    rewrite(function, |builder, op| converter.place(builder, op));
    converter.substitution.finish(function);
    converter.changed
}

struct Converter<'a> {
    context: Context<'a>,
    targets: FxHashSet<Op>,
    hot: FxHashSet<Op>,
    ranges: Ranges,
    substitution: Substitution,
    changed: bool,
}

impl Converter<'_> {
    fn place(&mut self, builder: &mut Builder, op: Op) {
        self.substitution.apply_to(builder.function, op);
        if builder.function[op].kind != OpKind::If || self.targets.contains(&op) {
            return append(builder, op);
        }
        let arms = [builder.function[op].regions[0], builder.function[op].regions[1]];
        if !arms.iter().all(|&arm| yields(builder.function, arm)) {
            return append(builder, op);
        }
        let budget = if self.hot.contains(&op) { BUDGET_IN_LOOP } else { BUDGET };
        let stores = common_store(builder.function, arms);
        let mut ops: Vec<Op> =
            arms.iter().flat_map(|&arm| without_terminator(builder.function, arm)).collect();
        ops.retain(|op| stores.is_none_or(|stores| !stores.contains(op)));
        if ops.len() + builder.function[op].results.len() <= budget
            && self.can_speculate(builder.function, &ops)
        {
            ops.into_iter().for_each(|op| append(builder, op));
            self.select_results(builder, op, arms, stores);
            self.changed = true;
            return;
        }
        if self.hot.contains(&op) {
            arms.into_iter().for_each(|arm| self.raise_loads(builder, arm));
        }
        self.changed |= (0..2).any(|side| self.join_conditions(builder, op, side));
        append(builder, op);
    }

    /// Moves what comes before the arm's first effect out of it, if that holds a load.
    fn raise_loads(&mut self, builder: &mut Builder, arm: Region) {
        let function = &*builder.function;
        let mut ops = without_terminator(function, arm);
        ops.truncate(
            ops.iter().take(BUDGET_IN_LOOP).take_while(|&&op| self.can_speculate(function, &[op])).count(),
        );
        if ops.iter().any(|&op| matches!(function[op].kind, OpKind::Load(_))) {
            builder.function[arm].ops.drain(..ops.len());
            ops.into_iter().for_each(|op| append(builder, op));
            self.changed = true;
        }
    }

    /// Whether `ops` can run unconditionally.
    fn can_speculate(&self, function: &Function, ops: &[Op]) -> bool {
        ops.iter().all(|&op| match function[op].kind {
            OpKind::Load(_) => is_safe_load(function, op, self.context, Some(&self.ranges)),
            _ => function.is_speculatable(op) && !function.is_expensive(op),
        })
    }

    fn select_results(&mut self, builder: &mut Builder, op: Op, arms: [Region; 2], stores: Option<[Op; 2]>) {
        let condition = builder.function[op].operands[0];
        let [if_true, if_false] =
            arms.map(|arm| builder.function[terminator(builder.function, arm)].operands.clone());
        for (result, (a, b)) in builder.results(op).into_iter().zip(if_true.into_iter().zip(if_false)) {
            self.substitution.replace(result, builder.select(condition, a, b));
        }
        if let Some([first, second]) = stores
            && let (OpKind::Store(a), OpKind::Store(b)) =
                (&builder.function[first].kind, &builder.function[second].kind)
        {
            let class = if a.class == b.class { a.class } else { AliasClass::ANY };
            builder.function[first].kind =
                OpKind::Store(Access { class, ..Access::aligned(a.align.min(b.align)) });
            let value = builder.select(
                condition,
                builder.function[first].operands[1],
                builder.function[second].operands[1],
            );
            builder.function[first].operands[1] = value;
            append(builder, first);
        }
    }

    /// If arm `side` of `outer` is a few operations and an `If`, and that skips its work in the same way as
    /// the other arm of `outer` does, makes `outer` test both conditions at once.
    fn join_conditions(&mut self, builder: &mut Builder, outer: Op, side: usize) -> bool {
        let function = &*builder.function;
        let (arm, other) = (function[outer].regions[side], function[outer].regions[1 - side]);
        let (&[ref before @ .., inner, end], &[skip]) = (&function[arm].ops[..], &function[other].ops[..])
        else {
            return false;
        };
        let skips_alike = |region: Region| matches!(function[region].ops[..], [end] if function[end].kind == OpKind::Yield && function[end].operands == function[skip].operands);
        let is_joinable = function[inner].kind == OpKind::If
            && !self.targets.contains(&inner)
            && function[end].operands == function[inner].results
            && before.len() < BUDGET
            && self.can_speculate(function, before);
        let Some(skipping) = (0..2).find(|&arm| is_joinable && skips_alike(function[inner].regions[arm]))
        else {
            return false;
        };
        let (before, working) = (before.to_vec(), function[inner].regions[1 - skipping]);
        before.into_iter().for_each(|op| append(builder, op));
        let [first, second] = [(outer, side == 0), (inner, skipping == 1)].map(|(op, holds)| {
            let condition = builder.function[op].operands[0];
            if holds { condition } else { builder.unary(UnaryOp::Not, Flags::NONE, condition) }
        });
        let both = builder.binary(BinaryOp::And, Flags::NONE, first, second);
        (builder.function[outer].operands, builder.function[outer].regions) =
            (vec![both], vec![working, other]);
        true
    }
}

fn without_terminator(function: &Function, region: Region) -> Vec<Op> {
    function[region].ops.split_last().map_or_else(Vec::new, |(_, ops)| ops.to_vec())
}

/// The stores to one place that end both arms, but for pure operations.
fn common_store(function: &Function, arms: [Region; 2]) -> Option<[Op; 2]> {
    let last_store = |arm: Region| {
        let last = function[arm].ops.iter().rev().skip(1).copied().find(|&op| !function[op].kind.is_pure());
        last.filter(|&op| matches!(function[op].kind, OpKind::Store(access) if !access.volatile))
    };
    let stores = [last_store(arms[0])?, last_store(arms[1])?];
    let [first, second] = stores.map(|op| &function[op].operands);
    (function.ty(first[1]) == function.ty(second[1]) && are_twins(function, first[0], second[0]))
        .then_some(stores)
}

/// Whether two values are computed by the same few pure operations from the same values.
fn are_twins(function: &Function, first: Value, second: Value) -> bool {
    let outline = |value: Value| {
        let data = &function[function.defining_op(value)?];
        data.kind
            .is_pure()
            .then_some(((&data.kind, data.flags, data.operands.len(), function.ty(value)), &data.operands))
    };
    let mut pairs = vec![(first, second)];
    for _ in 0..BUDGET_IN_LOOP {
        let Some((a, b)) = pairs.pop() else { return true };
        match outline(a).zip(outline(b)) {
            _ if a == b => {}
            Some((a, b)) if a.0 == b.0 => pairs.extend(a.1.iter().copied().zip(b.1.iter().copied())),
            _ => return false,
        }
    }
    false
}

//! Exchanges two loops of a perfect, rectangular nest.

use fugato_ir::{Builder, Function, LoopHints, Op, OpKind};

use super::body::Body;
use super::carried::is_induction;
use crate::analysis::alias::Aliases;
use crate::analysis::dependence::{Bytes, may_cross};
use crate::edit::{Copier, terminator, use_counts};

pub struct Interchange {
    outer: Op,
    inner: Op,
}

impl Interchange {
    /// None unless every dependence that `outer` carries goes forward in the loop inside it too.
    pub fn plan(function: &Function, aliases: &mut Aliases, outer: Op) -> Option<Self> {
        let ops = &function[function[outer].regions[0]].ops;
        let impure = Vec::from_iter(ops.iter().copied().filter(|&op| !function[op].kind.is_pure()));
        let [inner, _] = impure[..] else { return None };
        matches!(function[inner].kind, OpKind::For(_)).then_some(())?;
        let body = Body::read(function, aliases, outer)?;
        let (nest, uses) = (&aliases.evolution.nest, use_counts(function));
        let only_steps = |op: Op| {
            let carried = &function[function[op].regions[0]].parameters[1..];
            carried.iter().all(|&parameter| is_induction(function, nest, parameter))
                && function[op].results.iter().all(|&result| uses[result] == 0)
        };
        let inner_region = function[inner].regions[0];
        let steps = function[terminator(function, inner_region)].operands.iter();
        let mut controls = steps
            .filter_map(|&next| function.defining_op(next))
            .flat_map(|op| &function[op].operands)
            .filter(|value| !function[inner_region].parameters.contains(value))
            .chain(&function[inner].operands);
        let is_rectangular = controls.all(|&value| nest.is_invariant(value, outer));
        let has_fixed_bases = body.accesses.iter().all(|visit| nest.is_invariant(visit.place.base, outer));
        (only_steps(outer) && only_steps(inner) && is_rectangular && has_fixed_bases).then_some(())?;

        for first in &body.accesses {
            for second in body.accesses.iter().filter(|second| first.touch.writes || second.touch.writes) {
                let bytes =
                    [first, second].map(|visit| Bytes { offset: &visit.place.offset, size: visit.size });
                let is_reversed = aliases.may_overlap(first.touch.anywhere(), second.touch.anywhere())
                    && (first.place.base != second.place.base
                        || may_cross(function, &mut aliases.evolution, [outer, inner], bytes));
                (!is_reversed).then_some(())?;
            }
        }
        Some(Self { outer, inner })
    }

    /// Appends the new nest, and gives its outer loop.
    pub fn emit(&self, builder: &mut Builder) -> Op {
        let [outer, inner] = [self.outer, self.inner].map(|op| builder.function[op].clone());
        let (OpKind::For(outer_hints), OpKind::For(inner_hints)) = (&outer.kind, &inner.kind) else {
            unreachable!("only counted loops are planned")
        };
        let [outer_body, inner_body] = [&outer, &inner].map(|data| builder.function[data.regions[0]].clone());
        let (&inner_end, inner_ops) = inner_body.ops.split_last().expect("a region ends in a terminator");
        let least_trips = inner_hints.least_trips * outer_hints.least_trips.min(1);
        let new_outer = LoopHints { independent: false, tag: 0, least_trips, ..*inner_hints };
        let new_inner = LoopHints { independent: false, tag: inner_hints.tag, ..*outer_hints };

        let made = builder.counted(new_outer, inner.operands[0], &inner.operands[1..]);
        builder.within(made, 0, |builder| {
            let mut copier = Copier::default();
            copier.bind(&inner_body.parameters, &builder.parameters());
            let hot = builder.counted(new_inner, outer.operands[0], &outer.operands[1..]);
            builder.position = inner.position;
            builder.function[hot].position = inner.position;
            builder.within(hot, 0, |builder| {
                copier.bind(&outer_body.parameters, &builder.parameters());
                for &op in &outer_body.ops {
                    copier.copy_all(
                        builder,
                        if op == self.inner { inner_ops } else { std::slice::from_ref(&op) },
                    );
                }
            });
            let next = builder.function[inner_end].operands.clone();
            for op in Vec::from_iter(next.iter().filter_map(|&value| builder.function.defining_op(value))) {
                copier.copy(builder, op);
            }
            builder.end(OpKind::Yield, &copier.values(&next));
        });
        made
    }
}

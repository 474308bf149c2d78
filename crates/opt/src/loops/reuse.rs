//! Scalar replacement across iterations: a load of what an earlier iteration loaded or stored becomes a
//! carried value (Callahan, Carr and Kennedy, PLDI 1990).
//!
//! It takes innermost `For` loops, and accesses that every iteration makes with one constant step. The
//! values for the first iterations are loaded before the loop. Their addresses lie between two that the
//! first iteration touches, so they are inside the object however soon the loop ends.

use fugato_ir::{Access, Builder, Conversion, Function, Op, OpKind, SecondaryMap, Type, Value};
use indexmap::IndexMap;
use rustc_hash::FxHashMap;

use super::expand::{Counters, Expander};
use crate::Context;
use crate::analysis::alias::{Aliases, Extent, Line, Touch};
use crate::analysis::dependence::{Bytes, may_meet};
use crate::analysis::nest::{Nest, runs_once};
use crate::analysis::polynomial::Polynomial;
use crate::edit::{Substitution, always_finishes, append, at_start, before_end, carry, carry_on, rewrite};
use crate::shape::{Inspect, align_at};

/// How many iterations a value may be carried for.
const FURTHEST: i64 = 4;

/// A line with more accesses than this is left alone.
const MOST_ACCESSES: usize = 64;

pub fn run(function: &mut Function, context: Context) -> bool {
    let nest = Nest::new(function);
    let is_candidate = |&op: &Op| {
        matches!(function[op].kind, OpKind::For(_))
            && nest.height(op) == 0
            && runs_once(function, op)
            && nest.repeats_only_at_end(function, op)
            && always_finishes(function, op)
    };
    let loops: Vec<Op> = nest.loops.iter().copied().filter(is_candidate).collect();
    if loops.is_empty() {
        return false;
    }
    let counters = Counters::add_to(function);
    let (mut aliases, users) = (Aliases::new(function), users(function));
    let mut plans: FxHashMap<Op, Vec<Reuse>> =
        loops.into_iter().map(|op| (op, plan(function, &mut aliases, op, context))).collect();
    let (expander, mut substitution) =
        (Expander { evolution: &aliases.evolution, counters: &counters }, Substitution::default());
    rewrite(function, |builder, op| {
        for reuse in plans.remove(&op).unwrap_or_default() {
            reuse.apply(builder, op, &expander, &users, &mut substitution);
        }
        append(builder, op);
    });
    substitution.finish(function);
    true
}

fn users(function: &Function) -> SecondaryMap<Value, Vec<Op>> {
    let mut users = SecondaryMap::<Value, Vec<Op>>::new();
    for op in function.all_ops() {
        function[op].operands.iter().for_each(|&operand| users[operand].push(op));
    }
    users
}

/// The extensions of `narrow` to at most 32 bits, each with its type and whether it is signed.
fn extensions(
    function: &Function,
    users: &SecondaryMap<Value, Vec<Op>>,
    narrow: Value,
) -> Vec<(Value, (Type, bool))> {
    let results = users[narrow].iter().filter_map(|&user| function[user].results.first().copied());
    let short = results.filter(|&result| function.ty(result).bits(function.pointer_bits) <= 32);
    short.filter_map(|wide| Some((wide, (function.ty(wide), function.extension(wide)?.1)))).collect()
}

/// An access that every iteration makes.
#[derive(Clone, Copy)]
struct Visit {
    op: Op,
    touch: Touch,
    extent: Extent,
    value: Value,
}

/// `loaded` is what `source` was `distance` iterations earlier.
struct Reuse {
    loaded: Value,
    source: Value,
    distance: i64,
    access: Access,
    /// The load's address in the first iteration.
    base: Value,
    start: Polynomial,
    step: i64,
    from_store: bool,
}

fn plan(function: &Function, aliases: &mut Aliases, op: Op, context: Context) -> Vec<Reuse> {
    let body = function[op].regions[0];
    let mut lines = IndexMap::<Line, Vec<Visit>>::new();
    for &inner in &function[body].ops {
        if let Some((touch, extent)) = aliases.plain_access(function, inner) {
            let value = if touch.writes { function[inner].operands[1] } else { function[inner].results[0] };
            lines.entry(extent.line).or_default().push(Visit { op: inner, touch, extent, value });
        }
    }
    let ops = function.ops_within(body);
    let writes: Vec<(Op, Touch)> = ops
        .iter()
        .flat_map(|&inner| aliases.touches(inner).iter().map(move |&touch| (inner, touch)))
        .filter(|pair| pair.1.writes)
        .collect();
    let mut room = i64::from(context.target.registers) / 3;
    let mut chosen = Vec::new();
    for visits in lines
        .values()
        .filter(|visits| (2..=MOST_ACCESSES).contains(&visits.len()) && writes.len() <= MOST_ACCESSES)
    {
        let is_foreign = |write: &&(Op, Touch)| !visits.iter().any(|visit| visit.op == write.0);
        let loads = (0..visits.len()).filter(|&number| !visits[number].touch.writes);
        let mut reuses = Vec::new();
        for number in loads {
            let mut foreign = writes.iter().filter(is_foreign);
            let reuse = Reuse::find(function, aliases, op, visits, number);
            reuses.extend(reuse.filter(|reuse| {
                !foreign.any(|write| {
                    disturbs(function, aliases, op, [write.1, visits[number].touch], reuse.distance)
                })
            }));
        }
        if reuses.iter().map(|reuse| reuse.distance).sum::<i64>() > room {
            reuses.retain(|reuse| reuse.from_store);
        }
        let needed: i64 = reuses.iter().map(|reuse| reuse.distance).sum();
        if needed <= room {
            room -= needed;
            chosen.extend(reuses);
        }
    }
    chosen
}

/// Whether the write may change what the load reads in the same iteration, or up to `distance` later.
fn disturbs(
    function: &Function,
    aliases: &mut Aliases,
    op: Op,
    [write, load]: [Touch; 2],
    distance: i64,
) -> bool {
    let may_overlap = aliases.may_overlap(load.anywhere(), write);
    let Some(extents) = write.extent.zip(load.extent).filter(|_| may_overlap) else { return may_overlap };
    let [written, read] = [extents.0, extents.1].map(|extent| aliases.place(extent));
    let bytes = [
        Bytes { offset: &written.offset, size: extents.0.size },
        Bytes { offset: &read.offset, size: extents.1.size },
    ];
    written.base != read.base
        || !aliases.evolution.nest.is_invariant(read.base, op)
        || may_meet(function, &mut aliases.evolution, op, bytes, 0..=distance)
}

impl Reuse {
    /// Looks back in time from the load `visits[number]` for the last access of its bytes.
    fn find(function: &Function, aliases: &Aliases, op: Op, visits: &[Visit], number: usize) -> Option<Self> {
        let load = visits[number];
        let OpKind::Load(access) = function[load.op].kind else { return None };
        let place = aliases.place(load.extent);
        let course = aliases.evolution.steady_course(&place, op)?;
        let step = course.step.as_constant().filter(|step| (1..1 << 20).contains(&step.unsigned_abs()))?;
        let this_iteration = visits[..number].iter().rev().map(|visit| (0, visit));
        let earlier =
            (1..=FURTHEST).flat_map(|distance| visits.iter().rev().map(move |visit| (distance, visit)));
        for (distance, visit) in this_iteration.chain(earlier) {
            let then = Extent { offset: visit.extent.offset.wrapping_sub(distance * step), ..visit.extent };
            if then == load.extent && function.ty(visit.value) == function.ty(load.value) && distance > 0 {
                let (base, start, from_store) = (place.base, course.start, visit.touch.writes);
                return Some(Self {
                    loaded: load.value,
                    source: visit.value,
                    distance,
                    access,
                    base,
                    start,
                    step,
                    from_store,
                });
            }
            if visit.touch.writes && then.meets(load.extent, function.pointer_bits) {
                return None;
            }
        }
        None
    }

    /// `builder` stands before the loop `op`. A narrow integer is carried as its users extend it.
    fn apply(
        &self,
        builder: &mut Builder,
        op: Op,
        expander: &Expander,
        users: &SecondaryMap<Value, Vec<Op>>,
        substitution: &mut Substitution,
    ) {
        let ty = builder.ty(self.loaded);
        let widening = extensions(builder.function, users, self.loaded).first().map(|extension| extension.1);
        let [extended, sources] = [self.loaded, self.source].map(|narrow| {
            let alike = extensions(builder.function, users, narrow)
                .into_iter()
                .filter(|extension| Some(extension.1) == widening);
            alike.map(|extension| extension.0).collect::<Vec<Value>>()
        });
        let widen = |builder: &mut Builder, value: Value| {
            widening.map_or(value, |(wide, signed)| builder.resize(value, wide, signed))
        };
        let body = builder.function[op].regions[0];
        let is_unconditional = |wide: &Value| {
            builder.function.defining_op(*wide).is_some_and(|user| builder.function[body].ops.contains(&user))
        };
        let source = sources.into_iter().find(is_unconditional);
        let mut next =
            source.unwrap_or_else(|| before_end(builder, body, |builder| widen(builder, self.source)));
        for iteration in (0..self.distance).rev() {
            let offset = self.start.plus(&Polynomial::constant(iteration * self.step));
            let pointer = expander.pointer(builder, self.base, &offset);
            let early = builder.load(
                ty,
                pointer,
                Access { align: align_at(self.access.align, iteration * self.step), ..self.access },
            );
            let early = widen(builder, early);
            carry_on(builder.function, op, next);
            next = carry(builder.function, op, early);
        }
        extended.into_iter().for_each(|wide| substitution.replace(wide, next));
        let narrow = at_start(builder, body, |builder| builder.convert(Conversion::Truncate, next, ty));
        substitution.replace(self.loaded, narrow);
    }
}

//! Keeps in a register a fixed location that a loop stores to, as `c[i][j]` in `c[i][j] += ...`.
//!
//! The accesses move to a new slot, filled before the loop and written back after it, which `promote` then
//! removes. The loop must be sure to store there, so that no store is invented, and must end normally.

use fugato_ir::{Access, AliasClass, Builder, Function, Op, OpKind, Type, Value};
use indexmap::IndexMap;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::Context;
use crate::analysis::alias::{Aliases, Extent, Touch};
use crate::analysis::nest::runs_once;
use crate::edit::{always_finishes, append, jumps_out, rewrite};
use crate::shape::Inspect;

/// A location: its pointer as a base and an offset, and how the loop's store reaches it.
struct Location {
    base: Value,
    offset: i64,
    ty: Type,
    access: Access,
    accesses: Vec<Op>,
}

pub fn run(function: &mut Function, context: Context) -> bool {
    let aliases = Aliases::new(function);
    let mut plans = FxHashMap::<Op, Vec<Location>>::default();
    // A store that a loop is sure to make is in no loop inside it, but other accesses of that location may be.
    let mut taken = FxHashSet::<Op>::default();
    for &op in &aliases.evolution.nest.loops {
        if runs_once(function, op) && !jumps_out(function, op) {
            let mut locations = find_locations(function, &aliases, op, context.target.registers as usize / 2);
            locations.retain(|location| location.accesses.iter().all(|access| !taken.contains(access)));
            taken.extend(locations.iter().flat_map(|location| &location.accesses));
            plans.insert(op, locations);
        }
    }
    rewrite(function, |builder, op| {
        let locations = plans.remove(&op).unwrap_or_default();
        let slots: Vec<Value> = locations.iter().map(|location| move_to_slot(builder, location)).collect();
        append(builder, op);
        for (location, slot) in locations.iter().zip(slots) {
            let value = builder.load(location.ty, slot, location.access);
            let pointer = builder.address(location.base, &[], location.offset);
            builder.store(pointer, value, location.access);
        }
    });
    !taken.is_empty()
}

fn move_to_slot(builder: &mut Builder, location: &Location) -> Value {
    let slot = builder.slot(location.ty.bytes(builder.function.pointer_bits), location.access.align);
    let (slot, pointer) = (builder.slot_address(slot), builder.address(location.base, &[], location.offset));
    let value = builder.load(location.ty, pointer, location.access);
    builder.store(slot, value, location.access);
    for &op in &location.accesses {
        builder.function[op].operands[0] = slot;
        if let OpKind::Load(access) | OpKind::Store(access) = &mut builder.function[op].kind {
            *access = location.access;
        }
    }
    slot
}

fn find_locations(function: &Function, aliases: &Aliases, op: Op, most: usize) -> Vec<Location> {
    let body = function[op].regions[0];
    let mut stores = IndexMap::<Extent, (Touch, Op)>::new();
    for &inner in function[body].ops.iter().take_while(|&&inner| always_finishes(function, inner)) {
        if let Some((touch, extent)) = aliases.plain_access(function, inner).filter(|access| access.0.writes)
            && aliases
                .evolution
                .nest
                .is_invariant(function.base_and_offset(function[inner].operands[0]).0, op)
            && stores.len() < most
        {
            stores.entry(extent).or_insert((touch, inner));
        }
    }
    let ops = if stores.is_empty() { Vec::new() } else { function.ops_within(body) };
    let locations = stores.into_iter().filter_map(|(extent, (mut touch, store))| {
        let OpKind::Store(mut access) = function[store].kind else { return None };
        let ty = function.ty(function[store].operands[1]);
        let is_same =
            |inner: &Op| aliases.plain_access(function, *inner).is_some_and(|other| other.1 == extent);
        let (accesses, others): (Vec<Op>, Vec<Op>) = ops.iter().copied().partition(is_same);
        if accesses.iter().any(|&inner| aliases.touches(inner)[0].class != touch.class) {
            (touch, access.class) = (touch.of_any_class(), AliasClass::ANY);
        }
        let is_alone = !others
            .iter()
            .flat_map(|&inner| aliases.touches(inner))
            .any(|&other| aliases.may_overlap(touch, other));
        let is_observed =
            others.iter().any(|&inner| matches!(function[inner].kind, OpKind::Call(_) | OpKind::Trap));
        let (base, offset) = function.base_and_offset(function[store].operands[0]);
        (is_alone && !is_observed).then_some(Location { base, offset, ty, access, accesses })
    });
    locations.collect()
}

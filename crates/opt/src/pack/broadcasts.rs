//! Joins consecutive loads whose values are only broadcast, since a lane can be broadcast as well as a scalar.

use fugato_ir::{Function, Op, OpKind, SecondaryMap, Type, Value};
use rustc_hash::FxHashMap;

use super::Layout;
use crate::VectorUnit;
use crate::edit::{Substitution, append, rewrite, use_counts};

/// The widest register whose lanes instructions name directly.
const WIDEST: u32 = 128;

pub fn merges_broadcasts(unit: &VectorUnit) -> bool {
    !unit.is_general && unit.bits <= WIDEST
}

pub fn merge(function: &mut Function, unit: &VectorUnit) -> bool {
    let (uses, mut splats) = (use_counts(function), SecondaryMap::<Value, u32>::new());
    let all = Vec::from_iter(function.all_ops().into_iter().filter(|&op| function[op].kind == OpKind::Splat));
    if all.len() < 2 || !merges_broadcasts(unit) {
        return false;
    }
    all.into_iter().for_each(|op| splats[function[op].operands[0]] += 1);
    let mut plans = FxHashMap::default();
    Layout::each(function, |layout| {
        let is_broadcast = |op: Op| function[op].results.first().is_some_and(|&it| splats[it] == uses[it]);
        for run in layout.runs(|op, _| is_broadcast(op)) {
            let count = unit.bits / layout.accessed_type(run[0]).lane_bits(function.pointer_bits);
            let is_first =
                |members: &[Op]| members.iter().all(|&op| layout.places[op] >= layout.places[members[0]]);
            for members in run.chunks_exact(count as usize).filter(|members| count > 1 && is_first(members)) {
                let access = layout.joint_access(members, unit);
                let access = access.filter(|_| layout.may_gather(members, layout.places[members[0]]));
                plans.extend(access.map(|access| (members[0], (members.to_vec(), access))));
            }
        }
    });
    let mut substitution = Substitution::default();
    rewrite(function, |builder, op| {
        let Some((members, access)) = plans.remove(&op) else { return append(builder, op) };
        let ty = builder.ty(builder.results(op)[0]).with_lanes(members.len() as u32);
        let vector = builder.load(ty, builder.function[op].operands[0], access);
        for (lane, member) in (0..).zip(members) {
            let lane = builder.int(Type::I32, lane);
            substitution.replace(builder.results(member)[0], builder.extract(vector, lane));
        }
    });
    substitution.finish(function)
}

//! Values that should take over one another's register, so that no copy is left between them.

use fugato_asm::routine::{Action, Op};
use fugato_machine::{Machine, Reg};
use rustc_hash::{FxHashMap, FxHashSet};

use super::{Region, step_back};

/// The units that are live after the operations, and those that are copied to them.
fn carried_out(machine: &Machine, ops: &[Op], live_after: &FxHashSet<Reg>) -> FxHashSet<Reg> {
    let mut carried = FxHashSet::default();
    for op in ops.iter().rev() {
        let is_carried = |unit: &Reg| live_after.contains(unit) || carried.contains(unit);
        let writes: Vec<Reg> = op.writes(machine).into_iter().filter(is_carried).collect();
        if matches!(op.action, Action::Copy { .. }) && !writes.is_empty() {
            carried.extend(op.reads(machine));
        }
        carried.extend(writes);
    }
    carried
}

/// The new and the old unit, if all that it does is make a value that is carried out from one other, as `p + 4`.
fn as_step(machine: &Machine, op: &Op, carried: &FxHashSet<Reg>) -> Option<(Reg, Reg)> {
    let ([new], [old]) = (&op.writes(machine)[..], &op.reads(machine)[..]) else { return None };
    let is_pure = machine.meaning(op.instruction()?).accesses.is_empty();
    let are_alike = new.file == old.file && new.virtual_number().and(old.virtual_number()).is_some();
    (is_pure && are_alike && carried.contains(new)).then_some((*new, *old))
}

/// Moves each step below the last use of its old value, unless the new one is needed sooner.
pub(super) fn sink_steps(machine: &Machine, ops: &mut [Op], live_after: &FxHashSet<Reg>) {
    let carried = carried_out(machine, ops, live_after);
    for at in (0..ops.len()).rev() {
        let step = as_step(machine, &ops[at], &carried);
        let Some((new, old)) = step.filter(|(_, old)| !live_after.contains(old)) else { continue };
        let can_pass = |op: &&Op| {
            let is_overwritten = op.writes(machine).iter().any(|unit| [new, old].contains(unit));
            !is_overwritten && !op.reads(machine).contains(&new) && !op.ends_block(machine)
        };
        let passed: Vec<&Op> = ops[at + 1..].iter().take_while(can_pass).collect();
        if let Some(last) = passed.iter().rposition(|op| op.reads(machine).contains(&old)) {
            ops[at..=at + 1 + last].rotate_left(1);
        }
    }
}

/// Joins the two sides of each copy or step that ends its source's life, and of each copy that carries a value
/// out, as into the next iteration. Gives, for each unit that is joined, the one that stands for its lineage.
pub(super) fn lineages(region: &Region) -> FxHashMap<Reg, Reg> {
    let machine = region.machine;
    let carried = carried_out(machine, region.ops, region.live_after);
    let mut parents = FxHashMap::default();
    let (mut live, mut read_later) = (region.live_after.clone(), FxHashSet::default());
    for op in region.ops.iter().rev() {
        let is_copy = matches!(op.action, Action::Copy { .. });
        let pairs = match is_copy {
            true => op.writes(machine).into_iter().zip(op.reads(machine)).collect(),
            false => Vec::from_iter(as_step(machine, op, &carried)),
        };
        for (to, from) in pairs {
            if !live.contains(&from) || (is_copy && live.contains(&to) && !read_later.contains(&to)) {
                let (to, from) = (root(&parents, to), root(&parents, from));
                parents.extend([(to, to), (from, to)]);
            }
        }
        step_back(machine, op, &mut live);
        read_later.extend(op.reads(machine));
    }
    parents.keys().map(|&unit| (unit, root(&parents, unit))).collect()
}

fn root(parents: &FxHashMap<Reg, Reg>, mut unit: Reg) -> Reg {
    while let Some(&parent) = parents.get(&unit).filter(|&&parent| parent != unit) {
        unit = parent;
    }
    unit
}

//! Removes what was computed for a user that never came.

use fugato_asm::routine::{Action, Op, Routine};
use fugato_machine::Machine;

pub fn remove(machine: &Machine, routine: &mut Routine) {
    let ops: Vec<&Op> = routine.ops().collect();
    let mut writers = vec![Vec::new(); routine.unit_count(machine)];
    let mut pending = Vec::new();
    for (at, op) in ops.iter().enumerate() {
        op.writes(machine).iter().for_each(|&unit| writers[machine.registers.unit_number(unit)].push(at));
        pending.extend(has_effect(machine, op).then_some(at));
    }
    let mut is_live = vec![false; ops.len()];
    while let Some(at) = pending.pop() {
        if !std::mem::replace(&mut is_live[at], true) {
            ops[at]
                .reads(machine)
                .iter()
                .for_each(|&unit| pending.append(&mut writers[machine.registers.unit_number(unit)]));
        }
    }
    let mut verdicts = is_live.into_iter();
    routine.blocks.iter_mut().for_each(|block| block.ops.retain(|_| verdicts.next() == Some(true)));
}

fn has_effect(machine: &Machine, op: &Op) -> bool {
    let writes = op.writes(machine);
    let stays = |instruction| machine.meaning(instruction).stores() || machine.meaning(instruction).fence;
    writes.is_empty()
        || writes.iter().any(|unit| unit.virtual_number().is_none())
        || op.memory.is_volatile
        || op.instruction().is_some_and(stays)
        || matches!(op.action, Action::Opaque(_))
}

//! Small clean-ups before and after colouring.

use fugato_asm::routine::{Action, LiveUnits, Op, Routine};
use fugato_machine::{Machine, Reg};
use rustc_hash::{FxHashMap, FxHashSet};

/// Removing a move may leave one in another block dead. Longer chains than this are rare, and harmless.
const MOST_SWEEPS: usize = 3;

/// For each unit by its number, how many operations write it.
pub(super) fn write_counts(machine: &Machine, routine: &Routine) -> Vec<u32> {
    let mut counts = vec![0; routine.unit_count(machine)];
    for unit in routine.ops().flat_map(|op| op.writes(machine)) {
        counts[machine.registers.unit_number(unit)] += 1;
    }
    counts
}

/// The virtual registers that only ever hold one constant, each with the operation that makes it.
pub(super) fn constants(machine: &Machine, routine: &Routine, write_counts: &[u32]) -> FxHashMap<Reg, Op> {
    let whole_register = |op: &Op| {
        let units = op.writes(machine);
        let whole = routine.virtual_of(units[0])?;
        let is_only_write = units.iter().all(|&unit| write_counts[machine.registers.unit_number(unit)] == 1);
        (is_only_write && units.len() as u32 == machine.registers.class(whole.class).tuple)
            .then(|| (whole.first, op.clone()))
    };
    routine.ops().filter(|op| op.is_constant(machine)).filter_map(whole_register).collect()
}

/// The same constant in another register.
pub(super) fn remade(constant: &Op, to: Reg) -> Op {
    let mut op = constant.clone();
    op.rename(|_| to);
    op
}

/// A constant that is copied to an argument or a variable is made there instead, which costs no more.
pub(super) fn repeat_copied_constants(machine: &Machine, routine: &mut Routine) {
    let counts = write_counts(machine, routine);
    let constants = constants(machine, routine, &counts);
    let mut blocks = std::mem::take(&mut routine.blocks);
    for op in blocks.iter_mut().flat_map(|block| &mut block.ops) {
        let Action::Copy { to, from, units } = op.action else { continue };
        let Some(constant) = constants.get(&from).filter(|_| to.file == from.file) else { continue };
        let span = constant.spans(machine)[0];
        let is_welcome = match routine.virtual_of(to) {
            Some(whole) => {
                let starts = machine.registers.class(whole.class).members << (to.index - whole.first.index);
                counts[machine.registers.unit_number(to)] > 1
                    && (starts & span.allowed).count_ones() + 1 >= starts.count_ones()
                    && is_as_cheap_as_a_copy(machine, constant, to)
            }
            None => span.allowed >> to.index & 1 == 1 && !machine.abi.reserved.contains(&to),
        };
        if is_welcome && span.units == units {
            *op = remade(constant, to);
        }
    }
    routine.blocks = blocks;
}

/// A long immediate or a scarce unit would cost a loop more than the copy does.
fn is_as_cheap_as_a_copy(machine: &Machine, constant: &Op, to: Reg) -> bool {
    constant.instruction().zip(machine.copy(to, to)).is_none_or(|(constant, copy)| {
        !machine.is_extended(constant)
            && machine.reservations(constant).len() >= machine.reservations(&copy).len()
    })
}

/// Removes the copies, reloads and constants that nothing reads, and forgets watched units that are dead.
pub(super) fn remove_dead_moves(machine: &Machine, routine: &mut Routine) {
    for _ in 0..MOST_SWEEPS {
        let (live, mut is_stale) = (LiveUnits::new(machine, routine), false);
        for (at, block) in routine.blocks.iter_mut().enumerate() {
            let needed = remove_dead_in(machine, &mut block.ops, &live.at_end[at]);
            is_stale |= live.at_start[at].iter().any(|unit| !needed.contains(unit));
        }
        if !is_stale {
            break;
        }
    }
    if routine.blocks.iter().any(|block| !block.watched.is_empty()) {
        let live = LiveUnits::new(machine, routine);
        for (block, live) in routine.blocks.iter_mut().zip(live.at_start) {
            block.watched.iter_mut().for_each(|unit| *unit = unit.filter(|unit| live.contains(unit)));
        }
    }
}

/// Returns what is live before the operations.
fn remove_dead_in(machine: &Machine, ops: &mut Vec<Op>, live_after: &[Reg]) -> FxHashSet<Reg> {
    let mut live: FxHashSet<Reg> = live_after.iter().copied().collect();
    ops.reverse();
    ops.retain(|op| {
        if matches!(op.action, Action::Copy { to, from, .. } if to == from) {
            return false;
        }
        let was_read = |unit: &Reg| live.remove(unit) || machine.abi.reserved.contains(unit);
        let is_dead = op.writes(machine).into_iter().filter(was_read).count() == 0;
        if is_dead
            && (matches!(op.action, Action::Copy { .. } | Action::Restore { .. }) || op.is_constant(machine))
        {
            return false;
        }
        live.extend(op.reads(machine));
        true
    });
    ops.reverse();
    live
}

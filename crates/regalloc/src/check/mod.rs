//! Checks an allocation by following values symbolically. It uses nothing of the allocator.
//!
//! Copies, spills and constants only move values about, and may differ freely between the two routines. All other
//! operations must match one for one. Wherever the original reads a register, the place that the allocated code
//! reads must hold that register's value on every path. Facts only shrink from one pass over a block to the
//! next, so a read that fails once also fails at the fixed point.

mod state;

use std::collections::BTreeSet;

use fugato_asm::routine::{Action, Block, LiveUnits, Op, Routine};
use fugato_machine::{Machine, Reg};

use state::{Constants, Facts, State};

/// Whether `allocated`, which still has its `Copy` operations, computes what `original` does.
/// It may write the `reserved` units, and those that the ABI reserves, only where the original does.
pub fn check_allocation(
    machine: &Machine,
    original: &Routine,
    allocated: &Routine,
    reserved: &[Reg],
) -> Result<(), String> {
    check_form(machine, original, allocated)?;
    let kept: Vec<Reg> = machine.abi.reserved.iter().chain(reserved).copied().collect();
    let live = LiveUnits::new(machine, original);
    let mut constants = Constants::default();
    let mut entries: Vec<Option<Facts>> = vec![None; original.blocks.len()];
    let mut pending = BTreeSet::new();
    if let Some(entry) = entries.first_mut() {
        *entry = Some(Facts::on_entry(machine));
        pending.insert(0);
    }
    while let Some(at) = pending.pop_first() {
        let block = &original.blocks[at];
        let mut state =
            State::new(machine, original, entries[at].as_ref().expect("a pending block was reached"));
        check_block(machine, &mut state, &mut constants, (block, &allocated.blocks[at]), &kept)
            .map_err(|mistake| format!("`{}`, block `{}`: {mistake}", original.name, block.label))?;
        for next in &block.successors {
            let facts = state.facts(live.at_start[next.0].iter().chain(&kept).copied());
            let has_changed = match &mut entries[next.0] {
                Some(known) => known.meet(&facts),
                unknown => unknown.replace(facts).is_none(),
            };
            pending.extend(has_changed.then_some(next.0));
        }
    }
    Ok(())
}

/// What can be seen without following values.
fn check_form(machine: &Machine, original: &Routine, allocated: &Routine) -> Result<(), String> {
    let outline = |block: &Block| (block.label.clone(), block.successors.clone(), block.watched.len());
    if !original.blocks.iter().map(outline).eq(allocated.blocks.iter().map(outline))
        || !allocated.slots.starts_with(&original.slots)
    {
        return Err("the blocks or the slots have changed".to_owned());
    }
    for block in &allocated.blocks {
        let body_end = block.body_end(machine);
        for (at, op) in block.ops.iter().enumerate() {
            let is_in_place = at >= body_end || !op.ends_block(machine);
            is_in_place
                .then_some(())
                .ok_or("code follows it")
                .and_then(|()| check_operands(machine, op))
                .and_then(|()| check_spill(machine, op, original, allocated))
                .map_err(|mistake| format!("`{}`: {mistake}", op.print(machine)))?;
        }
    }
    Ok(())
}

fn check_operands(machine: &Machine, op: &Op) -> Result<(), &'static str> {
    let spans = op.spans(machine);
    if spans
        .iter()
        .any(|span| span.first.virtual_number().is_some() || span.allowed >> span.first.index & 1 == 0)
    {
        return Err("an operand does not accept its register");
    }
    let writes = op.writes(machine);
    let clobbers = if let Action::Opaque(opaque) = &op.action { &opaque.clobbers[..] } else { &[] };
    let distinct: Vec<Reg> =
        spans.iter().filter(|span| span.is_distinct).flat_map(|span| span.members(machine)).collect();
    let is_shared = |unit: &Reg| distinct.iter().filter(|&other| other == unit).count() > 1;
    if writes.iter().any(is_shared) || clobbers.iter().any(|unit| distinct.contains(unit)) {
        return Err("operands that must differ share a register");
    }
    Ok(())
}

fn check_spill(
    machine: &Machine,
    op: &Op,
    original: &Routine,
    allocated: &Routine,
) -> Result<(), &'static str> {
    let (Action::Save { from: first, units, place } | Action::Restore { to: first, units, place }) =
        op.action
    else {
        return Ok(());
    };
    let bytes = i64::from(machine.registers.file(first.file).bits.div_ceil(8));
    let slot = allocated.slots.get(place.slot.0).filter(|_| place.slot.0 >= original.slots.len());
    let is_within = slot.is_some_and(|slot| {
        place.offset >= 0 && (place.offset + bytes * i64::from(units)) as u64 <= slot.bytes
    });
    (is_within && place.offset % bytes == 0).then_some(()).ok_or("it does not lie within a slot for spills")
}

fn is_move(machine: &Machine, op: &Op) -> bool {
    matches!(
        op.action,
        Action::Copy { .. } | Action::Undefined { .. } | Action::Save { .. } | Action::Restore { .. }
    ) || op.is_constant(machine)
}

fn check_block(
    machine: &Machine,
    state: &mut State,
    constants: &mut Constants,
    (original, allocated): (&Block, &Block),
    kept: &[Reg],
) -> Result<(), String> {
    for (name, unit) in original.watched.iter().zip(&allocated.watched) {
        if let Some(unit) = unit {
            state.expect(name.ok_or("a unit is watched that was not")?, *unit)?;
        }
    }
    let (mut before, mut after) = (original.ops.iter().peekable(), allocated.ops.iter().peekable());
    loop {
        while let Some(op) = before.next_if(|op| is_move(machine, op)) {
            state.move_names(op, constants);
        }
        while let Some(op) = after.next_if(|op| is_move(machine, op)) {
            state.move_contents(op, constants);
        }
        match (before.next(), after.next()) {
            (None, None) => return Ok(()),
            (Some(old), Some(new)) if is_renaming(machine, old, new) => {
                let reads = old.reads(machine).into_iter().zip(new.reads(machine));
                let mut expected = reads.chain(kept.iter().map(|&unit| (unit, unit)));
                expected
                    .try_for_each(|(name, unit)| state.expect(name, unit))
                    .map_err(|mistake| format!("at `{}`, {mistake}", new.print(machine)))?;
                state.compute(old, new);
            }
            (old, new) => {
                let text = |op: Option<&Op>| {
                    op.map_or("nothing".to_owned(), |op| format!("`{}`", op.print(machine)))
                };
                return Err(format!("{} stands for {}", text(new), text(old)));
            }
        }
    }
}

/// Whether they are the same operation but for the places of virtual registers.
fn is_renaming(machine: &Machine, old: &Op, new: &Op) -> bool {
    let mut places = new.spans(machine).into_iter().map(|span| span.first);
    let mut renamed = old.clone();
    renamed.rename(|name| {
        places
            .next()
            .filter(|place| name.virtual_number().is_some() && place.file == name.file)
            .unwrap_or(name)
    });
    renamed == *new
}

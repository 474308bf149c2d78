//! Fits copies and spills to the description's recipes.

use fugato_asm::routine::{Action, Op, Place, Routine};
use fugato_machine::{Instruction, Machine, Operand, Reg, RegisterClass};

use super::AllocationError;

/// The recipe that moves so many units: `copy` for one, and perhaps `copy64` for two.
fn recipe_name(machine: &Machine, stem: &str, first: Reg, units: u32) -> String {
    match units {
        1 => stem.to_owned(),
        _ => format!("{stem}{}", units * machine.registers.file(first.file).bits),
    }
}

/// The first recipe that needs no temporary.
fn plain_recipe(machine: &Machine, name: &str, bindings: &[(&str, Operand)]) -> Option<Vec<Instruction>> {
    const TEMPORARY: u32 = 1 << 30;
    let is_temporary = |operand: &Operand| operand.reg().and_then(Reg::virtual_number) == Some(TEMPORARY);
    let mut temporary = |class: &RegisterClass| Reg::new_virtual(class.file, TEMPORARY);
    machine
        .recipes(name, bindings, &mut temporary)
        .find(|code| !code.iter().flat_map(|line| &line.operands).any(is_temporary))
}

pub(super) fn copy_code(machine: &Machine, to: Reg, from: Reg, units: u32) -> Option<Vec<Instruction>> {
    let bindings = [("d", Operand::Reg(to)), ("a", Operand::Reg(from))];
    plain_recipe(machine, &recipe_name(machine, "copy", to, units), &bindings)
}

pub(super) fn has_spill_recipes(machine: &Machine, first: Reg, units: u32) -> bool {
    [("save", "a"), ("restore", "d")].into_iter().all(|(stem, variable)| {
        let base = Operand::Reg(machine.abi.stack_pointer);
        let bindings = [(variable, Operand::Reg(first)), ("base", base), ("offset", Operand::Imm(0))];
        plain_recipe(machine, &recipe_name(machine, stem, first, units), &bindings).is_some()
    })
}

/// Divides each move of several physical units into the widest parts that a recipe takes.
pub(super) fn divide_moves(machine: &Machine, routine: &mut Routine) {
    for block in &mut routine.blocks {
        for op in std::mem::take(&mut block.ops) {
            match divided(machine, &op.action) {
                Some(parts) => block.ops.extend(parts.into_iter().map(|action| Op { action, ..op.clone() })),
                None => block.ops.push(op),
            }
        }
    }
}

fn divided(machine: &Machine, action: &Action) -> Option<Vec<Action>> {
    let member = |first, member| machine.registers.member(first, member);
    let spill_parts = |first: Reg, units: u32, place: Place| {
        let bytes = i64::from(machine.registers.file(first.file).bits.div_ceil(8));
        let place_of = move |at: u32| Place { offset: place.offset + i64::from(at) * bytes, ..place };
        let is_taken = |at: u32, units: u32| {
            place_of(at).offset % (i64::from(units) * bytes) == 0
                && has_spill_recipes(machine, member(first, at), units)
        };
        parts(units, is_taken).into_iter().map(move |(at, units)| (member(first, at), units, place_of(at)))
    };
    Some(match *action {
        Action::Copy { to, from, units } if units > 1 => {
            let mut parts = parts(units, |at, units| {
                copy_code(machine, member(to, at), member(from, at), units).is_some()
            });
            if (1..units).any(|at| member(from, at) == to) {
                parts.reverse();
            }
            let copy = |(at, units)| Action::Copy { to: member(to, at), from: member(from, at), units };
            parts.into_iter().map(copy).collect()
        }
        Action::Save { from, units, place } if units > 1 => spill_parts(from, units, place)
            .map(|(from, units, place)| Action::Save { from, units, place })
            .collect(),
        Action::Restore { to, units, place } if units > 1 => spill_parts(to, units, place)
            .map(|(to, units, place)| Action::Restore { to, units, place })
            .collect(),
        _ => return None,
    })
}

/// Each part's first member and its size.
fn parts(units: u32, is_taken: impl Fn(u32, u32) -> bool) -> Vec<(u32, u32)> {
    let (mut parts, mut at) = (Vec::new(), 0);
    while at < units {
        let size =
            (2..=units - at).rev().find(|&size| size.is_power_of_two() && is_taken(at, size)).unwrap_or(1);
        parts.push((at, size));
        at += size;
    }
    parts
}

pub(super) fn copies_to_instructions(
    machine: &Machine,
    routine: &mut Routine,
) -> Result<(), AllocationError> {
    let mut known = rustc_hash::FxHashMap::default();
    for block in &mut routine.blocks {
        for op in std::mem::take(&mut block.ops) {
            match op.action {
                Action::Undefined { .. } => {}
                Action::Copy { to, from, units } => {
                    let code =
                        known.entry((to, from, units)).or_insert_with(|| copy_code(machine, to, from, units));
                    let code = code.clone().ok_or_else(|| AllocationError::NoRecipe(op.print(machine)))?;
                    block.ops.extend(code.into_iter().map(|line| Op { origin: op.origin, ..line.into() }));
                }
                _ => block.ops.push(op),
            }
        }
    }
    Ok(())
}

//! Moves instructions up past a side exit, from the block that follows it and has no other way in.
//!
//! Only those move that touch no memory and write nothing that the exit's target reads.

use fugato_asm::UnitSet;
use fugato_machine::{Instruction, Machine, Reg};

use crate::Code;

/// How far into the later block we look, in bundles.
const WINDOW: usize = 8;

/// The two regions after moving up to `most` instructions, if any can move. `upper` ends in the exit.
pub(super) fn hoist(
    machine: &Machine,
    upper: &Code,
    lower: &Code,
    live_at_exit: &UnitSet,
    most: usize,
) -> Option<(Code, Code)> {
    let (exit, before) = upper.split_last()?;
    let (mut moved, mut lower) = (Code::new(), lower.clone());
    // What an instruction would have to pass.
    let mut passed: Vec<Instruction> = exit.clone();
    for bundle in lower.iter_mut().take(WINDOW) {
        let forwards = |member| machine.reads(member).any(|(_, port)| machine.is_forwarded(member, port));
        let is_separable =
            !bundle.iter().any(|member| forwards(member) || machine.form(member.form).forwards.is_some());
        for at in (0..bundle.len()).rev().filter(|_| is_separable) {
            let mut others = passed.iter().chain(&bundle[..at]).chain(&bundle[at + 1..]);
            let member = &bundle[at];
            if moved.len() < most
                && is_harmless(machine, member, live_at_exit)
                && others.all(|other| are_independent(machine, member, other))
            {
                moved.push(vec![bundle.remove(at)]);
            }
        }
        passed.extend(bundle.iter().cloned());
    }
    // A bundle's suffix needs a member to follow.
    let is_bare = |bundle: &Vec<Instruction>| {
        !bundle.is_empty() && bundle.iter().all(|member| machine.form(member.form).suffix)
    };
    let is_sound = !moved.is_empty() && !lower.iter().any(is_bare);
    lower.retain(|bundle| !bundle.is_empty());
    is_sound.then(|| ([before, &moved, std::slice::from_ref(exit)].concat(), lower))
}

fn is_harmless(machine: &Machine, instruction: &Instruction, live_at_exit: &UnitSet) -> bool {
    let meaning = machine.meaning(instruction);
    let is_dead = |reg: Reg| !live_at_exit.contains(machine.registers.unit_number(reg));
    meaning.accesses.is_empty()
        && meaning.branches.is_empty()
        && !meaning.writes.is_empty()
        && machine.writes(instruction).all(|(reg, _)| is_dead(reg))
}

fn are_independent(machine: &Machine, one: &Instruction, other: &Instruction) -> bool {
    let disturbs = |writer, user| {
        let used = || machine.reads(user).map(|(reg, _)| reg).chain(machine.writes(user).map(|(reg, _)| reg));
        machine.writes(writer).any(|(written, _)| used().any(|reg| reg == written))
    };
    !disturbs(one, other) && !disturbs(other, one)
}

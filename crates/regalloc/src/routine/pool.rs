//! What one register file offers, and where its values can go when it is full.

use fugato_asm::routine::{Action, Routine};
use fugato_machine::{ClassId, FileId, Machine, Reg};

use super::lower::{copy_code, has_spill_recipes};

/// Sets of units have a bit for each index in the file.
pub(super) struct Pool {
    pub file: FileId,
    pub usable: u128,
    /// The usable units that cost a save and a restore, each with the bits that survive a call.
    callee_saved: Vec<(u32, u32)>,
    /// The units in which a function may return something.
    pub results: u128,
    pub has_store: bool,
    /// For a file without a store, a class of another file that can hold its values.
    pub carrier: Option<ClassId>,
}

impl Pool {
    pub fn new(machine: &Machine, file: FileId, reserved: &[Reg]) -> Self {
        let usable = usable_units(machine, file, reserved);
        let saved = machine.abi.callee_saved.iter().filter(|(reg, _)| reg.file == file);
        let has_store = has_store(machine, file);
        let carrier = if has_store { None } else { carrier(machine, file, reserved) };
        Self {
            file,
            usable,
            callee_saved: saved.map(|&(reg, bits)| (reg.index, bits)).collect(),
            results: machine
                .abi
                .results()
                .filter(|reg| reg.file == file)
                .fold(0, |set, reg| set | 1 << reg.index),
            has_store,
            carrier,
        }
    }

    /// The units of which at least so many bits survive a call.
    pub fn preserving(&self, bits: u32) -> u128 {
        self.callee_saved
            .iter()
            .filter(|&&(_, kept)| kept >= bits)
            .fold(0, |set, (index, _)| set | 1 << index)
    }
}

fn usable_units(machine: &Machine, file: FileId, reserved: &[Reg]) -> u128 {
    let abi = &machine.abi;
    let kept = abi.reserved.iter().chain(reserved).chain([&abi.link, &abi.stack_pointer]);
    let all = u128::MAX >> (128 - machine.registers.file(file).count);
    kept.filter(|reg| reg.file == file).fold(all, |set, reg| set & !(1 << reg.index))
}

fn has_store(machine: &Machine, file: FileId) -> bool {
    has_spill_recipes(machine, Reg::new_virtual(file, 0), 1)
}

fn carrier(machine: &Machine, file: FileId, reserved: &[Reg]) -> Option<ClassId> {
    let classes = machine.registers.classes.iter().enumerate();
    let suitable = classes.filter(|(_, class)| {
        let (own, other) = (Reg::new_virtual(file, 0), Reg::new_virtual(class.file, 1));
        class.tuple == 1
            && class.bits >= machine.registers.file(file).bits
            && has_store(machine, class.file)
            && copy_code(machine, own, other, 1).is_some()
            && copy_code(machine, other, own, 1).is_some()
    });
    let best = suitable
        .min_by_key(|(_, class)| (class.members & usable_units(machine, class.file, reserved)).count_zeros());
    best.map(|(id, _)| ClassId(id))
}

pub(super) fn callee_saved_in_use(machine: &Machine, routine: &Routine) -> Vec<(Reg, u32)> {
    let mut written = rustc_hash::FxHashSet::default();
    for op in routine.ops() {
        match &op.action {
            Action::Undefined { .. } => continue,
            Action::Opaque(opaque) => written.extend(&opaque.clobbers),
            _ => {}
        }
        written.extend(op.writes(machine));
    }
    machine.abi.callee_saved.iter().filter(|(reg, _)| written.contains(reg)).copied().collect()
}

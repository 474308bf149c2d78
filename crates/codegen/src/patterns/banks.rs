//! The register files that hold a program's values.

use fugato_machine::{ClassId, FileId, Machine, RegisterClass};

/// A file of units no wider than this holds flags or predicates.
const CONDITION_BITS: u32 = 8;

#[derive(Clone, Copy, Debug)]
pub struct Banks {
    pub integer: FileId,
    /// For floats and vectors. It is the integer file if the core has no other.
    pub float: FileId,
    /// The width of a unit of the integer file.
    pub word: u32,
}

impl Banks {
    pub fn new(machine: &Machine) -> Self {
        let integer = machine.abi.stack_pointer.file;
        let float = machine.abi.float_arguments.first().map_or(integer, |reg| reg.file);
        Self { integer, float, word: machine.registers.file(integer).bits }
    }

    pub fn holds_values(&self, file: FileId) -> bool {
        file == self.integer || file == self.float
    }

    pub fn holds_conditions(&self, machine: &Machine, file: FileId) -> bool {
        !self.holds_values(file) && machine.registers.file(file).bits <= CONDITION_BITS
    }

    /// Whether an operand of that class can take any value of its width.
    pub fn is_general(&self, machine: &Machine, class: &RegisterClass) -> bool {
        let reserved = machine.abi.reserved.iter().filter(|reg| reg.file == class.file);
        let free = reserved.fold(class.members, |members, reg| members & !(1 << reg.index));
        let has_gaps = class.tuple > 1 && class.bits < machine.registers.file(class.file).bits;
        free != 0
            && !has_gaps
            && (self.holds_values(class.file) || self.holds_conditions(machine, class.file))
    }

    /// The narrowest class of the file that holds so many bits; of those, the one with the most members.
    pub fn class_for(&self, machine: &Machine, file: FileId, bits: u32) -> Option<ClassId> {
        let fitting = (0..).zip(&machine.registers.classes).filter(|(_, class)| {
            class.file == file && class.width() >= bits && self.is_general(machine, class)
        });
        let best = fitting.min_by_key(|(_, class)| (class.width(), class.members.count_zeros()));
        best.map(|(id, _)| ClassId(id))
    }
}

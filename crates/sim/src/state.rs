//! The registers and memory of a core.

use fugato_machine::meaning::mask;
use fugato_machine::{Instruction, Machine, Reg};

use crate::bundle::{Decoded, Scratch};
use crate::{FaultKind, Memory};

#[derive(Clone, Debug)]
pub struct State<'m> {
    pub machine: &'m Machine,
    /// By [`fugato_machine::Registers::unit_number`].
    pub(crate) units: Vec<u128>,
    /// By the same number, the pieces above the first of the units that have several. One that is missing is 0.
    upper: Vec<Vec<u128>>,
    pub memory: Memory,
    /// If it is set, each load and store of an instruction is added to it.
    pub touched: Option<Vec<Touch>>,
}

/// The bytes of one load or store.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Touch {
    pub address: u64,
    pub bytes: u64,
    pub store: bool,
}

impl<'m> State<'m> {
    /// All registers are 0, and there is no memory.
    pub fn new(machine: &'m Machine) -> Self {
        Self {
            machine,
            units: vec![0; machine.registers.unit_count()],
            upper: Vec::new(),
            memory: Memory::new(machine.memory.granule),
            touched: None,
        }
    }

    /// The value of one unit, or its first piece. A virtual register that was never set holds 0.
    pub fn get(&self, reg: Reg) -> u128 {
        self.units.get(self.machine.registers.unit_number(reg)).copied().unwrap_or(0)
    }

    /// Sets one unit to as many low bits of the value as it holds.
    pub fn set(&mut self, reg: Reg, value: u128) {
        let registers = &self.machine.registers;
        self.set_unit(registers.unit_number(reg), value & mask(registers.file(reg.file).bits));
    }

    /// One of the pieces of [`fugato_machine::meaning::PIECE_BITS`] that a wide unit has.
    pub fn piece(&self, reg: Reg, number: u32) -> u128 {
        self.piece_of_unit(self.machine.registers.unit_number(reg), number)
    }

    pub fn set_piece(&mut self, reg: Reg, number: u32, value: u128) {
        match number {
            0 => self.set(reg, value),
            _ => self.set_upper_piece(self.machine.registers.unit_number(reg), number, value),
        }
    }

    pub(crate) fn piece_of_unit(&self, unit: usize, number: u32) -> u128 {
        let found = match number {
            0 => self.units.get(unit),
            _ => self.upper.get(unit).and_then(|pieces| pieces.get(number as usize - 1)),
        };
        found.copied().unwrap_or(0)
    }

    pub(crate) fn set_upper_piece(&mut self, unit: usize, number: u32, value: u128) {
        self.upper.resize(self.upper.len().max(unit + 1), Vec::new());
        let pieces = &mut self.upper[unit];
        pieces.resize(pieces.len().max(number as usize), 0);
        pieces[number as usize - 1] = value;
    }

    pub(crate) fn set_unit(&mut self, number: usize, value: u128) {
        if number >= self.units.len() {
            self.units.resize(number + 1, 0);
        }
        self.units[number] = value;
    }

    /// Runs a bundle that belongs to no program, so it may have virtual registers but no symbols.
    /// Gives the target of the branch that it takes.
    pub fn execute(&mut self, bundle: &[Instruction], next_address: u64) -> Result<Option<u64>, FaultKind> {
        let decoded = Decoded::new(self.machine, bundle, &mut |_, _| None).map_err(|(_, kind)| kind)?;
        decoded.execute(self, next_address, &mut Scratch::default()).map_err(|(_, kind)| kind)
    }
}

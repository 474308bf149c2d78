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
            memory: Memory::new(machine.memory.granule),
            touched: None,
        }
    }

    /// The value of one unit. A virtual register that was never set holds 0.
    pub fn get(&self, reg: Reg) -> u128 {
        self.units.get(self.machine.registers.unit_number(reg)).copied().unwrap_or(0)
    }

    /// Sets one unit to as many low bits of the value as it holds.
    pub fn set(&mut self, reg: Reg, value: u128) {
        let registers = &self.machine.registers;
        self.set_unit(registers.unit_number(reg), value & mask(registers.file(reg.file).bits));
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

//! What the test must know about an instruction set, and the image in which both sides keep their state.

use std::ops::Range;

use fugato_machine::meaning::mask;
use fugato_machine::{Machine, Reg};
use fugato_sim::{Region, State};

/// The image starts with the memory that instructions access, at this address.
pub const WINDOW: u64 = 0x40_0000;
pub const WINDOW_BYTES: usize = 256;
/// Where in the window the symbol `middle` points.
pub const MIDDLE: u64 = 64;
/// The offset of a word that is not 0 after a branch was taken.
pub const BRANCHED: usize = WINDOW_BYTES;
/// The offset of the registers, which take 16 bytes each.
pub const REGISTERS: usize = BRANCHED + 16;

pub struct InstructionSet {
    /// As QEMU and clang call it.
    pub name: &'static str,
    pub harness: &'static str,
    /// In the order in which the harness keeps them. Others, such as status registers, are not compared.
    pub registers: &'static [(&'static str, Range<u32>)],
    /// The first instruction of every stub.
    pub entry: &'static str,
    pub jump: &'static str,
    /// For a register class, how to finish an instruction that starts with a member and forwards to it.
    pub producers: &'static [(&'static str, &'static str)],
}

pub const AARCH64: InstructionSet = InstructionSet {
    name: "aarch64",
    harness: include_str!("aarch64.S"),
    registers: &[("x", 0..31), ("sp", 0..0), ("v", 0..32), ("nzcv", 0..0)],
    entry: "mrs x0, tpidr_el0",
    jump: "b",
    producers: &[],
};

pub const HEXAGON: InstructionSet = InstructionSet {
    name: "hexagon",
    harness: include_str!("hexagon.S"),
    registers: &[
        ("r", 0..32),
        ("p", 0..4),
        ("sa0", 0..0),
        ("lc0", 0..0),
        ("sa1", 0..0),
        ("lc1", 0..0),
        ("m", 0..2),
        ("cs", 0..2),
    ],
    entry: "r0 = memw(##first_register)",
    jump: "jump",
    producers: &[("r", " = r27"), ("p", " = cmp.gt(r25,r26)")],
};

pub struct Core {
    pub machine: Machine,
    pub set: InstructionSet,
    pub clang_cpu: &'static str,
    /// The unit in each slot of the image, if the description has it.
    slots: Vec<Option<Reg>>,
}

/// The window, the branch flag and the registers, as the harness lays them out.
pub type Image = Vec<u8>;

impl Core {
    pub fn new(name: &str, set: InstructionSet, clang_cpu: &'static str) -> Self {
        let machine = Machine::builtin(name).unwrap();
        let names = set.registers.iter().flat_map(|(stem, numbers)| {
            let alone = numbers.is_empty().then(|| stem.to_string());
            numbers.clone().map(move |number| format!("{stem}{number}")).chain(alone)
        });
        let slots = names.map(|name| machine.registers.find(&name).map(|(reg, _)| reg)).collect();
        Self { machine, set, clang_cpu, slots }
    }

    pub fn image_bytes(&self) -> usize {
        REGISTERS + 16 * self.slots.len()
    }

    pub fn units(&self) -> impl Iterator<Item = (Reg, usize)> {
        self.slots.iter().enumerate().filter_map(|(slot, reg)| Some(((*reg)?, REGISTERS + 16 * slot)))
    }

    fn offset(&self, reg: Reg) -> Option<usize> {
        self.units().find(|&(unit, _)| unit == reg).map(|(_, offset)| offset)
    }

    pub fn get(&self, image: &Image, reg: Reg) -> u128 {
        self.offset(reg).map_or(0, |offset| number(&image[offset..][..16]))
    }

    pub fn set(&self, image: &mut Image, reg: Reg, value: u128) {
        if let Some(offset) = self.offset(reg) {
            let value = value & mask(self.machine.registers.file(reg.file).bits);
            image[offset..][..16].copy_from_slice(&value.to_le_bytes());
        }
    }

    pub fn state_of(&self, image: &Image) -> State<'_> {
        let mut state = State::new(&self.machine);
        self.units().for_each(|(reg, offset)| state.set(reg, number(&image[offset..][..16])));
        let bytes = image[..WINDOW_BYTES].to_vec();
        state.memory.map(Region { name: "the window".into(), start: WINDOW, bytes, writable: true });
        state
    }

    pub fn image_of(&self, state: &State, branched: bool) -> Image {
        let mut image = state.memory.regions()[0].bytes.clone();
        image.resize(self.image_bytes(), 0);
        image[BRANCHED..][..4].copy_from_slice(&(if branched { WINDOW as u32 } else { 0 }).to_le_bytes());
        self.units()
            .for_each(|(reg, offset)| image[offset..][..16].copy_from_slice(&state.get(reg).to_le_bytes()));
        image
    }
}

/// Up to 16 little-endian bytes.
pub fn number(bytes: &[u8]) -> u128 {
    let mut padded = [0; 16];
    padded[..bytes.len()].copy_from_slice(bytes);
    u128::from_le_bytes(padded)
}

//! What the test must know about an instruction set, and the image in which both sides keep their state.

use std::ops::Range;

use fugato_machine::meaning::{PIECE_BITS, mask};
use fugato_machine::{Instruction, Machine, Reg};
use fugato_sim::{Region, State};

/// The image starts with the memory that instructions access, at this address.
pub const WINDOW: u64 = 0x40_0000;
pub const WINDOW_BYTES: usize = 256;
/// Where in the window the symbol `middle` points.
pub const MIDDLE: u64 = 64;
/// The offset of a word that is not 0 after a branch was taken.
pub const BRANCHED: usize = WINDOW_BYTES;
/// The offset of the registers, which take 16 bytes for each piece.
pub const REGISTERS: usize = BRANCHED + 16;

pub struct InstructionSet {
    /// As QEMU and clang call it.
    pub name: &'static str,
    pub harness: &'static str,
    /// In the order in which the harness keeps them. Others, such as status registers, are not compared.
    pub registers: &'static [(&'static str, Range<u32>)],
    /// The files whose units the harness keeps with a byte for each bit.
    pub spread: &'static [&'static str],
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
    spread: &[],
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
        ("v", 0..32),
        ("q", 0..4),
    ],
    spread: &["q"],
    entry: "r0 = memw(##first_register)",
    jump: "jump",
    producers: &[("r", " = r27"), ("p", " = cmp.gt(r25,r26)"), ("v", " = vnot(v27)")],
};

pub struct Core {
    pub machine: Machine,
    pub set: InstructionSet,
    pub clang_options: &'static str,
    /// Each unit that the description has, with its bytes in the image.
    slots: Vec<(Reg, Range<usize>)>,
}

/// The window, the branch flag and the registers, as the harness lays them out.
pub type Image = Vec<u8>;

impl Core {
    pub fn new(name: &str, set: InstructionSet, clang_options: &'static str) -> Self {
        let machine = Machine::builtin(name).unwrap();
        let names = set.registers.iter().flat_map(|(stem, numbers)| {
            let alone = numbers.is_empty().then(|| stem.to_string());
            numbers.clone().map(move |number| format!("{stem}{number}")).chain(alone)
        });
        let mut end = REGISTERS;
        let slot = |(reg, _): (Reg, _)| {
            let file = machine.registers.file(reg.file);
            let bytes = if set.spread.contains(&file.name.as_str()) {
                file.bits
            } else {
                file.bits.max(PIECE_BITS) / 8
            };
            end += bytes as usize;
            (reg, end - bytes as usize..end)
        };
        let slots = names.filter_map(|name| machine.registers.find(&name)).map(slot).collect();
        Self { machine, set, clang_options, slots }
    }

    pub fn image_bytes(&self) -> usize {
        self.slots[self.slots.len() - 1].1.end
    }

    /// The numbers of the unit's pieces.
    pub fn pieces_of(&self, reg: Reg) -> Range<u32> {
        0..self.machine.registers.file(reg.file).bits.div_ceil(PIECE_BITS)
    }

    pub fn pieces(&self) -> impl Iterator<Item = (Reg, u32)> {
        self.slots.iter().flat_map(|&(reg, _)| self.pieces_of(reg).map(move |piece| (reg, piece)))
    }

    fn place(&self, reg: Reg, piece: u32) -> Range<usize> {
        let whole = self.slots.iter().find(|slot| slot.0 == reg).map_or(0..0, |slot| slot.1.clone());
        let size = whole.len() / self.pieces_of(reg).len();
        whole.start + size * piece as usize..whole.start + size * (piece as usize + 1)
    }

    pub fn get(&self, image: &Image, reg: Reg, piece: u32) -> u128 {
        match &image[self.place(reg, piece)] {
            bytes if bytes.len() <= 16 => number(bytes),
            bits => bits.iter().rev().fold(0, |all, &bit| all << 1 | u128::from(bit)),
        }
    }

    pub fn set(&self, image: &mut Image, reg: Reg, piece: u32, value: u128) {
        let value = value & mask(self.machine.registers.file(reg.file).bits);
        match &mut image[self.place(reg, piece)] {
            bytes if bytes.len() == 16 => bytes.copy_from_slice(&value.to_le_bytes()),
            bits => (0..).zip(bits).for_each(|(at, bit)| *bit = (value >> at & 1) as u8),
        }
    }

    /// Only the units that the bundle reads or writes are set.
    pub fn state_of(&self, image: &Image, bundle: &[Instruction]) -> State<'_> {
        let mut state = State::new(&self.machine);
        for (reg, piece) in self.pieces_touched_by(bundle) {
            state.set_piece(reg, piece, self.get(image, reg, piece));
        }
        let bytes = image[..WINDOW_BYTES].to_vec();
        state.memory.map(Region { name: "the window".into(), start: WINDOW, bytes, writable: true });
        state
    }

    /// What the bundle has made of the image.
    pub fn image_of(&self, before: &Image, bundle: &[Instruction], state: &State, branched: bool) -> Image {
        let mut image = before.clone();
        image[..WINDOW_BYTES].copy_from_slice(&state.memory.regions()[0].bytes);
        image[BRANCHED..][..4].copy_from_slice(&(if branched { WINDOW as u32 } else { 0 }).to_le_bytes());
        self.pieces_touched_by(bundle)
            .for_each(|(reg, piece)| self.set(&mut image, reg, piece, state.piece(reg, piece)));
        image
    }

    fn pieces_touched_by<'a>(&'a self, bundle: &'a [Instruction]) -> impl Iterator<Item = (Reg, u32)> {
        let reads = bundle.iter().flat_map(|member| self.machine.reads(member)).map(|read| read.0);
        let writes = bundle.iter().flat_map(|member| self.machine.writes(member)).map(|write| write.0);
        reads.chain(writes).flat_map(|reg| self.pieces_of(reg).map(move |piece| (reg, piece)))
    }
}

/// Up to 16 little-endian bytes.
pub fn number(bytes: &[u8]) -> u128 {
    let mut padded = [0; 16];
    padded[..bytes.len()].copy_from_slice(bytes);
    u128::from_le_bytes(padded)
}

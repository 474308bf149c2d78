//! The code around a loop's random body: the usual instructions, frames, and control.
//!
//! Any core's comes from its description. For AArch64 and Hexagon it is written out as compilers write it, so
//! that the input of the pipeliner does not look like its own output. In a line, `;` parts the members of one
//! bundle. Where one line is asked for, several may come as one string.

use anyhow::Result;
use fastrand::Rng;
use fugato_machine::{FileId, FormId, Machine, Reg};

use super::aarch64::{self, AArch64};
use super::described::Described;
use super::hexagon::{self, Hexagon};

pub type Lines = Vec<String>;

/// While what a loop goes on: the counter is not equal to its limit, has not reached it, or not passed it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Relation {
    NotEqual,
    Before,
    NotPast,
}

/// The test that closes a loop.
#[derive(Clone, Copy, Debug)]
pub struct Test {
    pub counter: Reg,
    /// Without one, the limit is 0.
    pub limit: Option<Reg>,
    pub step: i64,
    /// Whether the test must step the counter too.
    pub steps: bool,
    /// Whether it compares only 32 bits of wider registers.
    pub is_narrow: bool,
    pub relation: Relation,
    pub signed: bool,
}

impl Test {
    /// Goes on until a counter that falls by one is 0.
    pub fn down_to_zero(counter: Reg, steps: bool) -> Self {
        Self {
            counter,
            limit: None,
            step: -1,
            steps,
            is_narrow: false,
            relation: Relation::NotEqual,
            signed: false,
        }
    }
}

/// How often a hardware loop runs.
#[derive(Clone, Copy, Debug)]
pub enum Count {
    Register(Reg),
    Constant(i64),
}

/// The parts of a loop's control. The first two may stand anywhere in the body.
#[derive(Clone, Debug, Default)]
pub struct Control {
    pub step: Option<String>,
    pub compare: Option<String>,
    pub branch: String,
}

/// A stack frame that saves every callee-saved register, and has 64 bytes of locals at the stack pointer.
pub struct Frame {
    pub enter: Lines,
    pub leave: Lines,
}

pub trait Dialect: Sync {
    /// The forms that compilers often emit. A repeated one is drawn more often.
    fn usual_forms(&self) -> Vec<FormId>;
    /// The register files that hold data besides the integers, each with how many of its first units do.
    fn data_files(&self) -> Vec<(FileId, u32)>;
    /// The integer registers that its code overwrites unasked.
    fn own_registers(&self) -> &[Reg] {
        &[]
    }
    /// For a core without indexed accesses: code for `base + (index << shift)`, and the register that gets it.
    fn indexed_address(&self, _base: Reg, _index: Reg, _shift: i64) -> Option<(String, Reg)> {
        None
    }
    fn constant(&self, to: Reg, value: i64) -> String;
    fn copy(&self, to: Reg, from: Reg) -> String;
    fn add(&self, to: Reg, from: Reg, addend: Reg) -> String;
    fn add_constant(&self, to: Reg, from: Reg, addend: i64) -> String;
    /// The factor is small, and the registers differ.
    fn multiply(&self, to: Reg, from: Reg, factor: i64) -> Lines;
    /// Keeps the `bits` that lie above the `skipped` low ones.
    fn mask(&self, to: Reg, from: Reg, skipped: u32, bits: u32) -> String;
    /// Stores a whole unit, if the core can.
    fn store(&self, value: Reg, base: Reg, offset: i64) -> Option<String>;
    /// Makes the register's value the step of post-increments, and names the register that they take it from.
    fn step_register(&self, stride: Reg) -> (Lines, Reg);
    fn jump(&self, label: &str) -> String;
    fn jump_on_low_bit(&self, reg: Reg, label: &str) -> Lines;
    /// The register holds a small number.
    fn jump_on_zero(&self, reg: Reg, label: &str, rng: &mut Rng) -> Lines;
    fn leave(&self) -> String;
    fn frame(&self, unwinds: bool, rng: &mut Rng) -> Frame;
    fn control(&self, test: &Test, label: &str, rng: &mut Rng) -> Control;
    /// The start and the end of a hardware loop that runs `count` times. The innermost has level 0.
    fn hardware_loop(&self, level: u32, count: Count, label: &str) -> Option<(String, String)>;
}

/// The written-out dialect whose instructions the machine reads, or else that of its description.
pub fn of(machine: &Machine) -> Result<Box<dyn Dialect + '_>> {
    let reads = |examples: &str| examples.lines().all(|line| machine.parse(line).is_ok());
    Ok(if reads(aarch64::USUAL) {
        Box::new(AArch64(machine))
    } else if reads(hexagon::USUAL) {
        Box::new(Hexagon(machine))
    } else {
        Box::new(Described::new(machine)?)
    })
}

/// The form of each line.
pub fn forms_of(machine: &Machine, examples: &str) -> Vec<FormId> {
    examples.lines().filter_map(|line| Some(machine.parse(line).ok()?.form)).collect()
}

/// The file of the register with that name.
pub fn file_of(machine: &Machine, name: &str) -> FileId {
    machine.registers.find(name).expect("a dialect names registers of its machine").0.file
}

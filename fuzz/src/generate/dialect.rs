//! What the generator cannot draw from a description: the usual instructions, frames, and control.
//!
//! These are written out here, and not taken from the description's recipes, so that the input of
//! the pipeliner does not look like its own output. In a line, `;` parts the members of one bundle.

use fastrand::Rng;
use fugato_machine::{Machine, Reg};

use super::aarch64::AArch64;
use super::hexagon::Hexagon;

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
    /// One example of each form that compilers often emit, a line each. A repeated one is drawn more often.
    fn usual_instructions(&self) -> &'static str;
    /// The register files that hold data besides the integers, each with how many of its first units do.
    fn data_files(&self) -> &'static [(&'static str, u32)];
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
    fn hardware_loop(&self, level: u32, count: Result<Reg, i64>, label: &str) -> Option<(String, String)>;
}

/// The dialect whose instructions the machine reads.
pub fn of(machine: &Machine) -> Option<Box<dyn Dialect + '_>> {
    let dialects: [Box<dyn Dialect>; 2] = [Box::new(AArch64(machine)), Box::new(Hexagon(machine))];
    dialects.into_iter().find(|dialect| machine.parse(&dialect.leave()).is_ok())
}

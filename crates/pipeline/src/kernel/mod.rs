//! From a modulo schedule to the rows of a prologue, a kernel and an epilogue, on virtual registers.
//!
//! Only the body is modulo-scheduled. Pointer steps and the loop's own control run once a pass of the
//! unrolled kernel, and are put into its gaps afterwards.

mod control;
mod cursors;
mod expand;
mod timetable;

use fugato_machine::Instruction;

pub(crate) use control::Kernel;
pub(crate) use cursors::Cursors;
pub(crate) use expand::{Expansion, Stop};
pub(crate) use timetable::Timetable;

/// An instruction whose offset may still be open.
#[derive(Clone, Debug)]
pub(crate) struct Slot {
    pub instruction: Instruction,
    /// The cursor that it addresses through, and how far from that cursor's start.
    pub access: Option<(usize, i64)>,
    /// The cursor that it moves on by one pass.
    pub steps: Option<usize>,
    /// The branch that stands before it and may skip it.
    pub skip: Option<Instruction>,
    /// If it is an exit, where the fast path then stands.
    pub stop: Option<Stop>,
    /// The operation of the body that it is an instance of.
    pub operation: Option<usize>,
}

/// Bundles of slots.
pub(crate) type Rows = Vec<Vec<Slot>>;

impl From<Instruction> for Slot {
    fn from(instruction: Instruction) -> Self {
        Self { instruction, access: None, steps: None, skip: None, stop: None, operation: None }
    }
}

pub(crate) fn instructions(row: &[Slot]) -> Vec<Instruction> {
    row.iter().flat_map(|slot| slot.skip.iter().chain([&slot.instruction])).cloned().collect()
}

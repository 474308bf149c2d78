//! Allocates a whole routine, one register file after another.
//!
//! Copies are coalesced optimistically, and the groups are coloured greedily. One that finds no room evicts lighter
//! ones, or else falls apart: into its loops, then its registers, then runs of references between which the value is
//! at home in memory. The routine is rewritten once for each file, when everything has a place.

mod assign;
mod coalesce;
mod homes;
mod lives;
mod lower;
mod piece;
mod pool;
mod rewrite;
mod split;
mod tidy;

use std::fmt;

use fugato_asm::routine::{Action, LoopNest, Routine};
use fugato_machine::{FileId, Machine, Reg};

use crate::check_allocation;
use assign::{Assignment, Spilling};
use lives::Lives;
use pool::Pool;

/// What the frame's code has to know, and what allocation cost.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Allocation {
    /// The callee-saved units that the routine writes, each with the number of bits to preserve.
    pub saved: Vec<(Reg, u32)>,
    /// How many `Save` and `Restore` operations there are.
    pub spills: usize,
    /// How many copies are left.
    pub copies: usize,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum AllocationError {
    /// The input breaks an invariant of routines.
    Malformed(String),
    /// One operation needs more registers of the file of that name than can be freed.
    Shortage { file: String, origin: u32 },
    /// The description has no recipe for this copy.
    NoRecipe(String),
    /// The checker refused the result.
    Wrong(String),
}

impl fmt::Display for AllocationError {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Malformed(mistake) => {
                write!(formatter, "the allocator was given a broken routine: {mistake}")
            }
            Self::Shortage { file, .. } => {
                write!(formatter, "too few registers of the file `{file}` can be freed")
            }
            Self::NoRecipe(copy) => write!(formatter, "the description has no recipe for `{copy}`"),
            Self::Wrong(mistake) => write!(formatter, "register allocation failed its check: {mistake}"),
        }
    }
}

impl std::error::Error for AllocationError {}

/// Replaces every virtual register, and checks the result. `Save` and `Restore` are added where needed, and no `Copy`
/// or `Undefined` is left. The link register, the ABI's reserved units and those in `reserved` are not handed out.
/// On failure the routine is unchanged.
pub fn allocate_routine(
    machine: &Machine,
    routine: &mut Routine,
    reserved: &[Reg],
) -> Result<Allocation, AllocationError> {
    routine.verify(machine).map_err(AllocationError::Malformed)?;
    let mut allocated = assign_registers(machine, routine, reserved)?;
    check_allocation(machine, routine, &allocated, reserved).map_err(AllocationError::Wrong)?;
    let count = |is_counted: fn(&Action) -> bool| allocated.ops().filter(|op| is_counted(&op.action)).count();
    let allocation = Allocation {
        saved: pool::callee_saved_in_use(machine, &allocated),
        spills: count(|action| matches!(action, Action::Save { .. } | Action::Restore { .. })),
        copies: count(|action| matches!(action, Action::Copy { .. })),
    };
    lower::copies_to_instructions(machine, &mut allocated)?;
    *routine = allocated;
    Ok(allocation)
}

/// The search alone, for a verified routine: its result is unchecked, and its copies are still `Copy` operations.
pub fn assign_registers(
    machine: &Machine,
    routine: &Routine,
    reserved: &[Reg],
) -> Result<Routine, AllocationError> {
    let mut routine = routine.clone();
    tidy::repeat_copied_constants(machine, &mut routine);
    tidy::remove_dead_moves(machine, &mut routine);
    let nest = LoopNest::new(&routine);
    let files = (0..machine.registers.files.len()).map(FileId);
    let mut pools: Vec<Pool> = files.map(|file| Pool::new(machine, file, reserved)).collect();
    // A file without a store spills into another, which must therefore come later.
    pools.sort_by_key(|pool| pool.has_store);
    for pool in &pools {
        let mut virtuals = routine.units(machine).into_iter().filter(|unit| unit.virtual_number().is_some());
        if virtuals.any(|unit| unit.file == pool.file) {
            assign_file(machine, &mut routine, &nest, pool)?;
        }
    }
    tidy::remove_dead_moves(machine, &mut routine);
    lower::divide_moves(machine, &mut routine);
    Ok(routine)
}

fn assign_file(
    machine: &Machine,
    routine: &mut Routine,
    nest: &LoopNest,
    pool: &Pool,
) -> Result<(), AllocationError> {
    let attempt = |routine: &mut Routine, spilling| {
        let lives = Lives::new(machine, routine, nest, pool);
        let assignment = Assignment::new(&lives, pool, spilling).map_err(|op| AllocationError::Shortage {
            file: machine.registers.file(pool.file).name.clone(),
            origin: routine.ops().nth(op).map_or(0, |op| op.origin),
        })?;
        rewrite::apply(machine, routine, &assignment);
        Ok(())
    };
    if !nest.loops.is_empty() {
        if attempt(routine, Spilling::Refused).is_ok() {
            return Ok(());
        }
        split::around_loops(machine, routine, nest, pool.file);
        tidy::remove_dead_moves(machine, routine);
    }
    attempt(routine, Spilling::Allowed)
}

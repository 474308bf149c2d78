//! Gives virtual registers physical ones. The code may use physical registers too, and those are respected.
//!
//! There are two ways in, which colour the same shapes on the same table of who holds what, `occupancy`. They differ
//! in what they do when a value finds no room:
//! - [`allocate_routine`] takes a whole function. It splits and spills, and [`check_allocation`] checks its result.
//! - [`allocate`] takes scheduled code that may hold one loop, so it adds no instruction. It tries other orders, and a
//!   caller that meets a [`Shortage`] asks again with other code or more registers.

mod check;
mod colour;
mod groups;
mod occupancy;
mod ranges;
mod routine;
mod timeline;

use std::ops::Range;

use fugato_asm::UnitSet;
use fugato_machine::{FileId, Instruction, Machine, Operand, Reg};

pub use check::check_allocation;
use groups::Groups;
use ranges::LiveRanges;
pub use routine::{Allocation, AllocationError, allocate_routine, assign_registers};

/// What surrounds the code, and which registers it may take.
#[derive(Clone, Debug)]
pub struct Request<'a> {
    /// The bundles that form a loop. It may be empty.
    pub cyclic: Range<usize>,
    /// What is read after the code, or after any branch out of it.
    pub live_out: &'a UnitSet,
    /// The registers to hand out wherever they are dead, the most welcome first.
    pub pool: &'a [Reg],
    /// How many of them are free of cost. The others are taken only at need.
    pub free: usize,
}

/// The register file that ran out.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Shortage(pub FileId);

/// Which physical unit each virtual one was given.
#[derive(Debug)]
pub struct Assignment {
    groups: Groups,
    firsts: Vec<Reg>,
}

impl Assignment {
    /// A physical unit stands for itself.
    pub fn physical(&self, reg: Reg) -> Reg {
        self.groups.find(reg).map_or(reg, |(group, member)| Reg {
            index: self.firsts[group].index + member,
            ..self.firsts[group]
        })
    }
}

/// Replaces every virtual register. Copies that come to have one register on both sides are dropped,
/// which may leave a bundle empty. On failure the code is unchanged.
pub fn allocate(
    machine: &Machine,
    code: &mut [Vec<Instruction>],
    request: &Request,
) -> Result<Assignment, Shortage> {
    let ranges = LiveRanges::new(machine, code, request);
    let groups = Groups::new(machine, code);
    let firsts = colour::colour(machine, &groups, &ranges, request)?;
    let assignment = Assignment { groups, firsts };
    for bundle in code {
        for operand in bundle.iter_mut().flat_map(|instruction| &mut instruction.operands) {
            if let Operand::Reg(reg) = operand {
                *reg = assignment.physical(*reg);
            }
        }
        bundle.retain(|instruction| machine.copied(instruction).is_none_or(|(to, from)| to != from));
    }
    Ok(assignment)
}

//! Gives virtual registers physical ones, in straight code that may hold one loop.
//!
//! The code may use physical registers too, and those are respected. Nothing is spilled and no
//! instruction is added: a caller that meets a [`Shortage`] asks again with other code or more registers.

mod colour;
mod groups;
mod ranges;

use std::ops::Range;

use fugato_asm::UnitSet;
use fugato_machine::{FileId, Instruction, Machine, Operand, Reg};

use groups::Groups;
use ranges::LiveRanges;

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

/// Replaces every virtual register. Copies that come to have one register on both sides are dropped,
/// which may leave a bundle empty. On failure the code is unchanged.
pub fn allocate(machine: &Machine, code: &mut [Vec<Instruction>], request: &Request) -> Result<(), Shortage> {
    let ranges = LiveRanges::new(machine, code, request);
    let groups = Groups::new(machine, code);
    let firsts = colour::colour(machine, &groups, &ranges, request)?;
    for bundle in code {
        for operand in bundle.iter_mut().flat_map(|instruction| &mut instruction.operands) {
            if let Some((group, member)) = operand.reg().and_then(|reg| groups.find(reg)) {
                *operand = Operand::Reg(Reg { index: firsts[group].index + member, ..firsts[group] });
            }
        }
        bundle.retain(|instruction| machine.copied(instruction).is_none_or(|(to, from)| to != from));
    }
    Ok(())
}

//! Gives a fast path its registers: first the way through the kernel, and then each departure.
//!
//! A copy of a register to itself keeps that register alive where the allocator sees no reader.

use fugato_asm::{UnitSet, step_back};
use fugato_machine::{Instruction, Machine, Reg};
use fugato_regalloc::{Assignment, Request, allocate};

use super::{FastPath, Frame};
use crate::site::Site;
use crate::{Code, Refusal, bundles, flow};

struct Allocator<'a> {
    site: &'a Site<'a>,
    pool: Vec<Reg>,
    /// How many of the pool need no saving, or are saved anyway.
    free: usize,
    /// To the allocator a register is dead until it is restored. Those that it leaves alone are not saved.
    restores: Code,
}

impl FastPath {
    pub(super) fn allocated(
        mut self,
        site: &Site,
        borrowable: &[Reg],
        spilled: &[Reg],
    ) -> Result<Self, Refusal> {
        let machine = site.machine;
        let unspilled = borrowable.iter().filter(|reg| !spilled.contains(reg));
        let allocator = Allocator {
            site,
            pool: site.free.iter().chain(spilled).chain(unspilled.clone()).copied().collect(),
            free: site.free.len() + spilled.len(),
            restores: Frame::new(machine, borrowable).restores(machine)?,
        };
        let needs: Vec<Vec<Reg>> = self.departures.iter().map(|code| allocator.needs(code)).collect();
        let is_renamed = |reg: &&Reg| machine.registers.file(reg.file).count > 1;
        if needs.iter().flatten().filter(is_renamed).any(|&reg| machine.copy(reg, reg).is_none()) {
            return Err(Refusal::NoRecipe("copy".into()));
        }
        let exits = self
            .prologue
            .iter_mut()
            .chain(&mut self.kernel)
            .filter(|bundle| bundle.iter().any(flow::is_exit));
        for (bundle, needed) in exits.zip(&needs) {
            // What the exit's own bundle writes is live after it in any case.
            let writes = bundle.iter().flat_map(|member| machine.writes(member));
            let written =
                Vec::from_iter(writes.filter(|(_, write)| write.guard.is_none()).map(|(reg, _)| reg));
            bundle.extend(
                needed.iter().filter(|reg| !written.contains(reg)).filter_map(|&reg| machine.copy(reg, reg)),
            );
        }

        let cyclic = self.prologue.len()..self.prologue.len() + self.kernel.len();
        let (mut restores, Self { prologue, kernel, epilogue, results, leave, .. }) =
            (allocator.restores.clone(), &mut self);
        let assignment =
            allocator.allocate(&mut [prologue, kernel, epilogue, results, &mut restores, leave], cyclic)?;
        for (code, needed) in self.departures.iter_mut().zip(needs) {
            let virtuals = needed.into_iter().filter(|reg| reg.virtual_number().is_some());
            code.splice(
                ..0,
                virtuals.filter_map(|reg| Some(vec![machine.copy(reg, assignment.physical(reg))?])),
            );
            allocator.allocate(&mut [code, &mut allocator.restores.clone()], 0..0)?;
        }

        let inside = || {
            [&self.prologue, &self.kernel, &self.epilogue, &self.results]
                .into_iter()
                .chain(&self.departures)
                .flatten()
        };
        let written: Vec<Reg> = inside()
            .flatten()
            .flat_map(|instruction| machine.writes(instruction))
            .map(|(reg, _)| reg)
            .collect();
        if bundles::has_bundles(machine) {
            inside()
                .try_for_each(|bundle| machine.is_legal_bundle(bundle))
                .map_err(Refusal::Unschedulable)?;
        }
        let borrowed = unspilled.filter(|reg| written.contains(reg));
        self.frame = Frame::new(machine, &Vec::from_iter(spilled.iter().chain(borrowed).copied()));
        Ok(self)
    }
}

impl Allocator<'_> {
    /// The registers that must be right where a departure starts, and that the allocator might hand out.
    fn needs(&self, departure: &Code) -> Vec<Reg> {
        let machine = self.site.machine;
        let named = departure.iter().flatten().flat_map(|instruction| machine.operand_units(instruction));
        let mut candidates: Vec<Reg> =
            named.filter(|reg| reg.virtual_number().is_some()).chain(self.pool.iter().copied()).collect();
        candidates.sort_unstable();
        candidates.dedup();
        let mut live: UnitSet = self.site.live_after.clone();
        live.grow(candidates.iter().map(|&reg| machine.registers.unit_number(reg) + 1).max().unwrap_or(0));
        for bundle in departure.iter().chain(&self.restores).rev() {
            step_back(machine, &with_skipped_value(machine, bundle), &mut live);
        }
        candidates.retain(|&reg| self.site.is_in(&live, reg));
        candidates
    }

    fn allocate(
        &self,
        parts: &mut [&mut Code],
        cyclic: std::ops::Range<usize>,
    ) -> Result<Assignment, Refusal> {
        let machine = self.site.machine;
        let bundles = parts.iter().flat_map(|part| part.iter());
        let mut code: Code = bundles.map(|bundle| with_skipped_value(machine, bundle)).collect();
        let request = Request { cyclic, live_out: &self.site.live_after, pool: &self.pool, free: self.free };
        let assignment = allocate(machine, &mut code, &request)
            .map_err(|shortage| Refusal::of_shortage(machine, shortage))?;
        let mut code = code.into_iter();
        let does_something = |bundle: &Vec<Instruction>| bundle.iter().any(|member| !flow::is_skip(member));
        for part in parts {
            **part = code.by_ref().take(part.len()).filter(does_something).collect();
        }
        Ok(assignment)
    }
}

/// A copy that may be skipped leaves the old value in place.
fn with_skipped_value(machine: &Machine, bundle: &[Instruction]) -> Vec<Instruction> {
    let skipped = bundle.get(1).filter(|_| flow::is_skip(&bundle[0])).and_then(|copy| machine.copied(copy));
    bundle.iter().cloned().chain(skipped.and_then(|(to, _)| machine.copy(to, to))).collect()
}

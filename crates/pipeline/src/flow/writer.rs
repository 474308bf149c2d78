//! Collects the steps of a converted body, and hands out its temporaries.

use fugato_machine::{FileId, Instruction, Machine, Reg, RegisterClass, Test};

use super::SKIP;
use crate::sequence::Step;
use crate::{Refusal, bundles};

/// Above the numbers that the analysis gives to values that it does not follow.
const FIRST_TEMPORARY: u32 = 1 << 20;

pub(super) struct Writer<'m> {
    machine: &'m Machine,
    pub steps: Vec<Step>,
    next_temporary: u32,
}

impl<'m> Writer<'m> {
    pub fn new(machine: &'m Machine) -> Self {
        Self { machine, steps: Vec::new(), next_temporary: FIRST_TEMPORARY }
    }

    pub fn fresh(&mut self, file: FileId, size: u32) -> Reg {
        self.next_temporary += size;
        Reg::new_virtual(file, self.next_temporary - size)
    }

    pub fn push_bundle(&mut self, members: impl IntoIterator<Item = Instruction>) {
        let bundle = self.steps.last().map_or(0, |last| last.bundle + 1);
        self.steps.extend(members.into_iter().map(|instruction| Step { instruction, bundle }));
    }

    pub fn push(&mut self, instruction: Instruction) {
        self.push_bundle([instruction]);
    }

    /// Adds the instruction predicated, or behind a branch that skips it.
    pub fn push_if(&mut self, test: &Test, instruction: Instruction) -> Option<()> {
        let machine = self.machine;
        if let Some(predicated) = machine.predicated(&instruction, test) {
            self.push(predicated);
            return Some(());
        }
        // Where there are bundles, a branch cannot skip just one member, and with delay slots it skips none.
        let can_skip = !bundles::has_bundles(machine) && !machine.exposes_timing();
        self.push(machine.branch_on(&test.negated(), SKIP).filter(|_| can_skip)?);
        self.push(instruction);
        Some(())
    }

    pub fn copy(&mut self, to: Reg, from: Reg) -> Result<(), Refusal> {
        let copy = self.machine.copy(to, from).ok_or_else(|| Refusal::NoRecipe("copy".into()))?;
        self.push(copy);
        Ok(())
    }

    pub fn copy_of(&mut self, reg: Reg) -> Result<Reg, Refusal> {
        let copy = self.fresh(reg.file, 1);
        self.copy(copy, reg).map(|()| copy)
    }

    pub fn restate(&mut self, test: &Test) -> Option<Test<'m>> {
        let machine = self.machine;
        let (code, restated) = machine.restate(test, &mut |class| self.temporary(class))?;
        code.into_iter().for_each(|instruction| self.push(instruction));
        Some(restated)
    }

    /// Sets `to` to the first source if the test holds, and else to the second. No `live` register is disturbed.
    pub fn select(
        &mut self,
        test: &Test,
        to: Reg,
        [yes, no]: [Reg; 2],
        bits: u32,
        live: &[Reg],
    ) -> Result<(), Refusal> {
        let machine = self.machine;
        let disturbs = |instruction: &Instruction| {
            machine
                .writes(instruction)
                .any(|(reg, write)| write.port.operand().is_none() && live.contains(&reg))
        };
        let code = machine.select_on(test, [to, yes, no], bits, &mut |class| self.temporary(class));
        if let Some(code) = code.filter(|code| !code.iter().any(disturbs)) {
            code.into_iter().for_each(|instruction| self.push(instruction));
            return Ok(());
        }
        let (test, new, old) = if yes == to { (test.negated(), no, yes) } else { (test.clone(), yes, no) };
        if old != to {
            self.copy(to, old)?;
        }
        machine
            .copy(to, new)
            .and_then(|copy| self.push_if(&test, copy))
            .ok_or_else(|| Refusal::NoRecipe("select".into()))
    }

    fn temporary(&mut self, class: &RegisterClass) -> Reg {
        self.fresh(class.file, class.tuple)
    }
}

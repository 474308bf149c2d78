//! Gives each access its offset from where its cursor stands at that moment.

use fugato_machine::{Instruction, Machine, Operand, Reg};

use super::{Slot, instructions};
use crate::analysis::Linear;
use crate::emit::Builder;
use crate::{Code, Refusal};

/// Follows the cursors through the code. A position is the distance from the cursor's start.
#[derive(Clone)]
pub(crate) struct Cursors<'m> {
    pub machine: &'m Machine,
    pub registers: Vec<Reg>,
    /// How far each moves in a pass of the kernel.
    pub steps: Vec<i64>,
    pub positions: Vec<i64>,
}

impl Cursors<'_> {
    /// A position from which all the cursor's accesses in those rows are in reach. The nearest to the
    /// cursor's own is preferred, and then low ones, since more forms take positive offsets.
    pub fn find_position(&self, cursor: usize, rows: &[Vec<Slot>]) -> Option<i64> {
        let mut accesses: Vec<(&Slot, i64)> = Vec::new();
        let mut moved = 0;
        for row in rows {
            let own = row
                .iter()
                .filter_map(|slot| Some((slot, slot.access.filter(|&(own, _)| own == cursor)?.1 - moved)));
            accesses.extend(own);
            if row.iter().any(|slot| slot.steps == Some(cursor)) {
                moved = self.steps[cursor];
            }
        }
        let reaches = |&position: &i64| {
            accesses.iter().all(|&(slot, target)| self.encode(slot, cursor, target - position).is_some())
        };
        if let Some(&(_, target)) = accesses.iter().find(|(slot, _)| slot.steps.is_some()) {
            return Some(target).filter(reaches);
        }
        let mut candidates: Vec<i64> = accesses.iter().map(|&(_, target)| target).collect();
        candidates.sort_unstable();
        candidates.dedup();
        std::iter::once(self.positions[cursor]).chain(candidates).find(reaches)
    }

    /// Moves cursors wherever a row cannot be reached from where they are.
    pub fn resolve(&mut self, rows: &[Vec<Slot>], builder: &mut Builder) -> Result<Code, Refusal> {
        let mut code = Code::new();
        for row in rows {
            if self.resolve_row(row).is_none() {
                for cursor in 0..self.registers.len() {
                    let position =
                        self.find_position(cursor, std::slice::from_ref(row)).ok_or(Refusal::Offsets)?;
                    self.move_to(cursor, position, builder)?;
                }
                code.extend(builder.take());
            }
            code.push(self.resolve_row(row).ok_or(Refusal::Offsets)?);
            row.iter()
                .filter_map(|slot| slot.steps)
                .for_each(|cursor| self.positions[cursor] += self.steps[cursor]);
        }
        Ok(code)
    }

    pub fn move_to(&mut self, cursor: usize, position: i64, builder: &mut Builder) -> Result<(), Refusal> {
        let reg = self.registers[cursor];
        let distance = position - std::mem::replace(&mut self.positions[cursor], position);
        builder.assign(reg, &(Linear::from(reg) + distance))
    }

    /// The access at that offset, stepping the cursor if the slot says so.
    pub fn encode(&self, slot: &Slot, cursor: usize, offset: i64) -> Option<Instruction> {
        let step = slot.steps.map(|cursor| Operand::Imm(self.steps[cursor]));
        self.machine.readdress_cheaply(&slot.instruction, self.registers[cursor], offset, step.as_ref())
    }

    fn resolve_row(&self, row: &[Slot]) -> Option<Vec<Instruction>> {
        let mut row = row.to_vec();
        for slot in &mut row {
            if let Some((cursor, target)) = slot.access {
                slot.instruction = self.encode(slot, cursor, target - self.positions[cursor])?;
            }
        }
        Some(instructions(&row))
    }
}

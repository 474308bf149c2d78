//! Puts pointer steps and the loop's own control where they cost the kernel least.

use std::ops::Range;

use fugato_machine::{Instruction, Machine};
use fugato_sim::Prepared;

use super::{Cursors, Rows, Slot, instructions};
use crate::timer::Timer;
use crate::{Refusal, bundles};

/// The bundles on either side that are timed to judge a change. Those of one instruction count half.
const WINDOW: usize = 6;
/// The kernel repeats itself, so no more than this many of its last bundles are tried.
const MOST_PLACES: usize = 64;

pub(crate) struct Kernel<'a, 'm> {
    timer: &'a Timer<'m>,
    pub rows: Rows,
    /// By row.
    prepared: Vec<Vec<Prepared<'m>>>,
}

/// New rows in the place of some old ones.
struct Change {
    place: Range<usize>,
    rows: Rows,
}

impl<'a, 'm> Kernel<'a, 'm> {
    pub fn new(timer: &'a Timer<'m>, rows: Rows) -> Self {
        Self { timer, prepared: prepare(timer, &rows), rows }
    }

    /// Cycles a pass.
    pub fn period(&self) -> f64 {
        self.timer.period(&Vec::from_iter(prepare(self.timer, &self.rows).into_iter().flatten()))
    }

    /// Adds the code that counts passes. Its last instruction ends the kernel, and the others keep their order.
    pub fn close(&mut self, mut control: Vec<Instruction>) -> Result<(), Refusal> {
        let first = self.first_row_for(&control)?;
        let Some(branch) = control.pop() else { return Ok(()) };
        let end = self.rows.len();
        let last = end.checked_sub(1).filter(|&last| first == 0 || last >= first + control.len());
        let joined = last.and_then(|last| self.joining(last, &branch.clone().into()));
        self.apply(joined.unwrap_or(Change { place: end..end, rows: vec![vec![branch.into()]] }));
        let mut limit = self.rows.len() - 1;
        for (earlier, instruction) in control.into_iter().enumerate().rev() {
            let slot = Slot::from(instruction);
            let change = self.cheapest(self.insertions(&slot, (first + earlier).min(limit)..limit, limit));
            limit = change.as_ref().map_or(first, |change| change.place.start);
            self.apply(change.unwrap_or(Change { place: first..first, rows: vec![vec![slot]] }));
        }
        Ok(())
    }

    /// The row from which the body has no more use for what the control overwrites without naming it.
    fn first_row_for(&self, control: &[Instruction]) -> Result<usize, Refusal> {
        let machine = self.timer.machine;
        let writes = control.iter().flat_map(|own| machine.writes(own));
        let mut first = 0;
        for (reg, _) in writes.filter(|(_, write)| write.port.operand().is_none()) {
            let needs = |own: &Instruction| {
                machine.reads(own).any(|(read, _)| read == reg)
                    || machine.writes(own).any(|(written, write)| written == reg && write.guard.is_some())
            };
            let touches =
                |own: &Instruction| needs(own) || machine.writes(own).any(|(written, _)| written == reg);
            let rows = self.rows.iter().map(|row| instructions(row)).enumerate();
            let uses = Vec::from_iter(rows.filter(|(_, row)| row.iter().any(touches)));
            if uses.first().is_some_and(|(_, row)| row.iter().any(needs)) {
                return Err(Refusal::Clobbers(machine.registers.unit_name(reg)));
            }
            first = uses.last().map_or(first, |(at, _)| first.max(at + 1));
        }
        Ok(first)
    }

    /// Turns the exit that ends the kernel into a branch that goes on.
    pub fn close_by_exit(&mut self, label: &str) -> Option<()> {
        let (machine, end) = (self.timer.machine, self.rows.len());
        let mut row = self.rows.last()?.clone();
        let exit = row.iter_mut().find(|slot| slot.stop.is_some())?;
        let specs = &machine.form(exit.instruction.form).operands;
        let branch = machine.loop_on(&machine.test_of(&exit.instruction)?.negated(), label)?;
        *exit = machine.with_forwarding(&branch, |at| specs[at].forwarded)?.into();
        self.apply(Change { place: end - 1..end, rows: vec![row] });
        Some(())
    }

    /// Moves a cursor on by one pass, with the instruction given or as a side effect of an access.
    /// Gives the position at which the cursor must enter the kernel.
    pub fn step(&mut self, cursors: &Cursors, cursor: usize, addition: Instruction) -> Result<i64, Refusal> {
        let slot = Slot { steps: Some(cursor), ..addition.into() };
        let end = self.rows.len();
        let mut changes: Vec<Change> =
            self.insertions(&slot, 0..end, end - 1).chain(self.side_effects(cursors, cursor)).collect();
        // Free gaps are the likeliest to cost nothing, and the search stops at the first that does.
        changes.sort_by_key(|change| change.rows.len() - change.place.len());
        for _ in 0..MOST_PLACES {
            let best = self.rank(&changes).ok_or(Refusal::Offsets)?;
            let undo = self.apply(changes.remove(best));
            if let Some(position) = cursors.find_position(cursor, &self.rows) {
                return Ok(position);
            }
            self.apply(undo);
        }
        Err(Refusal::Offsets)
    }

    /// The slot in one of the rows of `within`, or in a new row that is no later than `latest`.
    fn insertions(&self, slot: &Slot, within: Range<usize>, latest: usize) -> impl Iterator<Item = Change> {
        let joined = within.clone().rev().take(MOST_PLACES).filter_map(|at| self.joining(at, slot));
        let alone = (within.start..=latest)
            .rev()
            .take(MOST_PLACES)
            .map(|at| Change { place: at..at, rows: vec![vec![slot.clone()]] });
        joined.chain(alone)
    }

    fn joining(&self, at: usize, slot: &Slot) -> Option<Change> {
        let row = || self.rows[at].iter().chain([slot]).cloned().collect();
        let row: Vec<Slot> = bundles::has_bundles(self.timer.machine).then(row)?;
        fits(self.timer.machine, &row).then(|| Change { place: at..at + 1, rows: vec![row] })
    }

    fn side_effects(&self, cursors: &Cursors, cursor: usize) -> Vec<Change> {
        let mut changes = Vec::new();
        for (at, row) in self.rows.iter().enumerate().rev().take(MOST_PLACES) {
            for (member, slot) in row
                .iter()
                .enumerate()
                .filter(|(_, slot)| slot.skip.is_none() && slot.access.is_some_and(|(own, _)| own == cursor))
            {
                let stepping = Slot { steps: Some(cursor), ..slot.clone() };
                let Some(instruction) = cursors.encode(&stepping, cursor, 0) else { continue };
                let mut row = row.clone();
                row[member] = Slot { instruction, ..stepping };
                changes.extend(
                    fits(self.timer.machine, &row).then(|| Change { place: at..at + 1, rows: vec![row] }),
                );
            }
        }
        changes
    }

    fn cheapest(&self, changes: impl Iterator<Item = Change>) -> Option<Change> {
        let mut changes: Vec<Change> = changes.collect();
        Some(changes.swap_remove(self.rank(&changes)?))
    }

    /// The first change that costs nothing, or else the cheapest.
    fn rank(&self, changes: &[Change]) -> Option<usize> {
        let mut best: Option<(i64, usize)> = None;
        for (at, change) in changes.iter().enumerate() {
            let cost = self.cost(change);
            if best.is_none_or(|(least, _)| cost < least) {
                best = Some((cost, at));
            }
            if cost <= 0 {
                break;
            }
        }
        best.map(|(_, at)| at)
    }

    fn cost(&self, change: &Change) -> i64 {
        let count = self.prepared.len();
        let window = if bundles::has_bundles(self.timer.machine) { WINDOW } else { 2 * WINDOW };
        let window = window + self.timer.machine.issue.delay_slots as usize;
        let before = (1..=window)
            .rev()
            .map(|back| &self.prepared[(change.place.start + window * count - back) % count]);
        let after = (0..window).map(|ahead| &self.prepared[(change.place.end + ahead) % count]);
        let new = prepare(self.timer, &change.rows);
        let [new, old] = [&new[..], &self.prepared[change.place.clone()]].map(|middle| {
            self.timer.run(before.clone().chain(middle).chain(after.clone()).flatten()).now() as i64
        });
        new - old
    }

    /// Gives the change that undoes this one.
    fn apply(&mut self, Change { place, rows }: Change) -> Change {
        let prepared = prepare(self.timer, &rows);
        let new_place = place.start..place.start + rows.len();
        self.prepared.splice(place.clone(), prepared);
        Change { place: new_place, rows: self.rows.splice(place, rows).collect() }
    }
}

fn prepare<'m>(timer: &Timer<'m>, rows: &Rows) -> Vec<Vec<Prepared<'m>>> {
    rows.iter().map(|row| timer.prepare([&instructions(row)])).collect()
}

fn fits(machine: &Machine, row: &[Slot]) -> bool {
    !bundles::has_bundles(machine) || machine.is_legal_bundle(&instructions(row)).is_ok()
}

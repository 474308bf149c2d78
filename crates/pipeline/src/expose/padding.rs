//! Finds the units and the empty cycles with which a function's blocks never stall, on any path.
//!
//! Each block is first placed as early as what comes before it in the text allows. From then on padding only grows,
//! until no path stalls. That ends, because nothing that is farther apart than the longest latency can conflict.

use fugato_machine::{Instruction, Machine};
use fugato_sim::{Clock, Prepared};

use super::block::{Block, Cycle, Row};
use crate::{Pass, Settings};

/// How often a loop of one block is placed anew, each time after the pass that the last try gave.
const LOOP_TRIES: usize = 4;

/// The blocks that ran before one, the nearest first.
type Path = Vec<usize>;

pub(super) struct Padder<'m> {
    core: &'m Machine,
    fills_slots: bool,
    moves_units: bool,
    blocks: Vec<Block<'m>>,
    idle: Clock<'m>,
    /// Nothing in the function is under way for longer.
    horizon: usize,
}

impl<'m> Padder<'m> {
    pub fn new(core: &'m Machine, settings: &Settings, blocks: Vec<Block<'m>>) -> Self {
        let duration = |own: &Instruction| {
            let held = core.reservations(own).iter().flatten().map(|usage| usage.cycle + 1);
            core.writes(own).map(|(_, write)| core.flight_time(own, write)).chain(held).max()
        };
        let work = blocks
            .iter()
            .flat_map(|block| block.rows.iter().flat_map(|row| &row.members).chain(&block.branch));
        let horizon =
            work.flat_map(|own| core.placements(own)).filter_map(|own| duration(&own)).max().unwrap_or(0);
        Self {
            core,
            fills_slots: settings.allows(Pass::Fill),
            moves_units: settings.allows(Pass::Move),
            idle: Clock::new(core),
            horizon: horizon as usize,
            blocks,
        }
    }

    pub fn run(mut self) -> Result<Vec<Block<'m>>, String> {
        let all = Vec::from_iter(0..self.blocks.len());
        for &at in &all {
            let within = self.blocks[at].within;
            let is_placed =
                |other: usize, block: &Block| other < at && (within.is_none() || block.within == within);
            self.place(at, &self.entries(at, &is_placed))?;
            if self.blocks[at].predecessors.contains(&at) {
                self.place_loop(at)?;
            }
        }
        for is_last in [false, true] {
            let mut has_grown = true;
            while std::mem::take(&mut has_grown) {
                for &at in &all {
                    has_grown |= is_last && self.pad_before_loop(at);
                    let within = self.blocks[at].within;
                    let counts = |_, block: &Block| is_last || within.is_none() || block.within == within;
                    has_grown |= self.pad(at, &self.entries(at, &counts))?;
                }
            }
        }
        Ok(self.blocks)
    }

    /// Places the block's rows anew, each in the first cycle in which some units can take it.
    fn place(&mut self, at: usize, entries: &[Clock<'m>]) -> Result<(), String> {
        let (mut clocks, mut rows) = (entries.to_vec(), Vec::new());
        for row in &self.blocks[at].rows {
            let choices = Vec::from_iter(row.members.iter().map(|member| match self.moves_units {
                true => self.core.placements(member),
                false => vec![member.clone()],
            }));
            let found = (0..=self.horizon).find_map(|wait| {
                let members = self.assign(&choices, &clocks, &mut Vec::new());
                let placed =
                    members.map(|members| Row { wait, ..Row::new(self.core, row.statement, members) });
                let issued = placed.as_ref().map_or(&Prepared::default(), |row| &row.prepared).clone();
                clocks.iter_mut().for_each(|clock| _ = clock.issue_prepared(&issued));
                placed
            });
            rows.push(found.ok_or_else(|| {
                format!("no units can take `{}`", self.core.print_members(&row.members).join(", "))
            })?);
        }
        (self.blocks[at].rows, self.blocks[at].tail) = (rows, 0);
        self.pad(at, entries).map(drop)
    }

    /// One of the choices for each member that is not yet `chosen`, with which the bundle can issue next.
    fn assign(
        &self,
        choices: &[Vec<Instruction>],
        clocks: &[Clock<'m>],
        chosen: &mut Vec<Instruction>,
    ) -> Option<Vec<Instruction>> {
        let Some(own) = choices.get(chosen.len()) else { return Some(chosen.clone()) };
        own.iter().find_map(|member| {
            chosen.push(member.clone());
            let prepared = self.idle.prepare(chosen);
            let fits = clocks.iter().all(|clock| self.is_on_time(clock, &prepared))
                && self.core.is_legal_bundle(chosen).is_ok();
            let whole = fits.then(|| self.assign(choices, clocks, chosen)).flatten();
            chosen.pop();
            whole
        })
    }

    fn is_on_time(&self, clock: &Clock<'m>, bundle: &Prepared<'m>) -> bool {
        self.core.issue.interlocks || clock.earliest(bundle) == clock.cycles()
    }

    /// A loop's best padding depends on its own last cycles, so it is approached from several sides.
    fn place_loop(&mut self, at: usize) -> Result<(), String> {
        let own = |padder: &Self| padder.entries(at, &|other, _| other == at);
        let length = |block: &Block| block.cycles(self.core).len();
        let mut best: Option<Block> = None;
        for _ in 0..LOOP_TRIES {
            self.place(at, &own(self))?;
            let placed = self.blocks[at].clone();
            while self.pad(at, &own(self))? {}
            for gap in 0..=placed.rows.len() {
                while *self.gap(at, gap) > 0 {
                    *self.gap(at, gap) -= 1;
                    if !own(self).iter().all(|entry| self.runs(at, entry)) {
                        *self.gap(at, gap) += 1;
                        break;
                    }
                }
            }
            let padded = std::mem::replace(&mut self.blocks[at], placed);
            best = best.filter(|best| length(best) <= length(&padded)).or(Some(padded));
            if best.as_ref().is_some_and(|best| length(best) == best.rows.len()) {
                break;
            }
        }
        self.blocks[at] = best.expect("there was a try");
        Ok(())
    }

    /// The empty cycles before a row, or after the last.
    fn gap(&mut self, at: usize, row: usize) -> &mut usize {
        let Block { rows, tail, .. } = &mut self.blocks[at];
        rows.get_mut(row).map_or(tail, |row| &mut row.wait)
    }

    /// Adds what the block needs to run after each of the entries. Tells whether it needed anything.
    fn pad(&mut self, at: usize, entries: &[Clock<'m>]) -> Result<bool, String> {
        let (mut clocks, mut block) = (entries.to_vec(), self.blocks[at].clone());
        let length = block.cycles(self.core).len();
        for row in &mut block.rows {
            let mut waited = 0;
            while waited < row.wait || !clocks.iter().all(|clock| self.is_on_time(clock, &row.prepared)) {
                clocks.iter_mut().for_each(|clock| _ = clock.issue(&[]));
                waited += 1;
            }
            row.wait = waited;
            clocks.iter_mut().for_each(|clock| _ = clock.issue_prepared(&row.prepared));
        }
        self.blocks[at] = block;
        for _ in 0..=self.horizon + self.core.issue.delay_slots as usize + 1 {
            if entries.iter().all(|entry| self.runs(at, entry)) {
                return Ok(self.blocks[at].cycles(self.core).len() > length);
            }
            self.blocks[at].tail += 1;
        }
        Err(format!("no cycle can take `{}`", self.core.print_members(&self.blocks[at].branch).join(", ")))
    }

    /// Where a way into a loop makes it stall, pads that way. Tells whether one did.
    fn pad_before_loop(&mut self, at: usize) -> bool {
        let mut has_grown = false;
        for path in self
            .paths(at, &|_, _| true)
            .into_iter()
            .filter(|_| self.blocks[at].within.is_some())
            .collect::<Vec<_>>()
        {
            let Some(outside) = path.iter().position(|&block| self.blocks[block].within.is_none()) else {
                continue;
            };
            if !self.runs(at, &self.after(&path[..outside])) {
                continue;
            }
            for _ in 0..self.horizon {
                if !self.runs(at, &self.after(&path)) {
                    self.blocks[path[outside]].tail += 1;
                    has_grown = true;
                }
            }
        }
        has_grown
    }

    /// Whether the block runs as it is padded, if it starts on that clock.
    fn runs(&self, at: usize, entry: &Clock<'m>) -> bool {
        let (block, mut clock) = (&self.blocks[at], entry.clone());
        let cycles = block.cycles(self.core);
        let passed = match self.fills_slots {
            true => 0..block.before_branch,
            // Only the last row may share the cycle of the branch.
            false => 0..block.rows.len(),
        };
        let is_shared =
            |cycle: &Cycle| cycle.branches && cycle.row.is_some_and(|row| row + 1 == block.rows.len());
        let shares_last = block.before_branch < block.rows.len() && cycles.iter().any(is_shared);
        let is_legal =
            |&cycle: &Cycle| !cycle.branches || self.core.is_legal_bundle(&block.members(cycle)).is_ok();
        (block.branch.is_empty() || shares_last || block.branches_after(&cycles, passed))
            && cycles.iter().all(is_legal)
            && cycles.iter().all(|&cycle| self.issue(&mut clock, block, cycle))
            && (!block.settles || self.core.issue.interlocks || clock.is_settled())
    }

    /// Tells whether the cycle came without a stall.
    fn issue(&self, clock: &mut Clock<'m>, block: &Block<'m>, cycle: Cycle) -> bool {
        let due = clock.cycles();
        let issued = match cycle {
            Cycle { row: Some(row), branches: false } => clock.issue_prepared(&block.rows[row].prepared),
            _ => clock.issue(&block.members(cycle)),
        };
        issued == due || self.core.issue.interlocks
    }

    /// The clock at the start of a block, for each way to it through the blocks that count.
    fn entries(&self, at: usize, counts: &dyn Fn(usize, &Block) -> bool) -> Vec<Clock<'m>> {
        self.paths(at, counts).iter().map(|path| self.after(path)).collect()
    }

    /// Each goes back to the horizon, or as far as it can. There is at least one.
    fn paths(&self, at: usize, counts: &dyn Fn(usize, &Block) -> bool) -> Vec<Path> {
        let (mut paths, mut pending) = (Vec::new(), vec![(Path::new(), 0)]);
        while let Some((path, covered)) = pending.pop() {
            let earlier = &self.blocks[path.last().copied().unwrap_or(at)].predecessors;
            let is_open = |&&block: &&usize| covered < self.horizon && counts(block, &self.blocks[block]);
            let longer = earlier.iter().filter(is_open).map(|&block| {
                ([&path[..], &[block]].concat(), covered + self.blocks[block].cycles(self.core).len())
            });
            let before = pending.len();
            pending.extend(longer);
            paths.extend((pending.len() == before).then_some(path));
        }
        paths
    }

    fn after(&self, path: &[usize]) -> Clock<'m> {
        let blocks = path.iter().map(|&block| &self.blocks[block]);
        let backward = blocks
            .flat_map(|block| block.cycles(self.core).into_iter().rev().map(move |cycle| (block, cycle)));
        let mut clock = self.idle.clone();
        for (block, cycle) in Vec::from_iter(backward.take(self.horizon)).into_iter().rev() {
            self.issue(&mut clock, block, cycle);
        }
        clock
    }
}

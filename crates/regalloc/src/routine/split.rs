//! Gives each value a register of its own within each loop that refers to it.
//!
//! Coalescing joins the parts again. Where the whole finds no room it falls apart at these copies, which become
//! the spills and reloads, so those stand outside the loop.

use std::collections::BTreeMap;

use fugato_asm::routine::{BlockId, LiveUnits, LoopNest, NaturalLoop, Op, Routine};
use fugato_machine::{FileId, Machine, Reg};
use rustc_hash::FxHashMap;

use super::tidy;

/// Loops that hold deeper nests than this are too cold to matter.
const LEVELS: usize = 4;

pub(super) fn around_loops(machine: &Machine, routine: &mut Routine, nest: &LoopNest, file: FileId) {
    let mut heights = vec![0; nest.loops.len()];
    for (inner, natural) in nest.loops.iter().enumerate() {
        if let Some(parent) = natural.parent {
            heights[parent] = heights[parent].max(heights[inner] + 1);
        }
    }
    // Loops of one height are disjoint, so one analysis serves them all.
    for height in (0..LEVELS).rev().filter(|height| heights.contains(height)) {
        let mut level = Level::new(machine, routine, file);
        for (natural, _) in nest.loops.iter().zip(&heights).filter(|&(_, &own)| own == height) {
            level.split(routine, natural);
        }
        for ((block, first), last) in routine.blocks.iter_mut().zip(level.at_start).zip(level.at_end) {
            let end = block.body_end(machine);
            block.ops.splice(end..end, last);
            block.ops.splice(..0, first);
        }
    }
}

struct Level<'m> {
    machine: &'m Machine,
    file: FileId,
    live: LiveUnits,
    predecessors: Vec<Vec<BlockId>>,
    write_counts: Vec<u32>,
    constants: FxHashMap<Reg, Op>,
    /// For each block, the copies to add.
    at_start: Vec<Vec<Op>>,
    at_end: Vec<Vec<Op>>,
}

impl<'m> Level<'m> {
    fn new(machine: &'m Machine, routine: &Routine, file: FileId) -> Self {
        let write_counts = tidy::write_counts(machine, routine);
        Self {
            machine,
            file,
            live: LiveUnits::new(machine, routine),
            predecessors: routine.predecessors(),
            constants: tidy::constants(machine, routine, &write_counts),
            write_counts,
            at_start: vec![Vec::new(); routine.blocks.len()],
            at_end: vec![Vec::new(); routine.blocks.len()],
        }
    }

    fn split(&mut self, routine: &mut Routine, natural: &NaturalLoop) {
        let successors = natural.blocks.iter().flat_map(|block| &routine.blocks[block.0].successors);
        let mut exits: Vec<BlockId> = successors.copied().filter(|&next| !natural.contains(next)).collect();
        exits.sort();
        exits.dedup();
        let mut names = FxHashMap::default();
        for (outer, is_written) in self.referred_to(routine, natural) {
            names.extend(
                self.split_register(routine, natural, &exits, outer, is_written).map(|inner| (outer, inner)),
            );
        }
        for block in &natural.blocks {
            let mut own = std::mem::take(&mut routine.blocks[block.0]);
            let renamed = |unit: Reg| {
                let first = routine.virtual_of(unit).map_or(unit, |whole| whole.first);
                names
                    .get(&first)
                    .map_or(unit, |&inner| self.machine.registers.member(inner, unit.index - first.index))
            };
            own.ops.iter_mut().for_each(|op| op.rename(renamed));
            own.watched.iter_mut().flatten().for_each(|unit| *unit = renamed(*unit));
            routine.blocks[block.0] = own;
        }
    }

    /// Each virtual register of the file by its first unit, and whether the loop writes it.
    fn referred_to(&self, routine: &Routine, natural: &NaturalLoop) -> BTreeMap<Reg, bool> {
        let mut registers = BTreeMap::new();
        for op in natural.blocks.iter().flat_map(|block| &routine.blocks[block.0].ops) {
            for (units, is_written) in [(op.reads(self.machine), false), (op.writes(self.machine), true)] {
                let own = units.into_iter().filter(|unit| unit.file == self.file);
                for whole in own.filter_map(|unit| routine.virtual_of(unit)) {
                    *registers.entry(whole.first).or_default() |= is_written;
                }
            }
        }
        registers
    }

    /// The register to use within the loop, if a new one helps and there are places for its copies.
    fn split_register(
        &mut self,
        routine: &mut Routine,
        natural: &NaturalLoop,
        exits: &[BlockId],
        outer: Reg,
        is_written: bool,
    ) -> Option<Reg> {
        let (machine, registers) = (self.machine, &self.machine.registers);
        let class = routine.virtual_of(outer)?.class;
        let size = registers.class(class).tuple;
        // Coalescing can tell that two live registers are equal only if each is written once.
        let varies =
            (0..size).any(|at| self.write_counts[registers.unit_number(registers.member(outer, at))] > 1);
        let leaving = exits.iter().map(|&exit| (exit, self.live_runs(exit, outer, size)));
        let leaving: Vec<_> =
            leaving.filter(|(_, runs)| (is_written || varies) && !runs.is_empty()).collect();
        let entering = self.live_runs(natural.header, outer, size);
        let is_own = |exit: BlockId| self.predecessors[exit.0].iter().all(|&before| natural.contains(before));
        if (entering.is_empty() && leaving.is_empty()) || !leaving.iter().all(|&(exit, _)| is_own(exit)) {
            return None;
        }

        let inner = routine.add_virtual(machine, class);
        let copies = |runs: &[(u32, u32)], to: Reg, from: Reg| -> Vec<Op> {
            runs.iter()
                .map(|&(at, units)| Op::copy(registers.member(to, at), registers.member(from, at), units))
                .collect()
        };
        let entry = match self.constants.get(&outer).filter(|_| !is_written) {
            Some(constant) => vec![tidy::remade(constant, inner)],
            None => copies(&entering, inner, outer),
        };
        for before in self.predecessors[natural.header.0].iter().filter(|&&before| !natural.contains(before))
        {
            self.at_end[before.0].extend(entry.iter().cloned());
        }
        leaving.iter().for_each(|(exit, runs)| self.at_start[exit.0].extend(copies(runs, outer, inner)));
        Some(inner)
    }

    /// The members that are live at the block's start.
    fn live_runs(&self, block: BlockId, first: Reg, size: u32) -> Vec<(u32, u32)> {
        let is_live = |&at: &u32| {
            self.live.is_live_at_start(self.machine, block, self.machine.registers.member(first, at))
        };
        crate::occupancy::runs((0..size).filter(is_live).fold(0, |members, at| members | 1 << at))
    }
}

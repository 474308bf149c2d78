//! Puts one file's assignment into the routine.
//!
//! A run loads each member before its first read, and saves it after its last write if it is read beyond the run.

use fugato_asm::routine::{Action, BlockId, LiveUnits, Op, Routine};
use fugato_machine::{Machine, Reg};

use super::assign::Assignment;
use super::homes::{Homes, Way};
use super::lives::End;
use super::piece::{Kind, Piece};
use super::tidy;
use crate::occupancy::runs;

/// For one reference, the members to load before it and to save after it.
#[derive(Clone, Copy, Default)]
struct Traffic {
    loads: u128,
    saves: u128,
    /// The members whose home holds the value that it reads.
    at_home: u128,
}

pub(super) fn apply(machine: &Machine, routine: &mut Routine, assignment: &Assignment) {
    let lives = assignment.lives;
    let mut traffic = vec![Traffic::default(); lives.references.len()];
    for (piece, first) in assignment.pieces.iter().zip(&assignment.firsts) {
        if matches!(piece.kind, Kind::Run) && first.is_some() {
            plan_run(assignment, piece, &mut traffic);
        }
    }
    let moved =
        lives.references.iter().zip(&traffic).filter(|(_, traffic)| traffic.loads | traffic.saves != 0);
    let housed =
        moved.map(|(reference, _)| reference.register).filter(|&at| lives.registers[at].constant.is_none());
    let homes = Homes::new(machine, routine, assignment, housed);
    resolve_watched(machine, routine, assignment);

    let mut blocks = std::mem::take(&mut routine.blocks);
    let rewriter = Rewriter { routine, assignment, homes, traffic };
    let mut numbers = 0..;
    for block in &mut blocks {
        // The loads for a block's closing jumps all stand before the first.
        let (body_end, mut jumps) = (block.body_end(machine), Vec::new());
        for ((position, op), at) in std::mem::take(&mut block.ops).into_iter().enumerate().zip(&mut numbers) {
            block.ops.extend(rewriter.loads(at, op.origin));
            if position < body_end { &mut block.ops } else { &mut jumps }.extend(rewriter.rewritten(at, op));
        }
        block.ops.append(&mut jumps);
    }
    routine.blocks = blocks;
}

fn plan_run(assignment: &Assignment, run: &Piece, traffic: &mut [Traffic]) {
    let references = || run.references.iter().map(|&(at, _)| (at, &assignment.lives.references[at]));
    let (mut touched, mut written, mut outlasting) = (0, 0, 0);
    for (at, reference) in references() {
        let own = reference.reads | reference.writes;
        traffic[at].loads = reference.reads & !touched;
        traffic[at].at_home = !written;
        touched |= own;
        written |= reference.writes;
        outlasting = outlasting & !own | reference.live_after;
    }
    for (at, reference) in references().rev() {
        traffic[at].saves = reference.writes & outlasting;
        outlasting &= !reference.writes;
    }
}

fn resolve_watched(machine: &Machine, routine: &mut Routine, assignment: &Assignment) {
    let (lives, file) = (assignment.lives, assignment.pool.file);
    if routine.blocks.iter().all(|block| block.watched.is_empty()) {
        return;
    }
    let live = LiveUnits::new(machine, routine);
    for block in (0..routine.blocks.len()).map(BlockId) {
        let resolved = |unit: Reg| {
            let Some(whole) = routine.virtual_of(unit).filter(|_| unit.file == file) else {
                return Some(unit);
            };
            let register = *lives.numbers.get(&whole.first)?;
            let first = assignment.place_of(*lives.registers[register].references.first()?)?;
            let is_there = !assignment.is_spilled[register] && live.is_live_at_start(machine, block, unit);
            is_there.then_some(Reg { file, index: first + unit.index - whole.first.index })
        };
        routine.blocks[block.0].watched =
            routine.blocks[block.0].watched.iter().map(|unit| unit.and_then(resolved)).collect();
    }
}

struct Rewriter<'a> {
    routine: &'a Routine,
    assignment: &'a Assignment<'a>,
    homes: Homes<'a>,
    /// By reference.
    traffic: Vec<Traffic>,
}

impl Rewriter<'_> {
    fn unit(&self, reference: usize, member: u32) -> Reg {
        let first = self.assignment.place_of(reference).expect("every reference that is kept has a place");
        Reg { file: self.assignment.pool.file, index: first + member }
    }

    fn loads(&self, at: usize, origin: u32) -> Vec<Op> {
        let (lives, mut ops) = (self.assignment.lives, Vec::new());
        for reference in lives.sites[at].references.clone().filter(|&own| self.traffic[own].loads != 0) {
            let register = lives.references[reference].register;
            if let Some(constant) = &lives.registers[register].constant {
                ops.push(tidy::remade(constant, self.unit(reference, 0)));
                continue;
            }
            for run in runs(self.traffic[reference].loads) {
                let actions = self.homes.transfer(Way::Restore, register, run, self.unit(reference, run.0));
                ops.extend(actions.into_iter().map(|action| Op { origin, ..action.into() }));
            }
        }
        ops
    }

    /// The operation on physical registers, and its saves. A spilled constant's own operation is dropped.
    fn rewritten(&self, at: usize, mut op: Op) -> Vec<Op> {
        let lives = self.assignment.lives;
        let references = lives.sites[at].references.clone();
        if references.clone().any(|reference| self.assignment.place_of(reference).is_none()) {
            return Vec::new();
        }
        op.rename(|unit| {
            let Some(first) = self.routine.virtual_of(unit).map(|whole| whole.first) else { return unit };
            let is_its =
                |&reference: &usize| lives.registers[lives.references[reference].register].first == first;
            references
                .clone()
                .find(is_its)
                .map_or(unit, |reference| self.unit(reference, unit.index - first.index))
        });
        let saves: Vec<Action> =
            references.flat_map(|reference| self.saves(at, reference, &op.action)).collect();
        let origin = op.origin;
        std::iter::once(op).chain(saves.into_iter().map(|action| Op { origin, ..action.into() })).collect()
    }

    fn saves(&self, at: usize, reference: usize, action: &Action) -> Vec<Action> {
        let register = self.assignment.lives.references[reference].register;
        let way = if matches!(action, Action::Undefined { .. }) { Way::Forget } else { Way::Save };
        let save = |run: (u32, u32)| {
            let mut unit = self.unit(reference, run.0);
            // Saving from a copy's source may leave the copy dead.
            if let &Action::Copy { to, from, units } = action
                && to.index.abs_diff(from.index) >= units
                && self.assignment.lives.sites[at].link.is_some()
            {
                unit.index = unit.index - to.index + from.index;
            }
            self.homes.transfer(way, register, run, unit)
        };
        runs(self.traffic[reference].saves & !self.already_home(at)).into_iter().flat_map(save).collect()
    }

    /// For a copy between spilled registers that share a home, the members of its destination that are there.
    fn already_home(&self, at: usize) -> u128 {
        let lives = self.assignment.lives;
        let home = |end: End| {
            let End::Member { reference, member } = end else { return None };
            let register = lives.references[reference].register;
            let (family, offset) = self.assignment.kin[register];
            lives.registers[register].constant.is_none().then_some((
                (family, offset + member),
                reference,
                member,
            ))
        };
        match lives.sites[at].link.and_then(|link| home(link.to).zip(home(link.from))) {
            Some(((to, _, to_member), (from, source, from_member))) if to == from => {
                self.traffic[source].at_home >> from_member << to_member
            }
            _ => 0,
        }
    }
}

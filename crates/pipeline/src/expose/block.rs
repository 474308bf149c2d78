//! A function as runs of cycles that only their first can be entered at, and that only end in a branch.

use std::ops::Range;

use fugato_asm::{FlowGraph, Function, Module, branch_label, innermost_loops};
use fugato_machine::meaning::BranchKind;
use fugato_machine::{Instruction, Machine, Reg};
use fugato_sim::Prepared;

use crate::{Code, bundles};

/// A bundle without its branch.
#[derive(Clone)]
pub(super) struct Row<'m> {
    pub statement: usize,
    pub members: Vec<Instruction>,
    pub prepared: Prepared<'m>,
    /// The empty cycles before it.
    pub wait: usize,
}

#[derive(Clone, Default)]
pub(super) struct Block<'m> {
    pub statements: Vec<usize>,
    pub rows: Vec<Row<'m>>,
    /// The empty cycles after the last row.
    pub tail: usize,
    /// It issues as many cycles before the block's end as it has slots, so padding the tail moves it down.
    pub branch: Vec<Instruction>,
    /// How many of the rows must have issued before the branch does.
    pub before_branch: usize,
    /// Whether it may call or leave the function, and so must end with nothing under way.
    pub settles: bool,
    /// The blocks from which something may still be under way when this one starts.
    pub predecessors: Vec<usize>,
    /// The number of the innermost loop that it is in.
    pub within: Option<usize>,
}

/// What issues in one cycle of a block.
#[derive(Clone, Copy, Default)]
pub(super) struct Cycle {
    pub row: Option<usize>,
    pub branches: bool,
}

impl<'m> Row<'m> {
    pub fn new(machine: &'m Machine, statement: usize, members: Vec<Instruction>) -> Self {
        Self { statement, prepared: Prepared::new(machine, &members), members, wait: 0 }
    }
}

impl Block<'_> {
    /// Its cycles, with the branch if the block is long enough to hold its slots.
    pub fn cycles(&self, machine: &Machine) -> Vec<Cycle> {
        let mut cycles = Vec::new();
        for (number, row) in self.rows.iter().enumerate() {
            cycles.resize(cycles.len() + row.wait, Cycle::default());
            cycles.push(Cycle { row: Some(number), branches: false });
        }
        cycles.resize(cycles.len() + self.tail, Cycle::default());
        let first_slot = cycles.len().checked_sub(machine.issue.delay_slots as usize);
        match first_slot.filter(|_| !self.branch.is_empty()) {
            Some(first_slot) if !bundles::has_bundles(machine) => {
                cycles.insert(first_slot, Cycle { row: None, branches: true });
            }
            Some(first_slot @ 1..) => cycles[first_slot - 1].branches = true,
            _ => {}
        }
        cycles
    }

    pub fn members(&self, cycle: Cycle) -> Vec<Instruction> {
        let work = cycle.row.iter().flat_map(|&row| &self.rows[row].members);
        self.branch.iter().filter(|_| cycle.branches).chain(work).cloned().collect()
    }

    /// Whether the branch has a cycle, and none of these rows comes in it or after it.
    pub fn branches_after(&self, cycles: &[Cycle], rows: Range<usize>) -> bool {
        let is_one = |cycle: &Cycle| cycle.row.is_some_and(|row| rows.contains(&row));
        cycles.iter().position(|cycle| cycle.branches).is_some_and(|at| !cycles[at..].iter().any(is_one))
    }

    /// The code that takes the place of each statement with a bundle. If it has none, its padding goes with none.
    pub fn code(&self, module: &Module) -> Option<Vec<(Option<usize>, Code)>> {
        let machine = module.machine;
        let bundles = self.statements.iter().copied().filter(|&at| module.statements[at].bundle().is_some());
        let mut parts = Vec::from_iter(bundles.map(|at| (Some(at), Code::new())));
        parts.extend(parts.is_empty().then(Default::default));
        let (cycles, mut part) = (self.cycles(machine), 0);
        let is_idle = |cycle: &Cycle| cycle.row.is_none() && !cycle.branches;
        for run in cycles.chunk_by(|one, next| is_idle(one) && is_idle(next)) {
            if is_idle(&run[0]) {
                parts[part].1.extend(waits(machine, run.len())?);
                continue;
            }
            if let Some(row) = run[0].row {
                part += parts[part..].iter().position(|(at, _)| *at == Some(self.rows[row].statement))?;
            }
            parts[part].1.push(self.members(run[0]));
        }
        Some(parts)
    }
}

/// Bundles that let so many cycles pass.
fn waits(machine: &Machine, cycles: usize) -> Option<Code> {
    let count = [("cycles", fugato_machine::Operand::Imm(cycles as i64))];
    match machine.one_instruction("wait", &count).filter(|_| cycles > 1) {
        Some(wait) => Some(vec![vec![wait]]),
        None => Some(vec![vec![machine.one_instruction("nothing", &[])?]; cycles]),
    }
}

/// The function's blocks, not yet padded. `core` has the same instructions as the module's machine.
pub(super) fn split<'m>(
    module: &Module,
    function: &Function,
    core: &'m Machine,
) -> Result<Vec<Block<'m>>, String> {
    let mut blocks: Vec<Block> = Vec::new();
    for &at in &function.statements {
        let statement = &module.statements[at];
        if statement.label().is_some() || blocks.last().is_none_or(|last| !last.branch.is_empty()) {
            blocks.push(Block::default());
        }
        let block = blocks.last_mut().expect("the first statement opens a block");
        block.statements.push(at);
        let Some(bundle) = statement.bundle() else { continue };
        if let Some(&span) = bundle.undescribed.first() {
            return Err(format!("the timing of `{}` is not known", module.code(span)));
        }
        let members = bundle.instructions.iter().filter(|member| !core.only_waits(member)).cloned();
        let (branch, work): (Vec<_>, Vec<_>) =
            members.partition(|member| !core.meaning(member).branches.is_empty());
        let is_bound = |member: &Instruction| branch.iter().any(|own| must_precede(core, member, own));
        if let Some(member) = work.iter().find(|member| is_bound(member)) {
            return Err(format!("`{}` cannot be parted from its branch", core.print(member)));
        }
        block.before_branch =
            block.rows.iter().rposition(|row| row.members.iter().any(is_bound)).map_or(0, |row| row + 1);
        block.rows.extend((!work.is_empty()).then(|| Row::new(core, at, work)));
        block.branch = branch;
    }
    connect(module, &mut blocks);
    let graph = FlowGraph::new(module, function);
    for (number, found) in innermost_loops(&graph).iter().enumerate() {
        for statement in found.blocks.iter().flat_map(|&block| &graph.blocks[block].statements) {
            if let Some(block) = starting_at(&blocks, *statement) {
                blocks[block].within = Some(number);
            }
        }
    }
    Ok(blocks)
}

fn starting_at(blocks: &[Block], statement: usize) -> Option<usize> {
    blocks.binary_search_by_key(&statement, |block| block.statements[0]).ok()
}

fn connect(module: &Module, blocks: &mut [Block]) {
    let machine = module.machine;
    for at in 0..blocks.len() {
        let (block, mut successors, mut settles) = (&blocks[at], Vec::new(), false);
        let from = block.statements[block.statements.len() - 1];
        for instruction in &block.branch {
            for branch in &machine.meaning(instruction).branches {
                let label =
                    branch_label(machine, instruction, branch).filter(|_| branch.kind == BranchKind::Jump);
                let target = label.and_then(|label| starting_at(blocks, module.resolve(&label.name, from)?));
                settles |= target.is_none();
                successors.extend(target);
            }
        }
        if !block.branch.iter().any(|own| machine.meaning(own).ends_flow()) {
            settles |= at + 1 == blocks.len();
            successors.push(at + 1);
        }
        blocks[at].settles = settles;
        for next in successors.into_iter().filter(|_| !settles) {
            blocks[next].predecessors.push(at);
        }
    }
}

/// Whether the branch cannot be moved up over the member.
fn must_precede(machine: &Machine, member: &Instruction, branch: &Instruction) -> bool {
    let read = |own| Vec::from_iter(machine.reads(own).map(|(reg, _)| reg));
    let written = |own| Vec::from_iter(machine.writes(own).map(|(reg, _)| reg));
    let meet = |one: Vec<Reg>, other: Vec<Reg>| one.iter().any(|reg| other.contains(reg));
    let meanings = [member, branch].map(|own| machine.meaning(own));
    meet(written(member), [read(branch), written(branch)].concat())
        || meet(read(member), written(branch))
        || meanings.iter().any(|meaning| meaning.fence)
        || meanings.iter().all(|meaning| !meaning.accesses.is_empty())
}

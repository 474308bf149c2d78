//! How many low bits of each register matter at each line.
//!
//! This is only a guess at what must agree at a cut: a value that it wrongly leaves out is unknown from
//! there on, so the proof fails where the value is used.

use fugato_asm::{Exit, FlowGraph};
use fugato_machine::meaning::BranchKind;

use crate::execute::{Code, Line, Member, Source};
use crate::observed::{Observed, Widths};

/// For each position, what matters before its line.
#[derive(Debug)]
pub struct Demand(Vec<Widths>);

impl Demand {
    pub fn new(code: &Code, observed: &Observed) -> Self {
        let graph = FlowGraph::new(code.module, code.function);
        let starts: Vec<usize> =
            graph.blocks.iter().map(|block| code.position_of(block.statements[0]).unwrap_or(0)).collect();
        let mut lines = vec![vec![0; observed.everything.len()]; code.lines.len()];
        lines.push(observed.everything.clone());
        let machine = code.module.machine;
        let stack_pointer = machine.registers.unit_number(machine.abi.stack_pointer);
        let mut is_stale = vec![true; graph.blocks.len()];
        while let Some(at) = is_stale.iter().rposition(|&stale| stale) {
            is_stale[at] = false;
            let (block, mut widths) = (&graph.blocks[at], vec![0; observed.everything.len()]);
            graph.successors(at).for_each(|next| widen(&mut widths, &lines[starts[next]]));
            for exit in &block.exits {
                widen(
                    &mut widths,
                    match exit {
                        Exit::Return => &observed.at_return,
                        Exit::TailCall => &observed.at_tail_call,
                        Exit::Unknown => &observed.everything,
                    },
                );
            }
            let former = lines[starts[at]].clone();
            for position in (starts[at]..starts[at] + block.statements.len()).rev() {
                step_back(code, position, observed, &mut widths);
                widths[stack_pointer] = observed.everything[stack_pointer];
                widen(&mut lines[position], &widths);
            }
            if lines[starts[at]] != former {
                block.predecessors.iter().for_each(|&earlier| is_stale[earlier] = true);
            }
        }
        Self(lines)
    }

    pub fn at(&self, position: usize) -> &Widths {
        &self.0[position]
    }
}

fn widen(widths: &mut Widths, other: &Widths) {
    widths.iter_mut().zip(other).for_each(|(own, other)| *own = (*own).max(*other));
}

/// What the callee of the bundle at that position may read, if the bundle calls.
pub fn read_by_callee<'o>(code: &Code, position: usize, observed: &'o Observed) -> Option<&'o Widths> {
    let (module, statement) = (code.module, *code.function.statements.get(position)?);
    module.statements[statement].bundle()?.instructions.iter().find_map(|instruction| {
        let call = module
            .machine
            .meaning(instruction)
            .branches
            .iter()
            .find(|branch| branch.kind == BranchKind::Call)?;
        let is_local = module.is_private_call(instruction, call, statement);
        Some(if is_local { &observed.everything } else { &observed.at_call })
    })
}

/// A read counts only if something that matters depends on it, so a counter that nobody uses may be dropped.
fn step_back(code: &Code, position: usize, observed: &Observed, widths: &mut Widths) {
    let members = match &code.lines[position] {
        Line::Nothing => return,
        Line::Bundle { members, .. } => members,
        Line::Opaque | Line::Malformed(_) => return widen(widths, &observed.everything),
    };
    if let Some(read) = read_by_callee(code, position, observed) {
        widen(widths, read);
    }
    let mut old_values = Vec::new();
    for member in members.iter().rev() {
        for (port, bits) in needed_reads(member, widths) {
            match member.sources[port] {
                Source::Zero => {}
                Source::Unit(unit) => old_values.push((unit, bits as u16)),
                Source::Forwarded(unit) => widths[unit] = widths[unit].max(bits as u16),
            }
        }
    }
    for (write, unit) in members.iter().flat_map(|member| member.plan.writes.iter().zip(&member.destinations))
    {
        // A guarded write makes a choice between whole values, which terms do not take apart.
        if let Some(unit) = unit.filter(|&unit| widths[unit] > 0) {
            widths[unit] = if write.guard.is_some() { observed.everything[unit] } else { 0 };
        }
    }
    old_values.into_iter().for_each(|(unit, bits)| widths[unit] = widths[unit].max(bits));
}

fn needed_reads(member: &Member, widths: &Widths) -> Vec<(usize, u32)> {
    let plan = &member.plan;
    let writes = plan
        .writes
        .iter()
        .zip(&member.destinations)
        .filter(|(_, unit)| unit.is_some_and(|unit| widths[unit] > 0));
    let accesses =
        plan.accesses.iter().flat_map(|(address, pieces)| address.slots().chain(pieces.iter().copied()));
    let branches = plan.branches.iter().flat_map(|(target, _)| target.slots());
    plan.sources(writes.flat_map(|(write, _)| write.slots()).chain(accesses).chain(branches))
}

//! Branches after allocation: past the blocks that stayed empty, and to labels beyond their reach.

use std::sync::Arc;

use fugato_asm::routine::{Action, Block, Routine};
use fugato_machine::meaning::BranchKind;
use fugato_machine::{Instruction, Machine, Operand, OperandKind, Symbol};
use rustc_hash::{FxHashMap, FxHashSet};

use super::Line;
use crate::control::Control;

/// No instruction is longer, with its long immediate and whatever extends its reach.
const MOST_INSTRUCTION_BYTES: u64 = 8;

fn is_jump(machine: &Machine, instruction: &Instruction) -> bool {
    let meaning = machine.meaning(instruction);
    matches!(meaning.branches[..], [branch] if branch.kind == BranchKind::Jump && branch.guard.is_none())
        && !machine.form(instruction.form).names_loop_end
}

/// Leaves the successors as they were, so nothing may rely on them afterwards.
pub fn skip_empty_blocks(machine: &Machine, routine: &mut Routine) {
    let only_jumps = |block: &Block| matches!(&block.ops[..], [op] if op.instruction().is_some_and(|it| is_jump(machine, it)));
    let mut onward: FxHashMap<String, String> = FxHashMap::default();
    for (at, block) in routine.blocks.iter().enumerate().rev().filter(|(_, block)| only_jumps(block)) {
        if let Some(next) = block.successors.first().filter(|next| next.0 > at) {
            let label = &routine.blocks[next.0].label;
            onward.insert(block.label.clone(), onward.get(label).unwrap_or(label).clone());
        }
    }
    let mut is_fallen_into = true;
    for block in &mut routine.blocks {
        if !is_fallen_into && onward.contains_key(&block.label) {
            block.ops.clear();
            continue;
        }
        for op in &mut block.ops {
            if let Action::Instruction(instruction) = &mut op.action {
                for operand in &mut instruction.operands {
                    if let Some(label) = operand.symbol().and_then(|symbol| onward.get(&symbol.name)) {
                        *operand = Operand::label(label);
                    }
                }
            }
        }
        let leaves = |action: &Action| {
            matches!(action, Action::Return { .. })
                || matches!(action, Action::Instruction(it) if is_jump(machine, it))
        };
        is_fallen_into = !block.ops.last().is_some_and(|op| leaves(&op.action));
    }
    remove_jumps_to_next(machine, routine);
}

fn remove_jumps_to_next(machine: &Machine, routine: &mut Routine) {
    let mut next_labels = FxHashSet::default();
    for block in routine.blocks.iter_mut().rev() {
        let is_idle = |jump: &Instruction| {
            is_jump(machine, jump)
                && jump
                    .operands
                    .iter()
                    .filter_map(Operand::symbol)
                    .any(|target| next_labels.contains(&target.name))
        };
        block.ops.pop_if(|op| op.instruction().is_some_and(is_idle));
        if !block.ops.is_empty() {
            next_labels.clear();
        }
        next_labels.insert(block.label.clone());
    }
}

fn symbols(line: &Line) -> impl Iterator<Item = (usize, &Symbol)> {
    let operands = if let Line::Instruction(instruction) = line { &instruction.operands[..] } else { &[] };
    operands.iter().enumerate().filter_map(|(at, operand)| Some((at, operand.symbol()?)))
}

pub fn without_unused_labels(mut lines: Vec<Line>) -> Vec<Line> {
    let used: FxHashSet<String> =
        lines.iter().flat_map(symbols).map(|(_, symbol)| symbol.name.clone()).collect();
    lines.retain(|line| !matches!(line, Line::Label(name) if !used.contains(name)));
    lines
}

/// Checks that each hardware loop that begins right after its start has its header there.
pub fn check_loop_starts(machine: &Machine, lines: &[Line]) -> Result<(), String> {
    let mut code = lines.iter().filter(|line| !matches!(line, Line::Comment(_)));
    while let Some(line) = code.next() {
        if matches!(line, Line::Instruction(start) if machine.form(start.form).names_loop_end)
            && !matches!(code.next(), Some(Line::Label(next)) if symbols(line).all(|(_, own)| own.name == *next))
        {
            return Err("internal error: a hardware loop does not follow its start".into());
        }
    }
    Ok(())
}

/// Where a label may be too far, takes the long encoding or goes through a jump. Sizes are overestimated.
pub fn extend_reach(control: &Control, lines: Vec<Line>) -> Result<Vec<Line>, String> {
    let machine = control.machine;
    let size = |line: &Line| match line {
        Line::Instruction(_) => MOST_INSTRUCTION_BYTES * if symbols(line).next().is_some() { 2 } else { 1 },
        Line::Verbatim(text) => {
            MOST_INSTRUCTION_BYTES * text.split(['\n', machine.syntax.separator]).count() as u64
        }
        _ => 0,
    };
    let addresses =
        Vec::from_iter(lines.iter().scan(0, |next, line| Some(std::mem::replace(next, *next + size(line)))));
    let label = |(line, &address): (&Line, &u64)| {
        if let Line::Label(name) = line { Some((name.clone(), address)) } else { None }
    };
    let labels: FxHashMap<String, u64> = lines.iter().zip(&addresses).filter_map(label).collect();
    let mut result = Vec::with_capacity(lines.len());
    for (line, address) in lines.into_iter().zip(addresses) {
        let target = symbols(&line)
            .find_map(|(at, symbol)| Some((at, symbol.clone(), labels.get(&symbol.name)?.abs_diff(address))));
        let (Line::Instruction(instruction), Some((at, symbol, distance))) = (&line, target) else {
            result.push(line);
            continue;
        };
        let OperandKind::Immediate(kind) = &machine.form(instruction.form).operands[at].kind else {
            result.push(line);
            continue;
        };
        let reach = kind.reach.or(machine.syntax.branch_reach.filter(|_| !is_jump(machine, instruction)));
        let mut changed = instruction.clone();
        if reach.is_none_or(|reach| distance <= reach.into()) {
            result.push(line);
        } else if kind.long_prefix.is_some() {
            changed.operands[at] = Operand::Symbol(Arc::new(Symbol { long: true, ..symbol }));
            result.push(Line::Instruction(changed));
        } else {
            let [near, past] = ["far", "past"].map(|role| format!("{}_{role}{address}", symbol.name));
            changed.operands[at] = Operand::label(&near);
            let [skip, far] =
                [&past, &symbol.name].map(|label| control.jump(Operand::label(label)).map(Line::Instruction));
            result.extend([Line::Instruction(changed), skip?, Line::Label(near), far?, Line::Label(past)]);
        }
    }
    Ok(result)
}

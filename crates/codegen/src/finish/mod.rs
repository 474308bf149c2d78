//! What comes after allocation: the frame, the last changes to instructions and branches, and the text.

mod branches;
mod frame;
mod stepping;

use fugato_asm::routine::{Action, BlockId, Routine};
use fugato_asm::{GREATEST_COUNT, Item, print_items};
use fugato_ir::LoopHints;
use fugato_machine::{Instruction, Machine, Reg};
use fugato_regalloc::Allocation;

use crate::control::Control;
use crate::emit::{Selected, SelectedLoop};
use frame::FrameLayout;

/// A piece of a function's text.
#[derive(Clone, Debug)]
pub enum Line {
    Label(String),
    Instruction(Instruction),
    Directive(String),
    Comment(String),
    /// The text of an `asm` statement.
    Verbatim(String),
}

/// The lines between a function's label and its end.
pub fn finish(
    control: &Control,
    selected: &mut Selected,
    allocation: &Allocation,
) -> Result<Vec<Line>, String> {
    let machine = control.machine;
    branches::skip_empty_blocks(machine, &mut selected.routine);
    selected.routine.blocks.iter_mut().for_each(|block| stepping::merge_steps(machine, &mut block.ops));
    let frame = FrameLayout::new(control, selected, allocation)?;
    let mut loops = vec![None; selected.routine.blocks.len()];
    selected.loops.iter().for_each(|found| loops[found.header.0] = Some(found));
    let is_innermost = innermost_headers(&selected.routine);
    let mut lines = frame.prologue()?;
    for (at, block) in selected.routine.blocks.iter().enumerate() {
        lines.extend(
            loops[at]
                .into_iter()
                .flat_map(|found| facts(machine, &selected.routine, found, is_innermost[at]))
                .map(Line::Comment),
        );
        lines.push(Line::Label(block.label.clone()));
        for op in &block.ops {
            match &op.action {
                Action::Instruction(instruction) | Action::Call { instruction, .. } => {
                    lines.push(Line::Instruction(instruction.clone()))
                }
                Action::Opaque(opaque) => {
                    let registers = Vec::from_iter(opaque.operands.iter().map(|operand| operand.reg));
                    lines.push(Line::Verbatim(crate::emit::spell(machine, &opaque.text, &registers)));
                }
                Action::Return { .. } => lines.extend(frame.epilogue()?),
                action => lines.extend(frame.access(action)?.into_iter().map(Line::Instruction)),
            }
        }
    }
    let lines = branches::without_unused_labels(lines);
    branches::check_loop_starts(machine, &lines)?;
    branches::extend_reach(control, lines)
}

/// For each block, whether a later one branches back to it, and to no other block between them.
fn innermost_headers(routine: &Routine) -> Vec<bool> {
    let mut latches = vec![None; routine.blocks.len()];
    for (at, block) in routine.blocks.iter().enumerate() {
        block
            .successors
            .iter()
            .filter(|target| target.0 <= at)
            .for_each(|target| latches[target.0] = Some(at));
    }
    let holds_none = |header: usize, latch: usize| latches[header + 1..=latch].iter().all(Option::is_none);
    latches.iter().enumerate().map(|(at, latch)| latch.is_some_and(|latch| holds_none(at, latch))).collect()
}

/// The comments that tell the back end what the source knew of a loop.
fn facts(machine: &Machine, routine: &Routine, found: &SelectedLoop, is_innermost: bool) -> Vec<String> {
    let BlockId(header) = found.header;
    let mut facts = Vec::new();
    for groups in &found.disjoint {
        let registers = |group: &Vec<usize>| {
            let mut registers: Vec<Reg> =
                group.iter().filter_map(|&at| routine.blocks[header].watched[at]).collect();
            registers.sort();
            registers.dedup();
            registers
        };
        let groups = Vec::from_iter(groups.iter().map(registers).filter(|group| !group.is_empty()));
        let all = groups.concat();
        if groups.len() > 1 && all.iter().enumerate().all(|(at, reg)| !all[..at].contains(reg)) {
            let names = |group: &Vec<Reg>| {
                Vec::from_iter(group.iter().map(|&reg| machine.registers.unit_name(reg))).join(" ")
            };
            facts.push(format!("fugato: noalias {}", Vec::from_iter(groups.iter().map(names)).join(", ")));
        }
    }
    // The back end takes a count to be that of the next innermost loop.
    let LoopHints { least_trips, most_trips, .. } = found.hints;
    facts.extend(
        (is_innermost && least_trips > 1)
            .then(|| format!("fugato: least-trips {}", u64::from(least_trips).min(GREATEST_COUNT))),
    );
    facts.extend((is_innermost && most_trips > 0).then(|| "fugato: keep".to_owned()));
    facts
}

/// One instruction a bundle. What is written after a bundle joins the one before it, if that is plain.
pub fn print(machine: &Machine, lines: Vec<Line>) -> String {
    let mut items: Vec<Item> = Vec::new();
    let is_plain = |members: &[Instruction]| {
        members.iter().map(|member| machine.meaning(member)).all(|meaning| {
            meaning.branches.is_empty()
                && !meaning.fence
                && meaning.writes.iter().all(|write| write.port.operand().is_some())
        })
    };
    for line in lines {
        let item = match (line, items.last_mut()) {
            (Line::Instruction(suffix), Some(Item::Bundle(members)))
                if machine.form(suffix.form).suffix && is_plain(members) =>
            {
                members.push(suffix);
                continue;
            }
            (Line::Instruction(suffix), _) if machine.form(suffix.form).suffix => {
                Item::Bundle(machine.one_instruction("nothing", &[]).into_iter().chain([suffix]).collect())
            }
            (Line::Instruction(instruction), _) => Item::Bundle(vec![instruction]),
            (Line::Label(name), _) => Item::Label(name),
            (Line::Directive(text) | Line::Verbatim(text), _) => Item::Directive(text),
            (Line::Comment(text), _) => Item::Comment(text),
        };
        items.push(item);
    }
    print_items(machine, &items, "\n")
}

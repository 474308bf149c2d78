//! Lets an access step its own pointer, where that is cheaper than an addition beside it.

use fugato_asm::routine::{Action, Op};
use fugato_machine::meaning::{Node, Operator};
use fugato_machine::{Instruction, Machine, Operand, Reg};

use crate::patterns::cost;

/// How far back from an addition its pointer's accesses are looked for.
const WINDOW: usize = 256;

pub fn merge_steps(machine: &Machine, ops: &mut Vec<Op>) {
    let mut merged: Vec<Op> = Vec::with_capacity(ops.len());
    for op in ops.drain(..) {
        let start = merged.len().saturating_sub(WINDOW);
        match op.instruction().and_then(|addition| with_step(machine, &merged[start..], addition)) {
            Some(changes) => changes
                .into_iter()
                .for_each(|(at, changed)| merged[start + at].action = Action::Instruction(changed)),
            None => merged.push(op),
        }
    }
    *ops = merged;
}

/// The register and the constant, if the instruction only adds one to the other in place.
fn as_step(machine: &Machine, instruction: &Instruction) -> Option<(Reg, i64)> {
    let meaning = machine.meaning(instruction);
    let [write] = meaning.writes.as_slice() else { return None };
    let Node::Apply(Operator::Add, [left, right, _]) = meaning.node(write.value) else { return None };
    let (Node::Read(port), Node::Immediate(at)) = (meaning.node(left), meaning.node(right)) else {
        return None;
    };
    let pointer =
        machine.unit(instruction, &write.port).filter(|&reg| !machine.abi.reserved.contains(&reg))?;
    let is_whole = write.guard.is_none()
        && meaning.accesses.is_empty()
        && meaning.width(write.value) == machine.memory.address_bits;
    (is_whole && machine.unit(instruction, &meaning.reads[port]) == Some(pointer))
        .then_some((pointer, instruction.operands[at].imm()?))
}

/// The new accesses, if one can take over the addition and those after it can make up for that.
fn with_step(machine: &Machine, before: &[Op], addition: &Instruction) -> Option<Vec<(usize, Instruction)>> {
    let (pointer, step) = as_step(machine, addition)?;
    let mut changes = Vec::new();
    for (at, op) in before.iter().enumerate().rev() {
        let Action::Instruction(access) = &op.action else { return None };
        let mentions = machine.operand_units(access).filter(|&unit| unit == pointer).count();
        if mentions == 0 {
            continue;
        }
        let mode =
            machine.form(access.form).addressing.filter(|mode| mode.step.is_none() && mentions == 1)?;
        (access.operands[mode.base] == Operand::Reg(pointer)).then_some(())?;
        let offset = mode.offset.map_or(Some(0), |at| access.operands[at].imm())?;
        let is_sure = machine.meaning(access).accesses.iter().all(|access| access.guard.is_none());
        if offset == 0 && is_sure {
            let stepping = machine
                .readdress(access, pointer, 0, Some(&Operand::Imm(step)))
                .filter(|it| machine.is_valid(it))?;
            let gains = cost::of_code(machine, std::slice::from_ref(&stepping))
                < cost::of_code(machine, &[access.clone(), addition.clone()]);
            changes.push((at, stepping));
            return gains.then_some(changes);
        }
        changes.push((at, machine.readdress_cheaply(access, pointer, offset.checked_sub(step)?, None)?));
    }
    None
}

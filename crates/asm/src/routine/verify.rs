//! The invariants of a routine.

use fugato_machine::meaning::BranchKind;
use fugato_machine::{Machine, OperandKind};

use super::{Action, Block, BlockId, LiveUnits, Op, Routine, Span};
use crate::branch_label;

impl Routine {
    /// Checks that:
    /// - successors exist, none is the entry, and they include each block that a jump names;
    /// - jumps and returns stand last, and write no virtual register;
    /// - an instruction calls exactly if it is a `Call`, and none has a forwarded operand;
    /// - each operand lies within one virtual register of its file, or is a physical one that it accepts;
    /// - on every path a unit is written before it is read, unless it is an argument or reserved.
    pub fn verify(&self, machine: &Machine) -> Result<(), String> {
        let labels = rustc_hash::FxHashSet::from_iter(self.blocks.iter().map(|block| block.label.as_str()));
        for block in &self.blocks {
            let place = || format!("`{}`, block `{}`", self.name, block.label);
            if block.successors.iter().any(|&BlockId(next)| next == 0 || next >= self.blocks.len()) {
                return Err(format!("{}: a successor is the entry or does not exist", place()));
            }
            let body_end = block.body_end(machine);
            for (at, op) in block.ops.iter().enumerate() {
                self.verify_operands(machine, op)
                    .and_then(|()| self.verify_control(machine, op, block, at < body_end, &labels))
                    .map_err(|mistake| format!("{}, `{}`: {mistake}", place(), op.print(machine)))?;
            }
        }
        let live = LiveUnits::new(machine, self);
        let is_given = |unit| self.arguments.contains(unit) || *unit == machine.abi.link;
        match live.at_start.first().into_iter().flatten().find(|unit| !is_given(unit)) {
            Some(&unit) => {
                let unit = machine.registers.unit_name(unit);
                Err(format!("`{}`: {unit} may be read before it is written", self.name))
            }
            None => Ok(()),
        }
    }

    fn verify_operands(&self, machine: &Machine, op: &Op) -> Result<(), &'static str> {
        if let Some(instruction) = op.instruction() {
            for (spec, operand) in machine.form(instruction.form).operands.iter().zip(&instruction.operands) {
                if spec.forwarded {
                    return Err("an operand is forwarded");
                }
                if let (OperandKind::Register(class), Some(reg)) = (&spec.kind, operand.reg())
                    && machine.registers.class(*class).file != reg.file
                {
                    return Err("a register is of the wrong file");
                }
            }
        }
        let fits = |span: &Span| match self.virtual_of(span.first) {
            Some(whole) => {
                whole.first.file == span.first.file
                    && span.members(machine).all(|unit| self.virtual_of(unit) == Some(whole))
            }
            None => span.first.virtual_number().is_none() && span.allowed >> span.first.index & 1 == 1,
        };
        op.spans(machine).iter().all(fits).then_some(()).ok_or("a register does not fit its operand")
    }

    fn verify_control(
        &self,
        machine: &Machine,
        op: &Op,
        block: &Block,
        is_in_body: bool,
        labels: &rustc_hash::FxHashSet<&str>,
    ) -> Result<(), &'static str> {
        if op.ends_block(machine) && is_in_body {
            return Err("it does not stand at the end of its block");
        }
        if !is_in_body && op.writes(machine).iter().any(|unit| unit.virtual_number().is_some()) {
            return Err("a jump writes a virtual register");
        }
        let Action::Instruction(instruction) = &op.action else { return Ok(()) };
        for branch in &machine.meaning(instruction).branches {
            if branch.kind == BranchKind::Call {
                return Err("a call does not list its arguments");
            }
            if let Some(target) = branch_label(machine, instruction, branch)
                && labels.contains(target.name.as_str())
                && block.successors.iter().all(|next| self.blocks[next.0].label != target.name)
            {
                return Err("its target is not among the successors");
            }
        }
        Ok(())
    }
}

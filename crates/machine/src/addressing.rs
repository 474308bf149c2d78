//! Addressing modes, read off the meanings, and moving an access from one mode to another.

use crate::meaning::{Location, Meaning, Node, NodeId, Operator};
use crate::{Instruction, Machine, Operand, Reg};

/// An access at a base register plus an optional immediate, which may also step the base.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Addressing {
    /// The operand that holds the base register.
    pub base: usize,
    /// The immediate operand that is added to it.
    pub offset: Option<usize>,
    pub step: Option<Step>,
}

/// What is added to the base register as a side effect.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Step {
    Constant(i64),
    /// The value of this operand, an immediate or a register.
    Operand(usize),
}

impl Addressing {
    pub(crate) fn of(meaning: &Meaning) -> Option<Self> {
        let address = meaning.sole_address()?;
        let register = |node: NodeId| match meaning.node(node) {
            Node::Read(port) => meaning.reads[port].operand(),
            _ => None,
        };
        let (base, offset) = match meaning.node(address) {
            Node::Apply(Operator::Add, [left, right, _]) => match meaning.node(right) {
                Node::Immediate(offset) => (register(left)?, Some(offset)),
                _ => return None,
            },
            _ => (register(address)?, None),
        };
        let Some(write) = meaning.writes.iter().find(|write| write.port.location == Location::Operand(base))
        else {
            return Some(Self { base, offset, step: None });
        };
        let Node::Apply(Operator::Add, [left, right, _]) = meaning.node(write.value) else { return None };
        let step = match meaning.node(right) {
            Node::Constant(value) => Step::Constant(value as i64),
            Node::Immediate(operand) => Step::Operand(operand),
            _ => Step::Operand(register(right)?),
        };
        (register(left) == Some(base) && write.guard.is_none()).then_some(Self {
            base,
            offset,
            step: Some(step),
        })
    }
}

impl Machine {
    /// As [`Self::readdress`], but only if the new address needs no long immediate.
    pub fn readdress_cheaply(
        &self,
        access: &Instruction,
        base: Reg,
        offset: i64,
        step: Option<&Operand>,
    ) -> Option<Instruction> {
        let moved = self.readdress(access, base, offset, step)?;
        let form = self.form(moved.form);
        let is_long = |at: usize| match &form.operands[at].kind {
            crate::OperandKind::Immediate(kind) => kind.needs_long_encoding(&moved.operands[at]),
            crate::OperandKind::Register(_) => false,
        };
        (!form.addressing?.offset.is_some_and(is_long)).then_some(moved)
    }

    /// The same transfer at `base + offset`, adding `step` to the base if one is given.
    /// Of several forms that can do it, one without a long immediate is preferred.
    pub fn readdress(
        &self,
        access: &Instruction,
        base: Reg,
        offset: i64,
        step: Option<&Operand>,
    ) -> Option<Instruction> {
        let own_form = [access.form];
        let group = Some(self.group(access.form)).filter(|group| !group.is_empty()).unwrap_or(&own_form);
        let original = &self.form(access.form).operands;
        let candidates = group.iter().filter_map(|&id| {
            let form = self.form(id);
            let addressing = form.addressing?;
            let mut operands = vec![None; form.operands.len()];
            operands[addressing.base] = Some(Operand::Reg(base));
            match addressing.offset {
                Some(at) => operands[at] = Some(Operand::Imm(offset)),
                None if offset != 0 => return None,
                None => {}
            }
            match (addressing.step, step) {
                (None, None) => {}
                (Some(Step::Constant(fixed)), Some(&Operand::Imm(wanted))) if fixed == wanted => {}
                // Before-access stepping uses one operand for both the offset and the step.
                (Some(Step::Operand(at)), Some(step))
                    if operands[at].as_ref().is_none_or(|offset| offset == step) =>
                {
                    operands[at] = Some(step.clone());
                }
                _ => return None,
            }
            let complete = |(given, spec): (Option<Operand>, &crate::OperandSpec)| {
                let namesake = || {
                    original.iter().position(|old| old.name == spec.name && old.forwarded == spec.forwarded)
                };
                given
                    .or_else(|| Some(access.operands[namesake()?].clone()))
                    .filter(|operand| self.accepts(spec, operand))
            };
            Some(Instruction {
                form: id,
                operands: operands.into_iter().zip(&form.operands).map(complete).collect::<Option<_>>()?,
            })
        });
        candidates.min_by_key(|candidate| self.is_extended(candidate))
    }
}

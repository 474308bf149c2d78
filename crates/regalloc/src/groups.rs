//! Runs of virtual units that tuple operands bind together, and that are therefore coloured as one.

use std::collections::BTreeMap;

use fugato_machine::{Instruction, Machine, OperandKind, Reg};

#[derive(Debug)]
pub(crate) struct Group {
    pub first: Reg,
    pub size: u32,
    /// Bit `i` is set if every operand accepts the group at physical unit `i`.
    pub allowed: u128,
    /// Each is one of its members and a register that it is copied to or from.
    pub copies: Vec<(u32, Reg)>,
}

/// In the order of their virtual numbers.
#[derive(Debug)]
pub(crate) struct Groups(pub Vec<Group>);

impl Groups {
    pub fn new(machine: &Machine, code: &[Vec<Instruction>]) -> Self {
        let mut operands: BTreeMap<(u32, u32), (Reg, u128)> = BTreeMap::new();
        for instruction in code.iter().flatten() {
            for (spec, operand) in machine.form(instruction.form).operands.iter().zip(&instruction.operands) {
                if let (OperandKind::Register(class), Some(reg)) = (&spec.kind, operand.reg())
                    && reg.virtual_number().is_some()
                {
                    let class = machine.registers.class(*class);
                    operands.entry((reg.index, class.tuple)).or_insert((reg, u128::MAX)).1 &= class.members;
                }
            }
        }
        let mut groups = Self(Vec::new());
        for ((_, size), (first, allowed)) in operands {
            match groups.0.last_mut().filter(|last| first.index < last.first.index + last.size) {
                Some(last) => {
                    let offset = first.index - last.first.index;
                    last.size = last.size.max(offset + size);
                    last.allowed &= allowed >> offset;
                }
                None => groups.0.push(Group { first, size, allowed, copies: Vec::new() }),
            }
        }
        for (to, from) in code.iter().flatten().filter_map(|instruction| machine.copied(instruction)) {
            for (own, other) in [(to, from), (from, to)] {
                if let Some((group, member)) = groups.find(own) {
                    groups.0[group].copies.push((member, other));
                }
            }
        }
        groups
    }

    /// The group of a virtual unit, and which member of it the unit is.
    pub fn find(&self, reg: Reg) -> Option<(usize, u32)> {
        reg.virtual_number()?;
        let group = self.0.partition_point(|group| group.first.index <= reg.index).checked_sub(1)?;
        Some((group, reg.index - self.0[group].first.index))
    }
}

impl Group {
    pub fn members(&self) -> impl Iterator<Item = Reg> + '_ {
        (0..self.size).map(|member| Reg { index: self.first.index + member, ..self.first })
    }
}

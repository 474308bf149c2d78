//! The stack space in which the fast path keeps the registers that it borrows.

use fugato_machine::{Machine, Operand, Reg};

use super::Builder;
use crate::{Code, Refusal};

#[derive(Clone, Debug, Default)]
pub(crate) struct Frame {
    /// Each register with its offset from the lowered stack pointer.
    pub slots: Vec<(Reg, i64)>,
    pub bytes: i64,
}

impl Frame {
    /// A register's slot depends only on the registers before it.
    pub fn new(machine: &Machine, saved: &[Reg]) -> Self {
        let (mut slots, mut end) = (Vec::new(), 0_u32);
        for &reg in saved {
            let size = machine.registers.file(reg.file).bits.div_ceil(8);
            let offset = end.next_multiple_of(size);
            slots.push((reg, offset.into()));
            end = offset + size;
        }
        Self { slots, bytes: end.next_multiple_of(machine.abi.stack_alignment).into() }
    }

    /// Those of the registers that one instruction can save whole, even if all the others have slots before them.
    pub fn savable(machine: &Machine, candidates: &[Reg]) -> Vec<Reg> {
        let mut accepted = Vec::new();
        for &reg in candidates {
            accepted.push(reg);
            let alone = Self { slots: Vec::from_iter(Self::new(machine, &accepted).slots.pop()), bytes: 0 };
            let bytes = |bundle: &Vec<_>| {
                machine.meaning(&bundle[0]).accesses.iter().map(|access| access.bytes).sum::<u32>()
            };
            let code = alone.saves(machine).unwrap_or_default();
            if !matches!(&code[..], [save] if bytes(save) * 8 == machine.registers.file(reg.file).bits) {
                accepted.pop();
            }
        }
        accepted
    }

    pub fn saves(&self, machine: &Machine) -> Result<Code, Refusal> {
        self.transfers(machine, "save", "a")
    }

    pub fn restores(&self, machine: &Machine) -> Result<Code, Refusal> {
        self.transfers(machine, "restore", "d")
    }

    /// Moves the stack pointer by the frame's size, down if `sign` is -1.
    pub fn adjustment(&self, machine: &Machine, sign: i64) -> Result<Code, Refusal> {
        let (mut builder, pointer) = (Builder::new(machine), machine.abi.stack_pointer);
        if self.bytes > 0 {
            builder.binary(
                "add",
                machine.memory.address_bits,
                pointer,
                pointer,
                Operand::Imm(sign * self.bytes),
            )?;
        }
        Some(builder.take()).filter(|code| code.len() <= 1).ok_or_else(|| Refusal::NoRecipe("add".into()))
    }

    fn transfers(&self, machine: &Machine, recipe: &str, data: &str) -> Result<Code, Refusal> {
        let mut builder = Builder::new(machine);
        for &(reg, offset) in &self.slots {
            let base = Operand::Reg(machine.abi.stack_pointer);
            builder.recipe(
                recipe,
                &[(data, Operand::Reg(reg)), ("base", base), ("offset", Operand::Imm(offset))],
            )?;
        }
        Some(builder.take())
            .filter(|code| code.len() == self.slots.len())
            .ok_or_else(|| Refusal::NoRecipe(recipe.into()))
    }
}

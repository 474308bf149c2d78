//! Writes integer code from the description's recipes, on virtual registers.

use fugato_machine::{FileId, Instruction, Machine, Operand, Reg, RegisterClass};

use crate::analysis::Linear;
use crate::{Code, Refusal};

#[derive(Clone)]
pub(crate) struct Builder<'m> {
    machine: &'m Machine,
    next_virtual: u32,
    code: Code,
    /// Whether to take the recipe with the fewest temporaries, not the first.
    is_frugal: bool,
}

impl<'m> Builder<'m> {
    pub fn new(machine: &'m Machine) -> Self {
        Self { machine, next_virtual: 0, code: Code::new(), is_frugal: false }
    }

    pub fn frugal(machine: &'m Machine, is_frugal: bool) -> Self {
        Self { is_frugal, ..Self::new(machine) }
    }

    /// A new register of the kind that holds addresses.
    pub fn fresh(&mut self) -> Reg {
        self.fresh_tuple(self.machine.abi.stack_pointer.file, 1)
    }

    pub fn fresh_tuple(&mut self, file: FileId, size: u32) -> Reg {
        self.next_virtual += size;
        Reg::new_virtual(file, self.next_virtual - size)
    }

    /// Leaves the first virtual registers to the caller.
    pub fn reserve(&mut self, count: u32) {
        self.next_virtual = self.next_virtual.max(count);
    }

    /// Adds the access, at that address.
    pub fn access(&mut self, access: &Instruction, address: &Linear) -> Result<(), Refusal> {
        let (machine, any) = (self.machine, self.fresh());
        let offset =
            machine.readdress_cheaply(access, any, address.constant, None).map_or(0, |_| address.constant);
        let base = self.compute(&(address.clone() - offset), machine.memory.address_bits)?;
        self.push(machine.readdress(access, base, offset, None).ok_or(Refusal::Offsets)?);
        Ok(())
    }

    pub fn push(&mut self, instruction: Instruction) {
        self.code.push(vec![instruction]);
    }

    /// The code that was written since this was last called.
    pub fn take(&mut self) -> Code {
        std::mem::take(&mut self.code)
    }

    pub fn recipe(&mut self, name: &str, bindings: &[(&str, Operand)]) -> Result<(), Refusal> {
        let (machine, is_frugal) = (self.machine, self.is_frugal);
        let virtuals = |code: &Vec<Instruction>| {
            let registers =
                code.iter().flat_map(|instruction| &instruction.operands).filter_map(Operand::reg);
            registers.filter(|reg| reg.virtual_number().is_some()).count()
        };
        let code = {
            let temporary = &mut |class: &RegisterClass| self.fresh_tuple(class.file, class.tuple);
            let mut choices = machine.recipes(name, bindings, temporary);
            if is_frugal { choices.min_by_key(virtuals) } else { choices.next() }
        };
        code.ok_or_else(|| Refusal::NoRecipe(name.to_owned()))?
            .into_iter()
            .for_each(|instruction| self.push(instruction));
        Ok(())
    }

    pub fn jump(&mut self, target: &str) -> Result<(), Refusal> {
        self.recipe("jump", &[("target", Operand::label(target))])
    }

    /// `relation` is the middle of a recipe's name, such as `not_below`.
    pub fn branch_if(
        &mut self,
        relation: &str,
        bits: u32,
        a: Reg,
        b: Operand,
        target: &str,
    ) -> Result<(), Refusal> {
        let bindings = [("a", Operand::Reg(a)), ("b", b), ("target", Operand::label(target))];
        self.recipe(&format!("branch_if_{relation}{bits}"), &bindings)
    }

    /// `operation` is the start of a recipe's name, such as `and`.
    pub fn binary(&mut self, operation: &str, bits: u32, d: Reg, a: Reg, b: Operand) -> Result<(), Refusal> {
        self.recipe(
            &format!("{operation}{bits}"),
            &[("d", Operand::Reg(d)), ("a", Operand::Reg(a)), ("b", b)],
        )
    }

    /// Sets a whole register.
    pub fn assign(&mut self, target: Reg, sum: &Linear) -> Result<(), Refusal> {
        match sum.as_register() {
            Some(source) if source == target => Ok(()),
            Some(source) => self.recipe("copy", &[("d", Operand::Reg(target)), ("a", Operand::Reg(source))]),
            None => self.assign_low(target, sum, self.machine.memory.address_bits),
        }
    }

    /// A register whose low bits hold the sum.
    pub fn compute(&mut self, sum: &Linear, bits: u32) -> Result<Reg, Refusal> {
        if let Some(reg) = sum.as_register().filter(|reg| reg.file == self.machine.abi.stack_pointer.file) {
            return Ok(reg);
        }
        let target = self.fresh();
        match sum.as_register() {
            Some(_) => self.assign(target, sum)?,
            None => self.assign_low(target, sum, bits)?,
        }
        Ok(target)
    }

    pub fn operand(&mut self, sum: &Linear, bits: u32) -> Result<Operand, Refusal> {
        let sum = sum.clone().wrapped(bits);
        sum.as_constant()
            .map_or_else(|| self.compute(&sum, bits).map(Operand::Reg), |constant| Ok(Operand::Imm(constant)))
    }

    /// Sets the low bits of a register to the sum, and clears the rest.
    pub fn assign_low(&mut self, target: Reg, sum: &Linear, bits: u32) -> Result<(), Refusal> {
        let sum = sum.clone().wrapped(bits);
        let is_whole = bits == self.machine.registers.file(target.file).bits;
        // Each step takes the last term off the sum, so a plain register is kept for the start.
        let last = sum
            .terms
            .iter()
            .max_by_key(|&(_, &factor)| (factor != 1, factor < 0))
            .map(|(&reg, &factor)| (reg, factor));
        let Some((reg, factor)) = last else {
            return self.recipe(
                &format!("constant{bits}"),
                &[("d", Operand::Reg(target)), ("value", Operand::Imm(sum.constant))],
            );
        };
        if sum.as_register().is_some() && is_whole {
            return self.assign(target, &sum);
        }
        let has_positive_term = sum.terms.values().any(|&factor| factor > 0);
        if sum.as_register().is_some() || (sum.constant != 0 && has_positive_term) {
            let rest = self.compute(&sum.without_constant(), bits)?;
            return self.binary("add", bits, target, rest, Operand::Imm(sum.constant));
        }
        let rest = sum - Linear::from(reg) * factor;
        self.add_multiple(target, &rest, (reg, factor), bits)
    }

    fn add_multiple(
        &mut self,
        target: Reg,
        rest: &Linear,
        (reg, factor): (Reg, i64),
        bits: u32,
    ) -> Result<(), Refusal> {
        let reg = self.compute(&reg.into(), bits)?;
        let (size, shift) = (factor.unsigned_abs(), Operand::Imm(factor.trailing_zeros().into()));
        let is_alone = *rest == Linear::default() && factor > 0;
        if factor > 1 && size.is_power_of_two() && !is_alone {
            let rest = Operand::Reg(self.compute(rest, bits)?);
            let bindings =
                [("d", Operand::Reg(target)), ("a", rest), ("b", Operand::Reg(reg)), ("shift", shift)];
            return self.recipe(&format!("add_shifted{bits}"), &bindings);
        }
        let product = if is_alone {
            target
        } else if size == 1 {
            reg
        } else {
            self.fresh()
        };
        if size > 1 && size.is_power_of_two() {
            self.binary("shift_left", bits, product, reg, shift)?;
        } else if size > 1 {
            let size = self.compute(&(size as i64).into(), bits)?;
            self.binary("multiply", bits, product, reg, Operand::Reg(size))?;
        }
        if is_alone {
            return Ok(());
        }
        let rest = self.compute(rest, bits)?;
        self.binary(if factor > 0 { "add" } else { "subtract" }, bits, target, rest, Operand::Reg(product))
    }
}

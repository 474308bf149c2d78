//! The condition of a branch, and other code that depends on the same condition.
//!
//! A conditional branch names its condition, and the recipes with that name in theirs do the rest.

use crate::{Binding, Instruction, Machine, Operand, OperandKind, Reg, RegisterClass};

/// A condition on some operands, or its opposite.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Test<'m> {
    name: &'m str,
    is_negated: bool,
    /// The operands of the branch, but for its target.
    pub operands: Vec<Binding<'m>>,
}

impl Test<'_> {
    #[must_use]
    pub fn negated(&self) -> Self {
        Self { is_negated: !self.is_negated, ..self.clone() }
    }

    fn recipe_name(&self, verb: &str) -> String {
        format!("{verb}_{}_{}", if self.is_negated { "unless" } else { "on" }, self.name)
    }

    fn with<'a>(&'a self, more: &[Binding<'a>]) -> Vec<Binding<'a>> {
        self.operands.iter().chain(more).cloned().collect()
    }
}

impl Machine {
    /// The condition on which the branch is taken, if the description names it.
    pub fn test_of(&self, branch: &Instruction) -> Option<Test<'_>> {
        let name = self.form(branch.form).condition.as_deref()?;
        let mut operands = self.named_operands(branch);
        operands.retain(|(name, _)| *name != "target");
        Some(Test { name, is_negated: false, operands })
    }

    /// One branch that is taken if the test holds.
    pub fn branch_on(&self, test: &Test, target: &str) -> Option<Instruction> {
        self.one_instruction(&test.recipe_name("branch"), &test.with(&[("target", Operand::label(target))]))
    }

    /// As [`Self::branch_on`], for a branch that is nearly always taken.
    pub fn loop_on(&self, test: &Test, target: &str) -> Option<Instruction> {
        self.one_instruction(&test.recipe_name("loop"), &test.with(&[("target", Operand::label(target))]))
            .or_else(|| self.branch_on(test, target))
    }

    /// Code that puts the test's outcome into a register that can be renamed, and the test of that register.
    pub fn restate(
        &self,
        test: &Test,
        temporary: &mut dyn FnMut(&RegisterClass) -> Reg,
    ) -> Option<(Vec<Instruction>, Test<'_>)> {
        let bindings = test.with(&[("target", Operand::label("target"))]);
        let mut code = self.recipe(&format!("restate_{}", test.name), &bindings, temporary)?;
        let restated = self.test_of(&code.pop()?)?;
        Some((code, Test { is_negated: test.is_negated, ..restated }))
    }

    /// Code that sets `to` to `yes` if the test holds, and else to `no`. Only their low `bits` need to arrive.
    pub fn select_on(
        &self,
        test: &Test,
        [to, yes, no]: [Reg; 3],
        bits: u32,
        temporary: &mut dyn FnMut(&RegisterClass) -> Reg,
    ) -> Option<Vec<Instruction>> {
        let (yes, no) = if test.is_negated { (no, yes) } else { (yes, no) };
        let bindings = test.with(&[
            ("d", Operand::Reg(to)),
            ("yes", Operand::Reg(yes)),
            ("no", Operand::Reg(no)),
            ("bits", Operand::Imm(bits.into())),
        ]);
        self.recipe(&format!("select_on_{}", test.name), &bindings, temporary)
    }

    /// The form of the instruction that takes effect only if the test holds.
    pub fn predicated(&self, instruction: &Instruction, test: &Test) -> Option<Instruction> {
        self.predicated_by_recipe(instruction, test).or_else(|| {
            let plain = self.test_of(&self.branch_on(test, "target")?)?;
            self.conditional(instruction, plain.name, &plain.operands)
        })
    }

    fn predicated_by_recipe(&self, instruction: &Instruction, test: &Test) -> Option<Instruction> {
        let text = self.print(&self.with_stand_ins(instruction)?);
        let mut predicated = self.recipe_around(&test.recipe_name("do"), &test.operands, &text)?;
        let own = &self.form(instruction.form).operands;
        for (spec, operand) in self.form(predicated.form).operands.iter().zip(&mut predicated.operands) {
            if let Some(at) = own.iter().position(|namesake| namesake.name == spec.name) {
                *operand = instruction.operands[at].clone();
            }
        }
        Some(predicated)
    }

    /// The instruction on physical registers that are all different, so that it can be printed and read.
    fn with_stand_ins(&self, instruction: &Instruction) -> Option<Instruction> {
        let mut printable = instruction.clone();
        let mut unused = 0;
        for (spec, operand) in self.form(instruction.form).operands.iter().zip(&mut printable.operands) {
            if let (OperandKind::Register(class), Operand::Reg(reg)) = (&spec.kind, operand) {
                let class = self.registers.class(*class);
                *reg = self.registers.units().find(|&unit| unit.index >= unused && class.contains(unit))?;
                unused = reg.index + class.tuple;
            }
        }
        Some(printable)
    }
}

//! The instructions that jump, call and return: a recipe's, or else the form whose meaning is just that.

use fugato_machine::meaning::{BranchKind, Node};
use fugato_machine::{FormId, Instruction, Machine, Operand};

use crate::patterns::Patterns;

pub struct Control<'m> {
    pub machine: &'m Machine,
    forms: &'m [FormId],
}

impl<'m> Control<'m> {
    pub fn new(patterns: &'m Patterns<'m>) -> Self {
        Self { machine: patterns.machine, forms: &patterns.branches }
    }

    pub fn jump(&self, target: Operand) -> Result<Instruction, String> {
        self.find("jump", BranchKind::Jump, Some(target))
    }

    /// The target is a label or a register. Gives the code that must precede the call, and the call.
    pub fn call(&self, target: Operand) -> Result<(Vec<Instruction>, Instruction), String> {
        let alone = self.find("call", BranchKind::Call, Some(target.clone()));
        alone.map(|call| (Vec::new(), call)).or_else(|missing| {
            // A core may call only through one register, so its recipe has several lines, for which the link register is free.
            let temporary = &mut |_: &_| self.machine.abi.link;
            let mut code = self.machine.recipe("call", &[("target", target)], temporary).unwrap_or_default();
            code.pop().map(|call| (code, call)).ok_or(missing)
        })
    }

    pub fn leave(&self) -> Result<Instruction, String> {
        self.find("return", BranchKind::Return, None)
    }

    fn find(&self, recipe: &str, kind: BranchKind, target: Option<Operand>) -> Result<Instruction, String> {
        let machine = self.machine;
        let is_it = |instruction: &Instruction| {
            let meaning = machine.meaning(instruction);
            let is_direct = |target| matches!(meaning.node(target), Node::Immediate(_) | Node::Read(_));
            matches!(meaning.branches[..], [branch] if branch.kind == kind && branch.guard.is_none() && is_direct(branch.target))
                && meaning.accesses.is_empty()
                && meaning.writes.len() == usize::from(kind == BranchKind::Call)
                && machine.is_valid(instruction)
        };
        let mut derived =
            self.forms.iter().map(|&form| Instruction { form, operands: Vec::from_iter(target.clone()) });
        let by_recipe = || {
            machine.one_instruction(recipe, &Vec::from_iter(target.clone().map(|target| ("target", target))))
        };
        let missing = || {
            format!("`{}` has no instruction that can {recipe} here, nor a recipe `{recipe}`", machine.name)
        };
        derived.find(is_it).or_else(by_recipe).ok_or_else(missing)
    }
}

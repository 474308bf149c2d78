//! Forms that do an instruction's work in another manner: without faulting, past the cache, or under a condition.
//!
//! A form names the group that holds each kind of twin. The first form there is taken whose operands fit by name.

use crate::schema::TwinsEntry;
use crate::{Binding, FormId, Instruction, Machine, Operand, OperandSpec};

impl Machine {
    /// The same load in a form that gives 0 where this one would fault.
    pub fn speculative(&self, load: &Instruction) -> Option<Instruction> {
        let twin = self.twin(load, &self.twin_group(load.form, |twins| &twins.speculative)?, &[])?;
        self.meaning(&twin).is_speculative().then_some(twin)
    }

    /// The same load in a form that goes past the cache.
    pub fn uncached(&self, load: &Instruction) -> Option<Instruction> {
        self.twin(load, &self.twin_group(load.form, |twins| &twins.uncached)?, &[])
    }

    pub fn has_uncached_loads(&self) -> bool {
        self.form_ids().any(|id| self.forms.source(id).0.twins.uncached.is_some())
    }

    /// The same instruction under the condition of that name, which tests those operands.
    pub(crate) fn conditional(
        &self,
        instruction: &Instruction,
        name: &str,
        tested: &[Binding],
    ) -> Option<Instruction> {
        let stem = self.twin_group(instruction.form, |twins| &twins.conditional)?;
        self.twin(instruction, &format!("{stem}.{name}"), tested)
    }

    pub(crate) fn check_twins(&self, id: FormId) -> Result<(), String> {
        let groups =
            [self.twin_group(id, |twins| &twins.speculative), self.twin_group(id, |twins| &twins.uncached)];
        match groups.into_iter().flatten().find(|name| self.forms.in_group(name).is_empty()) {
            Some(name) => Err(format!("`twins` names `{name}`, which is no group")),
            None => Ok(()),
        }
    }

    fn twin_group(&self, id: FormId, kind: fn(&TwinsEntry) -> &Option<String>) -> Option<String> {
        let (entry, expand) = self.forms.source(id);
        expand(kind(&entry.twins).as_ref()?).ok()
    }

    fn twin(&self, instruction: &Instruction, group: &str, added: &[Binding]) -> Option<Instruction> {
        let given: Vec<Binding> =
            self.named_operands(instruction).into_iter().chain(added.iter().cloned()).collect();
        self.forms.in_group(group).iter().find_map(|&form| {
            let specs = &self.spellings(form).operands;
            let has_place = |(name, operand): &Binding| {
                *operand == Operand::Imm(0) || specs.iter().any(|spec| spec.name == *name)
            };
            let fill = |spec: &OperandSpec| {
                let (_, operand) = given.iter().find(|(name, _)| *name == spec.name)?;
                self.accepts(spec, operand).then(|| operand.clone())
            };
            let operands = specs.iter().map(fill).collect::<Option<_>>()?;
            given.iter().all(has_place).then_some(Instruction { form, operands })
        })
    }
}

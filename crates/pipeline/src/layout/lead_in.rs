//! A copy of the loop that runs until a pointer is aligned, so that loads may pass exits from there on.

use fugato_asm::{Edit, Item, branch_label};
use fugato_machine::{Instruction, Operand};

use super::{Layout, bundles};
use crate::Refusal;
use crate::emit::{self, Builder};
use crate::search::Pipeline;
use crate::site::Site;
use crate::speculation::Alignment;

impl Layout<'_> {
    /// The code between the start of the fast path and its guards. It may need new labels in the function.
    pub(super) fn lead_in(
        &self,
        site: &Site,
        (pipeline, alignment): (&Pipeline, &Alignment),
        edits: &mut Vec<Edit>,
    ) -> Result<Vec<Item>, Refusal> {
        let (labels, found) = (&self.labels, self.setting.found);
        let tests = emit::alignment_tests(site, labels, alignment)?;
        let mut order = found.blocks.clone();
        order.rotate_left(found.blocks.partition_point(|&block| block < found.header));

        let hint =
            format!("fugato: copy={} original={}", labels.named("lead", found.header), labels.original);
        let mut items = vec![Item::Comment(hint)];
        for (rank, &number) in order.iter().enumerate() {
            let block = &self.setting.graph.blocks[number];
            items.push(Item::Label(labels.named("lead", number)));
            items.extend(bundles(&tests).filter(|_| rank == 0));
            for (statement, bundle) in block.bundles(self.setting.module) {
                let members =
                    bundle.instructions.iter().map(|member| self.retargeted(member, statement, edits));
                items.push(Item::Bundle(members.collect()));
            }
            if block.falls_through && order.get(rank + 1) != Some(&(number + 1)) {
                items.extend(self.jump(&self.label_from_copy(number + 1, edits))?);
            }
        }
        items.push(Item::Label(labels.aligned.clone()));
        if site.count.is_some() {
            let enough = labels.named("enough", 0);
            items.extend(bundles(&emit::count_test(site, &enough, pipeline.least_trip_count, 1)?));
            items.extend(self.jump(&labels.original)?.chain([Item::Label(enough)]));
        }
        Ok(items)
    }

    pub(super) fn jump(&self, target: &str) -> Result<impl Iterator<Item = Item> + use<>, Refusal> {
        let mut builder = Builder::new(self.setting.module.machine);
        builder.jump(target).map(|()| bundles(&builder.take()))
    }

    fn retargeted(&self, instruction: &Instruction, statement: usize, edits: &mut Vec<Edit>) -> Instruction {
        let (module, blocks) = (self.setting.module, &self.setting.graph.blocks);
        let mut copy = instruction.clone();
        for branch in &module.machine.meaning(instruction).branches {
            let Some(symbol) = branch_label(module.machine, instruction, branch) else { continue };
            let label = module.resolve(&symbol.name, statement);
            let Some(target) = blocks.iter().position(|block| Some(block.statements[0]) == label) else {
                continue;
            };
            let name = self.label_from_copy(target, edits);
            for operand in copy.operands.iter_mut().filter(|operand| operand.symbol() == Some(symbol)) {
                *operand = Operand::label(&name);
            }
        }
        copy
    }

    /// The label by which the copy reaches a block, or its own copy of that block.
    fn label_from_copy(&self, block: usize, edits: &mut Vec<Edit>) -> String {
        let module = self.setting.module;
        if self.setting.found.blocks.contains(&block) {
            return self.labels.named("lead", block);
        }
        let first = self.setting.graph.blocks[block].statements[0];
        if let Some(name) = module.statements[first].label().filter(|name| super::is_nameable(name)) {
            return name.to_owned();
        }
        let name = self.labels.named("out", block);
        let edit = self.label_block(block, &name);
        edits.extend((!edits.contains(&edit)).then_some(edit));
        name
    }
}

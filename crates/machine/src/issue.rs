//! Cores that reorder instructions, and pairs of instructions that run as one.

use crate::{Instruction, Machine};

impl Machine {
    /// Whether all that the instruction holds is buffered, so that it waits without holding up later ones.
    pub fn is_buffered(&self, instruction: &Instruction) -> bool {
        let buffered = &self.issue.buffered;
        let mut usages = self.reservations(instruction).iter().flatten();
        !buffered.is_empty() && usages.all(|usage| buffered.contains(&self.resources[usage.resource].name))
    }

    /// Whether the two run as one if the second, which takes a result of the first, directly follows it.
    pub fn can_fuse(&self, first: &Instruction, second: &Instruction) -> bool {
        let is_among = |words: &[String], instruction: &Instruction| {
            words.iter().any(|word| self.forms.with_keyword(word).binary_search(&instruction.form).is_ok())
        };
        self.issue
            .fusions
            .iter()
            .any(|fusion| is_among(&fusion.first, first) && is_among(&fusion.second, second))
    }

    pub(crate) fn issue_mistakes(&self) -> Vec<String> {
        let is_resource = |name: &&String| self.resources.iter().any(|resource| resource.name == **name);
        let resources = self.issue.buffered.iter().filter(|name| !is_resource(name));
        let words = self.issue.fusions.iter().flat_map(|fusion| fusion.first.iter().chain(&fusion.second));
        let words = words.filter(|word| self.forms.with_keyword(word).is_empty());
        let resources = resources.map(|name| format!("`issue.buffered` has `{name}`, which is no resource"));
        resources
            .chain(words.map(|word| format!("`issue.fusions` has `{word}`, which starts no instruction")))
            .collect()
    }
}

//! Where a fast path goes in the text.
//!
//! The original loop stays where it is. Only the trip-count test stands in its way; the rest goes behind the
//! function's last jump, with the unwind state of the loop set up again.

use fugato_asm::{Edit, FlowGraph, Function, Item, Module, UnwindState, branch_label};
use fugato_machine::{Instruction, Operand};

use crate::emit::Labels;
use crate::search::Pipeline;
use crate::{Code, Refusal};

pub(crate) struct Layout<'a> {
    module: &'a Module<'a>,
    graph: &'a FlowGraph,
    header: usize,
    pub labels: Labels,
    /// The statement that the fast path follows.
    anchor: usize,
    pub unwind: Option<UnwindState>,
    unwind_at_anchor: Option<UnwindState>,
}

impl<'a> Layout<'a> {
    pub fn new(
        module: &'a Module<'a>,
        function: &Function,
        graph: &'a FlowGraph,
        header: usize,
    ) -> Result<Self, Refusal> {
        let first = graph.blocks[header].statements[0];
        let label = module.statements[first].label().filter(|_| header > 0).ok_or(Refusal::NoRoom)?;
        let ends_flow = |block: &&fugato_asm::Block| {
            let last = module.statements[block.statements[block.statements.len() - 1]].bundle();
            let mut branches = last
                .into_iter()
                .flat_map(|bundle| &bundle.instructions)
                .flat_map(|last| &module.machine.meaning(last).branches);
            branches.any(|branch| {
                branch.guard.is_none() && branch.kind != fugato_machine::meaning::BranchKind::Call
            })
        };
        let anchor = graph
            .blocks
            .iter()
            .rev()
            .find(ends_flow)
            .and_then(|block| block.statements.last().copied())
            .ok_or(Refusal::NoRoom)?;
        let state = |statement| {
            UnwindState::before(module, function, statement).map_err(|unknown| Refusal::Directive(unknown.0))
        };
        let (unwind, unwind_at_anchor) = (state(first)?, state(anchor)?);
        if unwind.is_some() != unwind_at_anchor.is_some() {
            return Err(Refusal::NoRoom);
        }
        Ok(Self {
            module,
            graph,
            header,
            labels: labels(module, function, header, label),
            anchor,
            unwind,
            unwind_at_anchor,
        })
    }

    pub fn edits(&self, test: &Code, pipeline: &Pipeline) -> Result<Vec<Edit>, Refusal> {
        let (module, labels) = (self.module, &self.labels);
        let statements = &self.graph.blocks[self.header].statements;
        let (first, last) = (statements[0], statements[statements.len() - 1]);
        let mut edits = self.retargeted_entries(first);
        let entered = (!edits.is_empty()).then(|| Item::Label(labels.enter.clone()));
        let alignments = module.statements[..first]
            .iter()
            .rev()
            .take_while(|before| before.directive().is_some_and(|directive| directive.is_alignment()));
        edits.push(module.insert_before(
            first - alignments.count(),
            &Vec::from_iter(entered.into_iter().chain(bundles(test))),
        ));
        if module.statements[first].label() != Some(&labels.original) {
            edits.push(module.insert_before(first, &[Item::Label(labels.original.clone())]));
        }
        let names_exit =
            |instruction: &Instruction| instruction.operands.contains(&Operand::label(&labels.done));
        if pipeline.path.leave.iter().flatten().any(names_exit) {
            edits.push(module.insert_after(last, &[Item::Label(labels.done.clone())]));
        }
        edits.push(module.insert_after(self.anchor, &self.fast_path(pipeline)?));
        Ok(edits)
    }

    /// Jumps from outside the loop must meet the test too.
    fn retargeted_entries(&self, header_label: usize) -> Vec<Edit> {
        let (module, machine) = (self.module, self.module.machine);
        let entries =
            self.graph.blocks[self.header].predecessors.iter().filter(|&&block| block != self.header);
        let mut edits = Vec::new();
        for (at, bundle) in entries.filter_map(|&block| self.graph.blocks[block].bundles(module).next_back())
        {
            for (instruction, &span) in bundle.instructions.iter().zip(&bundle.spans) {
                let mut targets = machine
                    .meaning(instruction)
                    .branches
                    .iter()
                    .filter_map(|branch| branch_label(machine, instruction, branch));
                let Some(target) =
                    targets.find(|target| module.resolve(&target.name, at) == Some(header_label))
                else {
                    continue;
                };
                let Some(offset) = module.code(span).rfind(&target.name) else { continue };
                let span =
                    fugato_base::Span::new(span.start + offset, span.start + offset + target.name.len());
                let edit = Edit { span, text: self.labels.enter.clone() };
                edits.extend((!edits.contains(&edit)).then_some(edit));
            }
        }
        edits
    }

    fn fast_path(&self, pipeline: &Pipeline) -> Result<Vec<Item>, Refusal> {
        let (machine, labels, path) = (self.module.machine, &self.labels, &pipeline.path);
        let pushed = self.unwind.as_ref().map(|state| state.after_push(machine, path.frame.bytes));
        let mut saved = pushed.clone();
        if let Some(state) = &mut saved {
            path.frame.slots.iter().for_each(|&(reg, offset)| state.note_saved(machine, reg, offset));
        }
        let change = |from: &Option<UnwindState>, to: &Option<UnwindState>| {
            from.as_ref().zip(to.as_ref()).map_or(Vec::new(), |(from, to)| from.directives_to(to))
        };
        let re_established = change(&self.unwind_at_anchor, &self.unwind);
        let bracket =
            |directive: &str| (!re_established.is_empty()).then(|| Item::Directive(directive.to_owned()));
        let hint = format!(
            "fugato: kernel={} original={} in-flight={} unroll={}",
            labels.kernel, labels.original, pipeline.pace.in_flight, pipeline.pace.unroll
        );

        let mut items = vec![Item::Label(labels.fast.clone())];
        items.extend(bracket(".cfi_remember_state"));
        items.extend(re_established.iter().cloned());
        items.extend(bundles(&path.guards));
        items.extend(bundles(&path.frame.adjustment(machine, -1)?).chain(change(&self.unwind, &pushed)));
        items.extend(bundles(&path.frame.saves(machine)?).chain(change(&pushed, &saved)));
        items.extend(bundles(&path.prologue));
        items.extend([Item::Comment(hint), Item::Label(labels.kernel.clone())]);
        items.extend(bundles(&path.kernel).chain(bundles(&path.epilogue)));
        items.extend(bundles(&path.results));
        items.extend(bundles(&path.frame.restores(machine)?).chain(change(&saved, &pushed)));
        items.extend(bundles(&path.frame.adjustment(machine, 1)?).chain(change(&pushed, &self.unwind)));
        items.extend(bundles(&path.leave));
        items.extend(bracket(".cfi_restore_state"));
        Ok(items)
    }
}

fn bundles(code: &Code) -> impl Iterator<Item = Item> + use<> {
    code.clone().into_iter().map(Item::Bundle)
}

/// Names that the file does not use yet. They do not depend on its comments or blank lines.
fn labels(module: &Module, function: &Function, header: usize, own: &str) -> Labels {
    let number =
        module.functions.iter().position(|other| other.statements[0] == function.statements[0]).unwrap_or(0);
    let name = |role: &str| {
        let mut name = format!("{}fugato{number}_{header}_{role}", module.machine.syntax.local_prefix);
        while module.resolve(&name, 0).is_some() {
            name.push('_');
        }
        name
    };
    let is_nameable = own.starts_with(|c: char| !c.is_ascii_digit())
        && own.chars().all(|c| c.is_ascii_alphanumeric() || "._$".contains(c));
    let original = if is_nameable { own.to_owned() } else { name("original") };
    Labels { enter: name("enter"), original, fast: name("fast"), kernel: name("kernel"), done: name("done") }
}

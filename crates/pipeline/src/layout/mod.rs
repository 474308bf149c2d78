//! Where a fast path goes in the text.
//!
//! The original loop stays where it is. Only the trip-count test stands in its way; the rest goes behind the
//! function's last jump, with the unwind state of the loop set up again.

mod lead_in;

use fugato_asm::{Edit, Item, UnwindState, branch_label};
use fugato_machine::{Instruction, Operand};

use crate::emit::{self, FastPath, Labels};
use crate::flow::{self, Setting};
use crate::search::Pipeline;
use crate::site::{Recount, Site};
use crate::{Code, Refusal};

pub(crate) struct Layout<'a> {
    setting: Setting<'a>,
    pub labels: Labels,
    /// The statement that the fast path follows.
    anchor: usize,
    pub unwind: Option<UnwindState>,
    unwind_at_anchor: Option<UnwindState>,
}

impl<'a> Layout<'a> {
    pub fn new(setting: Setting<'a>) -> Result<Self, Refusal> {
        let Setting { module, function, graph, found, .. } = setting;
        let first = graph.blocks[found.header].statements[0];
        let label = module.statements[first].label().filter(|_| found.header > 0).ok_or(Refusal::NoRoom)?;
        // Code that is put before the label that ends a hardware loop would become a part of that loop.
        let labels_here =
            module.statements[first..].iter().take_while(|next| next.bundle().is_none()).count();
        if module.hardware_loops.iter().any(|other| (first..first + labels_here).contains(&other.end)) {
            return Err(Refusal::NoRoom);
        }
        let ends_flow = |block: &&fugato_asm::Block| {
            let last = module.statements[block.statements[block.statements.len() - 1]].bundle();
            last.into_iter()
                .flat_map(|bundle| &bundle.instructions)
                .map(|last| module.machine.form(last.form))
                .any(|last| last.meaning.ends_flow() && !last.names_loop_end)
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
        Ok(Self { setting, labels: labels(setting, label), anchor, unwind, unwind_at_anchor })
    }

    pub fn edits(&self, site: &Site, pipeline: &Pipeline) -> Result<Vec<Edit>, Refusal> {
        let (module, labels) = (self.setting.module, &self.labels);
        let sure = site.trip_count.unwrap_or(site.facts.fewest_trips());
        let test = emit::count_test(site, &labels.fast, pipeline.least_trip_count, sure)?;
        let (mut edits, mut items) = match site.recount {
            Some(recount) => (self.test_before_start(recount, &test)?, Vec::new()),
            None => self.test_before_header(&test, &pipeline.path)?,
        };
        let is_deleted =
            |inner: &Edit| edits.iter().any(|edit| edit.span.range().contains(&inner.span.start));
        edits.extend(Vec::from_iter(site.facts.used_up(module).into_iter().filter(|edit| !is_deleted(edit))));
        edits.extend(site.follower.map(|follower| self.label_block(follower, &labels.done)));

        items.push(Item::Label(labels.fast.clone()));
        if let Some(alignment) = &pipeline.alignment {
            items.extend(self.lead_in(site, (pipeline, alignment), &mut edits)?);
        }
        items.extend(self.fast_path(site, pipeline)?);
        edits.push(module.insert_after(self.anchor, &self.in_unwind_state_of_loop(items)));
        Ok(edits)
    }

    /// The edits that put the trip-count test in the loop's way, and what must stand before the fast path for that.
    fn test_before_header(&self, test: &Code, path: &FastPath) -> Result<(Vec<Edit>, Vec<Item>), Refusal> {
        let (Setting { module, graph, found, .. }, labels) = (self.setting, &self.labels);
        let first = graph.blocks[found.header].statements[0];
        let mut edits = self.retargeted_entries(first);
        let entered = (!edits.is_empty()).then(|| Item::Label(labels.enter.clone()));
        let mut items = Vec::from_iter(entered.into_iter().chain(bundles(test)));
        let is_always_fast = test.iter().flatten().any(|last| module.machine.meaning(last).ends_flow());
        if !(found.blocks.contains(&(found.header - 1)) && graph.blocks[found.header - 1].falls_through) {
            let alignments = module.statements[..first]
                .iter()
                .rev()
                .take_while(|before| before.directive().is_some_and(|directive| directive.is_alignment()));
            edits.push(module.insert_before(first - alignments.count(), &std::mem::take(&mut items)));
        } else if is_always_fast {
            // The loop falls into its own header, so the test cannot stand there.
            items.truncate(1);
        } else {
            items.extend(self.jump(&labels.original)?);
        }
        if module.statements[first].label() != Some(&labels.original) {
            edits.push(module.insert_before(first, &[Item::Label(labels.original.clone())]));
        }
        if is_always_fast && path.is_final && path.guards.is_empty() && found.blocks.len() == 1 {
            edits.extend(graph.blocks[found.header].bundles(module).map(|(at, _)| module.replace(at, &[])));
        }
        Ok((edits, items))
    }

    /// The same for a hardware loop that can only be entered through its start.
    fn test_before_start(
        &self,
        Recount { source, counter }: Recount,
        test: &Code,
    ) -> Result<Vec<Edit>, Refusal> {
        let (module, written) = (self.setting.module, self.setting.hardware_loop().ok_or(Refusal::NoRoom)?);
        let mut builder = emit::Builder::new(module.machine);
        builder.assign(counter, &source.into())?;
        let items =
            bundles(&builder.take()).chain(bundles(test)).chain([Item::Label(self.labels.original.clone())]);
        let mut edits = vec![module.insert_before(written.start, &Vec::from_iter(items))];
        if counter != source {
            edits.push(written.start_with(module, counter).ok_or(Refusal::NoRoom)?);
        }
        Ok(edits)
    }

    /// Puts a label where the block starts, ahead of anything else that is put there.
    fn label_block(&self, block: usize, name: &str) -> Edit {
        let (module, blocks) = (self.setting.module, &self.setting.graph.blocks);
        let label = [Item::Label(name.to_owned())];
        match blocks[block - 1].statements.last() {
            Some(&last) if self.setting.found.blocks.contains(&(block - 1)) && last != self.anchor => {
                module.insert_after(last, &label)
            }
            _ => module.insert_before(blocks[block].statements[0], &label),
        }
    }

    /// Jumps from outside the loop must meet the test too.
    fn retargeted_entries(&self, header_label: usize) -> Vec<Edit> {
        let Setting { module, graph, found, .. } = self.setting;
        let machine = module.machine;
        let entries =
            graph.blocks[found.header].predecessors.iter().filter(|block| !found.blocks.contains(block));
        let mut edits = Vec::new();
        for (at, bundle) in entries.filter_map(|&block| graph.blocks[block].bundles(module).next_back()) {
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

    fn in_unwind_state_of_loop(&self, mut items: Vec<Item>) -> Vec<Item> {
        let re_established = unwind_change(&self.unwind_at_anchor, &self.unwind);
        if !re_established.is_empty() {
            items.splice(
                ..0,
                [Item::Directive(".cfi_remember_state".into())].into_iter().chain(re_established),
            );
            items.push(Item::Directive(".cfi_restore_state".into()));
        }
        items
    }

    fn fast_path(&self, site: &Site, pipeline: &Pipeline) -> Result<Vec<Item>, Refusal> {
        let (machine, labels) = (self.setting.module.machine, &self.labels);
        let mut path = pipeline.path.clone();
        let pushed = self.unwind.as_ref().map(|state| state.after_push(machine, path.frame.bytes));
        let mut saved = pushed.clone();
        if let Some(state) = &mut saved {
            path.frame.slots.iter().for_each(|&(reg, offset)| state.note_saved(machine, reg, offset));
        }
        let exits = if site.exits > 0 { format!(" exits={}", site.exits) } else { String::new() };
        let hint = format!(
            "fugato: kernel={} original={} in-flight={} unroll={}{exits}",
            labels.kernel, labels.header, pipeline.pace.in_flight, pipeline.pace.unroll
        );
        let leave = (path.frame.bytes > 0 && !path.departures.is_empty()).then(|| labels.named("leave", 0));
        let departures = self.departures(&mut path, leave.as_ref().unwrap_or(&labels.original))?;

        let mut items = Vec::from_iter(bundles(&path.guards));
        items.extend(
            bundles(&path.frame.adjustment(machine, -1)?).chain(unwind_change(&self.unwind, &pushed)),
        );
        items.extend(bundles(&path.frame.saves(machine)?).chain(unwind_change(&pushed, &saved)));
        items.extend(bundles(&path.prologue));
        items.extend([Item::Comment(hint), Item::Label(labels.kernel.clone())]);
        items.extend(bundles(&path.kernel).chain(bundles(&path.epilogue)));
        items.extend(bundles(&path.results).chain(leave.map(Item::Label)));
        items.extend(bundles(&path.frame.restores(machine)?).chain(unwind_change(&saved, &pushed)));
        items
            .extend(bundles(&path.frame.adjustment(machine, 1)?).chain(unwind_change(&pushed, &self.unwind)));
        items.extend(bundles(&path.leave));
        if !departures.is_empty() {
            items.extend(unwind_change(&self.unwind, &saved).into_iter().chain(departures));
            items.extend(unwind_change(&saved, &self.unwind));
        }
        Ok(self.with_skip_labels(items))
    }

    /// Points each exit at its departure, which ends in a jump to `onward`. Exits with the same code share it.
    fn departures(&self, path: &mut FastPath, onward: &str) -> Result<Vec<Item>, Refusal> {
        let (departures, mut items) = (std::mem::take(&mut path.departures), Vec::new());
        for ((number, code), target) in departures.iter().enumerate().zip(path.exit_targets()) {
            let first = departures.iter().position(|other| other == code).unwrap_or(number);
            let label = if code.is_empty() { onward.to_owned() } else { self.labels.named("exit", first) };
            *target = Operand::label(&label);
            if first == number && !code.is_empty() {
                items.extend([Item::Label(label)].into_iter().chain(bundles(code)).chain(self.jump(onward)?));
            }
        }
        Ok(items)
    }

    fn with_skip_labels(&self, items: Vec<Item>) -> Vec<Item> {
        let mut labelled = Vec::new();
        for mut item in items {
            let skip = if let Item::Bundle(members) = &mut item { members.first_mut() } else { None };
            let target = skip
                .filter(|skip| flow::is_skip(skip))
                .and_then(|skip: &mut Instruction| skip.operands.last_mut());
            let label = target.map(|target| {
                let label = self.labels.named("skip", labelled.len());
                *target = Operand::label(&label);
                Item::Label(label)
            });
            labelled.extend([item].into_iter().chain(label));
        }
        labelled
    }
}

fn unwind_change(from: &Option<UnwindState>, to: &Option<UnwindState>) -> Vec<Item> {
    from.as_ref().zip(to.as_ref()).map_or(Vec::new(), |(from, to)| from.directives_to(to))
}

fn bundles(code: &Code) -> impl Iterator<Item = Item> + use<> {
    code.clone().into_iter().map(Item::Bundle)
}

/// Whether a label means the same from anywhere, and needs no quotes.
fn is_nameable(label: &str) -> bool {
    label.starts_with(|c: char| !c.is_ascii_digit())
        && label.chars().all(|c| c.is_ascii_alphanumeric() || "._$".contains(c))
}

/// Names that the file does not use yet. They do not depend on its comments or blank lines.
fn labels(setting: Setting, own: &str) -> Labels {
    let (Setting { module, function, .. }, header) = (setting, setting.found.header);
    let is_entered_by_start = setting.hardware_loop().is_some();
    let number =
        module.functions.iter().position(|other| other.statements[0] == function.statements[0]).unwrap_or(0);
    let mut stem = format!("{}fugato{number}_{header}_", module.machine.syntax.local_prefix);
    while module.resolve(&format!("{stem}kernel"), 0).is_some() {
        stem.push('_');
    }
    let name = |role: &str| format!("{stem}{role}");
    let original = if is_nameable(own) && !is_entered_by_start { own.to_owned() } else { name("original") };
    Labels {
        enter: name("enter"),
        header: if is_entered_by_start { own.to_owned() } else { original.clone() },
        original,
        fast: name("fast"),
        aligned: name("aligned"),
        kernel: name("kernel"),
        done: name("done"),
        stem,
    }
}

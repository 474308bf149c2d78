//! Hardware loops whose start names the label after the body, and whose end is not written.
//!
//! Passes know one kind of hardware loop: its start names the body's first bundle, and an instruction in the last
//! one branches back. So reading puts in that label and that instruction, and printing takes them out again.

use fugato_base::{Diagnostic, Span};
use fugato_machine::{Instruction, Machine, Operand, Reg, Symbol};
use rustc_hash::FxHashMap;

use crate::lexer::is_numeric_label;
use crate::{Edit, Item, Module, Statement, StatementKind};

/// Starts the name of a label that is not in the text. No assembler would take it.
const UNWRITTEN: &str = "<start>";

/// Each place is the number of a statement. The label of the body follows the start.
#[derive(Clone, Debug)]
pub struct HardwareLoop {
    pub start: usize,
    /// The label after the body, and its name as the start has it.
    pub end: usize,
    end_name: String,
}

impl HardwareLoop {
    /// The text of its start, with the count in another register.
    pub fn start_with(&self, module: &Module, count: Reg) -> Option<Edit> {
        let bundle = module.statements[self.start].bundle()?;
        let mut start = with_label(&bundle.instructions[0], &self.end_name);
        *start.operands.iter_mut().find(|operand| operand.reg().is_some())? = Operand::Reg(count);
        Some(Edit { span: bundle.spans[0], text: module.machine.print(&start) })
    }
}

/// The label of the instruction, if it starts such a loop.
pub(crate) fn label_of<'i>(machine: &Machine, instruction: &'i Instruction) -> Option<&'i Symbol> {
    instruction
        .operands
        .iter()
        .find_map(Operand::symbol)
        .filter(|_| machine.form(instruction.form).names_loop_end)
}

fn with_label(start: &Instruction, name: &str) -> Instruction {
    let relabel =
        |operand: &Operand| operand.symbol().map_or_else(|| operand.clone(), |_| Operand::label(name));
    Instruction { form: start.form, operands: start.operands.iter().map(relabel).collect() }
}

/// Puts in what the text leaves out. A start whose loop cannot be found counts as not described.
pub(crate) fn read(
    machine: &Machine,
    statements: &mut Vec<Statement>,
) -> Result<Vec<HardwareLoop>, Diagnostic> {
    let is_start = |member: &Instruction| machine.form(member.form).names_loop_end;
    let has_start =
        |statement: &Statement| statement.bundle().is_some_and(|own| own.instructions.iter().any(is_start));
    if !statements.iter().any(has_start) {
        return Ok(Vec::new());
    }
    label_bodies(machine, statements);
    let mut loops = Vec::new();
    for start in Vec::from_iter((0..statements.len()).filter(|&at| has_start(&statements[at]))) {
        let found = find_end(machine, statements, start);
        let (span, header) = (statements[start].span, statements.get(start + 1).and_then(Statement::label));
        let header = header.unwrap_or_default().to_owned();
        let StatementKind::Bundle(bundle) = &mut statements[start].kind else { continue };
        let Some(((found, last), end)) = found.zip(machine.one_instruction("hardware_loop_end", &[])) else {
            bundle.undescribed.push(span);
            continue;
        };
        bundle.instructions[0] = with_label(&bundle.instructions[0], &header);
        close(machine, &mut statements[last], end)?;
        loops.push(found);
    }
    Ok(loops)
}

/// Gives each body a label that can be named. One that is made up is the same in every version of the file.
fn label_bodies(machine: &Machine, statements: &mut Vec<Statement>) {
    let mut uses: FxHashMap<String, usize> = FxHashMap::default();
    let mut awaited: Option<String> = None;
    for statement in std::mem::take(statements) {
        let is_named = statement.label().is_some_and(|name| !is_numeric_label(name));
        if let Some(end) = awaited.take().filter(|_| !is_named) {
            let count = uses.entry(end.clone()).and_modify(|count| *count += 1).or_default();
            let kind = StatementKind::Label(format!("{UNWRITTEN}{end}/{count}"));
            statements.push(Statement {
                span: Span::new(statement.span.start, statement.span.start),
                kind,
                ..statement
            });
        }
        let first = statement.bundle().and_then(|bundle| bundle.instructions.first());
        awaited = first.and_then(|first| label_of(machine, first)).map(|end| end.name.clone());
        statements.push(statement);
    }
}

/// The loop that the statement starts, and its last bundle.
fn find_end(machine: &Machine, statements: &[Statement], start: usize) -> Option<(HardwareLoop, usize)> {
    let [instruction] = &statements[start].bundle()?.instructions[..] else { return None };
    let end_name = &label_of(machine, instruction).filter(|end| end.addend == 0)?.name;
    let defined = if is_numeric_label(end_name) { end_name.strip_suffix('f')? } else { end_name };
    let is_near = |at: &usize| statements[*at].section == statements[start].section;
    let end =
        (start..statements.len()).find(|&at| statements[at].label() == Some(defined)).filter(is_near)?;
    let last = (start + 1..end).filter(is_near).rfind(|&at| statements[at].bundle().is_some())?;
    Some((HardwareLoop { start, end, end_name: end_name.clone() }, last))
}

fn close(machine: &Machine, last: &mut Statement, end: Instruction) -> Result<(), Diagnostic> {
    let StatementKind::Bundle(bundle) = &mut last.kind else { return Ok(()) };
    match bundle.instructions.iter().position(|member| !machine.meaning(member).branches.is_empty()) {
        Some(at) if bundle.instructions[at] == end => {}
        Some(at) => {
            let message = "a branch cannot stand in the last bundle of a hardware loop";
            return Err(Diagnostic::at(bundle.spans[at], message));
        }
        None => {
            bundle.instructions.push(end);
            bundle.spans.push(Span::new(last.span.end, last.span.end));
        }
    }
    Ok(())
}

/// The items as they are written: each start names a new label, which follows the end of its loop.
pub(crate) fn as_written(machine: &Machine, items: &[Item]) -> Vec<Item> {
    let (mut written, mut open) = (Vec::new(), Vec::new());
    for item in items {
        let members = if let Item::Bundle(members) = item { &members[..] } else { &[] };
        if let Some(header) = members.first().and_then(|first| label_of(machine, first)) {
            let end = format!("{}_end", header.name);
            written.push(Item::Bundle(vec![with_label(&members[0], &end)]));
            open.push(end);
            continue;
        }
        written.push(item.clone());
        if members.iter().any(|member| machine.form(member.form).suffix) {
            written.extend(open.pop().map(Item::Label));
        }
    }
    written
}

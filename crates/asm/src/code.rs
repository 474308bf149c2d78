//! New code, before it is text.

use fugato_machine::meaning::{Branch, Node};
use fugato_machine::{Instruction, Machine, Symbol};

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Item {
    Label(String),
    /// On a core without bundles, one instruction.
    Bundle(Vec<Instruction>),
    Directive(String),
    Comment(String),
}

/// The label that a direct branch goes to.
pub fn branch_label<'a>(
    machine: &Machine,
    instruction: &'a Instruction,
    branch: &Branch,
) -> Option<&'a Symbol> {
    match machine.meaning(instruction).node(branch.target) {
        Node::Immediate(operand) => instruction.operands[operand].symbol(),
        _ => None,
    }
}

/// Whole lines, each with its line ending.
pub fn print_items(machine: &Machine, items: &[Item], newline: &str) -> String {
    let line = |item: &Item| match item {
        Item::Label(name) => format!("{name}:{newline}"),
        Item::Bundle(members) => format!("\t{}{newline}", print_bundle(machine, members, newline)),
        Item::Directive(text) => format!("\t{text}{newline}"),
        Item::Comment(text) => format!("\t{} {text}{newline}", machine.syntax.comment),
    };
    crate::hardware_loops::as_written(machine, items).iter().map(line).collect()
}

/// The text of a bundle that stands after one tab, without a final line ending.
pub fn print_bundle(machine: &Machine, members: &[Instruction], newline: &str) -> String {
    if let Some(joiner) = &machine.syntax.joiner {
        return machine.print_members(members).join(&format!(" {joiner} "));
    }
    if let Some(end) = &machine.syntax.bundle_end {
        // Such a bundle has no place for a suffix, which is implied by a label.
        let mut written =
            Vec::from_iter(members.iter().filter(|member| !machine.form(member.form).suffix).cloned());
        if written.is_empty() {
            written.extend(machine.one_instruction("nothing", &[]));
        }
        let lines = written.iter().map(|member| format!("{}{newline}\t", machine.print(member)));
        return lines.collect::<String>() + end;
    }
    let Some((open, close)) = machine.syntax.bundle else {
        let lines: Vec<String> =
            members.iter().map(|member| machine.print(member).replacen(' ', "\t", 1)).collect();
        return lines.join(&format!("{newline}\t"));
    };
    let (suffixes, inside): (Vec<_>, Vec<_>) =
        members.iter().partition(|member| machine.form(member.form).suffix);
    let inside: String =
        inside.iter().map(|member| format!("\t\t{}{newline}", machine.print(member))).collect();
    let suffixes: String = suffixes.iter().map(|suffix| format!(" {}", machine.print(suffix))).collect();
    format!("{open}{newline}{inside}\t{close}{suffixes}")
}

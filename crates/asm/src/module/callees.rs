//! Whether a call or a jump may stay within the file, where code may pass values in any register.

use fugato_machine::Instruction;
use fugato_machine::meaning::{Branch, Location, Node};

use super::{Module, Statement, StatementKind};
use crate::branch_label;

impl Module<'_> {
    /// Whether the name is a label or an assigned symbol of this file, as seen from statement `from`.
    pub fn defines(&self, name: &str, from: usize) -> bool {
        self.resolve(name, from).is_some() || self.assigned.contains(name)
    }

    /// Whether a call in statement `from` may pass values in any register. A call through a register may,
    /// if the file takes the address of any of its code.
    pub fn is_private_call(&self, instruction: &Instruction, call: &Branch, from: usize) -> bool {
        let takes_any = || (0..self.statements.len()).any(|at| self.takes_code_address(at));
        !self.machine.abi.holds_within_files
            && match branch_label(self.machine, instruction, call) {
                Some(callee) => self.defines(&callee.name, from),
                None => *self.takes_code_addresses.get_or_init(takes_any),
            }
    }

    /// The symbol that the statement gives a value.
    pub(super) fn assigned_name(&self, statement: &Statement) -> Option<&str> {
        let directive = statement.directive()?;
        let separator = match directive.name.as_str() {
            ".set" | ".equ" | ".equiv" => ',',
            _ if directive.arguments.starts_with('=') => '=',
            _ => return None,
        };
        self.code(statement.span).split_once(separator)?.0.split_whitespace().next_back()
    }

    fn takes_code_address(&self, at: usize) -> bool {
        let statement = &self.statements[at];
        let is_code = |label: usize| self.sections[self.statements[label].section].executable;
        match &statement.kind {
            _ if self.sections[statement.section].is_debug_information() => false,
            StatementKind::Label(_) => false,
            StatementKind::Directive(directive) => {
                (directive.emits_bytes() || self.assigned_name(statement).is_some())
                    && self.mentioned_labels(at).any(is_code)
            }
            StatementKind::Bundle(bundle) if !bundle.undescribed.is_empty() => {
                self.mentioned_labels(at).any(is_code)
            }
            StatementKind::Bundle(bundle) => {
                let names = bundle.instructions.iter().flat_map(|member| self.taken_symbols(member));
                names.filter_map(|name| self.resolve(name, at)).any(is_code)
            }
        }
    }

    /// Its symbols, but for the target of a branch and the start of a hardware loop.
    fn taken_symbols<'i>(&self, instruction: &'i Instruction) -> Vec<&'i str> {
        let meaning = self.machine.meaning(instruction);
        let is_taken = |operand: usize| {
            let is_it = |id| meaning.node(id) == Node::Immediate(operand);
            let mut fixed =
                meaning.writes.iter().filter(|write| matches!(write.port.location, Location::Fixed(_)));
            !meaning.branches.iter().any(|branch| is_it(branch.target))
                && !fixed.any(|write| is_it(write.value))
        };
        let taken = instruction.operands.iter().enumerate().filter(|&(at, _)| is_taken(at));
        taken.filter_map(|(_, operand)| operand.symbol()?.name.split('@').next()).collect()
    }
}

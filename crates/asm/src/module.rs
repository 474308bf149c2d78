//! An assembly file as a list of statements.

mod callees;
mod parser;

use std::borrow::Cow;
use std::sync::OnceLock;

use fugato_base::{Diagnostic, LineIndex, Span};
use fugato_machine::{Instruction, Machine, Reg};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::lexer::{self, is_numeric_label};
use crate::{Fact, Function, HardwareLoop, Section, facts, functions, hardware_loops};
use parser::Known;

/// In a comment, it stands before the registers that are read while a new value is on its way.
pub const OLD_VALUE_MARK: &str = "fugato: old=";

#[derive(Debug)]
pub struct Module<'a> {
    pub machine: &'a Machine,
    pub text: &'a str,
    pub statements: Vec<Statement>,
    pub sections: Vec<Section>,
    pub functions: Vec<Function>,
    pub facts: Vec<Fact>,
    /// The hardware loops whose start names their end.
    pub hardware_loops: Vec<HardwareLoop>,
    /// The text with its comments blanked.
    clean: String,
    /// The statements that define each label. Only a numeric label has several.
    labels: FxHashMap<String, Vec<usize>>,
    /// The symbols of `.set` and the like, any of which may be another name for a label.
    assigned: FxHashSet<String>,
    takes_code_addresses: OnceLock<bool>,
}

#[derive(Clone, Debug)]
pub struct Statement {
    pub span: Span,
    /// Counted from 1.
    pub line: usize,
    pub section: usize,
    pub kind: StatementKind,
}

#[derive(Clone, Debug)]
pub enum StatementKind {
    Label(String),
    Directive(Directive),
    Bundle(Bundle),
}

#[derive(Clone, Debug)]
pub struct Directive {
    /// In lower case, with its dot.
    pub name: String,
    pub arguments: String,
}

/// Instructions that issue together. On a core without bundles, one instruction.
#[derive(Clone, Debug, Default)]
pub struct Bundle {
    pub instructions: Vec<Instruction>,
    /// Where each of `instructions` stands.
    pub spans: Vec<Span>,
    /// Members that the description lacks, and text that may assemble to code that we cannot see.
    /// If there are any, the bundle may read, write and do anything.
    pub undescribed: Vec<Span>,
}

impl Statement {
    pub fn bundle(&self) -> Option<&Bundle> {
        if let StatementKind::Bundle(bundle) = &self.kind { Some(bundle) } else { None }
    }

    pub fn directive(&self) -> Option<&Directive> {
        if let StatementKind::Directive(directive) = &self.kind { Some(directive) } else { None }
    }

    pub fn label(&self) -> Option<&str> {
        if let StatementKind::Label(name) = &self.kind { Some(name) } else { None }
    }
}

impl Directive {
    pub fn is_alignment(&self) -> bool {
        matches!(self.name.as_str(), ".align" | ".p2align" | ".balign" | ".falign")
    }

    /// Whether it puts bytes into the section, which execution may run into.
    pub fn emits_bytes(&self) -> bool {
        const NAMES: &str = ".inst .byte .hword .half .short .word .long .int .quad .xword .dword .octa .2byte .4byte \
            .8byte .float .single .double .ascii .asciz .string .zero .space .skip .fill .incbin .include .ltorg .pool .org .nops";
        NAMES.split(' ').any(|name| name == self.name)
    }
}

impl<'a> Module<'a> {
    pub fn parse(text: &'a str, machine: &'a Machine) -> Result<Self, Diagnostic> {
        let lines = LineIndex::new(text);
        Self::parse_with_lines(text, machine, &|at| lines.line_at(at), Known::default())
    }

    /// Gives what [`Self::parse`] would, but sooner if `text` has many of this module's instructions.
    pub fn parse_rewrite(&self, text: &'a str) -> Result<Self, Diagnostic> {
        let bundles = self.statements.iter().filter_map(Statement::bundle);
        let members = bundles.flat_map(|bundle| bundle.spans.iter().zip(&bundle.instructions));
        // What the text of a conditional member means depends on its bundle.
        let members = members.filter(|(_, member)| self.machine.predicate_of(member).is_none());
        // The label that the start of a hardware loop holds may not be the one in its text.
        let members = members.filter(|(_, member)| !self.machine.form(member.form).names_loop_end);
        let known = members.map(|(&span, instruction)| (self.code(span), Cow::Borrowed(instruction)));
        let lines = LineIndex::new(text);
        Self::parse_with_lines(text, self.machine, &|at| lines.line_at(at), known.collect())
    }

    /// `line_at` gives the line that the user knows for a byte of the text.
    pub(crate) fn parse_with_lines(
        text: &'a str,
        machine: &'a Machine,
        line_at: &dyn Fn(usize) -> usize,
        known: Known,
    ) -> Result<Self, Diagnostic> {
        let clean = lexer::blank_comments(text, &machine.syntax)?;
        let (mut statements, sections) = parser::parse(machine, &clean, line_at, known)?;
        let hardware_loops = hardware_loops::read(machine, &mut statements)?;
        Self::of_statements(machine, (text, clean), statements, sections, hardware_loops)
    }

    /// The same file, read as other statements. Their spans still lie in its text.
    pub fn with_statements(&self, statements: Vec<Statement>) -> Result<Self, Diagnostic> {
        Self::of_statements(
            self.machine,
            (self.text, self.clean.clone()),
            statements,
            self.sections.clone(),
            Vec::new(),
        )
    }

    fn of_statements(
        machine: &'a Machine,
        (text, clean): (&'a str, String),
        statements: Vec<Statement>,
        sections: Vec<Section>,
        hardware_loops: Vec<HardwareLoop>,
    ) -> Result<Self, Diagnostic> {
        let labels = index_labels(&statements)?;
        let mut module = Self {
            machine,
            text,
            statements,
            sections,
            functions: Vec::new(),
            facts: Vec::new(),
            hardware_loops,
            clean,
            labels,
            assigned: FxHashSet::default(),
            takes_code_addresses: OnceLock::new(),
        };
        let assigned = module.statements.iter().filter_map(|statement| module.assigned_name(statement));
        module.assigned = assigned.map(str::to_owned).collect();
        module.functions = functions::find(&module);
        module.facts = facts::find(&module)?;
        Ok(module)
    }

    /// The text of a span, without comments.
    pub fn code(&self, span: Span) -> &str {
        &self.clean[span.range()]
    }

    /// The statement that defines the label, as seen from statement `from`. That matters for `1b` and `1f`.
    pub fn resolve(&self, name: &str, from: usize) -> Option<usize> {
        if !is_numeric_label(name) {
            return self.labels.get(name)?.first().copied();
        }
        let definitions = self.labels.get(name.strip_suffix(['b', 'f'])?)?;
        let following = definitions.partition_point(|&definition| definition <= from);
        definitions.get(if name.ends_with('f') { following } else { following.checked_sub(1)? }).copied()
    }

    /// The labels that a statement names, as the statements that define them.
    pub fn mentioned_labels(&self, statement: usize) -> impl Iterator<Item = usize> {
        let Statement { span, kind, .. } = &self.statements[statement];
        let spans: [&[Span]; 2] = match kind {
            StatementKind::Label(_) => [&[], &[]],
            StatementKind::Directive(_) => [std::slice::from_ref(span), &[]],
            StatementKind::Bundle(bundle) => [&bundle.spans, &bundle.undescribed],
        };
        // A function may be named like a mnemonic. What is described has its symbols as operands.
        let is_symbol = move |name: &&str| match kind {
            StatementKind::Bundle(bundle) if bundle.undescribed.is_empty() => {
                let mut operands = bundle.instructions.iter().flat_map(|instruction| &instruction.operands);
                operands.any(|operand| operand.symbol().is_some()) || !name.starts_with(char::is_alphabetic)
            }
            _ => true,
        };
        let names =
            spans.into_iter().flatten().flat_map(|&span| lexer::names(self.code(span))).filter(is_symbol);
        let starts_loop = self.hardware_loops.binary_search_by_key(&statement, |found| found.start).is_ok();
        names
            .filter_map(move |name| self.resolve(name, statement))
            .chain(starts_loop.then_some(statement + 1))
    }

    /// Whether a comment on the statement's lines says that it means to meet the register's old value.
    pub fn expects_old_value(&self, statement: usize, reg: Reg) -> bool {
        let span = self.statements[statement].span;
        let end = self.text[span.end..].find('\n').map_or(self.text.len(), |rest| span.end + rest);
        let lists =
            self.text[span.start..end].split(OLD_VALUE_MARK).skip(1).filter_map(|rest| rest.lines().next());
        let is_it = |name: &str| {
            self.machine.registers.find(&name.to_ascii_lowercase()).is_some_and(|own| own.0 == reg)
        };
        lists.flat_map(lexer::names).any(is_it)
    }

    /// Where a member of a bundle stands.
    pub fn member_span(&self, statement: usize, member: usize) -> Span {
        let statement = &self.statements[statement];
        statement.bundle().and_then(|bundle| bundle.spans.get(member).copied()).unwrap_or(statement.span)
    }

    /// A member's text and the line of its bundle, for a message about another place.
    pub fn describe_member(&self, statement: usize, member: usize) -> String {
        let words = Vec::from_iter(self.code(self.member_span(statement, member)).split_whitespace());
        format!("`{}` on line {}", words.join(" "), self.statements[statement].line)
    }

    /// Those that are not described count too. The end of a hardware loop, which is only a mark, does not.
    pub fn instruction_count(&self, function: &Function) -> usize {
        let bundles = function.statements.iter().filter_map(|&at| self.statements[at].bundle());
        let is_written = |own: &&Instruction| !self.machine.form(own.form).suffix;
        bundles
            .map(|bundle| bundle.instructions.iter().filter(is_written).count() + bundle.undescribed.len())
            .sum()
    }

    /// The line ending that the file uses.
    pub fn newline(&self) -> &'static str {
        lexer::newline(self.text)
    }
}

fn index_labels(statements: &[Statement]) -> Result<FxHashMap<String, Vec<usize>>, Diagnostic> {
    let mut labels: FxHashMap<String, Vec<usize>> = FxHashMap::default();
    for (index, statement) in statements.iter().enumerate() {
        let Some(name) = statement.label() else { continue };
        let definitions = labels.entry(name.to_owned()).or_default();
        if let Some(&first) = definitions.first().filter(|_| !is_numeric_label(name)) {
            let line = statements[first].line;
            return Err(Diagnostic::at(
                statement.span,
                format!("`{name}` is already defined on line {line}"),
            ));
        }
        definitions.push(index);
    }
    Ok(labels)
}

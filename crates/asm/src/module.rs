//! An assembly file as a list of statements.

mod joined;

use std::borrow::Cow;

use fugato_base::{Diagnostic, Span};
use fugato_machine::{Instruction, Machine, Reg};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::lexer::{self, first_word};
use crate::sections::{Section, Sections};
use crate::{Fact, Function, HardwareLoop, facts, functions, hardware_loops, malformed};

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
        Self::parse_with_lines(text, machine, &line_finder(text), Known::default())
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
        Self::parse_with_lines(text, self.machine, &line_finder(text), known.collect())
    }

    /// `line_at` gives the line that the user knows for a byte of the text.
    pub(crate) fn parse_with_lines(
        text: &'a str,
        machine: &'a Machine,
        line_at: &dyn Fn(usize) -> usize,
        known: Known,
    ) -> Result<Self, Diagnostic> {
        let clean = lexer::blank_comments(text, &machine.syntax)?;
        let mut parser = Parser {
            machine,
            clean: &clean,
            pieces: lexer::pieces(&clean, &machine.syntax).into_iter().peekable(),
            statements: Vec::new(),
            sections: Sections::new(),
            macros: FxHashSet::default(),
            line_at,
            known,
            undescribed: FxHashSet::default(),
        };
        while let Some(piece) = parser.pieces.next() {
            parser.statement(piece)?;
        }
        let (mut statements, sections) = (parser.statements, parser.sections.all);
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
        };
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
        if !name.starts_with(|c: char| c.is_ascii_digit()) {
            return self.labels.get(name)?.first().copied();
        }
        let definitions = self.labels.get(name.strip_suffix(['b', 'f'])?)?;
        let following = definitions.partition_point(|&definition| definition <= from);
        definitions.get(if name.ends_with('f') { following } else { following.checked_sub(1)? }).copied()
    }

    /// Whether a call from statement `from` may pass values in any register, as one within the file may.
    pub fn is_private_call(&self, callee: &str, from: usize) -> bool {
        !self.machine.abi.holds_within_files && self.resolve(callee, from).is_some()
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

fn line_finder(text: &str) -> impl Fn(usize) -> usize {
    let line_ends: Vec<usize> = text.match_indices('\n').map(|(at, _)| at).collect();
    move |at| 1 + line_ends.partition_point(|&end| end < at)
}

fn index_labels(statements: &[Statement]) -> Result<FxHashMap<String, Vec<usize>>, Diagnostic> {
    let mut labels: FxHashMap<String, Vec<usize>> = FxHashMap::default();
    for (index, statement) in statements.iter().enumerate() {
        let Some(name) = statement.label() else { continue };
        let definitions = labels.entry(name.to_owned()).or_default();
        if let Some(&first) = definitions.first().filter(|_| !name.starts_with(|c: char| c.is_ascii_digit()))
        {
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

/// The instructions that have been parsed, by their text.
pub(crate) type Known<'a> = FxHashMap<&'a str, Cow<'a, Instruction>>;

struct Parser<'a> {
    known: Known<'a>,
    /// Texts that fit no form. Finding that out is the slowest way to parse, and macros repeat texts.
    undescribed: FxHashSet<&'a str>,
    machine: &'a Machine,
    clean: &'a str,
    pieces: std::iter::Peekable<std::vec::IntoIter<Span>>,
    statements: Vec<Statement>,
    sections: Sections,
    macros: FxHashSet<String>,
    line_at: &'a dyn Fn(usize) -> usize,
}

impl<'a> Parser<'a> {
    fn text(&self, span: Span) -> &'a str {
        &self.clean[span.range()]
    }

    fn push(&mut self, span: Span, kind: StatementKind) {
        let line = (self.line_at)(span.start);
        self.statements.push(Statement { span, line, section: self.sections.current, kind });
    }

    fn push_undescribed(&mut self, span: Span) {
        self.push(span, StatementKind::Bundle(Bundle { undescribed: vec![span], ..Bundle::default() }));
    }

    fn statement(&mut self, mut span: Span) -> Result<(), Diagnostic> {
        while let Some((name, length)) = lexer::leading_label(self.text(span), self.machine) {
            self.push(Span::new(span.start, span.start + length), StatementKind::Label(name.to_owned()));
            let Some(rest) = lexer::trimmed(self.clean, Span::new(span.start + length, span.end)) else {
                return Ok(());
            };
            span = rest;
        }
        let text = self.text(span);
        let (word, rest) = first_word(text);
        if self.machine.syntax.bundle.is_some_and(|(open, _)| text.starts_with(open)) {
            self.bundle(span)
        } else if word.starts_with('.') || lexer::is_assignment(word, rest, &self.machine.syntax) {
            self.directive(span, Directive { name: word.to_ascii_lowercase(), arguments: rest.to_owned() })
        } else if let Some(joiner) = &self.machine.syntax.joiner {
            self.joined_bundle(span, joiner)
        } else if let Some(end) = &self.machine.syntax.bundle_end {
            self.ended_bundle(span, end)
        } else {
            let mut bundle = Bundle::default();
            self.member(span, &mut bundle)?;
            self.push(span, StatementKind::Bundle(bundle));
            Ok(())
        }
    }

    fn directive(&mut self, span: Span, directive: Directive) -> Result<(), Diagnostic> {
        if nesting_change(&directive.name) > 0 {
            let region = self.skip_region(span)?;
            if directive.name == ".macro" {
                self.push(region, StatementKind::Directive(directive));
            } else {
                self.push_undescribed(region);
            }
        } else if directive.emits_bytes() && self.sections.all[self.sections.current].executable {
            self.push(span, StatementKind::Directive(directive));
            self.push_undescribed(span);
        } else {
            self.sections.follow(&directive);
            self.push(span, StatementKind::Directive(directive));
        }
        Ok(())
    }

    /// Skips a macro, a repetition or a conditional in text that no [`crate::Source`] has expanded.
    fn skip_region(&mut self, opening: Span) -> Result<Span, Diagnostic> {
        let (mut piece, mut depth) = (opening, 0);
        loop {
            let text = self.text(piece);
            let (word, rest) = first_word(
                lexer::leading_label(text, self.machine)
                    .map_or(text, |(_, length)| text[length..].trim_start()),
            );
            if word.eq_ignore_ascii_case(".macro") {
                self.macros.insert(first_word(rest).0.to_ascii_lowercase());
            }
            depth += nesting_change(&word.to_ascii_lowercase());
            if depth == 0 {
                return Ok(Span::new(opening.start, piece.end));
            }
            piece =
                self.pieces.next().ok_or_else(|| Diagnostic::at(opening, "this directive is never ended"))?;
        }
    }

    fn bundle(&mut self, opening: Span) -> Result<(), Diagnostic> {
        let mut bundle = Bundle::default();
        let (open, close) = self.machine.syntax.bundle.unwrap_or_default();
        let mut end = loop {
            match self.pieces.next().map(|piece| (piece, self.text(piece))) {
                Some((piece, text)) if text.starts_with(close) => break piece.end,
                Some((piece, text)) if text.starts_with('.') => bundle.undescribed.push(piece),
                Some((piece, text)) if !text.starts_with(open) => self.member(piece, &mut bundle)?,
                _ => return Err(Diagnostic::at(opening, format!("this bundle has no `{close}`"))),
            }
        };
        let clean = self.clean;
        while let Some(suffixes) = self.pieces.next_if(|piece| clean[piece.range()].starts_with(':')) {
            self.suffixes(suffixes, &mut bundle);
            end = suffixes.end;
        }
        self.push_bundle(Span::new(opening.start, end), bundle);
        Ok(())
    }

    /// A bundle from its first member to its `end`. An end without members is nothing.
    fn ended_bundle(&mut self, first: Span, end: &str) -> Result<(), Diagnostic> {
        let (mut bundle, mut piece) = (Bundle::default(), first);
        while self.text(piece) != end {
            let text = self.text(piece);
            if let Some((name, _)) = lexer::leading_label(text, self.machine) {
                // It names the whole bundle, which must then stay as it is.
                self.push(Span::new(first.start, first.start), StatementKind::Label(name.to_owned()));
                bundle.undescribed.push(piece);
            } else if !text.starts_with('.') {
                self.member(piece, &mut bundle)?;
            } else if first_word(text).0 != ".loc" || text.contains("view") {
                // A plain line number may be lost when the bundle is rewritten, but nothing else.
                bundle.undescribed.push(piece);
            }
            let place =
                if self.machine.syntax.bundle_end_stands_alone { " on a line of its own" } else { "" };
            let unended = || Diagnostic::at(first, format!("this bundle has no `{end}`{place}"));
            piece = self.pieces.next().ok_or_else(unended)?;
        }
        if piece != first {
            self.push_bundle(Span::new(first.start, piece.end), bundle);
        }
        Ok(())
    }

    fn push_bundle(&mut self, span: Span, mut bundle: Bundle) {
        if writes_twice(&bundle, self.machine) {
            bundle.undescribed.push(span);
        }
        self.push(span, StatementKind::Bundle(bundle));
    }

    /// Takes the longest run of suffixes that is one form, again and again.
    fn suffixes(&self, mut span: Span, bundle: &mut Bundle) {
        while span.start < span.end {
            let text = self.text(span);
            let mut lengths = std::iter::once(text.len()).chain(text.rmatch_indices(':').map(|(at, _)| at));
            let Some((length, suffix)) =
                lengths.find_map(|length| Some((length, self.machine.parse(&text[..length]).ok()?)))
            else {
                return bundle.undescribed.push(span);
            };
            bundle.instructions.push(suffix);
            bundle.spans.push(Span::new(span.start, span.start + length));
            span.start += length;
        }
    }

    fn member(&mut self, span: Span, bundle: &mut Bundle) -> Result<(), Diagnostic> {
        let text = self.text(span);
        let (word, rest) = first_word(text);
        if self.macros.contains(&word.to_ascii_lowercase())
            || rest.starts_with(".req")
            || self.undescribed.contains(text)
        {
            bundle.undescribed.push(span);
            return Ok(());
        }
        let known = self.known.get(text).map(|known| Ok(Instruction::clone(known)));
        match known.unwrap_or_else(|| self.machine.parse(text)) {
            Ok(instruction) if self.machine.meaning(&instruction).is_unknown => bundle.undescribed.push(span),
            Ok(suffix)
                if self.machine.form(suffix.form).suffix && self.machine.syntax.bundle_end.is_some() =>
            {
                return Err(Diagnostic::at(span, "expected an instruction, a label or a directive"));
            }
            Ok(instruction) => {
                self.known.entry(text).or_insert_with(|| Cow::Owned(instruction.clone()));
                bundle.instructions.push(instruction);
                bundle.spans.push(span);
            }
            Err(mismatch) => match malformed::diagnose(text, span.start, mismatch, self.machine) {
                Some(error) => return Err(error),
                None => {
                    self.undescribed.insert(text);
                    bundle.undescribed.push(span);
                }
            },
        }
        Ok(())
    }
}

fn nesting_change(directive: &str) -> i32 {
    match directive {
        ".macro" | ".rept" | ".irp" | ".irpc" => 1,
        ".endm" | ".endmacro" | ".endr" | ".endif" => -1,
        _ => directive.starts_with(".if").into(),
    }
}

/// Some cores combine two writes to one register, which no meaning describes.
fn writes_twice(bundle: &Bundle, machine: &Machine) -> bool {
    let mut written = FxHashSet::default();
    let mut writes = bundle.instructions.iter().flat_map(|instruction| machine.writes(instruction));
    bundle.instructions.len() > 1 && writes.any(|(reg, write)| write.guard.is_none() && !written.insert(reg))
}

//! Reads the pieces of a text as labels, directives and bundles.

mod joined;

use std::borrow::Cow;

use fugato_base::{Diagnostic, Span};
use fugato_machine::{Instruction, Machine};
use rustc_hash::{FxHashMap, FxHashSet};

use super::{Bundle, Directive, Statement, StatementKind};
use crate::lexer::{self, first_word};
use crate::malformed;
use crate::sections::{Section, Sections};

/// The instructions that have been parsed, by their text.
pub(crate) type Known<'a> = FxHashMap<&'a str, Cow<'a, Instruction>>;

/// The statements of a text whose comments are blanked, and the sections that they lie in.
pub(super) fn parse<'a>(
    machine: &'a Machine,
    clean: &'a str,
    line_at: &'a dyn Fn(usize) -> usize,
    known: Known<'a>,
) -> Result<(Vec<Statement>, Vec<Section>), Diagnostic> {
    let mut parser = Parser {
        machine,
        clean,
        pieces: lexer::pieces(clean, &machine.syntax).into_iter().peekable(),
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
    Ok((parser.statements, parser.sections.all))
}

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

//! A text that was derived from another in whole lines, and the way back for changes to it.

use std::iter::Peekable;

use fugato_base::Span;
use imara_diff::{Algorithm, Diff, Hunk, HunkIter, InternedInput};

use crate::lexer;

/// An empty macro, whose uses keep `\@` counting as it did.
const COUNTER: &str = "fugato_count";

/// Lines of the source, and the lines of the derived text that stand for them.
struct Piece {
    source: Span,
    lines: u32,
    /// None for a copy.
    effects: Option<Effects>,
}

/// How source lines bear on the rest of the file, which must not notice when derived lines replace them.
#[derive(Default)]
pub(super) struct Effects {
    /// Statements that make the same definitions.
    pub definitions: String,
    /// The uses of macros, which `\@` counts.
    pub uses: usize,
    pub reads_count: bool,
}

/// The pieces cover both texts, in order.
#[derive(Default)]
pub(super) struct Layer {
    pub text: String,
    pieces: Vec<Piece>,
}

impl Layer {
    /// How much of the source is covered so far.
    pub fn covered(&self) -> usize {
        self.pieces.last().map_or(0, |piece| piece.source.end)
    }

    /// Takes over the source as it is, up to `end`.
    pub fn copy(&mut self, source: &str, end: usize) {
        self.push(end, &source[self.covered()..end], None);
    }

    /// Lets `text` stand for the source up to `end`.
    pub fn derive(&mut self, end: usize, text: &str, effects: Effects) {
        self.push(end, text, Some(effects));
    }

    fn push(&mut self, end: usize, text: &str, effects: Option<Effects>) {
        let lines = text.split_inclusive('\n').count() as u32;
        self.pieces.push(Piece { source: Span::new(self.covered(), end), lines, effects });
        self.text.push_str(text);
    }

    pub fn is_identity(&self) -> bool {
        self.pieces.iter().all(|piece| piece.effects.is_none())
    }

    /// The source, in which each piece that `changed` alters gives way to its new lines.
    pub fn carry_back(&self, source: &str, changed: &str) -> String {
        if changed == self.text {
            return source.to_owned();
        } else if self.is_identity() {
            return changed.to_owned();
        }
        let input = InternedInput::new(self.text.as_str(), changed);
        let diff = Diff::compute(Algorithm::Histogram, &input);
        let mut merger = Merger {
            input: &input,
            diff: &diff,
            hunks: diff.hunks().peekable(),
            newline: lexer::newline(source),
            lost_uses: 0,
            result: String::with_capacity(changed.len()),
        };
        let mut first = 0;
        for piece in &self.pieces {
            merger.piece(piece, first, source);
            first += piece.lines;
        }
        merger.add_lines(|_| true);
        merger.result
    }
}

struct Merger<'a> {
    input: &'a InternedInput<&'a str>,
    diff: &'a Diff,
    /// Those whose new lines are still to be written.
    hunks: Peekable<HunkIter<'a>>,
    newline: &'static str,
    /// Uses of macros that were expanded, and not yet made up for.
    lost_uses: usize,
    result: String,
}

impl Merger<'_> {
    fn piece(&mut self, piece: &Piece, first: u32, source: &str) {
        let lines = first..first + piece.lines;
        self.add_lines(|hunk| hunk.before == (first..first));
        let is_touched = lines.clone().any(|line| self.diff.is_removed(line))
            || self.hunks.peek().is_some_and(|hunk| lines.contains(&hunk.before.start));
        if !is_touched {
            if piece.effects.as_ref().is_some_and(|effects| effects.reads_count) {
                self.restore_count();
            }
            return self.write(&source[piece.source.range()]);
        }
        for line in lines {
            self.add_lines(|hunk| hunk.before.start == line);
            if !self.diff.is_removed(line) {
                self.write(self.input.interner[self.input.before[line as usize]]);
            }
        }
        if let Some(effects) = &piece.effects {
            self.write(&effects.definitions.replace('\n', self.newline));
            self.lost_uses += effects.uses;
        }
    }

    fn restore_count(&mut self) {
        let uses = std::mem::take(&mut self.lost_uses);
        if uses > 0 {
            let lines = format!(
                "\t.macro {COUNTER}\n\t.endm\n\t.rept {uses}\n\t{COUNTER}\n\t.endr\n\t.purgem {COUNTER}\n"
            );
            self.write(&lines.replace('\n', self.newline));
        }
    }

    fn add_lines(&mut self, is_due: impl Fn(&Hunk) -> bool) {
        while let Some(hunk) = self.hunks.next_if(&is_due) {
            hunk.after.for_each(|line| self.write(self.input.interner[self.input.after[line as usize]]));
        }
    }

    /// The source's last line may lack its line end.
    fn write(&mut self, lines: &str) {
        if !lines.is_empty() && !self.result.is_empty() && !self.result.ends_with('\n') {
            self.result.push_str(self.newline);
        }
        self.result.push_str(lines);
    }
}

//! Sets the output of the C preprocessor beside its input, line by line.
//!
//! A line that the preprocessor did not change is taken from the input, so it keeps its comments and layout.

use std::sync::Arc;

use fugato_machine::SyntaxRules;

use super::layer::{Effects, Layer};
use super::places::{LineBefore, SourceFile};
use crate::lexer;

pub struct Preprocessed {
    pub(super) name: String,
    source: String,
    layer: Layer,
    /// For each line of the text.
    pub(super) lines: Vec<LineBefore>,
}

/// Lines of the input that comments and backslashes join.
struct InputLine<'a> {
    raw: &'a str,
    clean: &'a str,
    end: usize,
    first_number: usize,
}

type OutputLine<'a> = (LineBefore, &'a str);

impl Preprocessed {
    /// `output` is what the preprocessor made of the file, with its line markers.
    pub fn new(file: SourceFile, output: &str, rules: &SyntaxRules) -> Self {
        let SourceFile { name, text: source } = file;
        // Text that the preprocessor skips need not be assembly.
        let clean = lexer::blank_comments(&source, rules).unwrap_or_else(|_| source.clone());
        let (inputs, outputs) = (input_lines(&source, &clean), output_lines(output));
        let mut builder =
            Builder { source: &source, layer: Layer::default(), lines: Vec::new(), silent_end: None };
        let (mut rest, mut held) = (&outputs[..], Vec::new());
        for (at, input) in inputs.iter().enumerate() {
            let next = inputs.get(at + 1).map_or(usize::MAX, |next| next.first_number);
            let (own, later) =
                rest.split_at(rest.iter().take_while(|(line, _)| line.root_line < next).count());
            rest = later;
            if own.is_empty() && input.is_blank() {
                held.push(input);
            } else if own.is_empty() {
                // Lines between two that vanish may be in a branch that is not taken, so they go with those.
                if builder.silent_end.is_none() {
                    builder.copy(&held);
                }
                held.clear();
                builder.silent_end = Some(input.end);
            } else {
                builder.copy(&std::mem::take(&mut held));
                builder.add(input, own);
            }
        }
        builder.copy(&held);
        let Builder { layer, lines, .. } = builder;
        Self { name, source, layer, lines }
    }

    /// What the assembler gets.
    pub fn text(&self) -> &str {
        &self.layer.text
    }

    /// The input with the changes that lead from the text to `rewritten`. It is right only if the
    /// preprocessor turns it into something that [`Preprocessed::reads_as`] the rewritten text.
    pub fn carry_back(&self, rewritten: &str) -> String {
        self.layer.carry_back(&self.source, rewritten)
    }

    pub fn reads_as(&self, text: &str, rules: &SyntaxRules) -> bool {
        lexer::same_statements(self.text(), text, rules)
    }
}

struct Builder<'a> {
    source: &'a str,
    layer: Layer,
    lines: Vec<LineBefore>,
    /// The end of the latest lines without output, until they are in the layer.
    silent_end: Option<usize>,
}

impl Builder<'_> {
    fn copy(&mut self, inputs: &[&InputLine]) {
        if let Some(end) = self.silent_end.take() {
            self.layer.derive(end, "", Effects::default());
        }
        for input in inputs {
            self.layer.copy(self.source, input.end);
            let numbers = (input.first_number..).take(input.raw.lines().count());
            self.lines.extend(numbers.map(|root_line| LineBefore { root_line, header: None }));
        }
    }

    fn add(&mut self, input: &InputLine, output: &[OutputLine]) {
        let is_same =
            |text: &str| matches!(output, [(_, only)] if only.split_whitespace().eq(text.split_whitespace()));
        if is_same(input.clean) || is_same(input.raw) {
            return self.copy(&[input]);
        }
        let newline = lexer::newline(self.source);
        let text: String = output.iter().flat_map(|(_, text)| [text, newline]).collect();
        self.layer.derive(input.end, &text, Effects::default());
        self.lines.extend(output.iter().map(|(line, _)| line.clone()));
    }
}

impl InputLine<'_> {
    /// Whether it has only comments, none of which could be a directive.
    fn is_blank(&self) -> bool {
        self.clean.trim().is_empty() && !self.raw.trim_start_matches('\u{feff}').trim_start().starts_with('#')
    }
}

fn input_lines<'a>(source: &'a str, clean: &'a str) -> Vec<InputLine<'a>> {
    let is_continued = |end: usize| source[..end - 1].trim_end_matches('\r').ends_with('\\');
    let ends = clean.match_indices('\n').map(|(at, _)| at + 1).filter(|&end| !is_continued(end));
    let (mut lines, mut start, mut first_number) = (Vec::new(), 0, 1);
    for end in ends.chain([source.len()]) {
        let raw = &source[start..end];
        lines.push(InputLine { raw, clean: &clean[start..end], end, first_number });
        (start, first_number) = (end, first_number + raw.lines().count());
    }
    lines.retain(|line| !line.raw.is_empty());
    lines
}

/// The lines that are neither blank nor markers.
fn output_lines(output: &str) -> Vec<OutputLine<'_>> {
    let mut lines = Vec::new();
    let (mut depth, mut file, mut number, mut root_line) = (0usize, Arc::<str>::from(""), 1usize, 1);
    for text in output.lines() {
        if let Some((next, name, flags)) = marker(text) {
            if depth == 0 {
                root_line = number;
            }
            match flags.split_whitespace().next() {
                Some("1") => depth += 1,
                Some("2") => depth = depth.saturating_sub(1),
                _ => {}
            }
            (file, number) = (Arc::from(name), next);
            continue;
        }
        if !text.trim().is_empty() {
            let header = (depth > 0).then(|| (file.clone(), number));
            lines.push((LineBefore { root_line: if depth == 0 { number } else { root_line }, header }, text));
        }
        number = number.saturating_add(1);
    }
    lines
}

/// The parts of `# 12 "file" 1`: the next line's number and file, and whether that is entered or resumed.
fn marker(line: &str) -> Option<(usize, &str, &str)> {
    let (number, rest) = line.strip_prefix("# ")?.split_once(" \"")?;
    let (name, flags) = rest.rsplit_once('"')?;
    Some((number.parse().ok()?, name, flags))
}

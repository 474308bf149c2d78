//! Where in the user's files a statement comes from.

use std::fmt;
use std::sync::Arc;

use fugato_base::{Diagnostic, LineIndex, Span};

/// An error lists this many of the uses that led to it, and the outermost.
const USES_SHOWN: usize = 3;

#[derive(Clone, Debug)]
pub struct SourceFile {
    /// What messages call it.
    pub name: String,
    pub text: String,
}

/// An error in one of the files that were read.
#[derive(Clone, Debug)]
pub struct SourceError {
    pub file: Arc<SourceFile>,
    /// Its span is in `file`.
    pub diagnostic: Diagnostic,
    /// The file and the line that the user knows. The C preprocessor makes them differ from the span's.
    pub name: String,
    pub line: usize,
}

impl fmt::Display for SourceError {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}:{}: {}", self.name, self.line, self.diagnostic)
    }
}

impl std::error::Error for SourceError {}

#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Place {
    /// File 0 is the root, which the user named.
    pub file: usize,
    pub span: Span,
    /// The use of a macro or of `.include` that brought the text here.
    pub used_at: Option<usize>,
}

/// Where a line stood before the C preprocessor.
#[derive(Clone, Debug)]
pub(super) struct LineBefore {
    /// The line of the root: the text's own, or that of its `#include`.
    pub root_line: usize,
    pub header: Option<(Arc<str>, usize)>,
}

pub(super) struct Places {
    files: Vec<(Arc<SourceFile>, LineIndex)>,
    /// For each line of the root, if that was preprocessed.
    lines_before: Vec<LineBefore>,
    uses: Vec<Place>,
}

impl Places {
    pub fn new(root: SourceFile, lines_before: Vec<LineBefore>) -> Self {
        let mut places = Self { files: Vec::new(), lines_before, uses: Vec::new() };
        places.add_file(root);
        places
    }

    pub fn add_file(&mut self, file: SourceFile) -> usize {
        let lines = LineIndex::new(&file.text);
        self.files.push((Arc::new(file), lines));
        self.files.len() - 1
    }

    pub fn add_use(&mut self, place: Place) -> usize {
        self.uses.push(place);
        self.uses.len() - 1
    }

    pub fn text(&self, file: usize) -> &str {
        &self.files[file].0.text
    }

    pub fn root_text(&self) -> &str {
        self.text(0)
    }

    /// The place itself, and then the uses that led to it.
    fn outwards(&self, place: Place) -> impl Iterator<Item = Place> {
        std::iter::successors(Some(place), |inner| Some(self.uses[inner.used_at?]))
    }

    fn line_as_read(&self, place: Place) -> usize {
        self.files[place.file].1.line_at(place.span.start)
    }

    fn line_before(&self, place: Place) -> Option<&LineBefore> {
        self.lines_before.get(self.line_as_read(place) - 1).filter(|_| place.file == 0)
    }

    fn name_and_line(&self, place: Place) -> (&str, usize) {
        let name = &self.files[place.file].0.name;
        match self.line_before(place) {
            Some(LineBefore { header: Some((header, line)), .. }) => (header, *line),
            Some(before) => (name, before.root_line),
            None => (name, self.line_as_read(place)),
        }
    }

    /// The innermost line of the root that has a part in the place.
    pub fn own_line(&self, place: Place) -> usize {
        let mut line = 1;
        for place in self.outwards(place).filter(|place| place.file == 0) {
            let before = self.line_before(place);
            line = before.map_or_else(|| self.line_as_read(place), |before| before.root_line);
            if before.is_none_or(|before| before.header.is_none()) {
                break;
            }
        }
        line
    }

    pub fn error(&self, place: Place, mut message: String) -> SourceError {
        let uses: Vec<Place> = self.outwards(place).skip(1).collect();
        for (_, &used) in uses.iter().enumerate().filter(|(at, _)| *at < USES_SHOWN || at + 1 == uses.len()) {
            let (name, line) = self.name_and_line(used);
            let note = format!("\nreached from {name}:{line}");
            if !message.ends_with(&note) {
                message += &note;
            }
        }
        let (name, line) = self.name_and_line(place);
        let file = self.files[place.file].0.clone();
        SourceError { file, diagnostic: Diagnostic::at(place.span, message), name: name.to_owned(), line }
    }

    pub fn unplaced(&self, message: String) -> SourceError {
        let file = self.files[0].0.clone();
        SourceError { name: file.name.clone(), file, diagnostic: Diagnostic::new(message), line: 1 }
    }
}

/// A stretch of the plain text, and where it comes from.
pub(super) struct Origin {
    pub plain: Span,
    pub place: Place,
    /// Whether both have the same bytes.
    pub is_copy: bool,
}

/// In the order of the plain text.
#[derive(Default)]
pub(super) struct Origins(pub Vec<Origin>);

impl Origins {
    fn find(&self, span: Span) -> Option<&Origin> {
        let ended = |origin: &Origin| origin.plain.end <= span.start;
        self.0.get(self.0.partition_point(ended)).or(self.0.last())
    }

    pub fn place(&self, span: Span) -> Place {
        let Some(origin) = self.find(span) else { return Place::default() };
        let Origin { plain, place, is_copy } = *origin;
        let moved = |at: usize| place.span.start + (at.clamp(plain.start, plain.end) - plain.start);
        if is_copy { Place { span: Span::new(moved(span.start), moved(span.end)), ..place } } else { place }
    }

    /// The plain statement around the span, if the user wrote it otherwise.
    pub fn changed_statement(&self, span: Span) -> Option<Span> {
        self.find(span).filter(|origin| !origin.is_copy).map(|origin| origin.plain)
    }
}

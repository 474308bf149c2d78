//! Finds the lines of a text by their offsets, and the reverse.

/// For a text that is asked about often. [`crate::Span::line_in`] needs no index, but scans the text.
#[derive(Clone, Debug)]
pub struct LineIndex {
    starts: Vec<usize>,
}

impl LineIndex {
    pub fn new(text: &str) -> Self {
        let later = text.match_indices('\n').map(|(at, _)| at + 1);
        Self { starts: std::iter::once(0).chain(later).collect() }
    }

    /// The line that holds the byte at that offset, counted from 1.
    pub fn line_at(&self, offset: usize) -> usize {
        self.starts.partition_point(|&start| start <= offset)
    }

    /// The offset at which a line starts, unless the text ends before it.
    pub fn start_of(&self, line: usize) -> Option<usize> {
        self.starts.get(line.saturating_sub(1)).copied()
    }
}

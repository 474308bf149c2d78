//! `fugato run --trace`: the timeline of issues and stalls.

use std::collections::BTreeMap;

use fugato_asm::{Module, Source};
use fugato_sim::Issue;

use super::report::{on_one_line, stall_summary};
use crate::cli::excerpt::printable;
use crate::cli::{Failure, tell, write_text};

/// So much is gathered before it is written.
const BLOCK_BYTES: usize = 1 << 16;

pub struct Timeline<'a> {
    source: &'a Source<'a>,
    module: &'a Module<'a>,
    /// Whether standard output is taken.
    is_aside: bool,
    /// The line and the text of each statement that has run.
    statements: BTreeMap<usize, String>,
    last_cycle: Option<u64>,
    pending: String,
    written: Result<(), Failure>,
}

impl<'a> Timeline<'a> {
    pub fn new(source: &'a Source<'a>, module: &'a Module<'a>, is_aside: bool) -> Self {
        let pending = "   cycle   line  issue\n".to_owned();
        Self {
            source,
            module,
            is_aside,
            statements: BTreeMap::new(),
            last_cycle: None,
            pending,
            written: Ok(()),
        }
    }

    /// What issues in the same cycle as the line above has no number.
    pub fn add(&mut self, Issue { cycle, statement, stalls }: Issue) {
        if stalls.total() > 0 {
            self.pending += &format!("{:17}... stall {}\n", "", stall_summary(&stalls));
        }
        let text = self.statements.entry(statement).or_insert_with(|| {
            let line = self.source.user_line(self.module.statements[statement].line);
            printable(&format!("{line:6}  {}", on_one_line(self.module, statement)))
        });
        let is_new = self.last_cycle.replace(cycle) != Some(cycle);
        self.pending += &format!("{:>8} {text}\n", if is_new { cycle.to_string() } else { String::new() });
        if self.pending.len() > BLOCK_BYTES {
            self.flush();
        }
    }

    pub fn finish(mut self) -> Result<(), Failure> {
        self.pending.push('\n');
        self.flush();
        self.written
    }

    fn flush(&mut self) {
        let text = std::mem::take(&mut self.pending);
        if self.is_aside {
            tell(&text);
        } else if self.written.is_ok() {
            self.written = write_text(None, &text);
        }
    }
}

//! What the rest of a function does with a region's variables.

use std::ops::Range;

use super::file::File;
use super::scope::{Kind, Symbol};

pub struct Function<'a> {
    pub name: String,
    file: &'a File<'a>,
    pub tokens: Range<usize>,
}

impl<'a> Function<'a> {
    pub fn new(file: &'a File<'a>, name: &str, tokens: Range<usize>) -> Self {
        Self { name: name.to_owned(), file, tokens }
    }

    fn mentions(&self, symbol: &Symbol) -> impl Iterator<Item = usize> {
        let (file, declared) = (self.file, symbol.declared);
        self.tokens.clone().filter(move |&at| at != declared && file.text(at) == file.text(declared))
    }

    /// Whether a pointer may reach a scalar.
    pub fn is_exposed(&self, symbol: &Symbol) -> bool {
        let is_addressed = |at: usize| {
            let sign = (0..at).rfind(|&before| self.file.text(before) != "(").unwrap_or(0);
            let before = sign.wrapping_sub(1);
            let is_operand = self.file.text(before) == "]"
                || (self.file.is_word(before) && self.file.text(before) != "return");
            self.file.text(sign) == "&" && !is_operand
        };
        symbol.kind == Kind::Static || self.mentions(symbol).any(is_addressed)
    }

    /// Whether a parameter still points into what was passed: it is at most stepped.
    pub fn is_unchanged(&self, symbol: &Symbol) -> bool {
        let is_assigned = |at: usize| self.file.text(at + 1) == "=" && self.file.text(at - 1) != "*";
        !self
            .mentions(symbol)
            .any(|at| is_assigned(at) || (self.file.text(at - 1) == "&" && self.file.text(at + 1) != "["))
    }

    /// Whether code outside those tokens may read what they leave in a scalar. A loop that starts by setting it does not.
    pub fn may_read_after(&self, symbol: &Symbol, region: &Range<usize>) -> bool {
        let file = self.file;
        let end_of = |keyword: usize| {
            let mut at = keyword;
            while !matches!(file.text(at), "{" | ";" | "") {
                at = file.partners.after(at);
            }
            file.partners.after(at) - 1
        };
        let own_loop = |at: usize| {
            let opener = (at.saturating_sub(4)..at).rfind(|&before| !file.is_word(before))?;
            let reads_itself = (at + 1..)
                .take_while(|&it| !matches!(file.text(it), ";" | ""))
                .any(|it| file.text(it) == file.text(at));
            let starts =
                [opener - 1, opener, at + 1].map(|it| file.text(it)) == ["for", "(", "="] && !reads_itself;
            starts.then(|| at..end_of(opener)).filter(|own| !own.contains(&region.start))
        };
        let mut covered = region.clone();
        let is_read = |at: usize| {
            if !covered.contains(&at) && !region.contains(&at) {
                covered = own_loop(at).unwrap_or_default();
            }
            !covered.contains(&at) && !region.contains(&at)
        };
        self.is_exposed(symbol) || self.mentions(symbol).any(is_read)
    }
}

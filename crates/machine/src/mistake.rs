//! What is wrong with a description, and where.
//!
//! Loading works on the merged table, so it blames a path of keys. Only once something is blamed are the
//! files read again, for the place of that path and of the word that the message quotes.

use std::ops::Range;

use fugato_base::{Diagnostic, Span};
use toml::Spanned;
use toml::de::{DeTable, DeValue};

use crate::inherit::{Part, Place};

/// Each holds a copy of its file.
pub(crate) const MOST_MISTAKES: usize = 200;

/// A mistake in one of a description's files.
#[derive(Clone, Debug)]
pub struct Mistake {
    pub place: Place,
    /// The text of that file, in which the diagnostic has its span.
    pub text: String,
    pub diagnostic: Diagnostic,
}

#[derive(Clone, Debug)]
pub(crate) struct Blame {
    /// Keys, and numbers in lists, from the top of the merged table.
    pub path: Vec<String>,
    pub message: String,
}

/// Collects the mistakes of a description, so that loading can go on past each.
#[derive(Debug, Default)]
pub(crate) struct Blames {
    pub all: Vec<Blame>,
    /// The names of what was left out because of a mistake. To miss one of them is no further mistake.
    pub lost: Vec<String>,
}

impl Blame {
    pub fn new(path: &[&str], message: impl Into<String>) -> Self {
        Self { path: path.iter().map(|&key| key.to_owned()).collect(), message: message.into() }
    }

    /// The words between backticks, the last first.
    fn quotes(&self) -> impl Iterator<Item = &str> {
        let quotes = Vec::from_iter(self.message.split('`').skip(1).step_by(2));
        quotes.into_iter().rev().filter(|quote| !quote.is_empty())
    }
}

/// A message that quotes a key such as `issue.buffered` blames that key.
impl From<String> for Blame {
    fn from(message: String) -> Self {
        let key = message.split('`').nth(1).unwrap_or_default();
        Self { path: key.split('.').map(str::to_owned).collect(), message }
    }
}

impl Blames {
    pub fn push(&mut self, blame: Blame) {
        let follows = blame.quotes().next().is_some_and(|quote| self.lost.iter().any(|name| name == quote));
        if !follows {
            self.all.push(blame);
        }
    }

    /// The value of the result, or else its error is blamed on that path.
    pub fn ok<T>(&mut self, path: &[&str], result: Result<T, String>) -> Option<T> {
        result.map_err(|message| self.push(Blame::new(path, message))).ok()
    }
}

impl Mistake {
    pub(crate) fn new(part: &Part, range: Range<usize>, message: impl Into<String>) -> Self {
        let diagnostic = Diagnostic::at(Span::new(range.start, range.end), message);
        Self { place: part.place.clone(), text: part.text.to_string(), diagnostic }
    }
}

/// The parts are in the order in which they were merged. Of the mistakes at one spot, the first is kept:
/// all members of a family make the same.
pub(crate) fn locate(mut blames: Vec<Blame>, parts: &[Part]) -> Vec<Mistake> {
    let tables =
        Vec::from_iter(parts.iter().map(|part| DeTable::parse_recoverable(&part.text).0.into_inner()));
    let mut spots = Vec::new();
    // The members of a large family would each be searched for.
    blames
        .dedup_by(|later, first| later.path == first.path && later.quotes().next() == first.quotes().next());
    for blame in blames.into_iter().take(10 * MOST_MISTAKES) {
        let (part, range) = match entry_at(&blame.path, &tables) {
            Some(entry) => (entry.part, entry.spot(&blame, &parts[entry.part].text)),
            None => (parts.len() - 1, 0..0),
        };
        spots.push((part, range, blame.message));
    }
    spots.sort_by_key(|(part, range, _)| {
        (matches!(parts[*part].place, Place::Builtin(_)), *part, range.start)
    });
    spots.dedup_by(|later, first| (later.0, &later.1) == (first.0, &first.1) && !first.1.is_empty());
    spots.truncate(MOST_MISTAKES);
    spots.into_iter().map(|(part, range, message)| Mistake::new(&parts[part], range, message)).collect()
}

/// What one file has at the start of a path.
struct Entry<'a> {
    part: usize,
    /// Its key, or the start of its value if it has none.
    head: Range<usize>,
    value: &'a Spanned<DeValue<'a>>,
    /// How many keys of the path lead to it.
    depth: usize,
}

/// Follows the first two keys as merging does: lists are joined, and in a table the last entry wins.
fn entry_at<'a>(path: &[String], tables: &'a [DeTable<'a>]) -> Option<Entry<'a>> {
    let section = |(part, table): (usize, &'a DeTable<'a>)| {
        let (key, value) = table.get_key_value(path.first()?.as_str())?;
        Some(Entry { part, head: key.span(), value, depth: 1 })
    };
    let mut sections = Vec::from_iter(tables.iter().enumerate().filter_map(section));
    let inner = path.get(1).and_then(|key| match key.parse() {
        Ok(number) if sections.iter().any(|section| section.value.get_ref().is_array()) => {
            sections.iter().flat_map(|section| section.children().into_iter().map(|(_, it)| it)).nth(number)
        }
        _ => sections.iter().rev().find_map(|section| section.child(key)),
    });
    inner.or(sections.pop())
}

impl<'a> Entry<'a> {
    fn children(&self) -> Vec<(String, Self)> {
        let entry = |head, value| Self { part: self.part, head, value, depth: self.depth + 1 };
        match self.value.get_ref() {
            DeValue::Table(table) => table
                .iter()
                .map(|(key, value)| (key.get_ref().to_string(), entry(key.span(), value)))
                .collect(),
            DeValue::Array(items) => {
                (0..).zip(items.iter()).map(|(at, it)| (format!("{at}"), entry(it.span(), it))).collect()
            }
            _ => Vec::new(),
        }
    }

    fn child(&self, key: &str) -> Option<Self> {
        self.children().into_iter().find(|(name, _)| name == key).map(|(_, child)| child)
    }

    /// The word that the message quotes, or else all that the path leads to.
    fn spot(&self, blame: &Blame, text: &str) -> Range<usize> {
        if let Some(child) = blame.path.get(self.depth).and_then(|key| self.child(key)) {
            return child.spot(blame, text);
        }
        if blame.message.starts_with("unknown key") {
            return self.head.clone();
        }
        let mut quotes = blame.quotes().filter(|&quote| blame.path.iter().all(|key| key != quote));
        quotes.find_map(|quote| self.find(quote, text)).unwrap_or_else(|| match self.value.get_ref() {
            DeValue::Table(_) | DeValue::Array(_) => self.head.clone(),
            _ => self.value.span(),
        })
    }

    /// Where a string within the value has the quote, and not as part of a longer word.
    fn find(&self, quote: &str, text: &str) -> Option<Range<usize>> {
        let DeValue::String(_) = self.value.get_ref() else {
            return self.children().iter().find_map(|(_, child)| child.find(quote, text));
        };
        let in_word = |c: char| c.is_alphanumeric() || c == '_';
        let (start, written) = (self.value.span().start, text.get(self.value.span())?);
        let stands_alone = |&at: &usize| {
            let joins_previous = quote.starts_with(in_word) && written[..at].ends_with(in_word);
            !(joins_previous || quote.ends_with(in_word) && written[at + quote.len()..].starts_with(in_word))
        };
        let at = written.match_indices(quote).map(|(at, _)| at).find(stands_alone)?;
        Some(start + at..start + at + quote.len())
    }
}

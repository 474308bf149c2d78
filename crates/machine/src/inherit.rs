//! Merges a description with all that it extends into one table.

use std::borrow::Cow;
use std::path::{Component, Path, PathBuf};

use toml::de::DeTable;
use toml::{Table, Value};

use crate::mistake::{Blame, MOST_MISTAKES, Mistake, locate};
use crate::{FORMAT_VERSION, builtin, builtin_names};

/// Gives the text of a file by its path from the folder of the user's description, or says why it cannot.
pub type ReadPart<'a> = &'a mut dyn FnMut(&Path) -> Result<String, String>;

/// Links can make one file look like ever new ones.
const MOST_PARTS: usize = 1000;

/// Where a file is. A path in `extends` leads to a file of the same kind.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Place {
    /// Its path among the built-in descriptions.
    Builtin(PathBuf),
    /// Its path from the folder of the user's description, for which itself it is empty.
    User(PathBuf),
}

/// One file of a description.
#[derive(Clone)]
pub(crate) struct Part<'a> {
    pub place: Place,
    pub text: Cow<'a, str>,
}

impl Place {
    pub(crate) fn of_builtin(name: &str) -> Self {
        Self::Builtin(PathBuf::from(format!("{name}.toml")))
    }

    /// The place of what a file at this place extends.
    fn parent(&self, name: &str) -> Self {
        match self {
            _ if !name.ends_with(".toml") => Self::of_builtin(name),
            Self::Builtin(path) => Self::Builtin(beside(path, name)),
            Self::User(path) => Self::User(beside(path, name)),
        }
    }
}

/// The path `name` as seen from the folder of `file`, without the `..` that can be resolved.
fn beside(file: &Path, name: &str) -> PathBuf {
    let mut path = file.parent().map(Path::to_path_buf).unwrap_or_default();
    for component in Path::new(name).components() {
        match component {
            Component::CurDir => {}
            Component::ParentDir if path.file_name().is_some() => drop(path.pop()),
            other => path.push(other),
        }
    }
    path
}

/// Merges what the file extends, each part once, and then the file itself. Also gives the parts in that order.
pub(crate) fn merge<'a>(file: Part<'a>, read: ReadPart) -> Result<(Table, Vec<Part<'a>>), Vec<Mistake>> {
    let mut merger =
        Merger { merged: Table::new(), parts: Vec::new(), seen: Vec::new(), mistakes: Vec::new() };
    merger.file(file, read);
    if merger.mistakes.is_empty() { Ok((merger.merged, merger.parts)) } else { Err(merger.mistakes) }
}

struct Merger<'a> {
    merged: Table,
    parts: Vec<Part<'a>>,
    seen: Vec<Place>,
    mistakes: Vec<Mistake>,
}

impl<'a> Merger<'a> {
    fn file(&mut self, part: Part<'a>, read: ReadPart) {
        let mut file: Table = match part.text.parse() {
            Ok(file) => file,
            Err(error) => return self.mistakes.extend(syntax_mistakes(&part, error)),
        };
        let mut blames = Vec::new();
        if file.remove("format").and_then(|format| format.as_integer()) != Some(FORMAT_VERSION.into()) {
            let message = format!("a description must say `format = {FORMAT_VERSION}`, before any table");
            blames.push(Blame::new(&["format"], message));
        }
        let parents = match file.remove("extends") {
            Some(Value::Array(parents)) => parents,
            other => Vec::from_iter(other),
        };
        for (number, parent) in parents.iter().enumerate() {
            let name = parent.as_str().ok_or_else(|| "`extends` takes a name or a list of names".to_owned());
            if let Err(message) = name.and_then(|name| self.extend(name, part.place.parent(name), read)) {
                blames.push(Blame::new(&["extends", &number.to_string()], message));
            }
        }
        if !blames.is_empty() {
            self.mistakes.extend(locate(blames, std::slice::from_ref(&part)));
        }
        for (key, value) in file {
            match (self.merged.get_mut(&key), value) {
                (Some(Value::Table(inherited)), Value::Table(own)) => inherited.extend(own),
                (Some(Value::Array(inherited)), Value::Array(own)) => inherited.extend(own),
                (_, value) => drop(self.merged.insert(key, value)),
            }
        }
        self.parts.push(part);
    }

    fn extend(&mut self, name: &str, place: Place, read: ReadPart) -> Result<(), String> {
        if self.seen.contains(&place) {
            return Ok(());
        }
        if self.seen.len() == MOST_PARTS {
            return Err(format!("a description may extend at most {MOST_PARTS} files"));
        }
        self.seen.push(place.clone());
        let text = match &place {
            Place::Builtin(path) => builtin::source_at(path).ok_or_else(|| unknown(name))?.into(),
            Place::User(path) => read(path)?.into(),
        };
        self.file(Part { place, text }, read);
        Ok(())
    }
}

/// The first of each line, since the parser stumbles again before it recovers. From a wrong bracket it never does.
fn syntax_mistakes(part: &Part, first: toml::de::Error) -> Vec<Mistake> {
    let mut errors = DeTable::parse_recoverable(&part.text).1;
    errors.insert(0, first);
    let start = |error: &toml::de::Error| error.span().unwrap_or_default().start;
    errors.sort_by_key(start);
    errors.dedup_by(|later, first| {
        part.text.get(start(first)..start(later)).is_none_or(|it| !it.contains('\n'))
    });
    let loses_track = |error: &toml::de::Error| {
        ["array", "inline", "unclosed"].iter().any(|it| error.message().contains(it))
    };
    errors.truncate(
        errors.iter().position(loses_track).map_or(MOST_MISTAKES, |last| MOST_MISTAKES.min(last + 1)),
    );
    errors.iter().map(|error| Mistake::new(part, error.span().unwrap_or_default(), error.message())).collect()
}

fn unknown(name: &str) -> String {
    let cores = Vec::from_iter(builtin_names()).join(", ");
    format!(
        "`extends` names \"{name}\", which is not a built-in description, such as common, {cores}; \
         a file's name ends in .toml"
    )
}

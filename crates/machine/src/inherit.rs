//! Merges a description with all that it extends into one table.

use std::path::{Component, Path, PathBuf};

use fugato_base::{Diagnostic, Span};
use toml::{Table, Value};

use crate::{FORMAT_VERSION, builtin};

/// Gives the text of a file by its path from the folder of the user's description, or says why it cannot.
pub type ReadPart<'a> = &'a mut dyn FnMut(&Path) -> Result<String, String>;

/// Links can make one file look like ever new ones.
const MAX_PARTS: usize = 1000;

/// Where a file is. A path in `extends` leads to a file of the same kind.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Place {
    /// Its path among the built-in descriptions.
    Builtin(PathBuf),
    /// Its path from the folder of the user's description.
    User(PathBuf),
}

impl Place {
    pub fn of_builtin(name: &str) -> Self {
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

/// Merges what the file extends, each part once, and then the file itself.
pub(crate) fn merge(text: &str, place: &Place, read: ReadPart) -> Result<Table, Diagnostic> {
    let mut merger = Merger { merged: Table::new(), seen: Vec::new(), read };
    merger.file(text, place)?;
    Ok(merger.merged)
}

struct Merger<'a> {
    merged: Table,
    seen: Vec<Place>,
    read: ReadPart<'a>,
}

impl Merger<'_> {
    fn file(&mut self, text: &str, place: &Place) -> Result<(), Diagnostic> {
        let mut file: Table = text.parse().map_err(|error: toml::de::Error| Diagnostic {
            message: error.message().to_owned(),
            span: error.span().map(|range| Span::new(range.start, range.end)),
        })?;
        if file.remove("format").and_then(|format| format.as_integer()) != Some(FORMAT_VERSION.into()) {
            return Err(Diagnostic::new(format!("a description must say `format = {FORMAT_VERSION}`")));
        }
        let parents = match file.remove("extends") {
            Some(Value::Array(parents)) => parents,
            other => Vec::from_iter(other),
        };
        for parent in parents {
            let name = parent.as_str().ok_or_else(|| Diagnostic::new(unknown(&parent.to_string())))?;
            self.part(name, place.parent(name))?;
        }
        for (key, value) in file {
            match (self.merged.get_mut(&key), value) {
                (Some(Value::Table(inherited)), Value::Table(own)) => inherited.extend(own),
                (Some(Value::Array(inherited)), Value::Array(own)) => inherited.extend(own),
                (_, value) => drop(self.merged.insert(key, value)),
            }
        }
        Ok(())
    }

    fn part(&mut self, name: &str, place: Place) -> Result<(), Diagnostic> {
        if self.seen.contains(&place) {
            return Ok(());
        }
        if self.seen.len() == MAX_PARTS {
            return Err(Diagnostic::new(format!("a description may extend at most {MAX_PARTS} files")));
        }
        self.seen.push(place.clone());
        match &place {
            Place::Builtin(path) => {
                let text = builtin::source_at(path).ok_or_else(|| unknown(&format!("\"{name}\"")));
                self.file(text.map_err(Diagnostic::new)?, &place)
            }
            Place::User(path) => {
                let text = (self.read)(path).map_err(Diagnostic::new)?;
                self.file(&text, &place).map_err(|mistake| {
                    let line = mistake.span.map(|span| format!(":{}", span.line_in(&text)));
                    let line = line.unwrap_or_default();
                    Diagnostic::new(format!("{}{line}: {}", path.display(), mistake.message))
                })
            }
        }
    }
}

fn unknown(name: &str) -> String {
    format!("`extends` names {name}, which is not a built-in description")
}

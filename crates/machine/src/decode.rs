//! Reads the merged table as a [`Description`], and goes on past each key that does not fit the schema.

use serde_path_to_error::Segment;
use toml::{Table, Value};

use crate::mistake::{Blame, Blames};
use crate::schema::Description;

/// Each mistake costs another reading of the whole table.
const MOST_READINGS: usize = 100;
/// A key of an entry of a section.
const DEEPEST_REMOVAL: usize = 3;
/// Every instruction depends on these sections, so nothing is checked without one of their entries.
const FOUNDATIONS: [&str; 2] = ["files", "classes"];

const REQUIRED: [&str; 9] =
    ["name", "syntax", "memory", "files", "classes", "abi", "resources", "timings", "instructions"];
/// Serde's words, and those of someone who writes TOML.
const WORDS: [(&str, &str); 8] = [
    ("unknown field", "unknown key"),
    ("missing field", "missing key"),
    ("map, expected a sequence", "a table, expected a list; a list of tables has headers in double brackets"),
    ("sequence", "list"),
    ("type: map", "type: table"),
    ("expected a map", "expected a table"),
    ("expected i32", "expected a whole number"),
    ("expected u32", "expected a whole number that is not negative"),
];

/// The entries of lists that were removed, in order, each by its section and its number at the time.
#[derive(Default)]
pub(crate) struct Removed(Vec<(String, usize)>);

impl Removed {
    /// Makes the path count the entries that have been removed.
    pub fn restore(&self, path: &mut [String]) {
        if let [section, key, ..] = path
            && let Ok(number) = key.parse::<usize>()
        {
            let own = self.0.iter().rev().filter(|(name, _)| name == section);
            *key = own.fold(number, |number, &(_, gap)| number + usize::from(number >= gap)).to_string();
        }
    }
}

pub(crate) fn read(table: Table) -> Result<Description, Blame> {
    serde_path_to_error::deserialize(table).map_err(|error| {
        let key = |segment: &Segment| match segment {
            Segment::Seq { index } => index.to_string(),
            other => other.to_string(),
        };
        let reword = |message: String, &(usual, own): &(&str, &str)| message.replace(usual, own);
        let message = WORDS.iter().fold(error.inner().message().trim().to_owned(), reword);
        Blame { path: error.path().iter().map(key).collect(), message }
    })
}

/// What is left of the description without the keys at fault, unless that is too little to check.
pub(crate) fn read_leniently(mut table: Table, blames: &mut Blames) -> Option<(Description, Removed)> {
    let mut removed = Removed::default();
    let missing = Vec::from_iter(
        REQUIRED.iter().filter(|&&key| !table.contains_key(key)).map(|key| format!("`{key}`")),
    );
    if !missing.is_empty() {
        blames.all.push(Blame::new(&[], format!("the description lacks {}", missing.join(", "))));
    }
    // The tables that lost a key. They may well miss it afterwards.
    let mut damaged: Vec<Vec<String>> = vec![Vec::new()];
    for _ in 0..MOST_READINGS {
        let mut blame = match read(table.clone()) {
            Ok(description) => {
                let is_sound = removed.0.iter().all(|(section, _)| !FOUNDATIONS.contains(&section.as_str()));
                return is_sound.then_some((description, removed));
            }
            Err(blame) => blame,
        };
        let is_unknown = blame.message.starts_with("unknown key");
        // An entry of a list goes whole, since without the value that was meant it would be wrong in other ways.
        let is_listed =
            blame.path.first().and_then(|section| table.get(section)).is_some_and(Value::is_array);
        let depth = DEEPEST_REMOVAL - usize::from(is_listed && !is_unknown);
        let path = Vec::from_iter(blame.path.iter().take(depth).cloned());
        removed.restore(&mut blame.path);
        if !(blame.message.starts_with("missing key") && damaged.contains(&blame.path)) {
            blames.all.push(blame.clone());
        }
        let depth = remove(&mut table, &path, &mut removed)?;
        damaged.push(blame.path[..depth - 1].to_vec());
        blames.lost.extend(
            path.get(1).filter(|key| depth == 2 && !is_unknown && key.parse::<usize>().is_err()).cloned(),
        );
    }
    None
}

/// Removes what the path leads to, or the key that holds the list which has it. Gives the depth of that.
fn remove(table: &mut Table, path: &[String], removed: &mut Removed) -> Option<usize> {
    let (key, rest) = path.split_first()?;
    let number = rest.first().and_then(|key| key.parse::<usize>().ok());
    match (table.get_mut(key)?, number) {
        (Value::Table(inner), _) if !rest.is_empty() => Some(1 + remove(inner, rest, removed)?),
        (Value::Array(items), Some(number)) if items.get(number)?.is_table() => {
            if let (Value::Table(inner), [_, ..]) = (&mut items[number], &rest[1..]) {
                return Some(2 + remove(inner, &rest[1..], removed)?);
            }
            items.remove(number);
            removed.0.push((key.clone(), number));
            Some(2)
        }
        _ => table.remove(key).map(|_| 1),
    }
}

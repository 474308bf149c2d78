//! Reads a problem from its line. An unknown field is an error, so that a misspelt one is never ignored.

use std::collections::BTreeMap;
use std::fmt;
use std::marker::PhantomData;

use serde::de::{Error as _, MapAccess, Visitor};
use serde::{Deserialize, Deserializer};

use super::Request;
use crate::{
    Arc, Error, MAX_TABLE_CYCLES, Operation, Problem, RegisterClass, ReservationTable, Resource, Usage, Value,
};

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "a problem")]
struct ProblemText {
    #[serde(default)]
    name: String,
    objective: Option<String>,
    #[serde(default)]
    resources: Entries<u32>,
    #[serde(default)]
    registers: Entries<Option<u32>>,
    #[serde(default)]
    values: Entries<ValueText>,
    operations: Vec<OperationText>,
    #[serde(default)]
    arcs: Vec<ArcText>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "a value")]
struct ValueText {
    class: String,
    size: Option<u32>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "an operation")]
struct OperationText {
    name: String,
    uses: Option<Entries<u32>>,
    table: Option<Vec<Entries<u32>>>,
    alternatives: Option<Vec<AlternativeText>>,
    duration: Option<u32>,
    release: Option<i64>,
    deadline: Option<i64>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "an alternative")]
struct AlternativeText {
    uses: Option<Entries<u32>>,
    table: Option<Vec<Entries<u32>>>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "an arc")]
struct ArcText {
    from: String,
    to: String,
    latency: i64,
    #[serde(default)]
    distance: u32,
    value: Option<String>,
}

/// An object's entries, in the order written. No name is repeated.
struct Entries<T>(Vec<(String, T)>);

impl<T> Default for Entries<T> {
    fn default() -> Self {
        Self(Vec::new())
    }
}

impl<'de, T: Deserialize<'de>> Deserialize<'de> for Entries<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(EntriesVisitor(PhantomData))
    }
}

struct EntriesVisitor<T>(PhantomData<T>);

impl<'de, T: Deserialize<'de>> Visitor<'de> for EntriesVisitor<T> {
    type Value = Entries<T>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Self::Value, A::Error> {
        let entries = Entries(std::iter::from_fn(|| map.next_entry().transpose()).collect::<Result<_, _>>()?);
        entries.names("key").map_err(A::Error::custom)?;
        Ok(entries)
    }
}

impl<T> Entries<T> {
    fn names(&self, noun: &'static str) -> Result<Names<'_>, Error> {
        Names::new(noun, self.0.iter().map(|(name, _)| name.as_str()))
    }
}

/// The things of one kind, by name.
struct Names<'a> {
    noun: &'static str,
    indices: BTreeMap<&'a str, usize>,
}

impl<'a> Names<'a> {
    fn new(noun: &'static str, names: impl Iterator<Item = &'a str>) -> Result<Self, Error> {
        let mut indices = BTreeMap::new();
        for (index, name) in names.enumerate() {
            if indices.insert(name, index).is_some() {
                return Err(Error::Invalid(format!("duplicate {noun} `{name}`")));
            }
        }
        Ok(Self { noun, indices })
    }

    fn find(&self, name: &str, user: impl Fn() -> String) -> Result<usize, Error> {
        let unknown = || Error::Invalid(format!("{} names the unknown {} `{name}`", user(), self.noun));
        self.indices.get(name).copied().ok_or_else(unknown)
    }
}

/// Reads one line.
///
/// # Errors
/// [`Error::Invalid`] for malformed JSON, with its column, and for an unknown or repeated name.
pub fn parse(line: &str) -> Result<Request, Error> {
    if !line.trim_start().starts_with('{') {
        return Err(Error::Invalid("expected a problem: one JSON object, all on one line".into()));
    }
    let text: ProblemText = serde_json::from_str(line)
        .map_err(|error| Error::Invalid(error.to_string().replace(" at line 1 column ", " at column ")))?;
    let objective = match text.objective.as_deref() {
        None | Some("period") => None,
        Some(name) => Some(name.parse().map_err(|message| Error::Invalid(format!("{message}, period")))?),
    };
    Ok(Request { problem: text.resolve()?, name: text.name, objective })
}

impl ProblemText {
    fn resolve(&self) -> Result<Problem, Error> {
        let resources = self.resources.names("resource")?;
        let classes = self.registers.names("register class")?;
        let values = self.values.names("value")?;
        let operations =
            Names::new("operation", self.operations.iter().map(|operation| operation.name.as_str()))?;
        let value = |(name, value): &(String, ValueText)| {
            Ok(Value {
                class: classes.find(&value.class, || format!("value `{name}`"))?,
                size: value.size.unwrap_or(1),
            })
        };
        Ok(Problem {
            resources: self
                .resources
                .0
                .iter()
                .map(|(name, capacity)| Resource { name: name.clone(), capacity: *capacity })
                .collect(),
            register_classes: self
                .registers
                .0
                .iter()
                .map(|(name, limit)| RegisterClass { name: name.clone(), limit: *limit })
                .collect(),
            operations: self
                .operations
                .iter()
                .map(|operation| operation.resolve(&resources))
                .collect::<Result<_, _>>()?,
            values: self.values.0.iter().map(value).collect::<Result<_, Error>>()?,
            arcs: self.arcs.iter().map(|arc| arc.resolve(&operations, &values)).collect::<Result<_, _>>()?,
        })
    }
}

impl ArcText {
    fn resolve(&self, operations: &Names, values: &Names) -> Result<Arc, Error> {
        let user = || format!("the arc from `{}` to `{}`", self.from, self.to);
        Ok(Arc {
            from: operations.find(&self.from, user)?,
            to: operations.find(&self.to, user)?,
            latency: self.latency,
            distance: self.distance,
            value: self.value.as_ref().map(|name| values.find(name, user)).transpose()?,
        })
    }
}

impl OperationText {
    fn resolve(&self, resources: &Names) -> Result<Operation, Error> {
        let common = self.reservations(&self.uses, &self.table, resources)?;
        let alternative = |text: &AlternativeText| {
            Ok([common.clone(), self.reservations(&text.uses, &text.table, resources)?].concat())
        };
        let alternatives = match self.alternatives.as_deref() {
            None if self.uses.is_none() && self.table.is_none() => Vec::new(),
            None => vec![common],
            Some([]) => {
                return Err(Error::Invalid(format!(
                    "operation `{}` has an empty list of alternatives",
                    self.name
                )));
            }
            Some(texts) => texts.iter().map(alternative).collect::<Result<_, Error>>()?,
        };
        let longest = alternatives.iter().flatten().map(|usage| usage.cycle + 1).max();
        let duration = self.duration.or(longest).unwrap_or(1);
        Ok(Operation {
            name: self.name.clone(),
            alternatives,
            duration,
            release: self.release,
            deadline: self.deadline,
        })
    }

    /// `uses` in every cycle of the duration, and each row of `table` in its own.
    fn reservations(
        &self,
        uses: &Option<Entries<u32>>,
        table: &Option<Vec<Entries<u32>>>,
        resources: &Names,
    ) -> Result<ReservationTable, Error> {
        let user = || format!("operation `{}`", self.name);
        let cycles = self.duration.unwrap_or(1).max(1);
        if uses.is_some() && cycles > MAX_TABLE_CYCLES {
            return Err(Error::Invalid(format!(
                "{} holds resources for {cycles} cycles, beyond the limit of {MAX_TABLE_CYCLES}",
                user()
            )));
        }
        let held = uses.iter().flat_map(|row| (0..cycles).map(move |cycle| (cycle, row)));
        let mut usages = Vec::new();
        for (cycle, row) in held.chain((0..).zip(table.iter().flatten())) {
            for (name, amount) in &row.0 {
                usages.push(Usage { resource: resources.find(name, user)?, cycle, amount: *amount });
            }
        }
        Ok(usages)
    }
}

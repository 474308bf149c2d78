//! What a run found, as text and as JSON.

use std::cmp::Reverse;

use fugato_asm::Module;
use fugato_machine::meaning::float;
use fugato_sim::{Kind, Profile, Stalls, Value};
use serde::{Serialize, Serializer};
use serde_json::json;

use super::array::{Array, letter};
use crate::cli::excerpt::printable;

const VALUES_SHOWN: usize = 6;
const STALLING_LINES_SHOWN: usize = 5;

pub struct Outcome {
    pub cost: Cost,
    pub result: Option<Value>,
    pub buffers: Vec<(String, Array)>,
}

pub enum Cost {
    Simulated { profile: Profile, core: String, stalling_lines: Vec<Row> },
    Interpreted { operations: u64 },
}

/// A label and a value.
type Row = (String, String);

#[derive(Serialize)]
struct JsonOutcome<'a> {
    cycles: Option<u64>,
    result: Option<serde_json::Value>,
    buffers: Vec<&'a Array>,
    #[serde(flatten)]
    details: serde_json::Value,
}

impl Serialize for Array {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(self.values().map(json_number))
    }
}

impl Serialize for Outcome {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let (cycles, details) = match &self.cost {
            Cost::Simulated { profile, .. } => {
                let count = |(cause, count): (&str, u64)| (cause.replace('-', "_"), json!(count));
                let details = json!({
                    "instructions": profile.instructions,
                    "stalls": serde_json::Map::from_iter(causes(&profile.stalls).map(count)),
                    "untimed_calls": profile.outside_calls,
                    "assumed_calls": profile.assumed_calls,
                    "assumed_cycles": profile.assumed_cycles,
                });
                (Some(profile.cycles), details)
            }
            Cost::Interpreted { operations } => (None, json!({ "operations": operations })),
        };
        let buffers = self.buffers.iter().map(|(_, array)| array).collect();
        JsonOutcome { cycles, result: self.result.map(json_number), buffers, details }.serialize(serializer)
    }
}

pub fn json_line(value: &impl Serialize) -> String {
    serde_json::to_string(value).expect("all keys are strings") + "\n"
}

impl Outcome {
    pub fn text(&self) -> String {
        let mut rows = self.cost.rows();
        rows.extend(self.result.map(|value| ("result".to_owned(), text_number(value))));
        rows.extend(self.buffers.iter().map(|(name, array)| (name.clone(), preview(array, VALUES_SHOWN))));
        let width = rows.iter().map(|(label, _)| label.chars().count()).max().unwrap_or(0);
        rows.iter().map(|(label, value)| printable(&format!("{label:width$}  {value}\n"))).collect()
    }
}

impl Cost {
    pub fn simulated(profile: Profile, module: &Module) -> Self {
        Self::Simulated {
            core: module.machine.name.clone(),
            stalling_lines: stalling_lines(&profile, module),
            profile,
        }
    }

    fn rows(&self) -> Vec<Row> {
        let (profile, core, stalling_lines) = match self {
            Self::Simulated { profile, core, stalling_lines } => (profile, core, stalling_lines),
            Self::Interpreted { operations } => {
                return vec![("operations".to_owned(), format!("{operations} (interpreted)"))];
            }
        };
        let mut rows = vec![
            ("cycles".to_owned(), format!("{} (modelled, {core})", profile.cycles)),
            ("instructions".to_owned(), profile.instructions.to_string()),
            ("stalls".to_owned(), stall_summary(&profile.stalls)),
        ];
        rows.extend_from_slice(stalling_lines);
        let calls = |label: &str, (name, &count): (&String, &u64)| {
            (label.to_owned(), format!("{count} call{} of {name}", if count == 1 { "" } else { "s" }))
        };
        if !profile.assumed_calls.is_empty() {
            rows.push(("assumed".to_owned(), format!("{} of the cycles, for:", profile.assumed_cycles)));
            rows.extend(profile.assumed_calls.iter().map(|routine| calls("", routine)));
        }
        rows.extend(profile.outside_calls.iter().map(|routine| calls("not timed", routine)));
        rows
    }
}

/// The bundles that waited longest.
fn stalling_lines(profile: &Profile, module: &Module) -> Vec<Row> {
    let mut stalled = Vec::from_iter(&profile.stalls_by_statement);
    stalled.sort_by_key(|&(_, stalls)| Reverse(stalls));
    let width = stalled.first().map_or(0, |(_, stalls)| stalls.to_string().len());
    let rows = stalled.into_iter().take(STALLING_LINES_SHOWN).map(move |(&statement, stalls)| {
        (
            format!("  line {}", module.statements[statement].line),
            format!("{stalls:width$}  {}", on_one_line(module, statement)),
        )
    });
    rows.collect()
}

pub fn on_one_line(module: &Module, statement: usize) -> String {
    let code = module.code(module.statements[statement].span);
    let lines = code.lines().map(|line| Vec::from_iter(line.split_whitespace()).join(" "));
    Vec::from_iter(lines.filter(|line| !line.is_empty()))
        .join("; ")
        .replace("{;", "{")
        .replace("; }", " }")
        .replace("; ;;", " ;;")
}

fn causes(
    &Stalls { operand, resource, write_back, position, branch }: &Stalls,
) -> impl Iterator<Item = (&'static str, u64)> {
    [
        ("operand", operand),
        ("resource", resource),
        ("write-back", write_back),
        ("position", position),
        ("branch", branch),
    ]
    .into_iter()
}

pub fn stall_summary(stalls: &Stalls) -> String {
    let parts =
        causes(stalls).filter(|&(_, count)| count > 0).map(|(cause, count)| format!("{cause} {count}"));
    match stalls.total() {
        0 => "0".to_owned(),
        total => format!("{total} ({})", Vec::from_iter(parts).join(", ")),
    }
}

pub fn preview(array: &Array, most: usize) -> String {
    let count = array.values().len();
    let shown: String = array.values().take(most).map(|value| format!(" {}", text_number(value))).collect();
    let more = if count > most { " ..." } else { "" };
    format!("{}{}[{count}]{shown}{more}", letter(array.kind), array.kind.bits())
}

pub fn text_number(value: Value) -> String {
    match value.kind {
        Kind::Float(64) => format!("{:?}", f64::from_bits(value.pattern)),
        Kind::Float(bits) => format!("{:?}", float::to_f64(value.pattern.into(), bits) as f32),
        _ => value.extended().to_string(),
    }
}

/// A float is written as the double that equals it. JSON has no number that is not finite, so those are strings.
fn json_number(value: Value) -> serde_json::Value {
    match value.kind {
        Kind::Signed(_) => json!(value.extended() as i64),
        Kind::Unsigned(_) => json!(value.extended() as u64),
        Kind::Float(bits) => match float::to_f64(value.pattern.into(), bits) {
            finite if finite.is_finite() => json!(finite),
            other => json!(other.to_string()),
        },
    }
}

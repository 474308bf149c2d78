//! What a run found, as text and as JSON.

use std::cmp::Reverse;
use std::collections::BTreeMap;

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
    pub profile: Profile,
    pub result: Option<Value>,
    pub buffers: Vec<(String, Array)>,
}

#[derive(Serialize)]
struct JsonOutcome<'a> {
    cycles: u64,
    result: Option<serde_json::Value>,
    buffers: Vec<&'a Array>,
    instructions: u64,
    stalls: serde_json::Map<String, serde_json::Value>,
    untimed_calls: &'a BTreeMap<String, u64>,
}

impl Serialize for Array {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(self.values().map(json_number))
    }
}

impl Outcome {
    pub fn json(&self) -> String {
        let Profile { cycles, instructions, stalls, outside_calls, .. } = &self.profile;
        let outcome = JsonOutcome {
            cycles: *cycles,
            result: self.result.map(json_number),
            buffers: self.buffers.iter().map(|(_, array)| array).collect(),
            instructions: *instructions,
            stalls: causes(stalls).map(|(cause, count)| (cause.replace('-', "_"), json!(count))).collect(),
            untimed_calls: outside_calls,
        };
        serde_json::to_string(&outcome).expect("all keys are strings") + "\n"
    }

    pub fn text(&self, module: &Module) -> String {
        let Profile { cycles, instructions, stalls, outside_calls, .. } = &self.profile;
        let mut rows = vec![
            ("cycles".to_owned(), format!("{cycles} (modelled, {})", module.machine.name)),
            ("instructions".to_owned(), instructions.to_string()),
            ("stalls".to_owned(), stall_summary(stalls)),
        ];
        rows.extend(self.stalling_lines(module));
        let untimed = |(name, &count): (&String, &u64)| {
            ("not timed".to_owned(), format!("{count} call{} of {name}", if count == 1 { "" } else { "s" }))
        };
        rows.extend(outside_calls.iter().map(untimed));
        rows.extend(self.result.map(|value| ("result".to_owned(), text_number(value))));
        rows.extend(self.buffers.iter().map(|(name, array)| (name.clone(), preview(array))));
        let width = rows.iter().map(|(label, _)| label.chars().count()).max().unwrap_or(0);
        rows.iter().map(|(label, value)| printable(&format!("{label:width$}  {value}\n"))).collect()
    }

    /// The bundles that waited longest.
    fn stalling_lines(&self, module: &Module) -> impl Iterator<Item = (String, String)> {
        let mut stalled = Vec::from_iter(&self.profile.stalls_by_statement);
        stalled.sort_by_key(|&(_, stalls)| Reverse(stalls));
        let width = stalled.first().map_or(0, |(_, stalls)| stalls.to_string().len());
        stalled.into_iter().take(STALLING_LINES_SHOWN).map(move |(&statement, stalls)| {
            let statement = &module.statements[statement];
            let lines = module
                .code(statement.span)
                .lines()
                .map(|line| Vec::from_iter(line.split_whitespace()).join(" "));
            let code = Vec::from_iter(lines).join("; ").replace("{;", "{").replace("; }", " }");
            (format!("  line {}", statement.line), format!("{stalls:width$}  {code}"))
        })
    }
}

fn causes(
    &Stalls { operand, resource, write_back, position }: &Stalls,
) -> impl Iterator<Item = (&'static str, u64)> {
    [("operand", operand), ("resource", resource), ("write-back", write_back), ("position", position)]
        .into_iter()
}

fn stall_summary(stalls: &Stalls) -> String {
    let parts =
        causes(stalls).filter(|&(_, count)| count > 0).map(|(cause, count)| format!("{cause} {count}"));
    match stalls.total() {
        0 => "0".to_owned(),
        total => format!("{total} ({})", Vec::from_iter(parts).join(", ")),
    }
}

fn preview(array: &Array) -> String {
    let count = array.values().len();
    let shown: String =
        array.values().take(VALUES_SHOWN).map(|value| format!(" {}", text_number(value))).collect();
    let more = if count > VALUES_SHOWN { " ..." } else { "" };
    format!("{}{}[{count}]{shown}{more}", letter(array.kind), array.kind.bits())
}

fn text_number(value: Value) -> String {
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

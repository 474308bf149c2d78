//! `fugato run --compare`: one call in two files, side by side.

use std::path::Path;

use fugato_machine::Machine;
use serde::Serialize;

use super::array::Array;
use super::call::Call;
use super::report::{Cost, Outcome, json_line, preview, stall_summary, text_number};
use super::{Arguments, run_file};
use crate::cli::excerpt::printable;
use crate::cli::{Failure, write_text};

pub fn compare(
    options: &Arguments,
    call: &mut Call,
    paths: [&Path; 2],
    machine: &Machine,
) -> Result<(), Failure> {
    if paths == [Path::new("-"); 2] {
        return Err(Failure::usage("only one of the two files can be standard input"));
    }
    // A source runs first, so that assembly gets the call with its types.
    let [first, second] = if options.source.language_of(paths[0]).is_some() { [0, 1] } else { [1, 0] };
    let mut outcomes =
        [run_file(options, call, paths[first], machine)?, run_file(options, call, paths[second], machine)?];
    outcomes.swap(0, first);
    let differences = differences(&outcomes);
    let is_same = differences.iter().all(Option::is_none);
    let names = paths.map(|path| path.display().to_string());
    let text =
        if options.json { json(&names, &outcomes, is_same) } else { table(names, &outcomes, &differences) };
    write_text(None, &text)?;
    if is_same { Ok(()) } else { Err(Failure::new("the two files give different results")) }
}

fn json(files: &[String; 2], outcomes: &[Outcome; 2], same: bool) -> String {
    #[derive(Serialize)]
    struct Comparison<'a> {
        files: &'a [String; 2],
        same: bool,
        runs: &'a [Outcome; 2],
    }
    json_line(&Comparison { files, same, runs: outcomes })
}

/// For the result and then for each buffer, how the two differ, if they do.
fn differences([first, second]: &[Outcome; 2]) -> Vec<Option<String>> {
    let in_buffer = |((_, one), (_, other)): (&(String, Array), &(String, Array))| {
        let mut unlike = one.values().zip(other.values()).enumerate().filter(|(_, (a, b))| a != b);
        let (index, (a, b)) = unlike.next()?;
        Some(format!(
            "{} differ, first [{index}]: {} and {}",
            1 + unlike.count(),
            text_number(a),
            text_number(b)
        ))
    };
    let in_result = (first.result != second.result).then(|| "different".to_owned());
    std::iter::once(in_result).chain(first.buffers.iter().zip(&second.buffers).map(in_buffer)).collect()
}

fn table(names: [String; 2], outcomes: &[Outcome; 2], differences: &[Option<String>]) -> String {
    let row =
        |label: &str, [first, second]: [String; 2], note: String| [label.to_owned(), first, second, note];
    let mut rows = vec![row("", names, String::new())];
    let profiles = outcomes.each_ref().map(|outcome| match &outcome.cost {
        Cost::Simulated { profile, .. } => Some(profile),
        Cost::Interpreted { .. } => None,
    });
    let mut add_cost = |label: &str, of: fn(&fugato_sim::Profile) -> String, note: String| {
        rows.push(row(label, profiles.map(|profile| profile.map_or("-".to_owned(), of)), note));
    };
    let ratio =
        profiles[0].zip(profiles[1]).map(|(first, second)| first.cycles as f64 / second.cycles.max(1) as f64);
    let ratio = ratio.map(|ratio| format!("modelled; the second is {ratio:.2}x as fast"));
    add_cost("cycles", |profile| profile.cycles.to_string(), ratio.unwrap_or_default());
    add_cost("instructions", |profile| profile.instructions.to_string(), String::new());
    add_cost("stalls", |profile| stall_summary(&profile.stalls), String::new());

    let verdict = |at: usize| differences[at].clone().unwrap_or("same".to_owned());
    let results = outcomes.each_ref().map(|outcome| outcome.result.map(text_number).unwrap_or_default());
    rows.extend(outcomes[0].result.map(|_| row("result", results, verdict(0))));
    for (at, (name, _)) in outcomes[0].buffers.iter().enumerate() {
        let previews = outcomes.each_ref().map(|outcome| preview(&outcome.buffers[at].1, 2));
        rows.push(row(name, previews, verdict(at + 1)));
    }
    let [labels, firsts, seconds] =
        [0, 1, 2].map(|column| rows.iter().map(|row| row[column].chars().count()).max().unwrap_or(0));
    let line = |[label, first, second, note]: &[String; 4]| {
        printable(format!("{label:labels$}  {first:firsts$}  {second:seconds$}  {note}").trim_end()) + "\n"
    };
    rows.iter().map(line).collect()
}

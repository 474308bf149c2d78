//! `cargo xtask engines`: compares the modulo engines through `fugato schedule`, in one Markdown table.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use serde_json::{Map, Value as Json, json};

use crate::process::{processor_time, release_binary, root, target_folder};

const ENGINES: [&str; 7] = ["convergent", "swing", "iterative", "slack", "backtrack", "exact", "auto"];
/// Each time is the mean of this many runs.
const RUNS: u32 = 5;

#[derive(clap::Args)]
pub struct Arguments {
    /// Files of loops to compare on, after bench/problems/tight.jsonl
    files: Vec<PathBuf>,
    /// Measure this program and build nothing
    #[arg(long, value_name = "PROGRAM")]
    fugato: Option<PathBuf>,
}

/// The figures of one loop's schedule.
struct Schedule {
    ii: u64,
    optimal: bool,
    registers: u64,
}

/// What one engine made of a file.
struct Outcome {
    engine: &'static str,
    /// By loop; `None` where it found no schedule.
    schedules: Vec<Option<Schedule>>,
    time: Duration,
}

pub fn run(arguments: &Arguments) -> Result<()> {
    let files = [&[root().join("bench/problems/tight.jsonl")], &arguments.files[..]].concat();
    let sets = files.iter().map(|file| read_loops(file)).collect::<Result<Vec<_>>>()?;
    let fugato = arguments.fugato.clone().map_or_else(release_binary, Ok)?;
    let scratch = target_folder().join("engines.jsonl");
    fs::create_dir_all(target_folder())?;
    println!(
        "| Loops | Engine | Scheduled | At the best II | Proven least | Sum of II | Registers | CPU (ms) |"
    );
    println!("|---|---|--:|--:|--:|--:|--:|--:|");
    for (file, loops) in files.iter().zip(sets) {
        fs::write(&scratch, loops.join("\n"))?;
        let outcomes = ENGINES.iter().map(|engine| measure(&fugato, &scratch, engine, loops.len()));
        let outcomes = outcomes.collect::<Result<Vec<_>>>()?;
        let name = file.file_stem().unwrap_or_default().to_string_lossy();
        for outcome in &outcomes {
            println!("| {name} ({}) | {} |", loops.len(), row(outcome, &outcomes));
        }
    }
    Ok(())
}

/// The lines of a file, each with values whose registers can be counted.
fn read_loops(file: &Path) -> Result<Vec<String>> {
    let text = fs::read_to_string(file).with_context(|| format!("cannot read {}", file.display()))?;
    let lines = (1..).zip(text.lines().map(|line| line.trim_start_matches('\u{feff}').trim()));
    let read = |(number, line): (usize, &str)| {
        let problem = serde_json::from_str(line).with_context(|| format!("{}:{number}", file.display()))?;
        Ok(Json::from(with_values(problem)).to_string())
    };
    lines.filter(|(_, line)| !line.is_empty()).map(read).collect()
}

/// In a problem without registers, each arc of positive latency is taken to carry its source's result.
fn with_values(mut problem: Map<String, Json>) -> Map<String, Json> {
    if problem.contains_key("registers") {
        return problem;
    }
    let mut values = Map::new();
    for arc in problem.get_mut("arcs").and_then(Json::as_array_mut).into_iter().flatten() {
        if let (Some(1..), Some(from)) = (arc["latency"].as_i64(), arc["from"].as_str().map(str::to_owned)) {
            values.insert(from.clone(), json!({"class": "any"}));
            arc["value"] = from.into();
        }
    }
    problem.extend([("registers".into(), json!({"any": null})), ("values".into(), values.into())]);
    problem
}

fn measure(fugato: &Path, file: &Path, engine: &'static str, loops: usize) -> Result<Outcome> {
    let mut schedules = Vec::new();
    let time = processor_time(|| {
        for _ in 0..RUNS {
            let output = Command::new(fugato).args(["schedule", "--engine", engine]).arg(file).output();
            let output = output.with_context(|| format!("cannot start {}", fugato.display()))?;
            let answers = serde_json::Deserializer::from_slice(&output.stdout).into_iter();
            schedules = answers.map(|answer| Ok(schedule_in(&answer?))).collect::<Result<_>>()?;
            ensure!(schedules.len() == loops, "{engine} failed: {}", String::from_utf8_lossy(&output.stderr));
        }
        Ok(())
    })?;
    Ok(Outcome { engine, schedules, time: time / RUNS })
}

fn schedule_in(answer: &Json) -> Option<Schedule> {
    let classes = answer["registers"].as_object().into_iter().flat_map(Map::values);
    let registers = classes.filter_map(Json::as_u64).sum();
    Some(Schedule { ii: answer["ii"].as_u64()?, optimal: answer["optimal"] == true, registers })
}

/// The cells of one engine. Sums cover the loops that every engine scheduled, so that they can be compared.
fn row(outcome: &Outcome, all: &[Outcome]) -> String {
    let rivals =
        |index: usize| all.iter().map(move |other| other.schedules[index].as_ref().map(|found| found.ii));
    let found =
        || outcome.schedules.iter().enumerate().filter_map(|(index, found)| Some((index, found.as_ref()?)));
    let common =
        || found().filter(|&(index, _)| rivals(index).all(|ii| ii.is_some())).map(|(_, found)| found);
    format!(
        "`{}` | {} | {} | {} | {} | {} | {}",
        outcome.engine,
        found().count(),
        found().filter(|&(index, found)| rivals(index).flatten().all(|ii| ii >= found.ii)).count(),
        found().filter(|(_, found)| found.optimal).count(),
        common().map(|found| found.ii).sum::<u64>(),
        common().map(|found| found.registers).sum::<u64>(),
        outcome.time.as_millis(),
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sums_leave_out_a_loop_that_any_engine_failed() {
        let outcome = |engine, iis: [Option<u64>; 2]| Outcome {
            engine,
            schedules: iis.map(|ii| Some(Schedule { ii: ii?, optimal: ii == Some(3), registers: 10 })).into(),
            time: Duration::from_millis(7),
        };
        let all = [outcome("swing", [Some(4), None]), outcome("auto", [Some(3), Some(9)])];
        assert_eq!(row(&all[0], &all), "`swing` | 1 | 0 | 0 | 4 | 10 | 7");
        assert_eq!(row(&all[1], &all), "`auto` | 2 | 2 | 1 | 3 | 10 | 7");
    }
}

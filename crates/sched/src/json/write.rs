//! Prints problems and answers.

use std::collections::BTreeSet;

use serde_json::{Map, Value as Json, json};

use crate::validate::normalized;
use crate::{Arc, BlockSchedule, LoopSchedule, Objective, Operation, Problem, ReservationTable};

/// Prints a problem as one line, without a line end; `objective` is `None` for a loop. Values are named by
/// their indices, and a repeated name gets a suffix.
///
/// # Panics
/// If an index in the problem is out of range.
pub fn print(name: &str, problem: &Problem, objective: Option<Objective>) -> String {
    let resources = distinct(problem.resources.iter().map(|resource| &resource.name));
    let classes = distinct(problem.register_classes.iter().map(|class| &class.name));
    let operations = distinct(problem.operations.iter().map(|operation| &operation.name));
    let mut line = json!({"name": name});
    if let Some(objective) = objective {
        line["objective"] = objective.name().into();
    }
    line["resources"] =
        object(resources.iter().zip(problem.resources.iter().map(|resource| resource.capacity)));
    if !classes.is_empty() {
        line["registers"] =
            object(classes.iter().zip(problem.register_classes.iter().map(|class| class.limit)));
        let values =
            problem.values.iter().map(|value| json!({"class": classes[value.class], "size": value.size}));
        line["values"] = object((0..).map(value_name).zip(values));
    }
    line["operations"] = problem
        .operations
        .iter()
        .zip(&operations)
        .map(|(it, name)| operation(name, it, &resources))
        .collect();
    line["arcs"] = problem.arcs.iter().map(|it| arc(it, &operations)).collect();
    line.to_string()
}

fn value_name(index: usize) -> String {
    format!("v{index}")
}

fn distinct<'a>(names: impl Iterator<Item = &'a String>) -> Vec<String> {
    let mut taken = BTreeSet::new();
    let fresh = |(index, name): (usize, &String)| {
        let mut name = name.clone();
        while !taken.insert(name.clone()) {
            name = format!("{name}#{index}");
        }
        name
    };
    names.enumerate().map(fresh).collect()
}

fn object(entries: impl Iterator<Item = (impl ToString, impl Into<Json>)>) -> Json {
    entries.map(|(name, value)| (name.to_string(), value.into())).collect::<Map<_, _>>().into()
}

fn operation(name: &str, operation: &Operation, resources: &[String]) -> Json {
    let mut text = json!({"name": name});
    let held = |table| reservations(table, operation.duration, resources);
    match &operation.alternatives[..] {
        [] => {}
        [only] => {
            let (field, rows) = held(only);
            text[field] = rows;
        }
        several => {
            text["alternatives"] = several.iter().map(|table| object([held(table)].into_iter())).collect()
        }
    }
    if operation.duration != 1 || operation.alternatives.iter().flatten().any(|usage| usage.cycle > 0) {
        text["duration"] = operation.duration.into();
    }
    for (field, date) in [("release", operation.release), ("deadline", operation.deadline)] {
        if let Some(date) = date {
            text[field] = date.into();
        }
    }
    text
}

/// The field that states `table`, and its content.
fn reservations(table: &ReservationTable, duration: u32, resources: &[String]) -> (&'static str, Json) {
    let table = normalized(table.iter().copied());
    let row = |cycle| {
        object(
            table
                .iter()
                .filter(|usage| usage.cycle == cycle)
                .map(|usage| (&resources[usage.resource], usage.amount)),
        )
    };
    match table.last().map_or(0, |usage| usage.cycle) {
        0 if duration <= 1 => ("uses", row(0)),
        last => ("table", (0..=last).map(row).collect()),
    }
}

fn arc(arc: &Arc, operations: &[String]) -> Json {
    let mut text = json!({"from": operations[arc.from], "to": operations[arc.to], "latency": arc.latency});
    if arc.distance > 0 {
        text["distance"] = arc.distance.into();
    }
    if let Some(value) = arc.value {
        text["value"] = value_name(value).into();
    }
    text
}

pub(super) fn loop_answer(name: &str, problem: &Problem, schedule: &LoopSchedule) -> Json {
    let LoopSchedule { ii, lower_bound, optimal, stages, engine, .. } = *schedule;
    let head = json!({"name": name, "ii": ii, "lower_bound": lower_bound, "optimal": optimal, "stages": stages, "engine": engine.name()});
    with_schedule(head, problem, &schedule.dates, &schedule.alternatives, &schedule.registers)
}

pub(super) fn block_answer(
    name: &str,
    problem: &Problem,
    objective: Objective,
    schedule: &BlockSchedule,
) -> Json {
    let head = json!({"name": name, objective.name(): schedule.cost, "lower_bound": schedule.lower_bound, "optimal": schedule.optimal});
    with_schedule(head, problem, &schedule.dates, &schedule.alternatives, &schedule.registers)
}

fn with_schedule(
    mut answer: Json,
    problem: &Problem,
    dates: &[i64],
    alternatives: &[usize],
    registers: &[u32],
) -> Json {
    if !registers.is_empty() {
        answer["registers"] =
            object(problem.register_classes.iter().map(|class| &class.name).zip(registers.iter().copied()));
    }
    answer["dates"] =
        object(problem.operations.iter().map(|operation| &operation.name).zip(dates.iter().copied()));
    let choices =
        problem.operations.iter().zip(alternatives).filter(|(operation, _)| operation.alternatives.len() > 1);
    if choices.clone().next().is_some() {
        answer["alternatives"] =
            object(choices.map(|(operation, &alternative)| (&operation.name, alternative)));
    }
    answer
}

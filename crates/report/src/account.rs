//! A loop's explanation in words: topics of a few lines each, for a comment or a page.

use fugato_base::explanation::{CycleFormula, LoopGraph, PipelineAccount, UnitUse};
use fugato_base::{LoopRemark, PipelineFigures, figure};

use crate::lines::{advice_text, counted};

const MOST_UNITS: usize = 10;
const MOST_ON_CIRCUIT: usize = 16;

pub(crate) type Topic = (&'static str, Vec<String>);

pub(crate) fn headline(remark: &LoopRemark) -> String {
    let before = remark.cycles_before.map(figure).unwrap_or_default();
    match (&remark.pipeline, remark.explanation.pace) {
        (Some(figures), _) => format!(
            "pipelined, {before} -> {} modelled cycles an iteration, {}",
            figure(figures.cycles_after),
            remark.reason
        ),
        (None, Some(pace)) => {
            format!("kept at {} modelled cycles an iteration: {}", figure(pace), remark.reason)
        }
        (None, None) => format!("kept: {}", remark.reason),
    }
}

/// Only those that have something to say.
pub(crate) fn topics(remark: &LoopRemark) -> Vec<Topic> {
    let explanation = &remark.explanation;
    let (graph, pipeline) =
        (explanation.graph.as_ref(), remark.pipeline.as_ref().zip(explanation.pipeline.as_ref()));
    let of_graph = |topic: fn(&LoopGraph) -> Vec<String>| graph.map(topic).unwrap_or_default();
    let of_pipeline = |topic: fn(&PipelineFigures, &PipelineAccount) -> String| {
        Vec::from_iter(pipeline.map(|(figures, account)| topic(figures, account)))
    };
    let attempts =
        explanation.attempts.iter().map(|attempt| format!("{}: {}", attempt.subject, attempt.outcome));
    let mut topics = vec![
        ("body", body(remark)),
        ("units", of_graph(units)),
        ("recurrence", of_graph(recurrence)),
        ("search", of_pipeline(choice).into_iter().chain(attempts).collect()),
        ("pipeline", of_pipeline(shape)),
        ("registers", of_pipeline(registers)),
        ("guards", of_pipeline(guards)),
        ("growth", of_pipeline(growth)),
        ("cycles", of_pipeline(|_, account| formula(&account.formula))),
        ("proof", remark.pipeline.as_ref().map(proof).unwrap_or_default()),
        ("advice", remark.advice.iter().map(advice_text).collect()),
    ];
    topics.retain(|(_, lines)| !lines.is_empty());
    topics
}

fn body(remark: &LoopRemark) -> Vec<String> {
    let widened = remark.widening.zip(remark.source_pace()).map(|(_, pace)| {
        let iterations = figure(remark.source_iterations());
        format!("an iteration does {iterations} of the source, at {} modelled cycles each", figure(pace))
    });
    let scheduled = remark.explanation.graph.as_ref().map(|graph| {
        let (operations, copies) =
            (counted(graph.operations.len(), "instruction"), counted(graph.copies, "iteration"));
        format!("{operations} for {copies}; units, recurrence and II are of this body")
    });
    widened.into_iter().chain(scheduled).collect()
}

fn units(graph: &LoopGraph) -> Vec<String> {
    let shown = &graph.units[..graph.units.len().min(MOST_UNITS)];
    let width = shown.iter().map(|unit| unit.name.len()).max().unwrap_or(0);
    let row = |unit: &UnitUse| {
        let mark = if unit.is_bottleneck { "  <- bottleneck" } else { "" };
        format!("{:width$}  {}{mark}", unit.name, counted(figure(unit.cycles), "cycle"))
    };
    shown.iter().map(row).collect()
}

fn recurrence(graph: &LoopGraph) -> Vec<String> {
    if graph.circuit.is_empty() {
        return vec!["none".to_owned()];
    }
    let mark = if graph.recurrence_bound > graph.resource_bound { "  <- bottleneck" } else { "" };
    let mut lines = vec![format!("{}{mark}", counted(figure(graph.recurrence_bound), "cycle"))];
    let members = graph.circuit.iter().take(MOST_ON_CIRCUIT).map(|&at| &graph.operations[at]);
    lines.extend(members.map(|own| {
        format!("* {}{}", own.text, own.line.map(|line| format!("  (line {line})")).unwrap_or_default())
    }));
    let more = graph.circuit.len().saturating_sub(MOST_ON_CIRCUIT);
    lines.extend((more > 0).then(|| format!("* and {more} more")));
    lines
}

fn choice(figures: &PipelineFigures, account: &PipelineAccount) -> String {
    let proven = if figures.optimal { "proven least for this body" } else { "not proven least" };
    format!("II {}: taken; {proven}", account.ii)
}

fn shape(figures: &PipelineFigures, _: &PipelineAccount) -> String {
    let counts = [
        (figures.exits, "early exit"),
        (figures.converted_branches, "converted conditional"),
        (figures.speculated_loads, "speculated load"),
        (figures.removed_loads, "removed load"),
    ];
    let more: String = counts
        .iter()
        .filter(|&&(count, _)| count > 0)
        .map(|(count, noun)| format!(", {}", counted(count, noun)))
        .collect();
    format!("{}, unroll {}{more}", counted(figures.stages, "stage"), figures.unroll)
}

fn registers(_: &PipelineFigures, account: &PipelineAccount) -> String {
    let files = account.registers.iter().map(|file| {
        let borrowed = if file.borrowed > 0 {
            format!(" ({} saved on the stack)", file.borrowed)
        } else {
            String::new()
        };
        format!("{} of {} `{}`{borrowed}", file.held, file.limit, file.file)
    });
    match Vec::from_iter(files).join(", ") {
        none if none.is_empty() => "none is renamed".to_owned(),
        files => format!("{files}, for the values that change"),
    }
}

fn guards(figures: &PipelineFigures, _: &PipelineAccount) -> String {
    let tests = match figures.overlap_guards {
        0 => "no test of overlap".to_owned(),
        count => format!("{} of overlap", counted(count, "test")),
    };
    format!("at least {}, {tests}", counted(figures.least_trip_count, "iteration"))
}

fn growth(_: &PipelineFigures, account: &PipelineAccount) -> String {
    let added = counted(account.instructions_added, "instruction");
    format!("{added} added to a loop of {}", account.instructions_before)
}

fn formula(&CycleFormula { overhead, pace, slow_pace, phase, period, least }: &CycleFormula) -> String {
    let shifted = if phase == 0 { "n".to_owned() } else { format!("(n - {phase})") };
    let left_over = if period > 1 {
        format!(" + {} ({shifted} mod {period})", figure(slow_pace - pace))
    } else {
        String::new()
    };
    let short = if least > 1 {
        format!(" for n >= {least} iterations, else {} n", figure(slow_pace))
    } else {
        " for n iterations".to_owned()
    };
    format!("about {overhead:.0} + {} n{left_over}{short}", figure(pace))
}

fn proof(figures: &PipelineFigures) -> Vec<String> {
    if !figures.proven {
        return vec!["not proven: the `prove` pass is disabled".to_owned()];
    }
    let assumed =
        figures.assumptions.iter().map(|fact| format!("`{}`", fact.trim_start_matches("fugato:").trim()));
    vec![
        "proven to leave memory and live registers as the unpipelined machine code does, for every trip count".to_owned(),
        format!("assumed: the description of the core{}", String::from_iter(assumed.map(|fact| format!(", {fact}")))),
    ]
}

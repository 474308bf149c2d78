//! The page of `optimize` and `compile`: a table of loops, and a section for each.

use std::collections::BTreeMap;

use fugato_base::explanation::{LoopGraph, PipelineAccount};
use fugato_base::{LoopRemark, figure};

use super::{code_row, escaped, graph, heading, lifetimes, page, pane, pipeline, svg, table};
use crate::account::{headline, topics};

const LINES_OF_CONTEXT: usize = 3;
const MOST_SOURCE_LINES: usize = 1200;

/// `loops` come with the names of their files, and `sources` has the text of those that could be read.
pub fn loops_page(title: &str, loops: &[(&str, &LoopRemark)], sources: &BTreeMap<String, String>) -> String {
    let sources =
        BTreeMap::from_iter(sources.iter().map(|(name, text)| (&**name, Vec::from_iter(text.lines()))));
    let mut loops = loops.to_vec();
    loops.sort_by(|a, b| gain(b.1).total_cmp(&gain(a.1)));
    let row = |(number, (file, remark)): (usize, &(&str, &LoopRemark))| {
        let cycles = |cycles: Option<f64>| cycles.map(figure).unwrap_or_default();
        vec![
            format!("<a href=\"#loop{number}\">{}:{}</a>", escaped(file), remark.line),
            escaped(&remark.function),
            cycles(remark.cycles_before),
            cycles(remark.explanation.pace),
            format!("{:.2}x", gain(remark)),
            figure(remark.source_iterations()),
            format!("{}{}", if remark.pipeline.is_some() { "" } else { "kept: " }, escaped(&remark.reason)),
        ]
    };
    let headings = ["Loop", "Function", "Before", "After", "Gain", "Source iterations", "Limit"];
    let mut body = match loops.is_empty() {
        true => "<p>There is no loop.</p>\n".to_owned(),
        false => table(&headings, loops.iter().enumerate().map(row)),
    };
    body += "<p class=\"note\">Modelled cycles an iteration, before and after scheduling. \
        Point at a line, an instruction or a shape to see what belongs to it.</p>\n";
    for (number, (file, remark)) in loops.iter().enumerate() {
        body += &section(number, file, remark, sources.get(file).map_or(&[], Vec::as_slice));
    }
    page(title, &body)
}

fn gain(remark: &LoopRemark) -> f64 {
    let paces = remark.cycles_before.zip(remark.explanation.pace).filter(|(_, after)| *after > 0.0);
    paces.map_or(1.0, |(before, after)| before / after)
}

fn section(number: usize, file: &str, remark: &LoopRemark, source: &[&str]) -> String {
    let (body, schedule) = (remark.explanation.graph.as_ref(), remark.explanation.pipeline.as_ref());
    let title = escaped(&format!("{}, {file}:{}", remark.function, remark.line));
    let mut html =
        format!("<section id=\"loop{number}\">\n<h2>{title}</h2>\n<p>{}</p>\n", escaped(&headline(remark)));
    html += &format!("<div class=\"panes\">\n{}", pane("Source", &source_rows(remark, source)));
    html.extend(body.map(|body| pane("Input: the body to schedule", &input_rows(body))));
    html.extend(
        body.zip(schedule).map(|(body, schedule)| pane("Output: the kernel", &kernel_rows(body, schedule))),
    );
    html += "</div>\n";
    if let Some((body, schedule)) = body.zip(schedule) {
        html += &heading("Pipeline", "cycles by units, one colour for each iteration of the body");
        html += &pipeline::chart(body, schedule);
    }
    let fact = |(topic, lines): (&str, Vec<String>)| {
        format!("<dt>{topic}</dt><dd>{}</dd>\n", escaped(&lines.join("\n")))
    };
    html +=
        &format!("<dl class=\"facts\">\n{}</dl>\n", String::from_iter(topics(remark).into_iter().map(fact)));
    if let Some(body) = body {
        html += &heading(
            "Dependences",
            "latency/distance; dashed to a later iteration, red on the critical circuit",
        );
        html += &graph::chart(body, number);
    }
    if let Some((body, schedule)) = body.zip(schedule).filter(|(_, schedule)| !schedule.registers.is_empty())
    {
        html += "<h3>Registers</h3>\n";
        html.extend(schedule.registers.iter().map(|file| lifetimes::chart(body, file, schedule.ii.into())));
    }
    html + "</section>\n"
}

fn source_rows(remark: &LoopRemark, source: &[&str]) -> String {
    let operations = remark.explanation.graph.iter().flat_map(|graph| &graph.operations);
    let lines = Vec::from_iter(operations.filter_map(|operation| operation.line).chain([remark.line]));
    let is_near = |line: &usize| line.abs_diff(remark.line) < MOST_SOURCE_LINES / 2;
    let near = || lines.iter().copied().filter(is_near);
    let first = near().min().unwrap_or(1).saturating_sub(LINES_OF_CONTEXT).max(1);
    let last = (near().max().unwrap_or(1) + LINES_OF_CONTEXT).min(source.len());
    (first..=last)
        .map(|line| code_row(&format!("data-line=\"{line}\""), &line.to_string(), source[line - 1]))
        .collect()
}

fn input_rows(body: &LoopGraph) -> String {
    let row = |at: usize| {
        let class = if body.circuit.contains(&at) { " class=\"critical\"" } else { "" };
        code_row(&(svg::links(body, at) + class), &at.to_string(), &body.operations[at].text)
    };
    (0..body.operations.len()).map(row).collect()
}

/// A rule sets each bundle apart, if any has several members.
fn kernel_rows(body: &LoopGraph, schedule: &PipelineAccount) -> String {
    let has_bundles = schedule.kernel.iter().any(|bundle| bundle.len() > 1);
    let row = |(member, (text, operation)): (usize, &(String, Option<usize>))| {
        let links = operation.map(|at| svg::links(body, at)).unwrap_or_default();
        let class = if has_bundles && member == 0 { " class=\"opens\"" } else { "" };
        code_row(&(links + class), &operation.map(|at| at.to_string()).unwrap_or_default(), text)
    };
    schedule.kernel.iter().flat_map(|bundle| bundle.iter().enumerate().map(row)).collect()
}

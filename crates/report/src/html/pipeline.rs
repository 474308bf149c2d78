//! The pipeline as a chart of cycles by units, coloured by iteration.

use std::collections::BTreeMap;

use fugato_base::explanation::{LoopGraph, LoopOperation, PipelineAccount};

use super::svg::{self, Area, CHARACTER_WIDTH};
use super::{COLOURS, escaped};

const ROW: i64 = 20;
const TOP: i64 = 40;
const PAGE_WIDTH: i64 = 1200;
/// A chart with more cells shows only the kernel.
const MOST_CELLS: i64 = 6000;

/// It shows as many bodies as there are stages, so the kernel runs once.
pub fn chart(graph: &LoopGraph, pipeline: &PipelineAccount) -> String {
    let (ii, first) = (i64::from(pipeline.ii), pipeline.dates.iter().copied().min().unwrap_or(0));
    let dates = Vec::from_iter(pipeline.dates.iter().map(|date| date - first));
    let stages = dates.iter().max().map_or(1, |last| last / ii + 1);
    let kernel = (stages - 1) * ii..stages * ii;
    let is_whole = stages * dates.len() as i64 <= MOST_CELLS;
    let cycles = if is_whole { 0..(2 * stages - 1) * ii } else { kernel.clone() };
    let (rows, units) = rows(graph, &dates, ii);
    let left = 16 + CHARACTER_WIDTH * units.iter().map(|unit| unit.chars().count()).max().unwrap_or(0) as i64;
    let cell = ((PAGE_WIDTH - left) / (cycles.end - cycles.start)).clamp(24, 64);
    let x = |cycle: i64| left + (cycle - cycles.start) * cell;
    let bottom = TOP + ROW * units.len() as i64;

    let mut shapes =
        svg::rectangle("kernel", Area { x: x(kernel.start), y: 4, width: ii * cell, height: bottom - 2 });
    for (name, start) in [("prologue", cycles.start), ("kernel", kernel.start), ("epilogue", kernel.end)] {
        let is_there = name == "kernel" || (stages > 1 && is_whole);
        shapes.extend(is_there.then(|| svg::text("", (x(start) + 4, 18), name)));
    }
    shapes.extend(
        cycles.clone().map(|cycle| svg::text("faint middle", (x(cycle) + cell / 2, 34), &cycle.to_string())),
    );
    let mut names = String::new();
    for (row, unit) in (0..).zip(&units).filter(|&(row, unit)| row == 0 || units[row as usize - 1] != *unit) {
        shapes += &svg::line("rule", (0, TOP + row * ROW), (x(cycles.end), TOP + row * ROW));
        names += &format!("<div style=\"top:{}px\">{}</div>", TOP + row * ROW + 3, escaped(unit));
    }
    for (operation, &date) in dates.iter().enumerate() {
        let label = label(graph, operation, cell);
        for iteration in (0..stages).filter(|iteration| cycles.contains(&(date + iteration * ii))) {
            let area = Area {
                x: x(date + iteration * ii) + 1,
                y: TOP + rows[operation] * ROW + 2,
                width: cell - 2,
                height: ROW - 3,
            };
            let colour = format!("c{}", iteration as usize % COLOURS);
            let cell = svg::rectangle(&colour, area)
                + &svg::text("inside", (area.x + area.width / 2, area.y + 13), &label);
            shapes += &svg::of_operation(graph, operation, &cell);
        }
    }
    // The names stay in place while the chart scrolls.
    let chart = svg::chart("pipeline", (x(cycles.end) + 8, bottom + 8), &shapes);
    format!(
        "<div class=\"framed\">{chart}<div class=\"units\" style=\"width:{}px;height:{bottom}px\">{names}</div></div>\n",
        left - 2
    )
}

/// The mnemonic if there is room, or else the operation's number.
fn label(graph: &LoopGraph, operation: usize, cell: i64) -> String {
    let room = ((cell - 4) / CHARACTER_WIDTH) as usize;
    let text = &graph.operations[operation].text;
    let call = text.split_once('(').map(|(before, _)| before).filter(|before| !before.is_empty());
    let word = call.and_then(|before| before.rsplit([' ', '=']).next()).or(text.split(' ').next());
    word.filter(|_| room >= 4).map_or_else(|| operation.to_string(), |word| svg::shortened(word, room))
}

/// The row of each operation, and the unit of each row. A unit has a row for each operation that it starts at once.
fn rows<'a>(graph: &'a LoopGraph, dates: &[i64], ii: i64) -> (Vec<i64>, Vec<&'a str>) {
    let mut started: BTreeMap<(&str, i64), i64> = BTreeMap::new();
    let lane = |(operation, date): (&'a LoopOperation, &i64)| {
        let count = started.entry((&operation.unit, date % ii)).and_modify(|count| *count += 1).or_default();
        (&*operation.unit, *count)
    };
    let lanes = Vec::from_iter(graph.operations.iter().zip(dates).map(lane));
    let mut all = lanes.clone();
    all.sort_unstable();
    all.dedup();
    let rows = lanes.iter().map(|lane| all.partition_point(|other| other < lane) as i64).collect();
    (rows, all.into_iter().map(|(unit, _)| unit).collect())
}

//! The page of `superloop`: for each region, its code and the order of its instances, before and after.

use fugato_base::RegionRemark;
use fugato_base::explanation::Trace;

use super::svg::{self, Area};
use super::{COLOURS, code_row, escaped, heading, page, pane, table};
use crate::region_line;

const MOST_INSTANCES: usize = 1440;
const CELLS_IN_ROW: usize = 15;
const CELL_HEIGHT: i64 = 18;

/// `traces` and `codes` go by region. A code is the text before and after.
pub fn regions_page(file: &str, regions: &[RegionRemark], traces: &[Trace], codes: &[[String; 2]]) -> String {
    let row = |(number, region): (usize, &RegionRemark)| {
        let link = format!("<a href=\"#region{number}\">line {}</a>", region.line);
        vec![
            link,
            escaped(&region.function),
            region.method.unwrap_or("kept").to_owned(),
            escaped(&region.reason),
        ]
    };
    let mut body = match regions.is_empty() {
        true => "<p>There is no loop nest.</p>\n".to_owned(),
        false => table(&["Region", "Function", "Method", "Outcome"], regions.iter().enumerate().map(row)),
    };
    for (number, ((region, trace), codes)) in regions.iter().zip(traces).zip(codes).enumerate() {
        body += &section(number, &region_line(file, region), &region.schedule, trace, codes);
    }
    page(&format!("fugato superloop: {file}"), &body)
}

fn section(number: usize, title: &str, schedule: &[String], trace: &Trace, codes: &[String; 2]) -> String {
    let mut html = format!("<section id=\"region{number}\">\n<h2>{}</h2>\n", escaped(title));
    let schedule = escaped(&schedule.join("\n"));
    if !schedule.is_empty() {
        html += &format!("<dl class=\"facts\"><dt>schedule</dt><dd>{schedule}</dd></dl>\n");
    }
    html += "<div class=\"panes\">\n";
    for (title, code) in ["Input", "Output"].into_iter().zip(codes).filter(|(_, code)| !code.is_empty()) {
        html += &pane(title, &String::from_iter(code.lines().map(|line| code_row("", "", line))));
    }
    html += "</div>\n";
    if !trace.instances.is_empty() {
        html += &instances("before", trace, &Vec::from_iter(0..trace.instances.len()));
        html += &instances("after", trace, &trace.reordered);
    }
    html + "</section>\n"
}

fn instances(when: &str, trace: &Trace, order: &[usize]) -> String {
    let shown = &order[..order.len().min(MOST_INSTANCES)];
    let cut = if shown.len() < order.len() { format!("; the first {MOST_INSTANCES}") } else { String::new() };
    let note = format!("of a small case, before tiling; one colour for each statement{cut}");
    heading(&format!("Instances {when}"), &note) + &chart(trace, shown)
}

fn chart(trace: &Trace, order: &[usize]) -> String {
    let label = |instance: usize| {
        let (statement, counters) = &trace.instances[instance];
        format!("S{statement}({})", Vec::from_iter(counters.iter().map(i64::to_string)).join(","))
    };
    let longest = order.iter().map(|&instance| label(instance).len()).max().unwrap_or(0);
    let width = 10 + svg::CHARACTER_WIDTH * longest as i64;
    let cell = |(place, &instance): (usize, &usize)| {
        let (x, y) =
            (6 + (place % CELLS_IN_ROW) as i64 * width, 6 + (place / CELLS_IN_ROW) as i64 * CELL_HEIGHT);
        let colour = format!("c{}", trace.instances[instance].0 % COLOURS);
        let shape = svg::rectangle(&colour, Area { x, y, width: width - 2, height: CELL_HEIGHT - 2 });
        format!(
            "<g data-op=\"{instance}\">{shape}{}</g>\n",
            svg::text("inside", (x + width / 2, y + 12), &label(instance))
        )
    };
    let height = 12 + order.len().div_ceil(CELLS_IN_ROW) as i64 * CELL_HEIGHT;
    svg::chart(
        "instances",
        (12 + CELLS_IN_ROW as i64 * width, height),
        &String::from_iter(order.iter().enumerate().map(cell)),
    )
}

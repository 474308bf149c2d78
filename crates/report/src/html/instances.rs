//! The page of `superloop`: for each region, its code and the order of its instances, before and after.

use fugato_base::RegionRemark;
use fugato_base::explanation::Trace;

use super::svg::{self, Area};
use super::{COLOURS, code_row, escaped, page, pane, table};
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
        let (title, schedule) = (escaped(&region_line(file, region)), escaped(&region.schedule.join("\n")));
        body += &format!("<section id=\"region{number}\">\n<h2>{title}</h2>\n");
        body.extend(
            (!schedule.is_empty())
                .then(|| format!("<dl class=\"facts\"><dt>schedule</dt><dd>{schedule}</dd></dl>\n")),
        );
        let rows = |code: &str| String::from_iter(code.lines().map(|line| code_row("", "", line)));
        let panes = ["Input", "Output"].into_iter().zip(codes).filter(|(_, code)| !code.is_empty());
        body += &format!(
            "<div class=\"panes\">\n{}</div>\n",
            String::from_iter(panes.map(|(title, code)| pane(title, &rows(code))))
        );
        if !trace.instances.is_empty() {
            let before = Vec::from_iter(0..trace.instances.len());
            for (title, order) in [("before", &before), ("after", &trace.reordered)] {
                let cut = if order.len() > MOST_INSTANCES {
                    format!("; the first {MOST_INSTANCES}")
                } else {
                    String::new()
                };
                body += &format!(
                    "<h3>Instances {title} <span class=\"note\">of a small case, before tiling; one colour for each statement{cut}</span></h3>\n{}",
                    chart(trace, order)
                );
            }
        }
        body += "</section>\n";
    }
    page(&format!("fugato superloop: {file}"), &body)
}

fn chart(trace: &Trace, order: &[usize]) -> String {
    let label = |instance: usize| {
        let (statement, counters) = &trace.instances[instance];
        format!("S{statement}({})", Vec::from_iter(counters.iter().map(i64::to_string)).join(","))
    };
    let order = &order[..order.len().min(MOST_INSTANCES)];
    let width = 10
        + svg::CHARACTER_WIDTH
            * order.iter().map(|&instance| label(instance).len()).max().unwrap_or(0) as i64;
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

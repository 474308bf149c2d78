//! For one register file: how long each value of a body lives, and how many live in each cycle of the kernel.

use fugato_base::explanation::{Lifetime, LoopGraph, RegisterUse};

use super::COLOURS;
use super::svg::{self, Area};

const LEFT: i64 = 12;
const TOP: i64 = 36;
const ROW: i64 = 12;
const LIFETIMES_WIDTH: i64 = 760;
const PRESSURE_WIDTH: i64 = 360;
const PRESSURE_HEIGHT: i64 = 90;

pub fn chart(graph: &LoopGraph, file: &RegisterUse, ii: i64) -> String {
    let mut lifetimes = file.lifetimes.clone();
    lifetimes.sort_by_key(|own| (own.start, own.end));
    let first = lifetimes.first().map_or(0, |own| own.start.div_euclid(ii) * ii);
    let length = lifetimes.iter().map(|own| own.end - first).max().unwrap_or(0).max(ii);
    let cell = (LIFETIMES_WIDTH / length).clamp(2, 40);
    let x = |cycle: i64| LEFT + (cycle - first) * cell;

    let (mut bars, mut row_ends) = (String::new(), Vec::<i64>::new());
    for own in &lifetimes {
        let row = row_ends.iter().position(|&end| end <= own.start).unwrap_or(row_ends.len());
        row_ends.resize(row_ends.len().max(row + 1), 0);
        row_ends[row] = own.end.max(own.start + 1);
        let area = Area {
            x: x(own.start),
            y: TOP + row as i64 * ROW,
            width: ((own.end - own.start) * cell - 1).max(1),
            height: ROW - 3,
        };
        bars += &svg::of_operation(
            graph,
            own.operation,
            &svg::rectangle(&format!("c{}", own.operation % COLOURS), area),
        );
    }
    let bottom = TOP + (ROW * row_ends.len() as i64).max(PRESSURE_HEIGHT);
    let mut shapes = svg::text("", (LEFT, 16), &format!("`{}`: lifetimes, by cycle", file.file));
    for cycle in (first..=first + length).step_by(ii as usize) {
        shapes += &svg::line("rule", (x(cycle), TOP - 4), (x(cycle), bottom));
        shapes.extend((ii * cell >= 24).then(|| svg::text("faint", (x(cycle), TOP - 7), &cycle.to_string())));
    }
    let left = x(first + length).max(LIFETIMES_WIDTH / 3) + 48;
    shapes += &(bars + &pressure(file, ii, left));
    svg::chart("lifetimes", (left + PRESSURE_WIDTH.max(ii) + LEFT, bottom + 8), &shapes)
}

fn pressure(file: &RegisterUse, ii: i64, left: i64) -> String {
    let instances = |own: &Lifetime, cycle: i64| {
        (own.end - 1 - cycle).div_euclid(ii) - (own.start - 1 - cycle).div_euclid(ii)
    };
    let (cell, limit) = ((PRESSURE_WIDTH / ii).clamp(1, 40), i64::from(file.limit.max(file.held).max(1)));
    let title = format!("pressure in the kernel: {} of {} at most", file.held, file.limit);
    let mut shapes =
        svg::text("", (left, 16), &title) + &svg::line("critical", (left, TOP), (left + ii * cell, TOP));
    shapes += &svg::text("faint", (left, TOP - 7), "limit");
    for cycle in 0..ii {
        let live: i64 = file.lifetimes.iter().map(|own| instances(own, cycle)).sum();
        let height = PRESSURE_HEIGHT * live / limit;
        let area = Area {
            x: left + cycle * cell,
            y: TOP + PRESSURE_HEIGHT - height,
            width: (cell - 1).max(1),
            height,
        };
        shapes += &format!("<g><title>cycle {cycle}: {live} live</title>{}</g>", svg::rectangle("bar", area));
    }
    shapes
}

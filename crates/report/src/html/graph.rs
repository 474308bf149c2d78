//! The dependence graph, from left to right, with its critical circuit.

use std::collections::{BTreeMap, BTreeSet};

use fugato_base::explanation::{LoopDependence, LoopGraph};

use super::svg::{self, Area, CHARACTER_WIDTH};

const NODE_HEIGHT: i64 = 20;
const ROW: i64 = 34;
const GAP: i64 = 44;
const MARGIN: i64 = 28;
/// A graph with more operations shows only the start of each, and of its arcs only the circuit and the short ones.
const MOST_SPELLED_OUT: usize = 40;
const ARROW: &str = "<defs><marker id=\"ID\" viewBox=\"0 0 8 8\" refX=\"8\" refY=\"4\" markerWidth=\"7\" markerHeight=\"7\" \
    markerUnits=\"userSpaceOnUse\" orient=\"auto\"><path d=\"M0 0L8 4L0 8z\"/></marker></defs>\n";

/// `number` sets it apart from the page's other graphs.
pub fn chart(graph: &LoopGraph, number: usize) -> String {
    let is_small = graph.operations.len() <= MOST_SPELLED_OUT;
    let label = |at: usize| {
        svg::shortened(&format!("{at}: {}", graph.operations[at].text), if is_small { 30 } else { 16 })
    };
    let labels = Vec::from_iter((0..graph.operations.len()).map(label));
    let areas = areas(graph, &labels);
    let next = graph.circuit.iter().cycle().skip(1);
    let critical = BTreeSet::from_iter(graph.circuit.iter().copied().zip(next.copied()));

    let mut shapes = ARROW.replace("ID", &format!("arrow{number}"));
    for arc in strongest_arcs(graph).values() {
        let is_critical = critical.contains(&(arc.from, arc.to));
        let is_near = areas[arc.to].x.abs_diff(areas[arc.from].x) as i64 <= 4 * (areas[arc.from].width + GAP);
        if is_critical || is_small || (arc.distance == 0 && is_near) {
            shapes += &edge(arc, &areas, (is_critical, is_critical || (is_small && arc.latency > 0)), number);
        }
    }
    for (at, (&area, label)) in areas.iter().zip(&labels).enumerate() {
        let class = if graph.circuit.contains(&at) { "node critical" } else { "node" };
        let node = svg::rectangle(class, area) + &svg::text("", (area.x + 5, area.y + 14), label);
        shapes += &svg::of_operation(graph, at, &node);
    }
    let end = |of: fn(&Area) -> i64| areas.iter().map(of).max().unwrap_or(0) + MARGIN + 16;
    let note = if is_small {
        ""
    } else {
        "<p class=\"note\">Long and carried arcs are left out, unless they are critical.</p>\n"
    };
    svg::chart("dependences", (end(|area| area.x + area.width), end(|area| area.y)), &shapes) + note
}

/// One for each two operations: the nearest, and of those the slowest.
fn strongest_arcs(graph: &LoopGraph) -> BTreeMap<(usize, usize), LoopDependence> {
    let mut arcs = graph.dependences.clone();
    arcs.sort_by_key(|arc| (std::cmp::Reverse(arc.distance), arc.latency));
    arcs.into_iter().map(|arc| ((arc.from, arc.to), arc)).collect()
}

/// An operation stands in a column after all that it waits for within the body. What is off the longest path stands
/// just before its first reader.
fn areas(graph: &LoopGraph, labels: &[String]) -> Vec<Area> {
    let mut forward =
        Vec::from_iter(graph.dependences.iter().filter(|arc| arc.distance == 0 && arc.from < arc.to));
    forward.sort_by_key(|arc| arc.from);
    let mut columns = vec![0; labels.len()];
    forward.iter().for_each(|arc| columns[arc.to] = columns[arc.to].max(columns[arc.from] + 1));
    let earliest = columns.clone();
    for readers in forward.chunk_by(|a, b| a.from == b.from).rev() {
        columns[readers[0].from] = readers.iter().map(|arc| columns[arc.to] - 1).min().unwrap_or(0);
    }
    let mut order = Vec::from_iter(0..labels.len());
    order.sort_by_key(|&at| (!graph.circuit.contains(&at), columns[at] - earliest[at]));
    let (mut places, mut heights) = (vec![(0, 0); labels.len()], BTreeMap::<usize, i64>::new());
    for at in order {
        places[at] =
            (columns[at], *heights.entry(columns[at]).and_modify(|height| *height += 1).or_default());
    }
    let mut widths = vec![0; places.iter().map(|place| place.0 + 1).max().unwrap_or(0)];
    for (&(column, _), label) in places.iter().zip(labels) {
        widths[column] = widths[column].max(10 + CHARACTER_WIDTH * label.chars().count() as i64);
    }
    let area = |&(column, row): &(usize, i64)| Area {
        x: MARGIN + widths[..column].iter().map(|width| width + GAP).sum::<i64>(),
        y: MARGIN + row * ROW,
        width: widths[column],
        height: NODE_HEIGHT,
    };
    places.iter().map(area).collect()
}

/// An arc that goes on leaves by the side. One that goes back runs over the top.
fn edge(
    arc: &LoopDependence,
    areas: &[Area],
    (is_critical, is_labelled): (bool, bool),
    number: usize,
) -> String {
    let (from, to) = (areas[arc.from], areas[arc.to]);
    let points = if to.x > from.x {
        let (start, end) = ((from.x + from.width, from.y + NODE_HEIGHT / 2), (to.x, to.y + NODE_HEIGHT / 2));
        [start, (start.0 + GAP / 2, start.1), (end.0 - GAP / 2, end.1), end]
    } else {
        let (start, end) = ((from.x + from.width * 2 / 3, from.y), (to.x + to.width / 3, to.y));
        [start, (start.0, start.1 - 18), (end.0, end.1 - 18), end]
    };
    let [start, first, second, end] = points.map(|(x, y)| format!("{x} {y}"));
    let class = format!(
        "edge{}{}",
        if arc.distance > 0 { " carried" } else { "" },
        if is_critical { " critical" } else { "" }
    );
    let path = format!(
        "<path class=\"{class}\" marker-end=\"url(#arrow{number})\" d=\"M{start}C{first} {second} {end}\"/>"
    );
    let middle = |of: fn(&(i64, i64)) -> i64| {
        (of(&points[0]) + 3 * of(&points[1]) + 3 * of(&points[2]) + of(&points[3])) / 8
    };
    let words =
        if arc.distance > 0 { format!("{}/{}", arc.latency, arc.distance) } else { arc.latency.to_string() };
    let label =
        is_labelled.then(|| svg::text("faint middle", (middle(|it| it.0), middle(|it| it.1) - 3), &words));
    path + &label.unwrap_or_default() + "\n"
}

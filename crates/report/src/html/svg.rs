//! The few shapes that the charts are drawn with. Lengths are in pixels.

use fugato_base::explanation::LoopGraph;

use super::escaped;

/// Of the charts' monospaced font.
pub const CHARACTER_WIDTH: i64 = 7;

#[derive(Clone, Copy)]
pub struct Area {
    pub x: i64,
    pub y: i64,
    pub width: i64,
    pub height: i64,
}

/// `shapes` is SVG. The chart scrolls if it is larger than the page.
pub fn chart(name: &str, (width, height): (i64, i64), shapes: &str) -> String {
    format!(
        "<div class=\"chart\"><svg class=\"{name}\" role=\"img\" aria-label=\"{name}\" width=\"{width}\" height=\"{height}\">\n{shapes}</svg></div>\n"
    )
}

pub fn rectangle(class: &str, Area { x, y, width, height }: Area) -> String {
    format!("<rect class=\"{class}\" x=\"{x}\" y=\"{y}\" width=\"{width}\" height=\"{height}\" rx=\"2\"/>")
}

pub fn text(class: &str, (x, y): (i64, i64), words: &str) -> String {
    format!("<text class=\"{class}\" x=\"{x}\" y=\"{y}\">{}</text>", escaped(words))
}

pub fn line(class: &str, (x1, y1): (i64, i64), (x2, y2): (i64, i64)) -> String {
    format!("<line class=\"{class}\" x1=\"{x1}\" y1=\"{y1}\" x2=\"{x2}\" y2=\"{y2}\"/>")
}

/// The attributes that link an element to the other views of an operation.
pub fn links(graph: &LoopGraph, operation: usize) -> String {
    let line = graph.operations[operation].line.map(|line| format!(" data-line=\"{line}\""));
    format!("data-op=\"{operation}\"{}", line.unwrap_or_default())
}

/// `shapes` stand for the operation, and show its text under the pointer.
pub fn of_operation(graph: &LoopGraph, operation: usize, shapes: &str) -> String {
    let title = escaped(&graph.operations[operation].text);
    format!("<g {}><title>{operation}: {title}</title>{shapes}</g>\n", links(graph, operation))
}

pub fn shortened(words: &str, characters: usize) -> String {
    match words.char_indices().nth(characters) {
        Some(_) => words.chars().take(characters.saturating_sub(1)).chain(['…']).collect(),
        None => words.to_owned(),
    }
}

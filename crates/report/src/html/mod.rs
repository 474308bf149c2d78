//! `--report`: one page that needs no other file and no network. All text from users passes through [`escaped`].

mod graph;
mod instances;
mod lifetimes;
mod loops;
mod pipeline;
mod svg;

pub use instances::regions_page;
pub use loops::loops_page;

const STYLE: &str = include_str!("page.css");
const SCRIPT: &str = include_str!("page.js");
/// The style sheet has so many colours, as the classes `c0` and up.
const COLOURS: usize = 8;

/// `body` is HTML.
fn page(title: &str, body: &str) -> String {
    let title = escaped(title);
    format!(
        "<!DOCTYPE html>\n<html lang=\"en\">\n<head>\n<meta charset=\"utf-8\">\n\
         <meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n\
         <meta name=\"color-scheme\" content=\"light dark\">\n<title>{title}</title>\n<style>\n{STYLE}</style>\n</head>\n\
         <body>\n<h1>{title}</h1>\n{body}<script>\n{SCRIPT}</script>\n</body>\n</html>\n"
    )
}

/// Safe in an element and in a quoted attribute.
fn escaped(text: &str) -> String {
    let mut safe = String::with_capacity(text.len());
    for character in text.chars() {
        match character {
            '&' => safe += "&amp;",
            '<' => safe += "&lt;",
            '>' => safe += "&gt;",
            '"' => safe += "&quot;",
            '\'' => safe += "&#39;",
            '\t' | '\n' => safe.push(character),
            _ if character.is_control() => safe.push(char::REPLACEMENT_CHARACTER),
            _ => safe.push(character),
        }
    }
    safe
}

/// Both arguments are HTML.
fn heading(title: &str, note: &str) -> String {
    format!("<h3>{title} <span class=\"note\">{note}</span></h3>\n")
}

/// `rows` are HTML.
fn table(headings: &[&str], rows: impl Iterator<Item = Vec<String>>) -> String {
    let headings: String = headings.iter().map(|heading| format!("<th>{heading}</th>")).collect();
    let row = |cells: Vec<String>| format!("<tr><td>{}</td></tr>\n", cells.join("</td><td>"));
    format!("<table>\n<tr>{headings}</tr>\n{}</table>\n", String::from_iter(rows.map(row)))
}

/// `rows` is HTML.
fn pane(title: &str, rows: &str) -> String {
    format!("<div class=\"pane\"><h3>{title}</h3><div class=\"code\">{rows}</div></div>\n")
}

/// A line of code in a pane. `attributes` is HTML.
fn code_row(attributes: &str, margin: &str, text: &str) -> String {
    format!("<div {attributes}><span class=\"margin\">{}</span>{}</div>\n", escaped(margin), escaped(text))
}

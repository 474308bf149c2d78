//! Remarks as text, as comments in the output, as JSON and as HTML. This crate does not know how any decision was made.

mod account;
mod comment;
mod html;
mod json;
mod lines;

pub use comment::annotate;
pub use html::{loops_page, regions_page};
pub use json::{json, json_with_files, regions_json};
pub use lines::{advice_lines, line, region_line};

//! The text format: one JSON object a line for a problem, and one for its answer.
//!
//! ```
//! use fugato_sched::{Options, json};
//!
//! let line = r#"{"name": "p", "resources": {"alu": 1}, "operations": [{"name": "a", "uses": {"alu": 1}}]}"#;
//! let request = json::parse(line)?;
//! assert_eq!(json::parse(&json::print(&request.name, &request.problem, request.objective))?, request);
//! assert!(json::answer(line, &Options::default()).text.contains(r#""ii":1"#));
//! # Ok::<(), fugato_sched::Error>(())
//! ```

mod read;
mod write;

use serde_json::{Value as Json, json};

use crate::{BlockOptions, Error, Objective, Options, Problem, schedule_block, schedule_loop};
pub use read::parse;
pub use write::print;

/// A problem as one line states it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Request {
    /// Its name, which the answer repeats.
    pub name: String,
    /// The problem.
    pub problem: Problem,
    /// What a block minimizes; `None` for a loop, which minimizes its period.
    pub objective: Option<Objective>,
}

/// The answer to one line.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Answer {
    /// One JSON object, without a line end: a schedule, or an `"error"`.
    pub text: String,
    /// Why there is no schedule, if there is none.
    pub error: Option<Error>,
}

/// The lines of a file that are not blank, each with its number. A byte-order mark may start any of them, as it
/// does in files that were joined.
pub fn lines(text: &str) -> impl Iterator<Item = (usize, &str)> {
    let lines = text.lines().map(|line| line.trim_start_matches('\u{feff}').trim_end());
    (1..).zip(lines).filter(|(_, line)| !line.is_empty())
}

/// Reads a problem, schedules it and prints the answer. Of the options, a block heeds only the effort.
pub fn answer(line: &str, options: &Options) -> Answer {
    match parse(line).and_then(|request| solve(&request, options)) {
        Ok(answer) => Answer { text: answer.to_string(), error: None },
        Err(error) => {
            let name = serde_json::from_str(line).ok().and_then(|object: Json| object.get("name").cloned());
            Answer { text: json!({"name": name, "error": error.to_string()}).to_string(), error: Some(error) }
        }
    }
}

fn solve(Request { name, problem, objective }: &Request, options: &Options) -> Result<Json, Error> {
    Ok(match *objective {
        None => write::loop_answer(name, problem, &schedule_loop(problem, options)?),
        Some(objective) => {
            let options = BlockOptions { effort: options.effort, ..BlockOptions::default() };
            write::block_answer(name, problem, objective, &schedule_block(problem, objective, &options)?)
        }
    })
}

//! `fugato schedule`: answers scheduling problems, one JSON object a line.

use std::path::PathBuf;
use std::time::Duration;

use fugato_sched::{Effort, Engine, Options, json};
use indicatif::{ProgressBar, ProgressStyle};

use super::passes::{effort_parser, engine_parser};
use super::{Failure, Input, write_text};

/// The summary on standard error repeats this many errors. The answers hold them all.
const MAX_ERRORS_SHOWN: usize = 5;

#[derive(clap::Args)]
pub struct Arguments {
    /// Problems, one JSON object a line, or - for standard input
    problems: PathBuf,
    /// Write the answers here, not to standard output
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// How loops are scheduled
    #[arg(long, default_value_t, value_parser = engine_parser())]
    engine: Engine,
    /// How long the search for each problem may go on
    #[arg(long, default_value_t, value_parser = effort_parser())]
    effort: Effort,
}

pub fn run(arguments: &Arguments) -> Result<(), Failure> {
    let input = Input::read(&arguments.problems)?;
    let options = Options { engine: arguments.engine, effort: arguments.effort, ..Options::default() };
    let problems: Vec<_> = json::lines(&input.text).collect();
    let progress = progress_bar(problems.len());
    // Standard output gets each answer as it is found; a file is written whole.
    let file = arguments.output.as_deref().filter(|path| path.as_os_str() != "-");
    let (mut answers, mut errors) = (String::new(), Vec::new());
    for &(number, line) in &problems {
        let answer = json::answer(line, &options);
        errors.extend(answer.error.map(|error| format!("{}:{number}: {error}", input.name)));
        match file {
            Some(_) => answers.extend([&answer.text, "\n"]),
            None => progress.suspend(|| write_text(None, &(answer.text + "\n")))?,
        }
        progress.inc(1);
    }
    progress.finish_and_clear();
    write_text(file, &answers)?;
    if errors.is_empty() { Ok(()) } else { Err(summary(&errors, problems.len())) }
}

/// It draws only when standard error is a terminal.
fn progress_bar(problems: usize) -> ProgressBar {
    let style = ProgressStyle::with_template("{bar:30} {pos}/{len} problems, {elapsed}");
    let bar = ProgressBar::new(problems as u64).with_style(style.expect("a valid template"));
    if !bar.is_hidden() {
        bar.enable_steady_tick(Duration::from_millis(250));
    }
    bar
}

fn summary(errors: &[String], problems: usize) -> Failure {
    let mut lines = vec![format!("no schedule for {} of {problems} problems", errors.len())];
    lines.extend(errors.iter().take(MAX_ERRORS_SHOWN).cloned());
    if errors.len() > MAX_ERRORS_SHOWN {
        lines.push(format!("and {} more", errors.len() - MAX_ERRORS_SHOWN));
    }
    Failure::new(lines.join("\n"))
}

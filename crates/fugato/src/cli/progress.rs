//! Shows that long work is going on. Nothing is drawn unless standard error is a terminal.

use std::io::IsTerminal;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;

use indicatif::{ProgressBar, ProgressStyle};

use super::excerpt::printable;

/// Work that is over by then shows nothing.
const PATIENCE: Duration = Duration::from_millis(700);
const TICK: Duration = Duration::from_millis(120);

/// `activity` is such as `compiling saxpy.c`.
pub fn with_progress<T>(activity: &str, work: impl FnOnce() -> T) -> T {
    if !std::io::stderr().is_terminal() {
        return work();
    }
    let (working, ended) = mpsc::channel::<()>();
    let style = ProgressStyle::with_template("{spinner} {msg}, {elapsed}").expect("a valid template");
    let spinner = ProgressBar::new_spinner().with_style(style).with_message(printable(activity));
    std::thread::scope(|scope| {
        // The spinner ends when this is dropped.
        let _working = working;
        scope.spawn(move || {
            let mut wait = PATIENCE;
            while ended.recv_timeout(wait) == Err(RecvTimeoutError::Timeout) {
                spinner.tick();
                wait = TICK;
            }
            spinner.finish_and_clear();
        });
        work()
    })
}

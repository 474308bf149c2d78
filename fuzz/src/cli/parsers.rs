//! `cargo xtask fuzz-parsers`: damaged files through each parser, for a fixed time.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use clap::ValueEnum;
use fugato_fuzz::parsers::{Feeder, Parser};

/// A case that takes longer counts as a hang.
const PATIENCE: Duration = Duration::from_secs(30);

#[derive(clap::Args)]
pub struct Arguments {
    /// [default: all of them, one after the other]
    parsers: Vec<Parser>,
    /// For each parser
    #[arg(long, value_name = "N", default_value_t = 600)]
    seconds: u64,
    /// The seed of the first case. The others count up from it
    #[arg(long, value_name = "S", default_value_t = 0)]
    seed: u64,
    /// Where to save failures, and the case that is running, in case it aborts
    #[arg(long, value_name = "DIR", default_value = "target/fuzz-failures")]
    save: PathBuf,
    /// For the parsers of the command line
    #[arg(long, value_name = "PROGRAM", default_value = "target/release/fugato")]
    fugato: PathBuf,
}

pub fn run(arguments: &Arguments) -> Result<bool> {
    let parsers = if arguments.parsers.is_empty() { Parser::value_variants() } else { &arguments.parsers };
    let mut is_well = true;
    for &parser in parsers {
        is_well &= campaign(parser, arguments)?;
    }
    Ok(is_well)
}

fn campaign(parser: Parser, arguments: &Arguments) -> Result<bool> {
    let feeder = std::sync::Arc::new(Feeder::new(parser, std::path::absolute(&arguments.fugato)?)?);
    let ((ask, cases), (answer, verdicts)) = (mpsc::channel::<(usize, String)>(), mpsc::channel());
    let worker = feeder.clone();
    let work = move || cases.iter().try_for_each(|(core, text)| answer.send(worker.feed(core, &text)));
    std::thread::Builder::new().stack_size(fugato_ir::STACK_BYTES).spawn(work)?;

    let (start, mut faults, mut count, mut accepted) = (Instant::now(), BTreeSet::new(), 0, 0);
    while start.elapsed().as_secs() < arguments.seconds {
        let seed = arguments.seed.wrapping_add(count);
        let (core, text) = feeder.case(seed);
        super::save(&arguments.save, &format!("{parser:?}-running.txt"), &text)?;
        ask.send((core, text.clone())).context("the parser's thread has ended")?;
        let verdict = verdicts.recv_timeout(PATIENCE);
        let is_hung = verdict == Err(RecvTimeoutError::Timeout);
        count += 1;
        match verdict.unwrap_or_else(|_| Err("it hangs".to_owned())) {
            Ok(is_accepted) => accepted += u64::from(is_accepted),
            Err(fault) if faults.insert(fault.replace(char::is_numeric, "")) => {
                let path = super::save(&arguments.save, &format!("{parser:?}-{seed}.txt"), &text)?;
                println!("{parser:?} seed {seed}: {fault}; saved as {}", path.display());
            }
            Err(_) => {}
        }
        if is_hung {
            break;
        }
    }
    let seconds = start.elapsed().as_secs();
    println!(
        "{parser:?}: {count} cases in {seconds} s, {accepted} accepted, {} kinds of failure",
        faults.len()
    );
    Ok(faults.is_empty())
}

//! `fugato superloop`: reorders the loop nests of a C file.

use std::path::PathBuf;

use clap::ValueEnum;
use clap::builder::{PossibleValue, PossibleValuesParser};
use fugato::{Language, Method, Reordered, Step, SuperloopOptions};

use super::progress::with_progress;
use super::{Failure, SourceArguments, tell, write_bytes, write_text};

const ALL_STEPS: &str = "all";

#[derive(clap::Args)]
pub struct Arguments {
    /// A C file, or - for standard input
    input: PathBuf,
    /// Write the C here, not to standard output
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Who proposes orders
    #[arg(long, default_value = "auto")]
    method: MethodName,
    /// The original code runs when a region has fewer statement instances than this
    #[arg(long, value_name = "N", default_value_t = SuperloopOptions::default().least_work)]
    least_work: u64,
    /// Write what became of each region here, as JSON
    #[arg(long, value_name = "FILE")]
    remarks: Option<PathBuf>,
    /// Write a page that shows each region's instances, in their order before and after
    #[arg(long, value_name = "FILE.html")]
    report: Option<PathBuf>,
    /// Work only on this function; may repeat
    #[arg(long = "function", value_name = "NAME", value_delimiter = ',')]
    functions: Vec<String>,
    /// Print on standard error what a step leaves, by its name or its number; may repeat
    #[arg(long, value_name = "STEP", value_delimiter = ',', num_args = 0..=1, default_missing_value = ALL_STEPS)]
    #[arg(value_parser = step_parser())]
    dump: Vec<String>,
    #[command(flatten)]
    source: SourceArguments,
}

#[derive(Clone, Copy, ValueEnum)]
enum MethodName {
    /// The seven steps and isl's scheduler; a cost model picks
    Auto,
    /// The seven steps alone
    Superloop,
}

fn step_parser() -> PossibleValuesParser {
    let steps = (1u32..).zip(Step::ALL);
    let steps =
        steps.map(|(number, (_, name, help))| PossibleValue::new(name).alias(number.to_string()).help(help));
    PossibleValuesParser::new(steps.chain([PossibleValue::new(ALL_STEPS)]))
}

impl Arguments {
    fn options(&self) -> SuperloopOptions {
        let is_dumped = |number: u32, name: &str| {
            self.dump.iter().any(|asked| [ALL_STEPS, name, &number.to_string()].contains(&asked.as_str()))
        };
        let dumped = (1..).zip(Step::ALL).filter(|&(number, (_, name, _))| is_dumped(number, name));
        SuperloopOptions {
            method: match self.method {
                MethodName::Auto => Method::Auto,
                MethodName::Superloop => Method::Superloop,
            },
            least_work: self.least_work,
            functions: self.functions.clone(),
            dumped: dumped.map(|(_, (step, ..))| step).collect(),
            ..SuperloopOptions::default()
        }
    }
}

pub fn run(arguments: &Arguments) -> Result<(), Failure> {
    if arguments.source.language_of(&arguments.input).is_some_and(|language| language != Language::C) {
        return Err(Failure::usage(
            "`fugato superloop` takes C; `fugato compile` takes MLIR and LLVM IR too",
        ));
    }
    let (file, source) = arguments.source.read(&arguments.input, Language::C)?;
    let (activity, options) = (format!("reordering {}", file.name), arguments.options());
    let mut reordered = with_progress(&activity, || fugato::superloop(&file, &source, &options))?;
    tell_dumps(&mut reordered);
    if reordered.regions.is_empty() {
        tell(&format!("{}: kept: it has no loop nest\n", file.name));
    }
    for remark in &reordered.regions {
        tell(&(fugato_report::region_line(&file.name, remark) + "\n"));
    }
    if let Some(path) = &arguments.remarks {
        write_text(Some(path), &fugato_report::regions_json(&reordered.regions))?;
    }
    if let Some(path) = &arguments.report {
        let page =
            fugato_report::regions_page(&file.name, &reordered.regions, &reordered.traces, &reordered.codes);
        write_bytes(Some(path), page.as_bytes())?;
    }
    write_text(arguments.output.as_deref(), &reordered.text)
}

/// All that one step left of one region comes under one title.
fn tell_dumps(Reordered { dumps, regions, .. }: &mut Reordered) {
    let key = |&(region, step, _): &(usize, Step, String)| (region, step);
    dumps.sort_by_key(key);
    for parts in dumps.chunk_by(|first, second| key(first) == key(second)) {
        let (region, step) = key(&parts[0]);
        let (region, (_, name, _)) = (&regions[region], Step::ALL[step as usize]);
        tell(&format!("== {}. {name} {}:{}\n", step as usize + 1, region.function, region.line));
        parts.iter().for_each(|(_, _, text)| tell(text));
    }
}

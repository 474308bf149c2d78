//! `fugato optimize`: pipelines the loops of an assembly file.

use std::path::PathBuf;

use clap::builder::{PossibleValue, PossibleValuesParser, TypedValueParser};
use fugato::{Comments, Counsel, Optimized, Pass, Settings};
use fugato_sched::{Effort, Engine};

use super::explain::{ExplainOptions, ScopeOptions, remark_lines};
use super::progress::with_progress;
use super::schedule::{effort_parser, engine_parser};
use super::{AssemblyOptions, Failure, TargetOptions, tell, write_text};

#[derive(clap::Args)]
pub struct Arguments {
    /// Assembly, or - for standard input
    input: PathBuf,
    #[command(flatten)]
    target: TargetOptions,
    /// Write the result here, not to standard output
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Write what became of each loop here, as JSON
    #[arg(long, value_name = "FILE")]
    remarks: Option<PathBuf>,
    #[command(flatten)]
    passes: PassOptions,
    #[command(flatten)]
    scope: ScopeOptions,
    #[command(flatten)]
    explain: ExplainOptions,
    #[command(flatten)]
    assembly: AssemblyOptions,
}

/// The options that steer the passes, for every command that runs them.
#[derive(clap::Args)]
pub struct PassOptions {
    #[command(flatten)]
    search: SearchOptions,
    /// Leave out a pass; may repeat
    #[arg(long, value_name = "PASS", value_delimiter = ',', value_parser = pass_parser())]
    disable: Vec<Pass>,
    /// Print on standard error what a pass leaves; may repeat
    #[arg(long, value_name = "PASS", value_delimiter = ',', value_parser = pass_parser(), hide_possible_values = true)]
    dump: Vec<Pass>,
}

#[derive(clap::Args)]
pub struct SearchOptions {
    /// How loops are scheduled
    #[arg(long, default_value_t, value_parser = engine_parser())]
    engine: Engine,
    /// How long the search for each schedule may go on
    #[arg(long, default_value_t, value_parser = effort_parser())]
    effort: Effort,
    /// Keep the number, width and order of all accesses, as volatile ones need
    #[arg(long)]
    strict_memory: bool,
}

impl SearchOptions {
    /// They explain nothing.
    pub fn settings(&self) -> Settings {
        Settings {
            engine: self.engine,
            effort: self.effort,
            strict_memory: self.strict_memory,
            comments: Comments::None,
            advice: Counsel::None,
            ..Settings::default()
        }
    }
}

impl PassOptions {
    pub fn settings(&self) -> Settings {
        Settings {
            frugal: false,
            disabled: self.disable.iter().copied().collect(),
            dumped: self.dump.iter().copied().collect(),
            ..self.search.settings()
        }
    }
}

pub fn back_end_passes() -> impl Iterator<Item = PossibleValue> {
    Pass::ALL.into_iter().map(|(_, name, purpose)| PossibleValue::new(name).help(purpose))
}

fn pass_parser() -> impl TypedValueParser<Value = Pass> {
    PossibleValuesParser::new(back_end_passes()).try_map(|name| name.parse::<Pass>())
}

pub fn run(arguments: &Arguments) -> Result<(), Failure> {
    let machine = arguments.target.load()?;
    let input = arguments.assembly.read(&arguments.input, &machine)?;
    let (source, mut settings) = (input.expand()?, arguments.passes.settings());
    arguments.scope.apply(&mut settings);
    arguments.explain.apply(&mut settings);
    let activity = format!("optimizing {}", input.name());
    let mut optimized = with_progress(&activity, || fugato::optimize_source(&source, &settings))?;
    if !input.restore_directives(&mut optimized.text, arguments.output.as_deref()) {
        let warning = "the preprocessor would change the new code, so the result is written preprocessed";
        optimized.warnings.push(warning.to_owned());
    }
    tell(&account(input.name(), &optimized));
    let loops = Vec::from_iter(optimized.loops.iter().map(|remark| (input.name(), remark)));
    arguments.explain.write_report(input.file(), &machine.name, &loops)?;
    if let Some(path) = &arguments.remarks {
        write_text(Some(path), &fugato_report::json(&optimized.loops))?;
    }
    write_text(arguments.output.as_deref(), &optimized.text)
}

/// The dumps, remarks and warnings of a run, for standard error.
pub fn account(file: &str, optimized: &Optimized) -> String {
    let dumps = optimized
        .dumps
        .iter()
        .map(|dump| format!("== {}: {}\n{}", dump.pass, dump.subject.as_deref().unwrap_or(file), dump.text));
    let loops = optimized.loops.iter().map(|remark| remark_lines(file, remark));
    let warnings = optimized.warnings.iter().map(|warning| format!("warning: {file}: {warning}\n"));
    dumps.chain(loops).chain(warnings).collect()
}

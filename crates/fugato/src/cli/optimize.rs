//! `fugato optimize`: pipelines the loops of an assembly file.

use std::path::PathBuf;

use super::explain::{ExplainOptions, account};
use super::passes::PassOptions;
use super::progress::with_progress;
use super::scope::ScopeOptions;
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

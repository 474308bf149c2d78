//! `fugato compile`: compiles C, MLIR or LLVM IR to assembly.

use std::path::{Path, PathBuf};

use fugato::Language;

use super::explain::{ExplainOptions, remark_lines};
use super::passes::CompileOptions;
use super::scope::ScopeOptions;
use super::{Failure, SourceArguments, TargetOptions, tell, write_text};

#[derive(clap::Args)]
pub struct Arguments {
    /// A .c, .mlir or .ll file, or - for standard input
    input: PathBuf,
    #[command(flatten)]
    target: TargetOptions,
    /// Write the assembly here, not to standard output
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Write what became of each loop here, as JSON
    #[arg(long, value_name = "FILE")]
    remarks: Option<PathBuf>,
    /// Write C prototypes for the compiled functions here
    #[arg(long, value_name = "FILE.h")]
    header: Option<PathBuf>,
    #[command(flatten)]
    passes: CompileOptions,
    #[command(flatten)]
    scope: ScopeOptions,
    #[command(flatten)]
    explain: ExplainOptions,
    #[command(flatten)]
    source: SourceArguments,
}

pub fn run(arguments: &Arguments) -> Result<(), Failure> {
    let machine = arguments.target.load()?;
    let (file, options) = arguments.source.read(&arguments.input, language(arguments)?)?;
    let module = fugato::translate(&file, &machine, &options)?;
    arguments.passes.dump_translation(&module);
    let mut settings = arguments.passes.settings();
    arguments.scope.apply(&mut settings.back_end);
    arguments.explain.apply(&mut settings.back_end);
    let header =
        arguments.header.as_ref().map(|path| (path, fugato::header(&module, &settings.back_end.functions)));
    let compiled = arguments.passes.compile(module, &file, &machine, &settings)?;
    let loops = Vec::from_iter(compiled.loop_files.iter().map(String::as_str).zip(&compiled.loops));
    loops.iter().for_each(|(file, remark)| tell(&remark_lines(file, remark)));
    if let Some(path) = &arguments.remarks {
        write_text(Some(path), &fugato_report::json_with_files(loops.iter().copied()))?;
    }
    arguments.explain.write_report(&file, &machine.name, &loops)?;
    header.map_or(Ok(()), |(path, text)| write_text(Some(path), &text))?;
    write_text(arguments.output.as_deref(), &compiled.text)
}

fn language(arguments: &Arguments) -> Result<Language, Failure> {
    let path = &arguments.input;
    let is_assembly = path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("s"));
    match arguments.source.language_of(path) {
        Some(language) => Ok(language),
        None if path == Path::new("-") => Ok(Language::C),
        None if is_assembly => {
            Err(Failure::usage(format!("{} is assembly; `fugato optimize` takes that", path.display())))
        }
        None => Err(Failure::usage(format!(
            "{} does not end in .c, .mlir or .ll; -x names its language",
            path.display()
        ))),
    }
}

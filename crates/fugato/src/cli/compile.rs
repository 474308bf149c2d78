//! `fugato compile`: compiles C, MLIR or LLVM IR to assembly.

use std::path::{Path, PathBuf};

use clap::builder::{PossibleValue, PossibleValuesParser};
use fugato::{CompileSettings, Compiled, Language, Pass, Settings, SourceFile};
use fugato_ir::Module;
use fugato_machine::Machine;

use super::explain::{ExplainOptions, ScopeOptions, remark_lines};
use super::optimize::{SearchOptions, back_end_passes};
use super::progress::with_progress;
use super::{Failure, SourceArguments, TargetOptions, tell, write_text};

/// Sets the passes over the kernel IR apart from those of the same name over machine code.
const IR_PREFIX: &str = "ir-";
const ALL_IR_PASSES: &str = "ir";
const FRONT_END: &str = "translate";
const EARLY_SCHEDULING: &str = "early";
const VARIANTS: &str = "variants";
const CODE_GENERATION: [&str; 2] = ["select", "allocate"];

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

/// The options that steer the passes from source to assembly.
#[derive(clap::Args)]
#[command(next_help_heading = "Compiling")]
pub struct CompileOptions {
    #[command(flatten)]
    search: SearchOptions,
    /// Stream arrays past the cache, where a function only reads them or reads them once before writing
    #[arg(long)]
    uncached_loads: bool,
    /// Vectorize loops in this one width, and mix no other in
    #[arg(long, value_name = "BITS")]
    vector_width: Option<u32>,
    /// Leave out a pass; may repeat. Those over the kernel IR start with ir-, and `ir` is all of them
    #[arg(long, value_name = "PASS", value_delimiter = ',', value_parser = pass_parser(&[EARLY_SCHEDULING]))]
    disable: Vec<String>,
    /// Print on standard error what a pass leaves; may repeat. Also: translate, variants, select, allocate
    #[arg(long, value_name = "PASS", value_delimiter = ',', hide_possible_values = true)]
    #[arg(value_parser = pass_parser(&[FRONT_END, VARIANTS, CODE_GENERATION[0], CODE_GENERATION[1]]))]
    dump: Vec<String>,
}

fn pass_parser(more: &[&'static str]) -> PossibleValuesParser {
    let over_ir =
        fugato_opt::pass_names().into_iter().map(|name| PossibleValue::new(format!("{IR_PREFIX}{name}")));
    let named = more.iter().chain([&ALL_IR_PASSES]).map(|&name| PossibleValue::new(name));
    PossibleValuesParser::new(named.chain(over_ir).chain(back_end_passes()))
}

impl CompileOptions {
    pub fn settings(&self) -> CompileSettings {
        let over_ir = |names: &[String]| {
            let is_named = |pass: &&str| {
                names.iter().any(|name| name == ALL_IR_PASSES || name.strip_prefix(IR_PREFIX) == Some(pass))
            };
            fugato_opt::pass_names().into_iter().filter(is_named).map(str::to_owned).collect()
        };
        let of_back_end =
            |names: &[String]| names.iter().filter_map(|name| name.parse::<Pass>().ok()).collect();
        CompileSettings {
            opt: fugato_opt::Options {
                disabled: over_ir(&self.disable),
                dump_after: over_ir(&self.dump),
                ..Default::default()
            },
            optimize_ir: !self.disable.iter().any(|name| name == ALL_IR_PASSES),
            uncached_loads: self.uncached_loads,
            schedule_early: !self.disable.iter().any(|name| name == EARLY_SCHEDULING),
            back_end: Settings {
                disabled: of_back_end(&self.disable),
                dumped: of_back_end(&self.dump),
                ..self.search.settings()
            },
            vector_width: self.vector_width,
            variant_seed: None,
            dump_variants: self.dumps(VARIANTS),
            dump_machine_code: CODE_GENERATION.iter().any(|name| self.dumps(name)),
        }
    }

    fn dumps(&self, pass: &str) -> bool {
        self.dump.iter().any(|name| name == pass)
    }

    pub fn dump_translation(&self, module: &Module) {
        if self.dumps(FRONT_END) {
            tell(&format!("== {FRONT_END}\n{module}"));
        }
    }

    /// Also prints the dumps and the warnings.
    pub fn compile(
        &self,
        module: Module,
        file: &SourceFile,
        machine: &Machine,
        settings: &CompileSettings,
    ) -> Result<Compiled, Failure> {
        let activity = format!("compiling {}", file.name);
        let compiled = with_progress(&activity, || fugato::compile_module(module, file, machine, settings))?;
        let is_wanted = |title: &str| !CODE_GENERATION.contains(&title) || self.dumps(title);
        for (title, text) in compiled.dumps.iter().filter(|(title, _)| is_wanted(title)) {
            tell(&format!("== {title}\n{text}"));
        }
        compiled.warnings.iter().for_each(|warning| tell(&format!("warning: {}: {warning}\n", file.name)));
        Ok(compiled)
    }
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

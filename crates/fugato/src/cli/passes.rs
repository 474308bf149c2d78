//! The options that steer the passes, for every command that runs them.

use clap::builder::{PossibleValue, PossibleValuesParser, TypedValueParser};
use fugato::{Comments, CompileSettings, Compiled, Counsel, Pass, Settings, SourceFile};
use fugato_ir::Module;
use fugato_machine::Machine;
use fugato_sched::{Effort, Engine};

use super::progress::with_progress;
use super::{Failure, tell};

/// Sets the passes over the kernel IR apart from those of the same name over machine code.
const IR_PREFIX: &str = "ir-";
const ALL_IR_PASSES: &str = "ir";
const FRONT_END: &str = "translate";
const EARLY_SCHEDULING: &str = "early";
const VARIANTS: &str = "variants";
const SELECTION: &str = "select";
const ALLOCATION: &str = "allocate";
const CODE_GENERATION: [&str; 2] = [SELECTION, ALLOCATION];

/// Reads an engine's name, and lists the names in the help.
pub fn engine_parser() -> impl TypedValueParser<Value = Engine> {
    PossibleValuesParser::new(Engine::ALL.map(Engine::name)).try_map(|name| name.parse::<Engine>())
}

/// Reads an effort's name, and lists the names in the help.
pub fn effort_parser() -> impl TypedValueParser<Value = Effort> {
    PossibleValuesParser::new(Effort::ALL.map(Effort::name)).try_map(|name| name.parse::<Effort>())
}

/// The options that steer the passes over assembly.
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
struct SearchOptions {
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
    /// Comments and advice are off, until a command asks for them.
    fn settings(&self) -> Settings {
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
            disabled: self.disable.iter().copied().collect(),
            dumped: self.dump.iter().copied().collect(),
            ..self.search.settings()
        }
    }
}

fn back_end_passes() -> impl Iterator<Item = PossibleValue> {
    Pass::ALL.into_iter().map(|(_, name, purpose)| PossibleValue::new(name).help(purpose))
}

fn pass_parser() -> impl TypedValueParser<Value = Pass> {
    PossibleValuesParser::new(back_end_passes()).try_map(|name| name.parse::<Pass>())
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
    #[arg(long, value_name = "PASS", value_delimiter = ',', value_parser = pass_name_parser(&[EARLY_SCHEDULING]))]
    disable: Vec<String>,
    /// Print on standard error what a pass leaves; may repeat. Also: translate, variants, select, allocate
    #[arg(long, value_name = "PASS", value_delimiter = ',', hide_possible_values = true)]
    #[arg(value_parser = pass_name_parser(&[FRONT_END, VARIANTS, SELECTION, ALLOCATION]))]
    dump: Vec<String>,
}

fn pass_name_parser(more: &[&'static str]) -> PossibleValuesParser {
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

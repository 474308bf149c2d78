//! From kernel IR to assembly: optimize, generate code, and then treat that like any other assembly.

use fugato_base::{LoopRemark, Widening};
use fugato_codegen::{Generated, Generator};
use fugato_ir::{LoopHints, Module, STACK_BYTES};
use fugato_machine::Machine;

use crate::{Settings, optimize_sequential, variants};

pub use fugato_codegen::Error as CompileError;

#[derive(Clone, Debug)]
pub struct CompileSettings {
    /// Its `target` is filled in from the description.
    pub opt: fugato_opt::Options,
    /// Whether the passes over the kernel IR run at all.
    pub optimize_ir: bool,
    /// Whether instructions are ordered before allocation.
    pub schedule_early: bool,
    /// Whether loads go past the cache where the function has not written what they read.
    pub uncached_loads: bool,
    /// Loops take vectors of this many bits alone.
    pub vector_width: Option<u32>,
    /// With a seed, each loop takes any of its variants and not the fastest. That is for testing.
    pub variant_seed: Option<u64>,
    pub back_end: Settings,
    /// Whether to dump the code after selection, and as the back end gets it.
    pub dump_machine_code: bool,
    /// Whether to dump the variants of each loop, with their modelled cycles.
    pub dump_variants: bool,
}

impl Default for CompileSettings {
    fn default() -> Self {
        Self {
            opt: Default::default(),
            optimize_ir: true,
            schedule_early: true,
            uncached_loads: false,
            vector_width: None,
            variant_seed: None,
            back_end: Settings::default(),
            dump_machine_code: false,
            dump_variants: false,
        }
    }
}

#[derive(Clone, Debug, Default)]
pub struct Compiled {
    pub text: String,
    /// One for each innermost loop that is left, with its line in the source.
    pub loops: Vec<LoopRemark>,
    /// For each of `loops`, the file that its line is in.
    pub loop_files: Vec<String>,
    pub warnings: Vec<String>,
    /// Each with its title.
    pub dumps: Vec<(String, String)>,
}

/// Runs only the passes over the kernel IR, and gives their dumps.
pub fn prepare(module: &mut Module, machine: &Machine, settings: &CompileSettings) -> Vec<(String, String)> {
    on_large_stacks(|| prepare_with(module, &Generator::for_module(machine, module), settings))
}

/// Compiles a module to assembly text. Only the last steps, from machine code to machine code, are proven.
///
/// # Errors
/// If the module needs something that the core's description cannot provide.
pub fn compile(
    module: Module,
    machine: &Machine,
    settings: &CompileSettings,
) -> Result<Compiled, CompileError> {
    if settings.uncached_loads && !machine.has_uncached_loads() {
        return Err(CompileError::at(
            Default::default(),
            format!("`{}` has no uncached loads", machine.name),
        ));
    }
    on_large_stacks(|| {
        let mut generator = Generator::for_module(machine, &module);
        let widths = generator.vector_widths();
        if let Some(width) =
            settings.vector_width.filter(|width| !widths.is_empty() && !widths.contains(width))
        {
            let widths = Vec::from_iter(widths.iter().map(u32::to_string)).join(", ");
            let message = format!("`{}` has no vectors of {width} bits; it has {widths}", machine.name);
            return Err(CompileError::at(Default::default(), message));
        }
        generator.keeps_selected = settings.dump_machine_code;
        generator.schedules_early = settings.schedule_early;
        generator.streams_loads = settings.uncached_loads;
        compile_with(&generator, module, machine, settings)
    })
}

/// [`compile`] with a generator that serves many modules. The calling thread, and those of rayon's current
/// pool, need stacks of [`STACK_BYTES`].
///
/// # Errors
/// As for [`compile`].
pub fn compile_with(
    generator: &Generator,
    mut module: Module,
    machine: &Machine,
    settings: &CompileSettings,
) -> Result<Compiled, CompileError> {
    let mut dumps = prepare_with(&mut module, generator, settings);
    let generated = generator.generate(&module)?;
    if settings.dump_machine_code {
        dumps.extend([
            ("select".to_owned(), generated.selected.concat()),
            ("allocate".to_owned(), generated.text.clone()),
        ]);
    }
    finish(&generated, &module.files, machine, settings, dumps)
}

/// [`prepare`] under the terms of [`compile_with`].
pub fn prepare_with(
    module: &mut Module,
    generator: &Generator,
    settings: &CompileSettings,
) -> Vec<(String, String)> {
    if !settings.optimize_ir {
        return Vec::new();
    }
    let target = fugato_opt::Costs { only_width: settings.vector_width, ..generator.costs() };
    let options = fugato_opt::Options { target, ..settings.opt.clone() };
    let mut dumps = Vec::new();
    let report = fugato_opt::optimize_choosing(module, &options, |all| {
        let (choices, account) = variants::choose(all, generator, settings);
        dumps.extend((settings.dump_variants && !all.is_empty()).then(|| ("variants".to_owned(), account)));
        choices
    });
    dumps.extend(report.dumps.into_iter().map(|dump| (format!("ir-{}", dump.pass), dump.text)));
    dumps
}

/// The operations on scalars that cannot be compiled for the core, even to a call, each with the reason.
pub fn unselectable(machine: &Machine) -> Vec<(String, CompileError)> {
    on_large_stacks(|| Generator::new(machine).unselectable())
}

fn finish(
    generated: &Generated,
    files: &[String],
    machine: &Machine,
    settings: &CompileSettings,
    mut dumps: Vec<(String, String)>,
) -> Result<Compiled, CompileError> {
    let strict_memory = settings.back_end.strict_memory || !generated.volatile.is_empty();
    let lines = Vec::from_iter(generated.text.lines());
    let optimized = optimize_sequential(
        &generated.text,
        machine,
        &Settings { strict_memory, ..settings.back_end.clone() },
    );
    let mut optimized = optimized.map_err(|mistake| {
        let line = mistake.span.and_then(|span| lines.get(span.line_in(&generated.text) - 1));
        let place = line.map(|line| format!(" in `{}`", line.trim())).unwrap_or_default();
        CompileError::at(Default::default(), format!("the assembly is malformed{place}: {mistake}"))
    })?;
    let mut loop_files = Vec::new();
    for remark in &mut optimized.loops {
        let label = lines.get(remark.line.wrapping_sub(1)).and_then(|line| line.strip_suffix(':'));
        let (position, hints) =
            label.and_then(|label| generated.loops.get(label)).copied().unwrap_or_default();
        let LoopHints { width, jam, most_trips, .. } = hints;
        remark.widening = (width > 1 || jam > 1).then_some(Widening { width, jam });
        if most_trips > 0 && remark.pipeline.is_none() {
            let times = if most_trips == 1 { "once".to_owned() } else { format!("{most_trips} times") };
            remark.reason = format!("it does only what a wider loop leaves over, at most {times}");
        }
        remark.line = position.line as usize;
        loop_files.push(files.get(position.file as usize).cloned().unwrap_or_default());
    }
    dumps.extend(optimized.dumps.into_iter().map(|dump| {
        (
            dump.subject.map_or_else(|| dump.pass.to_string(), |subject| format!("{} {subject}", dump.pass)),
            dump.text,
        )
    }));
    Ok(Compiled {
        text: optimized.text,
        loops: optimized.loops,
        loop_files,
        warnings: optimized.warnings,
        dumps,
    })
}

/// The passes recurse over regions, and run on several threads.
fn on_large_stacks<T: Send>(work: impl FnOnce() -> T + Send) -> T {
    match rayon::ThreadPoolBuilder::new().stack_size(STACK_BYTES).build() {
        Ok(pool) => pool.install(work),
        Err(_) => work(),
    }
}

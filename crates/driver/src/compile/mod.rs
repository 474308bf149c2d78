//! From kernel IR to assembly: optimize, generate code, and then treat that like any other assembly.

mod back_end;
mod compiler;

use fugato_base::LoopRemark;
use fugato_codegen::Generator;
use fugato_ir::{Module, STACK_BYTES};
use fugato_machine::Machine;

use crate::{Counsel, Settings, advice};

pub(crate) use compiler::{Compiler, Draft};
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

impl CompileSettings {
    pub(crate) fn without_dumps(&self) -> Self {
        let opt = fugato_opt::Options { dump_after: Default::default(), ..self.opt.clone() };
        Self { opt, dump_machine_code: false, dump_variants: false, ..self.clone() }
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
    module: Module,
    machine: &Machine,
    settings: &CompileSettings,
) -> Result<Compiled, CompileError> {
    let compiler = Compiler { generator, machine, settings };
    let original = (settings.back_end.advice != Counsel::None).then(|| module.clone());
    let mut draft = compiler.within_limits(module)?;
    original.inspect(|module| advice::for_source(&compiler, module, &mut draft));
    Ok(draft.compiled)
}

/// [`prepare`] under the terms of [`compile_with`].
pub fn prepare_with(
    module: &mut Module,
    generator: &Generator,
    settings: &CompileSettings,
) -> Vec<(String, String)> {
    Compiler { generator, machine: generator.machine(), settings }.prepare(module, |_| true).compiled.dumps
}

/// The operations on scalars that cannot be compiled for the core, even to a call, each with the reason.
pub fn unselectable(machine: &Machine) -> Vec<(String, CompileError)> {
    on_large_stacks(|| Generator::new(machine).unselectable())
}

/// The passes recurse over regions, and run on several threads. Their stacks may not all fit under a limit on memory.
fn on_large_stacks<T: Send>(work: impl FnOnce() -> T + Send) -> T {
    let counts = [rayon::current_num_threads(), 1];
    let pool =
        |count| rayon::ThreadPoolBuilder::new().num_threads(count).stack_size(STACK_BYTES).build().ok();
    match counts.into_iter().find_map(pool) {
        Some(pool) => pool.install(work),
        None => work(),
    }
}

//! From kernel IR to assembly: optimize, generate code, and then treat that like any other assembly.

use std::collections::{BTreeMap, BTreeSet};

use fugato_base::{LoopRemark, Widening, no_such_name};
use fugato_codegen::{Generated, Generator};
use fugato_ir::{Linkage, LoopHints, Module, Position, STACK_BYTES};
use fugato_machine::{Instruction, Machine};

use crate::variants::{self, Verdict};
use crate::{Counsel, Pass, Settings, advice, growth, optimize_sequential};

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

#[derive(Clone, Copy)]
pub(crate) struct Compiler<'a> {
    pub generator: &'a Generator<'a>,
    pub machine: &'a Machine,
    pub settings: &'a CompileSettings,
}

/// A result that has no advice yet.
#[derive(Default)]
pub(crate) struct Draft {
    pub compiled: Compiled,
    /// As in [`Verdict`].
    distributed: BTreeMap<(String, usize), f64>,
}

impl Draft {
    /// By function and line: which of the loops that were made of the source's is fastest, and the modelled cycles
    /// for an iteration of the source's.
    pub fn hottest(&self) -> BTreeMap<(String, usize), (usize, f64)> {
        let mut hottest = BTreeMap::new();
        for (at, remark) in self.compiled.loops.iter().enumerate() {
            let Some(pace) = remark.source_pace() else { continue };
            let known = hottest.entry((remark.function.clone(), remark.line)).or_insert((at, pace));
            *known = if pace < known.1 { (at, pace) } else { *known };
        }
        hottest
            .iter_mut()
            .for_each(|(place, (_, pace))| *pace = *self.distributed.get(place).unwrap_or(pace));
        hottest
    }
}

impl Compiler<'_> {
    /// Growth is measured against code with no loop widened or pipelined. A function that is too large even
    /// without its pipelines is compiled again with no loop widened.
    pub fn within_limits(self, mut module: Module) -> Result<Draft, CompileError> {
        let asked = &self.settings.back_end;
        select(&mut module, &asked.functions)?;
        let mut back_end = Settings { functions: BTreeSet::new(), advice: Counsel::None, ..asked.clone() };
        if asked.max_growth.is_none() && asked.size_limits.is_empty() {
            return self.once(module, &back_end, |_| true);
        }
        let mut plain = back_end.for_measuring();
        plain.disabled.insert(Pass::Pipeline);
        let sizes = |draft: &Draft| growth::sizes_in(&draft.compiled.text, self.machine);
        back_end.size_limits = growth::limits(asked, sizes(&self.once(module.clone(), &plain, |_| false)?));
        let draft = self.once(module.clone(), &back_end, |_| true)?;
        let mut too_large = sizes(&draft);
        too_large.retain(|name, size| back_end.size_limits.get(name).is_some_and(|limit| *size > *limit));
        if too_large.is_empty() {
            Ok(draft)
        } else {
            self.once(module, &back_end, |name| !too_large.contains_key(name))
        }
    }

    fn once(
        self,
        mut module: Module,
        back_end: &Settings,
        may_widen: impl Fn(&str) -> bool,
    ) -> Result<Draft, CompileError> {
        let Draft { compiled: Compiled { mut dumps, .. }, distributed } =
            self.prepare(&mut module, may_widen);
        let generated = self.generator.generate(&module)?;
        if self.settings.dump_machine_code {
            dumps.extend([
                ("select".to_owned(), generated.selected.concat()),
                ("allocate".to_owned(), generated.text.clone()),
            ]);
        }
        Ok(Draft { compiled: finish(&generated, &module.files, self.machine, back_end, dumps)?, distributed })
    }

    /// The result has only dumps so far.
    fn prepare(self, module: &mut Module, may_widen: impl Fn(&str) -> bool) -> Draft {
        let (Self { generator, settings, .. }, mut draft) = (self, Draft::default());
        if !settings.optimize_ir {
            return draft;
        }
        let target = fugato_opt::Costs { only_width: settings.vector_width, ..generator.costs() };
        let options = fugato_opt::Options { target, ..settings.opt.clone() };
        let dumps = &mut draft.compiled.dumps;
        let report = fugato_opt::optimize_choosing(module, &options, |all| {
            let Verdict { mut choices, account, distributed } = variants::choose(all, generator, settings);
            dumps.extend(
                (settings.dump_variants && !all.is_empty()).then(|| ("variants".to_owned(), account)),
            );
            for (own, choices) in all.iter().zip(&mut choices) {
                if !may_widen(&own.module.functions[own.function].name) {
                    choices.fill(0);
                }
            }
            draft.distributed = distributed;
            choices
        });
        dumps.extend(report.dumps.into_iter().map(|dump| (format!("ir-{}", dump.pass), dump.text)));
        draft
    }
}

/// Leaves only the `wanted` functions external. The others stay, as private copies, only if something needs them.
fn select(module: &mut Module, wanted: &BTreeSet<String>) -> Result<(), CompileError> {
    let defined = || module.functions.values().filter(|own| own.body.is_some()).map(|own| &*own.name);
    let known = BTreeSet::from_iter(defined());
    if let Some(unknown) = wanted.iter().find(|name| !known.contains(name.as_str())) {
        let message = format!("this file has {}", no_such_name("function", unknown, defined()));
        return Err(CompileError::at(Default::default(), message));
    }
    for function in module.functions.values_mut().filter(|own| own.body.is_some() && !wanted.is_empty()) {
        function.linkage = match (wanted.contains(&function.name), function.linkage) {
            (true, Linkage::Weak) => Linkage::Weak,
            (true, _) => Linkage::External,
            (false, Linkage::InlineOnly) => Linkage::InlineOnly,
            (false, _) => Linkage::Internal,
        };
    }
    Ok(())
}

/// The operations on scalars that cannot be compiled for the core, even to a call, each with the reason.
pub fn unselectable(machine: &Machine) -> Vec<(String, CompileError)> {
    on_large_stacks(|| Generator::new(machine).unselectable())
}

fn finish(
    generated: &Generated,
    files: &[String],
    machine: &Machine,
    settings: &Settings,
    mut dumps: Vec<(String, String)>,
) -> Result<Compiled, CompileError> {
    let strict_memory = settings.strict_memory || !generated.volatile.is_empty();
    let lines = Vec::from_iter(generated.text.lines());
    let optimized =
        optimize_sequential(&generated.text, machine, &Settings { strict_memory, ..settings.clone() });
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
        let origins = label.and_then(|label| generated.origins.get(label)).into_iter().flatten();
        let in_same_file = origins.filter(|(_, own)| own.file == position.file && own.line > 0);
        let by_text = |(instruction, own): &(Instruction, Position)| {
            (Vec::from_iter(machine.print(instruction).split_whitespace()).join(" "), own.line as usize)
        };
        let source_lines = BTreeMap::from_iter(in_same_file.rev().map(by_text));
        remark.explanation.map_lines(|operation| source_lines.get(&operation.text).copied());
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

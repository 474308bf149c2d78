//! Compiles the benchmark's kernels for any described core, and compares them with their meaning.
//!
//! It does for a core without an emulator what the referee does under QEMU, with the same calls, sizes,
//! layouts and tolerances. The reference is the interpreter, on the kernel IR as the front end made it.

mod call;
mod file;
mod script;

use fugato_base::LoopRemark;
use fugato_codegen::Generator;
use fugato_driver::{CompileSettings, Counsel, compile_with};
use fugato_ir::Module;
use fugato_machine::Machine;
use fugato_sim::Program;
use rayon::prelude::*;

use crate::failure::failure_of;
use crate::judge::with_program;
use crate::{Failure, Flaw, on_large_stacks};
use call::Layout;
pub use file::Kernel;
use script::Script;

/// The referee tries these, and all smaller ones.
const LARGER_SIZES: [u32; 15] = [20, 23, 31, 32, 33, 47, 63, 64, 65, 127, 128, 129, 257, 391, 777];
const FEW_SIZES: [u32; 10] = [0, 1, 2, 3, 5, 8, 13, 18, 47, 129];
/// Of a kernel whose work grows faster than its size, few sizes end at this fraction of its own.
const FEW_SIZES_DIVISOR: u32 = 2;

/// Which calls a kernel gets.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Sizes {
    /// All of the referee's, each in every layout.
    All,
    /// Up to ten small ones, each in one layout.
    Few,
    /// Only the kernel's own, in one layout.
    Own,
}

#[derive(Clone, Debug, Default)]
pub struct Verdict {
    pub failure: Option<Failure>,
    pub assembly: String,
    pub loops: Vec<LoopRemark>,
    pub calls: usize,
    /// The size and the modelled cycles of the first call, at the greatest size that was tried.
    pub timed: Option<(u32, u64)>,
}

/// Judges kernels for one core.
pub struct Judge<'m> {
    machine: &'m Machine,
    pub generator: Generator<'m>,
    sizes: Sizes,
    pub settings: CompileSettings,
}

impl Sizes {
    fn of(self, kernel: &Kernel) -> Vec<u32> {
        match self {
            Self::All => {
                let smaller = (0..LARGER_SIZES[0]).chain(LARGER_SIZES).filter(|&size| size < kernel.size);
                smaller.chain([kernel.size]).collect()
            }
            Self::Own => vec![kernel.size],
            Self::Few => {
                FEW_SIZES.into_iter().filter(|size| size * FEW_SIZES_DIVISOR <= kernel.size).collect()
            }
        }
    }

    /// For the size at that place in the list.
    fn layouts(self, place: usize) -> &'static [Layout] {
        match self {
            Self::All => &Layout::ALL,
            Self::Few | Self::Own => std::slice::from_ref(&Layout::ALL[place % Layout::ALL.len()]),
        }
    }
}

impl<'m> Judge<'m> {
    pub fn new(machine: &'m Machine, sizes: Sizes) -> Self {
        let mut settings = CompileSettings::default();
        settings.back_end.advice = Counsel::None;
        Self { machine, generator: Generator::new(machine), sizes, settings }
    }

    /// One for each kernel. Each is compiled once.
    pub fn verdicts(&self, kernels: &[Kernel]) -> Vec<Verdict> {
        let verdict = |kernel| {
            let mut verdict = Verdict::default();
            verdict.failure = failure_of(|| self.examine(kernel, &mut verdict));
            verdict
        };
        on_large_stacks(|| kernels.par_iter().map(verdict).collect())
    }

    fn examine(&self, kernel: &Kernel, verdict: &mut Verdict) -> Result<(), Failure> {
        let module = fugato::translate(&kernel.file, self.machine, &kernel.options)
            .map_err(|error| Flaw::Unusable.because(error.diagnostic))?;
        let compiled = compile_with(&self.generator, module.clone(), self.machine, &self.settings)
            .map_err(|error| Flaw::Refused.because(error))?;
        (verdict.assembly, verdict.loops) = (compiled.text.clone(), compiled.loops);
        with_program(self.machine, &compiled.text, Flaw::Wrong, |program| {
            self.compare(kernel, &module, program, verdict)
        })?;
        let is_unproven = |remark: &&LoopRemark| remark.pipeline.as_ref().is_some_and(|it| !it.proven);
        let unproven = verdict.loops.iter().find(is_unproven);
        let complaint = unproven.map(|remark| format!("the loop on line {} is not proven", remark.line));
        compiled
            .warnings
            .into_iter()
            .chain(complaint)
            .next()
            .map_or(Ok(()), |it| Err(Flaw::Unproven.because(it)))
    }

    fn compare(
        &self,
        kernel: &Kernel,
        module: &Module,
        program: &Program,
        verdict: &mut Verdict,
    ) -> Result<(), Failure> {
        let unusable = |message: String| Flaw::Unusable.because(message);
        let missing = || format!("there is no function `{}`", kernel.name);
        let id = module.function_named(&kernel.name).ok_or_else(missing).map_err(unusable)?;
        let entry = program.entry(&kernel.name).ok_or_else(|| Flaw::Wrong.because(missing()))?;
        let signature = &module.functions[id].signature;
        let script = Script::new(kernel, self.machine).map_err(unusable)?;
        for number in 0..kernel.calls.len() {
            for (place, size) in self.sizes.of(kernel).into_iter().enumerate() {
                let Some(call) = script.call(number, size, signature).map_err(unusable)? else { continue };
                let expected = call.interpret(module, id).map_err(unusable)?;
                for (turn, &layout) in self.sizes.layouts(place).iter().enumerate() {
                    let case = format!("call {}, n = {size}, {layout:?}", number + 1);
                    let wrong = |what: String| Flaw::Wrong.because(format!("{what} ({case})"));
                    let (found, cycles) = call.simulate(program, entry, signature, layout).map_err(wrong)?;
                    expected.difference(&found).map_or(Ok(()), |difference| Err(wrong(difference)))?;
                    verdict.calls += 1;
                    if number == 0 && turn == 0 {
                        verdict.timed = Some((size, cycles));
                    }
                }
            }
        }
        if verdict.calls == 0 { Err(unusable("its comments never call it".to_owned())) } else { Ok(()) }
    }
}

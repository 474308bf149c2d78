//! Optimizes and compiles one module, and decides whether the results are right.

use fugato_codegen::Generator;
use fugato_driver::{CompileSettings, Counsel, compile_with, prepare_with};
use fugato_ir::{Module, verify};
use fugato_machine::Machine;
use fugato_sched::Effort;

use super::ENTRY;
use super::calls::{Call, Effect};
use crate::failure::failure_of;
use crate::judge::with_program;
use crate::{Failure, Flaw};

/// How many choices of variants are tried where only the IR is judged.
const VARIANTS_INTERPRETED: u64 = 4;

/// How far a module is taken.
#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Stage {
    /// Only through the passes over the kernel IR
    Optimize,
    /// Straight to code generation, without those passes
    Generate,
    /// Through both
    Compile,
}

#[derive(Clone, Debug, Default)]
pub struct Verdict {
    pub failure: Option<Failure>,
    /// The last form that the module reached: optimized IR, or assembly.
    pub output: String,
    pub loops: usize,
    pub pipelined: usize,
    /// The loops that do several iterations at once.
    pub widened: usize,
}

impl Stage {
    /// One program in four skips the passes over the IR, which would hide what they fold.
    pub fn of_seed(seed: u64) -> Self {
        if seed % 4 == 3 { Self::Generate } else { Self::Compile }
    }
}

/// Judges modules for one core.
pub struct Judge<'m> {
    pub machine: &'m Machine,
    generator: Generator<'m>,
}

impl<'m> Judge<'m> {
    pub fn new(machine: &'m Machine) -> Self {
        Self { machine, generator: Generator::new(machine) }
    }

    /// The calling thread, and those of rayon's current pool, need stacks of [`fugato_ir::STACK_BYTES`].
    pub fn verdict(&self, module: &Module, stage: Stage) -> Verdict {
        let mut verdict = Verdict::default();
        verdict.failure = failure_of(|| self.examine(module, stage, &mut verdict));
        verdict
    }

    fn examine(&self, module: &Module, stage: Stage, verdict: &mut Verdict) -> Result<(), Failure> {
        let Self { machine, generator } = self;
        let meaning = meaning_of(machine, module).map_err(|error| Flaw::Unusable.because(error))?;
        let compare = |flaw: Flaw, run: &dyn Fn(&Call) -> Result<Effect, String>| {
            let difference = meaning.iter().find_map(|(call, expected)| call.difference(expected, run(call)));
            difference.map_or(Ok(()), |difference| Err(flaw.because(difference)))
        };
        let (mut settings, mut module) = (CompileSettings::default(), module.clone());
        settings.back_end.advice = Counsel::None;
        (settings.opt.verify, settings.back_end.effort) = (true, Effort::Quick);
        if stage != Stage::Generate {
            // The seeds depend on what shrinking leaves alone. The last is compiled.
            let parameters =
                module.functions.values().map(|function| function.signature.parameters.len() as u64);
            let (source, first) = (module.clone(), parameters.sum::<u64>());
            for seed in first..first + if stage == Stage::Optimize { VARIANTS_INTERPRETED } else { 1 } {
                (module, settings.variant_seed) = (source.clone(), Some(seed));
                prepare_with(&mut module, generator, &settings);
                if std::mem::replace(&mut verdict.output, module.to_string()) != verdict.output {
                    compare(Flaw::WrongIr, &|call| call.interpret(&module))?;
                }
            }
        }
        if stage == Stage::Optimize {
            return Ok(());
        }
        settings.optimize_ir = false;
        let compiled = compile_with(generator, module, machine, &settings)
            .map_err(|error| Flaw::Refused.because(error))?;
        verdict.output = compiled.text;
        verdict.loops = compiled.loops.len();
        verdict.widened = compiled.loops.iter().filter(|remark| remark.widening.is_some()).count();
        verdict.pipelined = compiled.loops.iter().filter(|remark| remark.pipeline.is_some()).count();
        with_program(machine, &verdict.output, Flaw::Wrong, |program| {
            compare(Flaw::Wrong, &|call| call.simulate(program))
        })?;
        compiled.warnings.first().map_or(Ok(()), |warning| Err(Flaw::Unproven.because(warning)))
    }
}

fn meaning_of(machine: &Machine, module: &Module) -> Result<Vec<(Call, Effect)>, String> {
    verify(module)?;
    let signature = module.function_named(ENTRY).map(|entry| &module.functions[entry].signature);
    let signature =
        signature.filter(|signature| signature.parameters.len() >= 4 && signature.results.len() == 1);
    let signature = signature
        .filter(|_| module.pointer_bits == machine.layout.pointer_bits)
        .ok_or("it has no entry that fits this core")?;
    Call::all(signature).into_iter().map(|call| call.interpret(module).map(|effect| (call, effect))).collect()
}

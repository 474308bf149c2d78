//! Optimizes and compiles one module, and decides whether the results are right.

use std::panic::{AssertUnwindSafe, catch_unwind};

use fugato_codegen::Generator;
use fugato_driver::{CompileSettings, compile_with, prepare_with};
use fugato_ir::{Module, verify};
use fugato_machine::Machine;
use fugato_sched::Effort;

use super::ENTRY;
use super::calls::{Call, Effect};
use crate::judge::{panic_message, with_program};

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

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Flaw {
    /// The optimized module means something else.
    WrongIr,
    /// The machine code does something else, or is malformed.
    WrongCode,
    Panic,
    /// Compilation ended in an error.
    Refused,
    /// The code is right, but the back end undid a rewrite that failed its proof.
    Unproven,
    /// The generator is at fault: the module is malformed, or a call of it is undefined.
    Unusable,
}

#[derive(Clone, Debug)]
pub struct Failure {
    pub flaw: Flaw,
    pub message: String,
}

#[derive(Clone, Debug, Default)]
pub struct Verdict {
    pub failure: Option<Failure>,
    /// The last form that the module reached: optimized IR, or assembly.
    pub output: String,
    pub loops: usize,
    pub pipelined: usize,
}

impl Stage {
    /// One program in four skips the passes over the IR, which would hide what they fold.
    pub fn of_seed(seed: u64) -> Self {
        if seed % 4 == 3 { Self::Generate } else { Self::Compile }
    }
}

impl Flaw {
    pub const ALL: [Self; 6] =
        [Self::WrongIr, Self::WrongCode, Self::Panic, Self::Refused, Self::Unproven, Self::Unusable];

    pub fn name(self) -> &'static str {
        match self {
            Self::WrongIr => "wrong-ir",
            Self::WrongCode => "wrong-code",
            Self::Panic => "panic",
            Self::Refused => "refused",
            Self::Unproven => "unproven",
            Self::Unusable => "unusable",
        }
    }

    fn because(self, message: impl ToString) -> Failure {
        Failure { flaw: self, message: message.to_string() }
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
        let outcome = catch_unwind(AssertUnwindSafe(|| self.examine(module, stage, &mut verdict)));
        verdict.failure =
            outcome.map_or_else(|payload| Some(Flaw::Panic.because(panic_message(&*payload))), Result::err);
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
        (settings.opt.verify, settings.back_end.effort) = (true, Effort::Quick);
        if stage != Stage::Generate {
            prepare_with(&mut module, generator, &settings);
            verdict.output = module.to_string();
            compare(Flaw::WrongIr, &|call| call.interpret(&module))?;
        }
        if stage == Stage::Optimize {
            return Ok(());
        }
        settings.optimize_ir = false;
        let compiled = compile_with(generator, module, machine, &settings)
            .map_err(|error| Flaw::Refused.because(error))?;
        verdict.output = compiled.text;
        verdict.loops = compiled.loops.len();
        verdict.pipelined = compiled.loops.iter().filter(|remark| remark.pipeline.is_some()).count();
        let simulated = with_program(machine, &verdict.output, crate::Flaw::Wrong, |program| {
            Ok(compare(Flaw::WrongCode, &|call| call.simulate(program)))
        });
        simulated.map_err(|malformed| Flaw::WrongCode.because(malformed.message))??;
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

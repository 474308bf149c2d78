//! Optimizes one case, and decides whether the result is right.

use fastrand::Rng;
use fugato_asm::Module;
use fugato_base::PipelineFigures;
use fugato_driver::{Counsel, Optimized, Pass, Settings, optimize};
use fugato_machine::Machine;
use fugato_sim::Program;

use crate::call::{Background, Call};
use crate::failure::failure_of;
use crate::{Case, Failure, Flaw};

/// The rewritten code is taken not to return after so many times the original's steps.
const SLOWDOWN: u64 = 20;
const LONGEST_RUN: u64 = 150;

/// What became of a case.
#[derive(Clone, Debug, Default)]
pub struct Verdict {
    pub failure: Option<Failure>,
    /// The rewritten text, whether or not it was proven.
    pub output: String,
    pub pipeline: Option<PipelineFigures>,
    /// Why the loop was kept, or what limits its pipeline.
    pub reason: String,
    pub borrows: bool,
    pub spills: bool,
    pub calls: usize,
    /// The calls that ran a pipelined kernel.
    pub fast_calls: usize,
}

pub fn judge(machine: &Machine, case: &Case) -> Verdict {
    let mut verdict = Verdict::default();
    verdict.failure = failure_of(|| examine(machine, case, &mut verdict));
    verdict
}

/// What is wrong with a rewritten text, as seen on the case's calls. It is not proven.
pub fn difference(machine: &Machine, case: &Case, output: &str) -> Option<Failure> {
    let mut verdict = Verdict { output: output.to_owned(), ..Verdict::default() };
    with_program(machine, &case.text, Flaw::Unusable, |original| compare(original, case, &mut verdict)).err()
}

fn examine(machine: &Machine, case: &Case, verdict: &mut Verdict) -> Result<(), Failure> {
    with_program(machine, &case.text, Flaw::Unusable, |original| {
        let mut settings = case.settings.clone();
        settings.dumped.extend([Pass::Borrow, Pass::Spill]);
        let rewrite = |settings: &Settings| {
            optimize(&case.text, machine, &Settings { advice: Counsel::None, ..settings.clone() })
        };
        let (optimized, complaint) = match rewrite(&settings) {
            Ok(optimized) if optimized.warnings.is_empty() => (optimized, None),
            refused => {
                let complaint =
                    refused.map_or_else(|error| error.message, |mut it| it.warnings.swap_remove(0));
                settings.disabled.insert(Pass::Prove);
                (rewrite(&settings).map_err(|error| Flaw::WrongButRefused.because(error))?, Some(complaint))
            }
        };
        // Without a proof, the driver still undoes a rewrite that it cannot read back.
        let unreadable = optimized.warnings.first().map(|warning| Flaw::WrongButRefused.because(warning));
        verdict.note(machine, optimized);
        unreadable.map_or(Ok(()), Err)?;
        match (compare(original, case, verdict), complaint) {
            (Err(Failure { flaw: Flaw::Wrong, message }), Some(_)) => {
                Err(Flaw::WrongButRefused.because(message))
            }
            (Ok(()), Some(complaint)) => Err(Flaw::Unproven.because(complaint)),
            (outcome, _) => outcome,
        }
    })
}

impl Verdict {
    fn note(&mut self, machine: &Machine, optimized: Optimized) {
        let dump = |pass| optimized.dumps.iter().find(|dump| dump.pass == pass).map_or("", |dump| &dump.text);
        self.borrows = !dump(Pass::Borrow).is_empty();
        // A loop that borrows has no other use for the stack.
        let reload = format!("<- [{}]", machine.registers.unit_name(machine.abi.stack_pointer));
        self.spills = self.borrows && dump(Pass::Spill).contains(&reload);
        self.output = optimized.text;
        if let Some(remark) = optimized.loops.into_iter().next() {
            (self.pipeline, self.reason) = (remark.pipeline, remark.reason);
        }
    }
}

/// Links the text for `then`. It has that `flaw` unless all its bundles are described and legal.
pub(crate) fn with_program<T>(
    machine: &Machine,
    text: &str,
    flaw: Flaw,
    then: impl FnOnce(&Program) -> Result<T, Failure>,
) -> Result<T, Failure> {
    let module = Module::parse(text, machine).map_err(|error| flaw.because(error))?;
    let bundles = module.statements.iter().filter_map(|statement| statement.bundle());
    if let Some(&span) = bundles.flat_map(|bundle| &bundle.undescribed).next() {
        return Err(flaw.because(format!("`{}` is not described", module.code(span))));
    } else if let Some(hazard) = fugato_check::hazards(&module).first() {
        let line = hazard.span.map_or(0, |span| span.line_in(text));
        return Err(flaw.because(format!("the bundle at line {line} is illegal: {hazard}")));
    }
    then(&Program::link(&module).map_err(|error| flaw.because(error))?)
}

/// Runs both versions. A call on which the original faults or runs on is left out.
fn compare(original: &Program, case: &Case, verdict: &mut Verdict) -> Result<(), Failure> {
    let machine = original.module.machine;
    let mut rng = Rng::with_seed(!case.seed);
    let background = Background::new(machine, &mut rng);
    let calls = calls(machine, verdict.pipeline.as_ref(), &mut rng);
    let Verdict { output, calls: compared, fast_calls, .. } = verdict;
    with_program(machine, output, Flaw::Wrong, |rewritten| {
        let kernel = kernel_address(rewritten);
        let mut complaint = String::new();
        for call in calls {
            let most_steps = 2 * (call.count + LONGEST_RUN / 2) * original.module.statements.len() as u64;
            let expected = match call.run(original, &background, most_steps, None) {
                Ok(run) => run,
                Err(fault) => {
                    complaint = format!("{call} stops at {fault}");
                    continue;
                }
            };
            let wrong = |what: String| Flaw::Wrong.because(format!("after {call}, {what}"));
            let found = call.run(rewritten, &background, SLOWDOWN * (expected.steps + 50), kernel);
            let found = found.map_err(|fault| wrong(format!("the rewritten code stops at {fault}")))?;
            expected.difference(&found).map_or(Ok(()), |difference| Err(wrong(difference)))?;
            *compared += 1;
            *fast_calls += usize::from(found.has_visited);
        }
        if *compared == 0 { Err(Flaw::Unusable.because(complaint)) } else { Ok(()) }
    })
}

/// Where the pipelined kernel starts, as the hint for the checker says.
fn kernel_address(program: &Program) -> Option<u64> {
    let (_, hint) = program.module.text.split_once("kernel=")?;
    program.address(hint.split_whitespace().next()?)
}

/// The counts are dense where the fast path begins, and cover what a pass of its kernel can leave over.
fn calls(machine: &Machine, pipeline: Option<&PipelineFigures>, rng: &mut Rng) -> Vec<Call> {
    let (least, unroll) =
        pipeline.map_or((4, 4), |figures| (figures.least_trip_count, figures.unroll.into()));
    let long = least + rng.u64(2 * unroll..=LONGEST_RUN.max(2 * unroll) / 2 + unroll);
    let apart = [1, least.saturating_sub(2), least.saturating_sub(1), least, least + 1, long];
    let mut calls = Vec::from_iter(apart.into_iter().filter(|&count| count > 0).map(Call::apart));
    for _ in 0..if pipeline.is_some() { 10 } else { 3 } {
        calls.push(Call::random(machine, least + rng.u64(..=2 * unroll + 2), rng));
    }
    calls
}

//! Looks for a concrete call on which two versions of a function differ. Finding none proves nothing.

mod call;

use std::fmt;

use fastrand::Rng;
use fugato_machine::Reg;
use fugato_machine::meaning::{PIECE_BITS, mask};
use fugato_sim::{FaultKind, Program, Region};

use crate::observed::{Observed, Widths};
use call::{Call, Role, Run};

const MOST_STEPS: u64 = 40_000;
/// After so many calls have run out of steps, larger ones are not tried.
const MOST_LONG_RUNS: u32 = 4;
/// The original may fault on made-up data, so each size gets several calls.
const ATTEMPTS: usize = 6;
/// The rewritten code is taken not to return after so many times the original's steps.
const SLOWDOWN: u64 = 20;
const LARGEST_SIZE: u64 = 600;
/// A value that is this near the function is taken for an address in the program, which may have moved.
const PROGRAM_BYTES: u128 = 1 << 22;

/// Seeded calls to a function of the original, smallest first, with what they leave behind.
pub struct Trials<'p> {
    function: String,
    entry: u64,
    roles: Vec<Role>,
    observed: Widths,
    runs: Vec<(Call, Run<'p>)>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Counterexample {
    /// The arguments, and what they point to.
    pub call: String,
    /// What the rewritten code does otherwise than the original.
    pub difference: String,
}

impl<'p> Trials<'p> {
    /// Makes up to `count` calls. None if no arguments were found with which the function returns.
    /// `results` are the registers in which it returns something.
    pub fn new(program: &'p Program<'p>, function: &str, results: &[Reg], count: u64) -> Option<Self> {
        let (machine, entry) = (program.module.machine, program.entry(function)?);
        let roles = call::find_roles(program, entry)?;
        let mut rng = Rng::with_seed(1);
        let mut trial = |number: u64| {
            // Sizes are dense where the guards of a pipelined loop have their thresholds.
            let size =
                number / 3 + (LARGEST_SIZE - count.min(LARGEST_SIZE) / 3) * number.pow(3) / count.pow(3);
            let call = Call::random(machine, &roles, size, number % 2 == 1, &mut rng);
            call.run(program, entry, MOST_STEPS).map(|run| (call, run))
        };
        let (mut runs, mut long_runs) = (Vec::new(), 0);
        for number in (0..count).flat_map(|number| [number; ATTEMPTS]) {
            if runs.last().is_some_and(|(done, _)| *done == number) || long_runs == MOST_LONG_RUNS {
                continue;
            }
            match trial(number) {
                Ok(run) => runs.push((number, run)),
                Err(fault) => long_runs += u32::from(matches!(fault.kind, FaultKind::StepLimit(_))),
            }
        }
        let runs = runs.into_iter().map(|(_, run)| run).collect();
        let observed = Observed::new(machine, true, results).at_return;
        Some(Self { function: function.to_owned(), entry, roles, observed, runs })
    }

    /// The number of calls from which the original returned.
    pub fn count(&self) -> usize {
        self.runs.len()
    }

    /// The first call on which the function of that name in `rewritten` behaves otherwise.
    pub fn counterexample(&self, rewritten: &Program) -> Option<Counterexample> {
        let entry = rewritten.entry(&self.function)?;
        for (call, expected) in &self.runs {
            let difference = match call.run(rewritten, entry, SLOWDOWN * (expected.steps + 50)) {
                Ok(run) => memory_difference(call, expected, &run)
                    .or_else(|| self.register_difference(expected, &run)),
                Err(fault)
                    if matches!(
                        fault.kind,
                        FaultKind::Undescribed | FaultKind::UnknownData | FaultKind::Undefined(_)
                    ) =>
                {
                    None
                }
                Err(fault) => Some(format!("the original returns, but the rewritten code stops at {fault}")),
            };
            if let Some(difference) = difference {
                return Some(Counterexample { call: call.show(&self.function, &self.roles), difference });
            }
        }
        None
    }

    fn register_difference(&self, expected: &Run, found: &Run) -> Option<String> {
        let registers = &expected.simulator.state.machine.registers;
        registers.units().zip(&self.observed).find_map(|(reg, &bits)| {
            let piece = |number| {
                [expected, found].map(|run| run.simulator.state.piece(reg, number) & mask(bits.into()))
            };
            let [old, new] =
                (0..u32::from(bits).div_ceil(PIECE_BITS)).map(piece).find(|[old, new]| old != new)?;
            let are_addresses =
                [old, new].iter().all(|value| value.abs_diff(self.entry.into()) < PROGRAM_BYTES);
            (!are_addresses)
                .then(|| format!("{} returns as {new:#x}, not {old:#x}", registers.unit_name(reg)))
        })
    }
}

fn memory_difference(call: &Call, expected: &Run, found: &Run) -> Option<String> {
    let state = &expected.simulator.state;
    let stack_pointer = state.get(state.machine.abi.stack_pointer) as u64;
    let is_compared =
        |region: &&Region| region.writable && !(region.start..=region.end()).contains(&stack_pointer);
    state.memory.regions().iter().filter(is_compared).find_map(|old| {
        let new = found
            .simulator
            .state
            .memory
            .regions()
            .iter()
            .find(|new| new.name == old.name && new.bytes != old.bytes)?;
        let at = old.bytes.iter().zip(&new.bytes).position(|(old, new)| old != new)?;
        Some(format!(
            "the byte at {} ends as {:#04x}, not {:#04x}",
            call.place(&old.name, at),
            new.bytes[at],
            old.bytes[at]
        ))
    })
}

impl fmt::Display for Counterexample {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "after {}, {}", self.call, self.difference)
    }
}

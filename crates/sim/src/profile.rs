//! A timed run: its cycles, and where they were lost.

use std::collections::BTreeMap;

use crate::clock::Shadows;
use crate::simulator::Event;
use crate::{Clock, Fault, Prepared, Simulator, Stalls};

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Profile {
    /// Modelled cycles, as [`Clock::cycles`] counts them, and `assumed_cycles`.
    pub cycles: u64,
    pub instructions: u64,
    pub stalls: Stalls,
    /// By the number of its statement, the stalls before each bundle that had any.
    pub stalls_by_statement: BTreeMap<usize, u64>,
    /// How often each function outside the file was called, of those whose cycles are not counted.
    pub outside_calls: BTreeMap<String, u64>,
    /// The same for those to which the description gives cycles, and what all their calls take.
    pub assumed_calls: BTreeMap<String, u64>,
    pub assumed_cycles: u64,
}

/// One bundle of a timed run.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Issue {
    pub cycle: u64,
    /// Its number in the module.
    pub statement: usize,
    /// What it waited for.
    pub stalls: Stalls,
}

impl Profile {
    fn note_call(&mut self, name: &str, cycles: Option<u32>) {
        let calls = if cycles.is_some() { &mut self.assumed_calls } else { &mut self.outside_calls };
        *calls.entry(name.to_owned()).or_default() += 1;
        self.assumed_cycles += u64::from(cycles.unwrap_or(0));
    }
}

impl Simulator<'_> {
    /// Like [`Self::run`], on a core whose pipeline starts empty.
    pub fn run_timed(&mut self, entry: u64, step_limit: u64) -> Result<Profile, Fault> {
        self.run_traced(entry, step_limit, |_| {})
    }

    /// The same, and tells of each bundle as it issues.
    pub fn run_traced(
        &mut self,
        entry: u64,
        step_limit: u64,
        mut trace: impl FnMut(Issue),
    ) -> Result<Profile, Fault> {
        let (slots, machine) = (&self.program.slots, self.state.machine);
        let mut profile = Profile::default();
        let mut clock = Clock::new(self.state.machine);
        let mut shadows = Shadows::new(self.state.machine);
        let mut prepared: Vec<Option<Prepared>> = vec![None; slots.len()];
        let mut stalls = vec![0; slots.len()];
        let mut previous: Option<usize> = None;
        self.observe(entry, step_limit, |event| match event {
            // Nothing stalls, and the cycles that the program spends waiting are its own.
            Event::Bundle(slot, instructions) if !machine.issue.interlocks => {
                let cycle = clock.issue(&[]) + profile.assumed_cycles;
                trace(Issue { cycle, statement: slots[slot].statement, stalls: Stalls::default() });
                profile.instructions +=
                    instructions.iter().filter(|own| !machine.only_waits(own)).count() as u64;
            }
            Event::Bundle(slot, instructions) => {
                let before = clock.stalls();
                if let Some(left) = previous.replace(slot).filter(|&previous| previous + 1 != slot) {
                    prepared[left].iter().for_each(|bundle| clock.leave(bundle));
                }
                let bundle = prepared[slot].get_or_insert_with(|| shadows.prepare(instructions));
                let cycle = clock.issue_prepared(bundle) + profile.assumed_cycles;
                let waited = clock.stalls().since(&before);
                stalls[slot] += waited.total();
                trace(Issue { cycle, statement: slots[slot].statement, stalls: waited });
                profile.instructions += instructions.len() as u64;
            }
            Event::Outside(name) => profile.note_call(name, machine.routine_cycles(name)),
        })?;
        let stalled = slots.iter().map(|slot| slot.statement).zip(stalls).filter(|&(_, stalls)| stalls > 0);
        Ok(Profile {
            cycles: clock.cycles() + profile.assumed_cycles,
            stalls: clock.stalls(),
            stalls_by_statement: stalled.collect(),
            ..profile
        })
    }
}

//! Follows a program's control flow from a call to its return.

use fugato_base::Diagnostic;
use fugato_machine::Instruction;

use crate::bundle::{Decoded, Scratch};
use crate::program::{Action, Outside, RETURN_ADDRESS, Routine};
use crate::timeline::Timeline;
use crate::{Fault, FaultKind, Program, Region, State};

const STACK_TOP: u64 = 0x7fff_0000;
const MOST_STACK_BYTES: usize = 1 << 27;
/// Small, since a fuzzer makes simulators by the million.
const DEFAULT_STACK_BYTES: usize = 1 << 14;
/// A library function takes a step for each so many bytes, so that the limit bounds its work too.
const BYTES_PER_STEP: u64 = 64;

/// A program with a state of its own. The state is kept from one run to the next.
#[derive(Clone, Debug)]
pub struct Simulator<'p> {
    pub program: &'p Program<'p>,
    pub state: State<'p>,
    /// On a core without interlocks, where the last run met a value before it had arrived.
    pub stale_reads: Vec<Diagnostic>,
    scratch: Scratch,
}

/// What a run has just done.
pub(crate) enum Event<'p> {
    /// It ran these instructions, which the program has at that slot.
    Bundle(usize, &'p [Instruction]),
    Outside(&'p str),
}

impl<'p> Simulator<'p> {
    /// Memory holds the program's data and a stack of 16 KiB. All registers but the stack pointer are 0.
    pub fn new(program: &'p Program<'p>) -> Self {
        Self::with_stack(program, DEFAULT_STACK_BYTES)
    }

    pub fn with_stack(program: &'p Program<'p>, bytes: usize) -> Self {
        let machine = program.module.machine;
        let mut state = State::new(machine);
        let bytes = vec![0; bytes.min(MOST_STACK_BYTES)];
        let start = STACK_TOP - bytes.len() as u64;
        state.memory = program.memory.clone();
        state.memory.map(Region { name: "the stack".to_owned(), start, bytes, writable: true });
        state.set(machine.abi.stack_pointer, STACK_TOP.into());
        Self { program, state, stale_reads: Vec::new(), scratch: Scratch::default() }
    }

    /// Calls the code at `entry` and runs until it returns. Gives the number of steps, one a bundle.
    /// Of the state, only the link register is set here.
    pub fn run(&mut self, entry: u64, step_limit: u64) -> Result<u64, Fault> {
        self.observe(entry, step_limit, |_| {})
    }

    /// Like [`Self::run`], and also tells whether the bundle at the `watched` address ran.
    pub fn run_watching(&mut self, entry: u64, step_limit: u64, watched: u64) -> Result<(u64, bool), Fault> {
        let (watched, mut has_run) = (self.program.slot_at(watched, None), false);
        let steps = self.observe(entry, step_limit, |event| {
            has_run |= matches!(event, Event::Bundle(slot, _) if Some(slot) == watched);
        })?;
        Ok((steps, has_run))
    }

    pub(crate) fn observe(
        &mut self,
        entry: u64,
        step_limit: u64,
        observer: impl FnMut(Event<'p>),
    ) -> Result<u64, Fault> {
        let mut timeline = self.state.machine.exposes_timing().then(|| Timeline::new(self.program));
        let outcome = self.follow(entry, step_limit, &mut timeline, observer);
        let stale = timeline.into_iter().flat_map(|timeline| timeline.stale);
        self.stale_reads = stale.map(|(span, message)| Diagnostic::at(span, message)).collect();
        outcome
    }

    fn follow(
        &mut self,
        entry: u64,
        step_limit: u64,
        timeline: &mut Option<Timeline<'p>>,
        mut observer: impl FnMut(Event<'p>),
    ) -> Result<u64, Fault> {
        let program = self.program;
        self.state.set(self.state.machine.abi.link, RETURN_ADDRESS.into());
        let (mut address, mut steps) = (entry, 0u64);
        // The slot that ran last, which is to blame for where execution went.
        let mut last: Option<usize> = None;
        while address != RETURN_ADDRESS {
            if steps >= step_limit {
                return Err(program.fault(last, None, FaultKind::StepLimit(step_limit)));
            }
            steps += 1;
            let Some(at) = program.slot_at(address, last) else {
                timeline.iter_mut().for_each(|timeline| timeline.leave(&mut self.state));
                let outside = program.outside_at(address);
                let outside = outside.ok_or_else(|| program.fault(last, None, FaultKind::NoCode(address)))?;
                address =
                    self.call_outside(outside, &mut steps).map_err(|kind| program.fault(last, None, kind))?;
                observer(Event::Outside(&outside.name));
                continue;
            };
            let slot = &program.slots[at];
            let blame = |(member, kind)| program.fault(Some(at), Some(member), kind);
            address = match (&slot.action, &mut *timeline) {
                (Action::Run(decoded, instructions), Some(timeline)) => {
                    let (cycles, next) =
                        timeline.run(at, (decoded, instructions), &mut self.state, &mut self.scratch)?;
                    (0..cycles).for_each(|_| observer(Event::Bundle(at, instructions)));
                    next
                }
                (Action::Pad(_), Some(_)) => slot.next,
                (Action::Run(decoded, instructions), None) => {
                    let taken =
                        decoded.execute(&mut self.state, slot.next, &mut self.scratch).map_err(blame)?;
                    observer(Event::Bundle(at, instructions));
                    taken.unwrap_or(slot.next)
                }
                (Action::Pad(count), None) => {
                    (0..*count).for_each(|_| observer(Event::Bundle(at, &program.padding)));
                    steps += count.saturating_sub(1);
                    slot.next
                }
                (Action::Stop(member, kind), _) => {
                    return Err(program.fault(Some(at), *member, kind.clone()));
                }
            };
            last = Some(at);
        }
        timeline.iter_mut().for_each(|timeline| timeline.leave(&mut self.state));
        Ok(steps)
    }

    /// Gives the address at which execution goes on.
    fn call_outside(&mut self, outside: &Outside, steps: &mut u64) -> Result<u64, FaultKind> {
        let machine = self.state.machine;
        let taken = match &outside.routine {
            None => return Err(FaultKind::Undefined(outside.name.clone())),
            Some(Routine::Library(function)) => {
                *steps += function.call(&mut self.state)? / BYTES_PER_STEP;
                None
            }
            Some(Routine::Described(meaning)) => Decoded::of_routine(machine, meaning)
                .execute(&mut self.state, 0, &mut self.scratch)
                .map_err(|(_, kind)| kind)?,
        };
        Ok(taken.unwrap_or(self.state.get(machine.abi.link) as u64))
    }
}

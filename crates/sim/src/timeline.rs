//! Runs bundles cycle by cycle, on a core that exposes its timing.
//!
//! A result reaches its register after its latency, and until then the old value is read. Memory is read and
//! written in the cycle of issue. What has no defined outcome is a fault: two instructions on one unit or port,
//! two results for one register in one cycle, and a branch in the delay slots of another.

use std::collections::BTreeMap;

use fugato_base::Span;
use fugato_machine::{Bookings, Collision, Instruction, Machine, Reg};
use fugato_sched::ReservationTable;

use crate::bundle::{Decoded, Scratch};
use crate::program::Action;
use crate::{Fault, FaultKind, Program, State};

/// A slot of the program, and a member of its bundle.
type Place = (usize, usize);

/// What is under way between two bundles.
pub(crate) struct Timeline<'p> {
    program: &'p Program<'p>,
    /// By slot, once it has run.
    plans: Vec<Option<Plan<'p>>>,
    flights: Vec<Flight>,
    bookings: Bookings<Place>,
    branch: Option<Delayed>,
    /// Each instruction that read an old value without saying so, or whose result came too late.
    pub stale: BTreeMap<Span, String>,
}

/// A result on its way to its register.
struct Flight {
    unit: usize,
    value: u128,
    cycles_left: u32,
    source: Place,
}

/// A branch whose slots are running.
struct Delayed {
    target: Option<u64>,
    cycles_left: u32,
    source: Place,
}

/// What does not change from one run of a bundle to the next.
struct Plan<'p> {
    cycles: u32,
    /// The member that may branch.
    branch: Option<usize>,
    /// Where a call comes back to.
    next_address: u64,
    /// Each with its member. Those that a comment says are old are left out.
    reads: Vec<(Reg, usize)>,
    /// By member and unit number.
    flight_times: Vec<((usize, usize), u32)>,
    needs: Vec<(&'p [ReservationTable], Place)>,
}

impl<'p> Timeline<'p> {
    pub fn new(program: &'p Program<'p>) -> Self {
        let plans = program.slots.iter().map(|_| None).collect();
        Self {
            program,
            plans,
            flights: Vec::new(),
            bookings: Bookings::default(),
            branch: None,
            stale: BTreeMap::new(),
        }
    }

    /// Runs the bundle at that slot. Gives the cycles that it took, and the address at which execution goes on.
    pub fn run(
        &mut self,
        at: usize,
        (decoded, members): (&Decoded, &'p [Instruction]),
        state: &mut State,
        scratch: &mut Scratch,
    ) -> Result<(u32, u64), Fault> {
        let (program, machine) = (self.program, state.machine);
        let plan = self.plans[at].take().unwrap_or_else(|| Plan::new(program, at, members));
        self.note_stale_reads(machine, at, &plan);
        self.bookings.book(machine, &plan.needs).map_err(|Collision { resource, earlier, later }| {
            let resource = &machine.resources[resource].name;
            self.collision(later, earlier, &format!("both need `{resource}` in one cycle"))
        })?;
        let target = decoded.issue(state, plan.next_address, scratch);
        let target = target.map_err(|(member, kind)| program.fault(Some(at), Some(member), kind))?;
        for &(unit, value, member) in &scratch.writes {
            let cycles_left =
                plan.flight_times.iter().find(|(own, _)| *own == (member, unit)).map_or(1, |own| own.1);
            self.launch(Flight { unit, value, cycles_left, source: (at, member) })?;
        }
        if let Some(member) = plan.branch {
            let own = Delayed { target, cycles_left: machine.issue.delay_slots + 1, source: (at, member) };
            if let Some(earlier) = self.branch.replace(own) {
                return Err(self.collision(
                    (at, member),
                    earlier.source,
                    "this is in the delay slots of that",
                ));
            }
        }
        let cycles = self.plans[at].insert(plan).cycles;
        let jump = (1..=cycles).find_map(|cycle| Some((cycle, self.advance(state)?)));
        Ok(jump.unwrap_or((cycles, program.slots[at].next)))
    }

    /// Execution has left the file's code, by a return or a call. Whatever is still under way came too late for that.
    /// Only a callee-saved register still gets its value, since the other side does not read it.
    pub fn leave(&mut self, state: &mut State) {
        let machine = state.machine;
        for Flight { unit, value, source, .. } in std::mem::take(&mut self.flights) {
            if machine.abi.callee_saved.iter().any(|&(reg, _)| machine.registers.unit_number(reg) == unit) {
                state.set_unit(unit, value);
            }
            let message = "this result was still on its way when the function called or returned";
            self.stale.insert(self.span(source), message.to_owned());
        }
        self.bookings = Bookings::default();
    }

    fn launch(&mut self, flight: Flight) -> Result<(), Fault> {
        let is_rival = |other: &&Flight| (other.unit, other.cycles_left) == (flight.unit, flight.cycles_left);
        if let Some(rival) = self.flights.iter().find(is_rival) {
            return Err(self.collision(flight.source, rival.source, "both write one register in one cycle"));
        }
        self.flights.push(flight);
        Ok(())
    }

    /// Ends a cycle. Gives the target of a taken branch if that was its last slot.
    fn advance(&mut self, state: &mut State) -> Option<u64> {
        self.bookings.advance();
        self.flights.retain_mut(|flight| {
            flight.cycles_left = flight.cycles_left.saturating_sub(1);
            if flight.cycles_left == 0 {
                state.set_unit(flight.unit, flight.value);
            }
            flight.cycles_left > 0
        });
        self.branch.as_mut()?.cycles_left -= 1;
        self.branch.take_if(|branch| branch.cycles_left == 0)?.target
    }

    fn note_stale_reads(&mut self, machine: &Machine, at: usize, plan: &Plan) {
        for &(reg, member) in &plan.reads {
            let unit = machine.registers.unit_number(reg);
            let Some(flight) = self.flights.iter().find(|flight| flight.unit == unit) else { continue };
            let span = self.span((at, member));
            if !self.stale.contains_key(&span) {
                let (name, writer) = (machine.registers.unit_name(reg), self.describe(flight.source));
                self.stale.insert(
                    span,
                    format!("this read the old value of {name}: that of {writer} had not arrived"),
                );
            }
        }
    }

    fn collision(&self, (at, member): Place, earlier: Place, what: &str) -> Fault {
        let message = format!("this collides with {}: {what}", self.describe(earlier));
        self.program.fault(Some(at), Some(member), FaultKind::Collision(message))
    }

    fn span(&self, (at, member): Place) -> Span {
        self.program.module.member_span(self.program.slots[at].statement, member)
    }

    fn describe(&self, (at, member): Place) -> String {
        self.program.module.describe_member(self.program.slots[at].statement, member)
    }
}

impl<'p> Plan<'p> {
    fn new(program: &'p Program<'p>, at: usize, members: &'p [Instruction]) -> Self {
        let (module, machine) = (program.module, program.module.machine);
        let numbered = || members.iter().enumerate();
        let hazardous = || numbered().filter(|_| !machine.issue.interlocks);
        let reads =
            hazardous().flat_map(|(member, own)| machine.reads(own).map(move |(reg, _)| (reg, member)));
        let flight_times = hazardous().flat_map(|(member, own)| {
            let time = move |(reg, write)| {
                ((member, machine.registers.unit_number(reg)), machine.flight_time(own, write))
            };
            machine.writes(own).map(time)
        });
        Self {
            cycles: machine.cycles_of(members),
            branch: members.iter().position(|own| !machine.meaning(own).branches.is_empty()),
            next_address: address_after_slots(program, at),
            reads: reads
                .filter(|&(reg, _)| !module.expects_old_value(program.slots[at].statement, reg))
                .collect(),
            flight_times: flight_times.collect(),
            needs: hazardous().map(|(member, own)| (machine.reservations(own), (at, member))).collect(),
        }
    }
}

fn address_after_slots(program: &Program, at: usize) -> u64 {
    let (machine, mut cycles) = (program.module.machine, 0);
    let last = program.slots[at..].iter().find(|slot| {
        if let Action::Run(_, members) = slot.action {
            cycles += machine.cycles_of(members);
        }
        cycles > machine.issue.delay_slots
    });
    last.unwrap_or(&program.slots[at]).next
}

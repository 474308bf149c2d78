//! Follows every path through a timed function, cycle by cycle, with all that is under way on it.
//!
//! Paths that arrive at a cycle with the same things under way are followed once. A function must call and leave
//! with nothing under way, so each starts with nothing, and so does the code after a call.

use std::collections::BTreeMap;

use fugato_asm::{Function, Module, OLD_VALUE_MARK, branch_label};
use fugato_base::{Diagnostic, Span};
use fugato_machine::meaning::BranchKind;
use fugato_machine::{Bookings, Collision, Instruction, Reg};
use rustc_hash::FxHashSet;

use super::Severity;

/// How many states are followed for each statement of a function, on average, before it is given up.
const MOST_STATES: usize = 4096;

/// A statement, and a member of its bundle.
type Place = (usize, usize);

/// A path that has come to a statement.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
struct State {
    /// The number of that statement within the function.
    position: usize,
    flights: Vec<Flight>,
    bookings: Bookings<Place>,
    /// The statement of a branch, with the cycles until it takes effect.
    branch: Option<(usize, u32)>,
}

/// A result on its way to its register.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Flight {
    reg: Reg,
    /// Until it can be read.
    cycles: u32,
    source: Place,
}

struct Walk<'a> {
    module: &'a Module<'a>,
    function: &'a Function,
    pending: Vec<State>,
    /// The gravest finding for each place.
    found: BTreeMap<Span, (Severity, String)>,
}

pub(crate) fn follow(module: &Module, function: &Function) -> Vec<(Severity, Diagnostic)> {
    let entries =
        (0..function.statements.len()).filter(|&at| function.entry_points.contains(&function.statements[at]));
    let pending = entries.map(|position| State { position, ..State::default() }).collect();
    let mut walk = Walk { module, function, pending, found: BTreeMap::new() };
    let mut seen = FxHashSet::default();
    while let Some(state) = walk.pending.pop() {
        if seen.len() > MOST_STATES * function.statements.len() {
            walk.note(
                Severity::Escapes,
                (function.statements[0], 0),
                "this function has too many paths to check",
            );
            break;
        } else if seen.insert(state.clone()) {
            walk.step(state);
        }
    }
    walk.found
        .into_iter()
        .map(|(span, (severity, message))| (severity, Diagnostic::at(span, message)))
        .collect()
}

impl<'a> Walk<'a> {
    fn note(&mut self, severity: Severity, (statement, member): Place, message: &str) {
        let span = self.module.member_span(statement, member);
        if self.found.get(&span).is_none_or(|(known, _)| *known < severity) {
            self.found.insert(span, (severity, message.to_owned()));
        }
    }

    fn describe(&self, (statement, member): Place) -> String {
        self.module.describe_member(statement, member)
    }

    fn members(&self, statement: usize) -> &'a [Instruction] {
        self.module.statements[statement].bundle().map_or(&[], |bundle| &bundle.instructions)
    }

    /// Runs one statement, and queues the ways on.
    fn step(&mut self, mut state: State) {
        let Some(&at) = self.function.statements.get(state.position) else {
            if let Some((branch, _)) = state.branch {
                self.note(
                    Severity::Escapes,
                    (branch, 0),
                    "the function ends within the delay slots of this branch",
                );
            }
            return self.leave(&state, "the function's end");
        };
        state.position += 1;
        if self.module.statements[at].bundle().is_some() {
            self.issue(&mut state, at);
            for _ in 0..self.module.machine.cycles_of(self.members(at)) {
                if state.advance().is_some_and(|branch| !self.take_effect(&mut state, branch)) {
                    return;
                }
            }
        }
        self.pending.push(state);
    }

    fn issue(&mut self, state: &mut State, at: usize) {
        let (machine, members) = (self.module.machine, self.members(at));
        let places = || members.iter().enumerate().map(|(member, own)| ((at, member), own));
        if let Some((place, _)) = places().find(|(_, own)| !machine.meaning(own).branches.is_empty())
            && let Some((earlier, _)) = state.branch.replace((at, machine.issue.delay_slots + 1))
        {
            let line = self.module.statements[earlier].line;
            self.note(
                Severity::Collision,
                place,
                &format!("this is in the delay slots of the branch on line {line}"),
            );
        }
        let legal = if machine.issue.interlocks {
            machine.is_legal_bundle(members)
        } else {
            machine.check_predicate(members)
        };
        if let Err(mistake) = legal {
            self.note(Severity::Collision, (at, 0), &mistake);
        }
        if machine.issue.interlocks {
            return;
        }
        let needs = Vec::from_iter(places().map(|(place, own)| (machine.reservations(own), place)));
        if let Err(Collision { resource, earlier, later }) = state.bookings.book(machine, &needs) {
            let what = format!("both need `{}` in one cycle", machine.resources[resource].name);
            self.collide(later, earlier, &what);
        }
        for (place, own) in places() {
            for (reg, _) in machine.reads(own) {
                if let Some(&Flight { cycles, source, .. }) =
                    state.flights.iter().find(|flight| flight.reg == reg)
                {
                    let (name, source) = (machine.registers.unit_name(reg), self.describe(source));
                    let plural = if cycles == 1 { "" } else { "s" };
                    let what = format!(
                        "this reads {name} {cycles} cycle{plural} before the result of {source} arrives"
                    );
                    self.meet_old_value(place, reg, &what);
                }
            }
        }
        for (place, own) in places() {
            for (reg, write) in machine.writes(own) {
                self.launch(state, Flight { reg, cycles: machine.flight_time(own, write), source: place });
            }
        }
    }

    fn launch(&mut self, state: &mut State, flight: Flight) {
        let Flight { reg, cycles, source: place } = flight;
        for earlier in state.flights.iter().filter(|other| other.reg == reg && other.source != place) {
            let name = self.module.machine.registers.unit_name(reg);
            if earlier.cycles == cycles {
                self.collide(place, earlier.source, &format!("both write {name} in one cycle"));
            } else if earlier.cycles > cycles || earlier.source.0 == place.0 {
                let what = format!("this writes {name} out of order with {}", self.describe(earlier.source));
                self.meet_old_value(place, reg, &what);
            }
        }
        state.flights.push(flight);
    }

    fn collide(&mut self, later: Place, earlier: Place, what: &str) {
        self.note(
            Severity::Collision,
            later,
            &format!("this collides with {}: {what}", self.describe(earlier)),
        );
    }

    fn meet_old_value(&mut self, place: Place, reg: Reg, what: &str) {
        if self.module.expects_old_value(place.0, reg) {
            return self.note(Severity::Untranslatable, place, what);
        }
        let name = self.module.machine.registers.unit_name(reg);
        self.note(
            Severity::Stale,
            place,
            &format!("{what}; if that is meant, say `{OLD_VALUE_MARK}{name}` in a comment"),
        );
    }

    /// The slots of that statement's branches have run. Tells whether execution may go on with the next cycle.
    fn take_effect(&mut self, state: &mut State, at: usize) -> bool {
        let (module, mut goes_on) = (self.module, true);
        for (member, instruction) in self.members(at).iter().enumerate() {
            let meaning = module.machine.meaning(instruction);
            goes_on &= !meaning.ends_flow();
            for branch in &meaning.branches {
                let label =
                    branch_label(module.machine, instruction, branch).filter(|label| label.addend == 0);
                let target = label.and_then(|label| module.resolve(&label.name, at));
                let target = target.and_then(|target| self.function.statements.binary_search(&target).ok());
                match target.filter(|_| branch.kind == BranchKind::Jump) {
                    Some(position) => self.pending.push(State { position, ..state.clone() }),
                    None => self.leave(state, &self.describe((at, member))),
                }
                if branch.kind == BranchKind::Call {
                    *state = State { position: state.position, ..State::default() };
                }
            }
        }
        goes_on
    }

    fn leave(&mut self, state: &State, way: &str) {
        for place in state.flights.iter().map(|flight| flight.source).chain(state.bookings.holder()) {
            self.note(
                Severity::Escapes,
                place,
                &format!("this is still under way when execution leaves by {way}"),
            );
        }
    }
}

impl State {
    /// Ends a cycle. Gives the statement of the branch whose last slot that was.
    fn advance(&mut self) -> Option<usize> {
        self.bookings.advance();
        self.flights.iter_mut().for_each(|flight| flight.cycles = flight.cycles.saturating_sub(1));
        self.flights.retain(|flight| flight.cycles > 0);
        self.branch.as_mut()?.1 -= 1;
        self.branch.take_if(|(_, cycles)| *cycles == 0).map(|(statement, _)| statement)
    }
}

//! The timing model: the cycle in which each bundle of a trace issues.
//!
//! It needs no values, and takes virtual registers as well as physical ones. Cycles count from 0.
//! Every access hits the cache, and a branch costs only what the description charges for taking it.
//!
//! On a core with bundles, one whole bundle issues a cycle, once all its operands are ready. Any other
//! core forms issue groups itself, in order, as far as resources, positions and the order of
//! write-backs allow. That is the model of `llvm-mca` for in-order cores.

mod prepared;
mod resources;
mod shadows;

use std::cell::RefCell;
use std::rc::Rc;

use fugato_machine::{Consumed, Instruction, Machine, Produced};
use fugato_sched::State;

pub use prepared::Prepared;
use resources::Resources;
pub(crate) use shadows::Shadows;

/// Lost cycles, by cause. The first three count cycles in which nothing issued.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Stalls {
    /// An operand was not ready.
    pub operand: u64,
    /// A unit was busy.
    pub resource: u64,
    /// A result would have overtaken an earlier one.
    pub write_back: u64,
    /// A group was cut short only because an instruction must be the first or the last of its own.
    pub position: u64,
    /// Nothing issued after a taken branch.
    pub branch: u64,
}

impl Stalls {
    pub(crate) fn since(&self, earlier: &Self) -> Self {
        Self {
            operand: self.operand - earlier.operand,
            resource: self.resource - earlier.resource,
            write_back: self.write_back - earlier.write_back,
            position: self.position - earlier.position,
            branch: self.branch - earlier.branch,
        }
    }

    pub fn total(&self) -> u64 {
        self.operand + self.resource + self.write_back + self.position + self.branch
    }
}

/// Follows one trace. A clone copies the trace's state and shares the resource automaton, so cloning
/// a fresh clock is faster than making another.
#[derive(Clone, Debug)]
pub struct Clock<'m> {
    machine: &'m Machine,
    resources: Rc<RefCell<Resources>>,
    /// What is held in the cycle of the last issue and after it.
    held: State,
    /// By unit number, the last write and the cycle of its issue.
    writes: Vec<Option<(u64, Produced<'m>)>>,
    /// The cycle after the last issue, or 0 before the first.
    next: u64,
    group_closed: bool,
    last_ordered_write_back: u64,
    /// The cycle after the last completion.
    drained: u64,
    stalls: Stalls,
}

/// The cycles from which ever more of a bundle's needs are met.
struct Wait {
    operands: u64,
    write_back: u64,
    resources: u64,
    /// What is held once the bundle has issued.
    held: State,
}

impl<'m> Clock<'m> {
    pub fn new(machine: &'m Machine) -> Self {
        let resources = Resources::new(machine);
        Self {
            machine,
            held: resources.automaton.start(),
            resources: Rc::new(RefCell::new(resources)),
            writes: vec![None; machine.registers.unit_count()],
            next: 0,
            group_closed: false,
            last_ordered_write_back: 0,
            drained: 0,
            stalls: Stalls::default(),
        }
    }

    pub fn prepare(&self, bundle: &[Instruction]) -> Prepared<'m> {
        Prepared::new(self.machine, bundle)
    }

    /// Issues the bundle as early as it can go, and returns that cycle.
    pub fn issue(&mut self, bundle: &[Instruction]) -> u64 {
        self.issue_prepared(&self.prepare(bundle))
    }

    pub fn issue_prepared(&mut self, bundle: &Prepared<'m>) -> u64 {
        let wait = self.wait(bundle, self.first_allowed(bundle));
        let cycle = wait.resources;
        self.count_stalls(bundle, &wait);
        for &(unit, produced) in &bundle.writes {
            if unit >= self.writes.len() {
                self.writes.resize(unit + 1, None);
            }
            self.writes[unit] = Some((cycle, produced));
        }
        if bundle.ordered_write_back.is_some() {
            self.last_ordered_write_back = cycle + bundle.completion;
        }
        self.drained = self.drained.max(cycle + bundle.completion + 1);
        (self.held, self.next, self.group_closed) = (wait.held, cycle + 1, bundle.closes_group);
        cycle
    }

    /// Tells the clock that execution does not go on after the bundle, which has just issued, but elsewhere.
    pub fn leave(&mut self, bundle: &Prepared<'m>) {
        let lost = u64::from(self.machine.issue.taken_branch_cycles);
        if bundle.branches && lost > 0 {
            self.held = self.resources.borrow_mut().advance(self.held, lost);
            (self.next, self.group_closed) = (self.next + lost, true);
            self.stalls.branch += lost;
        }
    }

    /// The cycle in which the bundle would issue if it came next.
    pub fn earliest(&self, bundle: &Prepared<'m>) -> u64 {
        self.wait(bundle, self.first_allowed(bundle)).resources
    }

    /// The cycle from which all operands of the instruction are there.
    pub fn ready(&self, instruction: &Instruction) -> u64 {
        let timing = self.machine.timing(instruction);
        let arrival =
            |(reg, port)| self.arrival(self.machine.registers.unit_number(reg), timing.consumed(port));
        self.machine.reads(instruction).map(arrival).max().unwrap_or(0)
    }

    /// The cycle from which all operands of the bundle are there.
    pub fn ready_prepared(&self, bundle: &Prepared<'m>) -> u64 {
        bundle.reads.iter().map(|&(unit, consumed)| self.arrival(unit, consumed)).max().unwrap_or(0)
    }

    /// The cycle of the last issue, or 0 before the first.
    pub fn now(&self) -> u64 {
        self.next.saturating_sub(1)
    }

    /// The length of the trace: up to the last issue on a core with bundles, else to the last completion.
    pub fn cycles(&self) -> u64 {
        if self.has_bundles() { self.next } else { self.drained }
    }

    /// Whether any bundle could issue in the next cycle: every result is there, and nothing is held.
    pub fn is_settled(&self) -> bool {
        let mut resources = self.resources.borrow_mut();
        let has_arrived = |&(cycle, produced): &(u64, Produced)| {
            cycle + u64::from(self.machine.issue.arrival(produced)) <= self.next
        };
        self.writes.iter().flatten().all(has_arrived)
            && resources.advance(self.held, 1) == resources.automaton.start()
    }

    pub fn stalls(&self) -> Stalls {
        self.stalls
    }

    fn has_bundles(&self) -> bool {
        self.machine.syntax.has_bundles() || !self.machine.issue.interlocks
    }

    fn arrival(&self, unit: usize, consumed: Consumed) -> u64 {
        match self.writes.get(unit) {
            Some(&Some((cycle, produced))) => {
                cycle + u64::from(self.machine.issue.latency(produced, consumed))
            }
            _ => 0,
        }
    }

    /// The cycle from which none of the bundle's results would overtake an earlier one for the same register.
    fn overwritable(&self, bundle: &Prepared<'m>) -> u64 {
        let issue = &self.machine.issue;
        let after_earlier = |&(unit, own): &(usize, Produced)| {
            let (cycle, earlier) = (*self.writes.get(unit)?)?;
            (cycle + u64::from(issue.arrival(earlier)) + 1).checked_sub(issue.arrival(own).into())
        };
        bundle.writes.iter().filter(|_| !issue.interlocks).filter_map(after_earlier).max().unwrap_or(0)
    }

    fn first_allowed(&self, bundle: &Prepared) -> u64 {
        if self.has_bundles() || self.group_closed || bundle.opens_group { self.next } else { self.now() }
    }

    fn wait(&self, bundle: &Prepared<'m>, from: u64) -> Wait {
        let operands = from.max(self.ready_prepared(bundle)).max(self.overwritable(bundle));
        let in_order =
            bundle.ordered_write_back.map(|first| self.last_ordered_write_back.saturating_sub(first));
        let write_back = operands.max(in_order.unwrap_or(0));
        let (resources, held) = self.reserve(bundle, write_back);
        Wait { operands, write_back, resources, held }
    }

    /// The first cycle from `cycle` on in which the bundle fits, and what is then held.
    fn reserve(&self, bundle: &Prepared, mut cycle: u64) -> (u64, State) {
        let mut resources = self.resources.borrow_mut();
        let idle = resources.automaton.start();
        let mut held = resources.advance(self.held, cycle - self.now());
        if self.has_bundles() && held == idle && !bundle.lingers {
            return (cycle, idle);
        }
        loop {
            match resources.issue(held, &bundle.reservations) {
                Some(after) => return (cycle, after),
                // An assembler may fuse members, so a valid bundle can exceed what is described.
                None if held == idle => return (cycle, idle),
                None => (cycle, held) = (cycle + 1, resources.advance(held, 1)),
            }
        }
    }

    fn count_stalls(&mut self, bundle: &Prepared<'m>, wait: &Wait) {
        let next = self.next;
        let idle = |from: u64, to: u64| to.max(next) - from.max(next);
        self.stalls.operand += idle(next, wait.operands);
        self.stalls.write_back += idle(wait.operands, wait.write_back);
        self.stalls.resource += idle(wait.write_back, wait.resources);
        let cut_short = !self.has_bundles() && self.first_allowed(bundle) > self.now();
        if cut_short && self.wait(bundle, self.now()).resources == self.now() {
            self.stalls.position += 1;
        }
    }
}

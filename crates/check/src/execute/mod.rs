//! Runs code on terms. A [`Thread`] goes on until something has to be decided or compared.

mod bundle;
mod code;
mod cone;
mod memory;
mod merge;
mod plan;

use fugato_base::Span;
use fugato_machine::Machine;
use fugato_machine::meaning::{BranchKind, Operator};

use crate::arithmetic::{Facts, Reasoner};
use crate::term::{Name, Term, Terms};
pub use code::{Code, Line, Member, Source, Unit, label_term};
pub use memory::{Memory, Touch, place_within};
pub use merge::Joins;
use plan::Plans;

/// What both sides of one proof share.
#[derive(Debug)]
pub struct Context<'a> {
    pub machine: &'a Machine,
    pub terms: Terms,
    pub reasoner: Reasoner,
    plans: Plans,
    /// The name and width of each unit.
    pub units: Vec<(Name, u32)>,
    pub stack_pointer: Unit,
    /// Counted in instructions, or in as much other work.
    pub work: u64,
}

#[derive(Clone, Debug)]
pub struct Thread {
    pub position: usize,
    pub control: Control,
    /// Each unit at the width at which it was written. Its other bits are 0.
    pub registers: Vec<Term>,
    /// The instruction that wrote each unit, if one has since the last cut.
    pub writers: Vec<Option<Span>>,
    pub memory: Memory,
    /// The condition on which it runs, while it is on one way of a branch that will be joined.
    pub guard: Term,
    /// The lowest value of the stack pointer since the last cut.
    pub lowest_stack: Term,
    /// Set when the thread may keep scratch values below that address.
    pub private_below: Option<Term>,
    pub has_used_scratch: bool,
    /// Whether it has left the position at which it started.
    pub has_moved: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Control {
    /// It is about to run the line at its position, unless that is a stop.
    Running,
    /// It is about to run the line at its position.
    Resuming,
    Paused,
    /// It has run the bundle at its position, and takes the first of these branches whose guard holds.
    Choosing(Vec<Choice>),
    Met(Event),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Choice {
    pub kind: BranchKind,
    pub target: Term,
    pub guard: Term,
}

/// Something that the rest of the program sees.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Event {
    /// The line at the thread's position has no known meaning.
    Opaque,
    /// A call, a return, or a jump to what is not known to be a label of this function.
    Branch(BranchKind, Term),
    /// Execution runs on past the last statement.
    End,
}

impl<'a> Context<'a> {
    pub fn new(machine: &'a Machine) -> Self {
        let (registers, mut terms) = (&machine.registers, Terms::new());
        let units = registers
            .units()
            .map(|reg| (terms.name(&registers.unit_name(reg)), registers.file(reg.file).bits));
        Self {
            machine,
            units: units.collect(),
            terms,
            reasoner: Reasoner::default(),
            plans: Plans::default(),
            stack_pointer: registers.unit_number(machine.abi.stack_pointer),
            work: 0,
        }
    }

    pub fn total_work(&self) -> u64 {
        self.work + self.reasoner.work
    }

    /// Any value of that unit.
    pub fn fresh_unit(&mut self, unit: Unit) -> Term {
        let (name, width) = self.units[unit];
        self.terms.fresh(name, width)
    }

    /// Any value of the unit whose low bits are these.
    pub fn with_low_bits(&mut self, unit: Unit, low: Term) -> Term {
        let (name, width) = self.units[unit];
        let Some(rest) = width.checked_sub(self.terms.width(low)).filter(|&rest| rest > 0) else {
            return low;
        };
        let high = self.terms.fresh(name, rest);
        self.terms.apply(Operator::Concat, &[low, high], width)
    }

    pub fn fresh_memory(&mut self) -> Memory {
        let name = self.terms.name("memory");
        Memory::new(self.terms.fresh(name, 0))
    }
}

impl Thread {
    pub fn new(
        context: &mut Context,
        position: usize,
        control: Control,
        registers: Vec<Term>,
        memory: Memory,
    ) -> Self {
        let lowest_stack =
            context.terms.resize(registers[context.stack_pointer], context.machine.memory.address_bits);
        let writers = vec![None; registers.len()];
        Self {
            position,
            control,
            registers,
            writers,
            memory,
            guard: Term::TRUE,
            lowest_stack,
            private_below: None,
            has_used_scratch: false,
            has_moved: false,
        }
    }

    /// The low bits of a unit.
    pub fn low_bits(&self, terms: &mut Terms, unit: Unit, bits: u32) -> Term {
        terms.resize(self.registers[unit], bits)
    }

    /// Runs until it is paused, has to choose, or meets an event. Fails on a bundle that has no meaning.
    pub fn run(&mut self, context: &mut Context, facts: &mut Facts, code: &Code) -> Result<(), &'static str> {
        loop {
            match self.control {
                Control::Running if code.stops[self.position] => self.control = Control::Paused,
                Control::Running | Control::Resuming => self.run_line(context, facts, code)?,
                _ => return Ok(()),
            }
        }
    }

    pub fn run_line(
        &mut self,
        context: &mut Context,
        facts: &mut Facts,
        code: &Code,
    ) -> Result<(), &'static str> {
        context.work += 1;
        self.has_moved = true;
        match code.lines.get(self.position) {
            None => self.control = Control::Met(Event::End),
            Some(Line::Opaque) => self.control = Control::Met(Event::Opaque),
            Some(Line::Malformed(mistake)) => return Err(mistake),
            Some(Line::Nothing) => self.fall_through(),
            Some(Line::Bundle { members, orders_memory }) => {
                self.control =
                    Control::Choosing(bundle::execute(self, context, facts, members, *orders_memory));
                self.fall_through_if_done();
            }
        }
        Ok(())
    }

    fn fall_through(&mut self) {
        self.position += 1;
        self.control = Control::Running;
    }

    fn fall_through_if_done(&mut self) {
        if matches!(&self.control, Control::Choosing(choices) if choices.is_empty()) {
            self.fall_through();
        }
    }

    /// The branch that is next to be decided.
    pub fn choice(&self) -> Option<Choice> {
        if let Control::Choosing(choices) = &self.control { choices.first().copied() } else { None }
    }

    /// Resolves the writes that were guarded by a condition whose truth is now known.
    pub fn settle(&mut self, terms: &Terms, guard: Term, holds: bool) {
        self.registers.iter_mut().for_each(|value| *value = terms.given(*value, guard, holds));
        self.lowest_stack = terms.given(self.lowest_stack, guard, holds);
    }

    /// Takes or skips the next branch. The caller knows that its guard has that truth.
    pub fn choose(&mut self, terms: &Terms, code: &Code, taken: bool) {
        let Control::Choosing(choices) = &mut self.control else { return };
        let choice @ Choice { kind, target, guard } = choices.remove(0);
        self.settle(terms, guard, taken);
        match code.destination(choice) {
            _ if !taken => self.fall_through_if_done(),
            Some(position) => (self.position, self.control) = (position, Control::Running),
            None => self.control = Control::Met(Event::Branch(kind, target)),
        }
    }
}

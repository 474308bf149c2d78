//! What the clock needs to know about a bundle, looked up once.

use fugato_machine::{Consumed, Instruction, Machine, Position, Produced};
use fugato_sched::ReservationTable;

/// A bundle that any [`Clock`](super::Clock) of the same machine can issue.
#[derive(Clone, Debug, Default)]
pub struct Prepared<'m> {
    /// By unit number.
    pub(super) reads: Vec<(usize, Consumed<'m>)>,
    pub(super) writes: Vec<(usize, Produced<'m>)>,
    pub(super) reservations: Vec<&'m [ReservationTable]>,
    /// Whether it holds anything after the cycle of its issue.
    pub(super) lingers: bool,
    pub(super) opens_group: bool,
    pub(super) closes_group: bool,
    /// Whether it has a branch other than the end of a hardware loop.
    pub(super) branches: bool,
    /// Cycles from its issue until it is complete.
    pub(super) completion: u64,
    /// Cycles from its issue to its first result, if it must write back in program order.
    pub(super) ordered_write_back: Option<u64>,
}

impl<'m> Prepared<'m> {
    pub fn new(machine: &'m Machine, bundle: &[Instruction]) -> Self {
        let mut prepared = Self::default();
        for instruction in bundle {
            prepared.add(machine, instruction);
        }
        prepared
    }

    fn add(&mut self, machine: &'m Machine, instruction: &Instruction) {
        let timing = machine.timing(instruction);
        let number = |reg| machine.registers.unit_number(reg);
        let cycles =
            |stage: i32| u64::from(stage.max(0).unsigned_abs().div_ceil(machine.issue.stages_per_cycle));

        self.reads.extend(machine.reads(instruction).map(|(reg, port)| (number(reg), timing.consumed(port))));
        let (mut first_stage, mut last_stage) = (timing.completion_stage(), timing.completion_stage());
        for (reg, write) in machine.writes(instruction) {
            self.writes.push((number(reg), timing.produced(&write.port)));
            let stage = timing.write_stage(&write.port);
            (first_stage, last_stage) = (first_stage.min(stage), last_stage.max(stage));
        }
        self.completion = self.completion.max(cycles(last_stage));
        if timing.in_order {
            let first = cycles(first_stage);
            self.ordered_write_back = Some(self.ordered_write_back.map_or(first, |other| other.min(first)));
        }

        let tables = machine.reservations(instruction);
        self.reservations.push(tables);
        self.lingers |= tables.iter().flatten().any(|usage| usage.cycle > 0);
        let form = machine.form(instruction.form);
        self.branches |= !form.suffix && !form.meaning.branches.is_empty();
        self.opens_group |= timing.position == Position::First;
        self.closes_group |= timing.position == Position::Last;
    }
}

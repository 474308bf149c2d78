//! The dependences of straight code on physical registers, as a scheduling problem.

use fugato_asm::{History, Touches};
use fugato_machine::meaning::{Node, Port, Write};
use fugato_machine::{Instruction, Machine, Reg};
use fugato_sched::{Arc, Operation, Problem};
use fugato_sim::Clock;

use crate::analysis::Trace;
use crate::memory::Accesses;
use crate::sequence::Step;
use crate::timer::Timer;
use crate::{Code, Settings, bundles};

/// An instruction that holds a label has a limited reach, so it passes no more than this many others.
const FARTHEST_RISE: usize = 6;

pub(super) struct Graph<'m> {
    machine: &'m Machine,
    /// One operation for each instruction, then perhaps one for the code that follows.
    pub problem: Problem,
    pub instructions: Vec<Instruction>,
    /// For each instruction, the operands that are forwarded if it shares a cycle with their producer.
    forwardings: Vec<Vec<(usize, usize)>>,
    units: History,
}

impl<'m> Graph<'m> {
    pub fn new(
        machine: &'m Machine,
        settings: &Settings,
        steps: &[Step],
        keeps_forwarding: bool,
    ) -> Option<Self> {
        let plain = |step: &Step| {
            let is_kept = keeps_forwarding && !step.is_control(machine);
            machine
                .with_forwarding(&step.instruction, |_| false)
                .filter(|_| !is_kept)
                .unwrap_or_else(|| step.instruction.clone())
        };
        let instructions: Vec<Instruction> = steps.iter().map(plain).collect();
        let problem = fugato_machine::problem(machine, &Vec::from_iter(&instructions));
        let forwardings = vec![Vec::new(); steps.len()];
        let mut graph = Self { machine, problem, instructions, forwardings, units: History::default() };
        let mut first = 0;
        for bundle in steps.chunk_by(|a, b| a.bundle == b.bundle) {
            graph.order_registers(first, bundle)?;
            first += bundle.len();
        }
        graph.order_memory(steps, settings);
        graph.order_control(steps);
        Some(graph)
    }

    /// Respects the latencies that dangle in from the code before.
    pub fn wait_for(&mut self, entry: &Clock) {
        for (operation, instruction) in self.problem.operations.iter_mut().zip(&self.instructions) {
            let wait = entry.ready(instruction).saturating_sub(entry.now() + 1);
            operation.release = (wait > 0).then_some(wait as i64);
        }
    }

    /// Counts the time that the following code would wait for results as part of the region.
    pub fn lead_into(&mut self, timer: &Timer, following: &Code) {
        let (machine, sink) = (self.machine, self.problem.operations.len());
        self.problem.operations.push(Operation { duration: 1, ..Operation::default() });
        (0..sink).for_each(|at| self.arc(at, sink, 1));
        let (mut clock, mut units) = (timer.run([]), self.units.clone());
        for bundle in following {
            let cycle = clock.issue(bundle) as i64;
            for reader in bundle {
                for (reg, port) in machine.reads(reader) {
                    for &writer in units.writers(reg) {
                        self.arc(writer, sink, self.latency(writer, reg, reader, port) - cycle);
                    }
                }
            }
            bundle.iter().flat_map(|member| machine.writes(member)).for_each(|(reg, _)| units.forget(reg));
        }
    }

    /// The instruction as it must be written in that schedule.
    pub fn instruction(&self, at: usize, dates: &[i64]) -> Option<Instruction> {
        let specs = &self.machine.form(self.instructions[at].form).operands;
        let meets_producer = |operand| {
            self.forwardings[at].iter().any(|&(own, producer)| own == operand && dates[producer] == dates[at])
        };
        self.machine.with_forwarding(&self.instructions[at], |operand| {
            specs[operand].forwarded || meets_producer(operand)
        })
    }

    fn arc(&mut self, from: usize, to: usize, latency: i64) {
        if from != to {
            self.problem.arcs.push(Arc { from, to, latency, distance: 0, value: None });
        }
    }

    fn tie(&mut self, one: usize, other: usize) {
        self.arc(one, other, 0);
        self.arc(other, one, 0);
    }

    fn write_of(&self, writer: usize, reg: Reg) -> &Write {
        let mut writes = self.machine.writes(&self.instructions[writer]);
        writes.find(|(written, _)| *written == reg).expect("a unit's history lists only its writers").1
    }

    fn latency(&self, writer: usize, reg: Reg, reader: &Instruction, port: &Port) -> i64 {
        self.machine.latency_through(&self.instructions[writer], reg, reader, port).into()
    }

    fn order_registers(&mut self, first: usize, bundle: &[Step]) -> Option<()> {
        let machine = self.machine;
        let members = || (first..).zip(bundle.iter().map(|step| &step.instruction));
        let reads = |forwarded: bool| {
            members().flat_map(move |(at, own)| {
                let reads =
                    machine.reads(own).filter(move |(_, port)| machine.is_forwarded(own, port) == forwarded);
                reads.map(move |(reg, port)| (at, reg, port))
            })
        };
        reads(false).for_each(|(at, reg, port)| self.read(at, reg, port));
        for (at, own) in members() {
            for (reg, write) in machine.writes(own) {
                let Touches { writers, readers } = self.units.write(at, reg, first);
                readers.into_iter().for_each(|reader| self.arc(reader, at, 0));
                // Two writes in one bundle are under opposite conditions.
                for &writer in &writers {
                    let earlier = (&self.instructions[writer], self.write_of(writer, reg));
                    let distance = machine.overwrite_distance(earlier, (own, write));
                    if writer < first { self.arc(writer, at, distance.into()) } else { self.tie(writer, at) }
                }
            }
        }
        for (at, reg, port) in reads(true) {
            self.units.writers(reg).first().filter(|&&writer| writer >= first)?;
            self.read(at, reg, port);
        }
        Some(())
    }

    fn read(&mut self, at: usize, reg: Reg, port: &Port) {
        let (machine, reader) = (self.machine, self.instructions[at].clone());
        let writers = self.units.read(at, reg);
        for &writer in &writers {
            if machine.is_forwarded(&reader, port) {
                self.tie(writer, at);
                continue;
            }
            let latency = self.latency(writer, reg, &reader, port);
            // With a longer latency, the cycle after the producer's would seem free and is not.
            let is_worthwhile = latency <= 1 || !machine.meaning(&reader).branches.is_empty();
            let producer = (&self.instructions[writer], self.write_of(writer, reg));
            let operand = port.operand().filter(|&operand| {
                is_worthwhile
                    && writers.len() == 1
                    && self.forwardings[at].is_empty()
                    && bundles::forwards_freely(machine, producer, (&reader, operand))
            });
            self.forwardings[at].extend(operand.map(|operand| (operand, writer)));
            self.arc(writer, at, if operand.is_some() { 0 } else { latency });
        }
    }

    fn order_memory(&mut self, steps: &[Step], settings: &Settings) {
        let machine = self.machine;
        let accesses = Accesses::new(machine, steps, &Trace::new(machine, steps), None, settings);
        for dependence in accesses.dependences().into_iter().filter(|dependence| dependence.distance == 0) {
            self.arc(dependence.from, dependence.to, dependence.latency);
        }
        // A signal may overwrite whatever lies below the stack pointer, so no access crosses a change to it.
        let moves_stack = |&at: &usize| {
            machine.writes(&steps[at].instruction).any(|(reg, _)| reg == machine.abi.stack_pointer)
        };
        for change in (0..steps.len()).filter(moves_stack) {
            for access in
                (0..steps.len()).filter(|&at| !machine.meaning(&steps[at].instruction).accesses.is_empty())
            {
                match steps[access].bundle.cmp(&steps[change].bundle) {
                    std::cmp::Ordering::Less => {
                        self.arc(access, change, i64::from(!bundles::has_bundles(machine)))
                    }
                    std::cmp::Ordering::Equal => self.tie(access, change),
                    std::cmp::Ordering::Greater => self.arc(change, access, 1),
                }
            }
        }
    }

    fn order_control(&mut self, steps: &[Step]) {
        let machine = self.machine;
        for (at, step) in steps.iter().enumerate() {
            let meaning = machine.meaning(&step.instruction);
            let holds_label = meaning.writes.iter().any(|write| match meaning.node(write.value) {
                Node::Immediate(operand) => {
                    write.port.operand().is_none() && step.instruction.operands[operand].symbol().is_some()
                }
                _ => false,
            });
            if step.is_control(machine) {
                (0..steps.len()).for_each(|other| self.arc(other, at, 0));
            } else if holds_label {
                (0..at.saturating_sub(FARTHEST_RISE)).for_each(|earlier| self.arc(earlier, at, 0));
            }
        }
    }
}

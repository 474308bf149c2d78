//! A body's dependence graph, as a modulo scheduling problem.

use std::collections::BTreeSet;

use fugato_machine::meaning::Write;
use fugato_machine::{FileId, Instruction, Machine, Reg};
use fugato_sched::{Arc, Problem, RegisterClass, Usage};

use crate::body::{Body, Operation, Source, Webs};
use crate::memory::{Accesses, Dependence};
use crate::speculation::Wait;
use crate::variant::Shape;
use crate::{bundles, flow};

#[derive(Clone)]
pub(crate) struct LoopProblem {
    /// Its values are numbered as the body's, and its register classes as the machine's files.
    pub problem: Problem,
    /// For each of the body's operations that runs in the loop, its number in the problem.
    /// A skip has that of the operation after it.
    pub numbers: Vec<Option<usize>>,
    /// Each is an operation, the operand that is forwarded if it shares a cycle with its producer, and that producer.
    pub forwardings: Vec<(usize, usize, usize)>,
    /// Whether some operand could be forwarded at a cost in time or resources.
    pub could_hurry: bool,
    /// The dependences that are left to guards.
    pub guarded: Vec<Dependence>,
    /// The registers, such as flags, that the kernel's own control cannot avoid overwriting.
    pub lent: Vec<Reg>,
}

impl LoopProblem {
    /// `pool` holds the registers that the pipeline may take.
    pub fn new(
        body: &Body,
        webs: &Webs,
        accesses: &Accesses,
        waits: &[Wait],
        shape: &Shape,
        (pool, lent): (&[Reg], Vec<Reg>),
    ) -> Self {
        let machine = body.machine;
        let mut problem = fugato_machine::problem(
            machine,
            &Vec::from_iter(body.in_loop().map(|(_, own)| &own.instruction)),
        );
        let mut numbers = vec![None; body.operations.len()];
        let skips = Vec::from_iter(body.in_loop().map(|(_, own)| flow::is_skip(&own.instruction)));
        let mut number = 0;
        for ((at, _), &is_skip) in body.in_loop().zip(&skips) {
            numbers[at] = Some(number);
            number += usize::from(!is_skip);
        }
        join_to_next(&mut problem, &skips);
        problem.values = body
            .values
            .iter()
            .map(|value| fugato_sched::Value { class: value.home.file.0, size: 1 })
            .collect();
        let class = |(file, description): (usize, &fugato_machine::RegisterFile)| RegisterClass {
            name: description.name.clone(),
            limit: Some(room(body, FileId(file), pool)),
        };
        problem.register_classes = machine.registers.files.iter().enumerate().map(class).collect();

        let mut graph =
            Self { problem, numbers, forwardings: Vec::new(), could_hurry: false, guarded: Vec::new(), lent };
        graph.order_values(body, webs, shape.hurries);
        graph.order_webs(body, webs, shape.relays.is_some());
        for &Wait { exit, access, distance, .. } in waits {
            // An exit does not cancel the rest of its bundle, and no two exits share a cycle.
            let is_later =
                bundles::has_bundles(machine) || flow::is_exit(&body.operations[access].instruction);
            graph.arc(exit, access, is_later.into(), distance, None);
        }
        for dependence in accesses.dependences() {
            let Dependence { from, to, distance, latency, .. } = dependence;
            if shape.guards && dependence.is_guardable {
                graph.guarded.push(dependence);
            } else {
                graph.arc(from, to, latency, distance.into(), None);
            }
        }
        graph
    }

    fn arc(&mut self, from: usize, to: usize, latency: i64, distance: i64, value: Option<usize>) {
        if let Some((from, to)) =
            self.numbers[from].zip(self.numbers[to]).filter(|(from, to)| from != to || distance > 0)
        {
            let distance = distance.try_into().expect("a dependence never runs back in time");
            self.problem.arcs.push(Arc { from, to, latency, distance, value });
        }
    }

    fn order_values(&mut self, body: &Body, webs: &Webs, hurries: bool) {
        let machine = body.machine;
        for (at, reader) in body.in_loop() {
            for &(unit, source) in &reader.inputs {
                let Some((value, distance)) = source.value() else { continue };
                let Some(from) = body.definition(value) else { continue };
                let writer = &body.operations[from];
                let write = writer.write_of(machine, value);
                let ports = || {
                    machine.reads(&reader.instruction).filter(|&(read, _)| read == unit).map(|(_, port)| port)
                };
                let (produced, consumed) =
                    (machine.timing(&writer.instruction), machine.timing(&reader.instruction));
                // A unit that is only merged into is not read, but its writes must stay in order.
                let mut latency = ports()
                    .map(|port| machine.latency(produced, &write.port, consumed, port))
                    .max()
                    .unwrap_or_else(|| {
                        reader.output(unit).map_or(1, |new| overwrite_distance(body, value, new))
                    });
                if let Some(operand) = ports().find_map(|port| port.operand())
                    && (distance, latency) == (0, 1)
                    && write.guard.is_none()
                    && self.reserve_forwarding(
                        (machine, webs),
                        (&writer.instruction, write),
                        (at, reader, operand),
                        hurries,
                    )
                {
                    self.forwardings.push((at, operand, from));
                    latency = 0;
                }
                let counted = Some(value).filter(|_| webs.of(value).fixed.is_none());
                self.arc(from, at, latency.into(), distance.into(), counted);
            }
        }
    }

    /// Whether the operand may take the result within one bundle, as the reader's earlier ones may.
    /// In a hurry that may cost time or resources, which the reader then always holds.
    fn reserve_forwarding(
        &mut self,
        (machine, webs): (&Machine, &Webs),
        (producer, write): (&Instruction, &Write),
        (at, reader, operand): (usize, &Operation, usize),
        hurries: bool,
    ) -> bool {
        let consumer = &reader.instruction;
        // The allocator may make a copy needless, and drop it.
        if !bundles::has_bundles(machine)
            || machine.copied(producer).is_some()
            || !machine.can_forward(producer, write, consumer, operand)
        {
            return false;
        }
        let is_forwarded = |own| {
            own == operand || self.forwardings.iter().any(|earlier| (earlier.0, earlier.1) == (at, own))
        };
        let Some((twin, number)) = machine.with_forwarding(consumer, is_forwarded).zip(self.numbers[at])
        else {
            return false;
        };
        // A twin that finishes later would hold up an accumulator.
        let is_slower = machine.timing(&twin).completion_stage()
            > machine.timing(consumer).completion_stage()
            && reader.outputs.iter().any(|&(_, value)| webs.of(value).is_pinned);
        let is_free = machine.reservations(&twin) == machine.reservations(consumer) && !is_slower;
        self.could_hurry |= !is_free;
        if hurries && !is_free {
            self.problem.operations[number].alternatives = machine.reservations(&twin).to_vec();
        }
        is_free || hurries
    }

    /// Where values take turns in one register, each must be done with before the next is written.
    fn order_webs(&mut self, body: &Body, webs: &Webs, has_one_name: bool) {
        let mut readers = vec![Vec::new(); body.values.len()];
        for (at, operation) in body.in_loop() {
            for (value, distance) in operation.inputs.iter().filter_map(|(_, source)| source.value()) {
                readers[value].push((at, i64::from(distance)));
            }
        }
        for web in &webs.all {
            for slot in &web.slots {
                let successions = slot
                    .windows(2)
                    .map(|pair| (pair[0], pair[1], webs.seat(pair[0]).shift - webs.seat(pair[1]).shift));
                let wrap =
                    slot.last().zip(slot.first()).filter(|_| web.is_pinned || has_one_name).map(
                        |(&last, &first)| (last, first, 1 + webs.seat(last).shift - webs.seat(first).shift),
                    );
                for (old, new, distance) in successions.chain(wrap) {
                    let Some((from, to)) = body.definition(old).zip(body.definition(new)) else { continue };
                    self.arc(from, to, overwrite_distance(body, old, new).into(), distance, None);
                    // The loop's control needs a cycle between two iterations in which the register is dead.
                    let is_lent = new == slot[0] && web.fixed.is_some_and(|reg| self.lent.contains(&reg));
                    for &(reader, age) in &readers[old] {
                        let instruction = &body.operations[reader].instruction;
                        let rises = flow::is_exit(instruction) && body.machine.exposes_timing();
                        let is_later = flow::is_skip(instruction) || rises || is_lent;
                        self.arc(reader, to, is_later.into(), distance - age, None);
                    }
                }
            }
        }
    }
}

/// The least distance between the definitions of two values that take turns in one register.
fn overwrite_distance(body: &Body, old: usize, new: usize) -> u32 {
    let write = |value: usize| {
        let operation = &body.operations[body.definition(value)?];
        Some((&operation.instruction, operation.write_of(body.machine, value)))
    };
    write(old).zip(write(new)).map_or(1, |(old, new)| body.machine.overwrite_distance(old, new))
}

/// How many of the file's registers are left for values that change.
fn room(body: &Body, file: FileId, pool: &[Reg]) -> u32 {
    let read: Vec<Source> =
        body.in_loop().flat_map(|(_, operation)| &operation.inputs).map(|&(_, source)| source).collect();
    let available = pool.iter().filter(|&&reg| reg.file == file && !read.contains(&Source::Invariant(reg)));
    let is_constant =
        |&value: &usize| body.values[value].home.file == file && body.definition(value).is_none();
    let constants: BTreeSet<usize> =
        read.iter().filter_map(|source| Some(source.value()?.0)).filter(is_constant).collect();
    let control = if file == body.machine.abi.stack_pointer.file { body.cursors.len() + 1 } else { 0 };
    available.count().saturating_sub(constants.len() + control) as u32
}

/// Makes each marked operation a part of the next. If the two cannot share a cycle, the next stands for both.
fn join_to_next(problem: &mut Problem, is_marked: &[bool]) {
    for at in (0..is_marked.len()).rev().filter(|&at| is_marked[at]) {
        let first = problem.operations.remove(at);
        let fits = |table: &Vec<Usage>| {
            table.iter().all(|usage| {
                let same = table
                    .iter()
                    .filter(|other| (other.resource, other.cycle) == (usage.resource, usage.cycle));
                same.map(|other| other.amount).sum::<u32>() <= problem.resources[usage.resource].capacity
            })
        };
        let own = &problem.operations[at].alternatives;
        let both =
            own.iter().flat_map(|own| first.alternatives.iter().map(move |other| [&own[..], other].concat()));
        let both: Vec<_> = both.filter(fits).collect();
        if !both.is_empty() {
            problem.operations[at].alternatives = both;
        }
    }
}

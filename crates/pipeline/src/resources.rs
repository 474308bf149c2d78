//! What instructions hold, as the resources of a scheduling problem.
//!
//! Besides the core's own units there are made-up ones for two rules of cores that form issue groups
//! themselves: some instructions must be first or last in their group, and some must write back in order.

use std::collections::BTreeMap;

use fugato_machine::{Instruction, Machine, Position};
use fugato_sched::{Operation, Problem, Resource, Usage};

/// When an instruction that writes back in order has its first and its last result, in cycles from its issue.
#[derive(Clone, Copy)]
struct WriteBack {
    first: u32,
    last: u32,
    opens_group: bool,
    /// The most instructions that a cycle with it in can hold.
    width: u32,
}

/// A problem with one operation for each instruction, and no arcs yet.
pub(crate) fn problem(machine: &Machine, instructions: &[&Instruction]) -> Problem {
    let operation = |(at, instruction): (usize, &&Instruction)| Operation {
        name: format!("op{at}"),
        alternatives: machine.reservations(instruction).to_vec(),
        duration: 1,
        ..Operation::default()
    };
    let operations = instructions.iter().enumerate().map(operation).collect();
    let mut problem = Problem { resources: machine.resources.clone(), operations, ..Problem::default() };
    for (position, name) in [(Position::First, "first issue slot"), (Position::Last, "last issue slot")] {
        let resource = add_resource(&mut problem, name.to_owned(), 1);
        for (at, _) in
            instructions.iter().enumerate().filter(|(_, own)| machine.timing(own).position == position)
        {
            hold(&mut problem.operations[at], [Usage { resource, cycle: 0, amount: 1 }]);
        }
    }
    order_write_backs(&mut problem, &Vec::from_iter(instructions.iter().map(|own| write_back(machine, own))));
    problem
}

/// Makes each marked operation a part of the next. If the two cannot share a cycle, the next stands for both.
pub(crate) fn join_to_next(problem: &mut Problem, is_marked: &[bool]) {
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

fn add_resource(problem: &mut Problem, name: String, capacity: u32) -> usize {
    problem.resources.push(Resource { name, capacity });
    problem.resources.len() - 1
}

fn hold(operation: &mut Operation, usages: impl IntoIterator<Item = Usage> + Clone) {
    operation.alternatives.iter_mut().for_each(|table| table.extend(usages.clone()));
}

fn write_back(machine: &Machine, instruction: &Instruction) -> Option<WriteBack> {
    let timing = Some(machine.timing(instruction)).filter(|timing| timing.in_order)?;
    let stages = machine
        .writes(instruction)
        .map(|(_, write)| timing.write_stage(&write.port))
        .chain([timing.completion_stage()]);
    let cycles: Vec<u32> =
        stages.map(|stage| stage.max(0).unsigned_abs().div_ceil(machine.issue.stages_per_cycle)).collect();
    let opens_group = timing.position == Position::First;
    let at_issue = machine.reservations(instruction).first()?.iter().filter(|usage| usage.cycle == 0);
    let width =
        at_issue.map(|usage| machine.resources[usage.resource].capacity / usage.amount.max(1)).max()?;
    Some(WriteBack {
        first: *cycles.iter().min()?,
        last: *cycles.iter().max()?,
        opens_group,
        width: if opens_group { 1 } else { width },
    })
}

/// A quick instruction cannot issue in the shadow of a slow one. Each kind of quick instruction gets a
/// gate: slow ones hold a little of it while their shadow lasts, and a quick one needs all of it.
/// Where several may issue together there are several gates.
fn order_write_backs(problem: &mut Problem, write_backs: &[Option<WriteBack>]) {
    let ordered = || write_backs.iter().enumerate().filter_map(|(at, own)| Some((at, (*own)?)));
    let mut kinds: BTreeMap<(u32, bool), Vec<(usize, u32)>> = BTreeMap::new();
    ordered()
        .for_each(|(at, own)| kinds.entry((own.first, own.opens_group)).or_default().push((at, own.width)));
    for ((first, opens_group), members) in kinds {
        // In one cycle the quick instruction is written first, unless the slow one must be.
        let shadow =
            |slow: WriteBack| u32::from(opens_group || !slow.opens_group)..slow.last.saturating_sub(first);
        let slow: Vec<(usize, WriteBack)> = ordered().filter(|&(_, slow)| !shadow(slow).is_empty()).collect();
        let Some(longest) = slow.iter().map(|&(_, slow)| shadow(slow).len() as u32).max() else { continue };
        let capacity = longest * most_together(slow.iter().map(|(_, slow)| slow.width));
        let name =
            |gate| format!("write-back order ({first}{}, {gate})", if opens_group { ", first" } else { "" });
        let gates = 0..most_together(members.iter().map(|&(_, width)| width));
        let gates: Vec<usize> = gates.map(|gate| add_resource(problem, name(gate), capacity)).collect();
        for (at, slow) in slow {
            let usages = shadow(slow)
                .flat_map(|cycle| gates.iter().map(move |&resource| Usage { resource, cycle, amount: 1 }));
            hold(&mut problem.operations[at], usages);
        }
        for (at, _) in members {
            let tables = std::mem::take(&mut problem.operations[at].alternatives);
            let through = |&resource: &usize| {
                tables.iter().map(move |table| {
                    table.iter().copied().chain([Usage { resource, cycle: 0, amount: capacity }]).collect()
                })
            };
            problem.operations[at].alternatives = gates.iter().flat_map(through).collect();
        }
    }
}

fn most_together(widths: impl Iterator<Item = u32>) -> u32 {
    let widths: Vec<u32> = widths.collect();
    widths.iter().copied().max().unwrap_or(1).min(widths.len() as u32)
}

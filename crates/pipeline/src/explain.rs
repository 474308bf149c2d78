//! Records why a loop is as fast as it is, from what the search knew.

use std::collections::BTreeMap;

use fugato_base::explanation::{
    Attempt, Lifetime, LoopDependence, LoopGraph, LoopOperation, PipelineAccount, RegisterUse, UnitUse,
};
use fugato_machine::{Instruction, Machine};
use fugato_sched::{Bounds, LoopSchedule, Problem, ReservationTable, Usage};

use crate::kernel::Slot;
use crate::search::Pipeline;
use crate::variant::{Shape, Variant};

const MOST_TRIALS_TOLD: usize = 6;

/// What must outlive a variant, to tell its operations apart.
pub(crate) struct Outline {
    copies: u32,
    /// By the problem's operation: the instruction of the input, or else the syntax of one that was added.
    operations: Vec<Result<Instruction, String>>,
    /// The kernel before it had registers and offsets, each with its operation.
    draft: Vec<(Instruction, Option<usize>)>,
}

/// One call of the scheduler, and what came of it.
#[derive(PartialEq)]
pub(crate) struct Trial {
    pub shape: Shape,
    pub ii: Option<u32>,
    /// None if it was built.
    pub failure: Option<String>,
}

impl Outline {
    pub fn new(variant: &Variant, kernel: &[Vec<Slot>]) -> Self {
        let (body, numbers) = (&variant.body, &variant.problem.numbers);
        let mut operations = vec![Err(String::new()); variant.problem.problem.operations.len()];
        for (at, number) in numbers.iter().enumerate().filter_map(|(at, number)| Some((at, (*number)?))) {
            let syntax = || body.machine.form(body.operations[at].instruction.form).syntax.to_string();
            operations[number] =
                variant.steps.get(at).map(|step| step.instruction.clone()).ok_or_else(syntax);
        }
        let numbered = |slot: &Slot| (slot.instruction.clone(), slot.operation.and_then(|at| numbers[at]));
        Self {
            copies: variant.shape.copies,
            operations,
            draft: kernel.iter().flatten().map(numbered).collect(),
        }
    }
}

/// `input` holds the loop's instructions with their lines.
pub(crate) fn graph(
    machine: &Machine,
    (bounds, problem, outline): (&Bounds, &Problem, &Outline),
    schedule: Option<&LoopSchedule>,
    input: &[(&Instruction, usize)],
) -> LoopGraph {
    let (tables, cycles) = reservations(problem, schedule);
    let is_shared_by_all =
        |resource: usize| tables.iter().all(|table| table.iter().any(|usage| usage.resource == resource));
    let unit = |table: &[Usage]| {
        let rank = |usage: &&Usage| {
            let is_described = usage.resource < machine.resources.len();
            (
                !is_described,
                is_shared_by_all(usage.resource),
                usage.cycle,
                problem.resources[usage.resource].capacity,
            )
        };
        table
            .iter()
            .min_by_key(rank)
            .map_or("none", |usage| &problem.resources[usage.resource].name)
            .to_owned()
    };
    let mut seen: BTreeMap<String, usize> = BTreeMap::new();
    let operation = |(own, table): (&Result<Instruction, String>, &&[Usage])| {
        let text =
            own.as_ref().map_or_else(|syntax| format!("added: {syntax}"), |own| one_line(machine, own));
        let lines = Vec::from_iter(input.iter().filter(|it| own.as_ref() == Ok(it.0)).map(|it| it.1));
        let earlier = seen.entry(text.clone()).and_modify(|count| *count += 1).or_default();
        LoopOperation { line: lines.get(*earlier % lines.len().max(1)).copied(), unit: unit(table), text }
    };
    let dependence = |arc: &fugato_sched::Arc| LoopDependence {
        from: arc.from,
        to: arc.to,
        latency: arc.latency,
        distance: arc.distance,
    };
    LoopGraph {
        copies: outline.copies,
        operations: outline.operations.iter().zip(&tables).map(operation).collect(),
        dependences: problem.arcs.iter().map(dependence).collect(),
        units: units(problem, bounds, &cycles),
        resource_bound: bounds.resource.to_f64(),
        recurrence_bound: bounds.recurrence.to_f64(),
        circuit: bounds.critical_circuit.clone(),
    }
}

fn one_line(machine: &Machine, instruction: &Instruction) -> String {
    Vec::from_iter(machine.print(instruction).split_whitespace()).join(" ")
}

/// What each operation holds, and the cycles for which that takes each resource. Without a schedule, each takes
/// the alternative that is least busy, and those with least choice go first.
fn reservations<'a>(problem: &'a Problem, schedule: Option<&LoopSchedule>) -> (Vec<&'a [Usage]>, Vec<f64>) {
    let mut cycles = vec![0.0; problem.resources.len()];
    let mut tables: Vec<&[Usage]> = vec![&[]; problem.operations.len()];
    let share =
        |usage: &Usage| f64::from(usage.amount) / f64::from(problem.resources[usage.resource].capacity);
    let mut order = Vec::from_iter(problem.operations.iter().enumerate());
    order.sort_by_key(|(_, operation)| operation.alternatives.len());
    for (at, operation) in order {
        let load =
            |table: &ReservationTable| table.iter().map(|it| cycles[it.resource] + share(it)).sum::<f64>();
        let chosen = match schedule {
            Some(schedule) => operation.alternatives.get(schedule.alternatives[at]),
            None => operation.alternatives.iter().min_by(|a, b| load(a).total_cmp(&load(b))),
        };
        tables[at] = chosen.map_or(&[], Vec::as_slice);
        tables[at].iter().for_each(|usage| cycles[usage.resource] += share(usage));
    }
    (tables, cycles)
}

fn units(problem: &Problem, bounds: &Bounds, cycles: &[f64]) -> Vec<UnitUse> {
    let unit = |(resource, &cycles): (usize, &f64)| UnitUse {
        name: problem.resources[resource].name.clone(),
        cycles,
        is_bottleneck: bounds.resource >= bounds.recurrence && bounds.critical_resource == Some(resource),
    };
    let mut units = Vec::from_iter(cycles.iter().enumerate().map(unit));
    units.retain(|unit| unit.cycles > 0.0 || unit.is_bottleneck);
    units.sort_by(|a, b| b.is_bottleneck.cmp(&a.is_bottleneck).then(b.cycles.total_cmp(&a.cycles)));
    units
}

pub(crate) fn account(machine: &Machine, pipeline: &Pipeline, instructions_before: usize) -> PipelineAccount {
    PipelineAccount {
        ii: pipeline.schedule.ii,
        dates: pipeline.schedule.dates.clone(),
        registers: registers(pipeline),
        kernel: kernel(machine, pipeline),
        instructions_before,
        instructions_added: pipeline.path.instruction_count(),
        formula: pipeline.formula,
    }
}

fn registers(Pipeline { problem, schedule, path, .. }: &Pipeline) -> Vec<RegisterUse> {
    let mut lifetimes: BTreeMap<usize, Lifetime> = BTreeMap::new();
    for (arc, value) in problem.arcs.iter().filter_map(|arc| Some((arc, arc.value?))) {
        let start = schedule.dates[arc.from];
        let own = lifetimes.entry(value).or_insert(Lifetime { operation: arc.from, start, end: start });
        own.end = own.end.max(schedule.dates[arc.to] + i64::from(arc.distance) * i64::from(schedule.ii));
    }
    let of_file = |(file, class): (usize, &fugato_sched::RegisterClass)| RegisterUse {
        file: class.name.clone(),
        held: schedule.registers[file],
        limit: class.limit.unwrap_or_default(),
        borrowed: path.frame.slots.iter().filter(|(reg, _)| reg.file.0 == file).count(),
        lifetimes: lifetimes
            .iter()
            .filter(|it| problem.values[*it.0].class == file)
            .map(|it| *it.1)
            .collect(),
    };
    problem.register_classes.iter().enumerate().map(of_file).filter(|file| file.held > 0).collect()
}

/// The finished kernel has its draft's order. It may have lost copies, and gained skips and moves of cursors.
fn kernel(machine: &Machine, pipeline: &Pipeline) -> Vec<Vec<(String, Option<usize>)>> {
    let is_alike = |a: &Instruction, b: &Instruction| {
        let access =
            |own| Some(machine.meaning(own)).filter(|it| !it.accesses.is_empty()).map(|it| it.stores());
        a.form == b.form || (access(a).is_some() && access(a) == access(b))
    };
    let mut draft = pipeline.outline.draft.as_slice();
    let mut traced = |instruction: &Instruction| {
        let is_lost =
            |(own, _): &&(Instruction, _)| !is_alike(own, instruction) && machine.copied(own).is_some();
        let rest = &draft[draft.iter().take_while(is_lost).count()..];
        let found = rest.split_first().filter(|(first, _)| is_alike(&first.0, instruction));
        draft = found.map_or(draft, |(_, after)| after);
        (one_line(machine, instruction), found.and_then(|(first, _)| first.1))
    };
    pipeline.path.kernel.iter().map(|bundle| bundle.iter().map(&mut traced).collect()).collect()
}

/// Why no smaller II was taken for the winner, and then what became of its rivals.
pub(crate) fn attempts(winner: Option<&Pipeline>, trials: &[Trial]) -> Vec<Attempt> {
    let mut attempts = winner.map(smaller_intervals).unwrap_or_default();
    let is_winner = |trial: &&Trial| {
        winner.is_some_and(|won| won.shape == trial.shape && trial.ii.is_none_or(|ii| ii == won.schedule.ii))
    };
    let most = attempts.len() + MOST_TRIALS_TOLD;
    for Trial { shape, ii, failure } in trials.iter().filter(|trial| !is_winner(trial)) {
        let subject = ii.map_or_else(|| format!("with {shape}"), |ii| format!("II {ii} with {shape}"));
        let lost = if winner.is_some() {
            "built, but no faster over a whole run"
        } else {
            "built, but gains too little"
        };
        if attempts.len() < most && attempts.iter().all(|known| known.subject != subject) {
            attempts.push(Attempt { subject, outcome: failure.as_deref().unwrap_or(lost).to_owned() });
        }
    }
    attempts
}

fn smaller_intervals(Pipeline { bounds, schedule, limit, .. }: &Pipeline) -> Vec<Attempt> {
    let proven = if schedule.optimal { schedule.ii } else { schedule.lower_bound.min(schedule.ii) };
    let reasons = [
        (bounds.min_ii(), format!("impossible: {limit}")),
        (proven, "refuted: no schedule meets units, dependences and registers together".to_owned()),
        (schedule.ii, "not refuted, but the search found nothing better there".to_owned()),
    ];
    let (mut first, mut attempts) = (1, Vec::new());
    for (end, outcome) in reasons {
        if first < end {
            let subject =
                if first + 1 == end { format!("II {first}") } else { format!("II {first} to {}", end - 1) };
            attempts.push(Attempt { subject, outcome });
            first = end;
        }
    }
    attempts
}

//! Tries a few ways to schedule one region, and keeps the fastest.

use fugato_machine::{FormId, Instruction, Machine};
use fugato_sched::{BlockOptions, Direction, Driver, Effort, Objective, Priority, Strategy, schedule_block};
use fugato_sim::Prepared;

use super::graph::Graph;
use crate::sequence::{self, Step};
use crate::timer::Timer;
use crate::{Code, Settings, bundles};

const CHEAPEST_STRATEGY: Strategy =
    Strategy { driver: Driver::Cycle, priority: Priority::CriticalPath, direction: Direction::TopDown };

/// The code that runs next to a region.
#[derive(Default)]
pub(crate) struct Surroundings {
    pub before: Code,
    /// One for each way on. There is at least one, which may be empty.
    pub after: Vec<Code>,
    /// Whether the region also follows itself.
    pub is_loop: bool,
}

/// The period if it is a loop, then the time through it and each way on.
type Costs = Vec<f64>;

/// Faster code with the same effect on every register, if any is found.
pub(crate) fn improve(
    timer: &Timer,
    settings: &Settings,
    code: &Code,
    surroundings: &Surroundings,
) -> Option<Code> {
    let machine = timer.machine;
    let steps = sequence::steps(machine, code);
    let forms = sequence::splittable_forms(machine, &steps, settings);
    // A core that reorders this code itself gains nothing from a schedule for one that does not.
    if (code.len() < 2 && forms.is_empty()) || code.iter().flatten().all(|member| machine.is_buffered(member))
    {
        return None;
    }
    let before = timer.prepare(&surroundings.before);
    let after: Vec<Vec<Prepared>> = surroundings.after.iter().map(|code| timer.prepare(code)).collect();
    let costs = |code: &Code| -> Costs {
        let own = timer.prepare(code);
        let through =
            after.iter().map(|after| timer.run(before.iter().chain(&own).chain(after)).cycles() as f64);
        surroundings.is_loop.then(|| timer.period(&own)).into_iter().chain(through).collect()
    };

    let entry = timer.run(&before);
    let following =
        if surroundings.is_loop { code } else { &surroundings.after[surroundings.after.len() - 1] };
    let mut best: (Costs, Option<Code>) = (costs(code), None);
    for (steps, keeps_forwarding) in variants(machine, steps, forms) {
        let Some(mut graph) = Graph::new(machine, settings, &steps, keeps_forwarding) else { continue };
        if !surroundings.is_loop {
            graph.wait_for(&entry);
        }
        graph.lead_into(timer, following);
        let Some(candidate) = solve(machine, &graph, settings) else { continue };
        if fused_pairs(machine, &candidate) < fused_pairs(machine, code) {
            continue;
        }
        let new = costs(&candidate);
        let is_never_slower = new.iter().zip(&best.0).all(|(new, old)| new <= old);
        if (surroundings.is_loop && new[0] < best.0[0]) || (is_never_slower && new != best.0) {
            best = (new, Some(candidate));
        }
    }
    best.1
}

fn fused_pairs(machine: &Machine, code: &Code) -> usize {
    let is_fused = |&(first, second): &(&Instruction, &Instruction)| {
        let is_read = |unit| machine.reads(second).any(|(read, _)| read == unit);
        machine.can_fuse(first, second) && machine.writes(first).any(|(unit, _)| is_read(unit))
    };
    code.iter().flatten().zip(code.iter().flatten().skip(1)).filter(is_fused).count()
}

/// Each with whether operands that are forwarded in the input stay so.
fn variants(machine: &Machine, steps: Vec<Step>, forms: Vec<FormId>) -> Vec<(Vec<Step>, bool)> {
    let loads: Vec<_> = forms.iter().copied().filter(|&form| !machine.form(form).meaning.stores()).collect();
    let mut splits = vec![Vec::new(), loads, forms];
    splits.dedup();
    let forwards = |step: &Step| {
        !step.is_control(machine)
            && machine.form(step.instruction.form).operands.iter().any(|operand| operand.forwarded)
    };
    let choices = if steps.iter().any(forwards) { &[true, false][..] } else { &[false] };
    let split = |forms: &Vec<_>| sequence::split(machine, &steps, forms);
    splits.iter().flat_map(|forms| choices.iter().map(|&keeps| (split(forms), keeps))).collect()
}

fn solve(machine: &Machine, graph: &Graph, settings: &Settings) -> Option<Code> {
    let options = match settings.effort {
        _ if settings.frugal => BlockOptions { effort: Effort::Quick, strategy: Some(CHEAPEST_STRATEGY) },
        Effort::Quick | Effort::Normal => BlockOptions { effort: Effort::Quick, strategy: None },
        Effort::Max => BlockOptions { effort: Effort::Normal, strategy: None },
    };
    let dates = schedule_block(&graph.problem, Objective::Makespan, &options).ok()?.dates;
    let mut order: Vec<usize> = (0..graph.instructions.len()).collect();
    order.sort_by_key(|&at| dates[at]);
    let mut code = Code::new();
    for cycle in order.chunk_by(|&a, &b| dates[a] == dates[b]) {
        let members =
            cycle.iter().map(|&at| graph.instruction(at, &dates)).collect::<Option<Vec<Instruction>>>()?;
        code.extend(bundles::arrange(machine, members, |member| member)?);
    }
    let is_legal = |bundle: &Vec<Instruction>| {
        !bundles::has_bundles(machine) || machine.obeys_bundle_rules(bundle).is_ok()
    };
    code.iter().all(is_legal).then_some(code)
}

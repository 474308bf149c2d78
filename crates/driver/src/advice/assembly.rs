//! For assembly, the assumptions are the facts that a comment can state.

use fugato_asm::{FlowGraph, Function, Item, Liveness, Loop, Module, apply_edits, innermost_loops};
use fugato_base::explanation::Advice;
use fugato_machine::Instruction;
use fugato_pipeline::{Counsel, LoopOutcome, Scrutiny, Settings, examine_loops};
use rayon::prelude::*;

use super::{LONG_RUN, is_faster, is_smaller, waits_on_dependences};

/// A fact to try: the statement that it stands before, and its words.
type Fact = (usize, String);

/// `loops` goes by function.
pub(crate) fn for_assembly(input: &Module, loops: &mut [Vec<LoopOutcome>], settings: &Settings) {
    if settings.advice == Counsel::None || settings.frugal {
        return;
    }
    let tries_all = settings.advice == Counsel::All;
    let is_doubted = |outcome: &LoopOutcome| tries_all || waits_on_dependences(&outcome.remark);
    let doubted = |(function, outcomes): (&Function, &Vec<LoopOutcome>)| {
        let facts = if outcomes.iter().any(is_doubted) { facts_to_try(input, function) } else { Vec::new() };
        Vec::from_iter(
            facts
                .into_iter()
                .zip(outcomes)
                .map(|(facts, own)| facts.map(|it| it.filter(|_| is_doubted(own)))),
        )
    };
    let facts = Vec::from_iter(input.functions.iter().zip(&*loops).map(doubted));
    for (at, kind) in ["restrict", "least-trips"].into_iter().enumerate().take(1 + usize::from(tries_all)) {
        let of_kind =
            |own: &Vec<[Option<Fact>; 2]>| Vec::from_iter(own.iter().map(|facts| facts[at].clone()));
        measure(input, loops, (kind, &Vec::from_iter(facts.iter().map(of_kind))), &settings.for_measuring());
    }
}

/// For each loop, that its pointers reach different memory, and that it is long.
fn facts_to_try(module: &Module, function: &Function) -> Vec<[Option<Fact>; 2]> {
    let (machine, graph) = (module.machine, FlowGraph::new(module, function));
    let liveness = Liveness::new(module, function, &graph);
    let of_loop = |found: &Loop| {
        let bundles = found.blocks.iter().flat_map(|&block| graph.blocks[block].bundles(module));
        let code = Vec::from_iter(bundles.flat_map(|(_, bundle)| &bundle.instructions));
        let base = |own: &&Instruction| own.operands[machine.meaning(own).base_operand()?].reg();
        let mut bases = Vec::from_iter(code.iter().filter_map(base));
        bases.retain(|&reg| {
            reg != machine.abi.stack_pointer
                && liveness.live_in[found.header].contains(machine.registers.unit_number(reg))
        });
        bases.sort();
        bases.dedup();
        let names = Vec::from_iter(bases.iter().map(|&reg| machine.registers.unit_name(reg)));
        let may_overlap = names.len() > 1 && code.iter().any(|own| machine.meaning(own).stores());
        let label = graph.blocks[found.header].statements[0];
        [
            may_overlap.then(|| (label, format!("fugato: noalias {}", names.join(", ")))),
            Some((label, format!("fugato: least-trips {LONG_RUN}"))),
        ]
    };
    innermost_loops(&graph).iter().map(of_loop).collect()
}

/// `facts` goes by function and by loop.
fn measure(
    input: &Module,
    loops: &mut [Vec<LoopOutcome>],
    (kind, facts): (&'static str, &[Vec<Option<Fact>>]),
    settings: &Settings,
) {
    let state = |(label, words): &Fact| input.insert_before(*label, &[Item::Comment(words.clone())]);
    let edits = Vec::from_iter(facts.iter().flatten().flatten().map(state));
    if edits.is_empty() {
        return;
    }
    let text = apply_edits(input.text, &edits);
    let Ok(changed) = input.parse_rewrite(&text) else { return };
    changed.functions.par_iter().zip(loops).zip(facts).for_each(|((function, outcomes), facts)| {
        let lines = Vec::from_iter(
            facts.iter().flatten().filter_map(|(label, _)| changed.statements.get(*label)).map(|it| it.line),
        );
        if lines.is_empty() {
            return;
        }
        let again =
            examine_loops(&changed, function, (settings, Scrutiny::Schedule), |line| lines.contains(&line));
        let size = |outcome: &LoopOutcome| {
            let pipeline = outcome.remark.explanation.pipeline.as_ref();
            changed.instruction_count(function) + pipeline.map_or(0, |it| it.instructions_added)
        };
        let tried =
            outcomes.iter_mut().zip(facts).filter_map(|(outcome, fact)| Some((outcome, fact.as_ref()?)));
        for ((now, (_, words)), then) in tried.zip(&again).filter(|_| again.len() == lines.len()) {
            let paces = now.remark.explanation.pace.zip(then.remark.explanation.pace);
            let advice = paces.map(|(cycles_now, cycles_then)| Advice {
                kind,
                change: format!("the comment `{words}` before the loop"),
                cycles_now,
                cycles_then,
                instructions_now: size(now),
                instructions_then: size(then),
            });
            now.remark.advice.extend(advice.filter(|advice| is_faster(advice) || is_smaller(advice)));
        }
    });
}

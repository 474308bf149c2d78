//! Schedules and bundles straight code on its own registers.
//!
//! A region is a run of bundles within a block that nothing immovable interrupts. It is replaced only if
//! the timing model finds it faster, together with the code that runs before and after it.

mod graph;
mod region;

use std::collections::BTreeSet;

use fugato_asm::{Block, Edit, FlowGraph, Function, Module, StatementKind};
use fugato_machine::{Instruction, Machine};

use crate::sequence::is_padding;
use crate::timer::Timer;
use crate::{Code, Settings, bundles};
pub(crate) use region::{Surroundings, improve};

/// How many bundles before and after a region are taken into account.
const CONTEXT: usize = 10;
/// Longer regions are scheduled in pieces, since the dependence graph can grow with the square.
const LONGEST_REGION: usize = 256;

/// The blocks under the labels in `finished` are left alone.
pub fn schedule_function(
    module: &Module,
    function: &Function,
    settings: &Settings,
    finished: &BTreeSet<String>,
) -> Vec<Edit> {
    if function.is_rigid {
        return Vec::new();
    }
    let timer = Timer::new(module.machine);
    let graph = FlowGraph::new(module, function);
    // For each block and each of its statements, the code that stands there by now.
    let code_of = |&at: &usize| {
        Vec::from_iter(module.statements[at].bundle().map(|bundle| bundle.instructions.clone()))
    };
    let mut current: Vec<Vec<Code>> =
        graph.blocks.iter().map(|block| block.statements.iter().map(code_of).collect()).collect();
    let mut edits = Vec::new();
    let kept = crate::loops::kept_blocks(module, function, &graph);
    for (number, block) in graph.blocks.iter().enumerate().filter(|(number, _)| !kept.contains(number)) {
        if module.statements[block.statements[0]].label().is_some_and(|label| finished.contains(label)) {
            continue;
        }
        for places in regions(module, block) {
            let code: Code = places.iter().flat_map(|&place| current[number][place].clone()).collect();
            let surroundings =
                surroundings(&graph, &current, number, places[0]..places[places.len() - 1] + 1);
            let Some(mut better) = improve(&timer, settings, &code, &surroundings) else { continue };
            // The last statement keeps the last bundle, so that a branch stays at the end.
            for (rank, &place) in places.iter().enumerate().rev() {
                let share = better.split_off(if rank == 0 { 0 } else { better.len().saturating_sub(1) });
                if share != current[number][place] {
                    edits.push(module.replace(block.statements[place], &share));
                    current[number][place] = share;
                }
            }
        }
    }
    edits
}

/// Each region as positions among the block's statements.
fn regions(module: &Module, block: &Block) -> Vec<Vec<usize>> {
    let mut regions = vec![Vec::new()];
    for (place, &at) in block.statements.iter().enumerate() {
        // A fact speaks of the registers as they are at its place.
        if module.facts.binary_search_by_key(&at, |fact| fact.statement).is_ok() {
            regions.push(Vec::new());
        }
        match &module.statements[at].kind {
            StatementKind::Bundle(bundle)
                if bundle.undescribed.is_empty() && is_movable(module.machine, &bundle.instructions) =>
            {
                regions.last_mut().expect("there is always an open region").push(place);
            }
            StatementKind::Label(_) => {}
            StatementKind::Directive(directive) if directive.name == ".loc" => {}
            _ => regions.push(Vec::new()),
        }
    }
    regions.iter().flat_map(|region| region.chunks(LONGEST_REGION)).map(<[usize]>::to_vec).collect()
}

fn is_movable(machine: &Machine, bundle: &[Instruction]) -> bool {
    bundle.iter().all(|instruction| {
        let meaning = machine.meaning(instruction);
        // Outside a bundle, padding is there on purpose, as to avoid an erratum.
        let is_deliberate = is_padding(machine, instruction) && !bundles::has_bundles(machine);
        !meaning.fence
            && !is_deliberate
            && !meaning.calls()
    })
}

fn surroundings(
    graph: &FlowGraph,
    current: &[Vec<Code>],
    block: usize,
    places: std::ops::Range<usize>,
) -> Surroundings {
    let bundles = |statements: &[Code]| -> Code { statements.iter().flatten().cloned().collect() };
    let (mut before, rest) =
        (bundles(&current[block][..places.start]), bundles(&current[block][places.end..]));
    let is_loop = before.is_empty() && rest.is_empty() && graph.blocks[block].jumps.contains(&block);
    let mut earlier = block;
    for _ in 0..3 {
        let predecessors =
            graph.blocks[earlier].predecessors.iter().copied().filter(|&other| other != earlier);
        let nearest = predecessors.min_by_key(|&other| other + 1 != earlier);
        let Some(nearest) = nearest.filter(|_| before.len() < CONTEXT) else { break };
        before.splice(..0, bundles(&current[nearest]));
        earlier = nearest;
    }
    before.drain(..before.len().saturating_sub(CONTEXT));

    let onward = |first: usize| {
        let falls = |&at: &usize| graph.blocks[at].falls_through.then_some(at + 1);
        let blocks = std::iter::successors(Some(first), falls).take(3);
        let bundles = blocks.flat_map(|at| current[at].iter().flatten());
        rest.iter().chain(bundles).take(CONTEXT).cloned().collect()
    };
    let mut after: Vec<Code> =
        graph.successors(block).filter(|&next| !is_loop || next != block).map(onward).collect();
    if after.is_empty() {
        after.push(rest.into_iter().take(CONTEXT).collect());
    }
    Surroundings { before, after, is_loop }
}

//! Schedules and bundles straight code on its own registers.
//!
//! A region is a run of bundles within a block that nothing immovable interrupts. It is replaced only if
//! the timing model finds it faster, together with the code that runs before and after it. In a loop, the
//! region before a side exit may also take instructions from the one after it.

mod graph;
mod region;
mod superblock;

use std::collections::BTreeSet;

use fugato_asm::{
    Block, Edit, FlowGraph, Function, Liveness, LoopFacts, Module, StatementKind, innermost_loops,
};
use fugato_machine::{Instruction, Machine};

use crate::sequence::is_padding;
use crate::timer::Timer;
use crate::{Code, Pass, Settings, bundles};
pub(crate) use region::{Surroundings, improve};

/// How many bundles before and after a region are taken into account.
const CONTEXT: usize = 10;
/// Longer regions are scheduled in pieces, since the dependence graph can grow with the square.
const LONGEST_REGION: usize = 256;
/// How many instructions move up past a side exit, in one try after another.
const MOVED_PAST_EXIT: [usize; 3] = [4, 2, 1];

/// The loops under the labels in `finished` are left alone.
pub fn schedule_function(
    module: &Module,
    function: &Function,
    settings: &Settings,
    finished: &BTreeSet<String>,
) -> Vec<Edit> {
    if function.is_rigid {
        return Vec::new();
    }
    let (graph, settings) = (&FlowGraph::new(module, function), &*settings.within(module, function));
    let loops = innermost_loops(graph);
    let mut is_open = vec![true; graph.blocks.len()];
    let mut is_hot = vec![false; graph.blocks.len()];
    for (found, facts) in loops.iter().zip(LoopFacts::of_loops(module, function, graph, &loops)) {
        let label = module.statements[graph.blocks[found.header].statements[0]].label();
        for &block in &found.blocks {
            is_open[block] = !facts.keep && !label.is_some_and(|label| finished.contains(label));
            is_hot[block] = is_open[block] && found.blocks.len() > 1;
        }
    }
    let liveness = (is_hot.contains(&true) && settings.allows(Pass::Superblock))
        .then(|| Liveness::new(module, function, graph));

    let code_of = |&at: &usize| {
        Vec::from_iter(module.statements[at].bundle().map(|bundle| bundle.instructions.clone()))
    };
    let current = graph.blocks.iter().map(|block| block.statements.iter().map(code_of).collect()).collect();
    let mut scheduler =
        Scheduler { module, function, graph, settings, timer: Timer::new(module.machine), current };
    for number in (0..graph.blocks.len()).filter(|&number| is_open[number]) {
        for places in regions(module, &graph.blocks[number]) {
            scheduler.schedule(number, &places);
        }
        if let Some(liveness) =
            liveness.as_ref().filter(|_| is_hot[number] && is_hot.get(number + 1) == Some(&true))
        {
            scheduler.fill_from_next(number, liveness);
        }
    }
    let statements =
        graph.blocks.iter().flat_map(|block| &block.statements).zip(scheduler.current.iter().flatten());
    statements
        .filter(|(at, code)| **code != code_of(at))
        .map(|(&at, code)| module.replace(at, code))
        .collect()
}

struct Scheduler<'a> {
    module: &'a Module<'a>,
    function: &'a Function,
    graph: &'a FlowGraph,
    settings: &'a Settings,
    timer: Timer<'a>,
    /// For each block and each of its statements, the code that stands there by now.
    current: Vec<Vec<Code>>,
}

impl Scheduler<'_> {
    fn code(&self, block: usize, places: &[usize]) -> Code {
        places.iter().flat_map(|&place| self.current[block][place].clone()).collect()
    }

    /// The last statement keeps the last bundle, so that a branch stays at the end.
    fn replace(&mut self, block: usize, places: &[usize], mut code: Code) {
        for (rank, &place) in places.iter().enumerate().rev() {
            self.current[block][place] =
                code.split_off(if rank == 0 { 0 } else { code.len().saturating_sub(1) });
        }
    }

    fn surroundings(&self, block: usize, places: &[usize]) -> Surroundings {
        surroundings(self.graph, &self.current, block, places[0]..places[places.len() - 1] + 1)
    }

    fn schedule(&mut self, block: usize, places: &[usize]) {
        if let Some(better) =
            improve(&self.timer, self.settings, &self.code(block, places), &self.surroundings(block, places))
        {
            self.replace(block, places, better);
        }
    }

    /// Moves work from the next block into this one's idle slots, if that is faster and the exit no slower.
    fn fill_from_next(&mut self, block: usize, liveness: &Liveness) -> Option<()> {
        let (module, [own, next]) = (self.module, [block, block + 1].map(|at| &self.graph.blocks[at]));
        let (&[target], true) = (&own.jumps[..], own.exits.is_empty() && next.predecessors == [block]) else {
            return None;
        };
        let upper =
            regions(module, own).pop().filter(|places| places.last() == Some(&(own.statements.len() - 1)))?;
        // A label that something refers to is a place at which the two versions must agree.
        let is_seam = |&at: &usize| {
            let statement = &module.statements[at];
            self.function.entry_points.contains(&at)
                || statement.bundle().is_some()
                || statement.directive().is_some_and(|own| own.name != ".loc")
        };
        let lower = regions(module, next)
            .into_iter()
            .next()
            .filter(|places| !next.statements[..places[0]].iter().any(is_seam))?;
        let old = (self.code(block, &upper), self.code(block + 1, &lower));
        old.1.iter().flatten().find(|member| !module.machine.is_buffered(member))?;
        let (above, below) = (self.surroundings(block, &upper), self.surroundings(block + 1, &lower));
        let improved = |code: Code, surroundings| {
            improve(&self.timer, self.settings, &code, surroundings).unwrap_or(code)
        };
        let cycles =
            |parts: &[&Code]| self.timer.run(&self.timer.prepare(parts.iter().copied().flatten())).now();
        let to_exit = |upper: &Code| cycles(&[&above.before, upper, &above.after[0]]);
        let mut moves = Vec::from_iter(MOVED_PAST_EXIT.into_iter().map_while(|most| {
            superblock::hoist(module.machine, &old.0, &old.1, &liveness.live_in[target], most)
        }));
        moves.dedup();
        let mut scheduled = moves.into_iter().map(|(raised, rest)| (improved(raised, &above), rest));
        let (new_upper, rest) = scheduled.find(|(raised, _)| to_exit(raised) <= to_exit(&old.0))?;
        let (old_lower, new_lower) = (improved(old.1, &below), improved(rest, &below));
        let through =
            |upper, lower| cycles(&[&above.before, upper, lower, &below.after[below.after.len() - 1]]);
        if through(&new_upper, &new_lower) < through(&old.0, &old_lower) {
            self.replace(block, &upper, new_upper);
            self.replace(block + 1, &lower, new_lower);
        }
        Some(())
    }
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
        !meaning.fence && !is_deliberate && !meaning.calls() && !machine.form(instruction.form).names_loop_end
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

//! Follows the pointers that a `noalias` names, through copies and additions, to the loops that use them.

use std::collections::BTreeMap;

use fugato_machine::meaning::{Node, NodeId, Operator};
use fugato_machine::{Instruction, Machine, Reg};

use crate::{Bundle, FlowGraph, Module};

/// The number of the group that each register surely points into.
pub type Origins = BTreeMap<Reg, usize>;

/// A register that is not listed owes nothing to the named pointers. One without a group is made from
/// them in some other way, so that adding it to a pointer may lead into another group.
type State = BTreeMap<Reg, Option<usize>>;

/// By block, the origins at its start, if `groups` holds before statement `start`.
pub(crate) fn origins_at(
    module: &Module,
    graph: &FlowGraph,
    start: usize,
    groups: &[Vec<Reg>],
) -> Vec<Origins> {
    let named =
        (0..).zip(groups).flat_map(|(number, group)| group.iter().map(move |&reg| (reg, Some(number))));
    let named: State = named.collect();
    let mut at_start: Vec<Option<State>> = vec![None; graph.blocks.len()];
    let mut pending = vec![0];
    at_start[0] = Some(State::new());
    while let Some(block) = pending.pop() {
        let mut state = at_start[block].clone().unwrap_or_default();
        for &statement in &graph.blocks[block].statements {
            if statement == start {
                state.clone_from(&named);
            }
            module.statements[statement]
                .bundle()
                .into_iter()
                .for_each(|bundle| follow(module.machine, bundle, &mut state));
        }
        for next in graph.successors(block) {
            let met = at_start[next].as_ref().map_or_else(|| state.clone(), |known| meet(known, &state));
            if at_start[next].replace(met) != at_start[next] {
                pending.push(next);
            }
        }
    }
    let sure = |(block, state): (&crate::Block, Option<State>)| {
        let state = if block.statements[0] == start { named.clone() } else { state.unwrap_or_default() };
        state.into_iter().filter_map(|(reg, group)| Some((reg, group?))).collect()
    };
    graph.blocks.iter().zip(at_start).map(sure).collect()
}

fn meet(one: &State, other: &State) -> State {
    let agreed = |reg: &Reg| if one.get(reg) == other.get(reg) { one[reg] } else { None };
    one.keys().chain(other.keys()).map(|reg| (*reg, agreed(reg))).collect()
}

fn follow(machine: &Machine, bundle: &Bundle, state: &mut State) {
    let before = state.clone();
    for instruction in &bundle.instructions {
        let made = origins_of_nodes(machine, instruction, &before);
        for (reg, write) in machine.writes(instruction) {
            let new = made[write.value.0 as usize];
            match if write.guard.is_some() && new != before.get(&reg).copied() { Some(None) } else { new } {
                Some(group) => state.insert(reg, group),
                None => state.remove(&reg),
            };
        }
        if machine.meaning(instruction).calls() {
            state.retain(|&reg, _| machine.abi.is_callee_saved(reg));
        }
    }
    if !bundle.undescribed.is_empty() {
        state.values_mut().for_each(|group| *group = None);
    }
}

/// For each node of the instruction's meaning, what the state would list for it.
fn origins_of_nodes(
    machine: &Machine,
    instruction: &Instruction,
    state: &State,
) -> Vec<Option<Option<usize>>> {
    let meaning = machine.meaning(instruction);
    let mut made: Vec<Option<Option<usize>>> = Vec::new();
    for &(node, width) in &meaning.nodes {
        let of = |id: NodeId| made[id.0 as usize];
        let origin = match node {
            Node::Read(port) => {
                machine.unit(instruction, &meaning.reads[port]).and_then(|reg| state.get(&reg).copied())
            }
            Node::Apply(operator, arguments) => match (operator, arguments.map(of)) {
                (Operator::Add, [None, origin, _])
                | (Operator::Add | Operator::Subtract, [origin, None, _]) => origin,
                (Operator::Subtract, [Some(Some(one)), Some(Some(other)), _]) if one == other => None,
                (Operator::Select, [_, one, other]) if one == other => one,
                (_, origins) => origins[..operator.arity()].iter().any(Option::is_some).then_some(None),
            },
            _ => None,
        };
        let is_whole = width == machine.memory.address_bits;
        made.push(origin.filter(|_| width > 1).map(|group| group.filter(|_| is_whole)));
    }
    made
}

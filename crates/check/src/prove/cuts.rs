//! Chooses the pairs of places at which the two versions are compared. Any choice would be sound.

use fugato_machine::meaning::{BranchKind, Location, Node};
use rustc_hash::FxHashSet;

use super::Pair;
use super::hints::Hint;
use crate::execute::{Code, Line, label_term};
use crate::term::Terms;

/// A place in each version.
pub type Place = Pair<usize>;

/// The labels that both have and that something refers to, and the exits of loops that have gained a label.
/// They are in the order of the rewritten code.
pub fn choose(code: &Pair<Code>, hints: &[Hint]) -> Vec<Place> {
    let is_target = |position: usize| {
        code.before.function.entry_points.contains(&code.before.function.statements[position])
    };
    let common = code.before.labels.iter().filter(|&(_, &before)| is_target(before));
    let mut places: Vec<Place> = common
        .filter_map(|(label, &before)| Some(Pair { before, after: *code.after.labels.get(label)? }))
        .collect();
    let taken: FxHashSet<usize> = places.iter().map(|place| place.after).collect();
    let is_new_label = |position: usize| {
        let statement = code.after.function.statements.get(position);
        statement.is_some_and(|statement| code.after.function.entry_points.contains(statement))
            && !taken.contains(&position)
    };
    let exit = |place: &Place| {
        let shape = hints.iter().map(|hint| &hint.shape).find(|shape| shape.contains(place.before))?;
        let (mut next, is_gone) = (*place, is_new_label(place.after + 1));
        while shape.contains(next.before) {
            next.before = code.before.next_branch(next.before)? + 1;
            next.after = if is_gone { place.after } else { code.after.next_branch(next.after)? } + 1;
        }
        let falls_out = |code: &Code, position: usize| {
            code.members(position - 1)
                .iter()
                .flat_map(|member| &member.plan.branches)
                .all(|(branch, _)| branch.guard.is_some())
        };
        (is_new_label(next.after)
            && falls_out(&code.before, next.before)
            && falls_out(&code.after, next.after))
        .then_some(next)
    };
    places.extend(Vec::from_iter(places.iter().filter_map(exit)));
    places.sort_by_key(|place| (place.after, place.before));
    places.dedup_by_key(|place| place.after);
    places
}

/// The labels of a function whose addresses its code takes.
#[derive(Debug, Default)]
pub struct TakenLabels {
    /// Put into a register that the core jumps through by itself, such as the start of a hardware loop.
    pub armed: Vec<usize>,
    /// Taken in any other way, so that anything may jump there.
    pub escaped: Vec<usize>,
}

pub fn taken_labels(code: &Code, terms: &mut Terms) -> TakenLabels {
    let (module, mut taken) = (code.module, TakenLabels::default());
    let mut position_of = |label| code.labels.get(&label_term(terms, module, label)).copied();
    for (line, &statement) in code.lines.iter().zip(&code.function.statements) {
        if let Line::Opaque = line {
            taken.escaped.extend(module.mentioned_labels(statement).filter_map(&mut position_of));
            continue;
        }
        for instruction in
            module.statements[statement].bundle().into_iter().flat_map(|bundle| &bundle.instructions)
        {
            let meaning = module.machine.meaning(instruction);
            for (at, operand) in instruction.operands.iter().enumerate() {
                let label = operand.symbol().and_then(|symbol| module.resolve(&symbol.name, statement));
                let Some(position) = label.and_then(&mut position_of) else { continue };
                let is_operand = |id| meaning.node(id) == Node::Immediate(at);
                let mut writes = meaning.writes.iter().filter(|write| is_operand(write.value));
                if writes.any(|write| matches!(write.port.location, Location::Fixed(_))) {
                    taken.armed.push(position);
                } else if !meaning.branches.iter().any(|branch| is_operand(branch.target)) {
                    taken.escaped.push(position);
                }
            }
        }
    }
    taken
}

/// Whether the bundle there jumps through a register that its syntax does not show.
pub fn jumps_to_armed_label(code: &Code, position: usize) -> bool {
    let bundle = code.statement(position).bundle();
    bundle.into_iter().flat_map(|bundle| &bundle.instructions).any(|instruction| {
        let meaning = code.module.machine.meaning(instruction);
        let is_hidden = |target| matches!(meaning.node(target), Node::Read(port) if meaning.reads[port].operand().is_none());
        meaning.branches.iter().any(|branch| branch.kind == BranchKind::Jump && is_hidden(branch.target))
    })
}

//! The control flow within one loop of the original.
//!
//! Stand-ins must be right: two positions get the same one only if they do the same work and go on to the
//! same stand-ins on the same conditions. Which positions are in the loop, and where ways join, are guesses.

use fugato_asm::{FlowGraph, Loop};
use fugato_machine::meaning::BranchKind;
use fugato_machine::{FormId, Operand, Reg};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::arithmetic::Facts;
use crate::execute::{Choice, Code, Context, Control, Joins, Line, Thread};
use crate::term::Term;

#[derive(Clone, Debug, Default)]
pub struct Shape {
    header: usize,
    positions: FxHashSet<usize>,
    stand_ins: FxHashMap<usize, usize>,
    /// For each stand-in, when it was found, and the first stand-in that all ways from it pass.
    onward: FxHashMap<usize, (usize, usize)>,
    /// The stand-ins with two ways that stay in the loop.
    forks: FxHashSet<usize>,
    pub is_one_block: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
enum Destination {
    Position(usize),
    /// The start of a hardware loop, or somewhere out of the function.
    Other(BranchKind, Term),
}

/// All that decides what happens from a position on.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
struct Behaviour {
    work: Vec<(FormId, Vec<Option<Reg>>, Vec<Term>)>,
    branches: Vec<(Term, Destination)>,
    otherwise: Destination,
}

struct Survey<'s, 'a> {
    context: &'s mut Context<'a>,
    code: &'s Code<'a>,
    graph: &'s FlowGraph,
    found: &'s Loop,
    /// The registers on which every line is tried.
    registers: Vec<Term>,
    known: FxHashMap<Behaviour, usize>,
    visited: FxHashSet<usize>,
    shape: Shape,
}

impl Shape {
    pub fn new<'a>(context: &mut Context<'a>, code: &Code<'a>, graph: &FlowGraph, found: &Loop) -> Self {
        let statements = found.blocks.iter().flat_map(|&block| &graph.blocks[block].statements);
        let shape = Self {
            header: code.position_of(graph.blocks[found.header].statements[0]).unwrap_or(0),
            positions: statements.filter_map(|&at| code.position_of(at)).collect(),
            is_one_block: found.blocks.len() == 1,
            ..Self::default()
        };
        if shape.is_one_block {
            return shape;
        }
        let registers = (0..context.units.len()).map(|unit| context.fresh_unit(unit)).collect();
        let (known, visited) = (FxHashMap::default(), FxHashSet::default());
        let mut survey = Survey { context, code, graph, found, registers, known, visited, shape };
        survey.block(found.header);
        survey.shape
    }

    pub fn contains(&self, position: usize) -> bool {
        self.positions.contains(&position)
    }

    /// The first stand-in that the ways from both pass.
    fn meet(&self, mut one: usize, mut other: usize) -> usize {
        let step = |position: usize| self.onward.get(&position).copied();
        while one != other {
            match step(one).max(step(other)) {
                later @ Some((_, next)) if later == step(one) => one = next,
                Some((_, next)) => other = next,
                None => return self.header,
            }
        }
        one
    }
}

impl Joins for Shape {
    fn stand_in(&self, position: usize) -> usize {
        self.stand_ins.get(&position).copied().unwrap_or(position)
    }

    fn join(&self, position: usize) -> Option<usize> {
        let own = self.stand_in(position);
        self.forks.contains(&own).then(|| self.onward[&own].1)
    }
}

impl Survey<'_, '_> {
    /// Visits all that follows the block in the iteration, and then the block from its end.
    fn block(&mut self, block: usize) {
        self.visited.insert(block);
        for next in self.graph.successors(block) {
            if self.found.blocks.contains(&next) && !self.visited.contains(&next) {
                self.block(next);
            }
        }
        for position in
            self.graph.blocks[block].statements.iter().rev().filter_map(|&at| self.code.position_of(at))
        {
            let Some(behaviour) = self.behaviour(position).filter(|_| position != self.shape.header) else {
                continue;
            };
            let stand_in = match behaviour {
                Behaviour { otherwise: Destination::Position(next), ref work, ref branches }
                    if work.is_empty() && branches.is_empty() =>
                {
                    next
                }
                _ => *self.known.entry(behaviour.clone()).or_insert(position),
            };
            self.shape.stand_ins.insert(position, stand_in);
            if stand_in == position {
                self.note_ways(position, &behaviour);
            }
        }
    }

    fn note_ways(&mut self, position: usize, behaviour: &Behaviour) {
        let shape = &mut self.shape;
        let destinations =
            behaviour.branches.iter().map(|&(_, destination)| destination).chain([behaviour.otherwise]);
        let inside = |destination| match destination {
            Destination::Position(next) => Some(next).filter(|&next| shape.contains(next)),
            Destination::Other(..) => None,
        };
        let ways: Vec<usize> = destinations.filter_map(inside).collect();
        let join = ways.iter().copied().reduce(|one, other| shape.meet(one, other)).unwrap_or(shape.header);
        shape.forks.extend((ways.len() > 1).then_some(position));
        shape.onward.insert(position, (shape.onward.len(), join));
    }

    fn behaviour(&mut self, position: usize) -> Option<Behaviour> {
        let next = Destination::Position(self.shape.stand_in(position + 1));
        let mut behaviour = Behaviour { work: Vec::new(), branches: Vec::new(), otherwise: next };
        let members = match &self.code.lines[position] {
            Line::Nothing => return Some(behaviour),
            Line::Bundle { members, .. } => members,
            Line::Opaque | Line::Malformed(_) => return None,
        };
        let module = self.code.module;
        let instructions = &self.code.statement(position).bundle()?.instructions;
        let mut members = Vec::from_iter(members);
        members.sort_by_key(|member| member.rank);
        for member in &members {
            let (instruction, plan) = (&instructions[member.rank], &member.plan);
            if !plan.writes.is_empty()
                || !plan.accesses.is_empty()
                || module.machine.form(instruction.form).orders_memory
            {
                let registers = instruction.operands.iter().map(Operand::reg).collect();
                behaviour.work.push((instruction.form, registers, member.immediates.clone()));
            }
        }
        if members.iter().any(|member| !member.plan.branches.is_empty()) {
            self.add_branches(position, &mut behaviour)?;
        }
        Some(behaviour)
    }

    fn add_branches(&mut self, position: usize, behaviour: &mut Behaviour) -> Option<()> {
        let memory = self.context.fresh_memory();
        let mut thread =
            Thread::new(self.context, position, Control::Resuming, self.registers.clone(), memory);
        thread.run_line(self.context, &mut Facts::default(), self.code).ok()?;
        let Control::Choosing(choices) = thread.control else { return None };
        for choice @ Choice { kind, target, guard } in choices {
            let destination = match self.code.destination(choice) {
                Some(next) => Destination::Position(self.shape.stand_in(next)),
                None if kind == BranchKind::Call => return None,
                None => Destination::Other(kind, target),
            };
            if guard == Term::TRUE {
                behaviour.otherwise = destination;
                break;
            }
            behaviour.branches.push((guard, destination));
        }
        if let Some((guard, destination)) = behaviour.branches.last_mut()
            && let Some(opposite) = self.context.terms.negated(*guard)
        {
            *guard = opposite;
            std::mem::swap(destination, &mut behaviour.otherwise);
        }
        Some(())
    }
}

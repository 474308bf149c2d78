//! How often each node is used, and where its inputs are defined.

use crate::flow::Flow;
use crate::graph::{Id, Op};
use crate::program::Program;

#[derive(Clone, Copy, Debug, Default)]
pub struct NodeUsage {
    /// Nodes that selection makes have none.
    pub users: u32,
    /// The highest block that defines one of its inputs. None if it is the same throughout the function.
    pub latest: Option<usize>,
    /// How many loops it may change in.
    pub depth: u32,
    /// It holds a load that belongs to one step, so it is neither moved nor reused.
    pub is_pinned: bool,
}

pub struct Usage {
    nodes: Vec<NodeUsage>,
}

impl Usage {
    pub fn new(program: &Program, flow: &Flow) -> Self {
        let graph = &program.graph;
        let mut nodes = vec![NodeUsage::default(); graph.len()];
        for &at in &flow.order {
            let block = &program.blocks[at];
            let steps = || block.steps.iter().map(|(step, _)| step);
            for input in steps().flat_map(|step| step.defines()).chain(block.parameters.iter().copied()) {
                (nodes[input.index()].latest, nodes[input.index()].depth) = (Some(at), flow.depths[at]);
            }
            steps()
                .flat_map(|step| step.reads())
                .chain(block.exit.reads())
                .for_each(|id| nodes[id.index()].users += 1);
        }
        program
            .loops
            .iter()
            .filter_map(|found| found.hardware)
            .for_each(|it| nodes[it.count.index()].users += 1);
        for at in (0..graph.len()).rev() {
            let term = &graph[Id(at as u32)];
            // A view of a register is no copy of it, so its users are the register's.
            let users = if matches!(term.op, Op::Extract(0) | Op::Pad) {
                nodes[at].users
            } else {
                nodes[at].users.min(1)
            };
            for (number, argument) in term.arguments().iter().enumerate() {
                if !term.arguments()[..number].contains(argument) {
                    nodes[argument.index()].users += users;
                }
            }
        }
        let mut usage = Self { nodes };
        (0..graph.len()).for_each(|at| usage.inherit(program, at));
        usage
    }

    pub fn of(&mut self, program: &Program, id: Id) -> NodeUsage {
        for at in self.nodes.len()..=id.index() {
            self.nodes.push(NodeUsage::default());
            self.inherit(program, at);
        }
        self.nodes[id.index()]
    }

    fn inherit(&mut self, program: &Program, at: usize) {
        let (term, mut own) = (&program.graph[Id(at as u32)], self.nodes[at]);
        for argument in term.arguments().iter().map(|argument| self.nodes[argument.index()]) {
            (own.latest, own.depth) = (own.latest.max(argument.latest), own.depth.max(argument.depth));
            own.is_pinned |= argument.is_pinned;
        }
        own.is_pinned |= term.op == Op::Load && !is_pooled(program, term[0]);
        self.nodes[at] = own;
    }
}

fn is_pooled(program: &Program, address: Id) -> bool {
    match program.graph[address].op {
        Op::Symbol(number) => program.symbols[number as usize].contents.is_some(),
        Op::Aligned => is_pooled(program, program.graph[address][0]),
        _ => false,
    }
}

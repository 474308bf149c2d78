//! One iteration of a loop as an acyclic graph of bundles.
//!
//! Jumps are left out, and code that a compiler has duplicated into both arms of a branch is one node again.
//! So the graph shows the conditionals of the source, however the blocks were laid out.

use std::collections::BTreeMap;

use fugato_asm::{FlowGraph, Loop, Module, UnitSet, branch_label, step_back};
use fugato_machine::{Instruction, Machine};

use crate::Refusal;
use crate::sequence::is_padding;

/// Where execution goes next.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Way {
    /// Out of the loop, to that block if it is known.
    Out(Option<usize>),
    Header,
    Node(usize),
}

#[derive(Clone, Debug, PartialEq)]
pub(super) struct Node {
    /// The bundle without its branches, and without what takes effect only on the way out.
    pub work: Vec<Instruction>,
    pub works_on_leaving: bool,
    /// A conditional branch, and where it leads.
    pub branch: Option<(Instruction, Way)>,
    pub next: Way,
}

/// Every way leads to a node of a lower number.
pub(super) struct Iteration {
    pub nodes: Vec<Node>,
    pub start: Way,
}

impl Way {
    pub fn is_out(self) -> bool {
        matches!(self, Self::Out(_))
    }
}

impl Node {
    /// The ways that stay in the loop.
    pub fn ways(&self) -> impl Iterator<Item = Way> {
        self.branch.iter().map(|&(_, way)| way).chain([self.next]).filter(|way| !way.is_out())
    }

    /// Whether both do the same, perhaps with opposite branches.
    fn is_like(&self, machine: &Machine, other: &Self) -> bool {
        let is_mirror = || {
            let ((own, own_way), (theirs, their_way)) = (self.branch.as_ref()?, other.branch.as_ref()?);
            let forwards = |branch| machine.reads(branch).any(|(_, port)| machine.is_forwarded(branch, port));
            let on = machine.branch_on(&machine.test_of(own)?, "")?;
            let unless = machine.branch_on(&machine.test_of(theirs)?.negated(), "")?;
            let are_crossed = (*own_way, self.next) == (other.next, *their_way);
            Some(are_crossed && on == unless && forwards(own) == forwards(theirs))
        };
        self == other || (self.work == other.work && is_mirror() == Some(true))
    }
}

impl Iteration {
    pub fn new(module: &Module, graph: &FlowGraph, found: &Loop) -> Result<Self, Refusal> {
        let mut builder = Builder { module, graph, found, nodes: Vec::new(), starts: BTreeMap::new() };
        let start = builder.block(found.header)?;
        Ok(Self { nodes: builder.nodes, start })
    }

    /// For each node, the first place after it that every path within the loop passes.
    pub fn joins(&self) -> Vec<Way> {
        let mut joins: Vec<Way> = Vec::new();
        for node in &self.nodes {
            let meet = |mut one: Way, mut other: Way| {
                while let (true, Way::Node(earlier)) = (one != other, one.max(other)) {
                    (one, other) = (joins[earlier], one.min(other));
                }
                one
            };
            joins.push(node.ways().reduce(meet).unwrap_or(Way::Header));
        }
        joins
    }

    /// For each node, what is live before it.
    pub fn liveness(&self, machine: &Machine, at_end: &UnitSet) -> Vec<UnitSet> {
        let mut live_in: Vec<UnitSet> = Vec::new();
        for node in &self.nodes {
            let mut live = UnitSet::with_capacity(at_end.len());
            node.ways()
                .for_each(|way| live.union_with(if let Way::Node(at) = way { &live_in[at] } else { at_end }));
            let bundle = node.work.iter().chain(node.branch.iter().map(|(branch, _)| branch));
            step_back(machine, &Vec::from_iter(bundle.cloned()), &mut live);
            live_in.push(live);
        }
        live_in
    }
}

struct Builder<'a> {
    module: &'a Module<'a>,
    graph: &'a FlowGraph,
    found: &'a Loop,
    nodes: Vec<Node>,
    starts: BTreeMap<usize, Way>,
}

impl Builder<'_> {
    fn way_to(&mut self, block: Option<usize>) -> Result<Way, Refusal> {
        match block {
            Some(block) if block == self.found.header => Ok(Way::Header),
            Some(block) if self.found.blocks.contains(&block) => self.block(block),
            _ => Ok(Way::Out(block)),
        }
    }

    fn block(&mut self, number: usize) -> Result<Way, Refusal> {
        if let Some(&start) = self.starts.get(&number) {
            return Ok(start);
        }
        let (module, block) = (self.module, &self.graph.blocks[number]);
        let mut next = self.way_to(block.falls_through.then_some(number + 1))?;
        for (statement, bundle) in block.bundles(module).rev() {
            next = self.bundle(number, statement, &bundle.instructions, next)?;
        }
        self.starts.insert(number, next);
        Ok(next)
    }

    fn bundle(
        &mut self,
        block: usize,
        statement: usize,
        members: &[Instruction],
        next: Way,
    ) -> Result<Way, Refusal> {
        let machine = self.module.machine;
        let mut node = Node { work: Vec::new(), works_on_leaving: false, branch: None, next };
        for member in members.iter().filter(|member| !is_padding(machine, member)) {
            let branches = &machine.meaning(member).branches;
            if branches.is_empty() {
                node.work.push(member.clone());
                continue;
            }
            let way = self.way_to(self.target(block, statement, member))?;
            if branches[0].guard.is_none() {
                node.next = way;
            } else if node.branch.replace((member.clone(), way)).is_some() {
                return Err(Refusal::Branches("has two conditional branches in one bundle"));
            }
            if branches.len() > 1 {
                node.next = Way::Out(None);
            }
        }
        node.branch.take_if(|(_, way)| *way == node.next);
        if let Some((branch, way)) =
            node.branch.as_ref().filter(|(_, way)| way.is_out() || node.next.is_out())
        {
            let count = node.work.len();
            node.work.retain(|member| !machine.is_tied_to_branch(member, branch, way.is_out()));
            node.works_on_leaving = node.work.len() < count;
        }
        if node.work.is_empty() && node.branch.is_none() {
            return Ok(node.next);
        }
        let known = self.nodes.iter().position(|known| known.is_like(machine, &node));
        self.nodes.extend(known.is_none().then_some(node));
        Ok(Way::Node(known.unwrap_or(self.nodes.len() - 1)))
    }

    /// The block that the instruction's first branch leads to.
    fn target(&self, block: usize, statement: usize, instruction: &Instruction) -> Option<usize> {
        let machine = self.module.machine;
        let branch = &machine.meaning(instruction).branches[0];
        let mut jumps = self.graph.blocks[block].jumps.iter().copied();
        match branch_label(machine, instruction, branch) {
            Some(symbol) => {
                let label = self.module.resolve(&symbol.name, statement)?;
                jumps.find(|&next| self.graph.blocks[next].statements[0] == label)
            }
            None => jumps.next().filter(|_| machine.form(instruction.form).suffix),
        }
    }
}

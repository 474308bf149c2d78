//! Writes the placed blocks into regions. A block that follows a loop or a branch is reached by leaving
//! the operation that stands before it, whose results are that block's parameters.

use std::collections::BTreeSet;

use cranelift_entity::SecondaryMap;

use super::dominators::Dominators;
use super::placement::Placement;
use super::{Block, Exit, Flow, FlowError, ROOT};
use crate::{Definition, LoopHints, MAX_NESTING, Op, OpKind, Region, Type, Value};

/// A chain of `else if` nests this deep before it goes on flat, with a `Break` in each arm.
const LONGEST_CHAIN: usize = 16;

/// A place to append to.
#[derive(Clone, Copy)]
struct Site {
    region: Region,
    /// Where a `Yield` from the region leads, if one may end it.
    next: Option<Block>,
    depth: usize,
    /// How many `If`s around the region only hand on its results.
    chain: usize,
}

impl Site {
    fn inside(self, region: Region, next: Option<Block>) -> Self {
        Self { region, next, depth: self.depth + 1, chain: 0 }
    }
}

enum Task {
    Block(Block),
    Edge(Block, Block),
}

pub(super) fn write_body(
    flow: &mut Flow,
    tree: &Dominators,
    placement: &Placement,
    hoisted: &BTreeSet<Op>,
) -> Result<(), FlowError> {
    let body = flow.body;
    flow.function[body].ops.extend(hoisted);
    let mut entered_from = SecondaryMap::<Block, Vec<usize>>::new();
    for &block in &tree.order {
        entered_from[block] = tree.predecessors[block].iter().map(|&from| tree.preorder(from)).collect();
        entered_from[block].sort_unstable();
    }
    let pending = vec![(Task::Block(ROOT), Site { region: body, next: None, depth: 1, chain: 0 })];
    let mut writer =
        Writer { flow, tree, placement, hoisted, entered_from, labels: SecondaryMap::new(), pending };
    while let Some((task, site)) = writer.pending.pop() {
        let (Task::Block(block) | Task::Edge(block, _)) = task;
        writer.flow.position = writer.flow.blocks[block].position;
        writer.flow.region = site.region;
        match task {
            _ if site.depth > MAX_NESTING => return Err(FlowError::TooDeep(writer.flow.position)),
            Task::Block(block) => writer.write_block(block, site),
            Task::Edge(from, to) => writer.write_edge(from, to, site),
        }
    }
    Ok(())
}

struct Writer<'w, 'a> {
    flow: &'w mut Flow<'a>,
    tree: &'w Dominators,
    placement: &'w Placement,
    hoisted: &'w BTreeSet<Op>,
    /// The preorder numbers of each block's predecessors, ascending.
    entered_from: SecondaryMap<Block, Vec<usize>>,
    /// The operation to leave or to repeat in order to reach a block.
    labels: SecondaryMap<Block, Option<Op>>,
    pending: Vec<(Task, Site)>,
}

impl Writer<'_, '_> {
    fn write_block(&mut self, block: Block, site: Site) {
        let data = &mut self.flow.blocks[block];
        let (region, exit) = (data.region, std::mem::replace(&mut data.exit, Exit::Jump(ROOT)));
        let ops = std::mem::take(&mut self.flow.function[region].ops);
        self.flow.function[site.region].ops.extend(ops.into_iter().filter(|op| !self.hoisted.contains(op)));
        match exit {
            Exit::Stop(kind, values) => self.flow.end(kind, &values),
            Exit::Jump(target) => self.pending.push((Task::Edge(block, target), site)),
            Exit::Branch(condition, targets) => {
                let sites = self.write_branch(block, condition, targets, site);
                self.pending.extend([1, 0].map(|arm| (Task::Edge(block, targets[arm]), sites[arm])));
            }
        }
    }

    fn write_edge(&mut self, from: Block, to: Block, site: Site) {
        let edge = self.tree.edge_index(from, to);
        let arguments: Vec<Value> =
            self.flow.blocks[to].parameters.iter().map(|phi| phi.arguments[edge]).collect();
        match self.labels[to] {
            _ if site.next == Some(to) => self.flow.end(OpKind::Yield, &arguments),
            Some(label) if self.placement.is_header[to] => self.flow.end(OpKind::Continue(label), &arguments),
            Some(label) => self.flow.end(OpKind::Break(label), &arguments),
            None if self.placement.is_header[to] => self.write_loop(to, &arguments, site),
            None => self.pending.push((Task::Block(to), site)),
        }
    }

    fn write_loop(&mut self, header: Block, initial: &[Value], site: Site) {
        let followers = &self.placement.after_loop[header];
        let latch = &self.flow.blocks[self.tree.predecessors[header][1]];
        let (hints, position) =
            self.flow.blocks[header].description.unwrap_or((LoopHints::default(), latch.position));
        self.flow.position = position;
        let site = self.open_blocks(followers, site);
        let op = self.flow.op(OpKind::Loop(hints), initial, &[]);
        let region = self.flow.function.create_region(&[]);
        self.flow.function[op].regions.push(region);
        self.flow.function[region].parameters = self.define_parameters(header, Definition::Parameter(region));
        self.labels[header] = Some(op);
        match followers.first() {
            Some(&first) => self.follow(op, first, site),
            None => self.flow.end(OpKind::Unreachable, &[]),
        }
        self.pending.push((Task::Block(header), site.inside(region, Some(header))));
    }

    /// Writes an `If`, and returns where the code of each target goes.
    fn write_branch(&mut self, block: Block, condition: Value, targets: [Block; 2], site: Site) -> [Site; 2] {
        let followers = &self.placement.after_branch[block];
        let site = self.open_blocks(followers, site);
        if let Some(&first) = followers.first() {
            let op = self.flow.if_else(condition, &[]);
            self.follow(op, first, site);
            return self.arms(op).map(|region| site.inside(region, Some(first)));
        }
        let yields = targets.map(|target| site.next.is_some_and(|next| self.leads_to(target, next)));
        if let Some(next) = site.next.filter(|_| yields == [true, true] && site.chain < LONGEST_CHAIN) {
            let types: Vec<Type> =
                self.flow.blocks[next].parameters.iter().map(|phi| self.flow.ty(phi.value)).collect();
            let op = self.flow.if_else(condition, &types);
            let results = self.flow.results(op);
            self.flow.end(OpKind::Yield, &results);
            return self
                .arms(op)
                .map(|region| Site { chain: site.chain + 1, ..site.inside(region, site.next) });
        }
        // One target goes on in this region. With the larger one there, nesting grows slowly.
        let weight = |arm: usize| (yields[arm], self.size(targets[arm]));
        let flat = usize::from(weight(1) >= weight(0));
        let op = self.flow.if_else(condition, &[]);
        self.flow.within(op, flat, |arm| arm.end(OpKind::Yield, &[]));
        let mut sites = self.arms(op).map(|region| site.inside(region, None));
        sites[flat] = site;
        sites
    }

    /// Opens a `Block` for each follower but the first, and returns the inside of the innermost.
    fn open_blocks(&mut self, followers: &[Block], mut site: Site) -> Site {
        for &follower in followers.iter().skip(1).rev() {
            let op = self.flow.block(&[]);
            self.follow(op, follower, site);
            site = site.inside(self.flow.function[op].regions[0], Some(follower));
            self.flow.region = site.region;
        }
        site
    }

    /// Makes `block` the code after `op`, which is the last operation at `site`.
    fn follow(&mut self, op: Op, block: Block, site: Site) {
        self.flow.function[op].results = self.define_parameters(block, Definition::Result(op));
        self.labels[block] = Some(op);
        self.pending.push((Task::Block(block), site));
    }

    fn define_parameters(&mut self, block: Block, definition: Definition) -> Vec<Value> {
        let values: Vec<Value> = self.flow.blocks[block].parameters.iter().map(|phi| phi.value).collect();
        values.iter().for_each(|&value| self.flow.function.values[value].definition = definition);
        values
    }

    fn arms(&self, op: Op) -> [Region; 2] {
        [0, 1].map(|arm| self.flow.function[op].regions[arm])
    }

    /// Whether the code written for an edge to `target` holds an edge to `next`.
    fn leads_to(&self, target: Block, next: Block) -> bool {
        if self.size(target) == 0 {
            return target == next;
        }
        let (subtree, sources) = (self.tree.subtree(target), &self.entered_from[next]);
        sources
            .get(sources.partition_point(|&source| source < subtree.start))
            .is_some_and(|source| subtree.contains(source))
    }

    /// About how many blocks are written for a branch's edge to `target`.
    fn size(&self, target: Block) -> usize {
        let is_elsewhere = self.placement.follows[target] || self.placement.is_header[target];
        if is_elsewhere { 0 } else { self.tree.subtree(target).len() }
    }
}

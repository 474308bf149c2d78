//! Replaces reads of variables by values.
//!
//! A variable's values merge on the iterated dominance frontier of its assignments (Cytron et al., 1991).
//! The work is driven by uses, so a merge that nothing reads gets no parameter and costs no more than
//! finding it.

use std::convert::Infallible;

use cranelift_entity::SecondaryMap;
use rustc_hash::{FxHashMap, FxHashSet};

use super::dominators::Dominators;
use super::{Block, Flow, Phi, Variable};
use crate::{Type, Value};

/// Needless parameters are rare and harmless, so the search for them stops after this many passes.
const SIMPLIFYING_PASSES: usize = 4;

pub(super) fn construct(flow: &mut Flow, tree: &Dominators) {
    let mut solver = Solver {
        tree,
        frontiers: tree.frontiers(),
        sources: FxHashMap::default(),
        merged: FxHashMap::default(),
        unfilled: Vec::new(),
        undefined: FxHashMap::default(),
        replacements: FxHashMap::default(),
    };
    solver.rewrite_all(flow);
    solver.fill_parameters(flow);
    for _ in 0..SIMPLIFYING_PASSES {
        if !solver.drop_needless_parameters(flow) {
            break;
        }
        solver.rewrite_all(flow);
    }
}

/// Where one variable gets its values.
struct Sources {
    merges: FxHashSet<Block>,
    /// From each preorder number on, the nearest dominator that assigns or merges the variable.
    nearest: Vec<(usize, Option<Block>)>,
    assignments: FxHashSet<Block>,
}

impl Sources {
    fn new(assigned_in: &[Block], tree: &Dominators, frontiers: &SecondaryMap<Block, Vec<Block>>) -> Self {
        let mut sites: Vec<Block> =
            assigned_in.iter().copied().filter(|&block| tree.is_reached(block)).collect();
        let assignments = sites.iter().copied().collect();
        let mut merges = FxHashSet::default();
        let mut next = 0;
        while let Some(&site) = sites.get(next) {
            sites.extend(frontiers[site].iter().filter(|&&merge| merges.insert(merge)));
            next += 1;
        }
        sites.sort_by_key(|&site| tree.preorder(site));
        sites.dedup();

        let (mut nearest, mut open) = (vec![(0, None)], Vec::new());
        for site in sites.into_iter().map(Some).chain([None]) {
            let start = site.map_or(usize::MAX, |site| tree.preorder(site));
            while let Some(closed) = open.pop_if(|above| tree.subtree(*above).end <= start) {
                nearest.push((tree.subtree(closed).end, open.last().copied()));
            }
            nearest.push((start, site));
            open.extend(site);
        }
        Self { merges, nearest, assignments }
    }

    fn nearest_to(&self, preorder: usize) -> Option<Block> {
        self.nearest[self.nearest.partition_point(|&(start, _)| start <= preorder) - 1].1
    }
}

struct Solver<'t> {
    tree: &'t Dominators,
    frontiers: SecondaryMap<Block, Vec<Block>>,
    sources: FxHashMap<Variable, Sources>,
    merged: FxHashMap<(Block, Variable), Value>,
    /// Parameters, by block and index, that have no arguments yet.
    unfilled: Vec<(Block, usize, Variable)>,
    undefined: FxHashMap<Type, Value>,
    replacements: FxHashMap<Value, Value>,
}

impl Solver<'_> {
    fn rewrite_all(&mut self, flow: &mut Flow) {
        for &block in &self.tree.order {
            let Ok(()) =
                flow.rewrite_uses(block, |flow, value, _| Ok::<_, Infallible>(self.resolve(flow, value)));
        }
        for &block in &self.tree.order {
            for index in 0..flow.blocks[block].parameters.len() {
                let mut arguments = std::mem::take(&mut flow.blocks[block].parameters[index].arguments);
                arguments.iter_mut().for_each(|argument| *argument = self.resolve(flow, *argument));
                flow.blocks[block].parameters[index].arguments = arguments;
            }
        }
    }

    /// The value that `value` stands for.
    fn resolve(&mut self, flow: &mut Flow, mut value: Value) -> Value {
        let mut passed = Vec::new();
        loop {
            let next = if let Some(&known) = self.replacements.get(&value) {
                known
            } else if let Some((block, variable)) = flow.reads.remove(&value) {
                self.at_start(flow, block, variable)
            } else {
                self.replacements.extend(passed.into_iter().map(|earlier| (earlier, value)));
                return value;
            };
            passed.push(std::mem::replace(&mut value, next));
        }
    }

    fn sources_of(&mut self, flow: &Flow, variable: Variable) -> &Sources {
        let assigned_in = &flow.variables[variable].assigned_in;
        self.sources.entry(variable).or_insert_with(|| Sources::new(assigned_in, self.tree, &self.frontiers))
    }

    fn at_start(&mut self, flow: &mut Flow, block: Block, variable: Variable) -> Value {
        if self.sources_of(flow, variable).merges.contains(&block) {
            self.parameter(flow, block, variable)
        } else {
            self.at_end(flow, self.tree.parent[block], variable)
        }
    }

    fn at_end(&mut self, flow: &mut Flow, block: Block, variable: Variable) -> Value {
        let preorder = self.tree.preorder(block);
        let sources = self.sources_of(flow, variable);
        match sources.nearest_to(preorder) {
            Some(site) if sources.assignments.contains(&site) => flow.latest[&(site, variable)],
            Some(site) => self.parameter(flow, site, variable),
            None => {
                let ty = flow.variables[variable].ty;
                *self.undefined.entry(ty).or_insert_with(|| flow.at_entry(|entry| entry.undefined(ty)))
            }
        }
    }

    fn parameter(&mut self, flow: &mut Flow, block: Block, variable: Variable) -> Value {
        *self.merged.entry((block, variable)).or_insert_with(|| {
            let value = flow.loose_value(block, flow.variables[variable].ty);
            self.unfilled.push((block, flow.blocks[block].parameters.len(), variable));
            flow.blocks[block].parameters.push(Phi { value, arguments: Vec::new() });
            value
        })
    }

    fn fill_parameters(&mut self, flow: &mut Flow) {
        while let Some((block, index, variable)) = self.unfilled.pop() {
            for &from in &self.tree.predecessors[block] {
                let argument = self.at_end(flow, from, variable);
                let argument = self.resolve(flow, argument);
                flow.blocks[block].parameters[index].arguments.push(argument);
            }
        }
    }

    /// Drops the parameters that receive only one value besides their own, and says if there were any.
    fn drop_needless_parameters(&mut self, flow: &mut Flow) -> bool {
        let known = self.replacements.len();
        for &block in &self.tree.order {
            for phi in std::mem::take(&mut flow.blocks[block].parameters) {
                let arguments = phi.arguments.iter().map(|&argument| self.resolve(flow, argument));
                let mut others = arguments.filter(|&argument| argument != phi.value);
                match others.next().filter(|&first| others.all(|other| other == first)) {
                    Some(only) => _ = self.replacements.insert(phi.value, only),
                    None => flow.blocks[block].parameters.push(phi),
                }
            }
        }
        self.replacements.len() != known
    }
}

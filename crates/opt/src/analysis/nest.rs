//! The loops of a function, and how deep in them each value is defined.

use fugato_ir::{Definition, Function, Op, OpKind, Region, SecondaryMap, Value};
use rustc_hash::FxHashSet;

use crate::edit::{body, terminator, yields};

/// The loops that a `Continue` names.
pub fn continued_loops(function: &Function) -> FxHashSet<Op> {
    let targets = function.all_ops().into_iter().filter_map(|op| match function[op].kind {
        OpKind::Continue(target) => Some(target),
        _ => None,
    });
    targets.collect()
}

pub fn has_loops(function: &Function) -> bool {
    function.all_ops().iter().any(|&op| function[op].kind.is_loop())
}

/// A value that a loop carries.
#[derive(Clone, Copy)]
pub struct Carried {
    pub owner: Op,
    pub initial: Value,
    pub next: Value,
}

#[derive(Default)]
pub struct Nest {
    /// Each before those that it holds.
    pub loops: Vec<Op>,
    /// The number of loops around a value's definition.
    depth: SecondaryMap<Value, u32>,
    /// The depth of the values in a loop's body.
    level: SecondaryMap<Op, u32>,
    /// 0 for an innermost loop, otherwise one more than the greatest of those in it.
    height: SecondaryMap<Op, u32>,
    owner: SecondaryMap<Region, Option<Op>>,
    /// Only for loops that repeat from one place.
    carried: SecondaryMap<Value, Option<Carried>>,
    parent: SecondaryMap<Op, Option<Op>>,
    continued: FxHashSet<Op>,
}

impl Nest {
    pub fn new(function: &Function) -> Self {
        let mut nest = Self { continued: continued_loops(function), ..Self::default() };
        nest.walk(function, body(function), 0);
        nest
    }

    /// Returns how many loops deep `region` goes.
    fn walk(&mut self, function: &Function, region: Region, depth: u32) -> u32 {
        function[region].parameters.iter().for_each(|&value| self.depth[value] = depth);
        let mut height = 0;
        for &op in &function[region].ops {
            let is_loop = u32::from(function[op].kind.is_loop());
            if is_loop == 1 {
                self.add_loop(function, op, depth + 1);
            }
            for &inner in &function[op].regions {
                self.owner[inner] = Some(op);
                self.height[op] = self.walk(function, inner, depth + is_loop);
                height = height.max(self.height[op] + is_loop);
            }
            function[op].results.iter().for_each(|&value| self.depth[value] = depth);
        }
        height
    }

    fn add_loop(&mut self, function: &Function, owner: Op, level: u32) {
        let mut outwards = std::iter::successors(self.loops.last().copied(), |&op| self.parent[op]);
        self.parent[owner] = outwards.find(|&op| self.level[op] < level);
        self.loops.push(owner);
        self.level[owner] = level;
        if self.repeats_only_at_end(function, owner) {
            let region = function[owner].regions[0];
            let pairs = function[region].parameters.iter().zip(&function[owner].operands).rev();
            for ((&parameter, &initial), &next) in
                pairs.zip(function[terminator(function, region)].operands.iter().rev())
            {
                self.carried[parameter] = Some(Carried { owner, initial, next });
            }
        }
    }

    /// Whether the `Yield` at the end of its body is the one way in which the loop `op` repeats.
    pub fn repeats_only_at_end(&self, function: &Function, op: Op) -> bool {
        !self.continued.contains(&op) && yields(function, function[op].regions[0])
    }

    pub fn depth(&self, value: Value) -> u32 {
        self.depth[value]
    }

    pub fn level(&self, op: Op) -> u32 {
        self.level[op]
    }

    pub fn height(&self, op: Op) -> u32 {
        self.height[op]
    }

    /// The loop that most closely holds the loop `op`.
    pub fn parent(&self, op: Op) -> Option<Op> {
        self.parent[op]
    }

    /// Whether `value`, which is visible in the loop `op`, is defined outside it.
    pub fn is_invariant(&self, value: Value, op: Op) -> bool {
        self.depth[value] < self.level[op]
    }

    pub fn carried(&self, parameter: Value) -> Option<Carried> {
        self.carried[parameter]
    }

    /// The `For` whose index is `value`.
    pub fn counted_by(&self, function: &Function, value: Value) -> Option<Op> {
        let Definition::Parameter(region) = function.values[value].definition else { return None };
        self.owner[region].filter(|&op| {
            matches!(function[op].kind, OpKind::For(_)) && function[region].parameters[0] == value
        })
    }
}

/// The operations in the body of the loop `op` that are in no other loop inside it.
pub fn own_ops(function: &Function, op: Op) -> Vec<Op> {
    let mut found = Vec::new();
    let mut pending: Vec<Op> = function[function[op].regions[0]].ops.iter().rev().copied().collect();
    while let Some(op) = pending.pop() {
        found.push(op);
        if !function[op].kind.is_loop() {
            pending.extend(
                function[op].regions.iter().rev().flat_map(|&inner| function[inner].ops.iter().rev()),
            );
        }
    }
    found
}

/// The loops directly inside the loop `op`.
pub fn child_loops(function: &Function, op: Op) -> Vec<Op> {
    own_ops(function, op).into_iter().filter(|&inner| function[inner].kind.is_loop()).collect()
}

/// Whether `op` is a loop whose body is sure to start.
pub fn runs_once(function: &Function, op: Op) -> bool {
    match function[op].kind {
        OpKind::For(hints) => hints.least_trips > 0,
        OpKind::Loop(_) => true,
        _ => false,
    }
}

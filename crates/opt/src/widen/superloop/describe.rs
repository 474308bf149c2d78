//! Describes a nest as a region for `fugato-poly`.
//!
//! A statement is a run of operations that stores, between the loops of one body. It must be able to run by itself
//! for any values of its counters. So all that it takes from outside must be made of inductions, of pure operations
//! and of loads from arrays that the nest does not write.

use fugato_ir::{Function, Op, OpKind, Value};
use fugato_poly::expr::Expr;
use fugato_poly::region::{self, Access, Array, Loop, Node, Parameter, Region, Storage};
use indexmap::IndexMap;
use rustc_hash::{FxHashMap, FxHashSet};

use super::super::body::{captured, with_inner};
use super::super::carried::is_induction;
use super::numbers::Numbers;
use crate::analysis::alias::{Aliases, Touch};
use crate::edit::use_counts;

const MOST_OPS: usize = 300;
const MOST_ACCESSES: usize = 32;
const MOST_STATEMENTS: usize = 4;
const COUNTER_NAMES: [&str; 3] = ["i", "j", "k"];

#[derive(Debug)]
pub struct Description {
    pub region: Region,
    pub parameters: Vec<Value>,
    /// For each statement, the operations that an instance runs. A `For` among them stands for entering that loop.
    pub statements: Vec<Vec<Op>>,
    /// For each loop, the number of its iteration in terms of the counters.
    pub iterations: FxHashMap<Op, Expr>,
    /// The addresses that are affine.
    pub elements: FxHashMap<Op, Element>,
}

#[derive(Debug)]
pub struct Element {
    pub base: Value,
    pub subscript: Expr,
    pub size: i64,
}

struct Reader<'a> {
    function: &'a Function,
    aliases: &'a mut Aliases,
    root: Op,
    numbers: Numbers<'a>,
    writes: Vec<(Value, Touch)>,
    /// The size of the elements at each base.
    arrays: IndexMap<Value, i64>,
    /// What comes before the present operation and may be run again, and the values that this does not make.
    prelude: Vec<Op>,
    lost: FxHashSet<Value>,
    statements: Vec<Vec<Op>>,
    iterations: FxHashMap<Op, Expr>,
    elements: FxHashMap<Op, Element>,
}

/// None unless the `For` `root` is an affine nest whose arrays are known to be apart.
pub fn describe(function: &Function, aliases: &mut Aliases, root: Op) -> Option<Description> {
    let mut reader = Reader {
        function,
        writes: writes_of(function, aliases, root)?,
        aliases,
        root,
        numbers: Numbers::new(function, root),
        arrays: IndexMap::new(),
        prelude: Vec::new(),
        lost: FxHashSet::default(),
        statements: Vec::new(),
        iterations: FxHashMap::default(),
        elements: FxHashMap::default(),
    };
    let mut body = Vec::new();
    reader.counted(root, &mut body)?;
    let Reader { numbers, arrays, statements, iterations, elements, .. } = reader;
    if !(1..=MOST_STATEMENTS).contains(&statements.len()) {
        return None;
    }
    let uses = use_counts(function);
    if function[root].results.iter().any(|&result| uses[result] > 0) {
        return None;
    }
    let parameter = |number| Parameter { spelling: format!("p{number}"), is_long: true, value: None };
    let array = |&element_bytes: &i64| Array {
        name: String::new(),
        element_type: String::new(),
        element_bytes,
        storage: Storage::Restricted,
    };
    let region = Region {
        parameters: (0..numbers.parameters.len()).map(parameter).collect(),
        arrays: arrays.values().map(array).collect(),
        body,
        ..Region::default()
    };
    Some(Description {
        region,
        parameters: numbers.parameters.into_iter().collect(),
        statements,
        iterations,
        elements,
    })
}

/// The stores of the nest with their bases. None if it has any other effect, or is too large.
fn writes_of(function: &Function, aliases: &Aliases, root: Op) -> Option<Vec<(Value, Touch)>> {
    let ops = function.ops_within(function[root].regions[0]);
    let is_harmless = |op: Op| {
        function[op].kind.is_pure()
            || matches!(function[op].kind, OpKind::If | OpKind::For(_) | OpKind::Yield)
    };
    let accesses = ops.iter().filter(|&&op| !is_harmless(op)).map(|&op| aliases.plain_access(function, op));
    let accesses: Vec<_> = accesses.collect::<Option<_>>()?;
    let stores = accesses.iter().filter(|(touch, _)| touch.writes);
    (ops.len() <= MOST_OPS && accesses.len() <= MOST_ACCESSES)
        .then(|| stores.map(|&(touch, extent)| (aliases.place(extent).base, touch.anywhere())).collect())
}

impl Reader<'_> {
    fn counted(&mut self, op: Op, nodes: &mut Vec<Node>) -> Option<()> {
        let (function, depth) = (self.function, self.numbers.depth());
        let body = function[op].regions[0];
        let steps_alike = |&parameter: &Value| self.is_fixed_induction(parameter);
        if !function[body].parameters[1..].iter().all(steps_alike) || self.needs_lost(&function[op].operands)
        {
            return None;
        }
        let [lower, upper] = self.numbers.enter(&mut self.aliases.evolution, op)?;
        self.iterations.insert(op, Expr::counter(depth) - lower.clone());
        nodes.extend(self.numbers.requirements.drain(..).map(Node::Require));
        let name = (*COUNTER_NAMES.get(depth)?).to_owned();
        let own = Loop { name, lower, upper, variable: Expr::counter(depth) };
        self.prelude.push(op);
        nodes.push(Node::Loop(own, self.region(body)?));
        self.prelude.pop();
        self.numbers.leave();
        Some(())
    }

    /// Whether it is an induction whose step is the same all through the nest.
    fn is_fixed_induction(&self, parameter: Value) -> bool {
        let (function, nest) = (self.function, &self.aliases.evolution.nest);
        let step = nest.carried(parameter).and_then(|carried| function.defining_op(carried.next));
        let is_fixed = |&value: &Value| value == parameter || nest.is_invariant(value, self.root);
        is_induction(function, nest, parameter)
            && step.is_some_and(|op| function[op].operands.iter().all(is_fixed))
    }

    fn needs_lost(&self, values: &[Value]) -> bool {
        values.iter().any(|value| self.lost.contains(value))
    }

    fn region(&mut self, region: fugato_ir::Region) -> Option<Vec<Node>> {
        let (function, mark, mut nodes) = (self.function, self.prelude.len(), Vec::new());
        let holds_loop = |op: Op| with_inner(function, op).any(|inner| function[inner].kind.is_loop());
        let (_, ops) = function[region].ops.split_last()?;
        for run in ops.chunk_by(|&a, &b| !holds_loop(a) && !holds_loop(b)) {
            match *run {
                [op] if holds_loop(op) => {
                    if function[op].kind == OpKind::If {
                        self.conditional(op, &mut nodes)?;
                    } else {
                        self.counted(op, &mut nodes)?;
                    }
                    self.lost.extend(&function[op].results);
                }
                _ => self.run(run, &mut nodes)?,
            }
        }
        self.prelude.truncate(mark);
        Some(nodes)
    }

    fn conditional(&mut self, op: Op, nodes: &mut Vec<Node>) -> Option<()> {
        let data = &self.function[op];
        let condition = self.numbers.condition(&mut self.aliases.evolution, data.operands[0])?;
        nodes.extend(self.numbers.requirements.drain(..).map(Node::Require));
        for (&arm, condition) in data.regions.iter().zip([condition.clone(), condition.negated()]) {
            nodes.push(Node::If(condition, self.region(arm)?));
        }
        Some(())
    }

    fn run(&mut self, ops: &[Op], nodes: &mut Vec<Node>) -> Option<()> {
        let function = self.function;
        let all = Vec::from_iter(ops.iter().flat_map(|&op| with_inner(function, op)));
        if all.iter().any(|&op| matches!(function[op].kind, OpKind::Store(_))) {
            if ops.iter().any(|&op| self.needs_lost(&captured(function, op))) {
                return None;
            }
            let mut accesses = Vec::new();
            for &op in
                all.iter().filter(|&&op| matches!(function[op].kind, OpKind::Load(_) | OpKind::Store(_)))
            {
                match self.access(op, !ops.contains(&op)) {
                    Some(access) => accesses.push(access),
                    None if self.is_read_only(op) => {}
                    None => return None,
                }
            }
            nodes.extend(self.numbers.requirements.drain(..).map(Node::Require));
            nodes.push(Node::Statement(region::Statement { accesses, ..Default::default() }));
            self.statements.push([&self.prelude, ops].concat());
        }
        for &op in ops {
            let may_repeat = function[op].kind.is_pure() || self.is_read_only(op);
            if may_repeat && !self.needs_lost(&function[op].operands) {
                self.prelude.push(op);
            } else {
                self.lost.extend(&function[op].results);
            }
        }
        Some(())
    }

    fn is_read_only(&self, op: Op) -> bool {
        self.aliases.plain_access(self.function, op).is_some_and(|(touch, _)| {
            let meets = |&(_, write): &(Value, Touch)| self.aliases.may_overlap(touch.anywhere(), write);
            !touch.writes && !self.writes.iter().any(meets)
        })
    }

    fn access(&mut self, op: Op, is_partial: bool) -> Option<Access> {
        let (touch, extent) = self.aliases.plain_access(self.function, op)?;
        let (place, size) = (self.aliases.place(extent), extent.size);
        let is_in_other_array = |&(base, write): &(Value, Touch)| {
            base != place.base && self.aliases.may_overlap(touch.anywhere(), write)
        };
        if !self.aliases.evolution.nest.is_invariant(place.base, self.root)
            || self.writes.iter().any(is_in_other_array)
            || *self.arrays.entry(place.base).or_insert(size) != size
        {
            return None;
        }
        let subscript = self.numbers.subscript(&mut self.aliases.evolution, &place.offset, size)?;
        self.elements.insert(op, Element { base: place.base, subscript: subscript.clone(), size });
        let (array, writes) = (self.arrays.get_index_of(&place.base)?, touch.writes);
        Some(Access { array, subscripts: vec![subscript], reads: !writes, writes, is_partial })
    }
}

//! Removes what nothing needs: operations, results and carried values, cycles of them included. Before
//! that, a result or a carried value that can only be one other value is replaced by it.

use fugato_ir::{Definition, Function, Op, OpKind, Region, SecondaryMap, Value};

use crate::Context;
use crate::edit::{Substitution, body};

/// Returns whether `simplify` or `structure` may now find more to do.
pub fn run(function: &mut Function, _: Context) -> bool {
    let ops = function.all_ops();
    let links = Links::new(function, &ops);
    let merged = merge_equal(function, &ops, &links);
    let live = Liveness::new(function, &ops, &links);
    sweep(function, &ops, &links, &live) || merged
}

/// How values pass between terminators and the operations that hold regions.
#[derive(Default)]
struct Links {
    parent: SecondaryMap<Op, Option<Op>>,
    owner: SecondaryMap<Region, Option<Op>>,
    /// The terminators that give an operation its results. A `For` has none: see `repeats`.
    arrivals: SecondaryMap<Op, Vec<Op>>,
    /// The terminators that start a loop's next iteration.
    repeats: SecondaryMap<Op, Vec<Op>>,
}

impl Links {
    fn new(function: &Function, ops: &[Op]) -> Self {
        let mut links = Self::default();
        for &op in ops {
            for &region in &function[op].regions {
                links.owner[region] = Some(op);
                function[region].ops.iter().for_each(|&inner| links.parent[inner] = Some(op));
            }
            match (&function[op].kind, links.parent[op]) {
                (OpKind::Yield, Some(parent)) if function[parent].kind.is_loop() => {
                    links.repeats[parent].push(op)
                }
                (OpKind::Yield, Some(target)) | (&OpKind::Break(target), _) => {
                    links.arrivals[target].push(op)
                }
                (&OpKind::Continue(target), _) => links.repeats[target].push(op),
                _ => {}
            }
        }
        links
    }
}

fn is_counted(function: &Function, op: Op) -> bool {
    matches!(function[op].kind, OpKind::For(_))
}

/// How many of a loop's operands and parameters come before the carried ones.
fn uncarried(function: &Function, op: Op) -> usize {
    is_counted(function, op).into()
}

fn merge_equal(function: &mut Function, ops: &[Op], links: &Links) -> bool {
    let mut rank = SecondaryMap::<Value, usize>::new();
    for (index, &op) in ops.iter().enumerate() {
        let parameters = function[op].regions.iter().flat_map(|&region| &function[region].parameters);
        function[op].results.iter().chain(parameters).for_each(|&value| rank[value] = index + 1);
    }
    let mut substitution = Substitution::default();
    for (index, &op) in ops.iter().enumerate().rev().filter(|(_, op)| !function[**op].regions.is_empty()) {
        if function[op].kind.is_loop() {
            merge_unchanged(function, op, links, &mut substitution);
        }
        for (number, &result) in function[op].results.iter().enumerate() {
            let mut arriving =
                links.arrivals[op].iter().map(|&end| substitution.resolve(function[end].operands[number]));
            if let Some(first) = arriving.next().filter(|&first| rank[first] <= index)
                && arriving.all(|value| value == first)
            {
                substitution.replace(result, first);
            }
        }
    }
    substitution.finish(function)
}

fn merge_unchanged(function: &Function, op: Op, links: &Links, substitution: &mut Substitution) {
    let first = uncarried(function, op);
    let parameters = &function[function[op].regions[0]].parameters[first..];
    for (number, (&parameter, &initial)) in parameters.iter().zip(&function[op].operands[first..]).enumerate()
    {
        let keeps =
            |&end: &Op| [parameter, initial].contains(&substitution.resolve(function[end].operands[number]));
        if links.repeats[op].iter().all(keeps) {
            substitution.replace(parameter, initial);
            if is_counted(function, op) {
                substitution.replace(function[op].results[number], initial);
            }
        }
    }
}

/// Whether `op` must stay even if nothing uses its results. A `Loop` may never end.
fn is_needed(kind: &OpKind) -> bool {
    match kind {
        OpKind::Load(access) => access.volatile,
        OpKind::Asm(asm) => {
            asm.volatile || asm.outputs.is_empty() || asm.clobbers.iter().any(|name| name == "memory")
        }
        OpKind::If | OpKind::Block | OpKind::For(_) | OpKind::Yield => false,
        OpKind::SaveStack | OpKind::Allocate { .. } => false,
        _ => !kind.is_pure(),
    }
}

#[derive(Default)]
struct Liveness {
    ops: SecondaryMap<Op, bool>,
    values: SecondaryMap<Value, bool>,
    pending: Vec<Value>,
    /// A value's index among the results or the carried values that it is one of.
    number: SecondaryMap<Value, usize>,
}

impl Liveness {
    fn new(function: &Function, ops: &[Op], links: &Links) -> Self {
        let mut live = Self::default();
        for &op in ops.iter().filter(|&&op| !function[op].regions.is_empty()) {
            let carried = &function[function[op].regions[0]].parameters[uncarried(function, op)..];
            for (number, &value) in function[op].results.iter().enumerate().chain(carried.iter().enumerate())
            {
                live.number[value] = number;
            }
        }
        for &op in ops.iter().filter(|&&op| is_needed(&function[op].kind)) {
            live.mark(function, links, op);
        }
        while let Some(value) = live.pending.pop() {
            if !std::mem::replace(&mut live.values[value], true) {
                live.follow(function, links, value);
            }
        }
        live
    }

    /// Marks `op`, those around it, and the operands that they need whichever results are used.
    fn mark(&mut self, function: &Function, links: &Links, op: Op) {
        for op in std::iter::successors(Some(op), |&op| links.parent[op]) {
            if std::mem::replace(&mut self.ops[op], true) {
                break;
            }
            match function[op].kind {
                OpKind::Loop(_) | OpKind::Break(_) | OpKind::Continue(_) => {}
                OpKind::For(_) => self.pending.push(function[op].operands[0]),
                _ => self.pending.extend(&function[op].operands),
            }
        }
    }

    fn follow(&mut self, function: &Function, links: &Links, value: Value) {
        let number = self.number[value];
        let given_by =
            |ends: &[Op]| ends.iter().map(|&end| function[end].operands[number]).collect::<Vec<_>>();
        match function.values[value].definition {
            Definition::Result(op) => {
                self.mark(function, links, op);
                self.pending.extend(given_by(&links.arrivals[op]));
                if is_counted(function, op) {
                    self.pending.push(function[function[op].regions[0]].parameters[number + 1]);
                }
            }
            Definition::Parameter(region) => {
                let Some(op) = links.owner[region] else { return };
                if !is_counted(function, op) || value != function[region].parameters[0] {
                    self.pending.push(function[op].operands[number + uncarried(function, op)]);
                    self.pending.extend(given_by(&links.repeats[op]));
                }
            }
        }
    }
}

/// Keeps the first `fixed` of `values`, and of the rest those that `kept` marks.
fn keep(values: &mut Vec<Value>, fixed: usize, kept: &[bool]) {
    let mut marks = std::iter::repeat_n(&true, fixed).chain(kept);
    values.retain(|_| marks.next() == Some(&true));
}

/// Returns whether an operation that holds regions lost a result.
fn sweep(function: &mut Function, ops: &[Op], links: &Links, live: &Liveness) -> bool {
    let marks = |values: &[Value]| values.iter().map(|&value| live.values[value]).collect::<Vec<_>>();
    let mut regions = vec![body(function)];
    let mut narrowed = false;
    for &op in ops.iter().filter(|&&op| live.ops[op]) {
        let Some(&region) = function[op].regions.first() else { continue };
        regions.extend(&function[op].regions);
        let fixed = uncarried(function, op);
        let carried = marks(&function[region].parameters[fixed..]);
        let results = if is_counted(function, op) { carried.clone() } else { marks(&function[op].results) };
        narrowed |= !function[op].kind.is_loop() && results.contains(&false);
        keep(&mut function[op].results, 0, &results);
        links.arrivals[op].iter().for_each(|&end| keep(&mut function[end].operands, 0, &results));
        if function[op].kind.is_loop() {
            keep(&mut function[op].operands, fixed, &carried);
            keep(&mut function[region].parameters, fixed, &carried);
            links.repeats[op].iter().for_each(|&end| keep(&mut function[end].operands, 0, &carried));
        }
    }
    for region in regions {
        let mut ops = std::mem::take(&mut function[region].ops);
        ops.retain(|&op| live.ops[op] || function[op].kind.is_terminator());
        function[region].ops = ops;
    }
    narrowed
}

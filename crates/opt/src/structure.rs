//! Puts control flow in its canonical form.
//!
//! An exit is an `If` with one arm that jumps and one that is empty. A jump to where the region would
//! end anyway becomes a `Yield`, with the code that it skipped moved to the other arm. A `Block` that
//! nothing leaves early is dissolved, as is an `If` whose condition is known.

use fugato_ir::{Builder, Function, Op, OpKind, Region, SecondaryMap};

use crate::Context;
use crate::edit::{Substitution, body, jump_target, terminator, yields};
use crate::passes::DEEPEST_OPTIMIZED;

/// How many early exits of one region become nested `If`s.
const LONGEST_CHAIN: usize = 16;

pub fn run(function: &mut Function, _: Context) -> bool {
    let mut pass = Restructurer {
        function,
        jumps: SecondaryMap::new(),
        substitution: Substitution::default(),
        changed: false,
    };
    let body = body(pass.function);
    pass.nest(body, &[], 0);
    for op in pass.function.all_ops() {
        if let Some(target) = jump_target(&pass.function[op].kind) {
            pass.jumps[target][usize::from(pass.function[op].kind == OpKind::Continue(target))] = true;
        }
    }
    pass.flatten(body);
    let changed = pass.changed;
    pass.substitution.finish(function);
    changed
}

/// The condition of an exit, the arm that jumps, and the condition's value that leads there.
pub fn as_exit(function: &Function, op: Op) -> Option<(fugato_ir::Value, Region, bool)> {
    let data = &function[op];
    if data.kind != OpKind::If || !data.results.is_empty() {
        return None;
    }
    let is_empty = |region: Region| function[region].ops.len() == 1 && yields(function, region);
    let arm = (0..2).find(|&arm| !yields(function, data.regions[arm]) && is_empty(data.regions[1 - arm]))?;
    Some((data.operands[0], data.regions[arm], arm == 0))
}

struct Restructurer<'a> {
    function: &'a mut Function,
    /// Whether a `Break`, and whether a `Continue`, names an operation.
    jumps: SecondaryMap<Op, [bool; 2]>,
    substitution: Substitution,
    changed: bool,
}

impl Restructurer<'_> {
    /// `endings` are the jumps that mean the same as a `Yield` from `region`.
    fn nest(&mut self, region: Region, endings: &[OpKind], depth: usize) {
        if endings.len() <= LONGEST_CHAIN && depth < DEEPEST_OPTIMIZED {
            self.nest_first_exit(region, endings);
        }
        let end = terminator(self.function, region);
        if endings.contains(&self.function[end].kind) {
            self.function[end].kind = OpKind::Yield;
            self.changed = true;
        }
        let ops = self.function[region].ops.clone();
        for (index, &op) in ops.iter().enumerate() {
            let is_tail = index + 2 == ops.len()
                && self.function[end].kind == OpKind::Yield
                && self.function[end].operands == self.function[op].results;
            let inner_endings = match self.function[op].kind {
                OpKind::Loop(_) => vec![OpKind::Continue(op)],
                OpKind::If | OpKind::Block if is_tail && endings.len() <= 2 * LONGEST_CHAIN => {
                    [endings, &[OpKind::Break(op)]].concat()
                }
                OpKind::If | OpKind::Block => vec![OpKind::Break(op)],
                _ => Vec::new(),
            };
            for inner in self.function[op].regions.clone() {
                self.nest(inner, &inner_endings, depth + 1);
            }
        }
    }

    /// Moves what follows the first exit through one of `endings` into the exit's empty arm.
    fn nest_first_exit(&mut self, region: Region, endings: &[OpKind]) {
        let function = &mut *self.function;
        let found = function[region].ops.iter().enumerate().find_map(|(index, &op)| {
            let (_, arm, taken_if) = as_exit(function, op)?;
            let jump = terminator(function, arm);
            let leaves_itself =
                || function.ops_within(arm).iter().any(|&inner| function[inner].kind == OpKind::Break(op));
            (endings.contains(&function[jump].kind) && !leaves_itself())
                .then_some((index, op, jump, taken_if))
        });
        let Some((index, op, jump, taken_if)) = found else { return };
        let other = function[op].regions[usize::from(taken_if)];
        function[other].ops = function[region].ops.split_off(index + 1);
        let types = function.types(&function[jump].operands);
        let results: Vec<_> = types.into_iter().map(|ty| function.add_result(op, ty)).collect();
        let position = function[op].position;
        Builder { function, region, position }.end(OpKind::Yield, &results);
        self.changed = true;
    }

    fn flatten(&mut self, region: Region) {
        for op in std::mem::take(&mut self.function[region].ops) {
            self.substitution.apply_to(self.function, op);
            self.decide(op);
            for inner in self.function[op].regions.clone() {
                self.flatten(inner);
            }
            self.place(region, op);
            if self.function.terminator(region).is_some() {
                break;
            }
        }
    }

    /// Turns an operation whose path is known into a `Block`.
    fn decide(&mut self, op: Op) {
        let function = &mut *self.function;
        let first = function[op].operands.first().and_then(|&value| function.constant(value));
        let region = match (&function[op].kind, first) {
            (OpKind::If, Some(condition)) => function[op].regions[usize::from(condition == 0)],
            (OpKind::For(_), Some(0)) => {
                let (region, initial) = (function.create_region(&[]), function[op].operands[1..].to_vec());
                Builder::at_end(function, region).end(OpKind::Yield, &initial);
                region
            }
            (OpKind::Loop(_), _) if !self.jumps[op][1] && !yields(function, function[op].regions[0]) => {
                let region = function[op].regions[0];
                let parameters = std::mem::take(&mut function[region].parameters);
                self.substitution.replace_all(&parameters, &function[op].operands);
                region
            }
            _ => return,
        };
        let data = &mut function[op];
        (data.kind, data.operands, data.regions) = (OpKind::Block, Vec::new(), vec![region]);
        self.changed = true;
    }

    /// Appends `op` to `region`, with as little as possible left inside it.
    fn place(&mut self, region: Region, op: Op) {
        let function = &mut *self.function;
        let dissolved = match (&function[op].kind, &function[op].regions[..]) {
            _ if self.jumps[op][0] => None,
            (OpKind::Block, &[inner]) => Some(inner),
            (OpKind::If, &[first, second]) if as_exit(function, op).is_none() => {
                let is_longer = function[first].ops.len() > function[second].ops.len();
                match (yields(function, first), yields(function, second)) {
                    (true, true) => None,
                    (false, false) => Some(if is_longer { first } else { second }),
                    (first_yields, _) => Some(if first_yields { first } else { second }),
                }
            }
            _ => None,
        };
        if dissolved.is_none() || function[op].kind == OpKind::If {
            function[region].ops.push(op);
        }
        let Some(inner) = dissolved else { return };
        let (end, results) = (terminator(function, inner), std::mem::take(&mut function[op].results));
        let mut ops = std::mem::take(&mut function[inner].ops);
        if function[end].kind == OpKind::Yield {
            ops.pop();
            self.substitution.replace_all(&results, &function[end].operands);
        }
        function[region].ops.extend(ops);
        let position = function[op].position;
        Builder { function, region: inner, position }.end(OpKind::Yield, &[]);
        self.changed = true;
    }
}

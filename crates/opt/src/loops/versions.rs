//! Gives a loop a second version, in which some of the values from outside it are simpler.

use fugato_ir::{Builder, Function, Op, OpKind, Value};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::edit::{Copier, Substitution};

/// How many operations before the loop lie between it and a value that is replaced, at most.
const DEEPEST: usize = 60;

/// Appends an `If` that takes the place of the loop `op`. In each arm, `old` stands for that arm's `new`.
pub fn branch(
    builder: &mut Builder,
    substitution: &mut Substitution,
    (op, condition): (Op, Value),
    old: &[Value],
    new: [&[Value]; 2],
) {
    let (results, before) = (builder.results(op), derived(builder.function, op, old));
    let choice = builder.if_else(condition, &builder.function.types(&results));
    for (arm, values) in new.into_iter().enumerate() {
        builder.within(choice, arm, |builder| {
            let mut copier = Copier::default();
            copier.bind(old, values);
            copier.copy_all(builder, &before);
            copier.copy(builder, op);
            builder.end(OpKind::Yield, &copier.values(&results));
        });
    }
    substitution.replace_all(&results, &builder.results(choice));
}

/// The pure operations outside the loop `op` through which it depends on the `sources`, in order.
fn derived(function: &Function, op: Op, sources: &[Value]) -> Vec<Op> {
    let inside = function.ops_within(function[op].regions[0]);
    let is_inside = FxHashSet::from_iter(inside.iter().copied());
    let verdicts = sources.iter().map(|&source| (source, true)).collect();
    let mut search = Search { function, verdicts, found: Vec::new() };
    let used = std::iter::once(&op).chain(&inside).flat_map(|&user| &function[user].operands);
    for &value in
        used.filter(|&&value| function.defining_op(value).is_some_and(|it| !is_inside.contains(&it)))
    {
        search.depends(value, 0);
    }
    search.found
}

struct Search<'a> {
    function: &'a Function,
    verdicts: FxHashMap<Value, bool>,
    found: Vec<Op>,
}

impl Search<'_> {
    fn depends(&mut self, value: Value, depth: usize) -> bool {
        let function = self.function;
        if let Some(&verdict) = self.verdicts.get(&value) {
            return verdict;
        }
        let op = function.defining_op(value).filter(|&op| function[op].kind.is_pure() && depth < DEEPEST);
        let Some(op) = op else { return false };
        let verdict =
            function[op].operands.iter().fold(false, |any, &operand| self.depends(operand, depth + 1) | any);
        self.verdicts.insert(value, verdict);
        self.found.extend(verdict.then_some(op));
        verdict
    }
}

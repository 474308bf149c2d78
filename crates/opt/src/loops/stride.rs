//! Gives a loop whose accesses step by a parameter a second version, for when that parameter is 1.

use fugato_ir::{BinaryOp, Flags, Function, Op, OpKind, Predicate, Type, Value};
use rustc_hash::FxHashMap;

use crate::Context;
use crate::analysis::alias::Aliases;
use crate::analysis::nest::has_loops;
use crate::analysis::polynomial::Atom;
use crate::edit::{Copier, Substitution, append, rewrite};

/// A larger loop is not worth a second copy on a guess.
const MOST_OPS: usize = 60;
const MOST_STRIDES: usize = 3;

pub fn run(function: &mut Function, context: Context) -> bool {
    if context.target.vector_units.is_empty() || !has_loops(function) {
        return false;
    }
    let aliases = Aliases::new(function);
    let loops = aliases.evolution.nest.loops.iter();
    let plans: FxHashMap<Op, Vec<Value>> =
        loops.filter_map(|&op| Some((op, strides(function, &aliases, context, op)?))).collect();
    let mut substitution = Substitution::default();
    rewrite(function, |builder, op| {
        let Some(strides) = plans.get(&op) else { return append(builder, op) };
        let ones = Vec::from_iter(strides.iter().map(|&stride| builder.int(builder.ty(stride), 1)));
        let mut are_ones = builder.int(Type::BOOL, 1);
        for (&stride, &one) in strides.iter().zip(&ones) {
            let is_one = builder.compare(Predicate::Eq, stride, one);
            are_ones = builder.binary(BinaryOp::And, Flags::NONE, are_ones, is_one);
        }
        let results = builder.results(op);
        let choice = builder.if_else(are_ones, &builder.function.types(&results));
        for (arm, values) in [&ones, strides].into_iter().enumerate() {
            builder.within(choice, arm, |builder| {
                let mut copier = Copier::default();
                copier.bind(strides, values);
                copier.copy_all(builder, &derived(builder.function, op, strides));
                copier.copy(builder, op);
                builder.end(OpKind::Yield, &copier.values(&results));
            });
        }
        substitution.replace_all(&results, &builder.results(choice));
    });
    substitution.finish(function);
    !plans.is_empty()
}

/// The parameters that would make all accesses of the loop `op` consecutive, if there are any.
fn strides(function: &Function, aliases: &Aliases, context: Context, op: Op) -> Option<Vec<Value>> {
    let ops = function.ops_within(function[op].regions[0]);
    (matches!(function[op].kind, OpKind::For(_))
        && aliases.evolution.nest.height(op) == 0
        && ops.len() <= MOST_OPS)
        .then_some(())?;
    let mut strides = Vec::new();
    for &inner in ops.iter().filter(|&&inner| !aliases.touches(inner).is_empty()) {
        let (touch, extent) = aliases.plain_access(function, inner)?;
        let value = if touch.writes { function[inner].operands[1] } else { function[inner].results[0] };
        context.target.vector_units.iter().find(|unit| unit.has_lanes_of(function.ty(value).scalar))?;
        let course = aliases.evolution.steady_course(&aliases.place(extent), op)?;
        // In a nest, a step that is a parameter is mostly the length of a row.
        let is_in_row =
            course.start.terms.iter().flat_map(|term| &term.0).any(|atom| matches!(atom, Atom::Iteration(_)));
        match &course.step.terms[..] {
            [] => {}
            [(atoms, size)] if size.abs() == extent.size && course.step.constant == 0 && !is_in_row => {
                let [Atom::Signed(stride) | Atom::Unsigned(stride)] = atoms[..] else { return None };
                strides.extend(Some(stride).filter(|stride| !strides.contains(stride)));
            }
            _ => return None,
        }
    }
    let is_parameter = |stride: &Value| function[crate::edit::body(function)].parameters.contains(stride);
    ((1..=MOST_STRIDES).contains(&strides.len()) && strides.iter().all(is_parameter)).then_some(strides)
}

/// The pure operations outside the loop `op` through which it depends on the strides, in order.
fn derived(function: &Function, op: Op, strides: &[Value]) -> Vec<Op> {
    let inside = function.ops_within(function[op].regions[0]);
    let mut search = Search { function, strides, verdicts: FxHashMap::default(), found: Vec::new() };
    let used = std::iter::once(&op).chain(&inside).flat_map(|&user| &function[user].operands);
    for &value in used.filter(|&&value| function.defining_op(value).is_some_and(|it| !inside.contains(&it))) {
        search.depends(value, 0);
    }
    search.found
}

struct Search<'a> {
    function: &'a Function,
    strides: &'a [Value],
    verdicts: FxHashMap<Value, bool>,
    found: Vec<Op>,
}

impl Search<'_> {
    fn depends(&mut self, value: Value, depth: usize) -> bool {
        let function = self.function;
        if let Some(&verdict) = self.verdicts.get(&value) {
            return verdict;
        }
        let op = function.defining_op(value).filter(|&op| function[op].kind.is_pure() && depth < MOST_OPS);
        let Some(op) = op else { return self.strides.contains(&value) };
        let verdict =
            function[op].operands.iter().fold(false, |any, &operand| self.depends(operand, depth + 1) | any);
        self.verdicts.insert(value, verdict);
        self.found.extend(verdict.then_some(op));
        verdict
    }
}

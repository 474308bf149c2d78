//! Gives a loop whose accesses step by a parameter a second version, for when that parameter is 1.

use fugato_ir::{BinaryOp, Flags, Function, Op, OpKind, Predicate, Type, Value};
use rustc_hash::FxHashMap;

use super::versions;
use crate::Context;
use crate::analysis::alias::Aliases;
use crate::analysis::nest::has_loops;
use crate::analysis::polynomial::Atom;
use crate::edit::{Substitution, append, rewrite};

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
        versions::branch(builder, &mut substitution, (op, are_ones), strides, [&ones, strides]);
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
    // A field of a structure that is read before all loops is as good as a parameter.
    let is_parameter = |&stride: &Value| aliases.evolution.nest.depth(stride) == 0;
    ((1..=MOST_STRIDES).contains(&strides.len()) && strides.iter().all(is_parameter)).then_some(strides)
}

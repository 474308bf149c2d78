//! Takes an addition off a recurrence: `(early + late) * c` becomes `fma(late, c, early * c)`.

use fugato_ir::{BinaryOp, Flags, Function, Op, OpKind, SecondaryMap, UnaryOp, Value};
use rustc_hash::FxHashMap;

use crate::Context;
use crate::analysis::nest::Nest;
use crate::analysis::ranks::{Rank, Ranks};
use crate::edit::{Substitution, append, rewrite, use_counts};
use crate::shape::{Inspect, Shape};

struct Product {
    /// The terms of the sum, each with whether it is subtracted.
    early: (Value, bool),
    late: (Value, bool),
    factor: Value,
    flags: Flags,
}

pub fn run(function: &mut Function, context: Context) -> bool {
    let (nest, uses) = (Nest::new(function), use_counts(function));
    let mut plans = FxHashMap::default();
    for &op in nest.loops.iter().filter(|&&op| nest.height(op) == 0) {
        let ranks = Ranks::new(function, &nest, op);
        let ops = function.ops_within(function[op].regions[0]).into_iter();
        plans.extend(ops.filter_map(|inner| Some((inner, find(function, context, &ranks, &uses, inner)?))));
    }
    let mut substitution = Substitution::default();
    rewrite(function, |builder, op| {
        let Some(Product { early, late, factor, flags }) = plans.remove(&op) else {
            return append(builder, op);
        };
        let [for_early, for_late] = [early.1, late.1]
            .map(|subtracted| if subtracted { builder.unary(UnaryOp::FNeg, flags, factor) } else { factor });
        let ahead = builder.binary(BinaryOp::FMul, flags, early.0, for_early);
        let whole = builder.value(OpKind::Fma, flags, &[for_late, late.0, ahead], builder.ty(factor));
        substitution.replace(builder.results(op)[0], whole);
    });
    substitution.finish(function)
}

fn find(
    function: &Function,
    context: Context,
    ranks: &Ranks,
    uses: &SecondaryMap<Value, u32>,
    op: Op,
) -> Option<Product> {
    let result = *function[op].results.first()?;
    let Shape::Binary(BinaryOp::FMul, a, b) = function.shape(result) else { return None };
    let (sum, factor) = if ranks.of(a) == Rank::Recurrent { (a, b) } else { (b, a) };
    let Shape::Binary(operator @ (BinaryOp::FAdd | BinaryOp::FSub), first, second) = function.shape(sum)
    else {
        return None;
    };
    let mut terms = [(first, false), (second, operator == BinaryOp::FSub)];
    terms.sort_by_key(|term| ranks.of(term.0));
    let flags = function.flags(result) & function.flags(sum);
    let gains = [terms[0].0, terms[1].0, factor].map(|value| ranks.of(value) == Rank::Recurrent)
        == [false, true, false];
    let is_allowed = flags.contains(Flags::REASSOCIATE | Flags::NO_SIGNED_ZEROS | Flags::CONTRACT)
        && context.target.fused_multiply_add.contains(&function.ty(result).scalar);
    (gains && is_allowed && uses[sum] == 1).then_some(Product {
        early: terms[0],
        late: terms[1],
        factor,
        flags,
    })
}

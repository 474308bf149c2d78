//! Reorders chains of one associative operator in innermost loops: invariant operands first, where they
//! can be hoisted together, and those on a recurrence last, which shortens it. Floats need the flag.

use fugato_ir::{BinaryOp, Builder, Flags, Function, Op, OpKind, SecondaryMap, Value};
use rustc_hash::FxHashMap;

use crate::Context;
use crate::analysis::nest::Nest;
use crate::edit::{Substitution, append, rewrite, use_counts};
use crate::shape::{Inspect, Shape};

pub fn run(function: &mut Function, _: Context) -> bool {
    let (nest, uses) = (Nest::new(function), use_counts(function));
    let mut plans = FxHashMap::default();
    for &op in nest.loops.iter().filter(|&&op| nest.height(op) == 0) {
        let ranks = Ranks::new(function, &nest, op);
        let mut absorbed = SecondaryMap::<Value, bool>::new();
        for root in function.ops_within(function[op].regions[0]).into_iter().rev() {
            let chain = Chain::new(function, root, &ranks, &uses, &mut absorbed);
            plans.extend(chain.filter(Chain::gains).map(|chain| (root, chain)));
        }
    }
    let mut substitution = Substitution::default();
    rewrite(function, |builder, op| match plans.remove(&op) {
        Some(chain) => substitution.replace(builder.results(op)[0], chain.rebuild(builder)),
        None => append(builder, op),
    });
    substitution.finish(function)
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Rank {
    Invariant,
    Varying,
    Recurrent,
}

struct Ranks<'a> {
    nest: &'a Nest,
    op: Op,
    /// A bit for each of the loop's first 64 parameters that a value depends on.
    sources: FxHashMap<Value, u64>,
    /// The parameters that depend on themselves, inductions aside.
    recurrent: u64,
}

impl<'a> Ranks<'a> {
    fn new(function: &Function, nest: &'a Nest, op: Op) -> Self {
        let body = function[op].regions[0];
        let parameters = || function[body].parameters.iter().copied().zip((0..64).map(|bit| 1u64 << bit));
        let mut sources: FxHashMap<Value, u64> = parameters().collect();
        for inner in function.ops_within(body) {
            let all = function[inner]
                .operands
                .iter()
                .filter_map(|operand| sources.get(operand))
                .fold(0, |all, bits| all | bits);
            sources.extend(function[inner].results.iter().map(|&result| (result, all)));
        }
        let recurs = |&(parameter, bit): &(Value, u64)| {
            nest.carried(parameter).is_some_and(|carried| {
                let steps = matches!(function.shape(carried.next), Shape::Binary(BinaryOp::Add, a, b) if nest.is_invariant(a, op) || nest.is_invariant(b, op));
                !steps && !function.ty(parameter).is_pointer() && sources.get(&carried.next).is_some_and(|bits| bits & bit != 0)
            })
        };
        let recurrent = parameters().filter(recurs).fold(0, |all, (_, bit)| all | bit);
        Self { nest, op, sources, recurrent }
    }

    fn of(&self, value: Value) -> Rank {
        match self.sources.get(&value) {
            _ if self.nest.is_invariant(value, self.op) => Rank::Invariant,
            Some(bits) if bits & self.recurrent != 0 => Rank::Recurrent,
            _ => Rank::Varying,
        }
    }
}

struct Leaf {
    value: Value,
    rank: Rank,
    subtracted: bool,
    /// How many operations of the chain it passes through.
    depth: usize,
}

struct Chain {
    operator: BinaryOp,
    flags: Flags,
    leaves: Vec<Leaf>,
}

/// The associative operator that `value` is made with, its operands, and whether the second is subtracted.
fn link(function: &Function, value: Value) -> Option<(BinaryOp, [Value; 2], bool)> {
    use BinaryOp::*;
    let Shape::Binary(operator, a, b) = function.shape(value) else { return None };
    let may_reorder =
        !operator.is_float() || function.flags(value).contains(Flags::REASSOCIATE | Flags::NO_SIGNED_ZEROS);
    match operator {
        _ if !may_reorder => None,
        Sub | FSub => Some((if operator == Sub { Add } else { FAdd }, [a, b], true)),
        Add | Mul | And | Or | Xor | SMin | SMax | UMin | UMax | FAdd | FMul => {
            Some((operator, [a, b], false))
        }
        _ => None,
    }
}

impl Chain {
    /// The chain that ends in `root`, unless that is `absorbed` in a later one.
    fn new(
        function: &Function,
        root: Op,
        ranks: &Ranks,
        uses: &SecondaryMap<Value, u32>,
        absorbed: &mut SecondaryMap<Value, bool>,
    ) -> Option<Self> {
        let result = *function[root]
            .results
            .first()
            .filter(|&&result| !absorbed[result] && matches!(function[root].kind, OpKind::Binary(_)))?;
        let mut chain = Self { operator: link(function, result)?.0, flags: Flags::FAST, leaves: Vec::new() };
        let mut pending = vec![(result, false, 0)];
        while let Some((value, subtracted, depth)) = pending.pop() {
            let rank = ranks.of(value);
            let is_inside = depth == 0 || (uses[value] == 1 && rank != Rank::Invariant);
            match link(function, value).filter(|link| is_inside && link.0 == chain.operator) {
                Some((_, [a, b], subtracts)) => {
                    (absorbed[value], chain.flags) = (true, chain.flags & function.flags(value));
                    pending.extend([(b, subtracted != subtracts, depth + 1), (a, subtracted, depth + 1)]);
                }
                None => chain.leaves.push(Leaf { value, rank, subtracted, depth }),
            }
        }
        Some(chain)
    }

    fn gains(&self) -> bool {
        let of_rank = |rank: Rank| self.leaves.iter().filter(move |leaf| leaf.rank == rank);
        let recurrent = of_rank(Rank::Recurrent).count();
        of_rank(Rank::Invariant).count() > 1
            || (recurrent == 1 && of_rank(Rank::Recurrent).any(|leaf| leaf.depth > 1))
    }

    fn rebuild(mut self, builder: &mut Builder) -> Value {
        self.leaves.sort_by_key(|leaf| leaf.rank);
        let minus = if self.operator.is_float() { BinaryOp::FSub } else { BinaryOp::Sub };
        let terms = self.leaves.iter().map(|leaf| (leaf.value, leaf.subtracted));
        // The leftmost leaf is never subtracted, so neither is the total.
        let total = terms.reduce(|(sum, negative), (value, subtracted)| match (negative, subtracted) {
            (false, true) => (builder.binary(minus, self.flags, sum, value), false),
            (true, false) => (builder.binary(minus, self.flags, value, sum), false),
            _ => (builder.binary(self.operator, self.flags, sum, value), negative),
        });
        total.expect("a chain has leaves").0
    }
}

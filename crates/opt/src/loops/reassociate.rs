//! Reorders chains of one associative operator in innermost loops: invariant operands first, where they
//! can be hoisted together, and those on a recurrence last, which shortens it. The rest become a balanced
//! tree, which makes the pipeline shallower. Floats need the flag.

use fugato_ir::{BinaryOp, Builder, Flags, Function, Op, OpKind, SecondaryMap, Value};
use rustc_hash::FxHashMap;

use crate::Context;
use crate::analysis::nest::Nest;
use crate::analysis::ranks::{Rank, Ranks};
use crate::edit::{Substitution, append, rewrite, use_counts};
use crate::shape::{Inspect, Shape};

/// So many operands make a tree pay. Integer additions are quick, and cores fuse them in chains.
const FEWEST_BALANCED_FLOATS: usize = 4;
const FEWEST_BALANCED_INTEGERS: usize = 8;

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

struct Leaf {
    value: Value,
    rank: Rank,
    subtracted: bool,
    /// How many operations of the chain it passes through.
    depth: usize,
    /// A product fuses with the sum that follows it, so it stays in the chain.
    is_product: bool,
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
                None => {
                    let is_product =
                        matches!(function.shape(value), Shape::Binary(BinaryOp::Mul | BinaryOp::FMul, ..));
                    chain.leaves.push(Leaf { value, rank, subtracted, depth, is_product });
                }
            }
        }
        Some(chain)
    }

    /// The leaves that become a tree, if there are enough.
    fn balanced(&self) -> Vec<&Leaf> {
        let leaves =
            Vec::from_iter(self.leaves.iter().filter(|leaf| leaf.rank == Rank::Varying && !leaf.is_product));
        let fewest = if self.operator.is_float() { FEWEST_BALANCED_FLOATS } else { FEWEST_BALANCED_INTEGERS };
        if leaves.len() >= fewest { leaves } else { Vec::new() }
    }

    fn gains(&self) -> bool {
        let of_rank = |rank: Rank| self.leaves.iter().filter(move |leaf| leaf.rank == rank);
        let (recurrent, balanced) = (of_rank(Rank::Recurrent).count(), self.balanced());
        of_rank(Rank::Invariant).count() > 1
            || of_rank(Rank::Recurrent).any(|leaf| leaf.depth > recurrent)
            || balanced.iter().any(|leaf| leaf.depth > balanced.len().ilog2() as usize + 1)
    }

    fn rebuild(mut self, builder: &mut Builder) -> Value {
        self.leaves.sort_by_key(|leaf| leaf.rank);
        let minus = if self.operator.is_float() { BinaryOp::FSub } else { BinaryOp::Sub };
        let mut combine =
            |(sum, negative): (Value, bool), (value, subtracted): (Value, bool)| match (negative, subtracted)
            {
                (false, true) => (builder.binary(minus, self.flags, sum, value), false),
                (true, false) => (builder.binary(minus, self.flags, value, sum), false),
                _ => (builder.binary(self.operator, self.flags, sum, value), negative),
            };
        let (balanced, term) = (self.balanced(), |leaf: &Leaf| (leaf.value, leaf.subtracted));
        let mut level = Vec::from_iter(balanced.iter().copied().map(term));
        while level.len() > 1 {
            level = level.chunks(2).filter_map(|pair| pair.iter().copied().reduce(&mut combine)).collect();
        }
        let chained =
            self.leaves.iter().filter(|leaf| !balanced.iter().any(|other| std::ptr::eq(*other, *leaf)));
        let (fixed, later): (Vec<&Leaf>, Vec<&Leaf>) = chained.partition(|leaf| leaf.rank == Rank::Invariant);
        let terms = fixed.into_iter().map(term).chain(level).chain(later.into_iter().map(term));
        // The leftmost leaf of the source is never subtracted, so neither is the total.
        terms.reduce(combine).expect("a chain has leaves").0
    }
}

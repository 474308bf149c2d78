//! Which values of a loop are fixed, which change, and which lie on a recurrence and so come late.

use fugato_ir::{BinaryOp, Function, Op, Value};
use rustc_hash::FxHashMap;

use super::nest::Nest;
use crate::shape::{Inspect, Shape};

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Rank {
    Invariant,
    Varying,
    Recurrent,
}

pub struct Ranks<'a> {
    nest: &'a Nest,
    op: Op,
    /// A bit for each of the loop's first 64 parameters that a value depends on.
    sources: FxHashMap<Value, u64>,
    /// The parameters that depend on themselves, inductions aside.
    recurrent: u64,
}

impl<'a> Ranks<'a> {
    pub fn new(function: &Function, nest: &'a Nest, op: Op) -> Self {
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

    pub fn of(&self, value: Value) -> Rank {
        match self.sources.get(&value) {
            _ if self.nest.is_invariant(value, self.op) => Rank::Invariant,
            Some(bits) if bits & self.recurrent != 0 => Rank::Recurrent,
            _ => Rank::Varying,
        }
    }
}

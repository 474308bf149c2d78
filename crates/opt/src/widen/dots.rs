//! Finds the sums of narrow values, or of their products, that the target's dot products can do.

use fugato_ir::{BinaryOp, Function, Op, OpKind, Type, Value};

use super::Step;
use super::body::Body;
use crate::analysis::interval::Interval;
use crate::analysis::ranges::Ranges;
use crate::shape::{Inspect, Shape};
use crate::{Costs, DotProduct};

/// In how many parts a register may go through a narrower dot product.
const MOST_PARTS: u32 = 4;

/// How all the additions of one reduction are done.
pub struct Dots {
    /// The type of the vector that gathers the sums.
    pub total: Type,
    /// The width to which factors are cut.
    pub from: u32,
    pub terms: Vec<Term>,
}

/// An addition, as `partial + first * second`.
pub struct Term {
    pub link: Op,
    pub partial: Value,
    pub first: Value,
    /// None for 1.
    pub second: Option<Value>,
    pub signed: [bool; 2],
}

impl Dots {
    /// `links` lead from `parameter` to its next value.
    pub fn find(
        function: &Function,
        ranges: &Ranges,
        (target, body): (&Costs, &Body),
        (parameter, links): (Value, &[Op]),
        Step { factor, unit, .. }: Step,
    ) -> Option<Self> {
        let unit_bits = target.vector_units[unit].bits;
        // Values that are loaded wide would first have to be narrowed.
        let narrowest = body.accesses.iter().map(|visit| 8 * visit.size as u32).min().unwrap_or(0);
        let suits = |dot: &&DotProduct| {
            (dot.from + 1..=dot.to).contains(&function.lane_bits(parameter))
                && dot.from >= narrowest
                && factor * dot.from >= dot.to.max(dot.least_bits)
                && dot.most_bits >= unit_bits.min(factor * dot.from) / MOST_PARTS
        };
        let with_widths = |like: &DotProduct| {
            let is_alike = |dot: &&DotProduct| (dot.from, dot.to) == (like.from, like.to) && suits(dot);
            let offered = target.dot_products.iter().filter(is_alike);
            let mut partial = parameter;
            let term = |&link: &Op| {
                let data = &function[link];
                let side = data.operands.iter().position(|&operand| operand == partial)?;
                let added = (data.kind == OpKind::Binary(BinaryOp::Add)).then(|| data.operands[1 - side])?;
                let ((first, second), signed) = offered
                    .clone()
                    .find_map(|dot| Some((factors(function, ranges, added, dot)?, dot.signed)))?;
                Some(Term {
                    link,
                    partial: std::mem::replace(&mut partial, data.results[0]),
                    first,
                    second,
                    signed,
                })
            };
            let total = Type::int(like.to).with_lanes(factor * like.from / like.to);
            Some(Self { total, from: like.from, terms: links.iter().map(term).collect::<Option<_>>()? })
        };
        target.dot_products.iter().filter(suits).find_map(with_widths)
    }
}

/// What the dot product must multiply to give `added`.
fn factors(
    function: &Function,
    ranges: &Ranges,
    added: Value,
    dot: &DotProduct,
) -> Option<(Value, Option<Value>)> {
    let fits = |value: Value, side: usize| {
        let room = Interval::full(dot.from, dot.signed[side]);
        ranges.of(function, value).is_some_and(|range| range.signed.within(room))
    };
    if fits(added, 0) {
        return Some((added, None));
    }
    let is_exact = |&(narrow, signed): &(Value, bool)| {
        ranges.is_exact(narrow, true) && (signed || ranges.is_natural(function, narrow))
    };
    let product = function.extension(added).filter(is_exact).map_or(added, |(narrow, _)| narrow);
    let Shape::Binary(BinaryOp::Mul, a, b) = function.shape(product) else { return None };
    let mut orders = [(a, b), (b, a)].into_iter().filter(|_| dot.multiplies);
    orders.find(|&(a, b)| fits(a, 0) && fits(b, 1)).map(|(a, b)| (a, Some(b)))
}

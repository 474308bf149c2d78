//! Chooses how a statement's innermost loops are unrolled and jammed, by a model of a core with two vector units.

use std::collections::BTreeSet;

use super::linear::dot;
use super::nest::{Member, Nest};
use crate::expr::Expr;
use crate::region::Access;

const VECTOR_BYTES: i64 = 32;
const REGISTERS: f64 = 16.0;
/// Of one arithmetic operation, and of a value that goes through memory.
const LATENCY: f64 = 4.0;
const STORE_TO_LOAD: f64 = 8.0;
/// What an access costs that takes another cache line in each iteration, against one that does not.
const STRIDED: f64 = 3.0;
const FACTORS: [usize; 4] = [1, 2, 3, 4];
const LARGEST_BODY: usize = 128;
/// A larger body must gain this much.
const LEAST_GAIN: f64 = 0.06;
/// How many loops take part, the innermost included.
pub const LONGEST_CHAIN: usize = 3;

#[derive(Clone, Debug)]
pub struct Kernel {
    /// For each loop of the chain, how many of its iterations share one of the innermost. The last is 1.
    pub factors: Vec<usize>,
    pub is_vector: bool,
    /// Modelled, for one instance.
    pub cycles: f64,
}

/// What a step of the counters adds to each subscript.
pub fn strides(access: &Access, direction: &[i64]) -> Vec<i64> {
    let stride = |subscript: &Expr| {
        let is_hidden = |atom: &_| {
            Expr::from(Clone::clone(atom)).has_counters() && matches!(atom, crate::expr::Atom::Apply(..))
        };
        dot(&subscript.row(direction.len()), direction) + i64::from(subscript.terms.keys().any(is_hidden))
    };
    access.subscripts.iter().map(stride).collect()
}

pub fn is_still(strides: &[i64]) -> bool {
    strides.iter().all(|&stride| stride == 0)
}

pub fn is_adjacent(strides: &[i64]) -> bool {
    strides.split_last().is_some_and(|(last, rows)| last.abs() == 1 && is_still(rows))
}

/// Each combination of offsets below the factors, the last varying fastest.
pub fn offsets(factors: &[usize]) -> Vec<Vec<i64>> {
    factors.iter().fold(vec![Vec::new()], |outer, &factor| {
        outer
            .iter()
            .flat_map(|own| (0..factor as i64).map(move |offset| [&own[..], &[offset]].concat()))
            .collect()
    })
}

/// `directions` are the steps of the counters that the loops of the chain take, from the outermost. `is_parallel` tells
/// whether, with some factors, the iterations of the innermost loop may run in lanes.
pub fn choose(
    nest: &Nest,
    member: &Member,
    directions: &[Vec<i64>],
    is_parallel: impl Fn(&[usize]) -> bool,
) -> Kernel {
    let choices = offsets(&vec![FACTORS.len(); directions.len() - 1]);
    let mut all = Vec::from_iter(
        choices.iter().map(|choice| Vec::from_iter(choice.iter().map(|&at| FACTORS[at as usize]).chain([1]))),
    );
    all.sort_by_key(|factors| factors.iter().product::<usize>());
    let size = (member.statement.operations as usize).max(member.statement.accesses.len());
    all.retain(|factors| {
        factors.iter().all(|&factor| factor == 1) || factors.iter().product::<usize>() * size <= LARGEST_BODY
    });
    let kernels = all.into_iter().map(|factors| {
        let is_parallel = is_parallel(&factors);
        timed(nest, member, directions, factors, is_parallel)
    });
    kernels
        .reduce(|best, next| if next.cycles < best.cycles * (1.0 - LEAST_GAIN) { next } else { best })
        .expect("no jamming is a choice")
}

/// The distinct elements that one iteration of the innermost loop touches, by how they move with it.
#[derive(Default)]
struct Elements {
    still: f64,
    loads: [f64; 2],
    stores: [f64; 2],
    accumulators: f64,
}

fn count_elements(member: &Member, directions: &[Vec<i64>], copies: &[Vec<i64>]) -> Elements {
    let (mut elements, mut seen) = (Elements::default(), BTreeSet::new());
    let mut accesses = member.distinct_accesses();
    accesses.sort_by_key(|access| !access.writes);
    for access in &accesses {
        let moves = Vec::from_iter(directions.iter().map(|direction| strides(access, direction)));
        let inner = &moves[moves.len() - 1];
        for copy in copies {
            let moved = |(at, subscript): (usize, &Expr)| {
                subscript.clone() + dot(copy, &Vec::from_iter(moves.iter().map(|it| it[at])))
            };
            if !seen.insert((access.array, Vec::from_iter(access.subscripts.iter().enumerate().map(moved)))) {
                continue;
            }
            let kind = usize::from(!is_adjacent(inner));
            match (is_still(inner), access.writes) {
                (true, true) => elements.accumulators += 1.0,
                (true, false) => elements.still += 1.0,
                (false, writes) => {
                    elements.loads[kind] += f64::from(access.reads);
                    elements.stores[kind] += f64::from(writes);
                }
            }
        }
    }
    elements
}

fn timed(
    nest: &Nest,
    member: &Member,
    directions: &[Vec<i64>],
    factors: Vec<usize>,
    is_parallel: bool,
) -> Kernel {
    let copies = offsets(&factors);
    let Elements { still, loads, stores, accumulators } = count_elements(member, directions, &copies);
    let (count, operations) = (copies.len() as f64, f64::from(member.statement.operations.max(1)));
    let spills = (still + accumulators + (loads[0] + loads[1]).min(4.0) - REGISTERS).max(0.0);
    let recurrence = match is_parallel {
        true => 0.0,
        false if accumulators > 0.0 => LATENCY * (count / accumulators).max(1.0),
        false => LATENCY * operations.min(4.0) + STORE_TO_LOAD,
    };
    let cycles = |lanes: f64| {
        let [loads, stores] = [loads, stores].map(|[adjacent, strided]| adjacent + STRIDED * lanes * strided);
        let bounds = [count * operations / 2.0, (loads + 2.0 * spills) / 2.0, stores];
        (bounds.into_iter().fold(recurrence, f64::max) + bounds.iter().sum::<f64>() / 4.0 + 0.5)
            / count
            / lanes
    };
    let widest = member.accesses().map(|access| nest.arrays[access.array].element_bytes).max().unwrap_or(8);
    let lanes = (VECTOR_BYTES / widest).max(1) as f64;
    let is_vector = is_parallel && loads[1] + stores[1] <= loads[0] + stores[0];
    Kernel { factors, is_vector, cycles: if is_vector { cycles(lanes) } else { cycles(1.0) } }
}

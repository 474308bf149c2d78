//! Finds immediates that give a pattern's constants the values that a program has.

use std::sync::{Arc, Mutex, PoisonError};

use fugato_machine::Machine;
use fugato_machine::meaning::{mask, sign_extend};
use fugato_machine::selection::VariableKind;
use rustc_hash::FxHashMap;

use super::{Bindings, Bound};
use crate::graph::{Id, Op};
use crate::patterns::Patterns;

/// Immediates that stand inside arithmetic are found by trying, but no more combinations than this.
const MOST_TRIALS: i64 = 1024;
/// What is tried for an immediate of a rule, which has no range.
const RULE_RANGE: (i64, i64) = (0, 128);

/// A number that the immediate takes and that has those low bits. The short encoding is preferred.
pub fn accepted(machine: &Machine, kind: VariableKind, value: u128, bits: u32) -> Option<i64> {
    let readings = [sign_extend(value, bits), value as i128].map(|number| i64::try_from(number).ok());
    let mut readings = readings.into_iter().flatten();
    let VariableKind::Immediate(Some(kind)) = kind else { return readings.next() };
    let word = 1i128 << machine.memory.address_bits;
    let is_extensible =
        |number: &i64| kind.long_prefix.is_some() && (-word / 2..word).contains(&i128::from(*number));
    readings
        .clone()
        .find(|&number| kind.fits(number))
        .or_else(|| readings.find(is_extensible))
        .filter(|_| !kind.symbol)
}

pub fn is_long(kind: VariableKind, number: i64) -> bool {
    matches!(kind, VariableKind::Immediate(Some(kind)) if kind.always_long || !kind.fits(number))
}

/// For each set of terms, which immediates give them which values. Filled on demand.
#[derive(Debug, Default)]
pub struct Solutions(Mutex<FxHashMap<Unknowns, Arc<Table>>>);

/// The terms, the code that they are in, and the numbers that its immediates have already.
type Unknowns = (Vec<Id>, usize, Vec<(usize, i64)>);
/// By the values of the terms, the further immediates and their numbers.
type Table = FxHashMap<Vec<u128>, Vec<(usize, i64)>>;

/// The bindings, with numbers added so that each term has its value.
pub fn solve(
    patterns: &Patterns,
    code: usize,
    equations: &[(Id, u128)],
    mut bindings: Bindings,
) -> Option<Bindings> {
    if equations.is_empty() {
        return Some(bindings);
    }
    let (terms, values): (Vec<Id>, Vec<u128>) = equations.iter().copied().unzip();
    let occurring =
        Vec::from_iter(terms.iter().flat_map(|&term| patterns.graph.reachable(term)).filter_map(|id| {
            if let Op::Immediate(at) = patterns.graph[id].op { Some(usize::from(at)) } else { None }
        }));
    let known =
        |&at: &usize| if let Bound::Number(number) = bindings[at] { Some((at, number)) } else { None };
    let key = (terms, code, occurring.iter().filter_map(known).collect());
    let tables = || patterns.solutions.0.lock().unwrap_or_else(PoisonError::into_inner);
    let cached = tables().get(&key).cloned();
    let table = cached.unwrap_or_else(|| {
        let table = Arc::new(tabulate(patterns, &key, occurring).unwrap_or_default());
        tables().insert(key, table.clone());
        table
    });
    table.get(&values)?.iter().for_each(|&(at, number)| bindings[at] = Bound::Number(number));
    Some(bindings)
}

/// None if there are too many combinations. Of those that give the same values, the first is kept.
fn tabulate(patterns: &Patterns, (terms, code, known): &Unknowns, occurring: Vec<usize>) -> Option<Table> {
    let kind = |at: usize| patterns.codes[*code].variables[at].kind;
    let mut unknown = Vec::new();
    for at in occurring {
        if known.iter().all(|&(other, _)| other != at) && !unknown.contains(&at) {
            unknown.push(at);
        }
    }
    let ranges: Vec<(i64, i64, i64)> = unknown.iter().map(|&at| range(kind(at))).collect::<Option<_>>()?;
    let trials = ranges.iter().try_fold(1i64, |all, &(_, count, _)| all.checked_mul(count));
    let mut table = Table::default();
    for mut trial in 0..trials.filter(|&all| all <= MOST_TRIALS)? {
        let mut numbers = Vec::new();
        for (&at, &(least, count, step)) in unknown.iter().zip(&ranges) {
            numbers.push((at, least + trial % count * step));
            trial /= count;
        }
        let immediate = |id: Id| {
            let Op::Immediate(at) = patterns.graph[id].op else { return None };
            let &(_, number) = numbers.iter().chain(known).find(|&&(other, _)| other == usize::from(at))?;
            Some(number as u128 & mask(patterns.graph.bits(id)))
        };
        if numbers.iter().all(|&(at, number)| !is_long(kind(at), number))
            && let Some(values) =
                terms.iter().map(|&term| patterns.graph.evaluate(term, &immediate)).collect()
        {
            table.entry(values).or_insert(numbers);
        }
    }
    Some(table)
}

/// The least value of an immediate, how many it has, and the step between them.
fn range(kind: VariableKind) -> Option<(i64, i64, i64)> {
    let ((least, most), step) = match kind {
        VariableKind::Immediate(Some(kind)) => (kind.range?, kind.step.unwrap_or(1).max(1)),
        _ => (RULE_RANGE, 1),
    };
    Some((least, (most.checked_sub(least)? / step).checked_add(1)?, step))
}

//! Finds immediates that give a pattern's constants the values that a program has.

use fugato_machine::Machine;
use fugato_machine::meaning::{mask, sign_extend};
use fugato_machine::selection::VariableKind;

use super::{Bindings, Bound};
use crate::graph::{Id, Op};
use crate::patterns::{Code, Patterns};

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

/// The bindings, with numbers added so that each term has its value.
pub fn solve(
    patterns: &Patterns,
    code: &Code,
    equations: &[(Id, u128)],
    mut bindings: Bindings,
) -> Option<Bindings> {
    let mut unknown = Vec::new();
    for id in equations.iter().flat_map(|&(term, _)| patterns.graph.reachable(term)) {
        if let Op::Immediate(at) = patterns.graph[id].op
            && bindings[usize::from(at)] == Bound::Nothing
            && !unknown.contains(&usize::from(at))
        {
            unknown.push(at.into());
        }
    }
    let ranges: Vec<(i64, i64, i64)> =
        unknown.iter().map(|&at| range(code.variables[at].kind)).collect::<Option<_>>()?;
    let trials = ranges
        .iter()
        .try_fold(1i64, |all, &(_, count, _)| all.checked_mul(count))
        .filter(|&all| all <= MOST_TRIALS)?;
    for mut trial in 0..trials {
        for (&at, &(least, count, step)) in unknown.iter().zip(&ranges) {
            bindings[at] = Bound::Number(least + trial % count * step);
            trial /= count;
        }
        let immediate = |id: Id| match patterns.graph[id].op {
            Op::Immediate(at) => match bindings[usize::from(at)] {
                Bound::Number(number) => Some(number as u128 & mask(patterns.graph.bits(id))),
                _ => None,
            },
            _ => None,
        };
        let is_short = |&at: &usize| matches!(bindings[at], Bound::Number(number) if !is_long(code.variables[at].kind, number));
        if equations.iter().all(|&(term, value)| patterns.graph.evaluate(term, &immediate) == Some(value))
            && unknown.iter().all(is_short)
        {
            return Some(bindings);
        }
    }
    None
}

/// The least value of an immediate, how many it has, and the step between them.
fn range(kind: VariableKind) -> Option<(i64, i64, i64)> {
    let ((least, most), step) = match kind {
        VariableKind::Immediate(Some(kind)) => (kind.range?, kind.step.unwrap_or(1).max(1)),
        _ => (RULE_RANGE, 1),
    };
    Some((least, (most.checked_sub(least)? / step).checked_add(1)?, step))
}

//! The seven steps as text.

use std::fmt::Write;

use super::code::last_counter;
use super::nest::{Member, Nest, Schedule};
use super::recognize::{Number, Term};
use super::sample::Sample;
use crate::expr::{Atom, Expr};

/// How many instances, or lines of loops, are shown of one order.
const MOST_SHOWN: usize = 200;

pub fn sizes(nest: &Nest, sample: &Sample) -> String {
    let named = nest
        .region
        .parameters
        .iter()
        .zip(&sample.parameters)
        .map(|(own, value)| format!("{} = {value}\n", own.spelling));
    named.chain(sample.shrunk.iter().map(|(large, small)| format!("{large} becomes {small}\n"))).collect()
}

pub fn instances(nest: &Nest, sample: &Sample, order: impl ExactSizeIterator<Item = usize>) -> String {
    let (count, mut text) = (order.len(), String::new());
    for (at, instance) in order.take(MOST_SHOWN).map(|number| &sample.instances[number]).enumerate() {
        let counters = instance.point[..nest.members[instance.statement].depth()].iter().map(i64::to_string);
        let _ = write!(
            text,
            "S{}({}){}",
            instance.statement,
            Vec::from_iter(counters).join(","),
            if at % 8 == 7 { '\n' } else { ' ' }
        );
    }
    format!("{}\n{count} instances in all\n", text.trim_end())
}

fn sum(terms: impl Iterator<Item = (String, i64)>, constant: i64) -> String {
    let term = |(name, factor): (String, i64)| match factor {
        1 if !name.is_empty() => format!("+{name}"),
        -1 if !name.is_empty() => format!("-{name}"),
        _ => format!("{factor:+}{name}"),
    };
    let text =
        String::from_iter(terms.chain([(String::new(), constant)]).filter(|term| term.1 != 0).map(term));
    if text.is_empty() { "0".to_owned() } else { text.trim_start_matches('+').to_owned() }
}

pub fn loops(nest: &Nest, terms: &[Term]) -> String {
    fn add(nest: &Nest, terms: &[Term], depth: usize, lines: &mut Vec<String>) {
        let text = |number: &Number| {
            sum(number[1..].iter().rev().enumerate().map(|(at, &it)| (format!("x{at}"), it)), number[0])
        };
        for term in terms {
            lines.push("  ".repeat(depth));
            let line = lines.len() - 1;
            match term {
                Term::Record { tag, numbers } => {
                    let counters = Vec::from_iter(numbers[..nest.members[*tag].depth()].iter().map(text));
                    lines[line] += &format!("S{tag}({})\n", counters.join(","));
                }
                Term::Loop { count, body } => {
                    lines[line] += &format!("for x{depth} < {}\n", text(count));
                    add(nest, body, depth + 1, lines);
                }
            }
        }
    }
    let mut lines = Vec::new();
    add(nest, terms, 0, &mut lines);
    let more = lines.len().checked_sub(MOST_SHOWN + 1).map(|more| format!("and {} more lines\n", more + 1));
    lines.into_iter().take(MOST_SHOWN).chain(more).collect()
}

/// In the source's variables, where a counter is one of those or its negation.
fn date(member: &Member, value: &Expr) -> String {
    let term = |(depth, own): (usize, &crate::region::Loop)| {
        let sign = if own.variable == -Expr::counter(depth) { -1 } else { 1 };
        (own.name.clone(), sign * value.factor_of(&Atom::Counter(depth)))
    };
    sum(member.domain.loops.iter().enumerate().map(term), value.constant)
}

/// A line for each statement, without the dates that order nothing.
pub fn schedule(nest: &Nest, schedule: &Schedule) -> Vec<String> {
    let line = |(number, (member, dates)): (usize, (&Member, &Vec<Expr>))| {
        let length = dates.iter().rposition(|date| *date != Expr::default()).map_or(1, |last| last + 1);
        let is_telling = |&at: &usize| schedule.iter().any(|other| other[at] != Expr::default());
        let dates = (0..length.min(dates.len())).filter(is_telling).map(|at| date(member, &dates[at]));
        let counters = member.domain.loops.iter().map(|own| own.name.as_str());
        format!("S{number}({}) = ({})", Vec::from_iter(counters).join(","), Vec::from_iter(dates).join(","))
    };
    nest.members.iter().zip(schedule).enumerate().map(line).collect()
}

/// The outermost parallel loop of each statement, and its innermost loop if that is parallel.
pub fn parallel_loops(nest: &Nest, schedule: &Schedule, carried: &[Vec<bool>]) -> String {
    let mut text = String::new();
    for (number, (member, dates)) in nest.members.iter().zip(schedule).enumerate() {
        let loops = Vec::from_iter((0..dates.len()).filter(|&at| last_counter(member, &dates[at]).is_some()));
        let is_free = |&&at: &&usize| !carried[number][at];
        let found = [(loops.iter().find(is_free), "parallel"), (loops.last().filter(is_free), "vectorized")];
        let found = Vec::from_iter(
            found.iter().filter_map(|&(at, what)| Some(format!("{} {what}", date(member, &dates[*at?])))),
        );
        let _ = writeln!(
            text,
            "S{number}: {}",
            if found.is_empty() { "sequential".to_owned() } else { found.join(", ") }
        );
    }
    text
}

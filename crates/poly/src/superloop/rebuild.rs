//! Step 5: from recognized loops to an affine schedule that is free of the small sizes.
//!
//! A record holds an instance's counters and then its dates. In a recognized nest both are affine in the loops' indices,
//! so each loop says how the dates move with the counters. That is a system of equations for each statement.

use super::linear::Equations;
use super::nest::{Nest, Schedule, padded};
use super::recognize::Term;
use crate::expr::Expr;

/// None if some date is no affine function of the counters.
pub fn rebuild(nest: &Nest, terms: &[Term]) -> Option<Schedule> {
    let mut systems =
        Vec::from_iter(nest.members.iter().map(|member| (Equations::new(1 + member.depth()), 0)));
    gather(nest, terms, &mut systems);
    let solved = |(equations, dates): &(Equations, usize)| {
        (0..*dates)
            .map(|date| equations.solve(date).map(|factors| Expr::linear(&factors[1..], factors[0])))
            .collect()
    };
    systems.iter().map(solved).collect::<Option<_>>().map(padded)
}

fn gather(nest: &Nest, terms: &[Term], systems: &mut [(Equations, usize)]) {
    for term in terms {
        match term {
            Term::Loop { body, .. } => gather(nest, body, systems),
            Term::Record { tag, numbers } => {
                let (equations, dates) = &mut systems[*tag];
                *dates = numbers.len() - nest.members[*tag].depth();
                for index in 0..numbers.first().map_or(0, Vec::len) {
                    let column = numbers.iter().map(|number| number[index]);
                    equations.add(&Vec::from_iter([i64::from(index == 0)].into_iter().chain(column)));
                }
            }
        }
    }
}

/// Reads the schedule that isl prints, as `{ S0[i0, i1] -> [0, 2i0 + i1]; ... }`. None if it is not plainly affine.
pub fn read_proposal(nest: &Nest, text: &str) -> Option<Schedule> {
    let mut schedule = vec![Vec::new(); nest.members.len()];
    for map in text.split_once('{')?.1.trim_end_matches(['}', ' ']).split(';') {
        let (statement, rest) = map.trim().strip_prefix('S')?.split_once('[')?;
        let (counters, dates) = rest.strip_suffix(']')?.split_once("] -> [")?;
        let counters = Vec::from_iter(counters.split(", "));
        let term = |term: &str| {
            let (factor, name) = term.split_at(term.find(char::is_alphabetic).unwrap_or(term.len()));
            let factor = match factor {
                "" | "-" => format!("{factor}1").parse::<i64>(),
                _ => factor.parse(),
            };
            let value = if name.is_empty() {
                1.into()
            } else {
                Expr::counter(counters.iter().position(|it| *it == name)?)
            };
            Some(value * factor.ok().filter(|factor| factor.abs() < 64)?)
        };
        let date = |date: &str| {
            date.replace(" - ", " + -")
                .split(" + ")
                .try_fold(Expr::default(), |sum, it| Some(sum + term(it)?))
        };
        *schedule.get_mut(statement.parse::<usize>().ok()?)? =
            dates.split(", ").map(date).collect::<Option<_>>()?;
    }
    Some(padded(schedule))
}

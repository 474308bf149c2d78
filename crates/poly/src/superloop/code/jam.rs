//! Unrolls and jams a perfect nest of loops around one statement.
//!
//! No dependence goes back along any of those loops, so any order is legal that runs an instance after all that lie before
//! it in each of them. Where the bounds of a loop differ among the jammed copies, the iterations that all have run
//! together, and each copy runs its others before and after those.

use std::collections::{BTreeMap, BTreeSet};

use super::super::exact::{later, same_element};
use super::super::kernel::{self, LONGEST_CHAIN, offsets};
use super::super::tiling::may_split_sum;
use super::{Code, Header, Writer};
use crate::Ast;
use crate::expr::{Atom, Expr, Operator};

/// By the statement and the dates of the loops.
pub type Known = BTreeMap<(usize, Vec<usize>), Option<Jam>>;

/// What has been shown to be legal for a nest.
#[derive(Clone, Debug)]
pub struct Jam {
    factors: Vec<usize>,
    /// Whether the innermost loop takes lanes: around single instances, and around the jammed ones.
    is_vector: [bool; 2],
    splits_sums: bool,
    /// The arrays whose elements may stay in registers.
    separable: BTreeSet<usize>,
}

struct Chain<'c> {
    loops: Vec<Header>,
    statement: usize,
    counters: Vec<Expr>,
    jam: &'c Jam,
}

/// The variables of the loops that are being jammed, each with its name and its factor.
type Block = [(usize, String, usize)];

impl Writer<'_> {
    /// None unless the node is a nest that can be jammed, or an innermost loop around one statement.
    pub(super) fn kernel(&mut self, node: &Ast) -> Option<Vec<Code>> {
        let (fast_math, mut nodes) = (self.kernels?, vec![node]);
        while let Some(Ast::For { body, step: 1, .. }) = nodes.last()
            && let [only] = &body[..]
        {
            nodes.push(only);
        }
        let (Ast::Instance { statement, counters }, nodes) =
            nodes.split_last().filter(|it| it.1.len() <= LONGEST_CHAIN)?
        else {
            return None;
        };
        let date = |node: &&Ast| if let Ast::For { dimension, .. } = node { Some(*dimension) } else { None };
        let key = (*statement, Vec::from_iter(nodes.iter().filter_map(date)));
        if !self.known_jams.contains_key(&key) {
            self.known_jams.insert(key.clone(), self.plan_jam(*statement, &key.1, fast_math));
        }
        let jam = self.known_jams[&key].clone()?;
        let had_lanes = self.has_lanes;
        let loops = nodes.iter().map(|node| self.header(node)).collect::<Option<_>>()?;
        self.has_lanes = had_lanes || jam.is_vector[1];
        self.has_jams |= jam.factors.iter().any(|&factor| factor > 1);
        Some(self.jammed(
            &Chain { loops, statement: *statement, counters: counters.clone(), jam: &jam },
            0,
            &[],
        ))
    }

    fn plan_jam(&self, statement: usize, dates: &[usize], fast_math: bool) -> Option<Jam> {
        let (member, own) = (&self.nest.members[statement], &self.plan.dates[statement]);
        let directions = self.plan.directions(self.nest, statement);
        let directions: Vec<Vec<i64>> =
            dates.iter().map(|&date| directions.get(date)?.clone()).collect::<Option<_>>()?;
        let distance = |date: usize| later(&own[date].value) - own[date].value.clone();
        let same_outside = Expr::all((0..dates[0]).map(|date| distance(date).equals(0)));
        let is_refuted = |condition: Expr| {
            self.dependences.none_within(statement, &Expr::all([same_outside.clone(), condition]))
        };
        is_refuted(Expr::any(dates.iter().map(|&date| distance(date).at_most(-1)))).then_some(())?;
        let (&innermost, outer) = dates.split_last()?;
        let is_parallel = |factors: &[usize]| {
            let near =
                outer.iter().zip(factors).map(|(&date, &factor)| distance(date).at_most(factor as i64 - 1));
            is_refuted(Expr::all(near.chain([Expr::from(1).at_most(distance(innermost))])))
        };
        let always_parallel = is_parallel(&[i32::MAX as usize; LONGEST_CHAIN]);
        let target = member.statement.accesses.first().map(|access| access.array);
        let is_alone =
            member.distinct_accesses().iter().filter(|access| Some(access.array) == target).count() == 1;
        let splits_sums = is_alone && may_split_sum(self.nest, statement, &directions, fast_math);
        let choose = |count: usize| {
            let directions = &directions[directions.len() - count..];
            let padded = |factors: &[usize]| [&vec![1; dates.len() - count], factors].concat();
            kernel::choose(self.nest, member, directions, |it| {
                always_parallel || splits_sums || is_parallel(&padded(it))
            })
        };
        let (single, jammed) = (choose(1), choose(dates.len()));
        let separable = self.separable(statement, &directions, &jammed.factors);
        let splits_sums = splits_sums && target.is_some_and(|target| separable.contains(&target));
        let is_safe = |factors: &[usize]| splits_sums || always_parallel || is_parallel(factors);
        let is_vector = [(single.is_vector, &vec![1; dates.len()]), (jammed.is_vector, &jammed.factors)]
            .map(|(is_vector, factors)| is_vector && !member.statement.is_irregular && is_safe(factors));
        Some(Jam { factors: jammed.factors, is_vector, splits_sums, separable })
    }

    /// The arrays of which, in one run of the innermost loop, no element is written under one access and touched under another.
    fn separable(&self, statement: usize, directions: &[Vec<i64>], factors: &[usize]) -> BTreeSet<usize> {
        let member = &self.nest.members[statement];
        // The variables after the counters count the steps from one instance to the other, along each loop.
        let (depth, steps) = (member.depth(), |at: usize| Expr::variable(member.depth() + at));
        let corner = |taken: &[i64]| {
            let moved = |counter: usize| {
                (0..directions.len()).fold(Expr::counter(counter), |sum, at| {
                    sum + steps(at) * (taken[at] * directions[at][counter])
                })
            };
            Vec::from_iter((0..depth).map(moved))
        };
        let mut in_one_block = Vec::from_iter(
            offsets(&vec![2; directions.len()])
                .iter()
                .map(|taken| member.domain.condition().with_counters(&corner(taken))),
        );
        let far = corner(&vec![1; directions.len()]);
        in_one_block.extend(far.into_iter().enumerate().map(|(at, value)| value.equals(Expr::variable(at))));
        for (at, &factor) in factors[..factors.len() - 1].iter().enumerate() {
            in_one_block.extend([steps(at), -steps(at)].map(|step| step.at_most(factor as i64 - 1)));
        }
        let accesses = member.distinct_accesses();
        let is_separable = |&array: &usize| {
            let own = Vec::from_iter(accesses.iter().filter(|access| access.array == array));
            let is_linear = |subscript: &Expr| !subscript.has(&|atom| matches!(atom, Atom::Apply(..)));
            let pairs = own.iter().flat_map(|one| own.iter().map(move |other| (one, other)));
            let meetings = pairs.filter(|(one, other)| one.writes && one != other);
            let meets =
                Expr::any(meetings.map(|(one, other)| same_element(&one.subscripts, &other.subscripts)));
            let is_empty = || {
                let condition = Expr::all(in_one_block.iter().cloned().chain([meets.clone()]));
                self.dependences.space.pairs([depth, depth + directions.len()], &condition)?.is_empty()
            };
            own.iter().all(|access| !access.writes || access.subscripts.iter().all(is_linear))
                && (meets.as_constant() == Some(0) || is_empty() == Some(true))
        };
        BTreeSet::from_iter(accesses.iter().map(|access| access.array))
            .into_iter()
            .filter(is_separable)
            .collect()
    }

    /// The loops from `at` inwards, for all the copies of the block.
    fn jammed(&mut self, chain: &Chain, at: usize, block: &Block) -> Vec<Code> {
        let (own, factor) = (&chain.loops[at], chain.jam.factors[at]);
        let copies = offsets(&Vec::from_iter(block.iter().map(|(_, _, factor)| *factor)));
        let in_copy = |value: &Expr, copy: &[i64]| {
            block.iter().zip(copy).fold(value.clone(), |value, ((variable, ..), &offset)| {
                value.with(&Atom::Variable(*variable), &(Expr::variable(*variable) + offset))
            })
        };
        let common = |bound: &Expr, operator| {
            Expr::apply(operator, copies.iter().map(|copy| in_copy(bound, copy)).collect())
        };
        let is_ragged = |bound: &Expr| copies.iter().any(|copy| in_copy(bound, copy) != *bound);
        let (mut code, mut lower, mut upper) =
            (Vec::new(), common(&own.lower, Operator::Max), common(&own.upper, Operator::Min));
        let has_rest = factor > 1 || is_ragged(&own.upper);
        if is_ragged(&own.lower) || has_rest {
            lower = self.named(lower, format!("{}_first", own.name), &mut code);
        }
        if is_ragged(&own.lower) {
            let upper = own.upper.clone().min_with(lower.clone() - 1);
            code.extend(self.apart(chain, at, block, Header { upper, ..own.clone() }));
        }
        if has_rest {
            let count = (upper - lower.clone() + 1).max_with(0.into());
            let whole = match factor as i64 {
                1 => count,
                factor => Expr::apply(Operator::Quotient(factor), vec![count]) * factor,
            };
            upper = self.named(lower.clone() + whole, format!("{}_rest", own.name), &mut code) - 1;
        }
        let header = Header { lower, upper: upper.clone(), step: factor as i64, lanes: None, ..own.clone() };
        if at + 1 == chain.loops.len() {
            let counters =
                |copy: &Vec<i64>| chain.counters.iter().map(|counter| in_copy(counter, copy)).collect();
            code.extend(self.innermost_of(chain, header, copies.iter().map(counters).collect()));
        } else {
            let wider = [block, &[(own.variable, own.name.clone(), factor)]].concat();
            code.push(Code::Loop(header, self.jammed(chain, at + 1, &wider)));
        }
        if has_rest {
            code.extend(self.apart(chain, at, block, Header { lower: upper + 1, ..own.clone() }));
        }
        code
    }

    fn named(&mut self, value: Expr, name: String, code: &mut Vec<Code>) -> Expr {
        if !value.has(&|atom| matches!(atom, Atom::Apply(..) | Atom::Variable(_))) {
            return value;
        }
        let variable = self.fresh();
        code.push(Code::Let(variable, name, value));
        Expr::variable(variable)
    }

    /// Runs that part of loop `at` for each copy of the block by itself. Its bounds name the copy as they name the block.
    fn apart(&mut self, chain: &Chain, at: usize, block: &Block, part: Header) -> Vec<Code> {
        let jammed =
            Vec::from_iter(block.iter().filter(|(_, _, factor)| *factor > 1).map(|own| (own, self.fresh())));
        let renamed = |value: &Expr| {
            jammed.iter().fold(value.clone(), |value, (own, copy)| {
                value.with(&Atom::Variable(own.0), &Expr::variable(*copy))
            })
        };
        let mut loops = Vec::from_iter(jammed.iter().map(|&((variable, name, factor), copy)| Header {
            variable: copy,
            name: format!("{name}_copy"),
            lower: Expr::variable(*variable),
            upper: Expr::variable(*variable) + (*factor as i64 - 1),
            step: 1,
            threads: None,
            lanes: None,
        }));
        for own in [part].iter().chain(&chain.loops[at + 1..]) {
            loops.push(Header {
                lower: renamed(&own.lower),
                upper: renamed(&own.upper),
                lanes: None,
                ..own.clone()
            });
        }
        let innermost = loops.remove(loops.len() - 1);
        let body = self.innermost_of(chain, innermost, vec![chain.counters.iter().map(renamed).collect()]);
        loops.into_iter().rfold(body, |body, header| vec![Code::Loop(header, body)])
    }

    fn innermost_of(&mut self, chain: &Chain, mut header: Header, copies: Vec<Vec<Expr>>) -> Vec<Code> {
        header.lanes = chain.jam.is_vector[usize::from(copies.len() > 1)].then(Vec::new);
        self.innermost(chain.statement, header, copies, (&chain.jam.separable, chain.jam.splits_sums))
    }
}

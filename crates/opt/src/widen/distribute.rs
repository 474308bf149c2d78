//! Splits a loop into several, so that a recurrence does not keep the other statements from taking lanes.
//!
//! A *statement* is an operation of the body that stores, or a carried value that is no induction, with all that it
//! is computed from. Statements on one cycle of dependences stay together (Allen and Kennedy, TOPLAS 1987).

use std::collections::BTreeSet;

use fugato_ir::{Builder, Function, Op, OpKind, Value};
use rustc_hash::FxHashMap;

use super::body::{Body, Visit, captured, with_inner};
use super::carried::is_induction;
use crate::analysis::alias::Aliases;
use crate::analysis::dependence::{Bytes, may_meet};
use crate::edit::{Copier, terminator};

const MOST_STATEMENTS: usize = 12;
const MOST_ACCESSES: usize = 24;
const MOST_LOOPS: usize = 3;

pub struct Distribution {
    op: Op,
    /// In the order in which they run.
    loops: Vec<Vec<Statement>>,
    /// Of the lanes that it loads and stores.
    pub narrowest_bits: u32,
}

#[derive(Clone)]
struct Statement {
    /// The place in the body of the operation that stores, or else the number of the carried value.
    root: Root,
    /// The places in the body of all that it needs.
    slice: BTreeSet<usize>,
    /// The carried values that it reads, inductions aside.
    reads: BTreeSet<usize>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Root {
    Store(usize),
    Carried(usize),
}

/// How one statement must follow another.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Order {
    Any,
    /// As lockstep keeps it.
    Forward,
    /// Against the order of the body, by way of a later iteration.
    Backward,
}

impl Distribution {
    /// None if the `For` `op` would stay one loop.
    pub fn plan(function: &Function, aliases: &mut Aliases, op: Op) -> Option<Self> {
        let body = Body::read(function, aliases, op)?;
        let statements = statements(function, aliases, op);
        let count = statements.len();
        ((2..=MOST_STATEMENTS).contains(&count) && body.accesses.len() <= MOST_ACCESSES).then_some(())?;
        let orders = orders(function, aliases, &body, &statements);
        let mut reaches =
            Vec::from_iter(orders.iter().map(|row| Vec::from_iter(row.iter().map(|&it| it != Order::Any))));
        for (via, from, to) in
            (0..count.pow(3)).map(|at| (at / count / count, at / count % count, at % count))
        {
            reaches[from][to] |= reaches[from][via] && reaches[via][to];
        }

        let is_free = |members: &[usize]| {
            let stays_simple = |&own: &usize| {
                statements[own].reads.is_empty()
                    && members.iter().all(|&other| orders[own][other] != Order::Backward)
            };
            let holds_loop = |&own: &usize| statements[own].holds_loop(function, op);
            members.iter().all(stays_simple) && !members.iter().any(holds_loop)
        };
        let (mut left, mut loops) = (Vec::from_iter(0..count), Vec::<Vec<usize>>::new());
        while let Some(&next) =
            left.iter().find(|&&own| left.iter().all(|&other| !reaches[other][own] || reaches[own][other]))
        {
            let cycle =
                Vec::from_iter(left.extract_if(.., |other| {
                    *other == next || (reaches[next][*other] && reaches[*other][next])
                }));
            match loops.last_mut() {
                Some(last) if is_free(&[&last[..], &cycle].concat()) => last.extend(cycle),
                _ => loops.push(cycle),
            }
        }
        ((2..=MOST_LOOPS).contains(&loops.len()) && loops.iter().any(|members| is_free(members)))
            .then_some(())?;
        let loops = loops
            .iter()
            .map(|members| members.iter().map(|&own| statements[own].clone()).collect())
            .collect();
        Some(Self {
            op,
            loops,
            narrowest_bits: body.accesses.iter().map(|visit| 8 * visit.size as u32).min()?,
        })
    }

    /// Appends the loops. Gives them, and what stands for the results of the original.
    pub fn emit(&self, builder: &mut Builder) -> (Vec<Op>, Vec<Value>) {
        let data = builder.function[self.op].clone();
        let OpKind::For(hints) = data.kind else { unreachable!("only a counted loop is planned") };
        let body = builder.function[data.regions[0]].clone();
        let (mut loops, mut results) = (Vec::new(), Vec::new());
        for statements in &self.loops {
            let is_own = |root: Root| statements.iter().any(|statement| statement.root == root);
            let made = builder.counted(hints, data.operands[0], &data.operands[1..]);
            builder.within(made, 0, |builder| {
                let mut copier = Copier::default();
                copier.bind(&body.parameters, &builder.parameters());
                for (at, &op) in body.ops.iter().enumerate() {
                    if is_own(Root::Store(at)) || !stores(builder.function, op) {
                        copier.copy(builder, op);
                    } else {
                        // Only another loop's statements use these, and they are dead here.
                        let results = builder.results(op);
                        let nothing =
                            Vec::from_iter(results.iter().map(|&it| builder.undefined(builder.ty(it))));
                        copier.bind(&results, &nothing);
                    }
                }
            });
            if results.is_empty() {
                results = builder.results(made);
            }
            for number in (0..results.len()).filter(|&number| is_own(Root::Carried(number))) {
                results[number] = builder.results(made)[number];
            }
            loops.push(made);
        }
        (loops, results)
    }
}

impl Statement {
    fn holds_loop(&self, function: &Function, op: Op) -> bool {
        let ops = &function[function[op].regions[0]].ops;
        self.slice.iter().any(|&at| with_inner(function, ops[at]).any(|inner| function[inner].kind.is_loop()))
    }

    fn needs(&self, other: &Self) -> bool {
        match other.root {
            Root::Store(at) => self.root != other.root && self.slice.contains(&at),
            Root::Carried(number) => self.reads.contains(&number),
        }
    }
}

fn stores(function: &Function, op: Op) -> bool {
    with_inner(function, op).any(|inner| matches!(function[inner].kind, OpKind::Store(_)))
}

fn statements(function: &Function, aliases: &Aliases, op: Op) -> Vec<Statement> {
    let region = function[op].regions[0];
    let (ops, carried) = (&function[region].ops, &function[region].parameters[1..]);
    let places: FxHashMap<Value, usize> = ops
        .iter()
        .enumerate()
        .flat_map(|(at, &op)| function[op].results.iter().map(move |&it| (it, at)))
        .collect();
    let is_data = |&number: &usize| !is_induction(function, &aliases.evolution.nest, carried[number]);
    let statement = |root: Root| {
        let mut statement = Statement { root, slice: BTreeSet::new(), reads: BTreeSet::new() };
        let mut pending = match root {
            Root::Store(at) => {
                statement.slice.insert(at);
                captured(function, ops[at])
            }
            Root::Carried(number) => vec![function[terminator(function, region)].operands[number]],
        };
        while let Some(value) = pending.pop() {
            statement.reads.extend(carried.iter().position(|&parameter| parameter == value).filter(is_data));
            if let Some(&at) = places.get(&value).filter(|&&at| statement.slice.insert(at)) {
                pending.extend(captured(function, ops[at]));
            }
        }
        statement
    };
    let roots = (0..ops.len()).filter(|&at| stores(function, ops[at])).map(Root::Store);
    roots
        .chain((0..carried.len()).filter(is_data).map(Root::Carried))
        .take(MOST_STATEMENTS + 1)
        .map(statement)
        .collect()
}

/// For each statement, how each other must follow it.
fn orders(
    function: &Function,
    aliases: &mut Aliases,
    body: &Body,
    statements: &[Statement],
) -> Vec<Vec<Order>> {
    let ops = &function[function[body.op].regions[0]].ops;
    let place =
        |visit: &Visit| ops.iter().position(|&op| with_inner(function, op).any(|inner| inner == visit.op));
    let visits = Vec::from_iter(body.accesses.iter().filter_map(|visit| Some((place(visit)?, visit))));
    let tied = |own: &Statement, other: &Statement| {
        if own.needs(other) || other.needs(own) { Order::Backward } else { Order::Any }
    };
    let mut orders = Vec::from_iter(
        statements.iter().map(|own| Vec::from_iter(statements.iter().map(|it| tied(own, it)))),
    );
    for &(first_place, first) in &visits {
        for &(second_place, second) in
            visits.iter().filter(|other| first.touch.writes || other.1.touch.writes)
        {
            let is_forward = first_place < second_place;
            let is_comparable = first.place.base == second.place.base
                && aliases.evolution.nest.is_invariant(first.place.base, body.op);
            let bytes = [first, second].map(|visit| Bytes { offset: &visit.place.offset, size: visit.size });
            let meets = aliases.may_overlap(first.touch.anywhere(), second.touch.anywhere())
                && (!is_comparable
                    || may_meet(
                        function,
                        &mut aliases.evolution,
                        body.op,
                        bytes,
                        i64::from(!is_forward)..=i64::MAX,
                    ));
            let holders = |place: usize| {
                (0..statements.len()).filter(move |&own| meets && statements[own].slice.contains(&place))
            };
            for (from, to) in
                holders(first_place).flat_map(|from| holders(second_place).map(move |to| (from, to)))
            {
                orders[from][to] =
                    orders[from][to].max(if is_forward { Order::Forward } else { Order::Backward });
            }
        }
    }
    orders
}

//! Steps 1 and 2: a small case of the nest, unrolled to its statement instances and their dependence graph.

use std::collections::{BTreeMap, BTreeSet};

use rustc_hash::{FxHashMap, FxHashSet};

use super::linear::dot;
use super::nest::{Domain, Nest};
use crate::expr::{Atom, Expr};
use crate::region::MOST_LOOPS;

/// The sides of the box that are tried. Loops are recognized from three iterations on.
const SIDES: [i64; 5] = [8, 7, 6, 4, 3];
const MOST_INSTANCES: usize = 9000;
/// A constant this large is a size, and one that is less than this from it belongs to the same size.
const LEAST_SIZE: i64 = 12;

pub type Point = [i64; MOST_LOOPS];

#[derive(Clone, Debug)]
pub struct Instance {
    pub statement: usize,
    pub point: Point,
}

/// From one instance to a later one. It stands for all edges between like instances that lie between it and others.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Edge {
    pub statements: [usize; 2],
    pub points: [Point; 2],
}

impl Edge {
    /// How much later its end is than its start, where `date` gives a statement's function.
    pub fn distance<'e>(&self, date: impl Fn(usize) -> &'e Expr) -> i64 {
        let [from, to] = [0, 1].map(|end| date(self.statements[end]).evaluate(&self.points[end], &[]));
        to - from
    }

    pub fn along(&self, rows: [&[i64]; 2]) -> i64 {
        dot(rows[1], &self.points[1]) - dot(rows[0], &self.points[0])
    }

    pub fn is_within(&self, group: &[usize]) -> bool {
        self.statements.iter().all(|statement| group.contains(statement))
    }
}

pub struct Sample {
    pub parameters: Vec<i64>,
    /// Large constants, and what stands for each.
    pub shrunk: BTreeMap<i64, i64>,
    pub instances: Vec<Instance>,
    pub dependences: Vec<Edge>,
    /// Between instances of two statements that touch one element, each with its array's number of subscripts.
    pub reuses: Vec<(Edge, usize)>,
}

impl Sample {
    /// None if even the smallest box has too many instances.
    pub fn new(nest: &Nest) -> Option<Self> {
        let mut sample = SIDES.into_iter().find_map(|side| Self::unrolled(nest, side))?;
        sample.connect(nest);
        Some(sample)
    }

    fn unrolled(nest: &Nest, side: i64) -> Option<Self> {
        let mut sample = Self {
            parameters: vec![side; nest.usual.len()],
            shrunk: shrink_constants(nest, side),
            instances: Vec::new(),
            dependences: Vec::new(),
            reuses: Vec::new(),
        };
        // A parameter that is a lower bound or an offset must be smaller, or some loops would not run.
        let mut best = sample.enumerate(nest)?;
        for at in 0..nest.usual.len() {
            sample.parameters[at] = 1;
            match sample.enumerate(nest).filter(|other| other.len() > best.len()) {
                Some(better) => best = better,
                None => sample.parameters[at] = side,
            }
        }
        let order = nest.source_order();
        best.sort_by_cached_key(|it| {
            Vec::from_iter(order[it.statement].iter().map(|date| date.evaluate(&it.point, &[])))
        });
        Some(Self { instances: best, ..sample })
    }

    fn small(&self, value: &Expr) -> Expr {
        let shrunk = self.shrunk.get(&value.constant.abs()).map(|small| small * value.constant.signum());
        let atom = |atom: &Atom| match atom {
            Atom::Apply(operator, operands) => {
                Expr::apply(*operator, operands.iter().map(|it| self.small(it)).collect())
            }
            Atom::Parameter(at) => self.parameters[*at].into(),
            _ => atom.clone().into(),
        };
        value
            .terms
            .iter()
            .fold(shrunk.unwrap_or(value.constant).into(), |sum, (own, &factor)| sum + atom(own) * factor)
    }

    fn enumerate(&self, nest: &Nest) -> Option<Vec<Instance>> {
        let mut all = Vec::new();
        for (statement, member) in nest.members.iter().enumerate() {
            let Domain { loops, conditions } = &member.domain;
            let mut points = vec![Point::default()];
            for (depth, own) in loops.iter().enumerate() {
                let (lower, upper) = (self.small(&own.lower), self.small(&own.upper));
                let extend = |outer: Point| {
                    (lower.evaluate(&outer, &[])..=upper.evaluate(&outer, &[])).map(move |value| {
                        let mut point = outer;
                        point[depth] = value;
                        point
                    })
                };
                points = points.into_iter().flat_map(extend).take(MOST_INSTANCES + 1).collect();
                (all.len() + points.len() <= MOST_INSTANCES).then_some(())?;
            }
            let condition = self.small(&Expr::all(conditions.iter().cloned()));
            points.retain(|point| condition.evaluate(point, &[]) != 0);
            all.extend(points.into_iter().map(|point| Instance { statement, point }));
        }
        Some(all)
    }

    fn connect(&mut self, nest: &Nest) {
        /// Each by the numbers of an instance and of its access.
        #[derive(Default)]
        struct History {
            writer: Option<(usize, usize)>,
            readers: Vec<(usize, usize)>,
            first_by_statement: BTreeMap<usize, (usize, usize)>,
        }
        let mut accesses = Vec::from_iter(nest.members.iter().map(|member| member.distinct_accesses()));
        accesses
            .iter_mut()
            .flatten()
            .flat_map(|access| &mut access.subscripts)
            .for_each(|it| *it = self.small(it));
        let mut histories: FxHashMap<(usize, Vec<i64>), History> = FxHashMap::default();
        // By whether they are reuses, their statements and their accesses.
        let mut families: BTreeMap<(bool, [usize; 2], [usize; 2]), Vec<Edge>> = BTreeMap::new();
        for (number, instance) in self.instances.iter().enumerate() {
            for (at, access) in accesses[instance.statement].iter().enumerate() {
                let mut link = |is_reuse: bool, &(other, its_access): &(usize, usize)| {
                    let from = &self.instances[other];
                    let edge = Edge {
                        statements: [from.statement, instance.statement],
                        points: [from.point, instance.point],
                    };
                    if other != number {
                        families.entry((is_reuse, edge.statements, [its_access, at])).or_default().push(edge);
                    }
                };
                let element = access.subscripts.iter().map(|it| it.evaluate(&instance.point, &[])).collect();
                let history = histories.entry((access.array, element)).or_default();
                history.writer.iter().for_each(|writer| link(false, writer));
                let others =
                    history.first_by_statement.iter().filter(|(other, _)| **other != instance.statement);
                others.for_each(|(_, toucher)| link(true, toucher));
                history.first_by_statement.entry(instance.statement).or_insert((number, at));
                if access.writes {
                    history.readers.drain(..).for_each(|reader| link(false, &reader));
                    history.writer = Some((number, at));
                } else {
                    history.readers.push((number, at));
                }
            }
        }
        for ((is_reuse, [statement, _], [access, _]), edges) in families {
            match is_reuse {
                true => self.reuses.extend(
                    outermost(edges)
                        .into_iter()
                        .map(|edge| (edge, accesses[statement][access].subscripts.len())),
                ),
                false => self.dependences.extend(outermost(edges)),
            }
        }
        self.dependences.sort();
        self.dependences.dedup();
    }
}

/// Drops edges that lie halfway between two others. A regular order is linear, so it keeps them if it keeps those.
fn outermost(mut edges: Vec<Edge>) -> Vec<Edge> {
    const NEIGHBOURS_TRIED: usize = 6;
    edges.sort();
    edges.dedup();
    let all: FxHashSet<[Point; 2]> = edges.iter().map(|edge| edge.points).collect();
    let mirrored = |own: &Edge, other: &Edge| -> [Point; 2] {
        [0, 1].map(|end| std::array::from_fn(|at| 2 * own.points[end][at] - other.points[end][at]))
    };
    loop {
        let is_outer = |&at: &usize| {
            !edges[at.saturating_sub(NEIGHBOURS_TRIED)..at]
                .iter()
                .any(|other| all.contains(&mirrored(&edges[at], other)))
        };
        let kept = Vec::from_iter((0..edges.len()).filter(is_outer).map(|at| edges[at]));
        if kept.len() == edges.len() {
            return kept;
        }
        edges = kept;
    }
}

/// Sizes that are written as numbers become small too, and keep their distances from those next to them.
fn shrink_constants(nest: &Nest, side: i64) -> BTreeMap<i64, i64> {
    fn gather(value: &Expr, found: &mut BTreeSet<i64>) {
        found.insert(value.constant.abs());
        for atom in value.terms.keys() {
            if let Atom::Apply(_, operands) = atom {
                operands.iter().for_each(|operand| gather(operand, found));
            }
        }
    }
    let mut found = BTreeSet::new();
    for member in &nest.members {
        let bounds = member.domain.loops.iter().flat_map(|own| [&own.lower, &own.upper]);
        let subscripts = member.accesses().flat_map(|access| &access.subscripts);
        bounds.chain(&member.domain.conditions).chain(subscripts).for_each(|value| gather(value, &mut found));
    }
    let (mut shrunk, mut greatest) = (BTreeMap::new(), i64::MAX);
    for &constant in found.range(LEAST_SIZE..).rev() {
        if greatest - constant >= side / 2 {
            greatest = constant;
        }
        shrunk.insert(constant, side - 1 - (greatest - constant));
    }
    shrunk
}

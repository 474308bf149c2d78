//! A region as a list of statements, each with its own loops and conditions.

use std::collections::BTreeSet;

use super::scalars::{self, for_each_statement};
use crate::expr::{Atom, Expr, Operator};
use crate::region::{Access, Array, Loop, Node, Piece, Region, Statement};

/// A size that is not known is taken to be this.
pub const USUAL_SIZE: i64 = 1000;
/// An innermost loop of so few iterations becomes part of its statement, while that has at most so many accesses.
const MOST_UNROLLED: i64 = 5;
const MOST_UNROLLED_ACCESSES: usize = 96;

/// For each statement, the dates of an instance, from the most significant. All lists are equally long.
pub type Schedule = Vec<Vec<Expr>>;

#[derive(Clone, Debug, Default)]
pub struct Domain {
    pub loops: Vec<Loop>,
    pub conditions: Vec<Expr>,
}

#[derive(Clone, Debug)]
pub struct Member {
    pub domain: Domain,
    pub statement: Statement,
    /// Its place in the source, before each of its loops and after the last.
    pub positions: Vec<usize>,
    /// The temporaries that live only within one instance. `Piece::Access` still names them, but nothing else does.
    pub private: BTreeSet<usize>,
}

pub struct Nest<'r> {
    pub region: &'r Region,
    /// Those of the region, and then the live ranges of its temporaries.
    pub arrays: Vec<Array>,
    /// For an array with a flat subscript that has been split, what each part is multiplied by.
    pub strides: Vec<Vec<Expr>>,
    pub members: Vec<Member>,
    /// Each must hold all over its domain.
    pub requirements: Vec<(Domain, Expr)>,
    pub usual: Vec<i64>,
}

impl Domain {
    pub fn depth(&self) -> usize {
        self.loops.len()
    }

    pub fn condition(&self) -> Expr {
        let within = |(depth, own): (usize, &Loop)| {
            let each = |bound: &Expr, operator| match bound.as_applied() {
                Some((found, parts)) if found == operator => {
                    parts.iter().map(|it| it.clone() + bound.constant).collect()
                }
                _ => vec![bound.clone()],
            };
            let above =
                each(&own.lower, Operator::Max).into_iter().map(move |it| it.at_most(Expr::counter(depth)));
            above.chain(
                each(&own.upper, Operator::Min).into_iter().map(move |it| Expr::counter(depth).at_most(it)),
            )
        };
        Expr::all(self.loops.iter().enumerate().flat_map(within).chain(self.conditions.iter().cloned()))
    }

    /// A bound on the value that has no counters. The value must rise or fall with each.
    pub fn extreme(&self, value: &Expr, is_upper: bool) -> Expr {
        value.terms.iter().fold(value.constant.into(), |sum, (atom, &factor)| {
            let is_upper = is_upper == (factor > 0);
            let bound = match atom {
                Atom::Counter(depth) if is_upper => self.extreme(&self.loops[*depth].upper, true),
                Atom::Counter(depth) => self.extreme(&self.loops[*depth].lower, false),
                Atom::Apply(operator, operands) => {
                    Expr::apply(*operator, operands.iter().map(|it| self.extreme(it, is_upper)).collect())
                }
                _ => atom.clone().into(),
            };
            sum + bound * factor
        })
    }

    /// The most iterations of the loop at that depth.
    pub fn extent(&self, depth: usize) -> Expr {
        let own = &self.loops[depth];
        self.extreme(&(own.upper.clone() - own.lower.clone()), true) + 1
    }
}

impl Member {
    pub fn depth(&self) -> usize {
        self.domain.depth()
    }

    /// Those that other instances can see.
    pub fn accesses(&self) -> impl Iterator<Item = &Access> + Clone {
        self.statement.accesses.iter().filter(|access| !self.private.contains(&access.array))
    }

    /// The same, with those of one element joined.
    pub fn distinct_accesses(&self) -> Vec<Access> {
        let mut found: Vec<Access> = Vec::new();
        for access in self.accesses() {
            match found.iter_mut().find(|it| (it.array, &it.subscripts) == (access.array, &access.subscripts))
            {
                Some(known) => {
                    (known.reads, known.writes) =
                        (known.reads || access.reads, known.writes || access.writes);
                }
                None => found.push(access.clone()),
            }
        }
        found
    }
}

impl<'r> Nest<'r> {
    pub fn new(region: &'r Region) -> Self {
        let (mut body, mut arrays, mut most_subscripts) = (region.body.clone(), region.arrays.clone(), 1);
        for_each_statement(&mut body, &mut |statement| {
            let rank = |access: &Access| {
                access.subscripts.len() + usize::from(access.subscripts.iter().any(Expr::has_products))
            };
            most_subscripts = statement.accesses.iter().map(rank).fold(most_subscripts, usize::max);
        });
        body = unroll_short_loops(body, 0);
        scalars::separate(&mut body, &mut arrays, most_subscripts);
        Self::of_body(region, body, arrays)
    }

    /// With the region's own statements, one for one.
    pub fn as_written(region: &'r Region) -> Self {
        Self::of_body(region, region.body.clone(), region.arrays.clone())
    }

    fn of_body(region: &'r Region, body: Vec<Node>, arrays: Vec<Array>) -> Self {
        let mut nest = Self {
            region,
            strides: vec![Vec::new(); arrays.len()],
            arrays,
            members: Vec::new(),
            requirements: Vec::new(),
            usual: region.parameters.iter().map(|parameter| parameter.value.unwrap_or(USUAL_SIZE)).collect(),
        };
        nest.flatten(body, &mut Domain::default(), &mut vec![0]);
        nest.find_private();
        for (array, strides) in
            Vec::from_iter(nest.expanded().map(|(_, access)| (access.array, nest.layout(access.array))))
        {
            nest.strides[array] = strides[1..].to_vec();
        }
        nest
    }

    fn flatten(&mut self, nodes: Vec<Node>, domain: &mut Domain, positions: &mut Vec<usize>) {
        for node in nodes {
            match node {
                Node::Loop(own, body) => {
                    domain.loops.push(own);
                    positions.push(0);
                    self.flatten(body, domain, positions);
                    positions.pop();
                    domain.loops.pop();
                }
                Node::If(condition, body) => {
                    domain.conditions.push(condition);
                    self.flatten(body, domain, positions);
                    domain.conditions.pop();
                    continue;
                }
                Node::Statement(statement) => self.members.push(Member {
                    domain: domain.clone(),
                    statement,
                    positions: positions.clone(),
                    private: BTreeSet::new(),
                }),
                Node::Require(condition) => {
                    self.requirements.push((domain.clone(), condition));
                    continue;
                }
                Node::Declare(_) => continue,
            }
            positions[domain.depth()] += 1;
        }
    }

    fn find_private(&mut self) {
        for range in self.region.arrays.len()..self.arrays.len() {
            let users =
                self.members.iter_mut().filter(|it| it.accesses().any(|access| access.array == range));
            let [only] = &mut Vec::from_iter(users)[..] else { continue };
            // Within a further loop, a value may pass from one instance to the next.
            let innermost = only.depth().checked_sub(1).map(Expr::counter);
            if only
                .accesses()
                .any(|access| access.array == range && access.subscripts.last() == innermost.as_ref())
            {
                only.private.insert(range);
            }
        }
    }

    /// The live ranges that need storage of their own, each with an access to it and that one's statement.
    pub fn expanded(&self) -> impl Iterator<Item = (&Member, &Access)> {
        (self.region.arrays.len()..self.arrays.len()).filter_map(|range| self.accesses_to(range).next())
    }

    pub fn accesses_to(&self, array: usize) -> impl Iterator<Item = (&Member, &Access)> + Clone {
        let all =
            self.members.iter().flat_map(|member| member.accesses().map(move |access| (member, access)));
        all.filter(move |(_, access)| access.array == array)
    }

    /// The least value of each subscript of an expanded temporary. Other arrays start at zero.
    pub fn origins(&self, array: usize) -> Vec<Expr> {
        let Some((member, access)) = self.accesses_to(array).next() else { return Vec::new() };
        let origin =
            |it| if array < self.region.arrays.len() { 0.into() } else { member.domain.extreme(it, false) };
        access.subscripts.iter().map(origin).collect()
    }

    /// The number of elements of an expanded temporary, and then the stride of each subscript.
    pub fn layout(&self, range: usize) -> Vec<Expr> {
        let mut sizes = vec![Expr::from(1)];
        if let Some((member, access)) = self.accesses_to(range).next() {
            for (subscript, origin) in access.subscripts.iter().zip(self.origins(range)).rev() {
                sizes.insert(0, (member.domain.extreme(subscript, true) - origin + 1).times(&sizes[0]));
            }
        }
        sizes
    }

    /// The pairs of arrays whose overlap would make a dependence.
    pub fn possible_overlaps(&self) -> Vec<[usize; 2]> {
        let count = self.region.arrays.len();
        let matters = |pair: &[usize; 2]| {
            self.arrays[pair[0]].storage.may_overlap(self.arrays[pair[1]].storage)
                && pair.iter().all(|&array| self.accesses_to(array).next().is_some())
                && pair.iter().any(|&array| self.accesses_to(array).any(|(_, access)| access.writes))
        };
        (0..count)
            .flat_map(|first| (first + 1..count).map(move |second| [first, second]))
            .filter(matters)
            .collect()
    }

    pub fn source_order(&self) -> Schedule {
        let dates = |member: &Member| {
            let pairs = member
                .positions
                .iter()
                .enumerate()
                .map(|(depth, &at)| [(at as i64).into(), Expr::counter(depth)]);
            pairs.flatten().take(2 * member.depth() + 1).collect()
        };
        padded(self.members.iter().map(dates).collect())
    }

    /// The condition that the parameters which have values have those.
    pub fn known_sizes(&self) -> Expr {
        let known = self.region.parameters.iter().enumerate();
        Expr::all(
            known
                .filter_map(|(at, parameter)| Some(Expr::from(Atom::Parameter(at)).equals(parameter.value?))),
        )
    }

    /// How many iterations each of a statement's loops is taken to have.
    pub fn usual_extents(&self, member: &Member) -> Vec<f64> {
        let extent = |depth| member.domain.extent(depth).evaluate(&[], &self.usual);
        // Between two unknown bounds there is not just one iteration.
        let is_unknown = |depth| {
            member.domain.extent(depth).terms.keys().filter(|it| matches!(it, Atom::Parameter(_))).count() > 1
        };
        let usual = |depth| {
            if is_unknown(depth) && extent(depth) < MOST_UNROLLED { USUAL_SIZE } else { extent(depth) }
        };
        (0..member.depth()).map(|depth| usual(depth).max(1) as f64).collect()
    }
}

pub fn padded(mut schedule: Schedule) -> Schedule {
    let length = schedule.iter().map(Vec::len).max().unwrap_or(0);
    schedule.iter_mut().for_each(|dates| dates.resize(length, 0.into()));
    schedule
}

/// The taps of a small filter would otherwise be the innermost loops of every legal order.
fn unroll_short_loops(nodes: Vec<Node>, depth: usize) -> Vec<Node> {
    let unroll = |node| match node {
        Node::Loop(own, body) => {
            let body = unroll_short_loops(body, depth + 1);
            let trips = (own.upper.clone() - own.lower.clone() + 1).as_constant().unwrap_or(0);
            match &body[..] {
                [Node::Statement(statement)]
                    if depth > 0
                        && (1..=MOST_UNROLLED).contains(&trips)
                        && trips as usize * statement.accesses.len() <= MOST_UNROLLED_ACCESSES
                        && !statement
                            .text
                            .iter()
                            .any(|piece| matches!(piece, Piece::Text(text) if text.contains('{'))) =>
                {
                    let copy = |at| {
                        statement.map_integers(|it| it.with(&Atom::Counter(depth), &(own.lower.clone() + at)))
                    };
                    let mut whole = copy(0);
                    (1..trips).for_each(|at| whole.append(copy(at)));
                    Node::Statement(whole)
                }
                _ => Node::Loop(own, body),
            }
        }
        Node::If(condition, body) => Node::If(condition, unroll_short_loops(body, depth)),
        _ => node,
    };
    nodes.into_iter().map(unroll).collect()
}

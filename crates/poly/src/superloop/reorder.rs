//! Step 3: reorders the instances of the small case on their dependence graph.
//!
//! Groups of instances are parted by statements or cut into slices, again and again, until each is one instance. Fusion
//! is a cut through several statements, fission a parting, and interchange and skewing are the directions of cuts. Cuts
//! that all keep the same edges form a band, which can be tiled. Packs are cut last, so they end up side by side.

use super::graph::{strong_parts, within};
use super::linear::Equations;
use super::nest::{Member, Nest};
use super::sample::{Edge, Sample};
use super::slicing::Slicer;
use crate::expr::{Atom, Expr};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fusion {
    /// Statements that share data stay together for one cut into threads.
    Threads,
    Never,
    Always,
}

#[derive(Clone, Copy, Debug)]
pub struct Strategy {
    pub fusion: Fusion,
    pub skews: bool,
}

impl Strategy {
    pub fn all() -> impl Iterator<Item = Self> {
        let fusions = [Fusion::Threads, Fusion::Never, Fusion::Always];
        [false, true].into_iter().flat_map(move |skews| fusions.map(|fusion| Self { fusion, skews }))
    }
}

/// The numbers of the instances in their new order, each with the parts and slices that it lies in.
pub type Order = Vec<(usize, Vec<i64>)>;

struct Reorderer<'a> {
    nest: &'a Nest<'a>,
    sample: &'a Sample,
    strategy: Strategy,
    packs: Vec<Option<usize>>,
    cuts: Vec<Equations>,
    has_threads: Vec<bool>,
    dates: Vec<Vec<Expr>>,
}

/// None if some group can be neither parted nor cut.
pub fn reorder(nest: &Nest, sample: &Sample, strategy: Strategy) -> Option<Order> {
    let count = nest.members.len();
    let mut reorderer = Reorderer {
        nest,
        sample,
        strategy,
        packs: (0..count)
            .map(|statement| pack_counter(sample, statement, &nest.members[statement]))
            .collect(),
        cuts: nest.members.iter().map(|member| Equations::new(member.depth())).collect(),
        has_threads: vec![false; count],
        dates: vec![Vec::new(); count],
    };
    reorderer.order(&Vec::from_iter(0..count), &sample.dependences, &sample.dependences)?;
    let mut order = Vec::from_iter(sample.instances.iter().enumerate().map(|(number, instance)| {
        let dates = reorderer.dates[instance.statement].iter();
        (number, Vec::from_iter(dates.map(|date| date.evaluate(&instance.point, &[]))))
    }));
    order.sort_by(|first, second| first.1.cmp(&second.1));
    Some(order)
}

/// The counter along which neighbouring instances have the most adjacent accesses, and best are independent too.
fn pack_counter(sample: &Sample, statement: usize, member: &Member) -> Option<usize> {
    let merit = |counter: usize| {
        let of_access = |subscripts: &[Expr]| {
            let steps =
                Vec::from_iter(subscripts.iter().map(|it| it.factor_of(&Atom::Counter(counter)).abs()));
            match steps.iter().position(|&step| step != 0) {
                None => 0,
                Some(at) if at + 1 == steps.len() && steps[at] == 1 => 1,
                Some(_) => -2,
            }
        };
        let joins_neighbours = |edge: &Edge| {
            edge.statements == [statement; 2]
                && (0..member.depth()).all(|at| (edge.points[0][at] == edge.points[1][at]) != (at == counter))
        };
        let adjacency: i64 =
            member.distinct_accesses().iter().map(|access| of_access(&access.subscripts)).sum();
        2 * adjacency - i64::from(sample.dependences.iter().any(joins_neighbours))
    };
    (0..member.depth()).max_by_key(|&counter| merit(counter))
}

impl Reorderer<'_> {
    /// `open` are the edges that no cut has served yet, and `band` those that none had when the band began.
    fn order(&mut self, group: &[usize], open: &[Edge], band: &[Edge]) -> Option<()> {
        if let [only] = *group
            && self.slicer(open).uncut(only) == 0
        {
            return Some(());
        }
        for edges in [band, open] {
            let parts = self.part(group, edges);
            if parts.len() > 1 {
                return (0..).zip(parts).try_for_each(|(position, part): (i64, _)| {
                    part.iter().for_each(|&statement| self.dates[statement].push(position.into()));
                    self.order(&part, &within(open, &part), &within(edges, &part))
                });
            }
            let Some(slicing) = self.slicer(edges).best(group) else { continue };
            let stays = |edge: &Edge| edge.distance(|statement| &slicing.dates[&statement]) == 0;
            let open = Vec::from_iter(open.iter().copied().filter(stays));
            for (statement, date) in slicing.dates {
                self.cuts[statement].add(&date.row(self.nest.members[statement].depth()));
                self.has_threads[statement] |= slicing.is_threads;
                self.dates[statement].push(date);
            }
            return self.order(group, &open, edges);
        }
        None
    }

    fn slicer<'s>(&'s self, edges: &'s [Edge]) -> Slicer<'s> {
        let Self { nest, sample, packs, cuts, strategy, .. } = self;
        Slicer { nest, sample, packs, cuts, skews: strategy.skews, edges }
    }

    /// The strongly connected parts, with neighbours joined where the strategy fuses them.
    fn part(&self, group: &[usize], edges: &[Edge]) -> Vec<Vec<usize>> {
        let mut parts: Vec<Vec<usize>> = Vec::new();
        for next in strong_parts(group, edges) {
            match parts.last_mut().filter(|last| self.fuses(last, &next, edges)) {
                Some(last) => last.extend(next),
                None => parts.push(next),
            }
        }
        parts
    }

    fn fuses(&self, first: &[usize], second: &[usize], edges: &[Edge]) -> bool {
        let (slicer, both) = (self.slicer(edges), [first, second].concat());
        let joins = |(edge, _): &(Edge, usize)| {
            edge.is_within(&both) && !edge.is_within(first) && !edge.is_within(second)
        };
        let is_wanted = match self.strategy.fusion {
            Fusion::Threads => !self.has_threads[first[0]],
            Fusion::Never => false,
            Fusion::Always => true,
        };
        let slicing =
            (is_wanted && self.sample.reuses.iter().any(joins)).then(|| slicer.best(&both)).flatten();
        slicing.is_some_and(|slicing| {
            let is_cut = |&statement: &usize| {
                self.cuts[statement]
                    .is_independent(&slicing.dates[&statement].row(self.nest.members[statement].depth()))
            };
            let keeps_threads = slicing.is_threads && !slicing.breaks_packs;
            first.iter().any(is_cut)
                && second.iter().any(is_cut)
                && (keeps_threads || self.strategy.fusion == Fusion::Always)
        })
    }
}

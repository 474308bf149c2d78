//! Step 6, and all else that is decided at symbolic sizes: dependences, legality, and the conditions for both.
//!
//! Two instances depend on each other if they touch one element and one of them may write it. None means that isl
//! has reached its limit.

use super::nest::{Domain, Member, Nest, Schedule};
use crate::Ast;
use crate::expr::{Atom, Expr};
use crate::isl::{Context, Set};

/// Writes sets in isl's notation.
pub struct Space {
    pub context: Context,
    parameters: String,
}

fn names(letter: &str, count: usize) -> String {
    Vec::from_iter((0..count).map(|at| format!("{letter}{at}"))).join(", ")
}

/// The same expression of the later instance of a pair, whose counters are variables.
pub fn later(value: &Expr) -> Expr {
    value.substitute(&|atom| if let Atom::Counter(at) = atom { Some(Expr::variable(*at)) } else { None })
}

impl Space {
    pub fn new(nest: &Nest, most_operations: u32) -> Option<Self> {
        let parameters = format!("[{}] ->", names("p", nest.region.parameters.len()));
        Some(Self { context: Context::new(most_operations)?, parameters })
    }

    pub fn parameters(&self, condition: &Expr) -> Option<Set<'_>> {
        self.context.set(&format!("{} {{ : {} }}", self.parameters, condition.holds_for_isl("i")))
    }

    /// So many counters, and then so many variables.
    pub fn pairs(&self, [counters, variables]: [usize; 2], condition: &Expr) -> Option<Set<'_>> {
        let both = [names("i", counters), names("v", variables)].join(if counters * variables > 0 {
            ", "
        } else {
            ""
        });
        self.context.set(&format!("{} {{ [{both}] : {} }}", self.parameters, condition.holds_for_isl("i")))
    }

    pub fn points(&self, domain: &Domain, condition: &Expr) -> Option<Set<'_>> {
        self.pairs([domain.depth(), 0], &Expr::all([domain.condition(), condition.clone()]))
    }

    fn values(&self, domain: &Domain, value: &Expr) -> Option<Set<'_>> {
        let condition =
            Expr::all([domain.condition(), value.clone().equals(Expr::variable(0))]).holds_for_isl("i");
        let bound = if domain.depth() == 0 {
            condition
        } else {
            format!("exists ({} : {condition})", names("i", domain.depth()))
        };
        self.context.set(&format!("{} {{ [v0] : {bound} }}", self.parameters))
    }

    fn union(&self, parts: impl Iterator<Item = String>) -> String {
        format!("{} {{ {} }}", self.parameters, Vec::from_iter(parts).join("; "))
    }

    /// The sizes that new code is for: those that meet the requirements, and at which the usual statements run.
    pub fn sizes(&self, nest: &Nest) -> Option<Set<'_>> {
        let usual = (0..).zip(&nest.usual).map(|(at, &value)| Expr::from(Atom::Parameter(at)).equals(value));
        let (usual, mut sizes) = (self.parameters(&Expr::all(usual))?, self.parameters(&1.into())?);
        for member in &nest.members {
            let runs = self.points(&member.domain, &1.into())?.parameters()?;
            if !runs.intersect(&usual)?.is_empty()? {
                sizes = sizes.intersect(&runs)?;
            }
        }
        for (domain, condition) in &nest.requirements {
            sizes = sizes.subtract(&self.points(domain, &condition.negated())?.parameters()?)?;
        }
        Some(sizes)
    }

    /// The least and the greatest first subscript of an array that has any.
    pub fn range(&self, nest: &Nest, array: usize, sizes: &Set) -> Option<[Expr; 2]> {
        let mut all = self.pairs([0, 1], &0.into())?;
        for (member, access) in nest.accesses_to(array) {
            all = all.union(&self.values(&member.domain, &access.subscripts[0])?)?;
        }
        if all.is_empty()? { Some([0.into(), (-1).into()]) } else { all.range(sizes) }
    }

    /// Step 7.
    pub fn generate(&self, nest: &Nest, schedule: &Schedule, sizes: &Set) -> Option<Vec<Ast>> {
        let maps = nest.members.iter().zip(schedule).enumerate().map(|(number, (member, dates))| {
            let dates = Vec::from_iter(dates.iter().map(|date| date.for_isl("i"))).join(", ");
            let condition = member.domain.condition().holds_for_isl("i");
            format!("S{number}[{}] -> [{dates}] : {condition}", names("i", member.depth()))
        });
        self.context.generate(sizes, &self.union(maps))
    }

    /// What isl's own scheduler proposes, in its notation.
    pub fn propose(&self, nest: &Nest, fuses: bool) -> Option<String> {
        let tuple =
            |number: usize, letter| format!("S{number}[{}]", names(letter, nest.members[number].depth()));
        let domains = nest.members.iter().enumerate().map(|(number, member)| {
            format!("{} : {}", tuple(number, "i"), member.domain.condition().holds_for_isl("i"))
        });
        let dependences = conflicts(nest).map(|([from, to], condition)| {
            format!("{} -> {} : {}", tuple(from, "i"), tuple(to, "v"), condition.holds_for_isl("i"))
        });
        self.context.schedule(&self.union(domains), &self.union(dependences), fuses)
    }
}

/// For each pair of statements, the condition that an instance of the second may depend on one of the first.
fn conflicts<'n>(nest: &'n Nest) -> impl Iterator<Item = ([usize; 2], Expr)> + 'n {
    let count = nest.members.len();
    let pairs = (0..count).flat_map(move |from| (0..count).map(move |to| [from, to]));
    pairs.filter_map(|pair| {
        let [first, second] = pair.map(|number| &nest.members[number]);
        let (earlier, following) = (first.distinct_accesses(), second.distinct_accesses());
        let accesses = earlier.iter().flat_map(|one| following.iter().map(move |other| (one, other)));
        let meetings =
            accesses.filter(|(one, other)| one.array == other.array && (one.writes || other.writes));
        let meets = Expr::any(meetings.map(|(one, other)| same_element(&one.subscripts, &other.subscripts)));
        let domains = [first.domain.condition(), later(&second.domain.condition())];
        let condition = Expr::all([meets, comes_before(first, second)].into_iter().chain(domains));
        (condition.as_constant() != Some(0)).then_some((pair, condition))
    })
}

pub fn same_element(earlier: &[Expr], following: &[Expr]) -> Expr {
    Expr::all(earlier.iter().zip(following).map(|(one, other)| one.clone().equals(later(other))))
}

fn comes_before(first: &Member, second: &Member) -> Expr {
    let shared =
        first.positions.iter().zip(&second.positions).take_while(|(one, other)| one == other).count();
    let shared = shared.min(first.depth()).min(second.depth());
    let same_until = |depth: usize| (0..depth).map(|at| Expr::counter(at).equals(Expr::variable(at)));
    let by_loop =
        |depth| Expr::all(same_until(depth).chain([Expr::counter(depth).at_most(Expr::variable(depth) - 1)]));
    let by_text = (first.positions < second.positions).then(|| Expr::all(same_until(shared)));
    Expr::any((0..shared).map(by_loop).chain(by_text))
}

pub struct Dependences<'s> {
    pub space: &'s Space,
    nest: &'s Nest<'s>,
    pairs: Vec<([usize; 2], Set<'s>)>,
}

/// What a schedule does to the dependences.
pub enum Verdict {
    /// An instance of the second statement would no longer follow one of the first that it depends on.
    Illegal([usize; 2]),
    /// For each statement and each date, whether the loop over that date carries a dependence of the statement.
    Legal(Vec<Vec<bool>>),
}

impl<'s> Dependences<'s> {
    pub fn new(space: &'s Space, nest: &'s Nest) -> Option<Self> {
        let mut pairs = Vec::new();
        for (pair, condition) in conflicts(nest) {
            let depths = pair.map(|number| nest.members[number].depth());
            // The union drops the parts that are empty, and joins the rest.
            let set = space.pairs(depths, &condition)?.union(&space.pairs(depths, &0.into())?)?;
            if !set.is_empty()? {
                pairs.push((pair, set));
            }
        }
        Some(Self { space, nest, pairs })
    }

    pub fn judge(&self, schedule: &Schedule) -> Option<Verdict> {
        let mut carried = Vec::from_iter(schedule.iter().map(|dates| vec![false; dates.len()]));
        'pairs: for (pair @ [from, to], set) in &self.pairs {
            let depths = pair.map(|number| self.nest.members[number].depth());
            let mut open = set.intersect(set)?;
            for (at, (first, second)) in schedule[*from].iter().zip(&schedule[*to]).enumerate() {
                let distance = later(second) - first.clone();
                if distance.as_constant() == Some(0) {
                    continue;
                }
                let part = |condition: Expr| open.intersect(&self.space.pairs(depths, &condition)?);
                if !part(distance.clone().at_most(-1))?.is_empty()? {
                    return Some(Verdict::Illegal(*pair));
                }
                if !part(Expr::from(1).at_most(distance.clone()))?.is_empty()? {
                    (carried[*from][at], carried[*to][at]) = (true, true);
                }
                open = part(distance.equals(0))?;
                if open.is_empty()? {
                    continue 'pairs;
                }
            }
            return Some(Verdict::Illegal(*pair));
        }
        Some(Verdict::Legal(carried))
    }

    /// Whether it is known that no instance of the statement depends on another where the condition holds.
    pub fn none_within(&self, statement: usize, condition: &Expr) -> bool {
        let depth = self.nest.members[statement].depth();
        let is_empty = |set: &Set| set.intersect(&self.space.pairs([depth; 2], condition)?)?.is_empty();
        self.pairs
            .iter()
            .filter(|(pair, _)| *pair == [statement; 2])
            .all(|(_, set)| is_empty(set) == Some(true))
    }
}

//! Whether two accesses to one object meet in different iterations of a loop, for any values of the parameters.
//!
//! The difference of their addresses is a polynomial. Where it multiplies by a parameter, as `a[i * n + j]` does,
//! it is split into subscripts, once isl has shown that the lower one cannot reach a multiple of that parameter.
//! Addresses stay inside their object, so nothing is taken to wrap.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;

use fugato_ir::{Function, Op, OpKind};
use fugato_poly::{Affine, System};
use indexmap::IndexSet;

use super::evolution::Evolution;
use super::polynomial::{Atom, Polynomial};

/// So many bytes at an offset from a base.
#[derive(Clone, Copy)]
pub struct Bytes<'a> {
    pub offset: &'a Polynomial,
    pub size: i64,
}

/// Whether the first, in some iteration of the `For` `op`, may share a byte with the second, `distances` later.
pub fn may_meet(
    function: &Function,
    evolution: &mut Evolution,
    op: Op,
    [first, second]: [Bytes; 2],
    distances: RangeInclusive<i64>,
) -> bool {
    let course = evolution.course(first.offset, op);
    if first.offset.terms == second.offset.terms
        && course.varying.is_empty()
        && let Some(step) = course.step.as_constant().map(i128::from)
    {
        let (window, gap) =
            (window([first, second]), i128::from(second.offset.constant) - i128::from(first.offset.constant));
        let (low, high) = (window.start() - gap, window.end() - gap);
        let (low, high) = if step < 0 { (-high, -low) } else { (low, high) };
        let (nearest, farthest) = (i128::from(*distances.start()), i128::from(*distances.end()));
        return match step.abs() {
            0 => low <= 0 && high >= 0,
            step => nearest.max(-(-low).div_euclid(step)) <= farthest.min(high.div_euclid(step)),
        };
    }
    let mut question = Question::new(function, evolution, op);
    question.require_distance(op, distances);
    question.may_meet([first, second])
}

/// Whether the first may share a byte with the second in a later iteration of `outer` and an earlier one of `inner`.
pub fn may_cross(
    function: &Function,
    evolution: &mut Evolution,
    [outer, inner]: [Op; 2],
    accesses: [Bytes; 2],
) -> bool {
    let mut question = Question::new(function, evolution, outer);
    question.require_distance(outer, 1..=i64::MAX);
    question.require_distance(inner, i64::MIN..=-1);
    question.may_meet(accesses)
}

/// How far the second may lie above the first if they are to meet.
fn window([first, second]: [Bytes; 2]) -> RangeInclusive<i128> {
    i128::from(1 - second.size)..=i128::from(first.size - 1)
}

/// Whose value of an atom a variable stands for.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Side {
    First,
    Second,
    Both,
}

/// The coefficient of each product of variables.
type Sum = BTreeMap<Vec<usize>, i128>;

struct Question<'a> {
    function: &'a Function,
    evolution: &'a mut Evolution,
    op: Op,
    variables: IndexSet<(Atom, Side)>,
    system: System,
}

impl<'a> Question<'a> {
    fn new(function: &'a Function, evolution: &'a mut Evolution, op: Op) -> Self {
        Self { function, evolution, op, variables: IndexSet::new(), system: System::default() }
    }

    /// The second access comes so many iterations of `owner` after the first.
    fn require_distance(&mut self, owner: Op, distances: RangeInclusive<i64>) {
        let [earlier, later] =
            [Side::First, Side::Second].map(|side| self.variable(Atom::Iteration(owner), side));
        let distance = Affine { terms: vec![(later, 1), (earlier, -1)], constant: 0 };
        self.system.require_between((*distances.start()).into(), &distance, (*distances.end()).into());
    }

    fn may_meet(mut self, [first, second]: [Bytes; 2]) -> bool {
        let mut difference = Sum::new();
        self.add(&mut difference, second.offset, Side::Second, 1);
        self.add(&mut difference, first.offset, Side::First, -1);
        self.require_within(difference, window([first, second]));
        !self.system.is_refuted()
    }

    /// A new variable comes with what is known of it.
    fn variable(&mut self, atom: Atom, side: Side) -> usize {
        let is_fixed = self.evolution.depth_of(atom) < self.evolution.nest.level(self.op);
        let side = if is_fixed { Side::Both } else { side };
        let (number, is_new) = self.variables.insert_full((atom, side));
        match atom {
            _ if !is_new => {}
            Atom::Iteration(owner) => self.bound_iteration(number, owner, side),
            Atom::Signed(value) | Atom::Unsigned(value) => {
                if let Some(range) = self.evolution.ranges.of(self.function, value) {
                    let numbers = range.read(matches!(atom, Atom::Signed(_)));
                    self.system.require_between(numbers.low, &Affine::variable(number), numbers.high);
                }
            }
        }
        number
    }

    fn bound_iteration(&mut self, number: usize, owner: Op, side: Side) {
        self.system.require_at_most(0, Affine::variable(number));
        if matches!(self.function[owner].kind, OpKind::For(_)) {
            let (trips, mut last) =
                (self.evolution.trips(self.function, owner), Sum::from([(Vec::new(), -1)]));
            self.add(&mut last, &trips, side, 1);
            affine(&last)
                .into_iter()
                .for_each(|last| self.system.require_at_most(Affine::variable(number), last));
        }
    }

    fn add(&mut self, sum: &mut Sum, polynomial: &Polynomial, side: Side, sign: i128) {
        *sum.entry(Vec::new()).or_default() += sign * i128::from(polynomial.constant);
        for (atoms, coefficient) in &polynomial.terms {
            let mut product = Vec::from_iter(atoms.iter().map(|&atom| self.variable(atom, side)));
            product.sort_unstable();
            *sum.entry(product).or_default() += sign * i128::from(*coefficient);
        }
        sum.retain(|_, coefficient| *coefficient != 0);
    }

    /// Requires as much of it as can be said without products.
    fn require_within(&mut self, sum: Sum, window: RangeInclusive<i128>) {
        if let Some(linear) = affine(&sum) {
            return self.system.require_between(*window.start(), &linear, *window.end());
        }
        let is_parameter = |&number: &usize| {
            matches!(self.variables[number], (Atom::Signed(_) | Atom::Unsigned(_), Side::Both))
        };
        let products = sum.keys().filter(|product| product.len() > 1);
        let strides: IndexSet<usize> = products.flatten().copied().filter(is_parameter).collect();
        if let Some((lower, upper)) = strides.into_iter().find_map(|stride| self.split(&sum, stride, &window))
        {
            self.system.require_between(*window.start(), &lower, *window.end());
            self.require_within(upper, 0..=0);
        }
    }

    /// `lower` and `upper` such that the sum is `lower + stride * upper`, and leaves the window unless `upper` is 0.
    fn split(&self, sum: &Sum, stride: usize, window: &RangeInclusive<i128>) -> Option<(Affine, Sum)> {
        let (mut lower, mut upper) = (Sum::new(), Sum::new());
        for (product, &coefficient) in sum {
            match product.iter().position(|&number| number == stride) {
                Some(at) => upper.insert([&product[..at], &product[at + 1..]].concat(), coefficient),
                None => lower.insert(product.clone(), coefficient),
            };
        }
        let lower = affine(&lower)?;
        let unit = upper.values().fold(0, |unit, &coefficient| greatest_common_divisor(unit, coefficient));
        let (mut cancels_below, mut cancels_above) = (self.system.clone(), self.system.clone());
        cancels_below.require_at_most(
            Affine { terms: vec![(stride, unit)], constant: *window.start() },
            lower.clone(),
        );
        cancels_above
            .require_at_most(lower.clone(), Affine { terms: vec![(stride, -unit)], constant: *window.end() });
        upper.values_mut().for_each(|coefficient| *coefficient /= unit);
        (cancels_below.is_refuted() && cancels_above.is_refuted()).then_some((lower, upper))
    }
}

fn affine(sum: &Sum) -> Option<Affine> {
    let mut linear = Affine::default();
    for (product, &coefficient) in sum {
        match product[..] {
            [] => linear.constant = coefficient,
            [number] => linear.terms.push((number, coefficient)),
            _ => return None,
        }
    }
    Some(linear)
}

fn greatest_common_divisor(a: i128, b: i128) -> i128 {
    if b == 0 { a.abs() } else { greatest_common_divisor(b, a % b) }
}

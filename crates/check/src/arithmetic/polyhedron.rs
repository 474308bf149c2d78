//! Linear inequalities over the integers, projected by Fourier-Motzkin elimination.
//!
//! An inequality is dropped where numbers or systems grow too large. That only widens a range.

/// No variable: it stands for the expression whose range is sought.
const TARGET: Variable = Variable::MAX;
const MOST_INEQUALITIES: usize = 80;
/// Keeps every product of two numbers' bounds far from overflow.
const LARGEST_COEFFICIENT: i128 = 1 << 40;
const LARGEST_CONSTANT: i128 = 1 << 84;

pub type Variable = u32;

/// A constant plus multiples of variables, in order.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Linear {
    pub addends: Vec<(Variable, i128)>,
    pub constant: i128,
}

/// Both ends are included. The extreme values of the type stand for no bound.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Interval {
    pub least: i128,
    pub most: i128,
}

/// The points at which each of the expressions is at least 0.
#[derive(Clone, Debug, Default)]
pub struct Polyhedron(Vec<Linear>);

impl Linear {
    pub fn constant(constant: i128) -> Self {
        Self { addends: Vec::new(), constant }
    }

    pub fn variable(variable: Variable) -> Self {
        Self { addends: vec![(variable, 1)], constant: 0 }
    }

    pub fn coefficient(&self, variable: Variable) -> i128 {
        self.addends.iter().find(|addend| addend.0 == variable).map_or(0, |addend| addend.1)
    }

    pub fn offset(mut self, added: i128) -> Self {
        self.constant = self.constant.wrapping_add(added);
        self
    }

    /// `own * self + times * other`. It wraps, which is exact for small operands and for congruences.
    pub fn combine(&self, own: i128, other: &Self, times: i128) -> Self {
        let mut addends = Vec::with_capacity(self.addends.len() + other.addends.len());
        addends.extend(self.addends.iter().map(|&(variable, value)| (variable, value.wrapping_mul(own))));
        for &(variable, value) in &other.addends {
            let value = value.wrapping_mul(times);
            match addends.binary_search_by_key(&variable, |addend| addend.0) {
                Ok(at) => addends[at].1 = addends[at].1.wrapping_add(value),
                Err(at) => addends.insert(at, (variable, value)),
            }
        }
        addends.retain(|addend| addend.1 != 0);
        Self {
            addends,
            constant: self.constant.wrapping_mul(own).wrapping_add(other.constant.wrapping_mul(times)),
        }
    }

    pub fn minus(&self, other: &Self) -> Self {
        self.combine(1, other, -1)
    }

    pub fn is_small(&self) -> bool {
        let is_within = |value: i128, bound: i128| (-bound..=bound).contains(&value);
        is_within(self.constant, LARGEST_CONSTANT)
            && self.addends.iter().all(|addend| is_within(addend.1, LARGEST_COEFFICIENT))
    }

    /// The inequality `self >= 0` divided by the common factor of its coefficients, as integers allow.
    fn tightened(mut self) -> Self {
        let divisor = self.addends.iter().fold(0, |divisor, addend| gcd(divisor, addend.1.abs()));
        if divisor > 1 {
            self.addends.iter_mut().for_each(|addend| addend.1 /= divisor);
            self.constant = self.constant.div_euclid(divisor);
        }
        self
    }
}

fn gcd(a: i128, b: i128) -> i128 {
    if b == 0 || a == 1 { a } else { gcd(b, a % b) }
}

impl Interval {
    pub const ANY: Self = Self { least: i128::MIN, most: i128::MAX };

    pub fn is_bounded(self) -> bool {
        self.least != i128::MIN && self.most != i128::MAX
    }
}

impl Polyhedron {
    /// Keeps only the points at which the expression is at least 0.
    pub fn require(&mut self, expression: Linear) {
        let expression = expression.tightened();
        if !expression.is_small() || (expression.addends.is_empty() && expression.constant >= 0) {
            return;
        }
        match self.0.iter_mut().find(|known| known.addends == expression.addends) {
            Some(parallel) => parallel.constant = parallel.constant.min(expression.constant),
            None => self.0.push(expression),
        }
    }

    pub fn require_within(&mut self, expression: &Linear, least: i128, most: i128) {
        self.require(expression.clone().offset(-least));
        self.require(Linear::constant(most).minus(expression));
    }

    /// About the work of one projection, in units of one instruction that is run on terms.
    pub fn cost(&self) -> u64 {
        (self.0.len() as u64).pow(2) / 8
    }

    pub fn is_empty(&self) -> bool {
        self.clone().project().is_none()
    }

    /// Bounds on the expression, or none if there are no points.
    pub fn range(&self, expression: &Linear) -> Option<Interval> {
        let mut system = self.clone();
        system.require_within(&expression.minus(&Linear::variable(TARGET)), 0, 0);
        system.project()
    }

    fn project(mut self) -> Option<Interval> {
        while let Some(variable) = self.cheapest_variable() {
            let (involved, rest): (Vec<_>, Vec<_>) =
                self.0.into_iter().partition(|inequality| inequality.coefficient(variable) != 0);
            self.0 = rest;
            for lower in involved.iter().filter(|bound| bound.coefficient(variable) > 0) {
                for upper in involved.iter().filter(|bound| bound.coefficient(variable) < 0) {
                    if self.0.len() < MOST_INEQUALITIES {
                        self.require(lower.combine(
                            -upper.coefficient(variable),
                            upper,
                            lower.coefficient(variable),
                        ));
                    }
                }
            }
        }
        let mut range = Interval::ANY;
        for inequality in &self.0 {
            match inequality.coefficient(TARGET) {
                0 => return None,
                1 => range.least = -inequality.constant,
                _ => range.most = inequality.constant,
            }
        }
        (range.least <= range.most).then_some(range)
    }

    /// Those with coefficients of 1 go first, since eliminating them loses no integer information.
    fn cheapest_variable(&self) -> Option<Variable> {
        #[derive(Clone, Default)]
        struct Uses {
            lower: isize,
            upper: isize,
            scaled: bool,
        }
        let mut all: Vec<Uses> = Vec::new();
        for &(variable, coefficient) in self.0.iter().flat_map(|inequality| &inequality.addends) {
            if variable != TARGET {
                all.resize(all.len().max(variable as usize + 1), Uses::default());
                let uses = &mut all[variable as usize];
                *(if coefficient > 0 { &mut uses.lower } else { &mut uses.upper }) += 1;
                uses.scaled |= coefficient.abs() > 1;
            }
        }
        let used = (0..).zip(all).filter(|(_, uses)| uses.lower + uses.upper > 0);
        let cheapest =
            used.min_by_key(|(_, uses)| (uses.scaled, uses.lower * uses.upper - uses.lower - uses.upper));
        cheapest.map(|(variable, _)| variable)
    }
}

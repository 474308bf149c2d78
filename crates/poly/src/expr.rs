//! Integer expressions: sums of atoms with constant factors. Equal sums have one form.

use std::collections::BTreeMap;
use std::ops::{Add, Mul, Neg, Sub};

#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Expr {
    pub terms: BTreeMap<Atom, i64>,
    pub constant: i64,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Atom {
    Apply(Operator, Vec<Expr>),
    /// That of the source's loop at this depth. It goes up by one.
    Counter(usize),
    /// One of the generated code.
    Variable(usize),
    Parameter(usize),
}

/// A condition is 1 if it holds, and else 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Operator {
    /// Of two or more atoms.
    Product,
    Min,
    Max,
    /// These divide by a positive constant: rounding down, toward zero, and for what the latter leaves.
    Floor(i64),
    Quotient(i64),
    Remainder(i64),
    Select,
    And,
    Or,
    IsNatural,
    IsZero,
}

impl From<i64> for Expr {
    fn from(constant: i64) -> Self {
        Self { terms: BTreeMap::new(), constant }
    }
}

impl From<Atom> for Expr {
    fn from(atom: Atom) -> Self {
        Self { terms: BTreeMap::from([(atom, 1)]), constant: 0 }
    }
}

impl<T: Into<Expr>> Add<T> for Expr {
    type Output = Self;

    fn add(mut self, other: T) -> Self {
        let other = other.into();
        for (atom, factor) in other.terms {
            let sum = self.terms.entry(atom).or_default();
            *sum = sum.saturating_add(factor);
        }
        self.terms.retain(|_, factor| *factor != 0);
        Self { terms: self.terms, constant: self.constant.saturating_add(other.constant) }
    }
}

impl Mul<i64> for Expr {
    type Output = Self;

    fn mul(self, scale: i64) -> Self {
        let terms = self.terms.into_iter().filter(|_| scale != 0);
        Self {
            terms: terms.map(|(atom, factor)| (atom, factor.saturating_mul(scale))).collect(),
            constant: self.constant.saturating_mul(scale),
        }
    }
}

impl Neg for Expr {
    type Output = Self;

    fn neg(self) -> Self {
        self * -1
    }
}

impl<T: Into<Expr>> Sub<T> for Expr {
    type Output = Self;

    fn sub(self, other: T) -> Self {
        self.add(other.into().neg())
    }
}

impl Atom {
    /// The atoms of which it is the product.
    pub fn factors(&self) -> Vec<Atom> {
        match self {
            Self::Apply(Operator::Product, factors) => {
                factors.iter().flat_map(|factor| factor.terms.keys().cloned()).collect()
            }
            _ => vec![self.clone()],
        }
    }
}

impl Expr {
    pub fn counter(depth: usize) -> Self {
        Atom::Counter(depth).into()
    }

    pub fn variable(number: usize) -> Self {
        Atom::Variable(number).into()
    }

    /// The counters times these factors.
    pub fn linear(factors: &[i64], constant: i64) -> Self {
        factors
            .iter()
            .enumerate()
            .fold(constant.into(), |sum, (depth, &factor)| sum + Self::counter(depth) * factor)
    }

    pub fn as_constant(&self) -> Option<i64> {
        self.terms.is_empty().then_some(self.constant)
    }

    pub fn factor_of(&self, atom: &Atom) -> i64 {
        self.terms.get(atom).copied().unwrap_or(0)
    }

    /// The factors of the first counters.
    pub fn row(&self, depth: usize) -> Vec<i64> {
        (0..depth).map(|at| self.factor_of(&Atom::Counter(at))).collect()
    }

    /// The operator and its operands, if it is one application plus a constant.
    pub fn as_applied(&self) -> Option<(Operator, &[Expr])> {
        match self.terms.first_key_value()? {
            (Atom::Apply(operator, operands), 1) if self.terms.len() == 1 => Some((*operator, operands)),
            _ => None,
        }
    }

    pub fn product(mut atoms: Vec<Atom>) -> Self {
        atoms.sort();
        match atoms.len() {
            0 => 1.into(),
            1 => atoms.remove(0).into(),
            _ => Atom::Apply(Operator::Product, atoms.into_iter().map(Self::from).collect()).into(),
        }
    }

    pub fn times(&self, other: &Self) -> Self {
        let pairs = self.terms.iter().flat_map(|left| other.terms.iter().map(move |right| (left, right)));
        let outer = self.clone() * other.constant + (other.clone() - other.constant) * self.constant;
        pairs.fold(outer, |sum, (left, right)| {
            sum + Self::product([left.0.factors(), right.0.factors()].concat())
                * left.1.saturating_mul(*right.1)
        })
    }

    pub fn min_with(self, other: Self) -> Self {
        Self::apply(Operator::Min, vec![self, other])
    }

    pub fn max_with(self, other: Self) -> Self {
        Self::apply(Operator::Max, vec![self, other])
    }

    pub fn floor(self, divisor: i64) -> Self {
        Self::apply(Operator::Floor(divisor), vec![self])
    }

    pub fn at_most(self, greater: impl Into<Self>) -> Self {
        Self::apply(Operator::IsNatural, vec![greater.into() - self])
    }

    pub fn equals(self, other: impl Into<Self>) -> Self {
        Self::apply(Operator::IsZero, vec![self - other])
    }

    pub fn all(conditions: impl IntoIterator<Item = Self>) -> Self {
        Self::apply(Operator::And, conditions.into_iter().collect())
    }

    pub fn any(conditions: impl IntoIterator<Item = Self>) -> Self {
        Self::apply(Operator::Or, conditions.into_iter().collect())
    }

    /// The opposite of a condition.
    pub fn negated(&self) -> Self {
        match self.as_applied() {
            Some((Operator::And, parts)) => Self::any(parts.iter().map(Self::negated)),
            Some((Operator::Or, parts)) => Self::all(parts.iter().map(Self::negated)),
            Some((Operator::IsNatural, [value])) => value.clone().at_most(-1),
            Some((Operator::IsZero, [value])) => {
                Self::any([value.clone().at_most(-1), (-value.clone()).at_most(-1)])
            }
            _ => self.clone().equals(0),
        }
    }

    pub fn apply(operator: Operator, operands: Vec<Self>) -> Self {
        if let Some(values) = operands.iter().map(Self::as_constant).collect::<Option<Vec<_>>>() {
            return operator.on(&values).into();
        }
        let mut operands = match operator {
            Operator::Product => {
                return operands.iter().fold(1.into(), |all: Self, factor| all.times(factor));
            }
            Operator::Floor(divisor) if operands[0].terms.values().all(|factor| factor % divisor == 0) => {
                let terms = operands[0].terms.iter().map(|(atom, factor)| (atom.clone(), factor / divisor));
                return Self { terms: terms.collect(), constant: operands[0].constant.div_euclid(divisor) };
            }
            Operator::Min | Operator::Max | Operator::And | Operator::Or => undominated(operator, operands),
            _ => return Atom::Apply(operator, operands).into(),
        };
        if operands.len() == 1 { operands.remove(0) } else { Atom::Apply(operator, operands).into() }
    }

    /// With the leaves that `change` knows replaced.
    pub fn substitute(&self, change: &impl Fn(&Atom) -> Option<Self>) -> Self {
        self.terms.iter().fold(self.constant.into(), |sum, (atom, &factor)| {
            let value = match atom {
                Atom::Apply(operator, operands) => Self::apply(
                    *operator,
                    operands.iter().map(|operand| operand.substitute(change)).collect(),
                ),
                _ => change(atom).unwrap_or_else(|| atom.clone().into()),
            };
            sum + value * factor
        })
    }

    pub fn with(&self, leaf: &Atom, value: &Self) -> Self {
        self.substitute(&|atom| (atom == leaf).then(|| value.clone()))
    }

    pub fn with_counters(&self, values: &[Self]) -> Self {
        self.substitute(&|atom| {
            if let Atom::Counter(depth) = atom { values.get(*depth).cloned() } else { None }
        })
    }

    pub fn evaluate(&self, counters: &[i64], parameters: &[i64]) -> i64 {
        self.terms.iter().fold(self.constant, |sum, (atom, &factor)| {
            let value = match atom {
                Atom::Apply(operator, operands) => {
                    operator.on(&Vec::from_iter(operands.iter().map(|it| it.evaluate(counters, parameters))))
                }
                Atom::Counter(at) | Atom::Variable(at) => counters[*at],
                Atom::Parameter(at) => parameters[*at],
            };
            sum.saturating_add(value.saturating_mul(factor))
        })
    }

    /// Whether any atom is such, at any level.
    pub fn has(&self, is_wanted: &impl Fn(&Atom) -> bool) -> bool {
        self.terms.keys().any(|atom| {
            is_wanted(atom)
                || matches!(atom, Atom::Apply(_, operands) if operands.iter().any(|it| it.has(is_wanted)))
        })
    }

    pub fn has_counters(&self) -> bool {
        self.has(&|atom| matches!(atom, Atom::Counter(_)))
    }

    pub fn has_products(&self) -> bool {
        self.has(&|atom| matches!(atom, Atom::Apply(Operator::Product, _)))
    }

    /// In isl's notation, where counter `n` is called `counters` and `n`. It must hold no product.
    pub fn for_isl(&self, counters: &str) -> String {
        let list = |operands: &[Self], between: &str| {
            Vec::from_iter(operands.iter().map(|operand| operand.for_isl(counters))).join(between)
        };
        let text = |atom: &Atom| match atom {
            Atom::Counter(at) => format!("{counters}{at}"),
            Atom::Variable(at) => format!("v{at}"),
            Atom::Parameter(at) => format!("p{at}"),
            Atom::Apply(operator, operands) => match operator {
                Operator::Min => format!("min({})", list(operands, ", ")),
                Operator::Max => format!("max({})", list(operands, ", ")),
                Operator::Floor(divisor) => format!("floor(({}) / {divisor})", list(operands, "")),
                _ => format!("({})", list(operands, " * ")),
            },
        };
        let terms = self.terms.iter().map(|(atom, factor)| {
            format!(" {} {} * {}", if *factor < 0 { '-' } else { '+' }, factor.unsigned_abs(), text(atom))
        });
        format!("{}{}", self.constant, String::from_iter(terms))
    }

    /// The same for a condition.
    pub fn holds_for_isl(&self, counters: &str) -> String {
        let list = |parts: &[Self], between: &str| {
            format!(
                "({})",
                Vec::from_iter(parts.iter().map(|part| part.holds_for_isl(counters))).join(between)
            )
        };
        match self.as_applied() {
            Some((Operator::And, parts)) => list(parts, " and "),
            Some((Operator::Or, parts)) => list(parts, " or "),
            Some((Operator::IsNatural, [value])) => format!("{} >= 0", value.for_isl(counters)),
            Some((Operator::IsZero, [value])) => format!("{} = 0", value.for_isl(counters)),
            _ => format!("{} >= 1", self.for_isl(counters)),
        }
    }
}

/// The operands of a minimum, a maximum or a connective that can decide it.
fn undominated(operator: Operator, operands: Vec<Expr>) -> Vec<Expr> {
    let mut kept: Vec<Expr> = Vec::new();
    let flattened = operands.into_iter().flat_map(|operand| match operand.as_applied() {
        Some((inner, parts)) if inner == operator => {
            parts.iter().map(|part| part.clone() + operand.constant).collect()
        }
        _ => vec![operand],
    });
    for operand in flattened {
        match (operator, operand.as_constant()) {
            (Operator::And, Some(0)) | (Operator::Or, Some(1)) => return vec![operand],
            (Operator::And | Operator::Or, Some(_)) => {}
            _ => match kept.iter_mut().find(|known| known.terms == operand.terms) {
                Some(known) if operator == Operator::Min => {
                    known.constant = known.constant.min(operand.constant)
                }
                Some(known) => known.constant = known.constant.max(operand.constant),
                None => kept.push(operand),
            },
        }
    }
    kept
}

impl Operator {
    fn on(self, values: &[i64]) -> i64 {
        let mut each = values.iter().copied();
        match self {
            Self::Product => each.fold(1, i64::saturating_mul),
            Self::Min => each.fold(i64::MAX, i64::min),
            Self::Max => each.fold(i64::MIN, i64::max),
            Self::Floor(divisor) => values[0].div_euclid(divisor),
            Self::Quotient(divisor) => values[0] / divisor,
            Self::Remainder(divisor) => values[0] % divisor,
            Self::Select => values[if values[0] != 0 { 1 } else { 2 }],
            Self::And => each.all(|value| value != 0).into(),
            Self::Or => each.any(|value| value != 0).into(),
            Self::IsNatural => (values[0] >= 0).into(),
            Self::IsZero => (values[0] == 0).into(),
        }
    }
}

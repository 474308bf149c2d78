//! Splits flat subscripts such as `a[i * n + j]` into `a[i][j]`, which is right while each part stays within its stride.

use std::collections::BTreeSet;

use super::exact::Space;
use super::nest::{Domain, Nest};
use crate::expr::{Atom, Expr};

/// A constant factor is a stride from this size on.
const LEAST_STRIDE: i64 = 16;

/// A product of parameters and a positive constant.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
struct Stride(Vec<Atom>, i64);

impl Stride {
    fn value(&self) -> Expr {
        Expr::product(self.0.clone()) * self.1
    }

    /// The term divided by this.
    fn divide(&self, mut factors: Vec<Atom>, constant: i64) -> Option<Expr> {
        for own in &self.0 {
            factors.remove(factors.iter().position(|factor| factor == own)?);
        }
        (constant % self.1 == 0).then(|| Expr::product(factors) * (constant / self.1))
    }
}

/// Fails with the name of an array whose subscripts stay products.
pub fn split_subscripts(nest: &mut Nest, space: &Space) -> Result<(), String> {
    for array in 0..nest.region.arrays.len() {
        let is_flat = nest.accesses_to(array).all(|(_, access)| access.subscripts.len() == 1);
        let is_split = is_flat && split_array(nest, space, array).is_some();
        if !is_split
            && nest.accesses_to(array).any(|(_, access)| access.subscripts.iter().any(Expr::has_products))
        {
            return Err(nest.arrays[array].name.clone());
        }
    }
    Ok(())
}

fn split_array(nest: &mut Nest, space: &Space, array: usize) -> Option<()> {
    let strides = strides_of(nest, array)?;
    let lengths: Vec<Expr> =
        strides.windows(2).map(|pair| pair[1].divide(pair[0].0.clone(), pair[0].1)).collect::<Option<_>>()?;
    (!lengths.iter().any(Expr::has_products)).then_some(())?;
    let (mut members, mut requirements) = (nest.members.clone(), Vec::new());
    for member in &mut members {
        for access in member.statement.accesses.iter_mut().filter(|access| access.array == array) {
            let mut parts = parts_of(&access.subscripts[0], &strides)?;
            for (at, length) in lengths.iter().enumerate().rev() {
                let within = |part: &Expr| {
                    Expr::all([(-part.clone()).at_most(0), part.clone().at_most(length.clone() - 1)])
                };
                let carried = |carry: i64| parts[at + 1].clone() - length.clone() * carry;
                let carry = [0, -1, 1]
                    .into_iter()
                    .find(|&it| is_usual(nest, space, &member.domain, &within(&carried(it))))?;
                (parts[at + 1], parts[at]) = (carried(carry), parts[at].clone() + carry);
                requirements.push((member.domain.clone(), within(&parts[at + 1])));
            }
            access.subscripts = parts;
        }
    }
    nest.members = members;
    nest.requirements.extend(requirements);
    nest.strides[array] = strides.iter().map(Stride::value).collect();
    Some(())
}

/// From the greatest down to 1, if there are several.
fn strides_of(nest: &Nest, array: usize) -> Option<Vec<Stride>> {
    let terms = || nest.accesses_to(array).flat_map(|(_, access)| &access.subscripts[0].terms);
    let mut found = BTreeSet::from([Stride(Vec::new(), 1)]);
    for (atom, factor) in terms() {
        let (counters, parameters): (Vec<Atom>, Vec<Atom>) =
            atom.factors().into_iter().partition(|factor| Expr::from(factor.clone()).has_counters());
        if !parameters.is_empty() && !counters.is_empty() {
            found.insert(Stride(parameters, 1));
        } else if !counters.is_empty() && factor.abs() >= LEAST_STRIDE {
            found.insert(Stride(parameters, factor.abs()));
        }
    }
    let mut strides = Vec::from_iter(found);
    strides.sort_by_key(|stride| std::cmp::Reverse((stride.0.len(), stride.1)));
    (strides.len() > 1).then_some(strides)
}

/// Each term goes to the greatest stride that divides it.
fn parts_of(subscript: &Expr, strides: &[Stride]) -> Option<Vec<Expr>> {
    let mut parts = vec![Expr::default(); strides.len()];
    for (atom, &factor) in &subscript.terms {
        let mut quotients = strides.iter().map(|stride| stride.divide(atom.factors(), factor)).enumerate();
        let (at, quotient) = quotients.find_map(|(at, quotient)| Some((at, quotient?)))?;
        parts[at] = parts[at].clone() + quotient;
    }
    let mut rest = subscript.constant;
    for (part, stride) in parts.iter_mut().zip(strides).filter(|(_, stride)| stride.0.is_empty()) {
        part.constant += rest / stride.1;
        rest %= stride.1;
    }
    (!parts.iter().any(Expr::has_products)).then_some(parts)
}

/// Whether the condition holds all over the domain for some sizes that give it many points.
fn is_usual(nest: &Nest, space: &Space, domain: &Domain, condition: &Expr) -> bool {
    let holds = || {
        let is_long =
            (0..domain.depth()).map(|depth| domain.extent(depth)).filter(|it| it.as_constant().is_none());
        let is_large = Expr::all(is_long.map(|extent| Expr::from(LEAST_STRIDE / 2).at_most(extent)));
        let broken = space.points(domain, &condition.negated())?.parameters()?;
        space.parameters(&Expr::all([is_large, nest.known_sizes()]))?.subtract(&broken)?.is_empty()
    };
    holds() == Some(false)
}

//! Systems of inequalities, and whether integers satisfy them.
//!
//! Work is bounded, so a question may go unanswered. Without the feature `isl`, all do.

use std::fmt;

/// A constant plus multiples of numbered variables.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Affine {
    pub terms: Vec<(usize, i128)>,
    pub constant: i128,
}

impl Affine {
    pub fn variable(number: usize) -> Self {
        Self { terms: vec![(number, 1)], constant: 0 }
    }
}

impl From<i128> for Affine {
    fn from(constant: i128) -> Self {
        Self { terms: Vec::new(), constant }
    }
}

impl fmt::Display for Affine {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}", self.constant)?;
        self.terms.iter().try_for_each(|&(number, factor)| {
            write!(formatter, " {} {}v{number}", if factor < 0 { '-' } else { '+' }, factor.unsigned_abs())
        })
    }
}

/// Inequalities over integer variables, all of which must hold. It prints as a set in isl's notation.
#[derive(Clone, Debug, Default)]
pub struct System {
    /// In each pair, the first is at most the second.
    inequalities: Vec<[Affine; 2]>,
}

impl System {
    pub fn require_at_most(&mut self, less: impl Into<Affine>, greater: impl Into<Affine>) {
        self.inequalities.push([less.into(), greater.into()]);
    }

    pub fn require_between(&mut self, least: i128, value: &Affine, greatest: i128) {
        self.require_at_most(least, value.clone());
        self.require_at_most(value.clone(), greatest);
    }

    /// Whether it is known that no integers satisfy it.
    pub fn is_refuted(&self) -> bool {
        is_empty(&self.to_string()) == Some(true)
    }
}

impl fmt::Display for System {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let terms = self.inequalities.iter().flatten().flat_map(|side| &side.terms);
        let count = terms.map(|&(number, _)| number + 1).max().unwrap_or(0);
        let names = Vec::from_iter((0..count).map(|number| format!("v{number}")));
        write!(formatter, "{{ [{}] : true", names.join(", "))?;
        for [less, greater] in &self.inequalities {
            write!(formatter, " and {less} <= {greater}")?;
        }
        formatter.write_str(" }")
    }
}

#[cfg(feature = "isl")]
fn is_empty(set: &str) -> Option<bool> {
    const MOST_OPERATIONS: u32 = 200_000;
    crate::isl::Context::new(MOST_OPERATIONS)?.set(set)?.is_empty()
}

#[cfg(not(feature = "isl"))]
fn is_empty(_: &str) -> Option<bool> {
    None
}

#[cfg(all(test, feature = "isl"))]
mod tests {
    use super::*;

    #[test]
    fn only_integer_points_count() {
        let between = |least, greatest| {
            let mut system = System::default();
            system.require_between(least, &Affine { terms: vec![(0, 4), (1, -6)], constant: 0 }, greatest);
            system.is_refuted()
        };
        assert!(between(1, 1));
        assert!(!between(1, 2));
        assert!(!System::default().is_refuted());
    }
}

//! Sums of multiples of registers.

use std::collections::BTreeMap;
use std::ops::{Add, Mul, Sub};

use fugato_machine::Reg;
use fugato_machine::meaning::sign_extend;

/// Arithmetic wraps. Whoever holds one knows its width, and which point's registers it means.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) struct Linear {
    /// No coefficient is 0.
    pub terms: BTreeMap<Reg, i64>,
    pub constant: i64,
}

impl From<i64> for Linear {
    fn from(constant: i64) -> Self {
        Self { terms: BTreeMap::new(), constant }
    }
}

impl From<Reg> for Linear {
    fn from(reg: Reg) -> Self {
        Self { terms: BTreeMap::from([(reg, 1)]), constant: 0 }
    }
}

impl Linear {
    pub fn as_constant(&self) -> Option<i64> {
        self.terms.is_empty().then_some(self.constant)
    }

    pub fn as_register(&self) -> Option<Reg> {
        match (self.terms.first_key_value(), self.terms.len(), self.constant) {
            (Some((&reg, 1)), 1, 0) => Some(reg),
            _ => None,
        }
    }

    pub fn without_constant(&self) -> Self {
        Self { terms: self.terms.clone(), constant: 0 }
    }

    /// The same sum modulo two to the `bits`, with its numbers nearest to 0.
    pub fn wrapped(mut self, bits: u32) -> Self {
        let wrap = |number: i64| sign_extend(number as u128, bits) as i64;
        self.constant = wrap(self.constant);
        self.terms.retain(|_, coefficient| {
            *coefficient = wrap(*coefficient);
            *coefficient != 0
        });
        self
    }
}

impl<T: Into<Linear>> Add<T> for Linear {
    type Output = Self;

    fn add(mut self, other: T) -> Self {
        let other = other.into();
        self.constant = self.constant.wrapping_add(other.constant);
        for (reg, coefficient) in other.terms {
            let sum = self.terms.remove(&reg).unwrap_or(0).wrapping_add(coefficient);
            self.terms.extend((sum != 0).then_some((reg, sum)));
        }
        self
    }
}

impl<T: Into<Linear>> Sub<T> for Linear {
    type Output = Self;

    fn sub(self, other: T) -> Self {
        self.add(other.into().mul(-1))
    }
}

impl Mul<i64> for Linear {
    type Output = Self;

    fn mul(mut self, factor: i64) -> Self {
        self.constant = self.constant.wrapping_mul(factor);
        self.terms.retain(|_, coefficient| {
            *coefficient = coefficient.wrapping_mul(factor);
            *coefficient != 0
        });
        self
    }
}

//! What is known at a cut: which registers agree, and which hold a known label. Memory always agrees.
//!
//! A relation starts as strong as the first arrival allows, and each later one can only weaken it.

use rustc_hash::FxHashMap;

use super::Pair;
use crate::execute::{Context, Unit};
use crate::observed::{Widths, counted_units};
use crate::term::{Term, Terms};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Relation {
    holdings: Pair<Vec<Holding>>,
    /// For each class, the label that it holds, such as the start of a hardware loop.
    labels: Vec<Option<Term>>,
}

/// The low bits of a unit equal those of all other units of its class.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
struct Holding {
    unit: Unit,
    bits: u32,
    class: usize,
}

impl Relation {
    /// The strongest relation between those bits that the registers satisfy. Unless `renames`, it relates
    /// only registers of the same name.
    pub fn new(terms: &mut Terms, widths: Pair<&Widths>, renames: bool, registers: Pair<&[Term]>) -> Self {
        let holdings = widths.map(|widths| {
            let holding =
                |(unit, bits): (Unit, u32)| Holding { unit, bits, class: if renames { 0 } else { unit } };
            counted_units(widths).map(holding).collect()
        });
        let mut relation = Self { holdings, labels: Vec::new() };
        let classes = relation.split(terms, registers);
        relation.labels =
            classes.into_iter().map(|(_, value)| terms.symbol_name(value).and(Some(value))).collect();
        relation
    }

    /// Weakens it until the registers satisfy it, and tells whether that changed it.
    pub fn admit(&mut self, terms: &mut Terms, registers: Pair<&[Term]>) -> bool {
        let classes = self.split(terms, registers);
        let labels: Vec<_> = classes
            .into_iter()
            .map(|(old, value)| self.labels[old].filter(|&known| known == value))
            .collect();
        std::mem::replace(&mut self.labels, labels) != self.labels
    }

    /// Splits each class by value. Gives the old class and the value of each new one.
    fn split(&mut self, terms: &mut Terms, registers: Pair<&[Term]>) -> Vec<(usize, Term)> {
        let (mut numbers, mut classes) = (FxHashMap::default(), Vec::new());
        for (holdings, registers) in
            [(&mut self.holdings.before, registers.before), (&mut self.holdings.after, registers.after)]
        {
            for holding in holdings {
                let key = (holding.class, terms.resize(registers[holding.unit], holding.bits));
                holding.class = *numbers.entry(key).or_insert_with(|| {
                    classes.push(key);
                    classes.len() - 1
                });
            }
        }
        classes
    }

    /// The first unit of the original about which the rewritten code knows nothing.
    pub fn first_unmatched(&self) -> Option<(Unit, u32)> {
        let mut is_matched: Vec<bool> = self.labels.iter().map(Option::is_some).collect();
        self.holdings.after.iter().for_each(|holding| is_matched[holding.class] = true);
        self.holdings
            .before
            .iter()
            .find(|holding| !is_matched[holding.class])
            .map(|holding| (holding.unit, holding.bits))
    }

    /// The most general registers that satisfy it.
    pub fn instantiate(&self, context: &mut Context) -> Pair<Vec<Term>> {
        let mut values = self.labels.clone();
        self.holdings.as_ref().map(|holdings| {
            let mut registers: Vec<Term> =
                (0..context.units.len()).map(|unit| context.fresh_unit(unit)).collect();
            for &Holding { unit, bits, class } in holdings {
                let low =
                    *values[class].get_or_insert_with(|| context.terms.fresh(context.units[unit].0, bits));
                registers[unit] = context.with_low_bits(unit, low);
            }
            registers
        })
    }
}

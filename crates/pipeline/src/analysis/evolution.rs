//! How integers change from one iteration of a loop to the next.

use std::collections::{BTreeMap, BTreeSet};

use fugato_machine::Reg;

use super::trace::Number;
use super::{Linear, Trace};

/// In iteration `i` the value is `start + i * stride`. Registers stand for their values on entry to the loop.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Evolution {
    pub start: Linear,
    pub stride: Linear,
    /// It holds only if each of these sums is 0 on entry.
    pub assumptions: BTreeSet<Linear>,
}

/// The registers that a loop writes and whose values at its header are known.
pub(crate) struct Inductions {
    written: BTreeSet<Reg>,
    /// Each with the number of its low bits that follow the evolution.
    known: BTreeMap<Reg, (Evolution, u32)>,
}

impl Inductions {
    /// `body` is one pass through the loop.
    pub fn new(body: &Trace, address_bits: u32) -> Self {
        let mut inductions = Self { written: body.written().collect(), known: BTreeMap::new() };
        let results = || body.written().filter_map(|reg| Some((reg, body.result(reg)?)));
        for (reg, Number { sum, bits }) in results() {
            let stride = (sum.clone() - reg).wrapped(*bits);
            if stride.terms.keys().all(|&term| inductions.is_invariant(term)) {
                inductions
                    .known
                    .insert(reg, (Evolution { start: reg.into(), stride, ..Evolution::default() }, *bits));
            }
        }
        // A loop that is already pipelined keeps last iteration's pointer in a second register. That is an
        // induction too, if the code before the loop has set it up as one.
        while let Some((reg, mut next)) = results()
            .filter(|(reg, result)| !inductions.known.contains_key(reg) && result.bits >= address_bits)
            .find_map(|(reg, result)| Some((reg, inductions.evolution(&result.sum, address_bits)?)))
        {
            next.start = next.start - next.stride.clone();
            next.assumptions.insert((next.start.clone() - reg).wrapped(address_bits));
            inductions.known.insert(reg, (next, address_bits));
        }
        inductions
    }

    /// The evolution of the low `bits` bits of a sum over the registers at the header.
    pub fn evolution(&self, sum: &Linear, bits: u32) -> Option<Evolution> {
        let mut total = Evolution { start: sum.constant.into(), ..Evolution::default() };
        for (&reg, &factor) in &sum.terms {
            if self.is_invariant(reg) {
                total.start = total.start + Linear::from(reg) * factor;
                continue;
            }
            let (part, _) = self.known.get(&reg).filter(|(_, known_bits)| *known_bits >= bits)?;
            total.start = total.start + part.start.clone() * factor;
            total.stride = total.stride + part.stride.clone() * factor;
            total.assumptions.extend(part.assumptions.iter().cloned());
        }
        Some(Evolution { start: total.start.wrapped(bits), stride: total.stride.wrapped(bits), ..total })
    }

    fn is_invariant(&self, reg: Reg) -> bool {
        reg.virtual_number().is_none() && !self.written.contains(&reg)
    }
}

//! What is known of a value's highest bits, which makes extensions and masks redundant.

use fugato_machine::meaning::sign_extend;

use super::{CONSTANT_BITS, Graph, Id, Op, Sign, Term};

/// It holds for the value as a whole, whatever its lanes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Known {
    pub leading_zeros: u32,
    /// How many of the highest bits equal the highest, which itself counts.
    pub sign_bits: u32,
}

impl Known {
    const NOTHING: Self = Self { leading_zeros: 0, sign_bits: 1 };

    fn new(leading_zeros: u32, sign_bits: u32) -> Self {
        Self { leading_zeros, sign_bits: sign_bits.max(leading_zeros).max(1) }
    }

    /// Of a value that was extended by so many bits.
    pub fn extended(sign: Sign, added: u32) -> Self {
        if sign == Sign::Signed { Self::new(0, added + 1) } else { Self::new(added, 0) }
    }

    fn either(self, other: Self) -> Self {
        Self::new(self.leading_zeros.min(other.leading_zeros), self.sign_bits.min(other.sign_bits))
    }

    fn less(self, lost: u32) -> Self {
        Self::new(self.leading_zeros.saturating_sub(lost), self.sign_bits.saturating_sub(lost))
    }
}

impl Graph {
    pub fn known(&self, id: Id) -> Known {
        self.known[id.index()]
    }

    /// Records what the definition of an input ensures, before anything uses it.
    pub fn assume(&mut self, input: Id, known: Known) {
        self.known[input.index()] = known;
    }

    /// Whether the value is the extension of its low `bits` bits.
    pub fn fits(&self, id: Id, sign: Sign, bits: u32) -> bool {
        let (known, spare) = (self.known(id), self.bits(id).saturating_sub(bits));
        if sign == Sign::Signed { known.sign_bits > spare } else { known.leading_zeros >= spare }
    }

    pub(super) fn derive_known(&self, term: &Term) -> Known {
        let bits = term.shape.bits;
        if term.shape.is_vector() || bits > CONSTANT_BITS {
            return Known::NOTHING;
        }
        let of = |at: usize| self.known(term[at]);
        let amount = || self.value(term[1]).map(|amount| amount.min(bits.into()) as u32);
        let known = match term.op {
            Op::Constant(value) => {
                let signed = sign_extend(value, bits);
                let sign_bits = (signed ^ signed >> 127).leading_zeros();
                Known::new(value.leading_zeros(), sign_bits).less(CONSTANT_BITS - bits)
            }
            Op::And => {
                Known::new(of(0).leading_zeros.max(of(1).leading_zeros), of(0).either(of(1)).sign_bits)
            }
            Op::Minimum(Sign::Unsigned) => Known::new(of(0).leading_zeros.max(of(1).leading_zeros), 0),
            Op::Maximum(Sign::Signed) => self.known_of_maximum(term),
            Op::Or | Op::Xor | Op::Minimum(_) | Op::Maximum(_) => of(0).either(of(1)),
            Op::Select => of(1).either(of(2)),
            Op::Add => of(0).either(of(1)).less(1),
            Op::Subtract => Known::new(0, of(0).either(of(1)).less(1).sign_bits),
            Op::Absolute => Known::new(of(0).sign_bits.saturating_sub(1), 0),
            Op::Multiply => Known::new(
                (of(0).leading_zeros + of(1).leading_zeros).saturating_sub(bits),
                (of(0).sign_bits + of(1).sign_bits).saturating_sub(bits + 1),
            ),
            Op::ShiftLeft => amount().map_or(Known::NOTHING, |amount| of(0).less(amount)),
            Op::ShiftRight(sign) => amount().map_or(Known::NOTHING, |amount| grown(of(0), sign, amount)),
            Op::Extend(sign) => grown(of(0), sign, bits - self.bits(term[0])),
            Op::Extract(low) => of(0).less(self.bits(term[0]) - low - bits),
            Op::Concat => of(1),
            _ => Known::NOTHING,
        };
        Known::new(known.leading_zeros.min(bits), known.sign_bits.min(bits))
    }

    /// A value that is clamped lies between its bounds.
    fn known_of_maximum(&self, term: &Term) -> Known {
        let (value, floor) = (self.known(term[0]), self.known(term[1]));
        let ceiling = self.as_op(term[0], Op::Minimum(Sign::Signed), term.shape.lane).map(|inner| inner[1]);
        let bounded = ceiling.map_or(Known::NOTHING, |ceiling| self.known(ceiling).either(floor));
        let sign_bits = bounded.sign_bits.max(value.either(floor).sign_bits);
        Known::new(if floor.leading_zeros > 0 { sign_bits } else { 0 }, sign_bits)
    }
}

/// After so many bits have come in at the top.
fn grown(known: Known, sign: Sign, added: u32) -> Known {
    match sign {
        Sign::Signed if known.leading_zeros == 0 => Known::new(0, known.sign_bits + added),
        _ => Known::new(known.leading_zeros + added, 0),
    }
}

//! The typed contents of a buffer.

use fugato_machine::meaning::float;
use fugato_sim::{Kind, Value};

/// The most that one buffer may hold.
pub const MOST_BYTES: usize = 1 << 28;

#[derive(Debug, PartialEq, Eq)]
pub struct Array {
    pub kind: Kind,
    pub shape: Vec<usize>,
    /// Little-endian, in the order of C.
    pub bytes: Vec<u8>,
}

/// The kind that `f32` or `u8` names.
pub fn kind_named(name: &str) -> Option<Kind> {
    let (letter, bits) = name.split_at_checked(1)?;
    match (letter, bits.parse().ok()?) {
        ("i", bits @ (8 | 16 | 32 | 64)) => Some(Kind::Signed(bits)),
        ("u", bits @ (8 | 16 | 32 | 64)) => Some(Kind::Unsigned(bits)),
        ("f", bits @ (16 | 32 | 64)) => Some(Kind::Float(bits)),
        _ => None,
    }
}

/// The letter with which both we and NumPy start the name of a kind.
pub fn letter(kind: Kind) -> char {
    match kind {
        Kind::Signed(_) => 'i',
        Kind::Unsigned(_) => 'u',
        Kind::Float(_) => 'f',
    }
}

impl Array {
    /// Without a bound, integers take any value and floats lie from -1 to below 1.
    /// A longer array of the same seed starts with the same values.
    pub fn seeded(kind: Kind, count: usize, bound: Option<u64>, seed: usize) -> Self {
        let mut bytes = Vec::with_capacity(count * kind.bytes());
        for index in 0..count as u64 {
            let random = split_mix((seed as u64) << 32 | index);
            let pattern = match (kind, bound) {
                (Kind::Float(bits), _) => seeded_float(random, bits, bound),
                (_, Some(bound)) => ((u128::from(random) * u128::from(bound)) >> 64) as u64,
                (_, None) => random,
            };
            bytes.extend(&pattern.to_le_bytes()[..kind.bytes()]);
        }
        Self { kind, shape: vec![count], bytes }
    }

    pub fn values(&self) -> impl ExactSizeIterator<Item = Value> {
        let pattern = |bytes: &[u8]| bytes.iter().rev().fold(0, |high, &byte| high << 8 | u64::from(byte));
        self.bytes
            .chunks(self.kind.bytes())
            .map(move |bytes| Value { kind: self.kind, pattern: pattern(bytes) })
    }
}

/// The output of SplitMix64 at that step. It is spelled out here so that no update changes a user's data.
fn split_mix(step: u64) -> u64 {
    let mut z = (step + 1).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    z = (z ^ z >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    z = (z ^ z >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
    z ^ z >> 31
}

fn seeded_float(random: u64, bits: u32, bound: Option<u64>) -> u64 {
    let fraction = (random >> 11) as f64 / (1u64 << 53) as f64;
    let (least, limit) = bound.map_or((-1.0, 1.0), |bound| (0.0, bound as f64));
    let pattern = float::from_f64(least + fraction * (limit - least), bits);
    // Rounding may have reached the limit.
    (pattern - u128::from(float::to_f64(pattern, bits) >= limit)) as u64
}

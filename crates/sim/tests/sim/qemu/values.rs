//! Operand values: random ones, and those at which arithmetic changes its behaviour.

use fastrand::Rng;
use fugato_machine::ImmediateType;
use fugato_machine::meaning::{Meaning, Node, Operator, float, mask};

/// How the registers of one trial are divided into lanes.
#[derive(Clone, Copy)]
pub enum Lanes {
    Integer(u32),
    Float(u32),
}

impl Lanes {
    /// Most often floats, if the meaning computes with them.
    pub fn for_meaning(meaning: &Meaning, random: &mut Rng) -> Self {
        use Operator::*;
        let float_width = |&(node, _): &(Node, u32)| match node {
            Node::Apply(
                FloatAdd | FloatSubtract | FloatMultiply | FloatDivide | FloatMultiplyAdd | FloatSquareRoot
                | FloatEqual | FloatLess | FloatRound(_) | FloatConvert | FloatToSigned | FloatToUnsigned,
                [first, ..],
            ) => Some(meaning.width(first)),
            _ => None,
        };
        let widths: Vec<u32> = meaning.nodes.iter().filter_map(float_width).collect();
        match random.choice(widths) {
            Some(bits) if random.u8(..5) > 0 => Self::Float(bits),
            _ => Self::Integer(8 << random.u32(..4)),
        }
    }

    pub fn register(self, random: &mut Rng) -> u128 {
        let (Self::Integer(bits) | Self::Float(bits)) = self;
        let mut lane = || match self {
            Self::Integer(_) => integer(bits, random),
            Self::Float(_) => real(bits, random),
        };
        (0..128 / bits).fold(0, |value, _| value << bits | lane() & mask(bits))
    }
}

fn integer(bits: u32, random: &mut Rng) -> u128 {
    let near = |value: u128, random: &mut Rng| value.wrapping_add_signed(random.i128(-1..=1));
    match random.u8(..10) {
        0 => 0,
        1 => near(0, random),
        2 => 1 << (bits - 1),
        3 => near(1 << (bits - 1), random),
        4 => near(1 << random.u32(..bits), random),
        5 => random.i128(-70..=70) as u128,
        6 => (random.i128(..) >> (128 - random.u32(1..=bits))) as u128,
        _ => random.u128(..),
    }
}

fn real(bits: u32, random: &mut Rng) -> u128 {
    let infinity = float::from_f64(f64::INFINITY, bits);
    let least_normal = 1 << infinity.trailing_zeros();
    let magnitude = match random.u8(..14) {
        0 => 0,
        1 => infinity,
        2 => infinity | random.u128(1..least_normal),
        3 => [1, least_normal - 1, least_normal, infinity - 1][random.usize(..4)],
        4 => random.u128(..least_normal),
        5 | 6 => float::from_f64(f64::from(random.u8(..12)) / 2.0, bits),
        7 => float::from_f64(2f64.powi([15, 16, 31, 32, 63, 64][random.usize(..6)]), bits) - random.u128(..2),
        8..=11 => float::from_f64(random.f64() * 2f64.powi(random.i32(-3..10)), bits),
        _ => random.u128(..),
    };
    magnitude | u128::from(random.bool()) << (bits - 1)
}

/// A value that may suit the type. Variant 0 leans to its least value, and variant 1 to its greatest.
pub fn immediate(kind: &ImmediateType, variant: usize, random: &mut Rng) -> i64 {
    if let Some(&example) = random.choice(&kind.examples) {
        return example;
    }
    if let Some(bits) = kind.float {
        let value = f64::from(random.i8(-31..=31)) * 2f64.powi(random.i32(-7..=0));
        return float::from_f64(value, bits) as i64;
    }
    let step = kind.step.unwrap_or(1);
    match (kind.range, variant) {
        (None, _) => integer(8 << random.u32(..4), random) as i64,
        (Some((least, _)), 0) => least,
        (Some((_, most)), 1) => most,
        (Some(_), 2) if kind.long_prefix.is_some() => i64::from(random.i32(..)) / step * step,
        (Some((least, most)), _) => random.i64(least..=most) / step * step,
    }
}

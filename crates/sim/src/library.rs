//! The functions of the C library that compilers call by themselves, on any core.
//!
//! Only those with one exact result are here, so that a run does not depend on the host's library.

use fugato_machine::meaning::{Operator, Rounding, float};

use crate::{FaultKind, Kind, State, Value};

#[derive(Clone, Copy, Debug)]
pub(crate) enum LibraryFunction {
    Move,
    Set,
    Compare,
    /// An operator on floats of that many bits.
    Float(Operator, u32),
    /// `fmin`, or `fmax` if `greatest`.
    Extreme {
        greatest: bool,
        bits: u32,
    },
}

impl LibraryFunction {
    pub fn named(name: &str) -> Option<Self> {
        match name {
            "memcpy" | "memmove" => Some(Self::Move),
            "memset" => Some(Self::Set),
            "memcmp" | "bcmp" => Some(Self::Compare),
            _ => Self::on_floats(name, 64).or_else(|| Self::on_floats(name.strip_suffix('f')?, 32)),
        }
    }

    fn on_floats(name: &str, bits: u32) -> Option<Self> {
        let operator = match name {
            "sqrt" => Operator::FloatSquareRoot,
            "fma" => Operator::FloatMultiplyAdd,
            "floor" => Operator::FloatRound(Rounding::Down),
            "ceil" => Operator::FloatRound(Rounding::Up),
            "trunc" => Operator::FloatRound(Rounding::TowardZero),
            "round" => Operator::FloatRound(Rounding::NearestAway),
            "rint" | "nearbyint" => Operator::FloatRound(Rounding::NearestEven),
            "fmin" | "fmax" => return Some(Self::Extreme { greatest: name == "fmax", bits }),
            _ => return None,
        };
        Some(Self::Float(operator, bits))
    }

    /// Does the function's work and sets its result. Gives the number of bytes that it went through.
    pub fn call(self, state: &mut State) -> Result<u64, FaultKind> {
        let pointer = Kind::pointer(state.machine);
        let [first, second, length] = state.arguments(pointer);
        let (kind, pattern) = match self {
            Self::Move | Self::Set if length == 0 => (pointer, first),
            Self::Move => {
                let bytes = read(state, second, length)?.to_vec();
                state.memory.bytes_mut(first, bytes.len())?.copy_from_slice(&bytes);
                (pointer, first)
            }
            Self::Set => {
                state.memory.bytes_mut(first, length as usize)?.fill(second as u8);
                (pointer, first)
            }
            Self::Compare => (
                Kind::Signed(32),
                read(state, first, length)?.cmp(read(state, second, length)?) as i64 as u64,
            ),
            Self::Float(operator, bits) => {
                let arguments = state.arguments(Kind::Float(bits)).map(u128::from);
                (Kind::Float(bits), operator.apply(arguments, bits, bits) as u64)
            }
            Self::Extreme { greatest, bits } => {
                (Kind::Float(bits), extreme(state.arguments(Kind::Float(bits)), greatest, bits))
            }
        };
        state.set_result(Value { kind, pattern });
        Ok(if matches!(kind, Kind::Float(_)) { 0 } else { length })
    }
}

fn read<'s>(state: &'s State, address: u64, length: u64) -> Result<&'s [u8], FaultKind> {
    let bytes = state.memory.bytes(address, length as usize).or((length == 0).then_some(&[]));
    bytes.ok_or_else(|| state.memory.out_of_bounds(false, address, length))
}

/// A NaN loses to a number, and -0 is less than +0.
fn extreme([first, second]: [u64; 2], greatest: bool, bits: u32) -> u64 {
    let (a, b) = (float::to_f64(first.into(), bits), float::to_f64(second.into(), bits));
    if b.is_nan() || (!a.is_nan() && a.total_cmp(&b).is_gt() == greatest) { first } else { second }
}

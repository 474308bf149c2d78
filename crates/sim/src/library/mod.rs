//! The functions of libgcc and the C library that compiled code calls, on any core, through its ABI.
//!
//! Each gives the same bits on every host. Every NaN result is the positive quiet one.

mod math;
mod names;

use std::cmp::Ordering;

use fugato_machine::meaning::{Operator, float, mask};

use crate::{FaultKind, Kind, State};

#[derive(Clone, Copy, Debug)]
pub(crate) enum LibraryFunction {
    Move,
    Set,
    Compare,
    /// Its arguments are all of one kind, but for the amount of a shift.
    Numeric {
        operation: Operation,
        argument: Kind,
        result: Kind,
    },
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum Operation {
    Apply(Operator),
    /// What is left by this division.
    Remainder(Operator),
    /// -1, 0 or 1 by the order of two floats, or this number if they have none.
    Order(i8),
    IsUnordered,
    /// `fmin`, which wants the lesser, or `fmax`.
    Extreme(Ordering),
    CopySign,
    /// Computed in double precision, and then rounded.
    Unary(fn(f64) -> f64),
    Binary(fn(f64, f64) -> f64),
}

impl LibraryFunction {
    /// Does the function's work and sets its result. Gives the number of bytes that it went through.
    pub fn call(self, state: &mut State) -> Result<u64, FaultKind> {
        let Self::Numeric { operation, argument, result } = self else { return self.on_memory(state) };
        let arguments = state.arguments(&operation.parameters(argument))?;
        state.set_result(result, operation.apply(arguments, argument.width(), result.width()));
        Ok(0)
    }

    fn on_memory(self, state: &mut State) -> Result<u64, FaultKind> {
        let pointer = Kind::pointer(state.machine);
        let [first, second, length] = state.arguments(&[pointer; 3])?.map(|word| word as u64);
        match self {
            Self::Compare => {
                let order = read(state, first, length)?.cmp(read(state, second, length)?);
                state.set_result(Kind::Signed(32), order as i128 as u128);
                return Ok(length);
            }
            _ if length == 0 => {}
            Self::Set => state.memory.bytes_mut(first, length as usize)?.fill(second as u8),
            _ => {
                let bytes = read(state, second, length)?.to_vec();
                state.memory.bytes_mut(first, bytes.len())?.copy_from_slice(&bytes);
            }
        }
        state.set_result(pointer, first.into());
        Ok(length)
    }
}

impl Operation {
    fn parameters(self, kind: Kind) -> Vec<Kind> {
        match self {
            Self::Apply(Operator::ShiftLeft | Operator::ShiftRight | Operator::ShiftRightSigned) => {
                vec![kind, Kind::Unsigned(32)]
            }
            Self::Apply(operator) => vec![kind; operator.arity()],
            Self::Unary(_) => vec![kind],
            _ => vec![kind; 2],
        }
    }

    /// The arguments have `from` bits, and the result `to` bits.
    fn apply(self, arguments: [u128; 3], from: u32, to: u32) -> u128 {
        let [first, second, _] = arguments;
        let (a, b) = (|| float::to_f64(first, from), || float::to_f64(second, from));
        match self {
            Self::Apply(operator) => operator.apply(arguments, from, to),
            Self::Remainder(divide) => {
                first.wrapping_sub(second.wrapping_mul(divide.apply(arguments, from, to)))
            }
            Self::Order(unordered) => a().partial_cmp(&b()).map_or(unordered, |order| order as i8) as u128,
            Self::IsUnordered => (a().is_nan() || b().is_nan()).into(),
            // A NaN loses to a number, and -0 is less than +0.
            Self::Extreme(wanted) if b().is_nan() || (!a().is_nan() && a().total_cmp(&b()) == wanted) => {
                first
            }
            Self::Extreme(_) => second,
            Self::CopySign => first & mask(from - 1) | second & !mask(from - 1),
            Self::Unary(function) => float::from_f64(function(a()), to),
            Self::Binary(function) => float::from_f64(function(a(), b()), to),
        }
    }
}

fn read<'s>(state: &'s State, address: u64, length: u64) -> Result<&'s [u8], FaultKind> {
    let bytes = state.memory.bytes(address, length as usize).or((length == 0).then_some(&[]));
    bytes.ok_or_else(|| state.memory.out_of_bounds(false, address, length))
}

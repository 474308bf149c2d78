//! Quotients and remainders. Division by a constant follows Granlund and Montgomery (PLDI 1994).

use fugato_machine::meaning::{mask, sign_extend};

use super::Builder;
use crate::graph::{Id, Op, Shape, Sign};

const RIGHT: Op = Op::ShiftRight(Sign::Unsigned);
const RIGHT_SIGNED: Op = Op::ShiftRight(Sign::Signed);

impl Builder<'_> {
    /// For a constant divisor, or a scalar that the core cannot divide.
    pub(super) fn divide(&mut self, sign: Sign, shape: Shape, dividend: Id, divisor: Id) -> Id {
        let Some(constant) = self.program.graph.lane_value(divisor, shape.lane) else {
            let name = if sign == Sign::Signed { "div" } else { "udiv" };
            return self.integer_helper(name, shape, &[dividend, divisor]);
        };
        let signed = sign_extend(constant, shape.lane);
        let is_natural =
            signed > 0 && !shape.is_vector() && self.program.graph.known(dividend).leading_zeros > 0;
        if constant <= 1 {
            dividend
        } else if sign == Sign::Unsigned || is_natural {
            self.divide_unsigned(shape, dividend, constant)
        } else {
            let quotient = self.divide_signed(shape, dividend, signed.unsigned_abs());
            if signed < 0 { self.negate(shape, quotient) } else { quotient }
        }
    }

    pub fn remainder(&mut self, sign: Sign, shape: Shape, dividend: Id, divisor: Id) -> Id {
        let constant = self.program.graph.lane_value(divisor, shape.lane);
        let divides = self.patterns.does(Op::Divide(sign), shape, shape.bits);
        match constant {
            Some(power) if sign == Sign::Unsigned && power.is_power_of_two() => {
                self.with_number(Op::And, shape, dividend, (power - 1) as i128)
            }
            None if !divides && !shape.is_vector() && shape.bits >= self.widths.least_integer => self
                .integer_helper(
                    if sign == Sign::Signed { "mod" } else { "umod" },
                    shape,
                    &[dividend, divisor],
                ),
            _ => {
                let quotient = self.make(Op::Divide(sign), shape, &[dividend, divisor]);
                let multiple = self.make(Op::Multiply, shape, &[quotient, divisor]);
                self.make(Op::Subtract, shape, &[dividend, multiple])
            }
        }
    }

    fn divide_unsigned(&mut self, shape: Shape, dividend: Id, divisor: u128) -> Id {
        let (bits, shift) = (shape.lane, divisor.ilog2());
        if divisor.is_power_of_two() {
            return self.with_number(RIGHT, shape, dividend, shift.into());
        }
        let spare = if shape.is_vector() { 0 } else { self.program.graph.known(dividend).leading_zeros };
        // A reciprocal that is rounded up does, if its error times the dividend stays below its scale.
        let is_exact =
            |&shift: &u32| divisor - divide_power(bits + shift, divisor).1 <= 1 << (shift + spare).min(127);
        let multiply = Op::MultiplyHigh(Sign::Unsigned);
        if let Some(shift) = (0..=shift).find(is_exact) {
            let high = self.with_number(multiply, shape, dividend, reciprocal(bits + shift, divisor));
            return self.with_number(RIGHT, shape, high, shift.into());
        }
        // One more bit makes it exact. The multiplier's highest bit is then added by itself, without overflow.
        let high = self.with_number(multiply, shape, dividend, reciprocal(bits + shift + 1, divisor));
        let difference = self.make(Op::Subtract, shape, &[dividend, high]);
        let half = self.with_number(RIGHT, shape, difference, 1);
        let mean = self.make(Op::Add, shape, &[half, high]);
        self.with_number(RIGHT, shape, mean, shift.into())
    }

    fn divide_signed(&mut self, shape: Shape, dividend: Id, divisor: u128) -> Id {
        let (bits, most_shift) = (shape.lane, divisor.ilog2());
        let signs = self.with_number(RIGHT_SIGNED, shape, dividend, (bits - 1).into());
        if divisor.is_power_of_two() {
            let bias = self.with_number(Op::And, shape, signs, (divisor - 1) as i128);
            let biased = self.make(Op::Add, shape, &[dividend, bias]);
            return self.with_number(RIGHT_SIGNED, shape, biased, most_shift.into());
        }
        let is_exact = |&shift: &u32| divisor - divide_power(bits + shift, divisor).1 <= 2 << shift;
        let shift = (0..most_shift).find(is_exact).unwrap_or(most_shift);
        let multiplier = reciprocal(bits + shift, divisor);
        let mut high = self.with_number(Op::MultiplyHigh(Sign::Signed), shape, dividend, multiplier);
        if sign_extend(multiplier as u128 & mask(bits), bits) < 0 {
            high = self.make(Op::Add, shape, &[high, dividend]);
        }
        let floor = self.with_number(RIGHT_SIGNED, shape, high, shift.into());
        self.make(Op::Subtract, shape, &[floor, signs])
    }
}

/// The low 128 bits of the quotient of two to the `power` by a divisor above 1, and the remainder.
fn divide_power(power: u32, divisor: u128) -> (u128, u128) {
    (0..power).fold((0, 1), |(quotient, rest): (u128, u128), _| match rest.checked_sub(divisor - rest) {
        Some(rest) => (quotient << 1 | 1, rest),
        None => (quotient << 1, rest << 1),
    })
}

fn reciprocal(power: u32, divisor: u128) -> i128 {
    divide_power(power, divisor).0.wrapping_add(1) as i128
}

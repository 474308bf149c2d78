//! Expressions of any type, whose values are specified whatever their operands are.
//!
//! Cores differ in the NaNs that they make, so a float is *settled* wherever its bits could be seen. No
//! flag lets a float be rounded differently.

use fugato_ir::{BinaryOp, Conversion, Flags, OpKind, Predicate, Type, UnaryOp, Value, float, mask};

use super::Cut;
use super::functions::{Writer, choose};

impl Writer<'_, '_> {
    pub fn expression(&mut self, ty: Type, depth: u32) -> Value {
        self.node(|writer, cut| match cut {
            Some(Cut::Removed) => writer.constant(ty),
            _ if depth == 0 || writer.one_in(6) => writer.leaf(ty),
            _ if ty.lane() == Type::BOOL && !writer.one_in(4) => writer.comparison(ty, depth - 1),
            _ if writer.is_regular && ty.is_int() && ty.lane_bits(0) >= 8 && writer.one_in(4) => {
                writer.of_narrow_values(ty)
            }
            _ if ty.is_int() && [8, 16, 32].contains(&ty.lane_bits(0)) && writer.one_in(6) => {
                writer.of_wide_values(ty)
            }
            _ if writer.one_in(6) => {
                let from = writer.any_type();
                let operand = writer.expression(from, depth - 1);
                writer.converted(operand, ty)
            }
            _ => {
                let first = writer.expression(ty, depth - 1);
                if cut.is_some() { first } else { writer.operation(first, depth - 1) }
            }
        })
    }

    fn leaf(&mut self, ty: Type) -> Value {
        let value = match self.rng.u32(..12) {
            0 | 1 => return self.constant(ty),
            2..7 if ty.lane() != Type::BOOL => return self.load(ty),
            7 if !self.counters.is_empty() => choose(&mut self.rng, &self.counters),
            _ => {
                // One of the right type, if a few tries find it.
                let tries = [(); 3].map(|()| choose(&mut self.rng, &self.variables));
                self.flow.get(tries.iter().find(|candidate| candidate.1 == ty).unwrap_or(&tries[0]).0)
            }
        };
        self.converted(value, ty)
    }

    pub fn constant(&mut self, ty: Type) -> Value {
        if ty.is_vector() && self.rng.bool() {
            let lanes: Vec<Value> = (0..ty.lanes).map(|_| self.constant(ty.lane())).collect();
            return self.flow.build_vector(&lanes);
        }
        let width = ty.lane_bits(0);
        let power = 1u128 << self.rng.u32(..width);
        let bits = match (ty.is_float(), self.rng.u32(..8)) {
            (true, ..3) => {
                float::from_f64(self.choose(&[0.0, -0.0, 1.0, -1.0, 0.5, 2.0, f64::INFINITY]), width)
            }
            (true, _) => {
                float::from_f64(f64::from(self.rng.i32(-999..999)) / self.choose(&[1.0, 8.0, 100.0]), width)
            }
            (false, 0) => self.choose(&[0, 1, u128::MAX, mask(width - 1), 1 << (width - 1)]),
            (false, 1) => self.choose(&[power, power - 1, power.wrapping_neg(), power + 1]),
            (false, 2) => self.rng.u128(..) >> self.rng.u32(..128),
            (false, 3) => self.rng.i128(-5000..5000) as u128,
            (false, _) => self.rng.i128(-4..12) as u128,
        };
        self.flow.constant(ty, bits)
    }

    /// `number` in the type of `other`.
    pub fn number_like(&mut self, other: Value, number: i128) -> Value {
        let ty = self.flow.ty(other);
        self.flow.int(ty, number)
    }

    pub fn with_number(&mut self, op: BinaryOp, left: Value, number: i128) -> Value {
        let right = self.number_like(left, number);
        self.flow.binary(op, Flags::NONE, left, right)
    }

    pub fn compare_with(&mut self, predicate: Predicate, left: Value, number: i128) -> Value {
        let right = self.number_like(left, number);
        self.flow.compare(predicate, left, right)
    }

    /// `number`, or the one quiet NaN if it is any NaN.
    pub fn settled(&mut self, number: Value) -> Value {
        let ty = self.flow.ty(number);
        let (is_nan, nan) = (
            self.flow.compare(Predicate::FUnordered, number, number),
            self.flow.constant(ty, float::from_f64(f64::NAN, ty.lane_bits(0))),
        );
        self.flow.select(is_nan, nan, number)
    }

    fn comparison(&mut self, ty: Type, depth: u32) -> Value {
        let compared = self.any_type().lane();
        let compared = compared.with_lanes(ty.lanes);
        let compared =
            if ty.is_vector() && !is_usual(compared) { Type::I16.with_lanes(ty.lanes) } else { compared };
        let (left, right) =
            (self.expression(compared, depth), self.expression(compared, depth.saturating_sub(1)));
        let predicates: Vec<Predicate> = Predicate::ALL
            .iter()
            .copied()
            .filter(|predicate| predicate.is_float() == compared.is_float())
            .collect();
        let predicate = self.choose(&predicates);
        self.flow.compare(predicate, left, right)
    }

    fn operation(&mut self, first: Value, depth: u32) -> Value {
        let (ty, is_rare) = (self.flow.ty(first), self.program.features.has_rare_operations);
        let second = self.expression(ty, depth);
        match self.rng.u32(..16) {
            0 | 1 => {
                let lanes = if self.one_in(3) { 1 } else { ty.lanes };
                let condition = self.expression(Type::BOOL.with_lanes(lanes), depth.max(1));
                self.flow.select(condition, first, second)
            }
            2 | 3 if ty.is_vector() => self.move_lanes(first, second),
            4 => self.unary(first, is_rare),
            5 | 6 if ty.is_int() => self.shift(first, second),
            5 if is_rare => self.flow.value(OpKind::Fma, Flags::NONE, &[first, second, first], ty),
            7 if ty.is_int() && is_rare && (3..=64).contains(&ty.lane_bits(0)) => self.divide(first, second),
            8 if ty.is_int() && ty.lane_bits(0) >= 16 => self.widened(first, second),
            9 | 10 if is_rare => self.rare_binary(first, second),
            _ => self.combine(first, second),
        }
    }

    /// A common operation.
    pub fn combine(&mut self, first: Value, second: Value) -> Value {
        use BinaryOp::*;
        let op = match self.flow.ty(first).is_float() {
            true => self.choose(&[FAdd, FAdd, FSub, FMul, FMul]),
            false => {
                self.choose(&[Add, Add, Add, Sub, Sub, Mul, Mul, And, Or, Xor, Xor, SMin, SMax, UMin, UMax])
            }
        };
        self.flow.binary(op, Flags::NONE, first, second)
    }

    fn rare_binary(&mut self, mut first: Value, mut second: Value) -> Value {
        use BinaryOp::*;
        let op = if self.flow.ty(first).is_float() {
            (first, second) = (self.settled(first), self.settled(second));
            self.choose(&[FDiv, FDiv, FMinNum, FMaxNum, FMinimum, FMaximum, CopySign])
        } else {
            self.choose(&[SAddSat, UAddSat, SSubSat, USubSat, SMulHigh, UMulHigh, RotateLeft, RotateRight])
        };
        self.flow.binary(op, Flags::NONE, first, second)
    }

    fn unary(&mut self, operand: Value, is_rare: bool) -> Value {
        use UnaryOp::*;
        let ty = self.flow.ty(operand);
        let all: &[UnaryOp] = match ty.is_float() {
            true => &[FNeg, FAbs, FNeg, Sqrt, Floor, Ceil, RoundToZero, Round, RoundEven],
            false => &[Neg, Not, Abs, LeadingZeros, TrailingZeros, CountOnes, ReverseBits, SwapBytes],
        };
        let op = self.choose(if is_rare { all } else { &all[..3] });
        let op = if op == SwapBytes && !ty.lane_bits(0).is_multiple_of(16) { Not } else { op };
        self.flow.unary(op, Flags::NONE, operand)
    }

    fn shift(&mut self, shifted: Value, amount: Value) -> Value {
        let (op, width) = (
            self.choose(&[BinaryOp::Shl, BinaryOp::LShr, BinaryOp::AShr]),
            self.flow.function.lane_bits(shifted),
        );
        let fixed = self.rng.u32(..width);
        if !self.one_in(3) {
            return self.with_number(op, shifted, fixed.into());
        }
        let amount = self.with_number(BinaryOp::And, amount, (1 << width.ilog2()) - 1);
        self.flow.binary(op, Flags::NONE, shifted, amount)
    }

    fn divide(&mut self, dividend: Value, divisor: Value) -> Value {
        let (op, ty) = (
            self.choose(&[BinaryOp::SDiv, BinaryOp::UDiv, BinaryOp::SRem, BinaryOp::URem]),
            self.flow.ty(dividend),
        );
        let divisor = if self.rng.bool() { self.constant(ty) } else { divisor };
        let (next, three) = (self.with_number(BinaryOp::Add, divisor, 1), self.flow.int(ty, 3));
        let is_zero_or_minus_one = self.compare_with(Predicate::ULe, next, 1);
        let divisor = self.flow.select(is_zero_or_minus_one, three, divisor);
        self.flow.binary(op, Flags::NONE, dividend, divisor)
    }

    /// An operation on the low halves, which therefore can promise not to wrap.
    fn widened(&mut self, first: Value, second: Value) -> Value {
        let (ty, is_signed) = (self.flow.ty(first), self.rng.bool());
        let half = Type::int(ty.lane_bits(0) / 2).with_lanes(ty.lanes);
        let [first, second] = [first, second].map(|whole| {
            let low = self.flow.resize(whole, half, false);
            self.flow.resize(low, ty, is_signed)
        });
        let op = self.choose(&[BinaryOp::Add, BinaryOp::Sub, BinaryOp::Mul, BinaryOp::Mul]);
        let flags =
            if is_signed || op == BinaryOp::Sub { Flags::NO_SIGNED_WRAP } else { Flags::NO_UNSIGNED_WRAP };
        self.flow.binary(op, flags, first, second)
    }

    /// The number of a lane, not always a constant.
    fn lane_number(&mut self, lanes: u32) -> Value {
        let fixed = self.rng.u32(..lanes);
        if !self.one_in(5) {
            return self.flow.int(Type::I32, fixed.into());
        }
        let number = self.expression(Type::I32, 0);
        self.with_number(BinaryOp::URem, number, lanes.into())
    }

    fn move_lanes(&mut self, first: Value, second: Value) -> Value {
        let ty = self.flow.ty(first);
        let (lanes, start) = (ty.lanes, self.rng.u32(..ty.lanes));
        let source = match self.rng.u32(..6) {
            0 => {
                let (scalar, index) = (self.expression(ty.lane(), 0), self.lane_number(lanes));
                return self.flow.insert(first, scalar, index);
            }
            pattern => move |lane: u32, writer: &mut Self| match pattern {
                1 => start + lane,
                2 => 2 * lane + start % 2,
                3 => lane / 2 + lane % 2 * lanes,
                4 => lanes - 1 - lane,
                _ => writer.rng.u32(..2 * lanes),
            },
        };
        let sources: Vec<u32> = (0..lanes).map(|lane| source(lane, self)).collect();
        self.flow.shuffle(first, second, &sources)
    }

    /// Something of type `ty` that depends on `value`.
    pub fn converted(&mut self, value: Value, ty: Type) -> Value {
        let from = self.flow.ty(value);
        if from != ty && from.bits(0) == ty.bits(0) && self.one_in(3) {
            let bits = if from.is_float() { self.settled(value) } else { value };
            return self.flow.convert(Conversion::Bitcast, bits, ty);
        }
        if from.lanes == ty.lanes {
            return self.converted_lanes(value, ty);
        }
        let scalar = match from.is_vector() {
            false => value,
            true if self.rng.bool() => {
                let index = self.lane_number(from.lanes);
                self.flow.extract(value, index)
            }
            true => {
                use BinaryOp::*;
                let op = self.choose(if from.is_float() {
                    &[FAdd, FMul]
                } else {
                    &[Add, Add, Xor, And, Or, SMax, UMin, Mul]
                });
                self.flow.value(OpKind::Reduce(op), Flags::NONE, &[value], from.lane())
            }
        };
        let lane = self.converted_lanes(scalar, ty.lane());
        if ty.is_vector() { self.flow.splat(lane, ty.lanes) } else { lane }
    }

    fn converted_lanes(&mut self, value: Value, ty: Type) -> Value {
        use Conversion::*;
        let (from, is_signed) = (self.flow.ty(value), self.rng.bool());
        match (from.is_float(), ty.is_float()) {
            // The simulator lacks the library's conversions between floats and wider integers.
            (true, false) | (false, true) if from.lane_bits(0).max(ty.lane_bits(0)) > 64 => {
                let between = self.converted_lanes(value, Type::I64.with_lanes(ty.lanes));
                self.converted_lanes(between, ty)
            }
            (false, false) => self.flow.resize(value, ty, is_signed),
            (true, true) => self.flow.convert(FloatResize, value, ty),
            (false, true) => {
                self.flow.convert(if is_signed { SignedToFloat } else { UnsignedToFloat }, value, ty)
            }
            (true, false) if self.rng.bool() || ty.lane_bits(0) < 2 => {
                self.flow.convert(if is_signed { FloatToSignedSat } else { FloatToUnsignedSat }, value, ty)
            }
            (true, false) => {
                let size = self.flow.unary(UnaryOp::FAbs, Flags::NONE, value);
                let limit = float::from_f64(
                    2f64.powi(ty.lane_bits(0) as i32 - i32::from(is_signed)),
                    from.lane_bits(0),
                );
                let [limit, zero] = [limit, 0].map(|bits| self.flow.constant(from, bits));
                let fits = self.flow.compare(Predicate::FOLt, size, limit);
                let safe = self.flow.select(fits, if is_signed { value } else { size }, zero);
                self.flow.convert(if is_signed { FloatToSigned } else { FloatToUnsigned }, safe, ty)
            }
        }
    }
}

/// Whether vectors of this type are made: their lanes have a usual width, and they have at most 32 bytes.
fn is_usual(vector: Type) -> bool {
    [8, 16, 32, 64].contains(&vector.lane_bits(0)) && vector.bits(0) <= 256
}

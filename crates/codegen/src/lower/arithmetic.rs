//! The pure operations.

use fugato_ir::{BinaryOp, Flags, OpData, OpKind, Predicate, Symbol, Type, UnaryOp, Value};
use fugato_machine::meaning::{Operator, Rounding, mask, sign_extend};

use super::Lowering;
use crate::graph::{Id, Op, Relation, Shape, Sign};

const RIGHT: Op = Op::ShiftRight(Sign::Unsigned);

impl Lowering<'_, '_> {
    /// None if the operation is not pure.
    pub fn pure(&mut self, data: &OpData) -> Option<Id> {
        let (ty, operands) = (self.function.ty(*data.results.first()?), data.operands.as_slice());
        let shape = self.container(ty);
        let contained = match data.kind {
            OpKind::Constant(bits) if ty == Type::BOOL => return Some(self.build.graph().constant(bits, 1)),
            OpKind::Constant(bits) => {
                return Some(self.build.number(sign_extend(bits, self.lane_bits(ty)), shape));
            }
            OpKind::Undefined if self.lane_bits(ty) == 1 => self.build.number(0, shape),
            OpKind::Undefined => self.build.graph().leaf(Op::Undefined, shape.bits),
            OpKind::SymbolAddress(symbol) => self.symbol_address(symbol, data.results[0]),
            OpKind::SlotAddress(slot) => {
                let described = self.function.slots[slot];
                let address = *self
                    .slots
                    .entry(slot)
                    .or_insert_with(|| self.build.local(described.size, described.align.into()));
                self.objects[data.results[0]] = Some(address.0);
                address
            }
            OpKind::Address { offset } => self.address(data, offset),
            OpKind::Unary(UnaryOp::Not) if self.lane_bits(ty) == 1 => {
                return Some(self.logic(Op::Not, operands));
            }
            OpKind::Binary(op @ (BinaryOp::And | BinaryOp::Or | BinaryOp::Xor))
                if self.lane_bits(ty) == 1 =>
            {
                return Some(self.logic(simple_binary(op)?, operands));
            }
            OpKind::Unary(op) => self.unary(op, operands[0]),
            OpKind::Binary(op) => {
                let arguments = [0, 1].map(|at| self.operand(operands[at], None));
                let is_fast_product = op == BinaryOp::FMul && data.flags.contains(Flags::FAST);
                if is_fast_product && self.build.patterns.does(Op::NormalProduct, shape, shape.bits) {
                    self.build.make(Op::NormalProduct, shape, &arguments)
                } else {
                    self.binary(op, ty, arguments)
                }
            }
            OpKind::Fma => {
                let arguments = [0, 1, 2].map(|at| self.values[operands[at]]);
                self.build.make(Op::Float(Operator::FloatMultiplyAdd), shape, &arguments)
            }
            OpKind::Math(function) => {
                self.each_lane(operands, |this, lanes| this.build.call_math(function.name(), lanes))
            }
            OpKind::Compare(predicate) => return Some(self.compare(predicate, data.flags, operands)),
            OpKind::Convert(conversion) => return Some(self.convert(conversion, operands[0], ty)),
            OpKind::Select => {
                return Some(self.select(self.values[operands[0]], ty, [operands[1], operands[2]]));
            }
            OpKind::Splat => {
                let lane = self.operand(operands[0], None);
                self.build.make(Op::Splat, shape, &[lane])
            }
            OpKind::BuildVector => {
                let lanes = Vec::from_iter(operands.iter().map(|&lane| self.operand(lane, None)));
                self.build.join(&lanes)
            }
            OpKind::Extract => return Some(self.extract(operands[0], operands[1])),
            OpKind::Insert => return Some(self.insert(operands[0], operands[1], operands[2])),
            OpKind::Shuffle(ref lanes) => return Some(self.shuffle([operands[0], operands[1]], lanes)),
            OpKind::Dot { signed } => {
                let signs = signed.map(|signed| if signed { Sign::Signed } else { Sign::Unsigned });
                let factors = [0, 1].map(|at| self.operand(operands[at], None));
                self.build.dot(self.shape(operands[0]).lane, signs, shape, factors)
            }
            OpKind::Reduce(op) => self.reduce(op, data.flags, operands[0]),
            _ => return None,
        };
        Some(self.held(ty, contained))
    }

    fn symbol_address(&mut self, symbol: Symbol, result: Value) -> Id {
        let linkage = match symbol {
            Symbol::Function(id) => self.module.functions[id].linkage,
            Symbol::Global(id) => self.module.globals[id].linkage,
        };
        let name = crate::data::symbol_name(self.build.machine, self.module, symbol);
        let is_local = linkage == fugato_ir::Linkage::Internal;
        let address = self.build.symbol(crate::program::Symbol { name, is_local, contents: None });
        self.objects[result] = Some(address.0);
        address
    }

    fn address(&mut self, data: &OpData, offset: i64) -> Id {
        let pointer = self.build.pointer();
        self.objects[data.results[0]] = self.objects[data.operands[0]];
        let sum = data.operands[1..].chunks(2).fold(self.values[data.operands[0]], |sum, subscript| {
            let scaled = self.build.make(
                Op::Multiply,
                pointer,
                &[self.values[subscript[0]], self.values[subscript[1]]],
            );
            self.build.make(Op::Add, pointer, &[sum, scaled])
        });
        self.build.offset(sum, offset)
    }

    /// Logic on bits, or on masks at the width of the first.
    fn logic(&mut self, op: Op, operands: &[Value]) -> Id {
        let (count, bits) = (self.shape(operands[0]).count(), self.build.bits(self.values[operands[0]]));
        let shape = Shape { lane: bits / count, bits };
        let arguments = Vec::from_iter(
            operands.iter().map(|&operand| self.build.resize(self.values[operand], Sign::Signed, shape)),
        );
        self.build.make(op, shape, &arguments)
    }

    /// The condition is a bit or a mask.
    pub fn select(&mut self, condition: Id, ty: Type, arms: [Value; 2]) -> Id {
        if ty == Type::BOOL {
            return self.build.choose(condition, Shape::BIT, self.values[arms[0]], self.values[arms[1]]);
        }
        let (shape, [yes, no]) = (self.container(ty), arms.map(|arm| self.operand(arm, None)));
        match self.build.bits(condition) {
            1 if ty == Type::F16 => self.build.choose(condition, shape, yes, no),
            1 => self.build.make(Op::Select, shape, &[condition, yes, no]),
            _ => {
                let mask = self.build.resize(condition, Sign::Signed, shape);
                self.build.choose(mask, shape, yes, no)
            }
        }
    }

    fn compare(&mut self, predicate: Predicate, flags: Flags, operands: &[Value]) -> Id {
        let mut relation = relation(predicate);
        if flags.contains(Flags::NO_NANS) && relation.is_float && predicate != Predicate::FUNe {
            relation.outcomes &= !Relation::UNORDERED;
        }
        let sign = relation.order().filter(|_| !relation.is_float).map_or(Sign::Unsigned, |order| order.0);
        let [a, b] = [0, 1].map(|at| self.operand(operands[at], Some(sign)));
        match relation.outcomes {
            0 if self.function.ty(operands[0]).is_vector() => self.build.number(0, self.shape(operands[0])),
            _ => self.build.compare(relation, self.shape(operands[0]), a, b),
        }
    }

    /// Logic on the bits of a float. A core may have it for halves, although not for integers of that width.
    fn on_sign(&mut self, op: Op, shape: Shape, value: Id, bits: i128) -> Id {
        let bits = self.build.number(bits, shape);
        match shape.bits {
            16 => self.build.graph().make(op, shape, &[value, bits]),
            _ => self.build.make(op, shape, &[value, bits]),
        }
    }

    fn unary(&mut self, op: UnaryOp, value: Value) -> Id {
        let (shape, bits) = (self.shape(value), self.lane_bits(self.function.ty(value)));
        let (spare, magnitude) = (i128::from(shape.lane - bits), mask(bits - 1) as i128);
        let round = |rounding| Op::Float(Operator::FloatRound(rounding));
        let sign = match op {
            UnaryOp::Abs => Some(Sign::Signed),
            UnaryOp::LeadingZeros | UnaryOp::CountOnes => Some(Sign::Unsigned),
            _ => None,
        };
        let mut argument = self.operand(value, sign);
        let plain = match op {
            UnaryOp::Neg => return self.build.negate(shape, argument),
            UnaryOp::FNeg => return self.on_sign(Op::Xor, shape, argument, !magnitude),
            UnaryOp::FAbs => return self.on_sign(Op::And, shape, argument, magnitude),
            UnaryOp::SwapBytes => {
                let size = shape.lane / 8;
                let indices = Vec::from_iter((0..shape.bits / 8).map(|byte| Some(byte ^ (size - 1))));
                let swapped = self.build.shuffle(argument, 8, &indices);
                return self.build.with_number(RIGHT, shape, swapped, spare);
            }
            // Vector units count leading zeros, but seldom reverse whole lanes.
            UnaryOp::TrailingZeros if shape.is_vector() && bits == shape.lane => {
                let [inverse, less] = [
                    self.build.make(Op::Not, shape, &[argument]),
                    self.build.with_number(Op::Add, shape, argument, -1),
                ];
                let below = self.build.make(Op::And, shape, &[inverse, less]);
                let [all, above] = [
                    self.build.number(bits.into(), shape),
                    self.build.make(Op::LeadingZeros, shape, &[below]),
                ];
                return self.build.make(Op::Subtract, shape, &[all, above]);
            }
            UnaryOp::TrailingZeros => {
                argument = self.build.with_number(Op::Or, shape, argument, !mask(bits) as i128);
                argument = self.build.make(Op::ReverseBits, shape, &[argument]);
                Op::LeadingZeros
            }
            UnaryOp::Not => Op::Not,
            UnaryOp::Abs => Op::Absolute,
            UnaryOp::LeadingZeros => Op::LeadingZeros,
            UnaryOp::CountOnes => Op::CountOnes,
            UnaryOp::ReverseBits => Op::ReverseBits,
            UnaryOp::Sqrt => Op::Float(Operator::FloatSquareRoot),
            UnaryOp::Floor => round(Rounding::Down),
            UnaryOp::Ceil => round(Rounding::Up),
            UnaryOp::RoundToZero => round(Rounding::TowardZero),
            UnaryOp::Round => round(Rounding::NearestAway),
            UnaryOp::RoundEven => round(Rounding::NearestEven),
        };
        let result = self.build.make(plain, shape, &[argument]);
        match op {
            UnaryOp::LeadingZeros => self.build.with_number(Op::Subtract, shape, result, spare),
            UnaryOp::ReverseBits => self.build.with_number(RIGHT, shape, result, spare),
            _ => result,
        }
    }

    fn binary(&mut self, op: BinaryOp, ty: Type, [a, b]: [Id; 2]) -> Id {
        let (shape, bits) = (self.container(ty), self.lane_bits(ty));
        let spare = i128::from(shape.lane - bits);
        let Some(plain) = simple_binary(op) else { return self.composite_binary(op, ty, [a, b]) };
        let arguments = match plain {
            Op::Minimum(sign) | Op::Maximum(sign) => {
                [a, b].map(|value| self.extend_in_place(value, shape, bits, sign))
            }
            Op::ShiftLeft => [a, self.shift_amount(b, shape, bits)],
            Op::ShiftRight(sign) => {
                [self.extend_in_place(a, shape, bits, sign), self.shift_amount(b, shape, bits)]
            }
            Op::MultiplyHigh(sign) => [
                self.build.with_number(Op::ShiftLeft, shape, a, spare),
                self.extend_in_place(b, shape, bits, sign),
            ],
            Op::AddSaturating(sign) | Op::SubtractSaturating(sign) => {
                let raised = [a, b].map(|value| self.build.with_number(Op::ShiftLeft, shape, value, spare));
                let result = self.build.make(plain, shape, &raised);
                return self.build.with_number(Op::ShiftRight(sign), shape, result, spare);
            }
            _ => [a, b],
        };
        self.build.make(plain, shape, &arguments)
    }

    /// A constant amount is brought into range, where patterns agree on what it means.
    fn shift_amount(&mut self, amount: Id, shape: Shape, bits: u32) -> Id {
        let amount = self.extend_in_place(amount, shape, bits, Sign::Unsigned);
        match self.build.program.graph.value(amount) {
            Some(_) => self.build.with_number(Op::And, shape, amount, (shape.lane - 1).into()),
            None => amount,
        }
    }

    fn composite_binary(&mut self, op: BinaryOp, ty: Type, [a, b]: [Id; 2]) -> Id {
        let (shape, bits) = (self.container(ty), self.lane_bits(ty));
        match op {
            BinaryOp::CopySign => {
                let magnitude = mask(bits - 1) as i128;
                let parts =
                    [self.on_sign(Op::And, shape, a, magnitude), self.on_sign(Op::And, shape, b, !magnitude)];
                self.build.make(Op::Or, shape, &parts)
            }
            BinaryOp::RotateLeft | BinaryOp::RotateRight if bits == shape.lane => {
                let amount = if op == BinaryOp::RotateLeft { self.build.negate(shape, b) } else { b };
                let amount = self.shift_amount(amount, shape, bits);
                self.build.make(Op::RotateRight, shape, &[a, amount])
            }
            BinaryOp::RotateLeft | BinaryOp::RotateRight => {
                let [a, b] = [a, b].map(|value| self.extend_in_place(value, shape, bits, Sign::Unsigned));
                let width = self.build.number(bits.into(), shape);
                let amount = self.build.remainder(Sign::Unsigned, shape, b, width);
                let rest = self.build.make(Op::Subtract, shape, &[width, amount]);
                let (left, right) = if op == BinaryOp::RotateLeft { (amount, rest) } else { (rest, amount) };
                let parts = [
                    self.build.make(Op::ShiftLeft, shape, &[a, left]),
                    self.build.make(RIGHT, shape, &[a, right]),
                ];
                self.build.make(Op::Or, shape, &parts)
            }
            _ => self.division(op, ty, [a, b]),
        }
    }

    /// The lanes that only pad a vector are not divided, since a helper may trap on them.
    fn division(&mut self, op: BinaryOp, ty: Type, arguments: [Id; 2]) -> Id {
        let sign = if matches!(op, BinaryOp::SDiv | BinaryOp::SRem) { Sign::Signed } else { Sign::Unsigned };
        let (shape, bits) = (self.container(ty), self.lane_bits(ty));
        let arguments = arguments.map(|value| self.extend_in_place(value, shape, bits, sign));
        let divide = |this: &mut Self, shape: Shape, arguments: &[Id]| match op {
            BinaryOp::SDiv | BinaryOp::UDiv => this.build.make(Op::Divide(sign), shape, arguments),
            _ => this.build.remainder(sign, shape, arguments[0], arguments[1]),
        };
        if self.build.program.graph.lane_value(arguments[1], shape.lane).is_some() {
            return divide(self, shape, &arguments);
        }
        self.each_lane_of(ty, &arguments, |this, lanes| divide(this, Shape::scalar(shape.lane), lanes))
    }

    fn reduce(&mut self, op: BinaryOp, flags: Flags, vector: Value) -> Id {
        use BinaryOp::*;
        let (ty, lane) = (self.function.ty(vector), self.shape(vector).lane);
        let mut whole = self.operand(vector, None);
        let is_associative =
            matches!(op, Add | Mul | And | Or | Xor | SMin | SMax | UMin | UMax | FMinimum | FMaximum)
                || (matches!(op, FAdd | FMul | FMinNum | FMaxNum) && flags.contains(Flags::REASSOCIATE));
        if !is_associative || !ty.lanes.is_power_of_two() {
            let lanes = Vec::from_iter((0..ty.lanes).map(|index| self.build.lane(whole, lane, index)));
            return lanes[1..]
                .iter()
                .fold(lanes[0], |result, &next| self.binary(op, ty.lane(), [result, next]));
        }
        for lanes in (0..ty.lanes.ilog2()).rev().map(|power| 1 << power) {
            if op == Add && self.build.patterns.does(Op::Sum, Shape::scalar(lane), self.build.bits(whole)) {
                return self.build.graph().make(Op::Sum, Shape::scalar(lane), &[whole]);
            }
            let halves = self.build.halves(whole);
            whole = self.binary(op, ty.with_lanes(lanes), halves);
        }
        whole
    }
}

/// The operation of the graph, where there is one that does the same.
pub fn simple_binary(op: BinaryOp) -> Option<Op> {
    use BinaryOp::*;
    use Sign::{Signed, Unsigned};
    Some(match op {
        Add => Op::Add,
        Sub => Op::Subtract,
        Mul => Op::Multiply,
        And => Op::And,
        Or => Op::Or,
        Xor => Op::Xor,
        Shl => Op::ShiftLeft,
        LShr => Op::ShiftRight(Unsigned),
        AShr => Op::ShiftRight(Signed),
        SMin => Op::Minimum(Signed),
        SMax => Op::Maximum(Signed),
        UMin => Op::Minimum(Unsigned),
        UMax => Op::Maximum(Unsigned),
        SAddSat => Op::AddSaturating(Signed),
        UAddSat => Op::AddSaturating(Unsigned),
        SSubSat => Op::SubtractSaturating(Signed),
        USubSat => Op::SubtractSaturating(Unsigned),
        SMulHigh => Op::MultiplyHigh(Signed),
        UMulHigh => Op::MultiplyHigh(Unsigned),
        FAdd => Op::Float(Operator::FloatAdd),
        FSub => Op::Float(Operator::FloatSubtract),
        FMul => Op::Float(Operator::FloatMultiply),
        FDiv => Op::Float(Operator::FloatDivide),
        FMinNum | FMaxNum => Op::FloatExtreme { is_greatest: op == FMaxNum, nan_wins: false },
        FMinimum | FMaximum => Op::FloatExtreme { is_greatest: op == FMaximum, nan_wins: true },
        SDiv | UDiv | SRem | URem | RotateLeft | RotateRight | CopySign => return None,
    })
}

fn relation(predicate: Predicate) -> Relation {
    use Predicate::*;
    match predicate {
        Eq => Relation::EQ,
        SLt => Relation::less(Sign::Signed),
        ULt => Relation::less(Sign::Unsigned),
        FOEq => Relation::float(Relation::EQUAL),
        FOLt => Relation::float(Relation::LESS),
        FOLe => Relation::float(Relation::LESS | Relation::EQUAL),
        FONe => Relation::float(Relation::LESS | Relation::GREATER),
        FUnordered => Relation::float(Relation::UNORDERED),
        SGt | UGt | FOGt | FOGe => relation(predicate.swapped()).swapped(),
        _ => relation(predicate.negated()).negated(),
    }
}

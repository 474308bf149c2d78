//! The functions that are built into the meaning language.

use super::lower::{Lowering, Value};
use super::{
    Access, Branch, BranchKind, Expression, Misalignment, Node, NodeId, Operator, PIECE_BITS, Rounding, float,
};

const MOST_BITS: u32 = 4096;

impl Lowering<'_> {
    /// Calls a built-in function. One that has only an effect gives no value.
    pub fn primitive(&mut self, name: &str, arguments: &[Expression]) -> Result<Option<Value>, String> {
        if let ("lanes" | "sum", [Expression::Name(variable), count, body]) = (name, arguments) {
            let lanes = self.repeat(variable, count, body)?;
            return if name == "lanes" { self.concat(lanes.iter()) } else { self.sum(lanes) }.map(Some);
        }
        let values = arguments.iter().map(|argument| self.value(argument)).collect::<Result<Vec<_>, _>>()?;
        match (name, values.as_slice()) {
            ("store" | "store_unaligned" | "store_block", [address, value]) => {
                self.store(name, address, value)?
            }
            ("jump", [target]) => self.branch(BranchKind::Jump, target)?,
            ("call", [target]) => self.branch(BranchKind::Call, target)?,
            ("return", [target]) => self.branch(BranchKind::Return, target)?,
            ("prefetch", [address]) => {
                let address = self.address(address)?;
                self.graph.meaning.prefetches.push(address);
            }
            ("fence", []) => self.graph.meaning.fence = true,
            ("unknown", []) => (self.graph.meaning.fence, self.graph.meaning.is_unknown) = (true, true),
            _ => return self.pure(name, &values).map(Some),
        }
        Ok(None)
    }

    fn pure(&mut self, name: &str, values: &[Value]) -> Result<Value, String> {
        use Operator::*;
        if let Some(operator) = same_width_operator(name).filter(|operator| operator.arity() == values.len())
        {
            if name.starts_with('f') {
                check_float(self.common_width(values)?)?;
            }
            return self.operate(operator, values);
        }
        if let (Some(operator), [value, width]) = (conversion_operator(name), values) {
            return self.convert(operator, value, size(width)?);
        }
        match (name, values) {
            ("width", [value]) => Ok(Value::Number(self.common_width(std::slice::from_ref(value))?.into())),
            ("next_address", []) => {
                Ok(self.graph.add(Node::NextAddress, self.machine.memory.address_bits).into())
            }
            ("load" | "try_load" | "load_unaligned" | "load_block", [address, bytes]) => {
                self.load(name, address, size(bytes)?)
            }
            ("asr", [value, amount]) => self.shift(ShiftRightSigned, value, amount),
            ("concat", [_, ..]) => self.concat(values.iter().rev()),
            ("zext", [value, width]) => self.resize(ZeroExtend, value, size(width)?),
            ("sext", [value, width]) => self.resize(SignExtend, value, size(width)?),
            ("bits", [value, Value::Number(low), width]) => self.bits(value, *low, size(width)?),
            ("lane", [value, width, Value::Number(index)]) => {
                self.bits(value, index.saturating_mul(size(width)?.into()), size(width)?)
            }
            ("lane", [value, width, index]) => self.variable_lane(value, size(width)?, index),
            _ => Err(format!("no function `{name}` takes these {} arguments", values.len())),
        }
    }

    fn repeat(
        &mut self,
        variable: &str,
        count: &Expression,
        body: &Expression,
    ) -> Result<Vec<Value>, String> {
        let count = size(&self.value(count)?)?;
        let lane = |index: u32| {
            self.locals.push((variable.to_owned(), Value::Number(index.into())));
            let value = self.value(body);
            self.locals.pop();
            value
        };
        (0..count).map(lane).collect()
    }

    fn sum(&mut self, terms: Vec<Value>) -> Result<Value, String> {
        let mut terms = terms.into_iter();
        let first = terms.next().ok_or("it has no terms")?;
        terms.try_fold(first, |sum, term| self.operate(Operator::Add, &[sum, term]))
    }

    fn concat<'v>(&mut self, low_first: impl Iterator<Item = &'v Value>) -> Result<Value, String> {
        let mut pieces = Vec::new();
        for value in low_first {
            pieces.extend(self.own_pieces(value)?);
        }
        size(&Value::Number(self.graph.total_width(&pieces).into()))?;
        Ok(Value::Bits(pieces))
    }

    /// Extends the value, or cuts it if it is wider.
    fn resize(&mut self, extension: Operator, value: &Value, width: u32) -> Result<Value, String> {
        match self.width(value) {
            None => self.pieces(value, width).map(Value::Bits),
            Some(own) if own >= width => self.bits(value, 0, width),
            Some(_) if width > PIECE_BITS => Err(format!("it cannot extend beyond {PIECE_BITS} bits")),
            Some(_) => {
                let node = self.own_node(value)?;
                Ok(self.graph.apply(extension, &[node], width).into())
            }
        }
    }

    fn bits(&mut self, value: &Value, low: i128, width: u32) -> Result<Value, String> {
        let pieces = self.own_pieces(value)?;
        let total = self.graph.total_width(&pieces);
        if low < 0 || low.saturating_add(width.into()) > total.into() {
            return Err(format!("{width} bits from bit {low} lie outside a value of {total} bits"));
        }
        Ok(Value::Bits(self.graph.slice(&pieces, low as u32, width)))
    }

    /// A lane whose number is only known at run time. Beyond the last lane it is 0.
    fn variable_lane(&mut self, value: &Value, width: u32, index: &Value) -> Result<Value, String> {
        if !PIECE_BITS.is_multiple_of(width) {
            return Err(format!("the width of a variable lane must divide {PIECE_BITS}"));
        }
        let index = self.resize(Operator::ZeroExtend, index, 32)?;
        let position = self.operate(Operator::Multiply, &[index, Value::Number(width.into())])?;
        let pieces = self.own_pieces(value)?;
        let mut lane = Value::Number(0);
        for (number, chunk) in (0..).zip(self.graph.regroup(&pieces, PIECE_BITS)) {
            // A position in another chunk wraps to a large amount, which shifts everything out.
            let amount = self.operate(
                Operator::Subtract,
                &[position.clone(), Value::Number(number * i128::from(PIECE_BITS))],
            )?;
            let shifted = self.shift(Operator::ShiftRight, &chunk.into(), &amount)?;
            let part = self.bits(&shifted, 0, width)?;
            lane = self.operate(Operator::Or, &[part, lane])?;
        }
        Ok(lane)
    }

    fn convert(&mut self, operator: Operator, value: &Value, width: u32) -> Result<Value, String> {
        let node = self.own_node(value)?;
        if !matches!(operator, Operator::FloatFromSigned | Operator::FloatFromUnsigned) {
            check_float(self.graph.width(node))?;
        }
        if !matches!(operator, Operator::FloatToSigned | Operator::FloatToUnsigned) || width > PIECE_BITS {
            check_float(width)?;
        }
        Ok(self.graph.apply(operator, &[node], width).into())
    }

    fn address(&mut self, value: &Value) -> Result<NodeId, String> {
        self.node(value, self.machine.memory.address_bits)
    }

    /// For an access of so many bytes by the function of that name.
    fn misalignment(&self, name: &str, bytes: u32) -> Result<Misalignment, String> {
        match name.rsplit('_').next() {
            Some("block") if bytes.is_power_of_two() && bytes > 1 => Ok(Misalignment::RoundsDown),
            Some("block") => Err("the size of a block must be a power of two".into()),
            Some(suffix) if suffix != "unaligned" && self.machine.memory.aligned => Ok(Misalignment::Traps),
            _ => Ok(Misalignment::Allowed),
        }
    }

    fn load(&mut self, name: &str, address: &Value, bytes: u32) -> Result<Value, String> {
        let wanted = Access {
            address: self.address(address)?,
            bytes,
            guard: self.guard,
            stored: None,
            is_speculative: name == "try_load",
            misalignment: self.misalignment(name, bytes)?,
        };
        let accesses = &mut self.graph.meaning.accesses;
        let access = accesses.iter().position(|known| *known == wanted).unwrap_or(accesses.len());
        if access == accesses.len() {
            accesses.push(wanted);
        }
        let piece =
            |offset| self.graph.add(Node::Loaded { access, offset }, ((bytes - offset) * 8).min(PIECE_BITS));
        Ok(Value::Bits((0..bytes).step_by(PIECE_BITS as usize / 8).map(piece).collect()))
    }

    fn store(&mut self, name: &str, address: &Value, value: &Value) -> Result<(), String> {
        let (address, pieces) = (self.address(address)?, self.own_pieces(value)?);
        let width = self.graph.total_width(&pieces);
        if !width.is_multiple_of(8) {
            return Err(format!("{width} bits are not whole bytes"));
        }
        let stored = Some(self.graph.regroup(&pieces, PIECE_BITS));
        let misalignment = self.misalignment(name, width / 8)?;
        self.graph.meaning.accesses.push(Access {
            misalignment,
            address,
            bytes: width / 8,
            guard: self.guard,
            stored,
            is_speculative: false,
        });
        Ok(())
    }

    fn branch(&mut self, kind: BranchKind, target: &Value) -> Result<(), String> {
        let target = self.address(target)?;
        self.graph.meaning.branches.push(Branch { kind, target, guard: self.guard });
        Ok(())
    }
}

/// The operator behind a built-in function whose arguments all have one width.
pub fn same_width_operator(name: &str) -> Option<Operator> {
    Some(match name {
        "udiv" => Operator::DivideUnsigned,
        "sdiv" => Operator::DivideSigned,
        "ult" => Operator::LessUnsigned,
        "slt" => Operator::LessSigned,
        "leading_zeros" => Operator::LeadingZeros,
        "count_ones" => Operator::CountOnes,
        "reverse_bits" => Operator::ReverseBits,
        "fadd" => Operator::FloatAdd,
        "fsub" => Operator::FloatSubtract,
        "fmul" => Operator::FloatMultiply,
        "fdiv" => Operator::FloatDivide,
        "fma" => Operator::FloatMultiplyAdd,
        "fsqrt" => Operator::FloatSquareRoot,
        "feq" => Operator::FloatEqual,
        "flt" => Operator::FloatLess,
        "fround_even" => Operator::FloatRound(Rounding::NearestEven),
        "fround_away" => Operator::FloatRound(Rounding::NearestAway),
        "fround_up" => Operator::FloatRound(Rounding::Up),
        "fround_down" => Operator::FloatRound(Rounding::Down),
        "fround_zero" => Operator::FloatRound(Rounding::TowardZero),
        _ => return None,
    })
}

/// The operator behind a built-in function that takes a value and the width to convert it to.
pub fn conversion_operator(name: &str) -> Option<Operator> {
    Some(match name {
        "fconvert" => Operator::FloatConvert,
        "float_from_signed" => Operator::FloatFromSigned,
        "float_from_unsigned" => Operator::FloatFromUnsigned,
        "float_to_signed" => Operator::FloatToSigned,
        "float_to_unsigned" => Operator::FloatToUnsigned,
        _ => return None,
    })
}

fn size(value: &Value) -> Result<u32, String> {
    match value {
        Value::Number(number) if (1..=MOST_BITS.into()).contains(number) => Ok(*number as u32),
        _ => Err(format!("a width or count must be a plain number from 1 to {MOST_BITS}")),
    }
}

fn check_float(width: u32) -> Result<(), String> {
    if float::is_supported_width(width) { Ok(()) } else { Err(format!("no float has {width} bits")) }
}

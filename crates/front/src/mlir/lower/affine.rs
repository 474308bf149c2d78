//! Affine maps as arithmetic on indices, which does not overflow.

use fugato_ir::{BinaryOp, Builder, Flags, Value};

use super::arithmetic::rounded_quotient;
use super::{Body, Inputs, Typed};
use crate::mlir::affine::{Map, Operator, Term, evaluate};
use crate::mlir::tree::{DYNAMIC, Operation};
use crate::textual::{Result, expand};

/// A sum or a product of indices, folded if its operands are constants.
pub(super) fn exact(builder: &mut Builder, op: BinaryOp, left: Value, right: Value) -> Value {
    let known =
        [left, right].map(|value| builder.function.signed_constant(value).map(|number| number as i64));
    match (op, known) {
        (BinaryOp::Add, [Some(left), Some(right)]) => builder.index(left.wrapping_add(right)),
        (BinaryOp::Mul, [Some(left), Some(right)]) => builder.index(left.wrapping_mul(right)),
        (BinaryOp::Add, [Some(0), _]) | (BinaryOp::Mul, [Some(1), _]) => right,
        (BinaryOp::Add, [_, Some(0)]) | (BinaryOp::Mul, [_, Some(1)]) => left,
        _ => builder.binary(op, Flags::NO_SIGNED_WRAP, left, right),
    }
}

/// The divisor of an affine expression is positive.
fn operate(builder: &mut Builder, operator: Operator, left: Value, right: Value) -> Value {
    let power_of_two = builder.function.constant(right).filter(|divisor| divisor.is_power_of_two());
    match (operator, power_of_two) {
        (Operator::Add, _) => exact(builder, BinaryOp::Add, left, right),
        (Operator::Subtract, _) => exact(builder, BinaryOp::Sub, left, right),
        (Operator::Multiply, _) => exact(builder, BinaryOp::Mul, left, right),
        (Operator::FloorDivide, Some(divisor)) => {
            expand::with_number(builder, BinaryOp::AShr, left, divisor.ilog2().into())
        }
        (Operator::Modulo, Some(divisor)) => {
            expand::with_number(builder, BinaryOp::And, left, divisor as i128 - 1)
        }
        (Operator::FloorDivide, None) => rounded_quotient(builder, left, right, false),
        (Operator::CeilDivide, _) => rounded_quotient(builder, left, right, true),
        (Operator::Modulo, None) => {
            let quotient = rounded_quotient(builder, left, right, false);
            let whole = expand::plain(builder, BinaryOp::Mul, quotient, right);
            expand::plain(builder, BinaryOp::Sub, left, whole)
        }
    }
}

impl<'u> Body<'_, 'u> {
    /// The results of `map` for the next operands.
    pub fn apply(&mut self, map: &Map, inputs: &mut Inputs) -> Result<Vec<Value>> {
        let (values, builder) = (inputs.indices(map.inputs)?, &mut *self.flow);
        let mut value_of = |term, operands: Option<[Value; 2]>| match (term, operands) {
            (Term::Input(input), _) => values[input],
            (Term::Number(number), _) => builder.index(number),
            (Term::Apply(operator), Some([left, right])) => operate(builder, operator, left, right),
            (Term::Apply(_), None) => unreachable!("an operator has operands"),
        };
        Ok(map.results.iter().map(|expression| evaluate(expression, &mut value_of)).collect())
    }

    /// The least or the greatest result of the map `name`.
    pub fn extreme(
        &mut self,
        op: BinaryOp,
        operation: &Operation,
        name: &str,
        inputs: &mut Inputs,
    ) -> Result<Value> {
        let results = self.apply(operation.map(name)?, inputs)?.into_iter();
        results
            .reduce(|first, second| expand::plain(&mut self.flow, op, first, second))
            .map_or_else(|| operation.fail("has a map without results"), Ok)
    }

    pub fn affine(
        &mut self,
        name: &str,
        operation: &Operation<'u>,
        inputs: &mut Inputs,
    ) -> Result<Vec<Typed>> {
        let indices = match name {
            "apply" if operation.map("map")?.results.len() != 1 => {
                return operation.fail("takes a map with one result");
            }
            "apply" | "min" => vec![self.extreme(BinaryOp::SMin, operation, "map", inputs)?],
            "max" => vec![self.extreme(BinaryOp::SMax, operation, "map", inputs)?],
            "load" | "store" => return self.memref(name, operation, inputs),
            "vector_load" => return self.vector("load", operation, inputs),
            "vector_store" => return self.vector("store", operation, inputs),
            "delinearize_index" => self.delinearize(operation, inputs)?,
            "linearize_index" => vec![self.linearize(operation, inputs)?],
            _ => return operation.refuse(),
        };
        Ok(indices.into_iter().map(Typed::index).collect())
    }

    /// The basis of `count` indices without its outermost size, which is optional and says nothing.
    fn inner_basis(
        &mut self,
        operation: &Operation,
        inputs: &mut Inputs,
        count: usize,
    ) -> Result<Vec<Value>> {
        let basis = self.mixed(operation, "static_basis", inputs)?;
        operation.require(
            count > 0 && [count - 1, count].contains(&basis.len()),
            "has a basis of the wrong length",
        )?;
        Ok(basis[basis.len() + 1 - count..].to_vec())
    }

    fn delinearize(&mut self, operation: &Operation, inputs: &mut Inputs) -> Result<Vec<Value>> {
        let (mut rest, mut indices) = (inputs.index()?, Vec::new());
        for size in self.inner_basis(operation, inputs, operation.result_types.len())?.into_iter().rev() {
            indices.push(operate(&mut self.flow, Operator::Modulo, rest, size));
            rest = operate(&mut self.flow, Operator::FloorDivide, rest, size);
        }
        Ok([rest].into_iter().chain(indices.into_iter().rev()).collect())
    }

    fn linearize(&mut self, operation: &Operation, inputs: &mut Inputs) -> Result<Value> {
        let dynamic = operation.integers("static_basis")?.iter().filter(|&&size| size == DYNAMIC).count();
        let indices = inputs.indices(operation.operands.len().saturating_sub(dynamic))?;
        let basis = self.inner_basis(operation, inputs, indices.len())?;
        Ok(indices[1..].iter().zip(basis).fold(indices[0], |outer, (&index, size)| {
            let scaled = exact(&mut self.flow, BinaryOp::Mul, outer, size);
            exact(&mut self.flow, BinaryOp::Add, scaled, index)
        }))
    }
}

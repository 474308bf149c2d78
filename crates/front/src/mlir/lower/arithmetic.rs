//! `arith` and `math`: constants, and the operations that work element by element.

use fugato_ir::{self as ir, BinaryOp, Builder, Conversion, Flags, Predicate, UnaryOp, Value, float};

use super::{Body, Inputs, Typed};
use crate::mlir::literal::dense_elements;
use crate::mlir::names::{conversion, predicates, single_operation};
use crate::mlir::tree::{Attribute, Operation};
use crate::mlir::types::{Element, Type};
use crate::textual::{Result, expand, predicate, unsupported};

/// Classes of floats, as [`expand::is_in_classes`] numbers them.
const INFINITE: u128 = 0b10_0000_0100;
const FINITE: u128 = 0b01_1111_1000;
const NORMAL: u128 = 0b01_0000_1000;

pub(super) fn flags_of(operation: &Operation) -> Flags {
    let mut flags = if operation.attributes.has("isExact") { Flags::EXACT } else { Flags::NONE };
    for name in ["overflowFlags", "fastmath"] {
        if let Some(Attribute::Words(words)) = operation.attributes.get(name) {
            flags = words.iter().filter_map(|word| Flags::named(word)).fold(flags, |all, flag| all | flag);
        }
    }
    flags
}

/// A signed quotient, rounded up or down.
pub(super) fn rounded_quotient(builder: &mut Builder, dividend: Value, divisor: Value, up: bool) -> Value {
    let quotient = expand::plain(builder, BinaryOp::SDiv, dividend, divisor);
    let whole = expand::plain(builder, BinaryOp::Mul, quotient, divisor);
    let is_inexact = builder.compare(Predicate::Ne, whole, dividend);
    let signs = expand::plain(builder, BinaryOp::Xor, dividend, divisor);
    let was_cut = expand::compare_with(builder, if up { Predicate::SGe } else { Predicate::SLt }, signs, 0);
    let needs_step = expand::plain(builder, BinaryOp::And, is_inexact, was_cut);
    let step = builder.resize(needs_step, builder.ty(quotient), false);
    expand::plain(builder, if up { BinaryOp::Add } else { BinaryOp::Sub }, quotient, step)
}

/// To a negative power, only 1 and -1 give anything but 0.
fn integer_power(builder: &mut Builder, base: Value, exponent: Value) -> Value {
    let (one, zero) = (builder.int(builder.ty(base), 1), builder.int(builder.ty(base), 0));
    let [size, magnitude] = [base, exponent].map(|value| builder.unary(UnaryOp::Abs, Flags::NONE, value));
    let power = expand::power(builder, BinaryOp::Mul, one, base, magnitude);
    let (is_negative, is_large) =
        (builder.compare(Predicate::SLt, exponent, zero), builder.compare(Predicate::Ne, size, one));
    let vanishes = expand::plain(builder, BinaryOp::And, is_negative, is_large);
    builder.select(vanishes, zero, power)
}

/// The results of an operation that is several in the IR, for one row of each operand.
fn composite(builder: &mut Builder, name: &str, flags: Flags, operands: &[Value]) -> Option<Vec<Value>> {
    use BinaryOp::*;
    let ty = builder.ty(*operands.first()?);
    let class = |builder: &mut Builder, classes| expand::is_in_classes(builder, operands[0], classes);
    Some(vec![match (name, operands, ty.is_float()) {
        ("arith.floordivsi" | "arith.ceildivsi", &[left, right], false) => {
            rounded_quotient(builder, left, right, name == "arith.ceildivsi")
        }
        ("arith.ceildivui", &[left, right], false) => {
            let (quotient, rest) =
                (expand::plain(builder, UDiv, left, right), expand::plain(builder, URem, left, right));
            let step = expand::with_number(builder, UMin, rest, 1);
            expand::plain(builder, Add, quotient, step)
        }
        ("arith.addui_extended", &[left, right], false) => {
            return Some(expand::with_overflow(builder, Add, false, left, right).into());
        }
        ("arith.mulsi_extended", &[left, right], false) => {
            return Some([Mul, SMulHigh].map(|op| expand::plain(builder, op, left, right)).into());
        }
        ("arith.mului_extended", &[left, right], false) => {
            return Some([Mul, UMulHigh].map(|op| expand::plain(builder, op, left, right)).into());
        }
        ("math.ipowi", &[base, exponent], false) => integer_power(builder, base, exponent),
        ("math.fpowi", &[base, exponent], true) => expand::float_power(builder, flags, base, exponent),
        ("math.rsqrt", &[number], true) => {
            let (one, root) = (
                builder.constant(ty, float::from_f64(1.0, ty.lane_bits(0))),
                builder.unary(UnaryOp::Sqrt, flags, number),
            );
            builder.binary(FDiv, flags, one, root)
        }
        ("math.clampf", &[number, least, most], true) => {
            let capped = builder.binary(FMinimum, flags, number, most);
            builder.binary(FMaximum, flags, capped, least)
        }
        ("math.sincos", &[angle], true) => return Some(expand::sine_and_cosine(builder, flags, angle, ty)),
        ("math.isnan", &[number], true) => builder.compare(Predicate::FUnordered, number, number),
        ("math.isinf", [_], true) => class(builder, INFINITE),
        ("math.isfinite", [_], true) => class(builder, FINITE),
        ("math.isnormal", [_], true) => class(builder, NORMAL),
        ("vector.fma", &[left, right, addend], true) => {
            expand::multiply_add(builder, Flags::NONE, [left, right, addend])
        }
        _ => return None,
    }])
}

impl Body<'_, '_> {
    /// Applies `combine` to each row of the operands, which have one shape. The result has the first's type.
    pub fn zip_rows(
        &mut self,
        operands: &[&Typed],
        mut combine: impl FnMut(&mut Builder, &[Value]) -> Value,
    ) -> Typed {
        let mut row = |row: usize| {
            combine(&mut self.flow, &operands.iter().map(|operand| operand.parts[row]).collect::<Vec<_>>())
        };
        Typed { ty: operands[0].ty.clone(), parts: (0..operands[0].parts.len()).map(&mut row).collect() }
    }

    pub fn arithmetic(&mut self, operation: &Operation, inputs: &mut Inputs) -> Result<Vec<Typed>> {
        match operation.name {
            "arith.constant" => return self.constant(operation).map(|constant| vec![constant]),
            "ub.poison" => {
                let ty = operation.result_type()?.clone();
                let parts = self
                    .unit
                    .parts(&ty, operation.span)?
                    .into_iter()
                    .map(|part| self.flow.undefined(part))
                    .collect();
                return Ok(vec![Typed { ty, parts }]);
            }
            "arith.select" => return self.select(operation, inputs).map(|chosen| vec![chosen]),
            _ => {}
        }
        let operands =
            (0..operation.operands.len().max(1)).map(|_| inputs.numeric()).collect::<Result<Vec<_>>>()?;
        let (first, flags) = (&operands[0], flags_of(operation));
        operation.require(
            operands.iter().all(|other| other.ty.shape() == first.ty.shape()),
            "takes operands of one shape",
        )?;
        let operands: Vec<&Typed> = operands.iter().collect();
        Ok(vec![match operation.name {
            name if let Some(kind) = single_operation(name) => self.zip_rows(&operands, |builder, row| {
                builder.value(kind.clone(), flags, row, builder.ty(row[0]))
            }),
            name if let (Some(conversion), [_]) = (conversion(name), &operands[..]) => {
                self.cast(operation, conversion, first)?
            }
            "arith.cmpi" | "arith.cmpf" if operands.len() == 2 => self.compare(operation, &operands)?,
            _ => return self.composite(operation, &operands),
        }])
    }

    fn composite(&mut self, operation: &Operation, operands: &[&Typed]) -> Result<Vec<Typed>> {
        let (first, flags, mut results) = (operands[0], flags_of(operation), Vec::<Typed>::new());
        for row in 0..first.parts.len() {
            let row: Vec<Value> = operands.iter().map(|operand| operand.parts[row]).collect();
            let Some(values) = composite(&mut self.flow, operation.name, flags, &row) else {
                return operation.refuse();
            };
            results.resize(values.len(), Typed { ty: first.ty.clone(), parts: Vec::new() });
            for (result, value) in results.iter_mut().zip(values) {
                if self.flow.ty(value).lane() == ir::Type::BOOL {
                    result.ty = first.ty.with_element(Element::Of(ir::Type::BOOL));
                }
                result.parts.push(value);
            }
        }
        Ok(results)
    }

    fn constant(&mut self, operation: &Operation) -> Result<Typed> {
        let pointer_bits = self.unit.layout.pointer_bits;
        let (cursor, ty) = match operation.attribute("value", Some)? {
            &Attribute::Number(bits, element) => {
                return Ok(Typed::one(
                    &Type::Scalar(element),
                    self.flow.constant(element.lowered(pointer_bits), bits),
                ));
            }
            Attribute::Dense(cursor, Some(ty)) => (cursor, ty),
            _ => return unsupported(operation.span, "a constant that is neither a number nor `dense`"),
        };
        let rows = self.unit.parts(ty, operation.span)?;
        let Type::Vector(shape, element) = ty else { return operation.fail("is a scalar or a vector") };
        let mut lanes =
            dense_elements(*cursor, *element, shape.iter().product::<u32>().into(), pointer_bits)?
                .into_iter()
                .cycle();
        let mut row = |row: ir::Type| {
            expand::constant_vector(
                &mut self.flow,
                row,
                &lanes.by_ref().take(row.lanes as usize).collect::<Vec<_>>(),
            )
        };
        Ok(Typed { ty: ty.clone(), parts: rows.into_iter().map(&mut row).collect() })
    }

    fn select(&mut self, operation: &Operation, inputs: &mut Inputs) -> Result<Typed> {
        let (mut condition, if_true) = (inputs.numeric()?, inputs.any()?);
        let if_false = inputs.of_type(&if_true.ty)?;
        if condition.ty == Type::BOOL {
            condition.parts = condition.parts.repeat(if_true.parts.len());
        }
        operation.require(
            condition.parts.len() == if_true.parts.len(),
            "takes a condition of the shape of its values",
        )?;
        Ok(self.zip_rows(&[&if_true, &if_false, &condition], |builder, row| {
            builder.select(row[2], row[0], row[1])
        }))
    }

    fn cast(&mut self, operation: &Operation, conversion: Conversion, operand: &Typed) -> Result<Typed> {
        if operation.attributes.get("roundingmode").is_some_and(|mode| mode.as_integer() != Some(0)) {
            return unsupported(operation.span, "rounding other than to the nearest even number");
        }
        let ty = operation.result_type()?.clone();
        let to = self.unit.parts(&ty, operation.span)?[0];
        let converted =
            self.zip_rows(&[operand], |builder, row| match operation.name.starts_with("arith.index_cast") {
                true => builder.resize(row[0], to, conversion == Conversion::SignExtend),
                false => builder.convert(conversion, row[0], to),
            });
        Ok(Typed { ty, ..converted })
    }

    fn compare(&mut self, operation: &Operation, operands: &[&Typed]) -> Result<Typed> {
        let is_float = operation.name == "arith.cmpf";
        let names = predicates(is_float);
        let name = *operation.attribute("predicate", |number| names.get(number.as_integer()? as usize))?;
        let compared = self.zip_rows(operands, |builder, row| match predicate(name, is_float) {
            Some(predicate) => builder.compare(predicate, row[0], row[1]),
            None => {
                builder.constant(ir::Type::BOOL.with_lanes(builder.ty(row[0]).lanes), (name == "true").into())
            }
        });
        Ok(Typed { ty: compared.ty.with_element(Element::Of(ir::Type::BOOL)), ..compared })
    }
}

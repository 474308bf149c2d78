//! Counted loops, which become `For`s. A parallel loop is a nest of them whose iterations are independent.

use fugato_ir::{BinaryOp, Flags, LoopHints, OpKind, Value, float, mask};

use super::{Body, Inputs, Typed, parts_of, require_types, types_of};
use crate::mlir::names::{REDUCTION_KINDS, binary_named};
use crate::mlir::tree::{Attribute, Operation};
use crate::mlir::types::Type;
use crate::textual::{MAX_DEPTH, Result, expand};

/// The start, the end and the step.
type Range = [Value; 3];

struct Nest<'o, 'u> {
    operation: &'o Operation<'u>,
    ranges: Vec<Range>,
    induction_type: Type,
    is_parallel: bool,
}

impl<'u> Body<'_, 'u> {
    pub fn counted_loop(&mut self, operation: &Operation<'u>, inputs: &mut Inputs) -> Result<Vec<Typed>> {
        let is_parallel = !operation.name.ends_with(".for");
        let mut nest = Nest { operation, ranges: Vec::new(), induction_type: Type::INDEX, is_parallel };
        if operation.name == "scf.for" {
            let start = inputs.numeric()?;
            operation.require(
                matches!(start.ty, Type::Scalar(element) if !element.is_float()),
                "counts in integers",
            )?;
            nest.ranges.push([
                start.parts[0],
                inputs.of_type(&start.ty)?.parts[0],
                inputs.of_type(&start.ty)?.parts[0],
            ]);
            nest.induction_type = start.ty;
        } else {
            let [starts, ends, steps] = self.bounds(operation, inputs)?;
            operation.require(
                starts.len() == ends.len() && ends.len() == steps.len(),
                "has a start, an end and a step for each dimension",
            )?;
            operation.require(starts.len() <= MAX_DEPTH, "has too many dimensions")?;
            nest.ranges = (0..starts.len()).map(|level| [starts[level], ends[level], steps[level]]).collect();
        }
        let is_unsigned = operation.attributes.has("unsignedCmp");
        let goes_up = |range: &Range| {
            self.flow
                .function
                .signed_constant(range[2])
                .is_none_or(|step| step > 0 || (is_unsigned && step < 0))
        };
        operation.require(nest.ranges.iter().all(goes_up), "takes a positive step")?;
        let initial =
            if operation.name == "affine.parallel" { self.neutral_values(operation)? } else { inputs.rest() };
        require_types(&initial, &operation.result_types, operation.span)?;
        self.nest(&nest, &mut Vec::new(), initial)
    }

    /// The starts, the ends and the steps of a loop over indices.
    fn bounds(&mut self, operation: &Operation, inputs: &mut Inputs) -> Result<[Vec<Value>; 3]> {
        Ok(match operation.name {
            "affine.for" => [
                vec![self.extreme(BinaryOp::SMax, operation, "lowerBoundMap", inputs)?],
                vec![self.extreme(BinaryOp::SMin, operation, "upperBoundMap", inputs)?],
                vec![self.flow.index(operation.attribute("step", Attribute::as_integer)?)],
            ],
            "affine.parallel" => [
                self.grouped(BinaryOp::SMax, operation, ["lowerBoundsMap", "lowerBoundsGroups"], inputs)?,
                self.grouped(BinaryOp::SMin, operation, ["upperBoundsMap", "upperBoundsGroups"], inputs)?,
                self.mixed(operation, "steps", inputs)?,
            ],
            "scf.forall" => [
                self.mixed(operation, "staticLowerBound", inputs)?,
                self.mixed(operation, "staticUpperBound", inputs)?,
                self.mixed(operation, "staticStep", inputs)?,
            ],
            _ => {
                let rank = operation.region(0)?.first().map_or(0, |block| block.arguments.len());
                [inputs.indices(rank)?, inputs.indices(rank)?, inputs.indices(rank)?]
            }
        })
    }

    fn grouped(
        &mut self,
        op: BinaryOp,
        operation: &Operation,
        [map, groups]: [&str; 2],
        inputs: &mut Inputs,
    ) -> Result<Vec<Value>> {
        let mut values = self.apply(operation.map(map)?, inputs)?.into_iter();
        let mut bound = |size: i64| {
            values
                .by_ref()
                .take(size as usize)
                .reduce(|first, second| expand::plain(&mut self.flow, op, first, second))
        };
        let bounds: Option<Vec<Value>> = operation.integers(groups)?.into_iter().map(&mut bound).collect();
        bounds.map_or_else(|| operation.fail("has a bound without an expression"), Ok)
    }

    /// Builds the loops that are inside those of the `outer` induction values.
    fn nest(
        &mut self,
        nest: &Nest<'_, 'u>,
        outer: &mut Vec<Typed>,
        carried: Vec<Typed>,
    ) -> Result<Vec<Typed>> {
        let operation = nest.operation;
        let Some(&[start, end, step]) = nest.ranges.get(outer.len()) else {
            return self.iteration(nest, outer, carried);
        };
        // Flipping the sign bit turns the order of unsigned numbers into that of signed ones.
        let flip = |body: &mut Self, value: Value| match operation.attributes.has("unsignedCmp") {
            true => {
                let sign = 1 << (body.flow.function.lane_bits(value) - 1);
                expand::with_number(&mut body.flow, BinaryOp::Xor, value, sign)
            }
            false => value,
        };
        let (range, types) = ([flip(self, start), flip(self, end), step], types_of(&carried));
        let (op, induction) = self.flow.counted_range(LoopHints::default(), range, &parts_of(&carried));
        let scratch_users = self.scratch_users;
        self.within(op, 0, |body| {
            outer.push(Typed::one(&nest.induction_type, flip(body, induction)));
            let carried = body.unit.regroup(&types, &body.flow.parameters()[1..], operation.span)?;
            let next = body.nest(nest, outer, carried)?;
            body.flow.end(OpKind::Yield, &parts_of(&next));
            Ok(())
        })?;
        let independent = nest.is_parallel && scratch_users == self.scratch_users;
        self.flow.function[op].kind = OpKind::For(LoopHints { independent, ..LoopHints::default() });
        self.unit.regroup(&types, &self.flow.results(op), operation.span)
    }

    /// Lowers the body, and returns what is carried on.
    fn iteration(
        &mut self,
        nest: &Nest<'_, 'u>,
        induction: &[Typed],
        carried: Vec<Typed>,
    ) -> Result<Vec<Typed>> {
        let (operation, region) = (nest.operation, nest.operation.region(0)?);
        let arguments = if nest.is_parallel { induction.to_vec() } else { [induction, &carried].concat() };
        let yielded = self.inline_scope(operation, region, &arguments)?;
        require_types(&yielded, &operation.result_types, operation.span)?;
        if !nest.is_parallel {
            return Ok(yielded);
        }
        let terminator = region.first().and_then(|block| block.operations.last()).unwrap_or(operation);
        let mut combined = Vec::new();
        for (number, (total, next)) in carried.into_iter().zip(yielded).enumerate() {
            if operation.name == "affine.parallel" {
                let op = reduction(operation, number)?;
                combined.push(self.zip_rows(&[&total, &next], |builder, pair| {
                    builder.binary(op, Flags::NONE, pair[0], pair[1])
                }));
            } else {
                combined.extend(self.inline(terminator, terminator.region(number)?, &[total, next])?);
            }
        }
        require_types(&combined, &operation.result_types, terminator.span).map(|()| combined)
    }

    /// What the reductions of an `affine.parallel` start from.
    fn neutral_values(&mut self, operation: &Operation) -> Result<Vec<Typed>> {
        let mut values = Vec::new();
        for (number, ty) in operation.result_types.iter().enumerate() {
            let op = reduction(operation, number)?;
            let rows = self.unit.parts(ty, operation.span)?;
            operation.require(
                rows.iter().all(|row| row.is_float() == op.is_float() && !row.is_pointer()),
                "has a reduction of the wrong type",
            )?;
            let bits = neutral(op, rows[0].lane_bits(0));
            values.push(Typed {
                ty: ty.clone(),
                parts: rows.into_iter().map(|row| self.flow.constant(row, bits)).collect(),
            });
        }
        Ok(values)
    }
}

fn reduction(operation: &Operation, number: usize) -> Result<BinaryOp> {
    operation.attribute("reductions", |kinds| {
        let name = *REDUCTION_KINDS.get(kinds.as_list()?.get(number)?.as_integer()? as usize)?;
        binary_named(name).or_else(|| binary_named(&format!("{name}i")))
    })
}

fn neutral(op: BinaryOp, width: u32) -> u128 {
    use BinaryOp::*;
    match op {
        Mul => 1,
        And | UMin => mask(width),
        SMin => mask(width - 1),
        SMax => 1 << (width - 1),
        FMul => float::from_f64(1.0, width),
        FMinimum => float::from_f64(f64::INFINITY, width),
        FMaximum => float::from_f64(f64::NEG_INFINITY, width),
        FMinNum | FMaxNum => float::from_f64(f64::NAN, width),
        _ => 0,
    }
}

//! The way into the `vector` dialect, and the operations that make masks and lane numbers.

use fugato_ir::{self as ir, BinaryOp, Builder, Predicate, Value};

use super::rearrange::points;
use super::{Body, Inputs, Typed};
use crate::mlir::tree::Operation;
use crate::textual::{Result, expand};

impl Body<'_, '_> {
    pub fn vector(&mut self, name: &str, operation: &Operation, inputs: &mut Inputs) -> Result<Vec<Typed>> {
        match name {
            "load" | "store" | "transfer_read" | "transfer_write" => self.transfer(name, operation, inputs),
            "maskedload" | "maskedstore" | "gather" | "scatter" => self.masked(name, operation, inputs),
            "reduction" | "multi_reduction" | "outerproduct" | "contract" => {
                Ok(vec![self.reduction(name, operation, inputs)?])
            }
            "create_mask" | "constant_mask" => Ok(vec![self.mask(operation, inputs)?]),
            "step" => {
                let ty = operation.result_type()?;
                let row = self.unit.parts(ty, operation.span)?[0];
                Ok(vec![Typed::one(ty, expand::lane_numbers(&mut self.flow, row))])
            }
            _ => self.rearrange(name, operation, inputs),
        }
    }

    /// Set where each index is below its bound.
    fn mask(&mut self, operation: &Operation, inputs: &mut Inputs) -> Result<Typed> {
        let ty = operation.result_type()?;
        let (outer, lanes) = ty.rows();
        let bounds = match operation.name {
            "vector.constant_mask" => self.mixed(operation, "mask_dim_sizes", inputs)?,
            _ => inputs.indices(outer.len() + 1)?,
        };
        operation.require(bounds.len() == outer.len() + 1, "takes a bound for each dimension")?;
        let in_row = lanes_below(&mut self.flow, bounds[outer.len()], lanes);
        let mut row = |point: Vec<u32>| {
            point.into_iter().zip(&bounds).fold(in_row, |set, (index, &bound)| {
                let is_below = expand::compare_with(&mut self.flow, Predicate::SGt, bound, index.into());
                let is_below = expand::splat(&mut self.flow, is_below, lanes);
                expand::plain(&mut self.flow, BinaryOp::And, set, is_below)
            })
        };
        Ok(Typed { ty: ty.clone(), parts: points(outer).map(&mut row).collect() })
    }
}

/// A mask of `lanes` lanes, of which those below the signed `bound` are set.
pub(super) fn lanes_below(builder: &mut Builder, bound: Value, lanes: u32) -> Value {
    let bound = expand::with_number(builder, BinaryOp::SMax, bound, 0);
    let bound = expand::with_number(builder, BinaryOp::SMin, bound, lanes.into());
    let bound = builder.resize(bound, ir::Type::I32, false);
    let (bound, numbers) = (
        expand::splat(builder, bound, lanes),
        expand::lane_numbers(builder, ir::Type::I32.with_lanes(lanes)),
    );
    builder.compare(Predicate::SLt, numbers, bound)
}

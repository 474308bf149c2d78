//! The `vector` operations that combine elements. Those over several dimensions are unrolled: for each
//! point of the dimensions that are reduced, a slice of the shape of the result is added to it.

use fugato_ir::{BinaryOp, Conversion, Flags, Value};

use super::arithmetic::flags_of;
use super::rearrange::{points, positions};
use super::{Body, Inputs, Typed};
use crate::mlir::names::binary_named;
use crate::mlir::tree::{Attribute, Operation};
use crate::mlir::types::{Element, Type};
use crate::textual::{MAX_LANES, Result, expand};

/// The most products of one `vector.contract`.
const MAX_PRODUCTS: u64 = 1 << 18;

/// For each dimension of an operand, the loop that runs along it.
type Indexing = Vec<usize>;

fn kind(operation: &Operation, element: Element) -> Result<BinaryOp> {
    let name = operation.attributes.get("kind").and_then(Attribute::as_word).unwrap_or("add");
    let op = binary_named(name)
        .or_else(|| binary_named(&format!("{name}{}", if element.is_float() { 'f' } else { 'i' })));
    op.filter(|op| op.is_commutative())
        .map_or_else(|| operation.fail(format!("cannot combine `{element}` by `{name}`")), Ok)
}

impl Body<'_, '_> {
    pub fn reduction(&mut self, name: &str, operation: &Operation, inputs: &mut Inputs) -> Result<Typed> {
        let first = inputs.numeric()?;
        let rank = first.ty.shape().len();
        match name {
            "reduction" => {
                operation.require(rank <= 1, "takes a vector of one dimension")?;
                let (ty, op) = (Type::Scalar(first.element()), kind(operation, first.element())?);
                let start = (operation.operands.len() > 1)
                    .then(|| inputs.of_type(&ty))
                    .transpose()?
                    .map(|start| start.parts[0]);
                Ok(Typed::one(
                    &ty,
                    expand::reduce(&mut self.flow, op, flags_of(operation), start, first.parts[0]),
                ))
            }
            "multi_reduction" => {
                let reduced = positions(operation, "reduction_dims")?;
                let kept = (0..rank).filter(|&dimension| !reduced.contains(&(dimension as u32))).collect();
                self.contract(operation, &[(first, (0..rank).collect())], (inputs.numeric()?, kept))
            }
            "outerproduct" => self.outer_product(operation, first, inputs),
            _ => {
                let maps = operation.attribute("indexing_maps", |maps| {
                    let maps: Option<Vec<Indexing>> =
                        maps.as_list()?.iter().map(|map| map.as_map()?.selection()).collect();
                    <[Indexing; 3]>::try_from(maps?).ok()
                })?;
                let [left, right, total] = maps;
                self.contract(
                    operation,
                    &[(first, left), (inputs.numeric()?, right)],
                    (inputs.numeric()?, total),
                )
            }
        }
    }

    fn outer_product(&mut self, operation: &Operation, left: Typed, inputs: &mut Inputs) -> Result<Typed> {
        let right = inputs.numeric()?;
        let shape = [left.ty.shape(), right.ty.shape()].concat();
        let is_valid = left.ty.shape().len() == 1
            && shape.len() <= 2
            && u64::from(shape.iter().product::<u32>()) <= MAX_LANES;
        operation.require(is_valid, "takes short vectors of one dimension")?;
        let ty = Type::Vector(shape.into(), left.element());
        let factors = [
            self.gather(operation, &ty, |point| left.at(&point[..1]))?,
            self.gather(operation, &ty, |point| right.at(&point[1..]))?,
        ];
        if operation.operands.len() == 2 {
            let multiply = if left.element().is_float() { BinaryOp::FMul } else { BinaryOp::Mul };
            return Ok(self.zip_rows(&[&factors[0], &factors[1]], |builder, row| {
                expand::plain(builder, multiply, row[0], row[1])
            }));
        }
        Ok(self.accumulate(kind(operation, left.element())?, &inputs.of_type(&ty)?, &factors))
    }

    /// Combines `total` with the product of `factors` at each point of the loops that it does not run along.
    fn contract(
        &mut self,
        operation: &Operation,
        factors: &[(Typed, Indexing)],
        (mut total, kept): (Typed, Indexing),
    ) -> Result<Typed> {
        let mut sizes = std::collections::BTreeMap::new();
        for (value, loops) in factors.iter().map(|(value, loops)| (value, loops)).chain([(&total, &kept)]) {
            let shape = value.ty.shape();
            let agrees =
                loops.iter().zip(shape).all(|(&along, &size)| *sizes.entry(along).or_insert(size) == size);
            operation
                .require(agrees && loops.len() == shape.len(), "has shapes that do not fit each other")?;
        }
        operation.require(
            sizes.values().fold(1u64, |all, &size| all.saturating_mul(size.into())) <= MAX_PRODUCTS,
            "is too large to unroll",
        )?;
        let (reduced, shape): (Vec<usize>, Vec<u32>) =
            sizes.into_iter().filter(|(along, _)| !kept.contains(along)).unzip();
        let op = kind(operation, total.element())?;
        for step in points(&shape) {
            let mut slices = Vec::new();
            for (factor, loops) in factors {
                let slice = self.gather(operation, &total.ty.with_element(factor.element()), |point| {
                    let index = |along: &usize| {
                        kept.iter()
                            .zip(point)
                            .chain(reduced.iter().zip(&step))
                            .find(|pair| pair.0 == along)
                            .map(|pair| *pair.1)
                    };
                    factor.at(&loops.iter().map(index).collect::<Option<Vec<_>>>()?)
                })?;
                slices.push(slice);
            }
            total = self.accumulate(op, &total, &slices);
        }
        Ok(total)
    }

    /// `total` combined with one factor or the product of two, which are widened to its type.
    fn accumulate(&mut self, op: BinaryOp, total: &Typed, factors: &[Typed]) -> Typed {
        let operands: Vec<&Typed> = [total].into_iter().chain(factors).collect();
        self.zip_rows(&operands, |builder, row| {
            let ty = builder.ty(row[0]);
            let widen = if ty.is_float() { Conversion::FloatResize } else { Conversion::SignExtend };
            let factors: Vec<Value> =
                row[1..].iter().map(|&factor| builder.convert(widen, factor, ty)).collect();
            let term = match factors[..] {
                [left, right] if op == BinaryOp::FAdd => {
                    return expand::multiply_add(builder, Flags::NONE, [left, right, row[0]]);
                }
                [left, right] => expand::plain(
                    builder,
                    if ty.is_float() { BinaryOp::FMul } else { BinaryOp::Mul },
                    left,
                    right,
                ),
                _ => factors[0],
            };
            builder.binary(op, Flags::NONE, row[0], term)
        })
    }
}

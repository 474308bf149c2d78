//! The `vector` operations that only move elements. Each says where every element of its result comes
//! from, and [`Body::gather`] finds the shuffles.

use fugato_ir::{Builder, Conversion, Value};

use super::{Body, Inputs, Typed};
use crate::mlir::tree::{DYNAMIC, Operation};
use crate::mlir::types::Type;
use crate::textual::{MAX_LANES, Result, expand};

/// A row, and a lane of it.
pub(super) type Source = (Value, u32);

/// All indices into `shape`, in row-major order.
pub(super) fn points(shape: &[u32]) -> impl Iterator<Item = Vec<u32>> {
    (0..shape.iter().product()).map(move |number| point(shape, number))
}

fn point(shape: &[u32], mut number: u32) -> Vec<u32> {
    let mut point = vec![0; shape.len()];
    for (index, &size) in point.iter_mut().zip(shape).rev() {
        (*index, number) = (number % size, number / size);
    }
    point
}

impl Typed {
    /// Where the element at `point` is, if there is one.
    pub fn at(&self, point: &[u32]) -> Option<Source> {
        let shape = self.ty.shape();
        let is_inside =
            point.len() == shape.len() && point.iter().zip(shape).all(|(index, size)| index < size);
        let number = is_inside
            .then(|| point.iter().zip(shape).fold(0, |outer, (index, size)| outer * size + index))?;
        self.nth(number)
    }

    /// Counts in row-major order.
    fn nth(&self, number: u32) -> Option<Source> {
        let (_, lanes) = self.ty.rows();
        Some((*self.parts.get((number / lanes) as usize)?, number % lanes))
    }
}

fn gather_row(builder: &mut Builder, sources: &[Source]) -> Value {
    let first = sources[0].0;
    if sources.len() > 1 && sources.iter().all(|&source| source == sources[0]) {
        let scalar = expand::lane(builder, first, sources[0].1);
        return builder.splat(scalar, sources.len() as u32);
    }
    let second = sources.iter().map(|source| source.0).find(|&row| row != first).unwrap_or(first);
    if sources.iter().all(|source| [first, second].contains(&source.0)) {
        let skipped = builder.ty(first).lanes;
        let lanes: Vec<u32> =
            sources.iter().map(|&(row, lane)| if row == first { lane } else { skipped + lane }).collect();
        return expand::shuffle(builder, first, second, &lanes);
    }
    let lanes: Vec<Value> = sources.iter().map(|&(row, lane)| expand::lane(builder, row, lane)).collect();
    builder.build_vector(&lanes)
}

/// The numbers of the list `name`, which are not negative.
pub(super) fn positions(operation: &Operation, name: &str) -> Result<Vec<u32>> {
    let is_small = |number: &u32| u64::from(*number) < 2 * MAX_LANES;
    operation.attribute(name, |list| {
        list.as_integers()?.into_iter().map(|number| u32::try_from(number).ok().filter(is_small)).collect()
    })
}

impl Body<'_, '_> {
    /// A scalar or a vector of type `ty` whose element at each point comes from `source_of` that point.
    pub fn gather(
        &mut self,
        operation: &Operation,
        ty: &Type,
        mut source_of: impl FnMut(&[u32]) -> Option<Source>,
    ) -> Result<Typed> {
        let sources = points(ty.shape()).map(|point| source_of(&point)).collect::<Option<Vec<_>>>();
        let Some(sources) = sources.filter(|_| ty.element().is_some()) else {
            return operation.fail("has shapes or positions that do not fit each other");
        };
        let rows = sources.chunks(ty.rows().1 as usize);
        Ok(Typed { ty: ty.clone(), parts: rows.map(|row| gather_row(&mut self.flow, row)).collect() })
    }

    pub fn rearrange(
        &mut self,
        name: &str,
        operation: &Operation,
        inputs: &mut Inputs,
    ) -> Result<Vec<Typed>> {
        Ok(vec![match name {
            "extract" | "insert" => self.access_part(name == "insert", operation, inputs)?,
            "shuffle" => self.shuffle(operation, inputs)?,
            "from_elements" => {
                let (elements, ty) = (inputs.rest(), operation.result_type()?);
                operation.require(
                    elements.len() as u32 == ty.shape().iter().product(),
                    "takes an operand for each element",
                )?;
                let mut elements = elements.iter();
                self.gather(operation, ty, |_| elements.next()?.at(&[]))?
            }
            "to_elements" => {
                let vector = inputs.numeric()?;
                let ty = Type::Scalar(vector.element());
                return points(vector.ty.shape())
                    .map(|point| self.gather(operation, &ty, |_| vector.at(&point)))
                    .collect();
            }
            "deinterleave" => {
                let (vector, ty) = (inputs.numeric()?, operation.result_type()?);
                let mut half = |parity: u32| {
                    let mut numbers = (parity..).step_by(2);
                    self.gather(operation, ty, |_| vector.nth(numbers.next()?))
                };
                return (0..2).map(&mut half).collect();
            }
            "broadcast"
            | "splat"
            | "shape_cast"
            | "bitcast"
            | "transpose"
            | "interleave"
            | "extract_strided_slice"
            | "insert_strided_slice" => self.reshape(name, operation, inputs)?,
            _ => return operation.refuse(),
        }])
    }

    /// The operations whose result type is stated, and whose first operand is a scalar or a vector.
    fn reshape(&mut self, name: &str, operation: &Operation, inputs: &mut Inputs) -> Result<Typed> {
        let (source, ty) = (inputs.numeric()?, operation.result_type()?);
        let (shape, mut numbers) = (source.ty.shape(), 0..);
        match name {
            "shape_cast" => self.gather(operation, ty, |_| source.nth(numbers.next()?)),
            "bitcast" => {
                let row = self.unit.parts(ty, operation.span)?[0];
                Ok(Typed {
                    ty: ty.clone(),
                    ..self.zip_rows(&[&source], |builder, from| {
                        builder.convert(Conversion::Bitcast, from[0], row)
                    })
                })
            }
            "transpose" => {
                let order = positions(operation, "permutation")?;
                let unpermuted = |point: &[u32]| -> Option<Vec<u32>> {
                    (0..shape.len() as u32)
                        .map(|dimension| {
                            point.get(order.iter().position(|&from| from == dimension)?).copied()
                        })
                        .collect()
                };
                self.gather(operation, ty, |point| source.at(&unpermuted(point)?))
            }
            "interleave" => {
                let both = [&source, &inputs.of_type(&source.ty)?];
                self.gather(operation, ty, |_| {
                    numbers.next().and_then(|number| both[number as usize % 2].nth(number / 2))
                })
            }
            "extract_strided_slice" => {
                let offsets = positions(operation, "offsets")?;
                let shifted = |point: &[u32]| -> Vec<u32> {
                    point
                        .iter()
                        .zip(offsets.iter().chain(std::iter::repeat(&0)))
                        .map(|(index, by)| index + by)
                        .collect()
                };
                self.gather(operation, ty, |point| source.at(&shifted(point)))
            }
            "insert_strided_slice" => {
                self.overlay(operation, &source, &inputs.of_type(ty)?, &positions(operation, "offsets")?)
            }
            // `broadcast` and `splat`.
            _ => self.gather(operation, ty, |point| {
                let inner = &point[point.len().checked_sub(shape.len())?..];
                source.at(&inner
                    .iter()
                    .zip(shape)
                    .map(|(&index, &size)| if size == 1 { 0 } else { index })
                    .collect::<Vec<_>>())
            }),
        }
    }

    /// `whole` with `part` over it, along its last dimensions and from `corner` on.
    fn overlay(
        &mut self,
        operation: &Operation,
        part: &Typed,
        whole: &Typed,
        corner: &[u32],
    ) -> Result<Typed> {
        let (sizes, shape) = (part.ty.shape(), whole.ty.shape());
        let ends = corner
            .iter()
            .rev()
            .zip(sizes.iter().rev().chain(std::iter::repeat(&1)))
            .map(|(start, size)| start + size);
        let fits = corner.len() == shape.len()
            && sizes.len() <= shape.len()
            && ends.zip(shape.iter().rev()).all(|(end, &size)| end <= size);
        operation.require(fits, "inserts outside its destination")?;
        let outer = shape.len() - sizes.len();
        self.gather(operation, &whole.ty, |point| {
            let within: Vec<u32> =
                point.iter().zip(corner).map(|(index, start)| index.wrapping_sub(*start)).collect();
            part.at(&within[outer..])
                .filter(|_| point[..outer] == corner[..outer])
                .or_else(|| whole.at(point))
        })
    }

    /// `vector.extract` or `vector.insert`. Only the position within a row may be dynamic.
    fn access_part(&mut self, inserts: bool, operation: &Operation, inputs: &mut Inputs) -> Result<Typed> {
        let part = inserts.then(|| inputs.numeric()).transpose()?;
        let (mut whole, mut position) = (inputs.numeric()?, operation.integers("static_position")?);
        let names_lane = position.len() == whole.ty.shape().len() && !position.is_empty();
        let lane = match position.last_mut().filter(|_| names_lane) {
            Some(last) if *last == DYNAMIC => {
                *last = 0;
                Some(inputs.index()?)
            }
            Some(last) => Some(self.flow.index(*last)),
            None => None,
        };
        operation.require(
            !position.contains(&DYNAMIC),
            "with a dynamic position in an outer dimension is not supported",
        )?;
        // A position of -1 gives poison.
        let mut corner: Vec<u32> =
            position.iter().map(|&index| index.clamp(0, MAX_LANES as i64) as u32).collect();
        match (lane, part) {
            (None, None) => {
                self.gather(operation, operation.result_type()?, |point| whole.at(&[&corner, point].concat()))
            }
            (None, Some(part)) => {
                corner.extend(part.ty.shape().iter().map(|_| 0));
                self.overlay(operation, &part, &whole, &corner)
            }
            (Some(lane), part) => {
                let Some((row, _)) = whole.at(&corner) else {
                    return operation.fail("has a position outside its vector");
                };
                let Some(part) = part else {
                    return Ok(Typed::one(
                        operation.result_type()?,
                        expand::extract(&mut self.flow, row, lane),
                    ));
                };
                let number = corner
                    .iter()
                    .zip(whole.ty.shape())
                    .take(corner.len() - 1)
                    .fold(0, |outer, (index, size)| outer * size + index);
                whole.parts[number as usize] = expand::insert(&mut self.flow, row, part.parts[0], lane);
                Ok(whole)
            }
        }
    }

    /// Shuffles along the first dimension.
    fn shuffle(&mut self, operation: &Operation, inputs: &mut Inputs) -> Result<Typed> {
        let (first, second, chosen) = (inputs.numeric()?, inputs.numeric()?, operation.integers("mask")?);
        let (&length, inner) = first.ty.shape().split_first().unwrap_or((&1, &[]));
        let slice: u32 = inner.iter().product();
        operation.require(
            (1..=MAX_LANES).contains(&(chosen.len() as u64 * u64::from(slice))),
            "gives too few or too many elements",
        )?;
        let ty = Type::Vector([&[chosen.len() as u32], inner].concat().into(), first.element());
        let mut numbers = 0..;
        self.gather(operation, &ty, |_| {
            let number: u32 = numbers.next()?;
            let from = chosen[(number / slice) as usize].clamp(0, 2 * MAX_LANES as i64) as u32;
            let (vector, from) = from.checked_sub(length).map_or((&first, from), |from| (&second, from));
            vector.nth(from * slice + number % slice)
        })
    }
}

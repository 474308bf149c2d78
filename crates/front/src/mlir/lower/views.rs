//! The operations that give another descriptor for the same memory.

use std::rc::Rc;

use fugato_ir::{BinaryOp, Predicate, Value};

use super::affine::exact;
use super::memref::{Descriptor, dense_strides, result_memref};
use super::{Body, Inputs, Typed};
use crate::mlir::tree::{Attribute, Operation};
use crate::mlir::types::{Extent, MemRef, Type};
use crate::textual::{Result, expand};

const VIEWS: &[&str] = &[
    "cast",
    "subview",
    "reinterpret_cast",
    "collapse_shape",
    "expand_shape",
    "transpose",
    "view",
    "extract_strided_metadata",
];

impl Body<'_, '_> {
    pub fn view(&mut self, name: &str, operation: &Operation, inputs: &mut Inputs) -> Result<Vec<Typed>> {
        if !VIEWS.contains(&name) {
            return operation.refuse();
        }
        let source = self.descriptor(inputs)?;
        operation.require(
            name == "view" || result_memref(operation)?.element == source.ty.element,
            "keeps the type of the elements",
        )?;
        let view = match name {
            "extract_strided_metadata" => return Ok(self.metadata(source)),
            "subview" => self.subview(operation, inputs, source)?,
            "reinterpret_cast" => {
                let [offsets, sizes, strides] = self.window(operation, inputs)?;
                let [offset] = offsets[..] else { return operation.fail("takes one offset") };
                Descriptor { offset, sizes, strides, ..source }
            }
            "collapse_shape" => self.collapse(operation, source)?,
            "expand_shape" => self.expand(operation, inputs, source)?,
            "transpose" => {
                let order = operation.attribute("permutation", |map| {
                    map.as_map().filter(|map| map.inputs == source.ty.rank())?.selection()
                })?;
                let permuted = |fields: &[Value]| order.iter().map(|&dimension| fields[dimension]).collect();
                Descriptor { sizes: permuted(&source.sizes), strides: permuted(&source.strides), ..source }
            }
            "view" => {
                let aligned = self.flow.element(source.aligned, inputs.index()?, 1);
                Descriptor { allocated: source.allocated, aligned, ..self.dense_result(operation, inputs)?.0 }
            }
            _ => source,
        };
        Ok(vec![view.into_result(operation)?])
    }

    fn metadata(&mut self, source: Descriptor) -> Vec<Typed> {
        let ty = Type::MemRef(Rc::new(MemRef::dense(Vec::new(), source.ty.element.clone())));
        let base = Typed { ty, parts: vec![source.allocated, source.aligned, self.flow.index(0)] };
        let fields = [source.offset].into_iter().chain(source.sizes).chain(source.strides);
        [base].into_iter().chain(fields.map(Typed::index)).collect()
    }

    fn window(&mut self, operation: &Operation, inputs: &mut Inputs) -> Result<[Vec<Value>; 3]> {
        Ok([
            self.mixed(operation, "static_offsets", inputs)?,
            self.mixed(operation, "static_sizes", inputs)?,
            self.mixed(operation, "static_strides", inputs)?,
        ])
    }

    fn subview(
        &mut self,
        operation: &Operation,
        inputs: &mut Inputs,
        source: Descriptor,
    ) -> Result<Descriptor> {
        let window = self.window(operation, inputs)?;
        operation.require(
            window.iter().all(|list| list.len() == source.ty.rank()),
            "takes an offset, a size and a stride for each dimension",
        )?;
        let [offsets, sizes, steps] = window;
        let mut view = Descriptor { sizes: Vec::new(), strides: Vec::new(), ..source.clone() };
        let result = result_memref(operation)?;
        let static_sizes = operation.integers("static_sizes")?;
        for dimension in 0..source.ty.rank() {
            let skipped = exact(&mut self.flow, BinaryOp::Mul, offsets[dimension], source.strides[dimension]);
            view.offset = exact(&mut self.flow, BinaryOp::Add, view.offset, skipped);
            // Which dimension of size 1 is dropped cannot matter: its only index is 0.
            let kept: Option<&Extent> = result.sizes.get(view.sizes.len());
            if static_sizes[dimension] != 1 || kept == Some(&Some(1)) {
                view.sizes.push(sizes[dimension]);
                view.strides.push(exact(
                    &mut self.flow,
                    BinaryOp::Mul,
                    steps[dimension],
                    source.strides[dimension],
                ));
            }
        }
        Ok(view)
    }

    fn collapse(&mut self, operation: &Operation, source: Descriptor) -> Result<Descriptor> {
        let mut view = Descriptor { sizes: Vec::new(), strides: Vec::new(), ..source.clone() };
        for group in groups(operation, source.ty.rank())? {
            let one = self.flow.index(1);
            view.sizes.push(dense_strides(&mut self.flow, &source.sizes[group.clone()], one).1);
            // The stride is that of the innermost dimension whose size is not 1.
            let mut stride = source.strides[group.start];
            for inner in group.skip(1) {
                let is_unit = expand::compare_with(&mut self.flow, Predicate::Eq, source.sizes[inner], 1);
                stride = self.flow.select(is_unit, stride, source.strides[inner]);
            }
            view.strides.push(stride);
        }
        Ok(view)
    }

    fn expand(
        &mut self,
        operation: &Operation,
        inputs: &mut Inputs,
        source: Descriptor,
    ) -> Result<Descriptor> {
        let sizes = self.mixed(operation, "static_output_shape", inputs)?;
        let mut strides = Vec::new();
        for (group, &stride) in groups(operation, sizes.len())?.into_iter().zip(&source.strides) {
            strides.extend(dense_strides(&mut self.flow, &sizes[group], stride).0);
        }
        if source.ty.rank() == 0 {
            strides.clone_from(&sizes);
        }
        Ok(Descriptor { sizes, strides, ..source })
    }
}

/// The runs of dimensions, out of `rank`, that the attribute `reassociation` joins.
fn groups(operation: &Operation, rank: usize) -> Result<Vec<std::ops::Range<usize>>> {
    operation.attribute("reassociation", |groups| {
        let groups = groups.as_list()?.iter().map(Attribute::as_integers).collect::<Option<Vec<_>>>()?;
        let is_in_order = groups.is_empty() || groups.concat().into_iter().eq(0..rank as i64);
        groups
            .iter()
            .map(|group| Some(*group.first().filter(|_| is_in_order)? as usize..*group.last()? as usize + 1))
            .collect()
    })
}

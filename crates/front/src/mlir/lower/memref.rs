//! Descriptors, and the operations that allocate memory or reach its elements.

use std::rc::Rc;

use fugato_ir::{
    self as ir, Access, BinaryOp, Builder, Conversion, Flags, LoopHints, OpKind, Predicate, Symbol, Value,
};

use super::affine::exact;
use super::{Body, Inputs, Typed, require_type};
use crate::mlir::tree::Operation;
use crate::mlir::types::{Extent, MemRef, Type};
use crate::textual::{MAX_SIZE, Result, error, expand};

#[derive(Clone)]
pub(super) struct Descriptor {
    pub ty: Rc<MemRef>,
    /// What `free` takes.
    pub allocated: Value,
    pub aligned: Value,
    /// In elements, as are the strides.
    pub offset: Value,
    pub sizes: Vec<Value>,
    pub strides: Vec<Value>,
    pub element: ir::Type,
    /// The bytes from one element to the next.
    pub element_size: i64,
    pub access: Access,
}

impl Descriptor {
    pub fn address(&self, builder: &mut Builder, indices: &[Value]) -> Value {
        let size = builder.index(self.element_size);
        let mut subscripts = Vec::from_iter((self.ty.offset != Some(0)).then_some((self.offset, size)));
        subscripts.extend(
            indices
                .iter()
                .zip(&self.strides)
                .map(|(&index, &stride)| (index, exact(builder, BinaryOp::Mul, stride, size))),
        );
        builder.address(self.aligned, &subscripts, 0)
    }

    /// The same memory as a value of the operation's result type, which must have this rank.
    pub fn into_result(self, operation: &Operation) -> Result<Typed> {
        let ty = result_memref(operation)?;
        operation.require(
            ty.rank() == self.sizes.len() && ty.rank() == self.strides.len(),
            "gives a memref of another rank",
        )?;
        let parts = [&[self.allocated, self.aligned, self.offset], &self.sizes[..], &self.strides].concat();
        Ok(Typed { ty: Type::MemRef(ty.clone()), parts })
    }
}

pub(super) fn result_memref<'o>(operation: &'o Operation) -> Result<&'o Rc<MemRef>> {
    match operation.result_type()? {
        Type::MemRef(memref) => Ok(memref),
        _ => operation.fail("gives a memref"),
    }
}

/// The strides of a dense array, and how many elements it has.
pub(super) fn dense_strides(builder: &mut Builder, sizes: &[Value], innermost: Value) -> (Vec<Value>, Value) {
    let (mut strides, mut count) = (Vec::new(), innermost);
    for &size in sizes.iter().rev() {
        strides.insert(0, count);
        count = exact(builder, BinaryOp::Mul, count, size);
    }
    (strides, count)
}

impl<'u> Body<'_, 'u> {
    /// The next operand, with a constant for each field that its type fixes.
    pub fn descriptor(&mut self, inputs: &mut Inputs) -> Result<Descriptor> {
        let Typed { ty: Type::MemRef(ty), parts } = inputs.any()? else {
            return inputs.operation.fail("takes a memref");
        };
        let fields: Vec<Value> = ty
            .extents()
            .zip(&parts[2..])
            .map(|(known, &field)| known.map_or(field, |known| self.flow.index(known)))
            .collect();
        let (sizes, strides) = fields[1..].split_at(ty.rank());
        Ok(self.describe(&ty, [parts[0], parts[1]], fields[0], sizes.to_vec(), strides.to_vec()))
    }

    fn describe(
        &self,
        ty: &Rc<MemRef>,
        [allocated, aligned]: [Value; 2],
        offset: Value,
        sizes: Vec<Value>,
        strides: Vec<Value>,
    ) -> Descriptor {
        let element = self.unit.element_type(ty);
        let (size, align) = self.unit.size_and_align(element);
        Descriptor {
            ty: ty.clone(),
            allocated,
            aligned,
            offset,
            sizes,
            strides,
            element,
            element_size: size as i64,
            access: Access::aligned(align),
        }
    }

    /// A dense memref of the result type, with the next operands as its dynamic sizes, and its size in bytes.
    /// Its pointers are null.
    pub fn dense_result(
        &mut self,
        operation: &Operation,
        inputs: &mut Inputs,
    ) -> Result<(Descriptor, Value)> {
        let ty = result_memref(operation)?;
        operation.require(ty.is_dense, "with a layout other than the identity is not supported")?;
        let mut size = |size: &Extent| size.map_or_else(|| inputs.index(), |size| Ok(self.flow.index(size)));
        let sizes = ty.sizes.iter().map(&mut size).collect::<Result<Vec<_>>>()?;
        let (zero, one, null) =
            (self.flow.index(0), self.flow.index(1), self.flow.constant(ir::Type::POINTER, 0));
        let (strides, count) = dense_strides(&mut self.flow, &sizes, one);
        let memref = self.describe(ty, [null; 2], zero, sizes, strides);
        let size = self.flow.index(memref.element_size);
        Ok((memref, exact(&mut self.flow, BinaryOp::Mul, count, size)))
    }

    /// The subscripts of an access: the results of its map if it has one, and else the next operands.
    pub fn subscripts(&mut self, memref: &Descriptor, inputs: &mut Inputs) -> Result<Vec<Value>> {
        let operation = inputs.operation;
        if !operation.name.starts_with("affine.") {
            return inputs.indices(memref.ty.rank());
        }
        operation.require(
            operation.map("map")?.results.len() == memref.ty.rank(),
            "takes a subscript for each dimension",
        )?;
        self.apply(operation.map("map")?, inputs)
    }

    pub fn memref(
        &mut self,
        name: &str,
        operation: &Operation<'u>,
        inputs: &mut Inputs,
    ) -> Result<Vec<Typed>> {
        let result = match name {
            "load" | "store" => return self.access_element(name == "store", operation, inputs),
            "alloc" | "alloca" | "get_global" => self.new_memref(name, operation, inputs)?,
            "dealloc" => {
                let allocated = self.descriptor(inputs)?.allocated;
                self.call_library("free", allocated, &[]);
                return Ok(Vec::new());
            }
            "copy" => return self.copy(operation, inputs).map(|()| Vec::new()),
            "dim" => Typed::index(self.dimension(inputs)?),
            "rank" => {
                let rank = self.descriptor(inputs)?.ty.rank();
                Typed::index(self.flow.index(rank as i64))
            }
            "extract_aligned_pointer_as_index" => {
                let (pointer, ty) = (self.descriptor(inputs)?.aligned, self.flow.function.index_type());
                Typed::index(self.flow.convert(Conversion::Bitcast, pointer, ty))
            }
            "assume_alignment" | "distinct_objects" => return Ok(inputs.rest()),
            _ => return self.view(name, operation, inputs),
        };
        Ok(vec![result])
    }

    fn access_element(
        &mut self,
        stores: bool,
        operation: &Operation,
        inputs: &mut Inputs,
    ) -> Result<Vec<Typed>> {
        let stored = stores.then(|| inputs.numeric()).transpose()?;
        let memref = self.descriptor(inputs)?;
        let indices = self.subscripts(&memref, inputs)?;
        let address = memref.address(&mut self.flow, &indices);
        let access = if operation.attributes.has("alignment") {
            Access::aligned(operation.alignment()?)
        } else {
            memref.access
        };
        let Some(stored) = stored else {
            return Ok(vec![Typed::one(&memref.ty.element, self.flow.load(memref.element, address, access))]);
        };
        require_type(&stored.ty, &memref.ty.element, operation.operands[0].name.span)?;
        self.flow.store(address, stored.parts[0], access);
        Ok(Vec::new())
    }

    fn new_memref(&mut self, name: &str, operation: &Operation, inputs: &mut Inputs) -> Result<Typed> {
        let (memref, bytes) = self.dense_result(operation, inputs)?;
        let fixed = memref.ty.count().map(|count| count.saturating_mul(memref.element_size as u64));
        operation.require(fixed.is_none_or(|bytes| bytes <= MAX_SIZE), "is too large")?;
        let align = memref.access.align.max(operation.alignment()?);
        let [allocated, aligned] = match name {
            "alloc" => self.on_heap(bytes, align),
            "alloca" => [self.on_stack(fixed, bytes, align); 2],
            _ => [self.global_address(operation)?; 2],
        };
        Descriptor { allocated, aligned, ..memref }.into_result(operation)
    }

    /// Like MLIR, this asks `malloc` for enough to align the memory within.
    fn on_heap(&mut self, bytes: Value, align: u32) -> [Value; 2] {
        let slack = if align > self.unit.layout.max_scalar_align { i128::from(align) - 1 } else { 0 };
        let padded = expand::with_number(&mut self.flow, BinaryOp::Add, bytes, slack);
        let allocated = self.call_library("malloc", padded, &[ir::Type::POINTER])[0];
        let ty = self.flow.ty(bytes);
        let address = self.flow.convert(Conversion::Bitcast, allocated, ty);
        let negated = self.flow.unary(ir::UnaryOp::Neg, Flags::NONE, address);
        let step = expand::with_number(&mut self.flow, BinaryOp::And, negated, slack);
        [allocated, if slack == 0 { allocated } else { self.flow.element(allocated, step, 1) }]
    }

    fn on_stack(&mut self, fixed: Option<u64>, bytes: Value, align: u32) -> Value {
        self.scratch_users += 1;
        if let Some(size) = fixed.filter(|_| !self.may_repeat) {
            let slot = self.flow.slot(size, align);
            return self.flow.slot_address(slot);
        }
        self.grows_stack = true;
        self.flow.value(OpKind::Allocate { align }, Flags::NONE, &[bytes], ir::Type::POINTER)
    }

    fn global_address(&mut self, operation: &Operation) -> Result<Value> {
        let name = operation.text("name")?;
        let Some((symbol @ Symbol::Global(_), ty)) = self.unit.symbols.get(name.text) else {
            return error(name.span, format!("there is no global `@{}`", name.text));
        };
        require_type(operation.result_type()?, ty, operation.span)?;
        Ok(self.flow.value(OpKind::SymbolAddress(*symbol), Flags::NONE, &[], ir::Type::POINTER))
    }

    fn dimension(&mut self, inputs: &mut Inputs) -> Result<Value> {
        let (sizes, index) = (self.descriptor(inputs)?.sizes, inputs.index()?);
        if let Some(&size) = self.flow.function.constant(index).and_then(|index| sizes.get(index as usize)) {
            return Ok(size);
        }
        Ok(sizes.into_iter().zip(0..).fold(self.flow.index(0), |others, (size, number)| {
            let is_asked = expand::compare_with(&mut self.flow, Predicate::Eq, index, number);
            self.flow.select(is_asked, size, others)
        }))
    }

    fn copy(&mut self, operation: &Operation, inputs: &mut Inputs) -> Result<()> {
        let (from, to) = (self.descriptor(inputs)?, self.descriptor(inputs)?);
        operation.require(
            from.ty.rank() == to.ty.rank() && from.element == to.element,
            "takes memrefs of one shape and element type",
        )?;
        if !(from.ty.is_dense && to.ty.is_dense) {
            copy_elements(&mut self.flow, &from, &to, &[]);
            return Ok(());
        }
        let size = self.flow.index(from.element_size);
        let (_, bytes) = dense_strides(&mut self.flow, &from.sizes, size);
        let kind = OpKind::CopyMemory { align: from.access.align, may_overlap: false, volatile: false };
        self.flow.op(kind, &[to.aligned, from.aligned, bytes], &[]);
        Ok(())
    }
}

/// Copies the elements whose indices start with `outer`.
fn copy_elements(builder: &mut Builder, from: &Descriptor, to: &Descriptor, outer: &[Value]) {
    let Some(&size) = from.sizes.get(outer.len()) else {
        let (source, destination) = (from.address(builder, outer), to.address(builder, outer));
        let value = builder.load(from.element, source, from.access);
        return builder.store(destination, value, to.access);
    };
    let op = builder.counted(LoopHints::default(), size, &[]);
    builder.within(op, 0, |body| {
        copy_elements(body, from, to, &[outer, &body.parameters()].concat());
        body.end(OpKind::Yield, &[]);
    });
}

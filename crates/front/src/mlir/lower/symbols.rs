//! The top of a module: functions and globals.

use std::rc::Rc;

use fugato_ir::flow::Flow;
use fugato_ir::{self as ir, Datum, Function, FunctionId, Global, Inlining, Linkage, Signature, Symbol};
use rustc_hash::FxHashMap;

use super::{Body, Unit};
use crate::mlir::literal::dense_elements;
use crate::mlir::tree::{Attribute, Operation};
use crate::mlir::types::{FunctionType, MemRef, Type};
use crate::textual::{MAX_CONTENTS, MAX_SIZE, Result, assembly_name, error, unsupported};

fn linkage_of(operation: &Operation) -> Linkage {
    match operation.attributes.get("sym_visibility").and_then(Attribute::as_word) {
        Some("private" | "nested") => Linkage::Internal,
        _ => Linkage::External,
    }
}

/// The operations at the top, taken out of any modules around them.
fn flatten<'u>(operations: &'u [Operation<'u>], found: &mut Vec<&'u Operation<'u>>) {
    for operation in operations {
        match operation.name {
            "builtin.module" => {
                operation.regions.iter().flatten().for_each(|block| flatten(&block.operations, found))
            }
            _ => found.push(operation),
        }
    }
}

impl<'u> Unit<'u> {
    pub fn lower_symbols(&mut self, operations: &'u [Operation<'u>]) -> Result<()> {
        let (mut top, mut functions) = (Vec::new(), Vec::new());
        flatten(operations, &mut top);
        for operation in top {
            let entry = match operation.name {
                "func.func" => {
                    let (id, ty) = self.declare_function(operation)?;
                    functions.push((operation, id, ty.clone()));
                    (Symbol::Function(id), Type::Function(ty))
                }
                "memref.global" => (self.global(operation)?, operation.ty("type")?.clone()),
                _ => return operation.refuse(),
            };
            let name = operation.text("sym_name")?;
            if self.symbols.insert(name.text, entry).is_some() {
                return error(name.span, format!("`@{}` is defined twice", name.text));
            }
        }
        functions.into_iter().try_for_each(|(operation, id, ty)| self.define_function(operation, id, &ty))
    }

    fn assembly_name(&self, operation: &Operation, linkage: Linkage) -> Result<String> {
        let name = operation.text("sym_name")?;
        let is_taken = |taken: &str| self.symbols.contains_key(taken);
        assembly_name(name.text, name.span, linkage, self.symbols.len(), is_taken)
    }

    fn declare_function(&mut self, operation: &Operation) -> Result<(FunctionId, Rc<FunctionType>)> {
        let Type::Function(ty) = operation.ty("function_type")? else {
            return operation.fail("has no function type");
        };
        let linkage = if operation.region(0)?.is_empty() { Linkage::External } else { linkage_of(operation) };
        let function = Function {
            linkage,
            inlining: if operation.attributes.has("no_inline") { Inlining::Never } else { Inlining::Auto },
            position: self.lines.position(operation.span),
            ..Function::new(
                self.assembly_name(operation, linkage)?,
                self.signature(operation, ty)?,
                self.module.pointer_bits,
            )
        };
        Ok((self.module.functions.push(function), ty.clone()))
    }

    fn define_function(
        &mut self,
        operation: &'u Operation<'u>,
        id: FunctionId,
        ty: &FunctionType,
    ) -> Result<()> {
        let region = operation.region(0)?;
        if operation.attributes.has("llvm.emit_c_interface") && !self.options.bare_pointers {
            self.add_c_interface(operation, id, ty)?;
        }
        if region.is_empty() {
            return Ok(());
        }
        let mut function = self.module.functions[id].clone();
        let mut body = Body {
            unit: self,
            flow: Flow::new(&mut function),
            values: FxHashMap::default(),
            defined: Vec::new(),
            may_repeat: false,
            grows_stack: false,
            scratch_users: 0,
        };
        body.function_body(operation, region, ty)?;
        body.flow.finish().map_err(|problem| self.lines.locate(problem))?;
        self.module.functions[id] = function;
        Ok(())
    }

    /// A function of C's library, which the module may have declared itself.
    pub fn library_function(&mut self, name: &'static str, signature: &Signature) -> FunctionId {
        if let Some(&(Symbol::Function(id), _)) = self.symbols.get(name) {
            return id;
        }
        let id = self.module.declare(name, signature.clone());
        self.symbols.insert(name, (Symbol::Function(id), Type::Other(name.into())));
        id
    }

    fn global(&mut self, operation: &Operation) -> Result<Symbol> {
        let ty = operation.ty("type")?;
        self.parts(ty, operation.span)?;
        let (memref, count) = match ty {
            Type::MemRef(memref) if let (true, Some(count)) = (memref.is_dense, memref.count()) => {
                (memref, count)
            }
            _ => return operation.fail("is a memref with a static shape and the identity layout"),
        };
        let (stride, align) = self.size_and_align(self.element_type(memref));
        let size = count.saturating_mul(stride);
        operation.require(size <= MAX_SIZE, "is too large")?;
        let contents = match operation.attributes.get("initial_value") {
            None => None,
            Some(Attribute::Unit) => Some(Vec::new()),
            Some(value) => Some(self.contents(operation, value, memref, count)?),
        };
        let linkage = if contents.is_some() { linkage_of(operation) } else { Linkage::External };
        Ok(Symbol::Global(self.module.globals.push(Global {
            name: self.assembly_name(operation, linkage)?,
            linkage,
            size,
            align: align.max(operation.alignment()?),
            constant: operation.attributes.has("constant"),
            contents,
            relocations: Vec::new(),
        })))
    }

    fn contents(
        &self,
        operation: &Operation,
        value: &Attribute,
        memref: &MemRef,
        count: u64,
    ) -> Result<Vec<u8>> {
        let (Attribute::Dense(cursor, _), &Type::Scalar(element)) = (value, &memref.element) else {
            return unsupported(operation.span, "an initial value other than `dense` scalars");
        };
        let pointer_bits = self.layout.pointer_bits;
        let elements = dense_elements(*cursor, element, count, pointer_bits)?;
        let ty: ir::Type = element.lowered(pointer_bits);
        let stride = self.size_and_align(ty).0;
        let padded = |&bits: &u128| {
            Datum::scalar(bits)
                .to_bytes(ty, pointer_bits)
                .into_iter()
                .chain(std::iter::repeat(0))
                .take(stride as usize)
        };
        match elements[..] {
            [0] => Ok(Vec::new()),
            _ if count * stride > MAX_CONTENTS => {
                unsupported(operation.span, format!("an initial value of more than {MAX_CONTENTS} bytes"))
            }
            [only] => Ok(padded(&only).collect::<Vec<u8>>().repeat(count as usize)),
            _ => Ok(elements.iter().flat_map(padded).collect()),
        }
    }
}

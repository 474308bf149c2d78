//! How MLIR passes values between functions, as its own lowering to LLVM does.
//!
//! A memref is passed as the fields of its descriptor, or as one bare pointer. `llvm.emit_c_interface` adds
//! a second entry, `_mlir_ciface_` and the name, which takes pointers to descriptors, and before them a
//! pointer for its results unless there is just one scalar or vector.

use fugato_base::Span;
use fugato_ir::{
    self as ir, Access, Builder, Call, Function, FunctionId, Linkage, OpKind, Parameter, Passing, Signature,
    Symbol, Value,
};

use super::{Body, Inputs, Typed, Unit, require_types};
use crate::mlir::tree::{Attribute, Operation};
use crate::mlir::types::{FunctionType, Type};
use crate::textual::{Result, error};

/// The place of the pointer through which elements are reached, among the fields of a descriptor.
const ALIGNED: usize = 1;

/// Values in memory, laid out as a C struct.
struct Record {
    fields: Vec<(u64, ir::Type, Access)>,
    size: u64,
    align: u32,
}

/// One parameter of a C interface.
enum Passed {
    Directly(usize),
    InMemory(Record),
}

impl Record {
    fn load(&self, builder: &mut Builder, pointer: Value) -> Vec<Value> {
        let mut load = |&(offset, ty, access): &(u64, ir::Type, Access)| {
            let address = builder.address(pointer, &[], offset as i64);
            builder.load(ty, address, access)
        };
        self.fields.iter().map(&mut load).collect()
    }

    fn store(&self, builder: &mut Builder, pointer: Value, values: impl IntoIterator<Item = Value>) {
        for (&(offset, _, access), value) in self.fields.iter().zip(values) {
            let address = builder.address(pointer, &[], offset as i64);
            builder.store(address, value, access);
        }
    }

    fn on_stack(&self, builder: &mut Builder) -> Value {
        let slot = builder.slot(self.size, self.align);
        builder.slot_address(slot)
    }
}

impl Unit<'_> {
    pub fn signature(&self, operation: &Operation, ty: &FunctionType) -> Result<Signature> {
        let lowered = |types: &[Type], attributes: &str| -> Result<Vec<Parameter>> {
            let attributes =
                operation.attributes.get(attributes).and_then(Attribute::as_list).unwrap_or_default();
            let each = types
                .iter()
                .enumerate()
                .map(|(number, ty)| self.parameters(ty, attributes.get(number), operation.span));
            Ok(each.collect::<Result<Vec<_>>>()?.concat())
        };
        let mut results = lowered(&ty.results, "res_attrs")?;
        results.iter_mut().for_each(|result| result.restrict = false);
        Ok(Signature { parameters: lowered(&ty.parameters, "arg_attrs")?, results, variadic_after: None })
    }

    fn parameters(&self, ty: &Type, attributes: Option<&Attribute>, span: Span) -> Result<Vec<Parameter>> {
        let has =
            |name| matches!(attributes, Some(Attribute::Dictionary(attributes)) if attributes.has(name));
        let mut parameters: Vec<Parameter> = self.parts(ty, span)?.into_iter().map(Parameter::new).collect();
        let Type::MemRef(memref) = ty else {
            if has("llvm.signext") || has("llvm.zeroext") {
                parameters[0].passing =
                    if has("llvm.signext") { Passing::SignExtend } else { Passing::ZeroExtend };
            }
            return Ok(parameters);
        };
        parameters[ALIGNED].restrict = has("llvm.noalias");
        match self.options.bare_pointers {
            false => Ok(parameters),
            true if memref.extents().all(|extent| extent.is_some()) => {
                Ok(vec![parameters.swap_remove(ALIGNED)])
            }
            true => error(
                span,
                format!("`{ty}` cannot be passed as a bare pointer: its shape and layout are not static"),
            ),
        }
    }

    fn record(&self, types: &[Type], span: Span) -> Result<Record> {
        let mut record = Record { fields: Vec::new(), size: 0, align: 1 };
        for ty in self.all_parts(types, span)? {
            let (size, align) = self.size_and_align(ty);
            let offset = record.size.next_multiple_of(align.into());
            record.fields.push((offset, ty, Access::aligned(align)));
            (record.size, record.align) = (offset + size, record.align.max(align));
        }
        Ok(record)
    }

    /// For a definition the interface calls the function. For a declaration it is the other way round.
    pub fn add_c_interface(
        &mut self,
        operation: &Operation,
        id: FunctionId,
        ty: &FunctionType,
    ) -> Result<()> {
        let returns_record = matches!(ty.results[..], [Type::MemRef(_)] | [_, _, ..]);
        let results = returns_record.then(|| self.record(&ty.results, operation.span)).transpose()?;
        let mut own = self.module.functions[id].clone();
        let mut signature = Signature {
            results: if returns_record { Vec::new() } else { own.signature.results.clone() },
            ..Signature::default()
        };
        signature.parameters.extend(returns_record.then(|| Parameter::new(ir::Type::POINTER)));
        let (mut passed, mut fields) = (Vec::new(), &own.signature.parameters[..]);
        for parameter in &ty.parameters {
            let record = self.record(std::slice::from_ref(parameter), operation.span)?;
            let (these, rest) = fields.split_at(record.fields.len());
            let is_memref = matches!(parameter, Type::MemRef(_));
            signature.parameters.extend(if is_memref {
                vec![Parameter::new(ir::Type::POINTER)]
            } else {
                these.to_vec()
            });
            passed.push(if is_memref { Passed::InMemory(record) } else { Passed::Directly(these.len()) });
            fields = rest;
        }
        let name = format!("_mlir_ciface_{}", own.name);
        operation
            .require(!self.symbols.contains_key(name.as_str()), "has a C interface whose name is taken")?;
        let mut interface =
            Function { position: own.position, ..Function::new(name, signature.clone(), own.pointer_bits) };
        if operation.region(0)?.is_empty() {
            let call = Call { callee: Some(self.module.functions.push(interface)), signature };
            own.linkage = Linkage::Internal;
            call_out(&mut Builder::new(&mut own), call, &passed, results);
            self.module.functions[id] = own;
        } else {
            call_in(
                &mut Builder::new(&mut interface),
                Call { callee: Some(id), signature: own.signature },
                &passed,
                results,
            );
            self.module.functions.push(interface);
        }
        Ok(())
    }
}

/// The body of a C interface.
fn call_in(builder: &mut Builder, call: Call, passed: &[Passed], results: Option<Record>) {
    let mut received = builder.parameters().into_iter();
    let destination = results.and_then(|record| Some((record, received.next()?)));
    let mut arguments = Vec::new();
    for parameter in passed {
        match parameter {
            Passed::Directly(count) => arguments.extend(received.by_ref().take(*count)),
            Passed::InMemory(record) => {
                arguments.extend(received.by_ref().take(1).flat_map(|pointer| record.load(builder, pointer)))
            }
        }
    }
    let mut returned = builder.call(call, &arguments);
    if let Some((record, pointer)) = destination {
        record.store(builder, pointer, returned.drain(..));
    }
    builder.end(OpKind::Return, &returned);
}

/// The body of a function that C defines through its interface.
fn call_out(builder: &mut Builder, call: Call, passed: &[Passed], results: Option<Record>) {
    let mut received = builder.parameters().into_iter();
    let mut arguments: Vec<Value> = results.iter().map(|record| record.on_stack(builder)).collect();
    for parameter in passed {
        match parameter {
            Passed::Directly(count) => arguments.extend(received.by_ref().take(*count)),
            Passed::InMemory(record) => {
                let pointer = record.on_stack(builder);
                record.store(builder, pointer, received.by_ref());
                arguments.push(pointer);
            }
        }
    }
    let returned = builder.call(call, &arguments);
    let returned = results.map_or(returned, |record| record.load(builder, arguments[0]));
    builder.end(OpKind::Return, &returned);
}

impl Body<'_, '_> {
    /// The values that arrive in `passed`.
    pub fn receive(&mut self, types: &[Type], passed: &[Value], span: Span) -> Result<Vec<Typed>> {
        let (mut passed, mut parts) = (passed.iter().copied(), Vec::new());
        for ty in types {
            match ty {
                Type::MemRef(memref) if self.unit.options.bare_pointers => {
                    parts.extend(passed.next().into_iter().flat_map(|pointer| [pointer; 2]));
                    parts.extend(memref.extents().flatten().map(|extent| self.flow.index(extent)));
                }
                _ => parts.extend(passed.by_ref().take(self.unit.parts(ty, span)?.len())),
            }
        }
        self.unit.regroup(types, &parts, span)
    }

    /// What is passed for `values`. A bare result is the pointer that the caller may have to free.
    pub fn send(&self, values: &[Typed], are_results: bool) -> Vec<Value> {
        let passed = |value: &Typed| match value.ty {
            Type::MemRef(_) if self.unit.options.bare_pointers => {
                vec![value.parts[if are_results { 0 } else { ALIGNED }]]
            }
            _ => value.parts.clone(),
        };
        values.iter().flat_map(passed).collect()
    }

    pub fn call(&mut self, operation: &Operation, inputs: &mut Inputs) -> Result<Vec<Typed>> {
        let name = operation.text("callee")?;
        let Some((Symbol::Function(id), Type::Function(ty))) = self.unit.symbols.get(name.text).cloned()
        else {
            return error(name.span, format!("there is no function `@{}`", name.text));
        };
        let arguments = inputs.rest();
        require_types(&arguments, &ty.parameters, operation.span)?;
        let call = Call { callee: Some(id), signature: self.unit.module.functions[id].signature.clone() };
        let operands = self.send(&arguments, false);
        let returned = self.flow.call(call, &operands);
        self.scratch_users += 1;
        self.receive(&ty.results, &returned, operation.span)
    }

    pub fn call_library(&mut self, name: &'static str, argument: Value, results: &[ir::Type]) -> Vec<Value> {
        let signature = Signature::new(&[self.flow.ty(argument)], results);
        let callee = Some(self.unit.library_function(name, &signature));
        self.scratch_users += 1;
        self.flow.call(Call { callee, signature }, &[argument])
    }
}

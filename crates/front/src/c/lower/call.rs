//! Signatures, calls and returns. A complex number is passed as the struct of its two parts would be.

use fugato_ir::{self as ir, Aggregate, Call, Parameter, Passing, Signature, Symbol, Value};

use super::place::{Place, Storage};
use super::{Context, Lowering};
use crate::c::error::{At, QUAD, Result};
use crate::c::tree::{Body, Definition, Expr, ExprKind, Global, GlobalId};
use crate::c::types::{Kind, Length, Type};

/// No calling convention looks into a larger aggregate.
const MOST_DESCRIBED_BYTES: u64 = 512;

fn is_passed_in_memory(ty: &Type) -> bool {
    ty.is_aggregate() || ty.is_complex()
}

impl Context<'_> {
    pub(super) fn own_signature(&self, function: &Global) -> Result<Signature> {
        let prototype = function.ty.prototype().expect("it is a function");
        let Definition::Function(body) = &function.definition else {
            // A call says for itself what it passes, so a type that we cannot describe does no harm yet.
            let parameters = Vec::from_iter(prototype.parameters.iter().flatten());
            let fixed = prototype.variadic.then_some(parameters.len());
            return Ok(self
                .signature(&prototype.result, &parameters, fixed, function.at)
                .unwrap_or_default());
        };
        let parameters = Vec::from_iter(body.parameters.iter().map(|&local| &self.unit.local(local).ty));
        self.signature(
            &prototype.result,
            &parameters,
            prototype.variadic.then_some(parameters.len()),
            function.at,
        )
    }

    /// Adds the alignments that the body assumes, and gives the function as a header would declare it.
    pub(super) fn describe_parameters(
        &self,
        function: &Global,
        body: &Body,
        signature: &mut Signature,
    ) -> ir::Spelling {
        let locals = Vec::from_iter(body.parameters.iter().map(|&local| self.unit.local(local)));
        let hidden = signature.parameters.len() - locals.len();
        for (parameter, local) in signature.parameters[hidden..].iter_mut().zip(&locals) {
            parameter.align = if local.ty.is_pointer() { local.pointee_align } else { 1 };
        }
        let parameters = Vec::from_iter(locals.iter().map(|local| (&*local.name, &local.ty)));
        let mut tags = Vec::new();
        let prototype =
            self.unit.types.prototype_for_header(&function.name, &function.ty, &parameters, &mut tags);
        let names = std::iter::repeat_n("", hidden).chain(parameters.iter().map(|parameter| parameter.0));
        ir::Spelling { parameter_names: names.map(str::to_owned).collect(), prototype, tags }
    }

    fn signature(
        &self,
        result: &Type,
        parameters: &[&Type],
        fixed: Option<usize>,
        at: At,
    ) -> Result<Signature> {
        let mut signature = Signature::default();
        if is_passed_in_memory(result) {
            let passing = Passing::AggregateResult(self.aggregate(result, at)?);
            signature.parameters.push(Parameter { passing, ..Parameter::new(ir::Type::POINTER) });
        } else if !result.is_void() {
            signature.results.push(self.parameter(result, at)?);
        }
        signature.variadic_after = fixed.map(|count| count + signature.parameters.len());
        for ty in parameters {
            signature.parameters.push(self.parameter(ty, at)?);
        }
        Ok(signature)
    }

    fn parameter(&self, ty: &Type, at: At) -> Result<Parameter> {
        let (own, passing) = match ty.integer() {
            _ if is_passed_in_memory(ty) => (ir::Type::POINTER, Passing::Aggregate(self.aggregate(ty, at)?)),
            Some(integer) if integer.signed => (self.ir_type(ty, at)?, Passing::SignExtend),
            Some(_) => (self.ir_type(ty, at)?, Passing::ZeroExtend),
            None => (self.ir_type(ty, at)?, Passing::Plain),
        };
        Ok(Parameter { passing, restrict: ty.qualifiers.restrict, ..Parameter::new(own) })
    }

    fn aggregate(&self, ty: &Type, at: At) -> Result<Aggregate> {
        let (types, ty) = (&self.unit.types, ty.unqualified());
        let (size, mut members) = (types.size(&ty).unwrap_or(0), Vec::new());
        if size <= MOST_DESCRIBED_BYTES && self.list_members(&ty, 0, &mut members).is_none() {
            return at.unsupported(QUAD);
        }
        members.sort();
        members.dedup();
        Ok(Aggregate { size, align: types.align(&ty), members, in_memory: false })
    }

    fn list_members(&self, ty: &Type, offset: u64, members: &mut Vec<(u64, ir::Type)>) -> Option<()> {
        let types = &self.unit.types;
        let (element, count) = match &ty.kind {
            _ if types.size(ty).unwrap_or(0) == 0 => return Some(()),
            Kind::Array(element, Length::Known(count)) => (Type::clone(element), *count),
            Kind::Complex(_) => (ty.lane(), 2),
            Kind::Record(_) => {
                return types.body(ty)?.fields.iter().try_for_each(|field| {
                    let ty = if field.bits.is_some() { &types.char() } else { &field.ty };
                    self.list_members(ty, offset + field.offset, members)
                });
            }
            _ => {
                members.push((offset, if ty.is_bool() { ir::Type::I8 } else { ty.ir()? }));
                return Some(());
            }
        };
        let stride = types.size(&element)?;
        (0..count).try_for_each(|index| self.list_members(&element, offset + index * stride, members))
    }

    /// The function to call by name, if the call passes what it takes.
    fn direct_callee(&self, id: GlobalId, signature: &Signature) -> Option<ir::FunctionId> {
        let (own, Symbol::Function(function)) = (self.signatures.get(&id)?, self.symbols[&id]) else {
            return None;
        };
        let fixed = &signature.parameters[..signature.variadic_after.unwrap_or(signature.parameters.len())];
        let shapes =
            |list: &[Parameter]| Vec::from_iter(list.iter().map(|one| (one.ty, one.passing.clone())));
        let agrees = shapes(fixed) == shapes(&own.parameters) && signature.results == own.results;
        (agrees && signature.variadic_after == own.variadic_after).then_some(function)
    }
}

impl Lowering<'_> {
    pub(super) fn receive_parameters(&mut self, at: At) -> Result<()> {
        let arguments = self.flow.arguments();
        let own = &arguments[usize::from(is_passed_in_memory(self.result))..];
        for (&id, &argument) in self.body.parameters.iter().zip(own) {
            let ty = &self.context.unit.local(id).ty;
            if is_passed_in_memory(ty) {
                self.storage.insert(id, Storage::Memory(argument));
            } else {
                let place = self.local_place(id, at)?;
                self.store(&place, ty, argument);
            }
        }
        Ok(())
    }

    pub(super) fn return_value(&mut self, value: &Expr) -> Result<()> {
        self.locate(value.at);
        match self.evaluate(value)? {
            Some(result) if is_passed_in_memory(self.result) => {
                let destination = self.flow.arguments()[0];
                if self.result.is_aggregate() {
                    self.copy(destination, self.result, result, value);
                } else {
                    self.store(&Place::Memory(destination.into()), self.result, result);
                }
                self.flow.ret(&[]);
            }
            result => self.flow.ret(result.as_slice()),
        }
        Ok(())
    }

    pub(super) fn call(&mut self, callee: &Expr, arguments: &[Expr], whole: &Expr) -> Result<Option<Value>> {
        let prototype = callee.ty.pointee().and_then(Type::prototype).expect("it points to a function");
        let fixed = prototype.parameters.as_ref().filter(|_| prototype.variadic).map(Vec::len);
        let types = Vec::from_iter(arguments.iter().map(|argument| &argument.ty));
        let signature = self.context.signature(&whole.ty, &types, fixed, whole.at)?;
        let named = named_function(callee);
        let direct = named.and_then(|id| self.context.direct_callee(id, &signature));
        let pointer = direct.is_none().then(|| self.value(callee)).transpose()?;
        let destination = is_passed_in_memory(&whole.ty).then(|| self.slot(&whole.ty, 1));
        let mut operands = Vec::from_iter(destination);
        for argument in arguments {
            operands.push(self.argument(argument)?);
        }
        operands.extend(pointer);
        let results = self.flow.call(Call { callee: direct, signature }, &operands);
        let result =
            destination.map(|address| self.load(&Place::Memory(address.into()), &whole.ty, whole.at));
        let result = result.transpose()?.or(results.first().copied());
        if named.is_some_and(|id| self.context.unit.global(id).never_returns) {
            self.flow.unreachable();
        }
        Ok(result)
    }

    fn argument(&mut self, argument: &Expr) -> Result<Value> {
        if argument.ty.is_aggregate() {
            return self.plain_aggregate(argument);
        }
        let value = self.value(argument)?;
        if !argument.ty.is_complex() {
            return Ok(value);
        }
        let copy = self.slot(&argument.ty, 1);
        self.store(&Place::Memory(copy.into()), &argument.ty, value);
        Ok(copy)
    }
}

fn named_function(callee: &Expr) -> Option<GlobalId> {
    match &callee.kind {
        ExprKind::Global(id) => Some(*id),
        ExprKind::AddressOf(inner) | ExprKind::Dereference(inner) => named_function(inner),
        _ => None,
    }
}

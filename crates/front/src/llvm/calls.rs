//! Calls. One to a function of C's library that is an operation of the kernel IR becomes that operation.

use fugato_ir::{Call, Signature, Symbol, Type, Value, math_operation};

use super::attributes::Passed;
use super::body::Body;
use super::intrinsics::{Intrinsic, is_ignored};
use super::operands::Operand;
use super::types::Shape;
use crate::textual::{Cursor, Kind, Result, Token, unsupported};

pub(super) struct Argument {
    pub passed: Passed,
    pub operand: Operand,
}

impl<'t> Body<'_, '_, 't> {
    pub fn call(&mut self, cursor: &mut Cursor<'t>) -> Result<Option<Operand>> {
        let result = self.unit.qualified_type(cursor)?;
        let fixed = fixed_parameters(cursor)?;
        let parts = match (cursor.token.kind, cursor.token.text.strip_prefix("llvm.")) {
            (Kind::Named('@'), Some(name)) => self.call_intrinsic(name, result, cursor)?,
            _ if cursor.eat("asm") => self.inline_assembly(result, cursor)?,
            _ => self.call_function(result, fixed, cursor)?,
        };
        // The call's own attributes, and operand bundles.
        while !cursor.token.starts_line
            && (cursor.at_kind(Kind::Named('#')) || cursor.at("[") || cursor.at("nounwind"))
        {
            cursor.skip_group()?;
        }
        Ok((self.unit.types[result.ty].shape != Shape::Void).then_some(Operand { ty: result.ty, parts }))
    }

    pub fn arguments(&mut self, cursor: &mut Cursor<'t>) -> Result<Vec<Argument>> {
        cursor.expect("(")?;
        cursor.list(")", |cursor| {
            let passed = self.unit.passed(cursor)?;
            Ok(Argument { passed, operand: self.operand(cursor, passed.ty)? })
        })
    }

    pub fn result_types(&self, result: Passed) -> Result<Vec<Type>> {
        Ok(self.unit.types.parts(result.ty, result.span)?.into_iter().map(|(_, ty)| ty).collect())
    }

    fn call_intrinsic(
        &mut self,
        name: &'t str,
        result: Passed,
        cursor: &mut Cursor<'t>,
    ) -> Result<Vec<Value>> {
        let span = cursor.advance().span;
        let results = self.result_types(result)?;
        if is_ignored(name) {
            cursor.skip_group()?;
            return Ok(results.into_iter().map(|ty| self.flow.undefined(ty)).collect());
        }
        if name.starts_with("experimental.constrained.") {
            return unsupported(span, "floating point with a dynamic rounding mode or with exceptions");
        }
        let arguments = self.arguments(cursor)?;
        self.intrinsic(Intrinsic { name, span, flags: result.qualifiers.flags, results, arguments })
    }

    fn call_function(
        &mut self,
        result: Passed,
        fixed: Option<usize>,
        cursor: &mut Cursor<'t>,
    ) -> Result<Vec<Value>> {
        let mut callee = *cursor;
        let pointer_type = self.unit.types.scalar(Type::POINTER);
        let name = cursor.eat_kind(Kind::Named('@'));
        if name.is_none() {
            self.operand(cursor, pointer_type)?;
        }
        let arguments = self.arguments(cursor)?;
        let mut operands = self.lay_out_arguments(&arguments)?;
        if let Some(value) = name.and_then(|name| self.library_operation(name, result, &operands)) {
            return Ok(vec![value]);
        }
        let passed: Vec<Passed> = arguments.iter().map(|argument| argument.passed).collect();
        let mut call = Call { callee: None, signature: self.unit.signature(result, &passed, fixed)? };
        if let Some(Symbol::Function(id)) = name.map(|name| self.unit.symbol(name)).transpose()? {
            call.callee = fits(&call.signature, &self.unit.module.functions[id].signature).then_some(id);
        }
        if call.callee.is_none() {
            operands.push(self.single(&mut callee, pointer_type)?);
        }
        self.access_groups.push(None);
        Ok(self.flow.call(call, &operands))
    }

    /// The operands of a call. An array that travels as a whole is given by its address.
    fn lay_out_arguments(&mut self, arguments: &[Argument]) -> Result<Vec<Value>> {
        let mut operands = Vec::new();
        for Argument { passed, operand } in arguments {
            if self.unit.is_kept_whole(passed.ty) {
                let access = self.natural_access(passed.ty);
                let slot = self.flow.slot(self.unit.types[passed.ty].size, access.align);
                let address = self.flow.slot_address(slot);
                self.store_parts(operand, address, access, passed.span)?;
                operands.push(address);
            } else {
                operands.extend(&operand.parts);
            }
        }
        Ok(operands)
    }

    fn library_operation(&mut self, name: Token<'t>, result: Passed, operands: &[Value]) -> Option<Value> {
        self.unit.index.symbols.get(name.text).filter(|place| place.at("declare"))?;
        let (kind, ty, arity) = math_operation(name.text)?;
        let fits = self.flow.function.types(operands) == vec![ty; arity]
            && self.unit.types[result.ty].shape == Shape::Scalar(ty);
        fits.then(|| self.flow.value(kind, result.qualifiers.flags, operands, ty))
    }
}

/// Reads the parameter types that follow a call's result type, if any do, and counts those before a `...`.
fn fixed_parameters(cursor: &mut Cursor) -> Result<Option<usize>> {
    if !cursor.eat("(") {
        return Ok(None);
    }
    let is_dots = cursor.list(")", |cursor| {
        let is_dots = cursor.at("...");
        cursor.skip_item().map(|()| is_dots)
    })?;
    Ok(is_dots.iter().position(|&is_dots| is_dots))
}

/// Whether a call has the types of the function that it names. One without a prototype need not.
fn fits(call: &Signature, callee: &Signature) -> bool {
    let fixed = &call.parameters[..call.variadic_after.unwrap_or(call.parameters.len())];
    let is_declared_open = callee.variadic_after == Some(0);
    (is_declared_open || fixed.iter().map(|parameter| parameter.ty).eq(callee.parameter_types()))
        && call.result_types() == callee.result_types()
}

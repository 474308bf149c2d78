//! Signatures. An aggregate is passed in its parts, unless the calling convention must see it whole.

use fugato_ir::{Aggregate, Parameter, Passing, Signature, Type};

use super::Unit;
use super::attributes::Passed;
use super::types::{Shape, TypeId};
use crate::textual::{Result, unsupported};

impl Unit<'_, '_> {
    /// `fixed` counts the parameters of a variadic function that come before the `...`.
    pub(super) fn signature(
        &self,
        result: Passed,
        parameters: &[Passed],
        fixed: Option<usize>,
    ) -> Result<Signature> {
        let mut signature = Signature { results: self.in_parts(result)?, ..Signature::default() };
        signature.results.iter_mut().for_each(|result| result.restrict = false);
        for (number, &passed) in parameters.iter().enumerate() {
            if fixed == Some(number) {
                signature.variadic_after = Some(signature.parameters.len());
            }
            if passed.qualifiers.result.is_some() && number > 0 {
                return unsupported(passed.span, "`sret` after the first parameter");
            }
            match self.whole_aggregate(passed)? {
                Some(passing) => {
                    signature.parameters.push(Parameter { passing, ..Parameter::new(Type::POINTER) })
                }
                None => signature.parameters.extend(self.in_parts(passed)?),
            }
        }
        signature.variadic_after = signature.variadic_after.or(fixed.map(|_| signature.parameters.len()));
        Ok(signature)
    }

    /// Whether clang made `ty` of a small C aggregate, whose members go all in registers or all in memory.
    pub(super) fn is_kept_whole(&self, ty: TypeId) -> bool {
        let Shape::Array(element, count @ 2..=4) = self.types[ty].shape else { return false };
        match self.types[element].shape {
            Shape::Scalar(scalar) => scalar.is_float() || (count == 2 && self.types[ty].size == 16),
            Shape::Vector(_) => true,
            _ => false,
        }
    }

    fn whole_aggregate(&self, passed: Passed) -> Result<Option<Passing>> {
        let aggregate = |ty: TypeId, members, in_memory| {
            let align = passed.qualifiers.align.unwrap_or(self.types[ty].align);
            Aggregate { size: self.types[ty].size, align, members, in_memory }
        };
        Ok(match (passed.qualifiers.by_value, passed.qualifiers.result) {
            (Some(ty), _) => Some(Passing::Aggregate(aggregate(ty, Vec::new(), true))),
            (_, Some(ty)) => Some(Passing::AggregateResult(aggregate(ty, Vec::new(), true))),
            _ if self.is_kept_whole(passed.ty) => Some(Passing::Aggregate(aggregate(
                passed.ty,
                self.types.parts(passed.ty, passed.span)?,
                false,
            ))),
            _ => None,
        })
    }

    fn in_parts(&self, Passed { ty, qualifiers, span }: Passed) -> Result<Vec<Parameter>> {
        if matches!(self.types[ty].shape, Shape::Vector(vector) if vector.lanes == 1 && !vector.is_float()) {
            return unsupported(span, "passing a vector of one integer");
        }
        let passing = match qualifiers.extends_sign {
            Some(true) => Passing::SignExtend,
            Some(false) => Passing::ZeroExtend,
            None => Passing::Plain,
        };
        let (restrict, align) = (qualifiers.restrict, qualifiers.align.unwrap_or(1));
        let parts = self.types.parts(ty, span)?.into_iter();
        Ok(parts.map(|(_, ty)| Parameter { ty, passing: passing.clone(), restrict, align }).collect())
    }
}

//! Declarators: the pointers, arrays and functions around a name.

use std::rc::Rc;

use lang_c::ast::{
    ArrayDeclarator, ArraySize, Declarator, DeclaratorKind, DerivedDeclarator, Ellipsis, FunctionDeclarator,
    ParameterDeclaration, PointerQualifier, StorageClassSpecifier,
};
use lang_c::span::Node;

use super::attributes::Attributes;
use super::specifiers::Specifiers;
use super::{Checker, Entity, Name, Scope};
use crate::c::error::{At, Result};
use crate::c::syntax::nodes::name_of;
use crate::c::tree::{Expr, LocalId};
use crate::c::types::{Kind, Length, Prototype, Qualifiers, Type};

/// Types that are derived from, or members of, one another.
pub const MOST_TYPE_DEPTH: usize = 256;

pub struct Declared {
    pub name: Option<Name>,
    pub ty: Type,
    pub attributes: Attributes,
    /// If it declares a function, what a definition of that needs.
    pub parameters: Option<Parameters>,
    /// Those between the brackets of an array parameter.
    array_qualifiers: Qualifiers,
}

#[derive(Default)]
pub struct Parameters {
    pub(super) scope: Scope,
    pub locals: Vec<LocalId>,
    /// Assignments to the lengths of their arrays.
    pub lengths: Vec<Expr>,
    /// The list of a definition in the old style, whose types follow it.
    pub(super) bare_names: Vec<Name>,
}

/// The declarator and those in its parentheses, from the outside in.
fn layers(declarator: &Declarator) -> impl Iterator<Item = &Declarator> {
    std::iter::successors(Some(declarator), |layer| match &layer.kind.node {
        DeclaratorKind::Declarator(inner) => Some(&inner.node),
        _ => None,
    })
}

impl Checker<'_> {
    pub(super) fn declared_name(&self, declarator: &Declarator) -> Option<Name> {
        name_of(declarator).map(|identifier| self.name(identifier))
    }

    pub(super) fn declarator(
        &mut self,
        specifiers: &Specifiers,
        declarator: Option<&Node<Declarator>>,
    ) -> Result<Declared> {
        let layers = Vec::from_iter(declarator.into_iter().flat_map(|declarator| layers(&declarator.node)));
        let mut attributes = specifiers.attributes.clone();
        for layer in &layers {
            self.add_attributes(&mut attributes, &layer.extensions)?;
        }
        let mut declared = Declared {
            name: declarator.and_then(|declarator| self.declared_name(&declarator.node)),
            ty: self.shaped(&specifiers.ty, &attributes)?,
            attributes,
            parameters: None,
            array_qualifiers: Qualifiers::default(),
        };
        for layer in layers {
            let is_prefix = |part: &&Node<DerivedDeclarator>| {
                matches!(part.node, DerivedDeclarator::Pointer(_) | DerivedDeclarator::Block(_))
            };
            let suffixes = layer.derived.iter().rev().filter(|part| !is_prefix(part));
            for part in layer.derived.iter().filter(is_prefix).chain(suffixes) {
                self.derive(&mut declared, part)?;
            }
        }
        Ok(declared)
    }

    fn derive(&mut self, declared: &mut Declared, part: &Node<DerivedDeclarator>) -> Result<()> {
        let (inner, at) = (declared.ty.clone(), self.syntax.at(part));
        if inner.depth() >= MOST_TYPE_DEPTH {
            return at.mistake(format!("the nesting of types passes the limit of {MOST_TYPE_DEPTH}"));
        }
        (declared.parameters, declared.array_qualifiers) = (None, Qualifiers::default());
        declared.ty = match &part.node {
            DerivedDeclarator::Pointer(words) => {
                let mut qualifiers = Qualifiers::default();
                for word in words {
                    match &word.node {
                        PointerQualifier::TypeQualifier(word) => self.add_qualifier(&mut qualifiers, word)?,
                        PointerQualifier::Extension(list) => {
                            self.add_attributes(&mut declared.attributes, list)?
                        }
                    }
                }
                inner.pointer().qualified(qualifiers)
            }
            DerivedDeclarator::Array(array) => {
                for word in &array.node.qualifiers {
                    self.add_qualifier(&mut declared.array_qualifiers, word)?;
                }
                self.array_of(inner, &array.node, at)?
            }
            DerivedDeclarator::Function(function) => {
                let (parameters, types) = self.parameters(&function.node)?;
                declared.parameters = Some(parameters);
                function_type(inner, Some(types), function.node.ellipsis == Ellipsis::Some, at)?
            }
            DerivedDeclarator::KRFunction(names) => {
                let bare_names = names.iter().map(|name| self.name(name)).collect();
                declared.parameters = Some(Parameters { bare_names, ..Parameters::default() });
                function_type(inner, None, false, at)?
            }
            DerivedDeclarator::Block(_) => return at.unsupported("a block pointer"),
        };
        Ok(())
    }

    fn array_of(&mut self, element: Type, array: &ArrayDeclarator, at: At) -> Result<Type> {
        if !self.types().is_complete(&element) {
            return at.mistake(format!("an array cannot hold {}", self.types().name(&element)));
        } else if self
            .types()
            .size(&element)
            .is_some_and(|size| size % u64::from(self.types().align(&element)) != 0)
        {
            return at.mistake("the elements of this array are smaller than their alignment");
        }
        let length = match &array.size {
            ArraySize::Unknown => Length::Unknown,
            ArraySize::VariableUnknown => Length::Variable(self.add_local(self.types().size_t())),
            ArraySize::VariableExpression(length) | ArraySize::StaticExpression(length) => {
                let length = self.value(length)?;
                self.length(length)?
            }
        };
        let ty = element.array(length);
        if length != Length::Unknown && !self.types().is_complete(&ty) {
            return at.mistake("this array is too large");
        }
        Ok(ty)
    }

    fn length(&mut self, length: Expr) -> Result<Length> {
        let at = length.at;
        if !length.ty.is_integer() {
            return at.mistake("the length of an array is an integer");
        }
        match self.unit.integer_value(&length) {
            Some(..0) => at.mistake("the length of this array is negative"),
            Some(number) => Ok(Length::Known(number.try_into().unwrap_or(u64::MAX))),
            None if self.at_file_scope() => {
                at.mistake("outside a function, the length of an array is a constant")
            }
            None => {
                let holder = self.add_local(self.types().size_t());
                let length = self.convert(length, &self.types().size_t());
                self.lengths.push(self.local(holder, at).assign(length));
                Ok(Length::Variable(holder))
            }
        }
    }

    /// The operand of `typeof` runs only if that sets the lengths of its type.
    pub(super) fn evaluate_for_lengths(&mut self, operand: Expr) {
        if operand.ty.is_variably_modified() {
            let value = if operand.is_place() { self.address_of(operand) } else { operand };
            self.lengths.push(value);
        }
    }

    fn parameters(&mut self, function: &FunctionDeclarator) -> Result<(Parameters, Vec<Type>)> {
        let outer_lengths = std::mem::take(&mut self.lengths);
        let is_alone = function.parameters.len() == 1 && function.ellipsis == Ellipsis::None;
        let (locals, scope) = self.in_scope(|this| {
            let each = function.parameters.iter().map(|parameter| this.parameter(parameter, is_alone));
            each.filter_map(Result::transpose).collect::<Result<Vec<_>>>()
        })?;
        let lengths = std::mem::replace(&mut self.lengths, outer_lengths);
        let types = locals.iter().map(|&local| self.unit.local(local).ty.unqualified()).collect();
        Ok((Parameters { scope, locals, lengths, bare_names: Vec::new() }, types))
    }

    /// None for the `void` of `f(void)`.
    fn parameter(
        &mut self,
        parameter: &Node<ParameterDeclaration>,
        is_alone: bool,
    ) -> Result<Option<LocalId>> {
        let at = self.syntax.at(parameter);
        let mut specifiers = self.declaration_specifiers(&parameter.node.specifiers, false)?;
        self.add_attributes(&mut specifiers.attributes, &parameter.node.extensions)?;
        if !matches!(specifiers.storage, None | Some(StorageClassSpecifier::Register)) {
            return at.mistake("a parameter cannot have this storage class");
        }
        let declared = self.declarator(&specifiers, parameter.node.declarator.as_ref())?;
        if declared.ty.is_void() && is_alone && declared.name.is_none() {
            return Ok(None);
        }
        self.declare_parameter(declared, at).map(Some)
    }

    pub(super) fn declare_parameter(&mut self, declared: Declared, at: At) -> Result<LocalId> {
        let ty = match declared.ty.kind {
            Kind::Void => return at.mistake("a parameter cannot be `void`"),
            Kind::Array(element, _) => {
                Type::from(Kind::Pointer(element)).qualified(declared.array_qualifiers)
            }
            Kind::Function(_) => declared.ty.pointer(),
            _ => declared.ty,
        };
        let local = self.add_local(ty);
        if let Some(name) = &declared.name {
            self.unit.locals[local.0].name = name.text.clone();
            self.bind(name, Entity::Value(self.local(local, name.at)))?;
        }
        Ok(local)
    }
}

fn function_type(result: Type, parameters: Option<Vec<Type>>, variadic: bool, at: At) -> Result<Type> {
    if result.is_array() || result.is_function() {
        return at.mistake("a function cannot return an array or a function");
    }
    Ok(Kind::Function(Rc::new(Prototype { result: result.unqualified(), parameters, variadic })).into())
}

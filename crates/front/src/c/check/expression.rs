//! Expressions, but for operators and calls.

use fugato_ir::{BinaryOp, Flags};
use lang_c::ast::{
    CompoundLiteral, ConditionalExpression, Constant, Expression, GenericAssociation, GenericSelection,
    MemberExpression, MemberOperator, OffsetMember, OffsetOfExpression, StringLiteral,
};
use lang_c::span::Node;

use super::initializer::Source;
use super::{Checker, Entity, Name};
use crate::c::error::{At, Result};
use crate::c::literal;
use crate::c::syntax::{OMITTED, TokenKind};
use crate::c::tree::{Data, Definition, Expr, ExprKind, Statement};
use crate::c::types::{Kind, Length, Qualifiers, Type};

pub fn is_omitted(expression: &Expression) -> bool {
    matches!(expression, Expression::Identifier(name) if name.node.name == OMITTED)
}

impl Checker<'_> {
    /// An expression that is used for its value.
    pub(super) fn value(&mut self, expression: &Node<Expression>) -> Result<Expr> {
        let operand = self.expression(expression)?;
        self.decay(operand)
    }

    pub(super) fn condition(&mut self, expression: &Node<Expression>) -> Result<Expr> {
        let value = self.value(expression)?;
        self.test(value)
    }

    pub(super) fn test(&self, value: Expr) -> Result<Expr> {
        match value.ty.is_scalar() {
            true => Ok(self.truth(value)),
            false => value.at.mistake(format!("{} cannot be a condition", self.types().name(&value.ty))),
        }
    }

    /// An integer constant expression.
    pub(super) fn integer(&mut self, expression: &Node<Expression>) -> Result<i128> {
        let value = self.value(expression)?;
        let number = self.unit.integer_value(&value).filter(|_| value.ty.is_integer());
        number.map_or_else(|| self.syntax.at(expression).mistake("expected an integer constant"), Ok)
    }

    /// An expression as it stands: perhaps an lvalue, an array or a function.
    pub(super) fn expression(&mut self, expression: &Node<Expression>) -> Result<Expr> {
        let at = self.syntax.at(expression);
        match &expression.node {
            Expression::Identifier(identifier) => self.identifier(&self.name(identifier)),
            Expression::Constant(constant) => {
                let read = if let Constant::Character(_) = constant.node {
                    literal::character
                } else {
                    literal::number
                };
                read(self.syntax.spelling(constant), self.types(), self.syntax.at(constant))
            }
            Expression::StringLiteral(string) => {
                let (element, bytes) = literal::string(&self.pieces_of(string), self.types(), at)?;
                Ok(self.string(element, bytes, at))
            }
            Expression::GenericSelection(selection) => self.generic_selection(&selection.node, at),
            Expression::Member(access) => self.member_access(&access.node),
            Expression::Call(call) => self.call(&call.node),
            Expression::CompoundLiteral(literal) => {
                self.with_lengths(|this| this.compound_literal(&literal.node, at))
            }
            Expression::SizeOfTy(query) => self.with_lengths(|this| {
                let ty = this.type_name(&query.node.0)?;
                this.size_or_alignment(&ty, this.syntax.at(query))
            }),
            Expression::SizeOfVal(query) => self.size_of_value(&query.node.0, self.syntax.at(query)),
            Expression::UnaryOperator(unary) => self.unary(&unary.node),
            Expression::Cast(cast) => self.with_lengths(|this| {
                let ty = this.type_name(&cast.node.type_name)?;
                let value = this.value(&cast.node.expression)?;
                this.cast(value, &ty, at)
            }),
            Expression::BinaryOperator(binary) => self.binary(&binary.node),
            Expression::Conditional(conditional) => self.conditional(&conditional.node),
            Expression::Comma(parts) => {
                let parts = parts.iter().map(|part| self.value(part)).collect::<Result<Vec<_>>>()?;
                let ty = parts.last().map_or_else(Type::void, |last| last.ty.clone());
                Ok(Expr::new(ExprKind::Sequence(parts), ty, at))
            }
            Expression::OffsetOf(query) => self.offset_of(&query.node, at),
            Expression::VaArg(call) if self.syntax.spelling(call) == "__builtin_convertvector" => {
                let (vector, ty) = (self.value(&call.node.va_list)?, self.type_name(&call.node.type_name)?);
                self.convert_vector(vector, &ty)
            }
            Expression::VaArg(_) => at.unsupported("reading the arguments of a variadic function"),
            Expression::Statement(body) => self.statement_expression(body),
            Expression::AlignOf(_) => unreachable!("`_Alignof` is respelled"),
        }
    }

    /// Puts the lengths of the arrays in an expression's type names before it.
    fn with_lengths(&mut self, check: impl FnOnce(&mut Self) -> Result<Expr>) -> Result<Expr> {
        let outer = std::mem::take(&mut self.lengths);
        let checked = check(self)?;
        let lengths = std::mem::replace(&mut self.lengths, outer);
        Ok(lengths.into_iter().rfold(checked, |rest, length| length.then(rest)))
    }

    fn identifier(&mut self, name: &Name) -> Result<Expr> {
        match (self.look_up(&name.text), &self.function) {
            (Some(Entity::Value(value)), _) => Ok(Expr { at: name.at, ..value.clone() }),
            (Some(&Entity::Linked(id)), _) => Ok(self.global(id, name.at)),
            (Some(Entity::Typedef(_)), _) => {
                name.at.mistake(format!("`{}` is a type, not a value", name.text))
            }
            (None, Some(function))
                if matches!(&*name.text, "__func__" | "__FUNCTION__" | "__PRETTY_FUNCTION__") =>
            {
                Ok(self.string(self.types().char(), function.name.clone().into_bytes(), name.at))
            }
            (None, _) => name.at.mistake(format!("`{}` is not declared", name.text)),
        }
    }

    fn pieces_of(&self, string: &Node<StringLiteral>) -> Vec<&str> {
        let tokens = self.syntax.tokens.tokens[self.syntax.at(string).index()..].iter();
        tokens.take_while(|token| token.kind == TokenKind::String).map(|token| token.text).collect()
    }

    pub(super) fn text_of(&self, string: &Node<StringLiteral>) -> Result<String> {
        let (_, bytes) = literal::string(&self.pieces_of(string), self.types(), self.syntax.at(string))?;
        Ok(String::from_utf8_lossy(&bytes).into_owned())
    }

    fn string(&mut self, element: Type, bytes: Vec<u8>, at: At) -> Expr {
        let length = Length::Known(bytes.len() as u64 / self.types().size(&element).unwrap_or(1) + 1);
        let ty = element.array(length);
        Expr { ty: ty.clone(), ..self.constant_object(ty, Data { bytes, ..Data::default() }, at) }
    }

    pub(super) fn constant_object(&mut self, ty: Type, data: Data, at: At) -> Expr {
        let ty = ty.qualified(Qualifiers { constant: true, ..Qualifiers::default() });
        let id = self.add_private(".Lconstant", ty, at);
        self.unit.globals[id.0].definition = Definition::Data(data);
        self.global(id, at)
    }

    fn generic_selection(&mut self, selection: &GenericSelection, at: At) -> Result<Expr> {
        let subject = self.value(&selection.expression)?.ty;
        let (mut matching, mut default) = (Vec::new(), None);
        for association in &selection.associations {
            match &association.node {
                GenericAssociation::Default(expression) => default = Some(expression),
                GenericAssociation::Type(typed) => {
                    let is_match = self.type_name(&typed.node.type_name)?.is_compatible(&subject);
                    matching.extend(is_match.then_some(&typed.node.expression));
                }
            }
        }
        match (&matching[..], default) {
            (&[chosen], _) | (&[], Some(chosen)) => self.expression(chosen),
            ([], None) => {
                at.mistake(format!("this selection has no case for {}", self.types().name(&subject)))
            }
            _ => at.mistake(format!("this selection has several cases for {}", self.types().name(&subject))),
        }
    }

    fn member_access(&mut self, access: &MemberExpression) -> Result<Expr> {
        let at = self.syntax.at(&access.operator);
        let whole = match access.operator.node {
            MemberOperator::Direct => self.expression(&access.expression)?,
            MemberOperator::Indirect => {
                let pointer = self.value(&access.expression)?;
                self.dereference(pointer, at)?
            }
        };
        self.member(whole, &self.name(&access.identifier))
    }

    fn member(&self, mut whole: Expr, name: &Name) -> Result<Expr> {
        for index in self.path_to_member(&whole.ty, name)? {
            let field = self.field(&whole.ty, index).expect("the path leads through fields");
            let kind = ExprKind::Member { whole: Box::new(whole), offset: field.offset, bits: field.bits };
            whole = Expr::new(kind, field.ty, name.at);
        }
        Ok(whole)
    }

    fn offset_of(&mut self, query: &OffsetOfExpression, at: At) -> Result<Expr> {
        let ty = self.type_name(&query.type_name)?;
        let at_null = Expr::constant(0, ty.clone().pointer(), at).wrapped(ExprKind::Dereference, ty);
        let mut place = self.member(at_null, &self.name(&query.designator.node.base))?;
        for step in &query.designator.node.members {
            place = match &step.node {
                OffsetMember::Member(name) => self.member(place, &self.name(name))?,
                OffsetMember::Index(index) if place.ty.is_array() => {
                    let index = self.value(index)?;
                    self.subscript(place, index, at)?
                }
                _ => return self.syntax.at(step).mistake("`offsetof` cannot follow a pointer"),
            };
        }
        if place.bit_field().is_some() {
            return at.mistake("a bit-field has no offset");
        }
        let address = self.address_of(place);
        let offset = self.convert(address, &self.types().size_t());
        Ok(self
            .unit
            .integer_value(&offset)
            .map_or(offset, |bytes| Expr::constant(bytes as u128, self.types().size_t(), at)))
    }

    fn compound_literal(&mut self, literal: &CompoundLiteral, at: At) -> Result<Expr> {
        let ty = self.type_name(&literal.type_name)?;
        let source = Source::List(&literal.initializer_list, at);
        let mut code = Vec::from_iter(self.lengths.drain(..).map(Statement::Evaluate));
        let place = if self.function.is_none() || self.in_static_initializer {
            let id = self.add_private(".Lliteral", ty, at);
            self.initialize_global(id, source)?;
            if code.is_empty() {
                return Ok(self.global(id, at));
            }
            self.global(id, at)
        } else {
            let id = self.add_local(ty);
            code.extend(self.initialize_local(id, source)?);
            self.local(id, at)
        };
        Ok(Expr::new(ExprKind::Initialized(code, Box::new(place.clone())), place.ty, at))
    }

    fn size_of_value(&mut self, operand: &Node<Expression>, at: At) -> Result<Expr> {
        let operand = self.expression(operand)?;
        if operand.is_place() && operand.bit_field().is_some() {
            return at.mistake("a bit-field has no size or alignment of its own");
        }
        let mut ty = operand.ty.clone();
        ty.alignment = Some(self.types().access_align(&ty).max(match operand.kind {
            ExprKind::Local(id) => self.unit.local(id).align,
            ExprKind::Global(id) => self.unit.global(id).align,
            _ => 1,
        }));
        let answer = self.size_or_alignment(&ty, at)?;
        Ok(if let ExprKind::Constant(_) = answer.kind {
            answer
        } else {
            self.address_of(operand).then(answer)
        })
    }

    /// Which of the two, the keyword at `at` says.
    fn size_or_alignment(&self, ty: &Type, at: At) -> Result<Expr> {
        let size = self.size_expression(ty, at)?;
        let is_size = self.syntax.tokens.get(at).text == "sizeof";
        Ok(if is_size { size } else { Expr::constant(self.types().align(ty).into(), size.ty, at) })
    }

    /// As in GNU C, `void` and functions have size 1.
    pub(super) fn size_expression(&self, ty: &Type, at: At) -> Result<Expr> {
        let constant = |size: u64| Expr::constant(size.into(), self.types().size_t(), at);
        let (element, length) = match &ty.kind {
            Kind::Void | Kind::Function(_) => return Ok(constant(1)),
            Kind::Array(element, Length::Variable(holder)) => (element, self.local(*holder, at).loaded()),
            Kind::Array(element, Length::Known(length)) if element.has_variable_size() => {
                (element, constant(*length))
            }
            _ => return self.size(ty, at).map(constant),
        };
        Ok(length.binary(BinaryOp::Mul, Flags::NO_UNSIGNED_WRAP, self.size_expression(element, at)?))
    }

    fn conditional(&mut self, conditional: &ConditionalExpression) -> Result<Expr> {
        let first = self.value(&conditional.condition)?;
        if is_omitted(&conditional.then_expression.node) {
            let otherwise = self.value(&conditional.else_expression)?;
            return self.with(first, |this, first| this.choose(first.clone(), first, otherwise));
        }
        let (then, otherwise) =
            (self.value(&conditional.then_expression)?, self.value(&conditional.else_expression)?);
        self.choose(first, then, otherwise)
    }

    fn choose(&self, condition: Expr, then: Expr, otherwise: Expr) -> Result<Expr> {
        let (at, condition) = (condition.at, Box::new(self.test(condition)?));
        let (then, otherwise) = (self.promote(then), self.promote(otherwise));
        let Some(ty) = self.joint_type(&then, &otherwise) else {
            let (first, second) = (self.types().name(&then.ty), self.types().name(&otherwise.ty));
            return at.mistake(format!("the two results of this `?:` are {first} and {second}"));
        };
        let (then, otherwise) = (Box::new(self.convert(then, &ty)), Box::new(self.convert(otherwise, &ty)));
        Ok(Expr::new(ExprKind::Conditional { condition, then, otherwise }, ty, at))
    }

    fn joint_type(&self, then: &Expr, otherwise: &Expr) -> Option<Type> {
        let (first, second) = (&then.ty, &otherwise.ty);
        match (first.pointee(), second.pointee()) {
            _ if first.is_void() || second.is_void() => Some(Type::void()),
            _ if first.is_arithmetic() && second.is_arithmetic() => Some(self.common_type(first, second)),
            (Some(_), _) if self.is_null(otherwise) => Some(first.clone()),
            (_, Some(_)) if self.is_null(then) => Some(second.clone()),
            (Some(a), Some(b)) => {
                let pointee = if a.resembles(b) { a.composite(b) } else { Type::void() };
                Some(pointee.qualified(a.qualifiers.union(b.qualifiers)).pointer())
            }
            _ => (!first.is_scalar() && first.resembles(second)).then(|| first.clone()),
        }
    }
}

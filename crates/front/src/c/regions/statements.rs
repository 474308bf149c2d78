//! Reads a statement as its text, with holes for its accesses and for the counters that it uses as values.

use std::ops::Range;

use fugato_poly::expr::{Atom, Expr, Operator};
use fugato_poly::region::{self, Access, Array, Node as Part, Piece, Storage};
use lang_c::ast::*;
use lang_c::span::Node;

use super::purity::is_pure;
use super::reader::{CHANGES, NOT_AFFINE, Read, Reader, Refusal};
use super::scope::{Base, Kind, Layer, Symbol};
use crate::c::syntax::nodes::{as_name, is_assignment, step_of};

/// What a division and a call count for, in arithmetic instructions.
const DIVISION: u32 = 8;
const CALL: u32 = 20;

#[derive(Default)]
struct Draft {
    holes: Vec<(Range<usize>, Piece)>,
    statement: region::Statement,
    /// Whether what is being read may be skipped.
    is_conditional: bool,
    products: u32,
    sums: u32,
}

#[derive(Clone, Copy)]
struct Mode {
    reads: bool,
    writes: bool,
}

const READ: Mode = Mode { reads: true, writes: false };

impl<'a> Reader<'a> {
    /// An expression, or a conditional that depends on data.
    pub fn simple(&mut self, own: &'a Node<Statement>, parts: &mut Vec<Part>) -> Read<()> {
        let mut draft = Draft::default();
        self.required.clear();
        self.walk_statement(own, &mut draft)?;
        if let Statement::Expression(Some(expression)) = &own.node
            && let Expression::BinaryOperator(binary) = &expression.node
            && matches!(binary.node.operator.node, BinaryOperator::AssignPlus | BinaryOperator::AssignMinus)
            && let Some((target, others)) = draft.statement.accesses.split_first()
        {
            let is_float = self.arrays.iter().any(|(&declared, &array)| {
                array == target.array
                    && self
                        .scopes
                        .find(self.file.text(declared))
                        .is_some_and(|it| matches!(it.base, Base::Float { .. }))
            });
            draft.statement.is_sum = is_float
                && !target.is_partial
                && others.iter().all(|it| !it.writes && it.array != target.array);
        }
        self.finish(draft, self.file.tokens_of(own), "", parts);
        Ok(())
    }

    pub fn declare_scalar(
        &mut self,
        symbol: &Symbol,
        own: &'a Node<InitDeclarator>,
        value: Option<&'a Node<Expression>>,
        parts: &mut Vec<Part>,
    ) -> Read<()> {
        let array = self.array_for(symbol, own)?;
        self.required.clear();
        parts.push(Part::Declare(array));
        if let Some(value) = value {
            let mut draft = Draft::default();
            let target =
                Access { array, subscripts: Vec::new(), reads: false, writes: true, is_partial: false };
            draft.statement.accesses.push(target);
            draft.statement.text = vec![Piece::Access(0), Piece::Text(" = ".to_owned())];
            self.walk(value, &mut draft)?;
            self.finish(draft, self.file.tokens_of(value), ";", parts);
        }
        Ok(())
    }

    /// A pointer may reach a parameter that is global, so one statement reads those, and the overlap is tested.
    pub fn note_exposed_parameters(&mut self, parts: &mut [Part]) {
        fn first_statement(parts: &mut [Part]) -> Option<&mut region::Statement> {
            parts.iter_mut().find_map(|part| match part {
                Part::Statement(statement) => Some(statement),
                Part::Loop(_, body) | Part::If(_, body) => first_statement(body),
                _ => None,
            })
        }
        let is_parameter = |(&declared, &array): (&usize, &usize)| {
            let (name, symbol) = (self.file.text(declared), self.scopes.find(self.file.text(declared))?);
            let is_fixed = symbol.layers.is_empty() && !self.changes.others.contains(name);
            (is_fixed && self.region.arrays[array].storage == Storage::Object).then_some(array)
        };
        let read =
            |array| Access { array, subscripts: Vec::new(), reads: true, writes: false, is_partial: true };
        if let Some(statement) = first_statement(parts) {
            statement.accesses.extend(self.arrays.iter().filter_map(is_parameter).map(read));
        }
    }

    fn finish(&mut self, mut draft: Draft, tokens: Range<usize>, end: &str, parts: &mut Vec<Part>) {
        let (file, mut at) = (self.file, tokens.start);
        draft.holes.sort_by_key(|(own, _)| own.start);
        let blank = |at: usize| {
            Piece::Text(
                if at > tokens.start && at < tokens.end { file.blank_before(at) } else { "" }.to_owned(),
            )
        };
        for (own, piece) in
            draft.holes.into_iter().chain([(tokens.end..tokens.end, Piece::Text(end.to_owned()))])
        {
            if at < own.start {
                draft.statement.text.extend([blank(at), Piece::Text(file.spell(at..own.start))]);
            }
            draft.statement.text.extend([blank(own.start), piece]);
            at = own.end;
        }
        // A product and a sum may be one instruction.
        draft.statement.operations += draft.products.max(draft.sums);
        self.flush(parts);
        parts.push(Part::Statement(draft.statement));
    }

    fn conditionally<T>(&mut self, draft: &mut Draft, read: impl FnOnce(&mut Self, &mut Draft) -> T) -> T {
        let outside = std::mem::replace(&mut draft.is_conditional, true);
        let result = read(self, draft);
        draft.is_conditional = outside;
        result
    }

    fn walk_statement(&mut self, own: &'a Node<Statement>, draft: &mut Draft) -> Read<()> {
        match &own.node {
            Statement::Expression(expression) => expression.iter().try_for_each(|it| self.walk(it, draft)),
            Statement::Compound(items) => items.iter().try_for_each(|item| match &item.node {
                BlockItem::Statement(inner) => self.walk_statement(inner, draft),
                _ => self.refuse(item, "is a declaration under a condition that depends on data"),
            }),
            Statement::If(choice) => {
                draft.statement.is_irregular = true;
                self.walk(&choice.node.condition, draft)?;
                let mut arms = [&choice.node.then_statement].into_iter().chain(&choice.node.else_statement);
                self.conditionally(draft, |reader, draft| {
                    arms.try_for_each(|arm| reader.walk_statement(arm, draft))
                })
            }
            _ => {
                let start = self.file.tokens_of(own).start;
                Err(Refusal { tokens: start..start + 1, reason: "is not static control".to_owned() })
            }
        }
    }

    fn walk(&mut self, own: &'a Node<Expression>, draft: &mut Draft) -> Read<()> {
        match &own.node {
            Expression::Constant(_) => Ok(()),
            Expression::Identifier(_) | Expression::Member(_) => self.place(own, READ, draft),
            Expression::Cast(cast) => self.walk(&cast.node.expression, draft),
            Expression::Comma(items) => items.iter().try_for_each(|item| self.walk(item, draft)),
            Expression::Call(call) => {
                if !as_name(&call.node.callee).is_some_and(|name| is_pure(self.scopes, name)) {
                    return self.refuse(&call.node.callee, "is not known to be a pure function");
                }
                (draft.statement.operations, draft.statement.is_irregular) =
                    (draft.statement.operations + CALL, true);
                call.node.arguments.iter().try_for_each(|argument| self.walk(argument, draft))
            }
            Expression::Conditional(choice) => {
                draft.statement.operations += 1;
                self.walk(&choice.node.condition, draft)?;
                let arms = [&choice.node.then_expression, &choice.node.else_expression];
                self.conditionally(draft, |reader, draft| {
                    arms.into_iter().try_for_each(|arm| reader.walk(arm, draft))
                })
            }
            Expression::UnaryOperator(unary) => match &unary.node.operator.node {
                UnaryOperator::Indirection => self.place(own, READ, draft),
                UnaryOperator::Address => self.refuse(own, "takes an address"),
                operator if step_of(operator).is_some() => {
                    self.place(&unary.node.operand, Mode { reads: true, writes: true }, draft)
                }
                _ => self.walk(&unary.node.operand, draft),
            },
            Expression::BinaryOperator(binary) => self.walk_binary(own, &binary.node, draft),
            _ => self.refuse(own, "is an expression that a region may not hold"),
        }
    }

    fn walk_binary(
        &mut self,
        own: &'a Node<Expression>,
        binary: &'a BinaryOperatorExpression,
        draft: &mut Draft,
    ) -> Read<()> {
        use BinaryOperator::*;
        match &binary.operator.node {
            Index => return self.place(own, READ, draft),
            Assign => {}
            Multiply | AssignMultiply => draft.products += 1,
            Divide | Modulo | AssignDivide | AssignModulo => draft.statement.operations += DIVISION,
            _ => draft.sums += 1,
        }
        match &binary.operator.node {
            LogicalAnd | LogicalOr => {
                self.walk(&binary.lhs, draft)?;
                return self.conditionally(draft, |reader, draft| reader.walk(&binary.rhs, draft));
            }
            operator if is_assignment(operator) => {
                self.place(&binary.lhs, Mode { reads: *operator != Assign, writes: true }, draft)?
            }
            _ => self.walk(&binary.lhs, draft)?,
        }
        self.walk(&binary.rhs, draft)
    }

    /// A variable, an element, or a member of either.
    fn place(&mut self, own: &'a Node<Expression>, mode: Mode, draft: &mut Draft) -> Read<()> {
        let mut whole = own;
        while let Expression::Member(member) = &whole.node
            && member.node.operator.node == MemberOperator::Direct
        {
            whole = &member.node.expression;
        }
        let (name, subscripts) = self.element(whole)?;
        let (symbol, tokens) = (self.symbol(name)?, self.file.tokens_of(whole));
        let text = name.node.name.as_str();
        if symbol.layers.len() != subscripts.len() || symbol.layers.contains(&Layer::Function) {
            return self.refuse(whole, "is an address, and not a number");
        } else if symbol.layers.iter().skip(1).any(|layer| matches!(layer, Layer::Pointer { .. })) {
            return self.refuse(whole, "is reached through a table of pointers, whose rows may overlap");
        } else if let Some(value) = self.integers.get(&symbol.declared) {
            draft.holes.push((tokens, Piece::Integer(value.clone(), integer_type(symbol.base))));
            return Ok(());
        } else if self.changes.counters.contains(text)
            || (!subscripts.is_empty() && self.changes.others.contains(text))
        {
            return self.refuse(name, CHANGES);
        }
        let changes = self.changes.others.contains(text) || self.tokens.contains(&symbol.declared);
        if subscripts.is_empty()
            && !changes
            && (symbol.kind == Kind::Constant || !self.function.is_exposed(&symbol))
        {
            return Ok(());
        }
        let is_part = !std::ptr::eq(whole, own);
        let is_partial = draft.is_conditional || is_part || symbol.base == Base::Other;
        let access = Access {
            array: self.array_for(&symbol, name)?,
            subscripts,
            reads: mode.reads || is_partial,
            writes: mode.writes,
            is_partial,
        };
        draft.holes.push((tokens, Piece::Access(draft.statement.accesses.len())));
        draft.statement.accesses.push(access);
        Ok(())
    }

    fn element(&mut self, own: &'a Node<Expression>) -> Read<(&'a Node<Identifier>, Vec<Expr>)> {
        let (whole, subscript) = match &own.node {
            Expression::Identifier(name) => return Ok((name, Vec::new())),
            Expression::BinaryOperator(it) if it.node.operator.node == BinaryOperator::Index => {
                (&it.node.lhs, Some(&it.node.rhs))
            }
            Expression::UnaryOperator(it) if it.node.operator.node == UnaryOperator::Indirection => {
                match &it.node.operand.node {
                    Expression::BinaryOperator(sum) if sum.node.operator.node == BinaryOperator::Plus => {
                        (&sum.node.lhs, Some(&sum.node.rhs))
                    }
                    _ => (&it.node.operand, None),
                }
            }
            _ => return self.refuse(own, "is no element of a named array"),
        };
        let (name, mut subscripts) = self.element(whole)?;
        let Some(subscript) = subscript else { return Ok((name, [subscripts, vec![0.into()]].concat())) };
        let (is_flat, known) = (self.symbol(name)?.layers.len() == 1, self.required.len());
        let value = if is_flat { self.integer(subscript) } else { self.affine(subscript) }?.value;
        let counters_in = |atom: &Atom| {
            atom.factors().into_iter().filter(|it| Expr::from(it.clone()).has_counters()).count()
        };
        // Unsigned arithmetic may wrap on the way to an element, but a division must not see a negative number.
        let divides = value.has(&|atom| matches!(atom, Atom::Apply(Operator::Floor(_), _)));
        if value.terms.keys().any(|atom| counters_in(atom) > 1)
            || (divides && self.required.iter().any(Expr::has_products))
        {
            return self.refuse(subscript, NOT_AFFINE);
        }
        if !divides {
            self.required.truncate(known);
        }
        subscripts.push(value);
        Ok((name, subscripts))
    }

    pub fn array_for<T>(&mut self, symbol: &Symbol, mention: &Node<T>) -> Read<usize> {
        if let Some(&array) = self.arrays.get(&symbol.declared) {
            return Ok(array);
        }
        let (name, is_inside) = (self.file.text(symbol.declared), self.tokens.contains(&symbol.declared));
        let storage = match (symbol.layers.first(), symbol.kind) {
            (None, _) if is_inside || !self.function.may_read_after(symbol, &self.tokens) => {
                Storage::Temporary
            }
            (None, _) if !self.function.is_exposed(symbol) => Storage::Apart,
            (
                Some(Layer::Pointer { is_restricted: true } | Layer::Array { is_restricted: true }),
                Kind::Parameter,
            ) if self.function.is_unchanged(symbol) => Storage::Restricted,
            (Some(_), Kind::Parameter) if self.function.is_unchanged(symbol) => Storage::Argument,
            (Some(Layer::Pointer { .. }), _) | (Some(_), Kind::Parameter) => Storage::Pointer,
            _ => Storage::Object,
        };
        let element_bytes = match symbol.base {
            Base::Integer { bytes, .. } | Base::Float { bytes } => bytes,
            Base::Other => 8,
        };
        let element_type = match &symbol.spelling {
            None if is_inside => {
                let specifiers = (0..symbol.declared)
                    .rev()
                    .take_while(|&at| !matches!(self.file.text(at), ";" | "{" | "}"));
                let own = specifiers.filter(|&at| self.file.origin(at).is_some_and(|origin| origin.is_macro));
                own.last().map_or_else(
                    || self.refuse(mention, "has a type without a name"),
                    |at| Ok(self.file.spell(self.file.unit_at(at))),
                )?
            }
            _ => type_name(symbol, name),
        };
        self.region.arrays.push(Array { name: name.to_owned(), element_type, element_bytes, storage });
        self.arrays.insert(symbol.declared, self.region.arrays.len() - 1);
        Ok(self.region.arrays.len() - 1)
    }
}

/// That of a scalar, or of an array's elements.
fn type_name(symbol: &Symbol, name: &str) -> String {
    symbol
        .spelling
        .clone()
        .unwrap_or_else(|| format!("__typeof__({name}{})", "[0]".repeat(symbol.layers.len())))
}

fn integer_type(base: Base) -> String {
    let sign = if matches!(base, Base::Integer { is_unsigned: true, .. }) { "unsigned " } else { "" };
    format!("{sign}{}", if matches!(base, Base::Integer { bytes: 8, .. }) { "long" } else { "int" })
}

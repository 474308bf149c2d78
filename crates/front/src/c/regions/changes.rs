//! The names that a region assigns.

use std::collections::BTreeSet;

use lang_c::ast::{Expression, ForStatement, Statement};
use lang_c::span::{Node, Span};
use lang_c::visit::{self, Visit};

use crate::c::syntax::nodes::{as_name, is_assignment, step_of};

#[derive(Default)]
pub struct Changes<'t> {
    /// In the heads of loops, and elsewhere.
    pub counters: BTreeSet<&'t str>,
    pub others: BTreeSet<&'t str>,
    is_in_head: bool,
}

impl<'t> Changes<'t> {
    pub fn of(statements: &[&'t Node<Statement>]) -> Self {
        let mut changes = Self::default();
        statements.iter().for_each(|own| changes.visit_statement(&own.node, &own.span));
        changes
    }

    pub fn contains(&self, name: &str) -> bool {
        self.counters.contains(name) || self.others.contains(name)
    }
}

impl<'t> Visit<'t> for Changes<'t> {
    fn visit_expression(&mut self, expression: &'t Expression, span: &'t Span) {
        let mut target = match expression {
            Expression::BinaryOperator(it) if is_assignment(&it.node.operator.node) => Some(&*it.node.lhs),
            Expression::UnaryOperator(it) if step_of(&it.node.operator.node).is_some() => {
                Some(&*it.node.operand)
            }
            _ => None,
        };
        while let Some(Expression::Member(member)) = target.map(|it| &it.node) {
            target = Some(&member.node.expression);
        }
        let names = if self.is_in_head { &mut self.counters } else { &mut self.others };
        names.extend(target.and_then(as_name));
        visit::visit_expression(self, expression, span);
    }

    fn visit_for_statement(&mut self, own: &'t ForStatement, _: &'t Span) {
        self.is_in_head = true;
        self.visit_for_initializer(&own.initializer.node, &own.initializer.span);
        own.step.iter().for_each(|step| self.visit_expression(&step.node, &step.span));
        self.is_in_head = false;
        self.visit_statement(&own.statement.node, &own.statement.span);
    }
}

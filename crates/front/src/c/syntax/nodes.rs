//! Small questions about the nodes of the syntax tree.

use lang_c::ast::{
    BinaryOperator as Binary, Declarator, DeclaratorKind, Expression, Identifier, UnaryOperator,
};
use lang_c::span::Node;

pub fn name_of(declarator: &Declarator) -> Option<&Node<Identifier>> {
    match &declarator.kind.node {
        DeclaratorKind::Abstract => None,
        DeclaratorKind::Identifier(name) => Some(name),
        DeclaratorKind::Declarator(inner) => name_of(&inner.node),
    }
}

pub fn as_name(expression: &Node<Expression>) -> Option<&str> {
    if let Expression::Identifier(name) = &expression.node { Some(&name.node.name) } else { None }
}

/// What `++` or `--` adds.
pub fn step_of(operator: &UnaryOperator) -> Option<i64> {
    match operator {
        UnaryOperator::PreIncrement | UnaryOperator::PostIncrement => Some(1),
        UnaryOperator::PreDecrement | UnaryOperator::PostDecrement => Some(-1),
        _ => None,
    }
}

/// The `+` of `+=`, and so on.
pub fn without_assignment(operator: &Binary) -> Option<Binary> {
    Some(match operator {
        Binary::AssignMultiply => Binary::Multiply,
        Binary::AssignDivide => Binary::Divide,
        Binary::AssignModulo => Binary::Modulo,
        Binary::AssignPlus => Binary::Plus,
        Binary::AssignMinus => Binary::Minus,
        Binary::AssignShiftLeft => Binary::ShiftLeft,
        Binary::AssignShiftRight => Binary::ShiftRight,
        Binary::AssignBitwiseAnd => Binary::BitwiseAnd,
        Binary::AssignBitwiseXor => Binary::BitwiseXor,
        Binary::AssignBitwiseOr => Binary::BitwiseOr,
        _ => return None,
    })
}

pub fn is_assignment(operator: &Binary) -> bool {
    *operator == Binary::Assign || without_assignment(operator).is_some()
}

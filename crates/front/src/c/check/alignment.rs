//! What `__builtin_assume_aligned` says of parameters. It counts only in a function's first statements, which
//! surely run and still see the arguments.

use lang_c::ast::{BinaryOperator, BlockItem, Constant, DeclaratorKind, Expression};
use lang_c::ast::{InitDeclarator, Initializer, Statement};
use lang_c::span::Node;

use super::Checker;
use crate::c::syntax::nodes::as_name;
use crate::c::tree::LocalId;

/// `target = __builtin_assume_aligned(pointer, bytes)`
struct Assumption<'a> {
    target: &'a str,
    pointer: &'a str,
    bytes: &'a Node<Constant>,
}

impl Checker<'_> {
    pub(super) fn note_alignments(&mut self, items: &[Node<BlockItem>], parameters: &[LocalId]) {
        let mut overwritten = Vec::new();
        for Assumption { target, pointer, bytes } in
            items.iter().map_while(|item| assumptions(&item.node)).flatten()
        {
            let named = parameters.iter().find(|local| self.unit.locals[local.0].name == pointer);
            if let Some(local) = named.filter(|_| !overwritten.contains(&pointer) && !pointer.is_empty()) {
                // The parser's own copy of a number is a placeholder.
                let digits = self.syntax.spelling(bytes).trim_end_matches(['u', 'U', 'l', 'L']);
                let bytes = digits.parse::<u32>().ok().filter(|_| !digits.starts_with('0'));
                self.unit.locals[local.0].pointee_align =
                    bytes.filter(|it| it.is_power_of_two()).unwrap_or(1);
            }
            overwritten.push(target);
        }
    }
}

/// None if the item does anything else.
fn assumptions(item: &BlockItem) -> Option<Vec<Assumption<'_>>> {
    match item {
        BlockItem::Declaration(declaration) => {
            declaration.node.declarators.iter().map(|declarator| initialized(&declarator.node)).collect()
        }
        BlockItem::Statement(Node { node: Statement::Expression(Some(expression)), .. }) => {
            let Expression::BinaryOperator(binary) = &expression.node else { return None };
            (binary.node.operator.node == BinaryOperator::Assign).then_some(())?;
            Some(vec![assumption(as_name(&binary.node.lhs)?, &binary.node.rhs.node)?])
        }
        _ => None,
    }
}

fn initialized(declarator: &InitDeclarator) -> Option<Assumption<'_>> {
    let DeclaratorKind::Identifier(target) = &declarator.declarator.node.kind.node else { return None };
    let Initializer::Expression(value) = &declarator.initializer.as_ref()?.node else { return None };
    assumption(&target.node.name, &value.node)
}

fn assumption<'a>(target: &'a str, value: &'a Expression) -> Option<Assumption<'a>> {
    let call = match value {
        Expression::Cast(cast) => return assumption(target, &cast.node.expression.node),
        Expression::Call(call) if as_name(&call.node.callee)? == "__builtin_assume_aligned" => &call.node,
        _ => return None,
    };
    let [pointer, Node { node: Expression::Constant(bytes), .. }] = &call.arguments[..] else { return None };
    Some(Assumption { target, pointer: as_name(pointer)?, bytes })
}

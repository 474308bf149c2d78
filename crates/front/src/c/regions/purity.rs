//! Which functions depend only on their arguments, so that a region may call them in any order.

use std::collections::BTreeSet;

use lang_c::ast::*;
use lang_c::span::{Node, Span};
use lang_c::visit::{self, Visit};

use super::file::File;
use super::scope::{Kind, Scopes};
use crate::c::syntax::nodes::{as_name, name_of};

/// Also with a final `f` or `l`, and after `__builtin_`. They may set `errno`, which a region is taken not to read.
const MATH: &str = "abs labs llabs acos acosh asin asinh atan atan2 atanh cbrt ceil copysign cos cosh erf erfc exp exp2 \
    expm1 fabs fdim floor fma fmax fmin fmod hypot ldexp log log10 log1p log2 lrint lround nearbyint pow remainder rint \
    round sin sinh sqrt tan tanh tgamma trunc";

pub fn is_pure(scopes: &Scopes, name: &str) -> bool {
    let plain = name.trim_start_matches("__builtin_");
    let is_math =
        MATH.split(' ').any(|known| known == plain || Some(known) == plain.strip_suffix(['f', 'l']));
    scopes.find(name).map_or(is_math, |symbol| symbol.is_pure)
}

/// Whether a function takes only numbers, and names nothing but its own variables, constants and pure functions.
pub fn is_pure_definition(file: &File, scopes: &Scopes, definition: &Node<FunctionDefinition>) -> bool {
    let mut names = Names::default();
    names.visit_function_definition(&definition.node, &definition.span);
    // A prototype within the body declares a function of which nothing is known.
    let own_name = name_of(&definition.node.declarator.node).map(|name| name.node.name.as_str());
    let is_own = |name: &str| {
        Some(name) == own_name || (names.declared.contains(name) && !names.called.contains(name))
    };
    let is_harmless = |name: &&str| match scopes.find(name) {
        Some(symbol) => symbol.is_pure || symbol.kind == Kind::Constant,
        None => is_own(name) || is_pure(scopes, name),
    };
    let has_state = |at| ["static", "extern", "volatile", "asm", "__asm", "__asm__"].contains(&file.text(at));
    !names.has_pointers
        && names.used.iter().all(is_harmless)
        && !file.tokens_of(&definition.node.statement).any(has_state)
}

#[derive(Default)]
struct Names<'t> {
    declared: BTreeSet<&'t str>,
    used: BTreeSet<&'t str>,
    called: BTreeSet<&'t str>,
    has_pointers: bool,
}

impl<'t> Visit<'t> for Names<'t> {
    fn visit_declarator(&mut self, declarator: &'t Declarator, span: &'t Span) {
        self.declared.extend(name_of(declarator).map(|name| name.node.name.as_str()));
        let is_function = |it: &Node<DerivedDeclarator>| matches!(it.node, DerivedDeclarator::Function(_));
        self.has_pointers |= !declarator.derived.iter().all(is_function);
        visit::visit_declarator(self, declarator, span);
    }

    fn visit_expression(&mut self, expression: &'t Expression, span: &'t Span) {
        match expression {
            Expression::Identifier(name) => drop(self.used.insert(&name.node.name)),
            Expression::Call(call) => self.called.extend(as_name(&call.node.callee)),
            Expression::Member(_) => self.has_pointers = true,
            Expression::UnaryOperator(unary) => {
                self.has_pointers |= unary.node.operator.node == UnaryOperator::Indirection
            }
            Expression::BinaryOperator(binary) => {
                self.has_pointers |= binary.node.operator.node == BinaryOperator::Index
            }
            _ => {}
        }
        visit::visit_expression(self, expression, span);
    }
}

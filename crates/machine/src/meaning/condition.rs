//! A test on plain numbers, which limits the values that operands may take.

use std::sync::Arc;

use serde::Deserialize;

use super::Expression;
use super::parse::{self, Statement};

/// Any number of `let` statements, then an expression that must not be 0.
#[derive(Clone, Debug, Deserialize)]
#[serde(try_from = "String")]
pub struct Condition(Arc<Parsed>);

#[derive(Debug)]
struct Parsed {
    text: String,
    definitions: Vec<(String, Expression)>,
    test: Expression,
}

impl Condition {
    /// A condition that has no value, as after a division by zero, does not hold.
    pub(crate) fn holds(&self, variable: &dyn Fn(&str) -> Option<i128>) -> bool {
        let evaluate = |expression: &Expression, locals: &[(&str, i128)]| {
            let local = |name: &str| locals.iter().rfind(|local| local.0 == name).map(|local| local.1);
            expression.evaluate(&|name| local(name).or_else(|| variable(name)))
        };
        let mut locals = Vec::new();
        for (name, expression) in &self.0.definitions {
            let Ok(value) = evaluate(expression, &locals) else { return false };
            locals.push((name, value));
        }
        evaluate(&self.0.test, &locals).is_ok_and(|value| value != 0)
    }
}

impl TryFrom<String> for Condition {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let mistake = || format!("the condition `{text}` must be `let` statements and then one expression");
        let mut statements = parse::statements(&text)?;
        let Some(Statement::Value(test)) = statements.pop() else { return Err(mistake()) };
        let definition = |statement| match statement {
            Statement::Let(name, expression) => Ok((name, expression)),
            _ => Err(mistake()),
        };
        let definitions = statements.into_iter().map(definition).collect::<Result<_, _>>()?;
        Ok(Self(Arc::new(Parsed { text, definitions, test })))
    }
}

impl PartialEq for Condition {
    fn eq(&self, other: &Self) -> bool {
        self.0.text == other.0.text
    }
}

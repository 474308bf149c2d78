//! Affine maps and sets, and the expressions over values that some custom forms write in their place.

use super::{at_value, operand};
use crate::mlir::affine::{Expression, Map, Operator, Set, Term};
use crate::mlir::tree::Use;
use crate::textual::{Cursor, Kind, Result, error};

/// What the leaves of an expression are.
enum Inputs<'a, 't> {
    Named(&'a [&'t str]),
    /// Each value that is met is added.
    Values(&'a mut Vec<Use<'t>>),
}

/// `(d0)[s0]`
fn header<'t>(cursor: &mut Cursor<'t>) -> Result<(Map, Vec<&'t str>)> {
    let name = |cursor: &mut Cursor<'t>| cursor.expect_kind(Kind::Word, "a name").map(|name| name.text);
    cursor.expect("(")?;
    let mut names = cursor.list(")", name)?;
    let dimensions = names.len();
    if cursor.eat("[") {
        names.extend(cursor.list("]", name)?);
    }
    Ok((Map { dimensions, inputs: names.len(), results: Vec::new() }, names))
}

/// `<(d0)[s0] -> (d0 + s0)>`
pub(super) fn map(cursor: &mut Cursor) -> Result<Map> {
    cursor.expect("<")?;
    let map = bare_map(cursor)?;
    cursor.expect(">").map(|()| map)
}

/// The same without the angle brackets.
pub(super) fn bare_map(cursor: &mut Cursor) -> Result<Map> {
    let (map, names) = header(cursor)?;
    cursor.expect("->")?;
    cursor.expect("(")?;
    Ok(Map { results: cursor.list(")", |cursor| Inputs::Named(&names).expression(cursor))?, ..map })
}

/// `<(d0)[s0] : (d0 >= 0, d0 - s0 == 0)>`
pub(super) fn set(cursor: &mut Cursor) -> Result<Set> {
    cursor.expect("<")?;
    let (map, names) = header(cursor)?;
    cursor.expect(":")?;
    cursor.expect("(")?;
    let constraints = cursor.list(")", |cursor| {
        let left = Inputs::Named(&names).expression(cursor)?;
        let Some(relation) = [">", "<", "="].into_iter().find(|relation| cursor.eat(relation)) else {
            return cursor.expected("`>=`, `<=` or `==`");
        };
        cursor.expect("=")?;
        let right = Inputs::Named(&names).expression(cursor)?;
        let (greater, lesser) = if relation == "<" { (right, left) } else { (left, right) };
        Ok(([greater, lesser, vec![Term::Apply(Operator::Subtract)]].concat(), relation == "="))
    })?;
    let (results, is_equality) = constraints.into_iter().unzip();
    cursor.expect(">").map(|()| Set { map: Map { results, ..map }, is_equality })
}

/// An expression such as `%i + symbol(%n)`. Its inputs are numbered by their places in `values`.
pub(super) fn over_values<'t>(cursor: &mut Cursor<'t>, values: &mut Vec<Use<'t>>) -> Result<Expression> {
    Inputs::Values(values).expression(cursor)
}

pub(super) fn map_over(values: &[Use], results: Vec<Expression>) -> Map {
    Map { dimensions: values.len(), inputs: values.len(), results }
}

impl<'t> Inputs<'_, 't> {
    fn expression(&mut self, cursor: &mut Cursor<'t>) -> Result<Expression> {
        let mut terms = Vec::new();
        self.sum(cursor, &mut terms).map(|()| terms)
    }

    fn sum(&mut self, cursor: &mut Cursor<'t>, terms: &mut Expression) -> Result<()> {
        self.product(cursor, terms)?;
        while let Some((_, operator)) =
            [("+", Operator::Add), ("-", Operator::Subtract)].into_iter().find(|(mark, _)| cursor.eat(mark))
        {
            self.product(cursor, terms)?;
            terms.push(Term::Apply(operator));
        }
        Ok(())
    }

    fn product(&mut self, cursor: &mut Cursor<'t>, terms: &mut Expression) -> Result<()> {
        use Operator::*;
        self.factor(cursor, terms)?;
        let operators =
            [("*", Multiply), ("floordiv", FloorDivide), ("ceildiv", CeilDivide), ("mod", Modulo)];
        while let Some((_, operator)) = operators.into_iter().find(|(word, _)| cursor.eat(word)) {
            self.factor(cursor, terms)?;
            terms.push(Term::Apply(operator));
        }
        Ok(())
    }

    fn factor(&mut self, cursor: &mut Cursor<'t>, terms: &mut Expression) -> Result<()> {
        if cursor.at_kind(Kind::Number) || (cursor.at("-") && cursor.second().kind == Kind::Number) {
            terms.push(Term::Number(cursor.signed()?));
        } else if cursor.eat("-") {
            terms.push(Term::Number(0));
            cursor.nested(|cursor| self.factor(cursor, terms))?;
            terms.push(Term::Apply(Operator::Subtract));
        } else if cursor.at("(") || (matches!(self, Self::Values(_)) && cursor.eat("symbol")) {
            cursor.expect("(")?;
            cursor.nested(|cursor| self.sum(cursor, terms))?;
            cursor.expect(")")?;
        } else {
            terms.push(Term::Input(self.input(cursor)?));
        }
        Ok(())
    }

    fn input(&mut self, cursor: &mut Cursor<'t>) -> Result<usize> {
        match self {
            Self::Values(values) if at_value(cursor) => {
                values.push(operand(cursor)?);
                Ok(values.len() - 1)
            }
            Self::Named(names) if let Some(name) = cursor.eat_kind(Kind::Word) => {
                let found = names.iter().position(|&known| known == name.text);
                found.map_or_else(
                    || error(name.span, format!("`{}` is no dimension or symbol", name.text)),
                    Ok,
                )
            }
            _ => cursor.expected("an affine expression"),
        }
    }
}

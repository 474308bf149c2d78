//! Reads bounds, conditions and subscripts as polynomials in the counters and the parameters.
//!
//! Signed arithmetic is taken not to overflow. Where C's unsigned arithmetic or its division differs from that of the
//! integers, the region requires the operands that make them agree.

use fugato_poly::expr::{Atom, Expr, Operator};
use fugato_poly::region::Parameter;
use lang_c::ast::*;
use lang_c::span::Node;

use super::reader::{CHANGES, NOT_AFFINE, Read, Reader};
use super::scope::{Base, Kind};

/// A macro that is a smaller number is taken at its value.
const LEAST_SIZE: i64 = 16;
/// Numbers stay far enough from overflow that a few more sums and products cannot reach it.
const GREATEST_NUMBER: i64 = 1 << 30;
const MOST_TERMS: usize = 64;

#[derive(Clone)]
pub struct Integer {
    pub value: Expr,
    pub is_unsigned: bool,
}

fn literal(text: &str) -> Option<Integer> {
    let digits = text.trim_end_matches(['u', 'U', 'l', 'L']).to_ascii_lowercase();
    let value = match digits.strip_prefix("0x") {
        Some(digits) => i64::from_str_radix(digits, 16),
        None => i64::from_str_radix(&digits, if digits.starts_with('0') { 8 } else { 10 }),
    };
    Some(Integer { value: value.ok()?.into(), is_unsigned: text.contains(['u', 'U']) })
}

impl<'a> Reader<'a> {
    pub fn require_fit(&mut self, value: &Expr, base: Base) {
        if matches!(base, Base::Integer { is_unsigned: true, .. }) {
            self.required.push(Expr::from(0).at_most(value.clone()));
        }
    }

    /// Reads with all macros at their values.
    pub fn constant_macros<T>(&mut self, read: impl FnOnce(&mut Self) -> T) -> T {
        let kept = std::mem::replace(&mut self.keeps_macros, false);
        let result = read(self);
        self.keeps_macros = kept;
        result
    }

    fn parameter(&mut self, spelling: String, is_long: bool, value: Option<i64>) -> Expr {
        let known = self.region.parameters.iter().position(|known| known.spelling == spelling);
        Atom::Parameter(known.unwrap_or_else(|| {
            self.region.parameters.push(Parameter { spelling, is_long, value });
            self.region.parameters.len() - 1
        }))
        .into()
    }

    fn add_test(&mut self, test: String) {
        if !self.region.tests.contains(&test) {
            self.region.tests.push(test);
        }
    }

    /// One that does not change in the region, by its text.
    fn invariant(&mut self, text: &str, is_unsigned: bool, is_long: bool, value: Option<i64>) -> Integer {
        if is_unsigned {
            self.add_test(format!("{text} <= {GREATEST_NUMBER}"));
        }
        let spelling = if is_unsigned { format!("(long){text}") } else { text.to_owned() };
        Integer { value: self.parameter(spelling, is_long || is_unsigned, value), is_unsigned }
    }

    /// As [`Self::integer`], but only parameters are multiplied with each other.
    pub fn affine(&mut self, own: &'a Node<Expression>) -> Read<Integer> {
        let Integer { value, is_unsigned } = self.integer(own)?;
        let mut affine = Expr::from(value.constant);
        for (atom, factor) in value.terms {
            let names = atom.factors().into_iter().map(|it| match it {
                Atom::Parameter(at) => Some(self.region.parameters[at].spelling.clone()),
                _ => None,
            });
            let term = match (names.collect::<Option<Vec<_>>>(), Expr::from(atom)) {
                (_, term) if !term.has_products() => term,
                (Some(names), _) => self.parameter(format!("((long){})", names.join(" * ")), true, None),
                _ => return self.refuse(own, NOT_AFFINE),
            };
            affine = affine + term * factor;
        }
        Ok(Integer { value: affine, is_unsigned })
    }

    /// The file may be compiled with other macros, so a size stays a parameter, and any other value is tested.
    pub fn integer(&mut self, own: &'a Node<Expression>) -> Read<Integer> {
        let (file, tokens) = (self.file, self.file.tokens_of(own));
        let is_call = file.unit_at(tokens.start) == tokens
            && file.origin(tokens.start).is_some_and(|origin| origin.is_macro);
        let found = self.expanded(own)?;
        let numbers = found.value.terms.values().chain([&found.value.constant]);
        if found.value.terms.len() > MOST_TERMS
            || numbers.into_iter().any(|number| number.unsigned_abs() > GREATEST_NUMBER as u64)
        {
            return self.refuse(own, "is too large");
        }
        let is_own = |at: usize| {
            self.scopes.find(file.text(at)).is_some_and(|it| self.integers.contains_key(&it.declared))
        };
        if !is_call || tokens.clone().any(is_own) {
            return Ok(found);
        }
        let text = file.spell(tokens.clone());
        let is_name = text.chars().all(|it| it.is_alphanumeric() || it == '_');
        let text = if is_name && tokens.len() == 1 { text } else { format!("({text})") };
        match found.value.as_constant() {
            Some(value) if value < LEAST_SIZE || !self.keeps_macros => {
                self.add_test(format!("{text} == {value}"))
            }
            value if self.keeps_macros => {
                return Ok(self.invariant(&text, found.is_unsigned, false, value));
            }
            _ => self.add_test(format!(
                "{text} == ({})",
                Vec::from_iter(tokens.map(|at| file.text(at))).join(" ")
            )),
        }
        Ok(found)
    }

    fn expanded(&mut self, own: &'a Node<Expression>) -> Read<Integer> {
        let found = match &own.node {
            Expression::Constant(constant) => literal(self.file.syntax.spelling(constant)),
            Expression::Identifier(name) => return self.named(name),
            Expression::UnaryOperator(unary) => match unary.node.operator.node {
                UnaryOperator::Plus if self.file.syntax.spelling(&unary.node.operator) == "+" => {
                    Some(self.integer(&unary.node.operand)?)
                }
                UnaryOperator::Minus => Some(self.integer(&unary.node.operand)?)
                    .filter(|it| !it.is_unsigned)
                    .map(|it| Integer { value: -it.value, ..it }),
                _ => None,
            },
            Expression::Cast(cast) => {
                let to = self.scopes.of_type_name(self.file, &cast.node.type_name.node);
                let (Base::Integer { bytes: bytes @ (4 | 8), is_unsigned }, []) = (to.base, &to.layers[..])
                else {
                    return self.refuse(own, NOT_AFFINE);
                };
                let value = self.integer(&cast.node.expression)?.value;
                self.require_fit(&value, to.base);
                let is_long =
                    |atom: &Atom| matches!(atom, Atom::Parameter(at) if self.region.parameters[*at].is_long);
                if bytes == 4 && value.has(&is_long) {
                    self.required.push(value.clone().at_most(GREATEST_NUMBER));
                }
                Some(Integer { value, is_unsigned })
            }
            Expression::BinaryOperator(binary) => self.arithmetic(&binary.node)?,
            Expression::Conditional(choice) => self.extreme(&choice.node)?,
            _ => None,
        };
        found.map_or_else(|| self.refuse(own, NOT_AFFINE), Ok)
    }

    fn named(&mut self, name: &'a Node<Identifier>) -> Read<Integer> {
        let (symbol, text) = (self.symbol(name)?, name.node.name.as_str());
        let (Base::Integer { bytes: bytes @ ..=8, is_unsigned }, []) = (symbol.base, &symbol.layers[..])
        else {
            return self.refuse(name, "is no integer");
        };
        let is_unsigned = is_unsigned && bytes >= 4;
        if let Some(value) = self.integers.get(&symbol.declared) {
            return Ok(Integer { value: value.clone(), is_unsigned });
        } else if self.changes.contains(text) || self.tokens.contains(&symbol.declared) {
            return self.refuse(name, CHANGES);
        } else if symbol.kind != Kind::Constant && self.function.is_exposed(&symbol) {
            self.array_for(&symbol, name)?;
        }
        Ok(self.invariant(text, is_unsigned, bytes == 8, None))
    }

    /// Both operands, which C converts to one type.
    fn operands(
        &mut self,
        own: &'a BinaryOperatorExpression,
        read: fn(&mut Self, &'a Node<Expression>) -> Read<Integer>,
    ) -> Read<([Expr; 2], bool)> {
        let both = [read(self, &own.lhs)?, read(self, &own.rhs)?];
        let is_unsigned = both.iter().any(|it| it.is_unsigned);
        for operand in both.iter().filter(|it| is_unsigned && !it.is_unsigned) {
            self.required.push(Expr::from(0).at_most(operand.value.clone()));
        }
        Ok((both.map(|it| it.value), is_unsigned))
    }

    fn arithmetic(&mut self, own: &'a BinaryOperatorExpression) -> Read<Option<Integer>> {
        use BinaryOperator::*;
        let operator = &own.operator.node;
        if !matches!(operator, Plus | Minus | Multiply | Divide | Modulo | ShiftLeft | ShiftRight) {
            return Ok(None);
        }
        let ([left, right], is_unsigned) = self.operands(own, Self::integer)?;
        let divisor = match (operator, right.as_constant()) {
            (ShiftLeft | ShiftRight, Some(bits @ 0..30)) => Some(1 << bits),
            (ShiftLeft | ShiftRight, _) => None,
            (_, divisor) => divisor.filter(|&divisor| divisor > 0),
        };
        let value = match (operator, divisor) {
            (Plus, _) => left + right,
            (Minus, _) => left - right,
            (Multiply, _) => left.times(&right),
            (ShiftLeft, Some(factor)) => left * factor,
            (_, Some(divisor)) if !left.has_products() => {
                self.required.extend((*operator != ShiftRight).then(|| Expr::from(0).at_most(left.clone())));
                let quotient = left.clone().floor(divisor);
                if *operator == Modulo { left - quotient * divisor } else { quotient }
            }
            _ => return Ok(None),
        };
        self.required
            .extend((is_unsigned && *operator == Minus).then(|| Expr::from(0).at_most(value.clone())));
        Ok(Some(Integer { value, is_unsigned }))
    }

    /// `a < b ? a : b` and its like.
    fn extreme(&mut self, own: &'a ConditionalExpression) -> Read<Option<Integer>> {
        use BinaryOperator::*;
        let Expression::BinaryOperator(test) = &own.condition.node else { return Ok(None) };
        let is_less = match test.node.operator.node {
            Less | LessOrEqual => true,
            Greater | GreaterOrEqual => false,
            _ => return Ok(None),
        };
        let (compared, is_unsigned) = self.operands(&test.node, Self::affine)?;
        let [then, otherwise] =
            [self.affine(&own.then_expression)?.value, self.affine(&own.else_expression)?.value];
        let takes_first = compared == [then.clone(), otherwise.clone()];
        let operator = if is_less == takes_first { Operator::Min } else { Operator::Max };
        Ok((takes_first || compared == [otherwise, then])
            .then(|| Integer { value: Expr::apply(operator, compared.into()), is_unsigned }))
    }

    pub fn condition(&mut self, own: &'a Node<Expression>) -> Read<Expr> {
        use BinaryOperator::*;
        match &own.node {
            Expression::UnaryOperator(unary) if unary.node.operator.node == UnaryOperator::Negate => {
                Ok(self.condition(&unary.node.operand)?.negated())
            }
            Expression::BinaryOperator(binary) => match &binary.node.operator.node {
                operator @ (LogicalAnd | LogicalOr) => {
                    let first = self.condition(&binary.node.lhs)?;
                    let (known, second) = (self.required.len(), self.condition(&binary.node.rhs)?);
                    // The second is evaluated only if the first does not decide.
                    let decides = if *operator == LogicalAnd { first.negated() } else { first.clone() };
                    self.required[known..]
                        .iter_mut()
                        .for_each(|it| *it = Expr::any([decides.clone(), it.clone()]));
                    Ok(if *operator == LogicalAnd {
                        Expr::all([first, second])
                    } else {
                        Expr::any([first, second])
                    })
                }
                operator @ (Less | LessOrEqual | Greater | GreaterOrEqual | Equals | NotEquals) => {
                    let ([left, right], _) = self.operands(&binary.node, Self::affine)?;
                    Ok(match operator {
                        Less => left.at_most(right - 1),
                        LessOrEqual => left.at_most(right),
                        Greater => right.at_most(left - 1),
                        GreaterOrEqual => right.at_most(left),
                        Equals => left.equals(right),
                        _ => left.equals(right).negated(),
                    })
                }
                _ => Ok(self.affine(own)?.value.equals(0).negated()),
            },
            _ => Ok(self.affine(own)?.value.equals(0).negated()),
        }
    }
}

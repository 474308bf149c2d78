//! Arithmetic on plain numbers, which have no width: conditions, lane numbers and the like.

use super::Expression;

impl Expression {
    /// The value of an expression, given its variables. It may call only `count_ones`.
    pub fn evaluate(&self, variable: &dyn Fn(&str) -> Option<i128>) -> Result<i128, String> {
        match self {
            Self::Number(number) => Ok(*number),
            Self::Name(name) => variable(name).ok_or_else(|| format!("`{name}` is not a known number")),
            Self::Unary(sign, operand) => Ok(unary(*sign, operand.evaluate(variable)?)),
            Self::Binary(operator, sides) => {
                binary(operator, sides[0].evaluate(variable)?, sides[1].evaluate(variable)?)
            }
            Self::Choice(parts) => {
                parts[if parts[0].evaluate(variable)? != 0 { 1 } else { 2 }].evaluate(variable)
            }
            Self::Call(name, arguments) => match (name.as_str(), arguments.as_slice()) {
                ("count_ones", [value]) => Ok(value.evaluate(variable)?.count_ones().into()),
                _ => Err(format!("`{name}` cannot be called here")),
            },
        }
    }
}

pub fn unary(sign: char, operand: i128) -> i128 {
    match sign {
        '-' => operand.wrapping_neg(),
        '~' => !operand,
        _ => (operand == 0).into(),
    }
}

pub fn binary(operator: &str, left: i128, right: i128) -> Result<i128, String> {
    let amount = u32::try_from(right).ok();
    let value = match operator {
        "+" => Some(left.wrapping_add(right)),
        "-" => Some(left.wrapping_sub(right)),
        "*" => Some(left.wrapping_mul(right)),
        "/" => left.checked_div(right),
        "%" => left.checked_rem(right),
        "&" => Some(left & right),
        "|" => Some(left | right),
        "^" => Some(left ^ right),
        "<<" => amount.and_then(|amount| left.checked_shl(amount)),
        ">>" => amount.and_then(|amount| left.checked_shr(amount)),
        "&&" => Some((left != 0 && right != 0).into()),
        "||" => Some((left != 0 || right != 0).into()),
        "==" => Some((left == right).into()),
        "!=" => Some((left != right).into()),
        "<" => Some((left < right).into()),
        "<=" => Some((left <= right).into()),
        ">" => Some((left > right).into()),
        ">=" => Some((left >= right).into()),
        _ => None,
    };
    value.ok_or_else(|| format!("{left} {operator} {right} has no value"))
}

//! The constant expressions of `.if`, `.rept` and `.set`, with the GNU assembler's precedences.

use fugato_machine::parse_value;

use crate::lexer::{first_word, quoted_length};

const MOST_NESTING: u32 = 64;

/// Each with how tightly it binds. One that starts another stands after it.
#[rustfmt::skip]
const OPERATORS: [(&str, u8); 20] = [
    ("||", 1), ("&&", 2),
    ("<<", 6), (">>", 6), ("*", 6), ("/", 6), ("%", 6),
    ("==", 3), ("!=", 3), ("<>", 3), ("<=", 3), (">=", 3), ("<", 3), (">", 3),
    ("+", 4), ("-", 4),
    ("|", 5), ("&", 5), ("^", 5), ("!", 5),
];

/// `value_of` gives the value of a name, or says why it has none.
pub(super) fn evaluate(text: &str, value_of: &dyn Fn(&str) -> Result<i64, String>) -> Result<i64, String> {
    let mut reader = Reader { rest: text, value_of };
    let value = reader.binary(1, MOST_NESTING)?;
    match reader.rest.trim() {
        "" => Ok(value),
        rest => Err(format!("unexpected `{rest}` after the expression")),
    }
}

struct Reader<'a> {
    rest: &'a str,
    value_of: &'a dyn Fn(&str) -> Result<i64, String>,
}

impl Reader<'_> {
    fn eat(&mut self, token: &str) -> bool {
        let after = self.rest.trim_start().strip_prefix(token);
        self.rest = after.unwrap_or(self.rest);
        after.is_some()
    }

    fn binary(&mut self, loosest: u8, depth: u32) -> Result<i64, String> {
        let mut value = self.unary(depth)?;
        loop {
            let rest = self.rest.trim_start();
            if rest.is_empty() || rest.starts_with(')') {
                return Ok(value);
            }
            match OPERATORS.into_iter().find(|(operator, _)| rest.starts_with(operator)) {
                Some((operator, level)) if level >= loosest => {
                    self.eat(operator);
                    value = combine(operator, value, self.binary(level + 1, depth)?)?;
                }
                _ => return Ok(value),
            }
        }
    }

    fn unary(&mut self, depth: u32) -> Result<i64, String> {
        let too_deep = || format!("this expression nests more than {MOST_NESTING} deep");
        let depth = depth.checked_sub(1).ok_or_else(too_deep)?;
        if self.eat("(") {
            let value = self.binary(1, depth)?;
            if self.eat(")") { Ok(value) } else { Err("a `(` has no `)`".to_owned()) }
        } else if self.eat("-") {
            Ok(self.unary(depth)?.wrapping_neg())
        } else if self.eat("~") {
            Ok(!self.unary(depth)?)
        } else if self.eat("!") {
            Ok((self.unary(depth)? == 0).into())
        } else if self.eat("+") {
            self.unary(depth)
        } else {
            self.operand()
        }
    }

    fn operand(&mut self) -> Result<i64, String> {
        let text = self.rest.trim_start();
        let length =
            if text.starts_with('\'') { quoted_length(text).unwrap_or(1) } else { first_word(text).0.len() };
        let (word, rest) = text.split_at(length);
        self.rest = rest;
        match parse_value(word) {
            Some((value, length)) if length == word.len() => {
                value.imm().map_or_else(|| (self.value_of)(word), Ok)
            }
            _ if text.is_empty() => Err("a value is missing here".to_owned()),
            _ => Err(format!("expected a value at `{text}`")),
        }
    }
}

fn combine(operator: &str, left: i64, right: i64) -> Result<i64, String> {
    // A comparison that holds has all bits set.
    let mask = |holds: bool| -i64::from(holds);
    let shift = u32::try_from(right).unwrap_or(u32::MAX);
    Ok(match operator {
        "/" | "%" if right == 0 => return Err("division by zero".to_owned()),
        "/" => left.wrapping_div(right),
        "%" => left.wrapping_rem(right),
        "*" => left.wrapping_mul(right),
        "<<" => left.checked_shl(shift).unwrap_or(0),
        ">>" => (left as u64).checked_shr(shift).unwrap_or(0) as i64,
        "|" => left | right,
        "&" => left & right,
        "^" => left ^ right,
        "!" => left | !right,
        "+" => left.wrapping_add(right),
        "-" => left.wrapping_sub(right),
        "==" => mask(left == right),
        "!=" | "<>" => mask(left != right),
        "<" => mask(left < right),
        "<=" => mask(left <= right),
        ">" => mask(left > right),
        ">=" => mask(left >= right),
        "&&" => (left != 0 && right != 0).into(),
        _ => (left != 0 || right != 0).into(),
    })
}

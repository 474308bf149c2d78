//! The grammar of the meaning language.

const MOST_NESTING: u32 = 64;

/// Binary operators from the loosest to the tightest, as in Rust.
const LEVELS: [&[&str]; 9] = [
    &["||"],
    &["&&"],
    &["==", "!=", "<=", ">=", "<", ">"],
    &["|"],
    &["^"],
    &["&"],
    &["<<", ">>"],
    &["+", "-"],
    &["*", "/", "%"],
];
const TWO_CHARACTER_TOKENS: [&str; 8] = ["||", "&&", "==", "!=", "<=", ">=", "<<", ">>"];

#[derive(Clone, Debug)]
pub enum Expression {
    Number(i128),
    Name(String),
    Unary(char, Box<Expression>),
    Binary(&'static str, Box<[Expression; 2]>),
    Choice(Box<[Expression; 3]>),
    Call(String, Vec<Expression>),
}

#[derive(Clone, Debug)]
pub enum Statement {
    Let(String, Expression),
    Assign(String, Expression),
    If(Expression, Vec<Statement>, Vec<Statement>),
    /// A call for its effect or, last in a function, the result.
    Value(Expression),
}

impl Expression {
    pub fn parse(text: &str) -> Result<Self, String> {
        let mut parser = Parser::new(text);
        let expression = parser.expression()?;
        parser.expect("")?;
        Ok(expression)
    }

    pub fn as_name(&self) -> Option<&str> {
        if let Self::Name(name) = self { Some(name) } else { None }
    }

    /// The variables that it mentions, with repeats.
    pub fn names(&self) -> Vec<&str> {
        let parts: &[Self] = match self {
            Self::Number(_) => &[],
            Self::Name(name) => return vec![name],
            Self::Unary(_, operand) => std::slice::from_ref(operand),
            Self::Binary(_, sides) => &sides[..],
            Self::Choice(parts) => &parts[..],
            Self::Call(_, arguments) => arguments,
        };
        parts.iter().flat_map(Self::names).collect()
    }
}

pub fn statements(text: &str) -> Result<Vec<Statement>, String> {
    Parser::new(text).statements_until("")
}

fn binary_operator(token: &str) -> Option<(usize, &'static str)> {
    if token.starts_with([',', ')', ';']) {
        return None;
    }
    let in_level = |(level, operators): (usize, &&[&'static str])| {
        Some((level, *operators.iter().find(|&&operator| operator == token)?))
    };
    LEVELS.iter().enumerate().find_map(in_level)
}

struct Parser<'a> {
    /// Empty at the end of the text.
    token: &'a str,
    rest: &'a str,
    depth: u32,
}

impl<'a> Parser<'a> {
    fn new(text: &'a str) -> Self {
        let mut parser = Self { token: "", rest: text, depth: 0 };
        parser.advance();
        parser
    }

    /// Moves on, and gives the token that was current.
    fn advance(&mut self) -> &'a str {
        let mut text = self.rest.trim_start();
        while text.starts_with('#') {
            text = text.split_once('\n').map_or("", |(_, rest)| rest.trim_start());
        }
        let length = match text.find(|c: char| !c.is_ascii_alphanumeric() && c != '_').unwrap_or(text.len()) {
            0 if TWO_CHARACTER_TOKENS.iter().any(|token| text.starts_with(token)) => 2,
            0 => text.chars().next().map_or(0, char::len_utf8),
            word => word,
        };
        self.rest = &text[length..];
        std::mem::replace(&mut self.token, &text[..length])
    }

    fn eat(&mut self, token: &str) -> bool {
        let found = self.token == token;
        if found {
            self.advance();
        }
        found
    }

    fn expect(&mut self, token: &str) -> Result<(), String> {
        let wanted = || if token.is_empty() { "the end".to_owned() } else { format!("`{token}`") };
        if self.eat(token) { Ok(()) } else { Err(self.unexpected(&wanted())) }
    }

    fn unexpected(&self, wanted: &str) -> String {
        format!("expected {wanted} at `{}{}`", self.token, self.rest.chars().take(30).collect::<String>())
    }

    fn nested<T>(&mut self, parse: impl FnOnce(&mut Self) -> Result<T, String>) -> Result<T, String> {
        self.depth += 1;
        let result = if self.depth > MOST_NESTING {
            Err(format!("nested deeper than {MOST_NESTING}"))
        } else {
            parse(self)
        };
        self.depth -= 1;
        result
    }

    fn statements_until(&mut self, end: &str) -> Result<Vec<Statement>, String> {
        let mut statements = Vec::new();
        while !self.eat(end) {
            if self.eat(";") {
                continue;
            }
            let statement = self.nested(Self::statement)?;
            if !matches!(statement, Statement::If(..)) && self.token != end {
                self.expect(";")?;
            }
            statements.push(statement);
        }
        Ok(statements)
    }

    fn block(&mut self) -> Result<Vec<Statement>, String> {
        self.expect("{")?;
        self.statements_until("}")
    }

    fn statement(&mut self) -> Result<Statement, String> {
        if self.eat("let") {
            let name = self.advance().to_owned();
            self.expect("=")?;
            return Ok(Statement::Let(name, self.expression()?));
        }
        if self.eat("if") {
            let (condition, then) = (self.expression()?, self.block()?);
            return Ok(Statement::If(
                condition,
                then,
                if self.eat("else") { self.block()? } else { Vec::new() },
            ));
        }
        match self.expression()? {
            Expression::Name(name) if self.eat("=") => Ok(Statement::Assign(name, self.expression()?)),
            value => Ok(Statement::Value(value)),
        }
    }

    fn expression(&mut self) -> Result<Expression, String> {
        let condition = self.binary(0)?;
        if !self.eat("?") {
            return Ok(condition);
        }
        let then = self.nested(Self::expression)?;
        self.expect(":")?;
        Ok(Expression::Choice(Box::new([condition, then, self.nested(Self::expression)?])))
    }

    /// Takes in the operators of at least that level.
    fn binary(&mut self, least_level: usize) -> Result<Expression, String> {
        let mut left = self.nested(Self::unary)?;
        for _ in 0..MOST_NESTING {
            let Some((level, operator)) = binary_operator(self.token).filter(|found| found.0 >= least_level)
            else {
                return Ok(left);
            };
            self.advance();
            left = Expression::Binary(operator, Box::new([left, self.binary(level + 1)?]));
        }
        Err(format!("more than {MOST_NESTING} operators in a row"))
    }

    fn unary(&mut self) -> Result<Expression, String> {
        match self.token.chars().next() {
            Some(sign @ ('-' | '~' | '!')) => {
                self.advance();
                Ok(Expression::Unary(sign, Box::new(self.nested(Self::unary)?)))
            }
            Some('(') => {
                self.advance();
                let inner = self.expression()?;
                self.expect(")")?;
                Ok(inner)
            }
            Some(first) if first.is_ascii_digit() => {
                let digits = self.advance().replace('_', "");
                let number = digits
                    .strip_prefix("0x")
                    .map_or_else(|| digits.parse(), |hex| u128::from_str_radix(hex, 16));
                number
                    .map(|number| Expression::Number(number as i128))
                    .map_err(|_| format!("`{digits}` is no number"))
            }
            Some(first) if first.is_ascii_alphabetic() => {
                let name = self.advance().to_owned();
                if !self.eat("(") {
                    return Ok(Expression::Name(name));
                }
                let mut arguments = Vec::new();
                while !self.eat(")") {
                    if !arguments.is_empty() {
                        self.expect(",")?;
                    }
                    arguments.push(self.expression()?);
                }
                Ok(Expression::Call(name, arguments))
            }
            _ => Err(self.unexpected("a value")),
        }
    }
}

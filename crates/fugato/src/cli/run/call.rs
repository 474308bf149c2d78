//! The text of `--call`.

use fugato_base::{Diagnostic, Span};
use fugato_machine::Machine;
use fugato_machine::meaning::{float, mask};
use fugato_sim::{Kind, Value};

use super::array::{MOST_BYTES, kind_named};
use super::literal;

const TYPES: &str = "i8 to i64, u8 to u64, f16, f32 or f64";

pub struct Call<'a> {
    pub function: &'a str,
    /// That of the function's name.
    pub span: Span,
    pub arguments: Vec<(Argument, Span)>,
    pub buffers: Vec<Buffer<'a>>,
    pub result: Option<Kind>,
}

pub enum Argument {
    Scalar(Value),
    /// The offset counts elements of that entry of [`Call::buffers`].
    Pointer {
        buffer: usize,
        offset: i64,
    },
}

pub struct Buffer<'a> {
    /// The name that the call gives it, or else one made from its position.
    pub name: String,
    /// Of its argument, counted from 0.
    pub position: usize,
    pub span: Span,
    pub contents: Contents<'a>,
}

pub enum Contents<'a> {
    Seeded { kind: Kind, count: usize, bound: Option<u64> },
    File(&'a str),
}

/// An argument whose buffer may be named later in the call.
enum Written {
    Scalar(Value),
    Pointer { name: String, span: Span, offset: i64 },
}

impl<'a> Call<'a> {
    pub fn parse(text: &'a str, machine: &Machine) -> Result<Self, Diagnostic> {
        let mut parser = Parser { text, at: 0, long_bits: machine.memory.address_bits, buffers: Vec::new() };
        let (function, span) = parser.word();
        if function.is_empty() {
            return Err(Diagnostic::at(span, "expected a call such as `f(8, f32[8])`"));
        }
        let written = parser.arguments()?;
        let result = if parser.eat("->") { parser.result()? } else { None };
        if !parser.rest().is_empty() {
            return Err(parser.expected("`-> TYPE` or the end of the call"));
        }
        let buffers = parser.buffers;
        let resolve = |written| match written {
            Written::Scalar(value) => Ok(Argument::Scalar(value)),
            Written::Pointer { name, span, offset } => {
                match buffers.iter().position(|buffer| buffer.name == name) {
                    Some(buffer) => Ok(Argument::Pointer { buffer, offset }),
                    None => Err(Diagnostic::at(
                        span,
                        format!("no buffer is named `{name}`; `{name}=f32[8]` names one"),
                    )),
                }
            }
        };
        let arguments = written
            .into_iter()
            .map(|(written, span)| resolve(written).map(|argument| (argument, span)))
            .collect::<Result<_, _>>()?;
        Ok(Self { function, span, arguments, buffers, result })
    }
}

struct Parser<'a> {
    text: &'a str,
    at: usize,
    long_bits: u32,
    buffers: Vec<Buffer<'a>>,
}

impl<'a> Parser<'a> {
    /// Skips blanks, and gives what is left.
    fn rest(&mut self) -> &'a str {
        let rest = self.text[self.at..].trim_start();
        self.at = self.text.len() - rest.len();
        rest
    }

    fn take(&mut self, belongs: impl Fn(char) -> bool) -> (&'a str, Span) {
        let rest = self.rest();
        let length = rest.find(|c| !belongs(c)).unwrap_or(rest.len());
        self.at += length;
        (&rest[..length], Span::new(self.at - length, self.at))
    }

    fn word(&mut self) -> (&'a str, Span) {
        self.take(|c| c.is_alphanumeric() || matches!(c, '_' | '.' | '$'))
    }

    fn eat(&mut self, token: &str) -> bool {
        let found = self.rest().starts_with(token);
        self.at += if found { token.len() } else { 0 };
        found
    }

    fn expected(&self, what: &str) -> Diagnostic {
        Diagnostic::at(Span::new(self.at, self.at + 1), format!("expected {what}"))
    }

    fn require(&mut self, token: &str) -> Result<(), Diagnostic> {
        if self.eat(token) { Ok(()) } else { Err(self.expected(&format!("`{token}`"))) }
    }

    fn whole_number(&mut self, what: &str, least: u64, most: u64) -> Result<u64, Diagnostic> {
        let (text, span) = self.word();
        let integer = literal::parse(text, 64).ok().filter(|value| !matches!(value.kind, Kind::Float(_)));
        let number = integer.map(|value| value.pattern).filter(|number| (least..=most).contains(number));
        number.ok_or_else(|| Diagnostic::at(span, format!("expected {what} from {least} to {most}")))
    }

    fn arguments(&mut self) -> Result<Vec<(Written, Span)>, Diagnostic> {
        self.require("(")?;
        let mut arguments = Vec::new();
        while !self.eat(")") {
            if !arguments.is_empty() && !self.eat(",") {
                return Err(self.expected("`,` or `)`"));
            }
            let start = self.text.len() - self.rest().len();
            arguments.push((self.argument(arguments.len())?, Span::new(start, self.at)));
        }
        Ok(arguments)
    }

    fn argument(&mut self, position: usize) -> Result<Written, Diagnostic> {
        let (word, span) = self.word();
        let has_sign = word.is_empty() && self.rest().starts_with(['-', '+']);
        let has_digit = word.starts_with(|c: char| c.is_ascii_digit() || c == '.');
        if has_sign || has_digit || literal::is_named_float(word) {
            self.at = span.start;
            return self.scalar().map(Written::Scalar);
        }
        let name = if !word.is_empty() && self.eat("=") {
            self.buffer(word.to_owned(), position, span)?
        } else if word.is_empty() || self.rest().starts_with('[') {
            self.at = span.start;
            self.buffer(format!("argument{position}"), position, span)?
        } else {
            word.to_owned()
        };
        let sign = if self.eat("+") { 1 } else { -i64::from(self.eat("-")) };
        let elements = if sign == 0 { 0 } else { self.whole_number("an offset", 0, MOST_BYTES as u64)? };
        Ok(Written::Pointer { name, span, offset: sign * elements as i64 })
    }

    fn scalar(&mut self) -> Result<Value, Diagnostic> {
        let (text, span) = self.take(|c| c.is_alphanumeric() || matches!(c, '.' | '-' | '+'));
        literal::parse(text, self.long_bits).map_err(|message| Diagnostic::at(span, message))
    }

    /// Adds the buffer that follows, and gives its name back.
    fn buffer(&mut self, name: String, position: usize, start: Span) -> Result<String, Diagnostic> {
        if self.buffers.iter().any(|other| other.name == name) {
            return Err(Diagnostic::at(start, format!("two buffers are named `{name}`")));
        }
        let contents = if self.eat("@") { Contents::File(self.path()?) } else { self.seeded()? };
        self.buffers.push(Buffer {
            name: name.clone(),
            position,
            span: Span::new(start.start, self.at),
            contents,
        });
        Ok(name)
    }

    fn path(&mut self) -> Result<&'a str, Diagnostic> {
        let quoted = self.eat("\"");
        let (path, _) = self.take(|c| if quoted { c != '"' } else { c != ',' && c != ')' });
        if path.is_empty() {
            return Err(self.expected("the path of a .npy file"));
        }
        if quoted { self.require("\"").map(|()| path) } else { Ok(path.trim_end()) }
    }

    fn seeded(&mut self) -> Result<Contents<'a>, Diagnostic> {
        if !self.rest().starts_with(char::is_alphabetic) {
            return Err(self.expected("a number, a buffer such as `f32[8]`, or `@FILE.npy`"));
        }
        let kind = self.kind()?;
        self.require("[")?;
        let count = self.whole_number("a length", 0, (MOST_BYTES / kind.bytes()) as u64)? as usize;
        self.require("]")?;
        let bound =
            self.eat("<").then(|| self.whole_number("a bound", 1, greatest_bound(kind))).transpose()?;
        Ok(Contents::Seeded { kind, count, bound })
    }

    fn kind(&mut self) -> Result<Kind, Diagnostic> {
        let (name, span) = self.word();
        kind_named(name).ok_or_else(|| Diagnostic::at(span, format!("expected a type: {TYPES}")))
    }

    fn result(&mut self) -> Result<Option<Kind>, Diagnostic> {
        if self.eat("void") { Ok(None) } else { self.kind().map(Some) }
    }
}

/// A signed type takes the bounds of the unsigned one, since the bits are the same.
fn greatest_bound(kind: Kind) -> u64 {
    match kind {
        Kind::Float(bits) => float::to_f64(float::from_f64(f64::INFINITY, bits) - 1, bits) as u64,
        _ => (mask(kind.bits()) as u64).saturating_add(1),
    }
}

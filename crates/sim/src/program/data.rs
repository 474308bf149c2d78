//! The directives that emit data, all little-endian.

use fugato_asm::Directive;
use fugato_machine::SyntaxRules;

use super::symbols::Symbols;

/// What a directive emits. Its size is known before the addresses of labels are.
pub(super) enum Data<'m> {
    Integers { width: usize, expressions: Vec<&'m str> },
    Repeated { pattern: Vec<u8>, count: u64 },
}

impl<'m> Data<'m> {
    pub fn is_directive(directive: &Directive) -> bool {
        let only_places_literals = matches!(&*directive.name, ".ltorg" | ".pool");
        (directive.emits_bytes() && !only_places_literals) || directive.name.ends_with("leb128")
    }

    pub fn parse(
        directive: &'m Directive,
        statement: usize,
        symbols: &Symbols,
        syntax: &SyntaxRules,
    ) -> Option<Self> {
        let fields = fields(&directive.arguments);
        let number = |at: usize, default: u64| {
            fields.get(at).map_or(Some(default), |text| symbols.constant(text, statement))
        };
        let each = |encode: &dyn Fn(&str) -> Option<Vec<u8>>| {
            let encoded: Option<Vec<_>> = fields.iter().map(|field| encode(field)).collect();
            Some(Self::Repeated { pattern: encoded?.concat(), count: 1 })
        };
        let width = match &*directive.name {
            ".byte" => 1,
            ".hword" | ".half" | ".short" | ".2byte" => 2,
            ".word" => syntax.word_bytes.min(8) as usize,
            ".long" | ".int" | ".4byte" | ".inst" => 4,
            ".quad" | ".xword" | ".dword" | ".8byte" => 8,
            ".float" | ".single" => {
                return each(&|text| Some(text.parse::<f32>().ok()?.to_le_bytes().into()));
            }
            ".double" => return each(&|text| Some(text.parse::<f64>().ok()?.to_le_bytes().into())),
            ".ascii" => return each(&unquote),
            ".asciz" | ".string" => return each(&|text| Some([unquote(text)?, vec![0]].concat())),
            ".zero" | ".space" | ".skip" => {
                return Some(Self::Repeated { pattern: vec![number(1, 0)? as u8], count: number(0, 0)? });
            }
            ".fill" => {
                let pattern =
                    u64::from(number(2, 0)? as u32).to_le_bytes()[..number(1, 1)?.min(8) as usize].into();
                return Some(Self::Repeated { pattern, count: number(0, 0)? });
            }
            _ => return None,
        };
        Some(Self::Integers { width, expressions: fields })
    }

    pub fn size(&self) -> u64 {
        match self {
            Self::Integers { width, expressions } => (width * expressions.len()) as u64,
            Self::Repeated { pattern, count } => count.saturating_mul(pattern.len() as u64),
        }
    }

    /// Appends the bytes, which will stand at `address`.
    pub fn emit(
        &self,
        bytes: &mut Vec<u8>,
        address: u64,
        statement: usize,
        symbols: &mut Symbols,
    ) -> Option<()> {
        match self {
            Self::Integers { width, expressions } => {
                for (address, expression) in (address..).step_by((*width).max(1)).zip(expressions) {
                    bytes.extend(&symbols.datum(expression, statement, address)?.to_le_bytes()[..*width]);
                }
            }
            Self::Repeated { pattern, .. } if pattern.is_empty() => {}
            Self::Repeated { pattern, count } => bytes.extend(pattern.repeat(*count as usize)),
        }
        Some(())
    }
}

/// Splits at the commas outside strings.
pub(super) fn fields(arguments: &str) -> Vec<&str> {
    if arguments.is_empty() {
        return Vec::new();
    }
    let (mut quoted, mut escaped) = (false, false);
    let separates = |c: char| {
        quoted ^= c == '"' && !escaped;
        escaped = c == '\\' && !escaped;
        c == ',' && !quoted
    };
    arguments.split(separates).map(str::trim).collect()
}

fn unquote(text: &str) -> Option<Vec<u8>> {
    let mut rest = text.strip_prefix('"')?.strip_suffix('"')?;
    let mut bytes = Vec::new();
    while let Some((plain, escape)) = rest.split_once('\\') {
        let (byte, length) = escaped_byte(escape)?;
        bytes.extend(plain.bytes().chain([byte]));
        rest = escape.get(length..)?;
    }
    bytes.extend(rest.bytes());
    Some(bytes)
}

/// The byte that the text after a backslash stands for, and the length of that text.
fn escaped_byte(text: &str) -> Option<(u8, usize)> {
    let number = |skipped: usize, radix: u32, most_digits: usize| {
        let digits = text.chars().skip(skipped).map_while(|c| c.to_digit(radix)).take(most_digits);
        digits.fold((0u8, skipped), |(value, length), digit| {
            (value.wrapping_mul(radix as u8).wrapping_add(digit as u8), length + 1)
        })
    };
    Some(match text.bytes().next()? {
        b'0'..=b'7' => number(0, 8, 3),
        b'x' | b'X' => number(1, 16, usize::MAX),
        b'b' => (0x08, 1),
        b'f' => (0x0c, 1),
        b'n' => (b'\n', 1),
        b'r' => (b'\r', 1),
        b't' => (b'\t', 1),
        other => (other, 1),
    })
}

//! Reads the data directives of a section as the bytes that they assemble to.
//!
//! An expression with labels reads as zero, and as one byte if its size depends on its value.

use fugato_asm::{Directive, Module};
use fugato_base::Span;

pub struct Bytes<'a> {
    module: &'a Module<'a>,
    /// Each byte, with the statement that it comes from.
    bytes: Vec<(u8, usize)>,
    pub position: usize,
}

impl<'a> Bytes<'a> {
    pub fn of_section(module: &'a Module<'a>, name: &str) -> Option<Self> {
        let mut bytes = Vec::new();
        for (at, statement) in module.statements.iter().enumerate() {
            if let Some(directive) = statement.directive()
                && module.sections[statement.section].name == name
            {
                let data = assemble(directive, module.machine.syntax.word_bytes as usize)?;
                bytes.extend(data.into_iter().map(|byte| (byte, at)));
            }
        }
        Some(Self { module, bytes, position: 0 })
    }

    pub fn is_at_end(&self) -> bool {
        self.position >= self.bytes.len()
    }

    pub fn peek(&self) -> Option<u8> {
        self.bytes.get(self.position).map(|&(byte, _)| byte)
    }

    pub fn skip(&mut self, count: u64) -> Option<()> {
        let end = self.position.checked_add(usize::try_from(count).ok()?)?;
        (end <= self.bytes.len()).then(|| self.position = end)
    }

    /// A little-endian number of at most 8 bytes.
    pub fn fixed(&mut self, size: u64) -> Option<u64> {
        let start = self.position;
        self.skip(size)?;
        Some(
            self.bytes[start..self.position]
                .iter()
                .rfold(0, |value, &(byte, _)| value << 8 | u64::from(byte)),
        )
    }

    /// The bits of a LEB128 number, without regard to its sign.
    pub fn leb(&mut self) -> Option<u64> {
        let (mut value, mut shift) = (0, 0);
        loop {
            let byte = self.fixed(1)?;
            value |= (byte & 0x7f).checked_shl(shift).unwrap_or(0);
            if byte < 0x80 {
                return Some(value);
            }
            shift += 7;
        }
    }

    pub fn since(&self, start: usize) -> Vec<u8> {
        self.bytes[start..self.position].iter().map(|&(byte, _)| byte).collect()
    }

    /// The text of the bytes read since `start`, unless they share a statement with others.
    pub fn span_since(&self, start: usize) -> Option<Span> {
        let statement = |position: usize| self.bytes.get(position).map(|&(_, at)| at);
        let (first, last) = (statement(start)?, statement(self.position - 1)?);
        let is_whole =
            start.checked_sub(1).and_then(statement) != Some(first) && statement(self.position) != Some(last);
        let statements = &self.module.statements;
        is_whole.then(|| Span::new(statements[first].span.start, statements[last].span.end))
    }

    /// The labels that the statement of the next byte names.
    pub fn labels(&self) -> impl Iterator<Item = &'a str> {
        let statement = self.bytes.get(self.position).map(|&(_, at)| at);
        let labels = statement.into_iter().flat_map(|at| self.module.mentioned_labels(at));
        labels.filter_map(|at| self.module.statements[at].label())
    }
}

fn assemble(directive: &Directive, word_bytes: usize) -> Option<Vec<u8>> {
    let values = directive.arguments.split(',').map(|value| number(value.trim()).unwrap_or(0));
    let size = match directive.name.as_str() {
        ".byte" => 1,
        ".2byte" | ".hword" | ".half" | ".short" => 2,
        ".4byte" | ".long" => 4,
        ".8byte" | ".xword" | ".quad" => 8,
        ".word" => word_bytes,
        ".uleb128" => return Some(values.flat_map(|value| leb(value, false)).collect()),
        ".sleb128" => return Some(values.flat_map(|value| leb(value, true)).collect()),
        ".ascii" => return string(&directive.arguments),
        ".string" | ".asciz" => return Some([string(&directive.arguments)?, vec![0]].concat()),
        _ => return (!directive.emits_bytes()).then(Vec::new),
    };
    Some(values.flat_map(|value| value.to_le_bytes().into_iter().take(size)).collect())
}

fn number(text: &str) -> Option<i128> {
    text.strip_prefix("0x").map_or_else(|| text.parse().ok(), |digits| i128::from_str_radix(digits, 16).ok())
}

fn leb(mut value: i128, is_signed: bool) -> Vec<u8> {
    let mut bytes = Vec::new();
    let last = if is_signed { -0x40..0x40 } else { -0x40..0x80 };
    while !last.contains(&value) {
        bytes.push(value as u8 | 0x80);
        value >>= 7;
    }
    bytes.push(value as u8 & 0x7f);
    bytes
}

/// One quoted string, with the escapes that compilers write.
fn string(text: &str) -> Option<Vec<u8>> {
    let mut rest = text.trim().strip_prefix('"')?.strip_suffix('"')?.bytes().peekable();
    let mut bytes = Vec::new();
    while let Some(byte) = rest.next() {
        if byte != b'\\' {
            bytes.push(byte);
            continue;
        }
        bytes.push(match rest.next()? {
            first @ b'0'..=b'7' => {
                let digits = std::iter::from_fn(|| rest.next_if(|next| (b'0'..=b'7').contains(next)));
                digits.take(2).fold(first - b'0', |value, digit| value << 3 | (digit - b'0'))
            }
            b'b' => 0x08,
            b'f' => 0x0c,
            b'n' => b'\n',
            b'r' => b'\r',
            b't' => b'\t',
            plain @ (b'"' | b'\\') => plain,
            _ => return None,
        });
    }
    Some(bytes)
}

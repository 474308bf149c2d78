//! The way back from a preprocessed token to the bytes of the file, through macros too.
//!
//! The file is cut into units: a token, or a name with the arguments that follow it. A numbered marker goes before each, and
//! the preprocessor passes it on.

use std::fmt::Write;

use fugato_base::Span;

use crate::c::syntax::{TokenKind, Tokens, split};

const MARKER: &str = "__fugato";
const KEYWORDS: [&str; 8] = ["for", "if", "else", "while", "do", "switch", "return", "sizeof"];

pub struct SourceMap<'a> {
    pub text: &'a str,
    tokens: Vec<Span>,
    /// Each as a range of the tokens.
    units: Vec<std::ops::Range<usize>>,
    pub(super) directives: Vec<Directive>,
}

pub(super) struct Directive {
    /// From its `#` to the end of its line.
    pub span: Span,
    pub words: Vec<String>,
}

impl Directive {
    pub fn is_pragma(&self) -> bool {
        self.words.first().is_some_and(|word| word == "pragma")
    }

    /// Whether it is `#pragma scop` or `#pragma endscop`.
    pub fn marks_region(&self) -> bool {
        self.is_pragma() && self.words.len() == 2 && self.words[1].ends_with("scop")
    }
}

/// Where a preprocessed token comes from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Origin {
    /// Its own bytes, or those of the macro's call.
    pub span: Span,
    pub is_macro: bool,
}

/// The text with blanks for comments and for the splices of lines. Each byte keeps its place.
fn without_comments(text: &str) -> String {
    let mut bytes = text.as_bytes().to_vec();
    let (mut at, mut quote) = (0, None);
    let splice =
        |rest: &[u8]| [&b"\\\r\n"[..], b"\\\n"].iter().find(|it| rest.starts_with(it)).map(|it| it.len());
    while at < bytes.len() {
        let rest = &text.as_bytes()[at..];
        let ends_line = |end: usize| {
            matches!(rest[end], b'\n' | b'\r') && !matches!(rest[..end], [.., b'\\'] | [.., b'\\', b'\r'])
        };
        let blanks = match (quote, rest) {
            (None, [0xef, 0xbb, 0xbf, ..]) if at == 0 => Some(3),
            (None, [b'/', b'*', inside @ ..]) => {
                Some(inside.windows(2).position(|it| it == b"*/").map_or(rest.len(), |end| end + 4))
            }
            (None, [b'/', b'/', ..]) => {
                Some((0..rest.len()).find(|&end| ends_line(end)).unwrap_or(rest.len()))
            }
            _ => splice(rest),
        };
        match (blanks, quote, rest[0]) {
            (Some(length), ..) => {
                bytes[at..at + length].fill(b' ');
                at += length - 1;
            }
            (_, Some(_), b'\\') => at += 1,
            (_, Some(open), byte) if byte == open || byte == b'\n' => quote = None,
            (_, None, byte @ (b'"' | b'\'')) => quote = Some(byte),
            _ => {}
        }
        at += 1;
    }
    String::from_utf8(bytes).expect("only whole characters are blanked")
}

impl<'a> SourceMap<'a> {
    pub fn new(text: &'a str) -> Self {
        let blanked = without_comments(text);
        let span = |part: &str| {
            let start = part.as_ptr().addr() - blanked.as_ptr().addr();
            Span::new(start, start + part.len())
        };
        let mut map = Self { text, tokens: Vec::new(), units: Vec::new(), directives: Vec::new() };
        let mut stretch = Vec::new();
        for line in blanked.split(['\n', '\r']).map(str::trim) {
            match line.strip_prefix('#') {
                Some(words) => {
                    let words = split(words).map(|(_, word)| word.to_owned()).collect();
                    map.directives.push(Directive { span: span(line), words });
                    map.add_units(&std::mem::take(&mut stretch), span);
                }
                None => stretch.extend(split(line)),
            }
        }
        map.add_units(&stretch, span);
        map
    }

    /// For the tokens between two directives.
    fn add_units(&mut self, tokens: &[(TokenKind, &str)], span: impl Fn(&str) -> Span) {
        let (mut closers, mut open) = (vec![None; tokens.len() + 1], Vec::new());
        for (at, (_, token)) in tokens.iter().enumerate() {
            match *token {
                "(" => open.push(at),
                ")" => open.pop().into_iter().for_each(|opener| closers[opener] = Some(at)),
                _ => {}
            }
        }
        let (first, mut at) = (self.tokens.len(), 0);
        while let Some(&(kind, token)) = tokens.get(at) {
            let mut end = at + 1;
            while let Some(closer) =
                closers[end].filter(|_| kind == TokenKind::Word && !KEYWORDS.contains(&token))
            {
                end = closer + 1;
            }
            self.units.push(first + at..first + end);
            at = end;
        }
        self.tokens.extend(tokens.iter().map(|(_, token)| span(token)));
    }

    fn span_of(&self, unit: usize) -> Span {
        Span::new(self.tokens[self.units[unit].start].start, self.tokens[self.units[unit].end - 1].end)
    }

    /// The text to preprocess. A marker without a number comes before what an `#include` may bring.
    pub fn marked(&self) -> String {
        let (mut marked, mut copied) = (String::new(), 0);
        for unit in 0..self.units.len() {
            let own = self.span_of(unit);
            let _ = write!(
                marked,
                "{} {MARKER}{unit} {}",
                &self.text[copied..own.start],
                &self.text[own.range()]
            );
            let next = self.units.get(unit + 1).map_or(usize::MAX, |next| self.tokens[next.start].start);
            if !self.directives_in(Span::new(own.end, next)).is_empty() {
                let _ = write!(marked, " {MARKER}");
            }
            copied = own.end;
        }
        marked + &self.text[copied..]
    }

    pub(super) fn directives_in(&self, span: Span) -> &[Directive] {
        let before =
            |offset: usize| self.directives.partition_point(|directive| directive.span.start < offset);
        &self.directives[before(span.start)..before(span.end)]
    }

    /// The spellings of the file's tokens, which include those that conditions leave out.
    pub(super) fn words(&self) -> impl Iterator<Item = (Span, &'a str)> {
        self.tokens.iter().map(|&span| (span, &self.text[span.range()]))
    }

    /// Takes the markers out, and gives the origin of each token that is left. Those of other files have none.
    pub(super) fn unmark(&self, tokens: &mut Tokens) -> Vec<Option<Origin>> {
        let marker = |text: &str| {
            let number = text
                .strip_prefix(MARKER)
                .filter(|number| number.bytes().all(|byte| byte.is_ascii_digit()))?;
            Some(number.parse::<usize>().ok().filter(|&unit| unit < self.units.len()))
        };
        let mut origins = Vec::new();
        for stretch in
            tokens.tokens[..tokens.tokens.len() - 1].chunk_by(|_, next| marker(next.text).is_none())
        {
            let unit = marker(stretch[0].text);
            let expansion = &stretch[usize::from(unit.is_some())..];
            let Some(unit) = unit.flatten() else {
                origins.extend(expansion.iter().map(|_| None));
                continue;
            };
            let own = &self.tokens[self.units[unit].clone()];
            let is_macro =
                !own.iter().map(|span| &self.text[span.range()]).eq(expansion.iter().map(|token| token.text));
            let origin = |at: usize| {
                Some(Origin { span: if is_macro { self.span_of(unit) } else { own[at] }, is_macro })
            };
            origins.extend((0..expansion.len()).map(origin));
        }
        let is_marker = Vec::from_iter(tokens.tokens.iter().map(|token| marker(token.text).is_some()));
        tokens.retain(|index| !is_marker[index]);
        origins.push(None);
        origins
    }
}

//! Respells what lang-c cannot parse as something that it can.
//!
//! Each piece of the new text remembers the token that it stands for. The checker looks at that token's own
//! spelling to tell a `__real__` from the `+` that replaced it, and to read a literal.

use std::borrow::Cow;
use std::collections::BTreeMap;

use super::nesting::{Partners, without_digraph};
use super::tokens::{TokenKind, Tokens};
use crate::c::error::{At, Result};

/// Names of types that the checker knows without a declaration. The parser must be told that they are types.
const BUILTIN_TYPES: [&str; 4] = ["__auto_type", "__fp16", "__int128_t", "__uint128_t"];
/// Stands for the middle operand that `a ?: b` leaves out, and for the item that `(T){}` lacks.
pub const OMITTED: &str = "__fugato_omitted";
/// The attribute that `_Alignas(X)` becomes. Its argument is `sizeof(X)`, which takes a type or a value.
pub const ALIGNAS: &str = "fugato_alignas";

const DECLARATION_STARTS: [&str; 19] = [
    "void", "char", "short", "int", "long", "float", "double", "signed", "unsigned", "_Bool", "struct",
    "union", "enum", "const", "static", "register", "typedef", "extern", "volatile",
];

pub struct Respelled {
    pub text: String,
    /// Where each piece ends in `text`, and the token that it stands for.
    pub pieces: Vec<(usize, At)>,
}

struct Respeller<'a> {
    tokens: &'a Tokens<'a>,
    partners: &'a Partners,
    output: Respelled,
    /// Text to add after the token at an index.
    suffixes: BTreeMap<usize, String>,
}

pub fn respell(tokens: &Tokens, partners: &Partners) -> Result<Respelled> {
    let text = format!("typedef int {};", BUILTIN_TYPES.join(","));
    let output = Respelled { pieces: vec![(text.len(), At::new(0))], text };
    let mut respeller = Respeller { tokens, partners, output, suffixes: BTreeMap::new() };
    respeller.range(0, tokens.tokens.len())?;
    Ok(respeller.output)
}

impl Respeller<'_> {
    fn text(&self, index: usize) -> &str {
        without_digraph(self.tokens.text(index))
    }

    fn before(&self, index: usize) -> &str {
        self.text(index.wrapping_sub(1))
    }

    fn write(&mut self, index: usize, text: &str) {
        // The parser wants no space within an attribute's double parentheses.
        if !text.starts_with(['(', ')']) {
            self.output.text.push(' ');
        }
        self.output.text.push_str(text);
        self.output.pieces.push((self.output.text.len(), At::new(index)));
    }

    fn range(&mut self, mut index: usize, end: usize) -> Result<()> {
        while index < end {
            index = self.construct(index)?;
        }
        Ok(())
    }

    /// Writes the token at `index` and perhaps some more. Gives the index of the next one.
    fn construct(&mut self, index: usize) -> Result<usize> {
        self.refuse_unsupported(index)?;
        if let Some(next) = self.skip_meaningless(index) {
            return Ok(next);
        }
        if let Some(next) = self.move_attributes(index)? {
            return Ok(next);
        }
        self.plan_suffixes(index);
        let spelling = self.spelling(index).into_owned();
        self.write(index, &spelling);
        if let Some(suffix) = self.suffixes.remove(&index) {
            self.write(index, &suffix);
        }
        Ok(index + 1)
    }

    fn refuse_unsupported(&self, index: usize) -> Result<()> {
        let at = At::new(index);
        match (self.before(index), self.text(index)) {
            ("goto", "*") | ("=" | "{" | "," | "(" | "?" | ":", "&&") => at.unsupported("a computed `goto`"),
            ("asm" | "__asm" | "__asm__" | "volatile" | "__volatile__", "goto") => {
                at.unsupported("`asm goto`")
            }
            (_, word @ ("__label__" | "_BitInt" | "_Imaginary" | "__bf16")) => {
                at.unsupported(format!("`{word}`"))
            }
            ("long", "long") if self.before(index - 1) == "long" => {
                at.mistake("these words do not make a type")
            }
            (_, "\"" | "'") => at.mistake("this quote is never closed"),
            _ => Ok(()),
        }
    }

    /// Passes over `[[attributes]]`, the attributes of a null statement, and the `inline` of an `asm`.
    fn skip_meaningless(&self, index: usize) -> Option<usize> {
        if self.text(index) == "[" && self.text(index + 1) == "[" {
            let is_harmless = |word| !matches!(self.text(word), "gnu" | "__gnu__" | "clang");
            return (index..self.partners[index]).all(is_harmless).then_some(self.partners[index] + 1);
        }
        let follows_asm = self.before(index).contains("asm") || self.before(index).contains("volatile");
        if matches!(self.text(index), "inline" | "__inline" | "__inline__")
            && follows_asm
            && self.text(index + 1) == "("
        {
            return Some(index + 1);
        }
        let end = self.after_attributes(index);
        let starts_statement = matches!(self.before(index), ";" | "{" | ":")
            || matches!(self.text(index + 3), "fallthrough" | "__fallthrough__");
        (end > index && starts_statement && self.text(end) == ";").then_some(end)
    }

    fn after_attributes(&self, mut index: usize) -> usize {
        while matches!(self.text(index), "__attribute__" | "__attribute") && self.text(index + 1) == "(" {
            index = self.partners[index + 1] + 1;
        }
        index
    }

    /// The attributes that follow `struct`, `union` or `enum` mean the same after the closing brace.
    fn move_attributes(&mut self, index: usize) -> Result<Option<usize>> {
        let name = self.after_attributes(index + 1);
        if !matches!(self.text(index), "struct" | "union" | "enum") || name == index + 1 {
            return Ok(None);
        }
        self.write(index, self.tokens.text(index));
        let brace = name + usize::from(self.text(name) != "{");
        if self.text(brace) != "{" {
            return Ok(Some(name));
        }
        let end = self.partners[brace] + 1;
        self.range(name, end)?;
        self.range(index + 1, name)?;
        Ok(Some(end))
    }

    fn plan_suffixes(&mut self, index: usize) {
        if self.text(index + 1) != "(" {
            return;
        }
        let (open, close) = (index + 1, self.partners[index + 1]);
        let comma = || self.first_comma(open);
        let suffixes = match self.text(index) {
            "sizeof" if self.text(close + 1) == "{" => vec![(index, "("), (self.partners[close + 1], ")")],
            // The parser would take `typeof(T[2])` for an expression.
            "typeof" | "__typeof" | "__typeof__" => vec![(index, "(sizeof"), (close, ")")],
            "_Alignas" => vec![(close, ")))")],
            "_Static_assert" if comma().is_none() => vec![(close - 1, ", \"\"")],
            "__builtin_types_compatible_p" => match comma() {
                Some(comma) => {
                    vec![(open, "sizeof("), (comma - 1, ")"), (comma, "sizeof("), (close - 1, ")")]
                }
                None => Vec::new(),
            },
            "__builtin_bit_cast" => comma().map_or(Vec::new(), |at| vec![(open, "sizeof("), (at - 1, ")")]),
            _ => Vec::new(),
        };
        for (after, text) in suffixes {
            self.suffixes.entry(after).or_default().insert_str(0, text);
        }
    }

    fn first_comma(&self, open: usize) -> Option<usize> {
        let next = |&index: &usize| Some(self.partners.after(index));
        let inside = std::iter::successors(Some(open + 1), next);
        inside.take_while(|&index| index < self.partners[open]).find(|&index| self.text(index) == ",")
    }

    fn spelling(&self, index: usize) -> Cow<'_, str> {
        let (text, next) = (self.text(index), self.text(index + 1));
        Cow::Borrowed(match text {
            "asm" | "__asm" => "__asm__",
            "typeof" | "__typeof__" => "__typeof",
            "__const__" => "const",
            "__attribute" => "__attribute__",
            "__thread" => "_Thread_local",
            "__int128" => "long long long",
            "__real" | "__real__" | "__imag" | "__imag__" => "+",
            "_Alignof" | "__alignof" | "__alignof__" => "sizeof",
            "__builtin_convertvector" => "__builtin_va_arg",
            "_Alignas" if next == "(" => return format!("__attribute__(({ALIGNAS}(sizeof").into(),
            "?" if next == ":" => return format!("? {OMITTED}").into(),
            "{" if next == "}" && self.is_compound_literal(index) => return format!("{{ {OMITTED}").into(),
            ":" if next == "}" || DECLARATION_STARTS.contains(&next) => ": ;",
            _ => match self.tokens.tokens[index].kind {
                TokenKind::String => "\"\"",
                TokenKind::Character => "'c'",
                TokenKind::Number => "0",
                TokenKind::Word if !text.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_') => {
                    return text
                        .bytes()
                        .fold("_".to_owned(), |name, byte| format!("{name}{byte:02x}"))
                        .into();
                }
                _ => text,
            },
        })
    }

    /// Whether the brace follows a parenthesis that neither a keyword nor a declarator has opened.
    fn is_compound_literal(&self, brace: usize) -> bool {
        if self.before(brace) != ")" {
            return false;
        }
        let lead = self.partners[brace - 1].wrapping_sub(1);
        let is_word = self.tokens.tokens.get(lead).is_some_and(|token| token.kind == TokenKind::Word);
        matches!(self.text(lead), "return" | "sizeof") || !(is_word || self.text(lead) == ")")
    }
}

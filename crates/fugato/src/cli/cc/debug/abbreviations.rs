//! The table in `.debug_abbrev`, which gives each kind of entry its tag and the forms of its attributes.

use std::collections::BTreeMap;

use fugato_asm::Edit;
use fugato_base::Span;

use super::bytes::Bytes;

pub const LOCATION: u64 = 0x02;
const GNU_LOCATION_VIEWS: u64 = 0x2137;
/// Names at the top of the vendors' range, for a location and for its views.
const HIDDEN: [u64; 2] = [0x3ffd, 0x3ffc];

const FORM_BLOCK: u64 = 0x09;
const FORM_UDATA: u64 = 0x0f;
const FORM_EXPRLOC: u64 = 0x18;
const FORM_IMPLICIT_CONST: u64 = 0x21;
const FORM_LOCLISTX: u64 = 0x22;

pub struct Abbreviations {
    pub by_code: BTreeMap<u64, Abbreviation>,
    /// Where the zero that ends the table stands.
    end: usize,
    unused_code: u64,
}

pub struct Abbreviation {
    pub tag: u64,
    pub has_children: bool,
    pub attributes: Vec<Attribute>,
    span: Span,
}

pub struct Attribute {
    pub name: u64,
    pub form: u64,
    /// The encoded value, for the one form that keeps it in the table.
    constant: Vec<u8>,
}

impl Abbreviations {
    pub fn read(bytes: &mut Bytes) -> Option<Self> {
        let mut by_code = BTreeMap::new();
        loop {
            let start = bytes.position;
            let code = bytes.leb()?;
            if code == 0 {
                let unused_code = by_code.keys().last().map_or(1, |last| last + 1);
                let end = bytes.span_since(start)?.start;
                return bytes.is_at_end().then_some(Self { by_code, end, unused_code });
            }
            by_code.insert(code, Abbreviation::read(bytes, start)?);
        }
    }

    /// A code of the same length that hides the location, and the edit that defines it. If none is free, the
    /// abbreviation itself changes, for all the entries that use it.
    pub fn hide_location(&mut self, code: u64) -> (u64, Edit) {
        let abbreviation = &self.by_code[&code];
        let twin = self.unused_code;
        if twin.ilog2() / 7 != code.ilog2() / 7 {
            return (code, Edit { span: abbreviation.span, text: abbreviation.without_location(code) });
        }
        self.unused_code += 1;
        (
            twin,
            Edit { span: Span::new(self.end, self.end), text: abbreviation.without_location(twin) + "\n\t" },
        )
    }
}

impl Abbreviation {
    fn read(bytes: &mut Bytes, start: usize) -> Option<Self> {
        let (tag, has_children) = (bytes.leb()?, bytes.fixed(1)? != 0);
        let mut attributes = Vec::new();
        loop {
            let (name, form) = (bytes.leb()?, bytes.leb()?);
            if name == 0 {
                return Some(Self { tag, has_children, attributes, span: bytes.span_since(start)? });
            }
            let constant_start = bytes.position;
            if form == FORM_IMPLICIT_CONST {
                bytes.leb()?;
            }
            attributes.push(Attribute { name, form, constant: bytes.since(constant_start) });
        }
    }

    fn without_location(&self, code: u64) -> String {
        let mut lines = vec![format!(".uleb128 {code}, {}, {}", self.tag, u8::from(self.has_children))];
        for Attribute { name, form, constant } in &self.attributes {
            // Forms of the same encoding keep tools from following the value.
            let (name, form) = match (*name, *form) {
                (LOCATION, FORM_EXPRLOC) => (HIDDEN[0], FORM_BLOCK),
                (LOCATION, FORM_LOCLISTX) => (HIDDEN[0], FORM_UDATA),
                (LOCATION, form) => (HIDDEN[0], form),
                (GNU_LOCATION_VIEWS, form) => (HIDDEN[1], form),
                other => other,
            };
            lines.push(format!(".uleb128 {name}, {form}"));
            lines.extend(constant.iter().map(|byte| format!(".byte {byte}")));
        }
        lines.join("\n\t") + "\n\t.byte 0, 0"
    }
}

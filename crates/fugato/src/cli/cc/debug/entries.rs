//! Walks the entries of `.debug_info`, in DWARF 2 to 5, to find the variables of rewritten functions.

use std::collections::BTreeSet;

use fugato_base::Span;

use super::abbreviations::{Abbreviation, Abbreviations, LOCATION};
use super::bytes::Bytes;

const TAG_PARAMETER: u64 = 0x05;
const TAG_SUBPROGRAM: u64 = 0x2e;
const TAG_VARIABLE: u64 = 0x34;
const LOW_PC: u64 = 0x11;
const HIGH_PC: u64 = 0x12;
const RANGES: u64 = 0x55;
/// `DW_OP_addr` and `DW_OP_addrx`, with which the location of a static variable starts.
const STATIC_ADDRESS: [u8; 2] = [0x03, 0xa1];
const UNIT_OF_TYPE: u64 = 2;

/// An entry whose location must go.
pub struct Variable {
    /// The code of its abbreviation, and where that is written.
    pub code: u64,
    pub code_span: Span,
}

/// What a unit's header says about the sizes of its values.
struct Unit {
    version: u64,
    address_bytes: u64,
    offset_bytes: u64,
}

#[derive(Default)]
struct Entry {
    has_rewritten_code: bool,
    has_changing_location: bool,
}

pub fn variables(
    bytes: &mut Bytes,
    table: &Abbreviations,
    rewritten: &BTreeSet<&str>,
) -> Option<Vec<Variable>> {
    let mut variables = Vec::new();
    while !bytes.is_at_end() {
        Unit::read(bytes)?.collect(bytes, table, rewritten, &mut variables)?;
    }
    Some(variables)
}

impl Unit {
    fn read(bytes: &mut Bytes) -> Option<Self> {
        let offset_bytes = if bytes.fixed(4)? == 0xffff_ffff { bytes.skip(8).map(|()| 8)? } else { 4 };
        let version = bytes.fixed(2).filter(|version| (2..=5).contains(version))?;
        if version < 5 {
            bytes.skip(offset_bytes)?;
            return Some(Self { version, address_bytes: bytes.fixed(1)?, offset_bytes });
        }
        let (kind, address_bytes) = (bytes.fixed(1)?, bytes.fixed(1)?);
        bytes.skip(offset_bytes + if kind == UNIT_OF_TYPE { 8 + offset_bytes } else { 0 })?;
        Some(Self { version, address_bytes, offset_bytes })
    }

    fn collect(
        &self,
        bytes: &mut Bytes,
        table: &Abbreviations,
        rewritten: &BTreeSet<&str>,
        variables: &mut Vec<Variable>,
    ) -> Option<()> {
        // For each open entry, whether it lies in a rewritten function.
        let mut scopes: Vec<bool> = Vec::new();
        loop {
            let start = bytes.position;
            let code = bytes.leb()?;
            if code == 0 {
                scopes.pop()?;
            } else {
                let (abbreviation, code_span) = (table.by_code.get(&code)?, bytes.span_since(start));
                let entry = self.entry(bytes, abbreviation, rewritten)?;
                let is_rewritten = match abbreviation.tag {
                    TAG_SUBPROGRAM => entry.has_rewritten_code,
                    _ => scopes.last() == Some(&true),
                };
                if is_rewritten
                    && entry.has_changing_location
                    && matches!(abbreviation.tag, TAG_PARAMETER | TAG_VARIABLE)
                {
                    variables.push(Variable { code, code_span: code_span? });
                }
                scopes.extend(abbreviation.has_children.then_some(is_rewritten));
            }
            if scopes.is_empty() {
                return Some(());
            }
        }
    }

    fn entry(
        &self,
        bytes: &mut Bytes,
        abbreviation: &Abbreviation,
        rewritten: &BTreeSet<&str>,
    ) -> Option<Entry> {
        let mut entry = Entry::default();
        for attribute in &abbreviation.attributes {
            entry.has_rewritten_code |= match attribute.name {
                LOW_PC | HIGH_PC => bytes.labels().any(|label| rewritten.contains(label)),
                // The parts of a split function are listed elsewhere, so it is not known to be intact.
                RANGES => true,
                _ => false,
            };
            let block_length = block_length(bytes, attribute.form);
            if attribute.name == LOCATION {
                let is_static = block_length.is_some()
                    && bytes.peek().is_some_and(|first| STATIC_ADDRESS.contains(&first));
                entry.has_changing_location = !is_static;
            }
            match block_length {
                Some(length) => bytes.skip(length)?,
                None => self.skip_value(bytes, attribute.form)?,
            }
        }
        Some(entry)
    }

    fn skip_value(&self, bytes: &mut Bytes, form: u64) -> Option<()> {
        let size = match form {
            0x19 | 0x21 => 0,                                // flag_present, implicit_const
            0x0b | 0x0c | 0x11 | 0x25 | 0x29 => 1,           // data1, flag, ref1, strx1, addrx1
            0x05 | 0x12 | 0x26 | 0x2a => 2,                  // data2, ref2, strx2, addrx2
            0x27 | 0x2b => 3,                                // strx3, addrx3
            0x06 | 0x13 | 0x28 | 0x2c => 4,                  // data4, ref4, strx4, addrx4
            0x07 | 0x14 | 0x20 => 8,                         // data8, ref8, ref_sig8
            0x1e => 16,                                      // data16
            0x01 => self.address_bytes,                      // addr
            0x10 if self.version == 2 => self.address_bytes, // ref_addr
            0x0e | 0x10 | 0x17 | 0x1f => self.offset_bytes,  // strp, ref_addr, sec_offset, line_strp
            // sdata, udata, ref_udata, strx, addrx, loclistx, rnglistx
            0x0d | 0x0f | 0x15 | 0x1a | 0x1b | 0x22 | 0x23 => return bytes.leb().map(drop),
            // string
            0x08 => return std::iter::from_fn(|| bytes.fixed(1)).find(|&byte| byte == 0).map(drop),
            _ => return None,
        };
        bytes.skip(size)
    }
}

/// Reads the length that a value of this form starts with, if it has one.
fn block_length(bytes: &mut Bytes, form: u64) -> Option<u64> {
    match form {
        0x0a => bytes.fixed(1),     // block1
        0x03 => bytes.fixed(2),     // block2
        0x04 => bytes.fixed(4),     // block4
        0x09 | 0x18 => bytes.leb(), // block, exprloc
        _ => None,
    }
}

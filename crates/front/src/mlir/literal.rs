//! The bits of numbers, and of the elements of a `dense` attribute, which are read only when they are needed.

use fugato_ir::{float, mask};

use super::types::Element;
use crate::textual::{Cursor, Kind, Result, error};

/// The bits of a literal. In hexadecimal, a float is given by its bits.
pub(super) fn number(cursor: &mut Cursor, element: Element) -> Result<u128> {
    let width = element.literal_bits();
    if width == 1 && (cursor.at("true") || cursor.at("false")) {
        Ok(cursor.advance().is("true").into())
    } else if element.is_float() && !cursor.token.text.starts_with("0x") {
        Ok(float::from_f64(cursor.decimal()?, width))
    } else {
        cursor.integer_of(width)
    }
}

/// The bits of the `count` elements at `cursor`, or of just one if it stands for all.
pub(super) fn dense_elements(
    mut cursor: Cursor,
    element: Element,
    count: u64,
    pointer_bits: u32,
) -> Result<Vec<u128>> {
    let first = cursor.span();
    let mut elements = Vec::new();
    if cursor.at_kind(Kind::Quoted) {
        elements = raw_elements(&cursor, element, count)?;
    }
    while !cursor.at(">") && cursor.eat_kind(Kind::Quoted).is_none() {
        if !["[", "]", ","].iter().any(|mark| cursor.eat(mark)) {
            elements.push(number(&mut cursor, element)?);
        }
    }
    if elements.len() != 1 && elements.len() as u64 != count {
        return error(cursor.since(first), format!("expected {count} elements, found {}", elements.len()));
    }
    let kept = mask(element.lowered(pointer_bits).lane_bits(pointer_bits));
    Ok(elements.into_iter().map(|bits| bits & kept).collect())
}

/// `"0x..."`: the bytes of the elements, which is how MLIR prints many. Those of `i1` are packed.
fn raw_elements(cursor: &Cursor, element: Element, count: u64) -> Result<Vec<u128>> {
    let byte = |pair: &[u8]| u8::from_str_radix(str::from_utf8(pair).ok()?, 16).ok();
    let bytes = cursor
        .token
        .text
        .strip_prefix("0x")
        .and_then(|digits| digits.as_bytes().chunks(2).map(byte).collect::<Option<Vec<u8>>>());
    let Some(bytes) = bytes else { return cursor.expected("hexadecimal digits") };
    let width = element.literal_bits();
    if width == 1 {
        return Ok(bytes
            .iter()
            .flat_map(|&byte| (0..8).map(move |bit| u128::from(byte >> bit & 1)))
            .take(count as usize)
            .collect());
    }
    let join = |bytes: &[u8]| bytes.iter().rev().fold(0, |bits, &byte| bits << 8 | u128::from(byte));
    Ok(bytes.chunks(width.div_ceil(8) as usize).map(join).collect())
}

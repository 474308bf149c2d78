//! A reversible mapping from any bytes to text, so that a Latin-1 comment comes out as it went in.
//!
//! A byte that is not part of valid UTF-8 becomes one of the last 128 code points. A character that
//! already is one of those is escaped byte by byte, so `encode(&decode(bytes)) == bytes` always.

/// Byte `b`, which is at least 0x80, is the code point `ESCAPE_BASE + b`.
const ESCAPE_BASE: u32 = 0x10_FF00;

fn escape(byte: u8) -> char {
    char::from_u32(ESCAPE_BASE + u32::from(byte)).expect("the last escape is the last code point")
}

/// The byte that `character` stands for, if it is an escape.
pub fn escaped_byte(character: char) -> Option<u8> {
    let offset = u32::from(character).checked_sub(ESCAPE_BASE)?;
    u8::try_from(offset).ok().filter(|byte| !byte.is_ascii())
}

pub fn decode(bytes: &[u8]) -> String {
    let mut text = String::with_capacity(bytes.len());
    for chunk in bytes.utf8_chunks() {
        for character in chunk.valid().chars() {
            match escaped_byte(character) {
                Some(_) => text.extend(character.encode_utf8(&mut [0; 4]).bytes().map(escape)),
                None => text.push(character),
            }
        }
        text.extend(chunk.invalid().iter().copied().map(escape));
    }
    text
}

pub fn encode(text: &str) -> Vec<u8> {
    let mut bytes = Vec::with_capacity(text.len());
    for character in text.chars() {
        match escaped_byte(character) {
            Some(byte) => bytes.push(byte),
            None => bytes.extend(character.encode_utf8(&mut [0; 4]).bytes()),
        }
    }
    bytes
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn utf8_is_unchanged() {
        let text = "\u{feff}// café ♪\r\n";
        assert_eq!(decode(text.as_bytes()), text);
    }

    #[test]
    fn every_pair_of_bytes_survives() {
        for pair in (0..=u16::MAX).map(u16::to_le_bytes) {
            assert_eq!(encode(&decode(&pair)), pair);
        }
    }

    #[test]
    fn text_that_holds_an_escape_survives() {
        let bytes = "\u{10ff7f}\u{10ff80}\u{10ffe9}\u{10ffff}".as_bytes();
        assert_eq!(encode(&decode(bytes)), bytes);
    }
}
